package trading_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

func TestAnOlderOrderOfTheSameItemIsNotAdopted(t *testing.T) {
	for name, c := range map[string]struct{ lag, age time.Duration }{
		"outside the window":      {listLag, 6 * time.Minute},
		"listed before the press": {0, time.Second},
		"not listed until later":  {listLag, 2 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, tradingtest.ShopConfig{ListLag: c.lag}, func(w *world) {
				w.shop.OrderByHand(trading.Line{ItemURL: tea})
				w.pass(c.age)
				w.submit("t1", tea)
				w.crashAt(beforeThePress)
				w.serve()
				w.pass(time.Hour)
				w.wantDoubt("t1", "")
				w.wantShop(0, 1)
			})
		})
	}
}

func TestAnotherTasksOrderIsNotAdopted(t *testing.T) {
	quick(t, func(w *world) {
		w.submit("t1", tea)
		w.once()
		w.submit("t2", tea)
		other := w.newMachine("w2")
		other.crashAt(beforeMarker)
		other.once()
		w.wantBought("t1", 0)
		w.wantBought("t2", 1)
		w.wantShop(2, 2)
	})
}

func TestAnOrderPlacedWhileTheSearchRunsIsNotAdopted(t *testing.T) {
	quick(t, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(beforeThePress)
		w.once()
		w.shop.PersonLeaves()
		w.must(w.shop.Remove(w.Context(), w.shop.CartLines()[0]))
		w.pass(time.Minute)

		// After the worker has synced, and just before it reads the site.
		w.inject(fault{Op: tradingtest.OpOrders, Do: func() {
			w.submit("t2", tea)
			w.newMachine("w2").crashAt(afterThePress)
		}})
		w.once()
		w.wantDoubt("t1", "task t2 could have placed it")
		w.wantShop(1, 1)
	})
}

func TestOneOrderBetweenTwoTasksInDoubtGoesToNeitherUntilAPersonSays(t *testing.T) {
	lagging(t, func(w *world) {
		w.submit("t1", tea)
		w.submit("t2", tea)
		w.crashAt(afterThePress)
		w.crashAt(afterThePress)
		w.serve()
		w.pass(20 * time.Minute)
		w.wantDoubt("t1", "several orders match")
		w.wantDoubt("t2", "several orders match")

		w.must(w.decide("t1", orderqueue.Resolution{Decision: orderqueue.DecisionOrdered, SiteOrderID: w.shop.Ledger()[0].Number}))
		w.pass(time.Hour)
		w.wantBought("t2", 1)
		w.wantAlerts(orderqueue.AlertDuplicateOrder, 0)
	})
}

func TestAResentSubmitRaisesDuplicateOrderOnce(t *testing.T) {
	lagging(t, func(w *world) {
		w.inject(fault{Op: tradingtest.OpSubmit, Repeat: true})
		w.submit("t1", tea)
		w.serve()
		w.pass(3 * time.Hour)
		w.wantShop(2, 2)
		w.wantEqual("further orders", len(w.task("t1").OtherOrderIDs), 1)
		w.wantAlerts(orderqueue.AlertDuplicateOrder, 1)
		w.wantAlerts(orderqueue.AlertOrphanOrder, 0)
	})
}

func TestManyTasksForOneItemAreNoDuplicates(t *testing.T) {
	lagging(t, func(w *world) {
		for i := range 12 {
			w.submit(fmt.Sprint("t", i), tea)
		}
		w.inject(fault{Op: tradingtest.OpSubmit, Skip: 5, After: true, Err: errBadGateway})
		w.serve()
		w.pass(3 * time.Hour)
		for i := range 12 {
			w.wantBought(fmt.Sprint("t", i), i)
		}
		w.wantAlerts(orderqueue.AlertDuplicateOrder, 0)
		w.wantAlerts(orderqueue.AlertOrphanOrder, 0)
	})
}

