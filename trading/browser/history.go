package browser

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/orderonce/orderonce/trading"
)

// Orders reads a page of the history as the profile describes it.
func (s *Site) Orders(ctx context.Context, page int) (trading.OrderPage, error) {
	var result trading.OrderPage
	if s.profile == nil || s.profile.history == nil {
		return result, fmt.Errorf("%w: the site profile has no history", trading.ErrNotImplemented)
	}
	if page < 1 {
		return result, fmt.Errorf("page %d of the history: pages count from 1", page)
	}
	history := s.profile.history
	err := s.read(ctx, func(ctx context.Context, t *tab) error {
		defer func() { result.Page = t.snapshot(ctx) }()
		return t.visit(ctx, strings.ReplaceAll(history.url, "{page}", strconv.Itoa(page)), func(v view) error {
			orders, err := t.readOrders(ctx, history, v)
			if err != nil {
				return err
			}
			// The worker stops reading at the first order that is too old.
			if !slices.IsSortedFunc(orders, func(a, b shownOrder) int { return b.PlacedAt.Compare(a.PlacedAt) }) {
				return fmt.Errorf("%w: the history does not list the newest order first", trading.ErrNotUnderstood)
			}
			for _, order := range orders {
				result.Orders = append(result.Orders, order.Order)
			}
			result.Last = len(orders) == 0 || v.shows(history.last)
			return nil
		}, history.none, history.last)
	})
	return result, err
}

// Order reads one order's page as the profile describes it.
func (s *Site) Order(ctx context.Context, number string) (trading.OrderDetail, error) {
	var detail trading.OrderDetail
	if s.profile == nil || s.profile.order == nil {
		return detail, fmt.Errorf("%w: the site profile has no order page", trading.ErrNotImplemented)
	}
	// A browser would take these for a step in the path, however they were escaped.
	if strings.Trim(number, ".") == "" {
		return detail, nil
	}
	page := s.profile.order
	escaped := strings.ReplaceAll(url.QueryEscape(number), "+", "%20")
	err := s.read(ctx, func(ctx context.Context, t *tab) error {
		defer func() { detail.Page = t.snapshot(ctx) }()
		return t.visit(ctx, strings.ReplaceAll(page.url, "{number}", escaped), func(v view) error {
			if v.status == http.StatusNotFound || v.shows(page.none) {
				return nil
			}
			orders, err := t.readOrders(ctx, page, v)
			switch {
			case err != nil:
				return err
			case len(orders) != 1:
				return errCount(page.orders.at, len(orders))
			case orders[0].Number != number:
				return notYet("the page of order %q shows order %q", number, clip(orders[0].Number))
			}
			detail.Found, detail.Order, detail.StageLabel = true, orders[0].Order, orders[0].stage
			return nil
		}, page.none)
	})
	return detail, err
}

type shownOrder struct {
	trading.Order
	stage string
}

func (t *tab) readOrders(ctx context.Context, page *orderPage, v view) ([]shownOrder, error) {
	q := page.orders.query(page.number, page.placedAt, page.total, page.payDeadline, page.stage)
	q.Each[page.lines.at.key] = page.lines.query()
	rows, err := t.query(ctx, q)
	if err != nil {
		return nil, err
	}
	if err := checkRows(page.orders, rows, v.shows(page.none)); err != nil {
		return nil, err
	}
	t.site.found(page.orders.at, counted(len(rows), "order"))
	orders := make([]shownOrder, len(rows))
	for i, found := range rows {
		r := row{site: t.site, match: found}
		if orders[i] = r.order(page, v.url); r.err != nil {
			return nil, r.err
		}
	}
	return orders, nil
}

func (r *row) order(page *orderPage, pageURL string) shownOrder {
	order := shownOrder{stage: r.text(page.stage), Order: trading.Order{
		Number:      r.text(page.number),
		PlacedAt:    r.time(page.placedAt, r.text(page.placedAt), page.zone),
		PayDeadline: r.time(page.payDeadline, r.maybe(page.payDeadline), page.zone),
	}}
	if page.total != nil {
		order.TotalYen = new(r.amount(page.total))
	}
	// A word that is not known could mean "cancelled".
	if order.State = page.stages[squeeze(order.stage)]; order.stage != "" && order.State == "" {
		r.fail(notYet("%s reads %q, which is not among the profile's stages", page.stage.at, clip(order.stage)))
	}
	lines := r.Each[page.lines.at.key]
	if len(lines) == 0 {
		r.fail(notYet("%s finds no line in order %q", page.lines.at, clip(order.Number)))
	}
	for _, found := range lines {
		inner := row{site: r.site, match: found}
		line, _ := inner.line(page.lines, pageURL)
		order.Lines = append(order.Lines, line)
		r.fail(inner.err)
	}
	return order
}
