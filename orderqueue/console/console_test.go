package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/console"
	"github.com/orderonce/orderonce/orderqueue/webhook"
)

// troubles gives the office one task of each kind that needs a person.
func (o *office) troubles() {
	o.end(o.held("po-1041", false), orderqueue.StatusNeedsHuman, orderqueue.StateInCart, orderqueue.Facts{
		ErrorCode: orderqueue.ReasonOverLimit, PayableYen: new(int64(31000)), Detail: "the total of 31,000 yen is over the limit of 30,000",
	})
	o.pass(7 * time.Minute)
	o.end(o.held("po-1042", true), orderqueue.StatusNeedsHuman, orderqueue.StateAwaitingPayment, orderqueue.Facts{
		SiteOrderID: "266123-20260727-0001234", PayableYen: new(int64(12800)), PayDeadline: o.now().Add(72 * time.Hour),
	})
	o.pass(3 * time.Minute)
	o.end(o.held("po-1043", true), orderqueue.StatusNeedsHuman, "", orderqueue.Facts{
		ErrorCode: orderqueue.ReasonOutcomeUnknown, PayableYen: new(int64(4510)), Detail: "the shop answered 502 after the press",
		EvidenceRef: "po-1043/04-order-submit", EvidenceSHA256: strings.Repeat("9f86d081", 8),
	})
	o.stale("po-1044")
}

func TestTheFirstPageSaysWhatHappenedWhetherAnOrderMayExistAndWhatToDo(t *testing.T) {
	o := newOffice(t).signIn(operatorToken)
	o.get("").says("#stuck", "No task needs a person")
	o.troubles()
	must(o.q.Raise(t.Context(), orderqueue.Notice{Kind: orderqueue.AlertOrphanOrder, Subject: "N-9", Message: "Order N-9 has no task."}))
	o.get("").
		says("article:contains(po-1041)", "amount limit", "No order was placed", "“Retry” with a new limit").
		says("article:contains(po-1042)", "order 266123-20260727-0001234", "There is an order", "Pay ¥12,800 at the shop by 2026-07-30 12:07:00 JST").
		says("article:contains(po-1043)", "not known whether", "An order may exist", "keeps looking").
		says("article:contains(po-1044)", "office-pc went quiet", "An order may exist", "“Hand it back”").
		says("article:contains(N-9)", "placed by hand").
		says("title", "(4)")
}

func TestATaskPageOffersOnlyWhatTheRulesAllowNow(t *testing.T) {
	o := newOffice(t).signIn(operatorToken)
	o.buy("done", "N-1", 100)
	o.troubles()
	o.submit("waiting", "other", `{}`)
	o.get("task?id=done").offers("")
	o.get("task?id=waiting").says("#standing", "No worker that may take this task").offers("cancel")
	o.get("task?id=po-1041").offers("retry not_ordered ordered abandon cancel")
	o.get("task?id=po-1042").offers("ordered abandon")
	o.get("task?id=po-1044").offers("reclaim not_ordered ordered abandon")
	o.get("task?id=po-1043").
		says("#not_ordered", "needs force").
		says("#facts", "¥4,510", "po-1043/04-order-submit", "9f86d081", `"quantity": 2`).
		says("#timeline", "submitted", "permitted", "502 after the press")
	o.pass(15 * time.Minute)
	if text := o.get("task?id=po-1043").Find("#not_ordered").Text(); strings.Contains(text, "force") {
		t.Fatalf("after the settle time the form still says: %s", text)
	}
}

