package orderqueue

import (
	"encoding/json"
	"time"
)

// Event is one entry of the log: the audit trail, the feed and the webhooks' outbox.
type Event struct {
	// Seq grows in the order of commit, so a reader that follows it misses nothing.
	Seq    int64     `json:"seq"`
	Type   EventType `json:"type"`
	TaskID string    `json:"task_id,omitzero"`
	At     time.Time `json:"at"`
	Data   EventData `json:"data"`
}

// EventType names what happened.
type EventType string

// The types of event. A report that ends a lease has the type of the new status,
// in place of EventReported. Renewals and heartbeats are not logged.
const (
	EventSubmitted       EventType = "task.submitted"
	EventLeased          EventType = "task.leased"
	EventReclaimed       EventType = "task.reclaimed"
	EventPermitted       EventType = "task.permitted"
	EventReported        EventType = "task.reported"
	EventCancelRequested EventType = "task.cancel_requested"
	EventResolved        EventType = "task.resolved"
	EventRequeued        EventType = "task.requeued"
	EventStale           EventType = "task.stale"
	EventNeedsHuman      EventType = "task.needs_human"
	EventSucceeded       EventType = "task.succeeded"
	EventRehearsed       EventType = "task.rehearsed"
	EventFailed          EventType = "task.failed"
	EventCancelled       EventType = "task.cancelled"
	EventExpired         EventType = "task.expired"
	EventAlertRaised     EventType = "alert.raised"
	EventAlertClosed     EventType = "alert.closed"
	EventPaused          EventType = "queue.paused"
	EventResumed         EventType = "queue.resumed"
	EventRestored        EventType = "queue.restored"

	EventHeld      EventType = "task.held"
	EventApproved  EventType = "task.approved"
	EventScheduled EventType = "task.scheduled"
	// EventDue is logged when a scheduled task becomes queued.
	EventDue EventType = "task.due"
	// EventRedacted asks a reader to drop its own copies of the task's text.
	EventRedacted EventType = "task.redacted"
)

// EventTypes lists every type of event.
func EventTypes() []EventType {
	return []EventType{
		EventSubmitted, EventLeased, EventReclaimed, EventPermitted, EventReported,
		EventCancelRequested, EventResolved, EventRequeued, EventStale, EventNeedsHuman,
		EventSucceeded, EventRehearsed, EventFailed, EventCancelled, EventExpired,
		EventAlertRaised, EventAlertClosed, EventPaused, EventResumed, EventRestored,
		EventHeld, EventApproved, EventScheduled, EventDue, EventRedacted,
	}
}

// EventData holds the parts that apply to an event's type.
type EventData struct {
	// Task is the task just after the event.
	Task *Summary `json:"task,omitzero"`
	// Report is the report as it came, without its claim id.
	Report *Report `json:"report,omitzero"`
	// Late is true when the report's lease was over.
	Late       bool        `json:"late,omitzero"`
	Resolution *Resolution `json:"resolution,omitzero"`
	Alert      *Alert      `json:"alert,omitzero"`
	Pause      *Pause      `json:"pause,omitzero"`
	// Cancellation is set when a cancel named its actor.
	Cancellation *Cancellation `json:"cancellation,omitzero"`
	Approval     *Approval     `json:"approval,omitzero"`
	// RedactedBy is the actor of a redaction that named one.
	RedactedBy string `json:"redacted_by,omitzero"`
}

// Summary is a task without its intent and its history.
type Summary struct {
	ID               string            `json:"task_id"`
	Site             string            `json:"site"`
	Account          string            `json:"account,omitzero"`
	Mode             Mode              `json:"mode"`
	Status           Status            `json:"status"`
	Round            int               `json:"round,omitzero"`
	LeaseOwner       string            `json:"lease_owner,omitzero"`
	LeaseCount       int               `json:"lease_count,omitzero"`
	MayHaveSubmitted bool              `json:"may_have_submitted,omitzero"`
	KnownState       State             `json:"known_state,omitzero"`
	SiteOrderID      string            `json:"site_order_id,omitzero"`
	PayableYen       *int64            `json:"payable_yen,omitzero"`
	ErrorCode        Reason            `json:"error_code,omitzero"`
	Detail           string            `json:"detail,omitzero"`
	Settlement       *Settlement       `json:"settlement,omitzero"`
	Metadata         map[string]string `json:"metadata,omitzero"`
	Result           json.RawMessage   `json:"result,omitzero"`
	Revision         int64             `json:"revision,omitzero"`
	Payable          Money             `json:"payable,omitzero"`
	SuspectOrders    []string          `json:"suspect_orders,omitzero"`
	Accepted         bool              `json:"accepted,omitzero"`
	Shipments        []Shipment        `json:"shipments,omitzero"`
	Kind             string            `json:"kind,omitzero"`
	NotBefore        time.Time         `json:"not_before,omitzero"`
	Hold             *Hold             `json:"hold,omitzero"`
	Attempts         int               `json:"attempts,omitzero"`
	AwaitsWorker     bool              `json:"awaits_worker,omitzero"`
}

func (r *Record) summary() *Summary {
	return &Summary{
		ID: r.ID, Site: r.Site, Account: r.Account, Mode: r.Mode, Status: r.Status, Round: r.Round,
		LeaseOwner: r.LeaseOwner, LeaseCount: r.LeaseCount, MayHaveSubmitted: r.MayHaveSubmitted,
		KnownState: r.KnownState, SiteOrderID: r.SiteOrderID, PayableYen: r.PayableYen,
		ErrorCode: r.ErrorCode, Detail: r.Detail,
		Settlement: r.settlement(), Metadata: r.Metadata, Result: r.Result,
		Revision: r.Revision, Payable: r.Payable, SuspectOrders: r.SuspectOrders, Accepted: r.Accepted, Shipments: r.Shipments,
		Kind: r.Kind, NotBefore: r.NotBefore, Hold: r.Hold, Attempts: r.Attempts, AwaitsWorker: r.awaitsWorker(),
	}
}

// EventFilter selects events, oldest first.
type EventFilter struct {
	// After is the Seq of the last event that the reader has.
	After int64
	// Limit is 50 by default and 500 at most.
	Limit  int
	TaskID string
	// Wait is how long to wait if there is no event yet. It is cut to
	// [Config.MaxWait]. Stores ignore it.
	Wait time.Duration
	// MaxBytes, unless it is 0, ends the page early, with the event that brings it to
	// about this size. Only an empty page is then the end of the log. A store or
	// an older gateway may ignore it.
	MaxBytes int
	// SkipPruned reads the events that are left, where some that the reader lacks
	// have been pruned. Without it, that is [ErrEventsPruned], except for a reader
	// of one task who starts at 0. Stores ignore it.
	SkipPruned bool
}

// EventPage is a part of the log.
type EventPage struct {
	Items []Event `json:"items"`
	// Next is the After for the next call.
	Next int64 `json:"next"`
	// PrunedThrough is set when pruned events were skipped: some up to this Seq
	// are missing.
	PrunedThrough int64 `json:"pruned_through,omitzero" wire:"sparse"`
}
