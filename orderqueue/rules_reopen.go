package orderqueue

import (
	"cmp"
	"slices"
	"time"
)

// confirmation is what a person's ordered changed, so that reopen can take back
// that and no more. An order that a worker reported is never taken back: to
// forget it would let a release buy again.
type confirmation struct {
	// Number is the order number that the person gave, if it was new to the task.
	Number string `json:"number,omitzero"`
	// The rest is the task just before the decision.
	HadOrder   bool      `json:"had_order,omitzero"`
	KnownState State     `json:"known_state,omitzero"`
	Payable    Money     `json:"payable,omitzero"`
	OrderedAt  time.Time `json:"ordered_at,omitzero"`
	// GaveAmount is true when the person's amount replaced Payable.
	GaveAmount bool `json:"gave_amount,omitzero"`
}

// withdrawal is an order number that a reopen took from the task.
type withdrawal struct {
	Number string `json:"number"`
	// Reopens and Leases are the task's counts just after the reopen.
	Reopens int `json:"reopens"`
	Leases  int `json:"leases,omitzero"`
}

// confirm is the decision ordered.
func (d *draft) confirm(r Resolution) {
	before := confirmation{
		HadOrder: d.OrderKnown(), KnownState: d.KnownState, Payable: d.Payable, OrderedAt: d.OrderedAt,
		GaveAmount: !r.Payable.IsZero(),
	}
	if !d.hasOrder(r.SiteOrderID) {
		before.Number = r.SiteOrderID
	}
	d.Custody.c.Confirmed = &before
	order := Report{State: StateOrdered, Facts: Facts{SiteOrderID: r.SiteOrderID, Payable: r.Payable, PayableYen: r.PayableYen}}
	d.record(order, true, true)
	d.dropOwnSuspects()
	d.moveTo(StatusSucceeded)
}

// noteWorkerSuccess records that a worker reported success itself, so that a reopen does not
// take it back. It applies to a report that cannot be a copy of the person's decision: one
// without an order number, or one from the lease that took the step.
func (d *draft) noteWorkerSuccess(r *Report) {
	confirmed := d.Custody.c.Confirmed
	if confirmed == nil || !r.namesOrder() && !r.saysStepDone(d.Mode) {
		return
	}
	kept := *confirmed
	switch {
	case r.SiteOrderID == "":
	case r.StepTaken && r.SiteOrderID == kept.Number:
		kept.Number = ""
		if r.SiteOrderID == d.SiteOrderID {
			kept.Payable = cmp.Or(r.Payable, kept.Payable)
		}
	default:
		return
	}
	if !kept.HadOrder {
		kept.HadOrder, kept.KnownState, kept.OrderedAt = true, StateOrdered, d.OrderedAt
	}
	d.Custody.c.Confirmed = &kept
}

func (d *draft) reopen(r Resolution) {
	c := &d.Custody.c
	before := *c.Confirmed
	c.Confirmed, c.LastReport = nil, ""
	d.Reopens++
	if before.Number != "" {
		c.Withdrawn = append(slices.Clip(c.Withdrawn), withdrawal{before.Number, d.Reopens, len(c.Holders)})
	}

	switch {
	case slices.Contains(d.OtherOrderIDs, before.Number):
		d.forgetDuplicate(before.Number)
	case d.SiteOrderID == before.Number && (before.Number != "" || !before.HadOrder):
		d.forgetOrder(before)
	case before.GaveAmount:
		d.restoreAmount(before.Payable)
	}
	d.MayHaveSubmitted = true
	d.ErrorCode, d.Detail = 0, scrub(r.Actor+" took back the decision that it was ordered: "+r.Note, maxDetail)
	d.moveTo(StatusNeedsHuman)
}

// forgetOrder takes the task's order back to what it was before the decision.
func (d *draft) forgetOrder(before confirmation) {
	d.restoreAmount(before.Payable)
	d.SiteOrderID, d.KnownState, d.OrderedAt = "", before.KnownState, before.OrderedAt
	d.PayDeadline, d.Shipments, d.Custody.c.OrderCancelled = time.Time{}, nil, false
	d.Reports = slices.DeleteFunc(d.Reports, func(row ReportRow) bool {
		return row.State.After(StateInCart) && (!before.HadOrder || row.State.After(before.KnownState))
	})
	for i := range d.Reports {
		d.Reports[i].SiteOrderID = ""
	}
	d.endAlert(AlertPaymentDue, d.ID)
	d.endAlert(AlertOrderDrift, d.ID)

	switch {
	case len(d.OtherOrderIDs) > 0: // a worker's order, which was called a duplicate of the person's
		number := d.OtherOrderIDs[0]
		d.forgetDuplicate(number)
		d.record(Report{State: StateOrdered, Facts: Facts{SiteOrderID: number}}, true, false)
	case !before.HadOrder:
		for i := range d.Custody.c.Holders {
			d.Custody.c.Holders[i].Ordered = false
		}
	}
}

func (d *draft) forgetDuplicate(number string) {
	d.OtherOrderIDs = nilIfEmpty(slices.DeleteFunc(d.OtherOrderIDs, func(other string) bool { return other == number }))
	d.notices = append(d.notices, Notice{Kind: AlertDuplicateOrder, Subject: d.ID, Cause: number, Ended: true})
}

func (d *draft) restoreAmount(amount Money) {
	d.Payable, d.PayableYen = amount, amount.Yen()
	for i := range d.Reports {
		if row := &d.Reports[i]; row.State == StateOrdered {
			row.Payable, row.PayableYen = amount, amount.Yen()
		}
	}
}

// isWithdrawn reports whether r tells of an order that a person has taken back,
// and was written before its sender knew that. The lease that took the step has the
// number from the other system, and not from the person.
func (d *draft) isWithdrawn(r *Report) bool {
	return !r.StepTaken && !d.hasOrder(r.SiteOrderID) && slices.ContainsFunc(d.Custody.c.Withdrawn, func(w withdrawal) bool {
		return w.Number == r.SiteOrderID && r.Reopens < w.Reopens && d.leaseOf(r) < w.Leases
	})
}

// doubtsOnly returns r without what it says of an order and of the task's outcome.
func (r *Report) doubtsOnly() Report {
	return Report{
		Claim: r.Claim, Account: r.Account, Accepted: r.Accepted, MayHaveSubmitted: r.MayHaveSubmitted,
		SuspectOrders: r.SuspectOrders, SuspectDetails: r.SuspectDetails,
	}
}
