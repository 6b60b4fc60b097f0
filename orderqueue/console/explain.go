package console

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/orderonce/orderonce/orderqueue"
)

// explanation says in plain words how a task stands.
type explanation struct {
	Happened, Next string
	// Order says whether an order may exist, and Risk is the same as a class: none, maybe or exists.
	Order, Risk string
}

func explain(t orderqueue.Task) explanation {
	var e explanation
	switch {
	case len(t.OtherOrderIDs) > 0:
		e.Risk, e.Order = "maybe", "There is more than one order"
	case t.OrderKnown() && t.KnownState == orderqueue.StateCancelled:
		e.Risk, e.Order = "none", "Its order was cancelled"
	case t.OrderKnown():
		e.Risk, e.Order = "exists", "There is an order"
	case t.Accepted:
		e.Risk, e.Order = "maybe", "The shop said that it took the order"
	case t.MayHaveSubmitted, len(t.SuspectOrders) > 0:
		e.Risk, e.Order = "maybe", "An order may exist"
	default:
		e.Risk, e.Order = "none", "No order was placed"
	}
	if t.Status == orderqueue.StatusStale {
		e.Happened = fmt.Sprintf("Worker %s went quiet, and its lease ran out.", t.LeaseOwner)
		e.Next = "Start the worker again, and hand the task back to it. It looks at the shop's order history before it does anything else."
		return e
	}

	e.Happened, e.Next = byReason(t.ErrorCode)
	switch {
	case t.KnownState == orderqueue.StateAwaitingPayment:
		e.Happened = cmp.Or(e.Happened, "The order was placed, and waits for payment.")
		e.Next = "Pay at the shop. The worker closes the task when it sees the payment; or confirm the order here."
	case t.OrderKnown():
		e.Happened = cmp.Or(e.Happened, "An order was reported, but the task did not end as a success.")
		e.Next = "If the order is wanted, confirm it. If not, cancel it at the shop, and then give the task up."
	case len(t.SuspectOrders) > 0:
		e.Happened = "The account has orders that may be this task's: " + strings.Join(t.SuspectOrders, ", ") + "."
		e.Next = "Look at each of them at the shop. If one is this task's, confirm it. A release may buy it twice."
	case t.Accepted:
		e.Happened = "The shop showed its page for a finished order, but no order of this task has been found."
		e.Next = "Look for the shop's mail or ask the shop, and confirm the order. A release may buy it twice."
	case t.MayHaveSubmitted && t.ErrorCode != orderqueue.ReasonChallenge && t.ErrorCode != orderqueue.ReasonOutcomeUnknown:
		e.Next = "Look at the shop's order history. Confirm the order if it is there, or release the task if it is not."
	}
	e.Happened = cmp.Or(e.Happened, "The task stopped, and the gateway will not guess why.")
	e.Next = cmp.Or(e.Next, "Mend the cause and retry, or cancel the task.")
	return e
}

func byReason(reason orderqueue.Reason) (happened, next string) {
	switch reason {
	case orderqueue.ReasonSignedOut:
		return "The account is signed out.", "Run order-worker login on the worker's machine, then retry."
	case orderqueue.ReasonOverLimit:
		return "The total did not pass the amount limit.", "Approve a higher total and retry, or cancel the task."
	case orderqueue.ReasonDailyLimit:
		return "The order would pass the account's daily limit.", "Retry tomorrow or on another account, or cancel the task."
	case orderqueue.ReasonCartMismatch:
		return "The cart or the confirmation page was not as the task asked.", "Put the account's cart or settings right, then retry."
	case orderqueue.ReasonChallenge:
		return "The shop asks for a person: a code, a password or a confirmation.", "Finish it in the worker's browser. The worker then looks for the order."
	case orderqueue.ReasonOutcomeUnknown:
		return "It is not known whether the shop took the order.",
			"Wait: the worker keeps looking, and closes the task when the order shows. If it does not, look at the order history yourself."
	case orderqueue.ReasonRefused:
		return "The shop refused, or asked the worker to slow down.", "Wait until the shop answers again, then retry."
	case orderqueue.ReasonNotUnderstood:
		return "A page was not what the worker expects.", "Look at the evidence, mend and rehearse the site profile, then retry."
	case orderqueue.ReasonNotImplemented:
		return "The worker has no checkout for this shop.", "Give it a site profile and rehearse that, then retry."
	case orderqueue.ReasonTimedOut:
		return "A step took too long.", "Check that the shop answers, then retry."
	}
	return "", ""
}

