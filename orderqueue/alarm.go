package orderqueue

import (
	"context"
	"sync"
	"time"
)

// alarm remembers when the next scheduled task or look is due, so that a lease
// call finds it on time without asking the store at every call.
type alarm struct {
	mu sync.Mutex
	// at is never further than the horizon from setAt, since another process may add tasks.
	setAt, at time.Time
}

// expect brings the alarm forward to at.
func (a *alarm) expect(at time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if at.Before(a.at) {
		a.at = at
	}
}

// reset moves the alarm to the horizon. Unless forced, it does so only if the
// alarm has rung, or the clock has stepped back. It reports whether it did.
func (a *alarm) reset(now time.Time, horizon time.Duration, forced bool) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !forced && now.Before(a.at) && !now.Before(a.setAt.Add(-clockSlack)) {
		return false
	}
	a.setAt, a.at = now, now.Add(horizon)
	return true
}

// left is how long a lease call may sleep.
func (a *alarm) left(now time.Time) time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	return max(a.at.Sub(now), 10*time.Millisecond)
}

// horizon is longer than a sweep's pause, so that beside Run an idle alarm never rings.
func (c *Config) horizon() time.Duration { return 2 * c.sweepEvery() }

// wakeDue queues what has become due, if the alarm has rung.
func (q *Queue) wakeDue(ctx context.Context) error {
	if !q.alarm.reset(q.now(), q.cfg.horizon(), false) {
		return nil
	}
	return q.lookAhead(ctx)
}

// lookAhead catches up, and sets the alarm for what is due within the horizon.
func (q *Queue) lookAhead(ctx context.Context) error {
	var soon []Record
	err := q.view(ctx, func(r Reader) (err error) {
		query := dueBy(q.now().Add(q.cfg.horizon()), defaultLimit)
		query.OldestFirst = true
		soon, err = r.Tasks(query)
		return err
	})
	if err != nil || len(soon) == 0 {
		return err
	}
	now := q.now()
	for _, record := range soon {
		if at := new(record.unpacked()).startsAt(); at.After(now) {
			q.alarm.expect(at)
		}
	}
	return q.catchUp(ctx)
}
