// Package ordertest checks an [orderqueue.Store] against its contract.
//
// It covers each method, rollback, concurrent use, a long seeded run in which
// every answer must equal the memory store's, and flows through the real Queue.
// A store whose transactions are an [orderqueue.EraserTx] is checked as one too.
//
// It never opens a store a second time, so it cannot see whether a commit
// survives a restart or a power cut. Nor does it try a second process or a
// damaged row. Test those against your database.
package ordertest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/orderonce/orderonce/orderqueue"
)

// TestStore runs every check, each on a new and empty store from open, which it
// does not close. The error names each check that failed, and why.
//
//	if err := ordertest.TestStore(t.Context(), open); err != nil {
//		t.Fatal(err)
//	}
func TestStore(ctx context.Context, open func() (orderqueue.Store, error)) error {
	var failures []error
	for _, check := range []struct {
		name string
		run  func(*suite)
	}{
		{"an empty store finds nothing", emptyStore},
		{"a task comes back whole", taskRoundTrip},
		{"a lane holds one task", laneIsUnique},
		{"an id names one task", idIsUnique},
		{"heads come in lease order", headOrder},
		{"times compare as instants", timeBounds},
		{"events keep their order and data", eventLog},
		{"a failed update keeps nothing", rollback},
		{"a panicking update keeps nothing", rollbackOnPanic},
		{"a cancelled update is all or nothing", cancelledUpdates},
		{"updates are serial, and one that fails harms no other", serialUpdates},
		{"a view is one snapshot of what is committed", snapshotViews},
		{"a reader of the log misses nothing", feedUnderLoad},
		{"every answer equals the memory store's", againstMemory},
		{"an order goes from submit to success", happyFlow},
		{"racing workers get one lease and one permit", racingWorkers},
		{"large integers keep their digits", largeIntegers},
		{"expiry is the same in Tokyo and Los Angeles", expiryInZones},
		{"a stale task waits for a person", staleFlow},
		{"amounts, suspects and shipments are kept", factsFlow},
		{"a stale task is recovered, and gets no second permit", recoverFlow},
		{"a task is held, scheduled, retried and looked for", waitingFlow},
		{"deleted rows go, and their numbers stay taken", ifEraser(deletedRows)},
		{"a failed update erases nothing", ifEraser(erasingRollsBack)},
		{"a redacted task has no text, and is not bought again", ifEraser(redactFlow)},
		{"what is old and closed is pruned, and a reader is told", ifEraser(pruneFlow)},
	} {
		store, err := open()
		if err != nil {
			return fmt.Errorf("open a store: %w", err)
		}
		if err := catch(func() { check.run(&suite{ctx, store}) }); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", check.name, err))
		}
	}
	return errors.Join(failures...)
}

// A check ends at its first failure, by a panic that catch turns into an error.
type failure struct{ error }

func catch(fn func()) (err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case failure:
			err = p.error
		default:
			panic(p)
		}
	}()
	fn()
	return nil
}

func require(ok bool, format string, args ...any) {
	if !ok {
		panic(failure{fmt.Errorf(format, args...)})
	}
}

func succeed(err error) { require(err == nil, "%w", err) }

func must[T any](value T, err error) T {
	succeed(err)
	return value
}

// equal compares as JSON, in which a time's zone shows, and nil is the empty list.
func equal[T any](what string, got, want T) {
	text := func(v T) string {
		if data := string(must(json.Marshal(v))); data != "[]" {
			return data
		}
		return "null"
	}
	g, w := text(got), text(want)
	require(g == w, "%s:\n\t got %s\n\twant %s", what, g, w)
}

type suite struct {
	ctx   context.Context
	store orderqueue.Store
}

func (s *suite) update(fn func(orderqueue.Tx)) { succeed(s.try(fn, nil)) }

// try runs fn in an update that then returns result.
func (s *suite) try(fn func(orderqueue.Tx), result error) error {
	return s.store.Update(s.ctx, func(tx orderqueue.Tx) error {
		if err := catch(func() { fn(tx) }); err != nil {
			return err
		}
		return result
	})
}

func (s *suite) view(fn func(orderqueue.Reader)) {
	succeed(s.store.View(s.ctx, func(r orderqueue.Reader) error { return catch(func() { fn(r) }) }))
}

// read runs fn in a view and in an update, as a store may answer them in different ways.
func (s *suite) read(fn func(orderqueue.Reader)) {
	s.view(fn)
	s.update(func(tx orderqueue.Tx) { fn(tx) })
}

// together runs fn on n goroutines, and fails with the first failure.
func together(n int, fn func(i int)) {
	results := make(chan error)
	for i := range n {
		go func() { results <- catch(func() { fn(i) }) }()
	}
	var first error
	for range n {
		if err := <-results; first == nil {
			first = err
		}
	}
	succeed(first)
}
