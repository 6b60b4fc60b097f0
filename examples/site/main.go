// Command site buys through the real worker from an invented supplier with a JSON API,
// by way of a trading.Site of its own. The answer to the second order is lost,
// and the worker finds that order in the history instead of placing it again.
package main

import (
	"cmp"
	"context"
	"crypto/rand"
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
	shop := newSite(server.URL, key)

	dir, err := os.MkdirTemp("", "orderonce-site-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	book, err := journal.Open(ctx, filepath.Join(dir, "journal.db"))
	if err != nil {
		return err
	}
	defer book.Close()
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
		Site: shop, Gateway: queue, Journal: book, Evidence: pages,
		WorkerID: "buyer-1", SiteName: "supplier", Mode: orderqueue.ModeLive, MaxTotalYen: 5000, ReadGap: trading.Off,
	})
	if err != nil {
		return err
	}

	for i, step := range []struct {
		what, sku  string
		quantity   int
		loseAnswer bool
	}{
		{"2 packs of paper", "paper", 2, false},
		{"3 packs, and the answer is lost", "paper", 3, true},
		{"50 packs, over the limit", "paper", 50, false},
		{"toner, which is sold out", "toner", 1, false},
	} {
		standIn.change(func() { standIn.loseAnswer = step.loseAnswer })
		id := fmt.Sprint("po-", i+1)
		intent := fmt.Appendf(nil, `{"item_url": %q, "quantity": %d}`, shop.itemURL(step.sku), step.quantity)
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
