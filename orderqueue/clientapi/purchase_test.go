package clientapi_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/clientapi"
)

func boughtJSON(number string) string { return string(must(json.Marshal(bought(1, number)))) }

func TestAResultThatMeetsEveryConditionIsAnUnpaidOrder(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		yuan := orderqueue.Money{Minor: 3990, Currency: "CNY"}
		for i, c := range []struct {
			old, new string
			payable  orderqueue.Money
		}{
			{`"mode"`, `"later":{"mode":1},"mode"`, yuan},
			{`"ordered_at":"2026-08-06T08:02:00Z"`, `"ordered_at":"2026-08-06 16:02:00.000+0800"`, yuan},
			{`total_price_cent`, `price_cent`, yuan},
			{`3990`, `4200,"price_cent":2100`, orderqueue.Money{Minor: 4200, Currency: "CNY"}},
			{`3990`, `null`, orderqueue.Money{}},
			{`"26080612345678901235"`, `26080612345678901235`, yuan},
		} {
			id, number := fmt.Sprint("cg", i), fmt.Sprint("2608061234567890123", i)
			r.handOut(id, live)
			r.accept("/tasks/"+id+"/result", strings.Replace(boughtJSON(number), c.old, c.new, 1))
			task := r.task(id)
			equal(t, c.new, fmt.Sprintf("%s %s %s %s", task.Status, task.KnownState, task.SiteOrderID, task.OrderedAt.Format(time.RFC3339)),
				"succeeded awaiting_payment "+number+" 2026-08-06T08:02:00Z")
			equal(t, "the amount", task.Payable, c.payable)
			equal(t, "the amount in yen", task.PayableYen, nil)
		}
	})
}

func TestAResultThatFallsShortIsKeptAndNeedsAPerson(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		for i, c := range []struct{ old, new, cause string }{
			{`"live"`, `"dry_run"`, "mode"},
			{`"order_submitted":true`, `"order_submitted":"true"`, "order_submitted"},
			{`"payment_attempted":false`, `"payment_attempted":true`, "payment_attempted"},
			{`"payment_attempted":false,`, ``, "payment_attempted"},
			{`"unpaid"`, `"paid"`, "payment_status"},
			{`"matched"`, `"ambiguous"`, "match_status"},
			{`"ordered_at":"2026-08-06T08:02:00Z"`, `"ordered_at":"2026-08-06T08:02:00"`, "ordered_at"},
			{`"ordered_at":"2026-08-06T08:02:00Z"`, `"ordered_at":"0000-01-01T00:00:00Z"`, "ordered_at"},
			{`3990`, `4201`, "42.01 CNY is above"},
			{`3990`, `39.9`, "whole cents"},
			{`"result_type":"purchase"`, `"result_type":"collect"`, "result_type"},
			{`"order_no"`, `"order_sn"`, "order_no"},
			{`"purchase":{`, `"other":{`, "order_no"},
		} {
			id := fmt.Sprint("cg", i)
			body := strings.Replace(boughtJSON("o-"+id), c.old, c.new, 1)
			r.handOut(id, live)
			r.accept("/tasks/"+id+"/result", body)
			task := r.task(id)
			equal(t, "the status with "+c.new, task.Status, orderqueue.StatusNeedsHuman)
			equal(t, "whether the number is known with "+c.new, task.SiteOrderID == "o-"+id, c.cause != "order_no")
			equal(t, "the task's result", string(task.Result), body)
			equal(t, "the alerts", r.alerts(orderqueue.AlertNeedsHuman, id), 1)
			mentions(t, task.Detail, c.cause)
		}
	})
}

func TestADryRunSucceedsOnlyWithoutAnOrder(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		for id, c := range map[string]struct {
			purchase string
			want     orderqueue.Status
		}{
			"clean":     {`{"mode":"dry_run","order_submitted":false}`, orderqueue.StatusSucceeded},
			"live":      {`{"mode":"live"}`, orderqueue.StatusNeedsHuman},
			"submitted": {`{"mode":"dry_run","order_submitted":true}`, orderqueue.StatusNeedsHuman},
			"numbered":  {`{"mode":"dry_run","order_no":"o1"}`, orderqueue.StatusNeedsHuman},
		} {
			r.handOut(id, dryRun)
			equal(t, "may_have_submitted", r.task(id).MayHaveSubmitted, false)
			r.accept("/tasks/"+id+"/result", `{"result_type":"purchase","purchase":`+c.purchase+`}`)
			equal(t, "the status of "+id, r.task(id).Status, c.want)
		}
	})
}

