package tradingtest

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// ShopFixture is a [trading.Shop] under test, and a view of the shop behind it.
// The suite places real orders: point it at a stand-in, never at a real shop.
//
// Shop, Basket, Total and Ledger are required. A check that needs another field
// is left out without it.
type ShopFixture struct {
	// Shop is signed in, and its cart is empty.
	Shop trading.Shop
	// Basket is an order that costs Total, and that can be placed twice. The suite finds
	// the most faults if it has several items, a quantity above 1, and checkout values
	// that are not the shop's defaults.
	Basket trading.Basket
	Total  orderqueue.Money
	// Ledger returns the order numbers of all that the shop took, by the shop's
	// own record and not through Shop. Drafts are left out.
	Ledger func() []string

	// CheckoutOf returns the checkout values that the shop took with an order, by
	// the names that a basket has for them.
	CheckoutOf func(orderNumber string) map[string]string
	// Settle makes the history list every order. Without it the suite polls for
	// up to ten seconds.
	Settle func()
	// SoldOut is an item that is sold out.
	SoldOut trading.BasketItem
	// AddStray puts one line of another item in the cart.
	AddStray func()
	// SignOut ends the account's session.
	SignOut func()
	// ReadOnly is for a Shop that answers a purchase with [trading.ErrNotImplemented].
	ReadOnly bool
	// NoHistory is for a Shop that cannot read orders.
	NoHistory bool
}

// TestShop checks that a Shop meets the contract that the worker's guarantees depend
// on. It calls setUp once for each of its subtests, which run in sequence.
func TestShop(t *testing.T, setUp func(t *testing.T) ShopFixture) {
	t.Helper()
	for _, check := range shopChecks() {
		t.Run(check.name, func(t *testing.T) { check.run(newShopTest(t, setUp(t))) })
	}
}

type shopCheck struct {
	name string
	run  func(*shopTest)
}

// commonChecks hold for a [trading.Site] too.
func commonChecks() []shopCheck {
	return []shopCheck{
		{"ReadingWritesNothing", (*shopTest).readingWritesNothing},
		{"TheCartIsShownAsItIs", (*shopTest).theCartIsShownAsItIs},
		{"OnePressIsOneOrderAndTheHistoryShowsIt", (*shopTest).onePressIsOneOrder},
		{"NothingIsPressedWithoutLeave", (*shopTest).nothingIsPressedUnlessAllowed},
		{"NothingIsWrittenAfterTheContextEnds", (*shopTest).nothingIsWrittenAfterTheContextEnds},
		{"SignedOutIsAnErrorAndNeverAnEmptyAnswer", (*shopTest).signedOutIsAnError},
	}
}

func shopChecks() []shopCheck {
	return append(commonChecks(),
		shopCheck{"TheWholeBasketIsCheckedBeforeAnyWrite", (*shopTest).theWholeBasketIsChecked},
		shopCheck{"CheckNoticesAnotherTotal", (*shopTest).checkNoticesAnotherTotal},
		shopCheck{"ASecondOrderIsListedFirstAndInheritsNothing", (*shopTest).aSecondOrderInheritsNothing},
	)
}

