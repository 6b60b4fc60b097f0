package tradingtest_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

var tea, cup = tradingtest.ItemURL("tea"), tradingtest.ItemURL("cup")

func twoTeas() trading.Basket {
	return trading.Basket{Items: []trading.BasketItem{{ItemURL: tea, Quantity: 2}}, Reference: "ref-1"}
}

// reach takes a purchase as far as the order button.
func reach(t *testing.T, shop trading.Shop, basket trading.Basket) (trading.Purchase, trading.Confirmation) {
	t.Helper()
	purchase, err := shop.Open(t.Context(), basket)
	check(t, err)
	for i := range purchase.Lines() {
		check(t, purchase.Add(t.Context(), i))
	}
	confirmation, err := purchase.Confirm(t.Context())
	check(t, err)
	return purchase, confirmation
}

func buy(t *testing.T, shop trading.Shop, basket trading.Basket) (trading.Placement, error) {
	t.Helper()
	purchase, confirmation := reach(t, shop, basket)
	return purchase.Submit(t.Context(), trading.Press{Total: confirmation.Total})
}

// history describes the first page in one line.
func history(t *testing.T, shop trading.Shop) string {
	t.Helper()
	page, err := shop.Orders(t.Context(), 1)
	check(t, err)
	var rows []string
	for _, order := range page.Orders {
		row := fmt.Sprint(order.Number, " ", order.State, " ", order.Total.Minor)
		for _, line := range order.Lines {
			row += fmt.Sprint(" ", line.Quantity, "x", strings.TrimPrefix(line.Title, "Item "))
		}
		rows = append(rows, row)
	}
	return strings.Join(rows, "; ")
}

func TestOnePressMakesWhatTheQuirksSay(t *testing.T) {
	const draft = "order-1 cancelled 1000 1xcup"
	for name, c := range map[string]struct {
		quirks          tradingtest.Quirks
		draft           bool
		number, history string
		orders          int
		err             error
	}{
		"none":        {number: "order-1", history: "order-1 paid 2000 2xtea", orders: 1},
		"split":       {quirks: tradingtest.Quirks{Splits: true}, number: "order-1", history: "order-2 paid 1000 1xtea; order-1 paid 1000 1xtea", orders: 2},
		"draft":       {draft: true, number: "order-1", history: "order-1 paid 2000 2xtea", orders: 1},
		"stale draft": {quirks: tradingtest.Quirks{StaleDrafts: true}, draft: true, number: "order-1", history: "order-1 paid 1000 1xcup", orders: 1},
		"resent":      {quirks: tradingtest.Quirks{Resend: tradingtest.ResendOrders}, number: "order-2", history: "order-2 paid 2000 2xtea; order-1 paid 2000 2xtea", orders: 2},
		"refused":     {quirks: tradingtest.Quirks{Resend: tradingtest.ResendIsRefused}, history: "order-1 paid 2000 2xtea", orders: 1, err: trading.ErrRefused},
		"unlisted":    {quirks: tradingtest.Quirks{NeverLists: true}, number: "order-1", orders: 1},
		"extra line":  {quirks: tradingtest.Quirks{ExtraItem: cup}, number: "order-1", history: "order-1 paid 3000 2xtea 1xcup", orders: 1},
		"oldest first": {
			quirks: tradingtest.Quirks{Splits: true, OldestFirst: true, ExtraItem: cup},
			number: "order-1", history: "order-1 paid 2000 2xtea; order-2 paid 1000 1xcup", orders: 2,
		},
	} {
		shop := tradingtest.NewShop(tradingtest.ShopConfig{Quirks: c.quirks})
		if c.draft {
			shop.LeaveDraft(trading.Line{ItemURL: cup})
			if got := history(t, shop.AsShop()); got != draft || len(shop.Ledger()) > 0 {
				t.Errorf("%s: before the press the history is %q, and the ledger %v", name, got, shop.Ledger())
			}
		}
		placement, err := buy(t, shop.AsShop(), twoTeas())
		got := history(t, shop.AsShop())
		if !errors.Is(err, c.err) || placement.OrderNumber != c.number || got != c.history || len(shop.Ledger()) != c.orders || shop.Presses() != 1 {
			t.Errorf("%s: Submit gave %q, %v; the history is %q; %d orders, %d presses", name, placement.OrderNumber, err, got, len(shop.Ledger()), shop.Presses())
		}
	}
}

