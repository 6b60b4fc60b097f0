package webhook_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/rig/pgtest"
	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/webhook"
)

func secret(letter string) string {
	return "whsec_" + base64.StdEncoding.EncodeToString([]byte(strings.Repeat(letter, 32)))
}

func endpoint(name string) webhook.Endpoint {
	return webhook.Endpoint{Name: name, URL: "http://127.0.0.1/" + name, Secrets: []string{secret("a")}}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// call is one request that a receiver got.
type call struct {
	webhook.Payload
	endpoint string
	at       time.Time
	header   http.Header
	body     []byte
}

func (c call) id() string { return c.header.Get("webhook-id") }

func (c call) verify(secret string) error {
	return must(standardwebhooks.NewWebhook(secret)).Verify(c.body, c.header)
}

// receiver verifies and records every request. It is also a transport, which
// needs no socket and so works on a fake clock.
type receiver struct {
	t      *testing.T
	mu     sync.Mutex
	calls  []call
	answer func(http.ResponseWriter, *http.Request)
}

func (r *receiver) answerWith(answer func(http.ResponseWriter, *http.Request)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = answer
}

func refuse(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, "broken", http.StatusInternalServerError)
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func (r *receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return
	}
	c := call{endpoint: req.URL.Path[1:], at: time.Now(), header: req.Header, body: body}
	if err := c.verify(secret("a")); err != nil || json.Unmarshal(body, &c.Payload) != nil {
		r.t.Errorf("%s does not verify, or is no payload: %v", body, err)
	}
	r.mu.Lock()
	r.calls = append(r.calls, c)
	answer := r.answer
	r.mu.Unlock()
	if answer != nil {
		answer(w, req)
	}
}

func (r *receiver) RoundTrip(req *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	r.ServeHTTP(recorder, req)
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	return recorder.Result(), nil
}

// got returns an endpoint's calls of one type.
func (r *receiver) got(endpoint string, eventType orderqueue.EventType) []call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.calls), func(c call) bool { return c.endpoint != endpoint || c.Type != eventType })
}

// rig is a queue, a database and a receiver, which outlive each dispatcher.
type rig struct {
	*receiver
	*webhook.Dispatcher
	queue *orderqueue.Queue
	db    *bun.DB
	stop  func()
}

func openSQLite(t *testing.T) *bun.DB {
	db := must(sqldb.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "gateway.db")))
	t.Cleanup(func() { db.Close() })
	return db
}

func newRig(t *testing.T, db *bun.DB) *rig {
	queue := must(orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{UnclaimedAfter: 1000 * time.Hour}))
	return &rig{receiver: &receiver{t: t}, queue: queue, db: db}
}

// onBothDatabases runs test on the real clock.
func onBothDatabases(t *testing.T, test func(*testing.T, *rig)) {
	t.Run("SQLite", func(t *testing.T) { test(t, newRig(t, openSQLite(t))) })
	t.Run("PostgreSQL", func(t *testing.T) { test(t, newRig(t, pgtest.Open(t))) })
}

// start runs a dispatcher until r.stop is called or the test ends.
func (r *rig) start(cfg webhook.Config) *rig {
	if cfg.Endpoints == nil {
		cfg.Endpoints = []webhook.Endpoint{endpoint("shop")}
	}
	if cfg.Transport == nil {
		cfg.Transport = r.receiver
	}
	d := must(webhook.New(r.t.Context(), r.queue, r.db, cfg))
	ctx, cancel := context.WithCancel(r.t.Context())
	done := make(chan error)
	go func() { done <- d.Run(ctx) }()
	r.Dispatcher, r.stop = d, sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			r.t.Errorf("Run: %v", err)
		}
	})
	r.t.Cleanup(r.stop)
	return r
}

func request(id string) orderqueue.Request {
	return orderqueue.Request{ID: id, Site: "shop", Intent: json.RawMessage(`{"address":"private"}`)}
}

func (r *rig) submit(id string) { must(r.queue.Submit(r.t.Context(), request(id))) }

func (r *rig) submitted() []call { return r.got("shop", orderqueue.EventSubmitted) }

func (r *rig) list(status webhook.Status) orderqueue.Page[webhook.Delivery] {
	return must(r.List(r.t.Context(), webhook.Filter{Status: status}))
}

func (r *rig) deadAlerts() []orderqueue.Alert {
	return must(r.queue.Alerts(r.t.Context(), orderqueue.AlertFilter{Kind: orderqueue.AlertWebhookDead})).Items
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never saw that %s", what)
		}
	}
}
