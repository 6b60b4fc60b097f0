package rakuten_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/orderonce/orderonce/internal/rig/appshop"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/rakuten"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/browser"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

func TestTheSiteKeepsTheContractAtTheJavaScriptShop(t *testing.T) {
	t.Parallel()
	s := startRehearsed(t)
	ledger := func() (numbers []string) {
		for _, order := range s.shop.Ledger() {
			numbers = append(numbers, order.Number)
		}
		return numbers
	}
	addStray := func() { s.shop.AddByHand(appshop.Line{Code: appshop.Teapot, Quantity: 1}) }
	signOut := func() { s.shop.Set(appshop.Conditions{SignedOut: true}) }
	tradingtest.TestShop(t, func(*testing.T) tradingtest.ShopFixture {
		s.shop.Reset()
		return tradingtest.ShopFixture{
			Shop:   s.site.Shop(),
			Basket: trading.Basket{Items: append(twoMugs().Basket().Items, trading.BasketItem{ItemURL: appshop.ItemURL(appshop.Plate), Quantity: 1})},
			Total:  orderqueue.Yen(twoMugsYen + 1200),
			Ledger: ledger, Settle: s.shop.Settle, AddStray: addStray, SignOut: signOut,
			SoldOut: trading.BasketItem{ItemURL: appshop.ItemURL(appshop.Teapot), Quantity: 1},
		}
	})
	tradingtest.TestSite(t, func(*testing.T) tradingtest.SiteFixture {
		s.shop.Reset()
		return tradingtest.SiteFixture{
			Site:     s.site,
			Intent:   trading.Intent{ItemURL: appshop.ItemURL(appshop.Plate) + "?variantId=normal"},
			TotalYen: 1200 + appshop.ShippingYen,
			Ledger:   ledger, Settle: s.shop.Settle, AddStray: addStray, SignOut: signOut,
			SoldOut: trading.Intent{ItemURL: appshop.ItemURL(appshop.Teapot)},
		}
	})
}

