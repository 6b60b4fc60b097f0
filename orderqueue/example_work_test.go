package orderqueue_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

// newQueue has times that suit an example. A real queue is on a store from package ordersql.
func newQueue() *orderqueue.Queue {
	q, err := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{SettleTime: 50 * time.Millisecond})
	if err != nil {
		log.Fatal(err)
	}
	return q
}

func payout() orderqueue.Request {
	return orderqueue.Request{ID: "payout-1", Site: "bank", Intent: []byte(`{}`)}
}

func pay(ctx context.Context, job *orderqueue.Job) error {
	return job.Once(ctx, func(context.Context) (orderqueue.Result, error) {
		fmt.Println("paying")
		return orderqueue.Result{Ref: "transfer-1"}, nil
	})
}

// workOn runs a worker until the payout has ended, and returns that task.
func workOn(q *orderqueue.Queue, cfg orderqueue.WorkConfig, handle func(context.Context, *orderqueue.Job) error) (task orderqueue.Task) {
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan orderqueue.Task)
	go func() {
		task, _ := q.Wait(ctx, "payout-1")
		stop()
		ended <- task
	}()
	cfg.WorkerID = "w1"
	if err := orderqueue.Work(ctx, q, cfg, handle); err != nil {
		log.Fatal(err)
	}
	return <-ended
}

// With Drain, a shutdown lets the job in hand finish.
func ExampleWork_drain() {
	ctx, shutDown := context.WithCancel(context.Background())
	q := newQueue()
	_, _ = q.Submit(ctx, payout())

	cfg := orderqueue.WorkConfig{WorkerID: "w1", Drain: time.Minute}
	err := orderqueue.Work(ctx, q, cfg, func(ctx context.Context, job *orderqueue.Job) error {
		shutDown() // as SIGTERM does, through signal.NotifyContext
		return pay(ctx, job)
	})
	task, _ := q.Get(context.Background(), "payout-1")
	fmt.Println(task.Status, err)
	// Output:
	// paying
	// succeeded <nil>
}

// With Recover, a worker takes over from one that died before it had the permit.
func ExampleWork_recover() {
	ctx, now := context.Background(), time.Now()
	q, _ := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{Now: func() time.Time { return now }})
	_, _ = q.Submit(ctx, payout())
	_, _ = q.Lease(ctx, orderqueue.LeaseRequest{WorkerID: "dies", ClaimID: "claim-1", Recover: true})
	now = now.Add(6 * time.Minute) // its lease runs out

	task := workOn(q, orderqueue.WorkConfig{Recover: true}, pay)
	fmt.Println(task.Status, "in lease", task.LeaseCount)
	// Output:
	// paying
	// succeeded in lease 2
}

// The bank's answer is lost. Verify finds the transfer, so no person is called.
func ExampleWork_verify() {
	q := newQueue()
	_, _ = q.Submit(context.Background(), payout())
	statement := map[string]string{} // transfers by their memo

	cfg := orderqueue.WorkConfig{Verify: func(_ context.Context, job *orderqueue.Job) (orderqueue.Result, error) {
		if ref, found := statement[job.ID]; found {
			return orderqueue.Result{Ref: ref}, nil
		}
		return orderqueue.Result{}, orderqueue.ErrNoEffect
	}}
	task := workOn(q, cfg, func(ctx context.Context, job *orderqueue.Job) error {
		return job.Once(ctx, func(context.Context) (orderqueue.Result, error) {
			statement[job.ID] = "transfer-1"
			return orderqueue.Result{}, errors.New("the bank did not answer")
		})
	})
	fmt.Println(task.Status, task.SiteOrderID)
	// Output: succeeded transfer-1
}

// The request never reached the bank. After two looks, ReleaseAbsent lets the job run again.
func ExampleWork_releaseAbsent() {
	q := newQueue()
	_, _ = q.Submit(context.Background(), payout())

	cfg := orderqueue.WorkConfig{ReleaseAbsent: true, Verify: func(context.Context, *orderqueue.Job) (orderqueue.Result, error) {
		fmt.Println("not on the statement")
		return orderqueue.Result{}, orderqueue.ErrNoEffect
	}}
	task := workOn(q, cfg, func(ctx context.Context, job *orderqueue.Job) error {
		if job.Attempts > 0 {
			return pay(ctx, job)
		}
		return job.Once(ctx, func(context.Context) (orderqueue.Result, error) {
			return orderqueue.Result{}, errors.New("the connection broke")
		})
	})
	fmt.Println(task.Status, "after", task.Releases, "release")
	// Output:
	// not on the statement
	// not on the statement
	// paying
	// succeeded after 1 release
}

