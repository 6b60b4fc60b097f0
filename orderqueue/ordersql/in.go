package ordersql

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
)

// In returns a store for [orderqueue.Queue.SubmitIn] whose writes are part of
// tx, which must be on the same database. They are durable only when tx
// commits, and vanish if it rolls back. For a bun.Tx, pass its field Tx.
//
// From its first use until it ends, tx holds the queue's write lock: keep it
// short, and make no other call on the Queue meanwhile. On PostgreSQL, tx must
// be READ COMMITTED, the default.
func (s *Store) In(tx *sql.Tx) orderqueue.Store { return bound{tx, sqldb.IsPostgres(s.db)} }

// bound is a store inside the caller's transaction.
type bound struct {
	tx       *sql.Tx
	postgres bool
}

func (b bound) View(ctx context.Context, fn func(orderqueue.Reader) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return fn(reader{newSession(context.WithoutCancel(ctx), b.tx, b.postgres)})
}

func (b bound) Update(ctx context.Context, fn func(orderqueue.Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := b.lock(ctx); err != nil {
		return err
	}
	t, err := begin(newSession(context.WithoutCancel(ctx), b.tx, b.postgres), &cache{})
	if err != nil {
		return err
	}
	// The transaction is the caller's and may go on after a failure here, so
	// everything is under a savepoint, the bookkeeping included.
	return t.run(func(orderqueue.Tx) error {
		if err := t.savepoint(); err != nil {
			return err
		}
		if err := fn(t); err != nil {
			return err
		}
		return t.finish()
	})
}

func (b bound) lock(ctx context.Context) error {
	if !b.postgres {
		// A deferred transaction gets the lock with its first write, even an empty one.
		_, err := b.tx.ExecContext(context.WithoutCancel(ctx), "DELETE FROM queue_state WHERE id = 0")
		return err
	}
	var isolation string
	if err := b.tx.QueryRowContext(ctx, "SHOW transaction_isolation").Scan(&isolation); err != nil {
		return err
	}
	if isolation != "read committed" {
		return fmt.Errorf("the transaction is %s, and must be read committed to see the latest tasks", isolation)
	}
	_, err := b.tx.ExecContext(ctx, sqldb.LockStatement(component))
	return err
}
