package trading_test

import (
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// The shop takes the order, the network sends it again, and the worker sees only
// the answer to the copy.
var resentAndRefused = fault{Op: tradingtest.OpSubmit, After: true, Err: trading.ErrRefused}

func refusing(p *tradingtest.Product) { p.Refuse = true }

func TestARefusalOfAResentPressDoesNotFailATaskWhoseOrderIsListed(t *testing.T) {
	quick(t, func(w *world) {
		w.inject(resentAndRefused)
		w.submit("t1", tea)
		w.once()
		w.wantBought("t1", 0)
		w.wantShop(1, 1)
	})
}

func TestARefusalWithMatchesThatCannotBeToldApartIsDoubt(t *testing.T) {
	quick(t, func(w *world) {
		w.inject(fault{Op: tradingtest.OpSubmit, Repeat: true}, resentAndRefused)
		w.submit("t1", tea)
		w.once()
		w.wantDoubt("t1", "several orders match")
	})
}

func TestAnOrderThatIsListedAfterItsRefusalIsReportedLate(t *testing.T) {
	lagging(t, func(w *world) {
		w.inject(resentAndRefused)
		w.submit("t1", tea)
		w.serve()
		w.pass(settle)
		w.wantText(w.want("t1", orderqueue.StatusNeedsHuman, 0).SiteOrderID, w.shop.Ledger()[0].Number)
		w.wantAlerts(orderqueue.AlertLateOrder, 1)
	})
}

func TestARefusedPressCostsNoDailyLimitAndIsSearchedForOnlyUntilItHasSettled(t *testing.T) {
	quick(t, func(w *world) {
		w.restart(func(c *trading.Config) { c.DailyMaxTotalYen = 1000 })
		w.shop.Edit(tea, refusing)
		w.submit("t1", tea)
		w.submit("t2", coffee)
		w.serve()
		w.pass(settle + 2*time.Minute)
		w.want("t1", orderqueue.StatusFailed, 5107)
		w.wantBought("t2", 0)
		for _, entry := range w.status().Open {
			w.wantText(entry.TaskID, "t2")
		}
	})
}

func TestARefusedPressStandsAgainstAGatewayThatHasForgottenThePermit(t *testing.T) {
	quick(t, func(w *world) {
		w.shop.Edit(tea, refusing)
		w.submit("t1", tea)
		w.once()
		w.queue = w.newQueue()
		w.restart(func(c *trading.Config) { c.Gateway = w.queue })
		w.submit("t1", tea)
		w.pass(2 * settle)
		w.once()
		w.resolve("t1", orderqueue.DecisionRetry)
		w.once()
		w.wantShop(1, 0)
		w.wantDoubt("t1", "not_ordered")
	})
}

func TestARefusalOutlastsACrash(t *testing.T) {
	quick(t, func(w *world) {
		w.shop.Edit(tea, refusing)
		w.submit("t1", tea)
		w.crashAt(fault{Op: tradingtest.OpClose})
		w.once()
		w.want("t1", orderqueue.StatusFailed, 5107)
		w.wantShop(1, 0)
	})
}
