package orderqueue

import (
	"context"
	"slices"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
)

// Lease returns the next task that the worker may take, or nil if there is none
// within req.Wait. A claim whose lease is over gets [ErrLeaseLost], and a second
// account under one worker id gets [ErrConflict].
func (q *Queue) Lease(ctx context.Context, req LeaseRequest) (*Lease, error) {
	if err := req.prepare(); err != nil {
		return nil, err
	}
	if err := q.wakeDue(ctx); err != nil {
		return nil, err
	}
	seen := q.polls.version()
	lease, err := q.tryLease(ctx, &req)
	if lease != nil || err != nil || req.Wait == 0 {
		return lease, err
	}
	if err := q.waiting.enter(); err != nil {
		return nil, err
	}
	defer q.waiting.leave()

	timeout := time.NewTimer(min(req.Wait, q.cfg.MaxWait))
	defer timeout.Stop()
	for q.awaitOffer(ctx, &req, seen, timeout.C) {
		seen = q.polls.version()
		lease, err = q.tryLease(ctx, &req)
		if err != nil {
			q.polls.noteChange() // the offer goes to someone else
		}
		if lease != nil || err != nil {
			return lease, err
		}
	}
	return nil, ctx.Err()
}

func (q *Queue) tryLease(ctx context.Context, req *LeaseRequest) (*Lease, error) {
	if err := q.pending.enter(); err != nil {
		return nil, err
	}
	defer q.pending.leave()
	var d *draft
	err := q.update(hintLease(ctx, req), q.store, func(t *txn) (err error) {
		if err := t.heartbeat(req); err != nil {
			return err
		}
		d, err = t.lease(req)
		return err
	})
	if d == nil || err != nil {
		return nil, err
	}
	q.polls.wakeClaim(req.ClaimID)
	return d.asLease(), nil
}

func (t *txn) lease(req *LeaseRequest) (*draft, error) {
	active, err := t.liveLeases()
	if err != nil {
		return nil, err
	}
	if req.ClaimID != "" {
		if d, err := t.claimed(Claim{WorkerID: req.WorkerID, ClaimID: req.ClaimID}); d != nil || err != nil {
			return d, err
		}
		if d, err := t.handOver(req, active); d != nil || err != nil {
			return d, err
		}
	}
	pauses, err := t.Pauses()
	if err != nil {
		return nil, err
	}
	lanes := newLaneState(t.cfg.Scope, active, pauses)
	if d, err := t.recover(req, lanes); d != nil || err != nil {
		return d, err
	}
	var passed []string
	for !lanes.allBlocked() {
		id, err := t.next(req, lanes, passed)
		if id == "" || err != nil {
			return nil, err
		}
		d, err := t.apply(id, func(d *draft) error {
			switch {
			case d.Status != StatusQueued: // it was just found to be expired or damaged
			case d.Kind != "" && req.ClaimID == "": // such a worker takes no permit, so nothing would stop it
				passed = append(passed, id)
			default:
				d.lease(req)
			}
			return nil
		})
		if err != nil || d.Status == StatusLeased {
			return d, err
		}
		if !d.changed && d.Status != StatusQueued {
			return nil, coded.New(coded.Internal, "the store lists task %s as queued, and it is %s", id, d.Status)
		}
	}
	return nil, nil
}

// next returns the id of the first queued task that the worker may start.
func (t *txn) next(req *LeaseRequest, lanes laneState, passed []string) (string, error) {
	for head, err := range t.Heads(accountsFor(req)) {
		if err != nil || lanes.admits(req, head.Route) && !slices.Contains(passed, head.TaskID) {
			return head.TaskID, err
		}
	}
	return "", nil
}

// accountsFor narrows a search for heads to what the requests could take. It
// returns nil, for all, when a list would be no help.
func accountsFor(requests ...*LeaseRequest) []string {
	accounts := []string{""}
	for _, req := range requests {
		if req.Account == AnyAccount || len(accounts) > 64 {
			return nil
		}
		if !slices.Contains(accounts, req.Account) {
			accounts = append(accounts, req.Account)
		}
	}
	return accounts
}

// liveLeases ends the leases that have run out, and returns the others.
func (t *txn) liveLeases() ([]ActiveTask, error) {
	active, err := t.Active()
	if err != nil || !t.cfg.anyDue(active, t.now) {
		return active, err
	}
	for _, a := range active {
		if t.cfg.isDue(a, t.now) {
			if _, err := t.apply(a.TaskID, nil); err != nil {
				return nil, err
			}
		}
	}
	return t.Active()
}

// isDue reports whether a lease has run out, or ends so far ahead that the clock
// may have stepped back.
func (c *Config) isDue(a ActiveTask, now time.Time) bool {
	return !now.Before(a.LeaseExpiresAt) || a.LeaseExpiresAt.After(now.Add(c.LeaseTTL+clockSlack))
}

func (c *Config) anyDue(active []ActiveTask, now time.Time) bool {
	return slices.ContainsFunc(active, func(a ActiveTask) bool { return c.isDue(a, now) })
}

// claimed returns the live lease that the claim has already, or nil if the
// claim is new. A claim serves for one lease only.
func (t *txn) claimed(c Claim) (*draft, error) {
	records, err := t.Tasks(TaskQuery{ClaimID: c.ClaimID})
	if len(records) == 0 || err != nil {
		return nil, err
	}
	return t.applyTo(&records[0], func(d *draft) error {
		if c.TaskID != "" && c.TaskID != d.ID {
			return coded.New(coded.LeaseInvalid, "claim_id: was used for task %s", d.ID)
		}
		return d.checkHolder(c)
	})
}

func (t *txn) handOver(req *LeaseRequest, active []ActiveTask) (*draft, error) {
	for _, a := range active {
		if !a.Handover || a.WorkerID != req.WorkerID {
			continue
		}
		// The task may be about to take the worker's account, and with it another lane.
		holding := newLaneState(t.cfg.Scope, active, nil).holder(a.Site, accountOf(a.Account, req.Account))
		if holding != "" && holding != a.TaskID {
			continue
		}
		taken := false
		d, err := t.apply(a.TaskID, func(d *draft) error { taken = d.handOver(req); return nil })
		if taken || err != nil {
			return d, err
		}
	}
	return nil, nil
}

// Reclaim leases a stale task to the worker that c names, if its lane is free.
// Without a ClaimID, the lease is handed to that worker's next Lease call that
// has one, so a person can reclaim for a worker that has no inbound port.
func (q *Queue) Reclaim(ctx context.Context, c Claim) (*Lease, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	var d *draft
	err := q.update(ctx, q.store, func(t *txn) error {
		active, err := t.liveLeases()
		if err != nil {
			return err
		}
		if c.ClaimID != "" {
			d, err = t.claimed(c)
			if d != nil || err != nil {
				return err
			}
		}
		worker, _, err := findWorker(t, c.WorkerID)
		if err != nil {
			return err
		}
		d, err = t.apply(c.TaskID, func(d *draft) error {
			return d.reclaim(c, worker, newLaneState(t.cfg.Scope, active, nil))
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	q.polls.wakeClaim(c.ClaimID)
	return d.asLease(), nil
}
