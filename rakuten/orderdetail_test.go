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

// bar draws a progress bar with one step for each class list.
func bar(classes ...string) string {
	labels := []string{"ショップ", "出荷", "配達店", "配達完了"}
	html := "<ul>"
	for i, class := range classes {
		html += fmt.Sprintf(`<li class="item--3f %s"><div class="title--8u">%s</div><div>3/10</div></li>`, class, labels[i])
	}
	return html + "</ul>"
}

const done, current = "item-done--a", "item-shipping-active--b"

var (
	checking  = bar(current, "", "", "")
	shipped   = bar(done, "item-active--c")
	onTheWay  = bar(done, done, done+" item-done-half--d", "")
	delivered = bar(done, done, done, current)
)

func detailPage(t testing.TB, parcels ...string) string {
	t.Helper()
	var html string
	for _, parcel := range parcels {
		html += `<div class="box--1 shipping-status--7e">` + parcel + "</div>"
	}
	return edited(t, fixture(t, "order-detail.html"), "<!-- parcels -->", html)
}

func TestAnOrderPageGivesItsTimeItsTotalAndItsStateUntouched(t *testing.T) {
	got, err := ReadOrder(served(detailPage(t, delivered)), mugOrder)
	if err != nil {
		t.Fatal(err)
	}
	want := trading.Order{
		Number: mugOrder, ShopID: 400001, PlacedAt: time.Date(2026, 3, 9, 15, 30, 0, 0, time.UTC),
		State: orderqueue.StateDelivered, StateLabel: "配達完了", TotalYen: new(int64(4510)), Total: orderqueue.Yen(4510),
	}
	if diff := cmp.Diff(want, got.Order); diff != "" {
		t.Error(diff)
	}
	if !got.Found || !strings.HasPrefix(string(got.Raw), `{"id":9007199254740993,`) {
		t.Errorf("got Found %v and the raw data %s", got.Found, got.Raw)
	}
}

func TestAnOrderIsAsFarAsItsSlowestParcel(t *testing.T) {
	const unknown = "配送状況を確認できません"
	for _, c := range []struct {
		parcels []string
		label   string
		state   orderqueue.State
	}{
		{nil, "", ""},
		{[]string{checking}, "ショップ", orderqueue.StateOrdered},
		{[]string{"<p>出荷準備中</p>"}, "出荷準備中", orderqueue.StateOrdered},
		{[]string{shipped}, "出荷", orderqueue.StateShipped},
		{[]string{onTheWay}, "配達店", orderqueue.StateShipped},
		{[]string{delivered}, "配達完了", orderqueue.StateDelivered},
		{[]string{"<dl><dt>配送業者<dd>運送会社<dt>伝票番号<dd>1234</dl>"}, "伝票番号", orderqueue.StateShipped},
		{[]string{unknown}, unknown, ""},
		{[]string{delivered, delivered}, "配達完了", orderqueue.StateDelivered},
		{[]string{delivered, shipped, onTheWay}, "出荷", orderqueue.StateShipped},
		{[]string{checking, delivered}, "ショップ", orderqueue.StateOrdered},
		{[]string{delivered, unknown}, unknown, ""},
	} {
		got, err := ReadOrder(served(detailPage(t, c.parcels...)), mugOrder)
		if err != nil || got.StageLabel != c.label || got.Order.State != c.state || got.Order.StateUnsure != (c.state == "") {
			t.Errorf("%v: got %q, %q, %v; want %q, %q", c.parcels, got.StageLabel, got.Order.State, err, c.label, c.state)
		}
	}
}

func TestAChangedOrderPageIsNotUnderstood(t *testing.T) {
	page := detailPage(t, delivered)
	for _, c := range []struct{ html, words string }{
		{edited(t, page, mugOrder, mugOrder+"7"), "does not show the number"},
		{edited(t, page, "注文日時<", "Order date<"), "Japanese"},
		{edited(t, page, "2026/03/10", "2026/13/10"), "注文日時"},
		{"<p>" + mugOrder + " は見つかりません</p>", "no 注文日時"},
	} {
		_, err := ReadOrder(served(c.html), mugOrder)
		wantError(t, err, trading.ErrNotUnderstood, c.words)
	}
}

