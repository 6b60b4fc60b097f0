package orderqueue

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/orderonce/orderonce/internal/periodic"
	"github.com/orderonce/orderonce/internal/wait"
)

// ActorRetention is the actor that the log names for a redaction by [Retention.RedactAfter].
const ActorRetention = "policy:retention"

// Retention says how long things are kept. A zero field keeps them for ever. Nothing
// of a task that is open, in doubt or has an open alert is ever removed, and no task
// is deleted: an id that was forgotten could be bought again.
type Retention struct {
	// RedactAfter is how long after its last change a task is redacted; see [Queue.Redact].
	RedactAfter time.Duration
	// Events is how long events are kept. Those of a task count from its last
	// change. A reader that is further behind gets [ErrEventsPruned].
	Events time.Duration
	// Alerts is how long an alert is kept once it is closed. An orphan order's is
	// kept for as long as its events too.
	Alerts time.Duration
	// Workers is how long a silent worker stays listed. One with an open alert or
	// an unfinished task stays longer.
	Workers time.Duration
	// AssumeDelivered is for orders that nobody follows to their delivery. A
	// succeeded task whose order has had no news for this long counts as closed,
	// here and in [Queue.Redact]. By default it stays open.
	AssumeDelivered time.Duration
}

func (r *Retention) check() error {
	return cmp.Or(
		setDefault("Config.Retention.RedactAfter", &r.RedactAfter, 0),
		setDefault("Config.Retention.Events", &r.Events, 0),
		setDefault("Config.Retention.Alerts", &r.Alerts, 0),
		setDefault("Config.Retention.Workers", &r.Workers, 0),
		setDefault("Config.Retention.AssumeDelivered", &r.AssumeDelivered, 0),
	)
}

// jobs returns the periodic jobs of [Queue.Run].
func (q *Queue) jobs() []periodic.Job {
	jobs := []periodic.Job{{Name: "order-sweep", Every: q.cfg.sweepEvery(), Run: q.Sweep}}
	r := q.cfg.Retention
	times := slices.DeleteFunc([]time.Duration{r.RedactAfter, r.Events, r.Alerts, r.Workers}, func(d time.Duration) bool { return d == 0 })
	if len(times) == 0 {
		return jobs
	}
	every := min(max(slices.Min(times)/4, 10*time.Millisecond), time.Hour)
	// A first run may have years to catch up on.
	return append(jobs, periodic.Job{Name: "order-retention", Every: every, StuckAfter: 6 * time.Hour, Run: q.Prune})
}

// Prune applies [Config.Retention] once, in small transactions. [Queue.Run] repeats it.
func (q *Queue) Prune(ctx context.Context) error {
	if err := q.redactProgress.running.Lock(ctx); err != nil {
		return err
	}
	defer q.redactProgress.running.Unlock()
	r := q.cfg.Retention
	for _, step := range []struct {
		keep time.Duration
		run  func(context.Context, time.Time) error
	}{{r.Workers, q.pruneWorkers}, {r.Events, q.pruneEvents}, {r.Alerts, q.pruneAlerts}, {r.RedactAfter, q.redactOld}} {
		if step.keep == 0 {
			continue
		}
		if err := step.run(ctx, q.now().Add(-step.keep)); err != nil {
			return err
		}
	}
	return nil
}

// redactProgress records how far redactOld has come, so that only its first run reads every task.
type redactProgress struct {
	running wait.Lock
	// Each task that last changed before doneUntil is redacted, or is in left.
	doneUntil time.Time
	left      []string
}

func (q *Queue) redactOld(ctx context.Context, cutoff time.Time) error {
	query := TaskQuery{Filter: Filter{Paging: Paging{Limit: maxLimit}}}
	if !q.redactProgress.doneUntil.IsZero() {
		query.OpenOrUpdatedSince, query.CreatedUntil = q.redactProgress.doneUntil, cutoff
	}
	var left []string
	redact := func(taskIDs []string) error {
		_, refused, err := q.redact(ctx, Redaction{UpdatedBefore: cutoff, Actor: ActorRetention}, taskIDs)
		for _, task := range refused {
			left = append(left, task.id)
		}
		return err
	}
	for taskIDs := range slices.Chunk(q.redactProgress.left, maxLimit) {
		if err := redact(taskIDs); err != nil {
			return err
		}
	}
	for more := true; more; more = query.Before != 0 {
		selected, next, err := q.withText(ctx, query, cutoff)
		if err == nil {
			err = redact(selected)
		}
		if err != nil {
			return err
		}
		query.Before = next
	}
	slices.Sort(left)
	q.redactProgress.doneUntil, q.redactProgress.left = cutoff, slices.Compact(left)
	return nil
}
