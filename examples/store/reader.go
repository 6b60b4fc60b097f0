package main

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

func (s *state) Task(id string) (orderqueue.Record, bool, error) {
	r, found := s.tasks[id]
	return r, found, nil
}

func (s *state) Tasks(q orderqueue.TaskQuery) ([]orderqueue.Record, error) {
	found := where(maps.Values(s.tasks), func(r orderqueue.Record) bool {
		return matches(q, r) && (q.Before == 0 || r.Seq < q.Before)
	})
	slices.SortFunc(found, func(a, b orderqueue.Record) int { return cmp.Compare(b.Seq, a.Seq) })
	if q.OldestFirst {
		slices.Reverse(found)
	}
	return cut(found, q.Offset, q.Limit), nil
}

func (s *state) CountTasks(q orderqueue.TaskQuery) (int, error) {
	return len(where(maps.Values(s.tasks), func(r orderqueue.Record) bool { return matches(q, r) })), nil
}

func matches(q orderqueue.TaskQuery, r orderqueue.Record) bool {
	return (len(q.Statuses) == 0 || slices.Contains(q.Statuses, r.Status)) &&
		(len(q.Sites) == 0 || slices.Contains(q.Sites, r.Site)) &&
		is(q.Site, r.Site) && is(q.Account, r.Account) && (!q.NoAccount || r.Account == "") &&
		(is(q.SiteOrderID, r.SiteOrderID) || slices.Contains(r.OtherOrderIDs, q.SiteOrderID)) &&
		within(r.CreatedAt, q.CreatedSince, q.CreatedUntil) && within(r.OrderedAt, q.OrderedSince, q.OrderedUntil) &&
		(q.ClaimID == "" || slices.Contains(r.Claims(), q.ClaimID)) &&
		(q.DueBy.IsZero() || !r.DueAt.IsZero() && !r.DueAt.After(q.DueBy)) &&
		(r.Open || !r.UpdatedAt.Before(q.OpenOrUpdatedSince)) &&
		(!q.Leased || r.LeaseCount > 0 || r.Releases > 0 || r.MayHaveSubmitted || r.SiteOrderID != "")
}

func (s *state) Heads(accounts []string) iter.Seq2[orderqueue.Head, error] {
	queued := where(maps.Values(s.tasks), func(r orderqueue.Record) bool {
		return r.Status == orderqueue.StatusQueued && (accounts == nil || slices.Contains(accounts, r.Account))
	})
	slices.SortFunc(queued, func(a, b orderqueue.Record) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.Seq, b.Seq))
	})
	return func(yield func(orderqueue.Head, error) bool) {
		seen := map[orderqueue.Route]bool{}
		for _, assigned := range []bool{true, false} {
			for _, r := range queued {
				if head := r.Head(); (r.AssignedWorker != "") == assigned && !seen[head.Route] {
					seen[head.Route] = true
					if !yield(head, nil) {
						return
					}
				}
			}
		}
	}
}

func (s *state) Active() (active []orderqueue.ActiveTask, _ error) {
	for _, r := range s.tasks {
		if r.Status.Active() {
			active = append(active, r.ActiveTask())
		}
	}
	return active, nil
}

func (s *state) Events(f orderqueue.EventFilter) ([]orderqueue.Event, error) {
	found := where(slices.Values(s.events), func(e orderqueue.Event) bool { return e.Seq > f.After && is(f.TaskID, e.TaskID) })
	return cut(found, 0, f.Limit), nil
}

func (s *state) Workers(id string) ([]orderqueue.Worker, error) {
	found := where(maps.Values(s.workers), func(w orderqueue.Worker) bool { return is(id, w.WorkerID) })
	slices.SortFunc(found, func(a, b orderqueue.Worker) int { return cmp.Compare(a.WorkerID, b.WorkerID) })
	return found, nil
}

func (s *state) Alerts(q orderqueue.AlertQuery) (orderqueue.Page[orderqueue.Alert], error) {
	all := where(maps.Values(s.alerts), func(a orderqueue.Alert) bool {
		return is(q.ID, a.ID) && is(q.Kind, a.Kind) && is(q.Subject, a.Subject) &&
			(q.All || a.Open()) && (!q.Lasting || a.EndedAt.IsZero())
	})
	found := where(slices.Values(all), func(a orderqueue.Alert) bool { return q.Before == 0 || a.ID < q.Before })
	slices.SortFunc(found, func(a, b orderqueue.Alert) int { return cmp.Compare(b.ID, a.ID) })
	return orderqueue.Page[orderqueue.Alert]{Items: cut(found, q.Offset, q.Limit), Total: len(all)}, nil
}

func (s *state) Pauses() ([]orderqueue.Pause, error) { return s.pauses, nil }

// is reports whether a filter's field lets a value pass. A zero field lets all pass.
func is[T comparable](field, value T) bool {
	var zero T
	return field == zero || field == value
}

// within reports whether t passes a filter's bounds. A time that is not set passes none.
func within(t, since, until time.Time) bool {
	if since.IsZero() && until.IsZero() {
		return true
	}
	return !t.IsZero() && !t.Before(since) && (until.IsZero() || t.Before(until))
}

func where[T any](items iter.Seq[T], keep func(T) bool) (kept []T) {
	for item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func cut[T any](items []T, offset, limit int) []T {
	items = items[min(offset, len(items)):]
	if limit > 0 {
		items = items[:min(limit, len(items))]
	}
	return items
}
