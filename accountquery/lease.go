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
	if err := c.ageAll(ctx); err != nil {
		return nil, err
	}
	takes := c.rules.takes(req)
	if req.Wait == 0 {
		return c.take(ctx, req.WorkerID, takes)
	}
	// The poll is listed before its first look, so no submit falls between the two.
	p := c.polls.join(takes, c.cfg.MaxWaiting)
	if p == nil {
		if lease, err := c.take(ctx, req.WorkerID, takes); lease != nil || err != nil {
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
		if lease, err := c.take(ctx, req.WorkerID, p.takes); lease != nil || err != nil {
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

// take leases the oldest query that matches, if there is one.
func (c *Channel) take(ctx context.Context, workerID string, takes Search) (*Lease, error) {
	takes.Limit = 8 // so that workers who race for the oldest need not search again
	for ctx.Err() == nil {
		queued, err := c.store.Find(ctx, takes)
		if len(queued) == 0 || err != nil {
			return nil, coded.FromStore(ctx, err)
		}
		for _, q := range queued {
			now := c.now()
			next := c.rules.age(q, now)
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
