package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/internal/openapi/openapitest"
	"github.com/orderonce/orderonce/internal/settings"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/gateway"
	"github.com/orderonce/orderonce/orderqueue/webhook"
)

// assembled returns a gateway with all its parts, of which none runs.
func assembled(t *testing.T, now func() time.Time, environ ...string) *gateway.Gateway {
	t.Helper()
	s := settings.FromEnviron(append(environ, "RAKUTEN_API_TOKEN="+testToken, "RAKUTEN_GATEWAY_DB_PATH="+filepath.Join(t.TempDir(), "gateway.db")))
	common := readConfig(s, io.Discard)
	cfg, _ := readGateway(s, common)
	if err := s.Err(); err != nil {
		t.Fatal(err)
	}
	cfg.Queue.Now = now
	cfg.Queue.Quote = func(currency string) (orderqueue.Settlement, error) {
		return orderqueue.Settlement{Currency: currency, Decimals: 2, MidRate: "0.01", Markup: "0", Rate: "0.01", Source: "fixed", QuotedAt: now()}, nil
	}
	store := must(common.database.open(t.Context()))
	t.Cleanup(func() { _ = store.Close() })
	return must(gateway.New(t.Context(), store, cfg))
}

func TestTheOpenAPIDocumentListsEveryStatusAndKind(t *testing.T) {
	schemas := openapitest.New(t).Document.Components.Schemas
	for name, values := range map[string]any{
		"Status": orderqueue.Statuses(), "AlertKind": orderqueue.AlertKinds(), "EventType": orderqueue.EventTypes(),
		"QueryStatus": accountquery.Statuses(), "DeliveryStatus": webhook.Statuses(),
	} {
		if got, want := must(json.Marshal(schemas[name].Value.Enum)), must(json.Marshal(values)); !slices.Equal(got, want) {
			t.Errorf("%s is %s in the document, and %s in the code", name, got, want)
		}
	}
}

