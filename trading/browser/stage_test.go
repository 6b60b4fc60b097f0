package browser

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/orderonce/orderonce/trading"
)

// stageProfile reads an app's state, and names only the app's order request: an
// order sent by a form is left to the guard in the page.
const stageProfile = `
version: 1
site: stage
base_url: BASE
account: {check_url: /account}
pages:
  signed_out: {url: /sign-in$}
  blocked: {text: "Reference #"}
item:
  title: h1
  variant: "#variants"
  options: "#options"
  add: {aria_label: かごに追加}
cart:
  url: /cart
  state: app.shops.*.items.*
  item_url: url
  title: name
  quantity: units
  price: price
  variant: $key
  remove: {aria_label: 削除する}
checkout:
  url: /confirm
  steps:
    - {choose: "#slot", value: Morning, optional: true}
    - {click: .next, optional: true}
  total: {label: 支払い金額, class_prefix: number--}
  address: {css: "#address", expect: 東京都}
  payment_method: unchecked
submit:
  button: {text: 注文を確定する, within: main}
  request: /api/order$
  payment: at_submit
  done: {text: ご注文ありがとう}
  refused: {text: 注文できませんでした}
  order_number: {pattern: '注文番号 (\d+-\d+)'}
  challenge_hosts: BANK
history:
  url: /orders?page={page}
  state: app.orders.*
  number: "no"
  placed_at: at
  lines: {state: items.*, item_url: url, quantity: units}
order:
  url: /orders/{number}
  state: app.order
  number: "no"
  lines: {state: items.*, item_url: url}
`

const (
	orderForm = `<form id="form" method="post" action="/order"><button id="order"><span>注文を確定する</span></button>MORE</form>`
	// appButton orders at the pointer's first touch, and ignores a scripted click.
	appButton = `<button id="order" onpointerdown="fetch('/api/order', {method: 'POST'}).then(r => r.text()).catch(() => '注文できませんでした').then(text => document.body.innerHTML = text)">注文を確定する</button>`
	totalRow  = `<div><div>支払い金額</div><div><div id="total" class="number--a1">4,510</div><span>円</span></div></div>`
	thanks    = `<p>ご注文ありがとうございます。注文番号 123-456</p>`
)

func confirmation(total, button, rest string) string {
	return `<main><p id="address">東京都千代田区</p>` + total + strings.Replace(button, "MORE", "", 1) + `</main>` + rest
}

// stageRig is a shop whose pages each test writes, a bank, and a host that is not allowed.
type stageRig struct {
	site                  *Site
	shop, bank, elsewhere *httptest.Server

	mu       sync.Mutex
	handlers map[string]http.HandlerFunc
	// requests counts them as "POST /order", and those to other hosts as "bank" and "elsewhere".
	requests map[string]int
}

func borrowStage(t *testing.T) *stageRig {
	t.Helper()
	rig := stageRigs.borrow(t, func(dataDir string, atExit func(func())) *stageRig {
		rig := &stageRig{}
		rig.shop, rig.bank, rig.elsewhere = rig.serve(""), rig.serve("bank"), rig.serve("elsewhere")
		text := edited(t, stageProfile, "BASE", rig.shop.URL, "BANK", rig.bank.Listener.Addr().String())
		profile, err := ParseProfile("stage.yaml", []byte(text))
		must(t, err)
		rig.site = newSite(t, profile, "", dataDir)
		atExit(func() { rig.site.Close(); rig.shop.Close(); rig.bank.Close(); rig.elsewhere.Close() })
		must(t, rig.site.saveRehearsal())
		return rig
	})
	rig.mu.Lock()
	rig.handlers, rig.requests = map[string]http.HandlerFunc{}, map[string]int{}
	rig.mu.Unlock()
	rig.page("GET /item", `<h1>お茶</h1>`)
	rig.page("GET /confirm", confirmation(totalRow, orderForm, ""))
	rig.page("POST /order", thanks)
	rig.page("POST /api/order", thanks)
	return rig
}

func (r *stageRig) serve(name string) *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		key := name
		if name == "" || request.URL.Path == "/favicon.ico" {
			key = request.Method + " " + request.URL.Path
		}
		r.mu.Lock()
		handler := r.handlers[key]
		r.requests[key]++
		r.mu.Unlock()
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Cache-Control", "no-store")
		if handler == nil {
			handler = http.NotFound
		}
		handler(w, request)
	}))
}

func (r *stageRig) handle(key string, handler http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.handlers[key] = handler
}

func (r *stageRig) page(key, body string) {
	r.handle(key, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<!doctype html><body>"+body) })
}

func (r *stageRig) redirect(key, to string) {
	r.handle(key, http.RedirectHandler(to, http.StatusSeeOther).ServeHTTP)
}

func (r *stageRig) count(key string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.requests[key]
}

func (r *stageRig) wantOrders(t *testing.T, want int) {
	t.Helper()
	if got := r.count("POST /order") + r.count("POST /api/order"); got != want {
		t.Errorf("the shop got %d orders, want %d", got, want)
	}
}

func (r *stageRig) open(t *testing.T) oneItem {
	t.Helper()
	return open(t, r.site, trading.Intent{ItemURL: r.shop.URL + "/item"})
}

// confirm shows a confirmation page to the checkout.
func (r *stageRig) confirm(t *testing.T, c oneItem, body string) (int64, error) {
	r.page("GET /confirm", body)
	return c.Confirm(t.Context())
}

func (r *stageRig) confirmed(t *testing.T, body string) oneItem {
	t.Helper()
	c := r.open(t)
	if total, err := r.confirm(t, c, body); err != nil || total != 4510 {
		t.Fatalf("Confirm gave %d, %v", total, err)
	}
	return c
}

func state(json string) string { return fmt.Sprintf("<script>window.app = %s</script>", json) }

// settle waits until whatever the page has begun to send has been answered.
func settle(t *testing.T, window *tab) {
	t.Helper()
	eventually(t, "the page is idle", func() bool { return window.idleFor() > 2*minIdleTime })
}
