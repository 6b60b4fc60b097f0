package trading

import (
	"cmp"
	"context"
	"log/slog"
	"time"
)

// readiness decides whether the worker may ask for a task, and tells the gateway.
type readiness struct {
	journal  *journalCache
	evidence *evidenceSaver
	pages    *pageKeeper
	reader   *shopReader
	health   *shopHealth
	limits   *limits
	outbox   *outbox
	gateway  *gatewayLink
	orderGap time.Duration
	now      func() time.Time
	log      *slog.Logger
}

// obstacle mends what it can, and returns why no task should be leased now, or nil.
func (r *readiness) obstacle(ctx context.Context) error {
	if err := r.evidence.saveAgain(); err != nil {
		return err
	}
	if err := r.journal.save(ctx); err != nil {
		return err
	}
	if err := r.pages.closeIfFinished(ctx); err != nil {
		return err
	}
	if err := r.reader.obstacle(); err != nil {
		return err
	}
	if err := r.health.check(ctx, r.reader.probe); err != nil {
		return err
	}
	return cmp.Or(r.limits.dayIsFull(), r.outbox.obstacle())
}

// announce journals the obstacle, which may be nil, and tells the gateway.
func (r *readiness) announce(ctx context.Context, obstacle error) error {
	reason := errorText(obstacle)
	changed := reason != r.journal.header().NotReady
	if changed {
		r.journal.updateHeader(func(h *Header) { h.NotReady = reason })
		r.journal.trySave(ctx)
		if obstacle != nil {
			r.log.Warn("not ready: taking no tasks", "reason", reason)
		} else {
			r.log.Info("ready again")
		}
	}
	return r.gateway.announce(ctx, changed)
}

// pausing reports whether a short wait holds up leasing. That is no obstacle.
func (r *readiness) pausing() bool { return r.reader.backoffLeft() > 0 || r.orderGapLeft() > 0 }

// untilNextTry returns the time to the next thing that may let the worker lease,
// or longest if that is sooner.
func (r *readiness) untilNextTry(longest time.Duration) time.Duration {
	for _, left := range []time.Duration{r.reader.backoffLeft(), r.orderGapLeft(), r.health.untilProbe(), r.pages.untilAsk()} {
		if left > 0 {
			longest = min(longest, left)
		}
	}
	if r.journal.header().NotReady == "" && !r.pausing() {
		return 0 // the wait ran out just now
	}
	return longest
}

func (r *readiness) orderGapLeft() time.Duration {
	pressedAt := r.journal.header().PressedAt
	if pressedAt.IsZero() || due(pressedAt.Add(r.orderGap), r.now(), r.orderGap) {
		return 0
	}
	return pressedAt.Add(r.orderGap).Sub(r.now())
}
