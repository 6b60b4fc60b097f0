package browser

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// stateProfile is for a shop in euros that knows its items by SKU, and keeps its orders in the page's state.
const stateProfile = `
version: 1
site: state
base_url: BASE
currency: EUR
number_format: "1.234,56"
account: {check_url: /orders}
pages: {signed_out: {element: "#login"}}
item:
  title: h1
  sku: "#sku"
  price: "#price"
  seller: {path: app.seller}
  variant: "#colours"
  variant_pages: true
  add: "#add"
cart:
  url: /cart
  rows: .line
  empty: {text: Empty}
  sku: .sku
  quantity: .units
  options:
    rows: .choices
    split: ","
    name: {pattern: '^([^:]+):'}
    value: {pattern: ':(.*)'}
    ignore: Weight
    defaults: true
  remove: button
checkout: {total: "#total", address: unchecked, payment_method: unchecked}
submit: {button: "#order", payment: by_invoice, done: {text: Thank you}}
history:
  url: /orders
  paging: none
  sort: unsorted
  state: app.answers.$any.orders.*
  number: number
  id: uuid
  placed_at: {path: created, format: epoch_ms}
  total: {path: total, format: number}
  stage: [status, parcel]
  stages: {open: ordered, open sent: shipped}
  lines: {state: items.*, item_url: url, sku: sku, quantity: qty}
order:
  url: /orders/{id}
  state: app.answers.$any
  number: number
  stage: [status, parcel]
`

const apron = `<h1>Apron</h1><p id=sku>APRON-WHITE</p><p id=price>12,50 €</p>
	<div id=colours onclick="sku.textContent = 'APRON-' + event.target.textContent.toUpperCase(); price.textContent = event.target.value">
		<span>Colour</span><ul><li><button value="12,50 €">White</button><li><button value="1.250,00 €">Black</button><li><button disabled>Red</button></ul></div>
	<button id=add onclick="fetch('/add/' + sku.textContent, {method: 'POST'})">Add</button>`

func stateOrder(number, minute int, parcel string) string {
	return fmt.Sprintf(`{number: %d, uuid: "u-%[1]d", created: "%d", total: 12.5, status: "open", parcel: %q, items: [{url: "Apron in white", sku: "APRON-WHITE", qty: 1}]}`,
		number, time.Date(2026, 3, 1, 9, minute, 0, 0, time.UTC).UnixMilli(), parcel)
}

func numbersOf(orders []trading.Order) string {
	var numbers []string
	for _, order := range orders {
		numbers = append(numbers, order.Number)
	}
	return strings.Join(numbers, " ")
}