func TestAPurchaseThatLacksARequiredFieldFailsAndIsNotHandedOut(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		cases := []struct{ old, new, field string }{
			{`"737"`, `737`, "goods_id"}, {`"goods_url"`, `"Goods_URL"`, "goods_url"}, {`{"size":"L"}`, `{}`, "options"},
			{`:2,`, `:0,`, "quantity"}, {`:2,`, `:"2",`, "quantity"}, {`4200`, `42.5`, "max_price_cent"}, {`4200`, `-1`, "max_price_cent"},
		}
		for i, c := range cases {
			must(r.queue.Submit(t.Context(), orderqueue.Request{ID: fmt.Sprint("bad", i), Site: site, Intent: json.RawMessage(strings.Replace(payload, c.old, c.new, 1))}))
		}
		must(r.queue.Submit(t.Context(), orderqueue.Request{ID: "elsewhere", Site: "other", Intent: json.RawMessage(payload)}))
		r.addPurchase("good", live, "")
		claimAs(t, r.client("a"), "r1", profile(live), "good")
		claimAs(t, r.client("a"), "r1", profile(live), "good")
		for i, c := range cases {
			task := r.task(fmt.Sprint("bad", i))
			equal(t, c.new, fmt.Sprintf("%s %d %t", task.Status, task.ErrorCode, task.MayHaveSubmitted), "failed 5101 false")
			mentions(t, task.Detail, c.field)
		}
		refused(t, errOf(r.client("a").SubmitResult(t.Context(), "bad0", "k", bought(1, "o1"))), http.StatusForbidden, clientapi.CodeTaskNotAssigned)
	})
}

func TestAFailureShowsTheClientsCodeAndArtifactsAndAllowsNoPlainRetry(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		afterOrder := failure(1, clientapi.FailureFailed)
		afterOrder.Cause.Step = "reconcile_order"
		for id, c := range map[string]struct {
			failure clientapi.Failure
			want    orderqueue.Status
		}{
			"retry":  {failure(1, clientapi.FailureRetryWait), orderqueue.StatusNeedsHuman},
			"review": {failure(1, clientapi.FailureManualReview), orderqueue.StatusNeedsHuman},
			"failed": {failure(1, clientapi.FailureFailed), orderqueue.StatusFailed},
			"after":  {afterOrder, orderqueue.StatusNeedsHuman},
		} {
			r.handOut(id, live)
			must(r.client("a").SubmitFailure(t.Context(), id, id, c.failure))
			task := r.task(id)
			equal(t, "the status of "+id, task.Status, c.want)
			equal(t, "the evidence", task.EvidenceRef, "shot-1, shot-2")
			mentions(t, task.Detail, "APP_FROZE", "卡住了", c.failure.Cause.Step)
			_, err := r.queue.Resolve(t.Context(), orderqueue.Resolution{TaskID: id, Decision: orderqueue.DecisionRetry, LeaseCount: 1, Actor: "ops", Note: "again", Force: true})
			equal(t, "whether a retry of "+id+" is refused", errors.Is(err, orderqueue.ErrNotAllowed), true)
		}
	})
}

func TestNeitherATimeoutNorAReclaimHandsALivePurchaseOutAgain(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		a := r.client("a")
		r.addPurchase("cg1", live, "")
		claimAs(t, a, "r1", profile(live), "cg1")
		equal(t, "whether a cancel is refused", errors.Is(errOf(r.queue.Cancel(t.Context(), "cg1")), orderqueue.ErrNotAllowed), true)
		r.skip(leaseTTL)
		claimAs(t, a, "r1", profile(live), "")
		claim(t, r.client("b"), "")
		equal(t, "the task", fmt.Sprint(r.task("cg1").Status, " ", r.task("cg1").MayHaveSubmitted), "stale true")

		must(r.queue.Reclaim(t.Context(), orderqueue.Claim{TaskID: "cg1", WorkerID: "b"}))
		claim(t, r.client("b"), "")
		equal(t, "the status after a reclaim", r.task("cg1").Status, orderqueue.StatusNeedsHuman)
		must(a.SubmitResult(t.Context(), "cg1", "k", bought(1, "o1")))
		equal(t, "the order", r.task("cg1").SiteOrderID, "o1")
	})
}

