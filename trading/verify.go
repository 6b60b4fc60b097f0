package trading

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

// This file decides whose an order is. It has no clock and does no I/O.

const (
	// margin widens a window, for clocks that disagree.
	margin = 5 * time.Minute
	// roughly allows for a site that shows times to the minute.
	roughly = time.Minute
)

// window is a span of time. A zero end means that it is still open.
type window struct{ from, to time.Time }

func (w window) holds(t time.Time) bool {
	return !t.Before(w.from) && (w.to.IsZero() || !t.After(w.to))
}

func widened(from, to time.Time) window {
	if !to.IsZero() {
		to = to.Add(margin)
	}
	return window{from.Add(-margin), to}
}

// window is when the marker's press can have placed an order. The gateway's
// clock is trusted over the worker's, whose machine may have slept.
func (m Marker) window() window {
	from, to := cmp.Or(m.GrantedAt, m.At), m.ClosedAt
	if byGateway := from.Add(max(to.Sub(m.At), 0)); !to.IsZero() && byGateway.After(to) {
		to = byGateway
	}
	return widened(from, to)
}

// fit says how well an order matches an intent.
type fit int

const (
	noFit fit = iota
	// looseFit may be the task's order, but is never taken for it: it has other
	// items too, or the site does not say what it holds.
	looseFit
	exactFit
)

// fitOf compares item, variant and quantity, as far as the site shows them.
func fitOf(order Order, intent Intent, title string) fit {
	if len(order.Lines) == 0 || len(intent.Items) > 0 {
		return looseFit
	}
	for _, line := range order.Lines {
		if differ(line.ItemURL, intent.ItemURL) || differ(line.VariantID, intent.VariantID) || differ(line.Quantity, intent.Quantity) {
			continue
		}
		named := line.ItemURL != "" || title != "" && line.Title == title
		if len(order.Lines) == 1 && named {
			return exactFit
		}
		return looseFit
	}
	return noFit
}

// neighbour is another task of the account.
type neighbour struct {
	taskID  string
	intent  Intent
	numbers []string
	// unaccounted is when it may have placed an order whose number nobody has.
	unaccounted []window
	active      bool
}

// neighbourOf joins the journal's entry, which may be blank, and the gateway's
// task, which may be nil.
func neighbourOf(e Entry, task *orderqueue.Task) neighbour {
	n := neighbour{taskID: e.TaskID, intent: e.Intent, active: e.Working}
	if task != nil {
		e.learn(task)
		n.active = n.active || task.Status.Active()
		if !e.sawEveryPress(task.Releases) {
			n.unaccounted = append(n.unaccounted, widened(task.CreatedAt, cmp.Or(e.OrderedAt, pagesClosedBy(task))))
		}
	}
	n.numbers = e.numbers()
	// One order accounts for one press.
	if presses := e.presses(); !e.hasOrder() || len(presses)+len(n.unaccounted) > 1 {
		for _, m := range presses {
			n.unaccounted = append(n.unaccounted, m.window())
		}
	}
	return n
}

// sawEveryPress reports whether the journal has a marker for each press that was
// released. The gateway forgets when those were. An own marker that got no permit
// may have been followed by another machine's.
func (e *Entry) sawEveryPress(releases int) bool {
	for released := range releases {
		if !slices.ContainsFunc(e.Markers, func(m Marker) bool { return m.Releases == released && (!m.own() || !m.GrantedAt.IsZero()) }) {
			return false
		}
	}
	return true
}

// owned reports whether some task has the order.
func owned(order Order, neighbours []neighbour) bool {
	return slices.ContainsFunc(neighbours, func(n neighbour) bool { return slices.Contains(n.numbers, order.Number) })
}

// rivals returns the tasks that could have placed the order without knowing it.
func rivals(order Order, neighbours []neighbour) []neighbour {
	var found []neighbour
	for _, n := range neighbours {
		inTime := slices.ContainsFunc(n.unaccounted, func(w window) bool { return w.holds(order.PlacedAt) })
		if inTime && fitOf(order, n.intent, "") != noFit {
			found = append(found, n)
		}
	}
	return found
}

func taskIDs(neighbours []neighbour) []string {
	var ids []string
	for _, n := range neighbours {
		ids = append(ids, n.taskID)
	}
	return ids
}

func orderNumbers(orders []Order) []string {
	var numbers []string
	for _, order := range orders {
		numbers = append(numbers, order.Number)
	}
	return numbers
}

// inquiry asks which of the account's orders are one task's.
type inquiry struct {
	Entry
	// sinceCreation also searches outside the windows of the known presses.
	sinceCreation bool
}

