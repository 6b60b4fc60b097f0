package trading_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

var (
	afterThePress  = fault{Op: tradingtest.OpSubmit, After: true}
	beforeThePress = fault{Op: tradingtest.OpSubmit}
	beforeMarker   = fault{Op: tradingtest.OpConfirm, After: true}
)

// The worker dies before and after each call of a purchase in turn.
func TestACrashAtAnyCallNeitherBuysTwiceNorHidesTheOrder(t *testing.T) {
	for name, pause := range map[string]time.Duration{"restart at once": 0, "restart after the lease": 2 * leaseTTL} {
		t.Run(name, func(t *testing.T) {
			crashes, healed := 0, 0
			for crashed := true; crashed; crashes++ {
				lagging(t, func(w *world) {
					w.shop.Edit(tea, func(p *tradingtest.Product) { p.Payment = trading.PaymentByWorker })
					w.once()
					w.inject(fault{Skip: crashes / 2, After: crashes%2 == 1, Crash: true})
					w.submit("t1", tea)
					w.troubled()
					crashed = w.process.Crashed()
					w.pass(pause)
					w.restart()
					w.once()
					if w.task("t1").Status == orderqueue.StatusStale {
						w.reclaim("t1", "w1")
					}
					for range 2 {
						w.once()
						w.pass(settle)
					}

					task, ledger := w.task("t1"), w.shop.Ledger()
					switch {
					case w.shop.Presses() > 1 || w.shop.Payments() > 1:
						w.Fatalf("crash %d: %d presses and %d payments", crashes, w.shop.Presses(), w.shop.Payments())
					case len(ledger) == 1 && (task.SiteOrderID != ledger[0].Number || task.KnownState != ledger[0].State):
						w.Fatalf("crash %d: the shop has %+v, and the task %q, %s: %s", crashes, ledger[0], task.SiteOrderID, task.KnownState, task.Detail)
					case w.shop.Payments() == 1:
						w.wantBought("t1", 0)
						healed++
					case task.Status != orderqueue.StatusNeedsHuman:
						w.Fatalf("crash %d: the task is %s with nothing paid", crashes, task.Status)
					}
				})
			}
			if crashes < 50 || healed < crashes/2 {
				t.Errorf("%d of %d crashes healed", healed, crashes)
			}
		})
	}
}

func TestAShopThatTakesTheOrderAndThenFailsGetsOnePress(t *testing.T) {
	for name, f := range map[string]fault{"hangs": {Hang: true}, "502": {Err: errBadGateway}, "429": {Err: &trading.ThrottledError{}}} {
		t.Run(name, func(t *testing.T) {
			lagging(t, func(w *world) {
				f.Op, f.After = tradingtest.OpSubmit, true
				w.inject(f)
				w.submit("t1", tea)
				w.submit("t2", coffee)
				w.serve()
				w.pass(3 * time.Minute)
				w.wantDoubt("t1", "keeps looking")
				w.wantBought("t2", 1) // the doubt does not hold the lane

				w.pass(listLag)
				w.wantText(w.wantBought("t1", 0).Detail, "adopted")
				w.wantShop(2, 2)
				w.wantAlerts(orderqueue.AlertNeedsHuman, 0)
			})
		})
	}
}

func TestAnOrderThatIsListedAtOnceIsAdoptedUnderItsLease(t *testing.T) {
	quick(t, func(w *world) {
		w.shop.Edit(tea, func(p *tradingtest.Product) { p.HideOrderNumber = true })
		w.submit("t1", tea)
		w.once()
		w.wantBought("t1", 0)
		w.wantShop(1, 1)
	})
}

func TestNotFoundIsNotBelievedWhileTheHistoryLags(t *testing.T) {
	lagging(t, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		w.pass(6 * time.Minute)
		w.reclaim("t1", "w1")
		w.serve()
		w.wantDoubt("t1", "may lag")
		w.pass(5 * time.Minute)
		w.wantBought("t1", 0)
		w.wantShop(1, 1)
	})
}

