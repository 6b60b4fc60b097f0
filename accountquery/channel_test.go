package accountquery_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/orderqueue"
)

func TestSubmittingOneIDTwiceMakesOneQuery(t *testing.T) {
	r, req := newRig(t, accountquery.Config{}), listRequest("aq-1")
	req.Params = json.RawMessage(`{"max_pages":3,"since":"2026-08-01"}`)
	first := r.submit(req)
	req.Params = json.RawMessage(`{ "since": "2026-08-01", "max_pages": 3 }`)
	second := r.submit(req)
	if !first.Created || second.Created || first.Seq != second.Seq {
		t.Errorf("receipts = %+v and %+v", first, second)
	}
	r.lease("w1", "aq-1")
	r.lease("w1", "")
}

func TestTheSameIDWithOtherContentIsAConflict(t *testing.T) {
	r, req := newRig(t, accountquery.Config{}), listRequest("aq-1")
	req.Params = json.RawMessage(`{"n":9007199254740993}`)
	r.submit(req)
	for field, change := range map[string]func(*accountquery.Request){
		"site":    func(req *accountquery.Request) { req.Site = "other" },
		"kind":    func(req *accountquery.Request) { req.Kind = accountquery.KindOrderDetail },
		"account": func(req *accountquery.Request) { req.Account = "main" },
		"params":  func(req *accountquery.Request) { req.Params = json.RawMessage(`{"n":9007199254740992}`) },
	} {
		other := req
		change(&other)
		_, err := r.Submit(t.Context(), other)
		wantError(t, err, accountquery.ErrConflict, field+" differs")
	}
}

func TestAnUnknownKindIsRefusedAtSubmit(t *testing.T) {
	req := accountquery.Request{ID: "aq-1", Site: "shop", Kind: "points"}
	r := newRig(t, accountquery.Config{})
	_, err := r.Submit(t.Context(), req)
	wantError(t, err, accountquery.ErrInvalid, `kind: "points" is not one of [order_list order_detail item_detail]`)
	r.lease("w1", "")

	r = newRig(t, accountquery.Config{Kinds: append(accountquery.DefaultKinds(), "points")})
	r.submit(req)
	r.lease("w1", "aq-1")
}

func TestAnOrderIsLeasedWhileAQueryIsInFlight(t *testing.T) {
	r := newRig(t, accountquery.Config{})
	queue, err := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{})
	if err != nil {
		t.Fatal(err)
	}
	r.submit(listRequest("aq-1"))
	r.lease("w1", "aq-1")
	if workers, err := queue.Workers(t.Context()); err != nil || len(workers) != 0 {
		t.Errorf("a query's lease was a heartbeat: %v, %v", workers, err)
	}
	if _, err := queue.Submit(t.Context(), orderqueue.Request{Site: "shop", Intent: json.RawMessage(`{}`)}); err != nil {
		t.Fatal(err)
	}
	if lease, err := queue.Lease(t.Context(), orderqueue.LeaseRequest{WorkerID: "w1"}); lease == nil || err != nil {
		t.Errorf("the order's lease = %v, %v", lease, err)
	}
	r.submit(listRequest("aq-2"))
	r.lease("w1", "aq-2")
}

func TestSeveralQueriesAreInFlightAtOnce(t *testing.T) {
	r := newRig(t, accountquery.Config{})
	for _, id := range []string{"c", "a", "b"} {
		r.submit(listRequest(id))
	}
	r.lease("w1", "c")
	r.lease("w1", "a")
	r.lease("w2", "b")
}

func TestAQueryWhoseLeaseRunsOutIsQueuedAgainWithTheNextAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, accountquery.Config{})
		r.submit(listRequest("aq-1"))
		first := r.lease("w1", "aq-1")
		time.Sleep(3*time.Minute - time.Microsecond)
		r.lease("w2", "")
		time.Sleep(time.Microsecond)
		r.wantStatus("aq-1", accountquery.StatusQueued)
		if second := r.lease("w2", "aq-1"); first.Attempt != 1 || second.Attempt != 2 || second.TTL() != 3*time.Minute {
			t.Errorf("leases = %+v and %+v", first, second)
		}
	})
}

func TestAQueryFailsWhenItsAttemptsAreUsedUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, accountquery.Config{})
		r.submit(listRequest("aq-1"))
		for range 3 {
			time.Sleep(3 * time.Minute)
			r.lease("w1", "aq-1")
		}
		time.Sleep(time.Hour) // past the TTL too, but the last lease ended first
		r.lease("w1", "")
		if q := r.wantStatus("aq-1", accountquery.StatusFailed); q.Attempts != 3 || q.ErrorCode != 5110 || q.ErrorMessage == "" {
			t.Errorf("query = %+v", q)
		}
	})
}

