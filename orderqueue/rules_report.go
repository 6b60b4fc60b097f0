package orderqueue

import (
	"cmp"
	"slices"

	"github.com/orderonce/orderonce/internal/coded"
)

// senderKind says how a report's sender is related to the task.
type senderKind int

const (
	neverHeld      senderKind = iota // never held the task
	unprovenHolder                   // held it, and cannot prove which lease it speaks for
	oldClaim                         // has an old or unknown claim id
	latestHolder                     // the latest lease, live or over, or a machine that replaces it
)

// sender returns the standing, and the lease that the report speaks for if that is known.
// registered is the account that the gateway has for the sender.
func (d *draft) sender(r *Report, registered string) (senderKind, *holder) {
	holders, last := d.Custody.c.Holders, d.lastHolder()
	if r.ClaimID != "" {
		i := slices.IndexFunc(holders, func(h holder) bool { return h.Claim == r.ClaimID })
		switch {
		case i < 0:
			return oldClaim, nil
		case i < len(holders)-1:
			return oldClaim, &holders[i]
		case r.WorkerID != last.Worker:
			return unprovenHolder, nil
		}
		return latestHolder, last
	}
	lease := d.leaseOf(r)
	switch {
	case lease >= 0 && otherAccount(holders[lease].Account, r.Account):
		return neverHeld, nil // it only shares the holder's id
	case r.WorkerID == d.LeaseOwner:
		return latestHolder, last
	case !d.Status.Active() && d.Account != "" && cmp.Or(r.Account, registered) == d.Account:
		return latestHolder, nil
	case lease >= 0:
		return unprovenHolder, nil
	}
	return neverHeld, nil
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
// it keeps that holder's news.
func (d *draft) report(r Report, digest string, w Worker) (late bool, err error) {
	if d.redacted() {
		r = r.withoutText()
	}
	from, h := d.sender(&r, w.Account)
	late = from != latestHolder || !d.Status.Active()
	if from == neverHeld || from == unprovenHolder {
		err = coded.New(coded.LeaseInvalid, "worker_id: %s does not hold task %s", r.WorkerID, d.ID)
		if from == neverHeld || !d.isNews(r) {
			return late, err
		}
		digest = "" // sent again once the task is not active, it may count in full
	} else if digest == d.Custody.c.LastReport {
		return late, nil // a resent report makes no second row or event
	}

	before, counted := d.Status, r
	if d.isWithdrawn(&r) {
		counted = r.doubtsOnly()
	}
	d.noteUncountedPermit(&counted, h)
	// A requeued task is in a new round, which its last holder cannot change.
	d.applyReport(&counted, h, from == latestHolder && !d.Status.Waiting())
	if !late && d.Status.Active() {
		d.moveTo(StatusRunning)
	}

	kind := EventReported
	if d.Status != before && !d.Status.Active() {
		kind = d.statusEvent()
	}
	d.Custody.c.LastReport = digest
	r.ClaimID, r.Account = "", cmp.Or(r.Account, w.Account)
	d.emit(kind, EventData{Report: &r, Late: late})
	if r.StepSkipped {
		d.raise(AlertStepSkipped, "", "has a handler that called Once twice. The second step was not taken: make it a task of its own.")
	}
	if d.Status.Waiting() {
		d.applyTime() // it may have expired during the attempt
	}
	return late, err
}

// applyReport adds r to the task, and sets the status and alerts that follow from it.
func (d *draft) applyReport(r *Report, h *holder, isLatest bool) {
	closes := isLatest && d.closedBy(r)
	before, denied := d.Status, d.deniesOrder()
	d.noteSecondEffect(r, h)
	newOrder := d.record(*r, isLatest, closes)
	d.dropOwnSuspects()
	newDoubt := d.noteDoubts(r, isLatest)
	d.noteSender(r, h)
	d.noteWorkerSuccess(r)
	d.noteCancelling(r, h)
	if newOrder {
		d.noteLateOrder(isLatest)
	}

	switch {
	case closes && (r.Retry || r.GiveBack):
		d.retry(r, h)
	case closes && r.Look != "":
		d.noteLook(r, h)
	case closes && d.succeedsBesideUnpaidOrder(r):
		d.Detail = "order " + d.SiteOrderID + " may be unpaid: the success that was reported is that of order " + r.SiteOrderID
		d.moveTo(StatusNeedsHuman)
	case closes:
		d.moveTo(d.ending(r, h))
	case newOrder && denied:
		d.Detail = "an order was reported after the task was " + string(before)
		d.moveTo(StatusNeedsHuman)
		d.raise(AlertLateOrder, "", "was %s, but worker %s has reported an order%s.", before, r.WorkerID, numberInBrackets(r.SiteOrderID))
	case newDoubt && denied:
		d.Detail = scrub("it was "+string(before)+", but "+d.describeDoubt(), maxDetail)
		d.moveTo(StatusNeedsHuman)
		d.raiseNeedsHuman()
	case newDoubt && before == StatusSucceeded && d.leaseOf(r) >= 0 && d.leaseOf(r) < d.Custody.c.ReleasedLeases:
		d.raise(AlertDuplicateOrder, d.causeOfRepeat(r), "may have been done twice: it was released, but %s.", d.describeDoubt())
	case before == StatusNeedsHuman && (newOrder || newDoubt || isLatest && r.outcome() != ""):
		d.updateNeedsHumanAlert(newDoubt)
	}
}

// updateNeedsHumanAlert updates the needs_human alert, unless it is still delayed. With again, it
// raises the alert anew even if a person has acknowledged it.
func (d *draft) updateNeedsHumanAlert(again bool) {
	if d.mayClearByItself() && !d.Custody.c.AlertAt.IsZero() {
		return
	}
	if again {
		d.endAlert(AlertNeedsHuman, d.ID)
	}
	d.raiseNeedsHuman()
}

// deniesOrder reports whether the status tells the caller that there is no order.
func (d *draft) deniesOrder() bool {
	return d.Status.Waiting() || d.Status.endedWithoutOrder() || d.statusEvent() == EventRehearsed
}

// closedBy reports whether a report from the last holder sets the status.
func (d *draft) closedBy(r *Report) bool {
	if d.Status == StatusNeedsHuman {
		return r.outcome() == StatusSucceeded && !d.succeedsBesideUnpaidOrder(r)
	}
	return r.outcome() != "" && !d.Status.Ended()
}

// succeedsBesideUnpaidOrder reports whether r succeeds on the payment of a further order,
// which says nothing about the payment of the task's own.
func (d *draft) succeedsBesideUnpaidOrder(r *Report) bool {
	return r.outcome() == StatusSucceeded && r.State.After(StateAwaitingPayment) && d.isDuplicate(r.SiteOrderID) && d.orderUnpaid()
}

// ending is the status that a closing report from h leads to.
func (d *draft) ending(r *Report, h *holder) Status {
	status := r.outcome()
	switch {
	case status == StatusSucceeded && d.Mode == ModeDryRun && (d.OrderKnown() || d.doubtedByOthers(nil)):
		return StatusNeedsHuman // "rehearsed" would hide it
	case status == StatusSucceeded && (r.saysStepDone(d.Mode) || d.Status == StatusNeedsHuman):
		return status
	}
	permitsOwn := h != nil && h.PermitRequest != "" && r.ClaimID != ""
	onlyLease := h != nil && h.Claim == "" && d.LeaseCount == 1
	cleared := (permitsOwn && r.NoOrder || onlyLease) && !r.MayHaveSubmitted && !d.doubtedByOthers(h)
	return d.unlessInDoubt(d.afterRefusal(status), cleared)
}

// saysStepDone reports whether r says that the irreversible step was done.
func (r *Report) saysStepDone(mode Mode) bool {
	return r.outcome() == StatusSucceeded && mode == ModeLive && !r.NoOrder
}

// noteSender keeps what the permit and a release need to know about the lease h.
func (d *draft) noteSender(r *Report, h *holder) {
	if h == nil {
		return
	}
	h.Ordered = h.Ordered || r.namesOrder() || r.saysStepDone(d.Mode)
	if h == d.lastHolder() {
		d.noteUse()
	}
	// While a challenge is open, a person can still complete the order.
	if r.outcome() != "" && r.ErrorCode != ReasonChallenge && h.FinalAt.IsZero() {
		h.FinalAt = d.now
	}
}

func numberInBrackets(orderNumber string) string {
	if orderNumber == "" {
		return ""
	}
	return " (" + orderNumber + ")"
}
