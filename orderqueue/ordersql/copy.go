package ordersql

import (
	"context"
	"fmt"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
)

// Copy copies the SQLite gateway at path, with the tables of its optional parts,
// into a PostgreSQL database in which no gateway has run. It returns the number
// of rows in each table. It upgrades the file first. Beyond that, a copy that fails
// leaves both as they were.
//
// It fails with [ErrInUse] while any program has the file open. Afterwards the
// file is left paused: two gateways that served the same tasks would buy twice.
func Copy(ctx context.Context, path string, to *bun.DB) (rows map[string]int, err error) {
	lock, err := lockFile(path, true)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	from, err := openAlone(ctx, path)
	if err != nil {
		return nil, err
	}
	defer from.Close()
	if err := sqldb.Migrate(ctx, from, component, migrations()...); err != nil {
		return nil, err
	}
	queue, err := orderqueue.New(newStore(from), orderqueue.Config{})
	if err != nil {
		return nil, err
	}

	if rows, err = sqldb.Copy(ctx, from, to); err != nil {
		return nil, err
	}
	if err := queue.Pause(context.WithoutCancel(ctx), ""); err != nil {
		return rows, fmt.Errorf("the copy is complete, but %s could not be paused, so never serve from it: %w", path, err)
	}
	return rows, nil
}