func TestAReleaseNeedsItsConfirmationsAndARefusalKeepsWhatWasTyped(t *testing.T) {
	o := newOffice(t).signIn(operatorToken)
	o.stale("a")
	release := func(more ...string) page {
		return o.post("task?id=a", append([]string{"do", "not_ordered", "lease_count", "1", "actor", "ops", "note", "list is empty"}, more...)...)
	}
	release("force", "on").says("[role=alert]", "Tick the box")
	release("checked", "on", "force", "on", "approved_total_yen", "lots").says("[role=alert]", "Nothing was recorded. New limit: ")
	refused := release("checked", "on").says("[role=alert]", "needs force")
	if note := refused.Find("#not_ordered[open] [name=note]").AttrOr("value", ""); note != "list is empty" || refused.StatusCode != http.StatusConflict {
		t.Fatalf("the refusal is %d, with the note %q", refused.StatusCode, note)
	}

	release("checked", "on", "force", "on", "approved_total_yen", "３１，０００").says("#timeline", "ops chose “Release it” · new limit ¥31,000 · by force · list is empty")
	o.lease("a", true)
	o.pass(5 * time.Minute)
	release("checked", "on", "force", "on").says("[role=alert]", "look at it again") // the form was left open
	if task := o.task("a"); task.Releases != 1 || *task.ApprovedTotalYen != 31000 {
		t.Fatalf("the task is %+v", task)
	}
}

func TestATaskCanBeHandedBackOrCancelled(t *testing.T) {
	o := newOffice(t).signIn(operatorToken)
	o.stale("a")
	o.submit("b", "", `{}`)
	o.post("task?id=a", "do", "cancel").says("[role=alert]", "cannot be cancelled")
	o.post("task?id=a", "do", "reclaim", "worker", "office-pc").says("#standing", "leased")
	o.post("task?id=b", "do", "cancel").says("#standing .tag", "cancelled").says("#timeline", "ops cancelled it")
}

func TestTasksAreFilteredPagedAndFoundByIDOrOrderNumber(t *testing.T) {
	o := newOffice(t).signIn(apiToken)
	o.buy("bought", "N-1", 1200)
	for range 60 {
		o.submit("", "other", `{}`)
	}
	for query, rows := range map[string]int{
		"": 50, "status=succeeded": 1, "account=other&site=elsewhere": 0, "q=bought": 1, "q=+N-1+": 1, "q=N-1&status=queued": 0,
		"q=OUGH&status=succeeded": 1, "q=OUGH&status=queued": 0, "q=%27%3B--": 0,
	} {
		if p := o.get("tasks?" + query); p.Find("tbody tr").Length() != rows || p.StatusCode != http.StatusOK {
			t.Errorf("%q gives %d with %d rows, want %d", query, p.StatusCode, p.Find("tbody tr").Length(), rows)
		}
	}
	o.get(o.get("tasks").Find("a:contains(Older)").AttrOr("href", "")).says("tbody", "bought", "¥1,200")
	o.get("tasks?status=done").says("[role=alert]", "Status: ", "not a status")
}

func TestAFullLastPageLinksToNoEmptyOneAndLeadsBack(t *testing.T) {
	o := newOffice(t).signIn(apiToken)
	for i := range 100 {
		o.submit(fmt.Sprint("po-", i), "", `{}`)
	}
	for _, first := range []string{"tasks?status=queued", "tasks?status=queued&q=PO-"} {
		last := o.get(o.get(first).lacks("main", "Newer").Find("a:contains(Older)").AttrOr("href", "")).says("tbody", "po-49", "po-0").lacks("main", "Older")
		o.get(last.Find("a:contains(Newer)").AttrOr("href", "")).says("tbody", "po-99").says("option[selected]", "queued")
	}
}

func TestEveryTimeIsInTheConsolesZone(t *testing.T) {
	o := newOffice(t, func(cfg *console.Config) { cfg.Location = time.FixedZone("EDT", -4*60*60) }).signIn(operatorToken)
	o.troubles()
	o.pass(6 * time.Minute)
	o.get("alerts").says("#alerts", "last heard from at 2026-07-26 23:10:00 EDT")
	for _, path := range []string{"", "alerts", "task?id=po-1042", "task?id=po-1043"} {
		o.get(path).says("main", "EDT").lacks("main", "JST", " UTC", ":00Z")
	}
}

