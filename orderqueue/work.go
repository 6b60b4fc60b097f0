package orderqueue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/tenure"
	"github.com/orderonce/orderonce/internal/wait"
)

// Source is what [Work] needs of a gateway. Both *Queue and *orderhttp.Client are one.
type Source interface {
	Lease(ctx context.Context, req LeaseRequest) (*Lease, error)
	Renew(ctx context.Context, c Claim) (Renewal, error)
	Permit(ctx context.Context, req PermitRequest) (Grant, error)
	Report(ctx context.Context, r Report) (Ack, error)
}

// WorkConfig configures [Work]. Only WorkerID is required.
type WorkConfig struct {
	WorkerID string
	// Site limits the worker to one site's tasks.
	Site string
	// Account is the worker's account, or AnyAccount. Without one, it gets only
	// tasks that name none.
	Account string
	// Mode is ModeLive by default. With ModeDryRun it gets only dry runs.
	Mode Mode
	// Concurrency is how many jobs may run at once, each in its own lane. Default 1.
	Concurrency int
	// Timeout ends a job's context, so that one that hangs is not renewed for
	// ever. Default 10 minutes.
	Timeout time.Duration
	// Now is the wall clock. Default time.Now.
	Now func() time.Time
	// Logger gets what cannot be told to the gateway. By default nothing is logged.
	Logger *slog.Logger
}

// Work leases tasks and calls handle for each, until ctx ends. It keeps each
// lease alive, and reports how the job ended, which turns on [Job.Once]:
//
//	handle fails or panics before Once           failed
//	handle returns nil without Once              succeeded
//	Once's function succeeds                     succeeded, whatever handle returns
//	Once's function fails with ErrNoEffect       failed
//	Once's function fails otherwise, or panics   needs_human, and it never runs again
//	no permit, or a shutdown before Once         needs_human, with nothing done
//
// When ctx ends, Work waits for a function that Once has started, and returns
// nil. It returns an error if the gateway refuses it for good, or if a job's end
// could not be reported. Work keeps no journal: if the process dies, its task
// goes stale and waits for a person.
func Work(ctx context.Context, source Source, cfg WorkConfig, handle func(ctx context.Context, job *Job) error) error {
	if err := cmp.Or(
		setDefault("WorkConfig.Concurrency", &cfg.Concurrency, 1),
		setDefault("WorkConfig.Timeout", &cfg.Timeout, 10*time.Minute),
	); err != nil {
		return err
	}
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	cfg.Mode, cfg.Logger = cmp.Or(cfg.Mode, ModeLive), cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	w := &jobWorker{source: source, cfg: cfg, handle: handle}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	errs := make([]error, cfg.Concurrency)
	var loops sync.WaitGroup
	for i := range errs {
		loops.Go(func() {
			defer stop()
			errs[i] = errGoexit // it stands only if loop never returns
			errs[i] = w.loop(ctx)
		})
	}
	loops.Wait()
	return errors.Join(errs...)
}

var errGoexit = errors.New("orderqueue: a handler ended its goroutine, and its task is left to go stale")

type jobWorker struct {
	source Source
	cfg    WorkConfig
	handle func(context.Context, *Job) error
}

// farewell is how long after a shutdown a report is still tried.
const farewell = 30 * time.Second

func (w *jobWorker) loop(ctx context.Context) error {
	for ctx.Err() == nil {
		job, err := w.lease(ctx)
		if job == nil {
			return err
		}
		if err := w.finish(ctx, job); err != nil {
			return err
		}
	}
	return nil
}

// finish runs the job, reports its end and lets go of its lease.
func (w *jobWorker) finish(ctx context.Context, job *Job) error {
	defer job.tenure.Stop()
	if report, ok := job.run(ctx, w.handle); ok {
		return w.report(ctx, report)
	}
	return nil
}

// lease returns a job whose lease is being kept, or nil when ctx has ended.
func (w *jobWorker) lease(ctx context.Context) (*Job, error) {
	req := LeaseRequest{
		WorkerID: w.cfg.WorkerID, ClaimID: tenure.NewClaim(),
		Site: w.cfg.Site, Account: w.cfg.Account, Mode: w.cfg.Mode, Wait: 30 * time.Second,
	}
	backoff, repeated := wait.Backoff{First: 100 * time.Millisecond, Max: 10 * time.Second}, false
	for ctx.Err() == nil {
		lease, err := w.source.Lease(ctx, req)
		switch {
		case lease != nil:
			job := w.start(ctx, lease, Claim{TaskID: lease.ID, WorkerID: req.WorkerID, ClaimID: req.ClaimID})
			if repeated {
				// The lease may be an old answer with little time left. If this fails, Once will too.
				_ = job.tenure.Confirm(ctx)
			}
			return job, nil
		case err == nil, ctx.Err() != nil:
			backoff.Reset()
			repeated = false
		case errors.Is(err, ErrLeaseLost):
			req.ClaimID = tenure.NewClaim() // its answer was lost for so long that the lease is over
		case coded.Transient(err):
			w.cfg.Logger.WarnContext(ctx, "lease call failed", "error", err)
			repeated = true
			_ = backoff.Sleep(ctx, err) // the loop sees ctx end
		default:
			return nil, fmt.Errorf("orderqueue: lease: %w", err)
		}
	}
	return nil, nil
}

func (w *jobWorker) start(ctx context.Context, lease *Lease, claim Claim) *Job {
	return &Job{
		Task: lease.Task, worker: w, claim: claim,
		tenure: tenure.Keep(context.WithoutCancel(ctx), tenure.Config{
			TTL: lease.TTL(), Now: w.cfg.Now, Logger: w.cfg.Logger,
			Renew: func(ctx context.Context) error { _, err := w.source.Renew(ctx, claim); return err },
		}),
	}
}

// report tries until the gateway answers, or a little past a shutdown.
func (w *jobWorker) report(ctx context.Context, r Report) error {
	var giveUp time.Time
	patient := context.WithoutCancel(ctx)
	for backoff := (wait.Backoff{First: 100 * time.Millisecond, Max: 5 * time.Second}); ; {
		try, cancel := context.WithTimeout(patient, farewell)
		_, err := w.source.Report(try, r)
		cancel()
		if err == nil {
			return nil
		}
		if giveUp.IsZero() && ctx.Err() != nil {
			giveUp = time.Now().Add(farewell)
		}
		if !coded.Transient(err) || !giveUp.IsZero() && time.Now().After(giveUp) {
			return fmt.Errorf("orderqueue: task %s ended as %s%s, and the gateway was not told: %w",
				r.TaskID, r.Outcome, numbered(r.SiteOrderID), err)
		}
		w.cfg.Logger.WarnContext(ctx, "report failed", "task", r.TaskID, "outcome", r.Outcome, "ref", r.SiteOrderID, "error", err)
		_ = backoff.Sleep(patient, err) // patient never ends
	}
}
