package ordersql

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
)

// maxBatch bounds how long the first update of a batch waits for its commit.
const maxBatch = 256

var (
	errClosed  = errors.New("the store is closed")
	errAborted = errors.New("an update in the same transaction ended its goroutine")
)

// writer lets updates share commits, with no goroutine and no timer of its own.
// One caller leads: it runs its own update and all that are waiting in one
// transaction, answers them after the commit, and passes the lead to the next
// in line. A lone caller thus pays for no hand-over.
type writer struct {
	db *bun.DB
	// cache belongs to the leader.
	cache cache

	mu      sync.Mutex
	waiting []*update
	leading bool
	closed  bool
	callers sync.WaitGroup
}

type update struct {
	fn func(orderqueue.Tx) error
	// wake gets true for the lead, or false once the outcome is set.
	wake     chan bool
	err      error
	panicked any
}

func (w *writer) update(ctx context.Context, fn func(orderqueue.Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	u := &update{fn: fn, wake: make(chan bool, 1)}
	if !w.join(u) {
		return errClosed
	}
	defer w.callers.Done()

	var lead bool
	select {
	case lead = <-u.wake:
	case <-ctx.Done():
		if w.withdraw(u) {
			return ctx.Err()
		}
		lead = <-u.wake
	}
	if lead {
		w.lead(ctx, u)
	}
	if u.panicked != nil {
		panic(u.panicked)
	}
	return u.err
}

func (w *writer) join(u *update) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return false
	}
	w.callers.Add(1)
	if w.leading {
		w.waiting = append(w.waiting, u)
	} else {
		w.leading = true
		u.wake <- true
	}
	return true
}

// withdraw reports whether u was still waiting, and so will never run.
func (w *writer) withdraw(u *update) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	i := slices.Index(w.waiting, u)
	if i >= 0 {
		w.waiting = slices.Delete(w.waiting, i, i+1)
	}
	return i >= 0
}

// next takes the first in line, or returns nil.
func (w *writer) next() *update {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.pop()
}

// more returns the next update for a batch of that size, or nil to commit it.
func (w *writer) more(size int) *update {
	if size == maxBatch {
		return nil
	}
	u := w.next()
	if u == nil {
		// A caller that the last commit answered, or a poll that this batch woke, may be about to join.
		runtime.Gosched()
		u = w.next()
	}
	return u
}

func (w *writer) pop() *update {
	if len(w.waiting) == 0 {
		return nil
	}
	u := w.waiting[0]
	w.waiting[0], w.waiting = nil, w.waiting[1:]
	return u
}

func (w *writer) lead(ctx context.Context, first *update) {
	batch, err, began := []*update{first}, errAborted, false
	defer func() {
		if err != nil {
			w.cache = cache{}
		}
		// Those in line behind a database that is locked or down would each wait
		// as long again for the same answer.
		if err != nil && !began && ctx.Err() == nil {
			for u := w.next(); u != nil; u = w.next() {
				batch = append(batch, u)
			}
		}
		w.answer(batch, err)
	}()

	err = sqldb.WriteWith(ctx, w.db, component, func(runner sqldb.Runner) error {
		began = true
		t, err := begin(&session{runner: runner, postgres: sqldb.IsPostgres(w.db)}, &w.cache)
		if err != nil {
			return err
		}
		for u := first; t.broken == nil; batch = append(batch, u) {
			u.run(t)
			if u = w.more(len(batch)); u == nil {
				break
			}
		}
		return t.finish()
	})
}

// run keeps a panic for the update's own caller, who may not be the leader.
func (u *update) run(t *txn) {
	defer func() { u.panicked = recover() }()
	u.err = t.run(u.fn)
}

// answer gives a failed commit's error even to an update that had its own:
// that one may rest on writes that are now undone.
func (w *writer) answer(batch []*update, err error) {
	for _, u := range batch {
		if err != nil {
			u.err = err
		}
		u.wake <- false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if u := w.pop(); u != nil {
		u.wake <- true
	} else {
		w.leading = false
	}
}

func (w *writer) close() {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	w.callers.Wait()
}
