package orderqueue

import (
	"slices"
	"strings"
	"time"
)

// waitingStatus is where a task waits when it is new, approved or sent back.
func (d *draft) waitingStatus() Status {
	switch {
	case d.Hold != nil && d.ApprovedBy == "":
		return StatusHeld
	case d.now.Before(d.NotBefore):
		return StatusScheduled
	}
	return StatusQueued
}

func (d *draft) approve(a Approval) error {
	switch {
	case samePerson(a.Actor, d.ApprovedBy):
		return nil
	case d.Status != StatusHeld || d.Hold == nil:
		return d.refuse("is %s; only a held task can be approved", d.Status)
	case samePerson(a.Actor, d.Hold.RequestedBy):
		return d.refuse("was requested by %s, so someone else must approve it", d.Hold.RequestedBy)
	case a.Revision != 0 && a.Revision != d.Revision:
		return d.errRevisionChanged(a.Revision)
	}
	d.ApprovedBy, d.ApprovedAt = a.Actor, d.now
	d.moveTo(d.waitingStatus())
	d.emit(EventApproved, EventData{Approval: &a})
	return nil
}

func samePerson(a, b string) bool {
	return slices.EqualFunc(strings.Fields(a), strings.Fields(b), strings.EqualFold)
}

// startsAt is when the clock alone will make the task one that a worker can take, if ever.
func (r *Record) startsAt() time.Time {
	if r.Status == StatusScheduled {
		return r.NotBefore
	}
	return r.VerifyAt
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }
