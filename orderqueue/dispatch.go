package orderqueue

import (
	"context"
	"slices"
	"time"
)

// awaitOffer reports whether there is reason to try again before the timeout.
func (q *Queue) awaitOffer(ctx context.Context, req *LeaseRequest, seen uint64, timeout <-chan time.Time) bool {
	p := q.polls.join(req, seen)
	for ctx.Err() == nil {
		select {
		case <-p.offer:
			return true
		case <-q.polls.dispatcherCall:
			q.dispatch(ctx)
		case <-time.After(q.alarm.left(q.now())):
			_ = q.wakeDue(ctx) // if the store fails, the alarm fires again
		case <-timeout:
			q.polls.leave(p)
			return false
		case <-ctx.Done():
		}
	}
	q.polls.leave(p)
	return false
}

// dispatch wakes one poll for each task that can start. If the store fails, the
// next sweep notes a change again.
func (q *Queue) dispatch(ctx context.Context) {
	waiting, seen := q.polls.snapshot()
	chosen := make(map[*poll]bool)
	var err error
	if len(waiting) == 1 {
		chosen[waiting[0]] = true // its own try costs no more than a look
	} else if len(waiting) > 1 {
		// An Update and not a View: it must wait for a caller's open transaction, whose
		// SubmitIn has woken the polls before its commit.
		err = q.update(hintMatch(ctx, waiting), q.store, func(t *txn) error { return t.match(waiting, chosen) })
	}
	q.polls.wake(func(p *poll) bool { return chosen[p] })
	q.polls.endDispatch(seen, err != nil && ctx.Err() != nil)
}

// match pairs waiting polls with what they could get.
func (t *txn) match(waiting []*poll, chosen map[*poll]bool) error {
	clear(chosen)
	active, err := t.liveLeases()
	if err != nil {
		return err
	}
	for _, a := range active {
		if !a.Handover {
			continue
		}
		for _, p := range waiting {
			if p.req.WorkerID == a.WorkerID && p.req.ClaimID != "" {
				chosen[p] = true
			}
		}
	}
	pauses, err := t.Pauses()
	lanes := newLaneState(t.cfg.Scope, active, pauses)
	if err != nil || lanes.allBlocked() {
		return err
	}

	if err := t.matchStale(waiting, chosen, lanes); err != nil {
		return err
	}
	requests := make([]*LeaseRequest, len(waiting))
	for i, p := range waiting {
		requests[i] = p.req
	}
	for head, err := range t.Heads(accountsFor(requests...)) {
		if err != nil {
			return err
		}
		i := slices.IndexFunc(waiting, func(p *poll) bool { return lanes.admits(p.req, head.Route) && !chosen[p] })
		if i < 0 {
			continue
		}
		chosen[waiting[i]] = true
		lanes.occupy(head.TaskID, head.Site, accountOf(head.Account, waiting[i].req.Account))
		if lanes.allBlocked() || len(chosen) == len(waiting) {
			break
		}
	}
	return nil
}
