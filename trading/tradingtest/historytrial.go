package tradingtest

import (
	"slices"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// history reads every page, and checks what the worker relies on: that orders have
// numbers, come newest first, and end.
func (s *shopTest) history() (orders []trading.Order) {
	s.Helper()
	const maxPages = 200
	var newer time.Time
	for number := 1; number <= maxPages; number++ {
		page, err := s.Shop.Orders(s.ctx, number)
		s.must(err, "Orders")
		for _, order := range page.Orders {
			switch dated := !order.PlacedAt.IsZero(); {
			case order.Number == "" || position(orders, order.Number) >= 0:
				s.Fatalf("page %d has %+v, want a number that is not repeated", number, order)
			case !dated && s.isSite:
				s.Fatalf("page %d has %+v, want a time", number, order)
			case !newer.IsZero() && order.PlacedAt.After(newer):
				s.Fatalf("page %d lists %s after an older order", number, order.Number)
			case dated:
				newer = order.PlacedAt
			}
			orders = append(orders, order)
		}
		if page.Last {
			return orders
		}
		if len(page.Orders) == 0 {
			s.Fatalf("page %d of the history is empty and yet not the last", number)
		}
	}
	s.Fatalf("the history has no last page among its first %d", maxPages)
	return nil
}

func position(orders []trading.Order, number string) int {
	return slices.IndexFunc(orders, func(order trading.Order) bool { return order.Number == number })
}

// wantListed checks what the history and the order's own page show, and returns the latter.
func (s *shopTest) wantListed(number string, lines []trading.Line, total orderqueue.Money) trading.Order {
	s.Helper()
	if s.Settle != nil {
		s.Settle()
	}
	orders := s.history()
	for end := time.Now().Add(10 * time.Second); position(orders, number) < 0 && s.Settle == nil && time.Now().Before(end); {
		time.Sleep(100 * time.Millisecond)
		orders = s.history()
	}
	if position(orders, number) < 0 {
		s.Fatalf("the history does not list %s", number)
	}
	listed := orders[position(orders, number)]
	detail, err := s.Shop.Order(s.ctx, number)
	s.must(err, "Order")
	if !detail.Found || detail.Order.Number != number {
		s.Fatalf("Order(%q) gave %+v", number, detail.Order)
	}
	for _, order := range []trading.Order{listed, detail.Order} {
		if !order.Total.IsZero() && order.Total != total || order.TotalYen != nil && orderqueue.Yen(*order.TotalYen) != total {
			s.Errorf("the order is shown as %+v, want the total %s", order, total)
		}
		if !s.isSite && (len(order.Lines) > 0 && !pairUp(order.Lines, lines, showsLine) || order.State == orderqueue.StateCancelled) {
			s.Errorf("the order is shown as %+v, want a live one of %+v", order, lines)
		}
	}
	if s.isSite && !slices.ContainsFunc(listed.Lines, func(shown trading.Line) bool { return showsLine(shown, lines[0]) }) {
		s.Errorf("the history shows %+v for %+v, so recovery would not find the order", listed.Lines, lines[0])
	}
	return detail.Order
}

// showsLine reports whether every field that a page shows of a line is correct.
func showsLine(shown, line trading.Line) bool {
	return (shown.ItemURL == "" || shown.ItemURL == line.ItemURL) &&
		(shown.SKU == "" || line.SKU == "" || shown.SKU == line.SKU) &&
		(shown.VariantID == "" || line.VariantID == "" || shown.VariantID == line.VariantID) &&
		(shown.Quantity == 0 || shown.Quantity == line.Quantity)
}

// pairUp reports whether each shown line fits one wanted line of its own, in any order.
func pairUp(shown, want []trading.Line, fits func(shown, want trading.Line) bool) bool {
	if len(shown) == 0 || len(shown) != len(want) {
		return len(shown) == len(want)
	}
	for i, line := range want {
		if fits(shown[0], line) && pairUp(shown[1:], slices.Delete(slices.Clone(want), i, i+1), fits) {
			return true
		}
	}
	return false
}
