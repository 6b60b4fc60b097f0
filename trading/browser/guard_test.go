package browser

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/orderonce/orderonce/trading"
)

func TestNoOtherStepCanPressTheSubmitButton(t *testing.T) {
	t.Parallel()
	rig := borrowStage(t)
	c := rig.open(t)
	form := func(old, with string) string { return edited(t, orderForm, old, with) }
	for name, page := range map[string]string{
		"the button itself":          confirmation(totalRow, form(`id="order"`, `id="order" class="next"`), ""),
		"a part of the button":       confirmation(totalRow, form(`<span>`, `<span class="next">`), ""),
		"a box around the button":    confirmation(totalRow, `<span class="next">`+appButton+`</span>`, ""),
		"a label for the button":     confirmation(totalRow, orderForm, `<label class="next" for="order">次へ</label>`),
		"another button of its form": confirmation(totalRow, form("MORE", `<button class="next">次へ</button>`), ""),
		"a twin outside its area":    confirmation(totalRow, appButton, `<button class="next" onclick="fetch('/order', {method: 'POST'})">注文を確定する</button>`),
		"a script that clicks it":    confirmation(totalRow, orderForm, `<p class="next" onclick="order.click()">次へ</p>`),
		"a script that submits":      confirmation(totalRow, orderForm, `<p class="next" onclick="form.submit()">次へ</p>`),
		"a script that does so late": confirmation(totalRow, orderForm, `<p class="next" onclick="fetch('/item').then(() => form.submit())">次へ</p>`),
		"a script with no click":     confirmation(totalRow, orderForm, `<script>order.click()</script>`),
		"a choice that submits":      confirmation(totalRow, orderForm, `<select id="slot" onchange="document.forms[0].requestSubmit()"><option>Any<option>Morning</select>`),
		"a script with the request":  confirmation(totalRow, appButton, `<p class="next" onclick="fetch('/api/order', {method: 'POST'})">次へ</p>`),
	} {
		if _, err := rig.confirm(t, c, page); !errors.Is(err, trading.ErrNotUnderstood) {
			t.Errorf("%s: Confirm gave %v, want the step to be stopped", name, err)
		}
		if settle(t, c.tab); rig.count("POST /order")+rig.count("POST /api/order") > 0 {
			t.Fatalf("%s placed an order", name)
		}
	}
}

func TestAButtonThatSlidesUnderThePointerIsNotPressed(t *testing.T) {
	t.Parallel()
	rig := borrowStage(t)
	const swap = `<p class="next" onpointerover="Object.assign(order.style, {position: 'fixed', inset: 0, width: '100%', height: '100%'})">次へ</p>`
	c := rig.open(t)
	_, err := rig.confirm(t, c, confirmation(totalRow, orderForm, swap))
	wantError(t, err, trading.ErrNotUnderstood, "checkout.steps[2].click")
	rig.wantOrders(t, 0)
}

func TestATotalIsReadOnlyWhereItCannotBeMistaken(t *testing.T) {
	t.Parallel()
	rig := borrowStage(t)
	c := rig.open(t)
	const (
		phone  = `<div><div>電話</div><div><div class="number--b">0312345678</div></div></div>`
		closed = `<div role="dialog" style="width:0;height:0;overflow:hidden">` + `<div style="width:300px">` + totalRow + thanks + `<button>注文を確定する</button></div></div>`
	)
	row := func(value, unit string) string { return edited(t, totalRow, "4,510", value, "円", unit) }
	for _, tc := range []struct {
		name, total string
		want        int64
	}{
		{"beside a phone number, a footnote and a closed dialog", phone + totalRow + `<p>支払い金額は税込です <b class="number--c">10</b>円</p>` + closed, 4510},
		{"in full-width digits", row("３１，０００", "円"), 31000},
		{"drawn late", `<div id="late"></div><script>fetch('/item').then(() => late.innerHTML = '` + totalRow + `')</script>`, 4510},
		{"missing, above a phone number", `<div><div>支払い金額</div><div></div></div>` + edited(t, phone, "0312345678</div>", "5678</div>円"), 0},
		{"twice", totalRow + row("310", "円"), 0},
		{"beside another currency's code", row("¥4,510", "CNY"), 0},
		{"in points", row("4,510", "ポイント"), 0},
	} {
		total, err := rig.confirm(t, c, confirmation(tc.total, orderForm, ""))
		if total != tc.want || (tc.want == 0) != errors.Is(err, trading.ErrNotUnderstood) {
			t.Errorf("%s: got %d, %v; want %d", tc.name, total, err, tc.want)
		}
	}

	_, err := rig.confirm(t, c, confirmation(totalRow, orderForm, thanks))
	wantError(t, err, trading.ErrNotUnderstood, "submit.done", "before the press")
	_, err = rig.confirm(t, c, confirmation(totalRow, appButton+appButton, ""))
	wantError(t, err, trading.ErrNotUnderstood, "submit.button", "2 visible elements")
	hidden := edited(t, confirmation(totalRow, orderForm, ""), `<p id="address">東京都千代田区</p>`,
		`<div id="address">大阪府<div style="height:0;overflow:hidden"><p>東京都</p></div></div>`)
	_, err = rig.confirm(t, c, hidden)
	wantError(t, err, trading.ErrMismatch, "checkout.address")
}