func TestWorkersShowWhyTheyAreNotReadyAndTheGatewayCanBePaused(t *testing.T) {
	o := newOffice(t).signIn(operatorToken)
	must(o.q.Register(t.Context(), orderqueue.Registration{WorkerID: "w1", Account: "main", NotReady: "signed out"}))
	o.post("workers", "do", "pause", "account", "main").says("#workers", "not ready signed out").says("#paused", "Account main was paused")
	o.get("tasks").says("#pauses", "Account main is paused")
	o.post("workers", "do", "resume", "account", "main")
	o.post("alerts", "id", "1").says("#alerts", "There is no alert")
	o.get("alerts?all=1").says("#alerts", "Acknowledged")
	if h := must(o.q.Health(t.Context())); len(h.Pauses) != 0 || h.OpenAlerts != 0 {
		t.Fatalf("the health is %+v", h)
	}
}

func TestTheChartCountsByJapansDayAndLeavesCancelledOrdersOut(t *testing.T) {
	o := newOffice(t)
	o.buy("a", "N-1", 1000)
	o.pass(12*time.Hour - time.Second) // 23:59:59 in Japan
	o.buy("b", "N-2", 2000)
	o.pass(time.Second)
	o.buy("c", "N-3", 500)
	o.end(o.buy("d", "N-4", 9000), "", orderqueue.StateCancelled, orderqueue.Facts{})
	o.signIn(apiToken).get("spend").says("tr:contains('Mon 27 Jul')", "2 ¥3,000").says("tr:contains('Tue 28 Jul')", "1 ¥500").says("tfoot", "¥3,500")
}

const accountOrders = `{"window_fully_covered": false, "max_pages": 3, "orders": [
	{"order_number": "266123-20260727-0001241", "order_date": "2026-07-27T03:11:00Z", "order_state": "cancelled", "total_yen": 4510, "items": []},
	{"order_number": "266123-20260727-0001240", "order_date": "2026-07-27T03:10:00Z", "order_state": "awaiting_payment", "total_yen": 4510, "items": [{"item_name": "静岡茶 100g", "quantity": 2}]},
	{"order_number": "266123-20260727-0001234", "order_date": "2026-07-27T03:07:00Z", "total_yen": null, "items": [{"item_name": "急須"}]}]}`

func TestTheAccountCanBeAskedForItsOrders(t *testing.T) {
	o := newOffice(t).signIn(apiToken)
	o.troubles()
	asked := o.post("task?id=po-1043", "do", "ask").says("#account", "Waiting for a worker").Request.URL.Query()
	o.answerQuery(accountOrders)
	o.get("task?"+asked.Encode()).says("#account", "cut short", "0001241 cancelled", "0001240 awaiting payment of no task",
		"静岡茶 100g × 2", "0001234 state not shown of po-1042", "Read more")

	more := o.post("task?id=po-1043", "do", "ask", "pages", "9").Request.URL.Query().Get("query")
	if params := string(must(o.queries.Get(t.Context(), more)).Params); !strings.Contains(strings.ReplaceAll(params, " ", ""), `"max_pages":9`) {
		t.Fatalf("the query for more is %s", params)
	}

	o.signIn(operatorToken).send(o.get("task?id=po-1043"), "not_ordered", "checked", "on", "force", "on")
	o.pass(time.Second)
	o.lease("po-1043", true)
	o.get("task?"+asked.Encode()).says("#account", "before the latest attempt").lacks("#account", "0001240")

	o.submit("elsewhere", "other", `{}`)
	asked.Set("id", "elsewhere")
	if text := o.get("task?" + asked.Encode()).Text(); strings.Contains(text, "0001240") {
		t.Fatal("one account's orders are shown for another's task")
	}
}

func TestADeadWebhookCanBeReplayed(t *testing.T) {
	for _, id := range []string{"1", "all"} {
		o := newOffice(t).signIn(operatorToken)
		o.stale("a")
		o.killDelivery()
		o.get("webhooks").says("tbody", "task.stale", "404")
		o.post("webhooks", "id", id).says("#deliveries", "No delivery is dead")
		if pending := must(o.hooks.List(t.Context(), webhook.Filter{Status: webhook.StatusPending})); pending.Total != 1 {
			t.Fatalf("%d deliveries are pending", pending.Total)
		}
	}
}
