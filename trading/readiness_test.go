package trading_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

var reads = []tradingtest.Op{tradingtest.OpReady, tradingtest.OpOrders, tradingtest.OpOrder}

func (w *world) submitMany(n int) {
	for i := range n {
		w.submit(fmt.Sprint("t", i), tradingtest.ItemURL(fmt.Sprint("item", i)))
	}
}

func (w *world) wantTasks(status orderqueue.Status, n int) {
	w.Helper()
	page, err := w.queue.List(w.Context(), orderqueue.Filter{Statuses: []orderqueue.Status{status}})
	w.must(err)
	w.wantEqual(string(status)+" tasks", page.Total, n)
}

func TestOneExpiredLoginDoesNotBurnTheQueue(t *testing.T) {
	quick(t, func(w *world) {
		w.inject(fault{Op: tradingtest.OpAdd, Do: w.shop.SignOut})
		probes := w.count(tradingtest.OpReady)
		w.submitMany(5)
		w.serve()
		w.pass(time.Hour)
		w.want("t0", orderqueue.StatusNeedsHuman, 5001)
		w.wantTasks(orderqueue.StatusQueued, 4)
		w.wantNotReady("signed out")
		w.wantText(w.status().NotReady, "signed out")
		w.wantAlerts(orderqueue.AlertWorkerOffline, 0)
		if n := probes.Load(); n > 25 {
			t.Errorf("%d probes in an hour is no back-off", n)
		}

		w.shop.SignIn()
		w.pass(5 * time.Minute)
		w.wantTasks(orderqueue.StatusSucceeded, 4)
		w.wantNotReady("")
	})
}

func TestAWorkerThatStartsBlockedLeasesNothing(t *testing.T) {
	quick(t, func(w *world) {
		w.inject(fault{Op: tradingtest.OpReady, Err: trading.ErrBlocked})
		w.submit("t1", tea)
		w.once()
		w.want("t1", orderqueue.StatusQueued, 0)
		w.wantNotReady("blocked")
	})
}

func TestThreeSiteErrorsInARowStopLeasing(t *testing.T) {
	quick(t, func(w *world) {
		w.inject(fault{Op: tradingtest.OpConfirm, Err: errBadGateway, Times: 2}, fault{Op: tradingtest.OpConfirm, Skip: 3, Err: errBadGateway, Times: 3})
		w.submitMany(8)
		w.once()
		w.wantTasks(orderqueue.StatusNeedsHuman, 5)
		w.wantTasks(orderqueue.StatusQueued, 2)
		w.wantNotReady("3 site errors in a row")

		w.pass(time.Minute)
		w.once()
		w.wantShop(3, 3)
	})
}

func TestAThrottledCheckoutWaitsAsToldAndAddsOnce(t *testing.T) {
	quick(t, func(w *world) {
		w.inject(fault{Op: tradingtest.OpConfirm, Do: func() { w.shop.Throttle(time.Minute) }})
		adds, confirms := w.count(tradingtest.OpAdd), w.count(tradingtest.OpConfirm)
		w.submit("t1", tea)
		w.once()
		w.wantBought("t1", 0)
		w.wantEqual("adds", int(adds.Load()), 1)
		w.wantEqual("confirms", int(confirms.Load()), 2)
	})
}

func TestThrottlingPastThePatienceHoldsAllReadsAcrossARestart(t *testing.T) {
	quick(t, func(w *world) {
		w.inject(fault{Op: tradingtest.OpAdd, Do: func() { w.shop.Throttle(time.Hour) }})
		w.submitMany(2)
		w.once()
		w.want("t0", orderqueue.StatusNeedsHuman, 5107)

		w.restart()
		calls := w.count(reads...)
		w.serve()
		w.pass(59 * time.Minute)
		w.wantEqual("reads", int(calls.Load()), 0)
		w.wantNotReady("throttled")
		w.pass(2 * time.Minute)
		w.wantBought("t1", 0)
	})
}

func TestAStormOf429sLosesAndDoublesNoOrder(t *testing.T) {
	lagging(t, func(w *world) {
		var (
			mu    sync.Mutex
			calls int
		)
		w.process.Plan(func(call tradingtest.Call) []fault {
			mu.Lock()
			defer mu.Unlock()
			if call.Op[:4] != "site" || call.Op == tradingtest.OpClose {
				return nil
			}
			if calls++; calls%11 != 0 && calls%29 != 0 {
				return nil
			}
			return []fault{{After: true, Err: &trading.ThrottledError{RetryAfter: 3 * time.Second}}}
		})
		w.submitMany(20)
		w.serve()
		w.pass(3 * time.Hour)
		for i := range 20 {
			w.wantBought(fmt.Sprint("t", i), i)
		}
		w.wantShop(20, 20)
	})
}

