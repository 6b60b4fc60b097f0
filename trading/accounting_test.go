package trading_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

type quirks = tradingtest.Quirks

// atShop runs a test through the Shop interface, with old orders on the account
// that fill more than one page.
func atShop(t *testing.T, shop tradingtest.ShopConfig, test func(w *world)) {
	t.Helper()
	shop.PageSize = 3
	inWorld(t, shop, func(w *world) {
		for range oldOrders {
			w.shop.OrderByHand(trading.Line{ItemURL: tea})
			w.pass(48 * time.Hour)
		}
		w.restart(func(c *trading.Config) { c.Site, c.Shop = nil, w.shop.AsShop() })
		test(w)
	})
}

const oldOrders = 4

func withQuirks(t *testing.T, q quirks, test func(w *world)) {
	t.Helper()
	atShop(t, tradingtest.ShopConfig{Quirks: q}, test)
}

// newOrders returns the numbers of the orders after the old ones.
func (w *world) newOrders() (numbers []string) {
	for _, sale := range w.shop.Ledger()[oldOrders:] {
		numbers = append(numbers, sale.Number)
	}
	return numbers
}

// settle lets the worker look again, after the history has had all its time.
func (w *world) settle() {
	w.Helper()
	for range 2 {
		w.troubled()
		w.pass(settle + time.Minute)
	}
	w.troubled()
}

// wantSuspects checks that the task names these orders, advises no release, and
// cannot be released or abandoned without force.
func (w *world) wantSuspects(id string, numbers ...string) orderqueue.Task {
	w.Helper()
	task := w.task(id)
	got := slices.Sorted(slices.Values(task.SuspectOrders))
	if task.Status != orderqueue.StatusNeedsHuman || task.SiteOrderID != "" || !slices.Equal(got, slices.Sorted(slices.Values(numbers))) {
		w.Fatalf("task %s is %s with order %q and suspects %v, want the suspects %v: %s", id, task.Status, task.SiteOrderID, got, numbers, task.Detail)
	}
	for _, number := range numbers {
		w.wantText(task.Detail, number)
	}
	for _, decision := range []orderqueue.Decision{orderqueue.DecisionNotOrdered, orderqueue.DecisionAbandon} {
		if err := w.decide(id, orderqueue.Resolution{Decision: decision}); !errors.Is(err, orderqueue.ErrNotAllowed) {
			w.Fatalf("%s without force: %v", decision, err)
		}
	}
	return task
}

func TestALostAnswerIsSettledHoweverTheShopShowsItsOrders(t *testing.T) {
	for name, q := range map[string]quirks{
		"lines only on the order's page": {Lines: tradingtest.LinesOnOrderPage},
		"lines nowhere":                  {Lines: tradingtest.LinesNowhere},
		"items by SKU":                   {Items: tradingtest.ItemsBySKU, NoTotals: true},
		"items by title":                 {Items: tradingtest.ItemsByTitle, NoTotals: true},
		"links to other pages":           {Items: tradingtest.ItemsByOtherLink},
		"a title in place of the link":   {Items: tradingtest.ItemsByTitleAsLink},
		"no states":                      {States: tradingtest.StatesNone},
		"days without times":             {Dates: tradingtest.DatesOnly},
		"no dates":                       {Dates: tradingtest.DatesNone},
		"the oldest first":               {OldestFirst: true},
		"a clock ten minutes ahead":      {ClockAhead: 10 * time.Minute},
		"a draft that comes alive":       {Drafts: true},
	} {
		t.Run(name, func(t *testing.T) {
			shop := tradingtest.ShopConfig{Quirks: q, Payment: trading.PaymentAtSubmit, ListLag: listLag}
			atShop(t, shop, func(w *world) {
				w.submit("t1", tea)
				w.crashAt(afterThePress)
				w.settle()
				w.wantBought("t1", oldOrders)
				w.wantShop(1, oldOrders+1)
				w.wantAlerts(orderqueue.AlertOrderDrift, 0)
			})
			if q.Drafts {
				return
			}
			atShop(t, shop, func(w *world) {
				w.submit("t1", tea)
				w.crashAt(beforeThePress)
				w.settle()
				w.wantDoubt("t1", "resolve the task as not_ordered")
				w.resolve("t1", orderqueue.DecisionNotOrdered)
				w.once()
				w.wantBought("t1", oldOrders)
			})
		})
	}
}

