package orderqueue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/orderonce/orderonce/internal/tenure"
)

// ErrNoEffect is for the function given to [Job.Once] to wrap when it is certain
// that nothing happened, as when a bank clearly declines. The task then fails,
// and no person is called. A timeout is never certain.
var ErrNoEffect = errors.New("no effect")

var errSpent = errors.New("orderqueue: Once may be called only once, and only while the handler runs")

// Job is a task in the hands of a [Work] handler.
type Job struct {
	Task

	worker *jobWorker
	claim  Claim
	tenure *tenure.Tenure

	mu       sync.Mutex // held for all of Once
	deadline time.Time
	spent    bool    // Once was called, or the handler has returned
	end      *Report // what Once made of the job
}

// Result is what the irreversible step gives back.
type Result struct {
	// Ref is the other system's id for what was done. It becomes the task's SiteOrderID.
	Ref string
	// Data is any JSON value of at most 64 KiB, for the caller. It becomes the task's Result.
	Data json.RawMessage
}

// Once calls do, unless do may have been called for this task before, by any
// worker, and no person has released it since. For a dry run it returns nil
// without calling do.
//
// A shutdown does not end do's context; losing the lease and [WorkConfig.Timeout]
// do. A Ref that do returns beside an error is kept too.
func (j *Job) Once(ctx context.Context, do func(ctx context.Context) (Result, error)) error {
	if !j.mu.TryLock() { // to wait would hang a call from within do
		return errSpent
	}
	defer j.mu.Unlock()
	if j.spent {
		return errSpent
	}
	if j.spent = true; j.Mode == ModeDryRun {
		return nil
	}

	detached, cancel := j.bound(context.WithoutCancel(ctx))
	defer cancel()
	allowed, err := j.tenure.Permit(ctx, func(ctx context.Context, requestID string) error {
		_, err := j.worker.source.Permit(ctx, PermitRequest{Claim: j.claim, RequestID: requestID})
		return err
	})
	if err == nil {
		err = allowed()
	}
	if err != nil {
		j.end = j.untouched(StatusNeedsHuman, fmt.Errorf("not started: %w", err))
		return err
	}

	// The point of no return.
	var result Result
	j.end = &Report{Claim: j.claim, Outcome: StatusNeedsHuman}
	err = recovered(func() (err error) { result, err = do(detached); return err })

	j.end.SiteOrderID = result.Ref
	// With room to spare for the report around it, which must not be refused.
	if len(result.Data) > maxIntent || checkResult(result.Data) != nil || checkResult(fmt.Appendf(nil, "[%s]", result.Data)) != nil {
		j.end.Detail = "Result.Data was dropped: it is too large, too deep or not JSON"
	} else {
		j.end.Result = result.Data
	}
	switch {
	case err == nil:
		j.end.Outcome = StatusSucceeded
	case errors.Is(err, ErrNoEffect):
		j.end.Outcome, j.end.NoOrder, j.end.Detail = StatusFailed, true, scrub(err.Error(), maxDetail)
	default:
		j.end.Detail = scrub("it may have taken effect: "+err.Error(), maxDetail)
	}
	return err
}

// run calls the handler and returns the job's final report, if it is to have one.
func (j *Job) run(shutdown context.Context, handle func(context.Context, *Job) error) (Report, bool) {
	j.deadline = time.Now().Add(j.worker.cfg.Timeout)
	ctx, cancel := j.bound(shutdown)
	defer cancel()
	// A handler that ignores its context must still let go of the lane.
	overrun := time.AfterFunc(j.worker.cfg.Timeout+farewell, j.tenure.Stop)
	defer overrun.Stop()

	err := recovered(func() error { return handle(ctx, j) })

	j.mu.Lock() // waits for a Once that the handler left running
	defer j.mu.Unlock()
	switch j.spent = true; {
	case j.end != nil:
		return *j.end, true
	case err == nil:
		return *j.untouched(StatusSucceeded, nil), true
	case j.tenure.Live() != nil:
		return Report{}, false // the error may only be the lost lease; stale says that
	case shutdown.Err() != nil:
		return *j.untouched(StatusNeedsHuman, fmt.Errorf("not started, as the worker shut down: %w", err)), true
	}
	return *j.untouched(StatusFailed, err), true
}

// bound returns a context that also ends with the lease and at the job's deadline.
func (j *Job) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithDeadline(ctx, j.deadline)
	stop := context.AfterFunc(j.tenure.Context(), cancel)
	return ctx, func() { stop(); cancel() }
}

// untouched is the final report of a job that did not reach its irreversible step.
func (j *Job) untouched(outcome Status, cause error) *Report {
	r := &Report{Claim: j.claim, Outcome: outcome, NoOrder: true}
	if cause != nil {
		r.Detail = scrub(cause.Error(), maxDetail)
	}
	return r
}

// recovered turns a panic into an error.
func recovered(fn func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	return fn()
}
