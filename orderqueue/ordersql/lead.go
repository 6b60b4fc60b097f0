package ordersql

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/internal/storehint"
)

// writesPerUpdate is a usual number, with its share of the counts.
const writesPerUpdate = 5

// round is one transaction of a leader's.
type round struct {
	// updates has the leader's own first, and then each that has started.
	updates []*update
	began   bool
	// lockedOut is true if the updates have run, and the lock was then not to be had.
	lockedOut bool
}

func (w *writer) lead(ctx context.Context, first *update) {
	r, err := &round{updates: []*update{first}}, errAborted
	defer func() {
		if err != nil {
			w.cache = cache{}
		}
		gaveUp := !r.began && ctx.Err() != nil
		if err != nil && !gaveUp && !errors.Is(err, storehint.ErrOutdated) {
			w.failures.Add(1)
		}
		// Those in line behind a database that is locked, down or silent would each
		// wait as long again for the same answer.
		if err != nil && !gaveUp && (!r.began || r.lockedOut || errors.Is(err, sqldb.ErrSilent)) {
			for u := w.next(anyUpdate); u != nil; u = w.next(anyUpdate) {
				r.updates = append(r.updates, u)
			}
		}
		w.answer(r.updates, err)
	}()
	if sqldb.IsPostgres(w.db) {
		err = w.leadPostgres(ctx, r)
	} else {
		err = w.leadSQLite(ctx, r)
	}
}

func anyUpdate(*update) bool { return true }

// fill runs the leader's update, and then each in line that fits, until the
// batch is full or its transaction is broken.
func (w *writer) fill(r *round, t *txn, fits func(*update) bool, run func(*update) error) {
	for u := r.updates[0]; ; r.updates = append(r.updates, u) {
		u.run(run)
		if t.broken != nil || len(r.updates) == maxBatch {
			return
		}
		u = w.next(fits)
		if u == nil {
			// A caller that the last commit answered, or a poll that this batch woke, may be about to join.
			runtime.Gosched()
			u = w.next(fits)
		}
		if u == nil {
			return
		}
	}
}

func (w *writer) leadSQLite(ctx context.Context, r *round) error {
	return sqldb.WriteWith(ctx, w.db, component, func(runner sqldb.Runner) error {
		r.began = true
		t, err := begin(&session{runner: runner}, &w.cache)
		if err != nil {
			return err
		}
		w.fill(r, t, anyUpdate, func(u *update) error { return t.run(u.fn) })
		return t.finish()
	})
}

// leadPostgres makes two round trips: one takes the lock and reads for all who
// are in line, and one writes and commits. A busy writer can often spare the first.
func (w *writer) leadPostgres(ctx context.Context, r *round) error {
	w.gather()
	start := time.Now()
	err := w.tryPostgres(ctx, r)
	if err != nil && !r.began && ctx.Err() == nil && time.Since(start) < time.Second {
		// No update has run. The connection may have been one to a server that is no longer the primary.
		w.cache = cache{}
		err = w.tryPostgres(ctx, r)
	}
	return err
}

func (w *writer) tryPostgres(ctx context.Context, r *round) error {
	limits := sqldb.LimitsOf(w.db)
	starting, cancel := limits.Bound(ctx)
	defer cancel()
	return sqldb.WithPipe(starting, w.db, func(pipe sqldb.Pipe) (err error) {
		s := pipedSession(starting, pipe)
		s.plans = byStatistics
		opening := []sqldb.Statement{{SQL: "BEGIN ISOLATION LEVEL READ COMMITTED"}, frequent(limits.LockStatement(component), nil)}
		_, callers := w.lineLength()
		g, hints := &w.guesser, w.hints(r.updates[0])
		g.begin(callers)
		s.pending = make([]write, 0, writesPerUpdate*len(hints))

		b := g.resume(s, &w.cache, hints, opening)
		guessing, fits := b != nil, func(u *update) bool { return b.canGuess(u.hint) }
		if !guessing {
			if b, err = beginBatch(s, &w.cache, g.widen(needsOf(hints...)), opening...); err != nil {
				return err
			}
			fits = b.admits
		}
		r.began, s.ctx = true, context.WithoutCancel(ctx)
		w.fill(r, b.txn, fits, func(u *update) error {
			g.note(u.hint)
			return b.runHinted(u.hint, u.fn)
		})
		readLate := guessing && s.opening == nil
		err = b.save(sqldb.Statement{SQL: "COMMIT"})
		if guessing && sqldb.State(err) == sqldb.StateOutdated {
			g.pause(g.afterMiss)
			return storehint.ErrOutdated
		}
		r.lockedOut = guessing && sqldb.State(err) == sqldb.StateLockedOut
		if err == nil && !readLate {
			g.remember(b)
		}
		return err
	})
}

// gather lets the callers that the last commit answered come back. One that
// misses the first round trip waits for a whole batch.
func (w *writer) gather() {
	const patience = 32
	for last, idle := -1, 0; idle < patience; idle++ {
		n, expected := w.lineLength()
		if n+1 >= min(expected, maxBatch) {
			return
		}
		if n != last {
			last, idle = n, 0
		}
		runtime.Gosched()
	}
}
