package ordersql_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/orderonce/orderonce/internal/rig/pgtest"
	"github.com/orderonce/orderonce/internal/storehint"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
)

// inOneBatch lines the calls up behind an update that waits for them, so that
// they run in their order and share a commit. Each must make one update.
func inOneBatch(t *testing.T, store *ordersql.Store, lined func(), calls ...func()) {
	var callers sync.WaitGroup
	callers.Go(func() {
		_ = store.Update(t.Context(), func(orderqueue.Tx) error { // the calls check their own outcomes
			for i, call := range calls {
				for callers.Go(call); store.InLine() <= i; {
					runtime.Gosched()
				}
			}
			lined()
			return nil
		})
	})
	callers.Wait()
}

func TestABatchOfAnySizeTakesTwoRoundTrips(t *testing.T) {
	t.Parallel()
	for _, account := range []string{"own", orderqueue.AnyAccount} {
		relay, url := pgtest.StartRelay(t, pgtest.URL(t))
		store, ctx := openPostgres(t, url), t.Context()
		q := newQueue(store)
		claim := func(lane int, round int) orderqueue.Claim {
			id := fmt.Sprint("t", lane, "-", round)
			return orderqueue.Claim{TaskID: id, WorkerID: fmt.Sprint("w", lane), ClaimID: id}
		}
		// In each round every lane ends one task, starts the next and is sent a third.
		const lanes, rounds = 20, 7
		fewest := 1000
		for round := range rounds {
			var calls []func()
			for lane := range lanes {
				req, last, next := request(claim(lane, round).TaskID), claim(lane, round-2), claim(lane, round-1)
				req.Account = fmt.Sprint("a", lane)
				if round > 1 {
					calls = append(calls,
						func() { must(q.Renew(ctx, last)) },
						func() { must(q.Permit(ctx, orderqueue.PermitRequest{Claim: last, RequestID: "r"})) },
						func() { must(q.Report(ctx, paid(last))) })
				}
				if round > 0 {
					poll := orderqueue.LeaseRequest{WorkerID: next.WorkerID, ClaimID: next.ClaimID, Account: account, Recover: true}
					if account == "own" {
						poll.Account = req.Account
					}
					calls = append(calls, func() {
						if got := must(q.Lease(ctx, poll)); got == nil || got.ID != next.TaskID {
							t.Errorf("leased %+v, want %s", got, next.TaskID)
						}
					})
				}
				calls = append(calls, func() { must(q.Submit(ctx, req)) })
			}
			var before int
			inOneBatch(t, store, func() { before = relay.RoundTrips() }, calls...)
			if round > 1 { // some rounds also prepare statements, or meet a reading of the clock
				fewest = min(fewest, relay.RoundTrips()-before)
			}
		}
		// The third is the commit of the update that held the others back.
		if fewest != 3 {
			t.Errorf("account %s: %d calls took %d round trips", account, lanes*5, fewest)
		}
		checkCounts(t, store)
	}
}

// shuffle makes random changes to the queue, and returns every head that it saw.
func shuffle(tx orderqueue.Tx, seed uint64) (seen []string, err error) {
	dice := rand.New(rand.NewPCG(seed, 0))
	account := func() string { return []string{"", "", "a", "b", fmt.Sprint(dice.IntN(40))}[dice.IntN(5)] }
	edit := func(id string, change func(*orderqueue.Record)) error {
		before, _, err := tx.Task(id)
		after := before
		change(&after)
		_, putErr := tx.PutTask(&after, &before)
		return errors.Join(err, putErr)
	}
	for step := 0; step < 6 && err == nil; step++ {
		active := must(tx.Active())
		slices.SortFunc(active, func(a, b orderqueue.ActiveTask) int { return strings.Compare(a.TaskID, b.TaskID) })
		switch n := dice.IntN(10); {
		case n < 4:
			_, err = tx.PutTask(&orderqueue.Record{Task: orderqueue.Task{
				ID: fmt.Sprint(seed, "-", step), Site: "shop", Mode: orderqueue.ModeLive, Status: orderqueue.StatusQueued, Intent: []byte(`{}`),
				Account: account(), AssignedWorker: []string{"", "", "", "w"}[dice.IntN(4)], Priority: dice.IntN(3),
			}}, nil)
		case n < 6 && len(active) > 0:
			status, lane := []orderqueue.Status{orderqueue.StatusQueued, orderqueue.StatusFailed, orderqueue.StatusLeased}[dice.IntN(3)], ""
			if status == orderqueue.StatusLeased {
				lane = fmt.Sprint(dice.IntN(12))
			}
			err = edit(active[dice.IntN(len(active))].TaskID, func(r *orderqueue.Record) { r.Status, r.Lane = status, lane })
		default:
			accounts, skip, id := [][]string{nil, {""}, {"", account()}}[dice.IntN(3)], []int{0, 0, 2, 100}[dice.IntN(4)], ""
			for head, err := range tx.Heads(accounts) {
				seen = append(seen, must(head, err).TaskID)
				if skip == 0 {
					id = head.TaskID
					break
				}
				skip--
			}
			if id != "" {
				err = edit(id, func(r *orderqueue.Record) { r.Status, r.Lane = orderqueue.StatusLeased, fmt.Sprint(dice.IntN(12)) })
			}
		}
	}
	if dice.IntN(8) == 0 {
		err = errors.New("refused")
	}
	return seen, err
}

