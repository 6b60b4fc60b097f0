package accountquery

import (
	"context"
	"errors"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/ids"
	"github.com/orderonce/orderonce/internal/periodic"
)

// Channel carries queries to workers and their answers back. Its methods are
// safe to call at the same time, and return an [*Error] or their context's error.
type Channel struct {
	store    Store
	cfg      Config
	rules    rules
	polls    polls
	watchers watchers
	jobs     *periodic.Runner
}

// New returns a channel on store. Every call applies the expiry times of the queries
// that it reads; call [Channel.Run] as well, to do so between calls.
func New(store Store, cfg Config) (*Channel, error) {
	if store == nil {
		return nil, errors.New("accountquery: the store is nil")
	}
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	c := &Channel{store: store, cfg: cfg, rules: rules{ttl: cfg.TTL, leaseTTL: cfg.LeaseTTL, maxAttempts: cfg.MaxAttempts}}
	c.jobs, err = c.newJobs()
	return c, err
}

// MaxResultBytes returns the largest result that Answer takes.
func (c *Channel) MaxResultBytes() int { return c.cfg.MaxResultBytes }

// Submit queues a query. The same id with the same content, whatever the key
// order and spacing, returns the query that exists. With other content it is [ErrConflict].
func (c *Channel) Submit(ctx context.Context, req Request) (Receipt, error) {
	req, err := c.checkRequest(req)
	if err != nil {
		return Receipt{}, err
	}
	for {
		q := c.rules.submit(req, c.now())
		q.Seq, err = c.store.Add(ctx, q)
		if err != nil {
			return Receipt{}, coded.FromStore(ctx, err)
		}
		if q.Seq != 0 {
			c.polls.offer(q)
			return Receipt{Query: q, Created: true}, nil
		}
		q, err = c.Get(ctx, req.ID)
		if errors.Is(err, ErrNotFound) {
			continue // purged just now, so the id is free again
		}
		if err == nil {
			err = c.rules.resubmit(q, req)
		}
		if err != nil {
			return Receipt{}, err
		}
		return Receipt{Query: q}, nil
	}
}

// Get returns a query with its result. One that is past [Config.Retention] is [ErrNotFound].
func (c *Channel) Get(ctx context.Context, id string) (Query, error) {
	if ids.Check("query_id", id) != nil {
		return Query{}, notFound(id)
	}
	for {
		q, found, err := c.store.Get(ctx, id)
		if err != nil {
			return Query{}, coded.FromStore(ctx, err)
		}
		if !found {
			return Query{}, notFound(id)
		}
		aged := c.rules.applyExpiry(q, c.now())
		if aged.Status == q.Status {
			return q, nil
		}
		if done, err := c.swap(ctx, q, aged); done || err != nil {
			return aged, err
		}
	}
}

// Wait returns the query once it has ended, which takes at most [Config.TTL]. A
// query that failed or expired is no error: look at its Status.
func (c *Channel) Wait(ctx context.Context, id string) (Query, error) {
	changed := c.watchers.add(id)
	defer c.watchers.remove(id, changed)
	for {
		q, err := c.Get(ctx, id)
		if err != nil || q.Status.Ended() {
			return q, err
		}
		select {
		case <-changed:
		case <-time.After(q.DueAt().Sub(c.now())):
		case <-ctx.Done():
			return q, ctx.Err()
		}
	}
}

// List returns the queries that match, newest first and without their results.
func (c *Channel) List(ctx context.Context, f Filter) (Page, error) {
	s, err := f.search()
	if err != nil {
		return Page{}, err
	}
	if err := c.expireAll(ctx); err != nil {
		return Page{}, err
	}
	items, err := c.store.Find(ctx, s)
	if err != nil {
		return Page{}, coded.FromStore(ctx, err)
	}
	total, err := c.store.Count(ctx, s)
	if err != nil {
		return Page{}, coded.FromStore(ctx, err)
	}
	return Page{Items: append([]Query{}, items...), Total: total}, nil
}

// Answer ends a query. An answer whose lease is over, a repeated one included,
// is [ErrLeaseLost]: drop it, and do not send it again. After [ErrTooLarge] or
// [ErrInvalid] the lease stands, so the worker can still answer with a failure.
func (c *Channel) Answer(ctx context.Context, a Answer) error {
	a, err := c.checkAnswer(a)
	if err != nil {
		return err
	}
	for {
		q, err := c.Get(ctx, a.QueryID)
		if err != nil {
			return err
		}
		ended, err := c.rules.answer(q, a, c.now())
		if err != nil {
			return err
		}
		if done, err := c.swap(ctx, q, ended); done || err != nil {
			return err
		}
	}
}

// swap saves a change unless another came first, and wakes those who wait for it.
func (c *Channel) swap(ctx context.Context, before, after Query) (done bool, err error) {
	done, err = c.store.Swap(ctx, before, after)
	if !done || err != nil {
		return false, coded.FromStore(ctx, err)
	}
	if after.Status == StatusQueued {
		c.polls.offer(after)
	}
	c.watchers.wake(after.ID)
	return true, nil
}

func (c *Channel) now() time.Time { return c.cfg.Now().UTC().Truncate(time.Microsecond) }

func notFound(id string) error {
	return coded.New(coded.QueryNotFound, "query %.128q does not exist, or was deleted after its retention", id)
}
