package accountquery

import (
	"encoding/json"
	"time"
)

// Kind names what a query asks for.
type Kind string

// The kinds that the worker of package trading answers. [Config.Kinds] can name others.
const (
	KindOrderList   Kind = "order_list"
	KindOrderDetail Kind = "order_detail"
	KindItemDetail  Kind = "item_detail"
)

// DefaultKinds lists the kinds that a channel accepts unless it is told otherwise.
func DefaultKinds() []Kind { return []Kind{KindOrderList, KindOrderDetail, KindItemDetail} }

// Status says who has a query and whether it is done.
type Status string

// The statuses.
const (
	StatusQueued    Status = "queued"
	StatusLeased    Status = "leased"
	StatusSucceeded Status = "succeeded"
	StatusFailed    Status = "failed"
	StatusExpired   Status = "expired"
)

// Statuses lists every status, in the order of a query's life.
func Statuses() []Status {
	return []Status{StatusQueued, StatusLeased, StatusSucceeded, StatusFailed, StatusExpired}
}

// Ended reports whether the query will never change again.
func (s Status) Ended() bool { return s == StatusSucceeded || s == StatusFailed || s == StatusExpired }

// Request asks for a query.
type Request struct {
	// ID makes the submit safe to repeat: 1 to 128 of A-Z a-z 0-9 . _ : -,
	// starting with a letter or digit. If empty, one is made.
	ID string `json:"query_id,omitzero"`
	// Site names the shop to read. Required.
	Site string `json:"site"`
	// Kind is one of [Config.Kinds].
	Kind Kind `json:"kind"`
	// Params is a JSON object of at most 64 KiB, or empty. Only the worker reads it.
	Params json.RawMessage `json:"params,omitzero"`
	// Account limits the query to workers that declare it.
	Account string `json:"account,omitzero"`
}

// Receipt answers a submit.
type Receipt struct {
	Query
	// Created is false when the query existed already.
	Created bool `json:"created"`
}

// Query is one read of an account, as the gateway knows it.
type Query struct {
	ID string `json:"query_id"`
	// Seq grows with each submit, and orders leases and lists.
	Seq       int64           `json:"seq"`
	Site      string          `json:"site"`
	Kind      Kind            `json:"kind"`
	Params    json.RawMessage `json:"params"`
	Account   string          `json:"account,omitzero"`
	CreatedAt time.Time       `json:"created_at"`
	// ExpiresAt is when the query expires, unless it has ended.
	ExpiresAt time.Time `json:"expires_at"`

	Status    Status    `json:"status"`
	UpdatedAt time.Time `json:"updated_at"`
	// Attempts counts the leases.
	Attempts int `json:"attempts"`
	// LeaseOwner is the last holder. It outlives the lease.
	LeaseOwner string `json:"lease_owner,omitzero"`
	// LeaseExpiresAt is set while the query is leased, and is never after ExpiresAt.
	LeaseExpiresAt time.Time `json:"lease_expires_at,omitzero"`

	// Result is the worker's own JSON. Lists leave it out, as it can be large.
	Result json.RawMessage `json:"result"`
	// ErrorCode and ErrorMessage say why a query failed or expired.
	ErrorCode    Reason `json:"error_code,omitzero"`
	ErrorMessage string `json:"error_message,omitzero"`
}

// AnyAccount is declared by a worker that can read every account.
const AnyAccount = "*"

// LeaseRequest asks for a query.
type LeaseRequest struct {
	WorkerID string
	// Site limits the request to one site.
	Site string
	// Account is the worker's account, or AnyAccount. Any worker may take a
	// query that names none.
	Account string
	// Kinds limits the request to these, so that other kinds are left to the
	// workers that know them.
	Kinds []Kind
	// Wait is how long to wait for a query. It is cut to [Config.MaxWait].
	Wait time.Duration
}

// Lease is a query in a worker's hands. It cannot be renewed.
type Lease struct {
	Query
	// Attempt tells this lease from the query's others. It counts from 1.
	Attempt int `json:"attempt"`
	// TTLSeconds is how long the lease lasts, for a worker whose clock differs.
	TTLSeconds float64 `json:"lease_ttl_seconds"`
	// MaxResultBytes is the largest result that the channel takes.
	MaxResultBytes int `json:"result_max_bytes"`
}

// TTL returns TTLSeconds as a duration.
func (l *Lease) TTL() time.Duration { return time.Duration(l.TTLSeconds * float64(time.Second)) }

// Answer ends a query. A failure is final too: the caller may submit a new query.
type Answer struct {
	QueryID  string `json:"query_id,omitzero"`
	WorkerID string `json:"worker_id"`
	// Attempt is the lease's. Without it, only the worker's id is checked.
	Attempt int  `json:"attempt,omitzero"`
	Success bool `json:"success"`
	// Result is any JSON value of at most [Config.MaxResultBytes] and 32 levels.
	Result json.RawMessage `json:"result,omitzero"`
	// ErrorCode and ErrorMessage go with a failure. More than 4 KiB of message is cut.
	ErrorCode    Reason `json:"error_code,omitzero"`
	ErrorMessage string `json:"error_message,omitzero"`
}

// Filter selects queries. A zero field selects all.
type Filter struct {
	Status  Status
	Kind    Kind
	Site    string
	Account string
	// Limit is 50 by default and 500 at most.
	Limit  int
	Offset int
}

// Page is a part of a list, newest first.
type Page struct {
	Items []Query `json:"items"`
	// Total counts all that match the filter, whatever the paging.
	Total int `json:"total"`
}
