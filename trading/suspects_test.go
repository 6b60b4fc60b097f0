package trading_test

import (
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

func (w *world) hide(number string) {
	w.shop.EditSale(number, func(s *tradingtest.Sale) { s.Hidden = true })
}

func TestAnotherTasksCancelledOrderThatComesAliveIsASuspect(t *testing.T) {
	withQuirks(t, quirks{}, func(w *world) {
		w.submit("t1", tea)
		w.once()
		number := w.newOrders()[0]
		w.shop.SetState(number, orderqueue.StateCancelled)
		w.submit("t2", tea)
		w.crashAt(beforeThePress)
		w.shop.SetState(number, orderqueue.StatePaid)
		w.settle()
		w.wantText(w.wantSuspects("t2", number).Detail, "another task had it")
	})
}

func TestAnOrderThatWasLiveInTheBaselineIsNeverAdopted(t *testing.T) {
	withQuirks(t, quirks{Dates: tradingtest.DatesNone}, func(w *world) {
		number := w.shop.OrderByHand(trading.Line{ItemURL: tea})
		w.submit("t1", tea)
		w.crashAt(beforeThePress)
		w.shop.SetTotal(number, 900)
		w.settle()
		w.wantText(w.wantSuspects("t1", number).Detail, "listed before the press")
	})
}

func TestASuspectThatDropsOutOfTheListStaysOne(t *testing.T) {
	withQuirks(t, quirks{ClockAhead: time.Hour}, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		w.settle()
		w.hide(w.newOrders()[0])
		w.settle()
		w.wantText(w.wantSuspects("t1", w.newOrders()...).Detail, "no longer lists")
		w.force("t1", orderqueue.DecisionNotOrdered)
		w.once()
		w.wantBought("t1", oldOrders+1)
	})
}

func TestADonePageOutlastsAGatewayThatLosesTheTask(t *testing.T) {
	withQuirks(t, quirks{NeverLists: true}, func(w *world) {
		w.shop.Edit(tea, func(p *tradingtest.Product) { p.HideOrderNumber = true })
		w.submit("t1", tea)
		w.once()
		w.queue = w.newQueue()
		w.restart(func(c *trading.Config) { c.Gateway = w.queue })
		w.settle()
		w.submit("t1", tea)
		w.settle()
		if task := w.wantSuspects("t1"); !task.Accepted || !task.MayHaveSubmitted {
			t.Errorf("accepted is %t, and may_have_submitted %t", task.Accepted, task.MayHaveSubmitted)
		}
		w.wantEqual("presses", w.shop.Presses(), 1)
	})
}

func TestAReleaseRightAfterAReopenIsNotLost(t *testing.T) {
	withQuirks(t, quirks{}, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(beforeThePress)
		w.settle()
		w.must(w.decide("t1", orderqueue.Resolution{Decision: orderqueue.DecisionOrdered, SiteOrderID: "mistyped"}))
		w.settle()
		w.resolve("t1", orderqueue.DecisionReopen)
		w.force("t1", orderqueue.DecisionNotOrdered)
		w.settle()
		w.wantBought("t1", oldOrders)
	})
}

func TestAHistoryThatHasLostTheBaselineNeedsASecondDecision(t *testing.T) {
	withQuirks(t, quirks{}, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(beforeThePress)
		w.settle()
		for _, sale := range w.shop.Ledger() {
			w.hide(sale.Number)
		}
		w.resolve("t1", orderqueue.DecisionNotOrdered)
		w.settle()
		w.wantDoubt("t1", "none of the orders")
		w.resolve("t1", orderqueue.DecisionRetry)
		w.settle()
		w.wantBought("t1", oldOrders)
	})
}

func TestALineThatAnAdoptedOrderTookIsNoLongerTheWorkers(t *testing.T) {
	withQuirks(t, quirks{}, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		w.once()
		w.shop.PutInCart(trading.Line{ItemURL: tea, Quantity: 1})
		w.submit("t2", coffee)
		w.once()
		w.want("t2", orderqueue.StatusNeedsHuman, orderqueue.ReasonCartMismatch)
		w.wantCart(tea)
	})
}

func TestAnOrderOfOtherGoodsThatHasNoDateIsNamedAfterAPress(t *testing.T) {
	withQuirks(t, quirks{Dates: tradingtest.DatesNone}, func(w *world) {
		w.submit("t1", tea)
		w.once()
		number := w.shop.OrderByHand(trading.Line{ItemURL: cup})
		w.settle()
		w.wantText(w.wantAlerts(orderqueue.AlertOrphanOrder, 1)[0].Message, number)
	})
}

func TestADraftThatALaterPressRevivesIsNotAdoptedByTheTaskThatMadeIt(t *testing.T) {
	withQuirks(t, quirks{Drafts: true, StaleDrafts: true}, func(w *world) {
		w.submit("t1", tea)
		w.submit("t2", coffee)
		w.crashAt(beforeThePress)
		w.crashAt(afterThePress)
		w.settle()
		w.wantText(w.wantSuspects("t1", w.newOrders()...).Detail, "task t2 could have placed it")
		w.wantSuspects("t2", w.newOrders()...)
	})
}

func TestADraftThatAnotherMachinesPressRevivesIsNotAdoptedByTheTaskThatMadeIt(t *testing.T) {
	withQuirks(t, quirks{Drafts: true, StaleDrafts: true}, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(beforeThePress)
		w.settle()
		w.must(w.shop.Remove(w.Context(), w.shop.CartLines()[0]))
		w.submit("t2", tea)
		other := w.newMachine("w2")
		other.restart(func(c *trading.Config) { c.Site, c.Shop = nil, w.shop.AsShop() })
		other.crashAt(afterThePress)
		w.settle()
		w.wantText(w.wantSuspects("t1", w.newOrders()...).Detail, "task t2 could have placed it")
	})
}

