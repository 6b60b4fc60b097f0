package clientapi_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/accountquery/querysql"
	"github.com/orderonce/orderonce/internal/rig/pgtest"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/access"
	"github.com/orderonce/orderonce/orderqueue/clientapi"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
	"github.com/orderonce/orderonce/orderqueue/ordersql/postgres"
)

const (
	site     = "pdd"
	token    = "token-0123456789abcdef"
	leaseTTL = 30 * time.Minute
	payload  = `{"goods_id":"737","goods_url":"https://shop.example/737","options":{"size":"L"},"quantity":2,"max_price_cent":4200}`

	live   = orderqueue.ModeLive
	dryRun = orderqueue.ModeDryRun
)

type sqlStore interface {
	orderqueue.Store
	DB() *bun.DB
	MarkRestored(ctx context.Context) error
	Close() error
}

// rig is one gateway. Its queue is the one that callers and people use.
type rig struct {
	t       *testing.T
	open    func() sqlStore
	skipped *atomic.Int64

	store   sqlStore
	queue   *orderqueue.Queue
	queries *accountquery.Channel
	server  *clientapi.Server
	url     string
	// beforeUpdate and afterUpdate run around each write of the server to the queue.
	// afterUpdate also follows each change of a query.
	beforeUpdate, afterUpdate atomic.Pointer[func() error]
}

func onSQLite(t *testing.T) *rig {
	path := filepath.Join(t.TempDir(), "gateway.db")
	return (&rig{t: t, skipped: new(atomic.Int64), open: func() sqlStore { return must(ordersql.Open(t.Context(), path)) }}).another()
}

func onPostgres(t *testing.T) *rig {
	url := pgtest.URL(t)
	return (&rig{t: t, skipped: new(atomic.Int64), open: func() sqlStore { return must(postgres.Open(t.Context(), url)) }}).another()
}

func onEachDatabase(t *testing.T, test func(t *testing.T, r *rig)) {
	t.Run("SQLite", func(t *testing.T) { test(t, onSQLite(t)) })
	t.Run("PostgreSQL", func(t *testing.T) { test(t, onPostgres(t)) })
}

// another starts a gateway that shares only the database and the clock with r.
func (r *rig) another() *rig {
	t := r.t
	g := &rig{t: t, open: r.open, skipped: r.skipped, store: r.open()}
	t.Cleanup(func() { _ = g.store.Close() })
	cfg := orderqueue.Config{LeaseTTL: leaseTTL, Now: g.now}
	g.queue = must(orderqueue.New(g.store, cfg))
	g.queries = must(accountquery.New(hookedQueries{must(querysql.New(t.Context(), g.store.DB())), g}, accountquery.Config{
		Kinds: append(accountquery.DefaultKinds(), clientapi.KindCollect), Now: g.now, MaxResultBytes: 4 << 10,
	}))
	g.server = must(clientapi.New(t.Context(), g.store.DB(), clientapi.Config{
		Site: site, Queue: must(orderqueue.New(hookedStore{g.store, g}, cfg)), Queries: g.queries, Now: g.now,
	}))
	web := httptest.NewServer(must(clientapi.NewHandler(g.server, clientapi.HandlerConfig{Tokens: access.Tokens{API: token}})))
	t.Cleanup(web.Close)
	g.url = web.URL
	return g
}

type hookedStore struct {
	orderqueue.Store
	rig *rig
}

func (s hookedStore) Update(ctx context.Context, fn func(orderqueue.Tx) error) error {
	if err := run(s.rig.beforeUpdate.Load()); err != nil {
		return err
	}
	if err := s.Store.Update(ctx, fn); err != nil {
		return err
	}
	return run(s.rig.afterUpdate.Load())
}

type hookedQueries struct {
	accountquery.Store
	rig *rig
}

func (s hookedQueries) Swap(ctx context.Context, before, after accountquery.Query) (bool, error) {
	done, err := s.Store.Swap(ctx, before, after)
	return done, errors.Join(err, run(s.rig.afterUpdate.Load()))
}

func run(hook *func() error) error {
	if hook == nil {
		return nil
	}
	return (*hook)()
}

func (r *rig) now() time.Time       { return time.Now().Add(time.Duration(r.skipped.Load())) }
func (r *rig) skip(d time.Duration) { r.skipped.Add(int64(d)) }

func (r *rig) client(id string) clientapi.Gateway {
	client := must(clientapi.NewClient(id, access.ClientConfig{URL: r.url, Token: token, MaxAttempts: 1}))
	r.t.Cleanup(client.Close)
	return client
}

func (r *rig) addPurchase(id string, mode orderqueue.Mode, assignedTo string) {
	must(r.queue.Submit(r.t.Context(), orderqueue.Request{ID: id, Site: site, Mode: mode, AssignedWorker: assignedTo, Intent: json.RawMessage(payload)}))
}

func (r *rig) addCollect(id string) string {
	request := accountquery.Request{ID: id, Site: site, Kind: clientapi.KindCollect, Params: json.RawMessage(`{"goods_id":"737"}`)}
	return clientapi.CollectID(must(r.queries.Submit(r.t.Context(), request)).Query)
}

