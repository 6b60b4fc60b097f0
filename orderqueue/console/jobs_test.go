package console_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

func payout(id string) orderqueue.Request {
	return orderqueue.Request{ID: id, Site: "bank", Account: "acme-ltd", Kind: "payout", Intent: json.RawMessage(`{"to": "Acme Ltd", "amount": "1200.00 EUR"}`)}
}

func (o *office) startPayout(id string) orderqueue.Claim {
	must(o.q.Submit(o.Context(), payout(id)))
	c := orderqueue.Claim{TaskID: id, WorkerID: "payouts-1", ClaimID: id}
	must(o.q.Lease(o.Context(), orderqueue.LeaseRequest{WorkerID: c.WorkerID, ClaimID: c.ClaimID, Site: "bank", Account: orderqueue.AnyAccount}))
	must(o.q.Permit(o.Context(), orderqueue.PermitRequest{Claim: c, RequestID: "r", Kind: "payout"}))
	return c
}

func (o *office) payoutInDoubt(id string) {
	o.end(o.startPayout(id), orderqueue.StatusNeedsHuman, "", orderqueue.Facts{Detail: "it may have taken effect: the bank did not answer within 30 s"})
}

func (o *office) awaitingApproval(id string) {
	req := payout(id)
	req.Hold, req.NotBefore = &orderqueue.Hold{RequestedBy: "bob", Reason: "a new payee"}, o.now().Add(24*time.Hour)
	must(o.q.Submit(o.Context(), req))
}

func TestAPayoutsPagesDoNotSpeakOfAShop(t *testing.T) {
	shopWords := []string{"shop", "buy", "bought", "order", "press", "cart"}
	o := newOffice(t).signIn(operatorToken)
	o.payoutInDoubt("a")
	o.get("").says("article", "It may have been done", "Look for it at bank").lacks("main", shopWords...)
	p := o.get("task?id=a").says("#request", "1200.00 EUR").lacks("main", shopWords...)
	warned := o.send(p, "ordered").says(".warnings", "no reference").lacks("main", shopWords...)
	o.send(warned, "ordered", "site_order_id", "TX-1").says("#recorded", "reference TX-1").lacks("main", shopWords...)
	o.startPayout("b")
	o.pass(5 * time.Minute)
	o.get("task?id=b").says("#standing", "went quiet").lacks("main", shopWords...)
}

func TestAHeldTaskIsApprovedBySomeoneElseAndIsThenScheduled(t *testing.T) {
	o := newOffice(t).signIn(bobsToken)
	o.awaitingApproval("a")
	o.get("").says("#stuck", "Waiting for approval", "bob asks", "a new payee").says("title", "(1)")
	o.get("task?id=a").says("#decide", "someone else must approve").offers("cancel")
	o.post("task?id=a", "do", "approve").says("[role=alert]", "Nothing was recorded")

	p := o.signIn(annsToken).get("task?id=a")
	for range 2 {
		o.send(p, "approve").says("#recorded", "ann approved it · looked").says("#standing", "joins the queue at 2026-07-28 12:00:00 JST").offers("cancel")
	}
	o.get("tasks?status=scheduled").says("tbody", "scheduled in 24 h", "payout")
}

func TestATaskThatAWorkerLooksAtAgainIsShownButCallsNobody(t *testing.T) {
	o := newOffice(t).signIn(operatorToken)
	must(o.q.Report(t.Context(), orderqueue.Report{Claim: o.startPayout("a"), Outcome: orderqueue.StatusNeedsHuman, Look: orderqueue.LookAbsent}))
	o.get("").says("#stuck", "No task needs a person").says("#healing", "It may have been done", "looks again from 2026-07-27 12:15:00 JST").lacks("title", "(1)")
}
