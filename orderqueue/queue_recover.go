package orderqueue

import (
	"iter"
	"maps"
	"sync"
	"time"
)

// recover leases the oldest stale task that the worker may recover, if there is one.
func (t *txn) recover(req *LeaseRequest, lanes laneState) (*draft, error) {
	if !t.asksForStale(req) || lanes.allBlocked() {
		return nil, nil
	}
	read, fitting := 0, 0
	for record, err := range t.stale(req) {
		if err != nil {
			return nil, err
		}
		read++
		if !record.recoverableBy(req, t.now) {
			continue
		}
		fitting++
		if !lanes.admits(req, record.Head().Route) {
			continue
		}
		d, err := t.apply(record.ID, func(d *draft) error {
			if d.Status == StatusStale { // and not just found to be damaged
				d.recover(req)
			}
			return nil
		})
		if err != nil || d.Status == StatusLeased {
			return d, err
		}
	}
	if read > defaultLimit && fitting == 0 {
		t.searches.note(req, t.now, t.cfg.sweepEvery())
	}
	return nil, nil
}

func (t *txn) asksForStale(req *LeaseRequest) bool {
	return (req.Recover || req.DueLooks) && !t.searches.recent(req, t.now, t.cfg.sweepEvery())
}

// emptySearches remembers when a worker last read many stale tasks and could take none.
// That worker then searches once for each sweep, and not at each lease. An outage at a
// bank can leave thousands of tasks that wait for their second look.
type emptySearches struct {
	mu sync.Mutex
	at map[LeaseRequest]time.Time
}

func searchOf(req LeaseRequest) LeaseRequest {
	req.ClaimID, req.Wait = "", 0
	return req
}

func (s *emptySearches) note(req *LeaseRequest, now time.Time, lasts time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.at == nil {
		s.at = make(map[LeaseRequest]time.Time)
	}
	maps.DeleteFunc(s.at, func(_ LeaseRequest, at time.Time) bool { return now.Sub(at).Abs() >= lasts })
	s.at[searchOf(*req)] = now
}

func (s *emptySearches) recent(req *LeaseRequest, now time.Time, lasts time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	at, found := s.at[searchOf(*req)]
	return found && now.Sub(at).Abs() < lasts
}

// stale yields the stale tasks that any of the requests might take, oldest first.
func (t *txn) stale(requests ...*LeaseRequest) iter.Seq2[*Record, error] {
	query := withStatus(StatusStale)
	query.OldestFirst, query.Limit = true, defaultLimit
	if len(requests) == 1 {
		query.Site = requests[0].Site
	}
	return func(yield func(*Record, error) bool) {
		for {
			records, err := t.Tasks(query)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, record := range records {
				if !yield(new(record.unpacked()), nil) {
					return
				}
			}
			if len(records) < query.Limit {
				return
			}
			query.Offset, query.Limit = query.Offset+len(records), maxLimit
		}
	}
}

// matchStale pairs waiting polls with the stale tasks that they could recover.
func (t *txn) matchStale(waiting []*poll, chosen map[*poll]bool, lanes laneState) error {
	var requests []*LeaseRequest
	for _, p := range waiting {
		if t.asksForStale(p.req) {
			requests = append(requests, p.req)
		}
	}
	if len(requests) == 0 {
		return nil
	}
	for record, err := range t.stale(requests...) {
		if err != nil {
			return err
		}
		for _, p := range waiting {
			if !chosen[p] && record.recoverableBy(p.req, t.now) && lanes.admits(p.req, record.Head().Route) {
				chosen[p] = true
				lanes.occupy(record.ID, record.Site, accountOf(record.Account, p.req.Account))
				break
			}
		}
	}
	return nil
}
