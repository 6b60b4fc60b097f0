package ordersql_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/orderonce/orderonce/internal/rig/pgtest"
	"github.com/orderonce/orderonce/internal/storehint"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
)

// watched calls missed after each update that ran on a wrong guess.
type watched struct {
	*ordersql.Store
	missed func()
}

func (s *watched) Update(ctx context.Context, fn func(orderqueue.Tx) error) error {
	err := s.Store.Update(ctx, fn)
	if errors.Is(err, storehint.ErrOutdated) {
		s.missed()
	}
	return err
}

func TestABusyWriterMakesOneRoundTripForEachCommit(t *testing.T) {
	t.Parallel()
	relay, url := pgtest.StartRelay(t, pgtest.URL(t))
	store := openPostgres(t, url).GuessAlways()
	q, fewest := newQueue(store), 1000
	for round := range 5 { // some also prepare statements, or meet a reading of the clock
		id, before := fmt.Sprint("t", round), relay.RoundTrips()
		submit(t, q, id)
		claim := lease(t, q, id)
		must(q.Permit(t.Context(), orderqueue.PermitRequest{Claim: claim, RequestID: "r"}))
		must(q.Report(t.Context(), paid(claim)))
		fewest = min(fewest, relay.RoundTrips()-before)
	}
	if fewest != 4 {
		t.Errorf("a submit, a lease, a permit and a report took %d round trips", fewest)
	}
	checkCounts(t, store)
}

func TestAWrongGuessChangesNoAnswer(t *testing.T) {
	t.Parallel()
	// Each case starts with the task "done" ended, and "held" leased.
	type scene struct {
		q, other *orderqueue.Queue
		store    *watched
		held     orderqueue.Claim
	}
	for name, test := range map[string]func(*testing.T, scene){
		"another gateway has granted the permit": func(t *testing.T, s scene) {
			must(s.other.Permit(t.Context(), orderqueue.PermitRequest{Claim: s.held, RequestID: "first"}))
			_, err := s.q.Permit(t.Context(), orderqueue.PermitRequest{Claim: s.held, RequestID: "second"})
			if !errors.Is(err, orderqueue.ErrPermitRefused) {
				t.Errorf("the second permit got %v", err)
			}
		},
		"another gateway has cancelled": func(t *testing.T, s scene) {
			must(s.other.Cancel(t.Context(), "held"))
			_, err := s.q.Permit(t.Context(), orderqueue.PermitRequest{Claim: s.held, RequestID: "r"})
			if !errors.Is(err, orderqueue.ErrPermitRefused) {
				t.Errorf("the permit got %v", err)
			}
		},
		"another gateway has ended the cause of a refusal": func(t *testing.T, s scene) {
			must(s.q.Lease(t.Context(), orderqueue.LeaseRequest{WorkerID: "w2", Account: "a"}))
			second := orderqueue.LeaseRequest{WorkerID: "w2", Account: "b"}
			if _, err := s.q.Lease(t.Context(), second); !errors.Is(err, orderqueue.ErrConflict) {
				t.Errorf("a second account got %v", err)
			}
			check(t, s.other.SignOff(t.Context(), "w2"))
			must(s.q.Lease(t.Context(), second))
		},
		"another gateway has submitted": func(t *testing.T, s scene) {
			must(s.q.Report(t.Context(), paid(s.held)))
			submit(t, s.other, "next")
			lease(t, s.q, "next")
		},
		"a caller's transaction has submitted": func(t *testing.T, s scene) {
			must(s.q.Report(t.Context(), paid(s.held)))
			check(t, submitOpen(t, s.store.Store, s.other, "next").Commit())
			lease(t, s.q, "next")
		},
		"the id has a task": func(t *testing.T, s scene) {
			if got := must(s.q.Submit(t.Context(), request("done"))); got.Created || got.Status != orderqueue.StatusSucceeded {
				t.Errorf("the repeat got %+v", got)
			}
		},
		"an open transaction has the id": func(t *testing.T, s scene) {
			tx, count := submitOpen(t, s.store.Store, s.other, "next"), s.store.missed
			s.store.missed = func() { count(); check(t, tx.Commit()) }
			if must(s.q.Submit(t.Context(), request("next"))).Created {
				t.Error("the id made a second task")
			}
		},
		"the claim was used": func(t *testing.T, s scene) {
			must(s.q.Report(t.Context(), paid(s.held)))
			submit(t, s.q, "next")
			got, err := s.q.Lease(t.Context(), orderqueue.LeaseRequest{WorkerID: "w1", ClaimID: "claim-done"})
			if !errors.Is(err, orderqueue.ErrLeaseLost) {
				t.Errorf("the old claim got %+v, %v", got, err)
			}
		},
		"an alert lasts": func(t *testing.T, s scene) {
			alert := orderqueue.Notice{Kind: orderqueue.AlertOrphanOrder, Subject: "order-held", Message: "Whose is it?"}
			must(s.q.Raise(t.Context(), alert))
			must(s.q.Renew(t.Context(), s.held))
			must(s.q.Report(t.Context(), paid(s.held)))
			if open := must(s.q.Alerts(t.Context(), orderqueue.AlertFilter{})); open.Total != 0 {
				t.Errorf("the report left %+v", open.Items)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url, misses := pgtest.URL(t), 0
			store := &watched{openPostgres(t, url).GuessAlways(), func() { misses++ }}
			q := newQueue(store)
			submit(t, q, "done")
			must(q.Report(t.Context(), paid(lease(t, q, "done"))))
			submit(t, q, "held")
			test(t, scene{q, newQueue(openPostgres(t, url)), store, lease(t, q, "held")})
			if misses != 1 {
				t.Errorf("%d guesses were wrong, want 1", misses)
			}
			checkCounts(t, store.Store)
		})
	}
}

func TestBatchesThatGuessSeeWhatTheMemoryStoreSees(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	stores, model := []*ordersql.Store{openPostgres(t, url).GuessAlways(), openPostgres(t, url).GuessAlways()}, orderqueue.NewMemoryStore()
	run := func(store orderqueue.Store, hint storehint.Hint, seed uint64) string {
		var seen []string
		fn := func(tx orderqueue.Tx) (err error) { seen, err = shuffle(tx, seed); return err }
		err := store.Update(storehint.With(t.Context(), &hint), fn)
		if errors.Is(err, storehint.ErrOutdated) {
			err = store.Update(t.Context(), fn)
		}
		return fmt.Sprint(seen, err == nil)
	}
	for seed := range uint64(150) {
		hint := storehint.Hint{Repeatable: true, Leases: 1, Accounts: [][]string{nil, {"", "a"}, {"b"}}[seed/7%3]}
		if diff := cmp.Diff(run(model, hint, seed), run(stores[seed/25%2], hint, seed)); diff != "" {
			t.Fatalf("seed %d:\n%s", seed, diff)
		}
	}
	checkCounts(t, stores[0])
}
