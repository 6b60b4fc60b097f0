package orderqueue

import (
	"slices"
	"sync"
)

// polls are the lease calls that wait. A change does not wake them all: one of
// them, the dispatcher, reads the store once and wakes those that it has work for.
type polls struct {
	dispatcherCall chan struct{} // whoever receives from it is the dispatcher

	mu          sync.Mutex
	waiting     []*poll // longest waiting first
	changes     uint64
	dispatching bool // a dispatcher has been called or is running
}

type poll struct {
	req   *LeaseRequest
	offer chan struct{} // closed when the poll should try again
}

func newPolls() *polls { return &polls{dispatcherCall: make(chan struct{}, 1)} }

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
		ps.dispatcherCall <- struct{}{}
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

// wakeClaim wakes the other polls with this claim id, which repeat a call that has got
// its lease. The worker may have given up on the first call, and be waiting for a
// repeat.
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

// endDispatch summons another if the dispatcher gave up or has missed a change.
func (ps *polls) endDispatch(seen uint64, gaveUp bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.dispatching = false
	if gaveUp || seen != ps.changes {
		ps.callDispatcher()
	}
}