func TestADraftThatIsRevivedJustBeforeItsPageIsReadIsNotAdopted(t *testing.T) {
	withQuirks(t, quirks{Drafts: true}, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(beforeThePress)
		w.once()
		w.must(w.shop.Remove(w.Context(), w.shop.CartLines()[0]))
		other := w.newMachine("w2")
		other.restart(func(c *trading.Config) { c.Site, c.Shop = nil, w.shop.AsShop() })
		w.inject(fault{Op: tradingtest.OpOrder, Do: func() {
			w.submit("t2", tea)
			other.crashAt(afterThePress)
		}})
		w.settle()
		w.wantText(w.wantSuspects("t1", w.newOrders()...).Detail, "task t2 could have placed it")
	})
}

func TestThePartsOfASplitOrderAreNotTakenForAnotherTasksDuplicates(t *testing.T) {
	atShop(t, tradingtest.ShopConfig{Quirks: quirks{Splits: true}, ListLag: listLag}, func(w *world) {
		w.submit("t1", tea, `"quantity":2`)
		w.crashAt(afterThePress)
		w.submit("t2", tea)
		w.settle()
		w.wantSuspects("t1", w.newOrders()[:2]...)
		w.wantAlerts(orderqueue.AlertDuplicateOrder, 0)
	})
}

func TestAFurtherOrderThatASlowClockDatesBeforeTheJournalIsNamed(t *testing.T) {
	withQuirks(t, quirks{ClockAhead: -6 * time.Minute}, func(w *world) {
		w.submit("t1", tea)
		w.once()
		number := w.shop.OrderByHand(trading.Line{ItemURL: cup})
		w.settle()
		w.wantText(w.wantAlerts(orderqueue.AlertOrphanOrder, 1)[0].Message, number)
	})
}

func TestAFurtherOrderThatASlowClockDatesBeforeTheTasksOwnIsNamed(t *testing.T) {
	withQuirks(t, quirks{ClockAhead: -9 * time.Hour}, func(w *world) {
		w.once()
		w.pass(2 * time.Hour)
		w.submit("t1", tea)
		w.once()
		number := w.shop.OrderByHand(trading.Line{ItemURL: cup})
		w.shop.EditSale(number, func(s *tradingtest.Sale) { s.PlacedAt = s.PlacedAt.Add(-time.Hour) })
		w.settle()
		w.wantText(w.wantAlerts(orderqueue.AlertOrphanOrder, 1)[0].Message, number)
	})
}

func TestAFurtherOrderIsNotLeftToATaskThatWasAbandoned(t *testing.T) {
	withQuirks(t, quirks{ClockAhead: -9 * time.Hour, Resend: tradingtest.ResendOrders}, func(w *world) {
		w.submit("t1", tea)
		w.newMachine("w2").crashAt(beforeThePress)
		w.must(w.shop.Remove(w.Context(), w.shop.CartLines()[0]))
		w.pass(leaseTTL + time.Minute)
		w.force("t1", orderqueue.DecisionAbandon)
		w.submit("t2", tea)
		w.settle()
		w.wantText(w.wantAlerts(orderqueue.AlertOrphanOrder, 1)[0].Message, w.newOrders()[0])
	})
}

func TestAnOrderWithoutADateIsNamedThoughTwoReleasedTasksCouldHavePlacedIt(t *testing.T) {
	withQuirks(t, quirks{Dates: tradingtest.DatesNone}, func(w *world) {
		for _, id := range []string{"t1", "t2"} {
			w.submit(id, tea)
			w.crashAt(beforeThePress)
			w.settle()
			w.force(id, orderqueue.DecisionNotOrdered)
			w.once()
		}
		number := w.shop.OrderByHand(trading.Line{ItemURL: tea})
		w.settle()
		w.wantText(w.wantAlerts(orderqueue.AlertOrphanOrder, 1)[0].Message, "Order "+number+" belongs to no task")
	})
}

// Each report raises the revision, and so refuses the decision that a person is typing.
func TestAWorkerDoesNotRepeatSuspectsThatTheGatewayHas(t *testing.T) {
	withQuirks(t, quirks{ClockAhead: time.Hour}, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		w.settle()
		w.force("t1", orderqueue.DecisionAbandon)
		w.shop.OrderByHand(trading.Line{ItemURL: tea})
		w.settle()
		w.restart()
		w.settle()
		task := w.task("t1")
		w.wantEqual("suspects", len(task.SuspectOrders), 2)
		w.restart()
		w.settle()
		w.wantEqual("further revisions", int(w.task("t1").Revision-task.Revision), 0)
	})
}

func TestAnOrderThatShowsOnlyItsDayIsNamedBeforeThatDayEnds(t *testing.T) {
	withQuirks(t, quirks{Dates: tradingtest.DatesOnly}, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(beforeThePress)
		w.settle()
		w.force("t1", orderqueue.DecisionNotOrdered) // so its search goes on for two days
		w.once()
		number := w.shop.OrderByHand(trading.Line{ItemURL: cup})
		w.settle()
		w.pass(time.Hour)
		w.restart()
		w.once()
		w.wantText(w.wantAlerts(orderqueue.AlertOrphanOrder, 1)[0].Message, number)
	})
}