// since is how far back the history must be read.
func (q inquiry) since() time.Time {
	var since time.Time
	if q.sinceCreation {
		since = q.CreatedAt.Add(-margin)
	}
	for _, m := range q.presses() {
		if from := m.window().from; since.IsZero() || from.Before(since) {
			since = from
		}
	}
	return since
}

// pressesFor returns the presses that could have placed the order.
func (q inquiry) pressesFor(order Order) []Marker {
	return slices.DeleteFunc(q.presses(), func(m Marker) bool {
		return !m.window().holds(order.PlacedAt) || slices.Contains(m.Listed, order.Number)
	})
}

// matches returns the orders that may be the task's, and that no task is known to have.
func (q inquiry) matches(h history, neighbours []neighbour) []Order {
	var matches []Order
	for _, order := range h.orders {
		if fitOf(order, q.Intent, q.Title) == noFit || slices.Contains(q.numbers(), order.Number) {
			continue
		}
		byPress := len(q.pressesFor(order)) > 0
		otherwise := q.sinceCreation && widened(q.CreatedAt, time.Time{}).holds(order.PlacedAt) &&
			order.State != orderqueue.StateCancelled && !slices.Contains(q.Questioned, order.Number)
		if (byPress || otherwise) && !owned(order, neighbours) {
			matches = append(matches, order)
		}
	}
	return matches
}

// objection says why a match cannot be taken for the task's, or is empty.
func (q inquiry) objection(order Order, neighbours []neighbour) string {
	presses := q.pressesFor(order)
	// Without a list from before the press, only its date tells an older order apart.
	dated := slices.ContainsFunc(presses, func(m Marker) bool {
		earliest := q.CreatedAt
		if !m.Baseline {
			earliest = cmp.Or(m.GrantedAt, q.CreatedAt)
		}
		return !order.PlacedAt.Before(earliest.Add(-roughly))
	})
	others := rivals(order, neighbours)
	switch {
	case len(presses) == 0 || slices.Contains(q.Questioned, order.Number):
		return "no known press of this task can have placed it"
	case !dated || predates(order, q.CreatedAt):
		return "it is dated before the press"
	case fitOf(order, q.Intent, q.Title) != exactFit:
		return "the site does not show it as an order of this item alone"
	case len(others) > 0:
		return "task " + strings.Join(taskIDs(others), " or ") + " could have placed it too"
	}
	return ""
}

// predates reports whether the order is older than t, however the site rounds its
// times. It allows nothing for clocks that disagree, as that costs only a doubt.
func predates(order Order, t time.Time) bool {
	unit := time.Second
	if order.PlacedAt.Equal(order.PlacedAt.Truncate(roughly)) {
		unit = roughly
	}
	return order.PlacedAt.Before(t.Truncate(unit))
}

// verdict is what the history says about a task that has no order number.
type verdict struct {
	// adopt is the task's order, if it was found.
	adopt *Order
	// none is true when the task surely has no order.
	none bool
	// doubt says why it is neither, and matches has the orders in question.
	doubt   string
	matches []Order
}

// verify never guesses: whatever is not certain is doubt.
func verify(q inquiry, h history, neighbours []neighbour, settle time.Duration) verdict {
	matches := q.matches(h, neighbours)
	switch {
	case len(matches) > 1:
		return verdict{matches: matches, doubt: "several orders match: " + strings.Join(orderNumbers(matches), ", ")}
	case len(matches) == 1:
		if why := q.objection(matches[0], neighbours); why != "" {
			return verdict{matches: matches, doubt: fmt.Sprintf("order %s matches, but %s", matches[0].Number, why)}
		}
		return verdict{adopt: &matches[0]}
	case h.err != nil:
		return verdict{doubt: "the order history could not be read: " + h.err.Error()}
	case !h.covers(q.since()):
		return verdict{doubt: "the order history was cut off before " + stamp(q.since())}
	case !q.settled(h.readAt, settle):
		return verdict{doubt: fmt.Sprintf("the history shows no order yet, but may lag by %s after the press", settle)}
	}
	return verdict{none: true}
}

// settled reports whether the history has had time to list the worker's own presses.
func (e *Entry) settled(now time.Time, settle time.Duration) bool {
	return !slices.ContainsFunc(e.presses(), func(m Marker) bool {
		return m.own() && (m.ClosedAt.IsZero() || now.Before(m.ClosedAt.Add(settle)))
	})
}

// duplicates returns the further live orders that a task with an order has placed.
func duplicates(q inquiry, h history, neighbours []neighbour) []Order {
	return slices.DeleteFunc(q.matches(h, neighbours), func(order Order) bool {
		return order.State == orderqueue.StateCancelled || q.objection(order, neighbours) != ""
	})
}
