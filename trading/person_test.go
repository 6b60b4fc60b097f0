package trading_test

import (
	"errors"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// eitherPage runs a test with a page that a person can see, and with one that they cannot.
func eitherPage(t *testing.T, test func(w *world)) {
	for name, attended := range map[string]bool{"attended": true, "unattended": false} {
		t.Run(name, func(t *testing.T) { inWorld(t, tradingtest.ShopConfig{ListLag: listLag, Attended: attended}, test) })
	}
}

func challenge(p *tradingtest.Product) { p.Challenge = true }

func (w *world) wantForceNeeded(id string) {
	w.Helper()
	if err := w.decide(id, orderqueue.Resolution{Decision: orderqueue.DecisionNotOrdered}); !errors.Is(err, orderqueue.ErrNotAllowed) {
		w.Fatalf("a release without force: %v", err)
	}
}

func TestAChallengeFinishedFortyMinutesLaterEndsInItsOrder(t *testing.T) {
	eitherPage(t, func(w *world) {
		w.shop.Edit(tea, challenge)
		w.submit("t1", tea)
		w.submit("t2", coffee)
		w.serve()
		w.pass(40 * time.Minute)
		w.want("t1", orderqueue.StatusNeedsHuman, 5104)
		w.want("t2", orderqueue.StatusQueued, 0)
		w.wantNotReady("challenge")
		w.wantForceNeeded("t1")

		w.shop.PersonFinishes()
		w.pass(listLag + 2*time.Minute)
		w.wantBought("t1", 0)
		w.wantBought("t2", 1)
		w.wantShop(2, 2)
		w.wantEqual("open pages", w.shop.OpenPages(), 0)
		w.wantNotReady("")
	})
}

func TestResolvingTheTaskClosesItsChallenge(t *testing.T) {
	eitherPage(t, func(w *world) {
		w.shop.Edit(tea, challenge)
		w.submit("t1", tea)
		w.submit("t2", coffee)
		w.serve()
		w.pass(time.Hour)
		w.force("t1", orderqueue.DecisionAbandon)
		w.pass(2 * time.Minute)
		w.wantEqual("open pages", w.shop.OpenPages(), 0)
		w.wantBought("t2", 0)
		w.wantText(string(w.task("t1").Status), "failed")
	})
}

func TestTheSettleTimeStartsOnlyWhenAChallengesPageHasClosed(t *testing.T) {
	for name, closePage := range map[string]func(w *world, stop func()){
		"the person leaves": func(w *world, _ func()) { w.shop.PersonLeaves() },
		"a shutdown":        func(_ *world, stop func()) { stop() },
		"a crash":           func(w *world, _ func()) { w.restart(); w.serve() },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, tradingtest.ShopConfig{Attended: true}, func(w *world) {
				w.shop.Edit(tea, challenge)
				w.submit("t1", tea)
				stop := w.serve()
				w.pass(time.Hour)
				closePage(w, stop)
				w.pass(settle - time.Second)
				w.wantDoubt("t1", "")
				w.wantForceNeeded("t1")
				w.pass(2 * time.Second)
				w.resolve("t1", orderqueue.DecisionNotOrdered)
			})
		})
	}
}

func TestAChallengeAtThePaymentKeepsThePageUntilItIsPaid(t *testing.T) {
	eitherPage(t, func(w *world) {
		w.shop.Edit(tea, func(p *tradingtest.Product) { p.Payment, p.ChallengePayment = trading.PaymentByWorker, true })
		w.submit("t1", tea)
		w.serve()
		w.pass(20 * time.Minute)
		w.wantText(string(w.want("t1", orderqueue.StatusNeedsHuman, 5104).KnownState), "awaiting_payment")
		w.wantEqual("open pages", w.shop.OpenPages(), 1)

		w.shop.PersonFinishes()
		w.pass(10 * time.Minute)
		w.wantBought("t1", 0)
		w.wantEqual("payments", w.shop.Payments(), 1)
		w.wantEqual("open pages", w.shop.OpenPages(), 0)
	})
}

func TestAChallengeBeforeThePressKeepsThePageAndAllowsARetry(t *testing.T) {
	inWorld(t, tradingtest.ShopConfig{Attended: true}, func(w *world) {
		w.inject(fault{Op: tradingtest.OpConfirm, Err: trading.ErrChallenge}, fault{Op: tradingtest.OpAwaitPerson, Hang: true})
		w.submit("t1", tea)
		w.serve()
		w.pass(time.Hour)
		w.want("t1", orderqueue.StatusNeedsHuman, 5104)
		w.wantEqual("open pages", w.shop.OpenPages(), 1)

		w.resolve("t1", orderqueue.DecisionRetry)
		w.pass(2 * time.Minute)
		w.wantBought("t1", 0)
		w.wantShop(1, 1)
	})
}

func TestAPageThatWillNotCloseCountsAsAnOpenChallenge(t *testing.T) {
	quick(t, func(w *world) {
		w.inject(fault{Op: tradingtest.OpSubmit, Err: errBadGateway}, fault{Op: tradingtest.OpClose, Err: errors.New("no answer"), Times: tradingtest.Always})
		w.submit("t1", tea)
		w.serve()
		w.pass(time.Hour)
		w.want("t1", orderqueue.StatusNeedsHuman, 5104)
		w.wantNotReady("will not close")
		if n := w.status().Reads.Total; n > 100 {
			t.Errorf("%d reads in an hour", n)
		}
		w.wantForceNeeded("t1")

		w.process.Heal()
		w.pass(settle + time.Minute)
		w.wantNotReady("")
		w.resolve("t1", orderqueue.DecisionNotOrdered)
	})
}

