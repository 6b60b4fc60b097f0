package console

import (
	"strings"

	"github.com/orderonce/orderonce/internal/explain"
	"github.com/orderonce/orderonce/orderqueue"
)

// offer is one form on a task's page, in words that fit the task's work.
type offer struct {
	// Do is the form's id, and what it asks for.
	Do, Button string
	// When says in which case to choose it, and Effect what then happens.
	When, Effect string
	// Checked is the statement that the person must tick, if there is one.
	Checked string
	// ForceWhy is set if the decision needs force, and ForceTick is then ticked too.
	ForceWhy, ForceTick string
}

// IsDecision tells the queue's decisions, which need a note, from the other forms.
func (o offer) IsDecision() bool { return o.Do != doApprove && o.Do != doCancel && o.Do != doReclaim }

// offers lists the forms that the rules allow now, and that the visitor may send.
func (c *console) offers(t card, who *visitor) (offers []offer) {
	if who.MayDecide() {
		if t.Status == orderqueue.StatusHeld && !isRequester(t, who) {
			offers = append(offers, offer{
				Do: doApprove, Button: explain.Approve, When: "you have read what it will do",
				Effect: "A worker may then take the task, and its work cannot be undone.",
			})
		}
		if t.Status == orderqueue.StatusStale {
			offers = append(offers, offer{
				Do: doReclaim, Button: explain.HandBack, When: "its worker runs again",
				Effect: "This is always safe: the task gets no second permit.",
			})
		}
		for _, choice := range t.Choices {
			offers = append(offers, c.decisionOffer(t, choice))
		}
	}
	if who.MayCancel && t.Cancellable && !explain.WorkerUnsure(&t.Task) {
		effect := t.either("Nothing was bought, and nothing will be.", "It was not done, and it will not be.")
		if t.Releases > 0 {
			effect = "It will not run again. The caller is told that nothing happened, which is only as sure as its release was."
		}
		offers = append(offers, offer{Do: doCancel, Button: explain.Cancel, When: "it is no longer wanted", Effect: effect + " This cannot be undone."})
	}
	return offers
}

func isRequester(t card, who *visitor) bool {
	return who.Proven && t.Hold != nil && strings.EqualFold(who.Name, t.Hold.RequestedBy)
}

// either picks the words for an order, or those for other work.
func (c card) either(order, job string) string {
	if c.IsOrder {
		return order
	}
	return job
}

// NumberLabel is what the task's SiteOrderID is called.
func (c card) NumberLabel() string { return c.either("Order number", "Reference") }

func (c *console) decisionOffer(t card, choice orderqueue.Choice) offer {
	o := offer{Do: string(choice.Decision), Button: explain.Button(choice.Decision)}
	switch choice.Decision {
	case orderqueue.DecisionRetry:
		o.When, o.Effect = "the cause is mended", "The task goes back to the queue."
	case orderqueue.DecisionNotOrdered:
		o.When = t.either("there is no order: buy again", "it did not take effect: run it again")
		o.Effect = "The task goes back to the queue, and " + t.either("its order button may be pressed once more.", "its step may be taken once more.")
		o.Checked = t.either("I have looked at the shop's order history, and it has no order for this task.",
			"I have looked at "+t.Site+", and this did not take effect.")
	case orderqueue.DecisionOrdered:
		o.When, o.Effect = t.either("there is an order", "it took effect"), "The task becomes succeeded. If that is a mistake, it can be reopened."
	case orderqueue.DecisionAbandon:
		o.When = t.either("there is no live order, and none is wanted", "it did not take effect, and is not wanted")
		o.Effect = "The task becomes failed, which tells the caller that " + t.either("nothing was bought.", "it was not done.")
		o.Checked = t.either("I have checked that this task has no live order.", "I have checked that this did not take effect.")
	case orderqueue.DecisionReopen:
		o.When = "the confirmation was wrong"
		o.Effect = "The task needs a person again, and loses the " + t.either("number", "reference") +
			" and the amount that were confirmed. What its worker found stays. The caller may have been told that it succeeded."
	}
	if choice.NeedsForce {
		o.ForceWhy = c.whyForce(t, choice)
		o.ForceTick = "I have made sure that the worker has stopped, and " + t.either(
			"that this task has no order, listed or on its way. If I am wrong, this may be bought twice.",
			"that this has not taken effect and is not on its way. If I am wrong, it may be done twice.")
	}
	return o
}

func (c *console) whyForce(t card, choice orderqueue.Choice) string {
	switch {
	case len(t.SuspectOrders) > 0:
		return "The account has orders that may be this task's. They are listed above."
	case t.Accepted:
		return "The shop said that it took the order."
	case choice.SettlesAt.IsZero():
		return "Not every worker that held this task has said that it stopped, so " + t.either("an order could still follow.", "it could still take effect.")
	}
	return t.either("The shop may not list an order yet.", "It may not show at "+t.Site+" yet.") + " From " + c.clock(choice.SettlesAt) + " this needs no force."
}
