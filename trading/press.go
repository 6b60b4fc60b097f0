package trading

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/internal/yen"
	"github.com/orderonce/orderonce/orderqueue"
)

// writeMarker puts on disk that the button may be pressed from now on.
func (a *attempt) writeMarker(ctx context.Context, o offer) error {
	if a.cancelled.Load() {
		return errCancelled
	}
	if err := errors.Join(ctx.Err(), a.tenure.Live()); err != nil {
		return err
	}
	err := a.commit(ctx, func(d *draft) {
		d.Intent, d.Title = a.checkout.intent, a.checkout.page.Line().Title
		d.Markers = append(d.Markers, Marker{
			At: d.now, ClaimID: d.ClaimID, LeaseCount: d.LeaseCount, Releases: a.lease.Releases,
			TotalYen: o.totalYen, Baseline: o.baseline, Listed: o.listed, ForPerson: a.cfg.SubmitByPerson,
		})
		d.header.PressedAt = d.now
		d.step("marker", yen.Format(o.totalYen)+" yen", evidence.Record{})
	})
	if err != nil {
		a.voidMarker(ctx)
	}
	return err
}

// voidMarker records that this process never pressed. If that cannot be saved
// and the process dies, the marker stands, which is the safe side.
func (a *attempt) voidMarker(ctx context.Context) {
	_ = a.commit(ctx, func(d *draft) {
		d.marker().Void = true
		d.step("marker-void", "no order was placed", evidence.Record{})
	})
}

// permit returns the check that must pass at the moment of the press.
func (a *attempt) permit(ctx context.Context) (allowed func() error, err error) {
	var grant orderqueue.Grant
	allowed, err = a.tenure.Permit(ctx, func(ctx context.Context, requestID string) error {
		answer, err := a.cfg.Gateway.Permit(ctx, orderqueue.PermitRequest{Claim: a.claim, RequestID: requestID})
		if err == nil {
			grant = answer
		}
		return err
	})
	if !grant.GrantedAt.IsZero() {
		// Saved later: a slow disk must not use up the permit's time.
		a.edit(func(d *draft) { d.marker().GrantedAt = grant.GrantedAt; d.step("permit", "", evidence.Record{}) })
	}
	return allowed, err
}

// press has the order button pressed, once, and records what came of it.
func (a *attempt) press(ctx, shutdown context.Context, press Press) (placement Placement, err error) {
	if err := press.Allowed(); err != nil {
		return Placement{}, fmt.Errorf("%w: %w", ErrNotPressed, err)
	}
	if a.cfg.SubmitByPerson {
		placement, err = a.awaitPress(ctx, shutdown, press)
	} else {
		err = a.timed(ctx, func(ctx context.Context) (err error) {
			placement, err = a.checkout.page.Submit(ctx, press)
			return err
		})
	}
	if number := placement.OrderNumber; a.olderThanPress(a.entry, number) {
		placement, err = Placement{}, fmt.Errorf("%w: the page shows order %s, which is older than the press", ErrNotUnderstood, number)
	}
	if err == nil {
		a.health.count(&a.health.failedCheckouts, nil, a.now())
	} else if !a.cfg.SubmitByPerson && !errors.Is(err, ErrChallenge) {
		a.judgeSite(err)
	}

	if placement.OrderNumber != "" {
		a.checkout.state = orderqueue.StateOrdered
	}
	// Neither failure may stop the news of an order. Each stops leasing.
	record, note, _ := a.checkout.capture(ctx, "order-submit", nil, err)
	_ = a.commit(ctx, func(d *draft) {
		m := d.marker()
		m.Paid = err == nil && placement.Payment == PaymentAtSubmit
		m.ForPerson = m.ForPerson || errors.Is(err, ErrChallenge)
		if placement.OrderNumber != "" {
			d.place(placement.OrderNumber, d.now)
			d.PayDeadline = placement.PayDeadline
		}
		if d.step("order-submit", note, record); d.hasOrder() {
			d.report("")
		}
	})
	return placement, err
}

// olderThanPress reports whether an order that the checkout's page shows is known
// not to come from the entry's latest press.
func (w *Worker) olderThanPress(entry Entry, number string) bool {
	m, owner := entry.marker(), w.book.owner(number)
	return m != nil && slices.Contains(m.Listed, number) || owner != "" && owner != entry.TaskID
}

