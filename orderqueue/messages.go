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
	// SkipInDoubt limits Recover to tasks that cannot have been submitted. It is
	// for a worker that has no way to look for an earlier holder's order, and
	// so does not go with DueLooks.
	SkipInDoubt bool
	// DueLooks also asks for stale tasks whose [Task.VerifyAt] has come. It needs a
	// ClaimID. The worker answers with the effect that it found, or a [Report.Look].
	DueLooks bool
}

// Lease is a task that a worker holds.
type Lease struct {
	Task
	// TTLSeconds is how long a renewal or a grant keeps the lease alive.
	TTLSeconds float64 `json:"lease_ttl_seconds"`
	// Scope is the gateway's [Config.Scope]. It is empty from an older gateway.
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

// PermitRequest asks for permission to take the irreversible step.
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
	// MayHaveSubmitted sets [Task.MayHaveSubmitted]. False changes nothing.
	MayHaveSubmitted bool `json:"may_have_submitted,omitzero" wire:"sparse"`
	// Shipments replaces the task's list, unless it is nil. The first 50 are kept.
	Shipments []Shipment `json:"shipments,omitzero" wire:"sparse"`
	// Reopens is [Task.Reopens] as the worker last saw it. If a person has reopened the
	// task since, the order number that they took back is ignored in this report.
	Reopens int `json:"reopens,omitzero" wire:"sparse"`

	// Retry requeues the task, and uses one of its MaxAttempts (10 by default). GiveBack
	// requeues it and uses none. Each needs a ClaimID and NoOrder. Each also needs the
	// Outcome failed or needs_human, which an older gateway applies instead.
	Retry    bool `json:"retry,omitzero" wire:"sparse"`
	GiveBack bool `json:"give_back,omitzero" wire:"sparse"`
	// AfterSeconds is how long the requeued task waits: ten years at most.
	AfterSeconds float64 `json:"after_seconds,omitzero" wire:"sparse"`
	// MaxAttempts is the limit for Retry and ReleaseAbsent.
	MaxAttempts int `json:"max_attempts,omitzero" wire:"sparse"`
	// Look says that the worker did not find the effect of a task in doubt. It needs a
	// ClaimID and the Outcome needs_human, which the gateway delays until a second look.
	Look Look `json:"look,omitzero" wire:"sparse"`
	// ReleaseAbsent asks the gateway to release and retry the task if this is the second
	// look and Look is LookAbsent.
	ReleaseAbsent bool `json:"release_absent,omitzero" wire:"sparse"`
	// StepTaken says, in a final report, that this lease had the permit and used it. It
	// matters only if the gateway has lost or released that permit. An unsure outcome then
	// sets [Task.MayHaveSubmitted]. If another lease had a permit too, it raises
	// AlertDuplicateOrder.
	StepTaken bool `json:"step_taken,omitzero" wire:"sparse"`
	// StepSkipped raises AlertStepSkipped.
	StepSkipped bool `json:"step_skipped,omitzero" wire:"sparse"`
}

// Look is the result of a look that did not find a task's effect. A look is a worker's
// check, in the other system, of a task in doubt; see [WorkConfig.Verify].
type Look string

// The results of a look.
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
	// SignedOff is true from [Queue.SignOff] until the worker's next call. A worker that
	// has signed off is Offline, but raises no alert.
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
