package sqldb

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/uptrace/bun"
)

// Write runs fn in a transaction that no other Write for the same component
// overlaps, in any process. A nil result means that it is committed.
//
// ctx bounds only the wait for the lock, and fn gets a context that is never
// cancelled: SQLite answers a cancelled statement by rolling back, and would
// then commit each later statement by itself.
func Write(ctx context.Context, db *bun.DB, component string, fn func(context.Context, bun.Tx) error) error {
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()

	txCtx, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	keep := context.AfterFunc(ctx, abandon)
	tx, err := conn.BeginTx(txCtx, &sql.TxOptions{Isolation: writeIsolation(db)})
	if err == nil {
		defer tx.Rollback() //nolint:errcheck // it has no effect after a commit, and fn's error matters more
		if IsPostgres(db) {
			_, err = tx.Tx.ExecContext(txCtx, LockStatement(component))
		}
	}
	if !keep() {
		return ctx.Err()
	}
	if err != nil {
		return err
	}
	if err := fn(context.WithoutCancel(ctx), tx); err != nil {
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

// LockStatement returns the PostgreSQL statement that takes a component's write
// lock until the transaction ends. Each schema has its own.
func LockStatement(component string) string {
	return fmt.Sprintf("SELECT pg_advisory_xact_lock(hashtext('orderonce.%s'), hashtext(coalesce(current_schema(), '')))", component)
}

// Read runs fn on one snapshot, and blocks no writer.
func Read(ctx context.Context, db *bun.DB, fn func(context.Context, bun.Tx) error) error {
	options := &sql.TxOptions{ReadOnly: true}
	if IsPostgres(db) {
		options.Isolation = sql.LevelRepeatableRead
	}
	tx, err := db.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // nothing was written
	return fn(ctx, tx)
}
