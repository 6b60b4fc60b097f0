package tradingtest

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// dollarFixture buys two items, with a checkout value.
func dollarFixture(cfg ShopConfig) ShopFixture {
	cfg.Currency, cfg.Checkout = "USD", map[string][]string{"address": nil}
	shop, site := shopFixture(cfg)
	return ShopFixture{
		Shop: shop.AsShop(), Total: orderqueue.Money{Minor: 2500, Currency: "USD"},
		Basket: trading.Basket{
			Items:    append(site.Intent.Basket().Items, trading.BasketItem{ItemURL: ItemURL("cup")}),
			Checkout: map[string]string{"address": "Office"},
		},
		CheckoutOf: func(number string) (values map[string]string) {
			shop.EditSale(number, func(sale *Sale) { values = sale.Intent.Checkout })
			return values
		},
		Ledger: site.Ledger, Settle: site.Settle, SoldOut: site.SoldOut.Basket().Items[0], AddStray: site.AddStray, SignOut: site.SignOut,
	}
}

func TestTheShopKeepsTheShopContract(t *testing.T) {
	for name, cfg := range map[string]ShopConfig{
		"plain":    {Payer: true, Notes: true, Attended: true},
		"drafts":   {Payment: trading.PaymentOnDelivery, Quirks: Quirks{Drafts: true, KeepsCart: true, Lines: LinesOnOrderPage, Dates: DatesOnly}},
		"SKUs":     {Quirks: Quirks{Items: ItemsBySKU, States: StatesUnknown}},
		"numbered": {NoCatalog: true, Quirks: Quirks{Lines: LinesNowhere, States: StatesNone, Dates: DatesNone, NoTotals: true, NoConfirmationLines: true}},
	} {
		t.Run(name, func(t *testing.T) {
			TestShop(t, func(t *testing.T) ShopFixture {
				fixture := dollarFixture(cfg)
				fixture.Shop = NewProcess(t.Context()).Shop(fixture.Shop)
				return fixture
			})
		})
	}
}

func caught(t *testing.T, setUp func() ShopFixture) bool {
	return slices.ContainsFunc(shopChecks(), func(check shopCheck) bool {
		return fails(t, func(t testing.TB) { check.run(newShopTest(t, setUp())) })
	})
}

func TestTheShopSuiteCatchesAQuirkThatBreaksTheContract(t *testing.T) {
	for _, quirks := range []Quirks{
		{OldestFirst: true}, {OldestFirst: true, Dates: DatesNone}, {Resend: ResendOrders}, {NeverLists: true},
		{Items: ItemsByOtherLink}, {Items: ItemsByTitleAsLink}, {Splits: true}, {ExtraItem: ItemURL("bag")},
	} {
		if !caught(t, func() ShopFixture { return dollarFixture(ShopConfig{Quirks: quirks}) }) {
			t.Errorf("%+v was not caught", quirks)
		}
	}
}

func TestTheShopSuiteCatchesAFlawedShop(t *testing.T) {
	for _, flaw := range []string{
		"", "names another currency", "says that all is paid at the submit", "ignores an unknown checkout value",
		"keeps the checkout values", "keeps the reference", "skips an item that is sold out", "gives dollars as yen",
		"fails on an unknown order", "does not pay", "adds only the first line", "checks nothing", "presses in Check",
	} {
		got := caught(t, func() ShopFixture {
			fixture := dollarFixture(ShopConfig{Payer: true, Notes: true})
			fixture.Shop = &flawedShop{Shop: fixture.Shop, flaw: flaw}
			return fixture
		})
		if got != (flaw != "") {
			t.Errorf("flaw %q: caught = %v", flaw, got)
		}
	}
}

type flawedShop struct {
	trading.Shop
	flaw string
	last *trading.Basket
}

func (s *flawedShop) Terms() trading.Terms {
	switch s.flaw {
	case "names another currency":
		return trading.Terms{Currency: "JPY"}
	case "says that all is paid at the submit":
		return trading.Terms{Currency: "USD", Payment: trading.PaymentAtSubmit}
	}
	return s.Shop.Terms()
}

func (s *flawedShop) Normalize(basket trading.Basket) (trading.Basket, error) {
	if s.flaw == "ignores an unknown checkout value" && basket.Checkout["address"] == "" {
		basket.Checkout = nil
	}
	return s.Shop.Normalize(basket)
}

func (s *flawedShop) Open(ctx context.Context, basket trading.Basket) (trading.Purchase, error) {
	switch {
	case s.flaw == "keeps the checkout values" && s.last != nil:
		basket.Checkout = s.last.Checkout
	case s.flaw == "keeps the reference" && s.last != nil:
		basket.Reference = s.last.Reference
	case s.flaw == "skips an item that is sold out":
		basket.Items = basket.Items[:min(len(basket.Items), 2)]
	}
	s.last = &basket
	purchase, err := s.Shop.Open(ctx, basket)
	return flawedPurchase{purchase, s.flaw}, err
}

func (s *flawedShop) Order(ctx context.Context, number string) (trading.OrderDetail, error) {
	detail, err := s.Shop.Order(ctx, number)
	switch {
	case s.flaw == "gives dollars as yen":
		detail.Order.TotalYen = &detail.Order.Total.Minor
	case s.flaw == "fails on an unknown order" && !detail.Found:
		err = errors.New("404")
	}
	return detail, err
}

func (s *flawedShop) PayOrder(ctx context.Context, number string) (evidence.Page, error) {
	if s.flaw == "does not pay" {
		return evidence.Page{}, nil
	}
	return s.Shop.(trading.Payer).PayOrder(ctx, number)
}

type flawedPurchase struct {
	trading.Purchase
	flaw string
}

func (p flawedPurchase) Add(ctx context.Context, index int) error {
	if p.flaw == "adds only the first line" {
		index = 0
	}
	return p.Purchase.Add(ctx, index)
}

func (p flawedPurchase) Check(ctx context.Context, confirmed trading.Confirmation) error {
	switch p.flaw {
	case "checks nothing":
		return nil
	case "presses in Check":
		_, err := p.Submit(ctx, trading.Press{Total: confirmed.Total})
		return err
	}
	return p.Purchase.Check(ctx, confirmed)
}
