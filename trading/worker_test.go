package trading_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue/orderhttp"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

var _ trading.Gateway = (*orderhttp.Client)(nil)

func TestABadConfigIsRefusedWithTheFieldsName(t *testing.T) {
	for field, spoil := range map[string]func(*trading.Config){
		"Site":             func(c *trading.Config) { c.Site = nil },
		"Journal":          func(c *trading.Config) { c.Journal = nil },
		"Evidence":         func(c *trading.Config) { c.Evidence = nil },
		"WorkerID":         func(c *trading.Config) { c.WorkerID = "two words" },
		"SiteName":         func(c *trading.Config) { c.SiteName = "" },
		"Account":          func(c *trading.Config) { c.Account = "*" },
		"Mode":             func(c *trading.Config) { c.Mode = "Live" },
		"MaxTotalYen":      func(c *trading.Config) { c.MaxTotalYen = -1 },
		"DailyMaxTotalYen": func(c *trading.Config) { c.DailyMaxTotalYen = -1 },
		"DailyReads":       func(c *trading.Config) { c.DailyReads = -1 },
		"StepTimeout":      func(c *trading.Config) { c.StepTimeout = trading.Off },
		"ReadGap":          func(c *trading.Config) { c.ReadGap = -time.Second },
	} {
		cfg := trading.Config{
			Site: tradingtest.NewShop(tradingtest.ShopConfig{}), Journal: tradingtest.NewJournal(), Evidence: tradingtest.NewEvidence(),
			WorkerID: "w1", SiteName: "shop",
		}
		spoil(&cfg)
		if _, err := trading.New(cfg); err == nil || !strings.Contains(err.Error(), "Config."+field) {
			t.Errorf("%s: %v", field, err)
		}
	}
}

func TestAJournalServesOnlyTheAccountThatBeganIt(t *testing.T) {
	quick(t, func(w *world) {
		w.once()
		w.restart(func(c *trading.Config) { c.Account = "second" })
		w.submit("t1", tea)
		if err := w.worker.Run(w.Context()); !errors.Is(err, trading.ErrOtherAccount) {
			t.Errorf("Run: %v", err)
		}
		w.wantShop(0, 0)
	})
}

func TestAWorkerRunsOneOrderLoop(t *testing.T) {
	quick(t, func(w *world) {
		w.serve()
		w.wantText(fmt.Sprint(w.try()), "running already")
	})
}

func TestARehearsalNeedsNoGatewayAndLeavesTheCartAsItWas(t *testing.T) {
	quick(t, func(w *world) {
		w.restart(func(c *trading.Config) { c.Gateway = nil })
		w.wantText(fmt.Sprint(w.try()), "Config.Gateway")
		w.shop.Edit(tea, func(p *tradingtest.Product) { p.ShippingYen = 500 })
		rehearsal, err := w.worker.Rehearse(w.Context(), trading.Intent{ItemURL: tea})
		w.must(err)
		w.wantEqual("total", int(rehearsal.TotalYen), 1500)
		w.wantEqual("lines", len(rehearsal.Cart), 1)
		w.wantEqual("evidence", len(rehearsal.Evidence), 3)
		w.wantCart()

		w.shop.PutInCart(trading.Line{ItemURL: coffee})
		_, err = w.worker.Rehearse(w.Context(), trading.Intent{ItemURL: tea})
		w.wantText(fmt.Sprint(err), coffee)
		w.wantCart(coffee)
		w.wantShop(0, 0)
		w.wantEqual("open pages", w.shop.OpenPages(), 0)
	})
}

func TestARehearsalSaysWhenItsLineStaysAndTheNextCheckoutRemovesIt(t *testing.T) {
	quick(t, func(w *world) {
		w.inject(fault{Op: tradingtest.OpRemove, Err: errBadGateway})
		_, err := w.worker.Rehearse(w.Context(), trading.Intent{ItemURL: tea})
		w.wantText(fmt.Sprint(err), "may still be in the cart")
		w.restart()
		w.submit("t1", coffee)
		w.once()
		w.wantBought("t1", 0)
	})
}
