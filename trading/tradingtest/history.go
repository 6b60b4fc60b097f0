package tradingtest

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// CutHistory makes the history unreadable after so many pages. A negative number
// leaves no page readable, and zero makes all pages readable again.
func (s *Shop) CutHistory(pages int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.historyPages = pages
}

// Orders lists the orders that are older than the list's lag.
func (s *Shop) Orders(ctx context.Context, number int) (trading.OrderPage, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.checkAccess(ctx); err != nil {
		return trading.OrderPage{}, err
	}
	if number < 1 || s.historyPages != 0 && number > s.historyPages {
		return trading.OrderPage{}, fmt.Errorf("%w: the history has no page %d", trading.ErrNotUnderstood, number)
	}
	listed := slices.DeleteFunc(slices.Clone(s.rows), func(r *row) bool { return !s.lists(r) })
	if !s.quirks.OldestFirst {
		slices.Reverse(listed)
	}
	from := min(min(number-1, len(listed))*s.cfg.PageSize, len(listed))
	to := min(from+s.cfg.PageSize, len(listed))
	var orders []trading.Order
	text := "Orders"
	for _, r := range listed[from:to] {
		orders = append(orders, s.show(r, s.quirks.Lines == LinesInList))
		text += ", " + r.Number
	}
	return trading.OrderPage{Orders: orders, Last: to == len(listed), Page: page(shopURL+"/orders?page="+strconv.Itoa(number), text)}, nil
}

// Order finds an order once the history lists it. Only this page shows its shipments.
func (s *Shop) Order(ctx context.Context, number string) (trading.OrderDetail, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.checkAccess(ctx); err != nil {
		return trading.OrderDetail{}, err
	}
	address := shopURL + "/orders/" + url.PathEscape(number)
	r := s.row(number)
	if r == nil || !s.lists(r) {
		return trading.OrderDetail{Page: page(address, "No such order")}, nil
	}
	order := s.show(r, s.quirks.Lines != LinesNowhere)
	order.Shipments = slices.Clone(r.Shipments)
	return trading.OrderDetail{
		Found: true, Order: order, StageLabel: order.StateLabel, Page: page(address, number+" is "+string(order.State)),
	}, nil
}

func (r *row) date() time.Time {
	if r.draftedAt.IsZero() {
		return r.PlacedAt
	}
	return r.draftedAt
}

func (s *Shop) lists(r *row) bool {
	return !r.Hidden && !s.cfg.Now().Before(r.date().Add(s.cfg.ListLag))
}

// show leaves out of an order what the shop's quirks hide.
func (s *Shop) show(r *row, withLines bool) trading.Order {
	order := trading.Order{Number: r.Number, ShopName: "Example shop", PayDeadline: r.PayDeadline, Note: r.Note}
	if !s.quirks.NoTotals {
		order.Total, order.TotalYen = r.Total, r.Total.Yen()
	}
	if withLines {
		for _, line := range cloneLines(r.Lines) {
			order.Lines = append(order.Lines, s.showLine(line))
		}
	}
	switch s.quirks.States {
	case StatesKnown:
		order.State, order.StateLabel = r.State, string(r.State)
	case StatesUnknown:
		order.State, order.StateUnsure, order.StateLabel = orderqueue.StateOrdered, true, "stage "+string(r.State)
	}
	date := r.date().Add(s.quirks.ClockAhead)
	switch s.quirks.Dates {
	case DatesWithTime:
		order.PlacedAt = date
	case DatesOnly:
		order.PlacedAt, order.DateOnly = time.Date(date.Year(), date.Month(), date.Day(), 0, 0, 0, 0, date.Location()), true
	}
	return order
}

func (s *Shop) showLine(line trading.Line) trading.Line {
	sku := line.SKU
	line.ID, line.SKU = "", ""
	if s.cfg.Terse {
		line = trading.Line{ItemURL: line.ItemURL, Title: line.Title}
	}
	switch s.quirks.Items {
	case ItemsBySKU:
		line.ItemURL, line.SKU = "", sku
	case ItemsByTitle:
		line.ItemURL = ""
	case ItemsByOtherLink:
		line.ItemURL = shopURL + "/reorder?product=" + url.QueryEscape(itemCode(line.ItemURL))
	case ItemsByTitleAsLink:
		line.ItemURL = line.Title
	}
	return line
}
