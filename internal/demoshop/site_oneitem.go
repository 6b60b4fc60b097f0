package demoshop

import (
	"context"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// A Site is also the older form of a shop, which the demo of v0.1.0 buys through.
var _ trading.Site = (*Site)(nil)

// Normalize accepts this shop's /item/{code}/, and moves a ?variant= to VariantID.
func (s *Site) Normalize(intent trading.Intent) (trading.Intent, error) {
	item, err := s.normalize(trading.BasketItem{ItemURL: intent.ItemURL, VariantID: intent.VariantID})
	intent.ItemURL, intent.VariantID = item.ItemURL, item.VariantID
	return intent, err
}

// Open reads the item's page, and checks the intent against it.
func (s *Site) Open(ctx context.Context, intent trading.Intent) (trading.Checkout, error) {
	p, err := s.open(ctx, intent.Basket())
	if err != nil {
		return nil, err
	}
	return oneItem{p}, nil
}

// oneItem is a purchase of one line, as a [trading.Checkout].
type oneItem struct{ *purchase }

func (o oneItem) Line() trading.Line { return o.lines[0] }

func (o oneItem) Add(ctx context.Context) error { return o.purchase.Add(ctx, 0) }

func (o oneItem) Confirm(ctx context.Context) (int64, error) {
	shown, err := o.purchase.Confirm(ctx)
	return shown.Total.Minor, err
}

func (o oneItem) Submit(ctx context.Context, press trading.Press) (trading.Placement, error) {
	press.Total = orderqueue.Yen(press.TotalYen)
	return o.purchase.Submit(ctx, press)
}
