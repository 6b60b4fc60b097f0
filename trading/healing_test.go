package trading_test

import (
	"errors"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

func TestACrashBeforeThePermitNeedsNoPerson(t *testing.T) {
	for _, op := range []tradingtest.Op{tradingtest.OpCheck, tradingtest.OpPermit} {
		for _, pause := range []time.Duration{0, 2 * leaseTTL} {
			withQuirks(t, quirks{}, func(w *world) {
				w.submit("t1", tea)
				w.crashAt(fault{Op: op})
				w.pass(pause)
				w.restart(func(c *trading.Config) { c.Recover = pause > 0 })
				w.once()
				w.wantBought("t1", oldOrders)
				w.wantShop(1, oldOrders+1)
			})
		}
	}
}

func TestAStaleTaskWaitsForAPersonUnlessTheWorkerMayRecover(t *testing.T) {
	quick(t, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(fault{Op: tradingtest.OpPermit})
		w.pass(2 * leaseTTL)
		w.once()
		w.want("t1", orderqueue.StatusStale, 0)
		w.resolve("t1", orderqueue.DecisionRetry)
		w.once()
		w.wantBought("t1", 0)
	})
}

func TestAfterThePermitOnlyAPersonReleases(t *testing.T) {
	for name, crash := range map[string]fault{"unarmed": {Op: tradingtest.OpPermit, After: true}, "armed": beforeThePress} {
		t.Run(name, func(t *testing.T) {
			quick(t, func(w *world) {
				w.shop.OrderByHand(trading.Line{ItemURL: coffee}) // only the marker's baseline says that this is older
				w.submit("t1", tea)
				w.crashAt(crash)
				w.pass(2 * leaseTTL)
				w.restart(func(c *trading.Config) { c.Recover = true })
				w.settle()
				w.wantDoubt("t1", "not_ordered")
				w.wantShop(0, 1)
			})
		})
	}
}

func TestNothingIsPressedUnlessTheArmedMarkerIsOnDisk(t *testing.T) {
	quick(t, func(w *world) {
		w.inject(fault{If: commitOf("permit"), Err: errors.New("disk full"), Times: tradingtest.Always})
		w.submit("t1", tea)
		w.troubled()
		w.wantText(w.task("t1").Detail, "disk full")
		w.wantShop(0, 0)
	})
}

func TestASlowDiskThatUsesUpThePermitMeansNoCallToTheShop(t *testing.T) {
	quick(t, func(w *world) {
		w.inject(fault{If: commitOf("permit"), Do: func() { w.jump(time.Minute) }})
		submits := w.count(tradingtest.OpSubmit)
		w.submit("t1", tea)
		w.once()
		w.want("t1", orderqueue.StatusNeedsHuman, orderqueue.ReasonTimedOut)
		w.wantEqual("calls of Submit", int(submits.Load()), 0)
	})
}

func TestARecoveringMachineAdvisesNoReleaseBeforeItsOwnSettleTime(t *testing.T) {
	lagging(t, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		w.pass(leaseTTL + time.Second)
		w.restart(newDisk, func(c *trading.Config) { c.Recover = true })
		w.once()
		w.wantDoubt("t1", "may lag")
		w.settle()
		w.wantBought("t1", 0)
		w.wantShop(1, 1)
	})
}

// Another machine has neither record. The guarantees name this limit.
func TestALostGatewayRecordIsMendedOnlyByTheMachineThatPressed(t *testing.T) {
	for _, firstIsBack := range []bool{true, false} {
		lagging(t, func(w *world) {
			w.submit("t1", tea)
			w.crashAt(afterThePress)
			w.queue = w.newQueue()
			w.submit("t1", tea)
			want := 2
			if firstIsBack {
				w.restart(func(c *trading.Config) { c.Gateway = w.queue })
				w.once()
				want = 1
			}
			w.newMachine("w2").once()
			w.wantShop(want, want)
		})
	}
}

func payingLater(t *testing.T, test func(w *world)) {
	t.Helper()
	atShop(t, tradingtest.ShopConfig{Payer: true}, func(w *world) {
		w.shop.Edit(tea, func(p *tradingtest.Product) { p.Payment = trading.PaymentByWorker })
		w.submit("t1", tea)
		test(w)
	})
}

var beforeThePaymentIsArmed = fault{If: commitOf("payment-marker")}

