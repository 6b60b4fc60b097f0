package orderqueue

import (
	"context"
	"slices"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
)

// Each kind of row is searched for without the write lock, and judged again in
// the transaction that deletes it.

// pruneBatch is how many rows one transaction deletes at most.
const pruneBatch = 100

// pruneRows deletes those of the rows that may go. mayGo is asked twice for each.
func pruneRows[T any](ctx context.Context, q *Queue, rows []T, mayGo func(Reader, []T) ([]T, error), remove func(*txn, Eraser, []T) error) error {
	for batch := range slices.Chunk(rows, pruneBatch) {
		err := q.view(ctx, func(r Reader) (err error) { batch, err = mayGo(r, batch); return err })
		if err == nil && len(batch) > 0 {
			err = q.update(ctx, q.store, func(t *txn) error {
				eraser, err := t.eraser()
				if err == nil {
					batch, err = mayGo(t, batch)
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

// restedSince reports whether the task is at rest and last changed before cutoff.
// So is one that does not exist, which an alert can name.
func (q *Queue) restedSince(r Reader, taskID string, cutoff time.Time) (bool, error) {
	record, found, err := r.Task(taskID)
	if !found || err != nil {
		return err == nil, err
	}
	_, err = atRest(r, record, &q.cfg, q.now())
	if refusalIn(err) != nil {
		return false, nil
	}
	return err == nil && record.UpdatedAt.Before(cutoff), err
}

// pruneEvents deletes a task's events only from its oldest on, so that the first
// one that is left shows whether any are gone.
func (q *Queue) pruneEvents(ctx context.Context, cutoff time.Time) error {
	kept := map[string]bool{}
	mayGo := func(r Reader, events []Event) (old []Event, err error) {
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
				rested, err := q.restedSince(r, e.TaskID, cutoff)
				if err != nil {
					return nil, err
				}
				judged[e.TaskID] = true
				if !rested {
					kept[e.TaskID] = true
				}
			}
			if !kept[e.TaskID] {
				old = append(old, e)
			}
		}
		return old, nil
	}
	remove := func(_ *txn, eraser Eraser, events []Event) error {
		return eraser.DeleteEvents(numbers(events, func(e Event) int64 { return e.Seq }))
	}
	for filter := (EventFilter{Limit: pruneBatch}); ; {
		var events []Event
		err := q.viewToErase(ctx, func(r EraserReader) (err error) { events, err = r.Events(filter); return err })
		if i := slices.IndexFunc(events, func(e Event) bool { return !e.At.Before(cutoff) }); i >= 0 {
			events = events[:i]
		}
		if err == nil {
			err = pruneRows(ctx, q, events, mayGo, remove)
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
	mayGo := func(r Reader, alerts []Alert) (old []Alert, err error) {
		for _, a := range alerts {
			rested := a.closedBefore(cutoff) && !q.leadsToEvents(a)
			if rested && a.TaskID() != "" {
				rested, err = q.restedSince(r, a.TaskID(), cutoff)
			}
			if err != nil {
				return nil, err
			}
			if rested {
				old = append(old, a)
			}
		}
		return old, nil
	}
	remove := func(_ *txn, eraser Eraser, alerts []Alert) error {
		return eraser.DeleteAlerts(numbers(alerts, func(a Alert) int64 { return a.ID }))
	}
	for query := (AlertQuery{AlertFilter: AlertFilter{All: true, Paging: Paging{Limit: maxLimit}}}); ; {
		var page Page[Alert]
		err := q.viewToErase(ctx, func(r EraserReader) (err error) { page, err = r.Alerts(query); return err })
		if err == nil {
			err = pruneRows(ctx, q, page.Items, mayGo, remove)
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
	mayGo := func(r Reader, workerIDs []string) (gone []string, err error) {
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
	return pruneRows(ctx, q, silent, mayGo, (*txn).deleteWorkers)
}

func (t *txn) deleteWorkers(eraser Eraser, workerIDs []string) error {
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

// prunedAfter returns the store's PrunedThrough if the reader lacks an event that
// was pruned, and otherwise 0. events are those that f has found. Unless f asks
// only for what is left, the error says so.
func prunedAfter(r Reader, f EventFilter, events []Event) (int64, error) {
	if n := len(events); n > 0 && events[n-1].Seq-f.After == int64(n) {
		return 0, nil // there is no gap
	}
	pruned, err := prunedThrough(r)
	if pruned <= f.After || err != nil {
		return 0, err
	}
	if f.TaskID != "" {
		whole, err := hasAllAfter(r, f)
		if whole || err != nil {
			return 0, err
		}
	}
	if f.SkipPruned || f.TaskID != "" && f.After == 0 {
		return pruned, nil
	}
	return 0, coded.New(coded.EventsPruned,
		"after: events after %d have been pruned, up to %d; read the tasks again, and go on with skip_pruned or from after=%[2]d", f.After, pruned)
}

// hasAllAfter reports whether none of the task's events after f.After was pruned.
func hasAllAfter(r Reader, f EventFilter) (bool, error) {
	oldest, err := r.Events(EventFilter{TaskID: f.TaskID, Limit: 1})
	if err != nil || len(oldest) > 0 && (oldest[0].Type == EventSubmitted || oldest[0].Seq <= f.After) {
		return err == nil, err
	}
	_, found, err := r.Task(f.TaskID)
	return !found, err
}
