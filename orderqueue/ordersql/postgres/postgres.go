// Package postgres opens an [ordersql.Store] on PostgreSQL, for several
// gateways at once. It is the only package of the product that links pgx.
//
// Lanes and permits hold across the gateways, which all judge leases by the
// database's clock. A submit on one wakes a poll on another, and the event feed
// has no gaps. After the server restarts, calls fail as busy until it is back.
//
// Writes take turns under one lock, so more gateways add availability and not
// throughput. A fail-over to a replica that lags can lose a permit: treat it as
// a restore, or replicate synchronously.
package postgres

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
)

const (
	poolSize       = 12
	connectTimeout = 10 * time.Second
	// frozenAfter is how long a gateway that hangs in a transaction can keep
	// the write lock from the others.
	frozenAfter = 30 * time.Second
)

// Store is an [ordersql.Store] that implements [orderqueue.Shared].
type Store struct {
	*ordersql.Store
	clock *clock
}

// Open connects to the database at url, such as
// postgres://gateway@db.example.com/orders, and brings its tables up to date.
// Gateways may do so at the same time. The tables go in the first schema of the
// search_path, which url can set.
func Open(ctx context.Context, url string) (*Store, error) {
	db, err := connect(ctx, url)
	if err != nil {
		return nil, err
	}
	store, err := ordersql.New(ctx, db)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	clock, err := startClock(ctx, db)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &Store{Store: store, clock: clock}, nil
}

// Copy is [ordersql.Copy] into the database at url.
func Copy(ctx context.Context, path, url string) (rows map[string]int, err error) {
	db, err := connect(ctx, url)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	return ordersql.Copy(ctx, path, db)
}

func connect(ctx context.Context, url string) (*bun.DB, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil || url == "" {
		// The parser's error quotes the URL, and cannot always find the password in a malformed one.
		return nil, errors.New("the PostgreSQL URL is not valid: write it as postgres://user:password@host:5432/database")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	for name, value := range map[string]string{
		"application_name":                    "orderonce",
		"lock_timeout":                        strconv.FormatInt(sqldb.LockWait.Milliseconds(), 10),
		"idle_in_transaction_session_timeout": strconv.FormatInt(frozenAfter.Milliseconds(), 10),
	} {
		if _, set := config.RuntimeParams[name]; !set {
			config.RuntimeParams[name] = value
		}
	}

	pool := sql.OpenDB(connector{stdlib.GetConnector(*config), config})
	pool.SetMaxOpenConns(poolSize)
	pool.SetMaxIdleConns(poolSize)
	if err := pool.PingContext(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("connect to PostgreSQL: %w", err), pool.Close())
	}
	return bun.NewDB(pool, pgdialect.New()), nil
}

// Now returns the database's time. It asks the server only every few seconds,
// and counts on from the last answer with the monotonic clock.
func (s *Store) Now() time.Time { return s.clock.now() }

// Watch calls changed after any gateway has appended events, until ctx ends.
// It also calls it every few seconds, in case a notification was lost.
func (s *Store) Watch(ctx context.Context, changed func()) {
	sqldb.Listen(ctx, s.DB(), "orderonce", changed)
}

// Close waits for the updates under way, and closes the connections.
func (s *Store) Close() error {
	s.clock.stop()
	return errors.Join(s.Store.Close(), s.DB().Close())
}
