package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect"
)

// Driver is what package postgres adds to its pool's driver. It lets every part
// of the gateway use pgx's abilities without linking pgx. On another driver the
// same calls work, with more round trips and no notifications.
type Driver interface {
	// Listen calls notified after each NOTIFY on channel, until ctx ends.
	Listen(ctx context.Context, channel string, notified func())
	// Reserved returns a second pool, whose connections no transaction of the application's can hold.
	Reserved() *sql.DB
	// Send runs the statements in one round trip, on a driver's connection from that pool.
	Send(ctx context.Context, conn any, statements []Statement) error
	// Reconnect closes the idle connections, whose server may have gone or been replaced.
	Reconnect()
	Limits() Limits
}

// Limits bound the waits on PostgreSQL.
type Limits struct {
	// Lock is the longest wait for a lock.
	Lock time.Duration
	// Idle is how long a process that hangs in a transaction keeps its locks.
	Idle time.Duration
}

// DefaultLimits returns the limits of a database whose URL sets none.
func DefaultLimits() Limits { return Limits{Lock: LockWait, Idle: 10 * time.Second} }

// LimitsOf returns the limits of db.
func LimitsOf(db *bun.DB) Limits {
	if driver, ok := db.Driver().(Driver); ok {
		return driver.Limits()
	}
	return DefaultLimits()
}

// Answer is the longest wait for the server's answer. It is above Lock, so that
// a server which works can say why it failed.
func (l Limits) Answer() time.Duration { return max(l.Lock, LockWait) + 2*time.Second }

// ErrSilent means that the database did not answer in time. A commit that ends
// so may have happened.
var ErrSilent = errors.New("the database did not answer in time")

// Bound returns a context that ends, with the cause ErrSilent, when the answer is overdue.
func (l Limits) Bound(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, l.Answer(), ErrSilent)
}

// Explain replaces the driver's error for a context from [Limits.Bound] that
// ran out. The result does not match the error of a caller's own context.
func Explain(bounded context.Context, err error) error {
	if err != nil && errors.Is(context.Cause(bounded), ErrSilent) {
		return ErrSilent
	}
	return err
}

// These are PostgreSQL's codes for an error.
const (
	// StateOutdated means that the transaction rested on rows which have changed.
	StateOutdated = "40001"
	// StateLockedOut means that the wait for a lock ran out.
	StateLockedOut = "55P03"
)

// State returns the code with which PostgreSQL refused a statement, or "" for any other error.
func State(err error) string {
	var refusal interface{ SQLState() string }
	if errors.As(err, &refusal) {
		return refusal.SQLState()
	}
	return ""
}

// DurableCommit is an SQL expression. Once it has been selected, the
// transaction's commit waits for the disk, whatever the server is set to.
const DurableCommit = `set_config('synchronous_commit',
	CASE current_setting('synchronous_commit') WHEN 'off' THEN 'on' ELSE current_setting('synchronous_commit') END, true)`

// LockExpression takes a component's write lock until the transaction ends.
// Each schema has its own.
func LockExpression(component string) string {
	return fmt.Sprintf("pg_advisory_xact_lock(hashtext('orderonce.%s'), hashtext(coalesce(current_schema(), '')))", component)
}

// LockStatement sets the limits and takes the lock. The settings end with the
// transaction, so they hold behind a pooler and reach no other client of it.
func (l Limits) LockStatement(component string) string {
	// The subquery's columns are worked out before the outer one.
	return fmt.Sprintf(`SELECT %s FROM (SELECT %s, set_config('lock_timeout', '%d', true),
		set_config('idle_in_transaction_session_timeout', '%d', true) OFFSET 0) AS settings`,
		LockExpression(component), DurableCommit, l.Lock.Milliseconds(), l.Idle.Milliseconds())
}

// IsPostgres reports whether db speaks PostgreSQL, as opposed to SQLite.
func IsPostgres(db bun.IDB) bool { return db.Dialect().Name() == dialect.PG }

// Listen calls notified after each NOTIFY on channel, and after a lost
// connection, until ctx ends. The payload must be empty or current_schema().
// Without a [Driver], as with SQLite, Listen only waits.
func Listen(ctx context.Context, db *bun.DB, channel string, notified func()) {
	if driver, ok := db.Driver().(Driver); ok {
		driver.Listen(ctx, channel, notified)
	}
	<-ctx.Done()
}

func reconnect(db *bun.DB) {
	if driver, ok := db.Driver().(Driver); ok {
		driver.Reconnect()
	}
}

// Bounded returns db for a part of the gateway: each query through it fails if
// PostgreSQL does not answer in time. The application's own queries on db, and
// [Migrate], may take as long as they need.
func Bounded(db *bun.DB) *bun.DB {
	if !IsPostgres(db) {
		return db
	}
	return db.WithQueryHook(deadlineHook{db})
}

type deadlineHook struct{ db *bun.DB }

type cancelKey struct{}

func (h deadlineHook) BeforeQuery(ctx context.Context, _ *bun.QueryEvent) context.Context {
	ctx, cancel := LimitsOf(h.db).Bound(ctx)
	return context.WithValue(ctx, cancelKey{}, cancel)
}

// AfterQuery leaves the context to its deadline if rows or a transaction still use it.
func (h deadlineHook) AfterQuery(ctx context.Context, event *bun.QueryEvent) {
	if errors.Is(Explain(ctx, event.Err), ErrSilent) {
		reconnect(h.db)
	}
	if cancel, ok := ctx.Value(cancelKey{}).(context.CancelFunc); ok && (event.Result != nil || event.Err != nil) {
		cancel()
	}
}
