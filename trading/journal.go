package trading

import (
	"context"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/protocol"
)

// Journal is the worker's own durable record, and the authority on what it did.
// It keeps no rules. Package journal has one on SQLite, and package tradingtest
// has one in memory and checks any other.
//
// Records gain fields from version to version, so keep each one whole with
// encoding/json, and copy out only what you search by. A Journal must be safe
// for concurrent use, and must keep a second process from writing to it.
type Journal interface {
	// Header returns the zero Header until one has been committed.
	Header(ctx context.Context) (Header, error)

	// Entry returns a task's entry, and whether there is one.
	Entry(ctx context.Context, taskID string) (Entry, bool, error)

	// Entries returns, ordered by task id, every entry that is Open and every one
	// whose UpdatedAt is not before since.
	Entries(ctx context.Context, since time.Time) ([]Entry, error)

	// Transitions returns a task's transitions, ordered by Seq.
	Transitions(ctx context.Context, taskID string) ([]Transition, error)

	// Outbox returns every message, parked or not, ordered by Seq.
	Outbox(ctx context.Context) ([]Message, error)

	// Orphans returns every orphan, ordered by order number.
	Orphans(ctx context.Context) ([]Orphan, error)

	// Commit applies all of the change or none of it, and returns nil only once
	// the change would survive a power cut.
	Commit(ctx context.Context, change Change) error
}

// Change is one transaction. Each record replaces the one with the same key, so
// a change is safe to repeat.
type Change struct {
	// Header is nil when it has not changed.
	Header *Header
	// Entries are keyed by TaskID.
	Entries []Entry
	// Transitions are keyed by TaskID and Seq.
	Transitions []Transition
	// Messages are keyed by Seq.
	Messages []Message
	// Delivered lists the Seq of messages to delete, after Messages are stored.
	// One that is not there is no error.
	Delivered []int64
	// Orphans are keyed by Order.Number.
	Orphans []Orphan
}

// Header is what the journal holds about the worker as a whole.
type Header struct {
	// Site and Account bind the journal to one account, from StartedAt on.
	Site      string    `json:"site"`
	Account   string    `json:"account"`
	StartedAt time.Time `json:"started_at,omitzero"`
	// ClaimID is saved before the lease call that carries it, so that a restart
	// gets the same lease back.
	ClaimID string `json:"claim_id,omitzero"`
	// CartLine and MoreCartLines are the lines that the worker put in the cart, or
	// was about to, for the task CartTask. They are the only ones that it ever removes.
	CartLine *Line  `json:"cart_line,omitzero"`
	CartTask string `json:"cart_task,omitzero"`
	// LastMessage is the Seq of the newest message.
	LastMessage int64 `json:"last_message,omitzero"`
	// NotReady is why the worker last took no tasks, or empty.
	NotReady string `json:"not_ready,omitzero"`
	// PressedAt is the time of the newest marker.
	PressedAt time.Time `json:"pressed_at,omitzero"`
	// RefusedYen is RefusedTotal if that is in yen.
	RefusedYen int64     `json:"refused_yen,omitzero"`
	RefusedAt  time.Time `json:"refused_at,omitzero"`
	// ScannedAt is when an orphan scan last saw the whole of its part of the history.
	ScannedAt time.Time `json:"scanned_at,omitzero"`
	// Reads counts today's reads of the site.
	Reads Reads `json:"reads,omitzero"`
	// Jobs holds the schedules of the periodic jobs.
	Jobs []Routine `json:"jobs,omitzero"`

	// MoreCartLines are the worker's cart lines after CartLine.
	MoreCartLines []Line `json:"more_cart_lines,omitzero"`
	// CartUnread is true from the add of the last of those lines until the cart has
	// been read. Until then, the shop's form of that line is not known.
	CartUnread bool `json:"cart_unread,omitzero"`
	// RefusedTotal is the total that the daily limit last stopped, at RefusedAt.
	RefusedTotal orderqueue.Money `json:"refused,omitzero"`
}

// Reads is the state of the read quota and of the back-off.
type Reads struct {
	// Day is the date that the counts are for, as 2006-01-02.
	Day        string `json:"day"`
	Total      int    `json:"total"`
	Background int    `json:"background"`
	// HeldUntil is when the back-off after a 429 or 503 ends.
	HeldUntil time.Time `json:"held_until,omitzero"`
}

// Routine is a periodic job's schedule, and how its last runs went; see [protocol.Routine].
type Routine = protocol.Routine

// Transition is one step in a task's history. Those with evidence make up the
// evidence index.
type Transition struct {
	TaskID string `json:"task_id"`
	// Seq counts a task's transitions from 1.
	Seq  int       `json:"seq"`
	At   time.Time `json:"at"`
	Step string    `json:"step"`
	// State is the order's state after the step.
	State orderqueue.State `json:"state,omitzero"`
	Note  string           `json:"note,omitzero"`
	// Evidence is zero for a step that showed no page.
	Evidence evidence.Record `json:"evidence,omitzero"`
}

// Message is a report or an alert on its way to the gateway.
type Message struct {
	// Seq orders the outbox. The worker assigns it.
	Seq int64 `json:"seq"`
	// TaskID is empty for an alert that concerns no task.
	TaskID string    `json:"task_id,omitzero"`
	At     time.Time `json:"at"`
	// Exactly one of Report and Notice is set.
	Report *orderqueue.Report `json:"report,omitzero"`
	Notice *orderqueue.Notice `json:"notice,omitzero"`
	// Parked is the gateway's reason for refusing the message for good. A parked
	// message is kept, and is not sent again.
	Parked string `json:"parked,omitzero"`
}

// Orphan is an order on the account that belonged to no task when it was seen.
type Orphan struct {
	Order  Order     `json:"order"`
	SeenAt time.Time `json:"seen_at"`
	// MaybeTasks are the unresolved tasks that could have placed it.
	MaybeTasks []string `json:"maybe_tasks,omitzero"`
}
