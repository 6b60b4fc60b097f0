package trading

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/tenure"
	"github.com/orderonce/orderonce/orderqueue"
)

// heartbeat is the longest that a worker that does not lease stays silent.
const heartbeat = 15 * time.Second

// errNotNow means that the worker chose not to ask for a task.
var errNotNow = errors.New("not leasing now")

// takeOrders is the order loop. It returns when ctx ends.
func (w *Worker) takeOrders(ctx context.Context) {
	var delay time.Duration
	for ctx.Err() == nil {
		began := time.Now()
		worked, err := w.takeOrder(ctx, w.cfg.LeaseWait)
		var pause time.Duration
		switch {
		case errors.Is(err, errNotNow):
			delay, pause = 0, w.untilReady()
		case err != nil:
			w.warn(ctx, "cannot take a task", err)
			delay = doubled(delay, longestRetry)
			pause = max(delay, coded.RetryAfter(err))
		case worked:
			delay = 0
		default:
			// A gateway that answers long polls at once must not be flooded.
			delay, pause = 0, min(time.Second, w.cfg.LeaseWait)-time.Since(began)
		}
		w.watchPage(ctx)
		_ = sleep(ctx, pause, w.toLease) // the loop checks ctx
	}
}

// untilReady returns the time to the next thing that may let the worker lease.
func (w *Worker) untilReady() time.Duration {
	pause := min(heartbeat, w.cfg.LeaseWait)
	waits := []time.Duration{w.heldFor(), w.orderGapLeft()}
	if wait, wanted := w.untilProbe(); wanted {
		waits = append(waits, wait)
	}
	if w.kept != nil {
		waits = append(waits, w.kept.askAt.Sub(w.now()))
	}
	for _, wait := range waits {
		if wait > 0 {
			pause = min(pause, wait)
		}
	}
	if w.book.head().NotReady == "" && w.heldFor() <= 0 && w.orderGapLeft() <= 0 {
		return 0 // the wait ran out just now
	}
	return pause
}

func (w *Worker) orderGapLeft() time.Duration {
	pressedAt := w.book.head().PressedAt
	if pressedAt.IsZero() || due(pressedAt.Add(w.cfg.OrderGap), w.now(), w.cfg.OrderGap) {
		return 0
	}
	return pressedAt.Add(w.cfg.OrderGap).Sub(w.now())
}

// takeOrder leases one task, if the worker is ready, and carries it through. It
// reports whether it is worth calling again at once.
func (w *Worker) takeOrder(ctx context.Context, wait time.Duration) (worked bool, err error) {
	if err := w.takeUp(ctx); err != nil {
		return false, err
	}
	obstacle := w.obstacle(ctx)
	if ctx.Err() != nil {
		return false, ctx.Err()
	}
	if obstacle == nil && w.book.head().ClaimID == "" {
		w.book.editHead(func(h *Header) { h.ClaimID = tenure.NewClaim() })
		obstacle = w.book.save(ctx)
	}
	if err := w.announce(ctx, obstacle); err != nil {
		return false, err
	}
	if obstacle != nil || w.heldFor() > 0 || w.orderGapLeft() > 0 {
		return false, errNotNow
	}

	claimID := w.book.head().ClaimID
	if claimID == "" {
		return true, nil // the search has just ended that claim's task
	}
	lease, err := w.lease(ctx, claimID, wait)
	switch {
	case errors.Is(err, orderqueue.ErrLeaseLost):
		w.book.editHead(func(h *Header) { h.ClaimID = "" })
		return true, nil
	case err != nil:
		return false, fmt.Errorf("lease: %w", err)
	case lease == nil:
		return false, nil
	}
	err = w.work(ctx, lease, claimID)
	return err == nil, err
}

func (w *Worker) lease(ctx context.Context, claimID string, wait time.Duration) (*orderqueue.Lease, error) {
	ctx, cancel := context.WithTimeout(ctx, wait+gatewayTimeout)
	defer cancel()
	return w.cfg.Gateway.Lease(ctx, orderqueue.LeaseRequest{
		WorkerID: w.cfg.WorkerID, ClaimID: claimID,
		Site: w.cfg.SiteName, Account: w.cfg.Account, Mode: w.cfg.Mode, Wait: wait,
	})
}
