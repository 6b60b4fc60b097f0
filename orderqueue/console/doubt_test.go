package console_test

import (
	"testing"

	"github.com/PuerkitoBio/goquery"

	"github.com/orderonce/orderonce/orderqueue"
)

func dollars(cents int64) orderqueue.Money { return orderqueue.Money{Minor: cents, Currency: "USD"} }

// send posts one of a page's forms as a browser does: its hidden fields, and those given.
func (o *office) send(p page, decision string, fields ...string) page {
	p.Find("#" + decision + " input[type=hidden]").Each(func(_ int, input *goquery.Selection) {
		fields = append(fields, input.AttrOr("name", ""), input.AttrOr("value", ""))
	})
	return o.post("task?"+p.Request.URL.RawQuery, append(fields, "do", decision, "actor", "ops", "note", "looked")...)
}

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
