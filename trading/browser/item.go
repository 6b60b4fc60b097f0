package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"

	"github.com/orderonce/orderonce/trading"
)

// mostClicks bounds the quantity at a shop where each unit costs a page load.
const mostClicks = 10

// chosenItem is an item as its page shows it once the choices are made.
type chosenItem struct {
	line   trading.Line
	seller string
}

// onItem awaits the item's page, which any choice may turn into that of a sold-out item.
func (t *tab) onItem(ctx context.Context, use func(view) error) error {
	page := t.site.profile.item
	return t.await(ctx, func(v view) error {
		if err := page.checkAvailable(v); err != nil {
			return err
		}
		return use(v)
	}, page.unavailable)
}

func (p itemPage) checkAvailable(v view) error {
	if v.isGone() || v.shows(p.unavailable) {
		return fmt.Errorf("%w: the page %s shows it as sold out or gone", trading.ErrUnavailable, publicURL(v.url))
	}
	return nil
}

func (v view) isGone() bool { return v.status == http.StatusNotFound || v.status == http.StatusGone }

// chooseItem loads an item's page and makes the plan's choices there.
func (t *tab) chooseItem(ctx context.Context, plan Plan) (item chosenItem, err error) {
	page := t.site.profile.item
	if err := t.follow(ctx, route{plan.URL, page.steps}, walk{stop: page.checkAvailable, marks: page.unavailable}); err != nil {
		return item, err
	}
	// A page that has drawn its title has most likely drawn its choices too.
	if plan.Line.Title == "" {
		err = t.goOnAfter(ctx, t.onItem(ctx, func(view) error {
			shown, err := t.readPage(ctx, page.title)
			if err != nil {
				return err
			}
			shown.checkTitle(page.title, shown.text(page.title))
			return shown.err
		}))
	}
	if err != nil {
		return item, err
	}
	options, err := t.makeChoices(ctx, plan)
	if err != nil {
		return item, err
	}
	err = t.readPastFaults(ctx, func() error {
		return t.onItem(ctx, func(v view) (err error) {
			item, err = t.readChosen(ctx, v, plan, maps.Clone(options))
			return err
		})
	})
	return item, err
}

// makeChoices returns the labels of the chosen options, by name.
func (t *tab) makeChoices(ctx context.Context, plan Plan) (map[string][]string, error) {
	page, options := t.site.profile.item, map[string][]string{}
	for name, value := range plan.Line.Options {
		options[name] = []string{value}
	}
	for _, choice := range plan.Variant {
		made, err := t.answer(ctx, page.variant, variantChoice, choice)
		if err != nil {
			return nil, err
		}
		if page.variantPages && t.site.profile.cart.options.defaults && made.name != "" {
			options[made.name] = made.labels
		}
	}
	for _, choice := range plan.Options {
		made, err := t.answer(ctx, page.options, optionChoice, choice)
		if err != nil {
			return nil, err
		}
		if plan.Line.Options[choice.Name] == choice.Value {
			options[choice.Name] = made.labels
		}
	}
	if page.oneAtATime && plan.Quantity > mostClicks {
		return nil, fmt.Errorf("%w: quantity: this shop takes one unit for each click, so %d at most", trading.ErrInvalidIntent, mostClicks)
	}
	if page.quantity == nil && (plan.Quantity <= 1 || page.oneAtATime) {
		return options, nil
	}
	_, err := t.answer(ctx, page.quantity, quantityChoice, Choice{Value: strconv.Itoa(max(plan.Quantity, 1))})
	return options, err
}

// readChosen gives the line that the cart will show. A choice may have changed the title, the SKU and the address.
func (t *tab) readChosen(ctx context.Context, v view, plan Plan, options map[string][]string) (chosenItem, error) {
	item, cart, line := t.site.profile.item, t.site.profile.cart, plan.Line
	if err := t.checkAnswered(ctx, plan, options); err != nil {
		return chosenItem{}, err
	}
	page, err := t.readPage(ctx, item.title, item.sku, item.url, item.seller)
	if err != nil {
		return chosenItem{}, err
	}
	if line.Title == "" {
		line.Title = page.text(item.title)
	}
	// The SKU may be missing, unless it is all that the cart goes by.
	if cart.lines.itemURL == nil && cart.lines.sku != nil {
		line.SKU = page.text(item.sku)
	} else {
		line.SKU = cmp.Or(page.maybe(item.sku), line.SKU)
	}
	line.Options = cart.options.asShown(options)

	own := page.itemLink(item.url)
	if item.variantPages {
		line.VariantID = ""
		shown, err := url.Parse(v.url)
		if own == nil && len(plan.Variant)+len(plan.Options) > 0 && err == nil && t.site.checkItemURL(shown) == nil {
			own = shown
		}
	}
	if item.variantPages && cart.lines.options == nil {
		line.Options = nil
	}
	if own != nil {
		address, _ := t.site.itemURL(own)
		line.ItemURL = address.String()
	}
	seller := page.text(item.seller)
	return chosenItem{line, seller}, page.err
}

// Item reads an item's page. It tries each variant there, for its own price and stock.
func (s shop) Item(ctx context.Context, itemURL string) (item trading.Item, err error) {
	if err := s.CanBuy(); err != nil {
		return item, err
	}
	if s.profile.item.price == nil {
		return item, fmt.Errorf("%w: the site profile has no item.price", trading.ErrNotImplemented)
	}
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
		if axes, err = t.questions(ctx, page.variant); err != nil {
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

func (t *tab) tryVariant(ctx context.Context, offer offer) (trading.Variant, error) {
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
		if stock, err := parseCount(page.maybe(item.stock)); err == nil {
			variant.Stock, variant.SoldOut = new(int(stock)), variant.SoldOut || stock == 0
		}
		page.lenient = variant.SoldOut
		variant.Price = page.amount(item.price)
		variant.PriceYen = yenOf(variant.Price)
		return page.err
	}, item.unavailable)
	return variant, err
}
