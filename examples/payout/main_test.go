package main

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

func TestTheProgramSettlesEveryDoubt(t *testing.T) {
	var out strings.Builder
	must(t, run(t.Context(), &out))
	want := `payout-1: succeeded; transfers at the bank: 1
payout-2: failed; transfers at the bank: 0
payout-3: needs_human: it may have taken effect: the bank did not answer
payout-3: a person reads the statement, and decides: ordered
payout-3: succeeded; transfers at the bank: 1
payout-4: needs_human: it may have taken effect: the bank did not answer
payout-4: a person reads the statement, and decides: not_ordered
payout-4: succeeded; transfers at the bank: 1
`
	if out.String() != want {
		t.Errorf("the program printed:\n%s\nwant:\n%s", &out, want)
	}
}

func TestAnErrorOrAPanicInsideOnceNeverPaysTwice(t *testing.T) {
	for name, m := range map[string]mishap{"error": losesAnswer, "panic": panicsAfterPaying} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := start(t, m)
				d.submit(`{"yen": 5000}`)
				task := d.want(orderqueue.StatusNeedsHuman, 1)

				// Time, a repeated submit and a retry all leave it as it is.
				time.Sleep(time.Hour)
				d.submit(`{"yen": 5000}`)
				_, err := d.queue.Resolve(t.Context(), orderqueue.Resolution{
					TaskID: task.ID, LeaseCount: task.LeaseCount, Decision: orderqueue.DecisionRetry, Actor: "desk", Note: "try again",
				})
				if !errors.Is(err, orderqueue.ErrNotAllowed) {
					t.Errorf("a retry: got %v, want %v", err, orderqueue.ErrNotAllowed)
				}
				d.want(orderqueue.StatusNeedsHuman, 1)

				_, err = decide(t.Context(), d.queue, d.bank, task)
				must(t, err)
				if task = d.want(orderqueue.StatusSucceeded, 1); task.SiteOrderID != "T-1" {
					t.Errorf("the reference is %q, want T-1", task.SiteOrderID)
				}
			})
		})
	}
}

func TestALostRequestIsPaidAfterAReleaseAndNotBeforeTheSettleTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := start(t, losesRequest)
		d.submit(`{"yen": 5000}`)
		task := d.want(orderqueue.StatusNeedsHuman, 0)
		if _, err := decide(t.Context(), d.queue, d.bank, task); !errors.Is(err, orderqueue.ErrNotAllowed) {
			t.Errorf("an early release: got %v, want %v", err, orderqueue.ErrNotAllowed)
		}

		time.Sleep(15 * time.Minute)
		d.want(orderqueue.StatusNeedsHuman, 0)
		_, err := decide(t.Context(), d.queue, d.bank, task)
		must(t, err)
		d.want(orderqueue.StatusSucceeded, 1)
	})
}

func TestABadIntentFailsBeforeTheBankIsAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := start(t, none)
		d.submit(`{"yen": "many"}`)
		if task := d.want(orderqueue.StatusFailed, 0); task.MayHaveSubmitted {
			t.Error("the task took its permit")
		}
	})
}

// desk is a queue with a running worker, for one payout. Under synctest an hour takes no time.
type desk struct {
	t     *testing.T
	queue *orderqueue.Queue
	bank  *bank
}

func start(t *testing.T, m mishap) desk {
	queue, err := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{})
	must(t, err)
	d := desk{t, queue, &bank{next: m}}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	for _, serve := range []func(context.Context) error{queue.Run, func(ctx context.Context) error { return work(ctx, queue, d.bank) }} {
		running.Go(func() {
			if err := serve(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	return d
}

func (d desk) submit(intent string) {
	d.t.Helper()
	_, err := d.queue.Submit(d.t.Context(), orderqueue.Request{ID: "p1", Site: "bank", Intent: []byte(intent)})
	must(d.t, err)
}

// want lets the worker do all that it can, and then checks the task and the bank.
func (d desk) want(status orderqueue.Status, transfers int) orderqueue.Task {
	d.t.Helper()
	synctest.Wait()
	task, err := d.queue.Get(d.t.Context(), "p1")
	must(d.t, err)
	if got := len(d.bank.statement("p1")); task.Status != status || got != transfers {
		d.t.Fatalf("got %s with %d transfers, want %s with %d", task.Status, got, status, transfers)
	}
	return task
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