func TestAShopInEurosWithSKUsAndPageState(t *testing.T) {
	t.Parallel()
	rig := ownStage(t, stateProfile)
	shop := rig.site.Shop()
	euros := func(cents int64) orderqueue.Money { return orderqueue.Money{Minor: cents, Currency: "EUR"} }
	rig.page("GET /apron", apron+state(`{seller: "Us"}`))
	rig.page("GET /mug", `<h1>Mug</h1><p id=sku>MUG</p>`+state(`{seller: "A partner"}`))
	black, white := trading.BasketItem{ItemURL: rig.shop.URL + "/apron", VariantID: "Black"}, trading.BasketItem{ItemURL: rig.shop.URL + "/apron", VariantID: "White"}

	t.Run("each variant is an item of its own", func(t *testing.T) {
		purchase := rig.purchase(t, trading.Basket{Items: []trading.BasketItem{black, white}})
		for i := range 2 {
			must(t, purchase.Add(t.Context(), i))
		}
		wantEqual(t, []int{rig.count("POST /add/APRON-BLACK"), rig.count("POST /add/APRON-WHITE")}, []int{1, 1})
		rig.page("GET /cart", `<p class=line><span class=sku>APRON-BLACK</span> <span class=units>1</span> <span class=choices>Colour: Black, Weight: 1 kg</span>`)
		cart, err := shop.Cart(t.Context())
		must(t, err)
		got, want := cart.Lines[0], purchase.Lines()[0]
		wantEqual(t, []any{got.SKU, got.VariantID, got.Options}, []any{"APRON-BLACK", want.VariantID, want.Options})
		wantEqual(t, want.SKU, "APRON-BLACK")
	})

	t.Run("items that cannot share an order are refused", func(t *testing.T) {
		_, err := shop.Open(t.Context(), trading.Basket{Items: []trading.BasketItem{black, {ItemURL: rig.shop.URL + "/mug"}}})
		wantError(t, err, trading.ErrInvalidIntent, "A partner")
		_, err = shop.Open(t.Context(), trading.Basket{Items: []trading.BasketItem{black, black}})
		wantError(t, err, trading.ErrInvalidIntent, "items 1 and 2 are the same")
	})

	t.Run("each variant has its own price", func(t *testing.T) {
		item, err := shop.(trading.Catalog).Item(t.Context(), black.ItemURL)
		must(t, err)
		wantEqual(t, item.Variants, []trading.Variant{
			{ID: "White", Label: "White", Price: euros(1250)}, {ID: "Black", Label: "Black", Price: euros(125000)}, {ID: "Red", Label: "Red", SoldOut: true},
		})
	})

	t.Run("an unsorted history is read from keys that each build makes", func(t *testing.T) {
		orders := "[" + stateOrder(2, 20, "") + "," + stateOrder(3, 30, "") + "," + stateOrder(1, 10, "sent") + "]"
		rig.page("GET /orders", state(`{answers: {e1: null, e2: "text", e3: {name: "Buyer"}, e4: {orders: `+orders+`}, e5: {orders: `+orders+`}}}`))
		rig.page("GET /orders/u-1", state(`{answers: {e1: "text", e6: {name: "Buyer"}, e7: `+stateOrder(1, 10, "sent")+`}}`))
		page, err := shop.Orders(t.Context(), 1)
		must(t, err)
		newest := page.Orders[0]
		wantEqual(t, []any{numbersOf(page.Orders), page.Last, newest.PlacedAt.UTC().Format(time.DateTime), newest.Total, newest.TotalYen, newest.Lines},
			[]any{"3 2 1", true, "2026-03-01 09:30:00", euros(1250), (*int64)(nil), []trading.Line{{SKU: "APRON-WHITE", Quantity: 1}}})
		detail, err := shop.Order(t.Context(), "1")
		must(t, err)
		wantEqual(t, []any{detail.Order.State, detail.StageLabel, rig.count("GET /orders/u-1")}, []any{orderqueue.StateShipped, "open sent", 1})

		r, err := rig.site.RehearseHistory(t.Context(), shop)
		if wantError(t, err, trading.ErrNotUnderstood, "history.lines.item_url", "is not a link"); r.Digest != "" {
			t.Error("the history alone passed for a rehearsal")
		}
	})

	t.Run("a row without a number, or no list at all, is not understood", func(t *testing.T) {
		for page, key := range map[string]string{`{answers: {e4: {orders: [{uuid: "u"}]}}}`: "history.number", `{answers: {e3: {name: "Buyer"}}}`: "history.state"} {
			rig.page("GET /orders", state(page))
			_, err := shop.Orders(t.Context(), 1)
			wantError(t, err, trading.ErrNotUnderstood, key+" (profile line")
		}
		rig.page("GET /orders", state(`{answers: {e4: {orders: [{orderNo: 1, uuid: "u"}]}}}`))
		r, _ := rig.site.RehearseHistory(t.Context(), shop)
		wantEqual(t, r.Problems[0].Nearest, []string{"window.app.answers.$any.orders.* has orderNo, uuid"})
	})

	t.Run("a history is read only once it has come to rest", func(t *testing.T) {
		rig.page("GET /orders", state(`{answers: {e4: {orders: [`+stateOrder(1, 10, "")+`]}}}`)+
			`<script>setTimeout(() => app.answers.e4.orders.unshift(`+stateOrder(2, 11, "")+`), 500)</script>`)
		page, err := shop.Orders(t.Context(), 1)
		must(t, err)
		wantEqual(t, len(page.Orders), 2)
	})

	t.Run("an empty history is believed only once it has stayed so", func(t *testing.T) {
		// The orders come with no request or timer that would show the page to be busy.
		rig.page("GET /orders", `<script>let reads = 0; window.app = {answers: {e4: {get orders() { return ++reads > 8 ? [`+stateOrder(1, 10, "")+`] : [] }}}}</script>`)
		rig.site.emptyTime = 5 * time.Second
		page, err := shop.Orders(t.Context(), 1)
		must(t, err)
		wantEqual(t, numbersOf(page.Orders), "1")

		rig.site.emptyTime = 0
		rig.page("GET /orders", state(`{answers: {e4: {orders: []}}}`))
		r, err := rig.site.RehearseHistory(t.Context(), shop)
		if must(t, err); len(r.Notes) != 1 || !strings.Contains(r.Notes[0], "could not be tried") {
			t.Errorf("on an empty account the notes are %q", r.Notes)
		}
	})
}

func TestNumberedPagesWithTheOldestOrderFirstAreReadFromTheirEnd(t *testing.T) {
	t.Parallel()
	rig := ownStage(t, stateProfile, "url: /orders\n  paging: none\n  sort: unsorted", "url: /orders?page={page}\n  sort: oldest_first")
	serve := func(orders int, clamp bool) {
		rig.handle("GET /orders", func(w http.ResponseWriter, request *http.Request) {
			page, _ := strconv.Atoi(request.FormValue("page"))
			if clamp {
				page = 1
			}
			var rows []string
			for number := 2*page - 1; number <= min(2*page, orders); number++ {
				rows = append(rows, stateOrder(number, number, ""))
			}
			_, _ = io.WriteString(w, state(`{answers: {e: {orders: [`+strings.Join(rows, ",")+`]}}}`))
		})
	}
	read := func(number int) string {
		page, err := rig.site.Orders(t.Context(), number)
		must(t, err)
		return fmt.Sprint(numbersOf(page.Orders), " ", page.Last)
	}
	serve(4, false)
	wantEqual(t, []string{read(1), read(2), read(3)}, []string{"4 3 false", "2 1 true", " true"})
	serve(5, false)
	loads := rig.count("GET /orders")
	wantEqual(t, []any{read(1), rig.count("GET /orders") - loads}, []any{"5 false", 3})

	serve(5, true)
	_, err := rig.site.Orders(t.Context(), 1)
	wantError(t, err, trading.ErrNotUnderstood, "are the same")
}

