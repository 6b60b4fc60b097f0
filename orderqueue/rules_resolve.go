package orderqueue

import (
	"cmp"
	"slices"
	"time"
)

// choices lists the decisions that a person may take now.
func (d *draft) choices() []Choice {
	var choices []Choice
	for _, decision := range []Decision{DecisionRetry, DecisionNotOrdered, DecisionOrdered, DecisionAbandon, DecisionReopen} {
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
	case decision == DecisionReopen && (d.Status != StatusSucceeded || d.Custody.c.Confirmed == nil):
		return choice, d.refuse("is %s, and has no decision ordered that can be taken back", d.Status)
	case decision == DecisionReopen:
		return choice, nil
	case !slices.Contains([]Status{StatusStale, StatusNeedsHuman, StatusFailed, StatusExpired}, d.Status):
		return choice, d.refuse("is %s; only a stale, needs_human, failed or expired task can be resolved", d.Status)
	case requeues && d.OrderKnown():
		return choice, d.refuse("has an order%s, so it cannot run again", numberInBrackets(d.SiteOrderID))
	case requeues && d.redacted():
		return choice, d.refuse("is redacted, so it cannot run again")
	case requeues && d.Damage != "":
		return choice, d.refuse("has a row that cannot be decoded, so it cannot run again")
	case decision == DecisionRetry && d.MayHaveSubmitted:
		return choice, d.refuse("may have been submitted; check the site, then decide ordered or not_ordered")
	case decision == DecisionRetry && d.likelyOrdered():
		return choice, d.refuse("cannot be retried, as %s; check the site, then decide ordered or not_ordered", d.describeDoubt())
	case decision == DecisionOrdered:
		return choice, nil
	case d.likelyOrdered():
		choice.NeedsForce = true
		return choice, nil
	case !d.MayHaveSubmitted:
		return choice, nil
	}
	settlesAt, sure := d.settlesAt()
	choice.NeedsForce = !sure || d.now.Before(settlesAt)
	if choice.NeedsForce {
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
		if !h.MayHaveSubmitted {
			continue
		}
		if h.FinalAt.IsZero() {
			return time.Time{}, false
		}
		if settled := d.cfg.jumps.after(h.FinalAt, d.cfg.SettleTime); settled.After(at) {
			at = settled
		}
	}
	return at, true
}

// checkDecision refuses a decision that cannot be taken as it stands.
func (d *draft) checkDecision(r Resolution) error {
	choice, err := d.allows(r.Decision)
	requeues := r.Decision == DecisionRetry || r.Decision == DecisionNotOrdered
	switch {
	case r.LeaseCount != d.LeaseCount:
		return d.refuse("has lease_count %d, not %d: look at it again", d.LeaseCount, r.LeaseCount)
	case r.Revision != 0 && r.Revision != d.Revision:
		return d.errRevisionChanged(r.Revision)
	case err != nil:
		return err
	case choice.NeedsForce && !r.Force && d.likelyOrdered():
		return d.refuse("may have an order, as %s; %s needs force", d.describeDoubt(), r.Decision)
	case choice.NeedsForce && !r.Force && choice.SettlesAt.IsZero():
		return d.refuse("may still be ordered, as not every worker that held it has said that it stopped; %s needs force", r.Decision)
	case choice.NeedsForce && !r.Force:
		return d.refuse("may have an order that the site does not list yet; until %s, %s needs force",
			choice.SettlesAt.Format(time.RFC3339), r.Decision)
	case requeues && d.passed(cmp.Or(r.ExpiresAt, d.ExpiresAt)):
		return d.refuse("would expire at once; give a new expires_at")
	case r.Decision == DecisionAbandon:
		return d.checkAbandon(r)
	}
	return nil
}

func (d *draft) resolve(r Resolution) error {
	if err := d.checkDecision(r); err != nil {
		return err
	}
	before := d.Status
	switch r.Decision {
	case DecisionRetry:
		d.requeue(r)
	case DecisionNotOrdered:
		d.release()
		d.requeue(r)
	case DecisionOrdered:
		d.confirm(r)
	case DecisionAbandon:
		d.abandon(r)
	case DecisionReopen:
		d.reopen(r)
	}
	d.Custody.c.DecidedOn, d.Custody.c.LateOrder = new(d.LeaseCount), false
	d.endAlert(AlertLateOrder, d.ID)
	d.emit(EventResolved, EventData{Resolution: &r})
	if d.Status != before {
		d.emit(d.statusEvent(), EventData{})
	}
	return nil
}

// release allows one more submit.
func (d *draft) release() {
	d.coverWarnings()
	d.Custody.c.Warnings, d.Custody.c.ReleasedLeases = nil, len(d.Custody.c.Holders)
	d.forgetPermits()
	for i := range d.Custody.c.Holders {
		d.Custody.c.Holders[i].MayHaveSubmitted = false
	}
	d.MayHaveSubmitted, d.Custody.c.Unaccounted = false, false
	d.ClearedOrders = union(d.ClearedOrders, d.SuspectOrders)
	d.SuspectOrders, d.SuspectDetails, d.Accepted = nil, nil, false
	d.Custody.c.LookedAt = time.Time{}
	d.Releases++
}

func (d *draft) forgetPermits() {
	d.PermitGrantedAt = time.Time{}
	for i := range d.Custody.c.Holders {
		h := &d.Custody.c.Holders[i]
		h.PermitRequest, h.FinalAt, h.EndedAt = "", time.Time{}, time.Time{}
	}
}

// requeue starts a new round after a person's decision.
func (d *draft) requeue(r Resolution) {
	if r.Account != "" && r.Account != d.Account || !r.ApprovedTotal.IsZero() {
		d.ApprovedBy, d.ApprovedAt = "", time.Time{} // this is no longer what was approved
	}
	d.Attempts = 0
	d.newRound(r)
}

func (d *draft) newRound(r Resolution) {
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
	d.Custody.c.Abandoned = false
	d.moveTo(d.waitingStatus())
}

func (d *draft) errRevisionChanged(revision int64) error {
	return d.refuse("has revision %d, not %d: look at it again", d.Revision, revision)
}

// restore puts in doubt a task that may have run on after the backup was taken.
func (d *draft) restore() {
	d.forgetPermits()
	d.MayHaveSubmitted, d.Custody.c.Unaccounted = true, true
	d.CancelRequested, d.Custody.c.LastReport = false, ""
	d.ErrorCode = 0
	d.Revision = max(d.Revision, d.now.Unix()) // above any that the lost database gave out
	d.Detail = "the gateway was restored from a backup in which it was " + string(d.Status) + "; it may have been ordered since"
	d.moveTo(StatusNeedsHuman)
	d.raiseNeedsHuman()
	d.emit(EventNeedsHuman, EventData{})
}
