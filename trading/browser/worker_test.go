package browser

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/internal/demoshop"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

const taskID = "task-1"

// system is the real queue and worker, with one task to buy at the demo shop.
type system struct {
	*demoRig
	queue    *orderqueue.Queue
	evidence *evidence.Store
	cfg      trading.Config
}

func newSystem(t *testing.T, code string) *system {
	t.Helper()
	t.Parallel()
	s := &system{demoRig: borrowDemo(t)}
	var err error
	s.queue, err = orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{})
	must(t, err)
	s.evidence, err = evidence.Open(t.TempDir())
	must(t, err)
	s.cfg = trading.Config{
		Site: s.site, Journal: tradingtest.NewJournal(), Evidence: s.evidence, Gateway: s.queue,
		WorkerID: "worker-1", SiteName: s.site.profile.Site(), Mode: orderqueue.ModeLive, MaxTotalYen: 30_000,
		ReadGap: trading.Off, SpotCheckEvery: trading.Off, OrphanScanEvery: trading.Off,
	}
	intent, err := json.Marshal(s.intent(code))
	must(t, err)
	_, err = s.queue.Submit(t.Context(), orderqueue.Request{ID: taskID, Site: s.cfg.SiteName, Intent: intent})
	must(t, err)
	return s
}

// start runs the worker until the test ends.
func (s *system) start(t *testing.T) {
	t.Helper()
	worker, err := trading.New(s.cfg)
	must(t, err)
	stopped := make(chan error)
	go func() { stopped <- worker.Run(t.Context()) }()
	t.Cleanup(func() { must(t, <-stopped) })
}

func (s *system) await(t *testing.T, status orderqueue.Status, reason orderqueue.Reason) orderqueue.Task {
	t.Helper()
	var task orderqueue.Task
	defer func() {
		if t.Failed() {
			t.Logf("the task is %s, %d: %s", task.Status, task.ErrorCode, task.Detail)
		}
	}()
	eventually(t, "the task is "+string(status), func() bool {
		var err error
		task, err = s.queue.Get(t.Context(), taskID)
		must(t, err)
		return task.Status == status && (reason == 0 || task.ErrorCode == reason)
	})
	return task
}

// awaitBought checks that the task ends with the shop's one order, from one press.
func (s *system) awaitBought(t *testing.T) orderqueue.Task {
	t.Helper()
	task := s.await(t, orderqueue.StatusSucceeded, 0)
	if s.wantShopSaw(t, 1, 1); !slices.Contains(s.orders(), task.SiteOrderID) {
		t.Errorf("the task has the order %q, and the shop %q", task.SiteOrderID, s.orders())
	}
	return task
}

func (s *system) process(t *testing.T) *process {
	t.Helper()
	_, release, err := s.site.lockBrowser(t.Context())
	must(t, err)
	defer release()
	return s.site.process
}

// pressedWindow returns the window in which the submit button has been unlocked.
func (s *system) pressedWindow(t *testing.T) *tab {
	t.Helper()
	p := s.process(t)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, window := range p.tabs {
		if window.state().pressed {
			return window
		}
	}
	t.Fatal("no window has its button unlocked")
	return nil
}

func TestTheWorkerBuysThroughAnOptionalPageAndKeepsEvidence(t *testing.T) {
	s := newSystem(t, demoshop.ItemOffer)
	s.start(t)
	if task := s.awaitBought(t); task.KnownState != orderqueue.StatePaid || *task.PayableYen != 1000 {
		t.Errorf("the task is %s at %d yen", task.KnownState, *task.PayableYen)
	}
	steps, err := s.evidence.Steps(taskID)
	if must(t, err); len(steps) < 4 {
		t.Errorf("there are %d steps of evidence", len(steps))
	}
	for _, step := range steps {
		if len(step.Page.HTML) == 0 || len(step.Page.PNG) == 0 {
			t.Errorf("the step %s has %d bytes of HTML and %d of screenshot", step.Name, len(step.Page.HTML), len(step.Page.PNG))
		}
	}
}

func TestARaisedPriceIsNotPaid(t *testing.T) {
	s := newSystem(t, demoshop.ItemPriceRaised)
	s.start(t)
	s.await(t, orderqueue.StatusNeedsHuman, orderqueue.ReasonOverLimit)
	s.wantShopSaw(t, 0, 0)
}

