package trading

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue"
)

var (
	// errLeaseNotRenewed means that the gateway would not say that the lease is live.
	errLeaseNotRenewed = errors.New("the lease could not be renewed")
	errDayNotCounted   = errors.New("today's orders could not be counted")
)

// offer is an order that has passed the guards, on its confirmation page.
type offer struct {
	intent Intent
	lines  []Line
	total  orderqueue.Money
	// before is the history from before the cart, and listed its orders of the same items.
	before *Baseline
	listed []string
}

// prepare takes the intent as far as it can go without a press. While the site
// throttles, it gives the account back, waits, and starts again from the item.
func (a *attempt) prepare(ctx context.Context, intent Intent) (o offer, err error) {
	if a.lease.Mode != orderqueue.ModeDryRun && a.gateway.worker.Mode != orderqueue.ModeLive {
		return o, fmt.Errorf("%w: this worker makes only dry runs", ErrNotImplemented)
	}
	// A lease call that was repeated renewed nothing, so the time left is not known.
	if err := a.tenure.Confirm(ctx); err != nil {
		return o, fmt.Errorf("%w: %w", errLeaseNotRenewed, err)
	}
	if err := a.countToday(ctx); err != nil {
		return o, err
	}
	c := a.newCheckout(a.lease.ID, intent)
	c.mayWrite = a.tenure.Live
	c.onStep = func(step savedStep, state orderqueue.State) { a.update(func(d *entryDraft) { d.stepped(step, state) }) }
	c.addedElsewhere = !a.hadEntry && a.lease.KnownState == orderqueue.StateInCart && a.lease.Round == 0
	c.forPerson = a.submitByPerson && a.lease.Mode != orderqueue.ModeDryRun
	a.checkout = c
	var page Confirmation
	err = a.retryWhileThrottled(ctx, func() error {
		if o.before == nil && a.lease.Mode != orderqueue.ModeDryRun {
			if err := a.readBaseline(ctx, intent, &o); err != nil {
				return err
			}
		}
		if a.cancelled.Load() {
			return errCancelled
		}
		page, err = c.goToConfirmation(ctx)
		return err
	})
	if err != nil {
		return o, err
	}
	o.intent, o.lines, o.total = intent, c.lines(), page.Total
	if err := a.guard(ctx, o); err != nil {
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
		err := a.reconciler.syncChanges(ctx, a.lease)
		if err == nil || errors.Is(err, errJournal) {
			return err
		}
		if backoff.Sleep(ctx, err) != nil {
			// Not wrapped: a timeout here is not the site's.
			return fmt.Errorf("%w: %s", errDayNotCounted, err.Error())
		}
	}
}

// guard holds the total to the limits.
func (a *attempt) guard(ctx context.Context, o offer) error {
	err := a.limits.guardOrder(o.total, amount.Either(a.lease.ApprovedTotal, a.lease.ApprovedTotalYen), o.intent.Limit())
	if err == nil {
		err = a.guardDay(ctx, o.total)
	}
	// A total above the whole daily limit does not show that today's is used up.
	dayIsFull := errors.Is(err, errDailyLimit) && a.limits.fitsEmptyDay(o.total) && a.lease.Mode != orderqueue.ModeDryRun
	a.update(func(d *entryDraft) { d.guarded(o.total, err == nil, dayIsFull) })
	if err != nil {
		a.health.checkoutWorked() // the shop did its part
	}
	return err
}

// guardDay stops an order only after a whole sync, which alone learns that a task
// in doubt was released and has left the account.
func (a *attempt) guardDay(ctx context.Context, total orderqueue.Money) error {
	err := a.limits.guardDay(total)
	if err != nil && a.limits.fitsEmptyDay(total) && a.reconciler.sync(ctx) == nil {
		return a.limits.guardDay(total)
	}
	return err
}

// readBaseline reads the newest orders. Without them a lost answer to the press
// could never be cleared up, so a history that cannot be read stops the task, and
// the worker with it. The exception is a shop that has no history at all.
func (a *attempt) readBaseline(ctx context.Context, intent Intent, o *offer) error {
	backoff := wait.Backoff{First: time.Second, Max: 2 * time.Second}
	for try := 1; ; try++ {
		h := a.reader.history(ctx, forRecovery, func(history) bool { return true })
		switch {
		case h.err == nil:
			o.before = baselineOf(h)
			o.listed = append(o.listed, orderNumbers(slices.DeleteFunc(h.orders, func(order Order) bool {
				return len(order.Lines) == 0 || !mayHold(order.Lines, intent.lines())
			}))...)
			return nil
		case errors.Is(h.err, ErrNotImplemented):
			return nil
		case stopsAllReads(h.err) || ctx.Err() != nil:
			return h.err
		case try == siteErrorsInARow || a.reader.patience == Off:
			err := fmt.Errorf("the order history cannot be read, so nothing is bought: %w", h.err)
			a.health.baselineFailed(err)
			return err
		}
		if err := backoff.Sleep(ctx, nil); err != nil {
			return err
		}
	}
}

// retryWhileThrottled repeats try while the site throttles it, within the patience.
func (a *attempt) retryWhileThrottled(ctx context.Context, try func() error) error {
	for left := a.reader.patience; ; {
		err := try()
		pause := max(a.reader.backoffLeft(), time.Second)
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
