package orderqueue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/orderonce/orderonce/internal/ids"
)

// WorkConfig configures [Work]. Only WorkerID is required. A service that is
// deployed while it works should set Drain, Recover and Verify.
type WorkConfig struct {
	WorkerID string
	// Site limits the worker to one site's tasks.
	Site string
	// Account is the worker's account, or AnyAccount. Without one, it gets only
	// tasks that name none.
	Account string
	// Mode is ModeLive by default. With ModeDryRun it gets only dry runs.
	Mode Mode
	// Concurrency is how many jobs may run at once, each in its own lane. With the
	// default [Config.Scope] there is only one lane. Default 1.
	Concurrency int
	// Timeout ends a job's context, so that one that hangs is not renewed for
	// ever. Verify gets as long again. Default 10 minutes.
	Timeout time.Duration
	// Now is the wall clock. Default time.Now.
	Now func() time.Time
	// Logger gets what cannot be told to the gateway, a handler's faults, and a
	// warning when a default keeps tasks waiting. By default nothing is logged.
	Logger *slog.Logger

	// Drain is how long running jobs may continue after a shutdown, before their contexts
	// end. With it, a clean exit also signs the worker off, so that its silence raises no
	// alert. By default the contexts end at once.
	Drain time.Duration

	// Recover lets the worker take the tasks of workers that died, at most 5 times each. A
	// task that had no permit runs again. Recover never reruns one that had a permit: that
	// goes to Verify, or waits for a person if there is no Verify.
	//
	// A job also goes back to the queue by itself if it was shut down before its permit,
	// or could not get one because of a temporary error.
	Recover bool

	// MaxAttempts is how many times a task is tried before [Retry] or
	// ReleaseAbsent fails it. Default 10.
	MaxAttempts int

	// Verify asks the other system whether a job in doubt had its effect. A nil error
	// makes the task succeeded, even with an empty Result. Return [ErrNoEffect] for "not
	// there", and any other error for "cannot tell". A Ref beside an error becomes one of
	// [Task.SuspectOrders], and ReleaseAbsent then does not apply.
	//
	// It is asked at once, and again after [Config.SettleTime]. Only then is a person
	// called. It must change nothing.
	Verify func(ctx context.Context, job *Job) (Result, error)

	// ReleaseAbsent runs a task again when Verify says "not there" at its second
	// look, in place of calling a person. It needs Verify.
	//
	// This is the one setting that can make an effect happen twice: a process that froze
	// after its permit, or a request that the other system delayed, may still take effect
	// after the settle time. Set it only if that cannot happen, or if a rare duplicate
	// costs less than a person's time.
	ReleaseAbsent bool

	// Handlers take the tasks that have a kind; see [Kind.Handle]. A task of any
	// other kind goes back, for a worker that knows it. Each time uses one of
	// MaxAttempts, so deploy a kind's handler before you submit it.
	Handlers []Handler

	// Trace is called as each job begins, and returns the context for its handler
	// and Verify. end, unless it is nil, is called once when the job is over and
	// the gateway has answered. Use it for a span or a metric.
	Trace func(ctx context.Context, job *Job) (_ context.Context, end func(Ending))
}

// Ending is how a job ended, for [WorkConfig.Trace].
type Ending struct {
	// Status is the task's, as the gateway answered the job's report. It is empty
	// if there was no answer, or the job lost its lease and had nothing to report.
	Status Status
	// Err is what went wrong in the job, if anything. A task can succeed in spite of it.
	Err error
}

func (c WorkConfig) withDefaults() (WorkConfig, error) {
	if c.ReleaseAbsent && c.Verify == nil {
		return c, errors.New("orderqueue: WorkConfig.ReleaseAbsent needs Verify")
	}
	err := cmp.Or(
		setDefault("WorkConfig.Concurrency", &c.Concurrency, 1),
		setDefault("WorkConfig.Timeout", &c.Timeout, 10*time.Minute),
		setDefault("WorkConfig.Drain", &c.Drain, 0),
		setDefault("WorkConfig.MaxAttempts", &c.MaxAttempts, defaultMaxAttempts),
	)
	if c.Now == nil {
		c.Now = time.Now
	}
	c.Timeout = min(c.Timeout, maxDuration)
	c.Mode, c.Logger = cmp.Or(c.Mode, ModeLive), cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	return c, err
}

// handlersByKind has handle, if there is one, under the empty kind.
func (c *WorkConfig) handlersByKind(handle handlerFunc) (map[string]handlerFunc, error) {
	handlers := make(map[string]handlerFunc)
	if handle != nil {
		handlers[""] = handle
	}
	for _, h := range c.Handlers {
		if err := ids.Check("kind", h.kind); err != nil {
			return nil, fmt.Errorf("orderqueue: WorkConfig.Handlers: %w", err)
		}
		if handlers[h.kind] != nil {
			return nil, fmt.Errorf("orderqueue: WorkConfig.Handlers has two of kind %s", h.kind)
		}
		handlers[h.kind] = h.handle
	}
	if len(handlers) == 0 {
		return nil, errors.New("orderqueue: Work needs a handler, as its last argument or in WorkConfig.Handlers")
	}
	return handlers, nil
}
