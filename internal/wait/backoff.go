package wait

import (
	"context"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
)

// Backoff spaces the tries of something that fails. Its delays double from First
// up to Max.
type Backoff struct {
	First, Max time.Duration
	last       time.Duration
}

// Next returns the delay after one more failure.
func (b *Backoff) Next() time.Duration {
	b.last = min(max(2*min(b.last, b.Max/2+1), b.First), b.Max)
	return b.last
}

// Sleep waits for the next delay, or longer if err asks for that. It returns the
// cause if ctx ends first.
func (b *Backoff) Sleep(ctx context.Context, err error) error {
	if Sleep(ctx, max(b.Next(), coded.RetryAfter(err))) != nil {
		return context.Cause(ctx)
	}
	return nil
}

// Reset forgets all failures.
func (b *Backoff) Reset() { b.last = 0 }

// Ease halves the delay. Use it where one success does not prove that the trouble is over.
func (b *Backoff) Ease() { b.last /= 2 }

// After returns the delay after that many failures in a row, for a caller who
// keeps the count.
func (b *Backoff) After(failures int) time.Duration {
	fresh := Backoff{First: b.First, Max: b.Max}
	for range min(failures-1, 63) {
		fresh.Next()
	}
	return fresh.Next()
}