func TestALateResultClosesAStaleTaskAndCallsAPersonForAnyOther(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		a, b, ctx := r.client("a"), r.client("b"), t.Context()
		r.handOut("stale", live)
		r.skip(leaseTTL)
		must(a.SubmitResult(ctx, "stale", "k1", bought(1, "o1")))
		equal(t, "the stale task", r.task("stale").Status, orderqueue.StatusSucceeded)

		for id, decide := range map[string]func(string){"abandoned": r.cancel, "released": r.release} {
			r.handOut(id, live)
			decide(id)
			must(a.SubmitResult(ctx, id, id, bought(1, id)))
			equal(t, "the "+id+" task", r.task(id).Status, orderqueue.StatusNeedsHuman)
			equal(t, "its late_order alerts", r.alerts(orderqueue.AlertLateOrder, id), 1)
			claim(t, b, "")
		}

		r.handOut("twice", live)
		r.release("twice")
		claim(t, b, "twice")
		must(b.SubmitResult(ctx, "twice", "k2", bought(2, "o2")))
		must(a.SubmitFailure(ctx, "twice", "k3", failure(1, clientapi.FailureManualReview)))
		equal(t, "the alerts for a late doubt", r.alerts(orderqueue.AlertLateOrder, "twice"), 1)
		must(a.SubmitResult(ctx, "twice", "k4", bought(1, "o3")))
		equal(t, "the orders", fmt.Sprint(r.task("twice").SiteOrderID, r.task("twice").OtherOrderIDs), "o2[o3]")
		equal(t, "the duplicate_order alerts", r.alerts(orderqueue.AlertDuplicateOrder, "twice"), 1)
	})
}

func TestALateDoubtStopsAReleasedPurchaseOnce(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		for route, body := range map[string]string{
			"result":  `{"result_type":"purchase","purchase":{"mode":"live","order_submitted":true}}`,
			"failure": `{"status":"manual_review"}`,
		} {
			r.handOut(route, live)
			r.release(route)
			r.accept("/tasks/"+route+"/"+route, body)
			claim(t, r.client("b"), "")
			equal(t, "the status after a late "+route, r.task(route).Status, orderqueue.StatusNeedsHuman)

			r.release(route)
			r.accept("/tasks/"+route+"/"+route, body) // a repeat does not undo the second release
			claim(t, r.client("b"), route)
			must(r.client("b").SubmitResult(t.Context(), route, route, bought(2, route)))
		}
	})
}

func TestAResultCountsAfterAPersonTookItsNumberBack(t *testing.T) {
	r := onSQLite(t)
	r.handOut("cg1", live)
	r.skip(leaseTTL)
	must(r.queue.Resolve(t.Context(), orderqueue.Resolution{
		TaskID: "cg1", Decision: orderqueue.DecisionOrdered, SiteOrderID: "o1", LeaseCount: 1, Actor: "ops", Note: "seen",
	}))
	r.decide("cg1", orderqueue.DecisionReopen)
	must(r.client("a").SubmitResult(t.Context(), "cg1", "k", bought(1, "o1")))
	equal(t, "the order", r.task("cg1").SiteOrderID, "o1")
}

func TestAFailureOfAnEarlierLeaseDoesNotClearTheSameClientsNewOne(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		a := r.client("a")
		r.handOut("cg1", live)
		r.release("cg1")
		claim(t, a, "cg1")
		equal(t, "the status after version 1", must(a.SubmitFailure(t.Context(), "cg1", "k1", failure(1, clientapi.FailureFailed))).TaskStatus, "leased")
		equal(t, "the status after no version", must(a.SubmitFailure(t.Context(), "cg1", "k2", failure(0, clientapi.FailureFailed))).TaskStatus, "needs_human")
	})
}

