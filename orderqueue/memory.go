package orderqueue

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"
)

// NewMemoryStore returns an empty [Store] that lives in this process. It forgets
// its permits when the process ends, so it is for tests and examples only.
func NewMemoryStore() Store {
	return &memoryStore{data: memoryData{
		seqs: make(map[string]int64), claims: make(map[string]int64),
		unfinished: make(map[int64]bool), workers: make(map[string]Worker),
	}}
}

type memoryStore struct {
	mu   sync.RWMutex
	data memoryData
}

// memoryData keeps tasks, events and alerts at the index of their Seq or ID, less one.
type memoryData struct {
	tasks      []Record
	seqs       map[string]int64 // by task id
	claims     map[string]int64
	unfinished map[int64]bool // queued or active
	events     []Event
	alerts     []Alert
	workers    map[string]Worker
	pauses     []Pause

	prunedThrough int64

	undo []func()
}

func (s *memoryStore) View(ctx context.Context, fn func(Reader) error) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	return fn(&s.data)
}

func (s *memoryStore) Update(ctx context.Context, fn func(Tx) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	defer func() { // also after a panic
		for _, undo := range slices.Backward(s.data.undo) {
			undo()
		}
		s.data.undo = nil
	}()
	err := fn(&s.data)
	if err == nil {
		s.data.undo = nil
	}
	return err
}

// set assigns to a variable in a way that a rollback can undo.
func set[T any](m *memoryData, variable *T, value T) {
	old := *variable
	m.undo = append(m.undo, func() { *variable = old })
	*variable = value
}

// setKey is set for a map's entry. It deletes the entry unless present.
func setKey[K comparable, V any](m *memoryData, entries map[K]V, key K, value V, present bool) {
	assign := func(value V, present bool) {
		if present {
			entries[key] = value
		} else {
			delete(entries, key)
		}
	}
	old, was := entries[key]
	m.undo = append(m.undo, func() { assign(old, was) })
	assign(value, present)
}

// setItem is set for the item with that Seq or ID, which may be the next one.
func setItem[T any](m *memoryData, items *[]T, number int64, value T) {
	if int(number) > len(*items) {
		m.undo = append(m.undo, func() { *items = (*items)[:number-1] })
		*items = append(*items, value)
		return
	}
	old := (*items)[number-1]
	m.undo = append(m.undo, func() { (*items)[number-1] = old })
	(*items)[number-1] = value
}

func (m *memoryData) Task(id string) (Record, bool, error) {
	if seq, ok := m.seqs[id]; ok {
		return m.tasks[seq-1], true, nil
	}
	return Record{}, false, nil
}

func (m *memoryData) PutTask(r, before *Record) (int64, error) {
	seq, exists := m.seqs[r.ID]
	if exists != (before != nil) {
		return 0, fmt.Errorf("task %s is not as it was loaded", r.ID)
	}
	if !exists {
		seq = int64(len(m.tasks)) + 1
	}
	if r.Lane != "" {
		for other := range m.unfinished {
			if other != seq && m.tasks[other-1].Lane == r.Lane {
				return 0, fmt.Errorf("task %s holds the lane of task %s", m.tasks[other-1].ID, r.ID)
			}
		}
	}
	saved := *r
	saved.Seq, saved.Damage = seq, ""
	setItem(m, &m.tasks, seq, saved)
	setKey(m, m.seqs, r.ID, seq, true)
	setKey(m, m.unfinished, seq, true, r.Status == StatusQueued || r.Status.Active())
	for _, claim := range r.Claims() {
		setKey(m, m.claims, claim, seq, true)
	}
	return seq, nil
}

func (m *memoryData) matching(q *TaskQuery) []*Record {
	candidates := m.tasks
	if q.ClaimID != "" {
		seq := m.claims[q.ClaimID]
		candidates = m.tasks[max(seq-1, 0):seq]
	}
	var found []*Record
	for i := range candidates {
		if q.matches(&candidates[i]) {
			found = append(found, &candidates[i])
		}
	}
	return found
}

func (q *TaskQuery) matches(r *Record) bool {
	byOrderDate := !q.OrderedSince.IsZero() || !q.OrderedUntil.IsZero()
	return (len(q.Statuses) == 0 || slices.Contains(q.Statuses, r.Status)) &&
		(q.Site == "" || q.Site == r.Site) &&
		(len(q.Sites) == 0 || slices.Contains(q.Sites, r.Site)) &&
		(q.Account == "" || q.Account == r.Account) &&
		(!q.NoAccount || r.Account == "") &&
		(q.IDContains == "" || idContains(r.ID, q.IDContains)) &&
		(q.SiteOrderID == "" || q.SiteOrderID == r.SiteOrderID || slices.Contains(r.OtherOrderIDs, q.SiteOrderID)) &&
		within(r.CreatedAt, q.CreatedSince, q.CreatedUntil) &&
		(!byOrderDate || !r.OrderedAt.IsZero() && within(r.OrderedAt, q.OrderedSince, q.OrderedUntil)) &&
		(q.DueBy.IsZero() || !r.DueAt.IsZero() && !r.DueAt.After(q.DueBy)) &&
		(r.Open || !r.UpdatedAt.Before(q.OpenOrUpdatedSince)) &&
		(!q.Leased || r.LeaseCount > 0 || r.Releases > 0 || r.MayHaveSubmitted || r.SiteOrderID != "")
}

