// Package ordersql keeps an [orderqueue.Queue] in SQLite or PostgreSQL.
//
// It promises that nothing is acknowledged before it is on disk, that the
// database itself refuses two active tasks in a lane, and that one row which
// cannot be decoded stops no other. Operations that arrive together share one
// commit, and one that fails undoes only its own writes.
//
// Several processes may open one SQLite file, but only on one machine, and a
// change by one reaches the long polls of another only at its next sweep. For
// several gateways use package postgres, which alone links a PostgreSQL driver.
//
// The tables may be read freely. Only a Store may write them.
package ordersql

import (
	"context"
	"errors"
	"fmt"

	"github.com/gofrs/flock"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue"
)

// ErrNewerSchema means that a later version has migrated the database, and this
// one will not touch it.
var ErrNewerSchema = sqldb.ErrNewerSchema

// Store is an [orderqueue.Store] on a SQL database. It is safe for concurrent use.
type Store struct {
	db *bun.DB
	// file is the lock of a store that opened the database itself.
	file   *flock.Flock
	writer writer
	// views holds a value for each View under way.
	views   chan struct{}
	commits commitWatch
	probe   probe
}

// Open opens the SQLite file at path, in WAL mode with synchronous=FULL, and
// brings its tables up to date. It creates the file and its folder if need be,
// and beside it an empty file whose name ends in .lock.
func Open(ctx context.Context, path string) (*Store, error) {
	if path == "" || path == ":memory:" {
		return nil, fmt.Errorf("the path %q names no file: for a store in memory, use orderqueue.NewMemoryStore", path)
	}
	lock, err := lockFile(path, false)
	if err != nil {
		return nil, err
	}
	db, err := sqldb.OpenSQLite(ctx, path)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	store, err := New(ctx, db)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), db.Close(), lock.Close())
	}
	store.file = lock
	return store, nil
}

// New makes a store in a database that the caller has opened and will close,
// and brings its tables up to date. It refuses settings under which a commit
// could be lost.
//
// Open a SQLite database like this:
//
//	file:app.db?_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)
//
// Unlike [Open], New does not notice a deleted -wal file, or one that is left beside an
// empty database. It is also slower, as Open's connections keep their prepared statements.
// On PostgreSQL the queue shares db's pool, so leave it some connections.
func New(ctx context.Context, db *bun.DB) (*Store, error) {
	if err := checkSettings(ctx, db); err != nil {
		return nil, err
	}
	if err := sqldb.Migrate(ctx, db, component, migrations()...); err != nil {
		return nil, err
	}
	return newStore(db), nil
}

func newStore(db *bun.DB) *Store {
	return &Store{
		db: db, writer: writer{db: db, guesser: newGuesser(db)}, views: make(chan struct{}, maxViews),
		commits: commitWatch{db: db}, probe: probe{running: wait.NewLock()},
	}
}

func checkSettings(ctx context.Context, db *bun.DB) error {
	switch name := db.Dialect().Name(); name {
	case dialect.SQLite:
		return sqldb.CheckDurable(ctx, db.DB)
	case dialect.PG:
		return checkPostgres(ctx, db)
	default:
		return fmt.Errorf("the %s dialect is not supported: use SQLite or PostgreSQL", name)
	}
}

func checkPostgres(ctx context.Context, db *bun.DB) error {
	var commits, encoding string
	db = sqldb.Bounded(db)
	err := db.QueryRowContext(ctx, "SELECT current_setting('synchronous_commit'), current_setting('server_encoding')").Scan(&commits, &encoding)
	switch {
	case err != nil:
		return err
	case commits == "off":
		return errors.New("synchronous_commit is off, so a crash could lose a permit that was granted")
	case encoding == "UTF8":
		return nil
	}
	// An encoding of single bytes may keep UTF-8 as it is, and databases in use rely on that.
	const sample = "注文 é 🛒"
	var back string
	if err := db.QueryRowContext(ctx, "SELECT CAST(? AS TEXT)", sample).Scan(&back); err != nil || back != sample {
		return errors.Join(fmt.Errorf("the database's encoding is %s, which cannot hold every text: create one with ENCODING 'UTF8'", encoding), err)
	}
	return nil
}

// DB returns the database, for the caller's own tables and for the gateway's
// optional parts.
//
// A store from package postgres has 12 connections for it, beside 10 for the queue. Without
// PgBouncer, its lock_timeout of 10 seconds and its idle_in_transaction_session_timeout of
// 30 seconds also apply to the caller's statements.
func (s *Store) DB() *bun.DB { return s.db }

// Close waits for the updates under way and refuses further ones. It closes
// the database if [Open] opened it.
func (s *Store) Close() error {
	s.commits.close()
	s.writer.close()
	if s.file != nil {
		return errors.Join(s.db.Close(), s.file.Close())
	}
	return nil
}

// Update implements [orderqueue.Store]. Once fn has started, the end of ctx no
// longer stops it, so an error that matches ctx.Err means that nothing was done.
func (s *Store) Update(ctx context.Context, fn func(orderqueue.Tx) error) error {
	return s.writer.update(ctx, fn)
}
