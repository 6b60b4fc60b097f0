package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/trading"
)

// Plan is a checkout as the item's page shows it, for a Site that reads items itself.
type Plan struct {
	// URL is the item's page.
	URL string
	// Line is what the cart must hold afterwards.
	Line trading.Line
	// Variant has one choice for each axis, such as colour and size. A name is
	// needed only to tell two axes with the same value apart.
	Variant []Choice
	Options []Choice
	// Quantity is 1 by default.
	Quantity int
}

// Choice is an answer on an item's page. Each part is compared with the page's
// labels, and with its form's names and values.
type Choice struct {
	Name, Value string
}

// checkout has a window of its own, from the first item's page to the order.
type checkout struct {
	*tab
	profile *Profile
	values  taskValues
	// plans, lines and added have an entry for each item.
	plans []Plan
	lines []trading.Line
	added []bool
	// prepared is nil unless the window shows an item with its choices made.
	prepared *preparedItem
	// confirmed is true once the window shows the confirmation page, at confirmURL. No
	// press is allowed before that.
	confirmed     bool
	confirmURL    string
	shownToPerson sync.Once
}

type preparedItem struct {
	index int
	// reads is the value of Site.reads when the item was prepared.
	reads int64
}

// BeginAll starts a purchase, like Open on [Site.Shop], for a caller that has read the
// items' pages itself. The plans say what to buy. Of the basket, only Checkout and
// Reference are used. A line without a title gets the one that the profile reads.
func (s *Site) BeginAll(ctx context.Context, plans []Plan, basket trading.Basket) (trading.AttendedPurchase, error) {
	c, err := s.begin(ctx, plans, basket)
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (s *Site) begin(ctx context.Context, plans []Plan, basket trading.Basket) (*checkout, error) {
	if err := cmp.Or(s.CanBuy(), s.CheckValues(basket.Checkout)); err != nil {
		return nil, err
	}
	if len(plans) == 0 {
		return nil, fmt.Errorf("%w: there is no item", trading.ErrInvalidIntent)
	}
	for _, plan := range plans {
		if err := s.hosts.checkText(plan.URL); err != nil {
			return nil, fmt.Errorf("%w: item_url: %w", trading.ErrInvalidIntent, err)
		}
	}
	t, err := s.openWindow(ctx)
	if err != nil {
		return nil, err
	}
	c := &checkout{tab: t, profile: s.profile, values: s.profile.checkout.valuesFor(basket), plans: plans, added: make([]bool, len(plans))}
	if err := c.checkItems(ctx); err != nil {
		t.recordProblems(ctx, err)
		t.discard(ctx)
		return nil, err
	}
	return c, nil
}

func (s *Site) openWindow(ctx context.Context) (*tab, error) {
	ctx, unlock, err := s.lockBrowser(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	p, err := s.running(ctx)
	if err != nil {
		return nil, err
	}
	return p.openTab(ctx)
}

// checkItems makes each item's choices on its page, which writes nothing.
func (c *checkout) checkItems(ctx context.Context) error {
	var firstSeller string
	for i := range c.plans {
		item, err := c.prepareItem(ctx, i)
		if err != nil {
			return aboutItem(err, i, len(c.plans))
		}
		firstSeller = cmp.Or(firstSeller, item.seller)
		duplicate := slices.IndexFunc(c.lines, func(line trading.Line) bool { return sameGoods(line, item.line) })
		switch {
		case item.seller != firstSeller:
			return fmt.Errorf("%w: items 1 and %d cannot share an order, as they are sold by %q and %q", trading.ErrInvalidIntent, i+1, firstSeller, item.seller)
		case duplicate >= 0:
			return fmt.Errorf("%w: items %d and %d are the same; give it once, with the whole quantity", trading.ErrInvalidIntent, duplicate+1, i+1)
		}
		c.lines = append(c.lines, item.line)
	}
	return nil
}

// sameGoods reports whether a cart would join the two lines.
func sameGoods(a, b trading.Line) bool {
	return a.ItemURL == b.ItemURL && a.SKU == b.SKU && a.VariantID == b.VariantID && maps.Equal(a.Options, b.Options)
}

func (c *checkout) prepareItem(ctx context.Context, index int) (chosenItem, error) {
	c.prepared = nil
	reads := c.site.reads.Load()
	item, err := c.chooseItem(ctx, c.plans[index])
	if err == nil {
		c.prepared = &preparedItem{index, reads}
	}
	return item, err
}

func (c *checkout) Lines() []trading.Line { return slices.Clone(c.lines) }

func (c *checkout) Add(ctx context.Context, index int) error {
	if index < 0 || index >= len(c.lines) {
		return fmt.Errorf("this checkout has no line with the index %d", index)
	}
	if c.added[index] {
		return errors.New("this checkout has added that item already")
	}
	clicks := 1
	if c.profile.item.oneAtATime {
		clicks = max(c.plans[index].Quantity, 1)
	}
	var err error
	for ; clicks > 0 && err == nil; clicks-- {
		err = c.returnToItem(ctx, index)
		if err == nil {
			err = c.clickAdd(ctx, index)
		}
	}
	c.recordProblems(ctx, err)
	return aboutItem(err, index, len(c.lines))
}

// returnToItem loads the item's page again if any other page has been loaded
// since, as that may have made its form's token stale.
func (c *checkout) returnToItem(ctx context.Context, index int) error {
	// A reset may empty the cart, so it runs only before the first item. If the caller
	// skips that item, an earlier attempt has already reset the checkout and added it.
	reset := c.profile.checkout.reset
	if reset.url != "" && index == 0 && !slices.Contains(c.added, true) {
		c.prepared = nil
		if err := c.reach(ctx, reset, func(view) error { return nil }); err != nil {
			return err
		}
	}
	if c.prepared != nil && *c.prepared == (preparedItem{index, c.site.reads.Load()}) {
		return nil
	}
	item, err := c.prepareItem(ctx, index)
	if err == nil && !sameGoods(item.line, c.lines[index]) {
		return fmt.Errorf("%w: the item's page has changed since it was checked", trading.ErrMismatch)
	}
	return err
}

func (c *checkout) clickAdd(ctx context.Context, index int) error {
	item := c.profile.item
	if err := c.onItem(ctx, func(view) error { return c.click(ctx, item.add) }); err != nil {
		return err
	}
	c.added[index], c.prepared = true, nil
	if err := c.takeSteps(ctx, item.afterAdd, routeChecks{}); err != nil {
		return err
	}
	return c.skipInRehearsal(ctx, c.await(ctx, func(v view) error {
		switch {
		case v.shows(item.incomplete):
			return fmt.Errorf("%w: the shop asks for a choice that the task does not make", trading.ErrInvalidIntent)
		case v.shows(item.added):
			c.site.noteFinding(item.added[0].at, "holds")
			return nil
		case item.added != nil:
			return notYet("after a click on %s, the page does not look as %s says", item.add.at, item.added[0].at)
		case v.status >= http.StatusBadRequest:
			return fmt.Errorf("the shop answered the click on %s with HTTP %d", item.add.at, v.status)
		}
		if item.afterAdd != nil {
			return nil // any of the clicks may have sent it, and the cart will tell
		}
		return c.checkRequestSent(item.add)
	}, item.added, item.incomplete))
}

func (c *checkout) Pay(context.Context, string) error {
	return fmt.Errorf("%w: a profile pays at submit, or leaves it to a person", trading.ErrNotImplemented)
}

func (c *checkout) Snapshot(ctx context.Context) evidence.Page { return c.snapshot(ctx) }

func (c *checkout) Close(ctx context.Context) error {
	if s := c.state(); s.pressed && c.process.tabOf(c.id) != nil {
		c.process.orderAllowed.Store(false)
	}
	return c.close(ctx)
}
