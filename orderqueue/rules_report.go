package orderqueue

import (
	"slices"

	"github.com/orderonce/orderonce/internal/coded"
)

// standing is how a report's sender stands to the task.
type standing int

const (
	stranger    standing = iota // never held it
	pastHolder                  // held it, and cannot prove which lease it speaks for
	earlierHold                 // has a claim, known or not, other than the latest
	lastHold                    // the latest lease, live or over, or a machine that replaces it
)

// sender returns the standing, and the lease that the report speaks for if that is known.
func (d *draft) sender(r *Report) (standing, *holder) {
	holders, last := d.Custody.c.Holders, d.lastHolder()
	if r.ClaimID != "" {
		i := slices.IndexFunc(holders, func(h holder) bool { return h.Claim == r.ClaimID })
		switch {
		case i < 0:
			return earlierHold, nil
		case i < len(holders)-1:
			return earlierHold, &holders[i]
		case r.WorkerID != last.Worker:
			return pastHolder, nil
		}
		return lastHold, last
	}
	switch {
	case r.WorkerID == d.LeaseOwner:
		return lastHold, last
	case !d.Status.Active() && d.Account != "" && r.Account == d.Account:
		return lastHold, nil
	case slices.ContainsFunc(holders, func(h holder) bool { return h.Worker == r.WorkerID }):
		return pastHolder, nil
	}
	return stranger, nil
}

// outcome is the status that a final report asks for, or "" for any other report.
func (r *Report) outcome() Status {
	if r.Outcome != "" || !r.Terminal {
		return r.Outcome
	}
	switch r.State {
	case StatePaid, StateShipped, StateDelivered:
		return StatusSucceeded
	case StateOrdered, StateAwaitingPayment, StateNeedsHuman:
		return StatusNeedsHuman
	}
	return StatusFailed
}

// report records r; digest identifies it. Even when it refuses a past holder,
// it keeps that holder's news of an order.
func (d *draft) report(r Report, digest string) (late bool, err error) {
	from, h := d.sender(&r)
	late = from != lastHold || !d.Status.Active()
	if from == stranger || from == pastHolder {
		err = coded.New(coded.LeaseInvalid, "worker_id: %s does not hold task %s", r.WorkerID, d.ID)
		if from == stranger || !d.isNews(r) {
			return late, err
		}
		digest = "" // sent again once the task is not active, it may count in full
	} else if digest == d.Custody.c.LastReport {
		return late, nil // a resent report makes no second row or event
	}

	// A requeued task is on a new round, which its last holder has no part in.
	inCharge := from == lastHold && d.Status != StatusQueued
	closes := inCharge && d.closedBy(&r)
	before, denied := d.Status, d.deniesOrder()
	d.noteSecondEffect(&r, h)
	news := d.record(r, inCharge, closes)
	if r.SuspectOrders != nil {
		d.SuspectOrders, d.SuspectDetails = nilIfEmpty(r.SuspectOrders), r.SuspectDetails
	}
	d.Accepted = d.Accepted || r.Accepted
	d.MayHaveSubmitted = d.MayHaveSubmitted || r.MayHaveSubmitted || r.Accepted
	d.noteSender(&r, h)
	d.noteCancelling(&r, h)

	switch {
	case closes:
		d.moveTo(d.ending(&r, h))
	case news && denied:
		d.Detail = "an order was reported after the task was " + string(before)
		d.moveTo(StatusNeedsHuman)
		d.raise(AlertLateOrder, "", "was %s, but worker %s has reported an order%s.", before, r.WorkerID, numbered(r.SiteOrderID))
	case before == StatusNeedsHuman && !d.maySettle() && (news || inCharge && r.outcome() != ""):
		d.callPerson()
	case !late:
		d.moveTo(StatusRunning)
	}

	kind := EventReported
	if d.Status != before && d.Status.Ended() {
		kind = d.statusEvent()
	}
	d.Custody.c.LastReport = digest
	r.ClaimID = ""
	d.emit(kind, EventData{Report: &r, Late: late})
	return late, err
}

// deniesOrder reports whether the status tells the caller that there is no order.
func (d *draft) deniesOrder() bool {
	return d.Status == StatusQueued || d.Status.clean() || d.statusEvent() == EventRehearsed
}

// closedBy reports whether a report from the last holder sets the status.
func (d *draft) closedBy(r *Report) bool {
	if d.Status == StatusNeedsHuman {
		return r.outcome() == StatusSucceeded
	}
	return r.outcome() != "" && !d.Status.Ended()
}

// ending is the status that a closing report from h leads to.
func (d *draft) ending(r *Report, h *holder) Status {
	status := r.outcome()
	switch {
	case status == StatusSucceeded && d.Mode == ModeDryRun && d.OrderKnown():
		return StatusNeedsHuman // "rehearsed" would hide it
	case status == StatusSucceeded && (r.effective(d.Mode) || d.Status == StatusNeedsHuman):
		return status
	}
	permitsOwn := h != nil && h.PermitRequest != "" && r.ClaimID != ""
	onlyLease := h != nil && h.Claim == "" && d.LeaseCount == 1
	return d.unlessInDoubt(d.afterRefusal(status), permitsOwn && r.NoOrder || onlyLease)
}

// effective reports whether r says that the irreversible step was done.
func (r *Report) effective(mode Mode) bool {
	return r.outcome() == StatusSucceeded && mode == ModeLive && !r.NoOrder
}

// noteSender keeps what the permit and a release need to know about the lease h.
func (d *draft) noteSender(r *Report, h *holder) {
	if h == nil {
		return
	}
	h.Ordered = h.Ordered || r.namesOrder() || r.effective(d.Mode)
	if h == d.lastHolder() {
		d.noteUse()
	}
	// While a challenge is open, a person can still complete the order.
	if r.outcome() != "" && r.ErrorCode != ReasonChallenge && h.FinalAt.IsZero() {
		h.FinalAt = d.now
	}
}

func numbered(orderNumber string) string {
	if orderNumber == "" {
		return ""
	}
	return " (" + orderNumber + ")"
}
