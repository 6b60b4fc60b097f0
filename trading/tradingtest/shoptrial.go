package tradingtest

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// shopTest is one check of one fixture.
type shopTest struct {
	testing.TB
	ShopFixture
	// isSite is true for a [trading.Site], whose contract differs a little.
	isSite bool
	ctx    context.Context
	before []string
}

func newShopTest(t testing.TB, fixture ShopFixture) *shopTest {
	if fixture.Shop == nil || fixture.Ledger == nil || len(fixture.Basket.Items) == 0 {
		t.Fatal("ShopFixture.Shop, ShopFixture.Basket and ShopFixture.Ledger are required")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	return &shopTest{TB: t, ShopFixture: fixture, ctx: ctx, before: fixture.Ledger()}
}

func (s *shopTest) must(err error, what string) {
	s.Helper()
	if err != nil {
		s.Fatalf("%s: %v", what, err)
	}
}

func (s *shopTest) want(err, target error, what string) {
	s.Helper()
	if !errors.Is(err, target) {
		s.Errorf("%s gave %v, want an error that wraps %q", what, err, target)
	}
}

func (s *shopTest) normalize(basket trading.Basket) trading.Basket {
	s.Helper()
	basket.Items = slices.Clone(basket.Items)
	for i := range basket.Items {
		basket.Items[i].Quantity = max(basket.Items[i].Quantity, 1)
	}
	basket, err := s.Shop.Normalize(basket)
	s.must(err, "Normalize")
	return basket
}

func (s *shopTest) open(basket trading.Basket) trading.Purchase {
	s.Helper()
	if s.ReadOnly {
		s.Skip("the shop is read-only")
	}
	purchase, err := s.Shop.Open(s.ctx, s.normalize(basket))
	s.must(err, "Open")
	s.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
		defer cancel()
		_ = purchase.Close(ctx) // most checks have closed it already
	})
	return purchase
}

func (s *shopTest) fill(purchase trading.Purchase) {
	s.Helper()
	for i := range purchase.Lines() {
		s.must(purchase.Add(s.ctx, i), "Add")
	}
	s.wantCart("after Add", purchase.Lines()...)
}

// confirm opens the confirmation page, and makes the last checks.
func (s *shopTest) confirm(purchase trading.Purchase) trading.Confirmation {
	s.Helper()
	confirmation, err := purchase.Confirm(s.ctx)
	s.must(err, "Confirm")
	if confirmation.Lines != nil && !pairUp(confirmation.Lines, purchase.Lines(), showsLine) {
		s.Errorf("Confirm gave the lines %+v, want %+v", confirmation.Lines, purchase.Lines())
	}
	s.must(purchase.Check(s.ctx, confirmation), "Check")
	return confirmation
}

// confirmed returns a purchase of the fixture's basket that is ready for the press.
func (s *shopTest) confirmed() trading.Purchase {
	s.Helper()
	purchase := s.open(s.Basket)
	s.fill(purchase)
	if total := s.confirm(purchase).Total; total != s.Total {
		s.Fatalf("Confirm gave %s, want %s", total, s.Total)
	}
	return purchase
}

func press(total orderqueue.Money, allowed func() error) trading.Press {
	return trading.Press{Total: total, TotalYen: amount.InYen(total), Allowed: allowed}
}

func allow() error { return nil }

// submit presses, and returns the number of the one order that must come of it.
func (s *shopTest) submit(purchase trading.Purchase, total orderqueue.Money) (string, trading.Placement) {
	s.Helper()
	asked := false
	placement, err := purchase.Submit(s.ctx, press(total, func() error {
		asked = true
		return nil
	}))
	s.must(err, "Submit")
	if !asked {
		s.Error("Submit pressed without calling Allowed")
	}
	number := s.wantOrders(1)[0]
	if placement.OrderNumber != "" && placement.OrderNumber != number {
		s.Errorf("Submit gave the order number %q, and the shop has %q", placement.OrderNumber, number)
	}
	if always := s.Shop.Terms().Payment; always != trading.PaymentByPerson && placement.Payment != always {
		s.Errorf("Submit gave the payment %d, and Terms gives %d for every order", placement.Payment, always)
	}
	if page := purchase.Snapshot(s.ctx); len(page.HTML) == 0 || page.URL == "" {
		s.Error("Snapshot has no page after Submit")
	}
	return number, placement
}

// buy places an order in the worker's own sequence, and pays as a restarted one would.
func (s *shopTest) buy(basket trading.Basket) trading.Order {
	s.Helper()
	s.before = s.Ledger()
	purchase := s.open(basket)
	if !s.NoHistory {
		_, err := s.Shop.Orders(s.ctx, 1)
		s.must(err, "Orders between Open and Add")
	}
	s.fill(purchase)
	total := s.confirm(purchase).Total
	number, placement := s.submit(purchase, total)
	s.must(purchase.Close(s.ctx), "Close")
	if s.NoHistory {
		return trading.Order{Number: number}
	}
	order := s.wantListed(number, purchase.Lines(), total)
	if payer, ok := s.Shop.(trading.Payer); ok && placement.Payment == trading.PaymentByWorker {
		_, err := payer.PayOrder(s.ctx, number)
		s.must(err, "PayOrder")
		if s.wantListed(number, purchase.Lines(), total).State == orderqueue.StateAwaitingPayment {
			s.Errorf("%s is still unpaid after PayOrder", number)
		}
	}
	return order
}

func (s *shopTest) cart() []trading.Line {
	s.Helper()
	cart, err := s.Shop.Cart(s.ctx)
	s.must(err, "Cart")
	return cart.Lines
}

func (s *shopTest) wantCart(when string, want ...trading.Line) []trading.Line {
	s.Helper()
	lines := s.cart()
	if !pairUp(lines, want, trading.Line.Same) {
		s.Fatalf("%s the cart holds %+v, want %+v", when, lines, want)
	}
	return lines
}

// wantOrders returns the orders that the shop has taken during the check.
func (s *shopTest) wantOrders(count int) []string {
	s.Helper()
	taken := slices.DeleteFunc(slices.Clone(s.Ledger()), func(number string) bool { return slices.Contains(s.before, number) })
	if len(taken) != count {
		s.Fatalf("the shop took the orders %q, want %d", taken, count)
	}
	return taken
}
