package trading

import (
	"context"
	"fmt"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
)

// keptPage is a checkout that outlives its lease, as it waits for a person. No
// other can be opened meanwhile, so the worker is not ready.
type keptPage struct {
	page   Checkout
	taskID string
	since  time.Time
	// askAt is when the gateway is next asked for a decision.
	askAt time.Time
	// done is true when all that is left is to close the page.
	done bool

	// Set once a goroutine waits in AwaitPerson. It closes answered after placement.
	stopWatching context.CancelFunc
	answered     chan struct{}
	placement    *Placement
}

// watchPage has the kept page watched for the person to finish, if it can be.
// closePage waits for the goroutine.
func (w *Worker) watchPage(ctx context.Context) {
	k := w.kept
	if k == nil || k.done || k.answered != nil {
		return
	}
	page, attended := k.page.(Attended)
	if !attended {
		return
	}
	ctx, k.stopWatching = context.WithCancel(ctx)
	k.answered = make(chan struct{})
	go func() {
		defer signal(w.toLease)
		defer close(k.answered)
		if placement, err := page.AwaitPerson(ctx); err == nil {
			k.placement = &placement
		}
	}()
}

// tendPage closes the kept page once it has served, and says so if it is still open.
func (w *Worker) tendPage(ctx context.Context) error {
	k := w.kept
	if k == nil {
		return nil
	}
	if now := w.now(); !k.done && due(k.askAt, now, time.Minute) {
		if err := w.sync(ctx); err != nil {
			w.warn(ctx, "cannot learn of decisions", err)
		}
		k.askAt = now.Add(min(max(now.Sub(k.since)/4, firstSearch), time.Minute))
	}
	select {
	case <-k.answered:
		k.done = true
	default:
	}
	entry, _ := w.book.recent(k.taskID)
	_, attended := k.page.(Attended)
	// An order can be listed before its challenge is passed, so a page that a
	// person can see is not taken away until the order is paid.
	finished := entry.hasOrder() && (entry.State.After(orderqueue.StateAwaitingPayment) || !attended && entry.PayingAt.IsZero())
	if !k.done && !finished && !entry.Decided {
		return fmt.Errorf("a challenge is left open for task %s: finish it, or resolve the task", k.taskID)
	}
	return w.closePage(ctx)
}

// closePage closes the kept page, if there is one, and reports what came of it.
func (w *Worker) closePage(ctx context.Context) error {
	k := w.kept
	if k == nil {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	if k.done = true; k.answered != nil {
		k.stopWatching()
		<-k.answered
	}
	if entry, _ := w.book.recent(k.taskID); k.placement != nil && w.olderThanPress(entry, k.placement.OrderNumber) {
		k.placement = nil // the search finds the task's own, if there is one
	}
	c := &checkout{Worker: w, owner: k.taskID, page: k.page}
	var record evidence.Record
	if k.placement != nil {
		_ = w.account.take(ctx) // ctx does not end
		c.locked, c.state = true, orderqueue.StateOrdered
		record, _, _ = c.capture(ctx, "challenge", nil, nil) // a failure stops leasing, and not the news
	}
	closeErr := c.leave(ctx, false)
	if closeErr == nil || k.placement != nil {
		w.recordPage(ctx, k, record, closeErr == nil)
		k.placement = nil
	}
	if closeErr != nil {
		return fmt.Errorf("the page of task %s will not close: %w", k.taskID, closeErr)
	}
	w.kept = nil
	return nil
}

// recordPage journals and reports that a person finished, that the page closed, or both.
func (w *Worker) recordPage(ctx context.Context, k *keptPage, record evidence.Record, closed bool) {
	entry, _ := w.book.recent(k.taskID)
	w.book.edit(entry, func(d *draft) {
		if k.placement != nil {
			d.personFinished(*k.placement, k.since)
			d.step("challenge", "a person finished it", record)
		}
		if closed {
			d.pageClosed()
			d.step("page-closed", "", evidence.Record{})
		}
		// The gateway's settle time starts with a final report that is no challenge.
		awaited := k.placement != nil || !d.Decided && d.ErrorCode == orderqueue.ReasonChallenge
		switch {
		case awaited && d.hasOrder():
			d.conclude(d.asItStands())
		case awaited && closed && len(d.presses()) > 0:
			d.conclude(inDoubt("the page that waited for a person is closed, and showed no order number"))
		}
		w.planSearch(d)
	})
	_ = w.book.save(ctx) // the next obstacle check has it
	signal(w.toSearch)
}

// personFinished records the order that the kept page came to show.
func (d *draft) personFinished(placement Placement, keptSince time.Time) {
	if m := d.marker(); m == nil || m.Void {
		// The challenge came before the marker, and the person went on to order.
		d.Markers = append(d.Markers, Marker{At: keptSince, ClaimID: d.ClaimID, LeaseCount: d.LeaseCount, Releases: d.Releases})
	}
	d.marker().Paid = placement.Payment == PaymentAtSubmit
	if placement.OrderNumber != "" && !d.hasOrder() {
		d.place(placement.OrderNumber, d.now)
	}
	if !d.hasOrder() || placement.OrderNumber != "" && placement.OrderNumber != d.SiteOrderID {
		return // the search sorts it out
	}
	if !placement.PayDeadline.IsZero() {
		d.PayDeadline = placement.PayDeadline
	}
	if d.advance(orderqueue.StateAwaitingPayment); d.marker().Paid {
		d.advance(orderqueue.StatePaid)
	}
}
