package sqldb

import (
	"context"
	"database/sql"
	"errors"

	"github.com/uptrace/bun"
)

// Write runs fn in a transaction that no other Write for the same component
// overlaps, in any process. A nil result means that it is committed.
//
// ctx bounds only the wait for the lock, and does not end fn's context: SQLite
// answers a cancelled statement by rolling back, and would then commit each
// later statement by itself. On PostgreSQL the whole transaction has
// [Limits.Answer], so split long work into several.
func Write(ctx context.Context, db *bun.DB, component string, fn func(context.Context, bun.Tx) error) error {
	whole := context.WithoutCancel(ctx)
	if IsPostgres(db) {
		var cancel context.CancelFunc
		whole, cancel = LimitsOf(db).Bound(whole)
		defer cancel()
	}
	return checkSilence(whole, db, write(ctx, whole, db, component, fn))
}

// writeLong is Write for work whose time grows with the tables, which only ctx
// and longWork end. On PostgreSQL it waits as long for another that is under way.
func writeLong(ctx context.Context, db *bun.DB, component string, fn func(context.Context, bun.Tx) error) error {
	if !IsPostgres(db) {
		return Write(ctx, db, component, fn)
	}
	whole, cancel := context.WithTimeoutCause(ctx, longWork, ErrSilent)
	defer cancel()
	for {
		began := false
		err := write(ctx, whole, db, component, func(ctx context.Context, tx bun.Tx) error {
			began = true
			return fn(ctx, tx)
		})
		// The lock's holder is at such work too. If it hangs, the server ends its transaction.
		if began || State(err) != StateLockedOut {
			return checkSilence(whole, db, err)
		}
	}
}

// write waits for the lock until ctx or whole ends, and gives whole to fn.
func write(ctx, whole context.Context, db *bun.DB, component string, fn func(context.Context, bun.Tx) error) error {
	txCtx, abandon := context.WithCancelCause(whole)
	defer abandon(nil)
	waiting, cancel := LimitsOf(db).Bound(ctx)
	defer cancel()
	keep := context.AfterFunc(waiting, func() { abandon(context.Cause(waiting)) })
	defer keep()

	conn, err := db.Conn(waiting)
	if err != nil {
		return Explain(waiting, err)
	}
	defer conn.Close()
	tx, err := conn.BeginTx(txCtx, &sql.TxOptions{Isolation: writeIsolation(db)})
	if err == nil {
		defer tx.Rollback() //nolint:errcheck // it has no effect after a commit, and fn's error matters more
		if IsPostgres(db) {
			_, err = tx.Tx.ExecContext(txCtx, LimitsOf(db).LockStatement(component))
		}
	}
	if !keep() {
		return Explain(waiting, waiting.Err())
	}
	if err != nil {
		return err
	}
	if err := fn(whole, tx); err != nil {
		return err
	}
	return tx.Commit()
}

// writeIsolation overrides a stricter server default, under which a
// transaction would not see what was committed while it waited for the lock.
func writeIsolation(db *bun.DB) sql.IsolationLevel {
	if IsPostgres(db) {
		return sql.LevelReadCommitted
	}
	return sql.LevelDefault
}

// Read runs fn on one snapshot, and blocks no writer. On PostgreSQL the whole
// transaction has [Limits.Answer].
func Read(ctx context.Context, db *bun.DB, fn func(context.Context, bun.Tx) error) error {
	options := &sql.TxOptions{ReadOnly: true}
	if IsPostgres(db) {
		options.Isolation = sql.LevelRepeatableRead
		var cancel context.CancelFunc
		ctx, cancel = LimitsOf(db).Bound(ctx)
		defer cancel()
	}
	tx, err := db.BeginTx(ctx, options)
	if err == nil {
		defer tx.Rollback() //nolint:errcheck // nothing was written
		err = fn(ctx, tx)
	}
	return checkSilence(ctx, db, err)
}

func checkSilence(bounded context.Context, db *bun.DB, err error) error {
	err = Explain(bounded, err)
	if errors.Is(err, ErrSilent) {
		reconnect(db)
	}
	return err
}
