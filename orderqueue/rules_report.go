package orderqueue

import (
	"cmp"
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
// registered is the account that the gateway has for the sender.
func (d *draft) sender(r *Report, registered string) (standing, *holder) {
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
	lease := d.leaseOf(r)
	switch {
	case lease >= 0 && otherAccount(holders[lease].Account, r.Account):
		return stranger, nil // it only shares the holder's id
	case r.WorkerID == d.LeaseOwner:
		return lastHold, last
	case !d.Status.Active() && d.Account != "" && cmp.Or(r.Account, registered) == d.Account:
		return lastHold, nil
	case lease >= 0:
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
// it keeps that holder's news.
func (d *draft) report(r Report, digest string, w Worker) (late bool, err error) {
	if d.redacted() {
		r = r.withoutText()
	}
	from, h := d.sender(&r, w.Account)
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

	before, counted := d.Status, r
	if d.isWithdrawn(&r) {
		counted = r.doubtsOnly()
	}
	d.noteUnheard(&counted, h)
	// A requeued task is on a new round, which its last holder has no part in.
	d.takeIn(&counted, h, from == lastHold && !d.Status.Waiting())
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
		d.passTime() // it may have expired during the attempt
	}
	return late, err
}

// takeIn adds what r says to the task, and sets the status and alerts that follow.
func (d *draft) takeIn(r *Report, h *holder, inCharge bool) {
	closes := inCharge && d.closedBy(r)
	before, denied := d.Status, d.deniesOrder()
	d.noteSecondEffect(r, h)
	newOrder := d.record(*r, inCharge, closes)
	d.dropOwnSuspects()
	newDoubt := d.noteDoubts(r, inCharge)
	d.noteSender(r, h)
	d.noteOwnWord(r)
	d.noteCancelling(r, h)
	if newOrder {
		d.noteLateOrder(inCharge)
	}

	switch {
	case closes && (r.Retry || r.GiveBack):
		d.retry(r, h)
	case closes && r.Look != "":
		d.noteLook(r, h)
	case closes:
		d.moveTo(d.ending(r, h))
	case newOrder && denied:
		d.Detail = "an order was reported after the task was " + string(before)
		d.moveTo(StatusNeedsHuman)
		d.raise(AlertLateOrder, "", "was %s, but worker %s has reported an order%s.", before, r.WorkerID, numbered(r.SiteOrderID))
	case newDoubt && denied:
		d.Detail = scrub("it was "+string(before)+", but "+d.doubt(), maxDetail)
		d.moveTo(StatusNeedsHuman)
		d.callPerson()
	case newDoubt && before == StatusSucceeded && d.leaseOf(r) >= 0 && d.leaseOf(r) < d.Custody.c.ReleasedLeases:
		d.raise(AlertDuplicateOrder, "", "may have been done twice: it was released, but %s.", d.doubt())
	case before == StatusNeedsHuman && (newOrder || newDoubt || inCharge && r.outcome() != ""):
		d.updateCall(newDoubt)
	}
}

// updateCall keeps a needs_human alert in step with the task, unless it is still
// held back. With again, it also calls a person who has acknowledged it.
func (d *draft) updateCall(again bool) {
	if d.maySettle() && !d.Custody.c.AlertAt.IsZero() {
		return
	}
	if again {
		d.endAlert(AlertNeedsHuman, d.ID)
	}
	d.callPerson()
}

// deniesOrder reports whether the status tells the caller that there is no order.
func (d *draft) deniesOrder() bool {
	return d.Status.Waiting() || d.Status.clean() || d.statusEvent() == EventRehearsed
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
	case status == StatusSucceeded && d.Mode == ModeDryRun && (d.OrderKnown() || d.doubtedByOthers(nil)):
		return StatusNeedsHuman // "rehearsed" would hide it
	case status == StatusSucceeded && (r.effective(d.Mode) || d.Status == StatusNeedsHuman):
		return status
	}
	permitsOwn := h != nil && h.PermitRequest != "" && r.ClaimID != ""
	onlyLease := h != nil && h.Claim == "" && d.LeaseCount == 1
	cleared := (permitsOwn && r.NoOrder || onlyLease) && !r.MayHaveSubmitted && !d.doubtedByOthers(h)
	return d.unlessInDoubt(d.afterRefusal(status), cleared)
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
