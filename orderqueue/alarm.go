package orderqueue

import (
	"context"
	"sync"
	"time"
)

// alarm holds the time at which the next scheduled task or second look is due. With
// it, a lease call finds that task on time without asking the store at every call.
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

// reset sets the alarm to now plus the horizon. Unless forced, it does so only if the
// alarm's time has come, or the clock has stepped back. It reports whether it did.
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

// horizon is how far ahead the alarm is set at most. It is longer than the pause
// between sweeps, so the alarm of an idle queue never fires while Run is running.
func (c *Config) horizon() time.Duration { return 2 * c.sweepEvery() }

// wakeDue queues what has become due, if the alarm's time has come.
func (q *Queue) wakeDue(ctx context.Context) error {
	if !q.alarm.reset(q.now(), q.cfg.horizon(), false) {
		return nil
	}
	return q.lookAhead(ctx)
}

// lookAhead applies what is due now, and sets the alarm for what is due within the horizon.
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
