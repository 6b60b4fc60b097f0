package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

// Risk says whether a task's irreversible step has happened.
type Risk string

// The risks.
const (
	RiskNone   Risk = "none"
	RiskMaybe  Risk = "maybe"
	RiskExists Risk = "exists"
)

// Standing is how a task stands. Happened and Next are set only for one that is
// stale, needs a person or is held.
type Standing struct {
	Risk Risk
	// Verdict is the risk in words.
	Verdict  string
	Happened string
	// Next is one step, in the words of the console's buttons.
	Next string
}

// Task explains a task as Queue.Get returned it, with its choices.
func Task(t *orderqueue.Task, zone *time.Location) Standing {
	var s Standing
	order := IsOrder(t)
	if order {
		s.Risk, s.Verdict = orderRisk(t)
	} else {
		s.Risk, s.Verdict = jobRisk(t)
	}
	switch {
	case t.Status == orderqueue.StatusHeld && t.Hold != nil:
		s.Happened = t.Hold.RequestedBy + " asks for a second person's approval."
		s.Next = withButtons("If it is right, someone else chooses %s. If not, choose %s.", Approve, Cancel)
	case t.Status == orderqueue.StatusStale:
		s.Happened, s.Next = stale(t, order, zone)
	case t.Status != orderqueue.StatusNeedsHuman:
	case !t.RedactedAt.IsZero():
		s.Happened = "It was closed and redacted, and is in doubt again. It cannot run again."
		s.Next = "Look for it at " + t.Site + withButtons(". If it is there and wanted, choose %s. If not, see that nothing is left of it, then choose %s.", Confirm, GiveUp)
	case order:
		s.Happened, s.Next = stoppedOrder(t, zone)
	default:
		s.Happened, s.Next = stoppedJob(t, zone)
	}
	return s
}

// WorkerUnsure reports whether the worker doubts a task that the gateway counts
// as not submitted, as after a release that came before the settle time.
func WorkerUnsure(t *orderqueue.Task) bool {
	return t.Status == orderqueue.StatusNeedsHuman && t.ErrorCode == orderqueue.ReasonOutcomeUnknown &&
		!t.MayHaveSubmitted && !t.OrderKnown()
}

// withButtons fills each %s in a sentence with the quoted label of a button.
func withButtons(format string, buttons ...string) string {
	for _, button := range buttons {
		format = strings.Replace(format, "%s", Quoted(button), 1)
	}
	return format
}

func orderRisk(t *orderqueue.Task) (Risk, string) {
	switch {
	case len(t.OtherOrderIDs) > 0:
		return RiskMaybe, "There is more than one order"
	case t.OrderKnown() && t.KnownState == orderqueue.StateCancelled && len(t.SuspectOrders) == 0:
		return RiskNone, "Its order was cancelled"
	case t.OrderKnown() && t.KnownState != orderqueue.StateCancelled:
		return RiskExists, "There is an order"
	case t.Accepted:
		return RiskMaybe, "The shop said that it took the order"
	case t.MayHaveSubmitted, len(t.SuspectOrders) > 0, WorkerUnsure(t):
		return RiskMaybe, "An order may exist"
	}
	return RiskNone, "No order was placed"
}

func jobRisk(t *orderqueue.Task) (Risk, string) {
	switch {
	case len(t.OtherOrderIDs) > 0:
		return RiskMaybe, "It was done more than once"
	case t.OrderKnown() && t.Status == orderqueue.StatusSucceeded:
		return RiskExists, "It was done"
	case t.OrderKnown(), t.MayHaveSubmitted, WorkerUnsure(t):
		return RiskMaybe, "It may have been done"
	}
	return RiskNone, "It was not done"
}

func stale(t *orderqueue.Task, order bool, zone *time.Location) (happened, next string) {
	happened = fmt.Sprintf("Worker %s went quiet, and its lease ran out.", t.LeaseOwner)
	switch {
	case !t.VerifyAt.IsZero() && t.AwaitsWorker:
		return "It is not yet known whether it took effect.", "Wait: a worker looks again from " + Time(t.VerifyAt, zone) + "."
	case t.AwaitsWorker:
		return happened, "Wait: a worker is expected to take it up again by itself."
	case order:
		return happened, withButtons("Start the worker again, then choose %s. It looks at the shop's order history first.", HandBack)
	}
	return happened, withButtons("Start the worker again, then choose %s. That never repeats a step that may have been taken.", HandBack)
}

// settlesAt is when a release will no longer need force, or zero if there is no such time.
func settlesAt(t *orderqueue.Task) time.Time {
	i := slices.IndexFunc(t.Choices, func(c orderqueue.Choice) bool { return c.Decision == orderqueue.DecisionNotOrdered })
	if i < 0 {
		return time.Time{}
	}
	return t.Choices[i].SettlesAt
}

func stoppedJob(t *orderqueue.Task, zone *time.Location) (happened, next string) {
	switch {
	case t.OrderKnown():
		return "It has a reference, but did not end as a success.",
			"Look the reference up at " + t.Site + withButtons(". If it took effect, choose %s. If not, choose %s.", Confirm, GiveUp)
	case !t.MayHaveSubmitted && !WorkerUnsure(t):
		return "It stopped before the step that cannot be undone.", withButtons("Mend the cause, then choose %s.", Retry)
	}
	next = "Look for it at " + t.Site + withButtons(". If it is there, choose %s. If not, choose %s.", Confirm, Release)
	if at := settlesAt(t); !at.IsZero() {
		next = "Look for it at " + t.Site + withButtons(". If it is there, choose %s. If not, look again from ", Confirm) + Time(at, zone) + "."
	}
	return "It is not known whether it took effect.", next
}

