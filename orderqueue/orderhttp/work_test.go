package orderhttp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

func TestWorkRetriesVerifiesAndSignsOffOverHTTP(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const payouts orderqueue.Kind[struct{ Cents int64 }] = "payout"
		r, odd, looks := newRig(t, orderqueue.Config{}), strings.Repeat("<\xff\x00", 1<<20), 0
		cfg := orderqueue.WorkConfig{
			WorkerID: "w1", Drain: time.Minute, Recover: true, ReleaseAbsent: true, MaxAttempts: math.MaxInt,
			Verify: func(context.Context, *orderqueue.Job) (orderqueue.Result, error) {
				looks++
				return orderqueue.Result{}, orderqueue.ErrNoEffect
			},
			Handlers: []orderqueue.Handler{payouts.Handle(func(ctx context.Context, job *orderqueue.Job, p struct{ Cents int64 }) error {
				return job.Once(ctx, func(context.Context) (orderqueue.Result, error) {
					switch job.Attempts {
					case 0:
						return orderqueue.Result{Ref: odd}, orderqueue.Retry(fmt.Errorf("%s: %w", odd, orderqueue.ErrNoEffect), time.Minute)
					case 1:
						return orderqueue.Result{}, io.EOF
					}
					data := []byte(`"` + strings.Repeat("<\xff", 30_000) + `"`)
					return orderqueue.Result{Ref: odd, Data: data, Amount: orderqueue.Money{Minor: p.Cents, Currency: "USD"}}, nil
				})
			})},
		}
		_, err := payouts.Submit(t.Context(), r.client, order("a"), struct{ Cents int64 }{1250})
		ctx, stop := context.WithCancel(t.Context())
		stopped := make(chan error)
		go func() { stopped <- orderqueue.Work(ctx, r.client, cfg, nil) }()
		task, waited := r.client.Wait(ctx, "a")
		stop()
		if err := errors.Join(err, waited, <-stopped); err != nil {
			t.Fatal(err)
		}
		workers, err := r.client.Workers(t.Context())
		got := fmt.Sprint(task.Status, " ", task.Payable, " ", task.Releases, looks, workers[0].SignedOff, err)
		if want := "succeeded 12.50 USD 2 2 true <nil>"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}