func within(t, since, until time.Time) bool {
	return !t.Before(since) && (until.IsZero() || t.Before(until))
}

func (m *memoryData) Tasks(q TaskQuery) ([]Record, error) {
	found := m.matching(&q)
	if !q.OldestFirst {
		slices.Reverse(found)
	}
	var records []Record
	for _, r := range paged(found, q.Paging, func(r *Record) int64 { return r.Seq }) {
		records = append(records, *r)
	}
	return records, nil
}

func paged[T any](items []T, p Paging, number func(T) int64) []T {
	items = slices.DeleteFunc(items, func(item T) bool { return p.Before != 0 && number(item) >= p.Before })
	items = items[min(p.Offset, len(items)):]
	return items[:min(cmp.Or(p.Limit, len(items)), len(items))]
}

func (m *memoryData) CountTasks(q TaskQuery) (int, error) { return len(m.matching(&q)), nil }

func (m *memoryData) Heads(accounts []string) iter.Seq2[Head, error] {
	first := make(map[Route]*Record)
	for seq := range m.unfinished {
		r := &m.tasks[seq-1]
		if r.Status != StatusQueued || accounts != nil && !slices.Contains(accounts, r.Account) {
			continue
		}
		if route := r.Head().Route; first[route] == nil || leaseOrder(r, first[route]) < 0 {
			first[route] = r
		}
	}
	return func(yield func(Head, error) bool) {
		for _, r := range slices.SortedFunc(maps.Values(first), leaseOrder) {
			if !yield(r.Head(), nil) {
				return
			}
		}
	}
}

func leaseOrder(a, b *Record) int {
	assigned := func(r *Record) int { return min(len(r.AssignedWorker), 1) }
	return cmp.Or(assigned(b)-assigned(a), cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.Seq, b.Seq))
}

func (m *memoryData) Active() ([]ActiveTask, error) {
	var active []ActiveTask
	for seq := range m.unfinished {
		if r := &m.tasks[seq-1]; r.Status.Active() {
			active = append(active, r.ActiveTask())
		}
	}
	// In a fixed order, so that a seeded test replays.
	slices.SortFunc(active, func(a, b ActiveTask) int { return cmp.Compare(a.TaskID, b.TaskID) })
	return active, nil
}

func (m *memoryData) AppendEvents(events []Event) error {
	for _, e := range events {
		e.Seq = int64(len(m.events)) + 1
		setItem(m, &m.events, e.Seq, e)
	}
	return nil
}

func (m *memoryData) Events(f EventFilter) ([]Event, error) {
	var events []Event
	for i := f.After; i < int64(len(m.events)) && (f.Limit == 0 || len(events) < f.Limit); i++ {
		if m.events[i].Seq != 0 && (f.TaskID == "" || f.TaskID == m.events[i].TaskID) {
			events = append(events, m.events[i])
		}
	}
	return events, nil
}

func (m *memoryData) Workers(id string) ([]Worker, error) {
	if id == "" {
		return slices.SortedFunc(maps.Values(m.workers), func(a, b Worker) int { return cmp.Compare(a.WorkerID, b.WorkerID) }), nil
	}
	if w, ok := m.workers[id]; ok {
		return []Worker{w}, nil
	}
	return nil, nil
}

func (m *memoryData) PutWorker(w Worker) error {
	setKey(m, m.workers, w.WorkerID, w, true)
	return nil
}

func (m *memoryData) Alerts(q AlertQuery) (Page[Alert], error) {
	var found []Alert
	for _, a := range slices.Backward(m.alerts) {
		if a.ID != 0 && (q.ID == 0 || q.ID == a.ID) && (q.Kind == "" || q.Kind == a.Kind) && (q.Subject == "" || q.Subject == a.Subject) &&
			(q.All || a.Open()) && (!q.Lasting || a.EndedAt.IsZero()) {
			found = append(found, a)
		}
	}
	return Page[Alert]{Total: len(found), Items: paged(found, q.Paging, func(a Alert) int64 { return a.ID })}, nil
}

func (m *memoryData) PutAlert(a Alert) (int64, error) {
	a.ID = cmp.Or(a.ID, int64(len(m.alerts))+1)
	setItem(m, &m.alerts, a.ID, a)
	return a.ID, nil
}

func (m *memoryData) Pauses() ([]Pause, error) { return m.pauses, nil }

func (m *memoryData) PutPauses(pauses []Pause) error {
	set(m, &m.pauses, pauses)
	return nil
}
