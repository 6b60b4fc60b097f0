package querytest

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/orderonce/orderonce/accountquery"
)

func (s *suite) channel(now func() time.Time) *accountquery.Channel {
	c, err := accountquery.New(s.store, accountquery.Config{Now: now})
	s.must(err)
	return c
}

func (s *suite) lifecycle() {
	ctx, now := s.ctx, epoch()
	c := s.channel(func() time.Time { return now })
	_, err := c.Submit(ctx, accountquery.Request{ID: "aq-1", Site: "shop", Kind: accountquery.KindOrderList})
	s.must(err)
	for attempt := 1; attempt <= 2; attempt++ {
		now = now.Add(3 * time.Minute)
		lease, err := c.Lease(ctx, accountquery.LeaseRequest{WorkerID: "w1"})
		if err != nil || lease == nil || lease.Attempt != attempt {
			s.fatalf("Lease = %+v, %v; want attempt %d", lease, err, attempt)
		}
	}
	answer := accountquery.Answer{QueryID: "aq-1", WorkerID: "w1", Attempt: 1, Success: true, Result: json.RawMessage(`"old"`)}
	if err := c.Answer(ctx, answer); !errors.Is(err, accountquery.ErrLeaseLost) {
		s.errorf("the first attempt's answer: %v, want ErrLeaseLost", err)
	}
	answer.Attempt, answer.Result = 2, json.RawMessage(`"new"`)
	s.must(c.Answer(ctx, answer))
	if q, err := c.Wait(ctx, "aq-1"); err != nil || string(q.Result) != `"new"` {
		s.errorf("Wait = %+v, %v; want the second attempt's result", q, err)
	}
	now = now.Add(7 * 24 * time.Hour)
	s.must(c.Sweep(ctx))
	if _, err := c.Get(ctx, "aq-1"); !errors.Is(err, accountquery.ErrNotFound) {
		s.errorf("Get after the retention: %v, want ErrNotFound", err)
	}
}

func (s *suite) twoChannels() {
	const queries = 40
	ctx := s.ctx
	channels := []*accountquery.Channel{s.channel(epoch), s.channel(epoch)}
	for i := range queries {
		_, err := channels[i%2].Submit(ctx, accountquery.Request{Site: "shop", Kind: accountquery.KindOrderList})
		s.must(err)
	}
	var leases atomic.Int32
	var wg sync.WaitGroup
	for i := range 6 {
		wg.Go(func() {
			for workerID := fmt.Sprint("w", i); ; leases.Add(1) {
				lease, err := channels[i%2].Lease(ctx, accountquery.LeaseRequest{WorkerID: workerID})
				if lease != nil {
					err = channels[(i+1)%2].Answer(ctx, accountquery.Answer{QueryID: lease.ID, WorkerID: workerID, Success: true})
				}
				if err != nil {
					s.errorf("%s: %v", workerID, err)
				}
				if lease == nil || err != nil {
					return
				}
			}
		})
	}
	wg.Wait()
	page, err := channels[0].List(ctx, accountquery.Filter{Status: accountquery.StatusSucceeded})
	if err != nil || page.Total != queries || leases.Load() != queries {
		s.errorf("%d leases and %d successes (%v), want %d of each", leases.Load(), page.Total, err, queries)
	}
}