func TestAnOrderThatCannotBeAdoptedIsNamed(t *testing.T) {
	for name, c := range map[string]struct {
		quirks quirks
		after  func(w *world)
		detail string
	}{
		"split in two":           {quirks: quirks{Splits: true}, detail: "several orders match"},
		"resent":                 {quirks: quirks{Resend: tradingtest.ResendOrders}, detail: "several orders match"},
		"an unknown state":       {quirks: quirks{States: tradingtest.StatesUnknown}, detail: "state is not known"},
		"nothing to know it by":  {quirks: quirks{Lines: tradingtest.LinesNowhere, NoTotals: true}, detail: "shows too little"},
		"a clock an hour behind": {quirks: quirks{ClockAhead: -time.Hour}, detail: "dated before the press"},
		"a clock an hour ahead":  {quirks: quirks{ClockAhead: time.Hour}, detail: "dated long after the press"},
		"a higher total":         {after: func(w *world) { w.shop.SetTotal(w.newOrders()[0], 9000) }, detail: "its total is 9,000 yen"},
		"cancelled":              {after: func(w *world) { w.shop.SetState(w.newOrders()[0], orderqueue.StateCancelled) }, detail: "it is cancelled"},
		"a second of the item":   {after: func(w *world) { w.shop.OrderByHand(trading.Line{ItemURL: tea}) }, detail: "several orders match"},
		"another option": {detail: "its lines differ", after: func(w *world) {
			w.shop.EditSale(w.newOrders()[0], func(s *tradingtest.Sale) { s.Lines[0].Options = map[string]string{"colour": "blue"} })
		}},
	} {
		t.Run(name, func(t *testing.T) {
			withQuirks(t, c.quirks, func(w *world) {
				w.submit("t1", tea, `"quantity":2`)
				w.crashAt(afterThePress)
				if c.after != nil {
					c.after(w)
				}
				w.settle()
				task := w.wantSuspects("t1", w.newOrders()...)
				w.wantText(task.Detail, c.detail)
				w.wantEqual("described suspects", len(task.SuspectDetails), len(w.newOrders()))
			})
		})
	}
}

func TestADraftThatThePressBringsToLifeIsAdoptedOrNamed(t *testing.T) {
	for name, c := range map[string]struct {
		item   string
		age    time.Duration
		crash  bool
		detail string
	}{
		"an old draft":                      {tea, time.Hour, true, "has come alive, but it is dated before the press"},
		"other goods":                       {coffee, 0, true, "its lines differ"},
		"other goods, and the page said so": {coffee, 0, false, "its lines differ"},
	} {
		t.Run(name, func(t *testing.T) {
			withQuirks(t, quirks{Drafts: true, StaleDrafts: true}, func(w *world) {
				draft := w.shop.LeaveDraft(trading.Line{ItemURL: c.item})
				w.pass(c.age)
				w.submit("t1", tea)
				if c.crash {
					w.crashAt(afterThePress)
				}
				w.settle()
				w.wantText(w.wantSuspects("t1", draft).Detail, c.detail)
			})
		})
	}
}

func TestAnOldOrderThatChangesIsASuspect(t *testing.T) {
	for detail, change := range map[string]func(*tradingtest.Sale){
		"other lines":   func(s *tradingtest.Sale) { s.Lines[0].Quantity++ },
		"another total": func(s *tradingtest.Sale) { s.Total = orderqueue.Yen(2000) },
	} {
		withQuirks(t, quirks{}, func(w *world) {
			w.submit("t1", tea)
			w.crashAt(beforeThePress)
			merged := w.shop.Ledger()[oldOrders-1].Number
			w.shop.EditSale(merged, change)
			w.settle()
			w.wantText(w.wantSuspects("t1", merged).Detail, detail)
		})
	}
}

