package trading_test

import (
	"testing"
	"time"

	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

func TestAnUnlistedOrderFromSecondsBeforeTheTaskIsNotAdopted(t *testing.T) {
	lagging(t, func(w *world) {
		w.pass(7 * time.Second)
		w.shop.OrderByHand(trading.Line{ItemURL: tea})
		w.pass(12 * time.Second)
		w.submit("t1", tea)
		w.crashAt(fault{Op: tradingtest.OpSubmit})
		w.once()
		w.pass(settle + time.Minute)
		w.once()
		w.wantDoubt("t1", "dated before the press")
		w.wantShop(0, 1)
	})
}
