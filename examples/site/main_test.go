package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

func TestTheProgramPlacesEachOrderOnce(t *testing.T) {
	var out strings.Builder
	must(t, run(t.Context(), &out))
	want := `2 packs of paper: succeeded (S-1)
3 packs, and the answer is lost: succeeded (S-2)
50 packs, over the limit: needs_human (over the amount limit: the total is 30,500 yen, and the worker's limit is 5,000)
toner, which is sold out: failed (item unavailable: 0 in stock)
the supplier took: [S-1 S-2]
`
	if out.String() != want {
		t.Errorf("the program printed:\n%s\nwant:\n%s", &out, want)
	}
}

func TestTheSiteKeepsTheContract(t *testing.T) {
	tradingtest.TestSite(t, func(t *testing.T) tradingtest.SiteFixture {
		standIn, shop := start(t)
		return tradingtest.SiteFixture{
			Site:     shop,
			Intent:   trading.Intent{ItemURL: shop.itemURL("paper"), Quantity: 2},
			TotalYen: 1700,
			SoldOut:  trading.Intent{ItemURL: shop.itemURL("toner")},
			Ledger:   standIn.ledger,
			SignOut:  func() { standIn.change(func() { standIn.key = "another key" }) },
		}
	})
}

func TestACrashAtAnyStepNeverBuysTwice(t *testing.T) {
	for _, c := range []struct {
		op     tradingtest.Op
		want   orderqueue.Status
		orders int
	}{
		{tradingtest.OpAdd, orderqueue.StatusSucceeded, 1},
		{tradingtest.OpConfirm, orderqueue.StatusSucceeded, 1},
		{tradingtest.OpPermit, orderqueue.StatusNeedsHuman, 0}, // It cannot know that it did not press.
		{tradingtest.OpSubmit, orderqueue.StatusSucceeded, 1},
	} {
		t.Run("after "+string(c.op), func(t *testing.T) {
			b := newBuyer(t)
			if !b.live(tradingtest.Fault{Op: c.op, After: true, Crash: true}) {
				t.Fatal("the worker did not crash")
			}
			b.live()
			b.want(c.want, c.orders)
		})
	}
}

func TestAPriceThatRisesAfterTheQuoteBuysNothing(t *testing.T) {
	b := newBuyer(t)
	raise := func() { b.standIn.items["paper"] = item{Name: "Copy paper, A4", PriceYen: 700, Stock: 100} }
	b.live(tradingtest.Fault{Op: tradingtest.OpConfirm, After: true, Do: func() { b.standIn.change(raise) }})
	b.want(orderqueue.StatusFailed, 0)
}

func TestAStrangeAnswerIsNotAnEmptyHistory(t *testing.T) {
	for _, body := range []string{`{"notice": "back soon"}`, `<h1>Back soon</h1>`} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }))
		defer server.Close()
		if _, err := newSite(server.URL, "key").Orders(t.Context(), 1); !errors.Is(err, trading.ErrNotUnderstood) {
			t.Errorf("%s: got %v, want %v", body, err, trading.ErrNotUnderstood)
		}
	}
}

func start(t *testing.T) (*supplier, *site) {
	standIn := newSupplier("key")
	server := httptest.NewServer(standIn.handler())
	t.Cleanup(server.Close)
	return standIn, newSite(server.URL, "key")
}

// buyer is what outlives a worker's process: the supplier, the disk, and a queue with one task.
type buyer struct {
	t       *testing.T
	standIn *supplier
	url     string
	queue   *orderqueue.Queue
	journal *tradingtest.Journal
}

func newBuyer(t *testing.T) buyer {
	standIn, shop := start(t)
	queue, err := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{})
	must(t, err)
	intent := fmt.Appendf(nil, `{"item_url": %q}`, shop.itemURL("paper"))
	_, err = queue.Submit(t.Context(), orderqueue.Request{ID: "po-1", Site: "supplier", Intent: intent})
	must(t, err)
	return buyer{t, standIn, shop.url, queue, tradingtest.NewJournal()}
}

// live runs one life of a worker. Its site is new, as a real restart would forget the cart.
func (b buyer) live(faults ...tradingtest.Fault) (crashed bool) {
	b.t.Helper()
	process := tradingtest.NewProcess(b.t.Context())
	process.Inject(faults...)
	worker, err := trading.New(process.Wrap(trading.Config{
		Site: newSite(b.url, "key"), Gateway: b.queue, Journal: b.journal, Evidence: tradingtest.NewEvidence(),
		WorkerID: "buyer-1", SiteName: "supplier", Mode: orderqueue.ModeLive, MaxTotalYen: 5000, ReadGap: trading.Off,
	}))
	must(b.t, err)
	if err := worker.RunOnce(process.Context()); !process.Crashed() {
		must(b.t, err)
	}
	return process.Crashed()
}

func (b buyer) want(status orderqueue.Status, orders int) {
	b.t.Helper()
	task, err := b.queue.Get(b.t.Context(), "po-1")
	must(b.t, err)
	if got := b.standIn.ledger(); task.Status != status || len(got) != orders {
		b.t.Errorf("got %s (%s) and the orders %v, want %s and %d", task.Status, task.Detail, got, status, orders)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
