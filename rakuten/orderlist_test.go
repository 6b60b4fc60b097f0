package rakuten

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

func TestTheOrderListIsReadFromItsState(t *testing.T) {
	got, err := ReadOrders(served(fixture(t, "order-list.html")), 1)
	if err != nil {
		t.Fatal(err)
	}
	want := []trading.Order{{
		Number: mugOrder, ShopID: 400001, ShopName: "うつわ屋", PlacedAt: time.Date(2026, 3, 9, 15, 30, 5, 0, time.UTC),
		Lines: []trading.Line{
			{ItemURL: mugURL, VariantID: "ai-m", Title: "マグカップ };", Quantity: 2, PriceYen: 1980, Price: orderqueue.Yen(1980)},
			{Title: "販売を終えた皿", Quantity: 1, PriceYen: 1200, Price: orderqueue.Yen(1200)},
		},
	}, {
		Number: "400002-20260201-123456", ShopID: 400002, ShopName: "本の店", PlacedAt: time.Date(2026, 2, 1, 1, 0, 0, 0, time.UTC),
		Lines: []trading.Line{
			{ItemURL: "https://books.rakuten.co.jp/rb/1/", Title: "器の本", Quantity: 1, PriceYen: 900, Price: orderqueue.Yen(900)},
			{Title: "しおり", Quantity: 1, PriceYen: 100, Price: orderqueue.Yen(100)},
		},
	}}
	if diff := cmp.Diff(want, got.Orders); diff != "" {
		t.Error(diff)
	}
	if !got.Last || !strings.HasPrefix(string(got.Raw), `{"ordersFound":2,"pageSize":"25"`) {
		t.Errorf("got Last %v and the raw data %s", got.Last, got.Raw)
	}
}

// listPage holds one order for each of the given days of March.
func listPage(found, size int, days ...int) string {
	var orders []string
	for _, day := range days {
		orders = append(orders, fmt.Sprintf(
			`{"orderNumber":"400001-202603%02[1]d-1234567","orderDate":"2026-03-%02[1]dT00:00:00Z","items":[{"itemName":"皿"}]}`, day))
	}
	return fmt.Sprintf(`<script>window.__INITIAL_STATE__={"orderListData":{"ordersFound":%d,"pageSize":%d,"orderList":[%s]}}</script>`,
		found, size, strings.Join(orders, ","))
}

func TestAPageIsTheLastOnlyWhenTheSitesCountsSaySo(t *testing.T) {
	for name, c := range map[string]struct {
		html           string
		number, orders int
		last           bool
	}{
		"first of two":     {listPage(3, 2, 9, 8), 1, 2, false},
		"short last page":  {listPage(3, 2, 7), 2, 1, true},
		"full last page":   {listPage(4, 2, 7, 6), 2, 2, true},
		"counted past end": {listPage(4, 2), 3, 0, true},
		"counted as none":  {listPage(0, 25), 1, 0, true},
	} {
		got, err := ReadOrders(served(c.html), c.number)
		if err != nil || len(got.Orders) != c.orders || got.Last != c.last {
			t.Errorf("%s: got %d orders, Last %v, %v", name, len(got.Orders), got.Last, err)
		}
	}
}

func TestAListThatCouldHideAnOrderIsNotUnderstood(t *testing.T) {
	list := fixture(t, "order-list.html")
	for _, c := range []struct{ html, words string }{
		{listPage(3, 2), "holds 0 orders"},
		{listPage(3, 2, 9), "holds 1 orders"},
		{listPage(0, 0), "pageSize"},
		{listPage(3, 2, 8, 9), "not newest first"},
		{edited(t, listPage(0, 25), "[]", "null"), "no orderList"},
		{list[:len(list)/2], "no window.__INITIAL_STATE__"},
		{edited(t, list, "orderListData", "history"), "with orderListData"},
		{edited(t, list, "ordersFound", "total"), "ordersFound"},
		{edited(t, list, mugOrder, ""), "order number"},
		{edited(t, list, mugOrder, "準備中"), "order number"},
	} {
		got, err := ReadOrders(served(c.html), 1)
		wantError(t, err, trading.ErrNotUnderstood, c.words)
		if got.Last || got.Orders != nil || string(got.Page.HTML) != c.html {
			t.Errorf("%s: the error must come with the page and nothing else", c.words)
		}
	}
}

func TestARowNeedsOnlyItsNumber(t *testing.T) {
	list := fixture(t, "order-list.html")
	for _, c := range []struct {
		from, to string
		lose     func(orders []trading.Order)
	}{
		{mugOrder, "42", func(o []trading.Order) { o[0].Number, o[0].ShopID = "42", 0 }},
		{"2026-02-01T01:00:00Z", "先月", func(o []trading.Order) { o[1].PlacedAt = time.Time{} }},
		{`"items"`, `"items":7,"lines"`, func(o []trading.Order) { o[0].Lines = nil }},
		{`"itemName":"販売`, `"name":"販売`, func(o []trading.Order) { o[0].Lines = nil }},
		{`"itemUnits":2`, `"itemUnits":{"n":2}`, func(o []trading.Order) { o[0].Lines[0].Quantity = 0 }},
		{`"1,200"`, `"1,20"`, func(o []trading.Order) { o[0].Lines[1].PriceYen, o[0].Lines[1].Price = 0, orderqueue.Money{} }},
	} {
		want, err := ReadOrders(served(list), 1)
		if err != nil {
			t.Fatal(err)
		}
		c.lose(want.Orders)
		got, err := ReadOrders(served(edited(t, list, c.from, c.to)), 1)
		if diff := cmp.Diff(want.Orders, got.Orders); err != nil || diff != "" {
			t.Errorf("with %s: %v\n%s", c.to, err, diff)
		}
	}
}

func TestTheFirstPageServedAgainPastTheEndIsNotUnderstood(t *testing.T) {
	_, err := ReadOrders(served(listPage(2, 2, 9, 8)), 2)
	wantError(t, err, trading.ErrNotUnderstood, "promise 0")
}

func TestAHistoryOfOnePageIsSortedNewestFirst(t *testing.T) {
	got, err := ReadOrders(served(listPage(2, 25, 8, 9)), 1)
	if err != nil || got.Orders[0].PlacedAt.Day() != 9 {
		t.Fatalf("got %+v, %v", got.Orders, err)
	}
}

func FuzzReadOrders(f *testing.F) {
	f.Add(fixture(f, "order-list.html"), 1)
	f.Add(listPage(5, 2, 7, 6), 2)
	f.Add(listPage(0, 25), 1)
	f.Fuzz(func(t *testing.T, html string, number int) {
		got, err := ReadOrders(served(html), number)
		if err == nil && len(got.Orders) == 0 && !got.Last || err != nil && got.Last {
			t.Fatalf("got %d orders, Last %v, %v", len(got.Orders), got.Last, err)
		}
		for i, order := range got.Orders {
			if order.Number == "" || i > 0 && !got.Orders[i-1].PlacedAt.IsZero() && order.PlacedAt.After(got.Orders[i-1].PlacedAt) {
				t.Fatalf("order %d is incomplete or out of place: %+v", i, order)
			}
		}
	})
}
