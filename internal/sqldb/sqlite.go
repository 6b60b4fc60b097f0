// Package sqldb holds what every SQL store of the product needs: a SQLite file
// opened so that a commit is durable, transactions that exclude each other on
// SQLite and PostgreSQL alike, migrations, and a time column that sorts.
//
// It links no PostgreSQL driver, and with the build tag orderonce_nosqlite no SQLite.
package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/sqlitedialect"
)

// LockWait is how long a write waits for another writer before it fails.
const LockWait = 10 * time.Second

const sqliteConns = 16

// OpenSQLite opens the database at path, in WAL mode with synchronous=FULL. It
// creates the file and its folder if need be, for the owner alone. A
// transaction takes the write lock when it begins, unless it is read-only.
func OpenSQLite(ctx context.Context, path string) (*bun.DB, error) {
	db, err := openSQLite(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("open SQLite database %q: %w", path, err)
	}
	return db, nil
}

func openSQLite(ctx context.Context, path string) (*bun.DB, error) {
	if path == "" || path == ":memory:" {
		return nil, errors.New("the path must name a file")
	}
	engine, err := SQLiteDriver()
	if err != nil {
		return nil, err
	}
	if err := CheckWhole(path); err != nil {
		return nil, err
	}
	if err := createPrivate(path); err != nil {
		return nil, err
	}
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	dsn, err := DSN(path, url.Values{
		"_txlock": {"immediate"},
		"_pragma": {
			fmt.Sprintf("busy_timeout(%d)", LockWait.Milliseconds()),
			// A commit rewrites a page of each index, so small pages make it quick. The driver
			// sorts its pragmas, and the quotes put this before WAL mode fixes a new file's size.
			`"main".page_size(2048)`,
			// Most commits rewrite the same few pages, and a checkpoint copies each of them once.
			"wal_autocheckpoint(8000)",
			"journal_mode(WAL)", "synchronous(FULL)", "fullfsync(1)", "foreign_keys(1)", "temp_store(MEMORY)",
		},
	})
	if err != nil {
		return nil, err
	}
	pool := sql.OpenDB(newConnector(engine, dsn, RealPath(path)))
	pool.SetMaxOpenConns(sqliteConns)
	pool.SetMaxIdleConns(sqliteConns)

	// Turning a new file to WAL does not wait for another process that is doing the same.
	err = CheckDurable(ctx, pool)
	for deadline := time.Now().Add(LockWait); IsBusy(err) && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
		err = CheckDurable(ctx, pool)
	}
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return bun.NewDB(pool, sqlitedialect.New()), nil
}

// DSN returns the driver's name for the file at path, whatever characters it holds.
func DSN(path string, params url.Values) (string, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	// A Windows path starts with its drive, and a URL's path with a slash.
	abs = "/" + strings.TrimPrefix(filepath.ToSlash(abs), "/")
	return (&url.URL{Scheme: "file", Path: abs, RawQuery: params.Encode()}).String(), nil
}

// createPrivate never opens a file that exists: closing it would drop the
// locks that SQLite holds on it in this process.
func createPrivate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return errors.New("the path names a folder")
		}
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

// CheckDurable reads a SQLite connection's settings back, because SQLite
// ignores a pragma that it cannot honour.
func CheckDurable(ctx context.Context, db *sql.DB) error {
	var mode string
	var synchronous int
	err := db.QueryRowContext(ctx, "SELECT * FROM pragma_journal_mode, pragma_synchronous").Scan(&mode, &synchronous)
	switch {
	case err != nil:
		return err
	case mode != "wal":
		return fmt.Errorf("journal_mode is %s, and must be WAL", mode)
	case synchronous < 2:
		return fmt.Errorf("synchronous is %d, and must be FULL for a commit to survive a power cut", synchronous)
	}
	return nil
}
