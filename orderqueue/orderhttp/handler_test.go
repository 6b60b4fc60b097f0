package orderhttp_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
)

func TestAWorkerThatKnowsNothingOfClaimsOrPermitsCanBuy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, orderqueue.Config{})
		r.want("POST /api/orders", orderText("po-1"), `{"task_id":"po-1","status":"queued","created":true}`)
		r.want("POST /api/orders", orderText("po-1"), `{"created":false}`)
		r.want("GET /api/orders/lease?worker_id=w1&site=shop", "",
			`{"task_id":"po-1","intent":{"item":1},"lease_count":1,"known_state":null,"lease_expires_at":"2000-01-01T00:05:00Z","lease_ttl_seconds":300}`)
		r.want("POST /api/orders/po-1/renew?worker_id=w1", "", `{"cancel_requested":false}`)
		r.refused("POST /api/orders/po-1/renew", `{"worker_id":"w2"}`, 409, 6002, "")
		r.want("POST /api/orders/po-1/report",
			`{"worker_id":"w1","state":"ordered","payable_yen":12800,"pay_deadline":"2026-07-30T23:59:00+09:00","detail":null,"terminal":false,"new":1}`,
			`{"status":"running","late":false}`)

		time.Sleep(leaseTTL)
		r.want("GET /api/orders/po-1", "", `{"status":"stale","pay_deadline":"2026-07-30T14:59:00Z"}`)
		r.want("POST /api/orders/po-1/reclaim?worker_id=w1", "", `{"lease_count":2,"known_state":"ordered"}`)
		r.want("POST /api/orders/po-1/report?worker_id=w1", `{"state":"paid","terminal":true}`, `{"status":"succeeded"}`)
		r.refused("POST /api/orders/po-1/reclaim?worker_id=w1", "", 409, 6003, "")
		r.refused("GET /api/orders/po-2", "", 404, 6001, "po-2")
		r.want("GET /api/orders?status=&site=&limit=&offset=", "", `{"total":1}`)
		r.want("GET /api/orders?status=queued,stale", "", `{"items":[],"total":0}`)
	})
}

func TestALeaseWaitsThirtySecondsByDefaultAndNeverPastTheMaximum(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, orderqueue.Config{})
		for query, want := range map[string]time.Duration{"": 30 * time.Second, "0": 0, "1.5": 1500 * time.Millisecond, "99999999999999": time.Minute} {
			start := time.Now()
			got := r.want("GET /api/orders/lease?worker_id=w1&wait="+query, "", "{}")
			if waited := time.Since(start); waited != want || !strings.Contains(got.text, `"data":null`) {
				t.Errorf("wait=%s: after %v came %s", query, waited, got.text)
			}
		}
	})
}

func TestEmptyFieldsArePresentInAnswers(t *testing.T) {
	r := newRig(t, orderqueue.Config{})
	r.want("GET /health", "", `{"status":"ok","queued":0,"alerts":[],"active":[],"workers":[],"pauses":[]}`)
	r.want("GET /api/events?after=7", "", `{"items":[],"next":7}`)
	r.want("GET /api/workers", "", `{"items":[],"total":0}`)
	r.want("POST /api/pause", "", `{"account":null,"paused":true}`)
	if got := r.want("GET /api/events", "", `{"next":1}`); !strings.Contains(got.text, `"task_id":null`) {
		t.Errorf("an event without a task: %s", got.text)
	}
	r.want("POST /api/resume", "{}", `{"paused":false}`)
	r.want("POST /api/orders", orderText("t"), `{"lease_owner":null,"lease_expires_at":null,"metadata":{},"settlement":null}`)
	r.want("POST /api/orders/lease", `{"worker_id":"w","claim_id":"c"}`,
		`{"mode":"live","round":0,"releases":0,"may_have_submitted":false,"permit_granted_at":null,"approved_total_yen":null,"known_state":null}`)
	r.want("GET /api/orders/t", "", `{"known_state":null,"site_order_id":null,"payable_yen":null,"error_code":null,"waiting_for":null,"reports":[]}`)
}

