package trading

import (
	"cmp"
	"slices"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

// An account's tasks are accounted for together, since orders follow each other
// faster than a history lists them. This file has no clock and does no I/O.

// neighbour is another task of the account.
type neighbour struct {
	inquiry
	active bool
	// undecided is true while the task is in doubt. After that, nobody may be looking for its order.
	undecided bool
}

// neighbourOf joins the journal's entry, which may be blank, and the gateway's
// task, which may be nil.
func neighbourOf(e Entry, task *orderqueue.Task) neighbour {
	if task == nil {
		return neighbour{inquiryOf(e, e.Releases), e.Working, !e.Decided}
	}
	e.mergeTask(task, time.Time{})
	n := neighbour{inquiryOf(e, task.Releases), e.Working || task.Status.Active(), unresolved(task)}
	if last := len(n.presses) - 1; last >= 0 && n.presses[last].forgotten {
		n.presses[last].ClosedAt = cmp.Or(e.OrderedAt, pagesClosedBy(task))
	}
	return n
}

// unaccounted returns the presses that may have placed an order whose number
// nobody has. One order accounts for one press.
func (n neighbour) unaccounted() []Marker {
	if n.hasOrder() && len(n.presses) <= 1 {
		return nil
	}
	return n.presses
}

// couldHavePlaced reports whether nothing speaks against the order being the neighbour's.
func (n neighbour) couldHavePlaced(order Order, h history) bool {
	return slices.ContainsFunc(n.unaccounted(), func(m Marker) bool {
		unchanged := m.Before != nil && m.Before.change(order, h) == ""
		// A draft keeps its old date and goods, whichever press brings it to life. Only
		// the machine that pressed knows which drafts there were.
		dates, revived := m.window(), m.revived(order)
		if !m.own() && !m.Cleared {
			dates.from, revived = n.earliestSuspect(), m.Accepted && slices.Contains(n.SuspectOrders, order.Number)
		}
		return revived || !unchanged && dates.mayHold(order) && n.compare(order, m).possible()
	})
}

// awaits reports whether the neighbour has no order yet, and this may be all or part of it.
func (n neighbour) awaits(order Order, h history) bool {
	return !n.hasOrder() && n.mayBeIn(order) && slices.ContainsFunc(n.pressesFor(order, h), func(m Marker) bool { return !m.Cleared })
}

// seeksOrder reports whether the neighbour will adopt, or name as a suspect, an order that may be its own.
func (n neighbour) seeksOrder() bool { return !n.hasOrder() && (n.active || n.undecided) }

// explains reports whether the order agrees in full with a press for which the
// neighbour still awaits its order.
func (n neighbour) explains(order Order, h history) bool {
	return !n.hasOrder() && slices.ContainsFunc(n.pressesFor(order, h), func(m Marker) bool {
		return !m.Cleared && m.state() == markerArmed && n.mismatch(order, m) == ""
	})
}

type neighbours []neighbour

// hasOrder reports whether some task is known to have the order.
func (all neighbours) hasOrder(order Order) bool {
	return slices.ContainsFunc(all, func(n neighbour) bool { return slices.Contains(n.numbers(), order.Number) })
}

// rivals returns the tasks that could have placed the order without knowing it.
func (all neighbours) rivals(order Order, h history) neighbours {
	return slices.DeleteFunc(slices.Clone(all), func(n neighbour) bool { return !n.couldHavePlaced(order, h) })
}

// explain reports whether the order, which is one of these, must be one
// neighbour's. Two that both look like its order may be the halves of somebody else's.
func (all neighbours) explain(order Order, among []Order, h history) bool {
	rivals := all.rivals(order, h)
	if len(rivals) != 1 || !rivals[0].explains(order, h) {
		return false
	}
	return !slices.ContainsFunc(among, func(other Order) bool { return other.Number != order.Number && rivals[0].explains(other, h) })
}

func (all neighbours) taskIDs() (ids []string) {
	for _, n := range all {
		ids = append(ids, n.TaskID)
	}
	return ids
}
