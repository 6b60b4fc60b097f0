package rakuten

import (
	"context"
	"fmt"
	"reflect"

	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/browser"
)

// Shop returns the Site as a [trading.Shop], which is also a [trading.Catalog].
// An order may hold several items of one Rakuten shop. Each shop has a checkout
// of its own, so items of two are [trading.ErrInvalidIntent].
func (s *Site) Shop() trading.Shop { return shop{s} }

// shop takes Ready, Cart, Remove, Orders and Item from the Site as they are.
type shop struct{ *Site }

var _ trading.Catalog = shop{}

func (s shop) Terms() trading.Terms {
	terms := s.browser.Shop().Terms()
	terms.Tracking = true // The order's page is read here, whatever the profile says.
	return terms
}

func (s shop) Normalize(basket trading.Basket) (trading.Basket, error) {
	items := make([]trading.BasketItem, len(basket.Items))
	var seller string
	for i, given := range basket.Items {
		item, ref, err := normalizeItem(given)
		if err != nil {
			return basket, aboutItem(err, i, len(items))
		}
		if i > 0 && ref.Shop != seller {
			return basket, invalid("items 1 and %d cannot share an order: the Rakuten shops %q and %q each have their own checkout; make a task for each",
				i+1, seller, ref.Shop)
		}
		items[i], seller = item, ref.Shop
	}
	basket.Items = items
	return basket, s.browser.CheckValues(basket.Checkout)
}

// aboutItem says which of several items an error is about.
func aboutItem(err error, index, count int) error {
	if count == 1 {
		return err
	}
	return fmt.Errorf("item %d: %w", index+1, err)
}

func (s shop) Open(ctx context.Context, basket trading.Basket) (trading.Purchase, error) {
	if err := s.browser.CanBuy(); err != nil {
		return nil, err
	}
	basket, err := s.Normalize(basket)
	if err != nil {
		return nil, err
	}
	plans := make([]browser.Plan, len(basket.Items))
	for i, item := range basket.Items {
		plans[i], err = s.plan(ctx, item)
		if err != nil {
			return nil, aboutItem(err, i, len(plans))
		}
	}
	begun, err := s.browser.BeginAll(ctx, plans, basket)
	if err != nil {
		return nil, err
	}
	return &purchase{AttendedPurchase: begun, site: s.Site}, nil
}

// Order takes a number of any form. One that is not Ichiba's has no page whose
// address is known, so its row in the list is all there is.
func (s shop) Order(ctx context.Context, number string) (trading.OrderDetail, error) {
	if _, err := parseOrderNumber(number); err == nil {
		return s.Site.Order(ctx, number)
	}
	detail, absent, err := s.findListed(ctx, number)
	if err == nil && !detail.Found && !absent {
		return s.Site.Order(ctx, number) // It refuses the number, and gives the right form.
	}
	return detail, err
}

// purchase names the items on the confirmation page as the cart's are named.
type purchase struct {
	trading.AttendedPurchase
	site *Site
	// shown are the lines as the page gave them, which is how Check reads them again.
	shown []trading.Line
}

func (p *purchase) Confirm(ctx context.Context) (trading.Confirmation, error) {
	confirmed, err := p.AttendedPurchase.Confirm(ctx)
	p.shown, confirmed.Lines = confirmed.Lines, p.site.normalizeLines(confirmed.Lines)
	return confirmed, err
}

func (p *purchase) Check(ctx context.Context, confirmed trading.Confirmation) error {
	if reflect.DeepEqual(confirmed.Lines, p.site.normalizeLines(p.shown)) {
		confirmed.Lines = p.shown
	}
	return p.AttendedPurchase.Check(ctx, confirmed)
}
