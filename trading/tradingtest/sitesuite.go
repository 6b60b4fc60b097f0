package tradingtest

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/orderonce/orderonce/trading"
)

// SiteFixture is a [trading.Site] under test, and a view of the shop behind it.
// The suite places real orders: point it at a stand-in, never at a real shop.
//
// Site, Intent, TotalYen and Ledger are required. A check that needs another
// field is left out without it.
type SiteFixture struct {
	// Site is signed in, and its cart is empty.
	Site trading.Site
	// Intent can be bought, for TotalYen in all. A Quantity above 1 also catches
	// a Site that ignores it.
	Intent   trading.Intent
	TotalYen int64
	// Ledger returns the order numbers of all that the shop took, by the shop's
	// own record and not through Site.
	Ledger func() []string

	// Settle makes the history list every order. Without it the suite polls for
	// up to ten seconds.
	Settle func()
	// SoldOut is an intent for an item that is sold out.
	SoldOut trading.Intent
	// AddStray puts one line of another item in the cart.
	AddStray func()
	// SignOut ends the account's session.
	SignOut func()
	// ReadOnly is for a Site that answers a checkout with [trading.ErrNotImplemented].
	ReadOnly bool
	// NoHistory is for a Site that cannot read orders.
	NoHistory bool
}

// TestSite checks that a Site keeps the contract on which the worker's promises
// rest. It calls setUp once for each of its subtests, which run in sequence.
func TestSite(t *testing.T, setUp func(t *testing.T) SiteFixture) {
	t.Helper()
	for _, check := range siteChecks() {
		t.Run(check.name, func(t *testing.T) { check.run(newSiteTrial(t, setUp(t))) })
	}
}

type siteCheck struct {
	name string
	run  func(*siteTrial)
}

func siteChecks() []siteCheck {
	return []siteCheck{
		{"ReadingWritesNothing", (*siteTrial).readingWritesNothing},
		{"TheCartIsShownAsItIs", (*siteTrial).theCartIsShownAsItIs},
		{"OnePressIsOneOrderAndTheHistoryShowsIt", (*siteTrial).onePressIsOneOrder},
		{"NothingIsPressedWithoutLeave", (*siteTrial).nothingIsPressedWithoutLeave},
		{"NothingIsWrittenAfterTheContextEnds", (*siteTrial).nothingIsWrittenAfterTheContextEnds},
		{"SignedOutIsAnErrorAndNeverAnEmptyAnswer", (*siteTrial).signedOutIsAnError},
	}
}

// siteTrial is one check of one fixture.
type siteTrial struct {
	testing.TB
	SiteFixture
	ctx    context.Context
	before []string
}

