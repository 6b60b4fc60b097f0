package orderqueue

import (
	"context"
	"slices"
	"strings"
)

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
			h.Tasks[status], err = r.CountTasks(withStatus(status))
			if err != nil {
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
		h.Alerts, h.OpenAlerts = copyOf(alerts.Items), alerts.Total
		h.Active, h.Pauses = copyOf(active), copyOf(pauses)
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
