package tradingtest

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/orderonce/orderonce/trading"
)

func shopFixture(cfg ShopConfig) (*Shop, SiteFixture) {
	clock := NewClock(time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC))
	cfg.Now, cfg.ListLag, cfg.PageSize = clock.Now, time.Minute, 2
	shop := NewShop(cfg)
	for range 3 {
		shop.OrderByHand(trading.Line{ItemURL: ItemURL("old")})
		clock.Advance(time.Hour)
	}
	shop.Edit(ItemURL("gone"), func(p *Product) { p.SoldOut = true })
	shop.Edit(ItemURL("tea"), func(p *Product) {
		p.Variants, p.ShippingYen, p.Payment = []trading.Variant{{ID: "L", PriceYen: 700}}, 100, trading.PaymentByWorker
	})
	return shop, SiteFixture{
		Site: shop, Intent: trading.Intent{ItemURL: ItemURL("tea") + "?variant=L", Quantity: 2}, TotalYen: 1500,
		Ledger: func() (numbers []string) {
			for _, sale := range shop.Ledger() {
				numbers = append(numbers, sale.Number)
			}
			return numbers
		},
		Settle:   func() { clock.Advance(time.Minute) },
		SoldOut:  trading.Intent{ItemURL: ItemURL("gone")},
		AddStray: func() { shop.PutInCart(trading.Line{ItemURL: ItemURL("stray")}) },
		SignOut:  shop.SignOut,
	}
}

func TestTheShopKeepsTheSiteContract(t *testing.T) {
	TestSite(t, func(*testing.T) SiteFixture {
		_, fixture := shopFixture(ShopConfig{})
		return fixture
	})
}

func TestAWrappedShopKeepsTheSiteContract(t *testing.T) {
	TestSite(t, func(t *testing.T) SiteFixture {
		shop, fixture := shopFixture(ShopConfig{Attended: true, Terse: true})
		fixture.Site = NewProcess(t.Context()).Site(shop)
		return fixture
	})
}

func TestTheMemoryJournalKeepsTheJournalContract(t *testing.T) {
	TestJournal(t, func(t *testing.T) JournalFixture {
		return JournalFixture{Journal: NewProcess(t.Context()).Journal(NewJournal())}
	})
}

// verdict is a testing.TB that remembers a failure in place of reporting it.
type verdict struct {
	testing.TB
	failed bool
}

func (v *verdict) Error(...any)          { v.failed = true }
func (v *verdict) Errorf(string, ...any) { v.failed = true }
func (v *verdict) Fatal(...any)          { v.Fatalf("") }
func (v *verdict) Fatalf(string, ...any) { v.failed = true; runtime.Goexit() }

func fails(t *testing.T, check func(testing.TB)) bool {
	v, done := &verdict{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		check(v)
	}()
	<-done
	return v.failed
}

type flawedSite struct {
	*Shop
	flaw string
}

func (s flawedSite) Open(ctx context.Context, intent trading.Intent) (trading.Checkout, error) {
	c, err := s.Shop.Open(ctx, intent)
	return flawedCheckout{c, s.flaw}, err
}

func (s flawedSite) Cart(ctx context.Context) (trading.Cart, error) {
	cart, err := s.Shop.Cart(ctx)
	if s.flaw == "hides stray lines" {
		cart.Lines = cart.Lines[:min(len(cart.Lines), 1)]
	}
	return cart, err
}

func (s flawedSite) Orders(ctx context.Context, number int) (trading.OrderPage, error) {
	page, err := s.Shop.Orders(ctx, number)
	switch {
	case s.flaw == "takes the login page for an empty history" && errors.Is(err, trading.ErrSignedOut):
		return trading.OrderPage{Last: true}, nil
	case s.flaw == "lists oldest first":
		slices.Reverse(page.Orders)
	}
	return page, err
}

type flawedCheckout struct {
	trading.Checkout
	flaw string
}

func (c flawedCheckout) Submit(ctx context.Context, press trading.Press) (trading.Placement, error) {
	switch c.flaw {
	case "resends the submit":
		_, _ = c.Checkout.Submit(ctx, press)
	case "presses without leave":
		_ = press.Allowed()
		press.Allowed = nil
	case "ignores its context":
		ctx = context.WithoutCancel(ctx)
	}
	return c.Checkout.Submit(ctx, press)
}

func TestTheSiteSuiteCatchesAFlawedSite(t *testing.T) {
	for _, flaw := range []string{
		"", "hides stray lines", "takes the login page for an empty history", "lists oldest first",
		"resends the submit", "presses without leave", "ignores its context",
	} {
		caught := slices.ContainsFunc(commonChecks(), func(check shopCheck) bool {
			shop, fixture := shopFixture(ShopConfig{})
			fixture.Site = flawedSite{shop, flaw}
			return fails(t, func(t testing.TB) { check.run(newSiteTest(t, fixture)) })
		})
		if caught != (flaw != "") {
			t.Errorf("flaw %q: caught = %v", flaw, caught)
		}
	}
}

type flawedJournal struct {
	*Journal
	flaw string
}

func (j flawedJournal) Commit(ctx context.Context, change trading.Change) error {
	switch j.flaw {
	case "drops markers":
		change.Entries = slices.Clone(change.Entries)
		for i := range change.Entries {
			change.Entries[i].Markers = nil
		}
	case "has no transaction":
		_ = j.Journal.Commit(ctx, trading.Change{Entries: change.Entries})
	case "never deletes":
		change.Delivered = nil
	}
	return j.Journal.Commit(ctx, change)
}

func TestTheJournalSuiteCatchesAFlawedJournal(t *testing.T) {
	for _, flaw := range []string{"", "drops markers", "has no transaction", "never deletes"} {
		caught := slices.ContainsFunc(journalChecks(), func(check journalCheck) bool {
			return fails(t, func(t testing.TB) {
				check.run(&journalTest{t, JournalFixture{Journal: flawedJournal{NewJournal(), flaw}}})
			})
		})
		if caught != (flaw != "") {
			t.Errorf("flaw %q: caught = %v", flaw, caught)
		}
	}
}
