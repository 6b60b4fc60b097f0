//go:build realshop

package realshop

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/accountquery/queryhttp"
	"github.com/orderonce/orderonce/internal/chromium"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
	"github.com/orderonce/orderonce/trading"
)

const (
	site  = "evershop"
	token = "a-token-for-the-tests"
)

// system is the shop, a gateway and a worker. The shop allows few sign-ins, so
// all scenarios share one account, and run one after the other.
type system struct {
	// whole is the test that the worker runs for, whichever scenario starts it.
	whole    *testing.T
	owner    owner
	books    books
	proxy    *proxy
	programs programs
	worker   *process
	tasks    *orderhttp.Client
	queries  *queryhttp.Client
}

// newSystem does what a new user does: it signs in, rehearses, and starts a live worker.
func newSystem(t *testing.T) *system {
	s := &system{whole: t, owner: newOwner(t), books: openBooks(t), proxy: startProxy(t), programs: buildPrograms(t)}
	s.owner.openShop(t)
	s.programs.set(t,
		"RAKUTEN_API_TOKEN="+token, "RAKUTEN_GATEWAY_PORT=0", "RAKUTEN_LEASE_TTL_SECONDS=8", "RAKUTEN_SETTLE_SECONDS=5",
		"RAKUTEN_SITE_PROFILE="+s.writeProfile(t), "RAKUTEN_BROWSER_DATA_DIR=browser", "RAKUTEN_BROWSER_HEADLESS=true",
		"RAKUTEN_WORKER_ID=worker-1", "RAKUTEN_PURCHASE_MODE=live", "RAKUTEN_ORDER_MAX_TOTAL=2000.00 USD",
		"RAKUTEN_RECOVER=true", "RAKUTEN_READ_GAP_SECONDS=0",
	)
	s.startGateway(t)
	s.signIn(t)
	t.Log(s.programs.run(t, "order-worker", "rehearse", s.itemURL("green-tea")))
	s.startWorker()
	return s
}

// writeProfile copies the example profile, and changes only the shop's address.
func (s *system) writeProfile(t *testing.T) (path string) {
	example, err := os.ReadFile(filepath.Join(root, "examples", "profiles", "evershop.yaml"))
	must(t, err)
	path = filepath.Join(s.programs.dir, "evershop.yaml")
	profile := regexp.MustCompile(`(?m)^base_url: .*$`).ReplaceAllLiteral(example, []byte("base_url: "+s.proxy.url))
	must(t, os.WriteFile(path, profile, 0o600))
	return path
}

func (s *system) startGateway(t *testing.T) {
	url := s.programs.start(t, "order-gateway").awaitURL(t)
	s.programs.set(t, "RAKUTEN_ORDER_GATEWAY_URL="+url)
	var err error
	s.tasks, err = orderhttp.NewClient(orderhttp.ClientConfig{URL: url, Token: token})
	must(t, err)
	s.queries, err = queryhttp.NewClient(queryhttp.ClientConfig{URL: url, Token: token})
	must(t, err)
}

// signIn stands in for the person at "order-worker login": it fills in the shop's
// form in a browser that has the worker's data folder.
func (s *system) signIn(t *testing.T) {
	path, err := chromium.Find()
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	launch := chromium.Launch{Path: path, DataDir: filepath.Join(s.programs.dir, "browser"), Headless: true, LoopbackOnly: true}
	ctx, stop := chromedp.NewExecAllocator(ctx, launch.Options()...)
	defer stop()
	ctx, closeTab := chromedp.NewContext(ctx)
	defer closeTab()
	must(t, chromedp.Do(ctx, chromedp.Navigate(s.proxy.url+"/account/login")))
	// The form does nothing until React has taken it over.
	_, err = chromedp.Run(ctx, chromedp.Poll[bool](`Object.keys(loginForm).some((key) => key.startsWith("__react"))`,
		chromedp.WithPollingTimeout(patience)))
	must(t, err)
	_, err = chromedp.RunResponse(ctx,
		chromedp.SendKeys(chromedp.CSS("#field-email"), buyerEmail),
		chromedp.SendKeys(chromedp.CSS("#field-password"), buyerPassword),
		chromedp.Click(chromedp.CSS(".form-submit-button button")),
	)
	must(t, err)
	must(t, chromedp.Cancel(ctx)) // a browser that is closed in order saves its cookies
}

func (s *system) startWorker() { s.worker = s.programs.start(s.whole, "order-worker") }

func (s *system) itemURL(sku string) string { return s.proxy.url + "/" + sku }