func TestOurClocksMayBeWrong(t *testing.T) {
	for name, c := range map[string]struct{ gateway, worker time.Duration }{
		"the gateway is fast": {gateway: 6 * time.Minute},
		"both are slow":       {gateway: -10 * time.Minute, worker: -10 * time.Minute},
	} {
		for _, second := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				withQuirks(t, quirks{}, func(w *world) {
					queue, err := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{Now: func() time.Time { return w.now().Add(c.gateway) }})
					w.must(err)
					w.queue = queue
					w.restart(func(cfg *trading.Config) {
						cfg.Gateway, cfg.Now = queue, func() time.Time { return w.now().Add(c.worker) }
					})
					w.submit("t1", tea)
					w.crashAt(afterThePress)
					if second {
						w.shop.OrderByHand(trading.Line{ItemURL: tea})
					}
					w.settle()
					if second {
						w.wantSuspects("t1", w.newOrders()...)
					} else {
						w.wantBought("t1", oldOrders)
					}
				})
			})
		}
	}
}

func TestADonePageWithNothingInTheHistoryIsDoubtForGood(t *testing.T) {
	withQuirks(t, quirks{NeverLists: true}, func(w *world) {
		w.shop.Edit(tea, func(p *tradingtest.Product) { p.HideOrderNumber = true })
		w.submit("t1", tea)
		w.settle()
		w.pass(72 * time.Hour)
		w.once()
		if task := w.wantSuspects("t1"); !task.Accepted || !lacksAdvice(task.Detail) {
			t.Errorf("accepted is %t: %s", task.Accepted, task.Detail)
		}
		w.force("t1", orderqueue.DecisionNotOrdered)
		w.once()
		w.wantEqual("presses", w.shop.Presses(), 2)
	})
}

func lacksAdvice(detail string) bool { return !strings.Contains(detail, "not_ordered") }

func TestNoReleaseIsAdvisedOnAHistoryThatCannotShowEverySuspect(t *testing.T) {
	for name, spoil := range map[string]func(w *world){
		"it is another list": func(w *world) {
			for _, sale := range w.shop.Ledger() {
				w.shop.EditSale(sale.Number, func(s *tradingtest.Sale) { s.Hidden = true })
			}
		},
		"it ends before the baseline does": func(w *world) {
			w.submit("t2", coffee)
			w.once()
			w.shop.CutHistory(1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			withQuirks(t, quirks{}, func(w *world) {
				w.submit("t1", tea)
				w.crashAt(beforeThePress)
				spoil(w)
				w.settle()
				if detail := w.task("t1").Detail; !lacksAdvice(detail) {
					t.Error(detail)
				}
			})
		})
	}
}

func TestNothingIsPressedWhileTheHistoryCannotBeRead(t *testing.T) {
	withQuirks(t, quirks{}, func(w *world) {
		w.shop.CutHistory(-1)
		w.submit("t1", tea)
		w.submit("t2", coffee)
		w.serve()
		w.pass(time.Hour)
		w.wantText(w.task("t1").Detail, "history cannot be read")
		w.want("t2", orderqueue.StatusQueued, 0)
		w.wantNotReady("not understood")
		w.wantEqual("writes", len(w.shop.Writes()), 0)

		w.shop.CutHistory(0)
		w.pass(time.Hour)
		w.wantBought("t2", oldOrders)
	})
}

func TestAnOldOrderInAnotherCurrencyHidesNoOther(t *testing.T) {
	withQuirks(t, quirks{}, func(w *world) {
		w.shop.EditSale(w.shop.Ledger()[oldOrders-1].Number, func(s *tradingtest.Sale) { s.Total = orderqueue.Money{Minor: 999, Currency: "EUR"} })
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		w.once()
		w.wantBought("t1", oldOrders)
	})
}

