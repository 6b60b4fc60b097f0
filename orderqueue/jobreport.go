package orderqueue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/orderonce/orderonce/internal/jsontext"
	"github.com/orderonce/orderonce/internal/wait"
)

// verdict is a job's final report, unless its Outcome is empty, and what went wrong.
type verdict struct {
	Report
	err error
}

// run takes a job from its lease to its verdict.
func (j *Job) run(ctx context.Context) verdict {
	w := j.worker
	handle, doubted := w.handlers[j.kind], w.cfg.Verify != nil && j.inDoubt()
	if handle == nil {
		return j.passOn(fmt.Errorf("worker %s has no handler for the kind %q", w.cfg.WorkerID, j.kind), true)
	}
	if err := j.enterLane(ctx); err != nil {
		return j.passOn(err, false)
	}
	defer j.holdLane()()

	if doubted {
		j.close()
		doubt := Report{Outcome: StatusNeedsHuman, Facts: Facts{Detail: cmp.Or(scrub(j.Detail, maxDetail/2), "it may have taken effect")}}
		return j.look(ctx, verdict{Report: doubt})
	}
	v := j.attempt(ctx, handle)
	if w.cfg.Verify != nil && v.Outcome == StatusNeedsHuman && !v.NoOrder {
		v = j.look(ctx, v)
	}
	v.StepTaken = j.step != nil && j.step.started
	if j.skipped.Load() {
		v.StepSkipped = true
		v.note("Once was called again, and that step was not taken")
	}
	return v
}

// attempt calls the handler.
func (j *Job) attempt(ctx context.Context, handle handlerFunc) verdict {
	returned, ctxErr := j.callWithTimeout(ctx, func(ctx context.Context) error {
		defer j.close()
		j.deadline, _ = ctx.Deadline()
		return handle(ctx, j)
	})
	switch {
	case j.step == nil:
		return j.withoutOnce(returned, ctxErr)
	case !j.step.started && j.step.err == nil: // a dry run
		return j.withoutOnce(returned, nil)
	case !j.step.started:
		return j.withoutPermit(j.step.failure)
	}

	v := j.afterStep(returned)
	if returned.err != nil && (j.step.err == nil || !wraps(returned.err, j.step.err)) {
		j.worker.cfg.Logger.ErrorContext(ctx, "the handler failed after Once", "task", j.claim.TaskID, "error", returned.text)
		v.note("after Once: " + returned.text)
		v.err = errors.Join(v.err, returned.err)
	}
	return v
}

// wraps is errors.Is, for errors whose methods may panic.
func wraps(err, target error) (is bool) {
	_ = recovered(func() error { is = errors.Is(err, target); return nil })
	return is
}

// withoutOnce gives the verdict on a handler that never called Once. ctxErr is its
// context's error.
func (j *Job) withoutOnce(f failure, ctxErr error) verdict {
	if f.err == nil && ctxErr == nil {
		return notStarted(StatusSucceeded, f)
	}
	if f.err == nil {
		f = failureOf(fmt.Errorf("the handler returned before Once: %w", ctxErr)) // it may only have given up
	}
	switch {
	case f.retry != nil:
		return notStarted(StatusFailed, f).retried(f.retry.after)
	case j.tenure.Live() != nil:
		return verdict{err: f.err} // the error may only be the lost lease; stale says that
	case j.worker.halt.Err() != nil:
		f.text = "not started, as the worker shut down: " + f.text
		v := notStarted(StatusNeedsHuman, f)
		v.GiveBack = j.worker.cfg.Recover
		return v
	}
	return notStarted(StatusFailed, f)
}

// withoutPermit gives the verdict on a Once that did not start its step.
func (j *Job) withoutPermit(f failure) verdict {
	f.text = "not started: " + f.text
	v := notStarted(StatusNeedsHuman, f)
	switch {
	case !j.worker.cfg.Recover, errors.Is(f.err, ErrPermitRefused):
		return v
	case j.worker.halt.Err() != nil:
		v.GiveBack = true
		return v
	}
	return v.retried(j.backoff())
}