func TestABadSubmitIsRefusedWithItsFieldAndStoresNothing(t *testing.T) {
	r := newRig(t, orderqueue.Config{})
	with := func(field string) string { return `{"site":"shop","intent":{},` + field + `}` }
	intent := func(text string) string { return `{"site":"shop","intent":` + text + `}` }
	for body, field := range map[string]string{
		``:                                       "site",
		`{"site":"shop"}`:                        "intent",
		`{"site":"shop","intent":{}`:             "body",
		with(`"taskId":"a"`):                     "taskId",
		with(`"Task_ID":"a"`):                    "Task_ID",
		with(`"dry_run":true`):                   "dry_run",
		with(`"site":"other"`):                   "site",
		with(`"task_id":""`):                     "task_id",
		with(`"task_id":"lease"`):                "task_id",
		with(`"task_id":"a/report"`):             "task_id",
		with(`"task_id":42`):                     "task_id",
		with(`"mode":""`):                        "mode",
		with(`"mode":"dryrun"`):                  "mode",
		with(`"priority":"high"`):                "priority",
		with(`"priority":4294967296`):            "priority",
		with(`"expires_at":"tomorrow"`):          "expires_at",
		with(`"metadata":{"a":1}`):               "metadata",
		with(`"metadata":{"a":"1","a":"2"}`):     "metadata",
		with(`"account":"a\u0000"`):              "account",
		with(`"settle_currency":"USD"`):          "settle_currency",
		intent(`"text"`):                         "intent",
		intent(`{"quantity":1,"quantity":9}`):    "intent",
		intent("{\"note\":\"\xff\"}"):            "intent",
		intent(`{"a":` + nested(32, "1") + `}`):  "intent",
		intent(`{"a":` + nested(2e4, "1") + `}`): "intent",
	} {
		r.refused("POST /api/orders", body, 422, 1002, field+": ")
	}
	r.refused("POST /api/orders?dry_run=1", intent("{}"), 422, 1002, "dry_run: ")
	r.refused("POST /api/orders", intent(`{"a":"`+strings.Repeat("x", 64<<10)+`"}`), 413, 1005, "intent: ")
	r.refused("POST /api/orders", intent("{}")+strings.Repeat(" ", 256<<10), 413, 1005, "body: ")
	if n := r.tasks(); n != 0 {
		t.Errorf("%d tasks were stored", n)
	}
}

func nested(depth int, value string) string {
	return strings.Repeat("[", depth) + value + strings.Repeat("]", depth)
}

func TestOtherBadInputIsRefusedWithItsField(t *testing.T) {
	r := newRig(t, orderqueue.Config{})
	r.want("POST /api/orders", orderText("t"), "{}")
	for _, c := range []struct{ line, body, field string }{
		{"GET /api/orders/lease", "", "worker_id"},
		{"GET /api/orders/lease?worker_id=w&wait=soon", "", "wait"},
		{"POST /api/orders/lease?worker_id=a", `{"worker_id":"b"}`, "worker_id"},
		{"GET /api/orders?status=done", "", "status"},
		{"GET /api/orders?limit=-1", "", "limit"},
		{"GET /api/orders?created_since=2026-07-01", "", "created_since"},
		{"GET /api/orders/a%00b", "", "task_id"},
		{"GET /api/events?after=x", "", "after"},
		{"POST /api/orders/t/permit", `{"worker_id":"w","claim_id":"c"}`, "request_id"},
		{"POST /api/orders/t/report", `{"worker_id":"w","state":"paid","task_id":"other"}`, "task_id"},
		{"POST /api/orders/t/report", `{"worker_id":"w","state":"paid","payable_yen":12.5}`, "payable_yen"},
		{"POST /api/orders/t/report", `{"worker_id":"w","state":"paid","result":` + nested(33, "") + `}`, "result"},
		{"POST /api/orders/t/resolve", `{"decision":"retry","actor":"ops","note":"n"}`, "lease_count"},
		{"POST /api/orders/t/resolve", `{"decision":"retry","actor":"ops","note":"n","lease_count":null}`, "lease_count"},
		{"POST /api/pause", `{"acount":"a"}`, "acount"},
		{"PUT /api/workers/w", `{"sites":"shop"}`, "sites"},
		{"POST /api/alerts", `{"kind":"odd","subject":"s"}`, "kind"},
	} {
		r.refused(c.line, c.body, 422, 1002, c.field+": ")
	}
	r.refused("POST /api/alerts/first/ack", "", 404, 1004, "id: ")
	r.refused("POST /api/orders/t%2Fcancel", "", 405, 1004, "GET")
	r.want("GET /api/orders/t", "", `{"status":"queued"}`)
}

