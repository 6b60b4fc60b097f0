package trading

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/orderonce/orderonce/internal/tenure"
	"github.com/orderonce/orderonce/orderqueue"
)

// attempt is the work under one lease.
type attempt struct {
	*buyer
	lease  *orderqueue.Lease
	claim  orderqueue.Claim
	tenure *tenure.Tenure
	// cancelled is set when a renewal says that the caller wants the task cancelled.
	cancelled atomic.Bool
	// entry is as of the last edit. hadEntry is true if the journal had it before the lease.
	entry    Entry
	hadEntry bool
	// checkout is nil until the site is visited.
	checkout *checkout
}

// run is the path from a lease to its end. ctx ends at a shutdown, and when the
// lease is lost.
func (a *attempt) run(ctx context.Context) ending {
	if a.mayResumePayment(a.entry, &a.lease.Task) {
		return a.resumePayment(ctx)
	}
	if a.entry.hasOrder() || a.entry.Outcome != "" {
		return a.entry.currentEnding()
	}
	intent, err := intentOf(a.shop, &a.lease.Task)
	if err != nil {
		return a.stoppedBy(ctx, err)
	}
	if a.hadEntry || a.lease.LeaseCount > 1 || a.lease.MayHaveSubmitted {
		if end, goOn := a.verifyFirst(ctx); !goOn {
			return end
		}
	}

	offer, err := a.prepare(ctx, intent) // cart, confirmation page, guards, last checks
	if err != nil {
		return a.stoppedBy(ctx, err)
	}
	if a.lease.Mode == orderqueue.ModeDryRun {
		return rehearsed(offer.total)
	}
	if err := a.writeMarker(ctx, offer); err != nil {
		return a.stoppedBy(ctx, err)
	}
	shutdown, ctx := ctx, context.WithoutCancel(ctx) // from the marker on, the work is finished
	allowed, err := a.permit(ctx)                    // the grant, and then the armed marker
	if err != nil {
		return a.notPressed(ctx, "no permit", err)
	}

	// ======================== The point of no return. ========================
	placement, err := a.press(ctx, shutdown, newPress(offer.total, allowed))

	switch {
	case placement.OrderNumber != "":
		return a.pay(ctx, placement, err)
	case errors.Is(err, ErrNotPressed):
		return a.notPressed(ctx, "stopped before the press", err)
	case errors.Is(err, ErrRefused):
		return a.refused(ctx, err)
	case errors.Is(err, ErrChallenge):
		return challenged(err)
	}
	return inDoubt(whyInDoubt(err))
}

// begin enters the lease in the journal.
func (a *attempt) begin(ctx context.Context) (err error) {
	a.entry, a.hadEntry, err = a.journal.fetch(ctx, a.lease.ID)
	if err != nil {
		return err
	}
	a.log.Info("task leased", "task", a.lease.ID, "lease_count", a.lease.LeaseCount, "mode", a.lease.Mode)
	intent, _ := intentOf(a.shop, &a.lease.Task) // run reports a bad one
	questionUnsent := a.journal.hasUnsent(func(m Message) bool { return m.TaskID == a.lease.ID && m.isNeedsHuman() })
	a.update(func(d *entryDraft) { d.leased(a.lease, a.claim.ClaimID, intent, questionUnsent) })
	a.cancelled.Store(a.lease.CancelRequested)
	a.journal.trySave(ctx)
	return nil
}

func (a *attempt) update(rule func(*entryDraft)) { a.entry = a.journal.update(a.entry, rule) }

// commit applies the rule, and returns nil only if the result is on disk.
func (a *attempt) commit(ctx context.Context, rule func(*entryDraft)) error {
	a.update(rule)
	return a.journal.save(ctx)
}

// tryCommit is commit for a fact that holds whether or not it can be saved.
func (a *attempt) tryCommit(ctx context.Context, rule func(*entryDraft)) {
	a.update(rule)
	a.journal.trySave(ctx)
}

func (a *attempt) renew(ctx context.Context) error {
	renewal, err := a.gateway.Renew(ctx, a.claim)
	if renewal.CancelRequested {
		a.cancelled.Store(true)
	}
	return err
}

// leaveSite closes the checkout and gives the account back, before the final
// report frees the lane. A page that waits for a person, or that will not close,
// is kept instead.
func (a *attempt) leaveSite(ctx context.Context, end ending) ending {
	c := a.checkout
	if c == nil {
		return end
	}
	if c.page == nil {
		c.account.unlock()
		return end
	}
	_, attended := c.page.(AttendedPurchase)
	m := a.entry.marker()
	pressed := m != nil && m.state() == markerArmed
	// Without a page that a person can use, a challenge before the press only blocks the account.
	forPerson := end.reason == orderqueue.ReasonChallenge && (attended || pressed)

	if forPerson {
		c.account.unlock()
	} else {
		err := c.leave(ctx, !pressed && !end.leaveCart)
		if err == nil {
			a.update((*entryDraft).pageClosed)
			return end
		}
		a.log.Error("the checkout's page would not close", "task", a.lease.ID, "error", err)
		if pressed && !a.entry.hasOrder() {
			end = challenged(fmt.Errorf("%s; the page would not close, so an order may still follow: %w", end.detail, err))
		}
	}
	a.update((*entryDraft).pageKept)
	a.pages.keep(c, forPerson)
	return end
}
