package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/PuerkitoBio/goquery"
	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/console"
	"github.com/orderonce/orderonce/orderqueue/webhook"
)

const (
	apiToken      = "api-token-0123456789"
	operatorToken = "operator-token-0123456789"
	workerToken   = "worker-token-0123456789"
	annsToken     = "anns-token-0123456789"
	bobsToken     = "bobs-token-0123456789"
)

// office is a console under a prefix, the parts behind it, and a visitor with a cookie jar.
type office struct {
	*testing.T
	q       *orderqueue.Queue
	queries *accountquery.Channel
	hooks   *webhook.Dispatcher
	url     string
	client  *http.Client
	elapsed atomic.Int64
	db      *bun.DB
	// gate, if set, is called before the console gets a request, and its result after.
	gate atomic.Pointer[func(*http.Request) func()]
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newOffice(t *testing.T, changes ...func(*console.Config)) *office {
	o := &office{T: t, client: &http.Client{Jar: must(cookiejar.New(nil))}}
	o.q = must(orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{Now: o.now, Scope: orderqueue.ScopeAccount, Retention: orderqueue.Retention{Events: time.Hour}}))
	o.queries = must(accountquery.New(accountquery.NewMemoryStore(), accountquery.Config{Now: o.now}))

	broken := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(broken.Close)
	db := must(sqldb.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "gateway.db")))
	t.Cleanup(func() { db.Close() })
	o.hooks = must(webhook.New(t.Context(), o.q, db, webhook.Config{MaxAttempts: 1, Now: o.now, Endpoints: []webhook.Endpoint{{
		URL: broken.URL, Secrets: []string{"whsec_" + strings.Repeat("AAAA", 8)}, Types: []orderqueue.EventType{orderqueue.EventStale},
	}}}))

	o.db = db
	o.url = o.serve(changes...)
	return o
}

// serve starts a console on the office's parts, and returns its address.
func (o *office) serve(changes ...func(*console.Config)) string {
	cfg := console.Config{
		Tokens:  console.Tokens{API: apiToken, Operator: operatorToken, Worker: workerToken}.WithOperator("ann", annsToken).WithOperator("bob", bobsToken),
		Queries: o.queries, Webhooks: o.hooks, Now: o.now,
	}
	for _, change := range changes {
		change(&cfg)
	}
	handler := http.StripPrefix("/ops/desk", must(console.NewHandler(o.q, cfg)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if gate := o.gate.Load(); gate != nil {
			defer (*gate)(r)()
		}
		handler.ServeHTTP(w, r)
	}))
	o.Cleanup(server.Close)
	return server.URL + "/ops/desk/"
}

// signedInAs is an embedder's own sign-in.
func signedInAs(name string, role console.Role) func(*console.Config) {
	return func(cfg *console.Config) {
		cfg.Tokens = console.Tokens{}
		cfg.Identify = func(*http.Request) (console.Person, bool) { return console.Person{Name: name, Role: role}, role != "" }
	}
}

func (o *office) now() time.Time {
	return time.Date(2026, 7, 27, 3, 0, 0, 0, time.UTC).Add(time.Duration(o.elapsed.Load()))
}

func (o *office) pass(d time.Duration) { o.elapsed.Add(int64(d)) }

func (o *office) submit(id, account, intent string) {
	must(o.q.Submit(o.Context(), orderqueue.Request{ID: id, Site: "rakuten", Account: account, Intent: json.RawMessage(intent)}))
}

// held submits a task and leases it, and with press takes its permit.
func (o *office) held(id string, press bool) orderqueue.Claim {
	o.submit(id, "main", `{"item_url": "https://shop.example/tea/", "quantity": 2, "max_total_yen": 30000}`)
	return o.lease(id, press)
}

func (o *office) lease(id string, press bool) orderqueue.Claim {
	c := orderqueue.Claim{TaskID: id, WorkerID: "office-pc", ClaimID: fmt.Sprint(id, "-", o.task(id).LeaseCount)}
	must(o.q.Lease(o.Context(), orderqueue.LeaseRequest{
		WorkerID: c.WorkerID, ClaimID: c.ClaimID, Site: "rakuten", Account: "main", Mode: orderqueue.ModeLive,
	}))
	if press {
		must(o.q.Permit(o.Context(), orderqueue.PermitRequest{Claim: c, RequestID: "r"}))
	}
	return c
}

func (o *office) end(c orderqueue.Claim, outcome orderqueue.Status, state orderqueue.State, facts orderqueue.Facts) {
	must(o.q.Report(o.Context(), orderqueue.Report{Claim: c, Outcome: outcome, State: state, Facts: facts}))
}

