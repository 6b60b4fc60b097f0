package trading

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
)

// Rehearsal is what a walk to the confirmation page found.
type Rehearsal struct {
	// Intent is normalized.
	Intent Intent
	// Cart is the cart as it was last read on the way.
	Cart []Line
	// TotalYen is Total if that is in yen, and otherwise 0.
	TotalYen int64
	// Evidence has a record for each step.
	Evidence []evidence.Record
	// Total is the confirmation page's total, or zero if that was not reached.
	Total orderqueue.Money
}

// Rehearse takes an intent to its confirmation page and through the last checks,
// as a task would, and then takes its lines out of the cart again. It needs no
// gateway, applies no amount limit, and never presses. With an error it returns
// what it had found by then.
//
// Like a task, it stops at a cart line that it did not add, unless the journal
// says that an earlier task left it.
func (w *Worker) Rehearse(ctx context.Context, intent Intent) (Rehearsal, error) {
	if err := w.loadAndLock(ctx); err != nil {
		return Rehearsal{}, err
	}
	defer w.running.Unlock()
	if kept := w.pages.kept; kept != nil {
		return Rehearsal{}, fmt.Errorf("trading: the page of task %s is still open", kept.checkout.owner)
	}
	return w.buyer.rehearse(ctx, intent)
}

// Rehearse is [Worker.Rehearse] for a shop alone. It has no journal, so the cart
// must be empty, and it saves no evidence. Only ctx limits the time of a step.
func Rehearse(ctx context.Context, shop Shop, intent Intent) (Rehearsal, error) {
	w, err := New(Config{
		Shop: shop, Journal: discardStore{}, Evidence: discardStore{}, WorkerID: "rehearsal", SiteName: "rehearsal", StepTimeout: 24 * time.Hour,
	})
	if err != nil {
		return Rehearsal{}, err
	}
	return w.Rehearse(ctx, intent)
}

func (b *buyer) rehearse(ctx context.Context, intent Intent) (r Rehearsal, err error) {
	for _, item := range intent.Basket().Items {
		if item.Quantity < 0 {
			return r, fmt.Errorf("%w: the quantity is %d", ErrInvalidIntent, item.Quantity)
		}
	}
	r.Intent, err = normalize(b.shop, intent)
	if err != nil {
		return r, err
	}
	c := b.newCheckout("rehearsal-"+b.clock().UTC().Format("20060102-150405"), r.Intent)
	c.mayWrite = func() error { return nil }
	c.onStep = func(step savedStep, _ orderqueue.State) {
		if step.record.Ref != "" {
			r.Evidence = append(r.Evidence, step.record)
		}
	}
	page, err := c.goToConfirmation(ctx)
	r.Cart = c.cart
	r.Total, r.TotalYen = bothForms(page.Total, 0)
	if err == nil {
		err = c.check(ctx, page)
	}

	// After an interrupt, the worker's lines are still taken out of the cart.
	opened := c.page != nil
	err = errors.Join(err, c.leave(context.WithoutCancel(ctx), true))
	if header := b.journal.header(); opened && header.CartLine != nil {
		remedy := "the next checkout removes it"
		if b.journal.journal == (discardStore{}) {
			remedy = "remove it by hand"
		}
		err = errors.Join(err, fmt.Errorf("%s may still be in the cart; %s", describe(header.cartLines()...), remedy))
	}
	return r, errors.Join(err, b.journal.save(ctx))
}

// discardStore is a journal and an evidence store that keep nothing.
type discardStore struct{}

func (discardStore) Header(context.Context) (Header, error)                    { return Header{}, nil }
func (discardStore) Entry(context.Context, string) (Entry, bool, error)        { return Entry{}, false, nil }
func (discardStore) Entries(context.Context, time.Time) ([]Entry, error)       { return nil, nil }
func (discardStore) Transitions(context.Context, string) ([]Transition, error) { return nil, nil }
func (discardStore) Outbox(context.Context) ([]Message, error)                 { return nil, nil }
func (discardStore) Orphans(context.Context) ([]Orphan, error)                 { return nil, nil }
func (discardStore) Commit(context.Context, Change) error                      { return nil }
func (discardStore) Save(string, evidence.Step) (evidence.Record, error) {
	return evidence.Record{}, nil
}