func (s *shopTest) readingWritesNothing() {
	basket := s.normalize(s.Basket)
	if again := s.normalize(basket); !reflect.DeepEqual(again, basket) {
		s.Errorf("Normalize changed a normalized basket from %+v to %+v", basket, again)
	}
	for _, address := range []string{"", "not a URL", "file:///item/1/"} {
		_, err := s.Shop.Normalize(trading.Basket{Items: []trading.BasketItem{{ItemURL: address, Quantity: 1}}})
		s.want(err, trading.ErrInvalidIntent, "Normalize of "+address)
	}
	s.must(s.Shop.Ready(s.ctx), "Ready")
	if !s.NoHistory {
		s.history()
	}
	if catalog, ok := s.Shop.(trading.Catalog); ok {
		item, err := catalog.Item(s.ctx, basket.Items[0].ItemURL)
		s.must(err, "Item")
		if item.Title == "" {
			s.Errorf("Item gave no title: %+v", item)
		}
	}
	if s.ReadOnly {
		purchase, err := s.Shop.Open(s.ctx, basket)
		if err == nil {
			err = purchase.Add(s.ctx, 0)
			s.must(purchase.Close(s.ctx), "Close")
		}
		s.want(err, trading.ErrNotImplemented, "a purchase at a read-only Shop")
		s.wantOrders(0)
		return
	}
	if s.SoldOut.ItemURL != "" {
		_, err := s.Shop.Open(s.ctx, s.normalize(trading.Basket{Items: []trading.BasketItem{s.SoldOut}, Checkout: basket.Checkout}))
		s.want(err, trading.ErrUnavailable, "Open of a sold-out item")
	}
	lines := s.open(s.Basket).Lines()
	if !slices.EqualFunc(lines, basket.Items, func(line trading.Line, item trading.BasketItem) bool {
		return line.ItemURL == item.ItemURL && line.Quantity == item.Quantity && line.Title != ""
	}) {
		s.Errorf("Lines are %+v, want the item, its title and the quantity of each of %+v", lines, basket.Items)
	}
	s.wantCart("after Open")
	s.wantOrders(0)
}

func (s *shopTest) theCartIsShownAsItIs() {
	purchase := s.open(s.Basket)
	s.fill(purchase)
	s.must(purchase.Close(s.ctx), "Close")
	held := s.wantCart("after Close", purchase.Lines()...)
	if s.AddStray != nil {
		s.AddStray()
		held = s.cart()
		if len(held) != len(purchase.Lines())+1 {
			s.Fatalf("with a stray line, Cart shows %+v", held)
		}
	}
	s.open(s.Basket)
	for _, own := range purchase.Lines() {
		i := slices.IndexFunc(held, own.Same)
		if i < 0 {
			s.Fatalf("Cart shows %+v, without %+v", held, own)
		}
		s.must(s.Shop.Remove(s.ctx, held[i]), "Remove")
		held = s.wantCart("after Remove", slices.Delete(held, i, i+1)...)
	}
	s.wantOrders(0)
}

func (s *shopTest) onePressIsOneOrder() {
	purchase := s.confirmed()
	s.wantOrders(0)
	number, placement := s.submit(purchase, s.Total)
	if placement.Payment == trading.PaymentByWorker && placement.OrderNumber != "" {
		s.must(purchase.Pay(s.ctx, number), "Pay")
	}
	s.must(purchase.Close(s.ctx), "Close")
	s.wantCart("after the order")
	if !s.NoHistory {
		s.wantListed(number, purchase.Lines(), s.Total)
	}
	s.wantOrders(1)
}

func (s *shopTest) nothingIsPressedUnlessAllowed() {
	purchase := s.confirmed()
	refused := press(s.Total, func() error { return errors.New("the permit has expired") })
	if attended, ok := purchase.(trading.AttendedPurchase); ok {
		s.want(attended.HandOver(s.ctx, refused), trading.ErrNotPressed, "HandOver that Allowed refuses")
	}
	_, err := purchase.Submit(s.ctx, refused)
	s.want(err, trading.ErrNotPressed, "Submit that Allowed refuses")
	s.wantOrders(0)

	s.must(purchase.Close(s.ctx), "Close")
	if _, err := purchase.Submit(s.ctx, press(s.Total, allow)); err == nil {
		s.Error("Submit succeeded after Close")
	}
	s.wantOrders(0)
}

func (s *shopTest) nothingIsWrittenAfterTheContextEnds() {
	ended, end := context.WithCancel(s.ctx)
	end()
	first := s.open(s.Basket)
	if first.Add(ended, 0) == nil {
		s.Error("Add succeeded with a context that had ended")
	}
	s.must(first.Close(s.ctx), "Close")
	s.wantCart("after a cancelled Add")

	purchase := s.confirmed()
	if _, err := purchase.Submit(ended, press(s.Total, allow)); err == nil {
		s.Error("Submit succeeded with a context that had ended")
	}
	s.must(purchase.Close(s.ctx), "Close")
	if s.Shop.Remove(ended, s.wantCart("after a cancelled Submit", purchase.Lines()...)[0]) == nil {
		s.Error("Remove succeeded with a context that had ended")
	}
	s.wantCart("after a cancelled Remove", purchase.Lines()...)
	s.wantOrders(0)
}

