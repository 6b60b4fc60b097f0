package orderqueue

import (
	"cmp"
	"fmt"
	"time"
)

const defaultMaxAttempts = 10

// retry handles the latest holder's report that nothing happened, and that the task
// should run again. That report clears the doubt from the holder's own permit, and no
// other.
func (d *draft) retry(r *Report, h *holder) {
	switch {
	case !d.inDoubt():
	case h.PermitRequest != "" && d.onlyThePermitIsInDoubt():
		d.releaseAndRetry(r, ActorHandler, "worker "+r.WorkerID+" says that its step had no effect")
		return
	default:
		d.moveTo(StatusNeedsHuman)
		return
	}
	d.nextAttempt(r)
}

// onlyThePermitIsInDoubt reports whether a permit set MayHaveSubmitted, and
// nothing else points to an effect.
func (d *draft) onlyThePermitIsInDoubt() bool {
	c := &d.Custody.c
	if c.Unaccounted || len(c.Warnings) > 0 || d.likelyOrdered() || d.OrderKnown() {
		return false
	}
	for _, h := range c.Holders {
		if h.MayHaveSubmitted && h.PermitRequest == "" {
			return false
		}
	}
	return !d.PermitGrantedAt.IsZero()
}

// releaseAndRetry is a release that no person decided. It is logged like one that a person did.
func (d *draft) releaseAndRetry(r *Report, actor, why string) {
	covered := d.Custody.c.Covered
	d.release()
	d.Custody.c.Covered = covered // no person has seen the newer warnings, so they stay news
	d.nextAttempt(r)
	d.emit(EventResolved, EventData{Resolution: &Resolution{
		TaskID: d.ID, Decision: DecisionNotOrdered, LeaseCount: d.LeaseCount, Actor: actor, Note: why,
	}})
}

// nextAttempt sends back a task that is in no doubt, or ends it.
func (d *draft) nextAttempt(r *Report) {
	if !r.GiveBack {
		d.Attempts++
	}
	ending := d.afterRefusal("")
	if ending == "" && !r.GiveBack && d.Attempts >= cmp.Or(r.MaxAttempts, defaultMaxAttempts) {
		ending, d.Detail = StatusFailed, scrub(fmt.Sprintf("gave up after attempt %d: %s", d.Attempts, d.Detail), maxDetail)
	}
	if ending != "" {
		d.moveTo(ending)
		return
	}
	if r.AfterSeconds > 0 {
		d.NotBefore = storable(d.now.Add(time.Duration(r.AfterSeconds * float64(time.Second))))
	}
	code, detail := d.ErrorCode, d.Detail
	d.newRound(Resolution{})
	d.ErrorCode, d.Detail = code, detail // they say why it waits
}
