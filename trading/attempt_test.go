package trading_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

var errBadGateway = errors.New("the shop answered 502")

func TestAnOrderIsBoughtOnceAndReportedWithItsFacts(t *testing.T) {
	quick(t, func(w *world) {
		w.shop.Edit(tea, func(p *tradingtest.Product) { p.ShippingYen = 500 })
		w.submit("t1", tea, `"quantity":"2"`)
		w.once()
		w.once()

		task := w.wantBought("t1", 0)
		w.wantShop(1, 1)
		w.wantEqual("payable", int(*task.PayableYen), 2500)
		w.wantEqual("open pages", w.shop.OpenPages(), 0)
		w.wantEqual("outbox", len(w.status().Outbox), 0)
		var states []orderqueue.State
		for _, row := range task.Reports {
			states = append(states, row.State)
		}
		if want := []orderqueue.State{"in_cart", "ordered", "paid"}; !slices.Equal(states, want) {
			t.Errorf("reported %v, want %v", states, want)
		}
	})
}

func TestHowATaskEnds(t *testing.T) {
	const (
		succeeded, failed, needsHuman = orderqueue.StatusSucceeded, orderqueue.StatusFailed, orderqueue.StatusNeedsHuman
		unpaid                        = orderqueue.StateAwaitingPayment
	)
	type product = tradingtest.Product
	byWorker := func(p *product) { p.Payment = trading.PaymentByWorker }
	for _, c := range []struct {
		name    string
		product func(*product)
		intent  []string
		fault   *fault

		status                    orderqueue.Status
		reason                    orderqueue.Reason
		state                     orderqueue.State
		detail                    string
		presses, orders, payments int
	}{
		{name: "paid at the submit", status: succeeded, state: "paid", presses: 1, orders: 1},
		{name: "paid by the worker", product: byWorker, status: succeeded, state: "paid", presses: 1, orders: 1, payments: 1},
		{name: "left unpaid as asked", product: byWorker, intent: []string{`"pay":false`}, status: succeeded, state: unpaid, presses: 1, orders: 1},
		{
			name: "a person must pay", product: func(p *product) { p.Payment = trading.PaymentByPerson },
			status: needsHuman, state: unpaid, detail: "a person must pay", presses: 1, orders: 1,
		},
		{
			name: "the payment is refused", product: func(p *product) { byWorker(p); p.RefusePayment = true },
			status: needsHuman, reason: 5107, state: unpaid, detail: "a person must pay", presses: 1, orders: 1, payments: 1,
		},
		{
			name: "the payment's answer is lost", product: byWorker, fault: &fault{Op: tradingtest.OpPay, After: true, Err: errBadGateway},
			status: needsHuman, reason: 5105, state: unpaid, detail: "check before paying", presses: 1, orders: 1, payments: 1,
		},
		{name: "sold out", product: func(p *product) { p.SoldOut = true }, status: failed, reason: 5102},
		{name: "an unknown variant", intent: []string{`"variant_id":"XL"`}, status: failed, reason: 5101},
		{name: "the site clearly refuses", product: func(p *product) { p.Refuse = true }, status: failed, reason: 5107, presses: 1},
		{name: "over the limit", intent: []string{`"max_total_yen":999`}, status: needsHuman, reason: 5004, detail: "1,000 yen"},
		{name: "another title", intent: []string{`"expected_title":"coffee"`}, status: needsHuman, reason: 5103, detail: "coffee"},
		{name: "a page is not understood", fault: &fault{Op: tradingtest.OpConfirm, Err: trading.ErrNotUnderstood}, status: needsHuman, reason: 5108},
		{name: "no checkout is implemented", fault: &fault{Op: tradingtest.OpOpen, Err: trading.ErrNotImplemented}, status: needsHuman, reason: 5109},
		{name: "a step hangs", fault: &fault{Op: tradingtest.OpConfirm, Hang: true}, status: needsHuman, reason: 5110, detail: "no answer in 1m30s"},
		{
			name: "the total changes before the press", fault: &fault{Op: tradingtest.OpSubmit, Err: errors.Join(trading.ErrNotPressed, trading.ErrMismatch)},
			status: needsHuman, reason: 5103,
		},
		{name: "the permit is refused", fault: &fault{Op: tradingtest.OpPermit, Err: orderqueue.ErrPermitRefused}, status: needsHuman, detail: "no permit"},
		{
			name: "the permit is not obtained", fault: &fault{Op: tradingtest.OpPermit, Err: tradingtest.ErrDropped, Times: tradingtest.Always},
			status: needsHuman, reason: 5110, detail: "no permit",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			quick(t, func(w *world) {
				if c.product != nil {
					w.shop.Edit(tea, c.product)
				}
				if c.fault != nil {
					w.inject(*c.fault)
				}
				var last orderqueue.Report
				w.process.Plan(func(call tradingtest.Call) []fault {
					if call.Report != nil {
						last = *call.Report
					}
					return nil
				})
				w.submit("t1", tea, c.intent...)
				w.once()

				task := w.want("t1", c.status, c.reason)
				w.wantText(task.Detail, c.detail)
				w.wantShop(c.presses, c.orders)
				w.wantEqual("payments", w.shop.Payments(), c.payments)
				w.wantEqual("open pages", w.shop.OpenPages(), 0)
				w.wantCart()
				if last.NoOrder != (c.orders == 0) || c.orders > 0 && task.KnownState != c.state {
					t.Errorf("no_order is %t and the state %q, with %d orders", last.NoOrder, task.KnownState, c.orders)
				}
			})
		})
	}
}

