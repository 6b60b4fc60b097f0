package orderqueue

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/orderonce/orderonce/internal/wait"
)

// Source is what [Work] needs of a gateway. Both *Queue and *orderhttp.Client are
// one. A type that wraps one should also pass on SignOff, for [WorkConfig.Drain].
type Source interface {
	Lease(ctx context.Context, req LeaseRequest) (*Lease, error)
	Renew(ctx context.Context, c Claim) (Renewal, error)
	Permit(ctx context.Context, req PermitRequest) (Grant, error)
	Report(ctx context.Context, r Report) (Ack, error)
}

// Work leases tasks and calls handle for each, until ctx ends. handle takes the tasks
// without a kind, and may be nil beside [WorkConfig.Handlers]. Work keeps each lease
// alive, and reports how the job ended, which depends on [Job.Once]:
//
//	handle fails or panics before Once           failed
//	handle returns Retry before Once             scheduled
//	handle returns nil without Once, in time     succeeded
//	Once's function succeeds                     succeeded, whatever handle returns
//	Once's function fails with ErrNoEffect       failed, or with Retry, scheduled
//	Once's function fails otherwise, or panics   Verify, or else needs_human
//	no permit, or a shutdown before Once         needs_human, with nothing done; but see Recover
//
// When ctx ends, Work takes no more tasks, gives its jobs [WorkConfig.Drain],
// waits for a function that Once has started, and returns nil. It returns an error
// if the gateway refuses it for good, or if a job's end could not be reported.
// Work keeps no journal: if the process dies, its tasks go stale, and wait for a
// worker with [WorkConfig.Recover] or for a person.
func Work(ctx context.Context, source Source, cfg WorkConfig, handle func(ctx context.Context, job *Job) error) error {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return err
	}
	w := &jobWorker{source: source, cfg: cfg}
	w.handlers, err = cfg.handlersByKind(handle)
	if err != nil {
		return err
	}
	ctx, w.stop = context.WithCancel(ctx)
	defer w.stop()
	var finished func()
	w.halt, finished = extendContext(ctx, cfg.Drain)
	defer finished()

	for range min(cfg.Concurrency, eagerSlots) {
		w.addSlot(ctx)
	}
	w.running.Wait()
	if len(w.errs) == 0 && cfg.Drain > 0 {
		w.signOff(ctx)
	}
	return errors.Join(w.errs...)
}

const (
	// eagerSlots is how many slots start at once. More are added while half are busy, up to Concurrency.
	eagerSlots = 64
	// grace is how long a report is still tried after a shutdown, and a lease kept after its job's timeout.
	grace = 30 * time.Second
	// shutdownCallTimeout bounds each call that only tidies up at a shutdown.
	shutdownCallTimeout = 5 * time.Second
)

var errGoexit = errors.New("orderqueue: a handler ended its goroutine, and its task is left to go stale")

// jobWorker is one call of Work. Each of its slots leases and runs one job at a time.
type jobWorker struct {
	source   Source
	cfg      WorkConfig
	handlers map[string]handlerFunc
	// stop begins the shutdown, and halt ends when the running jobs must stop too.
	stop context.CancelFunc
	halt context.Context //nolint:containedctx // it spans this one call of Work

	lanes      lanesInUse
	leaseBreak leaseBreak
	warned     loggedWarnings
	running    sync.WaitGroup
	busy       atomic.Int64 // slots that have a job

	mu    sync.Mutex
	slots int
	errs  []error
}

// extendContext returns a context that ends some time after ctx, or when finished is called.
func extendContext(ctx context.Context, extra time.Duration) (_ context.Context, finished func()) {
	if extra == 0 {
		return ctx, func() {}
	}
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var timer sync.WaitGroup
	timer.Go(func() {
		defer cancel()
		select {
		case <-ctx.Done():
			_ = wait.Sleep(longer, extra)
		case <-longer.Done():
		}
	})
	return longer, func() { cancel(); timer.Wait() }
}

func (w *jobWorker) addSlot(ctx context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.slots == w.cfg.Concurrency {
		return
	}
	w.slots++
	w.running.Go(func() {
		err := errGoexit // the result if loop never returns
		defer func() { w.endSlot(err) }()
		err = w.loop(ctx)
	})
}

func (w *jobWorker) endSlot(err error) {
	w.stop()
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.errs = append(w.errs, err)
	}
}

func (w *jobWorker) loop(ctx context.Context) error {
	for ctx.Err() == nil {
		job, err := w.lease(ctx)
		if job == nil {
			return err
		}
		if int(w.busy.Add(1)) > w.slotCount()/2 {
			w.addSlot(ctx)
		}
		err = w.finish(context.WithoutCancel(ctx), job)
		w.busy.Add(-1)
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *jobWorker) slotCount() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.slots
}

// finish runs the job, reports its end and lets go of its lease.
func (w *jobWorker) finish(ctx context.Context, job *Job) (err error) {
	defer job.tenure.Stop()
	traced, end := w.trace(ctx, job)
	ending := Ending{Err: errGoexit}
	defer func() { end(ending) }()

	v := job.run(traced)
	if v.Retry || v.ReleaseAbsent {
		v.MaxAttempts = w.cfg.MaxAttempts
	}
	if v.Outcome != "" {
		v.Claim = job.claim
		ending.Status, err = w.report(traced, v.Report)
	}
	ending.Err = errors.Join(v.err, err)
	return err
}

// trace calls the user's hook. Its panics do not touch the job, and nor does its context's end.
func (w *jobWorker) trace(ctx context.Context, job *Job) (context.Context, func(Ending)) {
	guarded := func(hook func()) {
		if err := recovered(func() error { hook(); return nil }); err != nil {
			w.cfg.Logger.ErrorContext(ctx, "WorkConfig.Trace failed", "task", job.claim.TaskID, "error", err)
		}
	}
	traced, end := ctx, (func(Ending))(nil)
	if w.cfg.Trace != nil {
		guarded(func() {
			var given context.Context
			given, end = w.cfg.Trace(ctx, job)
			traced = context.WithoutCancel(given)
		})
	}
	return traced, func(e Ending) {
		if end != nil {
			guarded(func() { end(e) })
		}
	}
}
