package trading

import (
	"errors"
	"fmt"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/orderqueue"
)

// The rules of a lease, in the order in which they apply.

// leased begins a lease. questionUnsent says that a needs_human report is still
// in the outbox, so that the person decided without having seen it.
func (d *entryDraft) leased(lease *orderqueue.Lease, claimID string, intent Intent, questionUnsent bool) {
	if questionUnsent {
		d.questionLost()
	}
	d.dropWithdrawnOrders(&lease.Task)
	// A success without an order is a dry run's, and a new gateway may have a live task under its id.
	if !d.hasOrder() && (d.Round != lease.Round || !d.everLeased() || d.Outcome == orderqueue.StatusSucceeded) {
		d.Outcome, d.NoOrder, d.State = "", false, ""
		d.Facts = orderqueue.Facts{}
	}
	d.ClaimID, d.LeaseCount, d.Round, d.Releases = claimID, lease.LeaseCount, lease.Round, lease.Releases
	d.Working, d.Decided = true, false
	d.advance(orderqueue.StateCreated)
	d.applyTask(&lease.Task, intent)
	d.note("leased", fmt.Sprintf("lease %d, round %d", d.LeaseCount, d.Round))
}

// questionLost forgets what a person was asked, as they decided before they saw it.
func (d *entryDraft) questionLost() { d.Questioned = nil }

// verified records what the history said before the first write.
func (d *entryDraft) verified(step savedStep, questioned []string) {
	d.log(step)
	d.Questioned = append(d.Questioned, questioned...)
}

// stepped records a step of the checkout.
func (d *entryDraft) stepped(step savedStep, state orderqueue.State) {
	news := state.After(d.State)
	d.advance(state)
	d.log(step)
	if news {
		d.report("")
	}
}

// guarded records the total on the confirmation page, and what the limits made of it.
func (d *entryDraft) guarded(total orderqueue.Money, passed, dayIsFull bool) {
	d.setPayable(total)
	if dayIsFull {
		d.header.RefusedTotal, d.header.RefusedYen = bothForms(total, 0)
		d.header.RefusedAt = d.now
	}
	if passed {
		d.report("on the confirmation page, and within the limits")
	}
}

// stopped leaves a lease that has no marker. If it still lives, its claim brings it back.
func (d *entryDraft) stopped(why string) {
	d.Working = false
	d.note("stopped", why)
}

// marked says that the permit may be asked for from now on.
func (d *entryDraft) marked(o offer, forPerson bool) {
	d.Intent, d.Title = o.intent, o.lines[0].Title
	total, totalYen := bothForms(o.total, 0)
	d.Markers = append(d.Markers, Marker{
		At: d.now, ClaimID: d.ClaimID, LeaseCount: d.LeaseCount, Releases: d.Releases,
		Total: total, TotalYen: totalYen, Lines: o.lines, Unarmed: true,
		Before: o.before, Baseline: o.before != nil, Listed: o.listed, ForPerson: forPerson,
	})
	d.header.PressedAt = d.now
	d.note("marker", amount.Show(total))
}

// armed says that the permit is granted, and the button may be pressed from now on.
func (d *entryDraft) armed(grantedAt time.Time) {
	m := d.marker()
	m.GrantedAt, m.Unarmed = grantedAt, false
	d.note("permit", "")
}

// voided says that this process never pressed, and never will.
func (d *entryDraft) voided() {
	d.marker().Void = true
	d.note("marker-void", "no order was placed")
}

// pressed records the shop's answer to the press.
func (d *entryDraft) pressed(step savedStep, placement Placement, err error) {
	m := d.marker()
	m.ForPerson = m.ForPerson || errors.Is(err, ErrChallenge)
	if err == nil {
		d.accepted(placement)
		m.ToPay = placement.Payment == PaymentByWorker
	}
	if placement.OrderNumber != "" {
		d.setOrder(placement.OrderNumber, d.now)
		d.PayDeadline = placement.PayDeadline
	}
	d.log(step)
	if d.hasOrder() {
		d.report("")
	}
}

