// Command payout pays through a bank that cannot tell a repeat from a new transfer, with
// orderqueue.Work and Job.Once. The bank declines, loses a request and loses an
// answer, a person settles each doubt, and nobody is paid twice.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
)

// settleTime is how long a transfer may take to reach the statement. This bank
// lists it at once. A real one takes minutes, or days.
const settleTime = 50 * time.Millisecond

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	dir, err := os.MkdirTemp("", "orderonce-payout-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	store, err := ordersql.Open(ctx, filepath.Join(dir, "payouts.db"))
	if err != nil {
		return err
	}
	defer store.Close()
	queue, err := orderqueue.New(store, orderqueue.Config{SettleTime: settleTime})
	if err != nil {
		return err
	}

	b := new(bank)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return queue.Run(ctx) })
	group.Go(func() error { return work(ctx, queue, b) })
	group.Go(func() error {
		defer stop()
		for i, m := range []mishap{none, declines, losesAnswer, losesRequest} {
			b.expect(m)
			if err := follow(ctx, out, queue, b, fmt.Sprint("payout-", i+1)); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

// follow submits one payout and sees it to its end.
func follow(ctx context.Context, out io.Writer, queue *orderqueue.Queue, b *bank, id string) error {
	if _, err := queue.Submit(ctx, orderqueue.Request{ID: id, Site: "bank", Intent: []byte(`{"yen": 5000}`)}); err != nil {
		return err
	}
	for {
		task, err := queue.Wait(ctx, id)
		if err != nil {
			return err
		}
		if task.Status != orderqueue.StatusNeedsHuman {
			fmt.Fprintf(out, "%s: %s; transfers at the bank: %d\n", id, task.Status, len(b.statement(id)))
			return nil
		}
		fmt.Fprintf(out, "%s: %s: %s\n", id, task.Status, task.Detail)
		time.Sleep(settleTime)
		decision, err := decide(ctx, queue, b, task)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s: a person reads the statement, and decides: %s\n", id, decision)
	}
}
