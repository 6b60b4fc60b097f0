package browser

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/orderonce/orderonce/trading"
)

func TestLoadGivesTheBytesAsServedAndLeavesACheckoutAlone(t *testing.T) {
	t.Parallel()
	rig := borrowStage(t)
	c := rig.confirmed(t, confirmation(totalRow, appButton, ""))
	const served = "<meta charset=euc-jp><p>\xa4\xaa\xc3\xe3</p><input type=password value=secret>" +
		"<script>fetch('/item').then(() => document.body.append(Object.assign(document.createElement('i'), {textContent: 'automated: ' + navigator.webdriver})))</script>"
	rig.redirect("GET /old", "/tea")
	rig.handle("GET /tea", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=EUC-JP")
		_, _ = io.WriteString(w, served)
	})
	doc, err := rig.site.Load(t.Context(), Visit{URL: "/old", WaitFor: "i"})
	if must(t, err); doc.URL != rig.shop.URL+"/tea" || doc.Status != http.StatusOK || string(doc.Body) != served {
		t.Errorf("got %s, HTTP %d, %q", doc.URL, doc.Status, doc.Body)
	}
	for part, want := range map[string]bool{"お茶": true, `charset="utf-8"`: true, "<i>automated: true": true, "euc-jp": false, "secret": false} {
		if bytes.Contains(doc.Page.HTML, []byte(part)) != want {
			t.Errorf("whether the evidence holds %q should be %t: %s", part, want, doc.Page.HTML)
		}
	}

	rig.handle("GET /busy", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3")
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	doc, err = rig.site.Load(t.Context(), Visit{URL: "/busy", WaitFor: "i"})
	must(t, err)
	wantError(t, doc.Throttled(time.Now()), nil, "3s")
	_, err = rig.site.Load(t.Context(), Visit{URL: "/item", WaitFor: "p:::x"})
	wantError(t, err, trading.ErrNotUnderstood, "Visit.WaitFor", "does not accept the selector")

	placement, err := c.Submit(t.Context(), leave(4510))
	if must(t, err); placement.OrderNumber != "123-456" {
		t.Errorf("got %+v", placement)
	}
	rig.wantOrders(t, 1)
}

func TestVariantsAreChosenByTheirButtonsAxisByAxis(t *testing.T) {
	t.Parallel()
	rig := borrowStage(t)
	rig.page("GET /item", `<h1>シャツ</h1><script>const chosen = []</script>
		<div id="variants" onpointerup="chosen.push(event.target.closest('button').id)">
			<div><p>カラー：未選択</p><ul><li><button id="red">赤</button><li><button id="colour-m">M</button></ul></div>
			<div><p>サイズ</p><button id="size-m"><b>M</b><br>1,980円</button><button id="size-l" aria-disabled="true">L</button></div>
			<button id="add" aria-label="かごに追加" onclick="fetch('/add/' + chosen + '/' + wrap.value, {method: 'POST'})">かごに追加</button>
		</div>
		<div id="options"><div><span>包装</span><span>必須</span><select id="wrap"><option value="">選択<option value="7">あり</select></div></div>`)
	begin := func(variant ...Choice) (trading.Attended, error) {
		return rig.site.Begin(t.Context(), Plan{URL: rig.shop.URL + "/item", Variant: variant, Options: []Choice{{"包装", "あり"}}})
	}
	_, err := begin(Choice{"サイズ", "L"})
	wantError(t, err, trading.ErrUnavailable)
	_, err = begin(Choice{Value: "かごに追加"})
	wantError(t, err, trading.ErrInvalidIntent)

	c, err := begin(Choice{"カラー", "赤"}, Choice{"サイズ", "M"})
	must(t, err)
	defer c.Close(t.Context())
	must(t, c.Add(t.Context()))
	wantError(t, c.Add(t.Context()), nil, "already")
	if got := rig.count("POST /add/red,size-m,add/7"); got != 1 || c.Line().Title != "シャツ" {
		t.Errorf("the add was sent %d times, for %+v", got, c.Line())
	}
}