func TestATotalThatAPersonApprovedIsTheClientsNewLimit(t *testing.T) {
	r := onSQLite(t)
	r.handOut("cg1", live)
	must(r.client("a").SubmitFailure(t.Context(), "cg1", "k1", failure(1, clientapi.FailureFailed)))
	must(r.queue.Resolve(t.Context(), orderqueue.Resolution{
		TaskID: "cg1", Decision: orderqueue.DecisionNotOrdered, LeaseCount: 1, Actor: "ops", Note: "dearer now", Force: true,
		ApprovedTotal: orderqueue.Money{Minor: 5000, Currency: "CNY"},
	}))
	mentions(t, string(claim(t, r.client("a"), "cg1").Payload), `"max_price_cent":5000`, `"quantity":2`)
	result := bought(2, "o1")
	result.Purchase.TotalCents = new(int64(5000))
	must(r.client("a").SubmitResult(t.Context(), "cg1", "k2", result))
	equal(t, "the status", r.task("cg1").Status, orderqueue.StatusSucceeded)
}

func TestAResultTooLargeOrOddForTheQueueStillGivesItsOrder(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		for id, extra := range map[string]string{
			"large": `"` + strings.Repeat("x", 300<<10) + `"`,
			"deep":  strings.Repeat("[", 40) + strings.Repeat("]", 40),
			"odd":   `{"k":"\u0000 '?0 \ud800 ` + "\xff" + `","k":1}`,
		} {
			r.handOut(id, live)
			body := "\uFEFF" + `{"extra":` + extra + "," + boughtJSON(id)[1:]
			r.accept("/tasks/"+id+"/result", body)
			r.accept("/tasks/"+id+"/result", body)
			equal(t, "the task", fmt.Sprint(r.task(id).Status, " ", r.task(id).SiteOrderID), "succeeded "+id)
			kept := r.submissions(id)
			equal(t, "whether "+id+" is kept whole, once", len(kept) == 1 && len(kept[0].Body) > len(extra) && json.Valid(kept[0].Body), true)
		}
	})
}

func TestARefusedResultThatNamesAnUnknownOrderCallsAPerson(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		a, ctx := r.client("a"), t.Context()
		r.handOut("cg1", live)
		must(a.SubmitResult(ctx, "cg1", "k", bought(1, "known")))
		refused(t, errOf(a.SubmitResult(ctx, "cg1", "k", bought(2, "known"))), http.StatusConflict, clientapi.CodeIdempotencyConflict)
		refused(t, errOf(a.SubmitResult(ctx, "cg1", "k", bought(1, "second"))), http.StatusConflict, clientapi.CodeIdempotencyConflict)
		refused(t, errOf(a.SubmitResult(ctx, "gone", "k2", bought(1, "lost"))), http.StatusNotFound, clientapi.CodeTaskNotFound)
		for number, want := range map[string]int{"known": 0, "second": 1, "lost": 1} {
			equal(t, "the alerts for order "+number, r.alerts(orderqueue.AlertOrphanOrder, number), want)
		}
	})
}

func TestAnEarlierClientsDoubtIsNotLostBehindTheNextClients(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		a, b, ctx := r.client("a"), r.client("b"), t.Context()
		r.handOut("cg1", live)
		r.release("cg1")
		claim(t, b, "cg1")
		must(b.SubmitFailure(ctx, "cg1", "k1", failure(2, clientapi.FailureRetryWait)))
		must(b.SubmitFailure(ctx, "cg1", "k2", failure(2, clientapi.FailureManualReview)))
		equal(t, "the alerts for the latest client's own doubt", r.alerts(orderqueue.AlertLateOrder, "cg1"), 0)

		doubt := failure(1, clientapi.FailureManualReview)
		doubt.Cause = clientapi.Cause{Code: "AMBIGUOUS_ORDER_MATCH", Step: "reconcile_order"}
		must(a.SubmitFailure(ctx, "cg1", "k3", doubt))
		openAlerts := func() string {
			return fmt.Sprint(must(r.queue.Alerts(ctx, orderqueue.AlertFilter{Subject: "cg1"})).Items)
		}
		mentions(t, openAlerts(), doubt.Cause.Code)

		must(b.SubmitResult(ctx, "cg1", "k4", bought(2, "o2")))
		equal(t, "the status", r.task("cg1").Status, orderqueue.StatusSucceeded)
		mentions(t, openAlerts(), doubt.Cause.Code)
	})
}
