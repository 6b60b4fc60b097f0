package sqldb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"

	"github.com/uptrace/bun"
)

// Runner runs the statements of one SQLite transaction, for a path where speed
// matters. Placeholders are question marks, bound by the driver and not by bun,
// so that a statement is prepared once. Arguments are strings, int64s or nil.
type Runner interface {
	// Exec returns the number of rows that changed.
	Exec(query string, args []any) (int64, error)
	// Query calls each for every row, which is valid only during the call.
	Query(query string, args []any, each func([]driver.Value)) error
}

// WriteWith is [Write] for a Runner. On a database from [OpenSQLite] it speaks
// to the driver directly: database/sql starts a goroutine for each transaction
// and each query, which costs as much as a small query does.
func WriteWith(ctx context.Context, db *bun.DB, component string, fn func(Runner) error) error {
	if _, ours := db.Driver().(*connector); !ours {
		return Write(ctx, db, component, func(ctx context.Context, tx bun.Tx) error { return fn(Through(ctx, tx.Tx)) })
	}
	waiting, cancel := DefaultLimits().Bound(ctx)
	defer cancel()
	held, err := db.DB.Conn(waiting)
	if err != nil {
		return Explain(waiting, err)
	}
	defer held.Close()
	return held.Raw(func(c any) error { return direct{c.(*conn)}.write(ctx, fn) })
}

// direct is a Runner on one of our SQLite connections.
type direct struct{ *conn }

func (d direct) write(ctx context.Context, fn func(Runner) error) (err error) {
	if err := d.lockForWriting(ctx); err != nil {
		return err
	}
	committed := false
	defer func() {
		if !committed {
			_, _ = d.Exec("ROLLBACK", nil) // it fails only if there is no transaction left
		}
		d.writing.Unlock()
	}()
	// Only the wait for another process's lock can be cancelled.
	if _, err := d.exec(ctx, "BEGIN IMMEDIATE", nil); err != nil {
		return err
	}
	if err := fn(d); err != nil {
		return err
	}
	if _, err := d.Exec("COMMIT", nil); err != nil {
		return err
	}
	committed = true
	return d.checkFiles()
}

func (d direct) Exec(query string, args []any) (int64, error) {
	return d.exec(context.Background(), query, args)
}

func (d direct) exec(ctx context.Context, query string, args []any) (int64, error) {
	s, err := d.prepared(ctx, query)
	if err != nil {
		return 0, err
	}
	result, err := s.ExecContext(ctx, d.named(args))
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (d direct) Query(query string, args []any, each func([]driver.Value)) (err error) {
	s, err := d.prepared(context.Background(), query)
	if err != nil {
		return err
	}
	rows, err := s.QueryContext(context.Background(), d.named(args))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	for row := make([]driver.Value, len(rows.Columns())); ; each(row) {
		if err := rows.Next(row); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (d direct) named(args []any) []driver.NamedValue {
	d.args = d.args[:0]
	for i, arg := range args {
		d.args = append(d.args, driver.NamedValue{Ordinal: i + 1, Value: arg})
	}
	return d.args
}

// Through returns a Runner on a transaction of database/sql.
func Through(ctx context.Context, tx *sql.Tx) Runner { return through{ctx, tx} }

type through struct {
	ctx context.Context
	tx  *sql.Tx
}

func (t through) Exec(query string, args []any) (int64, error) {
	result, err := t.tx.ExecContext(t.ctx, query, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (t through) Query(query string, args []any, each func([]driver.Value)) error {
	return SQLQuery(t.tx)(t.ctx, query, args, each)
}
