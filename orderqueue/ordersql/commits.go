package ordersql

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/internal/storehint"
	"github.com/orderonce/orderonce/internal/wait"
)

// commitWatch wakes a queue's waiting calls when a caller's transaction that has
// submitted ends. A notification does that too, but only for a queue that runs,
// on a driver that listens. It has a goroutine only while such transactions are open.
type commitWatch struct {
	db *bun.DB

	mu   sync.Mutex
	open map[openTransaction]bool
	// fresh is true if one was added since the last look.
	fresh bool
	// stop is set while the goroutine runs.
	stop    context.CancelFunc
	closed  bool
	running sync.WaitGroup
}

type openTransaction struct {
	id      int64
	waiters storehint.Waker
}

func (w *commitWatch) watch(id int64, waiters storehint.Waker) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return
	}
	if w.stop == nil {
		ctx, stop := context.WithCancel(context.Background())
		w.open, w.stop = map[openTransaction]bool{}, stop
		w.running.Go(func() { w.follow(ctx) })
	}
	w.open[openTransaction{id, waiters}], w.fresh = true, true
}

func (w *commitWatch) follow(ctx context.Context) {
	pause := wait.Backoff{First: 5 * time.Millisecond, Max: 100 * time.Millisecond}
	for pause.Sleep(ctx, nil) == nil {
		w.mu.Lock()
		open := slices.Collect(maps.Keys(w.open))
		if w.fresh {
			pause.Reset()
		}
		w.fresh = false
		if len(open) == 0 {
			w.stop()
			w.stop = nil
		}
		w.mu.Unlock()
		if len(open) > 0 {
			w.wake(w.ended(ctx, open))
		}
	}
}

// ended takes them all for ended if the database fails, and leaves them to the sweep.
func (w *commitWatch) ended(ctx context.Context, open []openTransaction) []openTransaction {
	running := map[int64]bool{}
	ids := sqldb.Array(len(open), func(i int) any { return open[i].id })
	_ = sqldb.WithPipe(ctx, w.db, func(pipe sqldb.Pipe) error {
		return pipe(ctx, frequent("SELECT id FROM unnest($1::bigint[]) AS id WHERE NOT txid_visible_in_snapshot(id, txid_current_snapshot())",
			func(r row) { running[r.integer(0)] = true }, ids))
	})
	return slices.DeleteFunc(open, func(t openTransaction) bool { return running[t.id] })
}

func (w *commitWatch) wake(ended []openTransaction) {
	waiters := map[storehint.Waker]bool{}
	w.mu.Lock()
	for _, t := range ended {
		delete(w.open, t)
		waiters[t.waiters] = true
	}
	w.mu.Unlock()
	for waiter := range waiters {
		waiter.Wake()
	}
}

func (w *commitWatch) close() {
	w.mu.Lock()
	w.closed = true
	if w.stop != nil {
		w.stop()
	}
	w.mu.Unlock()
	w.running.Wait()
}
