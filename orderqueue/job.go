package orderqueue

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/orderonce/orderonce/internal/tenure"
)

var (
	errOnceUsed  = errors.New("orderqueue: Once may be called only once, and only while the handler runs")
	errHandBuilt = errors.New("orderqueue: this Job did not come from Work; to test a handler, use package worktest")
	errNoStep    = errors.New("orderqueue: Once was given a nil function")
)

// Job is a task that a [Work] handler is running.
type Job struct {
	Task

	worker *jobWorker
	tenure *tenure.Tenure
	// These are copies, which a handler cannot change.
	claim  Claim
	kind   string
	lane   lane
	dryRun bool

	skipped atomic.Bool // Once was called again
	// stepOver is set before Once asks for the permit, and closed when Once returns.
	stepOver atomic.Pointer[chan struct{}]

	mu       sync.Mutex // held for all of Once
	deadline time.Time
	onceUsed bool  // Once was called, or the handler has returned
	step     *step // the outcome of Once
}

// step is the outcome of a call of Once.
type step struct {
	// started is true if the function was called. If not, failure says why.
	started bool
	result  Result
	failure
}

// Result is what the irreversible step gives back.
type Result struct {
	// Ref is the other system's id for what was done. It becomes the task's SiteOrderID.
	Ref string
	// Data is any JSON value of at most 64 KiB, for the caller. It becomes the task's Result.
	Data json.RawMessage
	// Amount is what the step paid, in any currency. It becomes the task's Payable.
	Amount Money
}

// Once calls do, unless do may have been called for this task before, by any
// worker, and the task was not released since. For a dry run it returns nil
// without calling do. A second call does nothing, and raises an alert: make each
// irreversible step a task of its own.
//
// do's context has ctx's values and deadline. A shutdown does not end it; losing
// the lease and [WorkConfig.Timeout] do. A Ref that do returns beside an error is
// kept too.
func (j *Job) Once(ctx context.Context, do func(ctx context.Context) (Result, error)) error {
	switch {
	case j == nil || j.worker == nil:
		return errHandBuilt
	case do == nil:
		return errNoStep
	case !j.mu.TryLock(): // to wait would hang a call from within do
		return j.skip(ctx)
	}
	defer j.mu.Unlock()
	if j.onceUsed {
		return j.skip(ctx)
	}
	j.onceUsed = true
	if j.dryRun {
		j.step = &step{}
		return nil
	}

	over := make(chan struct{})
	j.stepOver.Store(&over)
	defer close(over)

	deadline := j.deadline
	if asked, ok := ctx.Deadline(); ok && asked.Before(deadline) {
		deadline = asked
	}
	detached, cancel := j.withLease(context.WithoutCancel(ctx), deadline)
	defer cancel()
	if err := j.permit(ctx); err != nil {
		j.step = &step{failure: failureOf(err)}
		return err
	}

	// The point of no return.
	j.step = &step{started: true, failure: failureOf(errGoexit)}
	err := recovered(func() (err error) { j.step.result, err = do(detached); return err })
	j.step.failure = failureOf(err)
	return err
}

// permit returns nil if the step may start this instant.
func (j *Job) permit(ctx context.Context) error {
	if err := cmp.Or(j.worker.halt.Err(), ctx.Err()); err != nil {
		return err
	}
	allowed, err := j.tenure.Permit(ctx, func(ctx context.Context, requestID string) error {
		_, err := j.worker.source.Permit(ctx, PermitRequest{Claim: j.claim, RequestID: requestID, Kind: j.kind})
		return err
	})
	if err != nil {
		return err
	}
	return allowed()
}

func (j *Job) skip(ctx context.Context) error {
	j.skipped.Store(true)
	j.worker.cfg.Logger.ErrorContext(ctx, "Once was called again, and its step was not taken", "task", j.claim.TaskID)
	return errOnceUsed
}

// close waits for a Once that the handler left running, and lets no other start.
func (j *Job) close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.onceUsed = true
}

// withLease returns a context that also ends with the lease and at the deadline.
func (j *Job) withLease(ctx context.Context, deadline time.Time) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	stop := context.AfterFunc(j.tenure.Context(), cancel)
	return ctx, func() { stop(); cancel() }
}

// callWithTimeout calls fn with a context that ends at a shutdown, with the lease, or after
// the timeout. It returns that context's error too.
func (j *Job) callWithTimeout(ctx context.Context, fn func(context.Context) error) (f failure, ctxErr error) {
	w := j.worker
	ctx, cancel := j.withLease(ctx, time.Now().Add(w.cfg.Timeout))
	defer cancel()
	defer context.AfterFunc(w.halt, cancel)()
	// Code that ignores its context must still let go of the lease.
	overrun := time.AfterFunc(w.cfg.Timeout+grace, j.tenure.Stop)
	defer overrun.Stop()

	f = failureOf(recovered(func() error { return fn(ctx) }))
	return f, cmp.Or(w.halt.Err(), ctx.Err())
}
