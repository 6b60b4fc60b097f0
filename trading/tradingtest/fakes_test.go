package tradingtest_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// confirm takes a checkout of tea as far as the order button.
func confirm(t *testing.T, site trading.Site) (trading.Checkout, trading.Press) {
	t.Helper()
	checkout, err := site.Open(t.Context(), trading.Intent{ItemURL: tradingtest.ItemURL("tea"), Quantity: 1})
	check(t, err)
	check(t, checkout.Add(t.Context()))
	total, err := checkout.Confirm(t.Context())
	check(t, err)
	return checkout, trading.Press{TotalYen: total}
}

func TestAFaultStrikesBeforeOrAfterTheEffect(t *testing.T) {
	for name, c := range map[string]struct {
		fault  tradingtest.Fault
		want   error
		orders int
	}{
		"fail before":  {tradingtest.Fault{Err: tradingtest.ErrDropped}, tradingtest.ErrDropped, 0},
		"fail after":   {tradingtest.Fault{Err: tradingtest.ErrDropped, After: true}, tradingtest.ErrDropped, 1},
		"hang before":  {tradingtest.Fault{Hang: true}, context.DeadlineExceeded, 0},
		"hang after":   {tradingtest.Fault{Hang: true, After: true}, context.DeadlineExceeded, 1},
		"crash before": {tradingtest.Fault{Crash: true}, tradingtest.ErrCrashed, 0},
		"crash after":  {tradingtest.Fault{Crash: true, After: true}, tradingtest.ErrCrashed, 1},
		"short delay":  {tradingtest.Fault{Delay: time.Second}, nil, 1},
		"long delay":   {tradingtest.Fault{Delay: time.Hour}, context.DeadlineExceeded, 0},
		"resend":       {tradingtest.Fault{Repeat: true}, nil, 2},
		"arrive late":  {tradingtest.Fault{Late: time.Hour, Err: tradingtest.ErrDropped}, tradingtest.ErrDropped, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			shop, process := tradingtest.NewShop(tradingtest.ShopConfig{}), tradingtest.NewProcess(t.Context())
			c.fault.Op = tradingtest.OpSubmit
			process.Inject(c.fault)
			checkout, press := confirm(t, process.Site(shop))
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			_, err := checkout.Submit(ctx, press)
			process.Wait()
			if !errors.Is(err, c.want) || len(shop.Ledger()) != c.orders {
				t.Errorf("%s: Submit gave %v and %d orders, want %v and %d", name, err, len(shop.Ledger()), c.want, c.orders)
			}
		})
	}
}

func TestAFaultCountsOnlyTheCallsThatItMatches(t *testing.T) {
	process := tradingtest.NewProcess(t.Context())
	process.Inject(tradingtest.Fault{
		Op: tradingtest.OpSaveEvidence, If: func(c tradingtest.Call) bool { return c.TaskID == "t1" },
		Skip: 1, Times: 2, Err: tradingtest.ErrDiskFull,
	})
	store := process.Evidence(tradingtest.NewEvidence())
	var failed []int
	for i, taskID := range []string{"t2", "t1", "t1", "t2", "t1", "t1"} {
		if _, err := store.Save(taskID, evidence.Step{Name: "cart-add"}); err != nil {
			failed = append(failed, i)
		}
	}
	if !slices.Equal(failed, []int{2, 4}) {
		t.Errorf("calls %v failed", failed)
	}
}

func TestACrashedProcessReachesNothingAndItsPagesClose(t *testing.T) {
	shop, journal := tradingtest.NewShop(tradingtest.ShopConfig{}), tradingtest.NewJournal()
	queue, err := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{})
	check(t, err)
	process := tradingtest.NewProcess(t.Context())
	cfg := process.Wrap(trading.Config{Site: shop, Journal: journal, Evidence: tradingtest.NewEvidence(), Gateway: queue})
	checkout, press := confirm(t, cfg.Site)
	process.Crash()

	_, submitErr := checkout.Submit(t.Context(), press)
	_, saveErr := cfg.Evidence.Save("t1", evidence.Step{Name: "a"})
	_, registerErr := cfg.Gateway.Register(t.Context(), orderqueue.Registration{WorkerID: "w1"})
	commitErr := cfg.Journal.Commit(t.Context(), trading.Change{Header: &trading.Header{Site: "shop"}})
	for _, err := range []error{submitErr, saveErr, registerErr, commitErr} {
		if !errors.Is(err, tradingtest.ErrCrashed) {
			t.Errorf("a call after the crash gave %v", err)
		}
	}
	header, _ := journal.Header(t.Context())
	workers, _ := queue.Workers(t.Context())
	if shop.Presses() != 0 || shop.OpenPages() != 0 || header.Site != "" || len(workers) != 0 || process.Context().Err() == nil {
		t.Errorf("presses %d, pages %d, header %+v, workers %v", shop.Presses(), shop.OpenPages(), header, workers)
	}
}

