package accountquery

import (
	"context"
	"slices"
	"time"
)

// Store keeps a [Channel]'s queries. It holds no rules. Each method is atomic,
// also between processes, and a write is durable when it returns. Package
// querytest checks an implementation.
//
// Times are in UTC and whole microseconds. Params and Result come back byte for
// byte, and stay the caller's: a store that keeps them in memory copies them.
type Store interface {
	// Add saves q with a Seq above all earlier ones, those of deleted queries
	// included, and returns that Seq. If the id is in use, it saves nothing and returns 0.
	Add(ctx context.Context, q Query) (seq int64, err error)
	// Get returns one query, and false if there is none with that id.
	Get(ctx context.Context, id string) (Query, bool, error)
	// Swap replaces before with after, and reports whether it did. It does so
	// only if the stored query still has before's Seq, Status and Attempts; no
	// query ever has the same three twice. The fields from ID to ExpiresAt never change.
	Swap(ctx context.Context, before, after Query) (bool, error)
	// Find returns the queries that match, by descending Seq and without their results.
	Find(ctx context.Context, s Search) ([]Query, error)
	// Count counts the queries that match, whatever the paging.
	Count(ctx context.Context, s Search) (int, error)
	// Purge deletes the queries that have ended and whose UpdatedAt is not after cutoff.
	Purge(ctx context.Context, cutoff time.Time) error
}

// Shared is a [Store] that several gateways use at once.
type Shared interface {
	Store

	// Watch calls changed soon after another gateway has queued or ended a query, until
	// ctx ends. An extra call is harmless, and the next sweep makes up for a missed one.
	Watch(ctx context.Context, changed func())
}

// Search selects queries in a store. A zero field selects all.
type Search struct {
	Status Status
	Site   string
	// IDs, Kinds and Accounts each select the queries that have one of these.
	// The empty account is that of a query which names none.
	IDs      []string
	Kinds    []Kind
	Accounts []string
	// DueBy selects queries whose [Query.DueAt] is set and not after it.
	DueBy time.Time
	// OldestFirst reverses the order.
	OldestFirst bool
	// Offset is used only with a Limit.
	Limit, Offset int
}

// Matches reports whether s selects q, paging aside.
func (s Search) Matches(q Query) bool {
	due := q.DueAt()
	return (s.Status == "" || s.Status == q.Status) &&
		(s.Site == "" || s.Site == q.Site) &&
		(len(s.IDs) == 0 || slices.Contains(s.IDs, q.ID)) &&
		(len(s.Kinds) == 0 || slices.Contains(s.Kinds, q.Kind)) &&
		(len(s.Accounts) == 0 || slices.Contains(s.Accounts, q.Account)) &&
		(s.DueBy.IsZero() || !due.IsZero() && !due.After(s.DueBy))
}

// DueAt returns when time alone will change the query, for a store to index. It
// is zero once the query has ended.
func (q Query) DueAt() time.Time {
	switch q.Status {
	case StatusQueued:
		return q.ExpiresAt
	case StatusLeased:
		return q.LeaseExpiresAt
	}
	return time.Time{}
}
