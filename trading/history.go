package trading

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/orderonce/orderonce/evidence"
)

// maxHistoryPages bounds one walk through the history.
const maxHistoryPages = 40

// history is the newest part of the account's order history.
type history struct {
	// readAt is when the reading began.
	readAt time.Time
	// orders run from the newest, and position gives each one's index by its number.
	orders   []Order
	position map[string]int
	// pageOf gives, by order number, the page that listed it.
	pageOf    map[string]evidence.Page
	firstPage evidence.Page
	pages     int
	// complete is true when the site showed that no older order exists.
	complete bool
	// err is what stopped the reading early.
	err error
}

// add takes in the next page, and reports whether it had any further order.
func (h *history) add(page OrderPage) bool {
	if h.position == nil {
		h.position, h.pageOf = map[string]int{}, map[string]evidence.Page{}
	}
	before := len(h.orders)
	for _, order := range page.Orders {
		if !h.lists(order.Number) { // a new order pushes an old one onto the next page
			h.position[order.Number], h.pageOf[order.Number] = len(h.orders), page.Page
			h.orders = append(h.orders, order)
		}
	}
	h.pages++
	h.complete = page.Last
	return len(h.orders) > before
}

func (h history) lists(number string) bool {
	_, ok := h.position[number]
	return ok
}

// row returns the order as the list shows it, or a zero one.
func (h history) row(number string) Order {
	if !h.lists(number) {
		return Order{}
	}
	return h.orders[h.position[number]]
}

// covers reports whether every listed order since the given time was read.
func (h history) covers(since time.Time) bool {
	return h.complete || len(h.orders) > 0 && h.orders[len(h.orders)-1].before(since)
}

// undated is true when no row has a date, so that reading on to a time is no use.
func (h history) undated() bool {
	return len(h.orders) > 0 && !slices.ContainsFunc(h.orders, func(o Order) bool { return !o.PlacedAt.IsZero() })
}

// direction is above 0 if the dates show the newest order first, below 0 if they
// show the oldest first, and 0 if they do not tell.
func (h history) direction() int {
	var first, last time.Time
	for _, order := range h.orders {
		if !order.PlacedAt.IsZero() {
			first, last = cmp.Or(first, order.PlacedAt), order.PlacedAt
		}
	}
	return first.Compare(last)
}

// history reads pages until enough says so, or none is left.
//
// A shop that lists the oldest order first, against its contract, would hide each
// new order on its last page. So such a list is read to its end, and reversed.
func (r *shopReader) history(ctx context.Context, p purpose, enough func(history) bool) history {
	h := history{readAt: r.now()}
	for h.pages < maxHistoryPages {
		page, err := r.page(ctx, p, h.pages+1)
		if h.pages == 0 {
			h.firstPage = page.Page
		}
		if err != nil {
			h.err = err
			break
		}
		if !h.add(page) || h.complete {
			break
		}
		// One order, or orders that share their date, say nothing about the direction.
		unclear := h.direction() == 0 && (!h.undated() || len(h.orders) == 1) && h.pages < 3
		if h.direction() >= 0 && !unclear && enough(h) {
			break
		}
	}
	if h.direction() < 0 {
		h.reverse()
	}
	return h
}

func (h *history) reverse() {
	if !h.complete {
		h.err = cmp.Or(h.err, fmt.Errorf("%w: the history lists its oldest order first, and its end was not reached", ErrNotUnderstood))
	}
	slices.Reverse(h.orders)
	for i, order := range h.orders {
		h.position[order.Number] = i
	}
}

func (r *shopReader) historySince(ctx context.Context, p purpose, since time.Time) history {
	return r.history(ctx, p, func(h history) bool { return h.covers(since) || h.undated() })
}