func TestAHistoryThatCannotBeReadInFullProvesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		spoil  func(*tradingtest.Shop)
		detail string
	}{
		"cut off":    {func(s *tradingtest.Shop) { s.CutHistory(1) }, "could not be read"},
		"signed out": {(*tradingtest.Shop).SignOut, "signed out"},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, tradingtest.ShopConfig{PageSize: 2}, func(w *world) {
				w.submit("t1", tea)
				w.crashAt(afterThePress)
				for range 3 {
					w.pass(10 * time.Minute)
					w.shop.OrderByHand(trading.Line{ItemURL: coffee})
				}
				c.spoil(w.shop)
				w.troubled()
				w.wantDoubt("t1", c.detail)

				// Not even a release makes the worker press on such a history.
				w.force("t1", orderqueue.DecisionNotOrdered)
				w.troubled()
				w.wantShop(1, 4)

				w.shop.CutHistory(0)
				w.shop.SignIn()
				w.pass(time.Hour)
				w.once()
				w.wantText(w.task("t1").SiteOrderID, w.shop.Ledger()[0].Number)
				w.wantShop(1, 4)
			})
		})
	}
}

func TestALeaseAfterTheFirstVerifiesBeforeItExecutes(t *testing.T) {
	quick(t, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(fault{Op: tradingtest.OpOpen})
		w.pass(2 * leaseTTL)
		number := w.shop.OrderByHand(trading.Line{ItemURL: tea})
		w.reclaim("t1", "w2")
		w.newMachine("w2").once()
		w.wantDoubt("t1", number)
		w.wantEqual("writes", len(w.shop.Writes()), 0)
	})
}

func TestAnOrderThatAPersonWasAskedAboutDoesNotStopTheNextRound(t *testing.T) {
	quick(t, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(fault{Op: tradingtest.OpOpen})
		number := w.shop.OrderByHand(trading.Line{ItemURL: tea})
		w.once()
		w.wantDoubt("t1", number)
		w.resolve("t1", orderqueue.DecisionRetry)
		w.once()
		w.wantBought("t1", 1)
	})
}

func TestATaskFinishedLocallyIsReportedAgainAndNotBoughtAgain(t *testing.T) {
	quick(t, func(w *world) {
		w.submit("t1", tea)
		w.once()
		w.queue = w.newQueue() // a gateway that has lost everything, and is given the task again
		w.restart(func(c *trading.Config) { c.Gateway = w.queue })
		w.submit("t1", tea)
		calls := w.count(tradingtest.OpOpen, tradingtest.OpCart)
		w.once()
		w.wantBought("t1", 0)
		w.wantShop(1, 1)
		w.wantEqual("site calls", int(calls.Load()), 0)
	})
}

func TestATaskFinishedLongAgoIsStillNotBoughtAgain(t *testing.T) {
	quick(t, func(w *world) {
		w.submit("t1", tea)
		w.once()
		w.shop.SetState(w.shop.Ledger()[0].Number, orderqueue.StateDelivered)
		w.pass(time.Hour)
		w.once()
		w.pass(30 * 24 * time.Hour)
		w.queue = w.newQueue()
		w.restart(func(c *trading.Config) { c.Gateway = w.queue })
		w.submit("t1", tea)

		w.inject(fault{Op: tradingtest.OpLease, After: true, Do: func() { w.inject(fault{Op: tradingtest.OpReadJournal, Err: errors.New("I/O error")}) }})
		w.wantText(fmt.Sprint(w.try()), "I/O error")
		w.once()
		w.wantBought("t1", 0)
		w.wantShop(1, 1)
	})
}

