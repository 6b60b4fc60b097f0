package trading_test

import (
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// loseGateway restarts the worker with a gateway that has no task.
func (w *world) loseGateway() {
	w.pass(time.Minute)
	w.queue = w.newQueue()
	w.restart(func(c *trading.Config) { c.Gateway = w.queue })
}

func TestAnOrderThatIsFoundLaterIsNoSuccessForATaskOfOtherGoodsWithItsID(t *testing.T) {
	atShop(t, tradingtest.ShopConfig{ListLag: listLag}, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		w.loseGateway()
		w.request(orderqueue.Request{ID: "t1", Account: "main", Intent: []byte(`{"item_url":"` + coffee + `"}`)})
		w.serve()
		w.pass(time.Hour)
		w.wantText(w.want("t1", orderqueue.StatusNeedsHuman, 0).Detail, "an earlier task with this id")
		w.wantShop(1, oldOrders+1)
	})
}

func TestAnOrderThatIsFoundLaterEndsTheSameTaskAtANewGateway(t *testing.T) {
	atShop(t, tradingtest.ShopConfig{ListLag: listLag}, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		w.loseGateway()
		w.request(orderqueue.Request{ID: "t1", Account: "main", Intent: []byte(`{"item_url":"` + tea + `"}`)})
		w.newMachine("w2").crashAt(fault{Op: tradingtest.OpOpen})
		w.pass(leaseTTL + time.Minute)
		w.once()
		w.reclaim("t1", "w1")
		w.serve()
		w.pass(time.Hour)
		w.wantBought("t1", oldOrders)
	})
}

func TestASyncThatMeetsTheNewTaskFirstNoticesItsOtherGoods(t *testing.T) {
	atShop(t, tradingtest.ShopConfig{ListLag: listLag}, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		w.once() // so that the next start has nothing to recover
		w.loseGateway()
		w.request(orderqueue.Request{ID: "t1", Account: "main", Intent: []byte(`{"item_url":"` + coffee + `"}`)})
		w.newMachine("w2").crashAt(beforeThePress)
		w.pass(leaseTTL + time.Minute)
		w.once()
		w.reclaim("t1", "w1")
		w.serve()
		w.pass(time.Hour)
		w.wantText(w.want("t1", orderqueue.StatusNeedsHuman, 0).Detail, "an earlier task with this id")
	})
}

func TestAnOrderThatWasLeftUnpaidIsNoSuccessForATaskWithItsIDThatPays(t *testing.T) {
	atShop(t, tradingtest.ShopConfig{Payment: trading.PaymentByWorker}, func(w *world) {
		w.submit("t1", tea, `"pay":false`)
		w.once()
		w.loseGateway()
		w.submit("t1", tea)
		w.settle()
		w.want("t1", orderqueue.StatusNeedsHuman, 0)
		w.wantShop(1, oldOrders+1)
	})
}

func TestTheIntentOfADryRunDoesNotJudgeALiveTaskWithItsID(t *testing.T) {
	atShop(t, tradingtest.ShopConfig{Payment: trading.PaymentByWorker}, func(w *world) {
		w.request(orderqueue.Request{ID: "t1", Mode: orderqueue.ModeDryRun, Intent: []byte(`{"item_url":"` + tea + `","pay":false}`)})
		w.once()
		w.loseGateway()
		w.submit("t1", tea)
		other := w.newMachine("w2")
		other.crashAt(afterThePress)
		w.pass(leaseTTL + time.Minute)
		w.reclaim("t1", "w1")
		w.settle()
		w.wantText(w.want("t1", orderqueue.StatusNeedsHuman, 0).Detail, "must pay")
	})
}