func TestTheTotalIsReadAgainUpToTheMomentOfThePress(t *testing.T) {
	t.Parallel()
	rig := borrowStage(t)
	const raise = "() => { total.textContent = '31,000' }"
	c := rig.confirmed(t, confirmation(totalRow, appButton, ""))
	inPage(t, c.tab, raise)
	_, err := c.Submit(t.Context(), leave(4510))
	wantError(t, err, trading.ErrNotPressed, "31000")
	wantError(t, err, trading.ErrMismatch)

	// The last thing that Submit does before the mouse goes down is to ask for leave.
	inPage(t, c.tab, "() => { total.textContent = '4,510' }")
	_, err = c.Submit(t.Context(), trading.Press{TotalYen: 4510, Allowed: func() error {
		inPage(t, c.tab, raise)
		return nil
	}})
	wantError(t, err, trading.ErrNotPressed, "moment of the press")
	settle(t, c.tab)
	rig.wantOrders(t, 0)
}

func TestARefusedLeaveLocksTheButtonAgain(t *testing.T) {
	t.Parallel()
	rig := borrowStage(t)
	c := rig.confirmed(t, confirmation(totalRow, orderForm, ""))
	late := errors.New("too late")
	_, err := c.Submit(t.Context(), trading.Press{TotalYen: 4510, Allowed: func() error { return late }})
	wantError(t, err, late)
	personClicks(t, c.tab, "#order")
	settle(t, c.tab)
	rig.wantOrders(t, 0)
}

func TestAnAppThatSendsItsOrderTwiceGetsOneRequestOut(t *testing.T) {
	t.Parallel()
	rig := borrowStage(t)
	retrying := edited(t, appButton, ".then(r => r.text())", `.then(r => fetch('/api/order', {method: 'POST'}).catch(() => r)).then(r => r.text())`)
	c := rig.confirmed(t, confirmation(totalRow, retrying, ""))
	if placement, err := c.Submit(t.Context(), leave(4510)); err != nil {
		wantDoubt(t, err)
	} else if placement.OrderNumber != "123-456" {
		t.Errorf("got %+v", placement)
	}
	settle(t, c.tab)
	rig.wantOrders(t, 1)
}

