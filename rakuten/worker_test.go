package rakuten_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/internal/rig/appshop"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/journal"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// system is a gateway and a live worker, with a journal and evidence on disk.
type system struct {
	*testing.T
	clock   *tradingtest.Clock
	queue   *orderqueue.Queue
	queries *accountquery.Channel
	worker  *trading.Worker
}

func startSystem(t *testing.T, site trading.Site) system {
	t.Helper()
	clock := tradingtest.NewClock(time.Now())
	queue, err := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{Now: clock.Now})
	must(t, err)
	queries, err := accountquery.New(accountquery.NewMemoryStore(), accountquery.Config{Now: clock.Now})
	must(t, err)
	book, err := journal.Open(t.Context(), filepath.Join(t.TempDir(), "journal.db"))
	must(t, err)
	t.Cleanup(func() { must(t, book.Close()) })
	steps, err := evidence.Open(t.TempDir())
	must(t, err)
	worker, err := trading.New(trading.Config{
		Site: site, Journal: book, Evidence: steps, Gateway: queue, Queries: trading.QueryConfig{Gateway: queries},
		WorkerID: "w1", SiteName: "rakuten", Mode: orderqueue.ModeLive, MaxTotalYen: 30_000, Now: clock.Now,
		ReadGap: trading.Off, Patience: trading.Off, SpotCheckEvery: trading.Off, OrphanScanEvery: trading.Off,
	})
	must(t, err)
	return system{t, clock, queue, queries, worker}
}

func (s system) buy(intent trading.Intent) orderqueue.Task {
	s.Helper()
	raw, err := json.Marshal(intent)
	must(s.T, err)
	_, err = s.queue.Submit(s.Context(), orderqueue.Request{ID: "task", Site: "rakuten", Intent: raw})
	must(s.T, err)
	return s.after(0)
}

// after lets time pass and the worker do what is due, and returns the task.
func (s system) after(d time.Duration) orderqueue.Task {
	s.Helper()
	s.clock.Advance(d)
	must(s.T, s.worker.RunOnce(s.Context()))
	task, err := s.queue.Get(s.Context(), "task")
	must(s.T, err)
	return task
}

func (s system) wantAnswer(kind accountquery.Kind, params string, parts ...string) {
	s.Helper()
	receipt, err := s.queries.Submit(s.Context(), accountquery.Request{Site: "rakuten", Kind: kind, Params: json.RawMessage(params)})
	must(s.T, err)
	must(s.T, s.worker.RunOnce(s.Context()))
	query, err := s.queries.Get(s.Context(), receipt.ID)
	must(s.T, err)
	for _, part := range parts {
		if !strings.Contains(string(query.Result), part) {
			s.Errorf("%s gave %s %s, want %s in it", kind, query.Result, query.ErrorMessage, part)
		}
	}
}

func wantTask(t *testing.T, task orderqueue.Task, status orderqueue.Status, code orderqueue.Reason) {
	t.Helper()
	if task.Status != status || task.ErrorCode != code {
		t.Fatalf("want %s with the code %d, got %+v", status, code, task)
	}
}

func (s standIn) wantPresses(t *testing.T, want int) []appshop.Order {
	t.Helper()
	presses := slices.DeleteFunc(s.shop.Requests(), func(request string) bool { return !strings.HasSuffix(request, "/api/order") })
	if len(presses) != want {
		t.Fatalf("the shop got %d order requests, want %d", len(presses), want)
	}
	return s.shop.Ledger()
}

