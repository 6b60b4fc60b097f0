package trading_test

import (
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

func TestAMachineWhosePressWasReleasedWarnsOfAnothersPayment(t *testing.T) {
	atShop(t, tradingtest.ShopConfig{Payment: trading.PaymentByWorker}, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(beforeThePress)
		w.settle()
		w.resolve("t1", orderqueue.DecisionNotOrdered)
		w.must(w.shop.Remove(w.Context(), w.shop.CartLines()[0]))
		other := w.newMachine("w2")
		other.inject(fault{Op: tradingtest.OpPay, After: true, Delay: time.Second, Crash: true, Do: func() {
			w.shop.SetState(w.newOrders()[0], orderqueue.StateAwaitingPayment) // the shop is slow to show it
		}})
		_ = other.worker.Run(other.process.Context())
		w.pass(leaseTTL + time.Minute)
		w.reclaim("t1", "w1")
		w.once()
		w.wantEqual("payments", w.shop.Payments(), 1)
		w.wantText(w.task("t1").Detail, "check before paying")
	})
}