func byPerson(t *testing.T, test func(w *world)) {
	inWorld(t, tradingtest.ShopConfig{Attended: true}, func(w *world) {
		w.restart(func(c *trading.Config) { c.SubmitByPerson = true })
		w.submit("t1", tea)
		test(w)
	})
}

func TestAPersonPressesOnlyAfterThePermitAndReadsGoOnMeanwhile(t *testing.T) {
	byPerson(t, func(w *world) {
		submits := w.count(tradingtest.OpSubmit)
		w.serve()
		w.pass(9 * time.Minute)
		if task := w.want("t1", orderqueue.StatusRunning, 0); !task.MayHaveSubmitted {
			t.Fatal("the page was handed over without a permit")
		}
		w.must(w.worker.Look(w.Context(), "order-0"))
		w.wantShop(0, 0)

		w.shop.PersonFinishes()
		w.pass(time.Second)
		w.wantBought("t1", 0)
		w.wantEqual("presses by the worker", int(submits.Load()), 0)
	})
}

func TestThePageForAPersonClosesWithTheWaitOrTheLease(t *testing.T) {
	for name, end := range map[string]func(*world){
		"the wait ends": func(w *world) { w.pass(10*time.Minute + time.Second) },
		"the lease ends": func(w *world) {
			w.inject(fault{Op: tradingtest.OpRenew, Err: tradingtest.ErrDropped, Times: tradingtest.Always})
			w.pass(leaseTTL + time.Second)
		},
	} {
		t.Run(name, func(t *testing.T) {
			byPerson(t, func(w *world) {
				w.serve()
				end(w)
				if w.shop.PersonFinishes() {
					t.Error("the button could still be pressed")
				}
				w.wantDoubt("t1", "wait for a person")
				w.wantShop(0, 0)
			})
		})
	}
}

func TestAPersonsPressThatThePageDidNotShowIsFoundInTheHistory(t *testing.T) {
	byPerson(t, func(w *world) {
		w.inject(fault{Op: tradingtest.OpAwaitPerson, After: true, Err: trading.ErrNotPressed})
		w.serve()
		w.pass(8 * time.Minute)
		w.shop.PersonFinishes()
		w.pass(time.Second)
		w.wantBought("t1", 0)
	})
}

func TestSubmitByPersonNeedsAPageThatAPersonCanUse(t *testing.T) {
	quick(t, func(w *world) {
		w.restart(func(c *trading.Config) { c.SubmitByPerson = true })
		w.submit("t1", tea)
		w.once()
		w.want("t1", orderqueue.StatusNeedsHuman, 5109)
		w.wantEqual("writes", len(w.shop.Writes()), 0)
	})
}

func TestAnOlderOrderThatAChallengesPageComesToShowIsNotBelieved(t *testing.T) {
	inWorld(t, tradingtest.ShopConfig{Attended: true}, func(w *world) {
		older := w.bought("t1", coffee)
		w.restart(func(c *trading.Config) { c.Site = wandering{w.shop, older} })
		w.shop.Edit(tea, challenge)
		w.submit("t2", tea)
		w.serve()
		w.shop.PersonFinishes()
		w.pass(time.Minute)
		w.wantBought("t2", 1)
		w.wantAlerts(orderqueue.AlertDuplicateOrder, 0)
	})
}

// A shop can list an order before its challenge is passed.
func TestAnOrderWhoseChallengeNobodyFinishedIsNotTakenForPaid(t *testing.T) {
	for name, closePage := range map[string]func(w *world, stop func()){
		"the person leaves":   func(w *world, _ func()) { w.shop.PersonLeaves() },
		"a shutdown":          func(w *world, stop func()) { stop(); w.restart(); w.serve() },
		"a crash":             func(w *world, _ func()) { w.restart(); w.serve() },
		"the machine is lost": func(w *world, _ func()) { w.restart(newDisk); w.serve() },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, tradingtest.ShopConfig{ListLag: listLag, Attended: true}, func(w *world) {
				w.restart(func(c *trading.Config) { c.Site = reticent{bareList{w.shop}, true} })
				w.shop.Edit(tea, challenge)
				w.inject(fault{Op: tradingtest.OpSubmit, After: true, Do: func() { w.shop.OrderByHand(trading.Line{ItemURL: tea}) }})
				w.submit("t1", tea)
				closePage(w, w.serve())
				w.pass(time.Hour)
				if task := w.task("t1"); task.Status != orderqueue.StatusNeedsHuman || task.KnownState != orderqueue.StateOrdered {
					t.Errorf("the task is %s and its order %q: %s", task.Status, task.KnownState, task.Detail)
				}
			})
		})
	}
}

func TestThePageForAPersonClosesAsSoonAsTheMachineWakes(t *testing.T) {
	byPerson(t, func(w *world) {
		w.serve()
		w.jump(20 * time.Minute)
		w.pass(time.Second)
		if w.shop.PersonFinishes() {
			t.Error("the button could still be pressed")
		}
		w.wantDoubt("t1", "wait for a person")
	})
}
