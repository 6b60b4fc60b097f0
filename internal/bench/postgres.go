package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"net/url"
	"strings"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql/postgres"
)

// onPostgres is our queue in a schema of its own, which Close drops.
type onPostgres struct {
	*ours
	close func() error
}

func (p onPostgres) Close() error { return p.close() }

func openPostgres(server string) opener {
	return func(ctx context.Context, _ string) (system, error) {
		address, err := url.Parse(server)
		if err != nil {
			return nil, errors.New("-postgres is not a URL")
		}
		admin, err := sql.Open("pgx", server)
		if err != nil {
			return nil, err
		}
		schema, query := "bench_"+strings.ToLower(rand.Text()), address.Query()
		query.Set("search_path", schema)
		address.RawQuery = query.Encode()
		if _, err := admin.ExecContext(ctx, "CREATE SCHEMA "+schema); err != nil {
			return nil, errors.Join(err, admin.Close())
		}
		drop := func() error {
			_, err := admin.Exec("DROP SCHEMA " + schema + " CASCADE")
			return errors.Join(err, admin.Close())
		}
		store, err := postgres.Open(ctx, address.String())
		if err != nil {
			return nil, errors.Join(err, drop())
		}
		queue, err := orderqueue.New(store, orderqueue.Config{Scope: orderqueue.ScopeAccount})
		return onPostgres{&ours{Store: store.Store, queue: queue}, func() error { return errors.Join(store.Close(), drop()) }}, err
	}
}
