package trading

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/orderonce/orderonce/internal/periodic"
	"github.com/orderonce/orderonce/internal/wait"
)

// lastFlushTimeout is how long a shutdown waits for the gateway to take the outbox.
// What is left is sent at the next start.
const lastFlushTimeout = 5 * time.Second

// Worker buys for one account. Run, RunOnce and Rehearse exclude each other;
// Look may be called at any time.
type Worker struct {
	siteName, account string
	leaseWait         time.Duration
	log               *slog.Logger

	journal    *journalCache
	gateway    *gatewayLink
	outbox     *outbox
	readiness  *readiness
	pages      *pageKeeper
	buyer      *buyer
	reconciler *reconciler
	jobs       *periodic.Runner
	queries    *queryServer

	// running admits one lease loop, which alone uses readiness, pages and buyer.
	running wait.Lock
	// toLease wakes that loop.
	toLease wait.Signal
}

// New checks the config and returns a worker. It touches nothing.
func New(cfg Config) (*Worker, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, fmt.Errorf("trading: %w", err)
	}
	// Round drops the monotonic reading, which stands still while a machine sleeps.
	now := func() time.Time { return cfg.Now().Round(0).UTC() }
	var (
		log      = cfg.Logger
		toLease  = wait.NewSignal()
		schedule = schedule{settleTime: cfg.SettleTime, monitorEvery: cfg.MonitorEvery}
		journal  = newJournalCache(cfg, schedule, now)
		gateway  = newGatewayLink(cfg, journal)
		health   = newShopHealth(now)
		reader   = newShopReader(cfg, journal, health, now)
		evidence = &evidenceSaver{store: cfg.Evidence, journal: journal, now: now, log: log}
		outbox   = &outbox{journal: journal, gateway: cfg.Gateway, workerID: cfg.WorkerID, log: log, sending: wait.NewLock()}
		limits   = &limits{order: cfg.MaxTotal, day: cfg.DailyMaxTotal, zone: cfg.Location, journal: journal, now: now}
	)
	finder := &orderFinder{
		shop: cfg.Shop, journal: journal, gateway: gateway, reader: reader, evidence: evidence, settleTime: cfg.SettleTime, log: log,
	}
	reconciler := &reconciler{
		shop: cfg.Shop, journal: journal, gateway: gateway, reader: reader, evidence: evidence, finder: finder,
		schedule: schedule, zone: cfg.Location, now: now, log: log, toLease: toLease, toSearch: wait.NewSignal(), syncing: wait.NewLock(),
	}
	pages := &pageKeeper{journal: journal, reconciler: reconciler, now: now, log: log, toLease: toLease}
	jobs, err := reconciler.newJobs(cfg)
	if err != nil {
		return nil, fmt.Errorf("trading: %w", err)
	}
	return &Worker{
		siteName: cfg.SiteName, account: cfg.Account, leaseWait: cfg.LeaseWait, log: log,
		journal: journal, gateway: gateway, outbox: outbox, pages: pages, reconciler: reconciler, jobs: jobs,
		running: wait.NewLock(), toLease: toLease,
		readiness: &readiness{
			journal: journal, evidence: evidence, pages: pages, reader: reader, health: health, limits: limits,
			outbox: outbox, gateway: gateway, orderGap: cfg.OrderGap, now: now, log: log,
		},
		buyer: &buyer{
			shop: cfg.Shop, journal: journal, gateway: gateway, reader: reader, evidence: evidence, health: health,
			limits: limits, finder: finder, reconciler: reconciler, pages: pages,
			submitByPerson: cfg.SubmitByPerson, personWait: cfg.PersonWait, clock: cfg.Now, log: log,
		},
		queries: &queryServer{
			cfg: cfg.Queries, workerID: cfg.WorkerID, siteName: cfg.SiteName, account: cfg.Account, leaseWait: cfg.LeaseWait,
			shop: cfg.Shop, zone: cfg.Location, reader: reader, onOrderRead: reconciler.orderRead, log: log,
		},
	}, nil
}

