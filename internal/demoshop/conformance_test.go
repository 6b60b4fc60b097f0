package demoshop_test

import (
	"testing"
	"time"

	"github.com/orderonce/orderonce/internal/demoshop"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

func TestTheSitePassesTheConformanceSuite(t *testing.T) {
	tradingtest.TestShop(t, func(t *testing.T) tradingtest.ShopFixture {
		f := setUp(t, demoshop.Config{ListLag: time.Second, PageSize: 1})
		gift := f.item(demoshop.ItemVariants)
		gift.Quantity, gift.VariantID, gift.Options = 2, "m", map[string]string{"Wrapping": "Gift box"}
		return tradingtest.ShopFixture{
			Shop: f.site.Shop(), Basket: basket(gift, f.item(demoshop.ItemPayAfter)), Total: orderqueue.Yen(5400), SoldOut: f.item(demoshop.ItemSoldOut),
			Ledger: f.orderNumbers, Settle: f.settle, AddStray: f.addStray, SignOut: f.signOut,
		}
	})
}

func TestTheSitePassesTheSuiteOfTheOlderForm(t *testing.T) {
	tradingtest.TestSite(t, func(t *testing.T) tradingtest.SiteFixture {
		f := setUp(t, demoshop.Config{ListLag: time.Second, PageSize: 1})
		return tradingtest.SiteFixture{
			Site: f.site, Intent: trading.Intent{ItemURL: f.shop.ItemURL("tea"), Quantity: 2}, TotalYen: 2000,
			SoldOut: trading.Intent{ItemURL: f.shop.ItemURL(demoshop.ItemSoldOut)},
			Ledger:  f.orderNumbers, Settle: f.settle, AddStray: f.addStray, SignOut: f.signOut,
		}
	})
}

func (f *fixture) orderNumbers() (numbers []string) {
	for _, sale := range f.shop.Ledger() {
		numbers = append(numbers, sale.OrderNumber)
	}
	return numbers
}

func (f *fixture) settle() { f.pass(time.Second) }

func (f *fixture) addStray() { f.must(f.shop.AddByHand(demoshop.DefaultAccount, "price-300", 1)) }

func (f *fixture) signOut() {
	f.shop.SetConditions(demoshop.Conditions{SignInRefused: true})
	f.shop.ExpireLogins()
}