// afterStep gives the verdict on a step that was taken.
func (j *Job) afterStep(returned failure) verdict {
	s := j.step
	switch {
	case s.err == nil:
		return withResult(StatusSucceeded, s.result)
	case !s.noEffect:
		v := withResult(StatusNeedsHuman, s.result)
		v.err, v.ErrorCode = s.err, cmp.Or(s.code, returned.code)
		v.note("it may have taken effect: " + s.text)
		return v
	}
	// As the task's order number, the Ref of a refusal would count as an effect.
	v := withResult(StatusFailed, Result{Data: s.result.Data})
	v.err, v.ErrorCode, v.NoOrder = s.err, cmp.Or(s.code, returned.code), true
	v.note(s.text)
	if ref := cleanLabel(s.result.Ref); ref != "" {
		v.note("its reference is " + ref)
	}
	if retry := cmp.Or(s.retry, returned.retry); retry != nil {
		return v.retried(retry.after)
	}
	return v
}

// look asks Verify about a job in doubt. doubt is the verdict if Verify does not find
// the effect.
func (j *Job) look(ctx context.Context, doubt verdict) verdict {
	w := j.worker
	doubt.Look = LookSkipped
	if w.halt.Err() != nil || j.tenure.Live() != nil {
		return doubt
	}
	if doubt.SiteOrderID != "" {
		// A crash during the look must not lose the Ref. If this fails, the verdict has it too.
		_, _ = w.tryReport(ctx, Report{Claim: j.claim, State: StateNeedsHuman, Facts: Facts{SiteOrderID: doubt.SiteOrderID}})
		j.SiteOrderID = doubt.SiteOrderID
	}
	var result Result
	f, _ := j.callWithTimeout(ctx, func(ctx context.Context) (err error) { result, err = w.cfg.Verify(ctx, j); return err })
	if f.err == nil {
		found := withResult(StatusSucceeded, result)
		found.err, found.SiteOrderID = doubt.err, cmp.Or(found.SiteOrderID, doubt.SiteOrderID)
		found.note(doubt.Detail + "; Verify found it")
		return found
	}

	doubt.err, doubt.ErrorCode = errors.Join(doubt.err, f.err), cmp.Or(f.code, doubt.ErrorCode)
	ref := cleanLabel(result.Ref)
	if ref != "" {
		doubt.SuspectOrders = union(j.SuspectOrders, []string{ref}) // the list replaces the task's
	}
	switch {
	case f.noEffect:
		doubt.Look, doubt.ReleaseAbsent = LookAbsent, w.cfg.ReleaseAbsent
		doubt.note("Verify did not find it: " + f.text)
	case w.halt.Err() == nil:
		doubt.Look = LookUnsure
		doubt.note("Verify cannot tell: " + f.text)
	}
	return doubt
}

// passOn leaves a job that this worker cannot start to another, or to a later time.
func (j *Job) passOn(cause error, spendsAttempt bool) verdict {
	v := notStarted(StatusNeedsHuman, failureOf(fmt.Errorf("not started: %w", cause)))
	switch {
	case j.inDoubt() && j.worker.cfg.Verify != nil:
		v.Look = LookSkipped
	case spendsAttempt:
		return v.retried(j.backoff())
	default:
		v.GiveBack = true
	}
	return v
}

// backoff is the wait before a retry that no handler asked for.
func (j *Job) backoff() time.Duration {
	return (&wait.Backoff{First: time.Second, Max: 10 * time.Minute}).After(j.Attempts + 1)
}

// notStarted is the verdict on a job that did not start its irreversible step.
func notStarted(outcome Status, f failure) verdict {
	return verdict{Report{Outcome: outcome, NoOrder: true, Facts: Facts{ErrorCode: f.code, Detail: f.text}}, f.err}
}

// withResult leaves out what the gateway would refuse, as the report must arrive.
func withResult(outcome Status, result Result) verdict {
	v := verdict{Report: Report{Outcome: outcome, Facts: Facts{SiteOrderID: cleanLabel(result.Ref)}}}
	if err := result.Amount.check("Result.Amount"); err != nil {
		v.note("Result.Amount was dropped: it is negative, or has no ISO 4217 currency")
	} else {
		v.Payable = result.Amount
	}
	// With room to spare for the report around it.
	if len(result.Data) > maxIntent || checkResult(result.Data) != nil || checkResult(fmt.Appendf(nil, "[%s]", result.Data)) != nil {
		v.note("Result.Data was dropped: it is too large, too deep or not JSON")
	} else if len(result.Data) > 0 {
		v.Result = jsontext.Scrub(result.Data)
	}
	return v
}

func (v verdict) retried(after time.Duration) verdict {
	v.Retry, v.AfterSeconds = true, after.Seconds()
	return v
}

func (v *verdict) note(text string) {
	if v.Detail != "" {
		text = v.Detail + "; " + text
	}
	v.Detail = scrub(text, maxDetail)
}
