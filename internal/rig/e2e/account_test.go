//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/accountquery/queryhttp"
	"github.com/orderonce/orderonce/internal/demoshop"
	"github.com/orderonce/orderonce/orderqueue"
)

// watchful makes the worker's jobs run in fractions of a second.
func watchful() []string {
	return []string{"RAKUTEN_MONITOR_SECONDS=0.1", "RAKUTEN_SPOT_CHECK_SECONDS=0.2", "RAKUTEN_ORPHAN_SCAN_SECONDS=0.2"}
}

func (s *system) buy(id string) (orderNumber string) {
	s.Helper()
	s.submit(id, id, 1)
	return s.await(id, orderqueue.StatusSucceeded).SiteOrderID
}

func TestAnOrderIsFollowedToDeliveredAcrossARestart(t *testing.T) {
	t.Parallel()
	var ahead atomic.Int64
	s := newSystem(t, demoshop.Config{
		ShipAfter: time.Hour, Now: func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) },
	}, watchful()...)
	worker := s.worker()
	s.buy("tea")
	ahead.Add(int64(time.Hour))
	s.awaitState("tea", orderqueue.StateShipped)
	worker.kill()
	ahead.Add(int64(time.Hour))
	s.worker()
	s.awaitState("tea", orderqueue.StateDelivered)

	for _, state := range []orderqueue.State{orderqueue.StatePaid, orderqueue.StateShipped, orderqueue.StateDelivered} {
		if !slices.ContainsFunc(s.task("tea").Reports, func(r orderqueue.ReportRow) bool { return r.State == state && r.EvidenceRef != "" }) {
			t.Errorf("no report of %s with evidence in %+v", state, s.task("tea").Reports)
		}
	}
	s.checkLedger()
}

func TestAShopsCancellationReachesTheGateway(t *testing.T) {
	t.Parallel()
	s := newSystem(t, demoshop.Config{}, watchful()...)
	s.worker()
	must(t, s.shop.Cancel(s.buy("tea")))
	s.awaitState("tea", orderqueue.StateCancelled)
	if alert := s.awaitAlert(orderqueue.AlertOrderDrift); alert.Subject != "tea" {
		t.Errorf("alert = %+v", alert)
	}
	s.checkLedger()
}

func TestAChangedAmountRaisesOrderDrift(t *testing.T) {
	t.Parallel()
	s := newSystem(t, demoshop.Config{}, watchful()...)
	s.worker()
	must(t, s.shop.ChangeTotal(s.buy("tea"), 1750))
	if alert := s.awaitAlert(orderqueue.AlertOrderDrift); alert.Subject != "tea" || !strings.Contains(alert.Message, "750") {
		t.Errorf("alert = %+v", alert)
	}
}

func TestAnOrderPlacedByHandIsAnOrphanOnceAndAnOlderOneIsNot(t *testing.T) {
	t.Parallel()
	var historyReads atomic.Int64
	s := newSystem(t, demoshop.Config{OnAnswer: func(r *http.Request) {
		if r.URL.Path == "/orders" {
			historyReads.Add(1)
		}
	}}, watchful()...)
	_, err := s.shop.OrderByHand(demoshop.DefaultAccount, "from-before", 1)
	must(t, err)
	s.worker()
	s.buy("tea")
	number, err := s.shop.OrderByHand(demoshop.DefaultAccount, "coffee", 1)
	must(t, err)

	s.awaitAlert(orderqueue.AlertOrphanOrder)
	seen := historyReads.Load()
	eventually(t, "more scans", func() bool { return historyReads.Load() >= seen+5 })
	if alerts := s.alerts(orderqueue.AlertOrphanOrder); len(alerts) != 1 || alerts[0].Subject != number {
		t.Errorf("alerts = %+v, want one for %s", alerts, number)
	}
	if out := s.worker("status").succeeds(); !strings.Contains(out, number) {
		t.Errorf("status does not show the orphan:\n%s", out)
	}
}

func TestA429StormLosesNoOrderAndDoublesNone(t *testing.T) {
	t.Parallel()
	s := newSystem(t, demoshop.Config{}, "RAKUTEN_SYNC_SECONDS=1")
	s.worker()
	s.buy("before-the-storm")
	s.shop.SetConditions(demoshop.Conditions{ThrottlePercent: 30, RetryAfterSeconds: 1})
	tasks := 0
	eventually(t, "the storm to be felt", func() bool {
		if s.operate() {
			tasks++
			s.submit(fmt.Sprint("order-", tasks), fmt.Sprint("item-", tasks), 1)
		}
		return s.shop.Throttled() >= 6
	})
	s.shop.SetConditions(demoshop.Conditions{})
	eventually(t, "every task to succeed", s.operate)
	s.checkLedger()
}

func TestQueriesAreAnsweredFromTheShop(t *testing.T) {
	t.Parallel()
	s := newSystem(t, demoshop.Config{PageSize: 1})
	queries, err := queryhttp.NewClient(queryhttp.ClientConfig{URL: s.gatewayURL, Token: token})
	must(t, err)
	byHand, err := s.shop.OrderByHand(demoshop.DefaultAccount, "coffee", 1)
	must(t, err)
	s.worker()
	bought := s.buy("tea")

	ask := func(kind accountquery.Kind, params string) accountquery.Query {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		receipt, err := queries.Submit(ctx, accountquery.Request{Site: demoshop.SiteName, Kind: kind, Params: json.RawMessage(params)})
		must(t, err)
		query, err := queries.Wait(ctx, receipt.ID)
		must(t, err)
		return query
	}
	for _, c := range []struct {
		kind   accountquery.Kind
		params string
		want   []string
	}{
		{"order_list", `{}`, []string{bought, byHand, `"window_fully_covered":true`}},
		{"order_list", `{"max_pages": 1}`, []string{bought, `"window_fully_covered":false`}},
		{"order_detail", `{"order_number": "` + byHand + `"}`, []string{`"found":true`, `"order_state":"paid"`}},
		{"order_detail", `{"order_number": "D0-0"}`, []string{`"found":false`}},
		{"item_detail", `{"item_url": "` + s.shop.ItemURL(demoshop.ItemVariants) + `"}`, []string{`"price_yen":2200`, `"sold_out":true`}},
	} {
		query := ask(c.kind, c.params)
		for _, want := range c.want {
			if !strings.Contains(string(query.Result), want) {
				t.Errorf("%s %s is %s, and lacks %s: %s%s", c.kind, c.params, query.Status, want, query.Result, query.ErrorMessage)
			}
		}
	}

	s.shop.SetConditions(demoshop.Conditions{SignInRefused: true})
	s.shop.ExpireLogins()
	if query := ask("order_list", `{}`); int(query.ErrorCode) != int(orderqueue.ReasonSignedOut) {
		t.Errorf("signed out, the query is %s with code %d", query.Status, query.ErrorCode)
	}
}
