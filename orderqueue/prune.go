package orderqueue

import (
	"context"
	"slices"
	"time"
)

// Old rows are searched for without the write lock, and checked again in the
// transaction that deletes them.

// pruneBatch is how many rows one transaction deletes at most.
const pruneBatch = 100

// pruneRows deletes the rows that deletable returns. It calls it before the
// transaction, and again inside it.
func pruneRows[T any](ctx context.Context, q *Queue, rows []T, deletable func(Reader, []T) ([]T, error), remove func(*txn, EraserTx, []T) error) error {
	for batch := range slices.Chunk(rows, pruneBatch) {
		err := q.view(ctx, func(r Reader) (err error) { batch, err = deletable(r, batch); return err })
		if err == nil && len(batch) > 0 {
			err = q.update(ctx, q.store, func(t *txn) error {
				eraser, err := t.eraser()
				if err == nil {
					batch, err = deletable(t, batch)
				}
				if err != nil || len(batch) == 0 {
					return err
				}
				return remove(t, eraser, batch)
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// closedSince reports whether the task is closed and last changed before cutoff. It is
// also true for a task that does not exist, which an alert can name.
func (q *Queue) closedSince(r Reader, taskID string, cutoff time.Time) (bool, error) {
	record, found, err := r.Task(taskID)
	if !found || err != nil {
		return err == nil, err
	}
	_, err = closedTask(r, record, &q.cfg, q.now())
	if refusalIn(err) != nil {
		return false, nil
	}
	return err == nil && record.UpdatedAt.Before(cutoff), err
}

// pruneEvents deletes a task's events only from its oldest on, so that the first
// one that is left shows whether any are gone.
func (q *Queue) pruneEvents(ctx context.Context, cutoff time.Time) error {
	kept := map[string]bool{}
	deletable := func(r Reader, events []Event) (old []Event, err error) {
		judged := map[string]bool{"": true}
		for _, e := range events {
			if e.TaskID == "" && e.Data.Alert != nil {
				open, err := r.Alerts(AlertQuery{ID: e.Data.Alert.ID})
				if err != nil {
					return nil, err
				}
				if open.Total > 0 {
					continue
				}
			}
			if !judged[e.TaskID] && !kept[e.TaskID] {
				closed, err := q.closedSince(r, e.TaskID, cutoff)
				if err != nil {
					return nil, err
				}
				judged[e.TaskID] = true
				if !closed {
					kept[e.TaskID] = true
				}
			}
			if !kept[e.TaskID] {
				old = append(old, e)
			}
		}
		return old, nil
	}
	remove := func(_ *txn, eraser EraserTx, events []Event) error {
		return eraser.DeleteEvents(numbers(events, func(e Event) int64 { return e.Seq }))
	}
	for filter := (EventFilter{Limit: pruneBatch}); ; {
		var events []Event
		err := q.viewToErase(ctx, func(r EraserReader) (err error) { events, err = r.Events(filter); return err })
		if i := slices.IndexFunc(events, func(e Event) bool { return !e.At.Before(cutoff) }); i >= 0 {
			events = events[:i]
		}
		if err == nil {
			err = pruneRows(ctx, q, events, deletable, remove)
		}
		if len(events) < filter.Limit || err != nil {
			return err
		}
		filter.After = events[len(events)-1].Seq
	}
}

func numbers[T any](rows []T, number func(T) int64) []int64 {
	all := make([]int64, len(rows))
	for i, row := range rows {
		all[i] = number(row)
	}
	return all
}

// closedBefore is false for an acknowledged alert that a periodic check would raise anew.
func (a Alert) closedBefore(cutoff time.Time) bool {
	raisedOnce := a.TaskID() != "" || a.Kind == AlertOrphanOrder || a.Kind == AlertEventsMissed
	return !a.Open() && (raisedOnce || !a.EndedAt.IsZero()) && latest(a.AckedAt, a.EndedAt).Before(cutoff)
}

// leadsToEvents is true for an orphan's alert whose events are still kept. They name
// no task, so a redaction finds them only through the alert.
func (q *Queue) leadsToEvents(a Alert) bool {
	keep := q.cfg.Retention.Events
	return a.Kind == AlertOrphanOrder && (keep == 0 || !a.closedBefore(q.now().Add(-keep)))
}

func (q *Queue) pruneAlerts(ctx context.Context, cutoff time.Time) error {
	deletable := func(r Reader, alerts []Alert) (old []Alert, err error) {
		for _, a := range alerts {
			closed := a.closedBefore(cutoff) && !q.leadsToEvents(a)
			if closed && a.TaskID() != "" {
				closed, err = q.closedSince(r, a.TaskID(), cutoff)
			}
			if err != nil {
				return nil, err
			}
			if closed {
				old = append(old, a)
			}
		}
		return old, nil
	}
	remove := func(_ *txn, eraser EraserTx, alerts []Alert) error {
		return eraser.DeleteAlerts(numbers(alerts, func(a Alert) int64 { return a.ID }))
	}
	for query := (AlertQuery{AlertFilter: AlertFilter{All: true, Paging: Paging{Limit: maxLimit}}}); ; {
		var page Page[Alert]
		err := q.viewToErase(ctx, func(r EraserReader) (err error) { page, err = r.Alerts(query); return err })
		if err == nil {
			err = pruneRows(ctx, q, page.Items, deletable, remove)
		}
		if len(page.Items) < query.Limit || err != nil {
			return err
		}
		query.Before = page.Items[len(page.Items)-1].ID
	}
}

func (q *Queue) pruneWorkers(ctx context.Context, cutoff time.Time) error {
	var silent []string
	// A reclaim and a late report go by what is known of the task's last holder.
	holders := map[string]bool{}
	err := q.viewToErase(ctx, func(r EraserReader) error {
		workers, err := r.Workers("")
		for _, w := range workers {
			if w.LastSeenAt.Before(cutoff) {
				silent = append(silent, w.WorkerID)
			}
		}
		if len(silent) == 0 || err != nil {
			return err
		}
		unfinished, err := r.Tasks(withStatus(StatusLeased, StatusRunning, StatusStale, StatusNeedsHuman))
		for _, task := range unfinished {
			holders[task.LeaseOwner] = true
		}
		return err
	})
	if err != nil {
		return err
	}
	deletable := func(r Reader, workerIDs []string) (gone []string, err error) {
		for _, id := range workerIDs {
			w, _, err := findWorker(r, id)
			if err != nil {
				return nil, err
			}
			open, err := r.Alerts(AlertQuery{AlertFilter: AlertFilter{Subject: id}})
			if err != nil {
				return nil, err
			}
			if w.LastSeenAt.Before(cutoff) && !holders[id] && open.Total == 0 {
				gone = append(gone, id)
			}
		}
		return gone, nil
	}
	return pruneRows(ctx, q, silent, deletable, (*txn).deleteWorkers)
}

func (t *txn) deleteWorkers(eraser EraserTx, workerIDs []string) error {
	for _, id := range workerIDs {
		for _, kind := range []AlertKind{AlertWorkerOffline, AlertWorkerNotReady} {
			if _, err := t.notify(Notice{Kind: kind, Subject: id, Ended: true}); err != nil {
				return err
			}
		}
		if err := eraser.DeleteWorker(id); err != nil {
			return err
		}
	}
	return nil
}
