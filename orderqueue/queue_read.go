package orderqueue

import (
	"context"
	"slices"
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
		d.applyTime()
		if d.Status == StatusQueued {
			waitingFor, err = q.obstacle(r, d.Head().Route)
		}
		return err
	})
	if err == nil && (d.changed || d.Damage != "") {
		// An expiry that is shown must also be stored, or a renewal could still undo it.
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
	return newLaneState(q.cfg.Scope, active, pauses).obstacle(route, workers), err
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
		records, err = r.Tasks(query)
		if err == nil && !query.NoTotal {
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

// Wait returns the task once it has ended or is stale: in either case no worker is on
// it. It keeps waiting while [Task.AwaitsWorker] is set, and until ctx ends.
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
		done()
		if ctx.Err() != nil {
			return task, ctx.Err()
		}
	}
}

func withStatus(statuses ...Status) TaskQuery { return TaskQuery{Filter: Filter{Statuses: statuses}} }

// copyOf copies a store's slice for a caller. It is never nil, so it is [] in JSON.
func copyOf[T any](items []T) []T { return append([]T{}, items...) }
