package promises

import (
	"context"
	"encoding/json"
	"flag"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"
	"time"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/internal/rig/pgtest"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
	"github.com/orderonce/orderonce/orderqueue/ordersql/postgres"
	"github.com/orderonce/orderonce/orderqueue/webhook"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

var addVersion = flag.String("add-version", "", "keep what this code stores as testdata/`name`; needs PostgreSQL and pg_dump")

func TestAMorningsWorkLeavesSomethingOfEveryKind(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "profile.yaml"), read(t, root, "examples", "profiles", "demoshop.yaml"))
	in := install(t, dir, openSQLite(t, dir), time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC))
	in.workAMorning()

	c := in.contents()
	for _, status := range orderqueue.Statuses() {
		if c.Health.Tasks[status] == 0 {
			t.Errorf("no task is %s", status)
		}
	}
	for kind, count := range map[string]int{
		"alerts": len(c.Alerts), "pauses": len(c.Health.Pauses), "workers": len(c.Health.Workers), "queries": len(c.Queries),
		"deliveries": len(c.Deliveries), "rates": len(c.Rates), "unsent reports": len(c.Outbox), "orphans": len(c.Orphans), "evidence": len(c.Evidence),
	} {
		if count == 0 {
			t.Errorf("there are no %s", kind)
		}
	}
	if *addVersion != "" && !t.Failed() {
		in.keep(filepath.Join("testdata", *addVersion), c)
	}
}

func (in *installation) workAMorning() {
	t, ctx, q := in.t, in.t.Context(), in.queue
	submit := func(id string, change func(*orderqueue.Request)) {
		request := in.order(id)
		change(&request)
		must(q.Submit(ctx, request))(t)
	}
	buy := func(id string, product func(*tradingtest.Product), faults ...tradingtest.Fault) {
		submit(id, func(*orderqueue.Request) {})
		in.shop.Edit(tradingtest.ItemURL(id), product)
		in.work(faults...)
		in.clock.Advance(6 * time.Minute)
	}
	check(t, in.rates.Refresh(ctx, q))

	buy("shipped", func(*tradingtest.Product) {})
	in.shop.SetState(in.shop.Ledger()[0].Number, orderqueue.StateShipped)
	picture := evidence.Page{HTML: []byte("<p>発送済み</p>"), PNG: []byte("\x89PNG\r\n\x1a\n")}
	must(in.evidence.Save("shipped", evidence.Step{Name: "picture", At: in.clock.Now(), Page: picture}))(t)
	buy("unpaid", func(p *tradingtest.Product) { p.Payment, p.PayWithin = trading.PaymentByPerson, 72*time.Hour })
	buy("Sold.out:1", func(p *tradingtest.Product) { p.SoldOut = true })
	in.shop.OrderByHand(trading.Line{ItemURL: tradingtest.ItemURL("by-hand"), Quantity: 1})
	submit("expired", func(r *orderqueue.Request) { r.Account, r.ExpiresAt = "nobody", in.clock.Now().Add(time.Minute) })
	submit("cancelled", func(r *orderqueue.Request) { r.Mode = orderqueue.ModeDryRun })
	must(q.Cancel(ctx, "cancelled"))(t)
	in.clock.Advance(time.Hour)
	in.work()

	// The worker dies with the order placed, and its last reports unsent.
	buy("pressed", func(*tradingtest.Product) {},
		tradingtest.Fault{Op: tradingtest.OpReport, Err: tradingtest.ErrDropped, Times: tradingtest.Always},
		tradingtest.Fault{Op: tradingtest.OpSubmit, After: true, Crash: true})
	submit("waiting", func(r *orderqueue.Request) { r.Priority, r.AssignedWorker = 3, workerID })
	submit("held", func(r *orderqueue.Request) { r.Hold = &orderqueue.Hold{RequestedBy: "accounts", Reason: "a large sum"} })
	submit("scheduled", func(r *orderqueue.Request) { r.NotBefore = in.clock.Now().Add(30 * 24 * time.Hour) })
	for _, id := range []string{"leased", "running"} {
		submit(id, func(r *orderqueue.Request) { r.Account = id })
		must(q.Lease(ctx, orderqueue.LeaseRequest{WorkerID: id, ClaimID: "claim-" + id, Account: id}))(t)
	}
	must(q.Report(ctx, orderqueue.Report{Claim: orderqueue.Claim{TaskID: "running", WorkerID: "running", ClaimID: "claim-running"}, State: orderqueue.StateInCart}))(t)
	dollars := orderqueue.Money{Currency: "USD", Minor: 1999}
	in.endByHand("suspected", orderqueue.Report{
		Outcome: orderqueue.StatusNeedsHuman, Accepted: true, SuspectOrders: []string{"1001"},
		SuspectDetails: []orderqueue.Suspect{{Number: "1001", Total: dollars, Differs: []string{"its lines differ"}}},
	})
	in.endByHand("tracked", orderqueue.Report{
		Outcome: orderqueue.StatusSucceeded, State: orderqueue.StateShipped, Facts: orderqueue.Facts{SiteOrderID: "1002", Payable: dollars},
		Shipments: []orderqueue.Shipment{{Carrier: "Post", TrackingNumber: "RR1"}},
	})
	in.endByHand("redacted", orderqueue.Report{
		Outcome: orderqueue.StatusSucceeded, State: orderqueue.StateDelivered, Facts: orderqueue.Facts{SiteOrderID: "1003"},
	})
	must(q.Redact(ctx, orderqueue.Redaction{TaskID: "redacted"}))(t)
	check(t, q.Pause(ctx, "nobody"))
	check(t, q.Sweep(ctx))

	for _, id := range []string{"answered", "asked"} {
		must(in.queries.Submit(ctx, accountquery.Request{ID: id, Site: "shop", Kind: accountquery.KindOrderList, Params: json.RawMessage(`{"max_pages":2}`)}))(t)
	}
	must(in.queries.Lease(ctx, accountquery.LeaseRequest{WorkerID: workerID}))(t)
	check(t, in.queries.Answer(ctx, accountquery.Answer{QueryID: "answered", WorkerID: workerID, Success: true, Result: json.RawMessage(`{"orders":[]}`)}))
	in.deliverWebhooks()
}

