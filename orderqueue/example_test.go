package orderqueue_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"

	"github.com/orderonce/orderonce/orderqueue"
)

// A payout that is submitted twice is paid once.
func Example() {
	q, err := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{Scope: orderqueue.ScopeAccount})
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	go func() {
		cfg := orderqueue.WorkConfig{WorkerID: "w1", Account: orderqueue.AnyAccount}
		_ = orderqueue.Work(ctx, q, cfg, func(ctx context.Context, job *orderqueue.Job) error {
			var payout struct {
				Payee string
				Yen   int64
			}
			if err := json.Unmarshal(job.Intent, &payout); err != nil {
				return err // before Once: failed
			}
			return job.Once(ctx, func(context.Context) (orderqueue.Result, error) {
				fmt.Println("paying", payout.Yen, "yen to", payout.Payee)
				return orderqueue.Result{Ref: "transfer-1"}, nil // an error here: needs_human
			})
		})
	}()

	for range 2 {
		req := orderqueue.Request{ID: "payout-42", Site: "bank", Account: "payee-7", Intent: json.RawMessage(`{"payee": "payee-7", "yen": 5000}`)}
		if _, err := q.Submit(ctx, req); err != nil {
			fmt.Println(err)
		}
	}
	task, err := q.Wait(ctx, "payout-42")
	fmt.Println(task.Status, task.SiteOrderID, err)
	// Output:
	// paying 5000 yen to payee-7
	// succeeded transfer-1 <nil>
}

// A job in doubt cannot simply be retried. A person checks, and records what they found.
func ExampleQueue_Resolve() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	q, _ := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{})
	go func() {
		_ = orderqueue.Work(ctx, q, orderqueue.WorkConfig{WorkerID: "w1"}, func(ctx context.Context, job *orderqueue.Job) error {
			return job.Once(ctx, func(context.Context) (orderqueue.Result, error) {
				return orderqueue.Result{}, errors.New("the bank did not answer")
			})
		})
	}()
	_, _ = q.Submit(ctx, orderqueue.Request{ID: "payout-43", Site: "bank", Intent: json.RawMessage(`{}`)})
	task, _ := q.Wait(ctx, "payout-43")
	fmt.Printf("%s: %s\n", task.Status, task.Detail)

	decision := orderqueue.Resolution{
		TaskID: task.ID, LeaseCount: task.LeaseCount, Decision: orderqueue.DecisionRetry,
		Actor: "ops", Note: "checked the statement",
	}
	_, err := q.Resolve(ctx, decision)
	fmt.Println("retry refused:", errors.Is(err, orderqueue.ErrNotAllowed))

	decision.Decision, decision.SiteOrderID = orderqueue.DecisionOrdered, "transfer-2"
	task, _ = q.Resolve(ctx, decision)
	fmt.Println(task.Status, task.SiteOrderID)
	// Output:
	// needs_human: it may have taken effect: the bank did not answer
	// retry refused: true
	// succeeded transfer-2
}
