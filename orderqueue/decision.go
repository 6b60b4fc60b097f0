package orderqueue

import (
	"time"
)

// Decision is what a person decides about a task.
type Decision string

// The decisions.
const (
	// DecisionRetry queues the task again. It is refused when anything may have been bought.
	DecisionRetry Decision = "retry"
	// DecisionNotOrdered is a release: the person has checked that there is no
	// order, and allows one more submit.
	DecisionNotOrdered Decision = "not_ordered"
	// DecisionOrdered makes the task succeeded.
	DecisionOrdered Decision = "ordered"
	// DecisionAbandon makes the task failed: the person confirms that no live order is left.
	DecisionAbandon Decision = "abandon"
	// DecisionReopen takes back a person's DecisionOrdered, with the number and
	// the amount that it gave. The task needs a person again.
	DecisionReopen Decision = "reopen"
)

// Resolution is a person's decision on a stale, needs_human, failed or expired
// task, or the reopening of one that a person made succeeded.
type Resolution struct {
	TaskID   string   `json:"task_id,omitzero"`
	Decision Decision `json:"decision"`
	// LeaseCount is the count that the person saw, so that a repeated click
	// cannot hit a later attempt.
	LeaseCount int `json:"lease_count"`
	// Actor and Note record who decided, and why. Both are required.
	Actor string `json:"actor"`
	Note  string `json:"note"`
	// Force takes a decision although a submit may still be under way, or
	// names an order that belongs to another task.
	Force bool `json:"force,omitzero"`

	// SiteOrderID and PayableYen go with DecisionOrdered. With DecisionAbandon,
	// SiteOrderID names the order that the person saw.
	SiteOrderID string `json:"site_order_id,omitzero"`
	PayableYen  *int64 `json:"payable_yen,omitzero"`

	// ApprovedTotalYen, Account and ExpiresAt go with DecisionRetry and DecisionNotOrdered.
	ApprovedTotalYen *int64    `json:"approved_total_yen,omitzero"`
	Account          string    `json:"account,omitzero"`
	ExpiresAt        time.Time `json:"expires_at,omitzero"`

	// Revision, unless it is 0, is the [Task.Revision] that the person saw.
	Revision int64 `json:"revision,omitzero" wire:"sparse"`
	// Payable and ApprovedTotal are PayableYen and ApprovedTotalYen in any
	// currency. Give either form, or both if they agree.
	Payable       Money `json:"payable,omitzero" wire:"sparse"`
	ApprovedTotal Money `json:"approved_total,omitzero" wire:"sparse"`
}

// Cancellation asks to withdraw a task.
type Cancellation struct {
	TaskID string `json:"task_id,omitzero"`
	// Revision, unless it is 0, is the [Task.Revision] that the person saw.
	Revision int64 `json:"revision,omitzero" wire:"sparse"`
	// Actor, which is optional, records who cancelled.
	Actor string `json:"actor,omitzero" wire:"sparse"`
}

// Choice is a decision that the rules allow now.
type Choice struct {
	Decision   Decision `json:"decision"`
	NeedsForce bool     `json:"needs_force"`
	// SettlesAt is when force will no longer be needed, if waiting is enough.
	SettlesAt time.Time `json:"settles_at,omitzero"`
}
