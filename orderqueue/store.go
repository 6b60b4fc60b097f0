package orderqueue

import (
	"context"
	"iter"
	"time"
)

// Store keeps what a [Queue] knows. It holds no rules: it loads, saves and
// searches inside a transaction, and deletes nothing unless that is an [EraserTx].
// Package ordertest checks an implementation, and examples/store in the repository is a small one.
//
// The Queue never changes a slice, map or pointer that it got from a store or
// gave to one, so a store may keep and share them without copying. Times are
// in UTC and whole microseconds.
type Store interface {
	// View runs fn on one consistent snapshot of what is committed.
	View(ctx context.Context, fn func(Reader) error) error

	// Update runs fn as if no other Update ran at the same time, in any process.
	// If fn returns an error, nothing is kept and Update returns that error. If
	// it panics, nothing is kept and Update panics or fails. A nil result means
	// that the writes are durable.
	//
	// fn runs at most once, perhaps on another goroutine, and never after Update
	// has returned. If ctx has already ended, Update fails without running it.
	Update(ctx context.Context, fn func(Tx) error) error
}

// Shared is a [Store] that several gateways use at once.
type Shared interface {
	Store

	// Now is the clock that all of them judge leases by. It is the default for
	// [Config.Now].
	Now() time.Time

	// Watch calls changed soon after another gateway has appended events, until ctx ends.
	// An extra call is harmless, and the next sweep makes up for a missed one.
	Watch(ctx context.Context, changed func())
}

// WriteChecker is a [Store] that can tell whether a write would succeed. Without
// it, [Queue.Health] notices a full disk only if a sweep has something to save.
type WriteChecker interface {
	Store

	// CheckWrites returns an error while writes fail, and nil once they work
	// again. Each request for the health calls it, so it must be cheap when repeated.
	CheckWrites(ctx context.Context) error
}

// Reader reads inside a transaction. What it returns matches every field of the
// query that is set. Wherever a Limit is 0, there is no limit: the default of 50
// is the Queue's business.
type Reader interface {
	// Task returns one task, and false if there is none with that id.
	Task(id string) (Record, bool, error)
	// Tasks returns the tasks that match, by descending Seq.
	Tasks(q TaskQuery) ([]Record, error)
	// CountTasks counts the tasks that match, whatever Limit, Offset and Before.
	CountTasks(q TaskQuery) (int, error)
	// Heads yields the first queued task of each [Route] whose account is one of
	// accounts, or of every route if accounts is nil. First means highest
	// priority, then lowest Seq. Routes with an assigned worker come before the
	// others, and within both groups the heads are in that same order. The loop's
	// body makes no call on the transaction.
	Heads(accounts []string) iter.Seq2[Head, error]
	// Active returns every leased or running task, in any order.
	Active() ([]ActiveTask, error)
	// Events returns the events that match, by ascending Seq.
	Events(f EventFilter) ([]Event, error)
	// Workers returns the worker with that id, if any, or for "" all, ordered by id.
	Workers(id string) ([]Worker, error)
	// Alerts returns the alerts that match, by descending ID. The page's Total
	// ignores Limit, Offset and Before.
	Alerts(q AlertQuery) (Page[Alert], error)
	// Pauses returns what PutPauses last saved.
	Pauses() ([]Pause, error)
}

// Tx reads and writes inside a transaction. It sees its own writes. Each Seq
// and ID that it gives out is above 0.
type Tx interface {
	Reader
	// PutTask saves r and returns its Seq. before is the record as it was
	// loaded, so that a store can write only what changed. It is nil for a new
	// task, which gets a Seq above all earlier ones.
	//
	// It returns an error for a new task whose ID is in use, and for any task
	// whose non-empty Lane another task has.
	PutTask(r, before *Record) (seq int64, err error)
	// AppendEvents saves each event under a Seq above all earlier ones. The Seqs
	// must rise in the order of commit, which a database sequence does not promise.
	AppendEvents(events []Event) error
	// PutWorker adds or replaces a worker.
	PutWorker(w Worker) error
	// PutAlert replaces the alert with a's ID. If that is 0, it adds the alert
	// with an ID above all earlier ones. It returns the ID.
	PutAlert(a Alert) (id int64, err error)
	// PutPauses replaces all pauses. An empty list removes them.
	PutPauses(pauses []Pause) error
}

// Record is a task as a [Store] keeps it. It survives encoding/json whole, so
// the simplest store keeps it as one JSON value. Keep that as text or bytes, since JSON
// column types rewrite it. A store that was written for v0.1.0 loses no newer field,
// because those are also in Custody.
type Record struct {
	Task
	// Lane is set while the task is active.
	Lane string `json:"lane,omitzero"`
	// DueAt is when a sweep must next look at the task, if ever.
	DueAt time.Time `json:"due_at,omitzero"`
	// Open is false once nothing more is expected of the task or its order.
	Open bool `json:"open,omitzero"`
	// Custody is the rules' own memory. A store keeps it as JSON.
	Custody Custody `json:"custody,omitzero"`
	// Damage is set by a store that could not decode all of a row, to say what
	// was wrong. It returns the fields that it could read, and no error, so that
	// one bad row does not stop the others. It is never saved.
	Damage string `json:"-"`
}

// Claims returns the claim ids of all the task's leases, oldest first, for a
// store to index.
func (r *Record) Claims() []string {
	var claims []string
	for _, h := range r.Custody.c.Holders {
		if h.Claim != "" {
			claims = append(claims, h.Claim)
		}
	}
	return claims
}

// ActiveTask returns what [Reader.Active] gives for an active task.
func (r *Record) ActiveTask() ActiveTask {
	return ActiveTask{
		TaskID: r.ID, Site: r.Site, Account: r.Account, WorkerID: r.LeaseOwner,
		LeaseExpiresAt: r.LeaseExpiresAt, Handover: r.lastHolder().Handover,
	}
}

// Head returns what [Reader.Heads] gives for a queued task.
func (r *Record) Head() Head {
	return Head{TaskID: r.ID, Route: Route{Site: r.Site, Account: r.Account, AssignedWorker: r.AssignedWorker, Mode: r.Mode}}
}

// Route is all that decides who may take a queued task. When a route's first
// task must wait, so must the rest, and a lease skips them all in one step.
type Route struct {
	Site           string
	Account        string
	AssignedWorker string
	Mode           Mode
}

// Head is the first queued task of a route.
type Head struct {
	TaskID string
	Route
}

// TaskQuery selects tasks in a store. A zero field selects all.
type TaskQuery struct {
	Filter
	// Sites selects tasks on any of these.
	Sites []string
	// NoAccount selects tasks whose Account is empty.
	NoAccount bool
	// ClaimID selects the task that has it among its [Record.Claims].
	ClaimID string
	// DueBy selects tasks whose DueAt is set and not after it.
	DueBy time.Time
	// OpenOrUpdatedSince selects tasks that are Open, or whose UpdatedAt is not before it.
	OpenOrUpdatedSince time.Time
	// Leased selects tasks whose LeaseCount or Releases is above 0, or that have
	// MayHaveSubmitted or a SiteOrderID. After a restore, the count alone misses some.
	Leased bool
	// OldestFirst reverses the order. It is not used together with Before.
	OldestFirst bool
	// IDContains, which is in lower case, selects tasks that have it in their id, in
	// any case. It only saves time: a store may ignore it.
	IDContains string
}

// AlertQuery selects alerts in a store.
type AlertQuery struct {
	AlertFilter
	// ID selects one alert.
	ID int64
	// Lasting selects alerts whose EndedAt is zero. It is used with All, to
	// include the acknowledged ones.
	Lasting bool
}
