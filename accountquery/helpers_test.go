package accountquery_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/orderonce/orderonce/accountquery"
)

// rig is a channel whose helpers fail the test on an error.
type rig struct {
	*accountquery.Channel
	t *testing.T
}

func newRig(t *testing.T, cfg accountquery.Config) rig {
	return rigOn(t, accountquery.NewMemoryStore(), cfg)
}

func rigOn(t *testing.T, store accountquery.Store, cfg accountquery.Config) rig {
	t.Helper()
	c, err := accountquery.New(store, cfg)
	if err != nil {
		t.Fatal(err)
	}
	return rig{c, t}
}

// run sweeps until the test ends.
func (r rig) run() rig {
	done := make(chan error)
	go func() { done <- r.Run(r.t.Context()) }()
	r.t.Cleanup(func() {
		if err := <-done; err != nil {
			r.t.Errorf("Run: %v", err)
		}
	})
	return r
}

func listRequest(id string) accountquery.Request {
	return accountquery.Request{ID: id, Site: "shop", Kind: accountquery.KindOrderList}
}

func success(id, workerID, result string) accountquery.Answer {
	return accountquery.Answer{QueryID: id, WorkerID: workerID, Success: true, Result: json.RawMessage(result)}
}

func (r rig) submit(req accountquery.Request) accountquery.Receipt {
	r.t.Helper()
	receipt, err := r.Submit(r.t.Context(), req)
	if err != nil {
		r.t.Fatal(err)
	}
	return receipt
}

// lease wants the query with that id, or none if it is empty.
func (r rig) lease(workerID, want string) *accountquery.Lease {
	r.t.Helper()
	return r.leaseAs(accountquery.LeaseRequest{WorkerID: workerID}, want)
}

func (r rig) leaseAs(req accountquery.LeaseRequest, want string) *accountquery.Lease {
	r.t.Helper()
	lease, err := r.Lease(r.t.Context(), req)
	if err != nil || idOf(lease) != want {
		r.t.Fatalf("Lease(%+v) = %q, %v; want %q", req, idOf(lease), err, want)
	}
	return lease
}

// poll starts a lease call, and gives the id that it gets or its error's text.
func (r rig) poll(ctx context.Context, req accountquery.LeaseRequest) <-chan string {
	got := make(chan string, 1)
	go func() {
		if lease, err := r.Lease(ctx, req); err != nil {
			got <- err.Error()
		} else {
			got <- idOf(lease)
		}
	}()
	return got
}

func idOf(lease *accountquery.Lease) string {
	if lease == nil {
		return ""
	}
	return lease.ID
}

func (r rig) answer(a accountquery.Answer) {
	r.t.Helper()
	if err := r.Answer(r.t.Context(), a); err != nil {
		r.t.Fatal(err)
	}
}

func (r rig) wantStatus(id string, want accountquery.Status) accountquery.Query {
	r.t.Helper()
	q, err := r.Get(r.t.Context(), id)
	if err != nil || q.Status != want {
		r.t.Fatalf("Get(%q) = %s, %v; want %s", id, q.Status, err, want)
	}
	return q
}

func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("error = %v, want %v with %q", err, kind, text)
	}
}
