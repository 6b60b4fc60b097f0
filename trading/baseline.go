package trading

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

// baselineSize bounds a baseline, as some shops list all their orders on one page.
const baselineSize = 200

// Baseline is the newest part of the order history, as it was before a press.
// An order that is new or has changed since may come from that press. A [Journal]
// stores it as a part of a [Marker], and need not look inside.
type Baseline struct {
	// At is when the reading began, by the worker's clock.
	At time.Time `json:"at"`
	// Orders run from the newest.
	Orders []BaselineOrder `json:"orders,omitzero"`
	// Complete is true when the account had no other order.
	Complete bool `json:"whole,omitzero"`
}

// BaselineOrder is one row of a [Baseline]. A zero field was not shown.
type BaselineOrder struct {
	Number string `json:"number"`
	// Live is true when the order surely stood: it was no draft, and not cancelled.
	Live bool `json:"live,omitzero"`
	// StateLabel names the state of an order that is not Live.
	StateLabel string           `json:"state,omitzero"`
	Total      orderqueue.Money `json:"total,omitzero"`
	// LinesDigest is a digest of the order's lines.
	LinesDigest string `json:"lines,omitzero"`
}

// baselineOf returns nil for an empty page that may not be the end of the history.
func baselineOf(h history) *Baseline {
	if len(h.orders) == 0 && !h.complete {
		return nil
	}
	b := &Baseline{At: h.readAt, Complete: h.complete && len(h.orders) <= baselineSize}
	for _, order := range h.orders[:min(len(h.orders), baselineSize)] {
		b.Orders = append(b.Orders, rowOf(order))
	}
	return b
}

func rowOf(order Order) BaselineOrder {
	row := BaselineOrder{Number: order.Number, Live: order.live(), Total: order.Total}
	switch {
	case order.StateUnsure:
		row.StateLabel = "unknown " + order.StateLabel
	case !row.Live:
		row.StateLabel = string(order.State)
	}
	if len(order.Lines) > 0 {
		var lines []string
		for _, line := range order.Lines {
			line.Title = foldText(line.Title)
			lines = append(lines, describe(line))
		}
		slices.Sort(lines)
		digest := sha256.Sum256([]byte(strings.Join(lines, "\n")))
		row.LinesDigest = hex.EncodeToString(digest[:8])
	}
	return row
}

func (b *Baseline) row(number string) (BaselineOrder, bool) {
	i := slices.IndexFunc(b.Orders, func(row BaselineOrder) bool { return row.Number == number })
	if i < 0 {
		return BaselineOrder{}, false
	}
	return b.Orders[i], true
}

const isNew = "is new"

// change says how an order of the history differs from the baseline, or is empty.
// It goes by the order's place in the list, and never by its date.
func (b *Baseline) change(order Order, h history) string {
	before, listed := b.row(order.Number)
	now := rowOf(order)
	switch {
	case !listed && b.reachedBy(h) && h.position[order.Number] >= b.endIn(h):
		return ""
	case !listed:
		return isNew
	case !before.Live && now.Live:
		return "has come alive"
	case !before.Live && order.StateUnsure && now.StateLabel != before.StateLabel:
		return "may have come alive"
	case differ(before.LinesDigest, now.LinesDigest):
		return "has other lines than before"
	case differ(before.Total, now.Total):
		return "has another total than before"
	}
	return ""
}

// endIn returns the index in the history from which the orders are older than the
// baseline. Any of its rows may have left the list, as a draft does that the shop deletes.
func (b *Baseline) endIn(h history) (end int) {
	if b.Complete || !b.recognizes(h) {
		return len(h.orders)
	}
	for _, row := range b.Orders {
		if h.lists(row.Number) {
			end = max(end, h.position[row.Number]+1)
		}
	}
	return end
}

func (b *Baseline) oldest() string {
	if len(b.Orders) == 0 {
		return ""
	}
	return b.Orders[len(b.Orders)-1].Number
}

// reachedBy reports whether the history runs through all that is left of the baseline.
// If its oldest order has gone, as many orders again must follow those that are left.
func (b *Baseline) reachedBy(h history) bool {
	return h.complete || !b.Complete && (h.lists(b.oldest()) || len(h.orders)-b.endIn(h) >= len(b.Orders))
}

// recognizes reports whether the history is still the same list. A shop can show
// another account's, or an empty one, when something is wrong. A draft can move up
// the list, so it alone does not show where the older orders begin.
func (b *Baseline) recognizes(h history) bool {
	return len(b.Orders) == 0 || slices.ContainsFunc(b.Orders, func(row BaselineOrder) bool {
		return h.lists(row.Number) && (row.Live || b.Complete || row.Number == b.oldest())
	})
}

// wasLiveBefore reports whether the order was live before the marker's press.
func (m Marker) wasLiveBefore(number string) bool {
	if m.Before == nil {
		return slices.Contains(m.Listed, number)
	}
	row, _ := m.Before.row(number)
	return row.Live
}

// revived reports whether the order was not live before the marker's press, and may be live now.
func (m Marker) revived(order Order) bool {
	if m.Before == nil {
		return false
	}
	before, listed := m.Before.row(order.Number)
	return listed && !before.Live && (order.live() || order.StateUnsure && rowOf(order).StateLabel != before.StateLabel)
}
