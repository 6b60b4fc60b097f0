package accountquery

import (
	"fmt"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/jsontext"
)

// rules are pure functions from a query, a command and a time to the next query.
type rules struct {
	ttl, leaseTTL time.Duration
	maxAttempts   int
}

func (r rules) submit(req Request, now time.Time) Query {
	return Query{
		ID: req.ID, Site: req.Site, Kind: req.Kind, Params: req.Params, Account: req.Account,
		CreatedAt: now, ExpiresAt: addMicros(now, r.ttl), Status: StatusQueued, UpdatedAt: now,
	}
}

// resubmit refuses a request that has q's id and other content.
func (rules) resubmit(q Query, req Request) error {
	var field string
	switch {
	case q.Site != req.Site:
		field = "site"
	case q.Kind != req.Kind:
		field = "kind"
	case q.Account != req.Account:
		field = "account"
	case !sameJSON(q.Params, req.Params):
		field = "params"
	default:
		return nil
	}
	return coded.New(coded.Conflict, "query_id %q is in use with other content: %s differs", q.ID, field)
}

// applyExpiry applies the lease's and the query's expiry. The resulting status does not depend
// on how late it is called.
func (r rules) applyExpiry(q Query, now time.Time) Query {
	if due := q.DueAt(); due.IsZero() || now.Before(due) {
		return q
	}
	outOfAttempts := q.Status == StatusLeased && q.Attempts >= r.maxAttempts && q.LeaseExpiresAt.Before(q.ExpiresAt)
	q.LeaseExpiresAt, q.UpdatedAt = time.Time{}, now
	switch {
	case outOfAttempts:
		q.Status, q.ErrorCode = StatusFailed, ReasonTimedOut
		q.ErrorMessage = fmt.Sprintf("no answer came in any attempt; attempt %d, by %s, was the last", q.Attempts, q.LeaseOwner)
	case now.Before(q.ExpiresAt):
		q.Status = StatusQueued
	case q.Attempts == 0:
		q.Status, q.ErrorCode, q.ErrorMessage = StatusExpired, ReasonTimedOut, "no worker took the query before it expired"
	default:
		q.Status, q.ErrorCode, q.ErrorMessage = StatusExpired, ReasonTimedOut, "no answer came before the query expired"
	}
	return q
}

// lease hands a queued query to a worker.
func (r rules) lease(q Query, workerID string, now time.Time) Query {
	q.Status, q.LeaseOwner, q.UpdatedAt = StatusLeased, workerID, now
	q.Attempts++
	q.LeaseExpiresAt = addMicros(now, min(r.leaseTTL, q.ExpiresAt.Sub(now)))
	return q
}

// answer ends a query to which expiry has been applied, if the answer is for its live lease.
func (rules) answer(q Query, a Answer, now time.Time) (Query, error) {
	switch {
	case q.Status != StatusLeased:
		return q, coded.New(coded.QueryLeaseLost, "query %q is %s, not leased", q.ID, q.Status)
	case q.LeaseOwner != a.WorkerID:
		return q, coded.New(coded.QueryLeaseLost, "worker_id: query %q is leased to another worker", q.ID)
	case a.Attempt != 0 && a.Attempt != q.Attempts:
		return q, coded.New(coded.QueryLeaseLost, "attempt: query %q is in attempt %d, not %d", q.ID, q.Attempts, a.Attempt)
	}
	q.Status, q.Result, q.LeaseExpiresAt, q.UpdatedAt = StatusSucceeded, a.Result, time.Time{}, now
	if !a.Success {
		q.Status, q.ErrorCode, q.ErrorMessage = StatusFailed, a.ErrorCode, a.ErrorMessage
	}
	return q, nil
}

// searchFor returns the search for what a worker may lease, oldest first.
func (rules) searchFor(req LeaseRequest) Search {
	s := Search{Status: StatusQueued, Site: req.Site, Kinds: req.Kinds, OldestFirst: true}
	if req.Account != AnyAccount {
		s.Accounts = []string{"", req.Account}
	}
	return s
}

// addMicros keeps times in whole microseconds, which every store can hold.
func addMicros(t time.Time, d time.Duration) time.Time { return t.Add(d).Truncate(time.Microsecond) }

func sameJSON(a, b []byte) bool {
	digestA, errA := jsontext.Digest(a)
	digestB, errB := jsontext.Digest(b)
	return errA == nil && errB == nil && digestA == digestB
}