func TestARouteThatNeedsNoBodyStillRefusesABadOne(t *testing.T) {
	r := newRig(t, orderqueue.Config{})
	r.want("POST /api/orders", orderText("t"), "{}")
	r.want("POST /api/alerts", `{"kind":"order_drift","subject":"t"}`, `{"id":1}`)
	lines := []string{"POST /api/orders/t/cancel", "POST /api/alerts/1/ack"}
	for _, line := range lines {
		r.refused(line, `{"note":`, 422, 1002, "malformed JSON")
		r.refused(line, `{"note":"`+strings.Repeat("x", 256<<10)+`"}`, 413, 1005, "body: ")
	}
	r.refused(lines[0], `{"task_id":"other"}`, 422, 1002, "task_id: ")
	r.want("GET /health", "", `{"queued":1,"open_alerts":1}`)

	for _, line := range lines {
		for _, body := range []string{"", "null", "{}", `{"note":"seen"}`} {
			r.want(line, body, "{}")
		}
	}
	r.want("GET /health", "", `{"queued":0,"open_alerts":0}`)
}

func TestAnIdempotencyKeyStandsInForTheID(t *testing.T) {
	r := newRig(t, orderqueue.Config{})
	for i, c := range []struct{ key, id, want string }{
		{"k1", "", `"created":true`},
		{`"k1"`, "", `"created":false`},
		{"k1", "k1", `"created":false`},
		{"k1", "k2", `"code":1002`},
		{"", "", `"code":1002`},
		{"two words", "", `"code":1002`},
	} {
		if got := r.call("POST /api/orders", orderText(c.id), "Idempotency-Key", c.key); !strings.Contains(got.text, c.want) || r.tasks() != 1 {
			t.Errorf("case %d: %s", i, got.text)
		}
	}
}

func TestLargeIntegersKeepTheirDigits(t *testing.T) {
	r := newRig(t, orderqueue.Config{})
	r.want("POST /api/orders", "\uFEFF"+`{"task_id":"t","site":"s","intent":{"n": 9007199254740993}}`, "{}")
	r.refused("POST /api/orders", `{"task_id":"t","site":"s","intent":{"n":9007199254740992}}`, 409, 6007, "")
	r.want("GET /api/orders/lease?worker_id=w", "", `{"intent":{"n":9007199254740993}}`)
	r.want("POST /api/orders/t/report?worker_id=w", `{"state":"paid","payable_yen":9007199254740993,"result":[9007199254740993]}`, "{}")
	if got := r.want("GET /api/events?after=2", "", "{}"); !strings.Contains(got.text, `"result":[9007199254740993]`) {
		t.Error(got.text)
	}
	r.want("GET /api/orders/t", "", `{"payable_yen":9007199254740993,"result":[9007199254740993]}`)
}

func TestAReportIsMendedAndCutAndNotRefused(t *testing.T) {
	r := newRig(t, orderqueue.Config{})
	r.want("POST /api/orders", orderText("t"), "{}")
	r.want("GET /api/orders/lease?worker_id=w&claim_id=c", "", "{}")
	r.want("POST /api/orders/t/report?worker_id=w&claim_id=c",
		"{\"state\":\"ordered\",\"site_order_id\":\"a\\u0000b\xffc\",\"detail\":\""+strings.Repeat("長", 1<<20)+"\"}", `{"status":"running"}`)
	r.want("GET /api/orders/t", "", "{\"site_order_id\":\"a\uFFFDb\uFFFDc\",\"detail\":\""+strings.Repeat("長", 4096/3)+"\"}")
	r.refused("POST /api/orders/t/report?worker_id=w", `{"state":"paid","pad":"`+strings.Repeat("x", 256<<10)+`"}`, 413, 1005, "body: ")
}

func TestHealthShowsNoNamesWithoutATokenAndFailsOnlyWithTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, orderqueue.Config{})
		r.want("GET /api/orders/lease?worker_id=private-name&wait=0", "", "{}")
		time.Sleep(301 * time.Second)
		if got := r.want("GET /health", "", `{"status":"degraded"}`); !strings.Contains(got.text, `"last_seen_seconds":301`) {
			t.Error(got.text)
		}
		const open = `{"success":true,"msg":"ok","data":{"status":"degraded","queued":0,"alerts":[{"kind":"worker_offline"}],"open_alerts":1},"code":0}` + "\n"
		for _, authorization := range []string{"", "Bearer wrong"} {
			if got := r.call("GET /health", "", "Authorization", authorization); got.status != http.StatusOK || got.text != open {
				t.Errorf("with %q: %s", authorization, got.text)
			}
		}
		r.store.broken.Store(true)
		if got := r.call("GET /health", ""); got.status != 503 || got.Code != 1006 || got.header.Get("Retry-After") == "" || strings.Contains(got.text, "fire") {
			t.Errorf("%d %s", got.status, got.text)
		}
	})
}

