package trading_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// bought buys one order, and returns its number.
func (w *world) bought(id, item string) string {
	w.Helper()
	w.submit(id, item)
	w.once()
	return w.task(id).SiteOrderID
}

func (w *world) wantState(id string, state orderqueue.State) {
	w.Helper()
	if got := w.task(id).KnownState; got != state {
		w.Fatalf("the order of task %s is %s, want %s", id, got, state)
	}
}

func (w *world) job(name string) trading.Routine {
	jobs := w.status().Jobs
	return jobs[slices.IndexFunc(jobs, func(job trading.Routine) bool { return job.Name == name })]
}

func TestAnOrderIsFollowedToDeliveryWithEvidenceAndThenLeftAlone(t *testing.T) {
	quick(t, func(w *world) {
		number := w.bought("t1", tea)
		w.serve()
		for _, state := range []orderqueue.State{orderqueue.StateShipped, orderqueue.StateDelivered} {
			w.shop.SetState(number, state)
			w.pass(time.Hour)
			w.wantState("t1", state)
		}
		w.wantText(w.wantBought("t1", 0).EvidenceRef, "06-order-status")
		w.wantEqual("open entries", len(w.status().Open), 0)
		w.wantAlerts("", 0)
	})
}

func TestTheMonitorSlowsDownAsAnOrderAgesAndARestartKeepsItsSchedule(t *testing.T) {
	quick(t, func(w *world) {
		w.restart(func(c *trading.Config) { c.SpotCheckEvery = trading.Off })
		w.bought("t1", tea)
		for _, span := range []struct {
			length time.Duration
			looks  int
		}{{30 * time.Minute, 6}, {23*time.Hour + 30*time.Minute, 47}, {24 * time.Hour, 12}} {
			looks := 0
			for range span.length / (5 * time.Minute) {
				w.pass(5 * time.Minute)
				w.restart()
				n := w.count(tradingtest.OpOrder)
				w.once()
				looks += int(n.Load())
			}
			w.wantEqual(fmt.Sprint("looks in ", span.length), looks, span.looks)
		}
	})
}

func TestOneListReadServesManyOpenOrders(t *testing.T) {
	quick(t, func(w *world) {
		w.submitMany(9)
		w.once()
		w.pass(settle)
		w.once()
		for _, sale := range w.shop.Ledger() {
			w.shop.SetState(sale.Number, orderqueue.StateShipped)
		}
		n := w.count(reads...)
		w.pass(5 * time.Minute)
		w.once()
		w.wantState("t0", orderqueue.StateShipped)
		w.wantEqual("reads", int(n.Load()), 1)
	})
}

func TestLookReportsAChangeAtOnce(t *testing.T) {
	quick(t, func(w *world) {
		number := w.bought("t1", tea)
		w.serve()
		w.shop.SetState(number, orderqueue.StateShipped)
		w.must(w.worker.Look(w.Context(), number))
		w.pass(0)
		w.wantState("t1", orderqueue.StateShipped)
	})
}

func TestAReplacementMachinePicksUpTheAccountsOpenOrders(t *testing.T) {
	quick(t, func(w *world) {
		w.shop.Edit(tea, func(p *tradingtest.Product) { p.Payment = trading.PaymentByPerson })
		number := w.bought("t1", tea)
		w.pass(time.Second)
		w.newMachine("replacement").serve()
		w.shop.SetState(number, orderqueue.StateShipped)
		w.pass(10 * time.Minute)
		w.wantBought("t1", 0)
		w.wantState("t1", orderqueue.StateShipped)
		w.wantAlerts(orderqueue.AlertReportParked, 0)
	})
}

func TestPaymentDueIsRaisedADayBeforeAndAgainWhenItHasPassed(t *testing.T) {
	quick(t, func(w *world) {
		w.shop.Edit(tea, func(p *tradingtest.Product) { p.Payment, p.PayWithin = trading.PaymentByPerson, 72*time.Hour })
		unpaid, paid := w.bought("unpaid", tea), w.bought("paid", tea)
		w.shop.SetState(paid, orderqueue.StatePaid)
		for _, step := range []struct{ hours, alerts int }{{47, 0}, {1, 1}, {23, 1}, {1, 2}, {24, 2}} {
			w.pass(time.Duration(step.hours) * time.Hour)
			w.restart()
			w.once()
			for _, alert := range w.wantAlerts(orderqueue.AlertPaymentDue, step.alerts) {
				w.wantText(alert.Message, unpaid)
			}
		}
	})
}

