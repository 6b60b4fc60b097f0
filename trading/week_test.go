package trading_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// busyAccount buys at the fake shop, and keeps a history of its own that is quick
// to page however long it grows. It counts the reads of each day in Japan.
type busyAccount struct {
	trading.Site
	now         func() time.Time
	listsStates bool
	orders      []trading.Order // oldest first
	index       map[string]int
	readsOn     map[time.Time]int
}

func (s *busyAccount) count() { s.readsOn[s.now().Add(9*time.Hour).UTC().Truncate(24*time.Hour)]++ }

func (s *busyAccount) listed() []trading.Order {
	n := len(s.orders)
	for n > 0 && s.now().Sub(s.orders[n-1].PlacedAt) < listLag {
		n--
	}
	return s.orders[:n]
}

func (s *busyAccount) Ready(context.Context) error {
	s.count()
	return nil
}

func (s *busyAccount) Orders(_ context.Context, number int) (trading.OrderPage, error) {
	const pageSize = 25
	s.count()
	listed := s.listed()
	to := max(len(listed)-(number-1)*pageSize, 0)
	page := trading.OrderPage{Orders: slices.Clone(listed[max(to-pageSize, 0):to]), Last: to <= pageSize}
	slices.Reverse(page.Orders)
	for i := range page.Orders {
		if !s.listsStates {
			page.Orders[i].State = ""
		}
	}
	return page, nil
}

func (s *busyAccount) Order(_ context.Context, number string) (trading.OrderDetail, error) {
	s.count()
	if i, ok := s.index[number]; ok && i < len(s.listed()) {
		return trading.OrderDetail{Found: true, Order: s.orders[i]}, nil
	}
	return trading.OrderDetail{}, nil
}

// forgetful is a journal for a worker that is never restarted.
type forgetful struct{ trading.Journal }

func (forgetful) Commit(context.Context, trading.Change) error { return nil }

func TestTwoHundredOrdersADayForAWeekStayInsideTheQuotaAndAllArrive(t *testing.T) {
	for name, listsStates := range map[string]bool{"the list shows states": true, "each order must be opened": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			quick(t, func(w *world) { busyWeek(w, listsStates) })
		})
	}
}

func busyWeek(w *world, listsStates bool) {
	const (
		day    = 24 * time.Hour
		orders = 7 * 200
		tick   = 5 * time.Minute
	)
	account := &busyAccount{Site: w.shop, now: w.now, listsStates: listsStates, index: map[string]int{}, readsOn: map[time.Time]int{}}
	cfg := w.cfg
	// Syncing and journalling read no page, and would take most of the test's time.
	cfg.Site, cfg.SyncEvery, cfg.Journal = account, day, forgetful{cfg.Journal}
	worker, err := trading.New(cfg)
	w.must(err)

	placedBy := func(elapsed time.Duration) int { return min(orders, max(0, int(elapsed/(day/200)))) }
	for elapsed := time.Duration(0); elapsed < 9*day+12*time.Hour; elapsed += tick {
		for state, after := range map[orderqueue.State]time.Duration{orderqueue.StateShipped: day, orderqueue.StateDelivered: 2 * day} {
			for i := placedBy(elapsed - after - tick); i < placedBy(elapsed-after); i++ {
				account.orders[i].State = state
			}
		}
		i := len(account.orders)
		item := tradingtest.ItemURL(fmt.Sprint("item", i%40))
		if i < placedBy(elapsed) {
			w.submit(fmt.Sprint("t", i), item)
		}
		_ = worker.RunOnce(w.Context()) // a job may run out of quota
		if i < placedBy(elapsed) {
			task, err := w.queue.Get(w.Context(), fmt.Sprint("t", i))
			w.must(err)
			account.index[task.SiteOrderID] = i
			account.orders = append(account.orders, trading.Order{
				Number: task.SiteOrderID, PlacedAt: w.now(), State: orderqueue.StatePaid, Lines: []trading.Line{{ItemURL: item}},
			})
		}
		w.jump(tick)
	}

	w.wantShop(orders, orders)
	for i := range orders {
		if task, err := w.queue.Get(w.Context(), fmt.Sprint("t", i)); err != nil || task.KnownState != orderqueue.StateDelivered {
			w.Fatalf("task %d is %s: %v", i, task.KnownState, err)
		}
	}
	w.wantAlerts(orderqueue.AlertDuplicateOrder, 0)
	w.wantAlerts(orderqueue.AlertOrphanOrder, 0)
	most := slices.Max(slices.Collect(maps.Values(account.readsOn)))
	if w.Logf("at most %d reads a day", most); most > 5000 {
		w.Error("that is over the quota")
	}
}
