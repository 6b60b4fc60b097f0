package trading

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/orderqueue"
)

// The rules for what the gateway says.

// synced takes in the gateway's record of a task that is under no lease. known
// says that the journal had the task.
func (d *entryDraft) synced(task *orderqueue.Task, intent Intent, known, acceptsReports bool) {
	foreign := d.foreignPresses()
	d.applyTask(task, intent)
	if d.foreignPresses() > foreign {
		if awaitsOrder(task) && acceptsReports {
			d.SearchSince, d.SearchAt = d.now, d.now
		} else {
			d.Markers = d.Markers[:len(d.Markers)-1] // another machine's press, and no longer in doubt
		}
	}
	if !known {
		d.note("picked-up", "from the gateway")
		if d.hasOrder() && task.Status.Ended() {
			d.Outcome = task.Status
		}
	}
	d.UnlistedAt = time.Time{}
	d.Decided = !unresolved(task) || d.ClaimID != "" && task.Round > d.Round
	if acceptsReports && task.LeaseCount != d.LeaseCount && (d.hasOrder() || awaitsOrder(task)) && !d.PageOpen {
		d.ClaimID = "" // the gateway would take it for an earlier holder's, whose report cannot end the task
	}
	if task.RecheckOrder && d.hasOrder() {
		d.RecheckOrder, d.LookAt = true, d.now
	}
	if d.hasOrder() {
		d.resendOrders(task)
	} else if !task.MayHaveSubmitted {
		d.resendPress(task)
	}
}

func (e *Entry) foreignPresses() int {
	return len(slices.DeleteFunc(e.presses(), Marker.own))
}

// applyTask takes in the gateway's record of the task.
func (d *entryDraft) applyTask(task *orderqueue.Task, intent Intent) {
	d.ReusedID = d.ReusedID || d.pressedForOtherTask(task, intent)
	if d.Intent.blank() || d.isOfEarlierTask(task) && !d.mayHaveOrdered() {
		d.Intent = intent
	}
	reopened := task.Reopens > d.Reopens
	d.dropWithdrawnOrders(task)
	// With neither a permit nor an armed marker, no press can have happened.
	d.Markers = slices.DeleteFunc(d.Markers, func(m Marker) bool {
		return m.state() == markerUnarmed && m.Releases == task.Releases && !task.MayHaveSubmitted
	})

	hadOrder := d.hasOrder()
	d.mergeTask(task, d.now)
	if d.hasOrder() && !hadOrder && !isFinal(d.State) {
		d.LookAt, d.OnDelivery = d.now, d.terms.Payment == PaymentOnDelivery
	}
	d.clearDecidedPresses(task)
	if reopened && !d.hasOrder() {
		d.planSearch()
	}
}

// pressedForOtherTask reports whether the entry is that of an earlier task with this id,
// which asked for something else or was pruned. A gateway that has lost that task cannot
// refuse the new one.
func (e *Entry) pressedForOtherTask(task *orderqueue.Task, intent Intent) bool {
	if !e.isOfEarlierTask(task) || !e.mayHaveOrdered() {
		return false
	}
	if e.Intent.blank() {
		return !e.PrunedAt.IsZero()
	}
	sameTerms := e.Intent.pays() == intent.pays() && e.Intent.Limit() == intent.Limit() && maps.Equal(e.Intent.Checkout, intent.Checkout)
	return !sameTerms || !pairUp(e.Intent.lines(), intent.lines(), Line.Same)
}

// isOfEarlierTask reports whether the task was submitted anew since the entry last took it in.
func (e *Entry) isOfEarlierTask(task *orderqueue.Task) bool {
	return !e.CreatedAt.IsZero() && !e.CreatedAt.Equal(task.CreatedAt)
}

func (e *Entry) mayHaveOrdered() bool { return e.hasOrder() || len(e.presses()) > 0 }

func (d *entryDraft) clearDecidedPresses(task *orderqueue.Task) {
	for i := range d.Markers {
		// With may_have_submitted, only a person can make a task failed.
		if m := &d.Markers[i]; task.Releases > m.Releases || task.Status == orderqueue.StatusFailed {
			m.Cleared = true
		}
	}
}

// dropWithdrawnOrders forgets a number that a person gave and has taken back.
func (d *entryDraft) dropWithdrawnOrders(task *orderqueue.Task) {
	reopened := task.Reopens > d.Reopens
	d.Reopens = task.Reopens
	if !reopened {
		return
	}
	withdrawn := func(number string) bool {
		fromOwnPress := slices.ContainsFunc(d.Markers, func(m Marker) bool { return m.OrderNumber == number })
		return !fromOwnPress && !slices.Contains(taskOrders(task), number)
	}
	d.Duplicates = slices.DeleteFunc(d.Duplicates, withdrawn)
	if !d.hasOrder() || !withdrawn(d.SiteOrderID) {
		return
	}
	d.note("reopened", "order "+d.SiteOrderID+" is no longer the task's")
	d.Facts = orderqueue.Facts{ErrorCode: orderqueue.ReasonOutcomeUnknown, Detail: "a person took back their decision that it was ordered"}
	d.State, d.Outcome, d.OnDelivery, d.LookAt = orderqueue.StateCreated, orderqueue.StatusNeedsHuman, false, time.Time{}
	d.Duplicates, d.Shipments, d.Drifts, d.DeadlineAlert, d.LinesRead, d.RecheckOrder = nil, nil, nil, "", false, false
}

