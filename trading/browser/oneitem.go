package browser

import (
	"context"
	"fmt"

	"github.com/orderonce/orderonce/trading"
)

// A Site is also the older form of a shop, for one item to an order and for yen.
var (
	_ trading.Site    = (*Site)(nil)
	_ trading.Prepaid = (*Site)(nil)
)

// PaysAtSubmit reports whether the profile says that every order is paid as it is placed.
func (s *Site) PaysAtSubmit() bool { return shop{s}.Terms().Payment == trading.PaymentAtSubmit }

// Normalize refuses a URL outside the allowed hosts or the profile's item path,
// and drops its fragment and every parameter that does not identify the item.
func (s *Site) Normalize(intent trading.Intent) (trading.Intent, error) {
	if err := s.CanBuy(); err != nil {
		return intent, err
	}
	item, err := s.normalizeItem(trading.BasketItem{ItemURL: intent.ItemURL, VariantID: intent.VariantID})
	intent.ItemURL, intent.VariantID = item.ItemURL, item.VariantID
	return intent, err
}

// Open loads the item's page, and chooses variant, options and quantity there. It
// is for one item and for yen; [Site.Shop] takes any order.
func (s *Site) Open(ctx context.Context, intent trading.Intent) (trading.Checkout, error) {
	basket := intent.Basket()
	if err := s.checkOneItemInYen(len(basket.Items)); err != nil {
		return nil, err
	}
	c, err := shop{s}.open(ctx, basket)
	if err != nil {
		return nil, err
	}
	return oneItem{c}, nil
}

// Begin is [Site.Open] for a caller that has read the item's page itself. A line
// without a title gets the one that the profile reads.
func (s *Site) Begin(ctx context.Context, plan Plan) (trading.Attended, error) {
	if err := s.checkOneItemInYen(1); err != nil {
		return nil, err
	}
	c, err := s.begin(ctx, []Plan{plan}, trading.Basket{})
	if err != nil {
		return nil, err
	}
	return oneItem{c}, nil
}

func (s *Site) checkOneItemInYen(items int) error {
	if currency := (shop{s}).Terms().Currency; currency != "JPY" {
		return fmt.Errorf("%w: the shop's totals are in %s, which needs Site.Shop and trading.Config.Shop", trading.ErrInvalidIntent, currency)
	}
	if items > 1 {
		return fmt.Errorf("%w: an order of several items needs Site.Shop and trading.Config.Shop", trading.ErrInvalidIntent)
	}
	return s.CanBuy()
}

// oneItem is a checkout as a [trading.Attended].
type oneItem struct{ *checkout }

func (o oneItem) Line() trading.Line { return o.lines[0] }

func (o oneItem) Add(ctx context.Context) error { return o.checkout.Add(ctx, 0) }

func (o oneItem) Confirm(ctx context.Context) (int64, error) {
	shown, err := o.checkout.Confirm(ctx)
	return shown.Total.Minor, err
}
