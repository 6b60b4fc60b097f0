package orderqueue

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/orderonce/orderonce/internal/periodic"
)

// Run sweeps until ctx ends, at a pace that suits the configured times, and
// follows the other gateways on a [Shared] store. A sweep that fails is logged
// and tried again. Run returns nil.
func (q *Queue) Run(ctx context.Context) error {
	if shared, ok := q.store.(Shared); ok {
		var watcher sync.WaitGroup
		defer watcher.Wait()
		watcher.Go(func() { shared.Watch(ctx, q.wakeAll) })
	}
	return q.sweeper.Run(ctx)
}

// Routine is the state of one periodic job. Its fields are Name, NextAt,
// LastSuccessAt, LastError and LastErrorAt.
type Routine = periodic.Status

// Routines tells how Run's sweeps are going.
func (q *Queue) Routines() []Routine { return q.sweeper.Status() }

func (q *Queue) wakeAll() {
	q.polls.noteChange()
	q.readers.wakeAll()
}

// Sweep does once what the clock has made due: it ends leases, queues and
// expires tasks, and raises and ends the alerts about silent workers and a backlog.
func (q *Queue) Sweep(ctx context.Context) error {
	q.alarm.reset(q.now(), q.cfg.horizon(), true)
	if err := cmp.Or(q.lookAhead(ctx), q.catchUp(ctx)); err != nil {
		return err
	}
	waiting, _ := q.polls.snapshot()
	err := q.update(ctx, q.store, func(t *txn) error {
		if err := t.checkWorkers(waiting); err != nil {
			return err
		}
		return q.checkBacklog(t)
	})
	if err == nil {
		q.sweptAt.Store(q.now().UnixMicro())
		q.wakeAll() // for what another process has written
	}
	return err
}

// sweepIfDue lets a read of the alerts be right when nobody calls Run.
func (q *Queue) sweepIfDue(ctx context.Context) error {
	if q.now().Sub(time.UnixMicro(q.sweptAt.Load())).Abs() <= q.cfg.sweepEvery() {
		return q.catchUp(ctx)
	}
	return q.Sweep(ctx)
}

// catchUp lets time pass for every task that it matters to. It looks before it
// writes, so that reads seldom wait for the write lock. Each task is read again
// in the transaction that changes it, so a renewal in between stands.
func (q *Queue) catchUp(ctx context.Context) error {
	const batch = 200 // so that a mass expiry does not hold up renewals
	behind := false
	err := q.view(ctx, func(r Reader) error {
		now := q.now()
		active, err := r.Active()
		if behind = q.cfg.anyDue(active, now); behind || err != nil {
			return err
		}
		due, err := r.Tasks(dueBy(now, 1))
		behind = len(due) > 0
		return err
	})
	for behind && err == nil {
		err = q.update(ctx, q.store, func(t *txn) error {
			if _, err := t.live(); err != nil {
				return err
			}
			due, err := t.Tasks(dueBy(t.now, batch))
			behind = len(due) == batch
			t.stirred = t.stirred || len(due) > 0 // a look may have become due
			for i := 0; i < len(due) && err == nil; i++ {
				// Saving works DueAt out anew, so even a damaged row is not due twice.
				_, err = t.applyTo(&due[i], func(d *draft) error { d.changed = true; return nil })
			}
			return err
		})
	}
	return err
}

func dueBy(now time.Time, limit int) TaskQuery {
	return TaskQuery{DueBy: now, Filter: Filter{Paging: Paging{Limit: limit}}}
}

// checkWorkers raises an alert for each silent worker. One that is in a long
// poll is not silent, however long ago its call began.
func (t *txn) checkWorkers(waiting []*poll) error {
	workers, err := t.Workers("")
	if err != nil {
		return err
	}
	alerts, err := t.lasting(AlertWorkerOffline, "")
	if err != nil {
		return err
	}
	polling, alerted := make(map[string]bool, len(waiting)), make(map[string]bool, len(alerts))
	for _, p := range waiting {
		polling[p.req.WorkerID] = true
	}
	for _, a := range alerts {
		alerted[a.Subject] = true
	}
	for i := 0; i < len(workers) && err == nil; i++ {
		w := workers[i]
		silence := t.now.Sub(w.LastSeenAt)
		offline := silence > t.cfg.OfflineAfter && w.NotReady != signedOff
		switch {
		case polling[w.WorkerID] && silence > t.cfg.OfflineAfter/2:
			err = t.seen(w, true)
		case offline != alerted[w.WorkerID]:
			_, err = t.notify(Notice{
				Kind: AlertWorkerOffline, Subject: w.WorkerID, Ended: !offline,
				Message: fmt.Sprintf("Worker %s was last heard from at %s.", w.WorkerID, w.LastSeenAt.Format(time.RFC3339)),
			})
		}
	}
	return err
}

// checkBacklog keeps one alert for all the tasks that nobody takes.
func (q *Queue) checkBacklog(t *txn) error {
	oldest, err := waitingSince(t, t.now.Add(-t.cfg.UnclaimedAfter))
	if err != nil {
		return err
	}
	notice := Notice{Kind: AlertTaskUnclaimed, Subject: "queue", Ended: true}
	if since := oldest.UpdatedAt; oldest.ID != "" {
		count, err := t.CountTasks(withStatus(StatusQueued))
		if err != nil {
			return err
		}
		notice.Ended = false
		notice.Message = fmt.Sprintf("%d queued. The oldest, task %s, has waited since %s.", count, oldest.ID, since.Format(time.RFC3339))
		obstacle, err := q.obstacle(t, oldest.Head().Route)
		if err != nil {
			return err
		}
		if obstacle != nil {
			notice.Message += " " + obstacle.Message
		}
	}
	_, err = t.notify(notice)
	return err
}

// waitingSince returns the oldest task that has been queued since before cutoff,
// or a zero record. One that a person sent back has been waiting only since then.
func waitingSince(r Reader, cutoff time.Time) (Record, error) {
	query := withStatus(StatusQueued)
	query.OldestFirst = true
	for query.Limit = 1; ; query.Limit = min(query.Limit*8, maxLimit) {
		records, err := r.Tasks(query)
		for _, record := range records {
			switch {
			case record.UpdatedAt.Before(cutoff):
				return record, err
			case !record.CreatedAt.Before(cutoff):
				return Record{}, err // and the rest are newer still
			}
		}
		if len(records) < query.Limit || err != nil {
			return Record{}, err
		}
		query.Offset += len(records)
	}
}