func TestTheSpotCheckRaisesDriftOnceForAChangedAmountAndForACancellation(t *testing.T) {
	quick(t, func(w *world) {
		changed, cancelled := w.bought("changed", tea), w.bought("cancelled", coffee)
		w.shop.SetState(changed, orderqueue.StateDelivered)
		w.shop.SetState(cancelled, orderqueue.StateDelivered)
		w.serve()
		w.pass(time.Hour)
		w.wantEqual("open entries", len(w.status().Open), 0)

		w.shop.SetTotal(changed, 1200)
		w.shop.SetState(cancelled, orderqueue.StateCancelled)
		w.pass(7 * time.Hour)
		w.wantAlerts(orderqueue.AlertOrderDrift, 2)
		w.wantEqual("payable", int(*w.task("changed").PayableYen), 1200)
		w.wantState("cancelled", orderqueue.StateCancelled)
	})
}

func TestAnUnreadablePageIsNoDriftAndShowsInTheStatus(t *testing.T) {
	quick(t, func(w *world) {
		w.bought("t1", tea)
		w.inject(fault{Op: tradingtest.OpOrder, Err: trading.ErrNotUnderstood, Times: tradingtest.Always})
		w.serve()
		w.pass(3 * time.Hour)
		w.wantAlerts("", 0)
		w.wantState("t1", orderqueue.StatePaid)
		w.wantText(w.job("spot-check").LastError, "not understood")
	})
}

func TestAPanicInAJobStopsNeitherTheJobNorTheOrders(t *testing.T) {
	quick(t, func(w *world) {
		number := w.bought("t1", tea)
		w.shop.SetState(number, orderqueue.StateShipped)
		w.inject(fault{Op: tradingtest.OpOrder, Do: func() { panic("a bug in the site") }})
		w.serve()
		w.pass(11 * time.Minute)
		w.wantText(w.job("monitor").LastError, "a bug in the site")
		w.wantState("t1", orderqueue.StateShipped)
		w.submit("t2", coffee)
		w.pass(time.Second)
		w.wantBought("t2", 1)
	})
}

func TestAnOrderByHandIsAnOrphanOnceAndAnOlderOneIsNone(t *testing.T) {
	lagging(t, func(w *world) {
		w.shop.OrderByHand(trading.Line{ItemURL: coffee})
		w.pass(time.Minute)
		w.bought("t1", tea)
		w.pass(55 * time.Minute)
		number := w.shop.OrderByHand(trading.Line{ItemURL: coffee}) // not yet listed at the next scan
		for range 4 {
			w.pass(5 * time.Minute)
			w.restart()
			w.once()
			w.pass(55 * time.Minute)
		}
		w.wantText(w.wantAlerts(orderqueue.AlertOrphanOrder, 1)[0].Subject, number)
		w.wantEqual("orphans", len(w.status().Orphans), 1)
	})
}

func TestAnOrphanNamesTheUnresolvedTaskThatItMayBelongTo(t *testing.T) {
	lagging(t, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		w.shop.OrderByHand(trading.Line{ItemURL: tea})
		w.serve()
		w.pass(2 * time.Hour)
		for _, alert := range w.wantAlerts(orderqueue.AlertOrphanOrder, 2) {
			w.wantText(alert.Message, "may belong to task t1")
		}
	})
}

func TestAnOrderThatOnlyTheGatewayKnowsIsNoOrphanHoweverManyTasksItLists(t *testing.T) {
	quick(t, func(w *world) {
		w.restart(func(c *trading.Config) { c.SyncEvery = 24 * time.Hour })
		w.once()
		other := w.newMachine("w2")
		w.submit("t1", tea)
		other.once()
		for i := range 500 { // more than a page of newer tasks
			id := fmt.Sprint("newer", i)
			w.submit(id, coffee)
			lease, err := w.queue.Lease(w.Context(), orderqueue.LeaseRequest{WorkerID: "w3", ClaimID: id, Account: "main"})
			w.must(err)
			_, err = w.queue.Report(w.Context(), orderqueue.Report{
				Claim: orderqueue.Claim{TaskID: lease.ID, WorkerID: "w3", ClaimID: id}, Outcome: orderqueue.StatusFailed,
			})
			w.must(err)
		}
		w.pass(time.Hour)
		asked := w.count(tradingtest.OpWorkerTasks)
		w.once()
		w.wantEqual("pages of tasks", int(asked.Load()), 2)
		w.wantAlerts(orderqueue.AlertOrphanOrder, 0)
	})
}

func TestACutOffListProvesNothingAboutOrphans(t *testing.T) {
	inWorld(t, tradingtest.ShopConfig{PageSize: 1}, func(w *world) {
		w.once()
		for range 2 {
			w.pass(48 * time.Hour)
			w.shop.OrderByHand(trading.Line{ItemURL: tea})
		}
		w.shop.CutHistory(1)
		w.troubled()
		w.wantAlerts(orderqueue.AlertOrphanOrder, 1)

		w.shop.CutHistory(0)
		w.pass(time.Hour)
		w.once()
		w.wantAlerts(orderqueue.AlertOrphanOrder, 2)
	})
}
