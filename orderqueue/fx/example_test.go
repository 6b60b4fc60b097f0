package fx_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/shopspring/decimal"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/fx"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
)

func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "fx")
	defer os.RemoveAll(dir)
	store, _ := ordersql.Open(ctx, filepath.Join(dir, "gateway.db"))
	defer store.Close()

	// A service would use fx.ECB{}, and call book.Run in place of Refresh.
	book, _ := fx.New(ctx, store.DB(), fx.Config{Source: fx.Fixed{"USD": decimal.NewFromInt(160)}})
	q, _ := orderqueue.New(store, orderqueue.Config{Quote: book.Quote, CrossRates: book.CrossRates})
	_ = book.Refresh(ctx, q)

	task, err := q.Submit(ctx, orderqueue.Request{Site: "shop", Intent: json.RawMessage(`{}`), SettleCurrency: "usd"})
	fmt.Println(task.Settlement.Currency, task.Settlement.MidRate, task.Settlement.Rate, err)
	// Output: USD 0.00625 0.00634375 <nil>
}
