package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

func TestTheProgramPlacesEachOrderOnce(t *testing.T) {
	var out strings.Builder
	must(t, run(t.Context(), &out))
	want := `paper and pens: succeeded (S-1)
the same again, and the answer is lost: succeeded (S-2)
50 packs of paper, over the limit: needs_human (over the amount limit: the total is 305.00 USD, and the worker's limit is 50.00 USD)
pens and toner, which is sold out: failed (item unavailable: 0 of toner in stock)
the supplier took: [S-1 S-2]
`
	if out.String() != want {
		t.Errorf("the program printed:\n%s\nwant:\n%s", &out, want)
	}
}

func TestTheShopKeepsTheContract(t *testing.T) {
	tradingtest.TestShop(t, func(t *testing.T) tradingtest.ShopFixture {
		standIn, shop := start(t)
		return tradingtest.ShopFixture{
			Shop: shop,
			Basket: trading.Basket{
				Items:    []trading.BasketItem{{ItemURL: shop.itemURL("paper"), Quantity: 2}, {ItemURL: shop.itemURL("pens")}},
				Checkout: map[string]string{"deliver_to": "Dock 2"},
			},
			Total:   dollars(2150),
			SoldOut: trading.BasketItem{ItemURL: shop.itemURL("toner")},
			Ledger:  standIn.ledger,
			SignOut: func() { standIn.change(func() { standIn.key = "another key" }) },
			CheckoutOf: func(number string) (values map[string]string) {
				standIn.change(func() {
					i := slices.IndexFunc(standIn.orders, func(o order) bool { return o.Number == number })
					values = map[string]string{"deliver_to": standIn.orders[i].DeliverTo}
				})
				return values
			},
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
		{tradingtest.OpCheck, orderqueue.StatusSucceeded, 1},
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
	raise := func() { b.standIn.items["paper"] = item{Name: "Copy paper, A4", PriceCents: 700, Stock: 100} }
	b.live(tradingtest.Fault{Op: tradingtest.OpConfirm, After: true, Do: func() { b.standIn.change(raise) }})
	b.want(orderqueue.StatusFailed, 0)
}

func TestAStrangeAnswerIsNotAnEmptyHistory(t *testing.T) {
	for _, body := range []string{`{"notice": "back soon"}`, `<h1>Back soon</h1>`} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }))
		defer server.Close()
		if _, err := newShop(server.URL, "key").Orders(t.Context(), 1); !errors.Is(err, trading.ErrNotUnderstood) {
			t.Errorf("%s: got %v, want %v", body, err, trading.ErrNotUnderstood)
		}
	}
}

func start(t *testing.T) (*supplier, *shop) {
	standIn := newSupplier("key")
	server := httptest.NewServer(standIn.handler())
	t.Cleanup(server.Close)
	return standIn, newShop(server.URL, "key")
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

// live runs one life of a worker. Its shop is new, as a real restart would forget the cart.
func (b buyer) live(faults ...tradingtest.Fault) (crashed bool) {
	b.t.Helper()
	process := tradingtest.NewProcess(b.t.Context())
	process.Inject(faults...)
	worker, err := trading.New(process.Wrap(trading.Config{
		Shop: newShop(b.url, "key"), Gateway: b.queue, Journal: b.journal, Evidence: tradingtest.NewEvidence(),
		WorkerID: "buyer-1", SiteName: "supplier", Mode: orderqueue.ModeLive, MaxTotal: dollars(5000), ReadGap: trading.Off,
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
