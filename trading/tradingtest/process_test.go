package tradingtest_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// Outside synctest, whatever a dead worker waits for is real time in a user's test.
func TestAWorkerThatCrashesAtAnyCallReturnsAtOnce(t *testing.T) {
	for _, after := range []bool{false, true} {
		for skip, crashed := 0, true; crashed; skip++ {
			synctest.Test(t, func(t *testing.T) {
				shop := tradingtest.NewShop(tradingtest.ShopConfig{})
				shop.Edit(tradingtest.ItemURL("tea"), func(p *tradingtest.Product) { p.Payment = trading.PaymentByWorker })
				queue, err := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{})
				check(t, err)
				_, err = queue.Submit(t.Context(), orderqueue.Request{Site: "shop", Intent: []byte(`{"item_url": "https://shop.example/item/tea/"}`)})
				check(t, err)

				var last tradingtest.Op
				process := tradingtest.NewProcess(t.Context())
				process.Inject(tradingtest.Fault{Skip: skip, After: after, Crash: true, If: func(c tradingtest.Call) bool { last = c.Op; return true }})
				worker, err := trading.New(process.Wrap(trading.Config{
					Site: shop, Gateway: queue, Journal: tradingtest.NewJournal(), Evidence: tradingtest.NewEvidence(),
					WorkerID: "w1", SiteName: "shop", Mode: orderqueue.ModeLive, MaxTotalYen: 5000, DailyMaxTotalYen: 5000, ReadGap: trading.Off,
				}))
				check(t, err)
				start := time.Now()
				_ = worker.RunOnce(process.Context())
				if took := time.Since(start); took > 0 {
					t.Errorf("a crash at call %d, %s (after: %t): the worker returned %s later", skip, last, after, took)
				}
				if crashed = process.Crashed(); !crashed && shop.Payments() != 1 {
					t.Errorf("the run without a crash made %d payments, want 1", shop.Payments())
				}
			})
		}
	}
}
