package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/orderonce/orderonce/internal/rig/relay"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql/postgres"
)

// pgOpener opens a system in the empty schema at url.
type pgOpener func(ctx context.Context, url string) (system, error)

// closing is a system with more to close.
type closing struct {
	system
	after func() error
}

func (c closing) Close() error { return errors.Join(c.system.Close(), c.after()) }

// inSchema gives each round a schema of its own, which Close drops. With a
// delay, the system reaches it through a relay that adds that to each round trip.
func inSchema(server string, delay time.Duration, open pgOpener) opener {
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
		stopRelay := func() {}
		drop := func() error {
			stopRelay()
			_, err := admin.Exec("DROP SCHEMA " + schema + " CASCADE")
			return errors.Join(err, admin.Close())
		}
		if delay > 0 {
			far, err := relay.Start(net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "5432")), delay)
			if err != nil {
				return nil, errors.Join(err, drop())
			}
			address.Host, stopRelay = far.Addr(), far.Close
		}
		s, err := open(ctx, address.String())
		if err != nil {
			return nil, errors.Join(err, drop())
		}
		return closing{s, drop}, nil
	}
}

func openGateways(n int) pgOpener {
	return func(ctx context.Context, url string) (system, error) {
		o := &ours{permit: true}
		for range n {
			store, err := postgres.Open(ctx, url)
			if err == nil {
				err = o.add(store, store.DB().DB)
			}
			if err != nil {
				return nil, errors.Join(err, o.Close())
			}
		}
		return o, nil
	}
}

func openPool(ctx context.Context, url string, size int32) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	config.MaxConns = size
	return pgxpool.NewWithConfig(ctx, config)
}

func openRiverPostgres(ctx context.Context, url string) (system, error) {
	pool, err := openPool(ctx, url, 12)
	if err != nil {
		return nil, err
	}
	s, err := newRiver(ctx, riverpgxv5.New(pool), stdlib.OpenDBFromPool(pool))
	if err != nil {
		pool.Close()
		return nil, err
	}
	return closing{s, func() error { pool.Close(); return nil }}, nil
}

// application is a system whose submit is a transaction that writes a row of its
// own and takes 20 ms. With enqueue, it first submits a task there.
type application struct {
	*ours
	store   *postgres.Store
	pool    *pgxpool.Pool
	enqueue bool
}

func openApplication(enqueue bool) pgOpener {
	return func(ctx context.Context, url string) (system, error) {
		pool, err := openPool(ctx, url, lanes)
		if err != nil {
			return nil, err
		}
		a := &application{ours: &ours{}, pool: pool, enqueue: enqueue}
		if a.store, err = postgres.Open(ctx, url); err == nil {
			err = a.add(a.store, a.store.DB().DB)
		}
		if err == nil {
			_, err = pool.Exec(ctx, "CREATE TABLE invoices (id TEXT PRIMARY KEY)")
		}
		if err != nil {
			return nil, errors.Join(err, a.Close())
		}
		return a, nil
	}
}

func (a *application) submit(ctx context.Context, lane int) error {
	return pgx.BeginFunc(ctx, a.pool, func(tx pgx.Tx) error {
		id := rand.Text()
		if a.enqueue {
			req := orderqueue.Request{ID: id, Site: "shop", Account: account(lane), Intent: payload}
			if _, err := a.queues[0].SubmitIn(ctx, a.store.InPgx(tx), req); err != nil {
				return err
			}
		}
		time.Sleep(20 * time.Millisecond)
		_, err := tx.Exec(ctx, "INSERT INTO invoices VALUES ($1)", id)
		return err
	})
}

// unfinished counts through the queue, which first takes in what is left in its inbox.
func (a *application) unfinished() (int, error) {
	if !a.enqueue {
		return count(a.db, "SELECT count(*) FROM invoices")
	}
	page, err := a.queues[0].List(context.Background(), orderqueue.Filter{})
	return page.Total, err
}

func (a *application) Close() error {
	a.pool.Close()
	return a.ours.Close()
}
