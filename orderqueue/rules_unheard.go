package orderqueue

import "slices"

// The gateway stops counting a permit when it is released, or when the database
// loses it. Its holder may have taken the step all the same, and say so later.

// noteUnheard follows the first final report of such a holder, unless it says that
// its step had no effect. Doubt raises the flag; a success is news of an order anyway.
func (d *draft) noteUnheard(r *Report, h *holder) {
	if r.outcome() == "" {
		return
	}
	unheard := r.StepTaken
	if h != nil {
		unheard = h.Unheard || r.StepTaken && !h.Suspect && !h.StepTaken
		h.Unheard, h.StepTaken = false, h.StepTaken || r.StepTaken
	}
	if !unheard || r.NoOrder {
		return
	}
	if !r.effective(d.Mode) {
		if slices.Contains(d.Custody.c.Covered, d.warningOf(r)) {
			return
		}
		r.MayHaveSubmitted = true
	}
	// One number for both leases proves nothing: Verify may have found this holder's effect.
	permittedAgain := slices.ContainsFunc(d.Custody.c.Holders, func(other holder) bool { return other.Suspect })
	if permittedAgain && !d.isDuplicate(r.SiteOrderID) {
		d.raise(AlertDuplicateOrder, "", "may have been done twice: worker %s was at work on it, and another lease had the permit too.", r.WorkerID)
	}
}
