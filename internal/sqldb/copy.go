package sqldb

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/uptrace/bun"
)

// copyArguments bounds one INSERT, well below PostgreSQL's limit.
const copyArguments = 4000

// Copy builds in a PostgreSQL schema the tables of every component that was
// migrated in a SQLite database, and copies their rows. It returns how many
// each table got. It is one transaction, so a failure leaves the schema as it was.
func Copy(ctx context.Context, from, to *bun.DB) (rows map[string]int, err error) {
	if IsPostgres(from) || !IsPostgres(to) {
		return nil, errors.New("a copy goes from SQLite to PostgreSQL")
	}
	rows = map[string]int{}
	err = Read(ctx, from, func(_ context.Context, source bun.Tx) error {
		return writeLong(ctx, to, "migrations", func(_ context.Context, target bun.Tx) error {
			tables, err := buildTables(ctx, source, target)
			if err != nil {
				return err
			}
			for _, table := range tables {
				if rows[table], err = copyTable(ctx, source, target, table); err != nil {
					return fmt.Errorf("table %s: %w", table, err)
				}
			}
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

// buildTables replays the source's migrations. It returns the new tables, empty
// and in the order of their creation, which is one that foreign keys allow.
func buildTables(ctx context.Context, source, target bun.Tx) ([]string, error) {
	const listTables = "SELECT relname FROM pg_class WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace ORDER BY oid"
	var before, after, migrations []string
	if err := target.NewRaw(listTables).Scan(ctx, &before); err != nil {
		return nil, err
	}
	if slices.Contains(before, VersionTable) {
		return nil, errors.New("the PostgreSQL database is not empty: a gateway has already made its tables there")
	}
	if err := source.NewRaw("SELECT statements FROM "+VersionTable+" ORDER BY rowid").Scan(ctx, &migrations); err != nil {
		return nil, err
	}
	for _, migration := range append([]string{createVersionTable}, migrations...) {
		if _, err := target.Tx.ExecContext(ctx, render(migration, true)); err != nil {
			return nil, err
		}
	}
	if err := target.NewRaw(listTables).Scan(ctx, &after); err != nil {
		return nil, err
	}
	tables := slices.DeleteFunc(after, func(table string) bool { return slices.Contains(before, table) })
	// The rows that a migration inserts are among those to be copied.
	for _, table := range slices.Backward(tables) {
		if _, err := target.ExecContext(ctx, "DELETE FROM ?", bun.Ident(table)); err != nil {
			return nil, err
		}
	}
	return tables, nil
}

type column struct {
	Name     string
	Boolean  bool
	Identity bool
}

func copyTable(ctx context.Context, source, target bun.Tx, table string) (int, error) {
	var columns []column
	err := target.NewRaw(`SELECT attname AS name, atttypid = 'boolean'::regtype AS boolean, attidentity <> '' AS identity
		FROM pg_attribute WHERE attrelid = quote_ident(?)::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum`, table).Scan(ctx, &columns)
	if err != nil {
		return 0, err
	}
	n, err := copyRows(ctx, source, target, table, columns)
	if err != nil {
		return 0, err
	}
	for _, c := range columns {
		if !c.Identity {
			continue
		}
		// SQLite remembers the ids of deleted rows too, and they must not come back.
		var last int64
		if err := source.NewRaw("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = ?", table).Scan(ctx, &last); err != nil {
			return 0, err
		}
		_, err := target.ExecContext(ctx, "SELECT setval(pg_get_serial_sequence(quote_ident(?), ?), ?, false)", table, c.Name, last+1)
		if err != nil {
			return 0, err
		}
	}
	_, err = target.ExecContext(ctx, "ANALYZE ?", bun.Ident(table))
	return n, err
}

func copyRows(ctx context.Context, source, target bun.Tx, table string, columns []column) (n int, err error) {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = quote(c.Name)
	}
	list := strings.Join(names, ", ")
	rows, err := source.Tx.QueryContext(ctx, "SELECT "+list+" FROM "+quote(table))
	if err != nil {
		return 0, err
	}
	defer rows.Close()

	var args []any
	send := func() error {
		if len(args) == 0 {
			return nil
		}
		_, err := target.Tx.ExecContext(ctx, "INSERT INTO "+quote(table)+" ("+list+") VALUES "+tuples(len(args), len(columns)), args...)
		args = nil
		return err
	}
	values, targets := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	for ; rows.Next(); n++ {
		if err := rows.Scan(targets...); err != nil {
			return 0, err
		}
		for i, value := range values {
			if number, ok := value.(int64); ok && columns[i].Boolean {
				value = number != 0
			}
			args = append(args, value)
		}
		if len(args) >= copyArguments {
			if err := send(); err != nil {
				return 0, err
			}
		}
	}
	if err := rows.Err(); err != nil {
		return 0, err
	}
	return n, send()
}

// tuples returns "($1, $2), ($3, $4)" for 4 arguments in rows of 2.
func tuples(arguments, width int) string {
	var out strings.Builder
	for i := range arguments {
		separator := ", "
		if i == 0 {
			separator = "("
		} else if i%width == 0 {
			separator = "), ("
		}
		fmt.Fprintf(&out, "%s$%d", separator, i+1)
	}
	return out.String() + ")"
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