func TestAMarkerStandsAgainstAGatewayThatHasForgottenThePermit(t *testing.T) {
	quick(t, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(beforeThePress)
		w.once()
		w.queue = w.newQueue()
		w.restart(func(c *trading.Config) { c.Gateway = w.queue })
		w.submit("t1", tea)
		w.pass(2 * settle)
		w.once()
		if task := w.task("t1"); task.Status != orderqueue.StatusNeedsHuman || !task.MayHaveSubmitted {
			t.Fatalf("the task is %s, and may_have_submitted is %t", task.Status, task.MayHaveSubmitted)
		}
		w.wantShop(0, 0)

		w.pass(settle)
		w.force("t1", orderqueue.DecisionNotOrdered)
		w.once()
		w.wantBought("t1", 0)
		w.wantShop(1, 1)
	})
}

func TestAbandoningAtOnceAfterACrashIsRefused(t *testing.T) {
	lagging(t, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		w.once()
		if err := w.decide("t1", orderqueue.Resolution{Decision: orderqueue.DecisionAbandon}); !errors.Is(err, orderqueue.ErrNotAllowed) {
			t.Fatalf("abandon: %v", err)
		}
	})
}

func TestAnOrderThatAppearsAfterAForcedDecisionIsReportedLate(t *testing.T) {
	lagging(t, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		w.serve()
		w.force("t1", orderqueue.DecisionAbandon)
		w.pass(time.Hour)
		w.wantText(w.want("t1", orderqueue.StatusNeedsHuman, 0).SiteOrderID, w.shop.Ledger()[0].Number)
		w.wantAlerts(orderqueue.AlertLateOrder, 1)
	})
}

func TestAForcedReleaseDoesNotPressBeforeTheSettleTime(t *testing.T) {
	lagging(t, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		w.serve()
		w.force("t1", orderqueue.DecisionNotOrdered)
		w.pass(time.Minute)
		w.wantDoubt("t1", "may lag")
		w.pass(settle)
		w.wantBought("t1", 0)
		w.wantShop(1, 1)
	})
}

func TestWithAMarkerNotFoundIsNeverFailedAndAReleaseAllowsOneMorePress(t *testing.T) {
	lagging(t, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(beforeThePress)
		w.serve()
		w.pass(time.Hour)
		w.wantDoubt("t1", "settle time has passed")
		w.wantShop(0, 0)

		w.resolve("t1", orderqueue.DecisionNotOrdered)
		w.pass(time.Hour)
		w.wantBought("t1", 0)
		w.wantShop(1, 1)
		w.wantAlerts(orderqueue.AlertDuplicateOrder, 0)
	})
}

func TestTheSearchForAnOrderThatNeverComesEnds(t *testing.T) {
	quick(t, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(beforeThePress)
		w.once()
		w.wantEqual("open entries", len(w.status().Open), 1)
		w.pass(49 * time.Hour)
		w.once()
		w.wantEqual("open entries", len(w.status().Open), 0)
	})
}

func TestAReplayedFailureDoesNotHideAnotherWorkersPress(t *testing.T) {
	lagging(t, func(w *world) {
		w.shop.Edit(tea, func(p *tradingtest.Product) { p.SoldOut = true })
		w.inject(fault{Op: tradingtest.OpReport, Err: tradingtest.ErrDropped, Times: tradingtest.Always})
		w.submit("t1", tea)
		w.troubled()
		w.pass(2 * leaseTTL)
		w.shop.Edit(tea, func(p *tradingtest.Product) { p.SoldOut = false })
		w.reclaim("t1", "w2")
		w.newMachine("w2").crashAt(afterThePress)
		w.pass(leaseTTL + time.Second)
		w.reclaim("t1", "w1")
		w.process.Heal()
		w.once()
		w.want("t1", orderqueue.StatusNeedsHuman, 5102)

		w.pass(settle)
		w.once()
		w.pass(settle)
		w.once()
		w.wantBought("t1", 0)
		w.wantShop(1, 1)
	})
}

