package orderqueue

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/ids"
)

// Register describes a worker to the gateway, and counts as a heartbeat. It
// returns [ErrConflict] while the id is in use for another account.
func (q *Queue) Register(ctx context.Context, reg Registration) (Worker, error) {
	if err := reg.prepare(); err != nil {
		return Worker{}, err
	}
	var worker Worker
	err := q.update(ctx, q.store, func(t *txn) (err error) {
		worker, _, err = findWorker(t, reg.WorkerID)
		if err != nil {
			return err
		}
		if err := t.checkAccount(worker, reg.Account); err != nil {
			return err
		}
		if reg.NotReady == signedOff {
			return invalid("not_ready: %q is kept for a sign-off", signedOff)
		}
		if reg.NotReady != worker.NotReady {
			if _, err := t.notify(Notice{
				Kind: AlertWorkerNotReady, Subject: reg.WorkerID, Ended: reg.NotReady == "",
				Message: "Worker " + reg.WorkerID + " is not ready: " + reg.NotReady,
			}); err != nil {
				return err
			}
		}
		reg.Name = cmp.Or(reg.Name, worker.Name)
		worker.Registration = reg
		err = t.saveLastSeen(worker, true)
		worker.LastSeenAt, worker.Sites = t.now, slices.Clone(reg.Sites)
		return err
	})
	if err != nil {
		return Worker{}, err
	}
	return worker, nil
}

// signedOff is the NotReady of a worker that has left. Every store keeps that field.
const signedOff = "(signed off)"

// SignOff says that a worker has stopped on purpose, so that its silence raises
// no alert. Its leases are not touched, and its next call signs it on again.
// Repeating the call is harmless, and so is an id that is not known.
func (q *Queue) SignOff(ctx context.Context, workerID string) error {
	if err := ids.Check("worker_id", workerID); err != nil {
		return err
	}
	return q.update(ctx, q.store, func(t *txn) error {
		worker, known, err := findWorker(t, workerID)
		if !known || err != nil {
			return err
		}
		for _, kind := range []AlertKind{AlertWorkerOffline, AlertWorkerNotReady} {
			if _, err := t.notify(Notice{Kind: kind, Subject: workerID, Ended: true}); err != nil {
				return err
			}
		}
		worker.NotReady, worker.LastSeenAt = signedOff, t.now
		return t.PutWorker(worker)
	})
}

// Workers returns every worker that the gateway has heard from, ordered by id.
func (q *Queue) Workers(ctx context.Context) (workers []Worker, err error) {
	err = q.view(ctx, func(r Reader) (err error) { workers, err = q.workers(r); return err })
	return workers, err
}

func (q *Queue) workers(r Reader) ([]Worker, error) {
	stored, err := r.Workers("")
	workers, now := copyOf(stored), q.now()
	for i := range workers {
		w := &workers[i]
		silence := max(now.Sub(w.LastSeenAt), 0)
		w.LastSeenSeconds, w.Offline = silence.Round(time.Millisecond).Seconds(), silence > q.cfg.OfflineAfter
		w.Sites = slices.Clone(w.Sites)
		if w.NotReady == signedOff {
			w.NotReady, w.SignedOff, w.Offline = "", true, true
		}
	}
	return workers, err
}

// recentWorkers keeps those that are online, and the few others that were last heard from.
func recentWorkers(all []Worker) (recent []Worker, leftOut int) {
	offline := slices.DeleteFunc(slices.Clone(all), func(w Worker) bool { return !w.Offline })
	if len(offline) <= defaultLimit {
		return all, 0
	}
	slices.SortStableFunc(offline, func(a, b Worker) int { return b.LastSeenAt.Compare(a.LastSeenAt) })
	recent = append(slices.DeleteFunc(all, func(w Worker) bool { return w.Offline }), offline[:defaultLimit]...)
	slices.SortFunc(recent, func(a, b Worker) int { return cmp.Compare(a.WorkerID, b.WorkerID) })
	return recent, len(offline) - defaultLimit
}

