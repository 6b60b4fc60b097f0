package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	mathrand "math/rand/v2"
	"path/filepath"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
)

// scale times a gateway with 1,000,000 finished and 100,000 queued tasks beside
// one with a tenth of each. Half of the backlog is in a busy lane and half in a
// paused one, and every task that is leased is behind it.
func (r *run) scale(ctx context.Context) error {
	var gateways []*gateway
	for _, finished := range []int{100_000, 1_000_000} {
		database := fmt.Sprint("scale-", finished, ".db")
		if err := fill(ctx, filepath.Join(r.dir, database), finished, finished/10); err != nil {
			return err
		}
		g, err := r.startGateway(ctx, database, "RAKUTEN_LEASE_TTL_SECONDS=3600")
		if err != nil {
			return err
		}
		defer g.stop()
		gateways = append(gateways, g)
	}
	for _, g := range gateways {
		busy, err := g.Lease(ctx, orderqueue.LeaseRequest{WorkerID: "busy", ClaimID: rand.Text(), Account: "busy"})
		if busy == nil {
			return errors.Join(errors.New("the busy lane got no task"), err)
		}
		if err := g.Pause(ctx, "paused"); err != nil {
			return err
		}
	}

	calls := scaleCalls(ctx)
	samples := make([][2][]float64, len(calls))
	for range 300 {
		for size, g := range gateways {
			for i, call := range calls {
				millis, err := timed(func() error { return call.run(g) })
				if err != nil {
					return fmt.Errorf("%s: %w", call.name, err)
				}
				samples[i][size] = append(samples[i][size], millis)
			}
		}
	}
	for i, call := range calls {
		small, large := median(samples[i][0]), median(samples[i][1])
		fmt.Fprintf(r.out, "  %s: %.2f ms, then %.2f ms\n", call.name, small, large)
		r.record("scale_"+call.name, large/small, target{atMost: 2})
	}
	return nil
}

// scattered returns an id that lands anywhere in an index, which is the hard case.
func scattered(prefix string) string {
	return fmt.Sprintf("%s-%016x%016x", prefix, mathrand.Uint64(), mathrand.Uint64())
}

type scaleCall struct {
	name string
	run  func(*gateway) error
}

func scaleCalls(ctx context.Context) []scaleCall {
	claim := orderqueue.Claim{WorkerID: "any"}
	get := func(path string) func(*gateway) error { return func(g *gateway) error { return g.get(ctx, path) } }
	return []scaleCall{
		{"submit", func(g *gateway) error {
			receipt, err := g.Submit(ctx, orderqueue.Request{ID: scattered("task"), Site: "shop", Account: "free", Intent: payload})
			claim.TaskID, claim.ClaimID = receipt.ID, scattered("claim")
			return err
		}},
		{"lease", func(g *gateway) error {
			lease, err := g.Lease(ctx, orderqueue.LeaseRequest{WorkerID: claim.WorkerID, ClaimID: claim.ClaimID, Account: orderqueue.AnyAccount})
			if err == nil && (lease == nil || lease.ID != claim.TaskID) {
				err = errors.New("it did not get the free task")
			}
			return err
		}},
		{"report", func(g *gateway) error {
			_, err := g.Report(ctx, orderqueue.Report{Claim: claim, Outcome: orderqueue.StatusSucceeded})
			return err
		}},
		{"list", get("/api/orders")},
		{"list_queued", get("/api/orders?status=queued")},
		{"list_succeeded", get("/api/orders?status=succeeded")},
		{"list_account", get("/api/orders?account=" + account(3))},
		{"health", get("/health")},
		{"metrics", get("/metrics")},
	}
}

// fill writes copies of what the real Queue stored for one finished and one
// queued task, with their events. Their ids rise, which makes the filling quick,
// and are spread evenly, so that the random ids that follow land all over the indexes.
func fill(ctx context.Context, path string, finished, queued int) error {
	done, waiting, err := specimens(ctx)
	if err != nil {
		return err
	}
	store, err := ordersql.Open(ctx, path)
	if err != nil {
		return err
	}
	const batch = 10_000
	for start := 0; start < finished+queued && err == nil; start += batch {
		err = store.Update(ctx, func(tx orderqueue.Tx) (err error) {
			for i := start; i < start+batch && err == nil; i++ {
				key := fmt.Sprintf("%016x%016x", math.MaxUint64/uint64(finished+queued)*uint64(i), i)
				if i < finished {
					err = done.copyTo(tx, key, account(i%lanes))
				} else {
					err = waiting.copyTo(tx, key, []string{"busy", "paused"}[i%2])
				}
			}
			return err
		})
	}
	return errors.Join(err, store.Close())
}

type specimen struct {
	record  orderqueue.Record
	custody []byte
	events  []orderqueue.Event
}

const specimenClaim = "the-claim"

func specimens(ctx context.Context) (done, waiting specimen, err error) {
	store := orderqueue.NewMemoryStore()
	queue, err := orderqueue.New(store, orderqueue.Config{})
	if err != nil {
		return done, waiting, err
	}
	claim := orderqueue.Claim{TaskID: "done", WorkerID: "w1", ClaimID: specimenClaim}
	_, err1 := queue.Submit(ctx, orderqueue.Request{ID: "done", Site: "shop", Intent: payload})
	_, err2 := queue.Lease(ctx, orderqueue.LeaseRequest{WorkerID: claim.WorkerID, ClaimID: claim.ClaimID})
	_, err3 := queue.Report(ctx, orderqueue.Report{Claim: claim, Outcome: orderqueue.StatusSucceeded})
	_, err4 := queue.Submit(ctx, orderqueue.Request{ID: "waiting", Site: "shop", Intent: payload})
	err = store.View(ctx, func(r orderqueue.Reader) error {
		return errors.Join(done.load(r, "done"), waiting.load(r, "waiting"))
	})
	return done, waiting, errors.Join(err1, err2, err3, err4, err)
}

func (s *specimen) load(r orderqueue.Reader, id string) (err error) {
	if s.record, _, err = r.Task(id); err != nil {
		return err
	}
	if s.custody, err = json.Marshal(s.record.Custody); err != nil {
		return err
	}
	s.events, err = r.Events(orderqueue.EventFilter{TaskID: id})
	return err
}

func (s *specimen) copyTo(tx orderqueue.Tx, key, account string) error {
	r := s.record
	r.ID, r.Account, r.Custody = "task-"+key, account, orderqueue.Custody{}
	r.CreatedAt = time.Now().UTC().Truncate(time.Microsecond)
	r.UpdatedAt = r.CreatedAt
	if err := json.Unmarshal(bytes.Replace(s.custody, []byte(specimenClaim), []byte("claim-"+key), 1), &r.Custody); err != nil {
		return err
	}
	if _, err := tx.PutTask(&r, nil); err != nil {
		return err
	}
	events := append([]orderqueue.Event(nil), s.events...)
	for i := range events {
		events[i].TaskID = r.ID
	}
	return tx.AppendEvents(events)
}
