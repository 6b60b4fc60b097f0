package orderqueue

import "iter"

// recover leases the oldest stale task that the worker may recover, if there is one.
func (t *txn) recover(req *LeaseRequest, traffic traffic) (*draft, error) {
	if !req.Recover && !req.Verify || traffic.standstill() {
		return nil, nil
	}
	for record, err := range t.stale(req) {
		if err != nil {
			return nil, err
		}
		if !record.recoverableBy(req, t.now) || !traffic.admits(req, record.Head().Route) {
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
	return nil, nil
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
func (t *txn) matchStale(waiting []*poll, chosen map[*poll]bool, traffic traffic) error {
	var requests []*LeaseRequest
	for _, p := range waiting {
		if p.req.Recover || p.req.Verify {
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
			if !chosen[p] && record.recoverableBy(p.req, t.now) && traffic.admits(p.req, record.Head().Route) {
				chosen[p] = true
				traffic.occupy(record.ID, record.Site, accountOf(record.Account, p.req.Account))
				break
			}
		}
	}
	return nil
}