func TestTheWorkerAtTheJavaScriptShop(t *testing.T) {
	t.Parallel()
	s := startRehearsed(t)
	onePlate := trading.Intent{ItemURL: appshop.ItemURL(appshop.Plate)}

	s.run(t, "BuysOnceFollowsTheOrderAndAnswersQueries", func(t *testing.T) {
		s.shop.Set(appshop.Conditions{AddressStep: true})
		sys := startSystem(t, s.site)
		task := sys.buy(twoMugs())
		wantTask(t, task, orderqueue.StatusSucceeded, 0)
		order := s.wantPresses(t, 1)[0]
		want := []appshop.Line{{Code: appshop.Mug, VariantID: "ai-l", Quantity: 2, Options: twoMugs().Options}}
		if diff := cmp.Diff(want, order.Lines); diff != "" {
			t.Error(diff)
		}
		if task.SiteOrderID != order.Number || task.PayableYen == nil || *task.PayableYen != twoMugsYen {
			t.Errorf("the shop has %+v, and the gateway %+v", order, task)
		}

		s.shop.Ship(order.Number, appshop.Delivered, appshop.Delivered)
		if task = sys.after(6 * time.Minute); task.KnownState != orderqueue.StateDelivered {
			t.Errorf("the order is known as %s, want delivered", task.KnownState)
		}
		sys.wantAnswer(accountquery.KindOrderList, `{}`,
			`"order_number":"`+order.Number+`"`, `"window_fully_covered":true`, `"shop_id":400001`, `"ordersFound":1`)
		sys.wantAnswer(accountquery.KindOrderDetail, `{"order_number":"`+order.Number+`"}`,
			`"found":true`, `"stage_label":"配達完了"`, `"order_state":"delivered"`, `"raw_available":true`)
		sys.wantAnswer(accountquery.KindItemDetail, `{"item_url":"`+appshop.ItemURL(appshop.Teapot)+`"}`,
			"常滑焼 急須", `"price_yen":5500`, `"sold_out":true`)
	})

	s.run(t, "FindsAnOrderWhoseAnswerWasLostOnceTheListShowsIt", func(t *testing.T) {
		s.shop.OrderByHand(time.Now().Add(-time.Minute), plate())
		s.shop.Set(appshop.Conditions{LoseAnswer: true, ListLag: true})
		sys := startSystem(t, s.site)
		wantTask(t, sys.buy(onePlate), orderqueue.StatusNeedsHuman, 5105)
		s.shop.Settle()
		task := sys.after(11 * time.Minute)
		if orders := s.wantPresses(t, 1); task.Status != orderqueue.StatusSucceeded || task.SiteOrderID != orders[1].Number {
			t.Errorf("the shop has %+v, and the gateway %+v", orders, task)
		}
	})

	s.run(t, "NamesTheValidChoicesBeforeTouchingTheCart", func(t *testing.T) {
		task := startSystem(t, s.site).buy(trading.Intent{ItemURL: appshop.ItemURL(appshop.Mug), VariantID: "ai-m"})
		wantTask(t, task, orderqueue.StatusFailed, 5101)
		if detail := task.Reports[len(task.Reports)-1].Detail; !strings.Contains(detail, `one of "なし", "あり"`) {
			t.Errorf("the report says %q", detail)
		}
		if slices.ContainsFunc(s.shop.Requests(), func(request string) bool { return strings.HasPrefix(request, "POST") }) {
			t.Errorf("the shop got %q", s.shop.Requests())
		}
	})

	s.run(t, "LeavesThePasswordPromptToAPerson", func(t *testing.T) {
		s.shop.Set(appshop.Conditions{PasswordAgain: true})
		wantTask(t, startSystem(t, s.site).buy(onePlate), orderqueue.StatusNeedsHuman, 5104)
		s.wantPresses(t, 0)
	})

	s.run(t, "LeavesTheDeliveryDateDialogToAPerson", func(t *testing.T) {
		s.shop.Set(appshop.Conditions{DeliveryDialog: true})
		task := startSystem(t, s.site).buy(onePlate)
		wantTask(t, task, orderqueue.StatusNeedsHuman, 5104)
		if s.wantPresses(t, 0); !task.MayHaveSubmitted {
			t.Error("the task is free to be bought again while the dialog is open")
		}
	})
}
