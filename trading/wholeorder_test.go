package trading_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

var cup = tradingtest.ItemURL("cup")

func dollars(cents int64) orderqueue.Money { return orderqueue.Money{Minor: cents, Currency: "USD"} }

// submitThree asks for tea, two of coffee and a cup, in one order.
func (w *world) submitThree(id string) {
	w.Helper()
	intent := fmt.Sprintf(`{"items":[{"item_url":%q},{"item_url":%q,"quantity":2},{"item_url":%q}]}`, tea, coffee, cup)
	w.request(orderqueue.Request{ID: id, Intent: json.RawMessage(intent)})
}

func TestSeveralItemsMakeOneOrderWhereverTheWorkerDies(t *testing.T) {
	for crashes, crashed := 0, true; crashed; crashes++ {
		withQuirks(t, quirks{KeepsCart: true}, func(w *world) {
			w.once()
			w.submitThree("t1")
			w.inject(fault{Skip: crashes / 2, After: crashes%2 == 1, Crash: true})
			w.troubled()
			crashed = w.process.Crashed()
			w.restart()
			w.settle()
			if w.shop.Presses() == 0 {
				w.resolve("t1", orderqueue.DecisionNotOrdered)
			}
			w.submit("t2", tea)
			w.once()
			w.wantBought("t1", oldOrders)
			w.wantBought("t2", oldOrders+1)
			w.wantShop(2, oldOrders+2)
			w.wantEqual("lines of the first order", len(w.shop.Ledger()[oldOrders].Lines), 3)
			w.wantEqual("lines of the second", len(w.shop.Ledger()[oldOrders+1].Lines), 1)
			w.wantCart()
		})
	}
}

func TestOneItemThatIsSoldOutStopsAllBeforeAnyWrite(t *testing.T) {
	withQuirks(t, quirks{}, func(w *world) {
		w.shop.Edit(cup, func(p *tradingtest.Product) { p.SoldOut = true })
		w.submitThree("t1")
		w.once()
		w.want("t1", orderqueue.StatusFailed, orderqueue.ReasonUnavailable)
		w.wantEqual("writes", len(w.shop.Writes()), 0)
	})
}

func TestAStopTakesEveryLineOutOfTheCart(t *testing.T) {
	withQuirks(t, quirks{}, func(w *world) {
		w.restart(func(c *trading.Config) { c.MaxTotalYen = 1 })
		w.submitThree("t1")
		w.once()
		w.want("t1", orderqueue.StatusNeedsHuman, orderqueue.ReasonOverLimit)
		w.wantCart()
	})
}

func TestASiteRefusesWhatOnlyAShopCanDo(t *testing.T) {
	quick(t, func(w *world) {
		w.submitThree("t1")
		w.submit("t2", tea, `"checkout":{"address":"home"}`)
		w.request(orderqueue.Request{ID: "t3", Intent: fmt.Appendf(nil, `{"items":[{"item_url":%q}]}`, tea)})
		w.once()
		w.want("t1", orderqueue.StatusFailed, orderqueue.ReasonInvalidIntent)
		w.want("t2", orderqueue.StatusFailed, orderqueue.ReasonInvalidIntent)
		w.wantBought("t3", 0)
	})
}

// restyled is a shop whose cart writes each line with an option that nobody chose.
type restyled struct{ trading.Shop }

func (s restyled) Cart(ctx context.Context) (trading.Cart, error) {
	cart, err := s.Shop.Cart(ctx)
	for i := range cart.Lines {
		cart.Lines[i].Options = map[string]string{"wrap": "none"}
	}
	return cart, err
}

func TestALineThatTheShopWroteItsOwnWayIsStillTheWorkersToRemove(t *testing.T) {
	for _, crash := range []bool{false, true} {
		withQuirks(t, quirks{}, func(w *world) {
			w.restart(func(c *trading.Config) { c.Shop = restyled{c.Shop} })
			w.submit("t1", tea)
			if crash {
				w.crashAt(fault{Op: tradingtest.OpAdd, After: true})
			}
			w.once()
			w.want("t1", orderqueue.StatusNeedsHuman, orderqueue.ReasonCartMismatch)
			w.wantCart()
		})
	}
}

