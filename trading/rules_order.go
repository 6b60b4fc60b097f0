package trading

import (
	"fmt"
	"slices"
	"time"

	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/orderqueue"
)

// The rules for what the shop shows.

// setOrder records the task's order, and hands it to the monitor and to the count
// of duplicates.
func (d *entryDraft) setOrder(number string, at time.Time) {
	d.SiteOrderID, d.OrderedAt, d.NoOrder = number, at, false
	d.advance(orderqueue.StateOrdered)
	d.LookAt = d.now
	if presses := d.presses(); len(presses) > 0 && !presses[len(presses)-1].total().IsZero() {
		d.setPayable(presses[len(presses)-1].total())
	}
}

// adopted makes an order from the history the task's. others are the suspects that
// hold none of its items.
func (d *entryDraft) adopted(order Order, step savedStep, others []string) {
	presses := slices.DeleteFunc(d.presses(), func(m Marker) bool { return !m.window().mayHold(order) })
	placedAt := order.PlacedAt
	if (order.DateOnly || placedAt.IsZero()) && len(presses) > 0 {
		placedAt = presses[len(presses)-1].At
	}
	d.setOrder(order.Number, placedAt)
	d.applyOrder(order)
	d.OnDelivery = d.OnDelivery || d.terms.Payment == PaymentOnDelivery
	answeredPaid := slices.ContainsFunc(d.Markers, func(m Marker) bool { return m.Paid })
	unfinished := d.PageOpen || slices.ContainsFunc(presses, func(m Marker) bool { return m.ForPerson })
	if d.State == orderqueue.StateOrdered && (answeredPaid || d.terms.Payment == PaymentAtSubmit && !unfinished) {
		d.advance(orderqueue.StatePaid)
	}
	d.log(step)
	if !d.Working {
		d.conclude(d.adoptedEnding(others))
		d.planSearch()
	}
}

// explained tells the gateway what the history now shows. If asking is set, a person
// has yet to decide, and the report is a final one. Otherwise it ends nothing.
func (d *entryDraft) explained(step savedStep, f finding, asking bool) {
	d.log(step)
	if asking {
		end := inDoubt(step.note)
		end.finding = f
		d.conclude(end)
		return
	}
	d.SuspectOrders = f.suspects
	d.send(orderqueue.Report{
		State: orderqueue.StateNeedsHuman, SuspectOrders: f.suspects, SuspectDetails: f.details,
		Facts: orderqueue.Facts{Detail: step.note, EvidenceRef: step.record.Ref, EvidenceSHA256: step.record.SHA256},
	})
}

// duplicated gives the gateway a second number, on which it raises duplicate_order.
// The first goes before it, or a restored gateway would take the second for the task's own.
func (d *entryDraft) duplicated(order Order, step savedStep) {
	d.report("")
	d.Duplicates = append(d.Duplicates, order.Number)
	d.log(step)
	d.send(orderqueue.Report{State: orderqueue.StateOrdered, Facts: orderqueue.Facts{
		SiteOrderID: order.Number, OrderedAt: order.PlacedAt, Detail: step.note,
		EvidenceRef: step.record.Ref, EvidenceSHA256: step.record.SHA256,
	}})
}

// planSearch starts the search for an entry that has a press.
func (d *entryDraft) planSearch() {
	if len(d.presses()) > 0 {
		d.SearchSince = d.now
		d.SearchAt = d.schedule.nextSearch(&d.Entry, d.now)
	}
}

// searched plans the next search, unless the last has been made.
func (d *entryDraft) searched(last bool) {
	d.SearchAt = d.schedule.nextSearch(&d.Entry, d.now)
	if last && !d.PageOpen {
		d.SearchAt = time.Time{}
		d.dropBaseline()
	} else if until := d.header.Reads.HeldUntil; until.After(d.SearchAt) {
		d.SearchAt = until
	}
}

// dropBaseline frees the space of a baseline whose press is accounted for beyond doubt.
func (d *entryDraft) dropBaseline() {
	if len(d.Markers) == 1 && d.hasOrder() && d.Markers[0].OrderNumber == d.SiteOrderID {
		d.Markers[0].Before = nil
	}
}

// refreshed takes in the order's own page, under a lease.
func (d *entryDraft) refreshed(order Order, step savedStep) {
	d.applyOrder(order)
	d.log(step)
}

// observed takes in what the shop shows of the order, and reports any change. A
// task that is under a lease is left to that.
func (d *entryDraft) observed(order Order, step savedStep) {
	if d.Working {
		return
	}
	changed := d.applyOrder(order) || d.RecheckOrder
	d.RecheckOrder = false
	d.planLook()
	if changed {
		d.log(step)
	}
	end := d.currentEnding()
	switch {
	case d.Outcome == "" || changed && end.outcome == orderqueue.StatusSucceeded && d.Outcome != end.outcome:
		d.conclude(end)
	case changed:
		d.report("the site shows the order as " + string(d.State))
	}
}

