package sim

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

func (m *machine) runHandler(ctx context.Context, gateway trading.Gateway, shop trading.Shop) error {
	cfg := orderqueue.WorkConfig{
		WorkerID: m.id, Site: siteName, Account: m.account.name, Now: m.newClock(),
		Recover: m.Recover, ReleaseAbsent: m.ReleaseAbsent, MaxAttempts: 3,
	}
	if m.Verify {
		cfg.Drain = 20 * time.Second
		cfg.Verify = func(ctx context.Context, job *orderqueue.Job) (orderqueue.Result, error) {
			m.count("Verify asked")
			return findByReference(ctx, shop, job.ID)
		}
	}
	return orderqueue.Work(ctx, gateway, cfg, func(ctx context.Context, job *orderqueue.Job) error {
		err := handle(ctx, shop, job)
		if err != nil && m.Retry {
			// Also after an error that is doubt, where it must count for nothing.
			return orderqueue.Retry(err, m.dice(m.id, "retry").between(time.Second, time.Minute))
		}
		return err
	})
}

func handle(ctx context.Context, shop trading.Shop, job *orderqueue.Job) error {
	purchase, err := openFor(ctx, shop, &job.Task)
	if err != nil {
		return err
	}
	defer leave(ctx, purchase)
	return job.Once(ctx, func(ctx context.Context) (orderqueue.Result, error) {
		placement, err := pressUnchecked(ctx, purchase)
		if errors.Is(err, trading.ErrRefused) {
			err = fmt.Errorf("%w: %w", orderqueue.ErrNoEffect, err)
		}
		return orderqueue.Result{Ref: placement.OrderNumber}, err
	})
}

func findByReference(ctx context.Context, shop trading.Shop, reference string) (orderqueue.Result, error) {
	for number, last := 1, false; !last; number++ {
		page, err := shop.Orders(ctx, number)
		if err != nil {
			return orderqueue.Result{}, err
		}
		for _, order := range page.Orders {
			if order.Note == reference && order.State.Placed() {
				return orderqueue.Result{Ref: order.Number}, nil
			}
		}
		last = page.Last
	}
	return orderqueue.Result{}, orderqueue.ErrNoEffect
}
