package trading_test

import (
	"slices"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// These tests restart a worker with other settings, another version, or a new gateway or disk.

func TestADryRunDoesNotAnswerALiveTaskWithItsID(t *testing.T) {
	withQuirks(t, quirks{}, func(w *world) {
		w.request(orderqueue.Request{ID: "t1", Mode: orderqueue.ModeDryRun, Intent: []byte(`{"item_url":"` + tea + `"}`)})
		w.once()
		w.queue = w.newQueue()
		w.restart(func(c *trading.Config) { c.Gateway = w.queue })
		w.submit("t1", tea)
		w.settle()
		w.wantBought("t1", oldOrders)
		w.wantShop(1, oldOrders+1)
	})
}

func TestAnOrderIsNoSuccessForATaskOfOtherGoodsWithItsID(t *testing.T) {
	withQuirks(t, quirks{}, func(w *world) {
		w.submit("t1", tea)
		w.once()
		w.pass(time.Minute)
		w.queue = w.newQueue()
		w.restart(func(c *trading.Config) { c.Gateway = w.queue })
		w.submit("t1", coffee)
		w.settle()
		w.wantText(w.want("t1", orderqueue.StatusNeedsHuman, 0).Detail, "an earlier task with this id")
		w.wantShop(1, oldOrders+1)
	})
}

func TestAWorkerThatIsRestartedForDryRunsResumesNoPayment(t *testing.T) {
	atShop(t, tradingtest.ShopConfig{Payer: true, Payment: trading.PaymentByWorker}, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(fault{Op: tradingtest.OpCommit, If: commitOf("payment-marker")})
		w.restart(func(c *trading.Config) { c.Mode = orderqueue.ModeDryRun })
		w.once()
		w.wantEqual("payments", w.shop.Payments(), 0)
		w.wantText(w.want("t1", orderqueue.StatusNeedsHuman, 0).Detail, "a person must pay")
	})
}

func TestAMachineWithoutTheJournalWarnsOfAPaymentThatMayBeUnderWay(t *testing.T) {
	atShop(t, tradingtest.ShopConfig{Payer: true, Payment: trading.PaymentByWorker}, func(w *world) {
		w.submit("t1", tea)
		w.inject(fault{Op: tradingtest.OpPay, After: true, Delay: time.Second, Crash: true, Do: func() {
			w.shop.SetState(w.newOrders()[0], orderqueue.StateAwaitingPayment) // the shop is slow to show it
		}})
		_ = w.worker.Run(w.process.Context())
		w.restart(newDisk)
		w.pass(leaseTTL + time.Minute)
		w.once()
		w.wantEqual("payments", w.shop.Payments(), 1)
		w.wantText(w.task("t1").Detail, "check before paying")
	})
}

func TestADonePageInAnOlderJournalIsDoubtForGood(t *testing.T) {
	withQuirks(t, quirks{NeverLists: true}, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		entry, _, err := w.cfg.Journal.Entry(w.Context(), "t1")
		w.must(err)
		m := entry.Markers[0] // as version 0.1.0 leaves it after a "done" page without a number
		entry.Markers[0] = trading.Marker{
			At: m.At, ClaimID: m.ClaimID, LeaseCount: m.LeaseCount, TotalYen: m.TotalYen,
			Baseline: true, Listed: m.Listed, GrantedAt: m.GrantedAt, Paid: true,
		}
		w.must(w.cfg.Journal.Commit(w.Context(), trading.Change{Entries: []trading.Entry{entry}}))
		w.settle()
		w.wantText(w.wantSuspects("t1").Detail, "took the order")
	})
}

func TestAPressWithoutABaselineFindsItsOrderWhenTheTaskIsSubmittedAgainDaysLater(t *testing.T) {
	withQuirks(t, quirks{}, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		entry, _, err := w.cfg.Journal.Entry(w.Context(), "t1")
		w.must(err)
		entry.Markers[0].Before = nil // as version 0.1.0 leaves it
		w.must(w.cfg.Journal.Commit(w.Context(), trading.Change{Entries: []trading.Entry{entry}}))
		w.pass(72 * time.Hour)
		w.queue = w.newQueue()
		w.submit("t1", tea)
		w.restart(func(c *trading.Config) { c.Gateway = w.queue })
		w.settle()
		task := w.task("t1")
		if number := w.newOrders()[0]; task.SiteOrderID != number && !slices.Contains(task.SuspectOrders, number) {
			t.Errorf("the task does not name order %s: %+v", number, task)
		}
		w.wantShop(1, oldOrders+1)
	})
}
