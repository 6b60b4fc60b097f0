package console_test

import (
	"regexp"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

func dollars(cents int64) orderqueue.Money { return orderqueue.Money{Minor: cents, Currency: "USD"} }

func TestSuspectsAreShownAndAFormFromBeforeThemIsRefused(t *testing.T) {
	o := newOffice(t).signIn(operatorToken)
	c := o.held("a", false)
	o.end(c, orderqueue.StatusNeedsHuman, "", orderqueue.Facts{})
	old := o.get("task?id=a")
	o.end(c, orderqueue.StatusNeedsHuman, "", orderqueue.Facts{Detail: "another cause"})
	o.send(old, "cancel").says("[role=alert]", "look at it again")

	must(o.q.Report(t.Context(), orderqueue.Report{
		Claim: c, Outcome: orderqueue.StatusNeedsHuman, SuspectOrders: []string{"S-1", "<b>S-2"},
		SuspectDetails: []orderqueue.Suspect{{Number: "S-1", Total: dollars(1250), Lines: []string{"1 × tea"}, Differs: []string{"another quantity"}}},
	}))
	o.get("").says("article", "An order may exist", "S-1, <b>S-2")
	o.send(old, "not_ordered", "checked", "on", "force", "on").
		says("[role=alert]", "look at it again").
		says("#suspects", "S-1", "12.50 USD", "1 × tea", "Differs: another quantity", "<b>S-2").
		says("#not_ordered", "needs force", "listed above").
		offers("not_ordered ordered abandon")
}

func TestAnOrderInDollarsCanBeConfirmedAndReopened(t *testing.T) {
	o := newOffice(t).signIn(operatorToken)
	c := o.held("a", true)
	must(o.q.Report(t.Context(), orderqueue.Report{Claim: c, Outcome: orderqueue.StatusNeedsHuman, Accepted: true, Facts: orderqueue.Facts{Payable: dollars(900)}}))
	doubt := o.get("task?id=a").says("#standing", "The shop said that it took the order").says("#ordered", "Amount in USD")
	for _, unclear := range []string{"12,50", "1.250"} {
		o.send(doubt, "ordered", "payable", unclear).says("[role=alert]", "not an amount")
	}
	o.send(doubt, "ordered", "site_order_id", "N-1", "payable", "12.5").says("#facts", "12.50 USD")
	must(o.q.Report(t.Context(), orderqueue.Report{Claim: c, State: orderqueue.StateShipped, Facts: orderqueue.Facts{SiteOrderID: "N-1"}, Shipments: []orderqueue.Shipment{{Carrier: "UPS", TrackingNumber: "1Z9"}}}))

	confirmed := o.get("task?id=a").says("#facts", "UPS 1Z9")
	confirmed.offers("reopen")
	o.send(confirmed, "reopen").says("#standing", "needs a person", "ops took back").says("#facts", "9.00 USD")
}

func TestSpendIsNeverAddedAcrossCurrencies(t *testing.T) {
	o := newOffice(t)
	o.buy("a", "N-1", 1000)
	for _, id := range []string{"b", "c"} {
		o.end(o.held(id, true), orderqueue.StatusSucceeded, orderqueue.StatePaid, orderqueue.Facts{SiteOrderID: id, Payable: dollars(1250)})
	}
	o.signIn(apiToken).get("spend").says("table:first-of-type tfoot", "1", "¥1,000").says("table:last-of-type tfoot", "2", "25.00 USD")
}

// suspicious leaves a task of two items in doubt, with one order that fits and two that do not.
func (o *office) suspicious(id string) {
	o.submit(id, "main", `{"max_total": "60.00 USD", "checkout": {"address": "Head office"}, "items": [
		{"item_url": "https://shop.example/sencha", "expected_title": "Sencha, 100 g", "quantity": 2},
		{"item_url": "https://shop.example/teapot", "options": {"Colour": "Blue"}}]}`)
	lines := []string{"2 of Sencha, 100 g", "1 of Teapot"}
	must(o.q.Report(o.Context(), orderqueue.Report{
		Claim: o.lease(id, true), Outcome: orderqueue.StatusNeedsHuman, SuspectOrders: []string{"10482", "10483", "10479"},
		Facts: orderqueue.Facts{ErrorCode: orderqueue.ReasonOutcomeUnknown, Payable: dollars(5450), Detail: "several orders match: 10482, 10483, 10479"},
		SuspectDetails: []orderqueue.Suspect{
			{Number: "10482", PlacedAt: o.now(), State: orderqueue.StatePaid, Total: dollars(5450), Lines: lines,
				Agrees: []string{"its lines are the task's", "its total is the one that was checked, 54.50 USD"}},
			{Number: "10483", PlacedAt: o.now(), State: orderqueue.StateAwaitingPayment, Total: dollars(2400), Lines: lines[:1],
				Agrees: []string{"its total of 24.00 USD is within 54.50 USD"}, Differs: []string{"it has no teapot"}},
			{Number: "10479", State: orderqueue.StateCancelled},
		},
	}))
}

func TestASuspectStandsBesideTheBasketAndOneClickTakesIt(t *testing.T) {
	o := newOffice(t).signIn(annsToken)
	o.suspicious("a")
	p := o.get("task?id=a").says("#suspects .wanted", "2 × Sencha, 100 g", "1 × https://shop.example/teapot", "Colour: Blue", "54.50 USD", "60.00 USD", "Head office")
	if forms := p.Find("#suspects form").Length(); forms != 2 {
		t.Fatalf("%d of the two live orders can be taken", forms)
	}
	o.send(p, "ordered", "site_order_id", "10479").says(".warnings", "That order is cancelled")
	o.submitForm(p, p.Find("#suspects article:contains('10482') form"), "do", "ordered").says("#recorded", "ann chose “Confirm it” · order 10482 · 54.50 USD")
	if task := o.task("a"); task.Status != orderqueue.StatusSucceeded || task.SiteOrderID != "10482" || task.Payable != dollars(5450) {
		t.Fatalf("the task is %+v", task)
	}
}

func TestAReleaseThatTheWorkerDoesNotActOnYetSaysSoAndCannotBeCancelled(t *testing.T) {
	o := newOffice(t).signIn(operatorToken)
	o.stale("a")
	o.send(o.get("task?id=a"), "not_ordered", "checked", "on", "force", "on").
		says("#standing", "does not press within the settle time").lacks("#cancel", "Nothing was bought")
	o.end(o.lease("a", false), orderqueue.StatusNeedsHuman, "", orderqueue.Facts{ErrorCode: orderqueue.ReasonOutcomeUnknown})
	o.get("").says("article", "An order may exist", "It was released, but the worker", "attempt 2")
	o.post("task?id=a", "do", "cancel").says("[role=alert]", "unsure").lacks("main", "No order was placed").offers("retry not_ordered ordered abandon")
}

func TestTheNextStepFollowsTheSettleTimeAndNamesOnlyButtonsThatThePageHas(t *testing.T) {
	o := newOffice(t).signIn(operatorToken)
	o.troubles()
	o.suspicious("suspects")
	o.awaitingApproval("held")
	o.payoutInDoubt("payout")
	o.get("task?id=po-1043").says(".next", "Wait until 2026-07-27 12:25:00 JST")
	o.pass(15 * time.Minute)
	o.end(orderqueue.Claim{TaskID: "po-1043", WorkerID: "office-pc", ClaimID: "po-1043-0"}, orderqueue.StatusNeedsHuman, "", orderqueue.Facts{
		ErrorCode: orderqueue.ReasonOutcomeUnknown,
		Detail:    "the history shows no order, now that the settle time has passed. If the site agrees, resolve the task as not_ordered",
	})
	o.get("").says("article:contains(po-1043)", "choose “Release it”").lacks("article:contains(po-1043)", "Wait", "not_ordered", "resolve")

	for _, id := range []string{"po-1041", "po-1043", "po-1044", "suspects", "held", "payout"} {
		p := o.get("task?id=" + id)
		named := regexp.MustCompile(`“(.*?)”`).FindAllStringSubmatch(p.Find(".next").Text(), -1)
		if len(named) == 0 {
			t.Errorf("%s names no button", id)
		}
		for _, button := range named {
			p.says("main button", button[1])
		}
	}
}
