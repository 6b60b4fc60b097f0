package orderqueue

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"time"
)

// Request asks for a task.
type Request struct {
	// ID makes the submit safe to repeat: 1 to 128 of A-Z a-z 0-9 . _ : -,
	// starting with a letter or digit. If empty, one is made.
	ID string `json:"task_id,omitzero"`
	// Site names the shop, bank or other system that the task acts on. Required.
	Site string `json:"site"`
	// Intent is a JSON object of at most 64 KiB. Only the worker reads it.
	Intent json.RawMessage `json:"intent"`
	// Priority orders waiting tasks, higher first.
	Priority int `json:"priority,omitzero"`
	// Mode is ModeLive by default.
	Mode Mode `json:"mode,omitzero"`
	// Account limits the task to workers that declare it.
	Account string `json:"account,omitzero"`
	// AssignedWorker limits the task to one worker.
	AssignedWorker string `json:"assigned_worker,omitzero"`
	// ExpiresAt is when the task may no longer be started or permitted.
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// Metadata is the caller's own. A repeated submit ignores it.
	Metadata map[string]string `json:"metadata,omitzero"`
	// SettleCurrency asks for an exchange rate to be locked; see [Config.Quote].
	SettleCurrency string `json:"settle_currency,omitzero"`

	// NotBefore keeps the task scheduled until then. It holds up no other task.
	NotBefore time.Time `json:"not_before,omitzero" wire:"sparse"`
	// Hold keeps the task held until a second person calls [Queue.Approve].
	Hold *Hold `json:"hold,omitzero" wire:"sparse"`
	// Kind chooses the handler; see [Kind]. It is written like an ID. Only a
	// worker that names it gets the permit.
	Kind string `json:"kind,omitzero" wire:"sparse"`
}

// Receipt answers a submit.
type Receipt struct {
	Task
	// Created is false when the task existed already.
	Created bool `json:"created"`
}

// Task is one piece of irreversible work, as the gateway knows it.
type Task struct {
	ID string `json:"task_id"`
	// Seq grows with each submit. It orders lists and serves as their cursor.
	Seq      int64           `json:"seq"`
	Site     string          `json:"site"`
	Intent   json.RawMessage `json:"intent"`
	Priority int             `json:"priority"`
	Mode     Mode            `json:"mode"`
	// Account is the one that was named, or else the one that the holder declared.
	Account        string            `json:"account,omitzero"`
	AssignedWorker string            `json:"assigned_worker,omitzero"`
	ExpiresAt      time.Time         `json:"expires_at,omitzero"`
	Metadata       map[string]string `json:"metadata,omitzero"`
	Settlement     *Settlement       `json:"settlement,omitzero"`
	CreatedAt      time.Time         `json:"created_at"`
	UpdatedAt      time.Time         `json:"updated_at"`

	Status Status `json:"status"`
	// Round counts the times that the task was sent back to the queue.
	Round int `json:"round"`
	// Releases counts the times that another submit was allowed: by a person, by a handler
	// that reported no effect, or by [WorkConfig.ReleaseAbsent].
	Releases int `json:"releases"`
	// LeaseOwner is the last holder. It outlives the lease.
	LeaseOwner     string    `json:"lease_owner,omitzero"`
	LeaseExpiresAt time.Time `json:"lease_expires_at,omitzero"`
	LeaseCount     int       `json:"lease_count"`
	// MayHaveSubmitted is true when, since the last release, some lease got the
	// permit or had no claim, a worker said so, or the gateway was restored.
	MayHaveSubmitted bool `json:"may_have_submitted"`
	// PermitGrantedAt is zero again after a release or a restore.
	PermitGrantedAt time.Time `json:"permit_granted_at,omitzero"`
	CancelRequested bool      `json:"cancel_requested"`
	// ApprovedTotalYen is a limit that a person set in place of the intent's.
	ApprovedTotalYen *int64 `json:"approved_total_yen,omitzero"`

	// KnownState is the furthest state reported for the task's order.
	KnownState State `json:"known_state,omitzero"`
	// Facts holds the latest value reported for each field.
	Facts
	// OtherOrderIDs are further orders reported for this task: duplicates.
	OtherOrderIDs []string `json:"other_order_ids,omitzero"`
	// Result is the worker's own JSON.
	Result json.RawMessage `json:"result,omitzero"`
	// Reports has one row for each state reported, oldest first.
	Reports []ReportRow `json:"reports,omitzero"`

	// WaitingFor says why a queued task has not started. Only Get sets it.
	WaitingFor *Obstacle `json:"waiting_for,omitzero"`
	// Choices are the decisions that a person may take now. Only Get sets them.
	Choices []Choice `json:"choices,omitzero"`
	// Cancellable says whether Cancel would change the task. Only Get sets it.
	Cancellable bool `json:"cancellable,omitzero"`

	// Revision rises with each of the task's events, but not with those of its
	// alerts. A decision that names it is refused if the task has moved on.
	Revision int64 `json:"revision,omitzero"`
	// ApprovedTotal is ApprovedTotalYen in any currency. For yen both are set.
	ApprovedTotal Money `json:"approved_total,omitzero"`
	// SuspectOrders are orders on the account that may be this task's. While there are
	// any, the task gets no permit, and only a person can make it failed.
	SuspectOrders []string `json:"suspect_orders,omitzero"`
	// SuspectDetails describes some or all of SuspectOrders.
	SuspectDetails []Suspect `json:"suspect_details,omitzero"`
	// ClearedOrders are the suspects that the task had at each of its releases.
	ClearedOrders []string `json:"cleared_orders,omitzero"`
	// Accepted is true when, since the last release, the shop showed its "done" page.
	Accepted bool `json:"accepted,omitzero"`
	// Shipments are the order's parcels, as last reported.
	Shipments []Shipment `json:"shipments,omitzero"`
	// Reopens counts the times that a person took back the decision ordered.
	Reopens int `json:"reopens,omitzero"`
	// RecheckOrder asks the worker to read the order again and to report its
	// state, changed or not. A person has abandoned it, perhaps without seeing it.
	RecheckOrder bool `json:"recheck_order,omitzero"`

	// Kind is [Request.Kind].
	Kind string `json:"kind,omitzero"`
	// NotBefore is the earliest start: [Request.NotBefore], or when the latest retry is due.
	NotBefore time.Time `json:"not_before,omitzero"`
	// Hold is [Request.Hold]. It stays set after the approval.
	Hold *Hold `json:"hold,omitzero"`
	// ApprovedBy and ApprovedAt say who approved the held task, and when. They are zero
	// until then.
	ApprovedBy string    `json:"approved_by,omitzero"`
	ApprovedAt time.Time `json:"approved_at,omitzero"`
	// Attempts counts the attempts that ended in a retry, towards [WorkConfig.MaxAttempts].
	// It is 0 for a task that ends at its first, and again after a person sends the task back.
	Attempts int `json:"attempts,omitzero"`
	// VerifyAt is when a stale task is due for its next look; see [WorkConfig.Verify].
	VerifyAt time.Time `json:"verify_at,omitzero"`
	// AwaitsWorker is true while the task is stale and no person has been called,
	// because a worker is expected to recover it or to look again.
	AwaitsWorker bool `json:"awaits_worker,omitzero"`

	// RedactedAt is set once the task's text is gone; see [Queue.Redact]. Intent is then {}.
	RedactedAt time.Time `json:"redacted_at,omitzero"`
}

