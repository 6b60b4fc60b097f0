package demoshop_test

import (
	"testing"
	"time"

	"github.com/orderonce/orderonce/internal/demoshop"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

func TestTheSitePassesTheConformanceSuite(t *testing.T) {
	tradingtest.TestSite(t, func(t *testing.T) tradingtest.SiteFixture {
		f := setUp(t, demoshop.Config{ListLag: time.Second, PageSize: 1})
		intent := f.intent(demoshop.ItemVariants)
		intent.Quantity, intent.VariantID, intent.Options = 2, "m", map[string]string{"Wrapping": "Gift box"}
		return tradingtest.SiteFixture{
			Site: f.site, Intent: intent, TotalYen: 4400, SoldOut: f.intent(demoshop.ItemSoldOut),
			Ledger: func() (numbers []string) {
				for _, sale := range f.shop.Ledger() {
					numbers = append(numbers, sale.OrderNumber)
				}
				return numbers
			},
			Settle:   func() { f.pass(time.Second) },
			AddStray: func() { f.must(f.shop.AddByHand(demoshop.DefaultAccount, "price-300", 1)) },
			SignOut: func() {
				f.shop.SetConditions(demoshop.Conditions{SignInRefused: true})
				f.shop.ExpireLogins()
			},
		}
	})
}