func TestADraftIsMadeAtTheConfirmationAndKeepsItsDate(t *testing.T) {
	clock := tradingtest.NewClock(time.Unix(1e9, 0))
	shop := tradingtest.NewShop(tradingtest.ShopConfig{Now: clock.Now, Quirks: tradingtest.Quirks{Drafts: true}})
	purchase, confirmation := reach(t, shop.AsShop(), twoTeas())
	if got := history(t, shop.AsShop()); got != "order-1 cancelled 2000 2xtea" {
		t.Errorf("the history is %q", got)
	}
	clock.Advance(time.Hour)
	_, err := purchase.Submit(t.Context(), trading.Press{Total: confirmation.Total})
	check(t, err)
	detail, err := shop.Order(t.Context(), "order-1")
	check(t, err)
	if sale := shop.Ledger()[0]; detail.Order.State != orderqueue.StatePaid || sale.PlacedAt.Sub(detail.Order.PlacedAt) != time.Hour {
		t.Errorf("the shop took %+v, and shows %+v", sale, detail.Order)
	}
}

func TestAnOrderIsShownAsTheQuirksSay(t *testing.T) {
	noon := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		quirks tradingtest.Quirks
		change func(list, own *trading.Order)
	}{
		"lines on its page": {tradingtest.Quirks{Lines: tradingtest.LinesOnOrderPage}, func(list, _ *trading.Order) { list.Lines = nil }},
		"no lines":          {tradingtest.Quirks{Lines: tradingtest.LinesNowhere}, both(func(o *trading.Order) { o.Lines = nil })},
		"SKU":               {tradingtest.Quirks{Items: tradingtest.ItemsBySKU}, both(func(o *trading.Order) { o.Lines[0].ItemURL, o.Lines[0].SKU = "", "SKU-tea" })},
		"title":             {tradingtest.Quirks{Items: tradingtest.ItemsByTitle}, both(func(o *trading.Order) { o.Lines[0].ItemURL = "" })},
		"other link":        {tradingtest.Quirks{Items: tradingtest.ItemsByOtherLink}, both(func(o *trading.Order) { o.Lines[0].ItemURL = "https://shop.example/reorder?product=tea" })},
		"title as link":     {tradingtest.Quirks{Items: tradingtest.ItemsByTitleAsLink}, both(func(o *trading.Order) { o.Lines[0].ItemURL = "Item tea" })},
		"no states":         {tradingtest.Quirks{States: tradingtest.StatesNone}, both(func(o *trading.Order) { o.State, o.StateLabel = "", "" })},
		"unknown states": {tradingtest.Quirks{States: tradingtest.StatesUnknown}, both(func(o *trading.Order) {
			o.State, o.StateUnsure, o.StateLabel = orderqueue.StateOrdered, true, "stage paid"
		})},
		"no dates":  {tradingtest.Quirks{Dates: tradingtest.DatesNone}, both(func(o *trading.Order) { o.PlacedAt = time.Time{} })},
		"no totals": {tradingtest.Quirks{NoTotals: true}, both(func(o *trading.Order) { o.Total, o.TotalYen = orderqueue.Money{}, nil })},
		"tomorrow by its clock": {
			tradingtest.Quirks{Dates: tradingtest.DatesOnly, ClockAhead: 13 * time.Hour},
			both(func(o *trading.Order) { o.PlacedAt, o.DateOnly = noon.Add(12*time.Hour), true }),
		},
	} {
		shop := tradingtest.NewShop(tradingtest.ShopConfig{Now: tradingtest.NewClock(noon).Now})
		number := shop.OrderByHand(trading.Line{ItemURL: tea})
		read := func() [2]trading.Order {
			page, err := shop.Orders(t.Context(), 1)
			check(t, err)
			detail, err := shop.Order(t.Context(), number)
			check(t, err)
			return [2]trading.Order{page.Orders[0], detail.Order}
		}
		want := read()
		c.change(&want[0], &want[1])
		shop.EditQuirks(func(q *tradingtest.Quirks) { *q = c.quirks })
		if got := read(); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func both(change func(*trading.Order)) func(list, own *trading.Order) {
	return func(list, own *trading.Order) {
		change(list)
		change(own)
	}
}

func TestACrashBeforeTheDonePageLeavesTheCartFull(t *testing.T) {
	for _, crash := range []bool{false, true} {
		shop := tradingtest.NewShop(tradingtest.ShopConfig{Quirks: tradingtest.Quirks{KeepsCart: true}})
		process := tradingtest.NewProcess(t.Context())
		process.Inject(tradingtest.Fault{Op: tradingtest.OpSubmit, After: true, Crash: crash})
		purchase, confirmation := reach(t, process.Shop(shop.AsShop()), twoTeas())
		_, err := purchase.Submit(t.Context(), trading.Press{Total: confirmation.Total})
		purchase.Snapshot(t.Context())
		if full := len(shop.CartLines()) > 0; full != crash || len(shop.Ledger()) != 1 {
			t.Errorf("crash %v: Submit gave %v, the cart holds %v, and the ledger %v", crash, err, shop.CartLines(), shop.Ledger())
		}
	}
}

func TestAWholeOrderInDollarsKeepsItsValuesAndIsPaidLater(t *testing.T) {
	shop := tradingtest.NewShop(tradingtest.ShopConfig{
		Currency: "USD", Payment: trading.PaymentByWorker, Payer: true, Notes: true, Checkout: map[string][]string{"address": nil},
	})
	shop.Edit(cup, func(p *tradingtest.Product) { p.Price.Minor = 250 })
	face := tradingtest.NewProcess(t.Context()).Shop(shop.AsShop())
	basket := twoTeas()
	basket.Items, basket.Checkout = append(basket.Items, trading.BasketItem{ItemURL: cup, Quantity: 1}), map[string]string{"address": "Office"}
	placement, err := buy(t, face, basket)
	check(t, err)
	_, err = face.(trading.Payer).PayOrder(t.Context(), placement.OrderNumber)
	check(t, err)
	parcel := orderqueue.Shipment{Carrier: "Post", TrackingNumber: "1"}
	shop.EditSale(placement.OrderNumber, func(sale *tradingtest.Sale) { sale.Shipments = []orderqueue.Shipment{parcel} })

	detail, err := face.Order(t.Context(), placement.OrderNumber)
	check(t, err)
	order, sale := detail.Order, shop.Ledger()[0]
	if order.Total.String() != "22.50 USD" || order.TotalYen != nil || order.Lines[0].PriceYen != 0 || sale.TotalYen != 0 {
		t.Errorf("the amounts are wrong in %+v or %+v", order, sale)
	}
	if order.State != orderqueue.StatePaid || order.Note != "ref-1" || order.Shipments[0] != parcel || sale.Intent.Checkout["address"] != "Office" {
		t.Errorf("the shop took %+v, and shows %+v", sale, order)
	}
}

func TestAShopRefusesWhatCannotBeOneOrder(t *testing.T) {
	shop := tradingtest.NewShop(tradingtest.ShopConfig{Checkout: map[string][]string{"coupon": {"SPRING"}}})
	shop.Edit(cup, func(p *tradingtest.Product) { p.Seller = "potter" })
	for name, basket := range map[string]trading.Basket{
		"two sellers":      {Items: []trading.BasketItem{{ItemURL: tea}, {ItemURL: cup}}},
		"one item twice":   {Items: []trading.BasketItem{{ItemURL: tea}, {ItemURL: tea}}},
		"an unknown value": {Items: []trading.BasketItem{{ItemURL: tea}}, Checkout: map[string]string{"gift": "yes"}},
	} {
		if _, err := shop.AsShop().Normalize(basket); !errors.Is(err, trading.ErrInvalidIntent) {
			t.Errorf("%s: Normalize gave %v", name, err)
		}
	}
	basket := twoTeas()
	basket.Checkout = map[string]string{"coupon": "WINTER"}
	purchase, err := shop.AsShop().Open(t.Context(), basket)
	check(t, err)
	check(t, purchase.Add(t.Context(), 0))
	if _, err := purchase.Confirm(t.Context()); !errors.Is(err, trading.ErrMismatch) {
		t.Errorf("a rejected coupon gave %v", err)
	}
}

func TestAWrappedShopHasJustTheOptionalPartsThatItWasGiven(t *testing.T) {
	for bits := range 8 {
		cfg := tradingtest.ShopConfig{Payer: bits&1 > 0, NoCatalog: bits&2 > 0, Attended: bits&4 > 0}
		shop := tradingtest.NewProcess(t.Context()).Shop(tradingtest.NewShop(cfg).AsShop())
		purchase, _ := reach(t, shop, twoTeas())
		_, payer := shop.(trading.Payer)
		_, catalog := shop.(trading.Catalog)
		_, attended := purchase.(trading.AttendedPurchase)
		if payer != cfg.Payer || catalog == cfg.NoCatalog || attended != cfg.Attended {
			t.Errorf("%+v: payer %v, catalog %v, attended %v", cfg, payer, catalog, attended)
		}
	}
}
