//go:build unix

package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orderonce/orderonce/internal/demoshop"
	"github.com/orderonce/orderonce/orderqueue"
)

// call makes a request as curl would, and decodes the answer.
func call[T any](t *testing.T, method, url, body string) (answer T) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	must(t, err)
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := http.DefaultClient.Do(req)
	must(t, err)
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		t.Fatalf("%s %s: %s", method, url, resp.Status)
	}
	must(t, json.NewDecoder(resp.Body).Decode(&answer))
	return answer
}

func TestAnOrderGoesThroughThreePrograms(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	shop := spawn(t, dir, nil, "demoshop", "-addr", "127.0.0.1:0", "-list-lag", "200ms", "-step-delay", "5ms")
	gateway := spawn(t, dir, []string{"RAKUTEN_API_TOKEN=" + token, "RAKUTEN_GATEWAY_PORT=0"}, "order-gateway")
	shopURL, gatewayURL := shop.awaitURL(), gateway.awaitURL()
	// As Notepad would save it.
	must(t, os.WriteFile(filepath.Join(dir, ".env"), fmt.Appendf(nil,
		"\ufeffRAKUTEN_API_TOKEN=%q\r\nexport RAKUTEN_ORDER_GATEWAY_URL=%s\r\nRAKUTEN_SITE=demo\r\nRAKUTEN_DEMO_SHOP_URL=%s\r\nRAKUTEN_PURCHASE_MODE=live\r\n",
		token, gatewayURL, shopURL), 0o600))
	worker := spawn(t, dir, nil, "order-worker")

	type envelope struct{ Data orderqueue.Task }
	itemURL := shopURL + "/item/green-tea/"
	for range 2 {
		call[envelope](t, http.MethodPost, gatewayURL+"/api/orders",
			`{"task_id": "tea-1", "site": "demo", "intent": {"item_url": "`+itemURL+`", "quantity": "2", "max_total_yen": 2000}}`)
	}
	var task orderqueue.Task
	eventually(t, "the task's end", func() bool {
		task = call[envelope](t, http.MethodGet, gatewayURL+"/api/orders/tea-1", "").Data
		return task.Status.Ended()
	})

	ledger := call[[]demoshop.Sale](t, http.MethodGet, shopURL+"/_ledger", "")
	want := demoshop.Sale{OrderNumber: task.SiteOrderID, ItemURL: itemURL, Quantity: 2, TotalYen: 2000}
	if task.Status != orderqueue.StatusSucceeded || len(ledger) != 1 || ledger[0] != want {
		t.Fatalf("the task is %s (%s), and the ledger %v; want one order, %v", task.Status, task.Detail, ledger, want)
	}
	step := filepath.Join(dir, "data", "evidence", task.EvidenceRef)
	meta, err := os.ReadFile(step + ".meta.json")
	must(t, err)
	if digest := fmt.Sprintf("%x", sha256.Sum256(meta)); digest != task.EvidenceSHA256 {
		t.Errorf("%s has the digest %s, and the gateway was told %s", step, digest, task.EvidenceSHA256)
	}
	page, err := os.ReadFile(step + ".html")
	if err != nil || !strings.Contains(string(page), task.SiteOrderID) {
		t.Errorf("%s.html does not show the order: %v", step, err)
	}

	// The subcommands work beside the serving worker, and a second one is turned away.
	if out := spawn(t, dir, nil, "order-worker", "status").succeeds(); !strings.Contains(out, task.SiteOrderID) || !strings.Contains(out, "signed in") {
		t.Errorf("status printed:\n%s", out)
	}
	spawn(t, dir, nil, "order-worker", "evidence", "tea-1").succeeds()
	if second := spawn(t, dir, nil, "order-worker"); second.exitCode() == 0 || !strings.Contains(second.output(), "another worker") {
		t.Error("a second worker was let onto the journal")
	}

	for _, p := range []*process{worker, gateway, shop} {
		p.terminate()
		if strings.Contains(p.succeeds(), token) {
			t.Errorf("%s printed the token", p.cmd.Path)
		}
	}
}

