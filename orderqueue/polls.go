package orderqueue

import (
	"context"
	"slices"
	"sync"
	"time"
)

// polls are the lease calls that wait. A change does not wake them all: one of
// them, the dispatcher, reads the store once and wakes those that it has work for.
type polls struct {
	summon chan struct{} // whoever receives from it is the dispatcher

	mu          sync.Mutex
	waiting     []*poll // longest waiting first
	changes     uint64
	dispatching bool // a dispatcher is summoned or at work
}

type poll struct {
	req   *LeaseRequest
	offer chan struct{} // closed when the poll should try again
}

func newPolls() *polls { return &polls{summon: make(chan struct{}, 1)} }

// version is read before a try, so that join can tell whether the try missed a change.
func (ps *polls) version() uint64 {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return ps.changes
}

// noteChange says that some task may have become free.
func (ps *polls) noteChange() {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.changes++
	ps.callDispatcher()
}

func (ps *polls) callDispatcher() {
	if !ps.dispatching && len(ps.waiting) > 0 {
		ps.dispatching = true
		ps.summon <- struct{}{}
	}
}

func (ps *polls) join(req *LeaseRequest, seen uint64) *poll {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p := &poll{req: req, offer: make(chan struct{})}
	ps.waiting = append(ps.waiting, p)
	if seen != ps.changes {
		ps.callDispatcher()
	}
	return p
}

// leave passes on any offer that p will not take up.
func (ps *polls) leave(p *poll) {
	if ps.wake(func(other *poll) bool { return other == p }) == 0 {
		ps.noteChange()
	}
}

// wake tells the chosen polls to try again, and returns how many there were.
func (ps *polls) wake(chosen func(*poll) bool) int {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	before := len(ps.waiting)
	ps.waiting = slices.DeleteFunc(ps.waiting, func(p *poll) bool {
		if !chosen(p) {
			return false
		}
		close(p.offer)
		return true
	})
	return before - len(ps.waiting)
}

// wakeFirst wakes the longest-waiting poll that fits the route. Called inside the
// transaction that queues a task, it lets a store commit the lease together with
// the submit. The poll may find its lane busy, and then waits again.
func (ps *polls) wakeFirst(route Route) {
	found := false
	ps.wake(func(p *poll) bool {
		if found || !p.req.fits(route) {
			return false
		}
		found = true
		return true
	})
}

// wakeClaim wakes the repeats of a call that has got its lease. The worker may
// be listening to one of those, and have given up on the first.
func (ps *polls) wakeClaim(claimID string) {
	if claimID != "" {
		ps.wake(func(p *poll) bool { return p.req.ClaimID == claimID })
	}
}

func (ps *polls) snapshot() ([]*poll, uint64) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return slices.Clone(ps.waiting), ps.changes
}

// dismissDispatcher summons another if the dispatcher gave up or has missed a change.
func (ps *polls) dismissDispatcher(seen uint64, gaveUp bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.dispatching = false
	if gaveUp || seen != ps.changes {
		ps.callDispatcher()
	}
}

// awaitOffer reports whether there is reason to try again before the timeout.
func (q *Queue) awaitOffer(ctx context.Context, req *LeaseRequest, seen uint64, timeout <-chan time.Time) bool {
	p := q.polls.join(req, seen)
	for ctx.Err() == nil {
		select {
		case <-p.offer:
			return true
		case <-q.polls.summon:
			q.dispatch(ctx)
		case <-time.After(q.alarm.left(q.now())):
			_ = q.wakeDue(ctx) // if the store fails, the alarm rings again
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
		// An Update and not a View: it must wait for a caller's open transaction,
		// whose SubmitIn has stirred the polls before its commit.
		err = q.update(hintMatch(ctx, waiting), q.store, func(t *txn) error { return t.match(waiting, chosen) })
	}
	q.polls.wake(func(p *poll) bool { return chosen[p] })
	q.polls.dismissDispatcher(seen, err != nil && ctx.Err() != nil)
}

// match pairs waiting polls with what they could get.
func (t *txn) match(waiting []*poll, chosen map[*poll]bool) error {
	clear(chosen)
	active, err := t.live()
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
	traffic := newTraffic(t.cfg.Scope, active, pauses)
	if err != nil || traffic.standstill() {
		return err
	}

	if err := t.matchStale(waiting, chosen, traffic); err != nil {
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
		i := slices.IndexFunc(waiting, func(p *poll) bool { return traffic.admits(p.req, head.Route) && !chosen[p] })
		if i < 0 {
			continue
		}
		chosen[waiting[i]] = true
		traffic.occupy(head.TaskID, head.Site, accountOf(head.Account, waiting[i].req.Account))
		if traffic.standstill() || len(chosen) == len(waiting) {
			break
		}
	}
	return nil
}