// mayBeOwnDraft reports whether a page that lags may still show the order as it was before
// the press. A draft reads as cancelled, and no state can follow that one.
func (d *entryDraft) mayBeOwnDraft(order Order) bool {
	return order.State == orderqueue.StateCancelled && !d.SeenLive && d.pressOfOrder() != nil && d.now.Sub(d.OrderedAt).Abs() < d.schedule.settleTime
}

// applyOrder brings the entry up to what the site shows, raises order_drift where that
// is due, and reports whether anything changed. What the site does not show
// changes nothing.
func (d *entryDraft) applyOrder(order Order) (changed bool) {
	if d.mayBeOwnDraft(order) {
		return false
	}
	d.SeenLive = d.SeenLive || order.live()
	// An unsure state may move the order on, but no further than awaiting_payment.
	if state := order.State; state.After(d.State) && (!order.StateUnsure || !state.After(orderqueue.StateAwaitingPayment)) {
		d.State, changed = state, true
		if state == orderqueue.StateCancelled {
			d.alert(orderqueue.AlertOrderDrift, "cancelled", fmt.Sprintf("Order %s of task %s has been cancelled at the site.", d.SiteOrderID, d.TaskID))
		}
	}
	// A cancelled order may show what is left to pay, which is no second drift.
	if total := order.Total; !total.IsZero() && d.State != orderqueue.StateCancelled && total != d.payable() {
		if !d.payable().IsZero() {
			d.alert(orderqueue.AlertOrderDrift, fmt.Sprintf("total %d", total.Minor), fmt.Sprintf(
				"Order %s of task %s was %s, and the site now shows %s.", d.SiteOrderID, d.TaskID, amount.Show(d.payable()), showWithoutYen(total)))
		}
		d.setPayable(total)
		changed = true
	}
	if d.linesDiffer(order) {
		changed = d.alertDriftOnce("lines", fmt.Sprintf("has other lines than were checked: %s.", describe(order.Lines...))) || changed
	}
	if len(order.Shipments) > 0 && !slices.Equal(order.Shipments, d.Shipments) {
		d.Shipments, changed = order.Shipments, true
	}
	if deadline := order.PayDeadline; !deadline.IsZero() && !deadline.Equal(d.PayDeadline) {
		d.PayDeadline, d.DeadlineAlert, changed = deadline, "", true
	}
	return changed
}

// linesDiffer reports whether the order's lines fit none of the presses that this worker guarded.
func (e *Entry) linesDiffer(order Order) bool {
	guarded := slices.DeleteFunc(e.presses(), func(m Marker) bool { return len(m.Lines) == 0 })
	return len(order.Lines) > 0 && len(guarded) > 0 && order.State != orderqueue.StateCancelled &&
		!slices.ContainsFunc(guarded, func(m Marker) bool { return pairUp(order.Lines, m.Lines, fits) })
}

// alertDriftOnce raises order_drift once for each cause, and reports whether it did.
func (d *entryDraft) alertDriftOnce(cause, what string) bool {
	if slices.Contains(d.Drifts, cause) {
		return false
	}
	d.Drifts = append(d.Drifts, cause)
	d.alert(orderqueue.AlertOrderDrift, cause, fmt.Sprintf("Order %s of task %s %s", d.SiteOrderID, d.TaskID, what))
	return true
}

const driftMissing = "missing"

// orderMissing says that the shop shows the order neither on its own page nor in the history.
func (d *entryDraft) orderMissing() {
	d.alertDriftOnce(driftMissing, "is not shown by the site: its number may be wrong, or it has vanished.")
}

func (d *entryDraft) linesRead() { d.LinesRead = true }

// planLook plans the monitor's next read, unless the order changes no more.
func (d *entryDraft) planLook() {
	if !d.hasOrder() {
		return
	}
	age := d.now.Sub(d.OrderedAt)
	d.LookAt = d.schedule.nextLook(d.now, age)
	if isFinal(d.State) || age > followFor {
		d.LookAt = time.Time{}
	}
}

func (d *entryDraft) spotChecked(at time.Time) { d.CheckedAt = at }

// deadlineChecked raises payment_due, if that is due.
func (d *entryDraft) deadlineChecked() {
	if cause := d.deadlineCause(d.now); cause != "" {
		d.DeadlineAlert = cause
		d.alert(orderqueue.AlertPaymentDue, cause+" "+formatTime(d.PayDeadline),
			fmt.Sprintf("Order %s of task %s is unpaid, and its deadline of %s is %s.", d.SiteOrderID, d.TaskID, formatTime(d.PayDeadline), cause))
	}
}