// scenario is one subtest. It sees only the orders and presses that came after its start.
type scenario struct {
	*testing.T
	*system
	ordersBefore, pressesBefore int
}

// run also checks what must hold after every scenario.
func (s *system) run(name string, test func(scenario)) {
	s.whole.Run(name, func(t *testing.T) {
		presses, throttledBefore := s.proxy.counts()
		test(scenario{T: t, system: s, ordersBefore: len(s.books.orders(t)), pressesBefore: presses})
		if cart := s.books.cart(t); cart != "" {
			t.Errorf("the cart still holds %s", cart)
		}
		if _, throttled := s.proxy.counts(); throttled > throttledBefore {
			t.Errorf("%d requests were over the shop's rate limit", throttled-throttledBefore)
		}
	})
}

func (s scenario) submit(id string, mode orderqueue.Mode, intent trading.Intent) {
	s.Helper()
	s.proxy.keepToRateLimit()
	text, err := json.Marshal(intent)
	must(s.T, err)
	_, err = s.tasks.Submit(s.Context(), orderqueue.Request{ID: id, Site: site, Mode: mode, Intent: text})
	must(s.T, err)
}

// await returns a task once it has ended or needs a person, which must be as wanted.
func (s scenario) await(id string, want orderqueue.Status) (task orderqueue.Task) {
	s.Helper()
	eventually(s.T, "the end of task "+id, func() bool {
		var err error
		task, err = s.tasks.Get(s.Context(), id)
		must(s.T, err)
		return task.Status.Ended() || task.Status == orderqueue.StatusNeedsHuman
	})
	if task.Status != want {
		s.Fatalf("task %s is %s with code %d (%s), want %s", id, task.Status, task.ErrorCode, task.Detail, want)
	}
	return task
}

func (s scenario) buy(id string, intent trading.Intent) orderqueue.Task {
	s.Helper()
	s.submit(id, orderqueue.ModeLive, intent)
	return s.await(id, orderqueue.StatusSucceeded)
}

func (s scenario) newOrders() []order { return s.books.orders(s.T)[s.ordersBefore:] }

// wantSales holds the shop's books against what the scenario should have bought.
func (s scenario) wantSales(want ...sale) {
	s.Helper()
	var got []sale
	for _, o := range s.newOrders() {
		s.Logf("the shop has order %s: %+v", o.Number, o.sale)
		got = append(got, o.sale)
	}
	if !slices.Equal(got, want) {
		s.Fatalf("the shop sold %+v, want %+v", got, want)
	}
	if presses, _ := s.proxy.counts(); presses-s.pressesBefore != len(want) {
		s.Errorf("%d presses for %d orders", presses-s.pressesBefore, len(want))
	}
}

// wantOwners checks that these tasks name the scenario's orders, in turn.
func (s scenario) wantOwners(tasks ...orderqueue.Task) {
	s.Helper()
	for i, o := range s.newOrders() {
		task := tasks[i]
		if task.SiteOrderID != o.Number || task.Payable != dollars(o.Cents) || task.PayableYen != nil {
			s.Errorf("task %s has order %q for %v, and the shop has %+v", task.ID, task.SiteOrderID, task.Payable, o)
		}
		if task.KnownState != orderqueue.StateOrdered {
			s.Errorf("task %s calls an order for cash on delivery %s", task.ID, task.KnownState)
		}
	}
}

// killAt submits a task, and kills the worker with SIGKILL when the shop has
// acted on its nth such request. The browser never gets the answer.
func (s scenario) killAt(request *regexp.Regexp, nth int, id string, intent trading.Intent) {
	s.Helper()
	caught, release := s.proxy.catch(s.T, request, nth)
	defer release()
	s.submit(id, orderqueue.ModeLive, intent)
	receive(s.T, "the request "+request.String(), caught)
	s.worker.kill()
}

func ask[Result any](s scenario, kind accountquery.Kind, params string) (result Result) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	defer cancel()
	receipt, err := s.queries.Submit(ctx, accountquery.Request{Site: site, Kind: kind, Params: []byte(params)})
	must(s.T, err)
	query, err := s.queries.Wait(ctx, receipt.ID)
	must(s.T, err)
	if query.Status != accountquery.StatusSucceeded {
		s.Fatalf("the query %s is %s: %s", kind, query.Status, query.ErrorMessage)
	}
	must(s.T, json.Unmarshal(query.Result, &result))
	return result
}

func dollars(cents int64) orderqueue.Money { return orderqueue.Money{Minor: cents, Currency: "USD"} }
