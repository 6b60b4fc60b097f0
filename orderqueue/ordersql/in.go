package ordersql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/internal/storehint"
	"github.com/orderonce/orderonce/orderqueue"
)

// In returns a store for [orderqueue.Queue.SubmitIn] whose writes are part of
// tx, which must be on the same database. They are durable only when tx
// commits, and vanish if it rolls back. For a bun.Tx, pass its field Tx.
//
// On PostgreSQL, tx must be READ COMMITTED, the default. Until it ends, only
// another submit of the same id waits for it. The receipt has no Seq, as tasks
// are numbered in the order of commit: [orderqueue.Queue.Get] has it afterwards.
//
// On SQLite, and for any update but a submit, tx holds the queue's write lock
// until it ends: keep it short, and make no other call on the Queue meanwhile.
//
// SQLite rolls tx back if one of its statements is cancelled, and a submit in it is then
// [orderqueue.ErrInvalid].
//
// On PostgreSQL, a submit waits for up to 10 seconds for another of the same id, so
// transactions that share ids should submit them in the same order. Every read after the
// commit finds the task. The queue takes such tasks in 256 at a time, so other work can pass
// the later ones of a very large commit. A transaction that stays open for minutes slows
// the queue.
func (s *Store) In(tx *sql.Tx) orderqueue.Store {
	if sqldb.IsPostgres(s.db) {
		return s.InFunc(QueryFunc(sqldb.SQLQuery(tx)))
	}
	return inSQLite{tx}
}

// QueryFunc runs one statement in a PostgreSQL transaction. Its placeholders are
// $1, $2 and so on, and its arguments are strings, int64s or nil. Unless each is
// nil, it is called with every row, whose values must be of those types too.
type QueryFunc func(ctx context.Context, query string, args []any, each func(row []driver.Value)) error

// InFunc is [Store.In] for a PostgreSQL transaction that is not a *sql.Tx.
// Package postgres has it ready for a pgx.Tx.
func (s *Store) InFunc(query QueryFunc) orderqueue.Store {
	limits := sqldb.LimitsOf(s.db)
	return &inPostgres{pipe: sqldb.PipeOf(limits, sqldb.Query(query)), limits: limits, commits: &s.commits}
}

// inSQLite is a store inside the caller's transaction.
type inSQLite struct{ tx *sql.Tx }

func (in inSQLite) session(ctx context.Context) *session {
	return &session{runner: sqldb.Through(context.WithoutCancel(ctx), in.tx)}
}

func (in inSQLite) View(ctx context.Context, fn func(orderqueue.Reader) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return fn(reader{in.session(ctx)})
}

