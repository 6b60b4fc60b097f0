package browser

import (
	"errors"
	"testing"

	"github.com/orderonce/orderonce/trading"
)

func TestTheGuardsHoldOnAButtonInAFrame(t *testing.T) {
	t.Parallel()
	rig := editedStage(t,
		"{text: 注文を確定する, within: main}", `{role: button, name: 注文を確定する, frame: {css: "#pay", frame: "#outer"}}`,
		"done: {text: ご注文ありがとう}", `done: {element: {contains: ご注文ありがとう, frame: {css: "#pay", frame: "#outer"}}}`,
		`{css: "#address",`, `{css: "#address", frame: "#outer",`,
		`{choose: "#slot",`, `{choose: {css: "#slot", frame: "#outer"},`,
		"- {click: .next, optional: true}", "- {click: .next, optional: true}\n    - {click: {css: .next, frame: {css: '#pay', frame: '#outer'}}, optional: true}",
	)
	ctx, form := t.Context(), edited(t, orderForm, "MORE", "")
	// The outer frame is another site's, and the inner one has the page's own origin.
	rig.page("GET /outer", `<p id="address">東京都</p><input id="slot" oninput="address.append(value)">
			<iframe id="pay" style="border: 9px solid; padding: 20px; height: 80px" src="`+rig.shop.URL+`/pay"></iframe>`)
	page := totalRow + `<div style="height: 1500px"></div><iframe id="outer" width="700" height="300" src="` + asOtherSite(rig.shop) + `/outer"></iframe>`
	c := rig.open(t)
	for name, tc := range map[string]struct{ page, pay string }{
		"a step in the frame":   {"", edited(t, form, "<span>", `<span class="next">`)},
		"a script in the frame": {"", form + `<p class="next" onclick="form.submit()">次へ</p>`},
		"a twin outside":        {`<button class="next" onclick="fetch('/order', {method: 'POST'})">注文を確定する</button>`, form},
		"a message from outside": {
			`<p class="next" onclick="frames[0][0].postMessage('', '*')">次へ</p>`,
			form + `<script>onmessage = () => { order.click() }</script>`,
		},
	} {
		rig.page("GET /pay", tc.pay)
		if _, err := rig.confirm(t, c, page+tc.page); !errors.Is(err, trading.ErrNotUnderstood) {
			t.Errorf("%s: Confirm gave %v, want the step to be stopped", name, err)
		}
	}

	rig.page("GET /pay", form)
	total, err := rig.confirm(t, c, page)
	must(t, err)
	if address, err := c.readMarkup(ctx, query{Find: c.profile.checkout.expected[0].field.locator}); err != nil || address[0].Text != "東京都Morning" {
		t.Errorf("after its box was filled, the frame reads %+v, %v", address, err)
	}
	inPage(t, c.tab, `() => { onmessage = () => { total.textContent = '9,999' } }`)
	_, err = runAt[any](ctx, c.tab, c.profile.submit.button, `() => { document.body.addEventListener('pointerover', () => top.postMessage('', '*')) }`)
	must(t, err)
	_, err = c.Submit(ctx, leave(total))
	wantError(t, err, trading.ErrNotPressed, "changed")
	rig.wantOrders(t, 0)

	_, err = rig.confirm(t, c, page)
	must(t, err)
	_, err = c.Submit(ctx, leave(total))
	must(t, err)
	rig.wantOrders(t, 1)

	c = rig.confirmed(t, page)
	must(t, c.HandOver(ctx, leave(total)))
	inPage(t, c.tab, `() => { total.textContent = '9,999' }`)
	_, err = c.AwaitPerson(ctx)
	wantError(t, err, trading.ErrNotPressed, "changed")

	rig.elsewhere = rig.serve("elsewhere")
	t.Cleanup(rig.elsewhere.Close)
	rig.page("elsewhere", `<input id="slot">`)
	_, err = rig.confirm(t, rig.open(t), `<iframe id="outer" src="`+rig.elsewhere.URL+`"></iframe>`)
	wantError(t, err, ErrHostNotAllowed, "frame")
}

// inShadow declares an element whose open shadow root holds the markup.
func inShadow(markup, slotted string) string {
	return `<shop-part style="display: block"><template shadowrootmode="open">` + markup + `</template>` + slotted + `</shop-part>`
}

func TestTheGuardsHoldOnAButtonInAShadowRoot(t *testing.T) {
	t.Parallel()
	rig := borrowStage(t)
	const (
		send   = `event.preventDefault(); fetch('/order', {method: 'POST'}).then(r => r.text()).then(text => document.body.innerHTML = text)`
		inside = `const inside = css => [...document.querySelectorAll('shop-part')].at(-1).shadowRoot.querySelector(css);`
	)
	page := func(more, rest string) string {
		form := `<form onsubmit="` + send + `"><button><slot></slot></button>` + more + `</form>`
		return confirmation(inShadow(inShadow(totalRow, ""), ""), inShadow(form, "注文を確定する"), `<script>`+inside+`</script>`+rest)
	}
	c := rig.open(t)
	for name, body := range map[string]string{
		"another button of its form": page(`<button class="next">次へ</button>`, ""),
		"a script that clicks it":    page("", `<p class="next" onclick="inside('button').click()">次へ</p>`),
		"a script that submits":      page("", `<p class="next" onclick="inside('form').requestSubmit()">次へ</p>`),
		"a twin in another root":     page("", inShadow(`<button class="next" onclick="`+send+`">注文を確定する</button>`, "")),
	} {
		if _, err := rig.confirm(t, c, body); !errors.Is(err, trading.ErrNotUnderstood) {
			t.Errorf("%s: Confirm gave %v, want the step to be stopped", name, err)
		}
		if settle(t, c.tab); rig.count("POST /order") > 0 {
			t.Fatalf("%s placed an order", name)
		}
	}

	c = rig.confirmed(t, page("", ""))
	_, err := c.Submit(t.Context(), trading.Press{TotalYen: 4510, Allowed: func() error {
		inPage(t, c.tab, `() => { document.querySelector('shop-part').shadowRoot.firstChild.shadowRoot.getElementById('total').textContent = '9,999' }`)
		return nil
	}})
	wantError(t, err, trading.ErrNotPressed, "moment of the press")
	_, err = rig.confirmed(t, page("", "")).Submit(t.Context(), leave(4510))
	must(t, err)
	rig.wantOrders(t, 1)
}