func TestARestoredGatewayIsToldOfTheOrdersThatItForgot(t *testing.T) {
	quick(t, func(w *world) {
		w.submit("t1", tea)
		w.once()
		w.queue = w.newQueue()
		w.request(orderqueue.Request{ID: "t1", Account: "main", Intent: fmt.Appendf(nil, `{"item_url":%q}`, tea)})
		w.must(w.queue.MarkRestored(w.Context()))
		w.restart(func(c *trading.Config) { c.Gateway = w.queue })
		reports := w.count(tradingtest.OpReport)
		w.serve()
		w.pass(time.Hour)
		w.wantBought("t1", 0)
		w.wantShop(1, 1)
		w.wantEqual("reports", int(reports.Load()), 1)
	})
}

func TestARestoredGatewayDoesNotTakeADuplicateForTheTasksOwnOrder(t *testing.T) {
	lagging(t, func(w *world) {
		w.inject(fault{Op: tradingtest.OpSubmit, Repeat: true})
		w.submit("t1", tea)
		w.once()
		own := w.task("t1").SiteOrderID
		w.queue = w.newQueue() // from before the lease, so that no sync lists the task
		w.submit("t1", tea)
		w.must(w.queue.MarkRestored(w.Context()))
		w.pass(listLag)
		w.restart(func(c *trading.Config) { c.Gateway = w.queue })
		w.serve()
		w.pass(time.Hour)
		w.wantText(w.task("t1").SiteOrderID, own)
		w.wantEqual("further orders", len(w.task("t1").OtherOrderIDs), 1)
	})
}

func TestAGatewayThatNoLongerListsATaskIsToldOfItsOrderOnce(t *testing.T) {
	quick(t, func(w *world) {
		number := w.bought("t1", tea)
		w.queue = w.newQueue() // from before the lease, when the task had no account yet
		w.submit("t1", tea)
		w.must(w.queue.MarkRestored(w.Context()))
		w.restart(func(c *trading.Config) { c.Gateway = w.queue })
		w.serve()
		w.pass(time.Hour)
		w.wantText(w.task("t1").SiteOrderID, number)
		reports := w.count(tradingtest.OpReport)
		w.pass(time.Hour)
		w.wantEqual("further reports", int(reports.Load()), 0)
	})
}

func TestAnOrderThatNoPressCouldHavePlacedIsNotAdoptedAfterARestoreEither(t *testing.T) {
	quick(t, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(fault{Op: tradingtest.OpOpen})
		number := w.shop.OrderByHand(trading.Line{ItemURL: tea})
		w.once()
		w.must(w.queue.MarkRestored(w.Context()))
		w.serve()
		w.pass(time.Hour)
		if task := w.task("t1"); task.Status != orderqueue.StatusNeedsHuman || task.SiteOrderID == number {
			t.Errorf("the task is %s with order %q", task.Status, task.SiteOrderID)
		}
	})
}

func TestAHistoryWithoutDatesIsAccountedForByItsBaseline(t *testing.T) {
	quick(t, func(w *world) {
		w.restart(func(c *trading.Config) { c.Site = undated{w.shop} })
		w.shop.OrderByHand(trading.Line{ItemURL: tea})
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		w.once()
		w.wantBought("t1", 1)
		w.wantShop(1, 2)
	})
}

func TestAMatchIsNotAdoptedWhileTheGatewayCannotSayWhoseItIs(t *testing.T) {
	quick(t, func(w *world) {
		w.once()
		w.inject(fault{Op: tradingtest.OpSubmit, After: true, Err: errBadGateway}, fault{Op: tradingtest.OpWorkerTasks, Err: tradingtest.ErrDropped, Times: 2})
		w.submit("t1", tea)
		for range 2 {
			w.troubled()
			w.wantDoubt("t1", "cannot be told yet")
			w.pass(time.Minute)
		}
		w.once()
		w.wantBought("t1", 0)
	})
}

