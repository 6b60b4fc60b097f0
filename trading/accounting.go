package trading

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

// This file decides whose an order is. It has no clock and does no I/O.
//
// The worker does not look for an order like the intent, since real shops split
// orders, revive drafts and keep other clocks. It asks the opposite: a task has
// no order only when everything new on the account is explained.
//
// Words used here: a marker is the journal's record of one press. Its baseline is
// the order history as it was before that press. A suspect is an order that may be
// the task's, and to adopt one is to record it as the task's.

// inquiry asks which of the account's orders are one task's.
type inquiry struct {
	Entry
	// presses may each have placed an order. Without any, both records say that
	// the task never pressed.
	presses []Marker
}

// inquiryOf takes the gateway's count of the task's releases.
func inquiryOf(e Entry, releases int) inquiry {
	q := inquiry{Entry: e, presses: e.presses()}
	if !e.sawEveryPress(releases) {
		q.presses = append(q.presses, Marker{At: e.CreatedAt, Cleared: true, forgotten: true})
	}
	return q
}

// sawEveryPress reports whether the journal has a marker for each press that was
// released. An own marker that got no permit may have been followed by another machine's.
func (e *Entry) sawEveryPress(releases int) bool {
	for released := range releases {
		if !slices.ContainsFunc(e.Markers, func(m Marker) bool { return m.Releases == released && (!m.own() || !m.GrantedAt.IsZero()) }) {
			return false
		}
	}
	return true
}

// earliestSuspect is the earliest date of a suspect, for a press that has no baseline.
// A press is older than its task if the gateway lost that, and it was submitted again.
func (q inquiry) earliestSuspect() time.Time {
	earliest := q.CreatedAt
	for _, m := range q.presses {
		if m.At.Before(earliest) {
			earliest = m.At
		}
	}
	return earliest.Add(-24 * time.Hour)
}

// since is a time, by the gateway's clock, before which no suspect's task has ended.
func (q inquiry) since() time.Time {
	if slices.ContainsFunc(q.presses, func(m Marker) bool { return m.Before == nil }) {
		return q.earliestSuspect()
	}
	return q.CreatedAt
}

// reachedBy reports whether the history goes back as far as every press needs.
func (q inquiry) reachedBy(h history) bool {
	if len(q.presses) == 0 {
		return h.covers(q.CreatedAt.Add(-clockMargin)) || h.undated()
	}
	return !slices.ContainsFunc(q.presses, func(m Marker) bool {
		if m.Before == nil {
			return !h.covers(q.earliestSuspect())
		}
		return !m.Before.reachedBy(h)
	})
}

// pressesFor returns the presses since which the order's row is new or has changed.
// An order that a person was shown before a release counts only for a later press.
func (q inquiry) pressesFor(order Order, h history) []Marker {
	row := h.row(order.Number)
	return slices.DeleteFunc(slices.Clone(q.presses), func(m Marker) bool {
		if m.Cleared && slices.Contains(q.ClearedOrders, row.Number) {
			return true
		}
		if m.Before == nil {
			return row.before(q.earliestSuspect())
		}
		return m.Before.change(row, h) == ""
	})
}

// unexplained returns the rows of the history that may be the task's, before
// other tasks are considered.
func (q inquiry) unexplained(h history) []Order {
	return slices.DeleteFunc(slices.Clone(h.orders), func(order Order) bool {
		if slices.Contains(q.numbers(), order.Number) {
			return true
		}
		if len(q.presses) > 0 {
			return len(q.pressesFor(order, h)) == 0
		}
		dead := order.State == orderqueue.StateCancelled && !order.StateUnsure
		return dead || order.before(q.CreatedAt.Add(-clockMargin)) || slices.Contains(q.Questioned, order.Number) || !q.mayBeIn(order)
	})
}

// revived reports whether the order has become live since one of the presses. Such
// an order is a suspect even if it is another task's.
func (q inquiry) revived(order Order) bool {
	return slices.ContainsFunc(q.presses, func(m Marker) bool { return m.revived(order) })
}

// vanished returns the suspects that were reported, and that the history no longer
// lists. An order that drops out of the list may still be the task's.
func (q inquiry) vanished(a orderFacts) []string {
	return slices.DeleteFunc(slices.Clone(q.SuspectOrders), func(number string) bool {
		return a.lists(number) || slices.Contains(q.ClearedOrders, number) || a.neighbours.hasOrder(Order{Number: number})
	})
}

