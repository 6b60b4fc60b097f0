package browser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/trading"
)

// Rehearse is [Site.RehearseShop] for the older form of a shop. The site is s
// itself, or the Site that wraps it.
func (s *Site) Rehearse(ctx context.Context, site trading.Site, intent trading.Intent) (Rehearsal, error) {
	return s.RehearseShop(ctx, trading.ShopOf(site), intent)
}

// RehearseShop walks to the confirmation page as [trading.Rehearse] does, and
// presses nothing. It also reads the history and an order's page. It goes on after
// a problem as far as it can, and its error joins them all. With none it records
// the profile's digest, which lets the profile place orders.
//
// The shop is [Site.Shop], or one that buys through it. The cart must be empty.
func (s *Site) RehearseShop(ctx context.Context, shop trading.Shop, intent trading.Intent) (Rehearsal, error) {
	r, err := s.rehearse(ctx, shop, func(log *rehearsalLog) {
		s.tryPurchase(ctx, log, shop, intent)
		s.tryHistory(ctx, log, shop)
	})
	if err != nil {
		return r, err
	}
	if !slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Key == s.profile.submit.button.at.key }) {
		return r, errors.New("the rehearsed site does not buy through this browser")
	}
	if err := s.saveRehearsal(); err != nil {
		return r, fmt.Errorf("record the rehearsal: %w", err)
	}
	r.Digest = s.profile.digest
	return r, nil
}

// RehearseHistory tests only the profile's history and order pages. It changes nothing
// at the shop, and does not count as a passed rehearsal.
func (s *Site) RehearseHistory(ctx context.Context, shop trading.Shop) (Rehearsal, error) {
	return s.rehearse(ctx, shop, func(log *rehearsalLog) { s.tryHistory(ctx, log, shop) })
}

func (s *Site) rehearse(ctx context.Context, shop trading.Shop, try func(*rehearsalLog)) (Rehearsal, error) {
	if err := s.CanBuy(); err != nil {
		return Rehearsal{}, err
	}
	log := &rehearsalLog{screenshots: filepath.Join(s.cfg.DataDir, "rehearsal")}
	if !s.rehearsal.CompareAndSwap(nil, log) {
		return Rehearsal{}, errors.New("another rehearsal is running")
	}
	defer s.rehearsal.Store(nil)
	if err := errors.Join(os.RemoveAll(log.screenshots), os.MkdirAll(log.screenshots, 0o700)); err != nil {
		return Rehearsal{}, fmt.Errorf("make the folder for screenshots: %w", err)
	}

	// Continue after a wrong signed_in mark, to find the other problems. Stop if the account
	// is signed out, because every page would then fail.
	err := shop.Ready(ctx)
	log.add(err)
	if err != nil && s.cfg.Headless {
		log.update(func() {
			log.addNote("The browser had no window. Some shops take such a browser for a crawler, and give it no session. If you did sign in, try with a window.")
		})
	}
	if err == nil || errors.Is(err, trading.ErrNotUnderstood) {
		try(log)
	}

	var report Rehearsal
	s.duringRehearsal(func(log *rehearsalLog) { report = log.report })
	var all []error
	for _, problem := range report.Problems {
		all = append(all, problem.Err)
	}
	return report, errors.Join(append(all, ctx.Err())...)
}

// add makes a problem of each error that the pages have not reported themselves.
func (log *rehearsalLog) add(err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok && strings.Contains(err.Error(), "\n") {
		for _, part := range joined.Unwrap() {
			log.add(part)
		}
		return
	}
	log.update(func() {
		if err != nil && !repeatsProblem(log.report.Problems, err) {
			log.report.Problems = append(log.report.Problems, problemOf(err))
		}
	})
}

func (log *rehearsalLog) update(change func()) {
	log.mu.Lock()
	defer log.mu.Unlock()
	change()
}