func TestAnOrderThatIsListedLongAfterItsReleaseRaisesDuplicateOrder(t *testing.T) {
	quick(t, func(w *world) {
		w.restart(func(c *trading.Config) { c.Site = holdingBack{w.shop, "order-1", w.now().Add(3 * time.Hour)} })
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		w.serve()
		w.pass(settle)
		w.resolve("t1", orderqueue.DecisionNotOrdered)
		w.pass(4 * time.Hour)
		w.wantEqual("further orders", len(w.wantBought("t1", 1).OtherOrderIDs), 1)
		w.wantAlerts(orderqueue.AlertDuplicateOrder, 1)
	})
}

// anotherMachinePresses leaves w1 with a marker that got no permit. An hour later
// w2 gets the permit, presses, and is lost. The shop takes its order after the delay.
func (w *world) anotherMachinePresses(delay time.Duration) {
	w.submit("t1", tea)
	w.crashAt(fault{Op: tradingtest.OpPermit})
	w.pass(2 * leaseTTL)
	w.once()
	w.must(w.shop.Remove(w.Context(), w.shop.CartLines()[0]))
	w.pass(time.Hour)
	w.resolve("t1", orderqueue.DecisionRetry)
	w.newMachine("w2").crashAt(beforeThePress)
	w.pass(delay)
	w.shop.OrderByHand(trading.Line{ItemURL: tea})
	w.pass(leaseTTL)
}

func TestAMarkerThatGotNoPermitDoesNotStandForAnotherMachinesPress(t *testing.T) {
	quick(t, func(w *world) {
		w.anotherMachinePresses(20 * time.Minute)
		w.serve()
		w.pass(time.Hour)
		w.wantBought("t1", 0)
	})
}

func TestAMarkerThatGotNoPermitDoesNotStandForAReleasedPress(t *testing.T) {
	quick(t, func(w *world) {
		w.anotherMachinePresses(0)
		w.force("t1", orderqueue.DecisionNotOrdered)
		w.once()
		w.wantShop(0, 1)
		w.wantDoubt("t1", w.shop.Ledger()[0].Number)
	})
}

func TestAMatchStillStopsTheNextRoundIfThePersonDecidedBeforeTheyWereAsked(t *testing.T) {
	for name, arrives := range map[string]bool{"the question arrives after the decision": true, "it is still on its way": false} {
		t.Run(name, func(t *testing.T) {
			quick(t, func(w *world) {
				w.submit("t1", tea)
				w.crashAt(fault{Op: tradingtest.OpOpen})
				number := w.shop.OrderByHand(trading.Line{ItemURL: tea})
				w.inject(fault{Op: tradingtest.OpReport, Err: tradingtest.ErrDropped, Times: tradingtest.Always})
				w.troubled()
				w.pass(2 * leaseTTL)
				w.resolve("t1", orderqueue.DecisionRetry)
				if !arrives {
					w.troubled()
				}
				w.process.Heal()
				w.once()
				w.wantShop(0, 1)
				w.wantDoubt("t1", number)

				w.resolve("t1", orderqueue.DecisionRetry)
				w.once()
				w.wantBought("t1", 1)
			})
		})
	}
}

func TestARestoredGatewayThatHearsOfADuplicateFirstLearnsTheAmount(t *testing.T) {
	lagging(t, func(w *world) {
		request := orderqueue.Request{ID: "t1", Account: "main", Intent: []byte(`{"item_url":"` + tea + `"}`)}
		gateway := &struct{ trading.Gateway }{w.queue}
		w.restart(func(c *trading.Config) { c.Gateway, c.SyncEvery = gateway, time.Hour })
		w.inject(fault{Op: tradingtest.OpSubmit, Repeat: true})
		w.request(request)
		w.once()
		payable := w.task("t1").Payable
		w.queue = w.newQueue()
		w.request(request)
		w.must(w.queue.MarkRestored(w.Context()))
		gateway.Gateway = w.queue
		w.serve()
		w.pass(3 * time.Hour)
		w.wantEqual("further orders", len(w.task("t1").OtherOrderIDs), 1)
		w.wantEqual("payable", int(w.task("t1").Payable.Minor), int(payable.Minor))
	})
}
