package tradingtest

import (
	"context"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// siteAsShop adapts a site to the checks for a shop. It only converts types, so that
// it hides no fault of the site.
type siteAsShop struct{ trading.Site }

func (siteAsShop) Terms() trading.Terms { return trading.Terms{Currency: "JPY"} }

func (s siteAsShop) Normalize(basket trading.Basket) (trading.Basket, error) {
	intent, err := s.Site.Normalize(intentOf(basket))
	return intent.Basket(), err
}

func (s siteAsShop) Open(ctx context.Context, basket trading.Basket) (trading.Purchase, error) {
	checkout, err := s.Site.Open(ctx, intentOf(basket))
	if attended, ok := checkout.(attendance); ok {
		return struct {
			checkoutAsPurchase
			attendance
		}{checkoutAsPurchase{checkout}, attended}, err
	}
	return checkoutAsPurchase{checkout}, err
}

type checkoutAsPurchase struct{ trading.Checkout }

func (c checkoutAsPurchase) Lines() []trading.Line { return []trading.Line{c.Line()} }

func (c checkoutAsPurchase) Add(ctx context.Context, _ int) error { return c.Checkout.Add(ctx) }

func (c checkoutAsPurchase) Confirm(ctx context.Context) (trading.Confirmation, error) {
	total, err := c.Checkout.Confirm(ctx)
	return trading.Confirmation{Total: orderqueue.Yen(total)}, err
}

func (checkoutAsPurchase) Check(context.Context, trading.Confirmation) error { return nil }
