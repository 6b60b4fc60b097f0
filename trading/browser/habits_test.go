package browser

import (
	"testing"

	"github.com/orderonce/orderonce/trading"
)

func TestBannersAreDismissedOnAnyPageButNeverByOrdering(t *testing.T) {
	t.Parallel()
	rig := editedStage(t, "site: stage", "site: stage\ndismiss: [{role: button, name: Reject}, .close]")
	banner := func(layer, button string) string {
		return `<div style="position: fixed; inset: 0; background: white; z-index: ` + layer + `" onclick="this.remove()">` + button + `</div>`
	}
	banners := banner("1", `<button>Reject</button>`) + banner("2", `<b class="close">×</b>`)
	rig.page("GET /item", `<h1>お茶</h1><button aria-label="かごに追加" onclick="fetch('/add', {method: 'POST'}); document.body.insertAdjacentHTML('beforeend', later.innerHTML)">+</button>
		<template id="later">`+banners+`</template>`+banners)
	c := rig.open(t)
	must(t, c.Add(t.Context()))

	for _, form := range []string{edited(t, orderForm, "<span>", `<span class="close">`), edited(t, orderForm, "MORE", `<button>Reject</button>`)} {
		_, err := rig.confirm(t, c, confirmation(totalRow, form, ""))
		wantError(t, err, trading.ErrNotUnderstood, "dismiss[", "leads to the submit button")
	}
	rig.wantOrders(t, 0)

	// One that does not go away, and covers nothing, is given up on.
	total, err := rig.confirm(t, c, confirmation(totalRow, orderForm, banner("1", `<button>Reject</button>`)+`<b class="close">×</b>`))
	must(t, err)
	_, err = c.Submit(t.Context(), leave(total))
	must(t, err)
	rig.wantOrders(t, 1)
}

func TestAChoiceThatSendsTheOrderFormIsStoppedAndNamed(t *testing.T) {
	t.Parallel()
	rig := borrowStage(t)
	const slot = `<select id="slot" onchange="this.form.submit()"><option>Evening<option>Morning</select>`
	_, err := rig.confirm(t, rig.open(t), confirmation(totalRow, edited(t, orderForm, "MORE", slot), ""))
	wantError(t, err, errOrderStopped, "after checkout.steps[1].choose", "the order button's form")
	rig.wantOrders(t, 0)
}

func TestOnlyTheExpectedConfirmBoxIsPartOfThePress(t *testing.T) {
	t.Parallel()
	rig := editedStage(t, "  payment: at_submit", "  payment: at_submit\n  confirm: Place this order?")
	press := func(asks string) error {
		c := rig.confirmed(t, confirmation(totalRow, edited(t, orderForm, `id="order"`, `id="order" onclick="return `+asks+`"`), ""))
		_, err := c.Submit(t.Context(), leave(4510))
		must(t, c.Close(t.Context()))
		return err
	}
	for _, asks := range []string{
		`confirm('You ordered this today. Place this order?')`, `prompt('Place this order?')`, `confirm('Place this order?') && confirm('Place this order?')`,
	} {
		wantError(t, press(asks), trading.ErrChallenge)
	}
	rig.wantOrders(t, 0)
	must(t, press(`confirm('Place this\norder?')`))
	rig.wantOrders(t, 1)
}

func TestAnOrderThatIsSentByGetIsLetOutOnceAndOnlyByThePress(t *testing.T) {
	t.Parallel()
	rig := editedStage(t, "  payment: at_submit", "  payment: at_submit\n  request_method: GET")
	rig.page("GET /api/order", thanks)
	const button = `<button onclick="fetch('/api/order').then(r => r.text()).then(text => fetch('/api/order').finally(() => document.body.innerHTML = text))">注文を確定する</button>`
	_, err := rig.confirm(t, rig.open(t), confirmation(totalRow, button, `<p class="next" onclick="fetch('/api/order')">次へ</p>`))
	wantError(t, err, errOrderStopped)
	_, err = rig.confirmed(t, confirmation(totalRow, button, "")).Submit(t.Context(), leave(4510))
	if must(t, err); rig.count("GET /api/order") != 1 {
		t.Errorf("the shop got %d orders, want 1", rig.count("GET /api/order"))
	}
}
