package browser

import (
	"testing"

	"github.com/orderonce/orderonce/trading"
)

func TestAMessageFromBeforeThePressIsNotItsAnswer(t *testing.T) {
	t.Parallel()
	const slowButton = `<button onclick="setTimeout(() => fetch('/api/order', {method: 'POST'}), 500)">注文を確定する</button>`
	rig := borrowStage(t)
	for _, message := range []string{"注文できませんでした", "ご注文ありがとう"} {
		c := rig.confirmed(t, confirmation(totalRow, slowButton, ""))
		inPage(t, c.tab, "() => document.body.append('"+message+"')")
		_, err := c.Submit(t.Context(), leave(4510))
		wantError(t, err, trading.ErrNotPressed, "holds before the press")
	}
	rig.wantOrders(t, 0)
}