func TestOpenTasksAreAccountedForTogether(t *testing.T) {
	atShop(t, tradingtest.ShopConfig{ListLag: listLag}, func(w *world) {
		w.submit("t1", tea, `"quantity":2`)
		w.submit("t2", tea)
		w.submit("t3", coffee)
		w.crashAt(afterThePress)
		w.crashAt(afterThePress)
		w.crashAt(beforeThePress)
		w.settle()
		w.wantBought("t1", oldOrders)
		w.wantBought("t2", oldOrders+1)
		w.wantDoubt("t3", "resolve the task as not_ordered")
	})
}

func TestTheHalvesOfASplitOrderAreNotGivenToANeighbour(t *testing.T) {
	atShop(t, tradingtest.ShopConfig{ListLag: listLag, Quirks: quirks{Splits: true}}, func(w *world) {
		w.submit("t1", tea, `"quantity":2`)
		w.submit("t2", tea)
		w.crashAt(afterThePress)
		w.crashAt(beforeThePress)
		w.settle()
		w.wantSuspects("t1", w.newOrders()...)
		w.wantSuspects("t2", w.newOrders()...)
	})
}

func TestAReferenceTellsIdenticalOrdersApart(t *testing.T) {
	atShop(t, tradingtest.ShopConfig{ListLag: listLag, Notes: true}, func(w *world) {
		w.submit("t1", tea)
		w.submit("t2", tea)
		w.crashAt(afterThePress)
		w.crashAt(afterThePress)
		w.settle()
		w.wantBought("t1", oldOrders)
		w.wantBought("t2", oldOrders+1)
	})
}

func TestAnOrderOfOtherItemsStopsAReleaseButNoAdoption(t *testing.T) {
	withQuirks(t, quirks{}, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		other := w.shop.OrderByHand(trading.Line{ItemURL: coffee})
		w.once()
		w.wantText(w.wantBought("t1", oldOrders).Detail, other)

		w.submit("t2", tea)
		w.crashAt(beforeThePress)
		other = w.shop.OrderByHand(trading.Line{ItemURL: coffee})
		w.settle()
		w.wantSuspects("t2", other)
		w.force("t2", orderqueue.DecisionNotOrdered)
		w.once()
		w.wantBought("t2", oldOrders+3) // the person was shown it
	})
}

func TestASuspectThatAppearsAfterTheReleaseStopsTheNextRound(t *testing.T) {
	withQuirks(t, quirks{}, func(w *world) {
		w.submit("t1", tea, `"quantity":2`)
		w.crashAt(beforeThePress)
		w.settle()
		w.resolve("t1", orderqueue.DecisionNotOrdered)
		late := w.shop.OrderByHand(trading.Line{ItemURL: tea})
		w.once()
		w.wantSuspects("t1", late)
		w.wantEqual("presses", w.shop.Presses(), 0)
	})
}

func TestWithoutABaselineEveryOrderFromTheDayBeforeIsASuspect(t *testing.T) {
	withQuirks(t, quirks{}, func(w *world) {
		earlier := w.shop.OrderByHand(trading.Line{ItemURL: coffee})
		w.pass(20 * time.Hour)
		w.submit("t1", tea)
		w.crashAt(beforeThePress)
		w.pass(2 * leaseTTL)
		w.restart(newDisk, func(c *trading.Config) { c.Recover = true })
		w.settle()
		w.wantSuspects("t1", earlier)
	})
}

