package orderqueue

import (
	"slices"
	"time"
)

// extras are the fields of a [Task] that a store need not know. They are kept in
// its [Custody], so that a store with a column for each of the other fields
// loses nothing. This is a stored format: names may be added, never changed.
//
// A new field of Task belongs here, in pack and in unpacked.
type extras struct {
	Revision       int64      `json:"revision,omitzero"`
	SuspectOrders  []string   `json:"suspect_orders,omitzero"`
	SuspectDetails []Suspect  `json:"suspect_details,omitzero"`
	ClearedOrders  []string   `json:"cleared_orders,omitzero"`
	Accepted       bool       `json:"accepted,omitzero"`
	Shipments      []Shipment `json:"shipments,omitzero"`
	Reopens        int        `json:"reopens,omitzero"`
	RecheckOrder   bool       `json:"recheck_order,omitzero"`

	Kind       string    `json:"kind,omitzero"`
	NotBefore  time.Time `json:"not_before,omitzero"`
	Hold       *Hold     `json:"hold,omitzero"`
	ApprovedBy string    `json:"approved_by,omitzero"`
	ApprovedAt time.Time `json:"approved_at,omitzero"`
	Attempts   int       `json:"attempts,omitzero"`
	VerifyAt   time.Time `json:"verify_at,omitzero"`
	RedactedAt time.Time `json:"redacted_at,omitzero"`

	// The amounts are here only if they are not in yen.
	Payable       Money           `json:"payable,omitzero"`
	ApprovedTotal Money           `json:"approved_total,omitzero"`
	RowPayable    map[State]Money `json:"row_payable,omitzero"`
}

// pack copies the extras into the custody, before the record is saved.
func (r *Record) pack() {
	x := extras{
		Revision: r.Revision, SuspectOrders: r.SuspectOrders, SuspectDetails: r.SuspectDetails, ClearedOrders: r.ClearedOrders,
		Accepted: r.Accepted, Shipments: r.Shipments, Reopens: r.Reopens, RecheckOrder: r.RecheckOrder,
		Kind: r.Kind, NotBefore: r.NotBefore, Hold: r.Hold, ApprovedBy: r.ApprovedBy, ApprovedAt: r.ApprovedAt,
		Attempts: r.Attempts, VerifyAt: r.VerifyAt, RedactedAt: r.RedactedAt,
		Payable: unlessYen(r.Payable), ApprovedTotal: unlessYen(r.ApprovedTotal),
	}
	for _, row := range r.Reports {
		if unlessYen(row.Payable).IsZero() {
			continue
		}
		if x.RowPayable == nil {
			x.RowPayable = make(map[State]Money)
		}
		x.RowPayable[row.State] = row.Payable
	}
	r.Custody.c.extras = x
}

// unpacked returns a loaded record with its extras in their fields, and with
// both forms of each amount.
func (r Record) unpacked() Record {
	x := r.Custody.c.extras
	r.Revision = max(x.Revision, 1) // a decision cannot name 0
	r.SuspectOrders, r.SuspectDetails, r.ClearedOrders = x.SuspectOrders, x.SuspectDetails, x.ClearedOrders
	r.Accepted, r.Shipments, r.Reopens, r.RecheckOrder = x.Accepted, x.Shipments, x.Reopens, x.RecheckOrder
	r.Kind, r.NotBefore, r.Hold, r.ApprovedBy, r.ApprovedAt = x.Kind, x.NotBefore, x.Hold, x.ApprovedBy, x.ApprovedAt
	r.Attempts, r.VerifyAt, r.RedactedAt = x.Attempts, x.VerifyAt, x.RedactedAt
	r.Payable, r.PayableYen = bothForms(x.Payable, r.PayableYen)
	r.ApprovedTotal, r.ApprovedTotalYen = bothForms(x.ApprovedTotal, r.ApprovedTotalYen)
	r.Reports = slices.Clone(r.Reports)
	for i, row := range r.Reports {
		r.Reports[i].Payable, r.Reports[i].PayableYen = bothForms(x.RowPayable[row.State], row.PayableYen)
	}
	return r
}

func unlessYen(m Money) Money {
	if m.Yen() != nil {
		return Money{}
	}
	return m
}
