package browser

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"

	"github.com/orderonce/orderonce/trading"
)

// maxAddClicks bounds the quantity at a shop where each unit costs a page load.
const maxAddClicks = 10

// chosenItem is an item as its page shows it once the choices are made.
type chosenItem struct {
	line   trading.Line
	seller string
}

// onItem is await for an item's page. It checks the stock each time, because a choice
// can show that the item is sold out.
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
	if err := t.follow(ctx, route{plan.URL, page.steps}, routeChecks{stop: page.checkAvailable, marks: page.unavailable}); err != nil {
		return item, err
	}
	// A page that has drawn its title has most likely drawn its choices too.
	if plan.Line.Title == "" {
		err = t.skipInRehearsal(ctx, t.onItem(ctx, func(view) error {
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
	err = t.readSkippingProblems(ctx, func() error {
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
	if page.oneAtATime && plan.Quantity > maxAddClicks {
		return nil, fmt.Errorf("%w: quantity: this shop takes one unit for each click, so %d at most", trading.ErrInvalidIntent, maxAddClicks)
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
	// The SKU may be missing, unless the cart identifies items only by SKU.
	if cart.lines.itemURL == nil && cart.lines.sku != nil {
		line.SKU = page.text(item.sku)
	} else {
		line.SKU = cmp.Or(page.optionalText(item.sku), line.SKU)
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
