package orderqueue

import (
	"encoding/json"
	"time"
)

// AnyAccount is declared by a worker that can act for every account.
const AnyAccount = "*"

// LeaseRequest asks for a task. The request alone says what the worker may
// take; its registration does not.
type LeaseRequest struct {
	WorkerID string
	// ClaimID is a random id that the worker keeps until the task is done.
	// Repeating the call with it returns the same live lease. A lease without a
	// claim gets no permit, and counts as one that may have submitted.
	ClaimID string
	// Site limits the request to one site.
	Site string
	// Account is the worker's account, or AnyAccount.
	Account string
	// Mode is the worker's mode. Only a worker that declares one gets dry runs.
	Mode Mode
	// Wait is how long to wait for a task. It is cut to [Config.MaxWait].
	Wait time.Duration
	// Recover also asks for stale tasks, which come before queued ones. It needs
	// a ClaimID. The worker must look for an earlier holder's order first, and a
	// task that may have been submitted gets no permit. A task is recovered at
	// most 5 times.
	Recover bool
	// CannotVerify limits Recover to tasks that cannot have been submitted. It is
	// for a worker that has no way to look for an earlier holder's order.
	CannotVerify bool
	// Verify also asks for stale tasks whose [Task.VerifyAt] has come. It needs a
	// ClaimID. The worker answers with the effect that it found, or a [Report.Look].
	Verify bool
}

// Lease is a task in a worker's hands.
type Lease struct {
	Task
	// TTLSeconds is how long a renewal or a grant keeps the lease alive.
	TTLSeconds float64 `json:"lease_ttl_seconds"`
	// Scope is the gateway's.
	Scope Scope `json:"scope,omitzero"`
}

// TTL returns TTLSeconds as a duration.
func (l *Lease) TTL() time.Duration { return time.Duration(l.TTLSeconds * float64(time.Second)) }

// Claim names one lease of one task.
type Claim struct {
	TaskID   string `json:"task_id,omitzero"`
	WorkerID string `json:"worker_id"`
	// ClaimID tells an old lease from a new one. Without it, only the worker's
	// id is checked.
	ClaimID string `json:"claim_id,omitzero"`
}

// Renewal answers a renew.
type Renewal struct {
	LeaseExpiresAt  time.Time `json:"lease_expires_at"`
	CancelRequested bool      `json:"cancel_requested"`
}

// PermitRequest asks for leave to do the irreversible step.
type PermitRequest struct {
	Claim
	// RequestID must live only in the worker's memory: the same id gets the same
	// grant, so a process that stored it could press again after a restart.
	RequestID string `json:"request_id"`
	// Kind must be the task's, so that a worker cannot run a kind that it does not know.
	Kind string `json:"kind,omitzero" wire:"sparse"`
}

// Grant is the permit. It also renews the lease.
type Grant struct {
	GrantedAt      time.Time `json:"granted_at"`
	LeaseExpiresAt time.Time `json:"lease_expires_at"`
}

// Report tells the gateway what happened. It is safe to repeat, and is kept
// even when its lease is over.
type Report struct {
	Claim
	// State may be left out beside an Outcome.
	State State `json:"state,omitzero"`
	// Outcome is StatusSucceeded, StatusFailed or StatusNeedsHuman, and makes
	// the report final.
	Outcome Status `json:"outcome,omitzero"`
	// Terminal makes the report final, with the outcome that State implies.
	Terminal bool `json:"terminal,omitzero"`
	// NoOrder states that this lease placed no order and never will.
	NoOrder bool `json:"no_order,omitzero"`
	// Account is the reporting worker's account.
	Account string `json:"account,omitzero"`
	Facts
	// Result is any JSON value of at most 256 KiB, kept for the caller.
	Result json.RawMessage `json:"result,omitzero"`

	// SuspectOrders replaces the task's list: nil keeps it, and an empty one
	// empties it. An earlier holder can only add to it. The first 100 are kept.
	SuspectOrders []string `json:"suspect_orders,omitzero" wire:"sparse"`
	// SuspectDetails goes with SuspectOrders, and describes some or all of them.
	SuspectDetails []Suspect `json:"suspect_details,omitzero" wire:"sparse"`
	// Accepted says that the shop showed its "done" page. It implies MayHaveSubmitted.
	Accepted bool `json:"accepted,omitzero" wire:"sparse"`
	// MayHaveSubmitted raises the task's flag. False changes nothing.
	MayHaveSubmitted bool `json:"may_have_submitted,omitzero" wire:"sparse"`
	// Shipments replaces the task's list, unless it is nil. The first 50 are kept.
	Shipments []Shipment `json:"shipments,omitzero" wire:"sparse"`
	// Reopens is [Task.Reopens] as the worker last saw it. It tells a new report
	// of an order number that a person took back from an old one.
	Reopens int `json:"reopens,omitzero" wire:"sparse"`

	// Retry sends the task back, and spends one of its MaxAttempts (10 by
	// default). GiveBack does so and spends none. Each needs a ClaimID, NoOrder,
	// and the Outcome failed or needs_human for a gateway that does not know it.
	Retry    bool `json:"retry,omitzero" wire:"sparse"`
	GiveBack bool `json:"give_back,omitzero" wire:"sparse"`
	// AfterSeconds is how long the task is then scheduled: ten years at most.
	AfterSeconds float64 `json:"after_seconds,omitzero" wire:"sparse"`
	MaxAttempts  int     `json:"max_attempts,omitzero" wire:"sparse"`
	// Look says that the worker did not find the effect of a task in doubt. It
	// needs a ClaimID and the Outcome needs_human, which the gateway puts off
	// until a second look.
	Look Look `json:"look,omitzero" wire:"sparse"`
	// ReleaseAbsent asks that LookAbsent, at the second look, be a release and a Retry.
	ReleaseAbsent bool `json:"release_absent,omitzero" wire:"sparse"`
	// StepTaken says, in a final report, that this lease had the permit and used it.
	// It matters only if the gateway has lost or released that permit. Doubt then
	// raises the task's flag, and a second permit raises AlertDuplicateOrder.
	StepTaken bool `json:"step_taken,omitzero" wire:"sparse"`
	// StepSkipped raises AlertStepSkipped.
	StepSkipped bool `json:"step_skipped,omitzero" wire:"sparse"`
}

