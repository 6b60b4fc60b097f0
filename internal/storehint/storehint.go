// Package storehint lets the queue tell a store what an update is going to read,
// so that a store on another machine can fetch it for many updates at once.
//
// A hint travels in the context, and so passes through a store that wraps
// another. One that is missing or wrong costs time, and changes no result.
package storehint

import (
	"context"
	"errors"
)

// Hint describes one update. Every field is optional.
type Hint struct {
	// Task, Worker and Claim are ids that the update looks up.
	Task, Worker, Claim string
	// Submit is true if the update does nothing but add Task, unless that exists.
	Submit bool
	// Generated is true if Task was drawn at random just now, so that nobody else has it.
	Generated bool
	// Subjects are those whose alerts the update may end.
	Subjects []string
	// Leases is how many queued tasks the update may look for, and Accounts is
	// its argument to Heads.
	Leases   int
	Accounts []string
	// Waiters is to be woken when a submit in a caller's transaction has ended.
	Waiters Waker
	// Repeatable is true if the caller answers [ErrOutdated] with a second update.
	Repeatable bool
}

// ErrOutdated fails a repeatable update that ran on what the store remembered,
// when that turns out to be no longer true. Nothing was kept.
var ErrOutdated = errors.New("the update ran on outdated rows, and nothing was kept")

// Waker is comparable, so that many submits lead to one call.
type Waker interface{ Wake() }

// Inbox is the transaction of a store that can add a task with its events, and
// change nothing else. A store gives it only to an update whose hint has Submit.
type Inbox interface{ OnlyAddsTasks() }

type key struct{}

// With returns a context that carries h.
func With(ctx context.Context, h *Hint) context.Context { return context.WithValue(ctx, key{}, h) }

// From returns the hint in ctx, or the zero one.
func From(ctx context.Context) Hint {
	if h, ok := ctx.Value(key{}).(*Hint); ok {
		return *h
	}
	return Hint{}
}
