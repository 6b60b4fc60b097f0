package tradingtest

import (
	"context"
	"testing"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// SiteFixture is a [trading.Site] under test, and a view of the shop behind it.
// The suite places real orders: point it at a stand-in, never at a real shop.
//
// Site, Intent, TotalYen and Ledger are required. The others mean what they do in
// a [ShopFixture].
type SiteFixture struct {
	// Site is signed in, and its cart is empty.
	Site trading.Site
	// Intent can be bought, for TotalYen in all. A Quantity above 1 also catches
	// a Site that ignores it.
	Intent   trading.Intent
	TotalYen int64
	Ledger   func() []string

	Settle    func()
	SoldOut   trading.Intent
	AddStray  func()
	SignOut   func()
	ReadOnly  bool
	NoHistory bool
}

// TestSite is [TestShop] for a [trading.Site]. Its history must also date each
// order, and list its lines.
func TestSite(t *testing.T, setUp func(t *testing.T) SiteFixture) {
	t.Helper()
	for _, check := range commonChecks() {
		t.Run(check.name, func(t *testing.T) { check.run(newSiteTrial(t, setUp(t))) })
	}
}

func newSiteTrial(t testing.TB, f SiteFixture) *shopTrial {
	if f.Site == nil || f.Ledger == nil {
		t.Fatal("SiteFixture.Site and SiteFixture.Ledger are required")
	}
	catalog, _ := f.Site.(trading.Catalog)
	trial := newShopTrial(t, ShopFixture{
		Shop: combine(siteOnTrial{f.Site}, catalog, nil), Basket: f.Intent.Basket(), Total: orderqueue.Yen(f.TotalYen), Ledger: f.Ledger,
		Settle: f.Settle, SoldOut: f.SoldOut.Basket().Items[0], AddStray: f.AddStray, SignOut: f.SignOut,
		ReadOnly: f.ReadOnly, NoHistory: f.NoHistory,
	})
	trial.isSite = true
	return trial
}

// siteOnTrial lets the checks of a shop reach a site. It only renames, so that
// it hides no flaw.
type siteOnTrial struct{ trading.Site }

func (siteOnTrial) Terms() trading.Terms { return trading.Terms{Currency: "JPY"} }

func (s siteOnTrial) Normalize(basket trading.Basket) (trading.Basket, error) {
	intent, err := s.Site.Normalize(intentOf(basket))
	return intent.Basket(), err
}

func (s siteOnTrial) Open(ctx context.Context, basket trading.Basket) (trading.Purchase, error) {
	checkout, err := s.Site.Open(ctx, intentOf(basket))
	if attended, ok := checkout.(attendance); ok {
		return struct {
			checkoutOnTrial
			attendance
		}{checkoutOnTrial{checkout}, attended}, err
	}
	return checkoutOnTrial{checkout}, err
}

type checkoutOnTrial struct{ trading.Checkout }

func (c checkoutOnTrial) Lines() []trading.Line { return []trading.Line{c.Line()} }

func (c checkoutOnTrial) Add(ctx context.Context, _ int) error { return c.Checkout.Add(ctx) }

func (c checkoutOnTrial) Confirm(ctx context.Context) (trading.Confirmation, error) {
	total, err := c.Checkout.Confirm(ctx)
	return trading.Confirmation{Total: orderqueue.Yen(total)}, err
}

func (checkoutOnTrial) Check(context.Context, trading.Confirmation) error { return nil }
