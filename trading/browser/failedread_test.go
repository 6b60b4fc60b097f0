package browser

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/orderonce/orderonce/trading"
)

func (r *stageRig) status(key string, status int) {
	r.handle(key, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no", status) })
}

func TestAHistoryWhoseDataDidNotArriveIsNotEmpty(t *testing.T) {
	t.Parallel()
	rig := borrowStage(t)
	const load = `fetch('/api/orders?token=hush').then(r => r.json()).then(orders => app.orders = orders)`
	wantUnread := func() {
		t.Helper()
		page, err := rig.site.Orders(t.Context(), 1)
		if err == nil || !strings.Contains(err.Error(), "/api/orders") || strings.Contains(err.Error(), "hush") {
			t.Errorf("got %d orders, Last %t, %v; want an error that names the request without its token", len(page.Orders), page.Last, err)
		}
	}
	rig.page("GET /orders", state(`{"orders": []}`)+`<script>`+load+`</script>`)
	for _, status := range []int{http.StatusBadGateway, http.StatusUnauthorized, http.StatusTooManyRequests} {
		rig.status("GET /api/orders", status)
		wantUnread()
	}
	rig.handle("GET /api/orders", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	wantUnread()

	// A second try that succeeds makes up for the first, and a missing file is no failure.
	rig.page("GET /orders", state(`{"orders": []}`)+`<script>fetch('/missing'); `+load+`.catch(() => `+load+`)</script>`)
	first := rig.count("GET /api/orders") + 1
	rig.handle("GET /api/orders", func(w http.ResponseWriter, _ *http.Request) {
		if rig.count("GET /api/orders") == first {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		_, _ = io.WriteString(w, "[]")
	})
	if page, err := rig.site.Orders(t.Context(), 1); err != nil || !page.Last {
		t.Errorf("an empty history gave Last %t, %v", page.Last, err)
	}
}

func TestARefusalAfterAFailedReadIsInDoubt(t *testing.T) {
	t.Parallel()
	rig := borrowStage(t)
	rig.status("GET /api/receipt", http.StatusBadGateway)
	c := rig.confirmed(t, confirmation(totalRow, fmt.Sprintf(`<button onclick="%s">注文を確定する</button>`,
		`fetch('/api/order', {method: 'POST'}).then(() => fetch('/api/receipt')).then(r => r.json()).catch(() => document.body.append('注文できませんでした'))`), ""))
	_, err := c.Submit(t.Context(), leave(4510))
	rig.wantOrders(t, 1)
	wantDoubt(t, err)
}

func TestADialogAfterAFailedReadIsNotLeftToAPerson(t *testing.T) {
	t.Parallel()
	rig := editedStage(t)
	rig.site.elementWait = 3 * dialogTime
	rig.status("GET /api/receipt", http.StatusBadGateway)
	const button = `<button onclick="fetch('/api/order', {method: 'POST'}).then(() => fetch('/api/receipt')).then(r => r.json()).catch(() => oops.show())">注文を確定する</button>`
	c := rig.confirmed(t, confirmation(totalRow, button, `<dialog id="oops">エラー</dialog>`))
	_, err := c.Submit(t.Context(), leave(4510))
	rig.wantOrders(t, 1)
	if err == nil || errors.Is(err, trading.ErrChallenge) {
		t.Errorf("got %v, want the press to be in doubt", err)
	}
}