func TestAStrayCartLineStopsTheTaskAndIsLeftAlone(t *testing.T) {
	s := newSystem(t, "tea")
	must(t, s.shop.AddByHand(s.account, "price-300", 1))
	s.start(t)
	s.await(t, orderqueue.StatusNeedsHuman, orderqueue.ReasonCartMismatch)
	if s.wantShopSaw(t, 0, 0); len(s.shop.Cart(s.account)) != 1 || s.shop.Cart(s.account)[0].Code != "price-300" {
		t.Errorf("the cart holds %+v", s.shop.Cart(s.account))
	}
}

// expiringSite ends the login between the worker's probe and its checkout.
type expiringSite struct {
	*Site
	shop *demoshop.Shop
}

func (s expiringSite) Open(ctx context.Context, intent trading.Intent) (trading.Checkout, error) {
	s.shop.ExpireLogins()
	return s.Site.Open(ctx, intent)
}

func TestALoginThatExpiresInMidTaskIsForAPerson(t *testing.T) {
	s := newSystem(t, "tea")
	s.cfg.Site = expiringSite{s.site, s.shop}
	s.start(t)
	s.await(t, orderqueue.StatusNeedsHuman, orderqueue.ReasonSignedOut)
	s.wantShopSaw(t, 0, 0)
}

func TestAChangedPageIsNotPressedOnAGuess(t *testing.T) {
	s := newSystem(t, demoshop.ItemChangedPage)
	s.start(t)
	s.await(t, orderqueue.StatusNeedsHuman, orderqueue.ReasonNotUnderstood)
	s.wantShopSaw(t, 0, 0)
}

func finishedByAPerson(t *testing.T, code string) {
	s := newSystem(t, code)
	s.start(t)
	s.await(t, orderqueue.StatusNeedsHuman, orderqueue.ReasonChallenge)
	s.wantShopSaw(t, 1, 0)
	personClicks(t, s.pressedWindow(t), "#approve")
	s.awaitBought(t)
}

func TestThreeDSecureIsFinishedLaterByAPerson(t *testing.T) {
	finishedByAPerson(t, demoshop.Item3DSecure)
}

func TestADialogAfterThePressIsAnsweredByAPerson(t *testing.T) {
	finishedByAPerson(t, demoshop.ItemDialog)
}

func TestAResetAfterTheOrderMakesNoSecondOrderAtAShopWithoutATokenAndTheFirstIsFound(t *testing.T) {
	s := newSystem(t, demoshop.ItemReset)
	s.start(t)
	s.awaitBought(t)
}

// This is the same shop in a browser that has lost its defence, which shows that the test above can fail.
func TestAnOrderThatTheBrowserResendsRaisesDuplicateOrder(t *testing.T) {
	s := newSystem(t, demoshop.ItemReset)
	s.cfg.MonitorEvery = time.Second
	p := s.site.process
	p.closeIdleSockets(t.Context())
	tools := p.sockets.target
	_, err := cdp.Call(t.Context(), tools, page.Navigate, page.NavigateParams{URL: "about:blank"})
	must(t, err)
	t.Cleanup(func() { must(t, p.closeWindow(context.Background(), tools.TargetID)) })

	s.start(t)
	eventually(t, "the alert is raised", func() bool {
		alerts, err := s.queue.Alerts(t.Context(), orderqueue.AlertFilter{})
		must(t, err)
		return slices.ContainsFunc(alerts.Items, func(a orderqueue.Alert) bool { return a.Kind == orderqueue.AlertDuplicateOrder })
	})
	s.wantShopSaw(t, 2, 2)
}

func TestAPersonPressesAndTheWorkerReportsTheOrder(t *testing.T) {
	s := newSystem(t, "tea")
	s.cfg.SubmitByPerson = true
	s.start(t)
	eventually(t, "the worker waits for a person", func() bool {
		task, err := s.queue.Get(t.Context(), taskID)
		must(t, err)
		return strings.Contains(task.Detail, "waiting for a person")
	})
	s.wantShopSaw(t, 0, 0)
	personClicks(t, s.pressedWindow(t), "#place-order")
	s.awaitBought(t)
}

func TestThePageClosesWhenNobodyPressesInTime(t *testing.T) {
	s := newSystem(t, "tea")
	s.cfg.SubmitByPerson, s.cfg.PersonWait = true, 100*time.Millisecond
	s.start(t)
	s.await(t, orderqueue.StatusNeedsHuman, orderqueue.ReasonOutcomeUnknown)
	windows, err := s.process(t).windows(t.Context())
	must(t, err)
	for _, window := range windows {
		if strings.Contains(window.URL, "/checkout/") {
			t.Errorf("a window still shows %s", window.URL)
		}
	}
	s.wantShopSaw(t, 0, 0)
}
