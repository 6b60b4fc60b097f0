package orderqueue

import (
	"cmp"
	"fmt"
	"slices"
)

func (r *Report) namesOrder() bool { return r.SiteOrderID != "" || r.State.Placed() }

// record adds r's facts to the task and its history. It reports whether r has an order
// that the gateway did not know of, or thought was gone. A report that is not from the
// latest holder can only add details of an order.
func (d *draft) record(r Report, isLatest, closes bool) (news bool) {
	if d.isDuplicate(r.SiteOrderID) {
		if closes {
			d.ErrorCode, d.Detail = r.ErrorCode, r.Detail
		}
		return d.addDuplicate(r.SiteOrderID)
	}
	// A job reports no states, and perhaps no number or only one that was abandoned.
	abandoned := r.State == "" && d.hasOrder(r.SiteOrderID) && d.Status.endedWithoutOrder()
	if r.saysStepDone(d.Mode) && (!r.namesOrder() || abandoned) && !closes && d.Status != StatusSucceeded {
		r.State = StateOrdered // it has still had its effect
	}
	if !isLatest && !r.namesOrder() {
		return false
	}

	first := r.namesOrder() && !d.OrderKnown() || r.SiteOrderID != "" && d.SiteOrderID == ""
	// An abandoned order is live after all if it is later paid or shipped. So is one that
	// the person abandoned without seeing it, if its state has not changed.
	stands := d.RecheckOrder && r.State == d.KnownState
	revived := d.Status.endedWithoutOrder() && r.State.Placed() && (r.State.After(d.KnownState) || stands)

	if closes || first && r.outcome() != "" {
		d.ErrorCode, d.Detail = 0, "" // they described the doubt that this report ends
	}
	if closes || isLatest && !d.isNewerThan(&r) {
		d.Facts = r.or(d.Facts)
		if r.Result != nil {
			d.Result = r.Result
		}
		if r.Shipments != nil {
			d.Shipments = nilIfEmpty(r.Shipments)
		}
	} else {
		d.fillOrderFacts(&r)
	}
	d.writeRow(&r, isLatest)
	d.advance(r.State)
	if first {
		d.noteOrder()
	}
	return first || revived
}

// isNews tries r on a copy, so that a refused report without news changes nothing.
func (d *draft) isNews(r Report) bool {
	trial := d.copy()
	return !d.isWithdrawn(&r) && trial.record(r, false, false) || trial.noteDoubts(&r, false)
}

// isNewerThan reports whether the task has newer information than r.
func (d *draft) isNewerThan(r *Report) bool {
	switch {
	case r.State.After(StateInCart):
		return d.KnownState.After(r.State)
	case d.Status == StatusSucceeded:
		return r.outcome() != StatusSucceeded
	case r.outcome() == "":
		return d.Status.Ended() || r.State.rank() >= 0 && d.KnownState.After(r.State)
	}
	return d.Status.Ended() && d.OrderKnown()
}

// fillOrderFacts takes from r only what the task lacks about its order.
func (d *draft) fillOrderFacts(r *Report) {
	if !r.namesOrder() {
		return
	}
	facts := r.Facts
	facts.ErrorCode, facts.Detail = 0, ""
	d.Facts = d.or(facts)
	if d.Result == nil {
		d.Result = r.Result
	}
	if d.Shipments == nil {
		d.Shipments = nilIfEmpty(r.Shipments)
	}
}

func nilIfEmpty[T any](list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return list
}

// or returns f with its gaps filled from older.
func (f Facts) or(older Facts) Facts {
	if f.EvidenceRef == "" || f.EvidenceRef == older.EvidenceRef { // a digest belongs to its path
		f.EvidenceRef, f.EvidenceSHA256 = older.EvidenceRef, cmp.Or(f.EvidenceSHA256, older.EvidenceSHA256)
	}
	f.SiteOrderID = cmp.Or(f.SiteOrderID, older.SiteOrderID)
	if f.Payable.IsZero() {
		f.Payable, f.PayableYen = older.Payable, older.PayableYen
	}
	f.PayDeadline = cmp.Or(f.PayDeadline, older.PayDeadline)
	f.OrderedAt = cmp.Or(f.OrderedAt, older.OrderedAt)
	f.ErrorCode = cmp.Or(f.ErrorCode, older.ErrorCode)
	f.Detail = cmp.Or(f.Detail, older.Detail)
	return f
}

