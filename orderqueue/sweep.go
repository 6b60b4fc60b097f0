package orderqueue

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/orderonce/orderonce/orderqueue/protocol"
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

// Routine is a periodic job's schedule, and how its last runs went; see [protocol.Routine].
type Routine = protocol.Routine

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
	err := q.checkAlerts(ctx)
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

// catchUp applies expiries and start times to every task that is due. It reads before
// it writes, so that reads seldom wait for the write lock. Each task is read again in
// the transaction that changes it, so a renewal in between is kept.
func (q *Queue) catchUp(ctx context.Context) error {
	const batch = 200 // so that a mass expiry does not hold up renewals
	behind := false
	err := q.view(ctx, func(r Reader) error {
		now := q.now()
		active, err := r.Active()
		behind = q.cfg.anyDue(active, now)
		if behind || err != nil {
			return err
		}
		due, err := r.Tasks(dueBy(now, 1))
		behind = len(due) > 0
		return err
	})
	for behind && err == nil {
		err = q.update(ctx, q.store, func(t *txn) error {
			if _, err := t.liveLeases(); err != nil {
				return err
			}
			due, err := t.Tasks(dueBy(t.now, batch))
			behind = len(due) == batch
			t.wakePolls = t.wakePolls || len(due) > 0 // a look may have become due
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

// checkAlerts raises and ends the alerts about silent workers and a backlog. It
// searches before it takes the write lock, and then reads again only what it found.
func (q *Queue) checkAlerts(ctx context.Context) error {
	waiting, _ := q.polls.snapshot()
	polling := make(map[string]bool, len(waiting))
	for _, p := range waiting {
		polling[p.req.WorkerID] = true
	}
	var (
		workers []string
		overdue string
	)
	err := q.view(ctx, func(r Reader) (err error) {
		now := q.now()
		workers, err = q.cfg.workersToCheck(r, now, polling)
		if err == nil {
			overdue, err = q.backlog.overdue(r, now, now.Add(-q.cfg.UnclaimedAfter))
		}
		return err
	})
	if err != nil {
		return err
	}
	return q.update(ctx, q.store, func(t *txn) error {
		for _, id := range workers {
			if err := t.checkWorker(id, polling[id]); err != nil {
				return err
			}
		}
		return q.alertBacklog(t, overdue)
	})
}

// workersToCheck returns the ids of those for which checkWorker has something to do.
func (c *Config) workersToCheck(r Reader, now time.Time, polling map[string]bool) (ids []string, err error) {
	workers, err := r.Workers("")
	if err != nil {
		return nil, err
	}
	alerts, err := r.Alerts(AlertQuery{AlertFilter: AlertFilter{Kind: AlertWorkerOffline, All: true}, Lasting: true})
	alerted := make(map[string]bool, len(alerts.Items))
	for _, a := range alerts.Items {
		alerted[a.Subject] = true
	}
	for _, w := range workers {
		if polling[w.WorkerID] && c.heartbeatDue(w, now) || c.silent(w, now) != alerted[w.WorkerID] {
			ids = append(ids, w.WorkerID)
		}
	}
	return ids, err
}

// checkWorker raises or ends the alert about a silent worker. One that is in a
// long poll is not silent, however long ago its call began.
func (t *txn) checkWorker(id string, polling bool) error {
	w, known, err := findWorker(t, id)
	switch {
	case !known || err != nil:
	case polling && t.cfg.heartbeatDue(w, t.now):
		err = t.saveLastSeen(w, true)
	default:
		_, err = t.notify(Notice{
			Kind: AlertWorkerOffline, Subject: id, Ended: !t.cfg.silent(w, t.now),
			Message: fmt.Sprintf("Worker %s was last heard from at %s.", id, w.LastSeenAt.Format(time.RFC3339)),
		})
	}
	return err
}

func (c *Config) heartbeatDue(w Worker, now time.Time) bool {
	return now.Sub(w.LastSeenAt) > c.OfflineAfter/2
}

func (c *Config) silent(w Worker, now time.Time) bool {
	return now.Sub(w.LastSeenAt) > c.OfflineAfter && w.NotReady != signedOff
}
