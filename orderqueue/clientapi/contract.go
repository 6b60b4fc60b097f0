package clientapi

import (
	"context"
	"encoding/json"
	"time"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/orderqueue"
)

// Prefix is the path that the four routes begin with.
const Prefix = "/api/v1/client"

// KindCollect is the kind of account query that a client gets as a collect task.
// Add it to the channel's Config.Kinds.
const KindCollect accountquery.Kind = "collect"

const (
	registrationPath = Prefix + "/registration"
	claimPath        = Prefix + "/tasks/claim"
	resultPath       = Prefix + "/tasks/{id}/result"
	failurePath      = Prefix + "/tasks/{id}/failure"

	clientIDHeader  = "X-Client-Id"
	requestIDHeader = "X-Request-Id"
	keyHeader       = "Idempotency-Key"
)

// Gateway is the four calls, as one client makes them. [NewClient] and
// [Mock.Client] each give one. A refusal is an [*Error]. After any other error
// the call may have had its effect: repeat it with the same arguments.
type Gateway interface {
	// Register describes the client. It never touches a task.
	Register(ctx context.Context, profile Profile) (Registration, error)
	// Claim returns one task, or nil if there is nothing to do. Use a new requestID
	// for each claim. Repeating one returns the same task while the client still
	// has it, and never a second task.
	Claim(ctx context.Context, requestID string, profile Profile) (*Task, error)
	// SubmitResult hands in a finished task. The same key with the same content
	// gets the same receipt, and with other content [CodeIdempotencyConflict].
	SubmitResult(ctx context.Context, taskID, key string, result Result) (Receipt, error)
	// SubmitFailure is SubmitResult for a task that was not finished.
	SubmitFailure(ctx context.Context, taskID, key string, failure Failure) (Receipt, error)
}

// TaskType says what a task asks for.
type TaskType string

// The types of task.
const (
	// TypeCollect reads an item's page, and changes nothing.
	TypeCollect TaskType = "collect"
	// TypePurchase places an order, and does not pay.
	TypePurchase TaskType = "purchase"
)

// Profile is what a client says about itself when it registers or claims.
type Profile struct {
	Client Identity `json:"client"`
	// SupportedTypes are the tasks that it takes. Required.
	SupportedTypes []TaskType   `json:"supported_types"`
	Device         Device       `json:"device"`
	Capabilities   Capabilities `json:"capabilities"`
}

// Identity is how people know a client.
type Identity struct {
	// Name has at most 50 characters. An empty one keeps the old name, and a
	// claim gives a name only to a client that has none.
	Name string `json:"name,omitzero"`
}

// Device is the phone that a client drives.
type Device struct {
	Address  string `json:"address,omitzero"`
	Platform string `json:"platform,omitzero"`
	// Package names the shop's app.
	Package string `json:"pdd_package,omitzero"`
}

// Capabilities limit the tasks that a client gets.
type Capabilities struct {
	// PurchaseMode is dry_run by default. Only a live client gets live tasks.
	PurchaseMode orderqueue.Mode `json:"purchase_mode,omitzero"`
	// SchemaVersions limit nothing, and are only shown in the list of workers.
	SchemaVersions []int `json:"schema_versions,omitzero"`
}

// Registration answers a registration.
type Registration struct {
	Registered   bool      `json:"registered"`
	ClientID     string    `json:"client_id"`
	RegisteredAt time.Time `json:"registered_at"`
}

// Task is a task as a client gets it.
type Task struct {
	// ID is opaque: send it back as it came.
	ID   string          `json:"id"`
	Type TaskType        `json:"type"`
	Mode orderqueue.Mode `json:"execution_mode"`
	// Version rises each time that the task is handed out. Send it back as TaskVersion.
	Version  int `json:"version"`
	Priority int `json:"priority"`
	// Payload is the order's intent, or the query's params. A purchase's has goods_id,
	// goods_url, options, quantity and max_price_cent.
	Payload   json.RawMessage `json:"payload"`
	CreatedAt time.Time       `json:"created_at"`
	UpdatedAt time.Time       `json:"updated_at"`
}

type claimAnswer struct {
	Task *Task `json:"task"`
}

// Result is a finished task.
type Result struct {
	TaskVersion int       `json:"task_version"`
	AttemptID   string    `json:"attempt_id"`
	Type        TaskType  `json:"result_type"`
	CompletedAt time.Time `json:"completed_at"`
	// Data is the JSON object that a collect task read.
	Data json.RawMessage `json:"pdd_data,omitzero"`
	// Purchase is what a purchase task did.
	Purchase *Purchase `json:"purchase,omitzero"`
}

// Purchase is what a client did at the shop. A live purchase succeeds only with
// the mode live, OrderSubmitted, no PaymentAttempted, the PaymentStatus "unpaid",
// the MatchStatus "matched", a number, a time, and no total above the payload's
// max_price_cent. Anything less needs a person.
type Purchase struct {
	Mode             orderqueue.Mode `json:"mode"`
	OrderSubmitted   bool            `json:"order_submitted"`
	PaymentAttempted bool            `json:"payment_attempted"`
	PaymentStatus    string          `json:"payment_status,omitzero"`
	MatchStatus      string          `json:"match_status,omitzero"`
	OrderNumber      string          `json:"order_no,omitzero"`
	OrderedAt        time.Time       `json:"ordered_at,omitzero"`
	// TotalCents is the order's total in CNY cents, if it is known.
	TotalCents *int64 `json:"total_price_cent,omitzero"`
}

// FailureStatus says how a task ended without a result.
type FailureStatus string

// The statuses of a failure. For a purchase, the first two call a person, and the
// last two state that no order was placed. For a live purchase, those too call a person
// if Cause.Step is "reconcile_order" or TaskVersion is 0. None hands the task out again.
const (
	FailureRetryWait    FailureStatus = "retry_wait"
	FailureManualReview FailureStatus = "manual_review"
	FailureFailed       FailureStatus = "failed"
	FailureCancelled    FailureStatus = "cancelled"
)

// Failure is a task that was not finished.
type Failure struct {
	TaskVersion int           `json:"task_version"`
	AttemptID   string        `json:"attempt_id"`
	Status      FailureStatus `json:"status"`
	Cause       Cause         `json:"error"`
	Diagnostics Diagnostics   `json:"diagnostics,omitzero"`
	ReportedAt  time.Time     `json:"reported_at"`
}

// Cause is why a task failed, in the client's own terms.
type Cause struct {
	Code      string `json:"code"`
	Message   string `json:"message"`
	Retryable bool   `json:"retryable"`
	Step      string `json:"step,omitzero"`
}

// Diagnostics point to files that stay on the client's machine.
type Diagnostics struct {
	ArtifactIDs []string `json:"artifact_ids,omitzero"`
}

// Receipt says that a submission is stored. It does not say that the task succeeded.
type Receipt struct {
	Accepted bool   `json:"accepted"`
	ResultID string `json:"result_id"`
	// TaskStatus is given for a failure: the status of the task or query just after it.
	TaskStatus string    `json:"task_status,omitzero"`
	AcceptedAt time.Time `json:"accepted_at"`
}

// Submission is a result or a failure as it is kept.
type Submission struct {
	ResultID string
	ClientID string
	Key      string
	// IsFailure tells whether Body is a [Failure] or a [Result].
	IsFailure bool
	// Body is the JSON that the client sent, with the fields that we do not know.
	Body       json.RawMessage
	AcceptedAt time.Time
}