func (s *Site) tryPurchase(ctx context.Context, log *rehearsalLog, shop trading.Shop, intent trading.Intent) {
	walked, err := trading.Rehearse(ctx, shop, intent)
	log.add(err)
	removed := err == nil
	if err != nil && len(walked.Cart) > 0 {
		cart, err := shop.Cart(ctx)
		removed = err == nil && len(cart.Lines) == 0
	}
	items, describes := shop.(trading.Catalog)
	if describes && s.profile.item.price != nil && ctx.Err() == nil && !errors.Is(err, trading.ErrInvalidIntent) {
		_, err = items.Item(ctx, intent.Basket().Items[0].ItemURL)
		log.add(err)
	}
	log.update(func() {
		r := &log.report
		r.Cart, r.Total, r.TotalYen, r.Removed = walked.Cart, walked.Total, amount.InYen(walked.Total), removed
		log.addNote("A rehearsal presses nothing, so it cannot try what follows the press: submit.done, order_number, refused, confirm and request.")
		for _, v := range s.profile.checkout.values {
			if v.byDefault == "" && intent.Checkout[v.name] == "" {
				log.addNote("No %q was given, so %s was tried only without a value.", v.name, v.at)
			}
		}
	})
}

// tryHistory tries the readers on which the worker relies before and after a press.
func (s *Site) tryHistory(ctx context.Context, log *rehearsalLog, shop trading.Shop) {
	if ctx.Err() != nil {
		return
	}
	first, err := shop.Orders(ctx, 1)
	if err != nil {
		log.add(fmt.Errorf("read the order history: %w", err))
		return
	}
	if len(first.Orders) == 0 {
		log.update(func() {
			log.addNote("The account has no order, so the history's rows, their fields, its paging and the order's page could not be tried. " +
				"Place one order by hand, then rehearse the history again.")
		})
		return
	}
	orders := first.Orders
	if !first.Last {
		second, err := shop.Orders(ctx, 2)
		log.add(err)
		orders = slices.Concat(orders, second.Orders)
	}
	log.add(s.checkNumbersDiffer(orders))

	detail, err := shop.Order(ctx, orders[0].Number)
	if err == nil && !detail.Found && s.profile.order != nil {
		err = fmt.Errorf("%w: the history lists order %q, and %s does not find its page", trading.ErrNotUnderstood, orders[0].Number, s.profile.order.order.at)
	}
	log.add(err)
	if history := s.profile.history; history != nil {
		log.update(func() { s.noteUntried(log, history, orders) })
	}
}

// checkNumbersDiffer returns an error if an order number appears twice. Then the
// profile reads the wrong field, or the shop ignores the page number.
func (s *Site) checkNumbersDiffer(orders []trading.Order) error {
	seen := map[string]bool{}
	for _, order := range orders {
		if seen[order.Number] && s.profile.history != nil {
			return fmt.Errorf("%w: %s reads %q in two rows of the first two pages; it must read each order's own number, and a last page that repeats needs history.last",
				trading.ErrNotUnderstood, s.profile.history.orders.number.at, order.Number)
		}
		seen[order.Number] = true
	}
	return nil
}

func (s *Site) noteUntried(log *rehearsalLog, history *historyPages, orders []trading.Order) {
	if history.paging == byLink && !log.hasFinding(history.next.at.key) {
		log.addNote("%s found no link. That is right only if the history has one page.", history.next.at)
	}
	if !slices.ContainsFunc(orders, func(o trading.Order) bool { return !o.PlacedAt.Equal(orders[0].PlacedAt) }) {
		log.addNote("The dates do not show how the history is sorted. Check that %s is the newest order; if not, change history.sort.", orders[0].Number)
	}
	if newest := orders[0]; !newest.PlacedAt.IsZero() {
		layout := "2 January 2006, 15:04 (UTC-07:00)"
		if newest.DateOnly {
			layout = "2 January 2006 (UTC-07:00)"
		}
		log.addNote("Order %s reads as placed on %s. If that is wrong, check placed_at and time_zone.", newest.Number, newest.PlacedAt.Format(layout))
	}
}
