package sqldb_test

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/orderonce/orderonce/internal/sqldb"
)

func TestAKeptStatementSurvivesItsOwnReuseAndAFullCache(t *testing.T) {
	tx, err := openSQLite(t, filepath.Join(t.TempDir(), "a.db")).DB.Begin()
	must(t, err)
	const query = "SELECT value FROM json_each(?)"
	rows, err := tx.Query(query, "[1, 2, 3]")
	must(t, err)
	var seen []int
	for rows.Next() {
		var outer, inner int
		must(t, errors.Join(rows.Scan(&outer), tx.QueryRow(query, "[7]").Scan(&inner)))
		seen = append(seen, outer, inner)
		for i := range 300 {
			_, err := tx.Exec(fmt.Sprint("SELECT ? + ", i), 1)
			must(t, err)
		}
	}
	must(t, errors.Join(rows.Err(), tx.Rollback()))
	if fmt.Sprint(seen) != "[1 7 2 7 3 7]" {
		t.Errorf("got %v", seen)
	}
}

func TestAWriterGivesUpAsBusyAfterTheLockWait(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.db")
	synctest.Test(t, func(t *testing.T) {
		db := openSQLite(t, path)
		holder, err := db.Begin()
		must(t, err)
		write := func() error {
			return sqldb.WriteWith(t.Context(), db, "notes", func(sqldb.Runner) error { return nil })
		}
		start := time.Now()
		if err := write(); !sqldb.IsBusy(err) || time.Since(start) != sqldb.LockWait {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
		must(t, errors.Join(holder.Rollback(), write()))
	})
}

func TestARunnerCommitsOnlyOnSuccess(t *testing.T) {
	db := openSQLite(t, filepath.Join(t.TempDir(), "a.db"))
	must(t, sqldb.Migrate(t.Context(), db, "notes", notes))
	for _, result := range []error{context.Canceled, nil} {
		err := sqldb.WriteWith(t.Context(), db, "notes", func(r sqldb.Runner) error {
			changed, err := r.Exec("INSERT INTO notes (id, name, at) VALUES (?, ?, ?)", []any{int64(1), "why?", nil})
			must(t, err)
			var got string
			must(t, r.Query("SELECT id, name, at FROM notes WHERE name = ?", []any{"why?"}, func(row []driver.Value) { got += fmt.Sprint(row) }))
			if changed != 1 || got != "[1 why? <nil>]" {
				t.Errorf("%d rows changed, and the table has %s", changed, got)
			}
			return result
		})
		if !errors.Is(err, result) {
			t.Errorf("got %v, want %v", err, result)
		}
	}
	if n := count(t, db, "notes"); n != 1 {
		t.Errorf("%d rows", n)
	}
}