func TestAParcelThatCannotBeReadLeavesTheStateUnsure(t *testing.T) {
	for _, parcel := range []string{
		edited(t, delivered, ">配達完了<", ">Delivered<"), bar("", "", "", ""), bar(done, done, done, "item-active--c"), bar("", "", "", current), "返送中",
	} {
		got, err := ReadOrder(served(detailPage(t, delivered, parcel)), mugOrder)
		if err != nil || got.Order.State != "" || !got.Order.StateUnsure || got.StageLabel == "" {
			t.Errorf("%s: got %+v, %q, %v", parcel, got.Order, got.StageLabel, err)
		}
	}
}

func TestEachParcelGivesItsCarrierAndTrackingNumber(t *testing.T) {
	got, err := ReadOrder(served(detailPage(t,
		"<dl><dt>配送業者<dd>見本運輸<dt>伝票番号<dd><a>0012-3456-7890</a><button>コピー</button></dl>",
		delivered+"<p>配送業者<!-- -->：<!-- -->見本 便</p><p>伝票番号<!-- -->：<!-- -->ＡＢ１２<!-- -->34JP</p><p>3/10</p>",
		"配送業者：見本郵便 伝票番号：5555",
		"<p>配送業者</p><p>伝票番号</p><p>777</p>",
		"<p>配送業者</p><p>自社便</p><p>伝票番号</p><p>なし</p><p>3/10</p>",
		shipped,
	)), mugOrder)
	want := []orderqueue.Shipment{
		{Carrier: "見本運輸", TrackingNumber: "0012-3456-7890"}, {Carrier: "見本 便", TrackingNumber: "AB1234JP"},
		{Carrier: "見本郵便", TrackingNumber: "5555"}, {TrackingNumber: "777"}, {Carrier: "自社便"},
	}
	if diff := cmp.Diff(want, got.Order.Shipments); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestTheTotalIsReadWithItsUnitInsideTheNumbersElement(t *testing.T) {
	page := edited(t, detailPage(t, shipped), "4,510</div><span>円</span>", `<span class="number--a">4,510</span> <span class="suffix--b">円</span></div>`)
	if got, err := ReadOrder(served(page), mugOrder); err != nil || got.Order.Total != orderqueue.Yen(4510) {
		t.Errorf("got %v, %v", got.Order.Total, err)
	}
}

func TestATotalThatCannotBeReadIsAnErrorAndNeverEmpty(t *testing.T) {
	for _, c := range []struct{ from, to string }{
		{"4,510", ""},
		{"4,510", "4,51"},
		{"4,510", "0120-000-000"},
		{"4,510</div><span>円", "4,510</div><span>ポイント"},
		{"bold--2k number-display--1xZ", "figure--1"},
		{"<div>支払い金額</div>", "<div>合計</div>"},
		{"<div>送料</div>", "<div>支払い金額</div>"},
	} {
		_, err := ReadOrder(served(edited(t, detailPage(t, shipped), c.from, c.to)), mugOrder)
		wantError(t, err, trading.ErrNotUnderstood, totalLabel)
	}
}

func FuzzReadOrder(f *testing.F) {
	f.Add(detailPage(f, delivered), mugOrder)
	f.Add(detailPage(f, checking, onTheWay, "出荷準備中"), mugOrder)
	f.Fuzz(func(t *testing.T, html, number string) {
		got, err := ReadOrder(served(html), number)
		if got.Found != (err == nil) {
			t.Fatalf("Found is %v beside the error %v", got.Found, err)
		}
		if got.Order.State == orderqueue.StateDelivered && !strings.Contains(html, "item-shipping-active--") {
			t.Fatal("delivered without the mark that means it")
		}
	})
}
