package tradingtest

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/orderonce/orderonce/trading"
)

func (s *siteTrial) must(err error, what string) {
	s.Helper()
	if err != nil {
		s.Fatalf("%s: %v", what, err)
	}
}

func (s *siteTrial) want(err, target error, what string) {
	s.Helper()
	if !errors.Is(err, target) {
		s.Errorf("%s gave %v, want an error that wraps %q", what, err, target)
	}
}

func (s *siteTrial) normalize(intent trading.Intent) trading.Intent {
	s.Helper()
	intent.Quantity = max(intent.Quantity, 1)
	intent, err := s.Site.Normalize(intent)
	s.must(err, "Normalize")
	return intent
}

func (s *siteTrial) open() trading.Checkout {
	s.Helper()
	if s.ReadOnly {
		s.Skip("the Site is read-only")
	}
	checkout, err := s.Site.Open(s.ctx, s.normalize(s.Intent))
	s.must(err, "Open")
	s.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
		defer cancel()
		_ = checkout.Close(ctx) // most checks have closed it already
	})
	return checkout
}

// confirmed returns a checkout that stands on the confirmation page.
func (s *siteTrial) confirmed() trading.Checkout {
	s.Helper()
	checkout := s.open()
	s.must(checkout.Add(s.ctx), "Add")
	s.wantCart("after Add", checkout.Line())
	total, err := checkout.Confirm(s.ctx)
	if s.must(err, "Confirm"); total != s.TotalYen {
		s.Fatalf("Confirm gave %d yen, want %d", total, s.TotalYen)
	}
	return checkout
}

func (s *siteTrial) leave() trading.Press {
	return trading.Press{TotalYen: s.TotalYen, Allowed: func() error { return nil }}
}

func (s *siteTrial) cart() []trading.Line {
	s.Helper()
	cart, err := s.Site.Cart(s.ctx)
	s.must(err, "Cart")
	return cart.Lines
}

func (s *siteTrial) wantCart(when string, want ...trading.Line) []trading.Line {
	s.Helper()
	lines := s.cart()
	if !slices.EqualFunc(lines, want, trading.Line.Same) {
		s.Fatalf("%s the cart holds %+v, want %+v", when, lines, want)
	}
	return lines
}

// wantOrders returns the orders that the shop has taken during the check.
func (s *siteTrial) wantOrders(count int) []string {
	s.Helper()
	taken := slices.DeleteFunc(slices.Clone(s.Ledger()), func(number string) bool { return slices.Contains(s.before, number) })
	if len(taken) != count {
		s.Fatalf("the shop took the orders %q, want %d", taken, count)
	}
	return taken
}

// history reads every page, and checks what recovery relies on: that orders
// have times, come newest first, and end.
func (s *siteTrial) history() map[string]trading.Order {
	s.Helper()
	const maxPages = 200
	orders := map[string]trading.Order{}
	var newer time.Time
	for number := 1; number <= maxPages; number++ {
		page, err := s.Site.Orders(s.ctx, number)
		s.must(err, "Orders")
		for _, order := range page.Orders {
			if _, seen := orders[order.Number]; seen || order.Number == "" || order.PlacedAt.IsZero() {
				s.Fatalf("page %d has %+v, want a time and a number that is not repeated", number, order)
			}
			if !newer.IsZero() && order.PlacedAt.After(newer) {
				s.Fatalf("page %d lists %s after an older order", number, order.Number)
			}
			orders[order.Number], newer = order, order.PlacedAt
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