func TestABadIntentFailsBeforeAnySiteCall(t *testing.T) {
	for _, member := range []string{`"quantity":0`, `"quantity":2.5`, `"max_total":500`} {
		quick(t, func(w *world) {
			w.once()
			calls := w.count(tradingtest.OpOpen, tradingtest.OpCart, tradingtest.OpOrders, tradingtest.OpAdd)
			w.submit("t1", tea, member)
			w.once()
			w.wantText(w.want("t1", orderqueue.StatusFailed, 5101).Detail, member[:10])
			w.wantEqual("site calls", int(calls.Load()), 0)
		})
	}
}

func TestOverTheLimitNeedsAHumanAndNothingIsSubmitted(t *testing.T) {
	quick(t, func(w *world) {
		w.shop.Edit(tea, func(p *tradingtest.Product) { p.PriceYen, p.ShippingYen = 29_000, 1001 })
		w.shop.Edit(coffee, func(p *tradingtest.Product) { p.PriceYen = 30_000 })
		w.submit("over", tea)
		w.submit("exact", coffee)
		w.once()
		w.wantEqual("reported total", int(*w.want("over", orderqueue.StatusNeedsHuman, 5004).PayableYen), 30_001)
		w.wantBought("exact", 0)
		w.wantShop(1, 1)

		w.must(w.decide("over", orderqueue.Resolution{Decision: orderqueue.DecisionRetry, ApprovedTotalYen: new(int64(30_001))}))
		w.once()
		w.wantBought("over", 1)
		w.wantShop(2, 2)
	})
}

func TestAnApprovedTotalReplacesTheIntentsLimitEvenWhenLower(t *testing.T) {
	quick(t, func(w *world) {
		w.inject(fault{Op: tradingtest.OpConfirm, Err: errBadGateway})
		w.submit("t1", tea, `"max_total_yen":5000`)
		w.once()
		w.must(w.decide("t1", orderqueue.Resolution{Decision: orderqueue.DecisionRetry, ApprovedTotalYen: new(int64(900))}))
		w.once()
		w.wantText(w.want("t1", orderqueue.StatusNeedsHuman, 5004).Detail, "approved total is 900")
		w.wantShop(0, 0)
	})
}

func TestWithNoLimitAtAllNothingIsPressed(t *testing.T) {
	quick(t, func(w *world) {
		w.restart(func(c *trading.Config) { c.MaxTotalYen = 0 })
		w.submit("t1", tea)
		w.once()
		w.wantText(w.want("t1", orderqueue.StatusNeedsHuman, 5004).Detail, "sets a limit")
		w.wantShop(0, 0)
	})
}

func TestATotalOfZeroIsTakenForUnreadable(t *testing.T) {
	quick(t, func(w *world) {
		w.shop.Edit(tea, func(p *tradingtest.Product) { p.PriceYen = 0 })
		w.submit("t1", tea)
		w.once()
		w.want("t1", orderqueue.StatusNeedsHuman, 5108)
		w.wantShop(0, 0)
	})
}

