package ordersql

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/internal/storehint"
	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue"
)

// maxBatch bounds how long the first update of a batch waits for its commit.
const maxBatch = 256

var (
	errClosed  = errors.New("the store is closed")
	errAborted = errors.New("an update in the same transaction ended its goroutine")
	// errTryLater is for an update that has not run, as a caller's transaction holds its task's id.
	errTryLater = errors.New("the update must wait")
)

// writer lets updates share commits, with no goroutine and no timer of its own.
// One caller leads: it runs its own update and all that are waiting in one
// transaction, answers them after the commit, and passes the lead to the next
// in line. A lone caller thus pays for no hand-over.
type writer struct {
	db *bun.DB
	// cache and guesser belong to the leader.
	cache   cache
	guesser guesser
	// failures counts the batches that failed.
	failures atomic.Int64

	mu      sync.Mutex
	waiting []*update
	// expected is how many callers there were at the last commit.
	expected int
	leading  bool
	closed   bool
	callers  sync.WaitGroup
}

type update struct {
	fn   func(orderqueue.Tx) error
	hint storehint.Hint
	// beforeReads is true once the update was in line when a batch began. The writer's mu guards it.
	beforeReads bool
	// wake gets true for the lead, or false once the outcome is set.
	wake     chan bool
	err      error
	panicked any
}

// update waits outside the line while a caller's transaction holds its task's
// id, so that no other update waits with it.
func (w *writer) update(ctx context.Context, fn func(orderqueue.Tx) error) error {
	start, pause := time.Now(), wait.Backoff{First: 2 * time.Millisecond, Max: 250 * time.Millisecond}
	for {
		err := w.try(ctx, fn)
		if !errors.Is(err, errTryLater) {
			return err
		}
		if time.Since(start) > sqldb.LimitsOf(w.db).Lock {
			return errIDHeld
		}
		_ = pause.Sleep(ctx, nil) // the next try sees ctx end
	}
}

func (w *writer) try(ctx context.Context, fn func(orderqueue.Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	u := &update{fn: fn, hint: storehint.From(ctx), wake: make(chan bool, 1)}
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

// next takes the first in line that fits, or returns nil.
func (w *writer) next(fits func(*update) bool) *update {
	w.mu.Lock()
	defer w.mu.Unlock()
	i := slices.IndexFunc(w.waiting, fits)
	if i < 0 {
		return nil
	}
	u := w.waiting[i]
	copy(w.waiting[1:], w.waiting[:i])
	w.waiting[0] = u
	return w.pop()
}

// hints returns those of the leader and of as many in line as a batch holds.
func (w *writer) hints(leader *update) []storehint.Hint {
	w.mu.Lock()
	defer w.mu.Unlock()
	hints := append(make([]storehint.Hint, 0, min(len(w.waiting)+1, maxBatch)), leader.hint)
	for _, u := range w.waiting[:cap(hints)-1] {
		hints, u.beforeReads = append(hints, u.hint), true
	}
	return hints
}

func (w *writer) lineLength() (now, expected int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.waiting), w.expected
}

func (w *writer) pop() *update {
	if len(w.waiting) == 0 {
		return nil
	}
	u := w.waiting[0]
	w.waiting[0], w.waiting = nil, w.waiting[1:]
	return u
}

// run keeps a panic for the update's own caller, who may not be the leader.
func (u *update) run(run func(*update) error) {
	defer func() { u.panicked = recover() }()
	u.err = run(u)
}

// answer gives a failed commit's error even to an update that had its own:
// that one may rest on writes that are now undone.
func (w *writer) answer(batch []*update, err error) {
	w.mu.Lock()
	w.expected = len(batch) + len(w.waiting)
	w.mu.Unlock()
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
