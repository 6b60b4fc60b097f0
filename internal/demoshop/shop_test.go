package demoshop_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/orderonce/orderonce/internal/demoshop"
	"github.com/orderonce/orderonce/orderqueue"
)

// send makes a request as any HTTP client would, and returns its status and body.
func (f *fixture) send(client *http.Client, method, path, body string) (int, string) {
	f.Helper()
	req, err := http.NewRequestWithContext(f.Context(), method, f.shop.URL()+path, strings.NewReader(body))
	f.must(err)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := client.Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	f.must(err)
	return resp.StatusCode, strings.TrimSpace(string(text))
}

func TestTheLedgerHasFourFieldsForEveryOrderListedOrNot(t *testing.T) {
	f := setUp(t, demoshop.Config{ListLag: 1})
	if _, got := f.send(http.DefaultClient, http.MethodGet, "/_ledger", ""); got != "[]" {
		t.Errorf("an empty ledger is %s", got)
	}
	number, err := f.shop.OrderByHand(demoshop.DefaultAccount, "tea", 2)
	f.must(err)
	want := fmt.Sprintf(`[{"order_number":%q,"item_url":"%s/item/tea/","quantity":2,"total_yen":2000}]`, number, f.shop.URL())
	if _, got := f.send(http.DefaultClient, http.MethodGet, "/_ledger", ""); got != want {
		t.Errorf("ledger = %s\nwant     %s", got, want)
	}
}

func TestAFormSentTwiceBuysTwiceOnlyWhereTheShopHasNoOneTimeToken(t *testing.T) {
	for code, orders := range map[string]int{"tea": 1, demoshop.ItemReset: 2} {
		t.Run(code, func(t *testing.T) {
			f := setUp(t, demoshop.Config{})
			jar, err := cookiejar.New(nil)
			f.must(err)
			client := &http.Client{Jar: jar}
			f.send(client, http.MethodPost, "/login", "account=demo&password=demo")
			f.send(client, http.MethodPost, "/cart/add", "quantity=1&code="+code)
			_, page := f.send(client, http.MethodGet, "/checkout", "")
			token := regexp.MustCompile(`name="token" value="(\w+)"`).FindStringSubmatch(page)[1]
			for range 2 {
				f.send(client, http.MethodPost, "/checkout/place", "token="+token)
			}
			f.wantShop(2, orders)
		})
	}
}

func TestTheSiteFollowsNoRedirectThatWouldSendTheOrderAgain(t *testing.T) {
	f := setUp(t, demoshop.Config{})
	target, err := url.Parse(f.shop.URL())
	f.must(err)
	var sent atomic.Int32
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(resp *http.Response) error {
		if resp.Request.URL.Path == "/checkout/place" {
			sent.Add(1)
			resp.StatusCode = http.StatusTemporaryRedirect
			resp.Header.Set("Location", "/checkout/place")
		}
		return nil
	}
	front := httptest.NewServer(proxy)
	defer front.Close()
	f.site, err = demoshop.NewSite(demoshop.SiteConfig{URL: front.URL})
	f.must(err)
	f.must(f.site.Ready(t.Context()))

	item := f.item("tea")
	item.ItemURL = front.URL + "/item/tea/"
	if _, _, err := f.buy(t.Context(), item); err == nil || sent.Load() != 1 {
		t.Errorf("the order was sent %d times, with error %v", sent.Load(), err)
	}
}

func TestControlRoutesChangeTheShop(t *testing.T) {
	f := setUp(t, demoshop.Config{})
	control := func(name, body string, status int, says string) {
		t.Helper()
		if got, answer := f.send(http.DefaultClient, http.MethodPost, "/_control/"+name, body); got != status || !strings.Contains(answer, says) {
			t.Fatalf("%s %s = %d %s; want %d with %s", name, body, got, answer, status, says)
		}
	}
	control("order-by-hand", `{"code": "pay-later"}`, 200, "order_number")
	order := fmt.Sprintf(`{"order_number": %q`, f.shop.Ledger()[0].OrderNumber)
	control("pay-by-hand", order+"}", 200, "{}")
	control("change-total", order+`, "total_yen": 1200}`, 200, "{}")
	control("cancel", order+"}", 200, "{}")
	if got := f.shop.Orders()[0]; got.Payments != 1 || got.TotalYen != 1200 || got.State != orderqueue.StateCancelled {
		t.Errorf("order = %+v", got)
	}

	if _, _, err := f.buy(t.Context(), f.item(demoshop.Item3DSecure)); err == nil {
		t.Fatal("3-D Secure asked for nobody")
	}
	control("pass-challenges", "", 200, `"placed":1`)
	f.wantShop(1, 2)

	control("add-by-hand", `{"code": "tea", "quantity": 3}`, 200, "{}")
	if cart := f.shop.Cart(demoshop.DefaultAccount); len(cart) != 1 || cart[0].Quantity != 3 {
		t.Errorf("cart = %+v", cart)
	}
	control("conditions", `{"sign_in_refused": true}`, 200, "{}")
	control("expire-logins", "", 200, "{}")
	if err := f.site.Ready(t.Context()); err == nil {
		t.Error("the account is still signed in")
	}

	control("conditions", `{"throttle": 50}`, 400, "throttle")
	control("cancel", `{"order_number": "nope"}`, 400, "no order")
	control("change-total", order+"}", 400, "total_yen")
	control("add-by-hand", `{"code": "tea", "quantity": 0}`, 400, "quantity")
}