func TestEachOfTheShopsFaultsEndsAsItShould(t *testing.T) {
	t.Parallel()
	const (
		succeeded  = orderqueue.StatusSucceeded
		failed     = orderqueue.StatusFailed
		needsHuman = orderqueue.StatusNeedsHuman
	)
	s := newSystem(t, demoshop.Config{}, "RAKUTEN_STEP_TIMEOUT_SECONDS=3")
	s.worker()
	// Good orders stand between the site's errors, as three in a row stop the worker.
	for _, want := range []struct {
		item            string
		status          orderqueue.Status
		reason          orderqueue.Reason
		presses, orders int
	}{
		{"price-30000", succeeded, 0, 1, 1},
		{"price-30001", needsHuman, orderqueue.ReasonOverLimit, 0, 0},
		{demoshop.ItemPriceRaised, needsHuman, orderqueue.ReasonOverLimit, 0, 0},
		{demoshop.ItemPriceUnreadable, needsHuman, orderqueue.ReasonNotUnderstood, 0, 0},
		{demoshop.ItemOffer, succeeded, 0, 1, 1},
		{demoshop.ItemSoldOut, failed, orderqueue.ReasonUnavailable, 0, 0},
		{demoshop.ItemVariants, failed, orderqueue.ReasonInvalidIntent, 0, 0},
		{demoshop.ItemChangedPage, needsHuman, orderqueue.ReasonNotUnderstood, 0, 0},
		{demoshop.ItemPayAfter, succeeded, 0, 1, 1},
		{demoshop.ItemOtherAddress, needsHuman, orderqueue.ReasonCartMismatch, 0, 0},
		{demoshop.ItemRefused, failed, orderqueue.ReasonRefused, 1, 0},
		{demoshop.ItemAddAnswerLost, succeeded, 0, 1, 1},
		{demoshop.ItemBadGateway, succeeded, 0, 1, 1},
		{demoshop.ItemNoNumber, succeeded, 0, 1, 1},
		{demoshop.ItemReset, succeeded, 0, 1, 1},
		{demoshop.ItemPayLater, needsHuman, 0, 1, 1},
		{demoshop.ItemHang, succeeded, 0, 1, 1},
		{demoshop.ItemNeverArrives, needsHuman, orderqueue.ReasonOutcomeUnknown, 1, 0},
		{demoshop.ItemShipping, succeeded, 0, 1, 1},
	} {
		before := s.shop.Presses()
		s.submit(want.item, want.item, 1)
		task := s.await(want.item, want.status)
		presses, sales := s.shop.Presses()-before, s.sales(task)
		if (want.reason != 0 && task.ErrorCode != want.reason) || presses != want.presses || len(sales) != want.orders {
			t.Errorf("%s: code %d (%s), %d presses, orders %v; want %+v", want.item, task.ErrorCode, task.Detail, presses, sales, want)
		}
	}
	if cart := s.shop.Cart(demoshop.DefaultAccount); len(cart) > 0 {
		t.Errorf("the worker left %v in the cart", cart)
	}
}

func TestAStrayCartLineStopsTheOrderAndStaysWhereItIs(t *testing.T) {
	t.Parallel()
	s := newSystem(t, demoshop.Config{})
	must(t, s.shop.AddByHand(demoshop.DefaultAccount, "price-300", 1))
	s.worker()
	s.submit("tea", "tea", 1)
	task, cart := s.await("tea", orderqueue.StatusNeedsHuman), s.shop.Cart(demoshop.DefaultAccount)
	if task.ErrorCode != orderqueue.ReasonCartMismatch || s.shop.Presses() != 0 || len(cart) == 0 || cart[0].Code != "price-300" {
		t.Errorf("code %d, %d presses, cart %v", task.ErrorCode, s.shop.Presses(), cart)
	}
}

func TestAnOrderThatAPersonGetsThrough3DSecureIsFound(t *testing.T) {
	t.Parallel()
	s := newSystem(t, demoshop.Config{}, "RAKUTEN_MONITOR_SECONDS=0.2")
	s.worker()
	s.submit("card", demoshop.Item3DSecure, 1)
	if task := s.await("card", orderqueue.StatusNeedsHuman); task.ErrorCode != orderqueue.ReasonChallenge || len(s.shop.Ledger()) != 0 {
		t.Fatalf("code %d (%s), ledger %v", task.ErrorCode, task.Detail, s.shop.Ledger())
	}
	s.shop.PassChallenges()
	s.await("card", orderqueue.StatusSucceeded)
	s.checkLedger()
}

func TestASignedOutWorkerLeavesTheQueueAloneUntilItIsBackIn(t *testing.T) {
	t.Parallel()
	s := newSystem(t, demoshop.Config{})
	s.shop.SetConditions(demoshop.Conditions{SignInRefused: true})
	s.submit("tea", "tea", 1)
	s.worker()
	s.awaitAlert(orderqueue.AlertWorkerNotReady)
	if task := s.task("tea"); task.LeaseCount != 0 {
		t.Fatalf("the task was leased, and is %s", task.Status)
	}
	s.shop.SetConditions(demoshop.Conditions{})
	s.await("tea", orderqueue.StatusSucceeded)
	s.checkLedger()
}
