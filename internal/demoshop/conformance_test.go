package demoshop_test

import (
	"testing"
	"time"

	"github.com/orderonce/orderonce/internal/demoshop"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

func TestTheSitePassesTheConformanceSuite(t *testing.T) {
	tradingtest.TestShop(t, func(t *testing.T) tradingtest.ShopFixture {
		f := setUp(t, demoshop.Config{ListLag: time.Second, PageSize: 1})
		gift := f.item(demoshop.ItemVariants)
		gift.Quantity, gift.VariantID, gift.Options = 2, "m", map[string]string{"Wrapping": "Gift box"}
		return tradingtest.ShopFixture{
			Shop: f.site, Basket: basket(gift, f.item(demoshop.ItemPayAfter)), Total: orderqueue.Yen(5400), SoldOut: f.item(demoshop.ItemSoldOut),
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
