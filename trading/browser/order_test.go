package browser

import (
	"io"
	"net/http"
	"testing"

	"github.com/orderonce/orderonce/trading"
)

func TestTheSearchForAnOrderStopsWhereTheShopRepeatsAPage(t *testing.T) {
	t.Parallel()
	rig := ownStage(t, plainProfile, "history:\n  url: /home\n  steps: {click: {text: My orders}}", "history:\n  url: /orders?p={page}", "  next: a.next\n", "")
	const patience = 6
	rig.handle("GET /orders", func(w http.ResponseWriter, _ *http.Request) {
		if rig.count("GET /orders") > patience {
			http.Error(w, "enough", http.StatusInternalServerError)
			return
		}
		_, _ = io.WriteString(w, `<table id=orders><tr><td>#12<td>01/03/2026<td>$5.00<td>Pending<td><a href=/order>View</a></table>`)
	})
	_, err := rig.site.Order(t.Context(), "13")
	wantError(t, err, trading.ErrNotUnderstood, "give last")
	wantEqual(t, rig.count("GET /orders"), 2)
}