func newSiteTrial(t testing.TB, fixture SiteFixture) *siteTrial {
	if fixture.Site == nil || fixture.Ledger == nil {
		t.Fatal("SiteFixture.Site and SiteFixture.Ledger are required")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return &siteTrial{TB: t, SiteFixture: fixture, ctx: ctx, before: fixture.Ledger()}
}

func (s *siteTrial) readingWritesNothing() {
	intent := s.normalize(s.Intent)
	if again := s.normalize(intent); !reflect.DeepEqual(again, intent) {
		s.Errorf("Normalize changed a normalized intent from %+v to %+v", intent, again)
	}
	for _, address := range []string{"", "not a URL", "file:///item/1/"} {
		_, err := s.Site.Normalize(trading.Intent{ItemURL: address, Quantity: 1})
		s.want(err, trading.ErrInvalidIntent, "Normalize of "+address)
	}
	s.must(s.Site.Ready(s.ctx), "Ready")
	if !s.NoHistory {
		s.history()
	}
	if catalog, ok := s.Site.(trading.Catalog); ok {
		item, err := catalog.Item(s.ctx, intent.ItemURL)
		if s.must(err, "Item"); item.Title == "" {
			s.Errorf("Item gave no title: %+v", item)
		}
	}
	if s.ReadOnly {
		checkout, err := s.Site.Open(s.ctx, intent)
		if err == nil {
			err = checkout.Add(s.ctx)
			s.must(checkout.Close(s.ctx), "Close")
		}
		s.want(err, trading.ErrNotImplemented, "a checkout on a read-only Site")
		s.wantOrders(0)
		return
	}
	if s.SoldOut.ItemURL != "" {
		_, err := s.Site.Open(s.ctx, s.normalize(s.SoldOut))
		s.want(err, trading.ErrUnavailable, "Open of a sold-out item")
	}
	checkout := s.open()
	line := checkout.Line()
	if line.ItemURL != intent.ItemURL || line.Quantity != intent.Quantity || line.Title == "" {
		s.Errorf("Line is %+v, want the item, its title and the quantity of %+v", line, intent)
	}
	s.wantCart("after Open")
	s.wantOrders(0)
}

func (s *siteTrial) theCartIsShownAsItIs() {
	checkout := s.open()
	s.must(checkout.Add(s.ctx), "Add")
	s.wantCart("after Add", checkout.Line())
	s.must(checkout.Close(s.ctx), "Close")
	own := s.wantCart("after Close", checkout.Line())[0]

	var others []trading.Line
	if s.AddStray != nil {
		s.AddStray()
		lines := s.cart()
		i := slices.IndexFunc(lines, func(line trading.Line) bool { return line.Same(own) })
		if len(lines) != 2 || i < 0 {
			s.Fatalf("with a stray line, Cart shows %+v", lines)
		}
		own, others = lines[i], []trading.Line{lines[1-i]}
	}
	s.open()
	s.must(s.Site.Remove(s.ctx, own), "Remove")
	s.wantCart("after Remove", others...)
	s.wantOrders(0)
}

func (s *siteTrial) onePressIsOneOrder() {
	checkout := s.confirmed()
	s.wantOrders(0)
	asked := false
	placement, err := checkout.Submit(s.ctx, trading.Press{TotalYen: s.TotalYen, Allowed: func() error {
		asked = true
		return nil
	}})
	if s.must(err, "Submit"); !asked {
		s.Error("Submit pressed without calling Allowed")
	}
	number := s.wantOrders(1)[0]
	if placement.OrderNumber != "" && placement.OrderNumber != number {
		s.Errorf("Submit gave the order number %q, and the shop has %q", placement.OrderNumber, number)
	}
	if page := checkout.Snapshot(s.ctx); len(page.HTML) == 0 || page.URL == "" {
		s.Error("Snapshot has no page after Submit")
	}
	if placement.Payment == trading.PaymentByWorker && placement.OrderNumber != "" {
		s.must(checkout.Pay(s.ctx, number), "Pay")
	}
	s.must(checkout.Close(s.ctx), "Close")
	s.wantCart("after the order")
	if !s.NoHistory {
		s.wantListed(number, checkout.Line())
	}
	s.wantOrders(1)
}

func (s *siteTrial) wantListed(number string, line trading.Line) {
	if s.Settle != nil {
		s.Settle()
	}
	listed, found := s.history()[number]
	for end := time.Now().Add(10 * time.Second); !found && s.Settle == nil && time.Now().Before(end); {
		time.Sleep(100 * time.Millisecond)
		listed, found = s.history()[number]
	}
	if !found {
		s.Fatalf("the history does not list %s", number)
	}
	detail, err := s.Site.Order(s.ctx, number)
	if s.must(err, "Order"); !detail.Found || detail.Order.Number != number {
		s.Fatalf("Order(%q) gave %+v", number, detail.Order)
	}
	if !slices.ContainsFunc(listed.Lines, func(shown trading.Line) bool { return showsLine(shown, line) }) {
		s.Errorf("the history shows %+v for %+v, so recovery would not find the order", listed.Lines, line)
	}
	for _, total := range []*int64{listed.TotalYen, detail.Order.TotalYen} {
		if total != nil && *total != s.TotalYen {
			s.Errorf("the order's total is shown as %d, want %d", *total, s.TotalYen)
		}
	}
}

func (s *siteTrial) nothingIsPressedWithoutLeave() {
	checkout := s.confirmed()
	refused := trading.Press{TotalYen: s.TotalYen, Allowed: func() error { return errors.New("the leave has run out") }}
	if attended, ok := checkout.(trading.Attended); ok {
		s.want(attended.HandOver(s.ctx, refused), trading.ErrNotPressed, "HandOver without leave")
	}
	_, err := checkout.Submit(s.ctx, refused)
	s.want(err, trading.ErrNotPressed, "Submit without leave")
	s.wantOrders(0)

	s.must(checkout.Close(s.ctx), "Close")
	if _, err := checkout.Submit(s.ctx, s.leave()); err == nil {
		s.Error("Submit succeeded after Close")
	}
	s.wantOrders(0)
}

func (s *siteTrial) nothingIsWrittenAfterTheContextEnds() {
	ended, end := context.WithCancel(s.ctx)
	end()
	first := s.open()
	if first.Add(ended) == nil {
		s.Error("Add succeeded with a context that had ended")
	}
	s.must(first.Close(s.ctx), "Close")
	s.wantCart("after a cancelled Add")

	checkout := s.confirmed()
	if _, err := checkout.Submit(ended, s.leave()); err == nil {
		s.Error("Submit succeeded with a context that had ended")
	}
	s.must(checkout.Close(s.ctx), "Close")
	if s.Site.Remove(ended, s.wantCart("after a cancelled Submit", checkout.Line())[0]) == nil {
		s.Error("Remove succeeded with a context that had ended")
	}
	s.wantCart("after a cancelled Remove", checkout.Line())
	s.wantOrders(0)
}

func (s *siteTrial) signedOutIsAnError() {
	if s.SignOut == nil {
		s.Skip("SiteFixture.SignOut is not set")
	}
	s.SignOut()
	s.want(s.Site.Ready(s.ctx), trading.ErrSignedOut, "Ready when signed out")
	if !s.NoHistory {
		_, err := s.Site.Orders(s.ctx, 1)
		s.want(err, trading.ErrSignedOut, "Orders when signed out")
	}
}

// showsLine compares as the worker does in an order, where a zero field matches anything.
func showsLine(shown, line trading.Line) bool {
	return (shown.ItemURL == "" || shown.ItemURL == line.ItemURL) &&
		(shown.VariantID == "" || line.VariantID == "" || shown.VariantID == line.VariantID) &&
		(shown.Quantity == 0 || shown.Quantity == line.Quantity)
}
