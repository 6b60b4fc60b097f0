package ordermetrics_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
	"github.com/orderonce/orderonce/orderqueue/ordermetrics"
)

func scrape(c prometheus.Collector) string {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(c)
	answer := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return answer.Body.String()
}

func Example() {
	q, _ := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{})
	_, _ = q.Submit(context.Background(), orderqueue.Request{Site: "shop", Intent: json.RawMessage(`{}`)})

	registry := prometheus.NewRegistry()
	registry.MustRegister(ordermetrics.New(q, ordermetrics.Config{}))

	answer := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for line := range strings.Lines(answer.Body.String()) {
		if strings.Contains(line, `"queued"`) {
			fmt.Print(line)
		}
	}
	// Output: orderonce_tasks{status="queued"} 1
}

func TestAScrapeShowsTheQueuesStateAndNoTaskID(t *testing.T) {
	now := time.Date(2026, 7, 27, 9, 0, 0, 0, time.UTC)
	clock := func() time.Time { return now }
	must := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	q, err := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{Now: clock})
	must(q, err)
	for _, id := range []string{"secret-1", "secret-2"} {
		must(q.Submit(t.Context(), orderqueue.Request{ID: id, Site: "shop", Intent: json.RawMessage(`{}`)}))
	}
	must(q.Lease(t.Context(), orderqueue.LeaseRequest{WorkerID: "w1"}))
	for i := range 60 {
		must(q.Raise(t.Context(), orderqueue.Notice{Kind: orderqueue.AlertOrphanOrder, Subject: fmt.Sprint(i)}))
	}
	now = now.Add(6 * time.Minute)

	metrics := ordermetrics.New(q, ordermetrics.Config{Now: clock})
	handler, err := orderhttp.NewHandler(q, orderhttp.Config{Tokens: orderhttp.Tokens{Unchecked: true}})
	must(handler, err)
	for _, path := range []string{"/api/orders/secret-1", "/api/orders/secret-2", "/api/orders/secret-3", "/secret"} {
		metrics.Measure(handler).ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, nil))
	}

	text := scrape(metrics)
	for _, line := range []string{
		`orderonce_store_up 1`,
		`orderonce_tasks{status="queued"} 1`,
		`orderonce_tasks{status="stale"} 1`,
		`orderonce_tasks{status="needs_human"} 0`,
		`orderonce_oldest_queued_age_seconds 360`,
		`orderonce_worker_last_seen_seconds{worker="w1"} 360`,
		`orderonce_worker_ready{worker="w1"} 0`,
		`orderonce_open_alerts{kind="orphan_order"} 60`,
		`orderonce_open_alerts{kind="task_stale"} 1`,
		`orderonce_request_duration_seconds_count{code="200",route="GET /api/orders/{id}"} 2`,
		`orderonce_request_duration_seconds_count{code="404",route="GET /api/orders/{id}"} 1`,
		`orderonce_request_duration_seconds_count{code="404",route="other"} 1`,
	} {
		if !strings.Contains(text, line+"\n") {
			t.Errorf("the scrape lacks %s", line)
		}
	}
	if strings.Contains(text, "secret") {
		t.Errorf("the scrape names a task:\n%s", text)
	}
}

type failingQueue struct{ ordermetrics.Queue }

func (failingQueue) Health(context.Context) (orderqueue.Health, error) {
	return orderqueue.Health{}, errors.New("disk gone")
}

func TestAFailingStoreIsNotReportedAsAnEmptyQueue(t *testing.T) {
	text := scrape(ordermetrics.New(failingQueue{}, ordermetrics.Config{}))
	if !strings.Contains(text, "orderonce_store_up 0") || strings.Contains(text, "orderonce_tasks") {
		t.Fatalf("the scrape is:\n%s", text)
	}
}

// stuckStore hangs in the reads of the sweeper alone.
type stuckStore struct {
	orderqueue.Store
	release chan struct{}
}

type sweeping struct{}

func (s stuckStore) View(ctx context.Context, fn func(orderqueue.Reader) error) error {
	if ctx.Value(sweeping{}) != nil {
		<-s.release
	}
	return s.Store.View(ctx, fn)
}

func TestAStuckJobShowsInTheHealthAndTheMetricsUntilItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := stuckStore{orderqueue.NewMemoryStore(), make(chan struct{})}
		q, _ := orderqueue.New(store, orderqueue.Config{})
		handler, _ := orderhttp.NewHandler(q, orderhttp.Config{Tokens: orderhttp.Tokens{Unchecked: true}})
		metrics := ordermetrics.New(q, ordermetrics.Config{Routines: q.Routines})
		go func() { _ = q.Run(context.WithValue(t.Context(), sweeping{}, true)) }()
		expect := func(after time.Duration, status, stuck string) {
			t.Helper()
			time.Sleep(after)
			answer := httptest.NewRecorder()
			handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/health", nil))
			if !strings.Contains(answer.Body.String(), `"status":"`+status+`"`) {
				t.Errorf("the health is %s, want %s", answer.Body, status)
			}
			if text := scrape(metrics); !strings.Contains(text, `orderonce_periodic_job_stuck{name="order-sweep"} `+stuck) {
				t.Errorf("the scrape is:\n%s", text)
			}
		}
		expect(59*time.Second, "ok", "0")
		expect(2*time.Second, "degraded", "1")
		close(store.release)
		expect(time.Second, "ok", "0")
	})
}
