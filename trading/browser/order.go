package browser

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/orderonce/orderonce/trading"
)

// shownOrder is an order, and what else its row or page has.
type shownOrder struct {
	trading.Order
	// link and id lead to the order's page.
	link, id string
}

// Order reads one order's page as the profile describes it. Unless the number
// alone gives that page's address, the order is first looked for in the history.
func (s *Site) Order(ctx context.Context, number string) (trading.OrderDetail, error) {
	var detail trading.OrderDetail
	if s.profile == nil || s.profile.order == nil && s.profile.history == nil {
		return detail, fmt.Errorf("%w: the site profile has no order page", trading.ErrNotImplemented)
	}
	// A browser would treat "." and ".." as path segments, even if they were escaped.
	if strings.Trim(number, ".") == "" {
		return detail, nil
	}
	err := s.read(ctx, func(ctx context.Context, t *tab) error {
		order, err := t.findOrder(ctx, number)
		if err == nil && order != nil {
			detail.Found, detail.Order, detail.StageLabel = true, order.Order, order.StateLabel
		}
		s.history.page, detail.Page = 0, t.snapshot(ctx)
		return err
	})
	return detail, err
}

// findOrder returns nil if the shop does not show the order.
func (t *tab) findOrder(ctx context.Context, number string) (*shownOrder, error) {
	page, history := t.site.profile.order, t.site.profile.history
	if page != nil && page.url != "" && !strings.Contains(page.url, "{id}") {
		// The row is not read, so a state that only the history shows is not known.
		unsure := history != nil && history.orders.stage != nil
		return t.loadOrder(ctx, shownOrder{Order: trading.Order{Number: number, StateUnsure: unsure}})
	}
	// A link is never reused later: its token may have expired, and some shops then sign
	// the account out.
	var previous listing
	for n, last := 1, false; !last; n++ {
		listed, err := t.site.history.read(ctx, t, n)
		if err != nil {
			return nil, err
		}
		if n > 1 && !listed.last && slices.EqualFunc(listed.orders, previous.orders, func(a, b shownOrder) bool { return a.Number == b.Number }) {
			return nil, history.errRepeats(n - 1)
		}
		previous = listed
		i := slices.IndexFunc(listed.orders, func(o shownOrder) bool { return sameNumber(o.Number, number) })
		switch {
		case i < 0:
			last = listed.last || countsDownPast(listed.orders, number)
		case page == nil:
			return &listed.orders[i], nil
		default:
			return t.loadOrder(ctx, listed.orders[i])
		}
	}
	return nil, nil
}

// countsDownPast reports whether a page's order numbers keep falling, and end below
// this number. The search for an order that is not listed yet can then stop early.
func countsDownPast(orders []shownOrder, number string) bool {
	const enoughToTell = 8 // random numbers fall this often in a row once in 40,320 times
	wanted, err := strconv.ParseUint(number, 10, 64)
	previous := uint64(math.MaxUint64)
	for _, order := range orders {
		next, notDigits := strconv.ParseUint(order.Number, 10, 64)
		if notDigits != nil || next >= previous {
			return false
		}
		previous = next
	}
	return err == nil && len(orders) >= enoughToTell && previous < wanted
}

// sameNumber allows for a "#" or zeros that one page puts before a number and another does not.
func sameNumber(a, b string) bool { return strings.TrimLeft(a, "#0 ") == strings.TrimLeft(b, "#0 ") }

func escapeInURL(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// loadOrder opens the page of an order. What that page lacks comes from the history's row.
func (t *tab) loadOrder(ctx context.Context, listed shownOrder) (order *shownOrder, err error) {
	page := t.site.profile.order
	if err := t.openOrder(ctx, listed); err != nil {
		return nil, err
	}
	err = t.await(ctx, func(v view) error {
		if v.status == http.StatusNotFound {
			return nil
		}
		if v.shows(page.missing) {
			return t.checkNoneFailed()
		}
		orders, err := t.readOrders(ctx, &page.order, v, false)
		switch {
		case err != nil:
			return err
		case len(orders) != 1:
			return errCount(page.order.at, len(orders))
		case page.order.number != nil && !sameNumber(orders[0].Number, listed.Number):
			return notYet("the page of order %q shows order %q", listed.Number, shorten(orders[0].Number))
		case page.order.number == nil && page.order.lines != nil && orders[0].Lines == nil:
			// The page shows no number, so only its lines prove that it is an order's page.
			return page.order.lines.errNoRows()
		}
		order = new(orders[0].completedBy(listed))
		return nil
	}, page.missing)
	return order, err
}

func (t *tab) openOrder(ctx context.Context, listed shownOrder) error {
	page, history := t.site.profile.order, t.site.profile.history
	way := page.with("{id}", escapeInURL(listed.id)).with("{number}", escapeInURL(listed.Number))
	way.steps = taskValues{"number": listed.Number}.steps(way.steps)
	var unusable *field
	switch {
	case page.url == "" && history.orders.link == nil:
		return t.takeSteps(ctx, way.steps, routeChecks{})
	case page.url == "" && listed.link == "":
		unusable = history.orders.link
	case strings.Contains(page.url, "{id}") && strings.Trim(listed.id, ".") == "":
		unusable = history.orders.id
	default:
		way.url = cmp.Or(way.url, listed.link)
		return t.follow(ctx, way, routeChecks{})
	}
	return notYet("%s does not lead to the page of order %q", unusable.at, shorten(listed.Number))
}

func (o shownOrder) completedBy(listed shownOrder) shownOrder {
	o.Number, o.Total, o.Note = listed.Number, cmp.Or(o.Total, listed.Total), cmp.Or(o.Note, listed.Note)
	o.TotalYen = o.Total.Yen()
	if o.PlacedAt.IsZero() || o.DateOnly && !listed.PlacedAt.IsZero() {
		o.PlacedAt, o.DateOnly = listed.PlacedAt, listed.DateOnly
	}
	if o.PayDeadline.IsZero() {
		o.PayDeadline = listed.PayDeadline
	}
	if o.StateLabel == "" && (listed.StateLabel != "" || listed.StateUnsure) {
		o.StateLabel, o.State, o.StateUnsure = listed.StateLabel, listed.State, listed.StateUnsure
	}
	if o.Lines == nil {
		o.Lines = listed.Lines
	}
	if o.Shipments == nil {
		o.Shipments = listed.Shipments
	}
	return o
}
