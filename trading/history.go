package trading

import (
	"context"
	"time"

	"github.com/orderonce/orderonce/evidence"
)

// mostPages bounds one walk through the history.
const mostPages = 40

// history is the newest part of the account's order history.
type history struct {
	// readAt is when the reading began.
	readAt time.Time
	orders []Order
	// pageOf gives, by order number, the page that listed it.
	pageOf map[string]evidence.Page
	first  evidence.Page
	// whole is true when the site showed that no older order exists.
	whole bool
	// err is what stopped the reading early.
	err error
}

// covers reports whether every listed order since the given time was read.
func (h history) covers(since time.Time) bool {
	return h.whole || len(h.orders) > 0 && h.orders[len(h.orders)-1].PlacedAt.Before(since)
}

func (h history) lists(number string) bool {
	_, ok := h.pageOf[number]
	return ok
}

// history reads pages until enough says so, or none is left.
func (r *shopReader) history(ctx context.Context, p purpose, enough func(history) bool) history {
	h := history{readAt: r.now(), pageOf: map[string]evidence.Page{}}
	for number := 1; number <= mostPages; number++ {
		page, err := r.page(ctx, p, number)
		if number == 1 {
			h.first = page.Page
		}
		if err != nil {
			h.err = err
			break
		}
		before := len(h.orders)
		for _, order := range page.Orders {
			if !h.lists(order.Number) { // a new order pushes an old one onto the next page
				h.orders, h.pageOf[order.Number] = append(h.orders, order), page.Page
			}
		}
		h.whole = page.Last
		if h.whole || len(h.orders) == before || enough(h) {
			break
		}
	}
	return h
}

func (r *shopReader) historySince(ctx context.Context, p purpose, since time.Time) history {
	return r.history(ctx, p, func(h history) bool { return h.covers(since) })
}
