// Package postgres opens an [ordersql.Store] on PostgreSQL, for several
// gateways at once. It is the only package of the product that links pgx.
//
// Lanes and permits hold across the gateways, which all judge leases by the
// database's clock. A submit on one wakes a poll on another, and the event feed
// has no gaps. After the server restarts, calls fail as busy until it is back.
//
// Writes take turns under one lock, so more gateways add availability and not
// throughput. A submit in a caller's transaction does not take that lock.
//
// It works through PgBouncer in transaction mode, and follows a fail-over to
// whichever of the URL's hosts takes writes. A replica that lagged can lack a
// permit: treat that fail-over as a restore, or replicate synchronously.
package postgres

import (
	"context"
	"database/sql/driver"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
)

// Store is an [ordersql.Store] that implements [orderqueue.Shared].
type Store struct {
	*ordersql.Store
	database *database
	clock    *clock
}

// Open connects to the database at url, such as
// postgres://gateway@db.example.com/orders, and brings its tables up to date.
// Gateways may do so at the same time. The tables go in the first schema of the
// search_path, which url can set.
func Open(ctx context.Context, url string) (*Store, error) {
	database, err := connect(ctx, url)
	if err != nil {
		return nil, err
	}
	db := database.shared
	store, err := ordersql.New(ctx, db)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	clock, err := startClock(ctx, database.reserved)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &Store{Store: store, database: database, clock: clock}, nil
}

// Copy is [ordersql.Copy] into the database at url.
func Copy(ctx context.Context, path, url string) (rows map[string]int, err error) {
	database, err := connect(ctx, url)
	if err != nil {
		return nil, err
	}
	defer database.shared.Close()
	return ordersql.Copy(ctx, path, database.shared)
}

// InPgx is [ordersql.Store.In] for a transaction of pgx's own, such as one from
// a pgxpool. It must be on the same database, with the same search_path.
func (s *Store) InPgx(tx pgx.Tx) orderqueue.Store {
	return s.InFunc(func(ctx context.Context, query string, args []any, each func([]driver.Value)) error {
		rows, err := tx.Query(ctx, query, append([]any{pgx.QueryExecModeExec}, args...)...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for each != nil && rows.Next() {
			row := make([]driver.Value, len(rows.RawValues()))
			for i, text := range rows.RawValues() { // this mode asks for text
				row[i] = fromText(rows.FieldDescriptions()[i].DataTypeOID, text)
			}
			each(row)
		}
		rows.Close()
		return rows.Err()
	})
}

// Now returns the database's time. It asks the server only every few seconds,
// and counts on from the last answer with the monotonic clock.
func (s *Store) Now() time.Time { return s.clock.now() }

// Watch calls changed after any gateway has appended events, until ctx ends.
// It also calls it every few seconds, in case a notification was lost.
func (s *Store) Watch(ctx context.Context, changed func()) {
	s.database.watch(ctx, changed)
}

// Close waits for the updates under way, and closes the connections.
func (s *Store) Close() error {
	s.clock.stop()
	return errors.Join(s.Store.Close(), s.DB().Close())
}