func TestTheHistoryLagsPagesAndCanBeCut(t *testing.T) {
	clock := tradingtest.NewClock(time.Unix(1e9, 0))
	shop := tradingtest.NewShop(tradingtest.ShopConfig{Now: clock.Now, ListLag: 10 * time.Minute, PageSize: 1})
	for range 3 {
		shop.OrderByHand(trading.Line{ItemURL: tradingtest.ItemURL("tea")})
		clock.Advance(5 * time.Minute)
	}
	shop.SetState("order-2", orderqueue.StateShipped)
	shop.SetTotal("order-2", 900)

	page, err := shop.Orders(t.Context(), 1)
	check(t, err)
	if order := page.Orders[0]; page.Last || order.Number != "order-2" || order.State != orderqueue.StateShipped || *order.TotalYen != 900 {
		t.Errorf("page 1 = %+v", page)
	}
	if detail, err := shop.Order(t.Context(), "order-3"); detail.Found || err != nil {
		t.Errorf("an order that is not listed yet gave %+v, %v", detail, err)
	}
	shop.CutHistory(1)
	if _, err := shop.Orders(t.Context(), 2); !errors.Is(err, trading.ErrNotUnderstood) {
		t.Errorf("a page beyond the cut gave %v", err)
	}
	shop.Throttle(time.Minute)
	if throttled, ok := errors.AsType[*trading.ThrottledError](shop.Ready(t.Context())); !ok || throttled.RetryAfter != time.Minute {
		t.Errorf("Ready gave %v", throttled)
	}
	clock.Advance(time.Minute)
	check(t, shop.Ready(t.Context()))
}

func TestAChallengeBecomesAnOrderOnlyWhileItsPageIsOpen(t *testing.T) {
	for _, closeFirst := range []bool{false, true} {
		shop := tradingtest.NewShop(tradingtest.ShopConfig{Attended: true})
		shop.Edit(tradingtest.ItemURL("tea"), func(p *tradingtest.Product) { p.Challenge = true })
		checkout, press := confirm(t, shop)
		if _, err := checkout.Submit(t.Context(), press); !errors.Is(err, trading.ErrChallenge) || len(shop.Ledger()) > 0 {
			t.Fatalf("Submit gave %v and %v", err, shop.Ledger())
		}
		if closeFirst {
			check(t, checkout.Close(t.Context()))
		}
		finished := shop.PersonFinishes()
		placement, err := checkout.(trading.Attended).AwaitPerson(t.Context())
		if ordered := len(shop.Ledger()) == 1; finished == closeFirst || ordered == closeFirst || (placement.OrderNumber != "") == closeFirst {
			t.Errorf("closed first %v: finished %v, ordered %v, AwaitPerson gave %+v, %v", closeFirst, finished, ordered, placement, err)
		}
	}
}

func TestAPriceRaisedAfterTheConfirmationIsNotPressed(t *testing.T) {
	shop := tradingtest.NewShop(tradingtest.ShopConfig{})
	checkout, press := confirm(t, shop)
	shop.Edit(tradingtest.ItemURL("tea"), func(p *tradingtest.Product) { p.PriceYen++ })
	if _, err := checkout.Submit(t.Context(), press); !errors.Is(err, trading.ErrNotPressed) || !errors.Is(err, trading.ErrMismatch) || shop.Presses() != 0 {
		t.Errorf("Submit gave %v after %d presses", err, shop.Presses())
	}
}
