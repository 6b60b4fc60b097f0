package rakuten

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/browser"
)

// Open checks the intent against the item page, and begins the profile's
// checkout. The result is a [trading.Attended]. Without a profile it makes no
// request, and returns [trading.ErrNotImplemented].
func (s *Site) Open(ctx context.Context, intent trading.Intent) (trading.Checkout, error) {
	if err := s.browser.CanBuy(); err != nil {
		return nil, err
	}
	ref, err := ParseItemURL(intent.ItemURL)
	if err != nil {
		return nil, err
	}
	l, err := s.listing(ctx, ref)
	if err != nil {
		return nil, err
	}
	c, err := l.choose(intent, s.now())
	if err != nil {
		return nil, err
	}
	quantity := max(intent.Quantity, 1)
	plan := browser.Plan{URL: s.standIn.local(ref.URL()), Quantity: quantity, Line: trading.Line{
		ItemURL: ref.URL(), Title: l.title, Options: c.options, Quantity: quantity, PriceYen: c.sku.PriceYen,
	}}
	s.noteVariants(ref.URL(), l.skus)
	if len(l.skus) > 1 {
		plan.Line.VariantID = c.sku.ID
	}
	for i, label := range c.sku.buttons {
		plan.Variant = append(plan.Variant, browser.Choice{Name: l.selectorLabel(i), Value: label})
	}
	for _, name := range slices.Sorted(maps.Keys(c.options)) {
		plan.Options = append(plan.Options, browser.Choice{Name: name, Value: c.options[name]})
	}
	return s.browser.Begin(ctx, plan)
}

// noteVariants lets Cart drop the id of an item's only variant. Whether the cart
// shows that id is unknown, and the line is the same either way.
func (s *Site) noteVariants(itemURL string, skus []sku) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.soleVariants, itemURL)
	if len(skus) == 1 {
		s.soleVariants[itemURL] = skus[0].ID
	}
}

// Cart reads the cart as the profile says. A line whose link is not an item's
// keeps that link, and so is nobody's.
func (s *Site) Cart(ctx context.Context) (trading.Cart, error) {
	cart, err := s.browser.Cart(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range cart.Lines {
		line := &cart.Lines[i]
		if ref, err := ParseItemURL(s.standIn.public(line.ItemURL)); err == nil {
			line.ItemURL, line.VariantID = ref.URL(), cmp.Or(line.VariantID, ref.VariantID)
		}
		if line.VariantID == s.soleVariants[line.ItemURL] {
			line.VariantID = ""
		}
	}
	return cart, err
}

// Remove takes a line out of the cart as the profile says.
func (s *Site) Remove(ctx context.Context, line trading.Line) error {
	return s.browser.Remove(ctx, line)
}