// awaitPress lets a person press. The account is free for reads meanwhile, and
// the wait ends with the lease or a shutdown.
func (a *attempt) awaitPress(ctx, shutdown context.Context, press Press) (Placement, error) {
	page := a.checkout.page.(Attended) // checked before the cart was touched
	if err := a.timed(ctx, func(ctx context.Context) error { return page.HandOver(ctx, press) }); err != nil {
		return Placement{}, err
	}
	a.log.Info("the order is ready: press its button", "task", a.lease.ID, "total_yen", press.TotalYen, "within", a.cfg.PersonWait)
	a.edit(func(d *draft) { d.report("waiting for a person to press the order button") })

	a.checkout.release()
	waitCtx, cancel := context.WithTimeout(shutdown, a.cfg.PersonWait)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer cancel()
	watcher.Go(func() {
		// After a machine's sleep, the next renewal would notice too late.
		defer cancel()
		for a.tenure.Live() == nil {
			if sleep(waitCtx, time.Second, nil) != nil {
				return
			}
		}
	})
	placement, err := page.AwaitPerson(waitCtx)
	_ = a.account.take(ctx) // ctx does not end
	a.checkout.locked = true
	if err != nil {
		// Not wrapped: whatever the site makes of it, a person may have pressed.
		return Placement{}, errors.New("the wait for a person ended with no order on the page: " + err.Error())
	}
	return placement, nil
}

// pay settles the order that was just placed. submitErr came with its number.
func (a *attempt) pay(ctx context.Context, placement Placement, submitErr error) ending {
	if submitErr == nil && placement.Payment == PaymentAtSubmit {
		a.edit(func(d *draft) { d.advance(orderqueue.StatePaid) })
		return a.entry.asItStands()
	}
	if errors.Is(submitErr, ErrChallenge) {
		return challenged(submitErr)
	}
	if submitErr != nil {
		return a.entry.asItStands()
	}
	a.edit(func(d *draft) { d.advance(orderqueue.StateAwaitingPayment) })
	if placement.Payment != PaymentByWorker || !a.entry.Intent.pays() {
		return a.entry.asItStands()
	}

	if err := a.markPayment(ctx); err != nil {
		return a.unpaid(ctx, 0, err)
	}
	err := a.timed(a.tenure.Context(), func(ctx context.Context) error { return a.checkout.page.Pay(ctx, placement.OrderNumber) })
	if a.checkout.state = orderqueue.StateAwaitingPayment; err == nil {
		a.checkout.state = orderqueue.StatePaid
	}
	record, note, _ := a.checkout.capture(ctx, "payment", nil, err)
	_ = a.commit(ctx, func(d *draft) { d.advance(a.checkout.state); d.step("payment", note, record) })

	switch {
	case err == nil:
		return a.entry.asItStands()
	case errors.Is(err, ErrChallenge):
		return challenged(fmt.Errorf("ordered, and the payment needs a person: %w", err))
	case errors.Is(err, ErrRefused):
		return a.unpaid(ctx, orderqueue.ReasonRefused, err)
	}
	end := a.entry.asItStands()
	end.detail += ": " + err.Error()
	return end
}

// markPayment returns nil if the payment may be made now.
func (a *attempt) markPayment(ctx context.Context) error {
	// The gateway may know of an end that this machine's clocks did not see. If it
	// does not answer, those clocks decide.
	askCtx, cancel := context.WithTimeout(ctx, min(gatewayTimeout, a.lease.TTL()/5))
	defer cancel()
	if err := a.renew(askCtx); errors.Is(err, orderqueue.ErrLeaseLost) || errors.Is(err, orderqueue.ErrTaskNotFound) {
		return err
	}
	if err := a.tenure.Live(); err != nil {
		return err
	}
	err := a.commit(ctx, func(d *draft) { d.PayingAt = d.now; d.step("payment-marker", "", evidence.Record{}) })
	if err != nil {
		return err
	}
	return a.tenure.Live()
}

// unpaid ends an attempt that surely did not pay.
func (a *attempt) unpaid(ctx context.Context, reason orderqueue.Reason, cause error) ending {
	_ = a.commit(ctx, func(d *draft) { d.PayingAt = time.Time{} })
	end := a.entry.asItStands()
	end.reason, end.detail = reason, end.detail+": "+cause.Error()
	return end
}