func TestReadsKeepTheirGap(t *testing.T) {
	quick(t, func(w *world) {
		w.restart(func(c *trading.Config) { c.ReadGap = 0 })
		var last time.Time
		for _, op := range reads {
			w.inject(fault{Op: op, Times: tradingtest.Always, Do: func() {
				if gap := time.Since(last); gap < time.Second {
					t.Errorf("%s came %s after another read", op, gap)
				}
				last = time.Now()
			}})
		}
		w.submitMany(5)
		w.serve()
		w.pass(time.Hour)
		w.wantShop(5, 5)
	})
}

func TestNoReadOverlapsACheckout(t *testing.T) {
	quick(t, func(w *world) {
		w.restart(func(c *trading.Config) { c.MonitorEvery = 7 * time.Second })
		w.inject(fault{Op: tradingtest.OpConfirm, Delay: time.Minute, Times: tradingtest.Always})
		for _, op := range reads {
			w.inject(fault{Op: op, Times: tradingtest.Always, Do: func() { w.wantEqual("open pages during a read", w.shop.OpenPages(), 0) }})
		}
		w.submitMany(3)
		w.serve()
		w.pass(5 * time.Minute)
		w.wantShop(3, 3)
	})
}

func TestJobsAndQueriesLeaveRecoverySomeOfTheQuota(t *testing.T) {
	lagging(t, func(w *world) {
		w.restart(func(c *trading.Config) { c.DailyReads, c.MonitorEvery = 300, time.Second })
		w.submit("t1", tea)
		w.once()
		for range 400 {
			w.pass(6 * time.Second)
			w.troubled()
		}
		if used := w.status().Reads.Background; used < 90 || used > 180 {
			t.Fatalf("the jobs made %d of 300 reads", used)
		}
		for w.worker.Look(w.Context(), "order-1") == nil {
			if w.status().Reads.Total > 270 {
				t.Fatal("queries used the reserve")
			}
		}

		w.submit("t2", coffee)
		w.crashAt(afterThePress)
		w.pass(listLag)
		w.troubled()
		w.wantBought("t2", 1)
		w.wantEqual("reads counted across the restart", w.status().Reads.Total/10, 27)
	})
}

func TestAWorkerAtItsDailyLimitLeavesTasksToAnotherAccountUntilMidnightInJapan(t *testing.T) {
	quick(t, func(w *world) {
		w.restart(func(c *trading.Config) { c.DailyMaxTotalYen = 2000 })
		w.submitMany(3)
		w.once()
		w.restart()
		w.once()
		w.wantShop(2, 2)
		w.wantNotReady("daily limit")

		other := w.newMachine("w2")
		other.restart(func(c *trading.Config) {
			c.Account, c.Site = "second", tradingtest.NewShop(tradingtest.ShopConfig{OrderPrefix: "second"})
		})
		other.once()
		w.wantText(w.want("t2", orderqueue.StatusSucceeded, 0).Account, "second")

		w.submit("t3", tea)
		w.pass(15*time.Hour - time.Second) // the test began at 09:00 in Japan
		w.once()
		w.want("t3", orderqueue.StatusQueued, 0)
		w.pass(time.Second)
		w.once()
		w.wantBought("t3", 2)
	})
}

func TestAnOrderPastTheDailyLimitNeedsAHumanAndTheRestOfTheQueueWaits(t *testing.T) {
	quick(t, func(w *world) {
		w.restart(func(c *trading.Config) { c.DailyMaxTotalYen = 1500 })
		w.shop.Edit(tea, func(p *tradingtest.Product) { p.PriceYen = 1501 })
		w.submit("never-fits", tea)
		w.submitMany(4)
		w.once()
		w.want("never-fits", orderqueue.StatusNeedsHuman, 5106)
		w.want("t1", orderqueue.StatusNeedsHuman, 5106)
		w.wantTasks(orderqueue.StatusQueued, 2)
		w.wantShop(1, 1)
	})
}

