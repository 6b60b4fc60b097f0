package trading

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
)

// Rehearsal is what a walk to the confirmation page found.
type Rehearsal struct {
	// Intent is normalized.
	Intent Intent
	// Cart is the cart as it was last read on the way.
	Cart []Line
	// TotalYen is the confirmation page's total, or 0 if that was not reached.
	TotalYen int64
	// Evidence has a record for each step.
	Evidence []evidence.Record
}

// Rehearse takes an intent to its confirmation page, and then takes its line out
// of the cart again. It needs no gateway, applies no amount limit, and never
// presses. With an error it returns what it had found by then.
func (w *Worker) Rehearse(ctx context.Context, intent Intent) (r Rehearsal, err error) {
	if err := w.enter(ctx); err != nil {
		return r, err
	}
	defer w.running.Unlock()
	if w.pages.kept != nil {
		return r, fmt.Errorf("trading: the page of task %s is still open", w.pages.kept.checkout.owner)
	}
	intent.Quantity = cmp.Or(intent.Quantity, 1)
	if intent.Quantity < 0 {
		return r, fmt.Errorf("%w: the quantity is %d", ErrInvalidIntent, intent.Quantity)
	}
	r.Intent, err = w.buyer.site.Normalize(intent)
	if err != nil {
		return r, err
	}

	c := w.buyer.newCheckout("rehearsal-"+w.journal.now().Format("20060102-150405"), r.Intent)
	c.mayWrite = func() error { return nil }
	c.noted = func(step savedStep, _ orderqueue.State) {
		if step.record.Ref != "" {
			r.Evidence = append(r.Evidence, step.record)
		}
	}
	err = c.open(ctx)
	if err == nil {
		err = c.fillCart(ctx)
	}
	r.Cart = c.cart
	if err == nil {
		r.TotalYen, err = c.confirm(ctx)
	}

	// An interrupt ends the walk, and not the tidying.
	opened := c.page != nil
	err = errors.Join(err, c.leave(context.WithoutCancel(ctx), true))
	if line := w.journal.header().CartLine; opened && line != nil {
		err = errors.Join(err, fmt.Errorf("%s may still be in the cart; the next checkout removes it", describe(*line)))
	}
	return r, errors.Join(err, w.journal.save(ctx))
}
