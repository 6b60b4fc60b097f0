package trading

import (
	"context"
	"time"
)

// turn is a lock that a context can give up waiting for.
type turn chan struct{}

func newTurn() turn { return make(turn, 1) }

func (t turn) take(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) try() bool {
	select {
	case t <- struct{}{}:
		return true
	default:
		return false
	}
}

func (t turn) give() { <-t }

// signal wakes the one goroutine that waits on a channel of capacity 1, now or
// when it next waits.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// sleep waits for d, or until wake is signalled. A nil wake never is.
func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) error {
	if d <= 0 {
		return ctx.Err()
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// doubled is the next step of a back-off that starts at one second.
func doubled(delay, limit time.Duration) time.Duration {
	return min(max(2*delay, time.Second), limit)
}

// due reports whether a saved time has come. One further off than any schedule
// allows was set before the clock was put back, and is due too.
func due(at, now time.Time, furthest time.Duration) bool {
	return !at.IsZero() && (!at.After(now) || at.Sub(now) > furthest)
}

// nextMultiple returns the first multiple of interval after now. Schedules that
// share such times share their reads.
func nextMultiple(now time.Time, interval time.Duration) time.Time {
	return now.Truncate(interval).Add(interval)
}

// japan has no daylight saving time, so it needs no zone database.
func japan() *time.Location { return time.FixedZone("JST", 9*60*60) }

// dayStart returns the last midnight in Japan.
func dayStart(now time.Time) time.Time {
	year, month, day := now.In(japan()).Date()
	return time.Date(year, month, day, 0, 0, 0, 0, japan())
}