func TestRealRequestsAndAnswersOnEveryRouteFitTheOpenAPIDocument(t *testing.T) {
	receiver := httptest.NewServer(http.NotFoundHandler())
	defer receiver.Close()
	var skipped atomic.Int64
	g := assembled(t, func() time.Time { return time.Now().Add(time.Duration(skipped.Load())) },
		"RAKUTEN_WEBHOOK_URL="+receiver.URL, "RAKUTEN_WEBHOOK_SECRET=whsec_"+strings.Repeat("abcd", 8), "RAKUTEN_WEBHOOK_MAX_ATTEMPTS=1", clientSite)
	checker := openapitest.New(t)
	handler := checker.Wrap(g)
	play := func(status int, script string) {
		for line := range strings.Lines(strings.TrimSpace(script)) {
			parts := append(strings.SplitN(strings.TrimSpace(line), " ", 3), "")
			req, answer := httptest.NewRequest(parts[0], parts[1], strings.NewReader(parts[2])), httptest.NewRecorder()
			req.Header.Set("Content-Type", "application/json")
			if !strings.HasSuffix(parts[1], "?") { // which asks for a call without a token
				req.Header.Set("Authorization", "Bearer "+testToken)
			}
			if handler.ServeHTTP(answer, req); answer.Code != status {
				t.Errorf("%s: %d %s", strings.TrimSpace(line), answer.Code, answer.Body)
			}
		}
	}

	play(http.StatusOK, `
		PUT /api/workers/w1 {"name":"desk","sites":["demo"],"account":"a","mode":"live","version":"1","not_ready":null}
		GET /api/orders/lease?worker_id=w1&wait=0
		POST /api/orders {"task_id":"t1","site":"demo","intent":{},"priority":1,"mode":"live","account":"a","assigned_worker":"w1","expires_at":"2999-01-01T00:00:00+09:00","metadata":{"k":"v"},"settle_currency":"USD"}
		POST /api/orders {"task_id":"t2","site":"demo","intent":{},"mode":null}
		POST /api/orders/lease {"worker_id":"w1","claim_id":"c1","site":"demo","account":"a","mode":"live","wait":0}
		GET /api/orders/t2
		POST /api/orders/t1/renew?worker_id=w1&claim_id=c1
		POST /api/orders/t1/permit {"worker_id":"w1","claim_id":"c1","request_id":"r1"}
		POST /api/orders/t1/report {"worker_id":"w1","claim_id":"c1","state":"ordered","site_order_id":"o1","payable_yen":1000,"pay_deadline":"2999-01-01T00:00:00Z","ordered_at":"2026-01-01T00:00:00Z","evidence_ref":"t1/04","evidence_sha256":"ab","detail":"d","account":"a","result":{"a":1}}
		POST /api/orders/t1/report {"worker_id":"w1","claim_id":"c1","state":"ordered","payable":"12.50 USD","accepted":true,"may_have_submitted":true,"reopens":0,"suspect_orders":["o3"],"suspect_details":[{"number":"o3","total":{"minor":1,"currency":"USD"},"lines":["tea"]}],"shipments":[{"carrier":"UPS"}]}
		POST /api/pause {"account":"b"}
		GET /health
		POST /api/resume {"account":"b"}
		POST /api/orders/t2/cancel {"revision":1}`)
	skipped.Store(int64(time.Hour))
	play(http.StatusOK, `
		GET /api/orders/t1
		GET /health?
		HEAD /health?
		POST /api/orders/t1/reclaim {"worker_id":"w1","claim_id":"c2"}
		POST /api/orders/t1/report {"worker_id":"w1","claim_id":"c2","outcome":"needs_human","terminal":true,"no_order":false,"error_code":5104}
		POST /api/orders/t1/resolve {"decision":"ordered","lease_count":2,"actor":"ops","note":"seen","site_order_id":"o1","payable_yen":1000,"force":false}
		POST /api/orders/t1/resolve {"decision":"reopen","lease_count":2,"actor":"ops","note":"wrong"}
		POST /api/orders/t1/resolve {"decision":"ordered","lease_count":2,"revision":12,"actor":"ops","note":"seen","payable":"1 USD"}
		GET /api/orders/lease?worker_id=w1&claim_id=c3&recover=true&skip_in_doubt=true&wait=0
		GET /api/orders?status=succeeded&status=cancelled&site=demo&created_since=2020-01-01T00:00:00Z&limit=5&offset=0&before=9
		POST /api/orders {"task_id":"held","site":"demo","intent":{},"kind":"payout","not_before":"2999-01-01T00:00:00Z","hold":{"requested_by":"ann","reason":"r"}}
		POST /api/orders/held/approve {"actor":"bob","note":"n"}
		POST /api/orders/held/cancel {"actor":"ann"}
		POST /api/redact {"task_id":"held","actor":"ann"}
		POST /api/redact {"account":"a","updated_before":"2999-01-01T00:00:00Z","limit":5,"before":0}
		POST /api/workers/w1/sign-off
		GET /api/workers?limit=1
		GET /api/workers/w1/tasks?leased=true&since=2020-01-01T00:00:00Z
		POST /api/alerts {"kind":"orphan_order","subject":"o2","cause":"c","message":"m","ended":false}
		POST /api/alerts/1/ack
		GET /api/alerts?all=true&kind=orphan_order&subject=o2
		GET /api/events?after=0&limit=500&wait=0
		GET /api/account/queries/lease?worker_id=w1&wait=0
		POST /api/account/queries {"query_id":"q1","site":"demo","kind":"order_list","params":{"max_pages":1},"account":"a"}
		GET /api/account/queries/lease?worker_id=w1&site=demo&account=a&kind=order_list
		POST /api/account/queries/q1/result {"worker_id":"w1","attempt":1,"success":true,"result":{"orders":[]}}
		GET /api/account/queries/q1
		GET /api/account/queries?status=succeeded&kind=order_list
		GET /openapi.json?`)
	play(http.StatusUnauthorized, "GET /api/orders?")
	play(http.StatusUnprocessableEntity, `POST /api/orders {"site":1}`)
	play(http.StatusConflict, "POST /api/orders/t1/cancel")
	play(http.StatusNotFound, "GET /api/account/queries/q2\nGET /api/account/queriesx\nGET /api/orders/t3\nGET /")

	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- g.Webhooks.Run(ctx) }()
	eventually(t, "a delivery is dead", func() bool {
		return must(g.Webhooks.List(ctx, webhook.Filter{Status: webhook.StatusDead})).Total > 0
	})
	stop()
	if err := <-stopped; err != nil {
		t.Error(err)
	}
	play(http.StatusOK, `
		GET /api/webhooks/deliveries?status=dead&endpoint=default
		POST /api/webhooks/deliveries/1/replay
		POST /api/webhooks/deliveries/replay {"endpoint":"default"}
		GET /metrics`)

	playClientAPI(t, handler)

	if untried := checker.Untried(); len(untried) > 0 {
		t.Errorf("described, but never tried: %v", untried)
	}
}
