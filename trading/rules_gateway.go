package trading

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

// The rules for what the gateway says.

// synced takes in the gateway's record of a task that is under no lease. known
// says that the journal had the task.
func (d *draft) synced(task *orderqueue.Task, intent Intent, known, acceptsReports bool) {
	markers := len(d.Markers)
	d.catchUp(task, intent)
	if len(d.Markers) > markers {
		if awaitsOrder(task) && acceptsReports {
			d.SearchSince, d.SearchAt = d.now, d.now
		} else {
			d.Markers = d.Markers[:markers] // another machine's press, and no longer in doubt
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
		d.ClaimID = "" // the gateway would take it for an earlier holder's, whose word closes nothing
	}
	d.remind(task)
}

// catchUp takes in the gateway's record of the task.
func (d *draft) catchUp(task *orderqueue.Task, intent Intent) {
	if d.Intent.blank() {
		d.Intent = intent
	}
	hadOrder := d.hasOrder()
	d.learn(task)
	if d.hasOrder() && !hadOrder && !final(d.State) {
		d.LookAt, d.OnDelivery = d.now, d.terms.Payment == PaymentOnDelivery
	}
	for i := range d.Markers {
		// With may_have_submitted, only a person can make a task failed.
		if m := &d.Markers[i]; task.Releases > m.Releases || task.Status == orderqueue.StatusFailed {
			m.Cleared = true
		}
	}
}

// learn takes in what the gateway knows and the journal may not: an order
// number, the time of a permit, and a press by another machine.
func (e *Entry) learn(task *orderqueue.Task) {
	e.CreatedAt = task.CreatedAt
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
		e.Markers = append(e.Markers, foreignMarker(task))
	}
}

func foreignMarker(task *orderqueue.Task) Marker {
	m := Marker{
		At:         cmp.Or(task.PermitGrantedAt, task.CreatedAt),
		GrantedAt:  task.PermitGrantedAt,
		LeaseCount: task.LeaseCount,
		Releases:   task.Releases,
		ClosedAt:   pagesClosedBy(task),
		ForPerson:  task.ErrorCode == orderqueue.ReasonChallenge,
	}
	m.Total, m.TotalYen = bothForms(amountOf(task.Payable, task.PayableYen), 0)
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
func (d *draft) unlisted() {
	d.Decided = true
	if d.settled(d.now, d.schedule.settleTime) { // nobody has decided a press that was only forgotten
		for i := range d.Markers {
			d.Markers[i].Cleared = true
		}
	}
	// If the task is queued again, a lease ends it better than late news does.
	d.UnlistedAt = cmp.Or(d.UnlistedAt, d.now)
	if d.hasOrder() && !final(d.State) && d.now.Sub(d.UnlistedAt) >= margin && d.firstReminder(nil) {
		d.report("the gateway did not list this task, so its order is reported again")
	}
}

// remind reports the task's orders again to a gateway that lacks them, once for
// each state that the gateway is found in.
func (d *draft) remind(task *orderqueue.Task) {
	forgotten := slices.DeleteFunc(d.numbers(), func(number string) bool { return slices.Contains(taskOrders(task), number) })
	behind := d.hasOrder() && d.SiteOrderID == task.SiteOrderID && d.State.After(task.KnownState)
	if len(forgotten) == 0 && !behind {
		d.Resent = ""
		return
	}
	if !d.firstReminder(task) {
		return
	}
	if behind || forgotten[0] == d.SiteOrderID {
		d.conclude(d.asItStands())
	}
	for _, number := range forgotten {
		if number != d.SiteOrderID {
			d.send(orderqueue.Report{State: orderqueue.StateOrdered, Facts: orderqueue.Facts{SiteOrderID: number}})
		}
	}
}

// firstReminder reports whether the gateway is found with this record of the task,
// or with none, for the first time. The worker repeats itself once for each.
func (d *draft) firstReminder(task *orderqueue.Task) bool {
	record := "not listed"
	if task != nil {
		record = fmt.Sprintf("%s, round %d, lease %d, %q", task.Status, task.Round, task.LeaseCount, task.KnownState)
	}
	first := d.Resent != record
	d.Resent = record
	return first
}