func TestALineThatTheShopAddsStopsThePressOrElseRaisesDrift(t *testing.T) {
	withQuirks(t, quirks{ExtraItem: cup}, func(w *world) {
		w.submit("t1", tea)
		w.once()
		w.wantText(w.want("t1", orderqueue.StatusNeedsHuman, orderqueue.ReasonCartMismatch).Detail, cup)
		w.wantEqual("presses", w.shop.Presses(), 0)
	})
	for _, lines := range []tradingtest.LinesShown{tradingtest.LinesInList, tradingtest.LinesOnOrderPage} {
		withQuirks(t, quirks{ExtraItem: cup, NoConfirmationLines: true, Lines: lines}, func(w *world) {
			w.restart(func(c *trading.Config) { c.SpotCheckEvery = trading.Off })
			w.submit("t1", tea)
			w.submit("t2", tea)
			w.settle()
			w.wantText(w.wantAlerts(orderqueue.AlertOrderDrift, 2)[0].Message, "other lines")
		})
	}
}

func TestAnOrderThatVanishesRaisesDrift(t *testing.T) {
	withQuirks(t, quirks{}, func(w *world) {
		w.submit("t1", tea)
		w.settle()
		w.wantAlerts(orderqueue.AlertOrderDrift, 0)
		w.shop.EditSale(w.newOrders()[0], func(s *tradingtest.Sale) { s.Hidden = true })
		w.pass(time.Hour)
		w.settle()
		w.wantText(w.wantAlerts(orderqueue.AlertOrderDrift, 1)[0].Message, "not shown")
	})
}

func inDollars(t *testing.T, test func(w *world)) {
	t.Helper()
	atShop(t, tradingtest.ShopConfig{Currency: "USD"}, func(w *world) {
		w.shop.Edit(tea, func(p *tradingtest.Product) { p.Price, p.Shipping = dollars(1000), dollars(250) })
		test(w)
	})
}

func TestALimitHoldsToTheCentAndIsNeverConverted(t *testing.T) {
	inDollars(t, func(w *world) {
		w.submit("t1", tea, `"max_total":"12.49 USD"`)
		w.submit("t2", tea, `"max_total_yen":100000`)
		w.submit("t3", tea) // the worker's own limit is in yen
		w.submit("t4", tea, `"max_total":"12.50 USD"`)
		w.once()
		w.wantText(w.want("t1", orderqueue.StatusNeedsHuman, orderqueue.ReasonOverLimit).Detail, "12.50 USD")
		w.wantText(w.want("t2", orderqueue.StatusNeedsHuman, orderqueue.ReasonOverLimit).Detail, "not converted")
		w.wantText(w.want("t3", orderqueue.StatusNeedsHuman, orderqueue.ReasonOverLimit).Detail, "not converted")
		if task := w.wantBought("t4", oldOrders); task.Payable != dollars(1250) || task.PayableYen != nil {
			t.Errorf("the amount is %v, and in yen %v", task.Payable, task.PayableYen)
		}

		w.must(w.decide("t1", orderqueue.Resolution{Decision: orderqueue.DecisionRetry, ApprovedTotal: dollars(1250)}))
		w.once()
		w.wantBought("t1", oldOrders+1)
	})
}

func TestTheDailyLimitCountsTheDayOfItsTimeZone(t *testing.T) {
	inDollars(t, func(w *world) {
		// The fake clock stands at midnight in UTC, which is 19:00 here.
		w.restart(func(c *trading.Config) {
			c.MaxTotalYen, c.MaxTotal, c.DailyMaxTotal, c.Location = 0, dollars(5000), dollars(1250), time.FixedZone("EST", -5*3600)
		})
		w.submit("t1", tea)
		w.submit("t2", tea)
		w.serve()
		w.pass(4*time.Hour + 55*time.Minute)
		w.wantNotReady("daily limit")
		w.wantEqual("presses", w.shop.Presses(), 1)
		w.pass(10 * time.Minute)
		w.wantBought("t2", oldOrders+1)
	})
}

func TestADailyLimitInAnotherCurrencyStopsTheTask(t *testing.T) {
	inDollars(t, func(w *world) {
		w.restart(func(c *trading.Config) { c.DailyMaxTotalYen = 1_000_000 })
		w.submit("t1", tea, `"max_total":"20 USD"`)
		w.once()
		w.wantText(w.want("t1", orderqueue.StatusNeedsHuman, orderqueue.ReasonDailyLimit).Detail, "not converted")
	})
}

