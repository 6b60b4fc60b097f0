//go:build !orderonce_nosqlite

package sqldb

import (
	"database/sql/driver"
	"errors"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// SQLiteDriver returns the driver, or an error in a program built without it.
func SQLiteDriver() (driver.Driver, error) { return &sqlite.Driver{}, nil }

// IsBusy reports whether SQLite gave up waiting for another connection's lock.
func IsBusy(err error) bool {
	e, ok := errors.AsType[*sqlite.Error](err)
	return ok && e.Code()&0xff == sqlite3.SQLITE_BUSY || errors.Is(err, errLockWait)
}
