package trading_test

import (
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

func TestALostLeaseAnswerGetsTheSameLeaseAndCallsNobody(t *testing.T) {
	quick(t, func(w *world) {
		w.inject(fault{Op: tradingtest.OpLease, After: true, Err: tradingtest.ErrDropped, Times: 3})
		w.submit("t1", tea)
		w.serve()
		w.pass(time.Minute)
		w.wantEqual("leases", w.wantBought("t1", 0).LeaseCount, 1)
		w.wantAlerts("", 0)
	})
}

func TestALostGrantIsAskedForAgainAndPressedOnce(t *testing.T) {
	quick(t, func(w *world) {
		w.inject(fault{Op: tradingtest.OpPermit, After: true, Err: tradingtest.ErrDropped, Times: 2})
		w.submit("t1", tea)
		w.once()
		w.wantBought("t1", 0)
		w.wantShop(1, 1)
	})
}

func TestAMachineThatSleepsDoesNotPressWhenItWakes(t *testing.T) {
	for name, c := range map[string]struct {
		at     fault
		asleep time.Duration
		status orderqueue.Status
	}{
		"on the confirmation page":    {beforeMarker, 20 * time.Minute, orderqueue.StatusStale},
		"just after the permit":       {fault{Op: tradingtest.OpPermit, After: true}, 20 * time.Minute, orderqueue.StatusNeedsHuman},
		"inside the site's submit":    {beforeThePress, 20 * time.Minute, orderqueue.StatusNeedsHuman},
		"for 30 seconds, lease alive": {beforeThePress, 30 * time.Second, orderqueue.StatusNeedsHuman},
		"with the grant's answer lost": {
			fault{Op: tradingtest.OpPermit, After: true, Err: tradingtest.ErrDropped}, 15 * time.Minute, orderqueue.StatusNeedsHuman,
		},
	} {
		t.Run(name, func(t *testing.T) {
			quick(t, func(w *world) {
				c.at.Do = func() { w.jump(c.asleep) }
				w.inject(c.at)
				w.submit("t1", tea)
				w.troubled()
				w.once()
				w.wantShop(0, 0)
				w.wantText(string(w.task("t1").Status), string(c.status))
			})
		})
	}
}

func TestAShortLeaseThatEndsBetweenTheGrantAndThePressStopsIt(t *testing.T) {
	quick(t, func(w *world) {
		queue, err := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{LeaseTTL: 5 * time.Second, Now: w.now})
		w.must(err)
		w.queue = queue
		w.restart(func(c *trading.Config) { c.Gateway = queue })
		w.inject(fault{Op: tradingtest.OpSubmit, Do: func() { w.jump(6 * time.Second) }})
		w.submit("t1", tea)
		w.once()
		w.wantText(w.want("t1", orderqueue.StatusNeedsHuman, 0).Detail, "before the press")
		w.wantShop(0, 0)
	})
}

func TestALeaseLostBeforeTheMarkerStopsAllWritesAndSendsNoFinalReport(t *testing.T) {
	quick(t, func(w *world) {
		w.inject(fault{Op: tradingtest.OpAdd, After: true, Do: func() { w.jump(2 * leaseTTL) }})
		confirms := w.count(tradingtest.OpConfirm)
		w.submit("t1", tea)
		w.serve()
		w.pass(time.Hour)
		w.want("t1", orderqueue.StatusStale, 0)
		w.wantEqual("writes", len(w.shop.Writes()), 1)
		w.wantEqual("confirms", int(confirms.Load()), 0)
		w.wantEqual("open pages", w.shop.OpenPages(), 0)

		w.reclaim("t1", "w1")
		w.pass(time.Minute)
		w.wantBought("t1", 0)
	})
}

func TestAWorkerThatFreezesAfterThePressDoesNotPayWhenItWakes(t *testing.T) {
	for name, ownClock := range map[string]func(*world) func() time.Time{
		"its clock shows it": func(w *world) func() time.Time { return w.now },
		"its clock stood":    func(*world) func() time.Time { return time.Now },
	} {
		t.Run(name, func(t *testing.T) {
			quick(t, func(w *world) {
				w.restart(func(c *trading.Config) { c.Now = ownClock(w) })
				w.shop.Edit(tea, func(p *tradingtest.Product) { p.Payment = trading.PaymentByWorker })
				w.inject(fault{Op: tradingtest.OpSubmit, After: true, Do: func() {
					w.jump(time.Hour)
					w.force("t1", orderqueue.DecisionAbandon)
				}})
				w.submit("t1", tea)
				w.once()
				w.wantEqual("payments", w.shop.Payments(), 0)
				w.wantText(w.want("t1", orderqueue.StatusNeedsHuman, 0).SiteOrderID, w.shop.Ledger()[0].Number)
			})
		})
	}
}

