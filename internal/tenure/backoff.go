package tenure

import (
	"context"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
)

// Backoff spaces the tries of one call. Its waits double from 100 ms up to Max.
type Backoff struct {
	Max  time.Duration
	last time.Duration
}

// Sleep waits before the next try, at least as long as err asks. It returns the
// cause if ctx ends first.
func (b *Backoff) Sleep(ctx context.Context, err error) error {
	b.last = min(max(2*b.last, 100*time.Millisecond), b.Max)
	timer := time.NewTimer(max(b.last, coded.RetryAfter(err)))
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
	}
	return context.Cause(ctx)
}
