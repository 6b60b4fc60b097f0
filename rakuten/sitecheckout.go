package rakuten

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/browser"
)

// Open is Open of [Site.Shop] for one item. The result is a [trading.Attended].
// Without a profile it makes no request, and returns [trading.ErrNotImplemented].
func (s *Site) Open(ctx context.Context, intent trading.Intent) (trading.Checkout, error) {
	if err := cmp.Or(s.browser.CanBuy(), checkOneItem(intent)); err != nil {
		return nil, err
	}
	plan, err := s.plan(ctx, intent.Basket().Items[0])
	if err != nil {
		return nil, err
	}
	return s.browser.Begin(ctx, plan)
}

func checkOneItem(intent trading.Intent) error {
	if len(intent.Items) > 0 || len(intent.Checkout) > 0 {
		return invalid("items and checkout need Site.Shop and trading.Config.Shop")
	}
	return nil
}

// plan checks an item against its page, and says what to choose there.
func (s *Site) plan(ctx context.Context, item trading.BasketItem) (browser.Plan, error) {
	item, ref, err := normalizeItem(item)
	if err != nil {
		return browser.Plan{}, err
	}
	l, err := s.loadItemOffer(ctx, ref)
	if err != nil {
		return browser.Plan{}, err
	}
	c, err := l.choose(item, s.now())
	if err != nil {
		return browser.Plan{}, err
	}
	quantity := max(item.Quantity, 1)
	plan := browser.Plan{URL: s.standIn.local(ref.URL()), Quantity: quantity, Line: trading.Line{
		ItemURL: ref.URL(), Title: l.title, Options: c.options, Quantity: quantity, Price: c.sku.Price, PriceYen: c.sku.PriceYen,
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
	return plan, nil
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

// Cart reads the cart as the profile says.
func (s *Site) Cart(ctx context.Context) (trading.Cart, error) {
	cart, err := s.browser.Cart(ctx)
	cart.Lines = s.normalizeLines(cart.Lines)
	return cart, err
}

// normalizeLines names the items of a page's lines as a plan does. A line whose link
// is not an item's keeps that link, and so matches no task.
func (s *Site) normalizeLines(shown []trading.Line) []trading.Line {
	s.mu.Lock()
	defer s.mu.Unlock()
	lines := slices.Clone(shown)
	for i := range lines {
		line := &lines[i]
		if ref, err := ParseItemURL(s.standIn.public(line.ItemURL)); err == nil {
			line.ItemURL, line.VariantID = ref.URL(), cmp.Or(line.VariantID, ref.VariantID)
		}
		if id, sole := s.soleVariants[line.ItemURL]; sole && (id == "" || id == line.VariantID) {
			line.VariantID = ""
		}
	}
	return lines
}

// Remove takes a line out of the cart as the profile says.
func (s *Site) Remove(ctx context.Context, line trading.Line) error {
	return s.browser.Remove(ctx, line)
}
