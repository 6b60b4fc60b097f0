package browser

import (
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

func withScript(script string) string {
	return confirmation(totalRow, orderForm, `<script>const addFee = () => { total.textContent = '7,010' }; `+script+`</script>`)
}

// The browser's clock cannot be faked, so these tests spend real, idle time.
func TestATotalIsReadOnlyAfterAFeeThatComesLate(t *testing.T) {
	t.Parallel()
	rig := editedStage(t)
	rig.site.cfg.Timeout, rig.site.elementWait = 30*time.Second, 5*time.Second
	rig.handle("GET /fee", func(http.ResponseWriter, *http.Request) { time.Sleep(12 * time.Second) })
	rig.handle("GET /trickle", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "2,")
		_ = http.NewResponseController(w).Flush()
		time.Sleep(time.Second)
	})
	c := rig.open(t)
	for name, script := range map[string]string{
		"a fetch of 12 s":          `fetch('/fee').then(addFee)`,
		"a timer of 3 s":           `setTimeout(addFee, 3000)`,
		"a countdown":              `let left = 3; const tick = setInterval(() => --left || addFee(clearInterval(tick)), 400)`,
		"a fetch with a slow body": `fetch('/trickle').then(r => r.text()).then(addFee)`,
		"a slow body as a stream":  `fetch('/trickle').then(async r => { for (const reader = r.body.getReader(); !(await reader.read()).done;); addFee() })`,
		"an XHR with a slow body":  `const x = new XMLHttpRequest(); x.open('GET', '/trickle'); x.onload = addFee; x.send()`,
	} {
		if total, err := rig.confirm(t, c, withScript(script)); total != 7010 || err != nil {
			t.Errorf("after %s the total reads %d, %v", name, total, err)
		}
	}
}

func TestARequestThatNeverEndsStopsTheStepUnlessTheProfileNamesIt(t *testing.T) {
	t.Parallel()
	rig := editedStage(t, "site: stage", "site: stage\nnever_ending: /chat\\b\nloading: {element: .skeleton}")
	rig.site.cfg.Timeout = 15 * time.Second
	for _, key := range []string{"GET /fee", "GET /chat", "GET /picture", "POST /beacon"} {
		rig.handle(key, hang)
	}
	rig.handle("GET /worker", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Type", "text/javascript") })
	rig.handle("GET /events", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_ = http.NewResponseController(w).Flush()
		hang(w, r)
	})
	c := rig.open(t)
	_, err := rig.confirm(t, c, withScript(`fetch('/fee?customer_token=s3cr3t')`))
	wantError(t, err, trading.ErrNotUnderstood, "/fee?customer_token=REDACTED", "never_ending")

	// No timer or request tells of this page's work.
	total, err := rig.confirm(t, c, withScript(`
		const skeleton = document.body.appendChild(Object.assign(document.createElement('p'), {className: 'skeleton', textContent: '…'}));
		skeleton.animate([], 1500).finished.then(() => addFee(skeleton.remove()))`))
	if total != 7010 || err != nil {
		t.Errorf("behind a skeleton the total reads %d, %v", total, err)
	}

	total, err = rig.confirm(t, c, withScript(`
		fetch('/chat'); new Image().src = '/picture'; navigator.sendBeacon('/beacon'); new EventSource('/events');
		setInterval(() => { document.title = Date.now() }, 100);
		(function turn() { setTimeout(turn, 300) })();
		(async () => { for (;;) { await fetch('/item?at=' + Date.now()); await new Promise(wake => setTimeout(wake, 400)) } })();
		setTimeout(addFee, 600000);
		new Worker('/worker'); document.body.appendChild(document.createElement('iframe')).src = '`+asOtherSite(rig.shop)+`/item'`))
	must(t, err)
	_, err = c.Submit(t.Context(), leave(total))
	must(t, err)
	rig.wantOrders(t, 1)
}

func TestNothingIsPressedIfThePageMovesOnAfterItsCheck(t *testing.T) {
	t.Parallel()
	rig := borrowStage(t)
	rig.handle("GET /fee", func(http.ResponseWriter, *http.Request) { time.Sleep(500 * time.Millisecond) })
	c, confirmed := rig.open(t), trading.Confirmation{Total: orderqueue.Yen(4510)}
	for _, tc := range []struct {
		name, script string
		total        orderqueue.Money
	}{
		{"another address", `() => { address.textContent = '東京都港区' }`, confirmed.Total},
		{"a fee on its way", `() => { fetch('/fee').then(addFee) }`, confirmed.Total},
		{"a fee that the pointer asks for", `() => { order.onpointerover = () => fetch('/fee').then(addFee) }`, confirmed.Total},
		{"a reload", `() => { history.replaceState(null, '', '?again'); location.reload(); const x = new XMLHttpRequest(); x.open('GET', '/item', false); x.send() }`, confirmed.Total},
		{"the same number in another currency", `() => {}`, orderqueue.Money{Minor: 4510, Currency: "USD"}},
	} {
		t.Log(tc.name)
		_, err := rig.confirm(t, c, withScript(""))
		must(t, err)
		must(t, c.Check(t.Context(), confirmed))
		inPage(t, c.tab, tc.script)
		_, err = c.Submit(t.Context(), trading.Press{Total: tc.total, Allowed: func() error { return nil }})
		wantError(t, err, trading.ErrNotPressed)
		wantError(t, err, trading.ErrMismatch)
	}
	rig.wantOrders(t, 0)

	must(t, c.Check(t.Context(), confirmed))
	_, err := c.Submit(t.Context(), trading.Press{Total: confirmed.Total, Allowed: func() error { return nil }})
	must(t, err)
	rig.wantOrders(t, 1)
}