// Trace sees each job begin, and its status at the end.
func ExampleWork_trace() {
	q := newQueue()
	_, _ = q.Submit(context.Background(), payout())

	workOn(q, orderqueue.WorkConfig{Trace: func(ctx context.Context, job *orderqueue.Job) (context.Context, func(orderqueue.Ending)) {
		fmt.Println("begin", job.ID)
		return ctx, func(e orderqueue.Ending) { fmt.Println("end", job.ID, e.Status) }
	}}, pay)
	// Output:
	// begin payout-1
	// paying
	// end payout-1 succeeded
}

// A passing error before Once is tried again later.
func ExampleRetry() {
	q := newQueue()
	_, _ = q.Submit(context.Background(), payout())

	task := workOn(q, orderqueue.WorkConfig{MaxAttempts: 5}, func(ctx context.Context, job *orderqueue.Job) error {
		if job.Attempts < 2 {
			return orderqueue.Retry(errors.New("the bank is closed"), 10*time.Millisecond<<job.Attempts)
		}
		return pay(ctx, job)
	})
	fmt.Println(task.Status, "after", task.Attempts, "retries")
	// Output:
	// paying
	// succeeded after 2 retries
}

// A clear refusal fails the task, with a code that the caller can act on.
func ExampleWithErrorCode() {
	const accountClosed = 17
	q := newQueue()
	_, _ = q.Submit(context.Background(), payout())

	task := workOn(q, orderqueue.WorkConfig{}, func(ctx context.Context, job *orderqueue.Job) error {
		return job.Once(ctx, func(context.Context) (orderqueue.Result, error) {
			return orderqueue.Result{}, orderqueue.WithErrorCode(fmt.Errorf("the account is closed: %w", orderqueue.ErrNoEffect), accountClosed)
		})
	})
	fmt.Println(task.Status, task.ErrorCode == accountClosed)
	// Output: failed true
}

// One declaration types both the submit and the handler. The result has an amount.
func ExampleKind() {
	type Refund struct{ Amount orderqueue.Money }
	const refunds orderqueue.Kind[Refund] = "refund"

	q := newQueue()
	req := orderqueue.Request{ID: "payout-1", Site: "bank"}
	_, _ = refunds.Submit(context.Background(), q, req, Refund{orderqueue.Money{Minor: 1250, Currency: "USD"}})

	handler := refunds.Handle(func(ctx context.Context, job *orderqueue.Job, refund Refund) error {
		return job.Once(ctx, func(context.Context) (orderqueue.Result, error) {
			return orderqueue.Result{Ref: "transfer-1", Amount: refund.Amount}, nil
		})
	})
	task := workOn(q, orderqueue.WorkConfig{Handlers: []orderqueue.Handler{handler}}, nil)
	fmt.Println(task.Kind, task.Status, task.Payable)
	// Output: refund succeeded 12.50 USD
}

// A task with NotBefore is scheduled until then.
func ExampleQueue_Submit_notBefore() {
	req := payout()
	req.NotBefore = time.Now().Add(24 * time.Hour)
	receipt, err := newQueue().Submit(context.Background(), req)
	fmt.Println(receipt.Status, err)
	// Output: scheduled <nil>
}

// A held task waits for someone other than its requester.
func ExampleQueue_Approve() {
	ctx, q, req := context.Background(), newQueue(), payout()
	req.Hold = &orderqueue.Hold{RequestedBy: "clerk", Reason: "above 10,000 USD"}
	receipt, _ := q.Submit(ctx, req)
	fmt.Println(receipt.Status)

	_, err := q.Approve(ctx, orderqueue.Approval{TaskID: req.ID, Actor: "clerk"})
	fmt.Println("refused:", errors.Is(err, orderqueue.ErrNotAllowed))
	task, _ := q.Approve(ctx, orderqueue.Approval{TaskID: req.ID, Actor: "treasurer", Revision: receipt.Revision})
	fmt.Println(task.Status)
	// Output:
	// held
	// refused: true
	// queued
}