func TestAQueryPastItsTTLExpiresAndIsNeverLeased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, accountquery.Config{})
		r.submit(listRequest("held"))
		r.submit(listRequest("waiting"))
		time.Sleep(14 * time.Minute)
		if lease := r.lease("w1", "held"); lease.TTL() != time.Minute {
			t.Errorf("the lease lasts %s, want the query's last minute", lease.TTL())
		}
		time.Sleep(time.Minute)
		wantError(t, r.Answer(t.Context(), success("held", "w1", `{}`)), accountquery.ErrLeaseLost, "expired")
		r.lease("w1", "")
		r.wantStatus("waiting", accountquery.StatusExpired)
	})
}

func TestALateResultIsRefusedAndOverwritesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, accountquery.Config{})
		r.submit(listRequest("aq-1"))
		r.lease("w1", "aq-1")
		late := success("aq-1", "w1", `"old"`)
		time.Sleep(3 * time.Minute)
		wantError(t, r.Answer(t.Context(), late), accountquery.ErrLeaseLost, "is queued")
		r.lease("w2", "aq-1")
		wantError(t, r.Answer(t.Context(), late), accountquery.ErrLeaseLost, "another worker")

		time.Sleep(3 * time.Minute)
		r.lease("w1", "aq-1")
		late.Attempt = 1
		wantError(t, r.Answer(t.Context(), late), accountquery.ErrLeaseLost, "attempt 3, not 1")
		r.answer(success("aq-1", "w1", `"new"`))
		wantError(t, r.Answer(t.Context(), success("aq-1", "w1", `"again"`)), accountquery.ErrLeaseLost, "is succeeded")
		if q := r.wantStatus("aq-1", accountquery.StatusSucceeded); string(q.Result) != `"new"` {
			t.Errorf("result = %s", q.Result)
		}
	})
}

func TestEndedQueriesAreDeletedAfterTheirRetentionAndOpenOnesAreNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, accountquery.Config{Retention: time.Minute}).run()
		for _, id := range []string{"done", "held", "waiting"} {
			r.submit(listRequest(id))
		}
		r.lease("w1", "done")
		r.lease("w1", "held")
		r.answer(success("done", "w1", `{}`))
		time.Sleep(59 * time.Second)
		r.wantStatus("done", accountquery.StatusSucceeded)
		time.Sleep(20 * time.Second)
		_, err := r.Get(t.Context(), "done")
		wantError(t, err, accountquery.ErrNotFound, "retention")
		r.wantStatus("held", accountquery.StatusLeased)
		r.wantStatus("waiting", accountquery.StatusQueued)
	})
}

func TestAQueryGoesOnlyToAWorkerThatFitsIt(t *testing.T) {
	r, req := newRig(t, accountquery.Config{}), listRequest("")
	req.Account = "main"
	first, second := r.submit(req).ID, r.submit(req).ID
	r.lease("w1", "")
	r.leaseAs(accountquery.LeaseRequest{WorkerID: "w1", Account: "spare"}, "")
	r.leaseAs(accountquery.LeaseRequest{WorkerID: "w1", Account: "main", Site: "other"}, "")
	r.leaseAs(accountquery.LeaseRequest{WorkerID: "w1", Account: "main", Kinds: []accountquery.Kind{"points"}}, "")
	r.submit(listRequest("anyone"))
	r.leaseAs(accountquery.LeaseRequest{WorkerID: "w1", Account: "spare"}, "anyone")
	r.leaseAs(accountquery.LeaseRequest{WorkerID: "w1", Account: "main", Site: "shop"}, first)
	r.leaseAs(accountquery.LeaseRequest{WorkerID: "w1", Account: accountquery.AnyAccount}, second)
}

func TestAListIsNewestFirstAndLeavesResultsOut(t *testing.T) {
	r := newRig(t, accountquery.Config{})
	for i := range 510 {
		r.submit(listRequest(fmt.Sprint("aq-", i)))
	}
	r.lease("w1", "aq-0")
	r.answer(success("aq-0", "w1", `{"address":"private"}`))
	for _, c := range []struct {
		filter       accountquery.Filter
		first        string
		items, total int
	}{
		{accountquery.Filter{}, "aq-509", 50, 510},
		{accountquery.Filter{Limit: 9999, Offset: 2, Kind: accountquery.KindOrderList}, "aq-507", 500, 510},
		{accountquery.Filter{Status: accountquery.StatusSucceeded, Site: "shop"}, "aq-0", 1, 1},
	} {
		page, err := r.List(t.Context(), c.filter)
		if err != nil || len(page.Items) != c.items || page.Total != c.total || page.Items[0].ID != c.first || page.Items[0].Result != nil {
			t.Errorf("List(%+v) = %d of %d, %v", c.filter, len(page.Items), page.Total, err)
		}
	}
	_, err := r.List(t.Context(), accountquery.Filter{Status: "done"})
	wantError(t, err, accountquery.ErrInvalid, "status:")
}