func stoppedOrder(t *orderqueue.Task, zone *time.Location) (happened, next string) {
	happened, next = byReason(t.ErrorCode)
	lookAndDecide := withButtons("Look at the shop's order history. If the order is there, choose %s. If not, choose %s.", Confirm, Release)
	switch {
	case t.KnownState == orderqueue.StateAwaitingPayment:
		return unpaid(t, zone)
	case t.OrderKnown() && t.KnownState == orderqueue.StateCancelled && len(t.SuspectOrders) == 0:
		return "The shop has cancelled " + theOrder(t) + ".", withButtons("Choose %s. If it is still wanted, submit a new task.", GiveUp)
	case t.OrderKnown():
		happened = cmp.Or(happened, "The task has "+theOrder(t)+", but did not end as a success.")
		next = withButtons("If the order is wanted, choose %s. If not, cancel it at the shop, then choose %s.", Confirm, GiveUp)
	case len(t.SuspectOrders) > 0:
		happened = "The account has orders that may be this task's: " + strings.Join(t.SuspectOrders, ", ") + "."
		next = withButtons("Compare them with what was ordered, and choose %s on the one that fits. A release may buy it twice.", Take)
	case t.Accepted:
		happened = "The shop showed its page for a finished order, but no order of this task has been found."
		next = withButtons("Find the number in the shop's mail, or ask the shop, then choose %s. A release may buy it twice.", Confirm)
	case WorkerUnsure(t) && t.Releases > 0:
		happened = "It was released, but the worker presses again only when it is sure that the earlier press left no order."
		next = withButtons("Wait until the worker has looked again, after the settle time. Then choose %s.", Retry)
		if commandAdvice.MatchString(t.Detail) {
			next = withButtons("The worker has now found no order. If the shop's order history agrees, choose %s.", Retry)
		}
	case WorkerUnsure(t):
		happened, next = "The worker is not sure that the task has no order, so it has not pressed.", lookAndDecide
	case !t.MayHaveSubmitted:
	case t.ErrorCode == orderqueue.ReasonChallenge:
		next = "Finish it in the worker's browser. The worker then looks for the order."
	case t.ErrorCode == orderqueue.ReasonOutcomeUnknown && !settlesAt(t).IsZero():
		next = "Wait until " + Time(settlesAt(t), zone) + ". The worker keeps looking, and closes the task if the order shows."
	default:
		happened, next = cmp.Or(happened, "It is not known whether the shop took the order."), lookAndDecide
	}
	return cmp.Or(happened, "The task stopped before the order button."), cmp.Or(next, withButtons("Mend the cause, then choose %s.", Retry))
}

func theOrder(t *orderqueue.Task) string {
	if t.SiteOrderID == "" {
		return "an order with no number"
	}
	return "order " + t.SiteOrderID
}

func unpaid(t *orderqueue.Task, zone *time.Location) (happened, next string) {
	next = "Pay"
	if !t.Payable.IsZero() {
		next += " " + Money(t.Payable)
	}
	next += " at the shop"
	if !t.PayDeadline.IsZero() {
		next += " by " + Time(t.PayDeadline, zone)
	}
	return "The shop waits for the payment of " + theOrder(t) + ".", next + ". The worker closes the task when it sees the payment."
}

// byReason gives the next step for a task that has not pressed.
func byReason(reason orderqueue.Reason) (happened, next string) {
	then := func(step string) string { return step + ", then choose " + Quoted(Retry) + "." }
	switch reason {
	case orderqueue.ReasonSignedOut:
		return "The account is signed out.", then("Run order-worker login on the worker's machine")
	case orderqueue.ReasonOverLimit:
		return "The total did not pass the amount limit.", withButtons("If the total is right, choose %s with a new limit. If not, choose %s.", Retry, Cancel)
	case orderqueue.ReasonDailyLimit:
		return "The order would pass the account's daily limit.", withButtons("Choose %s tomorrow, or now with another account.", Retry)
	case orderqueue.ReasonCartMismatch:
		return "The cart or the confirmation page was not as the task asked.", then("Put the account's cart or settings right")
	case orderqueue.ReasonChallenge:
		return "The shop asks for a person: a code, a password or a confirmation.", then("Finish it in the worker's browser")
	case orderqueue.ReasonOutcomeUnknown:
		return "It is not known whether the shop took the order.", ""
	case orderqueue.ReasonRefused:
		return "The shop refused, or asked the worker to slow down.", then("Wait until the shop answers again")
	case orderqueue.ReasonNotUnderstood:
		return "A page was not what the worker expects.", then("Look at the evidence, mend and rehearse the site profile")
	case orderqueue.ReasonNotImplemented:
		return "The worker has no checkout for this shop.", then("Give it a site profile and rehearse that")
	case orderqueue.ReasonTimedOut:
		return "A step took too long.", then("Check that the shop answers")
	}
	return "", ""
}
