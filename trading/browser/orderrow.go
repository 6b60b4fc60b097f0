package browser

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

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

// readOrders reads the orders on the page. Only the order number is required.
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
	t.site.noteFinding(l.at, counted(len(rows), "order"))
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
		PayDeadline: r.deadline(l.payDeadline), Note: r.optionalText(l.note),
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

// state reads an order's state. It reports unsure for a word that the profile does not
// list, because that word could mean "cancelled".
func (r *row) state(l *orderList) (word string, state orderqueue.State, unsure bool) {
	first := l.stage[0]
	words := []string{r.require(first)}
	if words[0] == "" {
		return "", l.defaultStage, true
	}
	for _, f := range l.stage[1:] {
		words = append(words, r.optionalText(f))
	}
	word = normalizeText(strings.Join(words, " "))
	state = cmp.Or(l.stages[word], l.stages[normalizeText(words[0])])
	if state == "" && l.defaultStage == "" {
		r.failf(first.at, "reads %q, which is not among the profile's stages", shorten(word))
	} else {
		r.site.noteFinding(first.at, words[0])
	}
	return word, cmp.Or(state, l.defaultStage), state == ""
}

func (r *row) shipments(l *shipmentList) []orderqueue.Shipment {
	var shipments []orderqueue.Shipment
	r.each(r.Each[l.at.key], func(inner *row) {
		shipment := orderqueue.Shipment{Carrier: inner.optionalText(l.carrier), TrackingNumber: inner.optionalText(l.trackingNumber)}
		if shipment != (orderqueue.Shipment{}) && !slices.Contains(shipments, shipment) {
			shipments = append(shipments, shipment)
		}
	})
	return shipments
}