func TestWithoutAProfile(t *testing.T) {
	t.Parallel()
	scraper := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"success":true,"code":0,"data":{"purchase":{"id":9007199254740993}}}`)
	}))
	defer scraper.Close()
	s := startStandIn(t, rakuten.Config{ScraperURL: scraper.URL + "/"})
	newYear := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

	s.run(t, "APurchaseIsNotImplementedAndMakesNoRequest", func(t *testing.T) {
		_, err := s.site.Open(t.Context(), trading.Intent{ItemURL: appshop.ItemURL(appshop.Plate), Quantity: 1})
		wantKind(t, err, trading.ErrNotImplemented, "profile")
		if requests := s.shop.Requests(); len(requests) > 0 {
			t.Errorf("the shop got %q", requests)
		}
	})

	s.run(t, "ItemsOfTwoShopsAreRefusedWithNoRequest", func(t *testing.T) {
		_, err := s.site.Shop().Normalize(trading.Basket{Items: []trading.BasketItem{
			{ItemURL: appshop.ItemURL(appshop.Plate)}, {ItemURL: appshop.ItemURL(appshop.Mug)}, {ItemURL: "item.rakuten.co.jp/other/cup"},
		}})
		wantKind(t, err, trading.ErrInvalidIntent, `items 1 and 3 cannot share an order: the Rakuten shops "utsuwa" and "other"`)
		if requests := s.shop.Requests(); len(requests) > 0 {
			t.Errorf("the shop got %q", requests)
		}
	})

	s.run(t, "APassThroughTheSignInHostsIsNotSignedOut", func(t *testing.T) {
		s.shop.OrderByHand(newYear, plate())
		s.shop.Set(appshop.Conditions{SignInHop: true})
		got, err := s.site.Orders(t.Context(), 1)
		if err != nil || len(got.Orders) != 1 || len(s.shop.Requests()) != 4 {
			t.Errorf("got %+v, %v after the requests %q", got.Orders, err, s.shop.Requests())
		}
	})

	s.run(t, "AnItemIsReadFromEUCJPWithTheScrapersBlock", func(t *testing.T) {
		item, err := s.site.Item(t.Context(), twoMugs().ItemURL)
		must(t, err)
		if item.URL != appshop.ItemURL(appshop.Mug) || item.Title != "波佐見焼 マグカップ" || len(item.Variants) != 4 ||
			!strings.Contains(string(item.Raw), `"purchase":{"id":9007199254740993}`) {
			t.Errorf("got %+v with the raw data %s", item.Variants, item.Raw)
		}
		_, err = s.site.Item(t.Context(), appshop.ItemURL("withdrawn"))
		wantKind(t, err, trading.ErrUnavailable, "404")
	})

	s.run(t, "AnItemUnderAnotherURLThanTheHistorysIsRefused", func(t *testing.T) {
		_, err := s.site.Item(t.Context(), appshop.ItemURL("MUG"))
		wantKind(t, err, trading.ErrInvalidIntent, appshop.ItemURL(appshop.Mug))
	})

	s.run(t, "TheHistoryIsReadPageByPage", func(t *testing.T) {
		for hour := range 26 {
			s.shop.OrderByHand(newYear.Add(time.Duration(hour)*time.Hour), plate())
		}
		first, err := s.site.Orders(t.Context(), 1)
		must(t, err)
		second, err := s.site.Orders(t.Context(), 2)
		must(t, err)
		if len(first.Orders) != 25 || first.Last || len(second.Orders) != 1 || !second.Last || !second.Orders[0].PlacedAt.Equal(newYear) {
			t.Errorf("got %d orders (Last %v), then %+v (Last %v)", len(first.Orders), first.Last, second.Orders, second.Last)
		}
	})

	s.run(t, "AnOrderIsReadOnceItsPageHasRendered", func(t *testing.T) {
		number := s.shop.OrderByHand(newYear, plate())
		s.shop.Ship(number, appshop.Delivered, appshop.Shipped)
		got, err := s.site.Order(t.Context(), number)
		must(t, err)
		if o := got.Order; o.State != orderqueue.StateShipped || o.TotalYen == nil || *o.TotalYen != 1750 || !o.PlacedAt.Equal(newYear) || got.Raw == nil {
			t.Errorf("got %+v with the raw data %s", o, got.Raw)
		}
	})

	s.run(t, "AnOrderIsMissingOnlyIfTheListAgrees", func(t *testing.T) {
		listed := s.shop.OrderByHand(newYear, plate())
		s.shop.Set(appshop.Conditions{DetailChanged: true})
		got, err := s.site.Order(t.Context(), "400001-20260101-9999999")
		if err != nil || got.Found {
			t.Errorf("an unlisted order gave Found %v, %v", got.Found, err)
		}
		_, err = s.site.Order(t.Context(), listed)
		wantKind(t, err, trading.ErrNotUnderstood, listed)
		_, err = s.site.Order(t.Context(), "1&act=cancel")
		wantKind(t, err, trading.ErrInvalidIntent, "{shop id}-{YYYYMMDD}-{serial}")
	})

	s.run(t, "ARefusalIsReportedAndNotTriedAgain", func(t *testing.T) {
		s.shop.Set(appshop.Conditions{Blocked: true})
		wantKind(t, s.site.Ready(t.Context()), trading.ErrBlocked, "Reference")
		_, err := s.site.Order(t.Context(), "400001-20260101-9999999")
		wantKind(t, err, trading.ErrBlocked, "Reference")

		s.shop.Set(appshop.Conditions{Busy: true})
		_, err = s.site.Orders(t.Context(), 1)
		if throttled, ok := errors.AsType[*trading.ThrottledError](err); !ok || throttled.RetryAfter != 7*time.Second {
			t.Errorf("got %v, want throttled for 7s", err)
		}
		if requests := s.shop.Requests(); len(requests) != 3 {
			t.Errorf("three reads made the requests %q", requests)
		}
	})
}

func TestABadConfigIsRefusedWithTheFieldsName(t *testing.T) {
	other, err := browser.LoadProfile("../examples/profiles/demoshop.yaml")
	must(t, err)
	for words, cfg := range map[string]rakuten.Config{
		"ScraperURL must be":                     {ScraperURL: "localhost:31107"},
		"StandInURL must be an http":             {StandInURL: "http://operator:secret@127.0.0.1"},
		"StandInURL must be on loopback":         {StandInURL: "https://shop.invalid"},
		"DataDir":                                {StandInURL: "http://127.0.0.1:1"},
		`Browser.Profile is for the site "demo"`: {Browser: browser.Config{Profile: other}},
	} {
		if _, err := rakuten.New(cfg); err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q in it", err, words)
		}
	}
}
