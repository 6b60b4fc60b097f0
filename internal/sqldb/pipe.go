package sqldb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/uptrace/bun"
)

// Statement is one of several that go to PostgreSQL together.
type Statement struct {
	// SQL has placeholders such as $1.
	SQL string
	// Args are strings, int64s, nil or a [Column]. Any other array is given in its text form.
	Args []any
	// Frequent is true for a statement that is worth preparing.
	Frequent bool
	// Row, if set, is called for each row, which is valid only during the call.
	Row func([]driver.Value)
	// Done, if set, is called once the statement has succeeded.
	Done func()
}

// Pipe runs statements in their order on one PostgreSQL connection, and stops at
// the first that fails. It waits no longer than [Limits.Answer].
type Pipe func(ctx context.Context, statements ...Statement) error

// WithPipe lends fn a connection, on which it begins and ends its own
// transaction. If fn fails the connection is closed, which rolls that back.
// ctx bounds only the wait for the connection.
func WithPipe(ctx context.Context, db *bun.DB, fn func(Pipe) error) (err error) {
	pool, limits := db.DB, LimitsOf(db)
	ours, pipelined := db.Driver().(Driver)
	if pipelined {
		pool = ours.Reserved()
	}
	// The error may be this connection's alone, but finding each dead one could take a timeout.
	lost := func(err error) error {
		if err != nil && !errors.Is(err, context.Canceled) && State(err) != StateOutdated {
			reconnect(db)
		}
		return err
	}
	bounded, cancel := limits.Bound(ctx)
	defer cancel()
	conn, err := pool.Conn(bounded)
	if err != nil {
		return lost(Explain(bounded, err))
	}
	clean := false
	defer func() {
		if !clean {
			_ = conn.Raw(func(any) error { return driver.ErrBadConn })
		}
		conn.Close()
	}()

	pipe := PipeOf(limits, SQLQuery(conn))
	if pipelined {
		pipe = func(ctx context.Context, statements ...Statement) error {
			ctx, cancel := limits.Bound(ctx)
			defer cancel()
			return lost(Explain(ctx, conn.Raw(func(c any) error { return ours.Send(ctx, c, statements) })))
		}
	}
	err = fn(pipe)
	clean = err == nil
	return err
}

// Query runs one statement. If each is not nil, it is called for every row.
type Query func(ctx context.Context, query string, args []any, each func([]driver.Value)) error

// PipeOf returns a pipe that makes a round trip for each statement.
func PipeOf(limits Limits, query Query) Pipe {
	return func(ctx context.Context, statements ...Statement) error {
		ctx, cancel := limits.Bound(ctx)
		defer cancel()
		for _, s := range statements {
			if err := query(ctx, s.SQL, plain(s.Args), s.Row); err != nil {
				return Explain(ctx, err)
			}
			if s.Done != nil {
				s.Done()
			}
		}
		return nil
	}
}

// plain puts each [Column] in its text form.
func plain(args []any) []any {
	args = slices.Clone(args)
	for i, arg := range args {
		if column, ok := arg.(Column); ok {
			args[i] = column.String()
		}
	}
	return args
}

// sqlConn is a *sql.Conn or a *sql.Tx.
type sqlConn interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// SQLQuery returns the Query of a *sql.Conn or a *sql.Tx.
func SQLQuery(conn sqlConn) Query {
	return func(ctx context.Context, query string, args []any, each func([]driver.Value)) error {
		if each == nil {
			_, err := conn.ExecContext(ctx, query, args...)
			return err
		}
		rows, err := conn.QueryContext(ctx, query, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		names, err := rows.Columns()
		if err != nil {
			return err
		}
		row, targets := make([]driver.Value, len(names)), make([]any, len(names))
		for i := range row {
			targets[i] = (*any)(&row[i])
		}
		for rows.Next() {
			if err := rows.Scan(targets...); err != nil {
				return err
			}
			each(row)
		}
		return rows.Err()
	}
}

// Numbered turns each question mark of query into PostgreSQL's placeholder.
func Numbered(query string) string {
	var out strings.Builder
	for i, part := range strings.Split(query, "?") {
		if i > 0 {
			out.WriteString("$" + strconv.Itoa(i))
		}
		out.WriteString(part)
	}
	return out.String()
}

// Column is an argument for an array, with one value from each row. A [Driver]
// can send it in binary, which neither side has to escape.
type Column struct {
	Rows  [][]any
	Index int
}

// String returns the array's text form.
func (c Column) String() string {
	return Array(len(c.Rows), func(i int) any { return c.Rows[i][c.Index] })
}

// Array returns the text form of an array of n values, each a string, an int64 or nil.
func Array(n int, value func(i int) any) string {
	size := 2
	for i := range n {
		text, _ := value(i).(string)
		size += len(text) + len(text)/4 + 8
	}
	var out strings.Builder
	out.Grow(size)
	out.WriteByte('{')
	for i := range n {
		if i > 0 {
			out.WriteByte(',')
		}
		switch v := value(i).(type) {
		case string:
			writeQuoted(&out, v)
		case int64:
			var digits [20]byte
			out.Write(strconv.AppendInt(digits[:0], v, 10))
		default:
			out.WriteString("NULL")
		}
	}
	out.WriteByte('}')
	return out.String()
}

func writeQuoted(out *strings.Builder, text string) {
	out.WriteByte('"')
	start := 0
	for i := range len(text) {
		if text[i] == '"' || text[i] == '\\' {
			out.WriteString(text[start:i])
			out.WriteByte('\\')
			start = i
		}
	}
	out.WriteString(text[start:])
	out.WriteByte('"')
}

// TextArray is [Array] for strings.
func TextArray(values []string) string {
	return Array(len(values), func(i int) any { return values[i] })
}