func TestAnOrderIsNeverAdoptedWithoutAPermit(t *testing.T) {
	for name, c := range map[string]func(w *world){
		"the permit was never asked for": func(w *world) { w.crashAt(fault{Op: tradingtest.OpPermit}) },
		"a restore says that it may have been": func(w *world) {
			w.shop.Edit(tea, func(p *tradingtest.Product) { p.SoldOut = true })
			w.once()
			w.must(w.queue.MarkRestored(w.Context()))
		},
		"a reclaim lapsed": func(w *world) {
			w.crashAt(fault{Op: tradingtest.OpOpen})
			w.pass(2 * leaseTTL)
			w.reclaim("t1", "w1")
			w.pass(2 * leaseTTL)
		},
	} {
		t.Run(name, func(t *testing.T) {
			withQuirks(t, quirks{}, func(w *world) {
				w.submit("t1", tea)
				c(w)
				w.pass(time.Minute)
				w.shop.OrderByHand(trading.Line{ItemURL: tea})
				w.settle()
				if task := w.task("t1"); task.Status == orderqueue.StatusSucceeded || task.SiteOrderID != "" {
					t.Errorf("the task is %s with order %q", task.Status, task.SiteOrderID)
				}
			})
		})
	}
}

func TestAnOrderByHandHoursAfterACrashIsNotAdopted(t *testing.T) {
	withQuirks(t, quirks{}, func(w *world) {
		w.submit("t1", tea)
		w.crashAt(beforeThePress)
		w.pass(8 * time.Hour)
		number := w.shop.OrderByHand(trading.Line{ItemURL: tea})
		w.settle()
		w.wantSuspects("t1", number)
	})
}

func TestARefusalIsDoubtUntilTheHistoryBearsItOut(t *testing.T) {
	for _, op := range []tradingtest.Op{tradingtest.OpWorkerTasks, tradingtest.OpOrders} {
		quick(t, func(w *world) {
			w.inject(resentAndRefused, fault{Op: tradingtest.OpClose, Do: func() { w.inject(fault{Op: op, Err: tradingtest.ErrDropped}) }})
			w.submit("t1", tea)
			w.troubled()
			w.wantDoubt("t1", "keeps looking")
			w.settle()
			w.wantBought("t1", 0)
		})
	}
}

func TestASecondOrderThatCannotBeCalledADuplicateIsStillNamed(t *testing.T) {
	for name, q := range map[string]quirks{
		"dated hours before": {Resend: tradingtest.ResendOrders, ClockAhead: -9 * time.Hour},
		"half of the order":  {Splits: true, Dates: tradingtest.DatesNone},
	} {
		t.Run(name, func(t *testing.T) {
			withQuirks(t, q, func(w *world) {
				w.submit("t1", tea, `"quantity":2`)
				w.settle()
				w.wantText(w.wantAlerts(orderqueue.AlertOrphanOrder, 1)[0].Message, "may belong to task t1")
			})
		})
	}
}

func TestASuspectThatWasClearedByForceIsNamedAgainAfterTheNextOrder(t *testing.T) {
	withQuirks(t, quirks{Dates: tradingtest.DatesNone, States: tradingtest.StatesUnknown}, func(w *world) {
		w.restart(func(c *trading.Config) { c.OrphanScanEvery = trading.Off })
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		w.settle()
		w.force("t1", orderqueue.DecisionNotOrdered)
		w.settle()
		w.wantText(w.wantAlerts(orderqueue.AlertOrphanOrder, 1)[0].Message, w.newOrders()[0])
	})
}

// sharedID is a v0.1.0 gateway after a worker of another account has registered under the same id.
type sharedID struct{ *orderqueue.Queue }

func (g sharedID) WorkerTasks(context.Context, orderqueue.WorkerTaskFilter) (orderqueue.Page[orderqueue.Task], error) {
	return orderqueue.Page[orderqueue.Task]{Items: []orderqueue.Task{{
		ID: "theirs", Account: "other", LeaseOwner: "w1", LeaseCount: 1, Status: orderqueue.StatusStale, MayHaveSubmitted: true,
	}}}, nil
}

func TestTheTasksOfAnotherAccountAreNeverPickedUp(t *testing.T) {
	quick(t, func(w *world) {
		w.restart(func(c *trading.Config) { c.Gateway = sharedID{w.queue} })
		w.once()
		w.wantEqual("open entries", len(w.status().Open), 0)
	})
}