func TestADuplicateCountsTowardsTheDailyLimit(t *testing.T) {
	withQuirks(t, quirks{Resend: tradingtest.ResendOrders}, func(w *world) {
		w.restart(func(c *trading.Config) { c.DailyMaxTotalYen = 2000 })
		w.submit("t1", tea)
		w.settle()
		w.wantAlerts(orderqueue.AlertDuplicateOrder, 1)
		w.submit("t2", tea)
		w.once()
		w.wantNotReady("daily limit")
		w.wantEqual("presses", w.shop.Presses(), 1)
	})
}

func TestDoubtThatSpansMidnightCountsOnTheNewDayToo(t *testing.T) {
	withQuirks(t, quirks{NeverLists: true}, func(w *world) {
		w.restart(func(c *trading.Config) { c.DailyMaxTotalYen, c.Location = 1000, time.UTC })
		w.pass(24*time.Hour - time.Minute)
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		w.pass(2 * time.Minute)
		w.submit("t2", tea)
		w.once()
		w.wantNotReady("daily limit")
		w.wantEqual("presses", w.shop.Presses(), 1)
	})
}

func TestAnOrderThatIsPaidOnDeliverySucceedsAndIsNotCalledPaid(t *testing.T) {
	for _, crash := range []bool{false, true} {
		atShop(t, tradingtest.ShopConfig{Payment: trading.PaymentOnDelivery}, func(w *world) {
			w.submit("t1", tea)
			if crash {
				w.crashAt(afterThePress)
			}
			w.settle()
			if task := w.wantBought("t1", oldOrders); task.KnownState != orderqueue.StateOrdered {
				t.Errorf("the order is %s", task.KnownState)
			}
		})
	}
}

// tracking is a shop whose history leaves the shipments to each order's own page.
type tracking struct{ trading.Shop }

func (s tracking) Terms() trading.Terms { return trading.Terms{Currency: "JPY", Tracking: true} }

func (s tracking) Orders(ctx context.Context, number int) (trading.OrderPage, error) {
	page, err := s.Shop.Orders(ctx, number)
	for i := range page.Orders {
		page.Orders[i].Shipments = nil
	}
	return page, err
}

func TestShipmentsReachTheTask(t *testing.T) {
	withQuirks(t, quirks{}, func(w *world) {
		w.restart(func(c *trading.Config) { c.Shop, c.SpotCheckEvery = tracking{c.Shop}, trading.Off })
		w.submit("t1", tea)
		w.submit("t2", coffee)
		w.settle()
		parcels := []orderqueue.Shipment{{Carrier: "Yamato", TrackingNumber: "1234"}}
		w.shop.EditSale(w.newOrders()[0], func(s *tradingtest.Sale) { s.State, s.Shipments = orderqueue.StateShipped, parcels })
		w.pass(time.Hour)
		w.once()
		if got := w.task("t1").Shipments; !slices.Equal(got, parcels) {
			t.Errorf("got %v", got)
		}
	})
}

func TestARehearsalWithoutAJournalLeavesOtherLinesAlone(t *testing.T) {
	inDollars(t, func(w *world) {
		found, err := trading.Rehearse(w.Context(), w.shop.AsShop(), trading.Intent{ItemURL: tea})
		if err != nil || found.Total != dollars(1250) || found.TotalYen != 0 {
			t.Errorf("got %+v, %v", found, err)
		}
		w.wantCart()
		w.shop.PutInCart(trading.Line{ItemURL: tea, Quantity: 1})
		_, err = trading.Rehearse(w.Context(), w.shop.AsShop(), trading.Intent{ItemURL: tea})
		w.wantText(fmt.Sprint(err), "did not add")
		w.wantCart(tea)
		w.wantEqual("presses", w.shop.Presses(), 0)
	})
}

func TestBothPartsOfASplitOrderCountTowardsTheDailyLimit(t *testing.T) {
	withQuirks(t, quirks{Splits: true}, func(w *world) {
		w.restart(func(c *trading.Config) { c.DailyMaxTotalYen = 3000 })
		w.submit("t1", tea, `"quantity":2`)
		w.settle()
		w.submit("t2", coffee, `"quantity":2`)
		w.settle()
		w.want("t2", orderqueue.StatusNeedsHuman, orderqueue.ReasonDailyLimit)
		w.wantShop(1, oldOrders+2)
	})
}