// Run serves until ctx ends, and then returns nil. It returns an error only if it
// cannot start: the journal cannot be read, or is another account's. A gateway
// or a site that fails is waited for.
//
// At shutdown a task that has not reached its marker stops, and goes on at the
// next start if its lease still lives. One that has is finished first, and its
// lease is renewed meanwhile.
func (w *Worker) Run(ctx context.Context) error {
	if err := w.start(ctx); err != nil {
		return err
	}
	defer w.running.Unlock()

	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// Reports go on while the last task drains.
	sendCtx, stopSending := context.WithCancel(context.WithoutCancel(ctx))
	defer stopSending()

	helpers.Go(func() { w.outbox.run(sendCtx) })
	helpers.Go(func() { w.reconciler.keepSearching(ctx) })
	helpers.Go(func() { _ = w.jobs.Run(ctx) }) // it returns only nil
	helpers.Go(func() { w.queries.run(ctx) })
	w.takeOrders(ctx)

	if err := w.pages.close(ctx); err != nil {
		w.log.Error("a checkout is left open", "error", err)
	}
	stopSending()
	helpers.Wait()
	flushCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastFlushTimeout)
	defer cancel()
	if err := errors.Join(w.outbox.flush(flushCtx), w.journal.save(ctx)); err != nil {
		w.log.Warn("stopped with work left for the next start", "error", err)
	}
	return nil
}

// RunOnce does all that is due by [Config.Now], on the caller's goroutine, and
// returns: recovery, the periodic jobs, every task and query that is waiting, and
// the reports. It suits a test whose clock is moved by hand.
//
// It makes no long poll. It waits only for [Config.ReadGap] and [Config.Patience],
// which can be [Off], for a person who is to press, and for a gateway that goes
// quiet in the middle of a task.
//
// The error joins what could not be done, which a later call tries again. A task
// that fails is no error, nor is a worker that is not ready: the gateway is told both.
func (w *Worker) RunOnce(ctx context.Context) error {
	if err := w.start(ctx); err != nil {
		return err
	}
	defer w.running.Unlock()

	// The gateway must hear what happened before it is asked how things stand.
	_ = w.outbox.flush(ctx) // the last one says what is left
	if err := w.buyer.recoverOnce(ctx); err != nil {
		return err
	}
	errs := []error{w.reconciler.search(ctx), w.jobs.RunDue(ctx)}
	for worked := true; worked; {
		_ = w.outbox.flush(ctx)
		var err error
		worked, err = w.takeOrder(ctx, 0)
		if !errors.Is(err, errNotLeasing) {
			errs = append(errs, err)
		}
	}
	return errors.Join(append(errs, w.queries.answerWaiting(ctx), w.outbox.flush(ctx), w.journal.save(ctx))...)
}

// Look reads one of the worker's orders now, and reports any change. Call it when
// the site pushes news. An order that belongs to no task is read and ignored.
func (w *Worker) Look(ctx context.Context, orderNumber string) error {
	if err := w.load(ctx); err != nil {
		return err
	}
	detail, err := w.reconciler.reader.order(ctx, forQuery, orderNumber)
	if err != nil {
		return fmt.Errorf("trading: read order %s: %w", orderNumber, err)
	}
	w.reconciler.orderRead(ctx, orderNumber, detail)
	return nil
}

func (w *Worker) start(ctx context.Context) error {
	if w.gateway.Gateway == nil {
		return errors.New("trading: Config.Gateway is required to run")
	}
	return w.loadAndLock(ctx)
}

// loadAndLock takes w.running, unless it fails.
func (w *Worker) loadAndLock(ctx context.Context) error {
	if err := w.load(ctx); err != nil {
		return err
	}
	if !w.running.TryLock() {
		return errors.New("trading: the worker is running already")
	}
	return nil
}

func (w *Worker) load(ctx context.Context) error {
	if err := w.journal.load(ctx, w.siteName, w.account); err != nil {
		return fmt.Errorf("trading: %w", err)
	}
	return nil
}

// warn logs a failure, unless a shutdown caused it.
func warn(ctx context.Context, log *slog.Logger, message string, err error) {
	if ctx.Err() == nil {
		log.Warn(message, "error", err)
	}
}
