package tradingtest

import (
	"context"

	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// Normalize accepts an [ItemURL], with or without its last slash, and with a
// variant as ?variant=.
func (s *Shop) Normalize(intent trading.Intent) (trading.Intent, error) {
	item, err := normalizeItem(trading.BasketItem{ItemURL: intent.ItemURL, VariantID: intent.VariantID})
	intent.ItemURL, intent.VariantID = item.ItemURL, item.VariantID
	return intent, err
}

// Open checks stock, variant and options.
func (s *Shop) Open(ctx context.Context, intent trading.Intent) (trading.Checkout, error) {
	p, err := s.open(ctx, intent.Basket(), intent)
	switch {
	case err != nil:
		return nil, err
	case s.cfg.Attended:
		return attendedCheckout{checkout{p}}, nil
	}
	return checkout{p}, nil
}

// checkout is a purchase of one line in yen, as a [trading.Checkout].
type checkout struct{ *purchase }

func (c checkout) Line() trading.Line { return c.Lines()[0] }

func (c checkout) Add(ctx context.Context) error { return c.purchase.Add(ctx, 0) }

func (c checkout) Confirm(ctx context.Context) (int64, error) {
	confirmation, err := c.purchase.Confirm(ctx)
	return amount.InYen(confirmation.Total), err
}

func (c checkout) Submit(ctx context.Context, press trading.Press) (trading.Placement, error) {
	press.Total = orderqueue.Yen(press.TotalYen)
	return c.purchase.Submit(ctx, press)
}

type attendedCheckout struct{ checkout }

func (c attendedCheckout) HandOver(ctx context.Context, press trading.Press) error {
	press.Total = orderqueue.Yen(press.TotalYen)
	return attendedPurchase{c.purchase}.HandOver(ctx, press)
}

func (c attendedCheckout) AwaitPerson(ctx context.Context) (trading.Placement, error) {
	return attendedPurchase{c.purchase}.AwaitPerson(ctx)
}
