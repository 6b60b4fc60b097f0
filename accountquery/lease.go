package accountquery

import (
	"context"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
)

// Lease hands out the oldest query that the worker may take. If there is none,
// it waits up to req.Wait for one, and then returns nil and no error.
func (c *Channel) Lease(ctx context.Context, req LeaseRequest) (*Lease, error) {
	if err := req.check(); err != nil {
		return nil, err
	}
	if err := c.expireAll(ctx); err != nil {
		return nil, err
	}
	search := c.rules.searchFor(req)
	if req.Wait == 0 {
		return c.leaseOldest(ctx, req.WorkerID, search)
	}
	// Register the poll before the first search, so that no submit is missed between the two.
	p := c.polls.join(search, c.cfg.MaxWaiting)
	if p == nil {
		if lease, err := c.leaseOldest(ctx, req.WorkerID, search); lease != nil || err != nil {
			return lease, err
		}
		busy := coded.New(coded.Busy, "%d lease calls are waiting already", c.cfg.MaxWaiting)
		busy.RetryAfter = time.Second
		return nil, busy
	}
	lease, err := c.await(ctx, req, p)
	c.polls.leave(p, lease)
	return lease, err
}

func (c *Channel) await(ctx context.Context, req LeaseRequest, p *poll) (*Lease, error) {
	timeout := time.After(min(req.Wait, c.cfg.MaxWait))
	for {
		if lease, err := c.leaseOldest(ctx, req.WorkerID, p.search); lease != nil || err != nil {
			return lease, err
		}
		p.answering = nil // someone else has that query
		select {
		case offered := <-p.offers:
			p.answering = &offered
		case <-timeout:
			return nil, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// leaseOldest leases the oldest query that matches, if there is one.
func (c *Channel) leaseOldest(ctx context.Context, workerID string, search Search) (*Lease, error) {
	search.Limit = 8 // so that workers who race for the oldest need not search again
	for ctx.Err() == nil {
		queued, err := c.store.Find(ctx, search)
		if len(queued) == 0 || err != nil {
			return nil, coded.FromStore(ctx, err)
		}
		for _, q := range queued {
			now := c.now()
			next := c.rules.applyExpiry(q, now)
			if next.Status == StatusQueued {
				next = c.rules.lease(next, workerID, now)
			}
			done, err := c.swap(ctx, q, next)
			if err != nil {
				return nil, err
			}
			if done && next.Status == StatusLeased {
				return &Lease{
					Query: next, Attempt: next.Attempts,
					TTLSeconds: next.LeaseExpiresAt.Sub(now).Seconds(), MaxResultBytes: c.cfg.MaxResultBytes,
				}, nil
			}
		}
	}
	return nil, ctx.Err()
}
