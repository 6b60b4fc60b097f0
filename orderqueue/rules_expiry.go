package orderqueue

import "time"

// applyTime applies the changes that depend only on time, such as expiry. It runs
// before every other rule.
func (d *draft) applyTime() {
	d.quarantine()
	switch {
	case d.Status.Active() && d.UpdatedAt.After(d.now.Add(clockSlack)):
		// The clock has stepped back. The lease keeps the time that it had left, and gains no more.
		d.LeaseExpiresAt, d.changed = d.now.Add(d.LeaseExpiresAt.Sub(d.UpdatedAt)), true
	case d.Status.Active() && !d.now.Before(d.LeaseExpiresAt):
		// Never back to queued: the worker may have bought, and only lost its link.
		d.noteLeaseExpired()
		d.moveTo(d.unlessInDoubt(d.afterRefusal(StatusStale), false))
		d.emit(d.statusEvent(), EventData{})
	case d.Status.Waiting() && d.passed(d.ExpiresAt):
		d.moveTo(d.unlessInDoubt(StatusExpired, false))
		d.emit(d.statusEvent(), EventData{})
	case d.Status == StatusScheduled && d.waitingStatus() == StatusQueued:
		d.moveTo(StatusQueued)
		d.emit(EventDue, EventData{})
	case d.Status == StatusQueued && d.waitingStatus() == StatusScheduled: // the clock has stepped back
		d.moveTo(StatusScheduled)
		d.emit(EventScheduled, EventData{})
	case d.Status == StatusStale && d.passed(d.Custody.c.AlertAt):
		d.changed = true
		d.alertStale()
	case d.passed(d.Custody.c.AlertAt):
		d.changed = true
		d.raiseNeedsHuman()
	}
}

func (d *draft) passed(deadline time.Time) bool { return !deadline.IsZero() && !d.now.Before(deadline) }

// afterRefusal returns cancelled or expired for a lease that may not press for that
// reason, and otherwise the given status.
func (d *draft) afterRefusal(otherwise Status) Status {
	switch {
	case d.CancelRequested:
		return StatusCancelled
	case d.lastHolder().TooLate:
		return StatusExpired
	}
	return otherwise
}

// unlessInDoubt returns needs_human in place of failed, cancelled or expired if an
// order may exist. It applies to every change that no person decided. cleared means
// that the lease which may have submitted has reported that it did not.
func (d *draft) unlessInDoubt(status Status, cleared bool) Status {
	if status.endedWithoutOrder() && (d.liveOrder() || d.likelyOrdered() || d.MayHaveSubmitted && !cleared) {
		return StatusNeedsHuman
	}
	return status
}

// quarantine sets aside a task whose row could not be decoded, so that it blocks no
// other. Its holders are unknown, so it may have been submitted.
func (d *draft) quarantine() {
	if d.Damage == "" {
		return
	}
	d.raise(AlertBadRecord, "", "has a row that cannot be decoded: %s", d.Damage)
	if d.Status == StatusSucceeded || d.Status == StatusCancelled {
		return
	}
	d.MayHaveSubmitted, d.Custody.c.Unaccounted = true, true
	if !d.Status.Ended() {
		d.Detail = "its row cannot be decoded: " + d.Damage
		d.moveTo(StatusNeedsHuman)
		d.emit(EventNeedsHuman, EventData{})
	}
}
