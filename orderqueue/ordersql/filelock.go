package ordersql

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

// ErrInUse means that another program has the SQLite file open.
var ErrInUse = errors.New("the database is in use")

// lockFile locks a file beside the database: shared while a store is open, and
// alone while the database is replaced or moved. SQLite's own locks are not
// enough, as they go with a file that is renamed, and need one that it can read.
func lockFile(path string, alone bool) (*flock.Flock, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(sqldb.RealPath(path) + ".lock")
	try, holder := lock.TryRLock, "a restore or a copy is under way"
	if alone {
		try, holder = lock.TryLock, "stop the gateway first"
	}
	locked, err := try()
	if err == nil && !locked {
		err = fmt.Errorf("%s: %w: %s", path, ErrInUse, holder)
	}
	return lock, err
}

// openExisting opens one connection to a file as it is: it creates nothing and
// migrates nothing.
func openExisting(ctx context.Context, path string, pragmas ...string) (*bun.DB, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	if _, err := sqldb.SQLiteDriver(); err != nil {
		return nil, err
	}
	if err := sqldb.CheckWhole(path); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	dsn, err := sqldb.DSN(path, url.Values{"mode": {"rw"}, "_pragma": append(pragmas, "synchronous(FULL)", "fullfsync(1)")})
	if err != nil {
		return nil, err
	}
	pool, err := sql.Open("sqlite", dsn)
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(1)
	var migrations int
	err = pool.QueryRowContext(ctx, "SELECT count(*) FROM "+sqldb.VersionTable+" WHERE component = ?", component).Scan(&migrations)
	switch {
	case sqldb.IsBusy(err):
		err = fmt.Errorf("%s: %w: close the program that has it open", path, ErrInUse)
	case err != nil:
		err = fmt.Errorf("%s cannot be read as a gateway's database: %w", path, err)
	case migrations == 0:
		err = fmt.Errorf("%s is not a gateway's database: it has no tasks table", path)
	default:
		return bun.NewDB(pool, sqlitedialect.New()), nil
	}
	return nil, errors.Join(err, pool.Close())
}

// openAlone fails with ErrInUse if any other connection has the file open.
func openAlone(ctx context.Context, path string) (*bun.DB, error) {
	return openExisting(ctx, path, "locking_mode(EXCLUSIVE)")
}