func TestPastTheLimitAPollIsTurnedAwayAndARenewalIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, orderqueue.Config{MaxWaiting: 1})
		r.want("POST /api/orders", orderText("t"), "{}")
		r.want("GET /api/orders/lease?worker_id=w1", "", "{}")
		go r.call("GET /api/orders/lease?worker_id=w2&wait=5", "")
		synctest.Wait()
		if got := r.call("GET /api/orders/lease?worker_id=w3", ""); got.status != 429 || got.Code != 1006 || got.header.Get("Retry-After") != "1" {
			t.Errorf("%d %s", got.status, got.text)
		}
		r.want("POST /api/orders/t/renew?worker_id=w1", "", "{}")
		time.Sleep(5 * time.Second)
	})
}

func TestShutdownEndsLongPollsWithAnEmptyAnswer(t *testing.T) {
	r := newRig(t, orderqueue.Config{})
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, stop := context.WithCancel(t.Context())
	arrived, served := make(chan bool), make(chan error)
	go func() {
		served <- orderhttp.Serve(ctx, listener, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			arrived <- true
			r.handler.ServeHTTP(w, req)
		}), nil)
	}()
	silent := must(net.Dial("tcp", listener.Addr().String()))
	defer silent.Close()
	client := must(orderhttp.NewClient(orderhttp.ClientConfig{URL: "http://" + listener.Addr().String(), Token: token, MaxAttempts: 1}))
	answers := make(chan string)
	go func() {
		lease, err := client.Lease(t.Context(), orderqueue.LeaseRequest{WorkerID: "w", Wait: time.Minute})
		answers <- fmt.Sprint(lease == nil, err)
	}()
	go func() {
		page, err := client.Events(t.Context(), orderqueue.EventFilter{After: 9, Wait: time.Minute})
		answers <- fmt.Sprint(page.Next == 9, err)
	}()
	<-arrived
	<-arrived
	stop()
	for range 2 {
		if got := <-answers; got != "true <nil>" {
			t.Errorf("a poll got %s", got)
		}
	}
	if err := <-served; err != nil {
		t.Error(err)
	}
}

func TestALongPollOutlastsTheTimeoutsOfAProgramsOwnServer(t *testing.T) {
	server := httptest.NewUnstartedServer(newRig(t, orderqueue.Config{}).handler)
	server.Config.WriteTimeout = 500 * time.Millisecond
	server.Start()
	defer server.Close()
	client := must(orderhttp.NewClient(orderhttp.ClientConfig{URL: server.URL, Token: token, MaxAttempts: 1}))
	defer client.Close()
	if _, err := client.Lease(t.Context(), orderqueue.LeaseRequest{WorkerID: "w", Wait: 600 * time.Millisecond}); err != nil {
		t.Error(err)
	}
}

func FuzzNoInputGetsA5xx(f *testing.F) {
	routes := []string{
		"POST /api/orders", "POST /api/orders/t/report", "POST /api/orders/t/resolve", "POST /api/orders/t/permit",
		"POST /api/orders/t/renew", "POST /api/orders/t/reclaim", "PUT /api/workers/w", "POST /api/alerts", "POST /api/pause",
		"GET /api/orders", "GET /api/alerts", "GET /api/workers", "GET /api/workers/w/tasks",
	}
	f.Add(uint8(0), `{"task_id":"a","site":"s","intent":{"a":[1e400,"\ud800"]},"expires_at":"2030-01-01T00:00:00+09:00","metadata":{"k":"v"}}`)
	f.Add(uint8(1), `{"worker_id":"w","claim_id":"c","state":"paid","outcome":"succeeded","payable_yen":1,"ordered_at":"9999-12-31T23:59:59Z","result":{}}`)
	f.Add(uint8(2), `{"decision":"ordered","lease_count":1,"actor":"ops","note":"n","force":true}`)
	f.Add(uint8(9), `{"offset":9223372036854775807,"limit":9223372036854775807,"status":["queued"]}`)
	f.Add(uint8(11), `{"offset":9223372036854775807}`)
	f.Fuzz(func(t *testing.T, route uint8, body string) {
		r := newRig(t, orderqueue.Config{})
		r.want("POST /api/orders", orderText("t"), "{}")
		r.want("GET /api/orders/lease?worker_id=w&claim_id=c", "", "{}")
		if got := r.call(routes[int(route)%len(routes)], body); got.status >= 500 || !got.Success && r.tasks() != 1 {
			t.Fatal(got.text)
		}
		// What was taken must also be fit to give out again.
		must(r.client.List(t.Context(), orderqueue.Filter{}))
		must(r.client.Events(t.Context(), orderqueue.EventFilter{}))
		must(r.client.Health(t.Context()))
	})
}