func TestBatchesWithFailuresAndWrongHintsSeeWhatTheMemoryStoreSees(t *testing.T) {
	bothDialects(t, func(t *testing.T, connect func() *ordersql.Store) {
		stores, model := []*ordersql.Store{connect(), connect()}, orderqueue.NewMemoryStore()
		run := func(ctx context.Context, store orderqueue.Store, seed uint64) string {
			var seen []string
			err := store.Update(ctx, func(tx orderqueue.Tx) (err error) { seen, err = shuffle(tx, seed); return err })
			return fmt.Sprint(seen, err == nil)
		}
		for batch := range uint64(20) {
			store, got, want := stores[batch/3%2], make([]string, 10), make([]string, 10)
			var calls []func()
			for i := range uint64(len(got)) {
				seed := batch*100 + i
				hint := []*storehint.Hint{{}, {Leases: 1}, {Leases: 1, Accounts: []string{"", "a"}}}[batch%3]
				calls = append(calls, func() { got[i] = run(storehint.With(t.Context(), hint), store, seed) })
				want[i] = run(t.Context(), model, seed)
			}
			inOneBatch(t, store, func() {}, calls...)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Fatalf("batch %d:\n%s", batch, diff)
			}
		}
		counts := func(store orderqueue.Store) (all []int) {
			check(t, store.View(t.Context(), func(r orderqueue.Reader) error {
				for _, status := range orderqueue.Statuses() {
					all = append(all, must(r.CountTasks(orderqueue.TaskQuery{Filter: orderqueue.Filter{Statuses: []orderqueue.Status{status}}})))
				}
				return nil
			}))
			return all
		}
		if got, want := counts(stores[0]), counts(model); !slices.Equal(got, want) {
			t.Errorf("the counts are %v, want %v", got, want)
		}
	})
}

func TestAFailedBatchLeavesNothingInTheCache(t *testing.T) {
	bothDialects(t, func(t *testing.T, connect func() *ordersql.Store) {
		store := connect()
		q := newQueue(store)
		submit(t, q, "t")
		claim := lease(t, q, "t")
		// The permit succeeds, and then an update of the same batch ends the leader's goroutine.
		var err error
		permit := func() {
			_, err = newQueue(unhinted{store}).Permit(t.Context(), orderqueue.PermitRequest{Claim: claim, RequestID: "lost"})
		}
		abort := func() { _ = store.Update(t.Context(), func(orderqueue.Tx) error { runtime.Goexit(); return nil }) }
		first := func() { _ = store.Update(t.Context(), func(orderqueue.Tx) error { return nil }) }
		inOneBatch(t, store, func() {}, first, permit, abort)
		if !errors.Is(err, orderqueue.ErrBusy) {
			t.Fatalf("got %v", err)
		}

		must(q.Permit(t.Context(), orderqueue.PermitRequest{Claim: claim, RequestID: "kept"}))
		if log := eventTypes(t, q, "t"); log != "submitted leased permitted" {
			t.Errorf("the log is %q", log)
		}
	})
}

// unhinted drops the hints, as a store that wraps another may.
type unhinted struct{ orderqueue.Store }

func (s unhinted) Update(_ context.Context, fn func(orderqueue.Tx) error) error {
	return s.Store.Update(context.Background(), fn)
}
