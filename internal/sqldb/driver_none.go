//go:build orderonce_nosqlite

package sqldb

import (
	"database/sql/driver"
	"errors"
)

// SQLiteDriver returns the driver, or an error in a program built without it.
func SQLiteDriver() (driver.Driver, error) {
	return nil, errors.New("this program was built with the tag orderonce_nosqlite, and cannot open a SQLite file")
}

// IsBusy reports whether SQLite gave up waiting for another connection's lock.
func IsBusy(error) bool { return false }
