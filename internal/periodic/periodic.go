// Package periodic runs jobs at intervals, for the gateway and the worker.
//
// A job runs once at start, unless a saved schedule says that it is not due yet.
// It never overlaps itself, a panic in it is an error like any other, and
// [Runner.Run] waits for it at shutdown. A run that a crash or a shutdown cut
// short is made again, so a job must be safe to repeat.
package periodic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue/protocol"
)

// Timers stand still while a machine sleeps, so no wait is longer than this
// before the wall clock is read again.
const longestWait = time.Minute

const stuckAfter = time.Minute

// Job is work to repeat.
type Job struct {
	// Name tells the job apart in the status, the log and the saved schedule.
	Name string
	// Every is the time from the end of one run to the start of the next.
	Every time.Duration
	// Run does the work once. It returns soon after ctx ends.
	Run func(ctx context.Context) error
	// StuckAfter is how long a run may take before it counts as stuck. The default is a minute.
	StuckAfter time.Duration
}

// Status is a job's schedule and how its last runs went.
type Status = protocol.Routine

// Config configures a [Runner]. Its zero value keeps schedules in memory.
type Config struct {
	// Load returns what Save last got for a job, or the zero Status. It is called
	// once for each job, before its first run. If it fails, the job is due.
	Load func(ctx context.Context, name string) (Status, error)
	// Save keeps a job's status after each run. A failure is only logged: the
	// worst that follows is a run too many after a restart.
	Save func(ctx context.Context, status Status) error
	// Now is the clock that decides what is due. The default is time.Now.
	Now func() time.Time
	// Logger gets each failure. The default discards.
	Logger *slog.Logger
}

// Runner runs a fixed set of jobs. Its methods are safe to call at the same time.
type Runner struct {
	cfg  Config
	jobs []*jobState
}

type jobState struct {
	Job
	running wait.Lock
	wake    wait.Signal
	loaded  bool // guarded by running

	mu     sync.Mutex
	status Status
	nudged bool
	// started is set during a run, by the real clock.
	started time.Time
}

// New returns a runner that has run nothing yet.
func New(cfg Config, jobs ...Job) (*Runner, error) {
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.DiscardHandler)
	}
	r := &Runner{cfg: cfg}
	for _, job := range jobs {
		switch {
		case job.Name == "":
			return nil, errors.New("periodic: a job has no Name")
		case r.find(job.Name) != nil:
			return nil, fmt.Errorf("periodic: two jobs are named %q", job.Name)
		case job.Every <= 0:
			return nil, fmt.Errorf("periodic: job %q: Every must be above 0, not %s", job.Name, job.Every)
		case job.Run == nil:
			return nil, fmt.Errorf("periodic: job %q has no Run", job.Name)
		}
		r.jobs = append(r.jobs, &jobState{
			Job: job, running: wait.NewLock(), wake: wait.NewSignal(), status: Status{Name: job.Name},
		})
	}
	return r, nil
}

// Run runs each job on its own goroutine until ctx ends, waits for the runs
// that are under way, and returns nil.
func (r *Runner) Run(ctx context.Context) error {
	var wg sync.WaitGroup
	for i, s := range r.jobs {
		// Staggered, so that jobs which a jump of the clock makes due start in a fixed order.
		wg.Go(func() { r.repeat(ctx, s, longestWait-time.Duration(i+1)*time.Millisecond) })
	}
	wg.Wait()
	<-ctx.Done()
	return nil
}

// RunDue runs the jobs that are due or nudged, once each, in their order and on
// the caller's goroutine. It returns their errors, joined. It uses no timer, so
// it suits a clock that is moved by hand.
func (r *Runner) RunDue(ctx context.Context) error {
	var errs []error
	for _, s := range r.jobs {
		if err := r.runIfDue(ctx, s); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", s.Name, err))
		}
	}
	return errors.Join(errs...)
}