// mayBeIn reports whether the order holds, or may hold, one of the task's items.
func (q inquiry) mayBeIn(order Order) bool {
	return mayHold(order.Lines, q.wanted(Marker{})) ||
		slices.ContainsFunc(q.presses, func(m Marker) bool { return mayHold(order.Lines, q.wanted(m)) })
}

// unrelated reports whether the order has neither an item of the task nor the date of a press.
func (q inquiry) unrelated(order Order) bool {
	return !q.mayBeIn(order) && !slices.ContainsFunc(q.presses, func(m Marker) bool { return m.window().mayHold(order) })
}

// orderFacts is all that was found out for one inquiry.
type orderFacts struct {
	history
	// unowned are the unexplained orders that no task is known to have, each with
	// what its own page adds to its row.
	unowned []Order
	// unread names those whose page was needed, and could not be read.
	unread     []string
	neighbours neighbours
}

// suspects returns the orders that may be the task's.
func (q inquiry) suspects(a orderFacts) []Order {
	return slices.DeleteFunc(slices.Clone(a.unowned), func(order Order) bool {
		if len(q.presses) == 0 && !q.mayBeIn(order) {
			return true
		}
		mayBeOurs := slices.ContainsFunc(q.presses, func(m Marker) bool { return m.revived(order) || q.compare(order, m).possible() })
		return !mayBeOurs && a.neighbours.explain(order, a.unowned, a.history)
	})
}

// mismatch says why the order cannot be taken for the work of this press, or is empty.
func (q inquiry) mismatch(order Order, m Marker) string {
	agreement := q.compare(order, m)
	switch {
	case !agreement.possible():
		return strings.Join(agreement.differs, ", and ")
	case m.GrantedAt.IsZero():
		return "no permit is known to have been granted"
	case !agreement.identified:
		return "the site shows too little to tell that it is the task's"
	}
	return m.dateObjection(order, q.CreatedAt, agreement.hasReference)
}

// objection says why a suspect cannot be taken for the task's, or is empty.
func (q inquiry) objection(order Order, a orderFacts) string {
	why := "no known press of this task can have placed it"
	for _, m := range q.pressesFor(order, a.history) {
		if why != "" && !m.forgotten {
			why = q.mismatch(order, m)
		}
	}
	rivals := a.neighbours.rivals(order, a.history)
	switch {
	case why != "":
		return why
	case a.neighbours.hasOrder(order):
		return "another task had it"
	case order.StateUnsure:
		return "its state is not known"
	case !order.live():
		return "it is " + string(order.State)
	case slices.Contains(a.unread, order.Number):
		return "its page could not be read"
	case len(rivals) > 0:
		return "task " + strings.Join(rivals.taskIDs(), " or ") + " could have placed it too"
	}
	return ""
}

// verdict is what the history says about a task that has no order number.
type verdict struct {
	// adopt is the task's order, if it was found.
	adopt *Order
	// none is true when the task surely has no order.
	none bool
	// doubt says why it is neither.
	doubt string
	// suspects are the orders in question, without an adopted one.
	suspects []Order
	// vanished are earlier suspects that the history no longer lists.
	vanished []string
	// complete is true when the history was read far enough to show every suspect.
	complete bool
}

// judge gives the verdict. Whatever is not certain counts as doubt.
func (q inquiry) judge(a orderFacts, settle time.Duration) verdict {
	v := verdict{suspects: q.suspects(a), vanished: q.vanished(a), doubt: q.whyIncomplete(a.history)}
	v.complete = v.doubt == ""
	// An order that holds none of the task's items is no rival to one that agrees in full.
	holders := slices.DeleteFunc(slices.Clone(v.suspects), func(order Order) bool { return !q.mayBeIn(order) })
	switch {
	case len(holders) == 1 && q.objection(holders[0], a) == "" && v.complete:
		v.adopt = &holders[0]
		v.suspects = slices.DeleteFunc(v.suspects, func(order Order) bool { return order.Number == v.adopt.Number })
	case len(v.suspects) > 0:
		v.doubt = q.describeSuspects(v, len(holders), a)
	case !v.complete:
	case len(v.vanished) > 0:
		v.doubt = "the history no longer lists " + strings.Join(v.vanished, ", ") + ", which may be the task's"
	case q.acceptedPress():
		v.doubt = "the site showed that it took the order, but the history shows nothing new"
	case !q.settled(a.readAt, settle):
		v.doubt = fmt.Sprintf("the history shows no order yet, but may lag by %s after the press", settle)
	default:
		v.none = true
	}
	return v
}

