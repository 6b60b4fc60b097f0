// Command site buys through the real worker from an invented supplier with a JSON API,
// by way of a trading.Shop of its own. The answer to the second order is lost,
// and the worker finds that order in the history instead of placing it again.
package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/journal"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	key := rand.Text()
	standIn := newSupplier(key)
	server := httptest.NewServer(standIn.handler())
	defer server.Close()
	shop := newShop(server.URL, key)

	dir, err := os.MkdirTemp("", "orderonce-site-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	workerJournal, err := journal.Open(ctx, filepath.Join(dir, "journal.db"))
	if err != nil {
		return err
	}
	defer workerJournal.Close()
	pages, err := evidence.Open(filepath.Join(dir, "evidence"))
	if err != nil {
		return err
	}
	// A real worker gets an orderhttp.Client here, and calls Run.
	queue, err := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{})
	if err != nil {
		return err
	}
	worker, err := trading.New(trading.Config{
		Shop: shop, Gateway: queue, Journal: workerJournal, Evidence: pages,
		WorkerID: "buyer-1", SiteName: "supplier", Mode: orderqueue.ModeLive, MaxTotal: dollars(5000), ReadGap: trading.Off,
	})
	if err != nil {
		return err
	}

	item := func(sku string, quantity int) trading.BasketItem {
		return trading.BasketItem{ItemURL: shop.itemURL(sku), Quantity: quantity}
	}
	for i, step := range []struct {
		what       string
		items      []trading.BasketItem
		loseAnswer bool
	}{
		{"paper and pens", []trading.BasketItem{item("paper", 2), item("pens", 1)}, false},
		{"the same again, and the answer is lost", []trading.BasketItem{item("paper", 2), item("pens", 1)}, true},
		{"50 packs of paper, over the limit", []trading.BasketItem{item("paper", 50)}, false},
		{"pens and toner, which is sold out", []trading.BasketItem{item("pens", 1), item("toner", 1)}, false},
	} {
		standIn.change(func() { standIn.loseAnswer = step.loseAnswer })
		id := fmt.Sprint("po-", i+1)
		intent, err := json.Marshal(trading.Intent{Items: step.items, Checkout: map[string]string{"deliver_to": "Dock 2"}})
		if err != nil {
			return err
		}
		if _, err := queue.Submit(ctx, orderqueue.Request{ID: id, Site: "supplier", Intent: intent}); err != nil {
			return err
		}
		if err := worker.RunOnce(ctx); err != nil {
			return err
		}
		task, err := queue.Get(ctx, id)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s: %s (%s)\n", step.what, task.Status, cmp.Or(task.SiteOrderID, task.Detail))
	}
	fmt.Fprintln(out, "the supplier took:", standIn.ledger())
	return nil
}
