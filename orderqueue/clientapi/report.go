package clientapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/orderonce/orderonce/internal/jsontext"
	"github.com/orderonce/orderonce/orderqueue"
)

const (
	// maxReportResult is the largest result that the queue takes.
	maxReportResult = 256 << 10
	// stepAfterOrder is the step at which a client looks for the order that it has placed.
	stepAfterOrder = "reconcile_order"
)

// reportOf says in the queue's terms what a client submitted for a purchase.
func reportOf(sub *submission, task *orderqueue.Task) orderqueue.Report {
	body := objectOf([]byte(sub.Body))
	purchase := body.object("purchase")
	r := orderqueue.Report{
		Claim:  orderqueue.Claim{TaskID: task.ID, WorkerID: sub.ClientID, ClaimID: sub.ClaimID},
		Result: resultOf(sub),
		// A submission is passed on as it arrives, so it is newer than any reopen.
		Reopens: task.Reopens,
	}
	// The order is noted first: whatever else is wrong, it must not be lost.
	r.SiteOrderID = orderNumber(purchase)
	if r.SiteOrderID != "" {
		r.State, r.OrderedAt, r.Payable = orderqueue.StateOrdered, purchase.time("ordered_at"), totalOf(purchase)
	}
	signOfOrder := r.SiteOrderID != "" || purchase.is("order_submitted", true) || purchase.is("payment_attempted", true)
	live := task.Mode == orderqueue.ModeLive

	if sub.IsFailure {
		status := FailureStatus(body.text("status"))
		inDoubt := signOfOrder || live && (status == FailureManualReview || body.object("error").text("step") == stepAfterOrder)
		r.Outcome, r.MayHaveSubmitted = orderqueue.StatusNeedsHuman, inDoubt
		r.Detail, r.EvidenceRef = describeFailure(body), artifactsOf(body)
		if !inDoubt && (status == FailureFailed || status == FailureCancelled) {
			// Without a version, the client may be speaking of an earlier lease.
			r.Outcome, r.NoOrder = orderqueue.StatusFailed, sub.TaskVersion != 0
		}
		return r
	}

	shortfalls := shortfallsOfDryRun(body, signOfOrder)
	if live {
		shortfalls = shortfallsOfOrder(body, task)
	}
	switch {
	case len(shortfalls) > 0:
		r.Outcome, r.MayHaveSubmitted = orderqueue.StatusNeedsHuman, live || signOfOrder
		r.Accepted = r.SiteOrderID == "" && purchase.is("order_submitted", true)
		r.Detail = "the client's result falls short: " + strings.Join(shortfalls, "; ")
	case live:
		r.Outcome, r.State = orderqueue.StatusSucceeded, orderqueue.StateAwaitingPayment
	default:
		r.Outcome, r.NoOrder = orderqueue.StatusSucceeded, true
	}
	return r
}

// shortfallsOfOrder lists the conditions of a live purchase that a result does not meet.
func shortfallsOfOrder(body object, task *orderqueue.Task) []string {
	purchase := body.object("purchase")
	limit, _ := objectOf(payloadOf(task)).count("max_price_cent")
	total := totalOf(purchase)
	return unmet(
		condition{body.text("result_type") == string(TypePurchase), "result_type is not purchase"},
		condition{purchase.text("mode") == string(orderqueue.ModeLive), "purchase.mode is not live"},
		condition{purchase.is("order_submitted", true), "purchase.order_submitted is not true"},
		condition{purchase.is("payment_attempted", false), "purchase.payment_attempted is not false"},
		condition{purchase.text("payment_status") == "unpaid", "purchase.payment_status is not unpaid"},
		condition{purchase.text("match_status") == "matched", "purchase.match_status is not matched"},
		condition{orderNumber(purchase) != "", "purchase.order_no gives no order number"},
		condition{!purchase.time("ordered_at").IsZero(), "purchase.ordered_at is not a time with a zone"},
		condition{!total.IsZero() || !purchase.has(totalKey(purchase)), "purchase." + totalKey(purchase) + " is not whole cents"},
		condition{total.Minor <= limit, fmt.Sprintf("the total of %s is above max_price_cent", total)},
	)
}

func shortfallsOfDryRun(body object, signOfOrder bool) []string {
	return unmet(
		condition{body.text("result_type") == string(TypePurchase), "result_type is not purchase"},
		condition{body.object("purchase").text("mode") == string(orderqueue.ModeDryRun), "purchase.mode is not dry_run"},
		condition{!signOfOrder, "it tells of an order or a payment, and the task is a dry run"},
	)
}

type condition struct {
	met       bool
	otherwise string
}

func unmet(conditions ...condition) (causes []string) {
	for _, c := range conditions {
		if !c.met {
			causes = append(causes, c.otherwise)
		}
	}
	return causes
}

// orderNumber also takes a JSON number, with all its digits.
func orderNumber(purchase object) string {
	if digits := string(purchase["order_no"]); strings.Trim(digits, "0123456789") == "" {
		return digits
	}
	return strings.TrimSpace(purchase.text("order_no"))
}

// totalKey names the field with the order's total. The contract's own word for
// what is paid is price_cent, so that serves when there is no clearer one.
func totalKey(purchase object) string {
	if purchase.has("total_price_cent") {
		return "total_price_cent"
	}
	return "price_cent"
}

func totalOf(purchase object) orderqueue.Money {
	cents, ok := purchase.count(totalKey(purchase))
	if !ok {
		return orderqueue.Money{}
	}
	return orderqueue.Money{Minor: cents, Currency: currency}
}

// describeFailure gives, for example, "manual_review: NO_MATCH at reconcile_order: no order is listed".
func describeFailure(body object) string {
	cause := body.object("error")
	text := body.text("status") + ": " + cmp.Or(textOrJSON(cause["code"]), "no code")
	if step := cause.text("step"); step != "" {
		text += " at " + step
	}
	if message := cause.text("message"); message != "" {
		text += ": " + message
	}
	return text
}

func artifactsOf(body object) string {
	var references []string
	for _, item := range body.object("diagnostics").list("artifact_ids") {
		references = append(references, textOrJSON(item))
	}
	return strings.Join(references, ", ")
}

// resultOf is the whole submission, or where to find one that the queue cannot hold.
func resultOf(sub *submission) json.RawMessage {
	if len(sub.Body) > maxReportResult || jsontext.CheckDepth([]byte(sub.Body)) != nil {
		return fmt.Appendf(nil, `{"omitted":true,"result_id":%q}`, sub.ResultID)
	}
	return json.RawMessage(sub.Body)
}