// decide lets any lease run out, and then decides by force.
func (r *rig) decide(id string, decision orderqueue.Decision) {
	r.skip(leaseTTL)
	must(r.queue.Resolve(r.t.Context(), orderqueue.Resolution{
		TaskID: id, Decision: decision, LeaseCount: r.task(id).LeaseCount, Actor: "ops", Note: "checked", Force: true,
	}))
}

func (r *rig) cancel(id string)  { r.decide(id, orderqueue.DecisionAbandon) }
func (r *rig) release(id string) { r.decide(id, orderqueue.DecisionNotOrdered) }

func (r *rig) name(clientID string) string { return r.worker(clientID).Name }

func (r *rig) submissions(taskID string) []clientapi.Submission {
	return must(r.server.Submissions(r.t.Context(), taskID))
}

func (r *rig) task(id string) orderqueue.Task { return must(r.queue.Get(r.t.Context(), id)) }

func (r *rig) worker(id string) (found orderqueue.Worker) {
	for _, w := range must(r.queue.Workers(r.t.Context())) {
		if w.WorkerID == id {
			found = w
		}
	}
	return found
}

func (r *rig) alerts(kind orderqueue.AlertKind, subject string) int {
	return must(r.queue.Alerts(r.t.Context(), orderqueue.AlertFilter{Kind: kind, Subject: subject})).Total
}

// handOut adds a purchase, and lets client a claim it.
func (r *rig) handOut(id string, mode orderqueue.Mode) {
	r.t.Helper()
	r.addPurchase(id, mode, "")
	claim(r.t, r.client("a"), id)
}

// send makes a request as client a. Each pair of header sets one, or with "" removes it.
func (r *rig) send(method, path, body string, header ...string) *httptest.ResponseRecorder {
	req := must(http.NewRequestWithContext(r.t.Context(), method, r.url+clientapi.Prefix+path, strings.NewReader(body)))
	req.Header = http.Header{"Authorization": {"Bearer " + token}, "X-Client-Id": {"a"}, "Idempotency-Key": {path}}
	for i := 0; i < len(header); i += 2 {
		req.Header.Del(header[i])
		if header[i+1] != "" {
			req.Header.Set(header[i], header[i+1])
		}
	}
	answer := httptest.NewRecorder()
	must(clientapi.NewHandler(r.server, clientapi.HandlerConfig{Tokens: access.Tokens{API: token}})).ServeHTTP(answer, req)
	return answer
}

func (r *rig) accept(path, body string, header ...string) {
	r.t.Helper()
	if answer := r.send(http.MethodPost, path, body, header...); answer.Code != http.StatusOK {
		r.t.Fatalf("%s: HTTP %d: %s", path, answer.Code, answer.Body)
	}
}

func profile(mode orderqueue.Mode, types ...clientapi.TaskType) clientapi.Profile {
	if types == nil {
		types = []clientapi.TaskType{clientapi.TypeCollect, clientapi.TypePurchase}
	}
	return clientapi.Profile{SupportedTypes: types, Capabilities: clientapi.Capabilities{PurchaseMode: mode, SchemaVersions: []int{1}}}
}

func bought(version int, number string) clientapi.Result {
	at := time.Date(2026, 8, 6, 8, 2, 0, 0, time.UTC)
	return clientapi.Result{TaskVersion: version, AttemptID: "a1", Type: clientapi.TypePurchase, CompletedAt: at, Purchase: &clientapi.Purchase{
		Mode: live, OrderSubmitted: true, PaymentStatus: "unpaid", MatchStatus: "matched", OrderNumber: number, OrderedAt: at, TotalCents: new(int64(3990)),
	}}
}

func collected(data string) clientapi.Result {
	return clientapi.Result{TaskVersion: 1, AttemptID: "a1", Type: clientapi.TypeCollect, Data: json.RawMessage(data)}
}

func failure(version int, status clientapi.FailureStatus) clientapi.Failure {
	return clientapi.Failure{
		TaskVersion: version, AttemptID: "a1", Status: status, Cause: clientapi.Cause{Code: "APP_FROZE", Message: "卡住了", Step: "open_goods"},
		Diagnostics: clientapi.Diagnostics{ArtifactIDs: []string{"shot-1", "shot-2"}},
	}
}

// claim makes a new claim as a live client, and checks its task. "" stands for none.
func claim(t *testing.T, c clientapi.Gateway, want string) *clientapi.Task {
	t.Helper()
	return claimAs(t, c, "", profile(live), want)
}

func claimAs(t *testing.T, c clientapi.Gateway, requestID string, p clientapi.Profile, want string) *clientapi.Task {
	t.Helper()
	task, err := c.Claim(t.Context(), requestID, p)
	if err != nil || (task == nil) != (want == "") || task != nil && task.ID != want {
		t.Fatalf("claimed %+v, %v; want %q", task, err, want)
	}
	return task
}

func refused(t *testing.T, err error, status int, code clientapi.Code) {
	t.Helper()
	if e, ok := errors.AsType[*clientapi.Error](err); !ok || e.Status != status || e.Code != code || e.Retryable != (status >= 500) {
		t.Errorf("got %#v, want %d %s", err, status, code)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func mentions(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in %q", want, text)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errOf[T any](_ T, err error) error { return err }
