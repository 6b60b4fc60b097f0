package trading

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/orderonce/orderonce/internal/periodic"
)

// lastFlush is how long a shutdown waits for the gateway to take the outbox.
// What is left is sent at the next start.
const lastFlush = 5 * time.Second

// Worker buys for one account. Run, RunOnce and Rehearse exclude each other;
// Look may be called at any time.
type Worker struct {
	cfg    Config
	log    *slog.Logger
	book   *book
	health health
	jobs   *periodic.Runner

	// account covers a whole checkout, and each read outside one. It guards backOff.
	account turn
	backOff time.Duration
	// reading lines readers up for the gap, without the account. It guards lastRead.
	reading  turn
	lastRead time.Time

	sending, syncing, registering turn
	registered                    atomic.Bool
	// syncedAt is guarded by syncing.
	syncedAt time.Time
	// listHasNoState is true when the site's history does not show an order's state.
	listHasNoState atomic.Bool
	// toSearch wakes the search of the history, and toLease the order loop.
	toSearch, toLease chan struct{}

	// running admits one order loop, which owns the fields below it.
	running turn
	takenUp bool
	kept    *keptPage
}

// New checks the config and returns a worker. It touches nothing.
func New(cfg Config) (*Worker, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, fmt.Errorf("trading: %w", err)
	}
	w := &Worker{
		cfg: cfg, log: cfg.Logger,
		account: newTurn(), reading: newTurn(), running: newTurn(),
		sending: newTurn(), syncing: newTurn(), registering: newTurn(),
		toSearch: make(chan struct{}, 1), toLease: make(chan struct{}, 1),
	}
	w.health.site = errNotProbed
	w.book = &book{journal: cfg.Journal, now: w.now, saving: newTurn(), posted: make(chan struct{}, 1)}
	if w.jobs, err = w.newJobs(); err != nil {
		return nil, fmt.Errorf("trading: %w", err)
	}
	return w, nil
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
	defer w.running.give()

	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// Reports go on while the last task drains.
	sendCtx, stopSending := context.WithCancel(context.WithoutCancel(ctx))
	defer stopSending()

	helpers.Go(func() { w.sendReports(sendCtx) })
	helpers.Go(func() { w.keepSearching(ctx) })
	helpers.Go(func() { _ = w.jobs.Run(ctx) }) // it returns only nil
	helpers.Go(func() { w.serveQueries(ctx) })
	w.takeOrders(ctx)

	if err := w.closePage(ctx); err != nil {
		w.log.Error("a checkout is left open", "error", err)
	}
	stopSending()
	helpers.Wait()
	flushCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastFlush)
	defer cancel()
	if err := errors.Join(w.flush(flushCtx), w.book.save(ctx)); err != nil {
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
	defer w.running.give()

	// The gateway must hear what happened before it is asked how things stand.
	_ = w.flush(ctx) // the last one says what is left
	if err := w.takeUp(ctx); err != nil {
		return err
	}
	errs := []error{w.search(ctx), w.jobs.RunDue(ctx)}
	for worked := true; worked; {
		_ = w.flush(ctx)
		var err error
		worked, err = w.takeOrder(ctx, 0)
		if !errors.Is(err, errNotNow) {
			errs = append(errs, err)
		}
	}
	return errors.Join(append(errs, w.answerQueries(ctx), w.flush(ctx), w.book.save(ctx))...)
}

func (w *Worker) start(ctx context.Context) error {
	if w.cfg.Gateway == nil {
		return errors.New("trading: Config.Gateway is required to run")
	}
	return w.enter(ctx)
}

// enter takes w.running, unless it fails.
func (w *Worker) enter(ctx context.Context) error {
	if err := w.load(ctx); err != nil {
		return err
	}
	if !w.running.try() {
		return errors.New("trading: the worker is running already")
	}
	return nil
}

func (w *Worker) load(ctx context.Context) error {
	if err := w.book.load(ctx, w.cfg.SiteName, w.cfg.Account); err != nil {
		return fmt.Errorf("trading: %w", err)
	}
	return nil
}

// now drops the monotonic reading, which stands still while a machine sleeps.
func (w *Worker) now() time.Time { return w.cfg.Now().Round(0).UTC() }

// warn logs a failure, unless a shutdown caused it.
func (w *Worker) warn(ctx context.Context, message string, err error) {
	if ctx.Err() == nil {
		w.log.Warn(message, "error", err)
	}
}
