package browser

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/orderonce/orderonce/trading"
)

// nextLinkLife is how long a page's link to the next is trusted.
const nextLinkLife = time.Minute

// Orders reads a page of the history, newest first whichever way the shop lists
// it. It opens no order's own page.
func (s *Site) Orders(ctx context.Context, page int) (trading.OrderPage, error) {
	var result trading.OrderPage
	if s.profile == nil || s.profile.history == nil {
		return result, fmt.Errorf("%w: the site profile has no history", trading.ErrNotImplemented)
	}
	if page < 1 {
		return result, fmt.Errorf("page %d of the history: pages count from 1", page)
	}
	err := s.read(ctx, func(ctx context.Context, t *tab) error {
		listed, err := s.history.read(ctx, t, page)
		for _, order := range listed.orders {
			result.Orders = append(result.Orders, order.Order)
		}
		result.Last, result.Page = listed.last, t.snapshot(ctx)
		return err
	})
	return result, err
}

// listing is a page of orders.
type listing struct {
	orders []shownOrder
	last   bool
}

// historyReader reads the history page by page. Its caller holds Site.inUse.
type historyReader struct {
	// finalPage is the number that the shop's last page had, for a shop that lists the oldest order first.
	finalPage int

	// The other fields say where walkTo left the window. page is 0 if the window has been
	// used since.
	page     int
	atEnd    bool
	seen     map[string]bool
	window   *tab
	leftAt   time.Time
	leftRead int64
}

// read returns a page of the history as if the shop listed the newest order first.
func (h *historyReader) read(ctx context.Context, t *tab, page int) (listed listing, err error) {
	history := t.site.profile.history
	switch {
	case history.paging == byNumber && history.sort == oldestFirst:
		return h.fromTheEnd(ctx, t, page)
	case history.paging == byNumber && history.sort == newestFirst:
		listed, err = t.loadHistory(ctx, page)
	case history.paging == byLink && history.sort == newestFirst:
		listed, err = h.walkTo(ctx, t, page)
	case page == 1:
		return h.readAllPages(ctx, t)
	default:
		return listing{last: true}, nil
	}
	if err == nil {
		err = history.checkDirection(listed.orders)
	}
	if err != nil {
		return listing{}, err
	}
	return listed, nil
}

// checkDirection returns an error if the orders, which should now be newest first, are
// oldest first. That means that the profile's sort is wrong.
func (h *historyPages) checkDirection(orders []shownOrder) error {
	if h.sort == unsorted || !isOldestFirst(orders) {
		return nil
	}
	if h.sort == oldestFirst {
		return fmt.Errorf("%w: %s says sort: oldest_first, and the shop lists the newest order first", trading.ErrNotUnderstood, h.at)
	}
	return fmt.Errorf("%w: the shop does not list the newest order first; say sort: oldest_first in %s", trading.ErrNotUnderstood, h.at)
}

// isOldestFirst reports whether the orders are listed oldest first. If the dates cannot
// tell and have no time of day, order numbers that rise in small steps count as oldest
// first.
func isOldestFirst(orders []shownOrder) bool {
	const smallStep = 100
	dated := slices.DeleteFunc(slices.Clone(orders), func(o shownOrder) bool { return o.PlacedAt.IsZero() })
	if !slices.IsSortedFunc(dated, func(a, b shownOrder) int { return a.PlacedAt.Compare(b.PlacedAt) }) {
		return false
	}
	if len(dated) > 0 && !dated[0].PlacedAt.Equal(dated[len(dated)-1].PlacedAt) {
		return true
	}
	if len(orders) < 2 || len(dated) > 0 && !dated[0].DateOnly {
		return false
	}
	for i, order := range orders[1:] {
		before, errBefore := strconv.ParseInt(orders[i].Number, 10, 64)
		number, err := strconv.ParseInt(order.Number, 10, 64)
		if errBefore != nil || err != nil || number <= before || number-before > smallStep {
			return false
		}
	}
	return true
}

