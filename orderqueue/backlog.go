package orderqueue

import (
	"fmt"
	"sync"
	"time"
)

// backlog finds a task that has been queued for too long. The search can be slow: old
// tasks that were requeued come first but have not waited long, and an outage can
// leave thousands. So the result of a long search is reused for as long as it is sure
// to be right.
type backlog struct {
	mu   sync.Mutex
	last backlogSearch
}

type backlogSearch struct {
	at time.Time
	// overdue is the id of the task that was found. If there was none, no task has
	// been queued since before earliest.
	overdue  string
	earliest time.Time
	read     int
}

// overdue returns the id of a task that has been queued since before cutoff, or "".
func (b *backlog) overdue(r Reader, now, cutoff time.Time) (string, error) {
	b.mu.Lock()
	last := b.last
	b.mu.Unlock()
	switch {
	case last.read <= defaultLimit || now.Before(last.at):
	case last.overdue != "":
		record, _, err := r.Task(last.overdue)
		if record.queuedBefore(cutoff) || err != nil {
			return last.overdue, err
		}
	case !last.earliest.Before(cutoff):
		return "", nil
	}
	search, err := searchBacklog(r, now, cutoff)
	if err != nil {
		return "", err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.last = search
	return search.overdue, nil
}

// searchBacklog reads the queued tasks, oldest first, until one is overdue or no later
// one can be.
func searchBacklog(r Reader, now, cutoff time.Time) (backlogSearch, error) {
	search := backlogSearch{at: now, earliest: now}
	query := withStatus(StatusQueued)
	query.OldestFirst = true
	for query.Limit = 1; ; query.Limit = min(query.Limit*8, maxLimit) {
		records, err := r.Tasks(query)
		for _, record := range records {
			search.read++
			switch {
			case record.queuedBefore(cutoff):
				search.overdue = record.ID
				return search, err
			case !record.CreatedAt.Before(cutoff): // and the rest are newer still
				search.earliest = earliest(search.earliest, record.CreatedAt)
				return search, err
			}
			search.earliest = earliest(search.earliest, record.UpdatedAt)
		}
		if len(records) < query.Limit || err != nil {
			return search, err
		}
		query.Offset += len(records)
	}
}

// queuedBefore reports whether the task has been queued since before cutoff. The wait
// of a requeued task starts at its requeue.
func (r *Record) queuedBefore(cutoff time.Time) bool {
	return r.Status == StatusQueued && r.UpdatedAt.Before(cutoff)
}

// alertBacklog keeps one alert for all the tasks that nobody takes. overdue is
// the id of one, or "".
func (q *Queue) alertBacklog(t *txn, overdue string) error {
	notice := Notice{Kind: AlertTaskUnclaimed, Subject: "queue", Ended: overdue == ""}
	if overdue != "" {
		oldest, _, err := t.Task(overdue)
		if err != nil || oldest.Status != StatusQueued {
			return err // it was taken just now, and the next sweep looks for another
		}
		count, err := t.CountTasks(withStatus(StatusQueued))
		if err != nil {
			return err
		}
		notice.Message = fmt.Sprintf("%d queued. The oldest, task %s, has waited since %s.", count, oldest.ID, oldest.UpdatedAt.Format(time.RFC3339))
		obstacle, err := q.obstacle(t, oldest.Head().Route)
		if err != nil {
			return err
		}
		if obstacle != nil {
			notice.Message += " " + obstacle.Message
		}
	}
	_, err := t.notify(notice)
	return err
}
