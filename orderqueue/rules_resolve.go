package orderqueue

import (
	"cmp"
	"slices"
	"time"
)

// choices lists the decisions that allows accepts.
func (d *draft) choices() []Choice {
	var choices []Choice
	for _, decision := range []Decision{DecisionRetry, DecisionNotOrdered, DecisionOrdered, DecisionAbandon} {
		if choice, err := d.allows(decision); err == nil {
			choices = append(choices, choice)
		}
	}
	return choices
}

// allows says whether a person may take the decision, and whether only by force.
func (d *draft) allows(decision Decision) (Choice, error) {
	requeues := decision == DecisionRetry || decision == DecisionNotOrdered
	choice := Choice{Decision: decision}
	switch {
	case !slices.Contains([]Status{StatusStale, StatusNeedsHuman, StatusFailed, StatusExpired}, d.Status):
		return choice, d.refuse("is %s; only a stale, needs_human, failed or expired task can be resolved", d.Status)
	case requeues && d.OrderKnown():
		return choice, d.refuse("has an order%s, so it cannot run again", numbered(d.SiteOrderID))
	case requeues && d.Damage != "":
		return choice, d.refuse("has a row that cannot be decoded, so it cannot run again")
	case decision == DecisionRetry && d.MayHaveSubmitted:
		return choice, d.refuse("may have been submitted; check the site, then decide ordered or not_ordered")
	case decision == DecisionOrdered, !d.MayHaveSubmitted:
		return choice, nil
	}
	settlesAt, sure := d.settlesAt()
	if choice.NeedsForce = !sure || d.now.Before(settlesAt); choice.NeedsForce {
		choice.SettlesAt = settlesAt
	}
	return choice, nil
}

// settlesAt is when any order of this task must have shown on the site. There is
// no such time while a holder that may have submitted has not said that it stopped.
func (d *draft) settlesAt() (at time.Time, sure bool) {
	if d.Custody.c.Unaccounted {
		return time.Time{}, false
	}
	for _, h := range d.Custody.c.Holders {
		switch {
		case !h.Suspect:
		case h.FinalAt.IsZero():
			return time.Time{}, false
		case h.FinalAt.Add(d.cfg.SettleTime).After(at):
			at = h.FinalAt.Add(d.cfg.SettleTime)
		}
	}
	return at, true
}

func (d *draft) resolve(r Resolution) error {
	choice, err := d.allows(r.Decision)
	requeues := r.Decision == DecisionRetry || r.Decision == DecisionNotOrdered
	switch {
	case r.LeaseCount != d.LeaseCount:
		return d.refuse("has lease_count %d, not %d: look at it again", d.LeaseCount, r.LeaseCount)
	case r.Revision != 0 && r.Revision != d.Revision:
		return d.movedOn(r.Revision)
	case err != nil:
		return err
	case choice.NeedsForce && !r.Force && choice.SettlesAt.IsZero():
		return d.refuse("may still be ordered, as not every worker that held it has said that it stopped; %s needs force", r.Decision)
	case choice.NeedsForce && !r.Force:
		return d.refuse("may have an order that the site does not list yet; until %s, %s needs force",
			choice.SettlesAt.Format(time.RFC3339), r.Decision)
	case requeues && d.passed(cmp.Or(r.ExpiresAt, d.ExpiresAt)):
		return d.refuse("would expire at once; give a new expires_at")
	}

	before := d.Status
	switch r.Decision {
	case DecisionRetry:
		d.requeue(r)
	case DecisionNotOrdered:
		d.release()
		d.requeue(r)
	case DecisionOrdered:
		order := Report{State: StateOrdered, Facts: Facts{SiteOrderID: r.SiteOrderID, Payable: r.Payable, PayableYen: r.PayableYen}}
		d.record(order, true, true)
		d.moveTo(StatusSucceeded)
	case DecisionAbandon:
		d.moveTo(StatusFailed)
		d.endAlert(AlertPaymentDue, d.ID)
	}
	d.endAlert(AlertLateOrder, d.ID)
	d.emit(EventResolved, EventData{Resolution: &r})
	if d.Status != before {
		d.emit(d.statusEvent(), EventData{})
	}
	return nil
}

// release allows one more submit.
func (d *draft) release() {
	d.forgetPermits()
	for i := range d.Custody.c.Holders {
		d.Custody.c.Holders[i].Suspect = false
	}
	d.MayHaveSubmitted, d.Custody.c.Unaccounted = false, false
	d.ClearedOrders = slices.Concat(d.ClearedOrders, d.SuspectOrders)
	d.SuspectOrders, d.SuspectDetails, d.Accepted = nil, nil, false
	d.Releases++
}

func (d *draft) forgetPermits() {
	d.PermitGrantedAt = time.Time{}
	for i := range d.Custody.c.Holders {
		h := &d.Custody.c.Holders[i]
		h.PermitRequest, h.FinalAt = "", time.Time{}
	}
}

func (d *draft) requeue(r Resolution) {
	switch {
	case r.Account != "":
		d.Account, d.Custody.c.AccountTaken = r.Account, false
	case d.Custody.c.AccountTaken && d.Releases == 0:
		// After a release the task stays on its account, where a late order would show.
		d.Account, d.Custody.c.AccountTaken = "", false
	}
	if d.KnownState == StateCancelled {
		d.KnownState = "" // there was no order, and this would mask the next round's
	}
	if !r.ApprovedTotal.IsZero() {
		d.ApprovedTotal, d.ApprovedTotalYen = r.ApprovedTotal, r.ApprovedTotalYen
	}
	d.ExpiresAt = cmp.Or(r.ExpiresAt, d.ExpiresAt)
	d.Facts, d.Result, d.Shipments, d.CancelRequested = Facts{}, nil, nil, false
	d.Round++
	d.moveTo(StatusQueued)
}

// cancellable reports whether cancel would change the task, or refuses.
func (d *draft) cancellable() (bool, error) {
	switch {
	case d.Status == StatusCancelled:
		return false, nil
	case d.OrderKnown():
		return false, d.refuse("has an order%s, which only the shop can cancel", numbered(d.SiteOrderID))
	case d.Status == StatusSucceeded:
		return false, d.refuse("has succeeded")
	case d.MayHaveSubmitted:
		return false, d.refuse("may have been submitted, so it cannot be cancelled")
	}
	return !d.Status.clean() && (!d.Status.Active() || !d.CancelRequested), nil
}

func (d *draft) movedOn(revision int64) error {
	return d.refuse("has revision %d, not %d: look at it again", d.Revision, revision)
}

// cancel looks at the revision only if it would change the task, so that a
// repeat stays harmless.
func (d *draft) cancel(revision int64) error {
	if changes, err := d.cancellable(); !changes {
		return err
	}
	if revision != 0 && revision != d.Revision {
		return d.movedOn(revision)
	}
	if d.Status.Active() {
		d.CancelRequested = true
		d.emit(EventCancelRequested, EventData{})
		return nil
	}
	d.moveTo(StatusCancelled)
	d.emit(EventCancelled, EventData{})
	return nil
}

// restore puts in doubt a task that may have run on after the backup was taken.
func (d *draft) restore() {
	d.forgetPermits()
	d.MayHaveSubmitted, d.Custody.c.Unaccounted = true, true
	d.CancelRequested, d.Custody.c.LastReport = false, ""
	d.ErrorCode = 0
	d.Detail = "the gateway was restored from a backup in which it was " + string(d.Status) + "; it may have been ordered since"
	d.moveTo(StatusNeedsHuman)
	d.callPerson()
	d.emit(EventNeedsHuman, EventData{})
}
