package orderqueue

import (
	"github.com/orderonce/orderonce/internal/coded"
)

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
