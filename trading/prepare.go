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
	intent Intent
	lines  []Line
	total  orderqueue.Money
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
	c.forPerson = a.submitByPerson && a.lease.Mode != orderqueue.ModeDryRun
	a.checkout = c
	var page Confirmation
	err = a.patiently(ctx, func() error {
		if err := a.listBefore(ctx, intent, &o); err != nil {
			return err
		}
		if a.cancelled.Load() {
			return errCancelled
		}
		page, err = c.walk(ctx)
		return err
	})
	if err != nil {
		return o, err
	}
	o.intent, o.lines, o.total = intent, c.lines(), page.Total
	if err := a.guard(o); err != nil {
		return o, err
	}
	err = c.check(ctx, page)
	if err == nil && a.lease.Mode == orderqueue.ModeDryRun {
		a.health.checkoutWorked()
	}
	return o, err
}

// countToday brings in what another machine has ordered on the account, or left in
// doubt, since the last sync. None can add to that while this lease holds the lane.
func (a *attempt) countToday(ctx context.Context) error {
	if a.limits.day.IsZero() {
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

// guard holds the total to the limits.
func (a *attempt) guard(o offer) error {
	err := a.limits.guardOrder(o.total, amountOf(a.lease.ApprovedTotal, a.lease.ApprovedTotalYen), o.intent.Limit())
	if err == nil {
		err = a.limits.guardDay(o.total)
	}
	// An order that no day could hold says nothing about this one.
	dayIsFull := errors.Is(err, errDailyLimit) && a.limits.someDayHolds(o.total) && a.lease.Mode != orderqueue.ModeDryRun
	a.update(func(d *draft) { d.guarded(o.total, err == nil, dayIsFull) })
	if err != nil {
		a.health.checkoutWorked() // the shop did its part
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
