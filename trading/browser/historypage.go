package browser

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/orderonce/orderonce/internal/wait"
)

func (t *tab) loadHistory(ctx context.Context, page int) (listing, error) {
	if err := t.follow(ctx, t.site.profile.history.with("{page}", strconv.Itoa(page)), routeChecks{}); err != nil {
		return listing{}, err
	}
	return t.readHistory(ctx, nil)
}

// nextHistoryPage goes from the page that the window shows to the next, which has this number.
func (t *tab) nextHistoryPage(ctx context.Context, page int, seen map[string]bool) (_ listing, err error) {
	history := t.site.profile.history
	if history.paging == byLink {
		err = t.await(ctx, func(view) error { return t.clickNext(ctx, history.next) })
	} else {
		err = t.follow(ctx, history.with("{page}", strconv.Itoa(page)), routeChecks{})
	}
	if err != nil {
		return listing{}, err
	}
	return t.readHistory(ctx, seen)
}

// clickNext is click, but allows for a pager that stands both above and below the list.
func (t *tab) clickNext(ctx context.Context, next *locator) error {
	target, err := t.findClickPoint(ctx, next, "locator => aimAtOne(withoutRepeatedLinks(find(locator)))", next)
	if err != nil {
		return err
	}
	return t.clickAt(ctx, target, next.at)
}

// readHistory reads the page that the window shows. Some shops say "no orders" while
// they still load them, so an empty page is believed only after it has stayed empty
// for emptyTime.
func (t *tab) readHistory(ctx context.Context, seen map[string]bool) (listed listing, err error) {
	history := t.site.profile.history
	var emptySince time.Time
	for {
		began := time.Now()
		err = t.await(ctx, func(v view) (err error) {
			listed, err = t.listOrders(ctx, v, seen)
			return err
		}, history.empty, history.last)
		if emptySince.IsZero() {
			emptySince = time.Now()
		}
		if err != nil || len(listed.orders) > 0 || began.Sub(emptySince) >= t.site.emptyTime {
			return listed, err
		}
		if err := wait.Sleep(ctx, t.site.emptyTime/10); err != nil {
			return listing{}, err
		}
	}
}

// listOrders leaves out the orders that were seen, which a "show more" button keeps on the page.
func (t *tab) listOrders(ctx context.Context, v view, seen map[string]bool) (listing, error) {
	history := t.site.profile.history
	orders, err := t.readOrders(ctx, &history.orders, v, v.shows(history.empty))
	if err == nil && len(orders) == 0 {
		err = t.checkNoneFailed()
	}
	if err != nil {
		return listing{}, err
	}
	listed := listing{last: len(orders) == 0 || history.paging == onePage || v.shows(history.last)}
	listed.orders = slices.DeleteFunc(orders, func(o shownOrder) bool { return seen[o.Number] })
	if !listed.last && history.paging == byLink {
		links, err := t.count(ctx, history.next)
		if err != nil {
			return listing{}, err
		}
		listed.last = links == 0
	}
	if len(orders) > 0 && len(listed.orders) == 0 {
		return listing{}, notYet("the next page of %s shows the same orders", history.at)
	}
	return listed, nil
}
