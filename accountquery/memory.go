package accountquery

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// NewMemoryStore returns a store that forgets everything when the process ends.
func NewMemoryStore() Store {
	return &memoryStore{all: map[string]Query{}, open: map[string]Query{}}
}

type memoryStore struct {
	mu      sync.RWMutex
	lastSeq int64
	all     map[string]Query
	// open repeats the queries that have not ended, so that a lease or a sweep
	// does not walk through a week of answers.
	open map[string]Query
}

func (m *memoryStore) Add(_ context.Context, q Query) (int64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, used := m.all[q.ID]; used {
		return 0, nil
	}
	m.lastSeq++
	q.Seq = m.lastSeq
	m.put(q)
	return q.Seq, nil
}

func (m *memoryStore) Get(_ context.Context, id string) (Query, bool, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	q, found := m.all[id]
	return cloneQuery(q), found, nil
}

func (m *memoryStore) Swap(_ context.Context, before, after Query) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	q, found := m.all[before.ID]
	if !found || q.Seq != before.Seq || q.Status != before.Status || q.Attempts != before.Attempts {
		return false, nil
	}
	m.put(after)
	return true, nil
}

func (m *memoryStore) Find(_ context.Context, s Search) ([]Query, error) {
	found := m.matching(s)
	slices.SortFunc(found, func(a, b Query) int { return cmp.Compare(b.Seq, a.Seq) })
	if s.OldestFirst {
		slices.Reverse(found)
	}
	if s.Limit > 0 {
		found = found[min(s.Offset, len(found)):]
		found = found[:min(s.Limit, len(found))]
	}
	for i, q := range found {
		q.Result = nil
		found[i] = cloneQuery(q)
	}
	return found, nil
}

func (m *memoryStore) Count(_ context.Context, s Search) (int, error) {
	return len(m.matching(s)), nil
}

func (m *memoryStore) Purge(_ context.Context, cutoff time.Time) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.all, func(_ string, q Query) bool { return q.Status.Ended() && !q.UpdatedAt.After(cutoff) })
	return nil
}

func (m *memoryStore) put(q Query) {
	q = cloneQuery(q)
	m.all[q.ID] = q
	if q.Status.Ended() {
		delete(m.open, q.ID)
	} else {
		m.open[q.ID] = q
	}
}

func (m *memoryStore) matching(s Search) []Query {
	m.mu.RLock()
	defer m.mu.RUnlock()
	among := m.all
	if !s.DueBy.IsZero() || s.Status == StatusQueued || s.Status == StatusLeased {
		among = m.open
	}
	var found []Query
	for _, q := range among {
		if s.Matches(q) {
			found = append(found, q)
		}
	}
	return found
}

func cloneQuery(q Query) Query {
	q.Params, q.Result = slices.Clone(q.Params), slices.Clone(q.Result)
	return q
}