func TestABadSubmitNamesItsFieldAndStoresNothing(t *testing.T) {
	r := newRig(t, accountquery.Config{})
	for want, change := range map[string]func(*accountquery.Request){
		"query_id: may hold":     func(req *accountquery.Request) { req.ID = "a/b" },
		"is reserved":            func(req *accountquery.Request) { req.ID = "lease" },
		"site: is required":      func(req *accountquery.Request) { req.Site = "" },
		"account: holds a NUL":   func(req *accountquery.Request) { req.Account = "a\x00" },
		"is for workers":         func(req *accountquery.Request) { req.Account = "*" },
		"params: must be a JSON": func(req *accountquery.Request) { req.Params = json.RawMessage(` [1]`) },
		"params: ":               func(req *accountquery.Request) { req.Params = json.RawMessage(`{"a":1,"a":2}`) },
	} {
		req := listRequest("aq-1")
		change(&req)
		_, err := r.Submit(t.Context(), req)
		wantError(t, err, accountquery.ErrInvalid, want)
	}
	req := listRequest("aq-1")
	req.Params = json.RawMessage(`{"a":"` + strings.Repeat("x", 64<<10) + `"}`)
	_, err := r.Submit(t.Context(), req)
	wantError(t, err, accountquery.ErrTooLarge, "params:")
	r.leaseAs(accountquery.LeaseRequest{WorkerID: "w1", Account: "*"}, "")
}

func TestARefusedResultLeavesTheLeaseForAFailure(t *testing.T) {
	r := newRig(t, accountquery.Config{MaxResultBytes: 10})
	r.submit(listRequest("aq-1"))
	r.lease("w1", "aq-1")
	wantError(t, r.Answer(t.Context(), success("aq-1", "w1", `"123456789"`)), accountquery.ErrTooLarge, "11 bytes")
	wantError(t, r.Answer(t.Context(), success("aq-1", "w1", `{"a":`)), accountquery.ErrInvalid, "result:")

	r.answer(accountquery.Answer{
		QueryID: "aq-1", WorkerID: "w1", Result: json.RawMessage("[ \"a\xff\" ,  1 ]"),
		ErrorCode: 5111, ErrorMessage: "\x00\xff" + strings.Repeat("注", 5000),
	})
	q := r.wantStatus("aq-1", accountquery.StatusFailed)
	if q.ErrorCode != 5111 || len(q.ErrorMessage) > 4096 || !utf8.ValidString(q.ErrorMessage) ||
		!strings.HasPrefix(q.ErrorMessage, "\uFFFD\uFFFD注") || string(q.Result) != "[\"a\uFFFD\",1]" {
		t.Errorf("code %d, result %s, message %.20q", q.ErrorCode, q.Result, q.ErrorMessage)
	}
}

func TestAResultNestsNoDeeperThanAnyOtherJSON(t *testing.T) {
	r := newRig(t, accountquery.Config{})
	r.submit(listRequest("aq-1"))
	r.lease("w1", "aq-1")
	nested := func(depth int) accountquery.Answer {
		return success("aq-1", "w1", strings.Repeat("[", depth)+strings.Repeat("]", depth))
	}
	wantError(t, r.Answer(t.Context(), nested(33)), accountquery.ErrInvalid, "result: is nested too deep")
	r.answer(nested(32))
	r.wantStatus("aq-1", accountquery.StatusSucceeded)
}

func TestNewNamesTheBadField(t *testing.T) {
	for field, cfg := range map[string]accountquery.Config{
		"Config.LeaseTTL": {LeaseTTL: -1}, "Config.MaxWaiting": {MaxWaiting: -1}, "Config.Kinds": {Kinds: []accountquery.Kind{"a b"}},
	} {
		if _, err := accountquery.New(accountquery.NewMemoryStore(), cfg); err == nil || !strings.Contains(err.Error(), field) {
			t.Errorf("New: %v, want %s", err, field)
		}
	}
}
