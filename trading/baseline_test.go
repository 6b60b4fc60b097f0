package trading_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

func TestOlderOrdersStayOldWhenTheBaselinesOldestLeavesTheList(t *testing.T) {
	for _, dates := range []tradingtest.DatesShown{tradingtest.DatesNone, tradingtest.DatesWithTime} {
		for _, crash := range []fault{beforeThePress, afterThePress} {
			withQuirks(t, quirks{Dates: dates}, func(w *world) {
				w.submit("t1", tea)
				w.crashAt(crash)
				w.hide(w.shop.Ledger()[1].Number) // the last row of the first page
				w.settle()
				if w.shop.Presses() == 0 {
					w.wantDoubt("t1", "resolve the task as not_ordered")
				} else {
					w.wantBought("t1", oldOrders)
				}
			})
		}
	}
}

func TestAnOlderOrderIsNoDuplicateWhenTheBaselinesOldestLeavesTheList(t *testing.T) {
	withQuirks(t, quirks{Dates: tradingtest.DatesNone}, func(w *world) {
		w.submit("t1", tea)
		w.once()
		w.hide(w.shop.Ledger()[1].Number)
		w.settle()
		w.wantAlerts(orderqueue.AlertDuplicateOrder, 0)
	})
}

func TestALongHistoryNeedNotBeReadToItsEndWhenTheBaselinesOldestHasGone(t *testing.T) {
	withQuirks(t, quirks{}, func(w *world) {
		for range beyondOneReading {
			w.shop.OrderByHand(trading.Line{ItemURL: coffee})
		}
		w.pass(time.Hour)
		old := len(w.shop.Ledger())
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		w.hide(w.shop.Ledger()[old-3].Number)
		w.settle()
		w.wantBought("t1", old)
	})
}

// beyondOneReading is more orders than 40 pages of 3 hold.
const beyondOneReading = 125

func TestATaskWhoseBaselineIsOutOfReachSaysWhatToDo(t *testing.T) {
	withQuirks(t, quirks{}, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(beforeThePress)
		w.settle()
		for i := range beyondOneReading {
			w.submit(fmt.Sprint("c", i), coffee)
		}
		w.settle()
		w.resolve("t1", orderqueue.DecisionNotOrdered)
		w.settle()
		w.wantDoubt("t1", "abandon it and submit a new one")
		w.resolve("t1", orderqueue.DecisionAbandon)
		w.wantShop(beyondOneReading, oldOrders+beyondOneReading)
	})
}

func TestADonePageIsDoubtForGoodWhenItNamesADraftThatSeemedLive(t *testing.T) {
	withQuirks(t, quirks{Drafts: true, States: tradingtest.StatesNone, NoTotals: true}, func(w *world) {
		number := w.shop.LeaveDraft(trading.Line{ItemURL: tea})
		w.pass(time.Hour)
		w.submit("t1", tea)
		w.settle()
		w.wantText(w.wantSuspects("t1").Detail, number)
		w.wantShop(1, oldOrders+1)
	})
}

func TestAnOrderThatIsStillShownAsItsDraftIsNotTakenForCancelled(t *testing.T) {
	atShop(t, tradingtest.ShopConfig{Quirks: quirks{Drafts: true}, Payment: trading.PaymentByWorker}, func(w *world) {
		show := func(state orderqueue.State) { w.shop.SetState(w.newOrders()[0], state) }
		w.submit("t1", tea)
		w.inject(fault{Op: tradingtest.OpPay, After: true, Do: func() { show(orderqueue.StateCancelled) }})
		w.once()
		w.pass(listLag)
		w.once()
		show(orderqueue.StateShipped)
		w.settle()
		if state := w.wantBought("t1", oldOrders).KnownState; state != orderqueue.StateShipped {
			t.Errorf("the known state is %s, and the order has shipped", state)
		}
		w.wantAlerts(orderqueue.AlertOrderDrift, 0)
	})
}

func TestTheCancellationOfAnOrderThatWasSeenLiveIsReportedAtOnce(t *testing.T) {
	withQuirks(t, quirks{Drafts: true}, func(w *world) {
		w.submit("t1", tea)
		w.once()
		number := w.newOrders()[0]
		w.pass(listLag)
		w.must(w.worker.Look(w.Context(), number))
		w.shop.SetState(number, orderqueue.StateCancelled)
		w.must(w.worker.Look(w.Context(), number))
		w.once()
		w.wantState("t1", orderqueue.StateCancelled)
	})
}

func TestAnOlderOrderIsNoDuplicateWhenTheHistoryBreaksOffBelowWhatIsLeftOfTheBaseline(t *testing.T) {
	withQuirks(t, quirks{Dates: tradingtest.DatesNone}, func(w *world) {
		for range oldOrders {
			w.shop.OrderByHand(trading.Line{ItemURL: tea})
		}
		w.submit("t1", tea)
		w.once()
		w.hide(w.shop.Ledger()[2*oldOrders-3].Number)
		w.hide(w.shop.Ledger()[2*oldOrders-2].Number)
		w.shop.CutHistory(1)
		w.settle()
		w.wantAlerts(orderqueue.AlertDuplicateOrder, 0)
	})
}

func TestOrdersOfOneInstantDoNotShowThatTheNewestIsFirst(t *testing.T) {
	shop := tradingtest.ShopConfig{Quirks: quirks{OldestFirst: true}, Payment: trading.PaymentAtSubmit, ListLag: listLag}
	atShop(t, shop, func(w *world) {
		firstPage := w.shop.Ledger()[:3]
		for _, sale := range firstPage {
			w.shop.EditSale(sale.Number, func(s *tradingtest.Sale) { s.PlacedAt = firstPage[0].PlacedAt })
		}
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		w.settle()
		w.wantBought("t1", oldOrders)
	})
}
