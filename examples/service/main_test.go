package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
)

const token = "a-token-for-the-tests"

func TestTheProgramShowsACommitARepeatAndARollback(t *testing.T) {
	var out strings.Builder
	must(t, run(t.Context(), &out))
	want := `w1 withdraws 3000 yen: HTTP 202, 2000 yen are left, and the task is queued
w1 withdraws 3000 yen: HTTP 202, 2000 yen are left, and the task is queued
w2 withdraws 3000 yen: HTTP 402, 2000 yen are left, and there is no task
`
	if out.String() != want {
		t.Errorf("the program printed:\n%s\nwant:\n%s", &out, want)
	}
}

func TestARollbackLeavesNoTaskAndNoEventAndFreesTheID(t *testing.T) {
	s, _ := start(t)
	if err := s.withdraw(t.Context(), "w1", "wallet-1", 5001); !errors.Is(err, errNoFunds) {
		t.Fatalf("got %v, want %v", err, errNoFunds)
	}
	wantBooks(t, s, 5000, 0)
	events, err := s.queue.Events(t.Context(), orderqueue.EventFilter{})
	if err != nil || len(events.Items) != 0 {
		t.Errorf("the log holds %+v (%v), want nothing", events.Items, err)
	}
	must(t, s.withdraw(t.Context(), "w1", "wallet-1", 5000))
	wantBooks(t, s, 0, 1)
}

func TestConcurrentWithdrawalsMakeOneTaskForEachDebit(t *testing.T) {
	s, _ := start(t)
	var callers sync.WaitGroup
	for i := range 16 {
		callers.Go(func() {
			err := s.withdraw(t.Context(), fmt.Sprint("w", i/2), "wallet-1", 1000)
			if err != nil && !errors.Is(err, errNoFunds) {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	wantBooks(t, s, 0, 5)
}

func TestARefusedRequestChangesNothing(t *testing.T) {
	s, url := start(t)
	must(t, s.withdraw(t.Context(), "w1", "wallet-1", 1000))
	for _, c := range []struct {
		id, body string
		want     int
	}{
		{"w1", `{"yen": 2000}`, http.StatusConflict},
		{"w2", `{"yen": -1}`, http.StatusBadRequest},
		{"w!", `{"yen": 1000}`, http.StatusBadRequest},
	} {
		if status, err := put(t.Context(), url+"/wallets/wallet-1/withdrawals/"+c.id, c.body); status != c.want {
			t.Errorf("%s %s: got %d (%v), want %d", c.id, c.body, status, err, c.want)
		}
	}
	wantBooks(t, s, 4000, 1)
}

func TestOnlyAWorkerWithTheTokenLeasesUnderThePrefix(t *testing.T) {
	s, url := start(t)
	must(t, s.withdraw(t.Context(), "w1", "wallet-1", 1000))
	lease := func(token string) (*orderqueue.Lease, error) {
		client, err := orderhttp.NewClient(orderhttp.ClientConfig{URL: url + "/queue", Token: token})
		must(t, err)
		defer client.Close()
		return client.Lease(t.Context(), orderqueue.LeaseRequest{WorkerID: "payer", ClaimID: "claim-1", Account: orderqueue.AnyAccount})
	}
	if _, err := lease("some-other-long-token"); !errors.Is(err, orderqueue.ErrUnauthorized) {
		t.Errorf("with a wrong token: got %v, want %v", err, orderqueue.ErrUnauthorized)
	}
	if got, err := lease(token); got == nil || got.ID != "w1" {
		t.Errorf("with the token: got %+v (%v), want w1", got, err)
	}
}

// start serves a service with 5,000 yen in wallet-1.
func start(t *testing.T) (s *service, url string) {
	t.Helper()
	s, err := openService(t.Context(), filepath.Join(t.TempDir(), "app.db"))
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	must(t, s.openWallet(t.Context(), "wallet-1", 5000))
	handler, err := s.handler(token)
	must(t, err)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return s, server.URL
}

func wantBooks(t *testing.T, s *service, yen int64, tasks int) {
	t.Helper()
	left, err := s.balance(t.Context(), "wallet-1")
	must(t, err)
	page, err := s.queue.List(t.Context(), orderqueue.Filter{})
	must(t, err)
	if left != yen || page.Total != tasks {
		t.Errorf("got %d yen and %d tasks, want %d and %d", left, page.Total, yen, tasks)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
