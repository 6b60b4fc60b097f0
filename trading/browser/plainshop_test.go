package browser

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// plainProfile is for a shop in dollars that draws its pages on the server, and has a token in its account's URLs.
const plainProfile = `
version: 1
site: plain
base_url: BASE
currency: USD
time_zone: "-05:00"
account:
  check_url: /home
  steps: {click: {text: My orders}}
  signed_in: {element: "#orders"}
pages: {signed_out: {element: "#login"}}
item:
  path: ^/index$
  keep_params: [route, id]
  query: route=item/view
  title: h1
  price: .price
  stock: .stock
  options: "#options"
  option_label: '^(.*?) *\([+-].*\)$'
  quantity: "#quantity"
  add: "#add"
cart:
  url: /cart
  rows: .line
  empty: {text: Your cart is empty}
  item_url: {css: a, attribute: href}
  title: a
  quantity: .units
  options:
    rows: li
    name: {pattern: '^([^:]+):'}
    value: {pattern: ': (.*)$'}
    ignore: [Model]
    defaults: true
    cut_after: 12
    cut_mark: ..
  remove: button
checkout:
  reset: {url: /forget}
  url: /confirm
  values:
    street: {default: 1 Main St, shown: "#address"}
    state: {default: Virginia, shown: "#state"}
    shipping: {default: Post, shown: "#shipping"}
    coupon: {shown: "#discount", rejected: {text: No such coupon}}
  steps:
    - {choose: "#street", value: "{street}"}
    - {choose: "#state", value: "{state}"}
    - click: {css: .method, text: "{shipping}"}
    - {choose: "#coupon", value: "{coupon}", if: coupon}
    - {choose: "#note", value: "{reference}"}
  lines:
    rows: .line
    item_url: {css: a, attribute: href}
    title: a
    quantity: .units
  total: "#total"
  address: unchecked
  payment_method: {css: "#pay", expect: Cash}
submit: {button: "#order", payment: on_delivery, done: {text: Thank you}}
history:
  url: /home
  steps: {click: {text: My orders}}
  rows: "#orders tr"
  empty: {text: No orders}
  next: a.next
  number: {css: td:nth-child(1), pattern: '#(\d+)'}
  placed_at: {css: td:nth-child(2), format: DD/MM/YYYY}
  total: td:nth-child(3)
  stage: td:nth-child(4)
  stages: {Pending: ordered, Voided: cancelled}
  default_stage: ordered
  link: a
order:
  number: {css: h1, pattern: 'Order (\d+)'}
  note: .note
  lines:
    rows: .line
    item_url: {css: a, attribute: href}
    title: {without: "span, ul, button"}
    quantity: .units
  shipments: {rows: .parcel, carrier: b, tracking_number: i}
`

const (
	plainItem = `<h1>Lamp</h1><p class=price>$1,020.50</p><p class=stock>7 left</p><form method=post action=/add><div id=options>
		<label for=colour>Colour</label><select id=colour name=colour required><option value="">Choose<option value=4>Blue (+$4.50)<option value=5>Red</select>
		<fieldset><legend>Extras</legend><label><input type=checkbox name=extra value=a checked>Bulb (+$1.00)</label>
			<label><input type=checkbox name=extra value=b>Cord</label><label><input type=checkbox name=extra value=c>Shade (+$2.00)</label></fieldset>
		<label for=plug>Plug</label><select id=plug name=plug><option value=us>American, with two pins<option value=eu>European</select></div>
		<input id=quantity name=quantity value=1><input type=hidden name=csrf value=CSRF><button id=add>Add</button></form>`
	lampLine = `<div class=line><a href="/index?lang=en&id=1&route=item/view">Lamp</a><span class=units>2</span>
		<ul><li>Model: L-1<li>Colour: Blue<li>Extras: Cord<li>Extras: Shade<li>Plug: American, wi..</ul><button>Remove</button></div>`
	plainConfirmation = `<input id=street value="9 Old Rd" onchange="address.textContent = 'To: ' + value"><p id=address>To: 9 Old Rd</p>
		<select id=state><option>West Virginia<option>Virginia</select>
		<p onclick="shipping.textContent = event.target.textContent"><span class=method>Post</span> <span class=method>Courier</span></p><p id=shipping></p>
		<input id=coupon onchange="discount.textContent = value == 'SAVE' ? 'Coupon SAVE' : ''; toast.hidden = value == 'SAVE'"><p id=discount></p><p id=toast hidden>No such coupon</p>
		` + lampLine + `<p id=total>$2,054.00</p><p id=pay>Cash on delivery</p>
		<form method=post action=/order><textarea id=note name=note>of an earlier task</textarea><button id=order>Confirm</button></form>`
)

