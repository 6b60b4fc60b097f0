package ordersql_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
)

// A task outlives the process that took it, so a repeated submit makes no second one.
func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)

	for range 2 {
		store, err := ordersql.Open(ctx, filepath.Join(dir, "gateway.db"))
		if err != nil {
			log.Panic(err)
		}
		queue, _ := orderqueue.New(store, orderqueue.Config{})
		receipt, err := queue.Submit(ctx, orderqueue.Request{ID: "po-1", Site: "shop", Intent: json.RawMessage(`{"item":"tea"}`)})
		fmt.Println(receipt.Status, receipt.Created, err)
		store.Close()
	}
	// Output:
	// queued true <nil>
	// queued false <nil>
}

// The invoice and its payout are committed together, or not at all.
func ExampleStore_In() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	store, err := ordersql.Open(ctx, filepath.Join(dir, "app.db"))
	if err != nil {
		log.Panic(err)
	}
	defer store.Close()
	queue, _ := orderqueue.New(store, orderqueue.Config{})
	if _, err := store.DB().ExecContext(ctx, "CREATE TABLE invoices (id TEXT, yen INTEGER CHECK (yen > 0))"); err != nil {
		log.Panic(err)
	}

	pay := func(id string, yen int) error {
		return store.DB().RunInTx(ctx, nil, func(ctx context.Context, tx bun.Tx) error {
			payout := orderqueue.Request{ID: id, Site: "bank", Intent: fmt.Appendf(nil, `{"yen":%d}`, yen)}
			if _, err := queue.SubmitIn(ctx, store.In(tx.Tx), payout); err != nil {
				return err
			}
			_, err := tx.ExecContext(ctx, "INSERT INTO invoices VALUES (?, ?)", id, yen)
			return err
		})
	}
	for i, yen := range []int{1200, -5} {
		id := fmt.Sprint("invoice-", i+1)
		committed := pay(id, yen) == nil
		_, err := queue.Get(ctx, id)
		fmt.Println(id, "committed:", committed, "task exists:", !errors.Is(err, orderqueue.ErrTaskNotFound))
	}
	// Output:
	// invoice-1 committed: true task exists: true
	// invoice-2 committed: false task exists: false
}
