package trading

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue"
)

// pay pays for the order that was just placed, if the worker is to. submitErr is the
// error that Submit returned together with the order's number.
func (a *attempt) pay(ctx context.Context, placement Placement, submitErr error) ending {
	if submitErr == nil && placement.Payment == PaymentAtSubmit {
		a.update(func(d *entryDraft) { d.advance(orderqueue.StatePaid) })
		return a.entry.currentEnding()
	}
	if errors.Is(submitErr, ErrChallenge) {
		return challenged(submitErr)
	}
	if submitErr != nil || a.entry.OnDelivery {
		return a.entry.currentEnding()
	}
	a.update(func(d *entryDraft) { d.advance(orderqueue.StateAwaitingPayment) })
	if placement.Payment != PaymentByWorker || !a.entry.Intent.pays() {
		return a.entry.currentEnding()
	}

	return a.payOnce(ctx, func(ctx context.Context) (savedStep, error) {
		c := a.checkout
		err := c.account.call(a.tenure.Context(), func(ctx context.Context) error { return c.page.Pay(ctx, placement.OrderNumber) })
		c.state = stateAfterPayment(err)
		step, _ := c.capture(ctx, "payment", nil, err) // a failure stops leasing, but the payment is still reported
		return step, err
	})
}

// mayResumePayment reports whether a restarted worker may go on to pay. The order's
// number came from its own submit, no payment was ever armed, no report has asked
// a person to pay, and the very lease that pressed still lives.
func (b *buyer) mayResumePayment(e Entry, task *orderqueue.Task) bool {
	_, canPay := b.shop.(Payer)
	live, m := b.gateway.worker.Mode == orderqueue.ModeLive, e.marker()
	return canPay && live && m != nil && m.ToPay && e.hasOrder() && m.OrderNumber == e.SiteOrderID && e.Intent.pays() &&
		e.Outcome == "" && task != nil && task.Status.Active() && task.LeaseCount == m.LeaseCount
}

// resumePayment pays if a fresh read shows the order unpaid, at the guarded total.
func (a *attempt) resumePayment(ctx context.Context) ending {
	a.update(func(d *entryDraft) { d.advance(orderqueue.StateAwaitingPayment) })
	// This lease call was a repeat, which renewed nothing, so the time left is not known.
	if a.tenure.Confirm(ctx) != nil {
		return a.entry.currentEnding()
	}
	var order Order
	backoff, left := wait.Backoff{First: time.Second, Max: 30 * time.Second}, a.reader.patience
	for {
		a.entry, order = a.refresh(ctx, a.entry)
		pause := backoff.Next()
		// A new order's page can lag.
		if order.Number != "" || pause > left || wait.Sleep(ctx, pause) != nil {
			break
		}
		left -= pause
	}
	unpaid := order.State == orderqueue.StateAwaitingPayment && !order.StateUnsure
	if !unpaid || order.Total != a.entry.marker().total() || a.entry.linesDiffer(order) || ctx.Err() != nil {
		return a.entry.currentEnding()
	}

	ctx = context.WithoutCancel(ctx)
	account := accountHold{reader: a.reader}
	account.lockIgnoringCancel(ctx)
	defer account.unlock()
	return a.payOnce(ctx, func(context.Context) (savedStep, error) {
		var page evidence.Page
		err := account.call(a.tenure.Context(), func(ctx context.Context) (err error) {
			page, err = a.shop.(Payer).PayOrder(ctx, order.Number)
			return err
		})
		return a.evidence.trySave(a.lease.ID, "payment", stateAfterPayment(err), errorText(err), page), err
	})
}

func stateAfterPayment(err error) orderqueue.State {
	if err != nil {
		return orderqueue.StateAwaitingPayment
	}
	return orderqueue.StatePaid
}

// payOnce arms the payment, makes it, and records the answer.
func (a *attempt) payOnce(ctx context.Context, pay func(context.Context) (savedStep, error)) ending {
	if err := a.armPayment(ctx); err != nil {
		return a.unpaid(ctx, 0, err)
	}
	step, err := pay(ctx)
	a.tryCommit(ctx, func(d *entryDraft) { d.paymentAnswered(step, stateAfterPayment(err)) })

	switch {
	case err == nil:
		return a.entry.currentEnding()
	case errors.Is(err, ErrChallenge) && a.checkout != nil:
		return challenged(fmt.Errorf("ordered, and the payment needs a person: %w", err))
	case errors.Is(err, ErrRefused):
		return a.unpaid(ctx, orderqueue.ReasonRefused, err)
	}
	end := a.entry.currentEnding()
	end.detail += ": " + err.Error()
	return end
}

// armPayment returns nil if the payment may be made now.
func (a *attempt) armPayment(ctx context.Context) error {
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
	err := a.commit(ctx, (*entryDraft).paymentArmed)
	if err != nil {
		return err
	}
	return a.tenure.Live()
}

// unpaid ends an attempt that surely did not pay.
func (a *attempt) unpaid(ctx context.Context, reason orderqueue.Reason, cause error) ending {
	a.tryCommit(ctx, (*entryDraft).paymentVoided)
	end := a.entry.currentEnding()
	end.reason, end.detail = reason, end.detail+": "+cause.Error()
	return end
}
