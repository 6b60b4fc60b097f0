package trading_test

import (
	"context"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

func TestADonePageThatAPersonReachedIsDoubtForGoodWhenItNamesADraftThatSeemedLive(t *testing.T) {
	for name, needPerson := range map[string]func(*world){
		"a challenge":      func(w *world) { w.shop.Edit(tea, challenge) },
		"a person presses": func(w *world) { w.restart(func(c *trading.Config) { c.SubmitByPerson = true }) },
	} {
		t.Run(name, func(t *testing.T) {
			atShop(t, tradingtest.ShopConfig{Attended: true, Quirks: quirks{Drafts: true, States: tradingtest.StatesNone}}, func(w *world) {
				w.shop.LeaveDraft(trading.Line{ItemURL: tea})
				w.pass(time.Hour)
				needPerson(w)
				w.submit("t1", tea)
				w.serve()
				w.shop.PersonFinishes()
				w.pass(time.Hour)
				w.wantShop(1, oldOrders+1)
				w.wantSuspects("t1")
			})
		})
	}
}

// takenOver is a shop at which a person goes on from a challenge, until the page shows an order.
type takenOver struct {
	trading.Shop
	goOn func() (number string)
}

type takenOverPurchase struct {
	trading.AttendedPurchase
	goOn func() (number string)
}

func (s takenOver) Open(ctx context.Context, basket trading.Basket) (trading.Purchase, error) {
	purchase, err := s.Shop.Open(ctx, basket)
	if err != nil {
		return nil, err
	}
	return takenOverPurchase{purchase.(trading.AttendedPurchase), s.goOn}, nil
}

func (p takenOverPurchase) AwaitPerson(context.Context) (trading.Placement, error) {
	return trading.Placement{OrderNumber: p.goOn(), Payment: trading.PaymentAtSubmit}, nil
}

func TestAnOrderFromAPageThatPassedNoGuardIsNoSuccess(t *testing.T) {
	for name, goOn := range map[string]func(*world) string{
		"half of the basket": func(w *world) string { return w.shop.OrderByHand(w.shop.CartLines()[0]) },
		"an old order":       func(w *world) string { return w.shop.Ledger()[oldOrders-1].Number },
	} {
		t.Run(name, func(t *testing.T) {
			atShop(t, tradingtest.ShopConfig{Attended: true}, func(w *world) {
				var number string
				w.restart(func(c *trading.Config) {
					c.Shop = takenOver{c.Shop, func() string { number = goOn(w); return number }}
				})
				w.inject(fault{Op: tradingtest.OpAdd, After: true, Err: trading.ErrChallenge})
				w.request(orderqueue.Request{ID: "t1", Intent: []byte(`{"items":[{"item_url":"` + tea + `"},{"item_url":"` + coffee + `"}]}`)})
				w.serve()
				w.pass(time.Hour)
				w.wantAlerts(orderqueue.AlertOrderDrift, 0)
				w.wantSuspects("t1", w.newOrders()...)
				w.must(w.decide("t1", orderqueue.Resolution{Decision: orderqueue.DecisionOrdered, SiteOrderID: number}))
				w.wantEqual("presses", w.shop.Presses(), 0)
			})
		})
	}
}

func TestAnOrderFromBeyondTheBaselineThatAPersonOpensIsNotTheTasks(t *testing.T) {
	for name, needPerson := range map[string]func(*world){
		"a challenge":      func(w *world) { w.shop.Edit(tea, challenge) },
		"a person presses": func(w *world) { w.restart(func(c *trading.Config) { c.SubmitByPerson = true }) },
	} {
		t.Run(name, func(t *testing.T) {
			atShop(t, tradingtest.ShopConfig{Attended: true}, func(w *world) {
				onSecondPage := w.shop.Ledger()[0].Number
				w.restart(func(c *trading.Config) { c.Shop = takenOver{c.Shop, func() string { return onSecondPage }} })
				needPerson(w)
				w.submit("t1", tea)
				w.serve()
				w.pass(time.Hour)
				w.wantEqual("new orders", len(w.newOrders()), 0)
				w.wantSuspects("t1")
			})
		})
	}
}
