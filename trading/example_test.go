package trading_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// A worker buys one order, and stops another that is over its limit. A real one
// has an orderhttp.Client, a journal and evidence on disk, and calls Run.
func Example() {
	ctx := context.Background()
	queue, err := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{})
	if err != nil {
		log.Fatal(err)
	}
	shop := tradingtest.NewShop(tradingtest.ShopConfig{})
	worker, err := trading.New(trading.Config{
		Site: shop, Gateway: queue, Journal: tradingtest.NewJournal(), Evidence: tradingtest.NewEvidence(),
		WorkerID: "w1", SiteName: "shop", Mode: orderqueue.ModeLive, MaxTotalYen: 5000, ReadGap: trading.Off,
	})
	if err != nil {
		log.Fatal(err)
	}

	for _, quantity := range []int{2, 9} {
		intent, err := json.Marshal(trading.Intent{ItemURL: tradingtest.ItemURL("tea"), Quantity: quantity})
		if err != nil {
			log.Fatal(err)
		}
		receipt, err := queue.Submit(ctx, orderqueue.Request{Site: "shop", Intent: intent})
		if err != nil {
			log.Fatal(err)
		}
		if err := worker.RunOnce(ctx); err != nil {
			log.Fatal(err)
		}
		task, err := queue.Get(ctx, receipt.ID)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s: %s\n", task.Status, task.Detail)
	}
	fmt.Println("orders at the shop:", len(shop.Ledger()))
	// Output:
	// succeeded: ordered, with nothing left to pay
	// needs_human: over the amount limit: the total is 9,000 yen, and the worker's limit is 5,000
	// orders at the shop: 1
}
