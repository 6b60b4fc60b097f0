// Command payout pays through a bank that cannot tell a repeat from a new transfer.
// Stop it or kill it at any moment, and start it again with the same -dir: nobody
// is paid twice.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
)

type payout struct {
	Payee  string           `json:"payee"`
	Amount orderqueue.Money `json:"amount"`
}

const payouts orderqueue.Kind[payout] = "payout"

func worker(b *bank, releaseAbsent bool) orderqueue.WorkConfig {
	return orderqueue.WorkConfig{
		WorkerID: fmt.Sprint("payer-", os.Getpid()), Account: orderqueue.AnyAccount, Concurrency: 16,
		Drain: 20 * time.Second, Recover: true, ReleaseAbsent: releaseAbsent,
		Handlers: []orderqueue.Handler{payouts.Handle(func(ctx context.Context, job *orderqueue.Job, p payout) error {
			return job.Once(ctx, func(ctx context.Context) (orderqueue.Result, error) {
				t, err := b.pay(ctx, job.ID, p.Payee, p.Amount) // the id is the memo that Verify looks for
				if errors.Is(err, errBusy) {
					err = orderqueue.Retry(fmt.Errorf("%w: %w", orderqueue.ErrNoEffect, err), 200*time.Millisecond)
				}
				return orderqueue.Result{Ref: t.Ref, Amount: t.Amount}, err
			})
		})},
		Verify: func(_ context.Context, job *orderqueue.Job) (orderqueue.Result, error) {
			t, err := b.find(job.ID)
			if errors.Is(err, errNoTransfer) {
				err = orderqueue.ErrNoEffect
			}
			return orderqueue.Result{Ref: t.Ref, Amount: t.Amount}, err
		},
	}
}

func main() {
	dir := flag.String("dir", filepath.Join(os.TempDir(), "orderonce-payout"), "the folder of the queue and the bank")
	count := flag.Int("payouts", 40, "submit so many, and exit when they have ended; 0 works until stopped")
	releaseAbsent := flag.Bool("release-absent", false, "pay again what the bank does not show after the settle time")
	flag.Parse()
	if err := run(*dir, *count, *releaseAbsent); err != nil && !errors.Is(err, context.Canceled) {
		log.Fatal(err)
	}
}

func run(dir string, count int, releaseAbsent bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	store, err := ordersql.Open(ctx, filepath.Join(dir, "payouts.db"))
	if err != nil {
		return err
	}
	defer store.Close()
	// This bank lists a transfer at once. A real one needs a settle time of minutes, or days.
	queue, err := orderqueue.New(store, orderqueue.Config{Scope: orderqueue.ScopeAccount, LeaseTTL: 3 * time.Second, SettleTime: time.Second})
	if err != nil {
		return err
	}
	for i := range count { // safe to repeat; the account gives each payee a lane
		p := payout{Payee: fmt.Sprint("payee-", i%500), Amount: orderqueue.Money{Minor: 1250, Currency: "USD"}}
		if _, err := payouts.Submit(ctx, queue, orderqueue.Request{ID: fmt.Sprint("payout-", i), Site: "bank", Account: p.Payee}, p); err != nil {
			return err
		}
	}
	go func() { _ = queue.Run(ctx) }()
	go func() {
		for i := range count {
			if task, err := queue.Wait(ctx, fmt.Sprint("payout-", i)); err == nil {
				fmt.Println(task.ID, task.Status, task.SiteOrderID, task.Detail)
			}
			if i == count-1 {
				stop()
			}
		}
	}()
	return orderqueue.Work(ctx, queue, worker(&bank{ledger: filepath.Join(dir, "ledger.jsonl"), errorRate: 0.05}, releaseAbsent), nil)
}
