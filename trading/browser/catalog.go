package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/trading"
)

// catalog is a shop whose profile reads an item's price.
type catalog struct{ shop }

var _ trading.Catalog = catalog{}

// Item reads an item's page. It tries each variant there, for its own price and stock.
func (s catalog) Item(ctx context.Context, itemURL string) (item trading.Item, err error) {
	wanted, err := s.normalizeItem(trading.BasketItem{ItemURL: itemURL})
	if err != nil {
		return item, err
	}
	err = s.read(ctx, func(ctx context.Context, t *tab) error {
		item, err = t.describeItem(ctx, wanted.ItemURL)
		return err
	})
	return item, err
}

func (t *tab) describeItem(ctx context.Context, address string) (trading.Item, error) {
	page, item := t.site.profile.item, trading.Item{URL: address}
	var axes, options []question
	err := t.reach(ctx, route{address, page.steps}, func(v view) error {
		if v.isGone() {
			return fmt.Errorf("%w: the page %s is gone", trading.ErrUnavailable, publicURL(v.url))
		}
		shown, err := t.readPage(ctx, page.title)
		if err != nil {
			return err
		}
		item.Title = shown.text(page.title)
		axes, err = t.questions(ctx, page.variant)
		if err != nil {
			return err
		}
		options, err = t.itemOptions(ctx)
		return cmp.Or(err, shown.err)
	})
	if err != nil {
		return trading.Item{}, err
	}
	item.Options = describeOptions(options, axes, page)
	if len(axes) != 1 || len(axes[0].Choices) == 0 {
		variant, err := t.readVariant(ctx)
		item.Variants = []trading.Variant{variant}
		return item, err
	}
	for _, offer := range axes[0].Choices {
		variant, err := t.tryVariant(ctx, offer)
		if err != nil {
			return trading.Item{}, err
		}
		variant.ID, variant.Label = offer.Value, page.cutLabel(offer.Label)
		item.Variants = append(item.Variants, variant)
	}
	return item, nil
}

func (t *tab) tryVariant(ctx context.Context, offer offeredValue) (trading.Variant, error) {
	err := t.await(ctx, func(view) error {
		return t.choose(ctx, t.site.profile.item.variant, variantChoice, Choice{Value: offer.Value})
	})
	if errors.Is(err, trading.ErrUnavailable) {
		return trading.Variant{SoldOut: true}, nil
	}
	if err != nil {
		return trading.Variant{}, err
	}
	return t.readVariant(ctx)
}

// readVariant reads what the page now offers. One that is sold out may have no price.
func (t *tab) readVariant(ctx context.Context) (variant trading.Variant, err error) {
	item := t.site.profile.item
	err = t.await(ctx, func(v view) error {
		page, err := t.readPage(ctx, item.price, item.stock)
		if err != nil {
			return err
		}
		variant = trading.Variant{SoldOut: v.shows(item.unavailable)}
		// Words such as "in stock" give no count.
		if stock, err := parseCount(page.optionalText(item.stock)); err == nil {
			variant.Stock, variant.SoldOut = new(int(stock)), variant.SoldOut || stock == 0
		}
		page.lenient = variant.SoldOut
		variant.Price = page.amount(item.price)
		variant.PriceYen = amount.InYen(variant.Price)
		return page.err
	}, item.unavailable)
	return variant, err
}