// mergeTask takes in what the gateway knows and the journal may not: an order
// number, the time of a permit, and a press by another machine.
func (e *Entry) mergeTask(task *orderqueue.Task, now time.Time) {
	e.CreatedAt, e.ClearedOrders = task.CreatedAt, task.ClearedOrders
	if task.Revision > 0 { // an older gateway keeps no suspects
		e.SuspectOrders = task.SuspectOrders
	}
	if !e.hasOrder() && task.SiteOrderID != "" {
		e.Facts = task.Facts
		e.Shipments = task.Shipments
		e.OrderedAt = cmp.Or(task.OrderedAt, task.PermitGrantedAt, task.UpdatedAt)
		e.advance(orderqueue.StateOrdered)
	}
	if e.hasOrder() && e.SiteOrderID == task.SiteOrderID {
		e.advance(task.KnownState)
	}
	for _, number := range taskOrders(task) {
		if e.hasOrder() && !slices.Contains(e.numbers(), number) {
			e.Duplicates = append(e.Duplicates, number)
		}
	}

	explained := false
	for i := range e.Markers {
		m := &e.Markers[i]
		if !m.accountsFor(task) {
			continue
		}
		explained = true
		if m.Releases == task.Releases && m.GrantedAt.IsZero() {
			m.GrantedAt = task.PermitGrantedAt
		}
	}
	if !explained && !e.hasOrder() && (task.MayHaveSubmitted || task.OrderKnown()) {
		e.Markers = append(e.Markers, foreignMarker(task, now))
	}
}

func foreignMarker(task *orderqueue.Task, now time.Time) Marker {
	m := Marker{
		At:         cmp.Or(task.PermitGrantedAt, task.CreatedAt),
		GrantedAt:  task.PermitGrantedAt,
		LearnedAt:  now,
		Accepted:   task.Accepted,
		LeaseCount: task.LeaseCount,
		Releases:   task.Releases,
		ClosedAt:   pagesClosedBy(task),
		ForPerson:  task.ErrorCode == orderqueue.ReasonChallenge,
	}
	m.Total, m.TotalYen = bothForms(amount.Either(task.Payable, task.PayableYen), 0)
	return m
}

// pagesClosedBy returns a time after which the task's holders can have placed no
// order, or zero if the gateway's record does not show one.
func pagesClosedBy(task *orderqueue.Task) time.Time {
	// A restore also makes a task needs_human, but gives no reason.
	silent := task.Status == orderqueue.StatusNeedsHuman && task.ErrorCode == 0
	if !task.Status.Ended() || silent || task.ErrorCode == orderqueue.ReasonChallenge {
		return time.Time{}
	}
	return task.UpdatedAt
}

// unlisted deals with an open entry that the gateway does not list for the
// account. It lists every task that is unresolved or has an order on its way, so
// this one was decided and sent back to the queue, or else forgotten in a restore.
func (d *entryDraft) unlisted() {
	d.Decided = true
	if !d.hasOrder() {
		d.resendPress(nil)
	}
	if d.settled(d.now, d.schedule.settleTime) { // nobody has decided a press that was only forgotten
		for i := range d.Markers {
			m := &d.Markers[i]
			m.Cleared = m.Cleared || !m.accepted() // a "done" page is doubt until a person is known to have decided
		}
	}
	// If the task is queued again, its next lease reports the order, so wait a little first.
	d.UnlistedAt = cmp.Or(d.UnlistedAt, d.now)
	if d.hasOrder() && !isFinal(d.State) && d.now.Sub(d.UnlistedAt) >= clockMargin && d.firstResend(nil) {
		d.report("the gateway did not list this task, so its order is reported again")
	}
}

// resendOrders reports the task's orders again to a gateway that lacks them, once for
// each state that the gateway is found in.
func (d *entryDraft) resendOrders(task *orderqueue.Task) {
	forgotten := slices.DeleteFunc(d.numbers(), func(number string) bool { return slices.Contains(taskOrders(task), number) })
	behind := d.hasOrder() && d.SiteOrderID == task.SiteOrderID && d.State.After(task.KnownState)
	if len(forgotten) == 0 && !behind {
		d.Resent = ""
		return
	}
	if !d.firstResend(task) {
		return
	}
	if behind || forgotten[0] == d.SiteOrderID {
		d.conclude(d.currentEnding())
	}
	for _, number := range forgotten {
		if number != d.SiteOrderID {
			d.send(orderqueue.Report{State: orderqueue.StateOrdered, Facts: orderqueue.Facts{SiteOrderID: number}})
		}
	}
}

// resendPress raises may_have_submitted at a gateway that may have lost the
// record of a permit. One that has released the press ignores the report.
func (d *entryDraft) resendPress(task *orderqueue.Task) {
	i := slices.IndexFunc(d.Markers, func(m Marker) bool { return m.own() && m.state() == markerArmed && !m.Cleared })
	if i >= 0 && d.firstResend(task) {
		d.send(orderqueue.Report{
			Claim: orderqueue.Claim{ClaimID: d.Markers[i].ClaimID}, State: orderqueue.StateNeedsHuman,
			MayHaveSubmitted: true, Accepted: d.Markers[i].accepted(),
		})
	}
}

// firstResend reports whether the gateway is found with this record of the task,
// or with none, for the first time. The worker repeats itself once for each.
func (d *entryDraft) firstResend(task *orderqueue.Task) bool {
	record := "not listed"
	if task != nil {
		record = fmt.Sprintf("%s, round %d, lease %d, %q", task.Status, task.Round, task.LeaseCount, task.KnownState)
	}
	first := d.Resent != record
	d.Resent = record
	return first
}
