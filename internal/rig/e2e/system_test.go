//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"testing"

	"github.com/orderonce/orderonce/internal/demoshop"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
	"github.com/orderonce/orderonce/trading"
)

const (
	token    = "a-token-for-the-tests"
	workerID = "worker-1"
)

// system is a gateway process, and a shop inside the test, where it can be
// steered. Each test starts the workers that it needs.
type system struct {
	*testing.T
	dir        string
	env        []string
	shop       *demoshop.Shop
	gateway    *process
	gatewayURL string
	orders     *orderhttp.Client
}

// newSystem gives settings to both gateway and worker. The later of two values holds.
func newSystem(t *testing.T, shop demoshop.Config, settings ...string) *system {
	t.Helper()
	s := &system{T: t, dir: t.TempDir()}
	var err error
	s.shop, err = demoshop.Start("127.0.0.1:0", shop)
	must(t, err)
	t.Cleanup(func() { must(t, s.shop.Close()) })

	s.env = append([]string{
		"RAKUTEN_API_TOKEN=" + token, "RAKUTEN_GATEWAY_PORT=0", "RAKUTEN_SETTLE_SECONDS=1",
		"RAKUTEN_WORKER_ID=" + workerID, "RAKUTEN_SITE=demo", "RAKUTEN_DEMO_SHOP_URL=" + s.shop.URL(),
		"RAKUTEN_PURCHASE_MODE=live", "RAKUTEN_ORDER_MAX_TOTAL_YEN=30000",
	}, settings...)
	s.gateway = spawn(t, s.dir, s.env, "order-gateway")
	s.gatewayURL = s.gateway.awaitURL()
	s.env = append(s.env, "RAKUTEN_ORDER_GATEWAY_URL="+s.gatewayURL)
	s.orders, err = orderhttp.NewClient(orderhttp.ClientConfig{URL: s.gatewayURL, Token: token})
	must(t, err)
	return s
}

func (s *system) worker(args ...string) *process {
	s.Helper()
	return spawn(s.T, s.dir, s.env, "order-worker", args...)
}

// interpose puts a proxy between the gateway and the workers that start from now
// on. The rule decides what becomes of each request; gateway passes it on.
func (s *system) interpose(rule func(w http.ResponseWriter, r *http.Request, gateway http.Handler)) {
	target, err := url.Parse(s.gatewayURL)
	must(s.T, err)
	gateway := httputil.NewSingleHostReverseProxy(target)
	gateway.ErrorLog = log.New(io.Discard, "", 0) // killed workers leave polls unanswered
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { rule(w, r, gateway) }))
	s.Cleanup(proxy.Close)
	s.env = append(s.env, "RAKUTEN_ORDER_GATEWAY_URL="+proxy.URL)
}

// passOn has the gateway act on a request, and keeps the answer from the worker.
func passOn(gateway http.Handler, r *http.Request) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	gateway.ServeHTTP(answer, r)
	return answer
}

func deliver(w http.ResponseWriter, answer *httptest.ResponseRecorder) {
	w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w) // the worker may be dead
}

func dropConnection() { panic(http.ErrAbortHandler) }

func (s *system) submit(id, item string, quantity int) {
	s.Helper()
	intent, err := json.Marshal(trading.Intent{ItemURL: s.shop.ItemURL(item), Quantity: quantity})
	must(s.T, err)
	_, err = s.orders.Submit(s.Context(), orderqueue.Request{ID: id, Site: demoshop.SiteName, Intent: intent})
	must(s.T, err)
}

func (s *system) task(id string) orderqueue.Task {
	s.Helper()
	task, err := s.orders.Get(s.Context(), id)
	must(s.T, err)
	return task
}

func (s *system) tasks() []orderqueue.Task {
	s.Helper()
	page, err := s.orders.List(s.Context(), orderqueue.Filter{Paging: orderqueue.Paging{Limit: 500}})
	must(s.T, err)
	return page.Items
}

func (s *system) await(id string, status orderqueue.Status) (task orderqueue.Task) {
	s.Helper()
	eventually(s.T, fmt.Sprintf("task %s to be %s", id, status), func() bool {
		task = s.task(id)
		return task.Status == status
	})
	return task
}

func (s *system) awaitState(id string, state orderqueue.State) {
	s.Helper()
	eventually(s.T, fmt.Sprintf("the order of %s to be %s", id, state), func() bool { return s.task(id).KnownState == state })
}

