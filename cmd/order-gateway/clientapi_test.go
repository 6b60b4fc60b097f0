package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/orderonce/orderonce/internal/rig/pgtest"
	"github.com/orderonce/orderonce/orderqueue"
)

// These tests know the client API only as its contract writes it: they use no
// type or constant of package clientapi.

const (
	clientSite = "RAKUTEN_CLIENT_API_SITE=pdd"

	phoneProfile = `{"client":{"name":"办公室-01"},"supported_types":["collect","purchase"],
		"device":{"address":"phone-1:5555","platform":"android","pdd_package":"com.example.shop"},
		"capabilities":{"purchase_mode":"live","schema_versions":[1]}}`
	phonePayload = `{"goods_id":"737","goods_url":"https://shop.example/goods?id=737","options":{"color":"黑色"},"quantity":2,"max_price_cent":4200}`
	phoneBought  = `{"task_version":1,"attempt_id":"a1","result_type":"purchase","completed_at":"2026-08-06T08:03:00Z",
		"purchase":{"mode":"live","order_submitted":true,"payment_attempted":false,"payment_status":"unpaid","match_status":"matched",
		"order_no":"260806-1","ordered_at":"2026-08-06T16:02:00+08:00","total_price_cent":3990}}`
	phoneCollected = `{"task_version":1,"attempt_id":"a2","result_type":"collect","completed_at":"2026-08-06T08:03:00Z",
		"pdd_data":{"goods_id":"737","title":"衬衫","price_granularity":"color","skus":[{"options":{"color":"黑色"},"price_cent":470}]}}`
	phoneUnsure = `{"task_version":1,"attempt_id":"a3","status":"manual_review","diagnostics":{"artifact_ids":["shot-1"]},
		"error":{"code":"AMBIGUOUS_ORDER_MATCH","message":"两个订单","retryable":false,"step":"reconcile_order"},"reported_at":"2026-08-06T08:03:00Z"}`
)

// phone is a client that speaks plain HTTP.
type phone struct {
	t              *testing.T
	url, id, token string
}

// call sends key as both the request id and the idempotency key, and returns the body.
func (p phone) call(method, path, key, body string, status int) string {
	p.t.Helper()
	req := must(http.NewRequestWithContext(p.t.Context(), method, p.url+path, strings.NewReader(body)))
	req.Header = http.Header{
		"Authorization": {"Bearer " + p.token}, "Content-Type": {"application/json"}, "X-Client-Id": {p.id}, "X-Request-Id": {key},
	}
	if strings.HasSuffix(path, "/result") || strings.HasSuffix(path, "/failure") {
		req.Header.Set("Idempotency-Key", key)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		p.t.Fatal(err)
	}
	defer resp.Body.Close()
	answer := string(must(io.ReadAll(resp.Body)))
	if resp.StatusCode != status {
		p.t.Fatalf("%s %s: HTTP %d, want %d: %s", method, path, resp.StatusCode, status, answer)
	}
	return answer
}

func (p phone) claim(requestID, wantType string) (taskID string) {
	p.t.Helper()
	var answer struct{ Task struct{ ID, Type string } }
	body := p.call(http.MethodPost, "/api/v1/client/tasks/claim", requestID, phoneProfile, http.StatusOK)
	if err := json.Unmarshal([]byte(body), &answer); err != nil || answer.Task.Type != wantType {
		p.t.Fatalf("claimed %s, want a %s: %v", body, wantType, err)
	}
	return answer.Task.ID
}

func (p phone) claimNothing(requestID string) {
	p.t.Helper()
	p.call(http.MethodPost, "/api/v1/client/tasks/claim", requestID, phoneProfile, http.StatusNoContent)
}

func (p phone) submit(taskID, route, key, body string, status int) string {
	p.t.Helper()
	return p.call(http.MethodPost, "/api/v1/client/tasks/"+taskID+"/"+route, key, body, status)
}

func (p phone) addPurchase(id string) {
	p.t.Helper()
	p.call(http.MethodPost, "/api/orders", id, fmt.Sprintf(`{"task_id":%q,"site":"pdd","intent":%s}`, id, phonePayload), http.StatusOK)
}

func mentions(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%s is not in %s", want, text)
		}
	}
}

// playClientAPI uses each route of the client API, for the check against the OpenAPI document.
func playClientAPI(t *testing.T, handler http.Handler) {
	server := httptest.NewServer(handler)
	defer server.Close()
	p := phone{t, server.URL, "CLIENT-1", testToken}
	p.call(http.MethodPut, "/api/v1/client/registration", "r0", phoneProfile, http.StatusOK)
	p.addPurchase("cg1")
	id := p.claim("r1", "purchase")
	p.claimNothing("r2")
	p.submit(id, "failure", "k1", phoneUnsure, http.StatusOK)
	p.submit(id, "result", "k1", phoneBought, http.StatusConflict)
	p.submit(id, "result", "k2", phoneBought, http.StatusOK)
}

