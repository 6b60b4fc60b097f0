package trading

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue"
)

// writeMarker puts the offer and its baseline on disk, before the permit is asked for.
func (a *attempt) writeMarker(ctx context.Context, o offer) error {
	if a.cancelled.Load() {
		return errCancelled
	}
	if err := errors.Join(ctx.Err(), a.tenure.Live()); err != nil {
		return err
	}
	err := a.commit(ctx, func(d *entryDraft) { d.marked(o, a.submitByPerson) })
	if err != nil {
		a.tryCommit(ctx, (*entryDraft).voided)
	}
	return err
}

// permit gets the permit and arms the marker, which are the two records that a press
// needs. It returns the check that must pass at the moment of the press.
func (a *attempt) permit(ctx context.Context) (allowed func() error, err error) {
	var grant orderqueue.Grant
	allowed, err = a.tenure.Permit(ctx, func(ctx context.Context, requestID string) error {
		answer, err := a.gateway.Permit(ctx, orderqueue.PermitRequest{Claim: a.claim, RequestID: requestID})
		if err == nil {
			grant = answer
		}
		return err
	})
	if err != nil {
		if !grant.GrantedAt.IsZero() { // it came too late
			a.update(func(d *entryDraft) { d.armed(grant.GrantedAt) })
		}
		return nil, err
	}
	return allowed, a.commit(ctx, func(d *entryDraft) { d.armed(grant.GrantedAt) })
}

func newPress(total orderqueue.Money, allowed func() error) Press {
	press := Press{Allowed: allowed}
	press.Total, press.TotalYen = bothForms(total, 0)
	return press
}

// press has the order button pressed, once, and records what came of it.
func (a *attempt) press(ctx, shutdown context.Context, press Press) (placement Placement, err error) {
	if err := press.Allowed(); err != nil {
		return Placement{}, fmt.Errorf("%w: %w", ErrNotPressed, err)
	}
	if a.submitByPerson {
		placement, err = a.awaitPress(ctx, shutdown, press)
	} else {
		err = a.checkout.account.call(ctx, func(ctx context.Context) (err error) {
			placement, err = a.checkout.page.Submit(ctx, press)
			return err
		})
	}
	mayBeDone := mayBeRevivedDraft(a.journal, placement)
	placement, doubt := checkNumber(a.journal, a.entry, placement)
	err = cmp.Or(doubt, err)
	if err == nil {
		a.health.checkoutWorked()
	} else if !a.submitByPerson && !errors.Is(err, ErrChallenge) {
		a.health.checkoutStopped(err)
	}

	if placement.OrderNumber != "" {
		a.checkout.state = orderqueue.StateOrdered
	}
	// If the evidence or the journal fails, leasing stops, but the order is still reported.
	step, _ := a.checkout.capture(ctx, "order-submit", nil, err)
	a.tryCommit(ctx, func(d *entryDraft) {
		if doubt != nil && mayBeDone {
			d.accepted(Placement{})
		}
		d.pressed(step, placement, err)
	})
	return placement, err
}

// checkNumber takes out of a placement a number that may not come from the entry's
// latest press, and leaves it to the accounting. It returns an error if the number
// is older than the press.
func checkNumber(journal *journalCache, entry Entry, placement Placement) (Placement, error) {
	number, m := placement.OrderNumber, entry.marker()
	listed := false
	if m != nil && m.Before != nil {
		_, listed = m.Before.row(number)
	}
	if owner := journal.owner(number); m != nil && m.wasLiveBefore(number) || !listed && owner != "" && owner != entry.TaskID {
		return Placement{}, fmt.Errorf("%w: the page shows order %s, which is older than the press", ErrNotUnderstood, number)
	}
	if listed {
		placement.OrderNumber = "" // an old draft, which may hold other goods
	}
	return placement, nil
}

// mayBeRevivedDraft reports whether a number that is older than the press may still be
// its order. A list without states shows a draft as live, so any that is no task's may be.
func mayBeRevivedDraft(journal *journalCache, placement Placement) bool {
	return journal.owner(placement.OrderNumber) == ""
}

// isDatedBeforePress reads the page of an order that a person has reached. They can open
// any order, and a baseline has only the newest. The caller must not hold the account.
func isDatedBeforePress(ctx context.Context, reader *shopReader, entry Entry, number string) bool {
	m := entry.marker()
	if m == nil || number == "" || number == entry.SiteOrderID {
		return false
	}
	if m.Before != nil {
		if _, listed := m.Before.row(number); listed || m.Before.Complete {
			return false // checkNumber needs no date
		}
	}
	detail, err := reader.order(ctx, forRecovery, number)
	return err == nil && detail.Found && detail.Order.before(m.window().from)
}

// awaitPress lets a person press. The account is free for reads meanwhile, and
// the wait ends with the lease or a shutdown.
func (a *attempt) awaitPress(ctx, shutdown context.Context, press Press) (Placement, error) {
	page := a.checkout.page.(AttendedPurchase) // checked before the cart was touched
	if err := a.checkout.account.call(ctx, func(ctx context.Context) error { return page.HandOver(ctx, press) }); err != nil {
		return Placement{}, err
	}
	a.log.Info("the order is ready: press its button", "task", a.lease.ID, "total", press.Total.String(), "within", a.personWait)
	a.update(func(d *entryDraft) { d.report("waiting for a person to press the order button") })

	a.checkout.account.unlock()
	waitCtx, cancel := context.WithTimeout(shutdown, a.personWait)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer cancel()
	watcher.Go(func() {
		// After a machine's sleep, the next renewal would notice too late.
		defer cancel()
		for a.tenure.Live() == nil {
			if wait.Sleep(waitCtx, time.Second) != nil {
				return
			}
		}
	})
	placement, err := page.AwaitPerson(waitCtx)
	old := err == nil && isDatedBeforePress(ctx, a.reader, a.entry, placement.OrderNumber)
	a.checkout.account.lockIgnoringCancel(ctx)
	if old {
		a.update(func(d *entryDraft) { d.accepted(Placement{}) }) // it may be a draft that the press revived
		return Placement{}, fmt.Errorf("the page shows order %s, which the site dates before the press", placement.OrderNumber)
	}
	if err != nil {
		// Not wrapped: whatever the site makes of it, a person may have pressed.
		return Placement{}, errors.New("the wait for a person ended with no order on the page: " + err.Error())
	}
	return placement, nil
}