func (in inSQLite) Update(ctx context.Context, fn func(orderqueue.Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s := in.session(ctx)
	if err := checkOpen(s.runner); err != nil {
		return err
	}
	// A deferred transaction gets the lock with its first write, even an empty one.
	if _, err := s.runner.Exec("DELETE FROM queue_state WHERE id = 0", nil); err != nil {
		return err
	}
	t, err := begin(s, &cache{})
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

// checkOpen fails if SQLite has rolled the transaction back, which database/sql
// does not notice. Each later statement would commit by itself.
func checkOpen(runner sqldb.Runner) error {
	_, err := runner.Exec("BEGIN", nil)
	switch {
	case err == nil:
		_, _ = runner.Exec("ROLLBACK", nil) // or the caller's Commit would seem to succeed
		return coded.New(coded.Invalid, "SQLite has rolled this transaction back, as it does when a statement is cancelled or the disk is full: begin a new one")
	case strings.Contains(err.Error(), "within a transaction"):
		return nil
	}
	return err
}

// inPostgres is a store inside the caller's transaction.
type inPostgres struct {
	pipe    sqldb.Pipe
	limits  sqldb.Limits
	commits *commitWatch
}

// View finds a task in the inbox by its id. Its searches see only those taken in.
func (in *inPostgres) View(ctx context.Context, fn func(orderqueue.Reader) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return fn(inboxReader{reader{pipedSession(context.WithoutCancel(ctx), in.pipe)}})
}

type inboxReader struct{ reader }

func (r inboxReader) Task(id string) (orderqueue.Record, bool, error) {
	found, err := findTask(r.session, id)
	if found == nil {
		return orderqueue.Record{}, false, err
	}
	return *found, true, err
}

func (in *inPostgres) Update(ctx context.Context, fn func(orderqueue.Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if hint := storehint.From(ctx); hint.Submit {
		return in.submit(ctx, hint, fn)
	}
	if _, err := in.enter(ctx, sqldb.LockExpression(component)+"::text"); err != nil {
		return err
	}
	// The transaction is the caller's and may go on after a failure here.
	s := pipedSession(context.WithoutCancel(ctx), in.pipe)
	if err := s.send(sqldb.Statement{SQL: "SAVEPOINT orderonce_update"}); err != nil {
		return err
	}
	end := []sqldb.Statement{{SQL: "ROLLBACK TO orderonce_update"}, {SQL: "RELEASE orderonce_update"}}
	defer func() { _ = in.pipe(s.ctx, end...) }() // if it fails, so will the caller's commit
	b, err := beginBatch(s, &cache{contended: true}, needs{})
	if err != nil {
		return err
	}
	if err := b.run(fn); err != nil {
		return err
	}
	if err := b.save(); err != nil {
		return err
	}
	end = end[1:]
	return nil
}

// enter checks the transaction, and then selects an expression that may wait for
// another. It returns the expression's value and the transaction's id.
func (in *inPostgres) enter(ctx context.Context, expression string, args ...any) (answer row, err error) {
	const isolation = "current_setting('transaction_isolation')"
	err = in.pipe(ctx, occasional("SELECT CASE "+isolation+" WHEN 'read committed' THEN "+expression+" END, txid_current(), "+
		isolation+", "+sqldb.DurableCommit, func(r row) { answer = slices.Clone(r) }, args...))
	if err == nil && answer.text(2) != "read committed" {
		err = coded.New(coded.Invalid, "the transaction is %s, and must be read committed to see the latest tasks", answer.text(2))
	}
	return answer, err
}

// submit writes to the inbox, and takes no lock but that on the task's id. Its first
// try supposes that the id is new, and so makes one round trip.
func (in *inPostgres) submit(ctx context.Context, hint storehint.Hint, fn func(orderqueue.Tx) error) (err error) {
	t := &inboxTx{reader: reader{pipedSession(context.WithoutCancel(ctx), in.pipe)}, id: hint.Task}
	if !hint.Repeatable {
		if _, err := in.enter(ctx, "NULL"); err != nil {
			return err
		}
		if t.found, err = findTask(t.session, t.id); err != nil {
			return err
		}
	}
	switch err := fn(t); {
	case err == nil && t.added != nil:
		return in.add(ctx, hint, t)
	case hint.Repeatable:
		return storehint.ErrOutdated // what stops a new task need not stop a repeat
	default:
		return err
	}
}

func (in *inPostgres) add(ctx context.Context, hint storehint.Hint, t *inboxTx) error {
	var patience any
	if !hint.Generated {
		patience = fmt.Sprint(in.limits.Lock.Milliseconds())
	}
	entry := t.encode(t.added)
	if t.failure != nil {
		return t.failure
	}
	answer, err := in.enter(ctx, "orderonce_submit(?, ?, ?, ?)", t.id, string(t.found.Intent), entry, patience)
	switch {
	case err != nil:
		return err
	case answer.text(0) == "held":
		return errIDHeld
	case answer.text(0) == "used":
		return storehint.ErrOutdated
	}
	if hint.Waiters != nil {
		in.commits.watch(answer.integer(1), hint.Waiters)
	}
	return nil
}