func TestAClientWrittenFromTheContractWorksAcrossKillsOfTheGateway(t *testing.T) {
	t.Parallel()
	for name, database := range map[string]func(testing.TB) string{"SQLite": func(testing.TB) string { return "" }, "PostgreSQL": pgtest.URL} {
		t.Run(name, func(t *testing.T) {
			const workerToken = "worker-token-0123456789"
			dir, environ := t.TempDir(), []string{clientSite, "RAKUTEN_WORKER_TOKEN=" + workerToken, "RAKUTEN_GATEWAY_DB_URL=" + database(t), "RAKUTEN_LOG_LEVEL=debug"}
			gateway := start(t, dir, environ...)
			p, caller := phone{t, gateway.url, "CLIENT-1", workerToken}, phone{t, gateway.url, "CLIENT-1", testToken}
			restart := func() {
				gateway.kill()
				if log := gateway.logged(); strings.Contains(log, workerToken) || strings.Contains(log, testToken) {
					t.Errorf("a token is in the log:\n%s", log)
				}
				gateway = start(t, dir, environ...)
				p.url, caller.url = gateway.url, gateway.url
			}

			mentions(t, caller.call(http.MethodPut, "/api/v1/client/registration", "r0", phoneProfile, http.StatusUnauthorized), `"code":"UNAUTHORIZED"`)
			mentions(t, p.call(http.MethodPut, "/api/v1/client/registration", "r0", phoneProfile, http.StatusOK), `"registered":true`, `"client_id":"CLIENT-1"`)
			mentions(t, caller.call(http.MethodGet, "/api/workers", "r0", "", http.StatusOK), "办公室-01", "phone-1:5555")
			p.claimNothing("r1")

			caller.addPurchase("same")
			caller.addPurchase("second")
			caller.call(http.MethodPost, "/api/account/queries", "r0", `{"query_id":"same","site":"pdd","kind":"collect","params":{"goods_id":"737"}}`, http.StatusOK)
			if id := p.claim("r2", "purchase"); id != "same" {
				t.Fatalf("a purchase keeps its task_id, and this is %s", id)
			}
			collect := p.claim("r3", "collect")
			restart()
			if p.claim("r2", "purchase") != "same" || p.claim("r3", "collect") != collect || collect == "same" {
				t.Fatalf("a repeated claim got another task, or the collect %s has the purchase's id", collect)
			}
			receipt := p.submit("same", "result", "same:a1:result-v1", phoneBought, http.StatusOK)
			p.submit(collect, "result", collect+":a2:result-v1", phoneCollected, http.StatusOK)
			restart()
			if again := p.submit("same", "result", "same:a1:result-v1", phoneBought, http.StatusOK); again != receipt {
				t.Errorf("the receipt was %s, and is now %s", receipt, again)
			}
			mentions(t, p.submit("same", "result", "same:a1:result-v1", strings.Replace(phoneBought, "3990", "3991", 1), http.StatusConflict), "IDEMPOTENCY_CONFLICT")
			mentions(t, caller.call(http.MethodGet, "/api/orders/same", "r0", "", http.StatusOK),
				`"status":"succeeded"`, `"known_state":"awaiting_payment"`, `"site_order_id":"260806-1"`, `"payable":{"minor":3990,"currency":"CNY"}`, `"payable_yen":null`)
			mentions(t, caller.call(http.MethodGet, "/api/account/queries/same", "r0", "", http.StatusOK), `"status":"succeeded"`, "衬衫")

			p.claimNothing("r2")
			mentions(t, p.submit(p.claim("r4", "purchase"), "failure", "second:a3:failure-v1", phoneUnsure, http.StatusOK), `"task_status":"needs_human"`)
			p.claimNothing("r5")
		})
	}
}

func TestOnlyAClientsLeaseIsLong(t *testing.T) {
	now := time.Now().Truncate(time.Second)
	g := assembled(t, func() time.Time { return now }, clientSite, "RAKUTEN_SERIAL_SCOPE=site", "RAKUTEN_CLIENT_API_LEASE_SECONDS=1200")
	server := httptest.NewServer(g)
	defer server.Close()
	p := phone{t, server.URL, "CLIENT-1", testToken}
	p.addPurchase("cg1")
	must(g.Queue.Submit(t.Context(), order("t1")))
	p.claim("r1", "purchase")
	must(g.Queue.Lease(t.Context(), orderqueue.LeaseRequest{WorkerID: "w1", ClaimID: "c1"}))
	for id, want := range map[string]time.Duration{"cg1": 20 * time.Minute, "t1": 5 * time.Minute} {
		if got := must(g.Queue.Get(t.Context(), id)).LeaseExpiresAt.Sub(now); got != want {
			t.Errorf("the lease of %s lasts %v, want %v", id, got, want)
		}
	}
}

func TestWithoutItsSiteThereIsNoClientAPI(t *testing.T) {
	server := httptest.NewServer(assembled(t, time.Now))
	defer server.Close()
	p := phone{t, server.URL, "CLIENT-1", testToken}
	p.call(http.MethodPost, "/api/v1/client/tasks/claim", "r1", phoneProfile, http.StatusNotFound)
	p.call(http.MethodPost, "/api/account/queries", "r2", `{"site":"pdd","kind":"collect"}`, http.StatusUnprocessableEntity)

	err := readAll("RAKUTEN_API_TOKEN="+testToken, "RAKUTEN_CLIENT_API_SITE="+strings.Repeat("x", 129)).Err()
	mentions(t, fmt.Sprint(err), "RAKUTEN_CLIENT_API_SITE: must be a site's name")
}