func (o *office) buy(id, number string, yen int64) orderqueue.Claim {
	c := o.held(id, true)
	o.end(c, orderqueue.StatusSucceeded, orderqueue.StatePaid, orderqueue.Facts{SiteOrderID: number, PayableYen: &yen})
	return c
}

func (o *office) stale(id string) {
	o.held(id, true)
	o.pass(5 * time.Minute)
}

func (o *office) task(id string) orderqueue.Task { return must(o.q.Get(o.Context(), id)) }

// answerQuery plays the worker for the next query.
func (o *office) answerQuery(result string) {
	lease := must(o.queries.Lease(o.Context(), accountquery.LeaseRequest{WorkerID: "office-pc", Account: "main", Wait: time.Minute}))
	must(0, o.queries.Answer(o.Context(), accountquery.Answer{QueryID: lease.ID, WorkerID: "office-pc", Success: true, Result: json.RawMessage(result)}))
}

// killDelivery runs the webhooks until the delivery of a stale event is dead.
func (o *office) killDelivery() {
	ctx, stop := context.WithTimeout(o.Context(), time.Minute)
	done := make(chan error)
	go func() { done <- o.hooks.Run(ctx) }()
	for f := (orderqueue.EventFilter{Wait: time.Minute}); must(o.q.Alerts(ctx, orderqueue.AlertFilter{Kind: orderqueue.AlertWebhookDead})).Total == 0; {
		f.After = must(o.q.Events(ctx, f)).Next
	}
	stop()
	must(0, <-done)
}

type page struct {
	*goquery.Document
	*http.Response
	t *testing.T
}

func (o *office) do(req *http.Request) page {
	resp, err := o.client.Do(req)
	if err != nil {
		o.Fatal(err)
	}
	defer resp.Body.Close()
	return page{must(goquery.NewDocumentFromReader(resp.Body)), resp, o.T}
}

func (o *office) get(path string) page {
	return o.do(must(http.NewRequest(http.MethodGet, o.url+strings.TrimPrefix(path, "./"), nil)))
}

func (o *office) form(path string, fields ...string) *http.Request {
	values := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		values.Set(fields[i], fields[i+1])
	}
	req := must(http.NewRequest(http.MethodPost, o.url+path, io.Reader(strings.NewReader(values.Encode()))))
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return req
}

func (o *office) post(path string, fields ...string) page { return o.do(o.form(path, fields...)) }

// send posts one of a page's forms as a browser does: its hidden fields, and those given.
func (o *office) send(p page, do string, fields ...string) page {
	o.Helper()
	form := p.Find("#" + do + " form")
	if form.Length() != 1 {
		o.Fatalf("%s has no form %s", p.Request.URL, do)
	}
	return o.submitForm(p, form, append([]string{"do", do, "actor", "ops", "note", "looked"}, fields...)...)
}

func (o *office) submitForm(p page, form *goquery.Selection, fields ...string) page {
	form.Find("input[type=hidden]").Each(func(_ int, input *goquery.Selection) {
		fields = append(fields, input.AttrOr("name", ""), input.AttrOr("value", ""))
	})
	return o.post("task?"+p.Request.URL.RawQuery, fields...)
}

// tick is the value of the box under a page's warnings.
func (p page) tick() string { return p.Find("[name=confirmed]").AttrOr("value", "") }

func (o *office) signIn(token string) *office {
	o.Helper()
	o.post("sign-in", "token", token, "name", "ops").says("h1", "Needs a person")
	return o
}

func (p page) says(selector string, texts ...string) page {
	p.t.Helper()
	got := strings.Join(strings.Fields(p.Find(selector).Text()), " ")
	for _, text := range texts {
		if !strings.Contains(got, text) {
			p.t.Fatalf("%s of %s does not say %q:\n%s", selector, p.Request.URL, text, strings.Join(strings.Fields(p.Text()), " "))
		}
	}
	return p
}

func (p page) lacks(selector string, texts ...string) page {
	p.t.Helper()
	got := strings.Join(strings.Fields(p.Find(selector).Text()), " ")
	for _, text := range texts {
		if strings.Contains(strings.ToLower(got), strings.ToLower(text)) {
			p.t.Fatalf("%s of %s says %q:\n%s", selector, p.Request.URL, text, got)
		}
	}
	return p
}

// offers checks the ids of the decisions on a task's page.
func (p page) offers(want string) {
	p.t.Helper()
	got := p.Find("#decide details").Map(func(_ int, s *goquery.Selection) string { return s.AttrOr("id", "") })
	if strings.Join(got, " ") != want {
		p.t.Fatalf("%s offers %v, want %s", p.Request.URL, got, want)
	}
}
