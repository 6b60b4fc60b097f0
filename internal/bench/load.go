package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
)

const idlePolls = 1000

type leaser interface {
	Lease(context.Context, orderqueue.LeaseRequest) (*orderqueue.Lease, error)
}

// poll keeps n workers in long polls, each for its own account, until stop is
// called. leased gets the time of each lease.
func poll(ctx context.Context, from leaser, n int) (leased <-chan time.Time, stop func() error) {
	ctx, cancel := context.WithCancel(ctx)
	leases := make(chan time.Time, n)
	var group errgroup.Group
	group.Go(func() error {
		return loop(ctx, n, func(ctx context.Context, i int) error {
			lease, err := from.Lease(ctx, orderqueue.LeaseRequest{WorkerID: account(i), ClaimID: rand.Text(), Account: account(i), Wait: 30 * time.Second})
			if lease != nil {
				leases <- time.Now()
			}
			return err
		})
	})
	return leases, func() error { cancel(); return group.Wait() }
}

// idle measures a gateway with 1,000 long polls, over one whole round of their
// 30-second waits.
func (r *run) idle(ctx context.Context) error {
	if err := r.transactionsForOneSubmit(ctx); err != nil {
		return err
	}
	if runtime.GOOS != "linux" {
		fmt.Fprintln(r.out, "  CPU and memory are measured only on Linux")
		return nil
	}
	g, err := r.startGateway(ctx, "idle.db")
	if err != nil {
		return err
	}
	defer g.stop()
	_, stop := poll(ctx, g, idlePolls)
	time.Sleep(3 * time.Second)
	const span = 30 * time.Second
	before, _, err1 := g.usage()
	time.Sleep(span)
	after, resident, err2 := g.usage()
	if err := errors.Join(err1, err2, stop()); err != nil {
		return err
	}
	r.record("idle_cpu_percent", 100*(after-before).Seconds()/span.Seconds(), target{atMost: 2})
	r.record("idle_resident_mb", float64(resident)/1e6, target{atMost: 100})
	return nil
}

type countingStore struct {
	orderqueue.Store
	transactions atomic.Int64
}

func (s *countingStore) View(ctx context.Context, fn func(orderqueue.Reader) error) error {
	s.transactions.Add(1)
	return s.Store.View(ctx, fn)
}

func (s *countingStore) Update(ctx context.Context, fn func(orderqueue.Tx) error) error {
	s.transactions.Add(1)
	return s.Store.Update(ctx, fn)
}

// transactionsForOneSubmit runs in this process, where the store can be watched.
func (r *run) transactionsForOneSubmit(ctx context.Context) error {
	inner, err := ordersql.Open(ctx, filepath.Join(r.dir, "herd.db"))
	if err != nil {
		return err
	}
	defer inner.Close()
	store := &countingStore{Store: inner}
	queue, err := orderqueue.New(store, orderqueue.Config{Scope: orderqueue.ScopeAccount})
	if err != nil {
		return err
	}
	leased, stop := poll(ctx, queue, idlePolls)
	time.Sleep(2 * time.Second)
	before := store.transactions.Load()
	if _, err = queue.Submit(ctx, orderqueue.Request{Site: "shop", Account: account(idlePolls / 2), Intent: payload}); err == nil {
		_, err = await(ctx, leased, 1)
	}
	time.Sleep(500 * time.Millisecond)
	r.record("idle_store_calls_per_submit", float64(store.transactions.Load()-before), target{atMost: 10})
	return errors.Join(err, stop())
}

// overload sends four times as many submits and polls as a gateway allows,
// while one worker renews and reports.
func (r *run) overload(ctx context.Context) error {
	const limit = 32
	g, err := r.startGateway(ctx, "overload.db", fmt.Sprint("RAKUTEN_MAX_WAITING_POLLS=", limit), fmt.Sprint("RAKUTEN_MAX_PENDING_WRITES=", limit))
	if err != nil {
		return err
	}
	defer g.stop()
	claim := orderqueue.Claim{TaskID: "held", WorkerID: "holder", ClaimID: rand.Text()}
	_, err1 := g.Submit(ctx, orderqueue.Request{ID: claim.TaskID, Site: "shop", Account: "held", Intent: payload})
	_, err2 := g.Lease(ctx, orderqueue.LeaseRequest{WorkerID: claim.WorkerID, ClaimID: claim.ClaimID, Account: "held"})
	if err := errors.Join(err1, err2); err != nil {
		return err
	}

	var mu sync.Mutex
	millis := map[string][]float64{}
	note := func(kind string, took float64) {
		mu.Lock()
		defer mu.Unlock()
		millis[kind] = append(millis[kind], took)
	}
	// A refused caller comes back after a tenth of what it was asked to wait.
	flood := func(kind string, call func(context.Context, int) error) func(context.Context, int) error {
		return func(ctx context.Context, i int) error {
			took, err := timed(func() error { return call(ctx, i) })
			if wait := coded.RetryAfter(err); errors.Is(err, orderqueue.ErrBusy) && wait > 0 {
				note(kind, took)
				time.Sleep(wait / 10)
				return nil
			}
			return err
		}
	}
	submit := flood("refused_submit", func(ctx context.Context, _ int) error {
		_, err := g.Submit(ctx, orderqueue.Request{Site: "shop", Account: "flood", Intent: payload})
		return err
	})
	lease := flood("refused_poll", func(ctx context.Context, i int) error {
		_, err := g.Lease(ctx, orderqueue.LeaseRequest{WorkerID: account(i), Account: account(i), Wait: time.Minute})
		return err
	})
	hold := func(ctx context.Context, _ int) error {
		took, err := timed(func() error { _, err := g.Renew(ctx, claim); return err })
		if note("renewal", took); err != nil {
			return fmt.Errorf("a renewal failed: %w", err)
		}
		took, err = timed(func() error {
			_, err := g.Report(ctx, orderqueue.Report{Claim: claim, State: orderqueue.StateInCart, Facts: orderqueue.Facts{Detail: rand.Text()}})
			return err
		})
		note("report", took)
		return err
	}

	flooding, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var group errgroup.Group
	group.Go(func() error { return loop(flooding, 4*limit, submit) })
	group.Go(func() error { return loop(flooding, 4*limit, lease) })
	group.Go(func() error { return loop(flooding, 1, hold) })
	if err := group.Wait(); err != nil {
		return err
	}
	for _, kind := range []string{"refused_submit", "refused_poll", "renewal", "report"} {
		if len(millis[kind]) == 0 {
			return fmt.Errorf("there was no %s", kind)
		}
		fmt.Fprintf(r.out, "  %s: %d calls, median %.1f ms\n", kind, len(millis[kind]), median(millis[kind]))
		r.record("overload_"+kind+"_p99_ms", quantile(millis[kind], 0.99), target{})
	}
	return nil
}
