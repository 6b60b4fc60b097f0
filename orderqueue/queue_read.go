package orderqueue

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/orderonce/orderonce/internal/ids"
)

// Get returns a task with its history, what it waits for, and what a person may
// decide about it.
func (q *Queue) Get(ctx context.Context, id string) (Task, error) {
	if err := ids.Check("task_id", id); err != nil {
		return Task{}, err
	}
	var (
		d          *draft
		waitingFor *Obstacle
	)
	err := q.view(ctx, func(r Reader) error {
		record, err := load(r, id)
		if err != nil {
			return err
		}
		d = newDraft(record, &q.cfg, q.now())
		if d.passTime(); d.Status == StatusQueued {
			waitingFor, err = q.obstacle(r, d.Head().Route)
		}
		return err
	})
	if err == nil && (d.changed || d.Damage != "") {
		// What was judged must also be stored, or a renewal could still undo it.
		err = q.update(ctx, q.store, func(t *txn) (err error) { d, err = t.apply(id, nil); return err })
	}
	if err != nil {
		return Task{}, err
	}
	task := d.detached()
	task.WaitingFor, task.Choices = waitingFor, d.choices()
	task.Cancellable, _ = d.cancellable()
	return task, nil
}

func (q *Queue) obstacle(r Reader, route Route) (*Obstacle, error) {
	active, err := r.Active()
	if err != nil {
		return nil, err
	}
	pauses, err := r.Pauses()
	if err != nil {
		return nil, err
	}
	now := q.now()
	active = slices.DeleteFunc(slices.Clone(active), func(a ActiveTask) bool { return !now.Before(a.LeaseExpiresAt) })
	workers, err := q.workers(r)
	return newTraffic(q.cfg.Scope, active, pauses).obstacle(route, workers), err
}

// List returns the tasks that match, newest first.
func (q *Queue) List(ctx context.Context, f Filter) (Page[Task], error) {
	if err := f.prepare(); err != nil {
		return Page[Task]{}, err
	}
	return q.list(ctx, TaskQuery{Filter: f}, "")
}

// list reads a page. With a bookmark, it may leave out what has not changed since.
func (q *Queue) list(ctx context.Context, query TaskQuery, bookmark string) (Page[Task], error) {
	if err := q.catchUp(ctx); err != nil {
		return Page[Task]{}, err
	}
	var (
		records []Record
		total   int
	)
	err := q.view(ctx, func(r Reader) (err error) {
		changed, known, err := changedAfter(r, bookmark, query)
		if known || err != nil {
			records, total = paged(changed, query.Paging, func(r Record) int64 { return r.Seq }), len(changed)
			return err
		}
		if records, err = r.Tasks(query); err == nil && !query.NoTotal {
			total, err = r.CountTasks(query)
		}
		return err
	})
	if err != nil {
		return Page[Task]{}, err
	}
	records = withinBytes(records, query.MaxBytes, (*Record).size)
	page := Page[Task]{Items: make([]Task, len(records)), Total: total}
	for i := range records {
		record := records[i].unpacked()
		page.Items[i] = record.detached()
		if record.Damage != "" {
			page.Items[i], err = q.change(ctx, func(t *txn) (*draft, error) { return t.apply(record.ID, nil) })
			if err != nil {
				return Page[Task]{}, err
			}
		}
	}
	return page, nil
}

// Wait returns the task once it has ended or is stale: in either case no worker
// is on it. It waits on while [Task.AwaitsWorker] is set, and until ctx ends.
func (q *Queue) Wait(ctx context.Context, id string) (Task, error) {
	for {
		changed, done := q.readers.watch(id)
		task, err := q.Get(ctx, id)
		if err != nil || task.Status.Ended() || task.Status == StatusStale && !task.AwaitsWorker {
			done()
			return task, err
		}
		select {
		case <-changed:
		case <-time.After(q.cfg.sweepEvery()): // an expiry wakes nobody unless Run is running
		case <-ctx.Done():
		}
		if done(); ctx.Err() != nil {
			return task, ctx.Err()
		}
	}
}

// Health reports the gateway's state. It returns an error only when the store
// fails, which for a [WriteChecker] includes one that can be read and not written.
func (q *Queue) Health(ctx context.Context) (Health, error) {
	if checker, ok := q.store.(WriteChecker); ok {
		if err := checker.CheckWrites(ctx); err != nil {
			return Health{}, storeError(ctx, err)
		}
	}
	if err := q.sweepIfDue(ctx); err != nil {
		return Health{}, err
	}
	h := Health{Status: HealthOK, Tasks: make(map[Status]int)}
	err := q.view(ctx, func(r Reader) (err error) {
		for _, status := range Statuses() {
			if h.Tasks[status], err = r.CountTasks(withStatus(status)); err != nil {
				return err
			}
		}
		oldest, err := oldestQueued(r)
		if err != nil {
			return err
		}
		alerts, err := r.Alerts(AlertQuery{AlertFilter: AlertFilter{Paging: Paging{Limit: defaultLimit}}})
		if err != nil {
			return err
		}
		active, err := r.Active()
		if err != nil {
			return err
		}
		pauses, err := r.Pauses()
		if err != nil {
			return err
		}
		h.Queued, h.OldestQueuedAt = h.Tasks[StatusQueued], latest(oldest.CreatedAt, oldest.NotBefore, oldest.ApprovedAt)
		h.Alerts, h.OpenAlerts = own(alerts.Items), alerts.Total
		h.Active, h.Pauses = own(active), own(pauses)
		h.Workers, err = q.workers(r)
		return err
	})
	if err != nil {
		return Health{}, err
	}
	h.Workers, h.WorkersLeftOut = recentWorkers(h.Workers)
	slices.SortFunc(h.Active, func(a, b ActiveTask) int { return strings.Compare(a.TaskID, b.TaskID) })
	if h.OpenAlerts > 0 {
		h.Status = HealthDegraded
	}
	return h, nil
}

func withStatus(statuses ...Status) TaskQuery { return TaskQuery{Filter: Filter{Statuses: statuses}} }

// oldestQueued returns a zero record when nothing is queued.
func oldestQueued(r Reader) (Record, error) {
	query := withStatus(StatusQueued)
	query.OldestFirst, query.Limit = true, 1
	records, err := r.Tasks(query)
	if len(records) == 0 {
		return Record{}, err
	}
	return records[0].unpacked(), err
}

// own copies a store's slice for a caller. It is never nil, so it is [] in JSON.
func own[T any](items []T) []T { return append([]T{}, items...) }
