// Package querytest checks an implementation of [accountquery.Store].
//
// It checks each method's contract, and that channels which share the store hand
// out each query once. It cannot check that a write survives a power cut.
package querytest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"sync"
	"time"

	"github.com/orderonce/orderonce/accountquery"
)

// TestStore runs every check, each on a new and empty store from open, which it
// does not close. The error names each check that failed, and why.
//
//	if err := querytest.TestStore(t.Context(), open); err != nil {
//		t.Fatal(err)
//	}
func TestStore(ctx context.Context, open func() (accountquery.Store, error)) error {
	var failures []error
	for _, check := range []struct {
		name string
		run  func(*suite)
	}{
		{"every field comes back as it was saved", (*suite).roundTrip},
		{"an id in use saves nothing", (*suite).idInUse},
		{"callers share no memory with the store", (*suite).ownership},
		{"a swap refuses a query that has changed", (*suite).staleSwap},
		{"searches select, order and page", (*suite).searches},
		{"a purge deletes only what had ended", (*suite).purge},
		{"a deleted query's Seq is not used again", (*suite).seqAfterPurge},
		{"of racing writes exactly one wins", (*suite).races},
		{"a query lives through two attempts", (*suite).lifecycle},
		{"two channels hand out each query once", (*suite).twoChannels},
	} {
		store, err := open()
		if err != nil {
			return fmt.Errorf("open a store: %w", err)
		}
		s := &suite{ctx: ctx, store: store}
		var wg sync.WaitGroup
		wg.Go(func() { check.run(s) }) // on its own goroutine, which fatalf can end
		wg.Wait()
		if len(s.failures) > 0 {
			failures = append(failures, fmt.Errorf("%s: %w", check.name, errors.Join(s.failures...)))
		}
	}
	return errors.Join(failures...)
}

// suite is one check on one store.
type suite struct {
	ctx   context.Context
	store accountquery.Store

	mu       sync.Mutex
	failures []error
}

func (s *suite) errorf(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures = append(s.failures, fmt.Errorf("%.2000s", fmt.Sprintf(format, args...)))
}

func (s *suite) fatalf(format string, args ...any) {
	s.errorf(format, args...)
	runtime.Goexit()
}

// epoch is on a whole second, whose text is shorter than its neighbours' in most formats.
func epoch() time.Time { return time.Date(2026, 8, 16, 15, 0, 0, 0, time.UTC) }

func queued(id string) accountquery.Query {
	return accountquery.Query{
		ID: id, Site: "shop", Kind: accountquery.KindOrderList, Params: json.RawMessage(`{}`),
		CreatedAt: epoch(), ExpiresAt: epoch().Add(time.Hour), Status: accountquery.StatusQueued, UpdatedAt: epoch(),
	}
}

func leased(q accountquery.Query, until time.Time) accountquery.Query {
	q.Status, q.LeaseOwner, q.LeaseExpiresAt = accountquery.StatusLeased, "w1", until
	q.Attempts++
	return q
}

func ended(q accountquery.Query, status accountquery.Status, at time.Time) accountquery.Query {
	q.Status, q.LeaseExpiresAt, q.UpdatedAt = status, time.Time{}, at
	return q
}

func (s *suite) must(err error) {
	if err != nil {
		s.fatalf("%v", err)
	}
}

func (s *suite) add(q accountquery.Query) accountquery.Query {
	var err error
	q.Seq, err = s.store.Add(s.ctx, q)
	if err != nil || q.Seq <= 0 {
		s.fatalf("Add(%q) = %d, %v; want a Seq above 0", q.ID, q.Seq, err)
	}
	return q
}

func (s *suite) swap(before, after accountquery.Query, want bool) accountquery.Query {
	if done, err := s.store.Swap(s.ctx, before, after); err != nil || done != want {
		s.fatalf("Swap(%q, %s in attempt %d) = %t, %v; want %t", before.ID, before.Status, before.Attempts, done, err, want)
	}
	return after
}

func (s *suite) wantStored(want accountquery.Query) {
	got, found, err := s.store.Get(s.ctx, want.ID)
	if err != nil || !found || !reflect.DeepEqual(got, want) {
		s.fatalf("Get(%q) = %t, %v\n got %+v\nwant %+v", want.ID, found, err, got, want)
	}
}
