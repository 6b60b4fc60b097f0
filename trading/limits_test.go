package trading_test

import (
	"testing"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

func TestTheRestOfASplitOrderCountsInTheDailyLimitWhenItsFirstPartIsCancelled(t *testing.T) {
	withQuirks(t, quirks{Splits: true}, func(w *world) {
		w.restart(func(c *trading.Config) { c.DailyMaxTotalYen = 2500 })
		w.submit("t1", tea, `"quantity":2`)
		w.once()
		first := w.newOrders()[0]
		w.must(w.worker.Look(w.Context(), first))
		w.shop.SetState(first, orderqueue.StateCancelled)
		w.settle()
		w.submit("t2", coffee, `"quantity":2`)
		w.once()
		w.want("t2", orderqueue.StatusNeedsHuman, orderqueue.ReasonDailyLimit)
	})
}
