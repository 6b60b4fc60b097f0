package trading

import (
	"context"
	"errors"
	"fmt"

	"github.com/orderonce/orderonce/orderqueue"
)

// pay settles the order that was just placed. submitErr came with its number.
func (a *attempt) pay(ctx context.Context, placement Placement, submitErr error) ending {
	if submitErr == nil && placement.Payment == PaymentAtSubmit {
		a.update(func(d *draft) { d.advance(orderqueue.StatePaid) })
		return a.entry.asItStands()
	}
	if errors.Is(submitErr, ErrChallenge) {
		return challenged(submitErr)
	}
	if submitErr != nil || a.entry.OnDelivery {
		return a.entry.asItStands()
	}
	a.update(func(d *draft) { d.advance(orderqueue.StateAwaitingPayment) })
	if placement.Payment != PaymentByWorker || !a.entry.Intent.pays() {
		return a.entry.asItStands()
	}

	if err := a.markPayment(ctx); err != nil {
		return a.unpaid(ctx, 0, err)
	}
	err := a.checkout.visit.call(a.tenure.Context(), func(ctx context.Context) error { return a.checkout.page.Pay(ctx, placement.OrderNumber) })
	a.checkout.state = orderqueue.StateAwaitingPayment
	if err == nil {
		a.checkout.state = orderqueue.StatePaid
	}
	step, _ := a.checkout.capture(ctx, "payment", nil, err)
	a.tryCommit(ctx, func(d *draft) { d.paymentAnswered(step, a.checkout.state) })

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
	err := a.commit(ctx, (*draft).paymentArmed)
	if err != nil {
		return err
	}
	return a.tenure.Live()
}

// unpaid ends an attempt that surely did not pay.
func (a *attempt) unpaid(ctx context.Context, reason orderqueue.Reason, cause error) ending {
	a.tryCommit(ctx, (*draft).paymentVoided)
	end := a.entry.asItStands()
	end.reason, end.detail = reason, end.detail+": "+cause.Error()
	return end
}