func TestAStrayCartLineStopsTheTaskAndIsLeftAlone(t *testing.T) {
	stray := func(w *world, item string) func() {
		return func() { w.shop.PutInCart(trading.Line{ItemURL: item, PriceYen: 300}) }
	}
	for name, c := range map[string]struct {
		item      string
		afterwork bool
	}{"there before": {item: coffee}, "the same item": {item: tea}, "added meanwhile": {item: coffee, afterwork: true}} {
		t.Run(name, func(t *testing.T) {
			quick(t, func(w *world) {
				if c.afterwork {
					w.inject(fault{Op: tradingtest.OpAdd, After: true, Do: stray(w, c.item)})
				} else {
					stray(w, c.item)()
				}
				w.submit("t1", tea)
				w.once()
				w.wantText(w.want("t1", orderqueue.StatusNeedsHuman, 5103).Detail, c.item)
				w.wantShop(0, 0)
				w.wantCart(c.item)
			})
		})
	}
}

func TestTheCartMustHoldExactlyTheIntent(t *testing.T) {
	for name, alter := range map[string]func(*trading.Line){
		"item":           func(l *trading.Line) { l.ItemURL = coffee },
		"variant":        func(l *trading.Line) { l.VariantID = "S" },
		"quantity":       func(l *trading.Line) { l.Quantity = 1 },
		"another option": func(l *trading.Line) { l.Options = map[string]string{"wrap": "no"} },
		"no option":      func(l *trading.Line) { l.Options = nil },
	} {
		t.Run(name, func(t *testing.T) {
			quick(t, func(w *world) {
				w.restart(func(c *trading.Config) { c.Site = alteredCart{w.shop, alter} })
				w.shop.Edit(tea, func(p *tradingtest.Product) {
					p.Variants, p.Options = []trading.Variant{{ID: "L", PriceYen: 1200}}, []trading.Option{{Name: "wrap"}}
				})
				w.submit("t1", tea, `"quantity":2`, `"variant_id":"L"`, `"options":{"wrap":"yes"}`)
				w.once()
				w.wantText(w.want("t1", orderqueue.StatusNeedsHuman, 5103).Detail, `in variant "L" with "wrap": "yes"`)
				w.wantShop(0, 0)
			})
		})
	}
}

func TestAnAddWhoseAnswerIsLostIsNotRepeated(t *testing.T) {
	quick(t, func(w *world) {
		adds := w.count(tradingtest.OpAdd)
		w.inject(fault{Op: tradingtest.OpAdd, After: true, Err: tradingtest.ErrDropped})
		w.submit("t1", tea, `"quantity":2`)
		w.once()
		w.wantBought("t1", 0)
		w.wantEqual("adds", int(adds.Load()), 1)
		w.wantEqual("quantity", w.shop.Ledger()[0].Lines[0].Quantity, 2)
	})
}

func TestAnAddThatArrivesTwiceIsNotBoughtAndDoesNotSpoilTheNextTask(t *testing.T) {
	quick(t, func(w *world) {
		w.inject(fault{Op: tradingtest.OpAdd, Repeat: true})
		w.submit("t1", tea)
		w.submit("t2", coffee)
		w.once()
		w.want("t1", orderqueue.StatusNeedsHuman, 5103)
		w.wantBought("t2", 0)
		w.wantShop(1, 1)
	})
}

func TestADryRunStopsAfterTheGuardsAndEmptiesTheCart(t *testing.T) {
	for _, mode := range []orderqueue.Mode{"", orderqueue.ModeLive} {
		quick(t, func(w *world) {
			w.restart(func(c *trading.Config) { c.Mode = mode })
			permits := w.count(tradingtest.OpPermit)
			w.request(orderqueue.Request{ID: "t1", Mode: orderqueue.ModeDryRun, Intent: json.RawMessage(fmt.Sprintf(`{"item_url":%q}`, tea))})
			w.once()

			w.wantEqual("total", int(*w.want("t1", orderqueue.StatusSucceeded, 0).PayableYen), 1000)
			w.wantEqual("permits", int(permits.Load()), 0)
			w.wantShop(0, 0)
			w.wantCart()
			events, err := w.queue.Events(w.Context(), orderqueue.EventFilter{TaskID: "t1"})
			w.must(err)
			w.wantText(string(events.Items[len(events.Items)-1].Type), "task.rehearsed")
		})
	}
}

func TestAWorkerTakesNoLiveTaskUnlessToldTo(t *testing.T) {
	quick(t, func(w *world) {
		w.restart(func(c *trading.Config) { c.Mode = "" })
		w.submit("t1", tea)
		w.once()
		w.want("t1", orderqueue.StatusQueued, 0)
	})
}