// OrderKnown reports whether some report gave an order number, or a state from
// ordered to delivered. A cancelled order stays known.
func (t *Task) OrderKnown() bool {
	if t.SiteOrderID != "" || t.KnownState.Placed() {
		return true
	}
	for _, row := range t.Reports {
		if row.State.Placed() {
			return true
		}
	}
	return false
}

// OrderNumbers returns the task's order number, if it has one, and those of its duplicates.
func (t *Task) OrderNumbers() []string {
	if t.SiteOrderID == "" {
		return slices.Clone(t.OtherOrderIDs)
	}
	return append([]string{t.SiteOrderID}, t.OtherOrderIDs...)
}

// inDoubt reports whether a worker must look for the task's effect, and not cause it.
func (t *Task) inDoubt() bool {
	return t.MayHaveSubmitted || t.OrderKnown() || len(t.SuspectOrders) > 0
}

// Facts is what a worker says about an order and its attempt. A field that a
// report leaves out keeps its earlier value.
type Facts struct {
	SiteOrderID string    `json:"site_order_id,omitzero"`
	PayableYen  *int64    `json:"payable_yen,omitzero"`
	PayDeadline time.Time `json:"pay_deadline,omitzero"`
	OrderedAt   time.Time `json:"ordered_at,omitzero"`
	// EvidenceRef is a path on the worker's machine; the files stay there.
	EvidenceRef    string `json:"evidence_ref,omitzero"`
	EvidenceSHA256 string `json:"evidence_sha256,omitzero"`
	ErrorCode      Reason `json:"error_code,omitzero"`
	// Detail is for people. More than 4 KiB is cut.
	Detail string `json:"detail,omitzero"`
	// Payable is PayableYen in any currency. A report may give either. Of two
	// amounts in yen, PayableYen counts. In a task both are set for yen, and
	// PayableYen is otherwise nil.
	Payable Money `json:"payable,omitzero"`
}

// ReportRow is the history's row for one state.
type ReportRow struct {
	State State `json:"state"`
	Facts
	// Round is the task's round when the row was written.
	Round int `json:"round"`
	// ReportedAt is when the state was first reported in that round.
	ReportedAt time.Time `json:"reported_at"`
}

// Obstacle is what a queued task waits for.
type Obstacle struct {
	Kind ObstacleKind `json:"reason"`
	// TaskID is the task that holds the lane, for ObstacleLaneBusy.
	TaskID string `json:"task_id,omitzero"`
	// Message says the same for people.
	Message string `json:"message"`
}

// ObstacleKind names what a queued task waits for.
type ObstacleKind string

// The things that a queued task can wait for.
const (
	ObstaclePaused   ObstacleKind = "paused"
	ObstacleLaneBusy ObstacleKind = "lane_busy"
	ObstacleNoWorker ObstacleKind = "no_worker"
)

// detached returns a copy that shares no memory with what a store keeps.
func (r *Record) detached() Task {
	t := &r.Task
	out := *t
	out.Intent, out.Result = bytes.Clone(t.Intent), bytes.Clone(t.Result)
	out.Metadata, out.OtherOrderIDs = maps.Clone(t.Metadata), slices.Clone(t.OtherOrderIDs)
	out.PayableYen, out.ApprovedTotalYen = clone(t.PayableYen), clone(t.ApprovedTotalYen)
	out.Settlement, out.Hold, out.AwaitsWorker = r.settlement(), clone(t.Hold), r.awaitsWorker()
	out.SuspectOrders, out.ClearedOrders = slices.Clone(t.SuspectOrders), slices.Clone(t.ClearedOrders)
	out.SuspectDetails, out.Shipments = cloneSuspects(t.SuspectDetails), slices.Clone(t.Shipments)
	out.Reports = slices.Clone(t.Reports)
	for i := range out.Reports {
		out.Reports[i].PayableYen = clone(out.Reports[i].PayableYen)
	}
	return out
}

func clone[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}
