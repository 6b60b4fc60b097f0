package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	"golang.org/x/sync/errgroup"
	"maragu.dev/goqite"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
)

// payload is 200 bytes of JSON.
var payload = json.RawMessage(`{"text":"` + strings.Repeat("x", 189) + `"}`)

// system is a queue on a new database, used through its public API.
type system interface {
	// submit returns once the task is durable. Only ours has lanes.
	submit(ctx context.Context, lane int) error
	// work serves with that many workers until ctx ends. It calls started when a
	// worker has a task, and finished when the task's end is durable.
	work(ctx context.Context, workers int, started, finished func()) error
	// unfinished counts in the database, as a check on what was measured.
	unfinished() (int, error)
	Close() error
}

type opener func(ctx context.Context, path string) (system, error)

func count(db *sql.DB, query string) (n int, err error) {
	err = db.QueryRow(query).Scan(&n)
	return n, err
}

// loop runs step on each of n goroutines, again and again until ctx ends.
func loop(ctx context.Context, n int, step func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for i := range n {
		group.Go(func() error {
			for ctx.Err() == nil {
				if err := step(ctx, i); err != nil && ctx.Err() == nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// ours is one or more gateways on a database, each with its sweeper running.
type ours struct {
	queues []*orderqueue.Queue
	db     *sql.DB
	permit bool
	stops  []func() error
}

func openOurs(permit bool) opener {
	return func(ctx context.Context, path string) (system, error) {
		store, err := ordersql.Open(ctx, path)
		if err != nil {
			return nil, err
		}
		o := &ours{permit: permit}
		return o, o.add(store, store.DB().DB)
	}
}

type closableStore interface {
	orderqueue.Store
	Close() error
}

func (o *ours) add(store closableStore, db *sql.DB) error {
	queue, err := orderqueue.New(store, orderqueue.Config{Scope: orderqueue.ScopeAccount})
	if err != nil {
		return errors.Join(err, store.Close())
	}
	ctx, stop := context.WithCancel(context.Background())
	var sweeper errgroup.Group
	sweeper.Go(func() error { return queue.Run(ctx) })
	o.queues, o.db = append(o.queues, queue), db
	o.stops = append(o.stops, func() error { stop(); return errors.Join(sweeper.Wait(), store.Close()) })
	return nil
}

func (o *ours) Close() (err error) {
	for _, stop := range o.stops {
		err = errors.Join(err, stop())
	}
	return err
}

func account(lane int) string { return fmt.Sprint("account-", lane) }

// submit goes to any gateway, as through a load balancer.
func (o *ours) submit(ctx context.Context, lane int) error {
	_, err := o.queues[rand.IntN(len(o.queues))].Submit(ctx, orderqueue.Request{Site: "shop", Account: account(lane), Intent: payload})
	return err
}

// reporting tells when a task's end is durable.
type reporting struct {
	*orderqueue.Queue
	finished func()
}

func (r reporting) Report(ctx context.Context, report orderqueue.Report) (orderqueue.Ack, error) {
	ack, err := r.Queue.Report(ctx, report)
	if err == nil {
		r.finished()
	}
	return ack, err
}

func (o *ours) work(ctx context.Context, workers int, started, finished func()) error {
	return loop(ctx, workers, func(ctx context.Context, lane int) error {
		source := reporting{o.queues[lane%len(o.queues)], finished}
		cfg := orderqueue.WorkConfig{WorkerID: account(lane), Account: account(lane)}
		return orderqueue.Work(ctx, source, cfg, func(ctx context.Context, job *orderqueue.Job) error {
			started()
			if !o.permit {
				return nil
			}
			return job.Once(ctx, func(context.Context) (orderqueue.Result, error) { return orderqueue.Result{Ref: job.ID}, nil })
		})
	})
}

func (o *ours) unfinished() (int, error) {
	return count(o.db, "SELECT count(*) FROM tasks WHERE status <> 'succeeded'")
}

// openPeerDB gives a peer our durability, and the one connection that River's
// driver and goqite both advise.
func openPeerDB(ctx context.Context, path string) (*sql.DB, error) {
	dsn, err := sqldb.DSN(path, url.Values{
		"_txlock": {"immediate"}, "_pragma": {"busy_timeout(10000)", "journal_mode(WAL)", "synchronous(FULL)", "fullfsync(1)"},
	})
	if err != nil {
		return nil, err
	}
	db, err := sql.Open("sqlite", dsn)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	return db, sqldb.CheckDurable(ctx, db)
}

type riverQueue[Tx any] struct {
	*sql.DB
	driver riverdriver.Driver[Tx]
	client atomic.Pointer[river.Client[Tx]]
}

type riverArgs struct {
	Text string `json:"text"`
}

func (riverArgs) Kind() string { return "order" }

func openRiver(ctx context.Context, path string) (system, error) {
	db, err := openPeerDB(ctx, path)
	if err != nil {
		return nil, err
	}
	return newRiver(ctx, riversqlite.New(db), db)
}

func newRiver[Tx any](ctx context.Context, driver riverdriver.Driver[Tx], db *sql.DB) (system, error) {
	quiet := slog.New(slog.DiscardHandler)
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: quiet})
	if err != nil {
		return nil, err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return nil, err
	}
	client, err := river.NewClient(driver, &river.Config{Logger: quiet})
	q := &riverQueue[Tx]{DB: db, driver: driver}
	q.client.Store(client)
	return q, err
}

func (q *riverQueue[Tx]) submit(ctx context.Context, _ int) error {
	_, err := q.client.Load().Insert(ctx, riverArgs{Text: string(payload[9 : len(payload)-2])}, nil)
	return err
}

// work replaces the client, so that submits go through the one that works and
// can wake it. It sets River's cooldown and polling to their minimum.
func (q *riverQueue[Tx]) work(ctx context.Context, workers int, started, finished func()) error {
	handlers := river.NewWorkers()
	river.AddWorker(handlers, river.WorkFunc(func(context.Context, *river.Job[riverArgs]) error { started(); return nil }))
	client, err := river.NewClient(q.driver, &river.Config{
		Logger: slog.New(slog.DiscardHandler), Workers: handlers,
		FetchCooldown: river.FetchCooldownMin, FetchPollInterval: river.FetchPollIntervalMin,
		Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: workers}},
	})
	if err != nil {
		return err
	}
	completed, unsubscribe := client.SubscribeConfig(&river.SubscribeConfig{ChanSize: 1 << 16, Kinds: []river.EventKind{river.EventKindJobCompleted}})
	defer unsubscribe()
	if err := client.Start(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	q.client.Store(client)
	for {
		select {
		case <-completed:
			finished()
		case <-ctx.Done():
			return client.Stop(context.WithoutCancel(ctx))
		}
	}
}

func (q *riverQueue[Tx]) unfinished() (int, error) {
	return count(q.DB, "SELECT count(*) FROM river_job WHERE state <> 'completed'")
}

type goqiteQueue struct {
	*sql.DB
	queue *goqite.Queue
}

// openGoqite reads the schema from goqite's module, which does not export it.
func openGoqite(ctx context.Context, path string) (system, error) {
	dir, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "maragu.dev/goqite").Output()
	if err != nil {
		return nil, fmt.Errorf("find goqite's schema (run from the benchmark's folder): %w", err)
	}
	schema, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "schema_sqlite.sql"))
	if err != nil {
		return nil, err
	}
	db, err := openPeerDB(ctx, path)
	if err != nil {
		return nil, err
	}
	_, err = db.ExecContext(ctx, string(schema))
	return &goqiteQueue{db, goqite.New(goqite.NewOpts{DB: db, Name: "orders", Timeout: time.Minute})}, err
}

func (q *goqiteQueue) submit(ctx context.Context, _ int) error {
	return q.queue.Send(ctx, goqite.Message{Body: payload})
}

func (q *goqiteQueue) work(ctx context.Context, workers int, started, finished func()) error {
	return loop(ctx, workers, func(ctx context.Context, _ int) error {
		message, err := q.queue.ReceiveAndWait(ctx, time.Millisecond)
		if err != nil {
			return err
		}
		started()
		if err := q.queue.Delete(context.WithoutCancel(ctx), message.ID); err != nil {
			return err
		}
		finished()
		return nil
	})
}

func (q *goqiteQueue) unfinished() (int, error) { return count(q.DB, "SELECT count(*) FROM goqite") }