// Look is what came of looking for a task's effect, when it was not found.
type Look string

// The ways not to find an effect.
const (
	// LookAbsent means that the other system answered, and does not have it.
	LookAbsent Look = "absent"
	// LookUnsure means that there was no clear answer.
	LookUnsure Look = "unsure"
	// LookSkipped leaves the look to another worker, and counts as a recovery.
	LookSkipped Look = "skipped"
)

// The actors that the log names for a release that no person decided.
const (
	ActorHandler       = "policy:handler"
	ActorReleaseAbsent = "policy:release_absent"
)

// Ack answers a report.
type Ack struct {
	Status Status `json:"status"`
	// Late is true when the report's lease was over.
	Late bool `json:"late"`
}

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

// Pause stops new leases.
type Pause struct {
	// Account is empty for a pause of the whole gateway.
	Account string    `json:"account,omitzero"`
	Since   time.Time `json:"since"`
}

// Registration describes a worker. It is safe to repeat, and replaces the one
// before it, except that an empty Name keeps the old name.
type Registration struct {
	WorkerID string   `json:"worker_id"`
	Name     string   `json:"name,omitzero"`
	Sites    []string `json:"sites,omitzero"`
	Account  string   `json:"account,omitzero"`
	Mode     Mode     `json:"mode,omitzero"`
	Version  string   `json:"version,omitzero"`
	// NotReady is why the worker takes no tasks, or empty.
	NotReady string `json:"not_ready,omitzero"`
}

// Worker is a worker as the gateway last saw it.
type Worker struct {
	Registration
	LastSeenAt time.Time `json:"last_seen_at"`
	// LastSeenSeconds and Offline are worked out at each read.
	LastSeenSeconds float64 `json:"last_seen_seconds"`
	Offline         bool    `json:"offline"`
	// SignedOff is true from [Queue.SignOff] until the worker's next call. It is
	// then Offline too, with no alert.
	SignedOff bool `json:"signed_off,omitzero"`
}

// WorkerTaskFilter selects the tasks of a registered worker's account and sites.
type WorkerTaskFilter struct {
	WorkerID string
	// Since selects ended tasks by their last change; the default is a week ago.
	// Open tasks are always listed: those without an outcome, those that need a
	// person, and those whose order is on its way.
	Since time.Time
	// Leased leaves out the tasks that no worker can have held yet.
	Leased bool
	// ChangedAfter is a [Lease.Bookmark]. It leaves out the tasks, open or not, that
	// have not changed since that lease was given. It only saves time: a gateway
	// ignores it if it is older than this field, or its log lacks that lease, or the
	// lease is long ago.
	ChangedAfter string
	// MaxBytes is as in [Filter].
	MaxBytes int
	Paging
}

// Health is the gateway's state at a glance.
type Health struct {
	// Status is HealthDegraded while any alert is open.
	Status HealthStatus `json:"status"`
	Queued int          `json:"queued"`
	// Alerts holds the newest 50 open alerts, and OpenAlerts counts them all.
	Alerts     []Alert `json:"alerts"`
	OpenAlerts int     `json:"open_alerts"`

	// The rest is detail that HTTP gives only for a token.
	Tasks          map[Status]int `json:"tasks,omitzero"`
	OldestQueuedAt time.Time      `json:"oldest_queued_at,omitzero"`
	Active         []ActiveTask   `json:"active,omitzero"`
	Workers        []Worker       `json:"workers,omitzero"`
	Pauses         []Pause        `json:"pauses,omitzero"`
	// WorkersLeftOut counts the offline workers that are not in Workers, which has
	// all that are online and the 50 others that were last heard from.
	WorkersLeftOut int `json:"workers_left_out,omitzero"`
}

// HealthStatus is ok or degraded.
type HealthStatus string

// The two healths.
const (
	HealthOK       HealthStatus = "ok"
	HealthDegraded HealthStatus = "degraded"
)

// ActiveTask is a leased or running task, in brief.
type ActiveTask struct {
	TaskID         string    `json:"task_id"`
	Site           string    `json:"site"`
	Account        string    `json:"account,omitzero"`
	WorkerID       string    `json:"worker_id"`
	LeaseExpiresAt time.Time `json:"lease_expires_at"`
	// Handover is true while a reclaim waits for its worker's next poll.
	Handover bool `json:"handover,omitzero"`
}