func TestAnAppsOwnNoAfterALostAnswerIsDoubt(t *testing.T) {
	t.Parallel()
	rig := borrowStage(t)
	rig.handle("POST /api/order", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	c := rig.confirmed(t, confirmation(totalRow, appButton, ""))
	_, err := c.Submit(t.Context(), leave(4510))
	wantDoubt(t, err)
	rig.wantOrders(t, 1)
}

func TestAPersonGetsOnePressAndOnlyAfterTheHandOver(t *testing.T) {
	t.Parallel()
	rig := borrowStage(t)
	// This page stays as it is, and would send an order at every click.
	c := rig.confirmed(t, confirmation(totalRow, `<button id="order" onclick="fetch('/order', {method: 'POST'})">注文を確定する</button>`, ""))
	personClicks(t, c.tab, "#order")
	settle(t, c.tab)
	rig.wantOrders(t, 0)

	must(t, c.HandOver(t.Context(), leave(4510)))
	inPage(t, c.tab, "() => order.click()")
	settle(t, c.tab)
	rig.wantOrders(t, 0)
	for _, css := range []string{"#address", "#order", "#order"} {
		personClicks(t, c.tab, css)
	}
	eventually(t, "the order arrives", func() bool { return rig.count("POST /order") > 0 })
	settle(t, c.tab)
	rig.wantOrders(t, 1)

	inPage(t, c.tab, "() => { document.body.innerHTML = '"+thanks+"' }")
	placement, err := c.AwaitPerson(t.Context())
	if must(t, err); placement != (trading.Placement{OrderNumber: "123-456", Payment: trading.PaymentAtSubmit}) {
		t.Errorf("got %+v", placement)
	}
}

func TestAPersonCannotPressOnceThePageHasChanged(t *testing.T) {
	t.Parallel()
	rig := borrowStage(t)
	c := rig.confirmed(t, confirmation(totalRow, orderForm, ""))
	must(t, c.HandOver(t.Context(), leave(4510)))
	inPage(t, c.tab, "() => { address.textContent = '大阪府' }")
	personClicks(t, c.tab, "#order")
	_, err := c.AwaitPerson(t.Context())
	wantError(t, err, trading.ErrMismatch)

	documents := c.state().documents
	inPage(t, c.tab, "() => location.reload()")
	eventually(t, "the page is loaded again", func() bool { return c.state().documents > documents })
	settle(t, c.tab)
	personClicks(t, c.tab, "#order")
	settle(t, c.tab)
	rig.wantOrders(t, 0)

	must(t, c.process.closeWindow(t.Context(), c.id))
	_, err = c.AwaitPerson(t.Context())
	wantError(t, err, errWindowClosed)
}

func TestADialogThatThePressOpensIsLeftToAPerson(t *testing.T) {
	t.Parallel()
	rig := borrowStage(t)
	const dialog = `<dialog id="ask"><p>お届け日</p><form method="post" action="/order"><button id="again">注文を確定する</button></form></dialog>`
	c := rig.confirmed(t, confirmation(totalRow, `<button onclick="ask.showModal()">注文を確定する</button>`, dialog))
	_, err := c.Submit(t.Context(), leave(4510))
	wantError(t, err, trading.ErrChallenge)
	rig.wantOrders(t, 0)

	personClicks(t, c.tab, "#again")
	_, err = c.AwaitPerson(t.Context())
	must(t, err)
	rig.wantOrders(t, 1)
}

func TestNoWindowLeavesTheAllowedHosts(t *testing.T) {
	t.Parallel()
	rig := borrowStage(t)
	away, ctx := rig.elsewhere.URL, t.Context()
	_, err := rig.site.Open(ctx, trading.Intent{ItemURL: away + "/item"})
	wantError(t, err, trading.ErrInvalidIntent)
	_, err = rig.site.Begin(ctx, Plan{URL: away + "/item"})
	wantError(t, err, ErrHostNotAllowed)
	_, err = rig.site.Load(ctx, Visit{URL: away})
	wantError(t, err, ErrHostNotAllowed)

	rig.redirect("GET /account", away+"/sign-in")
	doc, err := rig.site.Load(ctx, Visit{URL: "/account"})
	if wantError(t, err, ErrHostNotAllowed); doc.URL != away+"/sign-in" {
		t.Errorf("the refused URL is given as %q", doc.URL)
	}
	wantError(t, rig.site.Ready(ctx), trading.ErrSignedOut)

	c := rig.open(t)
	for _, step := range []string{
		`<a class="next" href="AWAY">次へ</a>`,
		`<script>location = "AWAY"</script>`,
		`<a class="next" href="` + rig.bank.URL + `">次へ</a>`,
	} {
		_, err := rig.confirm(t, c, strings.ReplaceAll(step, "AWAY", away))
		wantError(t, err, ErrHostNotAllowed)
	}
	_, err = rig.confirm(t, c, `<a class="next" target="_blank" href="`+away+`">次へ</a>`)
	wantError(t, err, trading.ErrNotUnderstood)
	must(t, c.Close(ctx))
	if rig.count("elsewhere")+rig.count("bank") > 0 {
		t.Errorf("%d requests went elsewhere, and %d to the bank before a press", rig.count("elsewhere"), rig.count("bank"))
	}
	windows, err := c.process.windows(ctx)
	must(t, err)
	for _, window := range windows {
		if window.OpenerID != "" {
			t.Errorf("the window that the page opened is still there: %s", window.URL)
		}
	}
}

func TestAfterThePressThePageMayGoToTheBankWhichCannotAnswerForTheShop(t *testing.T) {
	t.Parallel()
	rig := borrowStage(t)
	rig.redirect("POST /order", rig.bank.URL)
	rig.page("bank", thanks+`<a id="back" href="`+rig.shop.URL+`/done">戻る</a>`)
	rig.page("GET /done", edited(t, thanks, "123-456", "7-8"))
	c := rig.confirmed(t, confirmation(totalRow, orderForm, ""))
	_, err := c.Submit(t.Context(), leave(4510))
	wantError(t, err, trading.ErrChallenge)

	brief, cancel := context.WithTimeout(t.Context(), 3*minIdleTime)
	defer cancel()
	_, err = c.AwaitPerson(brief)
	wantError(t, err, context.DeadlineExceeded)
	personClicks(t, c.tab, "#back")
	if placement, err := c.AwaitPerson(t.Context()); err != nil || placement.OrderNumber != "7-8" {
		t.Errorf("got %+v, %v", placement, err)
	}
	rig.wantOrders(t, 1)
}