// WorkerTasks returns the open and recent tasks of a worker's account, newest first.
// From them a worker learns of decisions, and which orders already belong to a task.
func (q *Queue) WorkerTasks(ctx context.Context, f WorkerTaskFilter) (Page[Task], error) {
	if err := cmp.Or(ids.Check("worker_id", f.WorkerID), checkTime("since", &f.Since), notNegative("max_bytes", f.MaxBytes), f.prepare()); err != nil {
		return Page[Task]{}, err
	}
	var worker Worker
	err := q.view(ctx, func(r Reader) (err error) {
		var known bool
		worker, known, err = findWorker(r, f.WorkerID)
		if err == nil && !known {
			err = coded.New(coded.NotFound, "worker_id: there is no worker %s; it must register first", f.WorkerID)
		}
		return err
	})
	if err != nil {
		return Page[Task]{}, err
	}
	const week = 7 * 24 * time.Hour
	return q.list(ctx, TaskQuery{
		Filter:    Filter{Account: accountOf("", worker.Account), MaxBytes: f.MaxBytes, Paging: f.Paging},
		NoAccount: worker.Account == "", Sites: worker.Sites, Leased: f.Leased,
		OpenOrUpdatedSince: cmp.Or(f.Since, q.now().Add(-week)),
	}, f.ChangedAfter)
}

// findWorker returns a blank worker with that id if there is none.
func findWorker(r Reader, id string) (worker Worker, known bool, err error) {
	workers, err := r.Workers(id)
	if len(workers) == 0 {
		return Worker{Registration: Registration{WorkerID: id}}, false, err
	}
	return workers[0], true, err
}

// checkAccount keeps a worker id to one account at a time. Two workers that
// shared an id would each look for the other's orders on the wrong account.
func (t *txn) checkAccount(w Worker, declared string) error {
	free := w.LastSeenAt.Add(t.cfg.OfflineAfter)
	if !otherAccount(w.Account, declared) || t.now.After(free) || w.NotReady == signedOff {
		return nil
	}
	return coded.New(coded.Conflict, "worker_id: %s serves account %s; give the worker of account %s an id of its own, or stop the other and wait until %s",
		w.WorkerID, w.Account, declared, free.Format(time.RFC3339))
}

// heartbeat notes a lease call, and what it declares.
func (t *txn) heartbeat(req *LeaseRequest) error {
	w, known, err := findWorker(t, req.WorkerID)
	if err != nil {
		return err
	}
	if err := t.checkAccount(w, req.Account); err != nil {
		return err
	}
	account, mode := cmp.Or(req.Account, w.Account), cmp.Or(req.Mode, w.Mode)
	newSite := req.Site != "" && !slices.Contains(w.Sites, req.Site) && (!known || len(w.Sites) > 0)
	changed := newSite || account != w.Account || mode != w.Mode
	w.Account, w.Mode = account, mode
	if newSite {
		w.Sites = append(slices.Clip(w.Sites), req.Site)
	}
	return t.saveLastSeen(w, changed)
}

// saveLastSeen saves w as heard from now. A busy worker calls many times a second, and
// one write in that time is enough.
func (t *txn) saveLastSeen(w Worker, changed bool) error {
	if w.NotReady == signedOff {
		w.NotReady, changed = "", true
	}
	silence := t.now.Sub(w.LastSeenAt)
	if !changed && silence.Abs() < min(time.Second, t.cfg.OfflineAfter/10) {
		return nil
	}
	if !w.LastSeenAt.IsZero() && silence > t.cfg.OfflineAfter {
		if _, err := t.notify(Notice{Kind: AlertWorkerOffline, Subject: w.WorkerID, Ended: true}); err != nil {
			return err
		}
	}
	w.LastSeenAt = t.now
	return t.PutWorker(w)
}