// endByHand takes a task of an account of its own through its permit to the report.
func (in *installation) endByHand(id string, report orderqueue.Report) {
	t, ctx, request := in.t, in.t.Context(), in.order(id)
	request.Account, report.Claim = id, orderqueue.Claim{TaskID: id, WorkerID: id, ClaimID: "claim-" + id}
	must(in.queue.Submit(ctx, request))(t)
	must(in.queue.Lease(ctx, orderqueue.LeaseRequest{WorkerID: id, ClaimID: report.ClaimID, Account: id}))(t)
	must(in.queue.Permit(ctx, orderqueue.PermitRequest{Claim: report.Claim, RequestID: "permit-" + id}))(t)
	must(in.queue.Report(ctx, report))(t)
}

// deliverWebhooks runs the dispatcher until one delivery is done and one is dead.
func (in *installation) deliverWebhooks() {
	ctx, stop := context.WithTimeout(in.t.Context(), time.Minute)
	done := make(chan error)
	go func() { done <- in.webhooks.Run(ctx) }()
	defer func() { stop(); check(in.t, <-done) }()
	for _, status := range []webhook.Status{webhook.StatusDelivered, webhook.StatusDead} {
		for must(in.webhooks.List(ctx, webhook.Filter{Status: status}))(in.t).Total == 0 {
			runtime.Gosched()
		}
	}
}

// keep writes a new folder of test data. It never replaces one.
func (in *installation) keep(dir string, c contents) {
	t, ctx := in.t, in.t.Context()
	server := pgtest.URL(t)
	check(t, os.Mkdir(dir, 0o755))
	write(t, filepath.Join(dir, "contents.json"), string(must(json.MarshalIndent(c, "", " "))(t))+"\n")
	write(t, filepath.Join(dir, "profile.yaml"), read(t, in.dir, "profile.yaml"))
	check(t, os.CopyFS(filepath.Join(dir, "evidence"), os.DirFS(in.evidence.Dir())))
	check(t, in.journal.Close())
	check(t, os.WriteFile(filepath.Join(dir, "trading.db"), must(os.ReadFile(filepath.Join(in.dir, "trading.db")))(t), 0o644))
	for _, backup := range []string{filepath.Join(dir, "gateway.db"), filepath.Join(in.dir, "moved.db")} {
		check(t, ordersql.Backup(ctx, filepath.Join(in.dir, "gateway.db"), backup))
	}
	must(postgres.Copy(ctx, filepath.Join(in.dir, "moved.db"), server))(t)
	write(t, filepath.Join(dir, "gateway.sql"), dump(t, server))
}

// dump returns plain SQL that can be run in any schema.
func dump(t *testing.T, server string) string {
	address := must(url.Parse(server))(t)
	query := address.Query()
	schema := query.Get("search_path")
	query.Del("search_path")
	address.RawQuery = query.Encode()
	text := must(exec.CommandContext(t.Context(), "pg_dump", "--inserts", "--no-owner", "--schema", schema, address.String()).Output())(t)
	setUp := regexp.MustCompile(`(?m)^(--.*|\\.*|SET .*|SELECT pg_catalog.set_config.*|CREATE SCHEMA .*)?\n|` + schema + `\.`)
	return setUp.ReplaceAllString(string(text), "")
}

func write(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.WriteFile(path, []byte(text), 0o644))
}
