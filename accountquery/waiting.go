package accountquery

import (
	"maps"
	"slices"
	"sync"

	"github.com/orderonce/orderonce/internal/wait"
)

// polls are the lease calls that wait. A query is offered to one of them, so a
// submit costs one search however many wait.
type polls struct {
	mu      sync.Mutex
	waiting []*poll // oldest first
}

type poll struct {
	search Search
	offers chan Query
	// answering is the offer that the poll is acting on. Only its own goroutine uses it.
	answering *Query
}

// join returns nil if limit polls are waiting.
func (ps *polls) join(search Search, limit int) *poll {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if len(ps.waiting) >= limit {
		return nil
	}
	p := &poll{search: search, offers: make(chan Query, 1)}
	ps.waiting = append(ps.waiting, p)
	return p
}

// leave passes on the offers that p got and did not use.
func (ps *polls) leave(p *poll, got *Lease) {
	ps.mu.Lock()
	ps.waiting = slices.DeleteFunc(ps.waiting, func(other *poll) bool { return other == p })
	ps.mu.Unlock()

	passOn := func(q Query) {
		if got == nil || got.ID != q.ID {
			ps.offer(q)
		}
	}
	if p.answering != nil {
		passOn(*p.answering)
	}
	select {
	case q := <-p.offers:
		passOn(q)
	default:
	}
}

// offer wakes the oldest poll that may take q and has no offer yet. A poll that has
// one will search anyway.
func (ps *polls) offer(q Query) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for _, p := range ps.waiting {
		if len(p.offers) == 0 && p.search.Matches(q) {
			p.offers <- q
			return
		}
	}
}

func (ps *polls) empty() bool {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return len(ps.waiting) == 0
}

// watchers are the calls of Wait, by the id of their query.
type watchers struct {
	mu   sync.Mutex
	byID map[string][]wait.Signal
}

func (ws *watchers) add(id string) wait.Signal {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.byID == nil {
		ws.byID = map[string][]wait.Signal{}
	}
	changed := wait.NewSignal()
	ws.byID[id] = append(ws.byID[id], changed)
	return changed
}

func (ws *watchers) remove(id string, changed wait.Signal) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.byID[id] = slices.DeleteFunc(ws.byID[id], func(other wait.Signal) bool { return other == changed })
	if len(ws.byID[id]) == 0 {
		delete(ws.byID, id)
	}
}

func (ws *watchers) wake(id string) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, changed := range ws.byID[id] {
		changed.Send()
	}
}

func (ws *watchers) ids() []string {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return slices.Collect(maps.Keys(ws.byID))
}