func TestAShopThatNeedsMoreClicks(t *testing.T) {
	t.Parallel()
	rig := ownStage(t, stateProfile,
		`  add: "#add"`, "  add: \"#ask\"\n  one_at_a_time: true\n  steps: {click: summary}\n  after_add: {click: \"#add\"}",
		"url: /orders/{id}", `steps: {click: {css: button, text: "Order {number}"}}`)
	rig.page("GET /apron", "<details><summary>More</summary>"+strings.Replace(apron, "<button id=add", `</details><button id=ask onclick="add.hidden = false">Buy</button><button hidden id=add`, 1)+
		state(`{seller: "Us"}`))
	basket := trading.Basket{Items: []trading.BasketItem{{ItemURL: rig.shop.URL + "/apron", VariantID: "Black", Quantity: 2}}}
	must(t, rig.purchase(t, basket).Add(t.Context(), 0))
	wantEqual(t, rig.count("POST /add/APRON-BLACK"), 2)
	basket.Items[0].Quantity = maxAddClicks + 1
	_, err := rig.site.Shop().Open(t.Context(), basket)
	wantError(t, err, trading.ErrInvalidIntent, "10 at most")

	rig.page("GET /orders", `<button>Order 11</button><button onclick="location = '/details'">Order 1</button>`+state(`{answers: {e: {orders: [`+stateOrder(1, 10, "")+`]}}}`))
	rig.page("GET /details", state(`{answers: {e: `+stateOrder(1, 10, "sent")+`}}`))
	detail, err := rig.site.Order(t.Context(), "1")
	must(t, err)
	wantEqual(t, detail.Order.State, orderqueue.StateShipped)
}

func TestTheSearchForAnOrderEndsWhereTheNumbersHaveCountedDownPastIt(t *testing.T) {
	for numbers, want := range map[string]bool{
		"19 18 17 16 14 13 12 11": true, "29 28 27 26 24 23 22 21": false, "19 18 11": false, "19 18 17 16 14 13 99 11": false, "19 18 17 16 14 13 12 A1": false,
	} {
		var orders []shownOrder
		for number := range strings.FieldsSeq(numbers) {
			orders = append(orders, shownOrder{Order: trading.Order{Number: number}})
		}
		if got := countsDownPast(orders, "15"); got != want {
			t.Errorf("with the orders %s, the search for 15 ends: %t", numbers, got)
		}
	}
}

func TestARehearsalListsARequestThatNeverEnds(t *testing.T) {
	t.Parallel()
	rig := ownStage(t, stateProfile)
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	rig.handle("GET /poll", func(_ http.ResponseWriter, request *http.Request) { <-request.Context().Done() })
	rig.handle("GET /later", func(http.ResponseWriter, *http.Request) { giveUp() })
	rig.page("GET /orders", state(`{answers: {e: {orders: []}}}`)+`<script>fetch('/poll?token=secret'); fetch('/first').then(() => new Image().src = '/later')</script>`)
	r, _ := rig.site.RehearseHistory(ctx, rig.site.Shop())
	listed := strings.Join(r.openRequests, " ")
	if !strings.Contains(listed, "/poll") || strings.Contains(listed, "secret") {
		t.Errorf("the open requests are %q, and the problems %v", r.openRequests, r.Problems)
	}
}

func TestAHistoryThatRunsTheOtherWayIsToldByItsDatesOrElseItsNumbers(t *testing.T) {
	// Each order is its number and its day, which is 0 for none.
	for listed, want := range map[string]bool{
		"7:1 3:2": true, "11:1 12:1": true, "11:0 13:0": true,
		"3:2 7:1": false, "12:1 11:1": false, "11:1 9000:1": false, "11:1": false, "11:1 12:3 13:2": false,
	} {
		var orders []shownOrder
		for text := range strings.FieldsSeq(listed) {
			number, day, _ := strings.Cut(text, ":")
			placed, _ := time.Parse("2006-01-2", "2026-03-"+day)
			orders = append(orders, shownOrder{Order: trading.Order{Number: number, PlacedAt: placed, DateOnly: true}})
		}
		if got := isOldestFirst(orders); got != want {
			t.Errorf("the orders %s run forward: %t", listed, got)
		}
	}
}
