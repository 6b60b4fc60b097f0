package trading

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue"
)

var (
	// errUnconfirmed means that the gateway would not say that the lease is live.
	errUnconfirmed = errors.New("the lease could not be renewed")
	errUncounted   = errors.New("today's orders could not be counted")
)

// offer is an order that has passed the guards, on its confirmation page.
type offer struct {
	intent   Intent
	title    string
	totalYen int64
	// baseline is true when the history was read first; listed has its matches.
	baseline bool
	listed   []string
}

// prepare takes the intent as far as it can go without a press. While the site
// throttles, it gives the account back, waits, and starts again from the item.
func (a *attempt) prepare(ctx context.Context, intent Intent) (o offer, err error) {
	if a.lease.Mode != orderqueue.ModeDryRun && a.gateway.worker.Mode != orderqueue.ModeLive {
		return o, fmt.Errorf("%w: this worker makes only dry runs", ErrNotImplemented)
	}
	// A lease call that was repeated renewed nothing, so the time left is not known.
	if err := a.tenure.Confirm(ctx); err != nil {
		return o, fmt.Errorf("%w: %w", errUnconfirmed, err)
	}
	if err := a.countToday(ctx); err != nil {
		return o, err
	}
	c := a.newCheckout(a.lease.ID, intent)
	c.mayWrite = a.tenure.Live
	c.noted = func(step savedStep, state orderqueue.State) { a.update(func(d *draft) { d.stepped(step, state) }) }
	c.addedElsewhere = !a.known && a.lease.KnownState == orderqueue.StateInCart && a.lease.Round == 0
	a.checkout = c
	err = a.patiently(ctx, func() error {
		if err := a.listBefore(ctx, intent, &o); err != nil {
			return err
		}
		o.totalYen, err = a.reachConfirmation(ctx)
		return err
	})
	if err != nil {
		return o, err
	}
	o.intent, o.title = intent, c.page.Line().Title
	return o, a.guard(o.totalYen, intent)
}

// countToday brings in what another machine has ordered on the account, or left in
// doubt, since the last sync. None can add to that while this lease holds the lane.
func (a *attempt) countToday(ctx context.Context) error {
	if a.limits.dayYen == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*gatewayTimeout)
	defer cancel()
	for backoff := (wait.Backoff{First: 100 * time.Millisecond, Max: 2 * time.Second}); ; {
		err := a.reconciler.sync(ctx)
		if err == nil || errors.Is(err, errJournal) {
			return err
		}
		if backoff.Sleep(ctx, err) != nil {
			// Not wrapped: a timeout here is not the site's.
			return fmt.Errorf("%w: %s", errUncounted, err.Error())
		}
	}
}

func (a *attempt) reachConfirmation(ctx context.Context) (totalYen int64, err error) {
	c := a.checkout
	if a.cancelled.Load() {
		return 0, errCancelled
	}
	if err := c.open(ctx); err != nil {
		return 0, err
	}
	if _, attended := c.page.(Attended); a.submitByPerson && !attended && a.lease.Mode != orderqueue.ModeDryRun {
		return 0, fmt.Errorf("%w: a person is to press, but this site has no page that a person can use", ErrNotImplemented)
	}
	if err := c.fillCart(ctx); err != nil {
		return 0, err
	}
	return c.confirm(ctx)
}

// guard holds the total to the limits.
func (a *attempt) guard(totalYen int64, intent Intent) error {
	err := guardTotal(totalYen, a.lease.ApprovedTotalYen, intent.MaxTotalYen, a.limits.orderYen)
	if err == nil {
		err = guardDay(totalYen, a.limits.spentToday(), a.limits.dayYen)
	}
	// An order that no day could hold says nothing about this one.
	dayIsFull := errors.Is(err, errDailyLimit) && totalYen <= a.limits.dayYen && a.lease.Mode != orderqueue.ModeDryRun
	a.update(func(d *draft) { d.guarded(totalYen, err == nil, dayIsFull) })
	if err != nil || a.lease.Mode == orderqueue.ModeDryRun {
		a.health.checkoutWorked() // the site did its part
	}
	return err
}

// listBefore notes the matching orders that exist already, so that none of them
// is later taken for this task's. A history that cannot be read stops no order:
// it only makes adoption stricter.
func (a *attempt) listBefore(ctx context.Context, intent Intent, o *offer) error {
	if o.baseline || a.lease.Mode == orderqueue.ModeDryRun {
		return nil
	}
	page, err := a.reader.page(ctx, forRecovery, 1)
	if err != nil {
		if isThrottled(err) || shutsOut(err) || ctx.Err() != nil {
			return err
		}
		a.log.Warn("cannot read the order history before the order", "task", a.lease.ID, "error", err)
		return nil
	}
	o.baseline = true
	for _, order := range page.Orders {
		if fitOf(order, intent, "") != noFit {
			o.listed = append(o.listed, order.Number)
		}
	}
	return nil
}

// patiently repeats try while the site throttles it, within the patience.
func (a *attempt) patiently(ctx context.Context, try func() error) error {
	for left := a.reader.patience; ; {
		err := try()
		pause := max(a.reader.heldFor(), time.Second)
		if !isThrottled(err) || pause > left {
			return err
		}
		if c := a.checkout; c != nil && c.leave(ctx, false) != nil {
			return err
		}
		left -= pause
		if err := wait.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}