// whyIncomplete says why the history may lack a suspect, or is empty.
func (q inquiry) whyIncomplete(h history) string {
	switch {
	case h.err != nil:
		return "the order history could not be read: " + h.err.Error()
	case !q.reachedBy(h) && h.pages == maxHistoryPages:
		return fmt.Sprintf("the order history was cut off after %d pages, so the worker cannot account for this task again. "+
			"If the site has no order for it, abandon it and submit a new one", maxHistoryPages)
	case !q.reachedBy(h):
		return "the order history was cut off before it reached the orders from before the press"
	case len(q.lostBaselines(h)) > 0:
		return "the order history shows none of the orders that stood in it before the press"
	}
	return ""
}

// lostBaselines names, by its oldest order, each baseline of which the history shows
// nothing. Old orders leave a history in time, so one does not count once a person
// has been told that, and has sent the task on.
func (q inquiry) lostBaselines(h history) (oldest []string) {
	for i, m := range q.presses {
		if m.Before == nil || m.Before.recognizes(h) {
			continue
		}
		sentOn := q.Working || i < len(q.presses)-1
		if !sentOn || !slices.Contains(q.Questioned, m.Before.oldest()) {
			oldest = append(oldest, m.Before.oldest())
		}
	}
	return oldest
}

// acceptedPress reports whether the shop showed "done" for a press that no person has decided on.
func (e *Entry) acceptedPress() bool {
	return slices.ContainsFunc(e.Markers, func(m Marker) bool { return m.accepted() && !m.Cleared })
}

// settled reports whether the history has had time to list the presses, by this
// worker's own clock. It leaves another machine's to the person who released it.
func (e *Entry) settled(now time.Time, settle time.Duration) bool {
	return !slices.ContainsFunc(e.presses(), func(m Marker) bool {
		if !m.own() {
			return !m.Cleared && now.Before(m.LearnedAt.Add(settle))
		}
		return m.ClosedAt.IsZero() || now.Before(m.ClosedAt.Add(settle))
	})
}

// duplicates returns the further live orders that a task with an order has placed.
func (q inquiry) duplicates(a orderFacts) []Order {
	return slices.DeleteFunc(q.suspects(a), func(order Order) bool { return !q.isDuplicate(order, a) })
}

// isDuplicate is false for an order that may be a part of another task's order.
// If this task took it, the other could report that it has none.
func (q inquiry) isDuplicate(order Order, a orderFacts) bool {
	if (order.PlacedAt.IsZero() || order.DateOnly) && q.whyIncomplete(a.history) != "" {
		return false // neither its date nor its place in the list shows that it is new
	}
	return q.objection(order, a) == "" && !slices.ContainsFunc(a.neighbours, func(n neighbour) bool { return n.awaits(order, a.history) })
}

// possibleExtraOrders returns the other orders that may stand, and may be the work of the task's
// presses. Those that a person cleared are among them, as that may have been wrong.
// The scan for orphans sees no order from before scanFrom.
func (q inquiry) possibleExtraOrders(a orderFacts, scanFrom time.Time) []Order {
	strays := slices.DeleteFunc(q.suspects(a), func(order Order) bool {
		// By a clock that is behind, an order can seem older than the journal.
		scanMisses := order.PlacedAt.IsZero() || order.before(scanFrom) && !predates(order, q.byShopClock(scanFrom, a.history))
		leftToScan := !q.mayBeIn(order) && q.whySuspect(order, a.history) == isNew && !scanMisses
		// Two tasks that have ended would leave it to each other.
		leftToRival := slices.ContainsFunc(a.neighbours.rivals(order, a.history), func(n neighbour) bool { return n.seeksOrder() || !scanMisses })
		return leftToScan || leftToRival || q.isDuplicate(order, a)
	})
	for _, number := range q.ClearedOrders {
		if a.lists(number) && !slices.Contains(q.numbers(), number) && !a.neighbours.hasOrder(a.row(number)) {
			strays = append(strays, a.row(number))
		}
	}
	return slices.DeleteFunc(strays, func(order Order) bool { return !order.live() && !order.StateUnsure })
}

// byShopClock returns the earliest date that the shop can give to an order from the
// time t, before the presses. It counts back from the date of the task's own order.
func (q inquiry) byShopClock(t time.Time, h history) time.Time {
	var back time.Duration
	for _, m := range q.presses {
		back = max(back, later(m.At, m.ClosedAt).Sub(t))
	}
	return h.row(q.SiteOrderID).PlacedAt.Add(-back)
}

func orderNumbers(orders []Order) []string {
	numbers := []string{}
	for _, order := range orders {
		numbers = append(numbers, order.Number)
	}
	return numbers
}
