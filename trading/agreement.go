package trading

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/orderonce/orderonce/internal/amount"
)

// This file compares one order with one press. It has no clock and does no I/O.

const (
	// dateSlack is how far the shop's clock may be from ours before a date counts against an order.
	dateSlack = 15 * time.Minute
	// clockMargin allows for the clocks of two of our own machines.
	clockMargin = 5 * time.Minute
	// shownTimeUnit allows for a site that shows times to the minute.
	shownTimeUnit = time.Minute
)

// window is a span of time. A zero end means that it is still open.
type window struct{ from, to time.Time }

// mayHold is true for an order that has no date.
func (w window) mayHold(order Order) bool {
	return !order.before(w.from) && (w.to.IsZero() || !order.PlacedAt.After(w.to))
}

// window is when the marker's press can have placed an order. It holds by the
// worker's clock and by the gateway's, as either may be wrong.
func (m Marker) window() window {
	w := window{from: cmp.Or(m.GrantedAt, m.At).Add(-clockMargin)}
	if m.Before != nil && m.Before.At.Add(-dateSlack).Before(w.from) {
		w.from = m.Before.At.Add(-dateSlack)
	}
	if !m.ClosedAt.IsZero() {
		byGateway := cmp.Or(m.GrantedAt, m.At).Add(max(m.ClosedAt.Sub(m.At), 0))
		w.to = later(m.ClosedAt, byGateway).Add(dateSlack)
	}
	return w
}

// dateObjection says why the order's date forbids taking it for the work of this press, or
// is empty. It never says that the order is somebody else's.
func (m Marker) dateObjection(order Order, createdAt time.Time, hasReference bool) string {
	w := m.window()
	// After a crash the page counts as open until the restart, but a worker's press follows its permit at once.
	if end := later(m.At, m.GrantedAt).Add(2 * dateSlack); !m.ForPerson && (w.to.IsZero() || end.Before(w.to)) {
		w.to = end
	}
	if m.Before == nil && !m.Baseline {
		w.from = m.GrantedAt.Add(-shownTimeUnit) // only its date tells an older order apart
	}
	// An order from before the task may have been listed only after the baseline.
	olderThanTask := !hasReference && predates(order, createdAt) && (m.Before == nil || predates(order, m.Before.At))
	switch {
	case m.Before == nil && order.PlacedAt.IsZero():
		return "it has no date, and there is no list of the orders from before the press"
	case m.wasLiveBefore(order.Number):
		return "it was listed before the press"
	case order.before(w.from) || olderThanTask:
		return "it is dated before the press"
	case !w.mayHold(order):
		return "it is dated long after the press"
	}
	return ""
}

// predates reports whether the order is older than t, however the site rounds its
// times. It allows nothing for clocks that disagree, as that costs only a doubt.
func predates(order Order, t time.Time) bool {
	unit := time.Second
	if order.PlacedAt.Equal(order.PlacedAt.Truncate(shownTimeUnit)) {
		unit = shownTimeUnit
	}
	return order.before(t.Truncate(unit))
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// agreement is how an order's content compares with what a press was for.
type agreement struct {
	// agrees and differs are for people. What the shop does not show is in neither.
	agrees, differs []string
	// identified is true when the order has the task's reference, its lines by
	// name, or exactly the guarded total.
	identified, hasReference bool
}

func (a agreement) possible() bool { return len(a.differs) == 0 }

var anyReference = regexp.MustCompile(referencePrefix + `[0-9a-f]{12}`)

func (e *Entry) compare(order Order, m Marker) (a agreement) {
	references := anyReference.FindAllString(order.Note, -1)
	switch {
	case slices.Contains(references, referenceOf(e.TaskID)):
		a.agrees, a.identified, a.hasReference = append(a.agrees, "it has the task's reference"), true, true
	case len(references) > 0:
		a.differs = append(a.differs, "it has another task's reference")
	}

	wanted := e.wanted(m)
	switch {
	case len(order.Lines) == 0:
	case pairUp(order.Lines, wanted, fitsByName):
		a.agrees, a.identified = append(a.agrees, "its lines are the task's"), true
	case !e.Intent.blank() && !pairUp(order.Lines, wanted, fits):
		a.differs = append(a.differs, fmt.Sprintf("its lines differ: it has %s, and the task wanted %s", describe(order.Lines...), describe(wanted...)))
	}

	// Another machine may not have reported its total, but it kept to the limit.
	most := cmp.Or(m.total(), e.Intent.Limit())
	switch {
	case order.Total.IsZero() || most.IsZero():
	case order.Total == m.total():
		a.agrees = append(a.agrees, "its total is the one that was checked, "+amount.Show(most))
		a.identified = a.identified || !namesUnknownItem(order.Lines, wanted)
	case order.Total.Currency != most.Currency || order.Total.Minor > most.Minor:
		a.differs = append(a.differs, fmt.Sprintf("its total is %s, and the task allowed %s", amount.Show(order.Total), amount.Show(most)))
	default:
		a.agrees = append(a.agrees, fmt.Sprintf("its total of %s is within %s", amount.Show(order.Total), amount.Show(most)))
	}
	return a
}

// wanted returns the lines that the press was for.
func (e *Entry) wanted(m Marker) []Line {
	if len(m.Lines) > 0 {
		return m.Lines
	}
	lines := e.Intent.lines()
	lines[0].Title = e.Title
	return lines
}
