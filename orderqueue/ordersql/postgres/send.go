package postgres

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/orderonce/orderonce/internal/sqldb"
)

// Send implements [sqldb.Driver]. A statement's first use on a connection costs
// a further round trip, to prepare it.
func (d *database) Send(ctx context.Context, c any, statements []sqldb.Statement) error {
	conn := c.(*stdlib.Conn).Conn()
	var batch pgconn.Batch
	args := d.arguments.Get().(*arguments)
	defer d.arguments.Put(args)
	for _, s := range statements {
		if !s.Frequent || d.pooled {
			args.encode(s.Args, nil)
			batch.ExecParams(s.SQL, args.values, nil, args.formats, nil)
			continue
		}
		prepared, err := conn.Prepare(ctx, s.SQL, s.SQL)
		if err != nil {
			return err
		}
		args.encode(s.Args, prepared.ParamOIDs)
		batch.ExecStatement(prepared, args.values, args.formats, nil)
	}

	results := conn.PgConn().ExecBatch(ctx, &batch)
	for _, s := range statements {
		if !results.NextResult() || readRows(results.ResultReader(), s.Row) != nil {
			return cmp.Or(results.Close(), errors.New("PostgreSQL gave fewer results than it was asked for"))
		}
		if s.Done != nil {
			s.Done()
		}
	}
	return results.Close()
}

func readRows(rows *pgconn.ResultReader, each func([]driver.Value)) error {
	var row []driver.Value
	for each != nil && rows.NextRow() {
		row = row[:0]
		for i, text := range rows.Values() {
			row = append(row, fromText(rows.FieldDescriptions()[i].DataTypeOID, text))
		}
		each(row)
	}
	_, err := rows.Close()
	return err
}

func fromText(kind uint32, text []byte) driver.Value {
	switch {
	case text == nil:
		return nil
	case kind == pgtype.Int8OID || kind == pgtype.Int4OID:
		n, _ := strconv.ParseInt(string(text), 10, 64) // the server's own integers are valid
		return n
	}
	return string(text)
}
