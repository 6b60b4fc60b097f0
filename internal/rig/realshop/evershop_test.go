//go:build realshop

package realshop

import (
	"slices"
	"testing"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// warehouse is the profile's default address. Standard shipping costs $4.95.
const warehouse = "Test Buyer, 1 Warehouse Road, Portland, US-OR, 97201"

func toWarehouse(lines string, cents int64) sale {
	return sale{Lines: lines, Cents: cents, Address: warehouse, Shipping: "Standard"}
}

func TestEverShop(t *testing.T) {
	s := newSystem(t)
	s.run("a dry run reads the total and buys nothing", dryRun)
	s.run("an order is placed once", oneOrder)
	s.run("a variant is bought from another variant's page", variant)
	s.run("quantity 2 is bought at exactly the limit", quantityTwo)
	s.run("one cent over the limit stops before the press", overTheLimit)
	s.run("a sold out item fails its whole order", soldOut)
	s.run("after a kill at the press the order is adopted and the next task bought", killAtThePress)
	s.run("three items go to the task's address and the next task to another", addresses)
	s.run("a kill after the second item leaves no line behind and buys once", killInTheCart)
	s.run("a coupon counts for its own task only", coupons)
	s.run("order_list has every order newest first", orderList)
	s.run("order_detail has a parcel's tracking number", tracking)
	s.run("item_detail has price and stock", itemDetail)
	s.run("no alert doubts an order", noDoubt)
}

func dryRun(s scenario) {
	s.submit("dry", orderqueue.ModeDryRun, trading.Intent{ItemURL: s.itemURL("tea-cup")})
	task := s.await("dry", orderqueue.StatusSucceeded)
	if task.Payable != dollars(1220) || task.SiteOrderID != "" {
		s.Errorf("the dry run has the total %v and the order %q", task.Payable, task.SiteOrderID)
	}
	s.wantSales()
}

func oneOrder(s scenario) {
	task := s.buy("pot", trading.Intent{ItemURL: s.itemURL("silver-pot"), ExpectedTitle: "Silver"})
	s.wantSales(toWarehouse("1 silver-pot", 123951))
	s.wantOwners(task)
}

func variant(s scenario) {
	task := s.buy("apron", trading.Intent{ItemURL: s.itemURL("apron-white"), Options: map[string]string{"Color": "Black"}})
	s.wantSales(toWarehouse("1 apron-black", 2745))
	s.wantOwners(task)
}

func quantityTwo(s scenario) {
	task := s.buy("two", trading.Intent{ItemURL: s.itemURL("green-tea"), Quantity: 2, MaxTotal: dollars(2995)})
	s.wantSales(toWarehouse("2 green-tea", 2995))
	s.wantOwners(task)
}

func overTheLimit(s scenario) {
	s.submit("dear", orderqueue.ModeLive, trading.Intent{ItemURL: s.itemURL("green-tea"), Quantity: 2, MaxTotal: dollars(2994)})
	task := s.await("dear", orderqueue.StatusNeedsHuman)
	if task.ErrorCode != orderqueue.ReasonOverLimit || task.Payable != dollars(2995) || task.MayHaveSubmitted {
		s.Errorf("code %d (%s), total %v, may_have_submitted %t", task.ErrorCode, task.Detail, task.Payable, task.MayHaveSubmitted)
	}
	s.wantSales()
}

func soldOut(s scenario) {
	s.submit("kettle", orderqueue.ModeLive, trading.Intent{
		Items: []trading.BasketItem{{ItemURL: s.itemURL("green-tea")}, {ItemURL: s.itemURL("old-kettle")}},
	})
	if task := s.await("kettle", orderqueue.StatusFailed); task.ErrorCode != orderqueue.ReasonUnavailable {
		s.Errorf("code %d (%s)", task.ErrorCode, task.Detail)
	}
	s.wantSales()
}

// The two tasks ask for the same, so the second must not take the first one's order.
func killAtThePress(s scenario) {
	cups := trading.Intent{ItemURL: s.itemURL("tea-cup"), Quantity: 3}
	sold := toWarehouse("3 tea-cup", 2670)
	s.killAt(pressRequest, 1, "killed", cups)
	s.wantSales(sold)
	s.startWorker()
	adopted := s.await("killed", orderqueue.StatusSucceeded)
	next := s.buy("next", cups)
	s.wantSales(sold, sold)
	s.wantOwners(adopted, next)
}

func (s scenario) threeItems() []trading.BasketItem {
	return []trading.BasketItem{
		{ItemURL: s.itemURL("green-tea"), Quantity: 2},
		{ItemURL: s.itemURL("apron-white"), Options: map[string]string{"Color": "White"}},
		{ItemURL: s.itemURL("tea-cup")},
	}
}

const threeLines = "1 apron-white, 2 green-tea, 1 tea-cup"

// The second task gives no second address line and no way to ship, and must not get the first one's.
func addresses(s scenario) {
	first := s.buy("to-texas", trading.Intent{Items: s.threeItems(), Checkout: map[string]string{
		"name": "First Customer", "street": "10 Main Street", "street_2": "Unit 4", "city": "Austin", "state": "Texas", "postcode": "73301",
		"shipping": "Express",
	}})
	second := s.buy("to-ohio", trading.Intent{ItemURL: s.itemURL("green-tea"), Checkout: map[string]string{
		"name": "Second Customer", "street": "20 Lake Road", "city": "Dayton", "state": "Ohio", "postcode": "45402",
	}})
	s.wantSales(
		sale{Lines: threeLines, Cents: 6425, Address: "First Customer, 10 Main Street, Unit 4, Austin, US-TX, 73301", Shipping: "Express"},
		sale{Lines: "1 green-tea", Cents: 1745, Address: "Second Customer, 20 Lake Road, Dayton, US-OH, 45402", Shipping: "Standard"},
	)
	s.wantOwners(first, second)
}

func killInTheCart(s scenario) {
	s.killAt(addRequest, 2, "half", trading.Intent{Items: s.threeItems()})
	if cart := s.books.cart(s.T); cart != "1 apron-white, 2 green-tea" {
		s.Errorf("at the kill the cart holds %q, want the first two items", cart)
	}
	s.proxy.keepToRateLimit()
	s.startWorker()
	task := s.await("half", orderqueue.StatusSucceeded)
	s.wantSales(toWarehouse(threeLines, 5720))
	s.wantOwners(task)
}

// The shop keeps a coupon on the cart, also when the cart is emptied.
func coupons(s scenario) {
	withCoupon := func(code string) trading.Intent {
		return trading.Intent{ItemURL: s.itemURL("tea-cup"), Checkout: map[string]string{"coupon": code}}
	}
	s.submit("bad-coupon", orderqueue.ModeLive, withCoupon("NOSUCH"))
	s.await("bad-coupon", orderqueue.StatusFailed)
	s.submit("try-coupon", orderqueue.ModeDryRun, withCoupon("SAVE2"))
	s.await("try-coupon", orderqueue.StatusSucceeded)
	without := s.buy("no-coupon", trading.Intent{ItemURL: s.itemURL("tea-cup")})
	with := s.buy("coupon", withCoupon("SAVE2"))
	s.wantSales(
		toWarehouse("1 tea-cup", 1220),
		sale{Lines: "1 tea-cup", Cents: 1020, Address: warehouse, Shipping: "Standard", Coupon: "SAVE2"},
	)
	s.wantOwners(without, with)
}

func orderList(s scenario) {
	want := s.books.orders(s.T)
	slices.Reverse(want)
	list := ask[trading.OrderListResult](s, accountquery.KindOrderList, `{}`)
	same := func(got trading.Order, want order) bool {
		return got.Number == want.Number && got.Total == dollars(want.Cents) && linesOf(got) == want.Lines
	}
	if len(want) < 2 || !list.WindowFullyCovered || !slices.EqualFunc(list.Orders, want, same) {
		s.Errorf("the list is %+v, fully covered: %t; the shop has %+v", list.Orders, list.WindowFullyCovered, want)
	}
}

func tracking(s scenario) {
	oldest := s.books.orders(s.T)[0]
	s.books.ship(s.T, s.owner, oldest, "1Z 999 0042")
	detail := ask[trading.OrderDetailResult](s, accountquery.KindOrderDetail, `{"order_number": "`+oldest.Number+`"}`)
	if !detail.Found || detail.Order.State != orderqueue.StateShipped ||
		len(detail.Order.Shipments) != 1 || detail.Order.Shipments[0].TrackingNumber != "1Z 999 0042" {
		s.Errorf("order %s reads as %+v", oldest.Number, detail.Order)
	}
	// The shop lists an order that has changed in another place.
	orderList(s)
}

func itemDetail(s scenario) {
	for sku, want := range map[string]trading.Variant{
		"silver-pot": {Price: dollars(123456)},
		"old-kettle": {Price: dollars(3000), SoldOut: true},
	} {
		got := ask[trading.ItemDetailResult](s, accountquery.KindItemDetail, `{"item_url": "`+s.itemURL(sku)+`"}`).Variants
		if len(got) != 1 || got[0].Price != want.Price || got[0].SoldOut != want.SoldOut {
			s.Errorf("%s reads as %+v, want %+v", sku, got, want)
		}
	}
}

func noDoubt(s scenario) {
	alerts, err := s.tasks.Alerts(s.Context(), orderqueue.AlertFilter{All: true})
	must(s.T, err)
	doubts := []orderqueue.AlertKind{
		orderqueue.AlertDuplicateOrder, orderqueue.AlertOrderDrift, orderqueue.AlertLateOrder, orderqueue.AlertOrphanOrder,
	}
	for _, alert := range alerts.Items {
		if slices.Contains(doubts, alert.Kind) {
			s.Errorf("the alert %s was raised: %+v", alert.Kind, alert)
		}
	}
}
