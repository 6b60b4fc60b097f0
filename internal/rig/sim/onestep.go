package sim

import (
	"context"
	"errors"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// stepTimeout ends a call that hangs, for the workers that have no limit of their own.
const stepTimeout = 90 * time.Second

func openFor(ctx context.Context, shop trading.Shop, task *orderqueue.Task) (trading.Purchase, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	basket := sure(trading.ParseIntent(task.Intent)).Basket()
	basket.Reference = task.ID
	return shop.Open(ctx, basket)
}

func pressUnchecked(ctx context.Context, purchase trading.Purchase) (trading.Placement, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return purchase.Submit(ctx, trading.Press{Allowed: func() error { return nil }})
}

func leave(ctx context.Context, purchase trading.Purchase) {
	for closed := false; !closed; {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stepTimeout)
		err := purchase.Close(ctx)
		cancel()
		closed = err == nil || errors.Is(err, tradingtest.ErrCrashed)
	}
}

// oneStep is a purchase whose Submit is the whole order, like a bank's transfer.
type oneStep struct {
	trading.Purchase
	shop *tradingtest.Shop
}

func (p oneStep) Submit(ctx context.Context, press trading.Press) (trading.Placement, error) {
	var err error
	for _, line := range p.shop.CartLines() {
		err = errors.Join(err, p.shop.Remove(ctx, line))
	}
	for i := range p.Lines() {
		err = errors.Join(err, p.Add(ctx, i))
	}
	confirmation, confirmErr := p.Confirm(ctx)
	if err := errors.Join(err, confirmErr); err != nil {
		return trading.Placement{}, err
	}
	press.Total = confirmation.Total
	return p.Purchase.Submit(ctx, press)
}
