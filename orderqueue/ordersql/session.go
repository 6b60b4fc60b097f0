package ordersql

import (
	"bytes"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/orderonce/orderonce/internal/sqldb"
)

// session runs statements in one transaction, for one update after another.
type session struct {
	postgres bool
	// runner is for SQLite, and pipeline for PostgreSQL.
	runner sqldb.Runner
	pipeline

	// pending holds the writes of the current update. Most updates read first
	// and write last, so holding the writes back until it has succeeded spares
	// them a savepoint, which in SQLite copies every page that they touch.
	pending []write
	// guarded is true while the current update has a savepoint.
	guarded bool
	// failure is the current update's first error. It fails the update even if
	// the caller ignores it.
	failure error
	// broken is an error after which the transaction must not commit.
	broken error
	// wrote is true once any update has had a write.
	wrote bool
	// text is reused by encode.
	text bytes.Buffer
}

type write struct {
	query string
	args  []any
	// oneRow is true for a write that has failed unless it changes a row.
	oneRow bool
	// table is set for a row that PostgreSQL can write together with others.
	table *table
	// oldLane is the column lane of a changed task, as it was before.
	oldLane any
}

// exec adds a write to the current update. An error shows in s.failure.
func (s *session) exec(query string, args ...any) {
	if !storable(args) {
		s.fail(errors.New("text with a NUL or invalid UTF-8 cannot be stored"))
	}
	s.pending, s.wrote = append(s.pending, write{query: query, args: args}), true
}

// execOne is exec for a write to a row that must exist.
func (s *session) execOne(query string, args ...any) {
	s.exec(query, args...)
	s.pending[len(s.pending)-1].oneRow = true
}

// storable keeps from the database what PostgreSQL would answer by aborting
// the transaction, which other updates share.
func storable(args []any) bool {
	for _, arg := range args {
		if text, ok := arg.(string); ok && !cleanText(text) {
			return false
		}
	}
	return true
}

func cleanText(text string) bool { return strings.IndexByte(text, 0) < 0 && utf8.ValidString(text) }

func (s *session) fail(err error) {
	if s.failure == nil {
		s.failure = err
	}
}

// check records an error from the database. Without a savepoint to go back
// to, nobody knows what state it has left the transaction in.
func (s *session) check(err error) error {
	if err != nil {
		s.fail(err)
		if !s.guarded && s.broken == nil {
			s.broken = err
		}
	}
	return s.failure
}

// flush ends an update's writes. Only SQLite gets them now.
func (s *session) flush() error {
	if s.postgres {
		return s.failure
	}
	for _, w := range s.pending {
		if s.failure != nil {
			break
		}
		n, err := s.runner.Exec(w.query, w.args)
		if err == nil && w.oneRow && n != 1 {
			err = fmt.Errorf("%d rows changed in place of one: %s", n, w.query)
		}
		_ = s.check(err)
	}
	clear(s.pending)
	s.pending = s.pending[:0]
	return s.failure
}

// savepoint sends the pending writes now, in such a way that they can be undone.
func (s *session) savepoint() error {
	if s.postgres {
		return s.send()
	}
	if !s.guarded && s.failure == nil {
		_, err := s.runner.Exec("SAVEPOINT orderonce", nil)
		s.guarded = s.check(err) == nil
	}
	return s.flush()
}

// endUpdate keeps the current update's writes, or undoes them.
func (s *session) endUpdate(keep bool) {
	if s.postgres {
		s.endPipedUpdate(keep)
		return
	}
	s.pending, s.failure = s.pending[:0], nil
	if !s.guarded {
		return
	}
	s.guarded = false
	statement := "RELEASE orderonce"
	if !keep {
		// This fails if SQLite has rolled back the whole transaction, as it does on a full disk.
		statement = "ROLLBACK TO orderonce; RELEASE orderonce"
	}
	if _, err := s.runner.Exec(statement, nil); err != nil {
		s.broken = err
	}
}

// query calls each for every row. The row is valid only during the call.
func (s *session) query(query string, args []any, each func(row)) error {
	if !storable(args) { // such text matches no row
		return s.failure
	}
	if s.postgres {
		return s.send(occasional(query, each, args...))
	}
	if len(s.pending) > 0 {
		_ = s.savepoint()
	}
	if s.failure != nil {
		return s.failure
	}
	return s.check(s.runner.Query(query, args, func(values []driver.Value) { each(values) }))
}

// number returns the one integer that query selects, or 0 for NULL or no row.
func (s *session) number(query string, args ...any) (n int64, err error) {
	err = s.query(query, args, func(r row) { n = r.integer(0) })
	return n, err
}

// row holds the driver's values. SQLite lets any column hold any type, so its
// methods give the zero value for what they cannot read.
type row []driver.Value

func (r row) text(i int) string {
	switch v := r[i].(type) {
	case string:
		return v
	case []byte:
		return string(v)
	}
	return ""
}

func (r row) integer(i int) int64 {
	n, _ := r[i].(int64)
	return n
}

func (r row) time(i int) time.Time {
	var t sqldb.Time
	_ = t.Scan(r[i])
	return t.Time
}

func flag(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

func nullText(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func nullTime(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return sqldb.FormatTime(t)
}

// where collects a query's conditions.
type where struct {
	terms []string
	args  []any
}

func (w *where) add(term string, args ...any) {
	w.terms, w.args = append(w.terms, term), append(w.args, args...)
}

// addIf adds a term with one argument, unless that is NULL.
func (w *where) addIf(term string, arg any) {
	if arg != nil {
		w.add(term, arg)
	}
}

func (w *where) addIn(column string, values []string) {
	w.terms = append(w.terms, column+" IN ("+marks(len(values))+")")
	for _, v := range values {
		w.args = append(w.args, v)
	}
}

func (w *where) String() string {
	if len(w.terms) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(w.terms, " AND ")
}

// page returns the clause for a limit, where 0 is none, and adds its arguments.
// SQLite would plan a bare "LIMIT ?" anew for each call.
func (w *where) page(limit, offset int) string {
	if limit <= 0 {
		limit = 1<<31 - 1
	}
	w.args = append(w.args, int64(limit), int64(max(offset, 0)))
	return " LIMIT CAST(? AS BIGINT) OFFSET CAST(? AS BIGINT)"
}

func marks(n int) string { return strings.TrimSuffix(strings.Repeat("?, ", n), ", ") }