func TestAShutdownAtAnyStepAndARestartBuyOnce(t *testing.T) {
	for op, finishes := range map[tradingtest.Op]bool{
		tradingtest.OpOrders: false, tradingtest.OpOpen: false, tradingtest.OpCart: false, tradingtest.OpAdd: false, tradingtest.OpConfirm: false,
		tradingtest.OpPermit: true, tradingtest.OpSubmit: true, tradingtest.OpPay: true,
	} {
		for _, after := range []bool{false, true} {
			t.Run(string(op), func(t *testing.T) {
				quick(t, func(w *world) {
					w.shop.Edit(tea, func(p *tradingtest.Product) { p.Payment = trading.PaymentByWorker })
					stop := w.serve()
					w.inject(fault{Op: op, After: after, Do: w.shutDown})
					w.submit("t1", tea)
					w.pass(time.Second)
					stop()
					if status := w.task("t1").Status; (status == orderqueue.StatusSucceeded) != finishes || !finishes && !status.Active() {
						t.Errorf("the shutdown left the task %s", status)
					}
					w.wantEqual("open pages", w.shop.OpenPages(), 0)

					w.restart()
					w.once()
					w.wantEqual("leases", w.wantBought("t1", 0).LeaseCount, 1)
					w.wantShop(1, 1)
					w.wantEqual("payments", w.shop.Payments(), 1)
				})
			})
		}
	}
}

func TestRenewalsGoOnWhileAShutdownDrains(t *testing.T) {
	quick(t, func(w *world) {
		w.restart(func(c *trading.Config) { c.StepTimeout = time.Hour })
		w.inject(fault{Op: tradingtest.OpSubmit, Do: w.shutDown}, fault{Op: tradingtest.OpSubmit, After: true, Delay: 3 * leaseTTL})
		w.submit("t1", tea)
		stop := w.serve()
		w.pass(2 * leaseTTL)
		w.want("t1", orderqueue.StatusRunning, 0)
		stop()
		w.wantBought("t1", 0)
	})
}

func TestAnOrderGapSeparatesOrdersAcrossARestart(t *testing.T) {
	quick(t, func(w *world) {
		w.restart(func(c *trading.Config) { c.OrderGap = 10 * time.Minute })
		w.submit("t1", tea)
		w.submit("t2", coffee)
		w.once()
		w.restart()
		w.serve()
		w.pass(10*time.Minute - time.Second)
		w.want("t2", orderqueue.StatusQueued, 0)
		w.pass(time.Second)
		w.wantBought("t2", 1)
	})
}

func TestAWorkerThatWakesInAnothersCheckoutWritesNothing(t *testing.T) {
	quick(t, func(w *world) {
		w.restart(func(c *trading.Config) { c.Now = time.Now })
		w.shop.Edit(tea, func(p *tradingtest.Product) { p.Payment = trading.PaymentByWorker })
		other, writes := w.newMachine("w2"), 0
		other.inject(fault{Op: tradingtest.OpConfirm, Delay: time.Minute})
		w.inject(fault{Op: tradingtest.OpSubmit, After: true, Do: func() {
			w.jump(time.Hour)
			w.force("t1", orderqueue.DecisionAbandon)
			w.submit("t2", coffee)
			other.serve()
			writes = len(w.shop.Writes())
		}})
		w.submit("t1", tea)
		w.once()
		w.wantCart(coffee)
		w.wantEqual("writes", len(w.shop.Writes()), writes)
		w.pass(time.Minute)
		w.wantBought("t2", 1)
		w.wantEqual("payments", w.shop.Payments(), 0)
	})
}

func TestNoPaymentIsMadeForATaskThatTheGatewayNoLongerHas(t *testing.T) {
	quick(t, func(w *world) {
		w.shop.Edit(tea, func(p *tradingtest.Product) { p.Payment = trading.PaymentByWorker })
		w.inject(fault{Op: tradingtest.OpSubmit, Do: func() {
			w.inject(fault{Op: tradingtest.OpRenew, Err: orderqueue.ErrTaskNotFound})
		}})
		w.submit("t1", tea)
		w.once()
		w.wantShop(1, 1)
		w.wantEqual("payments", w.shop.Payments(), 0)
	})
}