// writeRow keeps one row for each state. A repeat fills its row in; a new round
// replaces it, and the event log keeps the old one.
func (d *draft) writeRow(r *Report, overwrite bool) {
	state := r.State
	if state == "" && r.Outcome != StatusSucceeded {
		state = State(r.Outcome)
	}
	if state == "" {
		return
	}
	row := ReportRow{State: state, Facts: r.Facts, Round: d.Round, ReportedAt: d.now}
	switch i := slices.IndexFunc(d.Reports, func(old ReportRow) bool { return old.State == state }); {
	case i < 0:
		d.Reports = append(d.Reports, row)
	case overwrite && d.Reports[i].Round == d.Round:
		d.Reports[i].Facts = r.or(d.Reports[i].Facts)
	case overwrite:
		d.Reports = append(slices.Delete(d.Reports, i, i+1), row)
	}
}

func (d *draft) orderUnpaid() bool { return d.KnownState.Placed() && StatePaid.After(d.KnownState) }

// advance moves the known state on, and never back.
func (d *draft) advance(state State) {
	if !state.After(d.KnownState) {
		return
	}
	if d.orderUnpaid() && state.After(StateAwaitingPayment) {
		d.endAlert(AlertPaymentDue, d.ID)
	}
	d.KnownState = state
}

// noteOrder is called for the first report of an order, or of its number.
func (d *draft) noteOrder() {
	d.OrderedAt = cmp.Or(d.OrderedAt, d.PermitGrantedAt, d.now)
	if d.SiteOrderID != "" {
		d.endAlert(AlertOrphanOrder, d.SiteOrderID)
	}
}

// noteCancelling records that the task's order was cancelled. A report without the
// order's number counts only from a holder that reported the order, because another
// sender may mean its own attempt.
func (d *draft) noteCancelling(r *Report, h *holder) {
	sameOrder := r.SiteOrderID == d.SiteOrderID
	if r.SiteOrderID == "" {
		sameOrder = h != nil && h.Ordered
	}
	if r.State == StateCancelled && d.OrderKnown() && sameOrder {
		d.Custody.c.OrderCancelled, d.RecheckOrder = true, false
	}
}

// noteSecondEffect calls a person when, across a release, two holders each say
// that they did the job, and there are not two numbers to compare.
func (d *draft) noteSecondEffect(r *Report, h *holder) {
	if h == nil || h.Ordered || d.Releases == 0 || !r.saysStepDone(d.Mode) || r.SiteOrderID != "" && d.SiteOrderID != "" {
		return
	}
	if slices.ContainsFunc(d.Custody.c.Holders, func(other holder) bool { return other.Ordered }) {
		d.raise(AlertDuplicateOrder, d.causeOfRepeat(r), "may have been done twice: it was released, and two of its leases report success.")
	}
}

// causeOfRepeat is the cause of a duplicate_order that has no number. Each release allows one
// more effect, and an alert that was acknowledged for one lease must not cover another's.
func (d *draft) causeOfRepeat(r *Report) string {
	if d.Releases <= 1 {
		return ""
	}
	return fmt.Sprintf("lease %d", d.leaseOf(r)+1)
}

func (d *draft) isDuplicate(number string) bool {
	return number != "" && d.SiteOrderID != "" && number != d.SiteOrderID
}

// addDuplicate keeps a further order beside the first, and reports whether it is new.
func (d *draft) addDuplicate(number string) bool {
	if slices.Contains(d.OtherOrderIDs, number) {
		return false
	}
	d.OtherOrderIDs = append(d.OtherOrderIDs, number)
	d.raise(AlertDuplicateOrder, number, "has order %s, and now also %s.", d.SiteOrderID, number)
	d.endAlert(AlertOrphanOrder, number)
	return true
}