func TestAPaymentThatNeverBeganIsResumed(t *testing.T) {
	payingLater(t, func(w *world) {
		w.crashAt(beforeThePaymentIsArmed)
		w.once()
		w.wantBought("t1", oldOrders)
		w.wantEqual("payments", w.shop.Payments(), 1)
	})
}

func TestAPaymentIsNotResumedInAnyDoubt(t *testing.T) {
	for name, c := range map[string]struct {
		crash fault
		then  func(w *world)
	}{
		"it was armed":          {crash: fault{Op: tradingtest.OpPay}},
		"the order was adopted": {crash: afterThePress},
		"the lease is over":     {beforeThePaymentIsArmed, func(w *world) { w.pass(2 * leaseTTL) }},
		"the total has changed": {beforeThePaymentIsArmed, func(w *world) { w.shop.SetTotal(w.newOrders()[0], 1001) }},
		"somebody has paid":     {beforeThePaymentIsArmed, func(w *world) { w.shop.SetState(w.newOrders()[0], orderqueue.StatePaid) }},
		"the order is not shown": {beforeThePaymentIsArmed, func(w *world) {
			w.shop.EditSale(w.newOrders()[0], func(s *tradingtest.Sale) { s.Hidden = true })
		}},
	} {
		t.Run(name, func(t *testing.T) {
			payingLater(t, func(w *world) {
				w.crashAt(c.crash)
				if c.then != nil {
					c.then(w)
				}
				w.restart(func(c *trading.Config) { c.Recover = true })
				pays := w.count(tradingtest.OpPay)
				w.settle()
				w.wantText(w.task("t1").SiteOrderID, w.newOrders()[0])
				w.wantEqual("payments", int(pays.Load()), 0)
			})
		})
	}
}

func TestAPaymentIsNotResumedUnderALeaseThatCannotBeRenewed(t *testing.T) {
	payingLater(t, func(w *world) {
		w.crashAt(beforeThePaymentIsArmed)
		w.pass(leaseTTL - 5*time.Second)
		w.inject(fault{Op: tradingtest.OpRenew, Err: tradingtest.ErrDropped, Times: tradingtest.Always})
		w.inject(fault{Op: tradingtest.OpOrder, Delay: 10 * time.Second})
		w.troubled()
		w.wantEqual("payments", w.shop.Payments(), 0)
		w.wantText(w.task("t1").Detail, "a person must pay")
	})
}

func TestNothingIsPaidIfTheLeaseEndsWhileThePaymentIsArmed(t *testing.T) {
	payingLater(t, func(w *world) {
		w.inject(fault{If: commitOf("payment-marker"), Do: func() { w.jump(2 * leaseTTL) }})
		pays := w.count(tradingtest.OpPay)
		w.troubled()
		w.wantText(w.task("t1").Detail, "a person must pay")
		w.wantEqual("payments", int(pays.Load()), 0)
	})
}

func TestANumberThatAPersonGaveIsReadAndCanBeTakenBack(t *testing.T) {
	withQuirks(t, quirks{}, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(beforeThePress)
		w.once()
		w.must(w.decide("t1", orderqueue.Resolution{Decision: orderqueue.DecisionOrdered, SiteOrderID: "mistyped"}))
		w.settle()
		w.wantText(w.wantAlerts(orderqueue.AlertOrderDrift, 1)[0].Message, "mistyped")

		w.resolve("t1", orderqueue.DecisionReopen)
		w.settle()
		w.wantDoubt("t1", "resolve the task as not_ordered")
		w.resolve("t1", orderqueue.DecisionNotOrdered)
		w.once()
		w.wantBought("t1", oldOrders)
	})
}

func TestAnOrderThatWasAbandonedUnseenAndIsStillLiveCallsAPersonAgain(t *testing.T) {
	inWorld(t, tradingtest.ShopConfig{ListLag: 20 * time.Minute}, func(w *world) {
		w.shop.Edit(tea, func(p *tradingtest.Product) { p.Payment = trading.PaymentByPerson })
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		w.serve()
		w.pass(31 * time.Minute)
		w.resolve("t1", orderqueue.DecisionAbandon) // from a page that did not show the order
		w.pass(time.Hour)
		if task := w.task("t1"); task.Status != orderqueue.StatusNeedsHuman {
			t.Errorf("the task is %s with the live order %s", task.Status, task.SiteOrderID)
		}
		w.wantAlerts(orderqueue.AlertLateOrder, 1)
	})
}