func TestTheDailyLimitCountsDoubtUntilAPersonClearsIt(t *testing.T) {
	quick(t, func(w *world) {
		w.restart(func(c *trading.Config) { c.DailyMaxTotalYen = 1000 })
		w.submitMany(2)
		w.crashAt(beforeThePress)
		w.serve()
		w.pass(time.Hour)
		w.want("t1", orderqueue.StatusQueued, 0)
		w.resolve("t0", orderqueue.DecisionNotOrdered)
		w.pass(6 * time.Minute)
		w.wantBought("t0", 0)
		w.want("t1", orderqueue.StatusQueued, 0)
	})
}

func TestTheDailyLimitStillCountsAPressWhenAPersonNamesACheaperOrder(t *testing.T) {
	lagging(t, func(w *world) {
		w.restart(func(c *trading.Config) { c.DailyMaxTotalYen = 1000 })
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		w.once()
		w.must(w.decide("t1", orderqueue.Resolution{Decision: orderqueue.DecisionOrdered, SiteOrderID: "another", PayableYen: new(int64(100))}))
		w.restart() // it hears of the decision before the shop lists the press's order
		w.once()
		w.wantNotReady("daily limit")
	})
}

func TestTheDailyLimitSurvivesALostJournal(t *testing.T) {
	quick(t, func(w *world) {
		w.submit("t1", tea)
		w.once()
		w.restart(func(c *trading.Config) { c.DailyMaxTotalYen, c.Journal = 1000, tradingtest.NewJournal() })
		w.submit("t2", coffee)
		w.once()
		w.want("t2", orderqueue.StatusQueued, 0)
	})
}

func TestTheDailyLimitCountsWhatAnotherMachineDidSinceTheLastSync(t *testing.T) {
	for name, last := range map[string]fault{"it died after its press": {After: true, Crash: true}, "it bought": {}} {
		t.Run(name, func(t *testing.T) {
			lagging(t, func(w *world) {
				last.Op, last.Delay = tradingtest.OpSubmit, time.Second
				w.inject(last)
				w.submit("t1", tea)
				stop := w.serve()

				replacement := w.newMachine("replacement")
				replacement.restart(func(c *trading.Config) { c.DailyMaxTotalYen, c.SyncEvery = 1500, time.Hour })
				replacement.serve()
				stop()
				w.submit("t2", coffee)
				w.pass(leaseTTL + time.Minute)
				w.wantShop(1, 1)
				w.want("t2", orderqueue.StatusNeedsHuman, 5106)
			})
		})
	}
}

func TestTheDailyLimitCountsAPressThatTheGatewayHasForgotten(t *testing.T) {
	lagging(t, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		w.once()
		w.queue = w.newQueue()
		w.restart(func(c *trading.Config) { c.Gateway, c.DailyMaxTotalYen = w.queue, 1000 })
		w.submit("t2", coffee)
		w.serve()
		w.pass(time.Hour)
		w.wantShop(1, 1)
	})
}

func TestWithADailyLimitNothingIsPressedUntilTheDayCanBeCounted(t *testing.T) {
	for times, status := range map[int]orderqueue.Status{2: orderqueue.StatusSucceeded, tradingtest.Always: orderqueue.StatusNeedsHuman} {
		quick(t, func(w *world) {
			w.restart(func(c *trading.Config) { c.DailyMaxTotalYen = 1000 })
			w.serve()
			w.inject(fault{Op: tradingtest.OpWorkerTasks, Err: tradingtest.ErrDropped, Times: times})
			w.submit("t1", tea)
			w.pass(time.Minute)
			if task := w.want("t1", status, 0); status == orderqueue.StatusNeedsHuman {
				w.wantText(task.Detail, "could not be counted")
				w.wantShop(0, 0)
			}
		})
	}
}

func TestAnotherMachinesPressStopsCountingAfterTheDayOfItsOrder(t *testing.T) {
	lagging(t, func(w *world) {
		w.inject(fault{Op: tradingtest.OpSubmit, Delay: time.Second, After: true, Crash: true})
		w.submit("t1", tea)
		stop := w.serve()

		replacement := w.newMachine("replacement")
		replacement.restart(func(c *trading.Config) { c.DailyMaxTotalYen = 1500 })
		replacement.serve()
		stop()
		w.pass(25 * time.Hour)
		w.want("t1", orderqueue.StatusSucceeded, 0)
		w.submit("t2", coffee)
		w.pass(time.Hour)
		w.wantShop(2, 2)
	})
}
