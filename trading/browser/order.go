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

	"github.com/orderonce/orderonce/orderqueue"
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
	// A browser would take these for a step in the path, however they were escaped.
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
	// A link is never kept for later: its token may have run out, and some shops then sign the account out.
	for n, last := 1, false; !last; n++ {
		listed, err := t.site.history.read(ctx, t, n)
		if err != nil {
			return nil, err
		}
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

// countsDownPast reports whether a page's numbers run down from order to order, to
// below this one. It spares a long history the search for an order that is not listed yet.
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
		if v.status == http.StatusNotFound || v.shows(page.missing) {
			return nil
		}
		orders, err := t.readOrders(ctx, &page.order, v, false)
		switch {
		case err != nil:
			return err
		case len(orders) != 1:
			return errCount(page.order.at, len(orders))
		case page.order.number != nil && !sameNumber(orders[0].Number, listed.Number):
			return notYet("the page of order %q shows order %q", listed.Number, clip(orders[0].Number))
		case page.order.number == nil && page.order.lines != nil && orders[0].Lines == nil:
			// With no number to go by, only its lines show that this is an order's page.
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
	var lost *field
	switch {
	case page.url == "" && history.orders.link == nil:
		return t.takeSteps(ctx, way.steps, walk{})
	case page.url == "" && listed.link == "":
		lost = history.orders.link
	case strings.Contains(page.url, "{id}") && strings.Trim(listed.id, ".") == "":
		lost = history.orders.id
	default:
		way.url = cmp.Or(way.url, listed.link)
		return t.follow(ctx, way, walk{})
	}
	return notYet("%s does not lead to the page of order %q", lost.at, clip(listed.Number))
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

func (l *orderList) query() query {
	q := l.list.query(l.number, l.placedAt, l.total, l.payDeadline, l.note, l.link, l.id).with(l.stage...)
	if l.lines != nil {
		q.Each[l.lines.at.key] = l.lines.query()
	}
	if s := l.shipments; s != nil {
		q.Each[s.at.key] = s.query(s.carrier, s.trackingNumber)
	}
	return q
}

// readOrders needs each row's number, and nothing else.
func (t *tab) readOrders(ctx context.Context, l *orderList, v view, markedEmpty bool) ([]shownOrder, error) {
	rows, err := t.query(ctx, l.query())
	if err != nil {
		return nil, err
	}
	if l.number != nil && len(l.state) > 0 && l.state[len(l.state)-1] == "$any" {
		rows = slices.DeleteFunc(rows, func(m match) bool { return len(m.Each[l.number.at.key]) == 0 })
		if len(rows) == 0 {
			rows = nil
		}
	}
	if err := checkRows(l.list, rows, markedEmpty); err != nil {
		return nil, err
	}
	t.site.found(l.at, counted(len(rows), "order"))
	var orders []shownOrder
	for _, found := range rows {
		r := row{site: t.site, match: found, pageURL: v.url}
		number := r.text(l.number)
		if r.err != nil {
			return nil, r.err
		}
		r.lenient = true
		r.checkOrderNumber(l, number)
		orders = addRow(orders, r.order(l, number))
	}
	return orders, nil
}

// addRow joins neighbouring rows of one order, for a shop that gives each line a row.
func addRow(orders []shownOrder, row shownOrder) []shownOrder {
	if len(orders) == 0 || row.Number == "" || row.Lines == nil || orders[len(orders)-1].Number != row.Number {
		return append(orders, row)
	}
	last := &orders[len(orders)-1]
	last.Lines = append(last.Lines, row.Lines...)
	return orders
}

func (r *row) order(l *orderList, number string) shownOrder {
	placed := r.date(l.placedAt)
	order := shownOrder{id: r.text(l.id), Order: trading.Order{
		Number: number, PlacedAt: placed.Time, DateOnly: placed.dateOnly, Total: r.amount(l.total),
		PayDeadline: r.maybeDate(l.payDeadline).Time, Note: r.maybe(l.note),
	}}
	order.TotalYen = order.Total.Yen()
	if link := r.link(l.link, r.site.hosts.check); link != nil {
		order.link = link.String()
	}
	if l.stage != nil {
		order.StateLabel, order.State, order.StateUnsure = r.state(l)
	}
	if l.lines != nil {
		order.Lines = r.lines(l.lines)
	}
	if l.shipments != nil {
		order.Shipments = r.shipments(l.shipments)
	}
	return order
}

// state is unsure of a word that the profile does not list, as it could mean "cancelled".
func (r *row) state(l *orderList) (word string, state orderqueue.State, unsure bool) {
	first := l.stage[0]
	words := []string{r.require(first)}
	if words[0] == "" {
		return "", l.defaultStage, true
	}
	for _, f := range l.stage[1:] {
		words = append(words, r.maybe(f))
	}
	word = squeeze(strings.Join(words, " "))
	state = cmp.Or(l.stages[word], l.stages[squeeze(words[0])])
	if state == "" && l.defaultStage == "" {
		r.failf(first.at, "reads %q, which is not among the profile's stages", clip(word))
	} else {
		r.site.found(first.at, words[0])
	}
	return word, cmp.Or(state, l.defaultStage), state == ""
}

func (r *row) shipments(l *shipmentList) []orderqueue.Shipment {
	var shipments []orderqueue.Shipment
	r.each(r.Each[l.at.key], func(inner *row) {
		shipment := orderqueue.Shipment{Carrier: inner.maybe(l.carrier), TrackingNumber: inner.maybe(l.trackingNumber)}
		if shipment != (orderqueue.Shipment{}) && !slices.Contains(shipments, shipment) {
			shipments = append(shipments, shipment)
		}
	})
	return shipments
}
