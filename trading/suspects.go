package trading

import (
	"fmt"
	"slices"
	"strings"

	"github.com/orderonce/orderonce/orderqueue"
)

// This file puts suspects into words, for the person who must decide.

// maxSuspects is as many as the gateway keeps.
const maxSuspects = 100

// describeSuspects names every suspect, and says of the first few why they are not adopted.
func (q inquiry) describeSuspects(v verdict, holders int, a orderFacts) string {
	var parts []string
	switch {
	case holders > 1:
		parts = append(parts, "several orders match: "+strings.Join(orderNumbers(v.suspects), ", "))
	case len(v.suspects) > 1:
		parts = append(parts, "these orders may be the task's: "+strings.Join(orderNumbers(v.suspects), ", "))
	}
	for _, order := range v.suspects[:min(len(v.suspects), 3)] {
		if why := q.objection(order, a); why != "" {
			parts = append(parts, fmt.Sprintf("order %s %s, but %s", order.Number, q.whySuspect(order, a.history), why))
		} else if len(v.suspects) == 1 {
			parts = append(parts, "order "+order.Number+" matches")
		}
	}
	if !v.complete {
		parts = append(parts, v.doubt)
	}
	return strings.Join(parts, "; ")
}

// whySuspect says what makes the order a suspect.
func (q inquiry) whySuspect(order Order, h history) string {
	for _, m := range q.pressesFor(order, h) {
		if m.Before != nil {
			return m.Before.change(h.row(order.Number), h)
		}
	}
	return "belongs to no other task"
}

// finding is a verdict in the form in which it is journalled and reported.
type finding struct {
	// suspects is nil when the history says nothing new about them.
	suspects []string
	details  []orderqueue.Suspect
}

// finding keeps earlier suspects for as long as the history may have a gap. A task
// that never pressed has none: the orders that stop it are only a question.
func (q inquiry) finding(v verdict) (f finding) {
	if len(q.presses) == 0 || !v.complete && len(v.suspects) == 0 {
		return f
	}
	f.suspects = orderNumbers(v.suspects)
	for _, number := range q.SuspectOrders {
		if (!v.complete || slices.Contains(v.vanished, number)) && !slices.Contains(f.suspects, number) {
			f.suspects = append(f.suspects, number)
		}
	}
	f.suspects = f.suspects[:min(len(f.suspects), maxSuspects)]

	press := q.presses[0]
	if known := q.Entry.presses(); len(known) > 0 {
		press = known[len(known)-1]
	}
	for _, order := range v.suspects[:min(len(v.suspects), maxSuspects)] {
		agreement := q.compare(order, press)
		suspect := orderqueue.Suspect{
			Number: order.Number, PlacedAt: order.PlacedAt, Total: order.Total, Agrees: agreement.agrees, Differs: agreement.differs,
		}
		if !order.StateUnsure {
			suspect.State = order.State
		}
		if veto := press.dateObjection(order, q.CreatedAt, agreement.hasReference); veto != "" {
			suspect.Differs = append(suspect.Differs, veto)
		}
		for _, line := range order.Lines {
			suspect.Lines = append(suspect.Lines, describe(line))
		}
		f.details = append(f.details, suspect)
	}
	return f
}