func TestEachStepsEvidenceIsOnDiskBeforeItsReport(t *testing.T) {
	quick(t, func(w *world) {
		w.shop.Edit(tea, func(p *tradingtest.Product) { p.Payment = trading.PaymentByWorker })
		w.inject(fault{Op: tradingtest.OpSaveEvidence, Delay: time.Second, Times: tradingtest.Always})
		var refs []string
		w.process.Plan(func(call tradingtest.Call) []fault {
			if r := call.Report; r != nil {
				refs = append(refs, r.EvidenceRef)
				if !w.evidence.Has(r.TaskID, evidence.Record{Ref: r.EvidenceRef, SHA256: r.EvidenceSHA256}) {
					t.Errorf("the report of %s names %q, which is not on disk", r.State, r.EvidenceRef)
				}
			}
			return nil
		})
		w.submit("t1", tea)
		stop := w.serve()
		w.pass(time.Minute)
		stop()
		w.wantBought("t1", 0)
		if want := []string{"t1/01-cart-add", "t1/03-order-confirm", "t1/04-order-submit", "t1/05-payment"}; !slices.Equal(refs, want) {
			t.Errorf("the reports name %v, want %v", refs, want)
		}
	})
}

func TestEachWriteIsJournalledBeforeItIsMade(t *testing.T) {
	quick(t, func(w *world) {
		w.shop.Edit(tea, func(p *tradingtest.Product) { p.Payment = trading.PaymentByWorker })
		checked := 0
		for op, journalled := range map[tradingtest.Op]func(trading.Status) bool{
			tradingtest.OpLease:  func(s trading.Status) bool { return s.ClaimID != "" },
			tradingtest.OpAdd:    func(s trading.Status) bool { return s.CartLine != nil },
			tradingtest.OpPermit: func(s trading.Status) bool { return len(s.Open[0].Markers) == 1 },
			tradingtest.OpPay:    func(s trading.Status) bool { return !s.Open[0].PayingAt.IsZero() && s.Open[0].SiteOrderID != "" },
		} {
			w.inject(fault{Op: op, Do: func() {
				if checked++; !journalled(w.status()) {
					t.Errorf("%s came before its record in the journal", op)
				}
			}})
		}
		w.submit("t1", tea)
		w.once()
		w.wantEqual("calls checked", checked, 4)
	})
}

func TestACancelDuringTheCheckoutStopsThePress(t *testing.T) {
	for name, delay := range map[string]time.Duration{"told by the permit": 0, "told by a renewal": 70 * time.Second} {
		t.Run(name, func(t *testing.T) {
			quick(t, func(w *world) {
				w.inject(fault{Op: tradingtest.OpAdd, Do: func() {
					_, err := w.queue.Cancel(w.Context(), "t1")
					w.must(err)
				}}, fault{Op: tradingtest.OpConfirm, Delay: delay})
				w.submit("t1", tea)
				w.once()
				w.want("t1", orderqueue.StatusCancelled, 0)
				w.wantShop(0, 0)
				w.wantCart()
			})
		})
	}
}

func TestATaskThatExpiresDuringTheCheckoutIsNotPressed(t *testing.T) {
	quick(t, func(w *world) {
		w.inject(fault{Op: tradingtest.OpConfirm, Delay: time.Minute})
		w.request(orderqueue.Request{ID: "t1", ExpiresAt: w.now().Add(30 * time.Second), Intent: json.RawMessage(fmt.Sprintf(`{"item_url":%q}`, tea))})
		w.once()
		w.want("t1", orderqueue.StatusExpired, 0)
		w.wantShop(0, 0)
	})
}

func TestASlowCheckoutKeepsItsLease(t *testing.T) {
	quick(t, func(w *world) {
		for _, op := range []tradingtest.Op{tradingtest.OpOpen, tradingtest.OpCart, tradingtest.OpAdd, tradingtest.OpConfirm} {
			w.inject(fault{Op: op, Delay: 80 * time.Second, Times: tradingtest.Always})
		}
		w.submit("t1", tea)
		w.once()
		w.wantEqual("leases", w.wantBought("t1", 0).LeaseCount, 1)
	})
}

func TestAnOrderNumberFromBeforeThePressIsNotBelieved(t *testing.T) {
	quick(t, func(w *world) {
		w.submit("t1", tea)
		w.once()
		w.restart(func(c *trading.Config) { c.Site = stalePages{w.shop, w.shop.Ledger()[0].Number} })
		w.submit("t2", coffee)
		w.once()
		w.wantBought("t2", 1)
	})
}
