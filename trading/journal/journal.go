// Package journal keeps a worker's [trading.Journal] in a SQLite file.
//
// A commit is synced before it returns. A journal belongs to the account that
// first used it, and has one writer: a second [Open] fails while the first is
// open, in any process, and the lock ends with its process however that dies.
// [OpenReadOnly] works beside a running worker.
//
// The lock holds on one machine. It does not keep a worker elsewhere, with a
// journal of its own, from using the same account. Keep the file off network drives.
package journal

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/sqlitedialect"

	"github.com/orderonce/orderonce/internal/sqldb"
)

// ErrLocked means that another worker has the journal open.
var ErrLocked = errors.New("another worker is using it")

// Journal is a [trading.Journal] on SQLite.
type Journal struct {
	db *bun.DB
	// lock is nil for a reader.
	lock *flock.Flock
}

// Open opens the journal at path for writing. It creates the file and its
// folder if need be, for the owner alone, and keeps a ".lock" file beside it.
func Open(ctx context.Context, path string) (*Journal, error) {
	db, err := sqldb.OpenSQLite(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("journal: %w", err)
	}
	j := &Journal{db: db}
	j.lock, err = acquire(path)
	if err == nil {
		err = sqldb.Migrate(ctx, db, component, migrations()...)
	}
	if err != nil {
		return nil, fmt.Errorf("journal %s: %w", path, errors.Join(err, j.Close()))
	}
	return j, nil
}

func acquire(path string) (*flock.Flock, error) {
	// Two names for one file must meet at one lock.
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	lock := flock.New(path + ".lock")
	held, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !held {
		return nil, ErrLocked
	}
	return lock, nil
}

// OpenReadOnly opens a journal without its lock, and so without Commit. If
// there is none at path, the error wraps fs.ErrNotExist.
func OpenReadOnly(ctx context.Context, path string) (*Journal, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("journal: %w", err)
	}
	dsn, err := sqldb.DSN(path, url.Values{
		"mode":    {"ro"},
		"_pragma": {fmt.Sprintf("busy_timeout(%d)", sqldb.LockWait.Milliseconds())},
	})
	if err != nil {
		return nil, fmt.Errorf("journal %s: %w", path, err)
	}
	pool, err := sql.Open("sqlite", dsn)
	if err != nil {
		return nil, fmt.Errorf("journal %s: %w", path, err)
	}
	j := &Journal{db: bun.NewDB(pool, sqlitedialect.New())}
	if err := j.checkVersion(ctx); err != nil {
		return nil, fmt.Errorf("journal %s: %w", path, errors.Join(err, j.Close()))
	}
	return j, nil
}

func (j *Journal) checkVersion(ctx context.Context) error {
	var version int
	err := j.db.QueryRowContext(ctx, "SELECT coalesce(max(version), 0) FROM "+sqldb.VersionTable+" WHERE component = ?", component).Scan(&version)
	switch {
	case err != nil:
		return fmt.Errorf("cannot be read as a worker's journal: %w", err)
	case version == 0:
		return errors.New("the database is not a worker's journal")
	case version > len(migrations()):
		return sqldb.ErrNewerSchema
	}
	return nil
}

// Close closes the file, and then lets another worker open it.
func (j *Journal) Close() error {
	err := j.db.Close()
	if j.lock != nil {
		err = errors.Join(err, j.lock.Unlock())
	}
	return err
}