// accepted records that the shop showed its "done" page.
func (d *entryDraft) accepted(placement Placement) {
	m := d.marker()
	m.Accepted, m.OrderNumber = true, placement.OrderNumber
	m.Paid = placement.Payment == PaymentAtSubmit
	d.OnDelivery = placement.Payment == PaymentOnDelivery
	// Without that page the lines stay the worker's, as some shops empty the cart only there.
	if d.header.CartTask == d.TaskID {
		d.header.setCartLines("", nil, false)
	}
}

// refused says that the shop clearly turned the press down.
func (d *entryDraft) refused() {
	d.marker().Refused = true
	d.note("refused", "")
}

// refusalDoubted takes a refusal back, as the history does not bear it out.
func (d *entryDraft) refusalDoubted() { d.marker().Refused = false }

// paymentArmed says that the payment may be made from now on.
func (d *entryDraft) paymentArmed() {
	d.PayingAt, d.marker().ToPay = d.now, false
	d.note("payment-marker", "")
}

// paymentAnswered records the shop's answer to the payment.
func (d *entryDraft) paymentAnswered(step savedStep, state orderqueue.State) {
	d.advance(state)
	d.log(step)
}

// paymentVoided says that surely nothing was paid.
func (d *entryDraft) paymentVoided() { d.PayingAt = time.Time{} }

// pageClosed ends the time in which the latest lease can have placed an order.
func (d *entryDraft) pageClosed() {
	d.PageOpen = false
	for i := range d.Markers {
		if m := &d.Markers[i]; m.own() && m.ClosedAt.IsZero() {
			m.ClosedAt = d.now
		}
	}
}

// pageKept says that the checkout's page outlives the lease.
func (d *entryDraft) pageKept() { d.PageOpen = true }

// finished ends the lease with its final report, and leaves the rest to the background.
func (d *entryDraft) finished(end ending) {
	d.Working = false
	d.conclude(end)
	d.planSearch()
}

// crashed takes over a lease or a page that the last process left. The page died with it.
func (d *entryDraft) crashed() {
	d.Working = true
	d.pageClosed()
}

// restarted takes in the gateway's record of a crashed task, which may be nil.
func (d *entryDraft) restarted(task *orderqueue.Task, intent Intent) {
	if m := d.marker(); task != nil && m != nil && m.state() != markerVoid {
		d.applyTask(task, intent)
	}
	d.note("restarted", "")
}

// pageEnded records that a person finished on the kept page, that it closed, or both.
func (d *entryDraft) pageEnded(placement *Placement, keptSince time.Time, record evidence.Record, closed bool) {
	if placement != nil {
		d.personFinished(*placement, keptSince)
		d.log(savedStep{"challenge", "a person finished it", record})
	}
	if closed {
		d.pageClosed()
		d.note("page-closed", "")
	}
	// The gateway's settle time starts with a final report that is no challenge.
	awaited := placement != nil || !d.Decided && d.ErrorCode == orderqueue.ReasonChallenge
	switch {
	case awaited && d.hasOrder():
		d.conclude(d.currentEnding())
	case awaited && closed && len(d.presses()) > 0:
		d.conclude(inDoubt("the page that waited for a person is closed, and showed no order number"))
	}
	d.planSearch()
}

// personFinished records the order that the kept page came to show.
func (d *entryDraft) personFinished(placement Placement, keptSince time.Time) {
	if m := d.marker(); m == nil || m.state() == markerVoid {
		// The challenge came before the marker, and the person went on to order.
		d.Markers = append(d.Markers, Marker{At: keptSince, ClaimID: d.ClaimID, LeaseCount: d.LeaseCount, Releases: d.Releases})
	}
	d.accepted(placement)
	if placement.OrderNumber != "" && !d.hasOrder() {
		d.setOrder(placement.OrderNumber, d.now)
	}
	if !d.hasOrder() || placement.OrderNumber != "" && placement.OrderNumber != d.SiteOrderID {
		return // the search sorts it out
	}
	if !placement.PayDeadline.IsZero() {
		d.PayDeadline = placement.PayDeadline
	}
	switch {
	case d.marker().Paid:
		d.advance(orderqueue.StatePaid)
	case !d.OnDelivery:
		d.advance(orderqueue.StateAwaitingPayment)
	}
}
