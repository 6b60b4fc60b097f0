package browser

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/orderonce/orderonce/trading"
)

// Shop returns the Site as a [trading.Shop], each of whose purchases is a
// [trading.AttendedPurchase]. It is a [trading.Catalog] if the profile reads an item's price.
func (s *Site) Shop() trading.Shop {
	if s.profile != nil && s.profile.item.price != nil {
		return catalog{shop{s}}
	}
	return shop{s}
}

// shop takes Ready, Cart, Remove, Orders and Order from the Site as they are.
type shop struct{ *Site }

func (s shop) Terms() trading.Terms {
	if s.profile == nil {
		return trading.Terms{Currency: "JPY"}
	}
	terms := trading.Terms{Currency: s.profile.amounts.Currency()}
	if s.profile.submit.unpaid == nil {
		terms.Payment = s.profile.submit.payment
	}
	terms.Tracking = s.profile.order != nil && s.profile.order.order.shipments != nil
	return terms
}

func (s shop) Normalize(basket trading.Basket) (trading.Basket, error) {
	if err := s.CanBuy(); err != nil {
		return basket, err
	}
	items := make([]trading.BasketItem, len(basket.Items))
	for i, given := range basket.Items {
		item, err := s.normalizeItem(given)
		if err != nil {
			return basket, aboutItem(err, i, len(items))
		}
		items[i] = item
	}
	basket.Items = items
	return basket, s.CheckValues(basket.Checkout)
}

// aboutItem says which of several items an error is about.
func aboutItem(err error, index, count int) error {
	if err == nil || count == 1 {
		return err
	}
	return fmt.Errorf("item %d: %w", index+1, err)
}

func (s shop) Open(ctx context.Context, basket trading.Basket) (trading.Purchase, error) {
	c, err := s.open(ctx, basket)
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (s shop) open(ctx context.Context, basket trading.Basket) (*checkout, error) {
	basket, err := s.Normalize(basket)
	if err != nil {
		return nil, err
	}
	plans := make([]Plan, len(basket.Items))
	for i, item := range basket.Items {
		if err := s.profile.checkReadable(item); err != nil {
			return nil, aboutItem(err, i, len(plans))
		}
		plans[i] = planFor(item)
	}
	return s.begin(ctx, plans, basket)
}

// checkReadable refuses a variant or options that the profile cannot read in the cart,
// because the worker could not check them.
func (p *Profile) checkReadable(item trading.BasketItem) error {
	cart := p.cart.lines
	switch {
	case p.item.variantPages:
	case item.VariantID != "" && cart.variant == nil && p.item.variantParam == "":
		return fmt.Errorf("%w: variant_id: the site profile cannot read a variant in the cart", trading.ErrInvalidIntent)
	case len(item.Options) > 0 && cart.options == nil:
		return fmt.Errorf("%w: options: the site profile cannot read options in the cart", trading.ErrInvalidIntent)
	}
	return nil
}

func planFor(item trading.BasketItem) Plan {
	plan := Plan{URL: item.ItemURL, Quantity: max(item.Quantity, 1)}
	plan.Line = trading.Line{ItemURL: item.ItemURL, VariantID: item.VariantID, Quantity: plan.Quantity, Options: item.Options}
	if item.VariantID != "" {
		plan.Variant = []Choice{{Value: item.VariantID}}
	}
	for _, name := range slices.Sorted(maps.Keys(item.Options)) {
		plan.Options = append(plan.Options, Choice{name, item.Options[name]})
	}
	return plan
}
