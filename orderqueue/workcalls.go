package orderqueue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/tenure"
	"github.com/orderonce/orderonce/internal/wait"
)

// These are the calls that Work makes on its Source.

// lease returns a job whose lease is being kept, or nil when ctx has ended.
func (w *jobWorker) lease(ctx context.Context) (*Job, error) {
	req := LeaseRequest{
		WorkerID: w.cfg.WorkerID, ClaimID: tenure.NewClaim(),
		Site: w.cfg.Site, Account: w.cfg.Account, Mode: w.cfg.Mode, Wait: 30 * time.Second,
		Recover: w.cfg.Recover, SkipInDoubt: w.cfg.Recover && w.cfg.Verify == nil, DueLooks: w.cfg.Verify != nil,
	}
	backoff, repeated := wait.Backoff{First: 100 * time.Millisecond, Max: 10 * time.Second}, false
	for ctx.Err() == nil {
		lease, cutOff, err := w.leaseBreak.lease(ctx, w.source, req)
		switch {
		case lease != nil:
			return w.start(ctx, lease, req, repeated), nil
		case cutOff: // by a break or the shutdown
			repeated = repeated || err != nil
		case err == nil:
			backoff.Reset()
			repeated = false
			w.warnOfAccount(ctx)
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
	if repeated && w.cfg.Drain > 0 {
		return w.lastLease(ctx, req), nil
	}
	return nil, nil
}

// lastLease repeats a call that the shutdown cut off, so that a lease whose answer
// was on its way is not left to go stale.
func (w *jobWorker) lastLease(ctx context.Context, req LeaseRequest) *Job {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), min(w.cfg.Drain, shutdownCallTimeout))
	defer cancel()
	req.Wait = 0
	lease, _ := w.source.Lease(ctx, req) // without an answer, the task goes stale as after a crash
	if lease == nil {
		return nil
	}
	return w.start(ctx, lease, req, true)
}

func (w *jobWorker) start(ctx context.Context, lease *Lease, req LeaseRequest, repeated bool) *Job {
	claim := Claim{TaskID: lease.ID, WorkerID: req.WorkerID, ClaimID: req.ClaimID}
	job := &Job{
		Task: lease.Task, worker: w, claim: claim, kind: lease.Kind, dryRun: lease.Mode == ModeDryRun, lane: laneOf(lease),
		tenure: tenure.Keep(context.WithoutCancel(ctx), tenure.Config{
			TTL: lease.TTL(), Now: w.cfg.Now, Logger: w.cfg.Logger,
			Renew: func(ctx context.Context) error { _, err := w.source.Renew(ctx, claim); return err },
		}),
	}
	if repeated {
		// The lease may be an old answer with little time left. If this fails, Once will too.
		_ = job.tenure.Confirm(ctx)
	}
	w.warnOfScope(ctx, lease)
	return job
}

// report tries until the gateway answers, or a little past a shutdown. ctx never ends.
func (w *jobWorker) report(ctx context.Context, r Report) (Status, error) {
	var giveUp time.Time
	for backoff := (wait.Backoff{First: 100 * time.Millisecond, Max: 5 * time.Second}); ; {
		ack, err := w.tryReport(ctx, r)
		if err == nil {
			return ack.Status, nil
		}
		if giveUp.IsZero() && w.halt.Err() != nil {
			giveUp = time.Now().Add(grace)
		}
		if !coded.Transient(err) || !giveUp.IsZero() && time.Now().After(giveUp) {
			return "", fmt.Errorf("orderqueue: task %s ended as %s%s, and the gateway was not told: %w",
				r.TaskID, r.Outcome, numberInBrackets(r.SiteOrderID), err)
		}
		w.cfg.Logger.WarnContext(ctx, "report failed", "task", r.TaskID, "outcome", r.Outcome, "ref", r.SiteOrderID, "error", err)
		_ = backoff.Sleep(ctx, err)
	}
}

// tryReport makes one try at a report.
func (w *jobWorker) tryReport(ctx context.Context, r Report) (Ack, error) {
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	return w.source.Report(ctx, r)
}

func (w *jobWorker) signOff(ctx context.Context) {
	gateway, ok := w.source.(interface {
		SignOff(ctx context.Context, workerID string) error
	})
	if !ok {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownCallTimeout)
	defer cancel()
	if err := gateway.SignOff(ctx, w.cfg.WorkerID); err != nil {
		w.cfg.Logger.WarnContext(ctx, "not signed off", "error", err)
	}
}
