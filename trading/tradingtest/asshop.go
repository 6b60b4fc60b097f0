package tradingtest

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/trading"
)

// AsShop returns the shop as a [trading.Shop], for [trading.Config.Shop]. The result
// is also a [trading.Catalog] unless [ShopConfig.NoCatalog] is set, and a
// [trading.Payer] if [ShopConfig.Payer] is.
func (s *Shop) AsShop() trading.Shop {
	adapter := shopAdapter{s}
	var catalog trading.Catalog
	if !s.cfg.NoCatalog {
		catalog = adapter
	}
	var payer trading.Payer
	if s.cfg.Payer {
		payer = adapter
	}
	return withOptionalInterfaces(adapter, catalog, payer)
}

// withOptionalInterfaces returns a shop that has just those optional interfaces that are not nil.
func withOptionalInterfaces(shop trading.Shop, catalog trading.Catalog, payer trading.Payer) trading.Shop {
	switch {
	case catalog != nil && payer != nil:
		return struct {
			trading.Shop
			trading.Catalog
			trading.Payer
		}{shop, catalog, payer}
	case catalog != nil:
		return struct {
			trading.Shop
			trading.Catalog
		}{shop, catalog}
	case payer != nil:
		return struct {
			trading.Shop
			trading.Payer
		}{shop, payer}
	}
	return struct{ trading.Shop }{shop}
}

// shopAdapter has the methods in which a [trading.Shop] differs from a [trading.Site].
type shopAdapter struct{ *Shop }

func (s shopAdapter) Terms() trading.Terms {
	terms := trading.Terms{Currency: s.cfg.Currency, Tracking: s.cfg.Tracking}
	if s.cfg.Payment != trading.PaymentByWorker {
		terms.Payment = s.cfg.Payment
	}
	return terms
}

func (s shopAdapter) Normalize(basket trading.Basket) (trading.Basket, error) {
	for _, name := range slices.Sorted(maps.Keys(basket.Checkout)) {
		if _, taken := s.cfg.Checkout[name]; !taken {
			return basket, fmt.Errorf("%w: the checkout takes no value named %q", trading.ErrInvalidIntent, name)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var items []trading.BasketItem
	for _, given := range basket.Items {
		item, err := normalizeItem(given)
		if err != nil {
			return basket, err
		}
		for _, earlier := range items {
			if err := s.checkSameOrder(earlier, item); err != nil {
				return basket, err
			}
		}
		items = append(items, item)
	}
	basket.Items = items
	return basket, nil
}

func (s *Shop) checkSameOrder(a, b trading.BasketItem) error {
	switch {
	case s.product(a.ItemURL).Seller != s.product(b.ItemURL).Seller:
		return fmt.Errorf("%w: %s and %s have different sellers", trading.ErrInvalidIntent, a.ItemURL, b.ItemURL)
	case a.ItemURL == b.ItemURL && a.VariantID == b.VariantID && maps.Equal(a.Options, b.Options):
		return fmt.Errorf("%w: %s is there twice, and the cart would make one line of them", trading.ErrInvalidIntent, a.ItemURL)
	}
	return nil
}

func (s shopAdapter) Open(ctx context.Context, basket trading.Basket) (trading.Purchase, error) {
	p, err := s.open(ctx, basket, intentOf(basket))
	switch {
	case err != nil:
		return nil, err
	case s.cfg.Attended:
		return attendedPurchase{p}, nil
	}
	return p, nil
}

// intentOf is the reverse of [trading.Intent.Basket].
func intentOf(basket trading.Basket) trading.Intent {
	if len(basket.Items) != 1 {
		return trading.Intent{Items: basket.Items, Checkout: basket.Checkout}
	}
	item := basket.Items[0]
	return trading.Intent{
		ItemURL: item.ItemURL, Quantity: item.Quantity, VariantID: item.VariantID, Options: item.Options,
		ExpectedTitle: item.ExpectedTitle, Checkout: basket.Checkout,
	}
}

func (s shopAdapter) Item(ctx context.Context, itemURL string) (trading.Item, error) {
	item, err := s.Shop.Item(ctx, itemURL)
	for i, variant := range item.Variants {
		item.Variants[i].Price = s.amount(variant.Price, variant.PriceYen)
	}
	return item, err
}

// PayOrder has no page that stays open, so a challenge there is never passed.
func (s shopAdapter) PayOrder(ctx context.Context, number string) (evidence.Page, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.checkAccess(ctx); err != nil {
		return evidence.Page{}, err
	}
	p := &purchase{shop: s.Shop, page: page(shopURL+"/pay", "Pay for "+number)}
	if r := s.row(number); r != nil {
		p.intent, p.lines = r.Intent, r.Lines
	}
	err := p.pay(number)
	return p.page, err
}