// alerts returns every alert of a kind that was ever raised, or of any kind.
func (s *system) alerts(kind orderqueue.AlertKind) []orderqueue.Alert {
	s.Helper()
	page, err := s.orders.Alerts(s.Context(), orderqueue.AlertFilter{Kind: kind, All: true})
	must(s.T, err)
	return page.Items
}

func (s *system) awaitAlert(kind orderqueue.AlertKind) orderqueue.Alert {
	s.Helper()
	eventually(s.T, "the alert "+string(kind), func() bool { return len(s.alerts(kind)) > 0 })
	return s.alerts(kind)[0]
}

// sales returns the ledger's orders for a task. No two tasks of one test ask for
// the same quantity of the same item.
func (s *system) sales(task orderqueue.Task) []demoshop.Sale {
	var intent trading.Intent
	must(s.T, json.Unmarshal(task.Intent, &intent))
	return slices.DeleteFunc(s.shop.Ledger(), func(sale demoshop.Sale) bool {
		return sale.ItemURL != intent.ItemURL || sale.Quantity != intent.Quantity
	})
}

// operate does once what an operator would, and reports whether every task has
// succeeded. It takes a retry that the gateway offers without looking at the
// shop, releases only when the gateway asks for no force and the shop has no
// order, and never tells the gateway of an order: the worker must find those.
func (s *system) operate() (done bool) {
	s.Helper()
	done = true
	for _, task := range s.tasks() {
		done = done && task.Status == orderqueue.StatusSucceeded
		switch task.Status {
		case orderqueue.StatusStale:
			// Refused while the lane is busy; the next round tries again.
			_, _ = s.orders.Reclaim(s.Context(), orderqueue.Claim{TaskID: task.ID, WorkerID: workerID})
		case orderqueue.StatusNeedsHuman:
			s.decide(s.task(task.ID))
		case orderqueue.StatusFailed, orderqueue.StatusCancelled, orderqueue.StatusExpired:
			s.Fatalf("task %s is %s (%s), and the shop has %v for it", task.ID, task.Status, task.Detail, s.sales(task))
		}
	}
	return done
}

func (s *system) decide(task orderqueue.Task) {
	offered := func(d orderqueue.Decision) bool {
		return slices.ContainsFunc(task.Choices, func(c orderqueue.Choice) bool { return c.Decision == d && !c.NeedsForce })
	}
	// A marker without a permit outlasts a retry: only a release clears it.
	retried := task.Round > task.Releases
	decision := orderqueue.DecisionRetry
	if retried || !offered(decision) {
		decision = orderqueue.DecisionNotOrdered
	}
	if !offered(decision) || (decision == orderqueue.DecisionNotOrdered && len(s.sales(task)) > 0) {
		return
	}
	_, err := s.orders.Resolve(s.Context(), orderqueue.Resolution{
		TaskID: task.ID, Decision: decision, LeaseCount: task.LeaseCount, Actor: "operator", Note: "checked",
	})
	if err == nil { // else the task has moved on, and the next round sees where to
		s.Logf("%s for %s, which said: %s", decision, task.ID, task.Detail)
	}
}

// checkLedger holds every task, all succeeded, against the shop's own truth.
func (s *system) checkLedger() {
	s.Helper()
	tasks, releases := s.tasks(), 0
	for _, task := range tasks {
		releases += task.Releases
		sales := s.sales(task)
		if len(sales) != 1 || sales[0].OrderNumber != task.SiteOrderID || task.PayableYen == nil || sales[0].TotalYen != *task.PayableYen {
			s.Errorf("task %s is %s with order %q, and the shop has %v for it", task.ID, task.Status, task.SiteOrderID, sales)
		}
	}
	if orders, presses := len(s.shop.Ledger()), s.shop.Presses(); orders != len(tasks) || presses > len(tasks)+releases {
		s.Errorf("%d tasks with %d releases led to %d presses and %d orders", len(tasks), releases, presses, orders)
	}
	for _, order := range s.shop.Orders() {
		if order.Payments != 1 {
			s.Errorf("order %s was paid %d times", order.Number, order.Payments)
		}
	}
	if alerts := s.alerts(orderqueue.AlertDuplicateOrder); len(alerts) > 0 {
		s.Errorf("duplicate_order was raised: %+v", alerts)
	}
}
