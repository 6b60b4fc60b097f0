package orderqueue

import "slices"

// The gateway stops counting a permit when the task is released, or when the database
// loses it. Its holder may still have taken the step, and report that later.

// noteUncountedPermit handles the first final report of such a holder, unless it says that its
// step had no effect. An unsure outcome sets MayHaveSubmitted. A success already
// counts as a new order.
func (d *draft) noteUncountedPermit(r *Report, h *holder) {
	if r.outcome() == "" {
		return
	}
	uncounted := r.StepTaken
	if h != nil {
		uncounted = h.ReleasedUnreported || r.StepTaken && !h.MayHaveSubmitted && !h.StepTaken
		h.ReleasedUnreported, h.StepTaken = false, h.StepTaken || r.StepTaken
	}
	if !uncounted || r.NoOrder {
		return
	}
	if !r.saysStepDone(d.Mode) {
		if slices.Contains(d.Custody.c.Covered, d.warningOf(r)) {
			return
		}
		r.MayHaveSubmitted = true
	}
	// One number for both leases proves nothing: Verify may have found this holder's effect.
	permittedAgain := slices.ContainsFunc(d.Custody.c.Holders, func(other holder) bool { return other.MayHaveSubmitted })
	if permittedAgain && !d.isDuplicate(r.SiteOrderID) {
		d.raise(AlertDuplicateOrder, d.causeOfRepeat(r), "may have been done twice: worker %s was at work on it, and another lease had the permit too.", r.WorkerID)
	}
}
