package orderqueue

import (
	"cmp"
	"time"
)

// A look is a worker's check of whether a task in doubt had its effect. A task gets
// two looks before a person is called: one at once, and one after the settle time.
// Between them it is stale, so its lane is free.

// noteLook handles the latest holder's report that it did not find the effect.
func (d *draft) noteLook(r *Report, h *holder) {
	c := &d.Custody.c
	if r.Look == LookSkipped {
		d.skipLook()
		return
	}
	c.LookedAt = cmp.Or(c.LookedAt, d.now)
	secondLook := d.secondLookAt()
	switch {
	case h.BeganAt.Before(secondLook):
		d.awaitLook(secondLook)
	case r.Look == LookAbsent && r.ReleaseAbsent && d.onlyThePermitIsInDoubt():
		for i, held := range c.Holders {
			c.Holders[i].ReleasedUnreported = held.ReleasedUnreported || held.MayHaveSubmitted && held.FinalAt.IsZero()
		}
		d.releaseAndRetry(r, ActorReleaseAbsent, "worker "+r.WorkerID+" did not find its effect after the settle time")
	default:
		d.moveTo(StatusNeedsHuman)
	}
}

// skipLook waits for a worker that can look. After maxRecoveries skips it calls a person.
func (d *draft) skipLook() {
	d.Custody.c.Recoveries++
	if d.Custody.c.Recoveries > maxRecoveries {
		d.moveTo(StatusNeedsHuman)
		return
	}
	d.awaitLook(storable(d.now.Add(d.cfg.SettleTime / maxRecoveries)))
}

func (d *draft) awaitLook(at time.Time) {
	d.VerifyAt = at
	if d.Status == StatusStale { // the report came late
		d.endAlert(AlertTaskStale, d.ID)
		d.noteStale()
		return
	}
	d.LeaseExpiresAt = d.now
	d.moveTo(StatusStale)
}

// secondLookAt is the settle time after the last lease that may have submitted.
// If that lease's end is not known, the first look stands in for it.
func (d *draft) secondLookAt() time.Time {
	var last time.Time
	for _, h := range d.Custody.c.Holders {
		if h.MayHaveSubmitted {
			last = latest(last, cmp.Or(latest(h.FinalAt, h.EndedAt), d.Custody.c.LookedAt))
		}
	}
	return storable(d.cfg.jumps.after(cmp.Or(last, d.Custody.c.LookedAt), d.cfg.SettleTime))
}

// noteLeaseExpired records the end of a lease that has run out. If a jump of the clock ended
// it early, its holder may still work for the time that it had left.
func (d *draft) noteLeaseExpired() {
	if h := d.lastHolder(); h.MayHaveSubmitted {
		h.EndedAt = d.cfg.jumps.after(d.UpdatedAt, d.LeaseExpiresAt.Sub(d.UpdatedAt))
	}
}