// ownStage is a stage with a browser of its own, for another profile.
func ownStage(t *testing.T, profileText string, edits ...string) *stageRig {
	t.Helper()
	rig := &stageRig{handlers: map[string]http.HandlerFunc{}, requests: map[string]int{}}
	rig.shop = rig.serve("")
	t.Cleanup(rig.shop.Close)
	profile, err := ParseProfile("shop.yaml", []byte(edited(t, profileText, append(edits, "BASE", rig.shop.URL)...)))
	must(t, err)
	rig.site = ownSite(t, profile, "")
	return rig
}

// form returns the last form that was posted to a path, which answers with a page.
func (r *stageRig) form(path, answer string) func() url.Values {
	var last url.Values
	r.handle("POST "+path, func(w http.ResponseWriter, request *http.Request) {
		_ = request.ParseForm()
		r.mu.Lock()
		defer r.mu.Unlock()
		last = request.PostForm
		_, _ = io.WriteString(w, answer)
	})
	return func() url.Values {
		r.mu.Lock()
		defer r.mu.Unlock()
		return last
	}
}

// plainHistory has two pages. Each visit of the home page makes a new token, and a request with another is signed out.
func (r *stageRig) plainHistory() {
	token := func() string { return fmt.Sprint("t", r.count("GET /home")) }
	withToken := func(pages func(query url.Values) string) http.HandlerFunc {
		return func(w http.ResponseWriter, request *http.Request) {
			body := `<form id=login>Sign in</form>`
			if request.FormValue("token") == token() {
				body = strings.ReplaceAll(pages(request.Form), "TOKEN", token())
			}
			_, _ = io.WriteString(w, body)
		}
	}
	row := func(number, day, total, state string) string {
		return fmt.Sprintf(`<tr><td>#%s<td>%s<td>%s<td>%s<td><a href="/order?id=%[1]s&token=TOKEN">View</a>`, number, day, total, state)
	}
	r.handle("GET /home", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<a href="/orders?token=%s">My orders</a>`, token())
	})
	r.handle("GET /orders", withToken(func(query url.Values) string {
		if query.Has("page") {
			return `<table id=orders>` + row("11", "soon", "12,50 €", "Pending") + `</table>`
		}
		return `<table id=orders>` + row("13", "02/03/2026", "$2,054.00", "Voided") + row("12", "01/03/2026", "$5.00", "Packing") +
			`</table><a class=next href="/orders?page=2&token=TOKEN">Next</a>`
	}))
	r.handle("GET /order", withToken(func(query url.Values) string {
		return `<h1>Order 000` + query.Get("id") + `</h1><p class=note>Ref 77</p>` + lampLine +
			`<div class=line><a href="/index?route=account/reorder&id=2">Mug</a><span class=units>× 1</span></div>
			<p class=parcel><b>UPS</b> <i>1Z99</i></p>`
	}))
}

func usd(cents int64) orderqueue.Money { return orderqueue.Money{Minor: cents, Currency: "USD"} }

func wantEqual(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func (r *stageRig) lamps() trading.Basket {
	return trading.Basket{Reference: "ref-1", Items: []trading.BasketItem{{
		ItemURL: r.shop.URL + "/index?route=item/view&id=1&utm=x", Quantity: 2, Options: map[string]string{"Colour": "Blue", "Extras": "Shade, Cord"},
	}}}
}

func (r *stageRig) purchase(t *testing.T, basket trading.Basket) trading.Purchase {
	t.Helper()
	purchase, err := r.site.Shop().Open(t.Context(), basket)
	must(t, err)
	t.Cleanup(func() { purchase.(*checkout).discard(t.Context()) })
	return purchase
}

func TestAShopInDollarsWithTokensAndOptions(t *testing.T) {
	t.Parallel()
	rig := ownStage(t, plainProfile)
	shop, lampURL := rig.site.Shop(), rig.shop.URL+"/index?id=1&route=item%2Fview"
	rig.plainHistory()
	rig.page("GET /cart", lampLine)
	rig.page("GET /confirm", plainConfirmation)
	rig.page("GET /forget", "Done")
	// The form's token is stale once any other page has been loaded.
	csrf := func() string { return fmt.Sprint(rig.count("GET /cart"), "-", rig.count("GET /forget")) }
	rig.handle("GET /index", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, strings.Replace(plainItem, "CSRF", csrf(), 1))
	})
	added, ordered := rig.form("/add", "Added"), rig.form("/order", "Thank you")

	t.Run("the cart shows the line that was promised, and the order has the task's values", func(t *testing.T) {
		basket := rig.lamps()
		basket.Checkout = map[string]string{"street": `2 "Elm" {state}`, "shipping": "Courier", "coupon": "SAVE"}
		purchase := rig.purchase(t, basket)
		cart, err := shop.Cart(t.Context())
		if must(t, err); !cart.Lines[0].Same(purchase.Lines()[0]) {
			t.Errorf("the cart shows %+v, and the purchase %+v", cart.Lines, purchase.Lines())
		}
		must(t, purchase.Add(t.Context(), 0))
		wantEqual(t, added(), url.Values{"colour": {"4"}, "extra": {"b", "c"}, "plug": {"us"}, "quantity": {"2"}, "csrf": {"1-1"}})

		shown, err := purchase.Confirm(t.Context())
		must(t, err)
		wantEqual(t, shown, trading.Confirmation{Total: usd(205400), Lines: []trading.Line{{ItemURL: lampURL, Title: "Lamp", Quantity: 2}}})
		must(t, rig.site.saveRehearsal())
		wantError(t, purchase.Check(t.Context(), trading.Confirmation{Total: shown.Total, Lines: []trading.Line{{Title: "Mug"}}}), trading.ErrMismatch, "other lines")
		must(t, purchase.Check(t.Context(), shown))
		placement, err := purchase.Submit(t.Context(), trading.Press{Total: shown.Total, Allowed: func() error { return nil }})
		must(t, err)
		wantEqual(t, placement.Payment, trading.PaymentOnDelivery)
		wantEqual(t, ordered(), url.Values{"note": {"ref-1"}})
		wantEqual(t, shop.Terms(), trading.Terms{Currency: "USD", Payment: trading.PaymentOnDelivery, Tracking: true})
	})

	t.Run("a page that does not show the task's own values stops it", func(t *testing.T) {
		basket := rig.lamps()
		purchase := rig.purchase(t, basket)
		for _, tc := range []struct{ old, with, says string }{
			{"<p id=discount>", "<p id=discount>Coupon SAVE", `shows a "coupon", and the task gives none`},
			{"'To: ' + value", "'To: 1' + value", `another "street"`},
			{"<select id=state>", `<select id=state onchange="selectedIndex = 0">`, `another "state"`},
		} {
			rig.page("GET /confirm", edited(t, plainConfirmation, tc.old, tc.with))
			_, err := purchase.Confirm(t.Context())
			wantError(t, err, trading.ErrMismatch, tc.says, "profile line")
		}
		rig.page("GET /confirm", edited(t, plainConfirmation, "$2,054.00", "$20<sup>54</sup>"))
		_, err := purchase.Confirm(t.Context())
		wantError(t, err, trading.ErrNotUnderstood, "checkout.total", "more than one number")

		rig.page("GET /confirm", plainConfirmation)
		basket.Checkout = map[string]string{"coupon": "OLD"}
		_, err = rig.purchase(t, basket).Confirm(t.Context())
		wantError(t, err, trading.ErrInvalidIntent, `rejects the value for "coupon"`)
		// The page is at rest only once this message has faded.
		rig.page("GET /confirm", edited(t, plainConfirmation, `toast.hidden = value == 'SAVE'`, `toast.hidden = false; setTimeout(() => toast.remove(), 1500)`))
		_, err = rig.purchase(t, basket).Confirm(t.Context())
		wantError(t, err, trading.ErrInvalidIntent, `rejects the value for "coupon"`)
		rig.wantOrders(t, 1)
	})

	t.Run("the history is reached by its links, and a row needs only its number", func(t *testing.T) {
		visits := rig.count("GET /home")
		first, err := shop.Orders(t.Context(), 1)
		must(t, err)
		second, err := shop.Orders(t.Context(), 2)
		must(t, err)
		zone := rig.site.profile.history.orders.placedAt.dates.zone
		wantEqual(t, append(first.Orders, second.Orders...), []trading.Order{
			{Number: "13", PlacedAt: time.Date(2026, 3, 2, 0, 0, 0, 0, zone), DateOnly: true, Total: usd(205400), State: orderqueue.StateCancelled, StateLabel: "Voided"},
			{Number: "12", PlacedAt: time.Date(2026, 3, 1, 0, 0, 0, 0, zone), DateOnly: true, Total: usd(500), State: orderqueue.StateOrdered, StateUnsure: true, StateLabel: "Packing"},
			{Number: "11", State: orderqueue.StateOrdered, StateLabel: "Pending"},
		})
		wantEqual(t, []any{first.Last, second.Last, rig.count("GET /home") - visits, rig.count("GET /order")}, []any{false, true, 1, 0})
		wantEqual(t, first.Orders[0].PlacedAt.UTC().Hour(), 5)
	})

	t.Run("an order's page is reached by its row's link", func(t *testing.T) {
		detail, err := shop.Order(t.Context(), "11")
		must(t, err)
		wantEqual(t, detail.Order, trading.Order{
			Number: "11", State: orderqueue.StateOrdered, StateLabel: "Pending", Note: "Ref 77", Shipments: []orderqueue.Shipment{{Carrier: "UPS", TrackingNumber: "1Z99"}},
			Lines: []trading.Line{{ItemURL: lampURL, Title: "Lamp", Quantity: 2}, {Title: "Mug", Quantity: 1}},
		})
		missing, err := shop.Order(t.Context(), "14")
		must(t, err)
		wantEqual(t, []bool{detail.Found, missing.Found}, []bool{true, false})
	})

	t.Run("an item has its price and stock", func(t *testing.T) {
		item, err := shop.(trading.Catalog).Item(t.Context(), lampURL)
		must(t, err)
		wantEqual(t, item.Variants, []trading.Variant{{Price: usd(102050), Stock: new(7)}})
		wantEqual(t, item.Options[0], trading.Option{Name: "Colour", Required: true, Values: []string{"Blue", "Red"}})
	})

	t.Run("what cannot be bought is refused before any request", func(t *testing.T) {
		before := rig.count("GET /index")
		_, err := rig.site.Open(t.Context(), trading.Intent{ItemURL: lampURL})
		wantError(t, err, trading.ErrInvalidIntent, "USD")
		basket := rig.lamps()
		basket.Checkout = map[string]string{"gift": "yes"}
		_, err = shop.Normalize(basket)
		wantError(t, err, trading.ErrInvalidIntent, `does not take "gift"`)
		basket.Items[0].ItemURL = rig.shop.URL + "/index?route=account/logout"
		_, err = shop.Normalize(basket)
		wantError(t, err, trading.ErrInvalidIntent, "not the query of an item")
		wantEqual(t, rig.count("GET /index"), before)
	})
}

func TestARehearsalReportsEveryProblemThatItCanReach(t *testing.T) {
	t.Parallel()
	rig := ownStage(t, plainProfile,
		"title: h1", "title: {css: h1, pattern: Desk}", "  title: a\n", "  title: a.name\n", `button: "#order"`, `button: {text: Confirm order}`, `expect: Cash`, `expect: Card`,
		`number: {css: td:nth-child(1), pattern: '#(\d+)'}`, "number: td:nth-child(2)", "total: td:nth-child(3)", "total: td:nth-child(4)")
	rig.plainHistory()
	rig.page("GET /index", plainItem)
	rig.page("GET /forget", "Done")
	rig.page("GET /confirm", plainConfirmation)
	rig.page("POST /add", "Added")
	rig.page("POST /remove", "Removed")
	rig.handle("GET /cart", func(w http.ResponseWriter, _ *http.Request) {
		body := "Your cart is empty"
		if rig.count("POST /add") > rig.count("POST /remove") {
			body = "<form method=post action=/remove>" + lampLine + "</form>"
		}
		_, _ = io.WriteString(w, body)
	})
	lamp := rig.lamps().Items[0]
	r, err := rig.site.RehearseShop(t.Context(), rig.site.Shop(), trading.Intent{ItemURL: lamp.ItemURL, Quantity: 2, Options: lamp.Options})
	wantError(t, err, trading.ErrNotUnderstood, "looks like a date")

	problems := map[string]Problem{}
	for _, problem := range r.Problems {
		problems[problem.Key] = problem
	}
	for _, key := range []string{"item.title", "cart.title", "submit.button", "checkout.payment_method", "history.number", "history.total"} {
		if picture, _ := os.ReadFile(problems[key].Screenshot); problems[key].Line == 0 || !bytes.HasPrefix(picture, []byte("\x89PNG")) {
			t.Errorf("%s has the problem %+v, want one with a line and a screenshot", key, problems[key])
		}
	}
	var printed strings.Builder
	_, _ = r.WriteTo(&printed)
	if !r.Removed || r.Digest != "" || !strings.Contains(printed.String(), `nearest: button "Confirm"`) || !slices.Contains(problems["item.title"].Nearest, `the text "Lamp"`) {
		t.Errorf("the rehearsal says:\n%s", &printed)
	}
	_, err = rig.site.Rehearsed()
	wantError(t, err, ErrNotRehearsed)
	rig.wantOrders(t, 0)
}