// readAllPages reads all pages into one list, so that the orders can be sorted by date.
func (h *historyReader) readAllPages(ctx context.Context, t *tab) (listing, error) {
	var all listing
	for page := 1; !all.last; page++ {
		listed, err := h.walkTo(ctx, t, page)
		if err != nil {
			return listing{}, err
		}
		all = listing{append(all.orders, listed.orders...), listed.last}
	}
	sort := t.site.profile.history.sort
	if sort != newestFirst {
		slices.Reverse(all.orders)
	}
	var dated, undated []shownOrder
	for _, order := range all.orders {
		if order.PlacedAt.IsZero() {
			undated = append(undated, order)
		} else {
			dated = append(dated, order)
		}
	}
	if sort == unsorted {
		// Among orders of one day, the higher number is the best guess at the newer.
		slices.SortFunc(dated, func(a, b shownOrder) int { return cmp.Or(len(b.Number)-len(a.Number), cmp.Compare(b.Number, a.Number)) })
	}
	// An order with no date may be the newest.
	if undated == nil || sort == unsorted {
		slices.SortStableFunc(dated, func(a, b shownOrder) int { return b.PlacedAt.Compare(a.PlacedAt) })
		all.orders = slices.Concat(undated, dated)
	}
	if err := t.site.profile.history.checkDirection(all.orders); err != nil {
		return listing{}, err
	}
	return all, nil
}

// fromTheEnd counts pages back from the shop's last. New orders only ever add to that end.
func (h *historyReader) fromTheEnd(ctx context.Context, t *tab, page int) (listed listing, err error) {
	if page == 1 || h.finalPage == 0 {
		listed, err = h.findFinalPage(ctx, t)
	}
	number := h.finalPage - page + 1
	switch {
	case err != nil:
		return listing{}, err
	case number < 1:
		return listing{last: true}, nil
	case page > 1:
		listed, err = t.loadHistory(ctx, number)
	}
	if err == nil {
		slices.Reverse(listed.orders)
		err = t.site.profile.history.checkDirection(listed.orders)
	}
	if err != nil {
		return listing{}, err
	}
	return listing{listed.orders, number == 1}, nil
}

func (h *historyReader) findFinalPage(ctx context.Context, t *tab) (listing, error) {
	h.finalPage = max(h.finalPage, 1)
	listed, err := t.loadHistory(ctx, h.finalPage)
	if err == nil && len(listed.orders) == 0 && h.finalPage > 1 {
		h.finalPage = 1 // the list has shrunk
		listed, err = t.loadHistory(ctx, 1)
	}
	for err == nil && !listed.last {
		next, err := t.loadHistory(ctx, h.finalPage+1)
		switch {
		case err != nil:
			return listing{}, err
		case len(next.orders) == 0:
			return listed, nil
		case next.orders[0].Number == listed.orders[0].Number:
			return listing{}, t.site.profile.history.errRepeats(h.finalPage)
		}
		listed = next
		h.finalPage++
	}
	return listed, err
}

// errRepeats is for a shop that answers with the same page whatever number is asked for.
func (h *historyPages) errRepeats(page int) error {
	return fmt.Errorf("%w: pages %d and %d of %s are the same; check its url, or give last", trading.ErrNotUnderstood, page, page+1, h.at)
}

// walkTo goes to a page through the "next" links. It continues from the page that the
// window shows if it can, and otherwise starts at the first page.
func (h *historyReader) walkTo(ctx context.Context, t *tab, page int) (listed listing, err error) {
	reads := t.site.reads.Load()
	if h.window != t || reads > h.leftRead+1 || time.Since(h.leftAt) > nextLinkLife || page <= h.page {
		h.page = 0
	}
	for h.page < page {
		switch {
		case h.page == 0:
			h.seen = map[string]bool{}
			listed, err = t.loadHistory(ctx, 1)
		case h.atEnd:
			return listing{last: true}, nil
		default:
			listed, err = t.nextHistoryPage(ctx, h.page+1, h.seen)
		}
		if err != nil {
			h.page = 0
			return listing{}, err
		}
		for _, order := range listed.orders {
			h.seen[order.Number] = true
		}
		h.page, h.atEnd, h.window, h.leftAt, h.leftRead = h.page+1, listed.last, t, time.Now(), reads
	}
	return listed, nil
}