func TestACartIsReadFromThePagesStateAndOnlyTheNamedLineIsRemoved(t *testing.T) {
	t.Parallel()
	rig := borrowStage(t)
	rig.handle("GET /cart", func(w http.ResponseWriter, _ *http.Request) {
		var shops, rows []string
		for _, name := range []string{"tea", "cup"} {
			if rig.count("POST /remove/"+name) == 0 {
				shops = append(shops, fmt.Sprintf(`{items: {m: {url: "/%s?ref=1", name: "%[1]s", units: "2", price: 1980.0}}}`, name))
				// The page draws its rows in another order than its state has them.
				rows = append([]string{fmt.Sprintf(`<div><a href="/%s">%[1]s</a><p><button aria-label="削除する"
					onclick="confirm('削除しますか') && fetch('/remove/%[1]s', {method: 'POST'})">×</button></p></div>`, name)}, rows...)
			}
		}
		_, _ = io.WriteString(w, "<body>"+strings.Join(rows, "")+state("{shops: ["+strings.Join(shops, ",")+"]}"))
	})
	cart, err := rig.site.Cart(t.Context())
	want := trading.Line{ItemURL: rig.shop.URL + "/tea", VariantID: "m", Quantity: 2}
	if must(t, err); len(cart.Lines) != 2 || !cart.Lines[0].Same(want) || cart.Lines[0].PriceYen != 1980 {
		t.Fatalf("got %+v, want %+v first", cart.Lines, want)
	}
	for range 2 {
		must(t, rig.site.Remove(t.Context(), cart.Lines[0]))
	}
	if tea, cup := rig.count("POST /remove/tea"), rig.count("POST /remove/cup"); tea != 1 || cup != 0 {
		t.Errorf("the tea was removed %d times and the cup %d", tea, cup)
	}

	rig.page("GET /cart", state("{shops: {}}"))
	if cart, err := rig.site.Cart(t.Context()); err != nil || len(cart.Lines) != 0 {
		t.Errorf("an empty cart gave %+v, %v", cart.Lines, err)
	}
	rig.page("GET /cart", state("{shops: [{goods: {}}]}"))
	_, err = rig.site.Cart(t.Context())
	wantError(t, err, trading.ErrNotUnderstood, "cart.state")
	rig.page("GET /cart", "Reference  #18.1234")
	_, err = rig.site.Cart(t.Context())
	wantError(t, err, trading.ErrBlocked)
}

func TestAHistoryIsReadFromThePagesState(t *testing.T) {
	t.Parallel()
	rig := borrowStage(t)
	const (
		newer = `{no: "1-2", at: "2026/03/01(日) 18:30", items: [{url: "/tea", units: 3}]}`
		older = `{no: 11, at: "2026-03-01T09:00:00Z", items: [{url: "/cup", units: 1}]}`
	)
	rig.page("GET /orders", state("{orders: ["+newer+","+older+"]}"))
	page, err := rig.site.Orders(t.Context(), 1)
	if must(t, err); page.Last || len(page.Orders) != 2 || page.Orders[1].Number != "11" || page.Orders[0].Lines[0].Quantity != 3 ||
		!page.Orders[0].PlacedAt.Equal(time.Date(2026, 3, 1, 9, 30, 0, 0, time.UTC)) {
		t.Errorf("got %+v, last: %t", page.Orders, page.Last)
	}
	rig.page("GET /orders", state("{orders: ["+older+","+newer+"]}"))
	_, err = rig.site.Orders(t.Context(), 1)
	wantError(t, err, trading.ErrNotUnderstood, "newest")
	rig.page("GET /orders/11", state("{order: "+newer+"}"))
	_, err = rig.site.Order(t.Context(), "11")
	wantError(t, err, trading.ErrNotUnderstood, `shows order "1-2"`)
}