// Nudge makes a job due now, and returns at once. Nudges that come during a run
// lead to one more run after it. An unknown name is ignored, so that a caller
// need not know which jobs are turned on.
func (r *Runner) Nudge(name string) {
	s := r.find(name)
	if s == nil {
		return
	}
	s.mu.Lock()
	s.nudged = true
	s.mu.Unlock()
	s.wake.Send()
}

// Status returns the status of each job, in their order.
func (r *Runner) Status() []Status {
	all := make([]Status, len(r.jobs))
	for i, s := range r.jobs {
		s.mu.Lock()
		all[i] = s.status
		if !s.started.IsZero() && time.Since(s.started) > cmp.Or(s.StuckAfter, stuckAfter) {
			all[i].StuckSince = s.started.UTC()
		}
		s.mu.Unlock()
	}
	return all
}

func (r *Runner) find(name string) *jobState {
	for _, s := range r.jobs {
		if s.Name == name {
			return s
		}
	}
	return nil
}

func (r *Runner) repeat(ctx context.Context, s *jobState, longest time.Duration) {
	for ctx.Err() == nil {
		_ = r.runIfDue(ctx, s) // the log and the status have it
		s.mu.Lock()
		pause := min(s.untilDue(r.cfg.Now()), longest)
		s.mu.Unlock()
		_ = s.wake.Sleep(ctx, pause) // the loop checks ctx
	}
}

func (r *Runner) runIfDue(ctx context.Context, s *jobState) error {
	if err := s.running.Lock(ctx); err != nil {
		return err
	}
	defer s.running.Unlock()
	r.load(ctx, s)
	if !s.begin(r.cfg.Now()) {
		return nil
	}
	s.setStarted(time.Now())
	defer s.setStarted(time.Time{})
	err := r.call(ctx, s.Job)
	if err != nil && ctx.Err() != nil {
		return err // cut short, so still due
	}
	if err != nil {
		r.cfg.Logger.Warn("periodic job failed", "job", s.Name, "error", err)
	}
	status := s.finish(r.cfg.Now(), err)
	if r.cfg.Save != nil {
		if err := r.cfg.Save(context.WithoutCancel(ctx), status); err != nil {
			r.cfg.Logger.Warn("cannot save a job's schedule", "job", s.Name, "error", err)
		}
	}
	return err
}

func (r *Runner) load(ctx context.Context, s *jobState) {
	if s.loaded || r.cfg.Load == nil {
		return
	}
	s.loaded = true
	status, err := r.cfg.Load(ctx, s.Name)
	if err != nil {
		r.cfg.Logger.Warn("cannot load a job's schedule", "job", s.Name, "error", err)
		return
	}
	status.Name = s.Name
	s.mu.Lock()
	s.status = status
	s.mu.Unlock()
}

func (r *Runner) call(ctx context.Context, job Job) (err error) {
	defer func() {
		if p := recover(); p != nil {
			r.cfg.Logger.Error("periodic job panicked", "job", job.Name, "panic", p, "stack", string(debug.Stack()))
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	return job.Run(ctx)
}

// untilDue returns the time until the next run. The caller holds s.mu. A run that is
// more than one interval away was scheduled before the clock was set back or the
// interval shortened, and is due now.
func (s *jobState) untilDue(now time.Time) time.Duration {
	wait := s.status.NextAt.Sub(now)
	if s.nudged || wait < 0 || wait > s.Every {
		return 0
	}
	return wait
}

func (s *jobState) begin(now time.Time) (due bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.untilDue(now) > 0 {
		return false
	}
	s.nudged, s.status.NextAt = false, time.Time{}
	return true
}

func (s *jobState) setStarted(at time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.started = at
}

func (s *jobState) finish(now time.Time, err error) Status {
	now = now.UTC() // also drops the monotonic reading, which ignores sleep
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status.NextAt = now.Add(s.Every)
	if err != nil {
		s.status.LastError, s.status.LastErrorAt = err.Error(), now
	} else {
		s.status.LastSuccessAt = now
	}
	return s.status
}
