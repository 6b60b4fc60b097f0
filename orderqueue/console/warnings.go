package console

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/explain"
	"github.com/orderonce/orderonce/orderqueue"
)

// warnings are what a person must confirm about a form that the rules allow, but that
// is often a mistake.
type warnings []string

// Tick is the value of the box that confirms them. It follows from their text, so
// a tick does not carry over to a form that was changed afterwards.
func (w warnings) Tick() string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", []string(w))))
}

// confirm refuses the form, to show it again with the warnings, until they are ticked.
func (v *visit) confirm(w warnings) error {
	if len(w) == 0 {
		return nil
	}
	v.warnings = w
	if v.field("confirmed") == w.Tick() {
		return nil
	}
	return coded.New(coded.NotAllowed, "Read the warning in the form. To go on, tick its box and send the form again.")
}

// warnOfDecision also sets r.Force where a confirmed warning stands for it.
func (c *console) warnOfDecision(v *visit, task *orderqueue.Task, r *orderqueue.Resolution) (warnings, error) {
	if r.Decision == orderqueue.DecisionOrdered {
		w := warnOfConfirming(task, r.SiteOrderID)
		owner, err := c.ownerOf(v.r.Context(), task.Site, r.SiteOrderID)
		if owner != "" && owner != task.ID {
			w, r.Force = append(w, fmt.Sprintf("%s already belongs to task %s.", r.SiteOrderID, owner)), true
		}
		return w, err
	}
	if r.Account == "" || r.Account == task.Account {
		return nil, nil
	}
	w, err := c.warnOfAccount(v.r.Context(), r.Account, "the task may wait for ever")
	switch {
	case !explain.IsOrder(task):
		w = append(w, fmt.Sprintf("The account changes from %q to %q. If the account says who is paid, %q is paid.", task.Account, r.Account, r.Account))
	case r.Decision == orderqueue.DecisionNotOrdered && task.Account != "":
		w = append(w, fmt.Sprintf("The task moves from account %q to %q, whose worker cannot see a late order on the first.", task.Account, r.Account))
	}
	return w, err
}

func warnOfConfirming(task *orderqueue.Task, number string) (w warnings) {
	switch {
	case number != "" || task.SiteOrderID != "":
	case explain.IsOrder(task):
		w = append(w, "There is no order number, so the worker cannot follow the order, and nobody can check it later.")
	default:
		w = append(w, "There is no reference, so nobody can check it later.")
	}
	if !task.MayHaveSubmitted && !task.OrderKnown() && task.Releases == 0 && len(task.SuspectOrders) == 0 {
		w = append(w, "This task never had a permit, so no worker can have done it. Go on only if a person did it by hand.")
	}
	cancelled := func(s orderqueue.Suspect) bool { return s.Number == number && s.State == orderqueue.StateCancelled }
	ownCancelled := task.OrderKnown() && task.KnownState == orderqueue.StateCancelled && (number == "" || number == task.SiteOrderID)
	if ownCancelled || slices.ContainsFunc(task.SuspectDetails, cancelled) {
		w = append(w, "That order is cancelled, and the caller will be told that the task succeeded.")
	}
	return w
}
