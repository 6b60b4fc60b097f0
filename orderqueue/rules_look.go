package orderqueue

import (
	"cmp"
	"time"
)

// A task in doubt gets two looks before a person is called: one at once, and one
// after the settle time. Between them it is stale, so its lane is free.

// noteLook follows the last holder's word that it did not find the effect.
func (d *draft) noteLook(r *Report, h *holder) {
	c := &d.Custody.c
	if r.Look == LookSkipped {
		d.skipLook()
		return
	}
	c.LookedAt = cmp.Or(c.LookedAt, d.now)
	settled := d.secondLookAt()
	switch {
	case h.BeganAt.Before(settled):
		d.awaitLook(settled)
	case r.Look == LookAbsent && r.ReleaseAbsent && d.onlyThePermitIsInDoubt():
		for i, held := range c.Holders {
			c.Holders[i].Unheard = held.Unheard || held.Suspect && held.FinalAt.IsZero()
		}
		d.releaseAndRetry(r, ActorReleaseAbsent, "worker "+r.WorkerID+" did not find its effect after the settle time")
	default:
		d.moveTo(StatusNeedsHuman)
	}
}

// skipLook leaves some time for a worker that can look to come, but not for ever.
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
		if h.Suspect {
			last = latest(last, cmp.Or(latest(h.FinalAt, h.EndedAt), d.Custody.c.LookedAt))
		}
	}
	return storable(d.cfg.steps.after(cmp.Or(last, d.Custody.c.LookedAt), d.cfg.SettleTime))
}

// noteLapse keeps the end of a lease that has run out. A clock that jumped has
// ended it early, and its holder may go on for the time that it had left.
func (d *draft) noteLapse() {
	if h := d.lastHolder(); h.Suspect {
		h.EndedAt = d.cfg.steps.after(d.UpdatedAt, d.LeaseExpiresAt.Sub(d.UpdatedAt))
	}
}
