package trading

import (
	"cmp"
	"slices"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

// Entry is all that the worker knows about one task and its order.
type Entry struct {
	TaskID string `json:"task_id"`
	// Open is true while the worker has anything left to do for the task.
	Open      bool      `json:"open"`
	UpdatedAt time.Time `json:"updated_at"`
	// CreatedAt is when the task was submitted, by the gateway's clock.
	CreatedAt time.Time `json:"created_at,omitzero"`
	// Intent is normalized. Title is its first item's title on its own page.
	Intent Intent `json:"intent,omitzero"`
	Title  string `json:"title,omitzero"`
	// Steps is the Seq of the newest [Transition].
	Steps int `json:"steps,omitzero"`

	// ClaimID, LeaseCount, Round and Releases are those of the worker's latest lease.
	// An entry that was picked up from the gateway has no claim.
	ClaimID    string `json:"claim_id,omitzero"`
	LeaseCount int    `json:"lease_count,omitzero"`
	Round      int    `json:"round,omitzero"`
	Releases   int    `json:"releases,omitzero"`
	// Working is true from a lease to its end. Found at start, it shows a crash.
	Working bool `json:"working,omitzero"`
	// PageOpen is true while the checkout's page outlives its lease.
	PageOpen bool `json:"page_open,omitzero"`
	// Decided is true when the gateway no longer waits for news of that lease.
	Decided bool `json:"decided,omitzero"`

	// State is the furthest state of the order.
	State orderqueue.State `json:"state,omitzero"`
	// Outcome is how the latest lease ended. It is empty until then.
	Outcome orderqueue.Status `json:"outcome,omitzero"`
	NoOrder bool              `json:"no_order,omitzero"`
	orderqueue.Facts
	// Duplicates are further orders that the task placed.
	Duplicates []string `json:"duplicates,omitzero"`
	// Questioned are orders that a person was asked about: those of the items of a
	// task that never pressed, and the oldest of a baseline that is no longer listed.
	// They do not stop a later round.
	Questioned []string `json:"questioned,omitzero"`

	// Markers has one for each time that a worker set out to press.
	Markers []Marker `json:"markers,omitzero"`
	// PayingAt is the payment's marker. It is written before the payment is made.
	PayingAt time.Time `json:"paying_at,omitzero"`

	// SearchAt is when the history is next searched: for the order if there is
	// none yet, else for a duplicate. SearchSince is when that began.
	SearchAt    time.Time `json:"search_at,omitzero"`
	SearchSince time.Time `json:"search_since,omitzero"`
	// LookAt is when the monitor next reads the order.
	LookAt time.Time `json:"look_at,omitzero"`
	// CheckedAt is when a spot check last read it.
	CheckedAt time.Time `json:"checked_at,omitzero"`
	// DeadlineAlert is the cause of the last payment_due alert.
	DeadlineAlert string `json:"deadline_alert,omitzero"`
	// UnlistedAt is since when the gateway has left the task out of the account's.
	UnlistedAt time.Time `json:"unlisted_at,omitzero"`
	// PrunedAt and EvidencePrunedAt are when [Config.KeepJournal] and
	// [Config.KeepEvidence] were last applied to the task.
	PrunedAt         time.Time `json:"pruned_at,omitzero"`
	EvidencePrunedAt time.Time `json:"evidence_pruned_at,omitzero"`
	// Resent describes the gateway's record of the task when the worker last repeated
	// a report that the gateway had lost. It is repeated only once for each record.
	Resent string `json:"resent,omitzero"`

	// OnDelivery is true for an order that is paid on delivery or by invoice.
	OnDelivery bool                  `json:"on_delivery,omitzero"`
	Shipments  []orderqueue.Shipment `json:"shipments,omitzero"`

	// SuspectOrders are the orders that the gateway was told may be the task's.
	// ClearedOrders are those that a person had been shown when they released it.
	SuspectOrders []string `json:"suspects,omitzero"`
	ClearedOrders []string `json:"cleared_orders,omitzero"`
	// Reopens is the task's count of decisions that were taken back.
	Reopens int `json:"reopens,omitzero"`
	// RecheckOrder is true when the gateway wants the order's state, even if unchanged.
	RecheckOrder bool `json:"recheck,omitzero"`
	// LinesRead is true once the order's lines were looked for on its own page.
	LinesRead bool `json:"lines_read,omitzero"`
	// Drifts are the causes of the order_drift alerts that are raised only once.
	Drifts []string `json:"drifts,omitzero"`
	// SeenLive is true once the shop has shown the order, and not as cancelled.
	SeenLive bool `json:"seen_live,omitzero"`
	// ReusedID is true when a new task came with this id, after a press for another.
	ReusedID bool `json:"reused_id,omitzero"`

	// lastSuspects is, in memory only, the list that this worker last reported. The
	// gateway's may stay longer, as only the latest holder can shorten it.
	lastSuspects []string
	// revision is kept in memory only. It rises with each change, except a change of schedule.
	revision int
}

// Marker is the record of one press. It is written before the permit is asked for,
// and armed once that is granted. Only then can the button be pressed.
type Marker struct {
	At time.Time `json:"at"`
	// ClaimID is empty for a press that is known only from the gateway.
	ClaimID    string `json:"claim_id,omitzero"`
	LeaseCount int    `json:"lease_count"`
	// Releases is the task's count at the time. The marker bars another press until
	// a lease has a higher one.
	Releases int `json:"releases"`
	// TotalYen is Total if that is in yen, and otherwise 0.
	TotalYen int64 `json:"total_yen"`
	// Baseline is true when the history was read before the press, and Listed has
	// the orders of the same items that it showed. Before has all that it showed.
	Baseline bool     `json:"baseline,omitzero"`
	Listed   []string `json:"listed,omitzero"`
	// GrantedAt is by the gateway's clock. ClosedAt is when the page closed.
	GrantedAt time.Time `json:"granted_at,omitzero"`
	ClosedAt  time.Time `json:"closed_at,omitzero"`
	// Paid is true when the site accepted the order and left nothing to pay.
	Paid bool `json:"paid,omitzero"`
	// ForPerson is true when a person was to press, or to pass a challenge after
	// the press. An order can be listed before they have finished.
	ForPerson bool `json:"for_person,omitzero"`
	// Void is true when the process that wrote the marker knows that it never pressed.
	Void bool `json:"void,omitzero"`
	// Refused is true when the site clearly turned the press down. That answer may
	// have been to a copy that the network sent, so the marker still stands.
	Refused bool `json:"refused,omitzero"`
	// Cleared is true when a person has decided that it placed no order.
	Cleared bool `json:"cleared,omitzero"`

	// Total and Lines are what passed the guards.
	Total orderqueue.Money `json:"total,omitzero"`
	Lines []Line           `json:"lines,omitzero"`
	// Before is the order history from before the press. It is nil for a press
	// that is known only from the gateway, or that an older version of the worker made.
	Before *Baseline `json:"before,omitzero"`
	// Unarmed is true until the grant is on disk. Older versions did not set it.
	Unarmed bool `json:"unarmed,omitzero"`
	// Accepted is true when the shop showed its "done" page, and OrderNumber is the
	// number on that page.
	Accepted    bool   `json:"accepted,omitzero"`
	OrderNumber string `json:"order_number,omitzero"`
	// ToPay is true while the worker is to pay for that order, and has never set out to.
	ToPay bool `json:"to_pay,omitzero"`
	// LearnedAt is when the worker heard of a press by another machine.
	LearnedAt time.Time `json:"learned_at,omitzero"`

	// forgotten marks, in an inquiry only, the released presses of which neither the
	// journal nor the gateway has a record.
	forgotten bool
}

func (m Marker) own() bool { return m.ClaimID != "" }

// accepted reports whether the shop showed its "done" page. Older versions set only Paid.
func (m Marker) accepted() bool { return m.Accepted || m.Paid }

// accountsFor reports whether the marker is for the press that the gateway
// has on record, and not for an earlier one.
func (m Marker) accountsFor(task *orderqueue.Task) bool {
	switch {
	case m.Releases < task.Releases:
		return false
	case m.LeaseCount == task.LeaseCount || !m.own():
		return true
	case (m.state() == markerVoid || m.state() == markerUnarmed) && m.GrantedAt.IsZero():
		return false
	}
	// The task has had another lease since, which may be the one that got the permit.
	return task.PermitGrantedAt.IsZero() || task.PermitGrantedAt.Sub(cmp.Or(m.GrantedAt, m.At)).Abs() <= clockMargin
}

// pressOfOrder returns the press whose "done" page showed the task's order, or nil.
func (e *Entry) pressOfOrder() *Marker {
	i := slices.IndexFunc(e.Markers, func(m Marker) bool { return m.OrderNumber == e.SiteOrderID })
	if i < 0 || !e.hasOrder() {
		return nil
	}
	return &e.Markers[i]
}

// clone returns a copy whose slices can be changed.
func (e Entry) clone() Entry {
	e.Markers = slices.Clone(e.Markers)
	e.Duplicates = slices.Clone(e.Duplicates)
	e.Questioned = slices.Clone(e.Questioned)
	e.Drifts = slices.Clone(e.Drifts)
	return e
}

// withoutSchedule returns the entry without the fields that only plan background work.
func (e Entry) withoutSchedule() Entry {
	e.SearchAt, e.LookAt, e.CheckedAt, e.DeadlineAlert, e.Open = time.Time{}, time.Time{}, time.Time{}, "", false
	e.LinesRead = false
	return e
}

func (e *Entry) hasOrder() bool { return e.SiteOrderID != "" }

// everLeased is false for an entry that was only picked up from the gateway.
func (e *Entry) everLeased() bool { return e.LeaseCount > 0 }

// numbers returns all the task's orders.
func (e *Entry) numbers() []string {
	if !e.hasOrder() {
		return nil
	}
	return append([]string{e.SiteOrderID}, e.Duplicates...)
}

// presses returns the markers that may have placed an order.
func (e *Entry) presses() []Marker {
	return slices.DeleteFunc(slices.Clone(e.Markers), func(m Marker) bool { return m.state() == markerVoid })
}

// expectedOrders counts the presses for which an order is to be expected.
func (e *Entry) expectedOrders() int {
	return len(slices.DeleteFunc(e.presses(), func(m Marker) bool { return m.state() == markerRefused }))
}

// pressBarred reports whether a lease with this count of releases is barred
// from pressing.
func (e *Entry) pressBarred(releases int) bool {
	return slices.ContainsFunc(e.Markers, func(m Marker) bool { return m.state() != markerVoid && m.Releases >= releases })
}

// marker returns the one that was written under the latest lease, or nil.
func (e *Entry) marker() *Marker {
	for i := len(e.Markers) - 1; i >= 0; i-- {
		if m := &e.Markers[i]; m.own() && m.ClaimID == e.ClaimID {
			return m
		}
	}
	return nil
}

// advance moves the order on, and never back.
func (e *Entry) advance(state orderqueue.State) {
	if state.After(e.State) {
		e.State = state
	}
}

// isPaid reports whether the state is one of a live order with nothing left to pay.
func isPaid(state orderqueue.State) bool {
	return state.Placed() && state.After(orderqueue.StateAwaitingPayment)
}

// isFinal reports whether an order in this state changes no more.
func isFinal(state orderqueue.State) bool { return state.After(orderqueue.StateShipped) }

func taskOrders(task *orderqueue.Task) []string {
	if task.SiteOrderID == "" {
		return task.OtherOrderIDs
	}
	return append([]string{task.SiteOrderID}, task.OtherOrderIDs...)
}

// unresolved reports whether the gateway waits for news or for a person.
func unresolved(task *orderqueue.Task) bool {
	return task.Status == orderqueue.StatusStale || task.Status == orderqueue.StatusNeedsHuman
}

// awaitsOrder reports whether the gateway waits for an order whose number nobody has.
func awaitsOrder(task *orderqueue.Task) bool {
	return unresolved(task) && task.SiteOrderID == "" && (task.MayHaveSubmitted || task.OrderKnown())
}
