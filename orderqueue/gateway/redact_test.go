package gateway_test

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/internal/rig/pgtest"
	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/access"
	"github.com/orderonce/orderonce/orderqueue/clientapi"
	"github.com/orderonce/orderonce/orderqueue/fx"
	"github.com/orderonce/orderonce/orderqueue/gateway"
	"github.com/orderonce/orderonce/orderqueue/notify"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
	"github.com/orderonce/orderonce/orderqueue/ordersql/postgres"
	"github.com/orderonce/orderonce/orderqueue/webhook"
)

const (
	token = "0123456789abcdef"
	// secret is in every text of the tasks that are redacted, and kept in those of one that is not.
	secret, kept = "Hanako", "Taro"
	secretJSON   = `{"to":"Hanako"}`
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type sqlStore interface {
	gateway.Store
	In(tx *sql.Tx) orderqueue.Store
}

// office is a gateway with every optional part in use.
type office struct {
	*testing.T
	*gateway.Gateway
	store   sqlStore
	phone   *clientapi.Client
	skipped atomic.Int64
}

func newOffice(t *testing.T, store sqlStore) *office {
	o := &office{T: t, store: store}
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/broken" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	t.Cleanup(receiver.Close)
	endpoint := func(name string) webhook.Endpoint {
		return webhook.Endpoint{Name: name, URL: receiver.URL + "/" + name, Secrets: []string{"whsec_" + strings.Repeat("abcd", 8)}}
	}
	o.Gateway = must(gateway.New(t.Context(), store, gateway.Config{
		Tokens: access.Tokens{API: token},
		Queue: orderqueue.Config{
			Now:       func() time.Time { return time.Now().Add(time.Duration(o.skipped.Load())) },
			Retention: orderqueue.Retention{AssumeDelivered: time.Hour},
		},
		Webhooks:  webhook.Config{Endpoints: []webhook.Endpoint{endpoint("working"), endpoint("broken")}},
		Rates:     fx.Config{Source: fx.Fixed{"USD": decimal.NewFromInt(150)}},
		Notify:    notify.Config{URLs: []string{"generic+" + receiver.URL + "/chat"}, Gather: 5 * time.Millisecond},
		ClientAPI: gateway.ClientAPIConfig{Site: "phone"},
	}))
	web := httptest.NewServer(o.Gateway)
	t.Cleanup(web.Close)
	o.phone = must(clientapi.NewClient("phone-1", access.ClientConfig{URL: web.URL, Token: token}))
	t.Cleanup(o.phone.Close)
	return o
}

// submit uses a transaction of the caller's, which on PostgreSQL goes through the inbox.
func (o *office) submit(req orderqueue.Request) orderqueue.Receipt {
	tx := must(o.store.DB().DB.BeginTx(o.Context(), nil))
	receipt := must(o.Queue.SubmitIn(o.Context(), o.store.In(tx), req))
	must(0, tx.Commit())
	return receipt
}

func (o *office) decide(id string, decision orderqueue.Decision) {
	must(o.Queue.Resolve(o.Context(), orderqueue.Resolution{
		TaskID: id, Decision: decision, LeaseCount: must(o.Queue.Get(o.Context(), id)).LeaseCount, Actor: "ops", Note: secret, Force: true,
	}))
}

func shopOrder() orderqueue.Request {
	return orderqueue.Request{
		ID: "shop-1", Site: "shop", Account: "main", Intent: json.RawMessage(secretJSON), SettleCurrency: "USD",
		Metadata: map[string]string{secret: secret}, Hold: &orderqueue.Hold{RequestedBy: "ann", Reason: secret},
	}
}

// buyAtShop takes a task through an approval, a doubt and a release to its order, and reads that order.
func (o *office) buyAtShop() {
	ctx := o.Context()
	o.submit(shopOrder())
	must(o.Queue.Approve(ctx, orderqueue.Approval{TaskID: "shop-1", Actor: "bob", Note: secret}))
	attempt := func(claimID string, r orderqueue.Report) {
		r.Claim = orderqueue.Claim{TaskID: "shop-1", WorkerID: "w1", ClaimID: claimID}
		r.Detail, r.EvidenceRef, r.Result = secret, secret, json.RawMessage(secretJSON)
		must(o.Queue.Lease(ctx, orderqueue.LeaseRequest{WorkerID: "w1", ClaimID: claimID, Site: "shop", Account: "main"}))
		must(o.Queue.Permit(ctx, orderqueue.PermitRequest{Claim: r.Claim, RequestID: claimID}))
		must(o.Queue.Report(ctx, r))
	}
	attempt("c1", orderqueue.Report{
		Outcome: orderqueue.StatusNeedsHuman, SuspectOrders: []string{"S-1"}, SuspectDetails: []orderqueue.Suspect{{Number: "S-1", Lines: []string{secret}}},
	})
	o.decide("shop-1", orderqueue.DecisionNotOrdered)
	must(o.Queue.Raise(ctx, orderqueue.Notice{Kind: orderqueue.AlertOrphanOrder, Subject: "A-1", Message: secret}))
	attempt("c2", orderqueue.Report{
		State: orderqueue.StateDelivered, Terminal: true, Facts: orderqueue.Facts{SiteOrderID: "A-1", Payable: orderqueue.Yen(1980)},
		Shipments: []orderqueue.Shipment{{Carrier: secret, TrackingNumber: secret}},
	})
	must(o.Queue.Raise(ctx, orderqueue.Notice{Kind: orderqueue.AlertOrderDrift, Subject: "shop-1", Message: secret}))

	for id, result := range map[string]string{"ours": `{"number":"A-1","to":"Hanako"}`, "other": `{"number":"A-10","to":"Taro"}`} {
		must(o.Queries.Submit(ctx, accountquery.Request{ID: id, Site: "shop", Kind: accountquery.KindOrderList}))
		must(o.Queries.Lease(ctx, accountquery.LeaseRequest{WorkerID: "w1", Site: "shop"}))
		must(0, o.Queries.Answer(ctx, accountquery.Answer{QueryID: id, WorkerID: "w1", Success: true, Result: json.RawMessage(result)}))
	}
}

// buyByPhone has a client fail at a purchase that then has an order, and collect that order.
func (o *office) buyByPhone() {
	ctx := o.Context()
	claim := func() *clientapi.Task {
		return must(o.phone.Claim(ctx, "", clientapi.Profile{
			SupportedTypes: []clientapi.TaskType{clientapi.TypePurchase, clientapi.TypeCollect},
			Capabilities:   clientapi.Capabilities{PurchaseMode: orderqueue.ModeLive, SchemaVersions: []int{1}},
		}))
	}
	o.submit(orderqueue.Request{
		ID: "phone-1", Site: "phone",
		Intent: json.RawMessage(`{"goods_id":"737","goods_url":"https://shop.example/737","options":{"name":"Hanako"},"quantity":1,"max_price_cent":4200}`),
	})
	must(o.phone.SubmitFailure(ctx, claim().ID, "k1", clientapi.Failure{
		TaskVersion: 1, AttemptID: "a1", Status: clientapi.FailureManualReview, Cause: clientapi.Cause{Code: "FROZE", Message: secret, Step: "pay"},
	}))
	must(o.Queue.Resolve(ctx, orderqueue.Resolution{
		TaskID: "phone-1", Decision: orderqueue.DecisionOrdered, LeaseCount: 1, SiteOrderID: "260806-17", Actor: "ops", Note: secret,
	}))
	must(o.Queries.Submit(ctx, accountquery.Request{ID: "collect", Site: "phone", Kind: clientapi.KindCollect, Params: json.RawMessage(`{"goods_id":"737"}`)}))
	must(o.phone.SubmitResult(ctx, claim().ID, "k2", clientapi.Result{
		TaskVersion: 1, AttemptID: "a2", Type: clientapi.TypeCollect, Data: json.RawMessage(`{"page":"No. 260806-17 for Hanako"}`),
	}))
	// One collect names the order only in its params, and one only in its error.
	must(o.Queries.Submit(ctx, accountquery.Request{ID: "by-number", Site: "phone", Kind: clientapi.KindCollect, Params: json.RawMessage(`{"order":"260806-17","to":"Hanako"}`)}))
	must(o.phone.SubmitResult(ctx, claim().ID, "k3", clientapi.Result{TaskVersion: 1, AttemptID: "a3", Type: clientapi.TypeCollect, Data: json.RawMessage(secretJSON)}))
	must(o.Queries.Submit(ctx, accountquery.Request{ID: "failed", Site: "phone", Kind: clientapi.KindCollect, Params: json.RawMessage(`{"goods_id":"737"}`)}))
	must(o.phone.SubmitFailure(ctx, claim().ID, "k4", clientapi.Failure{
		TaskVersion: 1, AttemptID: "a4", Status: clientapi.FailureFailed, Cause: clientapi.Cause{Code: "POPUP", Message: "pay No. 260806-17 for Hanako"},
	}))
}

// damage leaves a closed task whose row once could not be decoded.
func (o *office) damage() {
	o.submit(orderqueue.Request{ID: "damaged", Site: "bank", Intent: json.RawMessage(secretJSON)})
	claim := orderqueue.Claim{TaskID: "damaged", WorkerID: "w2", ClaimID: "c3"}
	must(o.Queue.Lease(o.Context(), orderqueue.LeaseRequest{WorkerID: "w2", ClaimID: "c3", Site: "bank"}))
	must(o.Queue.Report(o.Context(), orderqueue.Report{Claim: claim, Outcome: orderqueue.StatusFailed, Facts: orderqueue.Facts{Detail: secret}}))
	must(o.store.DB().ExecContext(o.Context(), `UPDATE tasks SET record_json = '{Hanako' WHERE task_id = 'damaged'`))
	must(o.store.DB().ExecContext(o.Context(), "UPDATE queue_state SET cache_stamp = 0"))
	o.decide("damaged", orderqueue.DecisionAbandon)
}

// runUntilAllIsTold lets webhooks and notifications catch up.
func (o *office) runUntilAllIsTold() {
	ctx, stop := context.WithCancel(o.Context())
	stopped := make(chan error)
	go func() { stopped <- o.Gateway.Run(ctx) }()
	defer func() { stop(); must(0, <-stopped) }()
	const told = `SELECT EXISTS (SELECT 1 FROM notify_told) AND (SELECT min(seq) FROM webhook_cursors) = (SELECT max(seq) FROM task_events)`
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		var done bool
		if must(0, o.store.DB().QueryRowContext(ctx, told).Scan(&done)); done {
			return
		}
	}
	o.Fatal("the webhooks or the notifications never caught up")
}

