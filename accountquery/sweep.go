package accountquery

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/periodic"
	"github.com/orderonce/orderonce/orderqueue/protocol"
)

// batch bounds the rows, or the ids, of one search.
const batch = 500

const wakeJob = "query-wake"

// Routine is a periodic job's schedule, and how its last runs went; see [protocol.Routine].
type Routine = protocol.Routine

// Routines returns the status of Run's jobs.
func (c *Channel) Routines() []Routine { return c.jobs.Status() }

func (c *Channel) newJobs() (*periodic.Runner, error) {
	interval := func(most, span time.Duration) time.Duration { return max(min(most, span/4), time.Millisecond) }
	return periodic.New(periodic.Config{Logger: c.cfg.Logger},
		periodic.Job{Name: "query-expiry", Every: interval(time.Second, min(c.cfg.LeaseTTL, c.cfg.TTL)), Run: c.expireAll},
		periodic.Job{Name: wakeJob, Every: time.Second, Run: c.wakeAll},
		periodic.Job{Name: "query-purge", Every: interval(time.Minute, c.cfg.Retention), Run: c.purge},
	)
}

// Run sweeps until ctx ends, and then returns nil. On a [Shared] store it also
// wakes this channel's waiting calls for what other gateways did.
func (c *Channel) Run(ctx context.Context) error {
	var wg sync.WaitGroup
	defer wg.Wait()
	if shared, ok := c.store.(Shared); ok {
		wg.Go(func() { shared.Watch(ctx, func() { c.jobs.Nudge(wakeJob) }) })
	}
	return c.jobs.Run(ctx)
}

// Sweep does once what Run repeats. It queues again or ends the queries whose
// time is up, and deletes those past their retention.
func (c *Channel) Sweep(ctx context.Context) error {
	if err := c.expireAll(ctx); err != nil {
		return err
	}
	if err := c.wakeAll(ctx); err != nil {
		return err
	}
	return c.purge(ctx)
}

func (c *Channel) expireAll(ctx context.Context) error {
	now := c.now()
	for {
		due, err := c.store.Find(ctx, Search{DueBy: now, OldestFirst: true, Limit: batch})
		if err != nil {
			return coded.FromStore(ctx, err)
		}
		progress := false
		for _, q := range due {
			aged := c.rules.applyExpiry(q, now)
			if aged.Status == q.Status {
				continue
			}
			done, err := c.swap(ctx, q, aged)
			if err != nil {
				return err
			}
			if done {
				progress = true
				c.cfg.Logger.Info("query got no answer in time", "query_id", q.ID, "attempts", q.Attempts, "status", aged.Status)
			}
		}
		if len(due) < batch || !progress {
			return nil
		}
	}
}

// wakeAll finds the changes that this channel did not see: those of another
// gateway, and a write that was kept although its call failed.
func (c *Channel) wakeAll(ctx context.Context) error {
	if !c.polls.empty() {
		queued, err := c.store.Find(ctx, Search{Status: StatusQueued, OldestFirst: true})
		if err != nil {
			return coded.FromStore(ctx, err)
		}
		for _, q := range queued {
			c.polls.offer(q)
		}
	}
	for watched := range slices.Chunk(c.watchers.ids(), batch) {
		found, err := c.store.Find(ctx, Search{IDs: watched})
		if err != nil {
			return coded.FromStore(ctx, err)
		}
		for _, q := range found {
			if q.Status.Ended() {
				c.watchers.wake(q.ID)
			}
		}
	}
	return nil
}

func (c *Channel) purge(ctx context.Context) error {
	return coded.FromStore(ctx, c.store.Purge(ctx, addMicros(c.now(), -c.cfg.Retention)))
}
