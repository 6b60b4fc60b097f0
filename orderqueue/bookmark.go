package orderqueue

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/orderonce/orderonce/internal/ids"
)

// maxEventsSince is how far behind a bookmark may be. Beyond it, the whole list is cheaper.
const maxEventsSince = 4000

// Bookmark names the place in the gateway's log at which the lease was given, for
// [WorkerTaskFilter.ChangedAfter]. It is empty if the gateway is too old to have one.
func (l *Lease) Bookmark() string {
	if l.Revision == 0 {
		return ""
	}
	return bookmarkOf(l.ID, l.Revision, l.UpdatedAt)
}

// bookmarkOf includes the time, so that a log restored from a backup cannot
// take a later event of the same revision for this one.
func bookmarkOf(taskID string, revision int64, at time.Time) string {
	return fmt.Sprintf("%s/%d/%d", taskID, revision, at.UnixMicro())
}

// changedAfter returns the tasks that match and have an event after the bookmark,
// newest first and not yet paged. known is false if the log cannot tell.
func changedAfter(r Reader, bookmark string, query TaskQuery) (records []Record, known bool, err error) {
	after, err := findBookmark(r, bookmark)
	if after == 0 || err != nil {
		return nil, false, err
	}
	pruned, err := prunedThrough(r)
	if pruned > after || err != nil {
		return nil, false, err
	}
	var changed []string
	for read, filter := 0, (EventFilter{After: after, Limit: defaultLimit}); ; {
		events, err := r.Events(filter)
		read += len(events)
		if read > maxEventsSince || err != nil {
			return nil, false, err
		}
		for _, e := range events {
			otherAccount := e.Data.Task != nil && e.Data.Task.Account != query.Account
			if e.TaskID != "" && !otherAccount {
				changed = append(changed, e.TaskID)
			}
		}
		if len(events) < filter.Limit {
			break
		}
		filter.After = events[len(events)-1].Seq
	}
	slices.Sort(changed)
	for _, id := range slices.Compact(changed) {
		record, found, err := r.Task(id)
		if err != nil || record.Damage != "" {
			return nil, false, err
		}
		if found && query.matches(&record) {
			records = append(records, record)
		}
	}
	slices.SortFunc(records, func(a, b Record) int { return cmp.Compare(b.Seq, a.Seq) })
	return records, true, nil
}

// findBookmark returns the Seq of the event that the bookmark names, or 0.
func findBookmark(r Reader, bookmark string) (int64, error) {
	taskID, _, _ := strings.Cut(bookmark, "/")
	if ids.Check("task_id", taskID) != nil {
		return 0, nil
	}
	events, err := r.Events(EventFilter{TaskID: taskID, Limit: maxLimit})
	for _, e := range events {
		if e.Data.Task != nil && bookmarkOf(taskID, e.Data.Task.Revision, e.At) == bookmark {
			return e.Seq, err
		}
	}
	return 0, err
}