func (s *shopTest) signedOutIsAnError() {
	if s.SignOut == nil {
		s.Skip("the fixture has no SignOut")
	}
	s.SignOut()
	s.want(s.Shop.Ready(s.ctx), trading.ErrSignedOut, "Ready when signed out")
	if !s.NoHistory {
		_, err := s.Shop.Orders(s.ctx, 1)
		s.want(err, trading.ErrSignedOut, "Orders when signed out")
	}
}

func (s *shopTest) theWholeBasketIsChecked() {
	if currency := s.Shop.Terms().Currency; currency == "" || !s.ReadOnly && currency != s.Total.Currency {
		s.Errorf("Terms gives the currency %q, and the total is %s", currency, s.Total)
	}
	basket := s.Basket
	basket.Reference = "first-reference"
	if got := s.normalize(basket); got.Reference != basket.Reference || len(got.Items) != len(basket.Items) || len(got.Checkout) < len(basket.Checkout) {
		s.Errorf("Normalize dropped something of %+v, and gave %+v", basket, got)
	}
	odd := s.normalize(basket)
	odd.Checkout = map[string]string{"no_shop_takes_this": "1"}
	_, err := s.Shop.Normalize(odd)
	s.want(err, trading.ErrInvalidIntent, "Normalize of an unknown checkout value")

	odd = s.normalize(basket)
	odd.Items = append(odd.Items, trading.BasketItem{ItemURL: "file:///item/1/", Quantity: 1})
	_, err = s.Shop.Normalize(odd)
	s.want(err, trading.ErrInvalidIntent, "Normalize of a basket whose last item is not the shop's")

	if s.SoldOut.ItemURL != "" && len(basket.Items) > 1 && !s.ReadOnly {
		basket.Items = append(slices.Clone(basket.Items), s.SoldOut)
		_, err = s.Shop.Open(s.ctx, s.normalize(basket))
		s.want(err, trading.ErrUnavailable, "Open of a basket whose last item is sold out")
		s.wantCart("after that Open")
	}
}

func (s *shopTest) checkNoticesAnotherTotal() {
	purchase := s.open(s.Basket)
	s.fill(purchase)
	confirmation := s.confirm(purchase)
	confirmation.Total.Minor--
	s.want(purchase.Check(s.ctx, confirmation), trading.ErrMismatch, "Check of a total that the page does not show")
	s.wantOrders(0)
}

func (s *shopTest) aSecondOrderInheritsNothing() {
	basket := s.Basket
	basket.Reference = "first-reference"
	first := s.buy(basket)

	// A shop may insist on its values. Then only the reference differs.
	plain := trading.Basket{Items: s.normalize(basket).Items, Reference: "second-reference"}
	if _, err := s.Shop.Normalize(plain); err != nil {
		plain.Checkout = basket.Checkout
	}
	second := s.buy(plain)

	if s.CheckoutOf != nil {
		for name, value := range basket.Checkout {
			if got := s.CheckoutOf(first.Number)[name]; got != value {
				s.Errorf("the shop took %q as the %s, want %q", got, name, value)
			}
			if plain.Checkout == nil && s.CheckoutOf(second.Number)[name] == value {
				s.Errorf("the %s %q carried over to the next order", name, value)
			}
		}
	}
	if s.NoHistory {
		return
	}
	if strings.Contains(second.Note, basket.Reference) {
		s.Errorf("the note %q has the reference of the order before", second.Note)
	}
	if orders := s.history(); position(orders, second.Number) > position(orders, first.Number) {
		s.Errorf("the history lists %s after the older %s", second.Number, first.Number)
	}
	if detail, err := s.Shop.Order(s.ctx, "999999999"); detail.Found || err != nil {
		s.Errorf("Order of a number that the shop does not have gave %+v, %v", detail.Order, err)
	}
}