// advice says what to do about an alert.
func advice(kind orderqueue.AlertKind) string {
	switch kind {
	case orderqueue.AlertWorkerOffline:
		return "Check the worker's machine and its link. If it was retired, acknowledge this."
	case orderqueue.AlertWorkerNotReady:
		return "Mend the cause on the worker's machine. It takes tasks again by itself."
	case orderqueue.AlertTaskUnclaimed:
		return "Open the oldest queued task: it says what it waits for."
	case orderqueue.AlertLateOrder:
		return "An order exists that the caller was told did not. Make sure that it was not bought again."
	case orderqueue.AlertDuplicateOrder:
		return "Both orders may be live. Cancel one at the shop, then acknowledge this."
	case orderqueue.AlertPaymentDue:
		return "Pay at the shop, or the shop will cancel the order."
	case orderqueue.AlertOrderDrift:
		return "The order at the shop is not as it was recorded. Look at it there, tell the caller, then acknowledge this."
	case orderqueue.AlertOrphanOrder:
		return "If it belongs to a task in doubt, confirm it there. If it was placed by hand, acknowledge this."
	case orderqueue.AlertReportParked:
		return "The worker knows something that the gateway refused. Run order-worker status on its machine."
	case orderqueue.AlertBadRecord:
		return "Check the database's disk, and look at the shop before you decide about the task."
	case orderqueue.AlertWebhookDead:
		return "Mend the receiver, then replay the delivery."
	case orderqueue.AlertFXStale:
		return "Check the rate source. Submits in another currency are refused once the rate is too old."
	}
	return "Open the task."
}

func eventName(kind orderqueue.EventType) string {
	return words(strings.ReplaceAll(strings.TrimPrefix(string(kind), "task."), ".", " "))
}

// narrate says what an event was, for a task's timeline.
func narrate(e orderqueue.Event) string {
	data, parts := e.Data, []string{}
	add := func(condition bool, text string) {
		if condition {
			parts = append(parts, text)
		}
	}
	switch {
	case data.Alert != nil:
		return words(data.Alert.Kind)
	case data.Resolution != nil:
		add(true, fmt.Sprintf("%s decided %q", data.Resolution.Actor, words(data.Resolution.Decision)))
		add(data.Resolution.SiteOrderID != "", "order "+data.Resolution.SiteOrderID)
		add(!data.Resolution.Payable.IsZero(), money(data.Resolution.Payable))
		add(data.Resolution.Force, "by force")
		add(true, data.Resolution.Note)
		add(!data.Resolution.ApprovedTotal.IsZero(), "approved up to "+money(data.Resolution.ApprovedTotal))
	case data.Report != nil:
		r := data.Report
		add(r.State != "" && e.Type != orderqueue.EventType("task."+r.State), words(r.State))
		add(r.SiteOrderID != "", "order "+r.SiteOrderID)
		add(!r.Payable.IsZero(), money(r.Payable))
		add(r.Accepted, "the shop said that it took the order")
		add(len(r.SuspectOrders) > 0, "suspect orders "+strings.Join(r.SuspectOrders, ", "))
		for _, shipment := range r.Shipments {
			add(true, "parcel "+shipment.String())
		}
		add(r.ErrorCode != 0, r.ErrorCode.String())
		add(r.Detail != "", r.Detail)
		add(data.Late, "sent by "+r.WorkerID+" after its lease")
	case data.Task != nil:
		add(e.Type == orderqueue.EventLeased || e.Type == orderqueue.EventReclaimed, "to "+data.Task.LeaseOwner)
		add(e.Type == orderqueue.EventPermitted, "from here on an order may exist")
		add(e.Type == orderqueue.EventNeedsHuman && data.Task.Detail != "", data.Task.Detail)
	}
	return strings.Join(parts, " · ")
}
