package trading

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/tenure"
	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue"
)

// heartbeat is the longest that a worker that does not lease stays silent.
const heartbeat = 15 * time.Second

// errNotLeasing means that the worker chose not to ask for a task.
var errNotLeasing = errors.New("not leasing now")

// takeOrders is the order loop. It returns when ctx ends.
func (w *Worker) takeOrders(ctx context.Context) {
	backoff := wait.Backoff{First: time.Second, Max: longestRetry}
	for ctx.Err() == nil {
		began := time.Now()
		worked, err := w.takeOrder(ctx, w.leaseWait)
		var pause time.Duration
		switch {
		case errors.Is(err, errNotLeasing):
			backoff.Reset()
			pause = w.readiness.untilNextTry(min(heartbeat, w.leaseWait))
		case err != nil:
			warn(ctx, w.log, "cannot take a task", err)
			pause = max(backoff.Next(), coded.RetryAfter(err))
		case worked:
			backoff.Reset()
		default:
			// A gateway that answers long polls at once must not be flooded.
			backoff.Reset()
			pause = min(time.Second, w.leaseWait) - time.Since(began)
		}
		w.pages.watch(ctx)
		_ = w.toLease.Sleep(ctx, pause) // the loop checks ctx
	}
}

// takeOrder leases one task, if the worker is ready, and carries it through. It
// reports whether it is worth calling again at once.
func (w *Worker) takeOrder(ctx context.Context, poll time.Duration) (worked bool, err error) {
	if err := w.buyer.recoverOnce(ctx); err != nil {
		return false, err
	}
	obstacle := w.readiness.obstacle(ctx)
	if ctx.Err() != nil {
		return false, ctx.Err()
	}
	if obstacle == nil && w.journal.header().ClaimID == "" {
		w.journal.updateHeader(func(h *Header) { h.ClaimID = tenure.NewClaim() })
		obstacle = w.journal.save(ctx)
	}
	if err := w.readiness.announce(ctx, obstacle); err != nil {
		return false, err
	}
	if obstacle != nil || w.readiness.pausing() {
		return false, errNotLeasing
	}

	claimID := w.journal.header().ClaimID
	if claimID == "" {
		return true, nil // the search has just ended that claim's task
	}
	lease, err := w.gateway.lease(ctx, claimID, poll)
	switch {
	case errors.Is(err, orderqueue.ErrLeaseLost):
		w.journal.updateHeader(func(h *Header) { h.ClaimID = "" })
		return true, nil
	case err != nil:
		return false, fmt.Errorf("lease: %w", err)
	case lease == nil:
		return false, nil
	}
	err = w.buyer.work(ctx, lease, claimID)
	return err == nil, err
}
