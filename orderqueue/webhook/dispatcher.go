package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/internal/periodic"
	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
)

const (
	alertsJob = "webhook-alerts"
	// failurePause follows a failure of the queue or the database.
	failurePause = time.Second
)

// Queue is what a dispatcher needs of the order queue. *orderqueue.Queue is one.
type Queue interface {
	Events(ctx context.Context, filter orderqueue.EventFilter) (orderqueue.EventPage, error)
	Raise(ctx context.Context, notice orderqueue.Notice) (orderqueue.Alert, error)
}

// Dispatcher turns events into deliveries and sends them. Its methods are safe
// to call at the same time.
type Dispatcher struct {
	queue   Queue
	db      *bun.DB
	cfg     Config
	targets []*target
	jobs    *periodic.Runner
}

// New creates or migrates the tables webhook_cursors and webhook_deliveries in
// db, which is SQLite or PostgreSQL and stays the caller's. Use the database of
// the queue's store, so that one backup holds both. New also notes where each new
// endpoint starts, so call it before the queue takes work. Nothing is sent
// until [Dispatcher.Run]. When the queue redacts a task, its deliveries lose the text too.
func New(ctx context.Context, queue Queue, db *bun.DB, cfg Config) (*Dispatcher, error) {
	if queue == nil || db == nil {
		return nil, errors.New("webhook: the queue and the database are required")
	}
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	d := &Dispatcher{queue: queue, db: sqldb.Bounded(db), cfg: cfg}
	for i, endpoint := range cfg.Endpoints {
		t, err := endpoint.target()
		if err != nil {
			return nil, fmt.Errorf("webhook: Config.Endpoints[%d].%w", i, err)
		}
		if d.target(t.name) != nil {
			return nil, fmt.Errorf("webhook: Config.Endpoints[%d].Name: another endpoint is named %q", i, t.name)
		}
		if t.url.Scheme == "http" && !httpapi.Loopback(t.url.Hostname()) {
			cfg.Logger.Warn("webhooks go over plain HTTP, so the network can read them", "endpoint", t.name, "host", t.url.Host)
		}
		d.targets = append(d.targets, t)
	}
	d.jobs, err = periodic.New(periodic.Config{Logger: cfg.Logger},
		periodic.Job{Name: alertsJob, Every: 10 * time.Second, Run: d.syncAlerts},
		periodic.Job{Name: "webhook-purge", Every: max(min(time.Minute, cfg.Retention/4), time.Millisecond), Run: d.purge},
	)
	if err != nil {
		return nil, err
	}
	if err := d.prepare(ctx, db); err != nil {
		return nil, fmt.Errorf("webhook: %w", err)
	}
	if queue, ok := queue.(redactingQueue); ok {
		queue.OnRedact(d.redact)
	}
	return d, nil
}

func (d *Dispatcher) prepare(ctx context.Context, db *bun.DB) error {
	if err := sqldb.Migrate(ctx, db, component, schema); err != nil {
		return err
	}
	for _, t := range d.targets {
		if err := cmp.Or(d.placeCursor(ctx, t), d.takeOverClaims(ctx, t)); err != nil {
			return fmt.Errorf("endpoint %s: %w", t.name, err)
		}
	}
	var waiting []string
	err := d.deliveries().Distinct().Column("endpoint").Where("status = ?", StatusPending).Scan(ctx, &waiting)
	for _, name := range waiting {
		if d.target(name) == nil {
			d.cfg.Logger.Warn("deliveries wait for an endpoint that is not configured", "endpoint", name)
		}
	}
	return err
}

// Run delivers until ctx ends, and then returns nil. It continues after failures of
// the queue and the database. A request that shutdown cuts short is not counted as an
// attempt, and is made again at the next start.
func (d *Dispatcher) Run(ctx context.Context) error {
	var wg sync.WaitGroup
	for _, t := range d.targets {
		wg.Go(func() { d.follow(ctx, t) })
		wg.Go(func() { newSender(d, t).run(ctx) })
	}
	err := d.jobs.Run(ctx)
	wg.Wait()
	if pool, ok := d.cfg.Transport.(interface{ CloseIdleConnections() }); ok {
		pool.CloseIdleConnections()
	}
	return err
}

// Routines returns the status of the jobs that raise alerts and delete old rows.
func (d *Dispatcher) Routines() []orderqueue.Routine { return d.jobs.Status() }

func (d *Dispatcher) target(name string) *target {
	if i := slices.IndexFunc(d.targets, func(t *target) bool { return t.name == name }); i >= 0 {
		return d.targets[i]
	}
	return nil
}

func (d *Dispatcher) now() time.Time { return d.cfg.Now().UTC().Truncate(time.Microsecond) }
