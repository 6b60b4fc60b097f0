package browser

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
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

// checkout has a window of its own, from the item's page to the order.
type checkout struct {
	*tab
	profile *Profile
	line    trading.Line
	// added and confirmed keep the steps from being repeated or skipped.
	added, confirmed bool
	shownToPerson    sync.Once
}

// Open loads the item's page, and chooses variant, options and quantity there.
func (s *Site) Open(ctx context.Context, intent trading.Intent) (trading.Checkout, error) {
	intent, err := s.Normalize(intent)
	if err != nil {
		return nil, err
	}
	// What the cart does not show, the worker could not check.
	switch cart := s.profile.cart.lines; {
	case intent.VariantID != "" && cart.variant == nil && s.profile.item.variantParam == "":
		return nil, fmt.Errorf("%w: variant_id: the site profile cannot read a variant in the cart", trading.ErrInvalidIntent)
	case len(intent.Options) > 0 && cart.options == nil:
		return nil, fmt.Errorf("%w: options: the site profile cannot read options in the cart", trading.ErrInvalidIntent)
	}
	plan := Plan{URL: intent.ItemURL, Quantity: max(intent.Quantity, 1)}
	plan.Line = trading.Line{ItemURL: intent.ItemURL, VariantID: intent.VariantID, Quantity: plan.Quantity}
	if intent.VariantID != "" {
		plan.Variant = []Choice{{Value: intent.VariantID}}
	}
	for _, name := range slices.Sorted(maps.Keys(intent.Options)) {
		plan.Options = append(plan.Options, Choice{name, intent.Options[name]})
	}
	if len(plan.Options) > 0 {
		plan.Line.Options = maps.Clone(intent.Options)
	}
	return s.Begin(ctx, plan)
}

// Begin is [Site.Open] for a caller that has read the item's page itself. A line
// without a title gets the one that the profile reads.
func (s *Site) Begin(ctx context.Context, plan Plan) (trading.Attended, error) {
	if err := s.CanBuy(); err != nil {
		return nil, err
	}
	if err := s.hosts.checkText(plan.URL); err != nil {
		return nil, fmt.Errorf("%w: item_url: %w", trading.ErrInvalidIntent, err)
	}
	t, err := s.openWindow(ctx)
	if err != nil {
		return nil, err
	}
	c := &checkout{tab: t, profile: s.profile, line: plan.Line}
	if err := c.prepare(ctx, plan); err != nil {
		t.discard(ctx)
		return nil, err
	}
	return c, nil
}

func (s *Site) openWindow(ctx context.Context) (*tab, error) {
	ctx, release, err := s.take(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	p, err := s.running(ctx)
	if err != nil {
		return nil, err
	}
	return p.openTab(ctx)
}

// onItem awaits the item's page, which any choice may turn into that of a sold-out item.
func (c *checkout) onItem(ctx context.Context, use func() error) error {
	unavailable := c.profile.item.unavailable
	return c.await(ctx, func(v view) error {
		if v.status == http.StatusNotFound || v.status == http.StatusGone || v.shows(unavailable) {
			return fmt.Errorf("%w: the page %s shows it as sold out or gone", trading.ErrUnavailable, withoutQuery(v.url))
		}
		return use()
	}, unavailable)
}

func (c *checkout) prepare(ctx context.Context, plan Plan) error {
	item := c.profile.item
	if err := c.navigate(ctx, plan.URL); err != nil {
		return err
	}
	err := c.onItem(ctx, func() error {
		if c.line.Title != "" {
			return nil
		}
		page, err := c.readPage(ctx, item.title)
		if err != nil {
			return err
		}
		c.line.Title = page.text(item.title)
		return page.err
	})
	if err != nil {
		return err
	}

	var quantity []Choice
	if item.quantity != nil || plan.Quantity > 1 {
		quantity = []Choice{{Value: strconv.Itoa(max(plan.Quantity, 1))}}
	}
	for _, group := range []struct {
		kind    choiceKind
		area    *locator
		choices []Choice
	}{{variantChoice, item.variant, plan.Variant}, {optionChoice, item.options, plan.Options}, {quantityChoice, item.quantity, quantity}} {
		for _, choice := range group.choices {
			if group.area == nil {
				return fmt.Errorf("%w: the site profile does not say where to choose the %s", trading.ErrInvalidIntent, group.kind)
			}
			if err := c.onItem(ctx, func() error { return c.choose(ctx, group.area, group.kind, choice) }); err != nil {
				return err
			}
		}
	}
	return c.onItem(ctx, func() error { return c.checkAnswered(ctx, plan) })
}

// checkAnswered names what the page asks and the plan leaves open.
func (c *checkout) checkAnswered(ctx context.Context, plan Plan) error {
	item := c.profile.item
	for _, area := range []*locator{item.variant, item.options} {
		if area == nil {
			continue
		}
		questions, err := run[[]struct {
			Name       string
			Unanswered bool
			Valid      []string
		}](ctx, c.tab, "area => questions(area)", area)
		if err != nil {
			return err
		}
		for _, q := range questions {
			switch {
			case area == item.variant && len(plan.Variant) == 0 && len(q.Valid) > 0 && plan.Line.VariantID == "":
				return fmt.Errorf("%w: the item needs a variant_id, one of %q", trading.ErrInvalidIntent, q.Valid)
			case q.Unanswered && len(q.Valid) > 0:
				return fmt.Errorf("%w: the item needs the option %q, one of %q", trading.ErrInvalidIntent, q.Name, q.Valid)
			case q.Unanswered:
				return fmt.Errorf("%w: the item needs the option %q", trading.ErrInvalidIntent, q.Name)
			}
		}
	}
	return nil
}

func (c *checkout) Line() trading.Line { return c.line }

func (c *checkout) Add(ctx context.Context) error {
	item := c.profile.item
	if c.added {
		return errors.New("this checkout has added its item already")
	}
	if err := c.onItem(ctx, func() error { return c.click(ctx, item.add) }); err != nil {
		return err
	}
	c.added = true
	return c.await(ctx, func(v view) error {
		switch {
		case v.shows(item.incomplete):
			return fmt.Errorf("%w: the shop asks for a choice that the task does not make", trading.ErrInvalidIntent)
		case v.shows(item.added):
			c.site.found(item.added[0].at, "holds")
			return nil
		case item.added != nil:
			return notYet("after a click on %s, the page does not look as %s says", item.add.at, item.added[0].at)
		case v.status >= http.StatusBadRequest:
			return fmt.Errorf("the shop answered the click on %s with HTTP %d", item.add.at, v.status)
		}
		return c.sentSomething(item.add)
	}, item.added, item.incomplete)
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
