package promises

import (
	"encoding/json"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/accountquery/querysql"
	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/fx"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
	"github.com/orderonce/orderonce/orderqueue/webhook"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/journal"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

const workerID, account = "w1", "main"

type database interface {
	orderqueue.Store
	DB() *bun.DB
	Close() error
}

// installation is every part that stores something, on the files in one folder.
type installation struct {
	t     *testing.T
	dir   string
	clock *tradingtest.Clock
	shop  *tradingtest.Shop

	queue    *orderqueue.Queue
	queries  *accountquery.Channel
	webhooks *webhook.Dispatcher
	rates    *fx.Book
	journal  *journal.Journal
	evidence *evidence.Store
}

func openSQLite(t *testing.T, dir string) database {
	return must(ordersql.Open(t.Context(), filepath.Join(dir, "gateway.db")))(t)
}

func install(t *testing.T, dir string, db database, at time.Time) *installation {
	t.Cleanup(func() { check(t, db.Close()) })
	ctx, clock := t.Context(), tradingtest.NewClock(at)
	in := &installation{t: t, dir: dir, clock: clock}
	in.shop = tradingtest.NewShop(tradingtest.ShopConfig{Now: clock.Now, OrderPrefix: at.Format("1504")})
	in.rates = must(fx.New(ctx, db.DB(), fx.Config{Source: fx.Fixed{"USD": decimal.NewFromInt(160)}, Now: clock.Now}))(t)
	in.queue = must(orderqueue.New(db, orderqueue.Config{Scope: orderqueue.ScopeAccount, Quote: in.rates.Quote, Now: clock.Now}))(t)
	in.queries = must(accountquery.New(must(querysql.New(ctx, db.DB()))(t), accountquery.Config{Now: clock.Now}))(t)
	in.webhooks = must(webhook.New(ctx, in.queue, db.DB(), webhook.Config{
		Endpoints: []webhook.Endpoint{{
			URL: "https://receiver.example/", Secrets: []string{"whsec_YW4gZXhhbXBsZSwgbm90IGEgcmVhbCBzZWNyZXQhISE="},
			Types: []orderqueue.EventType{orderqueue.EventSucceeded, orderqueue.EventCancelled},
		}},
		MaxAttempts: 1, Transport: receiver{}, Now: clock.Now,
	}))(t)
	in.journal = must(journal.Open(ctx, filepath.Join(dir, "trading.db")))(t)
	t.Cleanup(func() { check(t, in.journal.Close()) })
	in.evidence = must(evidence.Open(filepath.Join(dir, "evidence")))(t)
	return in
}

// receiver takes every webhook but those of cancellations.
type receiver struct{}

func (receiver) RoundTrip(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	status := http.StatusNoContent
	if strings.Contains(string(body), string(orderqueue.EventCancelled)) {
		status = http.StatusInternalServerError
	}
	return &http.Response{StatusCode: status, Body: http.NoBody}, err
}

// order asks for an item that is named as its task is.
func (in *installation) order(id string) orderqueue.Request {
	in.shop.Edit(tradingtest.ItemURL(id), func(p *tradingtest.Product) { p.Title = "お茶 " + id })
	intent := must(json.Marshal(trading.Intent{ItemURL: tradingtest.ItemURL(id), Quantity: 2, ExpectedTitle: id}))(in.t)
	return orderqueue.Request{
		ID: id, Site: "shop", Account: account, Intent: intent, SettleCurrency: "USD",
		Metadata: map[string]string{"note": "贈り物 <&>"},
	}
}

// work starts the worker, and lets it take one task.
func (in *installation) work(faults ...tradingtest.Fault) {
	process := tradingtest.NewProcess(in.t.Context())
	process.Inject(faults...)
	worker := must(trading.New(process.Wrap(trading.Config{
		Site: in.shop, Gateway: in.queue, Journal: in.journal, Evidence: in.evidence, WorkerID: workerID, SiteName: "shop", Account: account,
		Mode: orderqueue.ModeLive, MaxTotalYen: 5000, ReadGap: trading.Off, Now: in.clock.Now,
	})))(in.t)
	if err := worker.RunOnce(process.Context()); len(faults) == 0 {
		check(in.t, err)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must is called as must(f())(t).
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}