func TestAMachineWithAnEmptyJournalFindsTheOrderOfAStaleTask(t *testing.T) {
	lagging(t, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		w.newMachine("replacement").serve()
		w.pass(listLag - time.Minute)
		w.want("t1", orderqueue.StatusStale, 0)
		w.pass(3 * time.Minute)
		w.wantBought("t1", 0)
		w.wantShop(1, 1)
	})
}

func TestAMachineWithAnEmptyJournalGoesOnFromTheTasksOwnCartLine(t *testing.T) {
	quick(t, func(w *world) {
		w.inject(fault{Op: tradingtest.OpConfirm, Delay: time.Second, Crash: true})
		w.submit("t1", tea)
		w.serve()
		w.pass(2 * leaseTTL)
		w.reclaim("t1", "replacement")
		w.newMachine("replacement").once()
		w.wantBought("t1", 0)
		w.wantEqual("quantity", w.shop.Ledger()[0].Lines[0].Quantity, 1)
	})
}

func TestAnAdoptedOrderIsNeverPaidByTheWorker(t *testing.T) {
	quick(t, func(w *world) {
		w.shop.Edit(tea, func(p *tradingtest.Product) { p.Payment = trading.PaymentByWorker })
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		w.serve()
		w.pass(time.Hour)
		w.wantText(w.want("t1", orderqueue.StatusNeedsHuman, 0).Detail, "a person must pay")
		w.wantEqual("payments", w.shop.Payments(), 0)

		w.shop.SetState(w.shop.Ledger()[0].Number, orderqueue.StatePaid)
		w.pass(time.Hour)
		w.wantBought("t1", 0)
	})
}

func TestAnAdoptedOrderCountsAsPaidOnlyIfTheSiteSaysThatASubmitPays(t *testing.T) {
	for prepaid, status := range map[bool]orderqueue.Status{true: orderqueue.StatusSucceeded, false: orderqueue.StatusNeedsHuman} {
		quick(t, func(w *world) {
			w.submit("t1", tea)
			w.crashAt(afterThePress)
			cfg := w.cfg
			cfg.Site = reticent{bareList{w.shop}, prepaid}
			worker, err := trading.New(cfg)
			w.must(err)
			w.must(worker.RunOnce(w.Context()))
			w.wantText(w.want("t1", status, 0).SiteOrderID, w.shop.Ledger()[0].Number)
		})
	}
}

func TestTheLineOfATaskThatWasLostIsRemovedByTheNextCheckoutOnly(t *testing.T) {
	quick(t, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(fault{Op: tradingtest.OpAdd, After: true})
		w.pass(2 * leaseTTL)
		w.once()
		w.want("t1", orderqueue.StatusStale, 0)
		w.wantCart(tea)

		w.submit("t2", coffee)
		w.once()
		w.wantEqual("lines bought", len(w.shop.Ledger()[0].Lines), 1)
		w.wantBought("t2", 0)
	})
}

func TestAReclaimedTaskWhoseOrderIsListedIsAdoptedWithoutAWrite(t *testing.T) {
	quick(t, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		writes := len(w.shop.Writes())
		w.pass(2 * leaseTTL)
		w.reclaim("t1", "w2")
		w.newMachine("w2").once()
		w.wantEqual("leases", w.wantBought("t1", 0).LeaseCount, 2)
		w.wantEqual("writes", len(w.shop.Writes()), writes)
	})
}

func TestACrashAfterARefusedPermitLeavesNoMarkerStanding(t *testing.T) {
	quick(t, func(w *world) {
		w.inject(fault{Op: tradingtest.OpPermit, Err: orderqueue.ErrPermitRefused})
		w.submit("t1", tea)
		w.crashAt(fault{Op: tradingtest.OpClose})
		w.once()
		w.wantText(w.want("t1", orderqueue.StatusNeedsHuman, 0).Detail, "placed no order")
		w.resolve("t1", orderqueue.DecisionRetry)
		w.once()
		w.wantBought("t1", 0)
	})
}
