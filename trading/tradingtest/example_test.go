package tradingtest_test

import (
	"context"
	"fmt"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// The worker dies just after the press, at a shop that lists orders ten minutes
// late. After its restart it waits, finds the order, and does not buy again.
func Example() {
	ctx, clock := context.Background(), tradingtest.NewClock(time.Now())
	shop := tradingtest.NewShop(tradingtest.ShopConfig{Now: clock.Now, ListLag: 10 * time.Minute})
	queue, _ := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{Now: clock.Now})
	cfg := trading.Config{
		Shop: shop.AsShop(), Gateway: queue, Journal: tradingtest.NewJournal(), Evidence: tradingtest.NewEvidence(),
		WorkerID: "w1", SiteName: "shop", Mode: orderqueue.ModeLive, MaxTotalYen: 5000, ReadGap: trading.Off, Now: clock.Now,
	}
	run := func(faults ...tradingtest.Fault) {
		process := tradingtest.NewProcess(ctx)
		process.Inject(faults...)
		worker, _ := trading.New(process.Wrap(cfg))
		_ = worker.RunOnce(process.Context())
		task, _ := queue.Get(ctx, "t1")
		fmt.Printf("%s, order %q, presses %d\n", task.Status, task.SiteOrderID, shop.Presses())
	}

	_, _ = queue.Submit(ctx, orderqueue.Request{ID: "t1", Site: "shop", Intent: []byte(`{"item_url": "https://shop.example/item/tea/"}`)})
	run(tradingtest.Fault{Op: tradingtest.OpSubmit, After: true, Crash: true})
	run()
	clock.Advance(11 * time.Minute)
	run()
	// Output:
	// leased, order "", presses 1
	// needs_human, order "", presses 1
	// succeeded, order "order-1", presses 1
}
