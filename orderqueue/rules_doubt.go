package orderqueue

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A report can bring three kinds of doubt: suspect orders, Accepted (the shop said
// that it took the order), and MayHaveSubmitted. A doubt is "news" unless the gateway
// already had it, or a person's decision took it into account.

// warning records that a sender reported that it may have submitted.
type warning struct {
	// From names the lease, or the sender if the gateway has no record of one.
	From     string `json:"from"`
	Accepted bool   `json:"accepted,omitzero"`
}

// leaseName is the From of the lease with that index.
func leaseName(index int) string { return fmt.Sprint("lease ", index+1) }

// leaseOf returns the index of the lease that r speaks for, or -1 if there is none.
func (d *draft) leaseOf(r *Report) int {
	for i, h := range slices.Backward(d.Custody.c.Holders) {
		if r.ClaimID != "" && h.Claim == r.ClaimID || r.ClaimID == "" && h.Worker == r.WorkerID {
			return i
		}
	}
	return -1
}

// noteDoubts records the doubts in r, and reports whether any is news.
func (d *draft) noteDoubts(r *Report, isLatest bool) bool {
	warned := d.noteWarning(r) // first, since MayHaveSubmitted decides which suspects count
	return d.noteSuspects(r, isLatest) || warned
}

func (d *draft) warningOf(r *Report) warning {
	lease := d.leaseOf(r)
	w := warning{From: leaseName(lease), Accepted: r.Accepted}
	if lease < 0 {
		w.From = fmt.Sprintf("worker %s, claim %s, round %d", r.WorkerID, r.ClaimID, d.Round)
		if r.ClaimID != "" {
			w.From = "claim " + r.ClaimID
		}
	}
	return w
}

func (d *draft) noteWarning(r *Report) (news bool) {
	c, lease, w := &d.Custody.c, d.leaseOf(r), d.warningOf(r)
	saidBefore := func(old warning) bool { return old.From == w.From && (old.Accepted || !w.Accepted) }
	// Work does not set MayHaveSubmitted, because its permit has done that. But if the
	// gateway has lost the lease, it has lost that permit too.
	lostPermit := lease < 0 && r.ClaimID != "" && r.Outcome == StatusNeedsHuman && !r.NoOrder && !r.namesOrder()
	if !r.MayHaveSubmitted && !r.Accepted && !lostPermit || slices.ContainsFunc(slices.Concat(c.Warnings, c.Covered), saidBefore) {
		return false
	}

	news = !d.MayHaveSubmitted || r.Accepted && !d.Accepted || d.deniesOrder()
	c.Warnings = append(slices.Clip(c.Warnings), w)
	d.MayHaveSubmitted, d.Accepted = true, d.Accepted || r.Accepted
	switch {
	case lease < 0:
		c.Unaccounted = true
	case !c.Holders[lease].MayHaveSubmitted:
		c.Holders[lease].MayHaveSubmitted = true
		c.Holders[lease].FinalAt = time.Time{} // the settle time counts from this news
	}
	return news
}

// noteSuspects replaces the list of suspect orders if the sender is the latest holder.
// Any other sender can only add to it, because its view is older. After an abandon the
// list only grows, or two machines that disagree would undo every abandon.
func (d *draft) noteSuspects(r *Report, isLatest bool) (news bool) {
	if r.SuspectOrders == nil {
		return false
	}
	// A cleared order counts again after a further press, which may have made it a live order.
	lease := d.leaseOf(r)
	clearedCounts := d.MayHaveSubmitted && (lease < 0 || lease >= d.Custody.c.ReleasedLeases)
	numbers := slices.DeleteFunc(slices.Clone(r.SuspectOrders), func(number string) bool {
		return d.hasOrder(number) || !clearedCounts && slices.Contains(d.ClearedOrders, number)
	})
	news = slices.ContainsFunc(numbers, func(number string) bool { return !slices.Contains(d.SuspectOrders, number) })
	if isLatest && (!d.Custody.c.Abandoned || r.namesOrder()) {
		d.setSuspects(numbers, r.SuspectDetails)
	} else {
		d.setSuspects(cleanNumbers(slices.Concat(d.SuspectOrders, numbers)), slices.Concat(d.SuspectDetails, r.SuspectDetails))
	}
	return news
}

func (d *draft) setSuspects(numbers []string, details []Suspect) {
	d.SuspectOrders, d.SuspectDetails = nilIfEmpty(numbers), detailsOf(numbers, details)
}

// dropOwnSuspects takes off the list each order that has become the task's.
func (d *draft) dropOwnSuspects() {
	d.setSuspects(slices.DeleteFunc(slices.Clone(d.SuspectOrders), d.hasOrder), d.SuspectDetails)
}

// likelyOrdered reports whether the shop has shown a sign of an order. Waiting does
// not remove that doubt.
func (d *draft) likelyOrdered() bool { return len(d.SuspectOrders) > 0 || d.Accepted }

// doubtedByOthers reports whether there is a suspect order, or a warning from a sender
// other than the lease h.
func (d *draft) doubtedByOthers(h *holder) bool {
	own := ""
	for i := range d.Custody.c.Holders {
		if h == &d.Custody.c.Holders[i] {
			own = leaseName(i)
		}
	}
	return len(d.SuspectOrders) > 0 || slices.ContainsFunc(d.Custody.c.Warnings, func(w warning) bool { return w.From != own })
}

// coverWarnings records the warnings that a person's decision took into account, so
// that a resent report does not undo the decision.
func (d *draft) coverWarnings() {
	c := &d.Custody.c
	covered := slices.Clone(c.Warnings)
	for i, h := range c.Holders {
		if h.MayHaveSubmitted || c.Unaccounted {
			covered = append(covered, warning{From: leaseName(i)})
		}
	}
	c.Covered = union(c.Covered, covered)
}

// describeDoubt says in a few words what points to an order.
func (d *draft) describeDoubt() string {
	switch {
	case len(d.SuspectOrders) > 0:
		return "these orders may be its own: " + strings.Join(d.SuspectOrders, ", ")
	case d.Accepted:
		return "the shop said that it took the order"
	}
	return "it may have been submitted"
}

// union returns a new list: list, and those of more that it lacks.
func union[T comparable](list, more []T) []T {
	out := slices.Clone(list)
	for _, item := range more {
		if !slices.Contains(out, item) {
			out = append(out, item)
		}
	}
	return out
}
