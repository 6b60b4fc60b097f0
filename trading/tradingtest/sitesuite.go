package tradingtest

import (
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
		t.Run(check.name, func(t *testing.T) { check.run(newSiteTest(t, setUp(t))) })
	}
}

func newSiteTest(t testing.TB, f SiteFixture) *shopTest {
	if f.Site == nil || f.Ledger == nil {
		t.Fatal("SiteFixture.Site and SiteFixture.Ledger are required")
	}
	catalog, _ := f.Site.(trading.Catalog)
	test := newShopTest(t, ShopFixture{
		Shop: withOptionalInterfaces(siteAsShop{f.Site}, catalog, nil), Basket: f.Intent.Basket(), Total: orderqueue.Yen(f.TotalYen), Ledger: f.Ledger,
		Settle: f.Settle, SoldOut: f.SoldOut.Basket().Items[0], AddStray: f.AddStray, SignOut: f.SignOut,
		ReadOnly: f.ReadOnly, NoHistory: f.NoHistory,
	})
	test.isSite = true
	return test
}
