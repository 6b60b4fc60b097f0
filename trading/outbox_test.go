package trading_test

import (
	"errors"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

func TestAnAbsentGatewayDelaysReportsAndLosesNone(t *testing.T) {
	quick(t, func(w *world) {
		w.inject(fault{Op: tradingtest.OpReport, Err: tradingtest.ErrDropped, Times: tradingtest.Always})
		w.submit("t1", tea)
		stop := w.serve()
		w.pass(time.Hour)
		stop()
		w.want("t1", orderqueue.StatusStale, 0)

		w.restart()
		w.inject(fault{Op: tradingtest.OpReport, After: true, Err: tradingtest.Busy(time.Minute), Times: 2})
		w.serve()
		w.pass(3 * time.Minute)
		w.wantEqual("history rows", len(w.wantBought("t1", 0).Reports), 3)
		w.wantEqual("outbox", len(w.status().Outbox), 0)
		w.wantShop(1, 1)
	})
}

func TestOneTasksStuckReportHoldsBackNoOtherTask(t *testing.T) {
	quick(t, func(w *world) {
		first := func(c tradingtest.Call) bool { return c.TaskID == "t1" }
		w.inject(fault{Op: tradingtest.OpReport, If: first, Err: orderqueue.ErrInternal, Times: tradingtest.Always})
		w.submit("t1", tea)
		w.submit("t2", coffee)
		w.serve()
		w.pass(2 * leaseTTL)
		w.want("t1", orderqueue.StatusStale, 0)
		w.wantBought("t2", 1)
	})
}

func TestAReportForATaskThatTheGatewayLostIsParkedAndLaterOnesFlow(t *testing.T) {
	quick(t, func(w *world) {
		w.inject(fault{Op: tradingtest.OpReport, Err: tradingtest.ErrDropped, Times: tradingtest.Always})
		w.submit("t1", tea)
		w.troubled()
		w.queue = w.newQueue()
		w.restart(func(c *trading.Config) { c.Gateway = w.queue })
		w.submit("t2", coffee)
		w.once()

		w.wantBought("t2", 1)
		w.wantText(w.wantAlerts(orderqueue.AlertReportParked, 1)[0].Message, w.shop.Ledger()[0].Number)
		w.restart()
		reports := w.count(tradingtest.OpReport)
		w.once()
		w.wantEqual("reports sent again", int(reports.Load()), 0)
		w.wantText(w.status().Outbox[0].Parked, "6001")
	})
}

func TestARefusedTokenStopsLeasingAndParksNothing(t *testing.T) {
	quick(t, func(w *world) {
		w.inject(fault{Op: tradingtest.OpReport, Err: orderqueue.ErrUnauthorized, Times: tradingtest.Always})
		w.submit("t1", tea)
		w.submit("t2", coffee)
		w.serve()
		w.pass(time.Hour)
		w.want("t2", orderqueue.StatusQueued, 0)
		w.wantNotReady("token")

		w.process.Heal()
		w.pass(time.Minute)
		w.wantBought("t1", 0)
		w.wantBought("t2", 1)
	})
}

func TestNoMarkerMeansNoPress(t *testing.T) {
	for name, after := range map[string]bool{"the commit fails": false, "the commit works and says that it failed": true} {
		t.Run(name, func(t *testing.T) {
			quick(t, func(w *world) {
				w.inject(fault{Op: tradingtest.OpCommit, If: commitOf("marker"), After: after, Err: errors.New("database is locked")})
				w.submit("t1", tea)
				w.once()
				w.wantText(w.want("t1", orderqueue.StatusNeedsHuman, 0).Detail, "database is locked")
				w.wantShop(0, 0)

				w.restart()
				w.resolve("t1", orderqueue.DecisionRetry)
				w.once()
				w.wantBought("t1", 0)
			})
		})
	}
}

func TestADiskThatFillsAtThePressStillReportsTheOrderAndStopsLeasing(t *testing.T) {
	for _, op := range []tradingtest.Op{tradingtest.OpCommit, tradingtest.OpSaveEvidence} {
		t.Run(string(op), func(t *testing.T) {
			quick(t, func(w *world) {
				w.inject(fault{Op: tradingtest.OpSubmit, Do: func() {
					w.inject(fault{Op: op, Err: tradingtest.ErrDiskFull, Times: tradingtest.Always})
				}})
				w.submit("t1", tea)
				w.submit("t2", coffee)
				w.serve()
				w.pass(10 * time.Minute)
				w.wantBought("t1", 0)
				w.want("t2", orderqueue.StatusQueued, 0)
				w.wantNotReady("no space left")

				w.process.Heal()
				w.pass(time.Minute)
				w.wantBought("t2", 1)
				w.wantText(w.status().Open[0].SiteOrderID, w.shop.Ledger()[0].Number)
				w.wantEqual("outbox", len(w.status().Outbox), 0)
				w.wantEqual("steps with evidence", len(w.evidence.Steps("t1")), 4)
			})
		})
	}
}

func TestEvidenceThatCannotBeSavedStopsTheTaskBeforeThePress(t *testing.T) {
	quick(t, func(w *world) {
		w.inject(fault{Op: tradingtest.OpSaveEvidence, Skip: 2, Err: tradingtest.ErrDiskFull})
		w.submit("t1", tea)
		w.once()
		w.wantText(w.want("t1", orderqueue.StatusNeedsHuman, 0).Detail, "evidence")
		w.wantShop(0, 0)
	})
}

func TestNoPaymentIsMadeWithoutItsMarker(t *testing.T) {
	quick(t, func(w *world) {
		w.shop.Edit(tea, func(p *tradingtest.Product) { p.Payment = trading.PaymentByWorker })
		w.inject(fault{Op: tradingtest.OpCommit, If: commitOf("payment-marker"), Err: tradingtest.ErrDiskFull})
		w.submit("t1", tea)
		w.once()
		w.wantText(w.want("t1", orderqueue.StatusNeedsHuman, 0).Detail, "a person must pay")
		w.wantEqual("payments", w.shop.Payments(), 0)
	})
}