// tablesWith searches every column of every table in the database's catalog.
func (o *office) tablesWith(text string) string {
	db, catalog := o.store.DB(), "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY 1"
	if sqldb.IsPostgres(db) {
		catalog = "SELECT table_name::text FROM information_schema.tables WHERE table_schema = current_schema() ORDER BY 1"
	}
	var tables []string
	must(0, db.NewRaw(catalog).Scan(o.Context(), &tables))
	return strings.Join(slices.DeleteFunc(tables, func(table string) bool {
		var rows []map[string]any
		must(0, db.NewRaw("SELECT * FROM "+table).Scan(o.Context(), &rows))
		return !strings.Contains(fmt.Sprintf("%s", rows), text)
	}), " ")
}

func (o *office) fillAndRedact() {
	ctx := o.Context()
	o.buyAtShop()
	o.buyByPhone()
	o.damage()
	o.submit(orderqueue.Request{ID: "open", Site: "bank", Intent: json.RawMessage(`{"to":"Taro"}`), Metadata: map[string]string{"to": kept}})
	o.runUntilAllIsTold()
	want := "account_queries client_claims client_submissions queue_alerts task_events task_reports tasks webhook_deliveries"
	if got := o.tablesWith(secret); got != want {
		o.Fatalf("the text is in %s, want %s", got, want)
	}

	o.skipped.Store(int64(2 * time.Hour))
	for _, alert := range must(o.Queue.Alerts(ctx, orderqueue.AlertFilter{})).Items {
		must(o.Queue.Acknowledge(ctx, alert.ID))
	}
	done := must(o.Queue.Redact(ctx, orderqueue.Redaction{UpdatedBefore: time.Now().Add(time.Hour)}))
	if done.Count != 3 || done.Left != 1 {
		o.Fatalf("the redaction gave %+v", done)
	}
	if again := o.submit(shopOrder()); again.Created || again.SiteOrderID != "A-1" {
		o.Errorf("a repeated submit gave %+v", again)
	}
	if got := o.tablesWith(secret); got != "" {
		o.Errorf("the text is still in %s", got)
	}
	if got := o.tablesWith(kept); got != "account_queries task_events tasks webhook_deliveries" {
		o.Errorf("other text is left only in %s", got)
	}
}

func TestAfterARedactionNoTableOnPostgreSQLHasTheText(t *testing.T) {
	store := must(postgres.Open(t.Context(), pgtest.URL(t)))
	t.Cleanup(func() { _ = store.Close() })
	newOffice(t, store).fillAndRedact()
}

func TestAfterARedactionNoTableOnSQLiteHasTheTextAndAfterAVacuumNoFile(t *testing.T) {
	dir := t.TempDir()
	store := must(ordersql.Open(t.Context(), filepath.Join(dir, "gateway.db")))
	t.Cleanup(func() { _ = store.Close() })
	newOffice(t, store).fillAndRedact()

	must(0, ordersql.Backup(t.Context(), filepath.Join(dir, "gateway.db"), filepath.Join(dir, "backup.db")))
	must(store.DB().ExecContext(t.Context(), "VACUUM; PRAGMA wal_checkpoint(TRUNCATE);"))
	for _, file := range must(os.ReadDir(dir)) {
		if bytes.Contains(must(os.ReadFile(filepath.Join(dir, file.Name()))), []byte(secret)) {
			t.Errorf("the text is still in %s", file.Name())
		}
	}
}
