package rakuten

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/orderonce/orderonce/trading"
)

const historyHost = "order.my.rakuten.co.jp"

func orderListURL(page int) string {
	return fmt.Sprintf("https://%s/purchase-history/order-list?page=%d", historyHost, page)
}

// Ready loads the order list, which only a signed-in account can see.
func (s *Site) Ready(ctx context.Context) error {
	v, err := s.load(ctx, orderListURL(1), "")
	if err != nil {
		return err
	}
	_, err = findOrderList(v.source)
	return err
}

// Orders loads a page of the order list for [ReadOrders].
func (s *Site) Orders(ctx context.Context, page int) (trading.OrderPage, error) {
	if err := checkPageNumber(page); err != nil {
		return trading.OrderPage{}, err
	}
	v, err := s.load(ctx, orderListURL(page), "")
	if err != nil {
		return trading.OrderPage{Page: v.rendered}, err
	}
	orders, err := ReadOrders(v.source, page)
	orders.Page = v.rendered
	return orders, err
}

// Order loads an order's page for [ReadOrder]. Nobody knows what that page says
// about a missing order. So when it cannot be read, the order list decides: the
// order is not found if the list goes back past its date without it.
func (s *Site) Order(ctx context.Context, number string) (trading.OrderDetail, error) {
	parsed, err := parseOrderNumber(number)
	if err != nil {
		return trading.OrderDetail{}, invalid("%v", err)
	}
	address := fmt.Sprintf("https://%s/purchase-history/?order_number=%s&shop_id=%d&act=detail_page_view",
		historyHost, number, parsed.shopID)
	// A page with no script has nothing more to render.
	v, err := s.load(ctx, address, classSelector("number-display")+", html:not(:has(script))")
	if err != nil {
		return trading.OrderDetail{Page: v.rendered}, err
	}
	detail, err := ReadOrder(v.rendered, number)
	if !errors.Is(err, trading.ErrNotUnderstood) && !errors.Is(err, statusError(http.StatusNotFound)) {
		return detail, err
	}
	switch _, absent, listErr := s.findListed(ctx, number); {
	case listErr != nil:
		return detail, listErr
	case absent:
		return detail, nil
	}
	return detail, err
}

// findListed looks for an order in the list. absent is true if the list proves
// that it does not hold it.
func (s *Site) findListed(ctx context.Context, number string) (row trading.OrderDetail, absent bool, err error) {
	// These loads count as one read in the worker's quota, so they are few.
	const maxPages = 4
	var earliest time.Time
	if parsed, err := parseOrderNumber(number); err == nil {
		earliest = parsed.day.AddDate(0, 0, -1) // The zone of the date in an order number is unconfirmed.
	}
	for page := 1; page <= maxPages; page++ {
		list, err := s.Orders(ctx, page)
		if err != nil {
			return row, false, err
		}
		if i := slices.IndexFunc(list.Orders, func(o trading.Order) bool { return o.Number == number }); i >= 0 {
			return trading.OrderDetail{Found: true, Order: list.Orders[i], Page: list.Page}, false, nil
		}
		older := func(o trading.Order) bool { return !o.PlacedAt.IsZero() && o.PlacedAt.Before(earliest) }
		if list.Last || slices.ContainsFunc(list.Orders, older) {
			return trading.OrderDetail{Page: list.Page}, true, nil
		}
	}
	return row, false, nil
}

// Item loads an item's page for [ReadItem]. Raw is an object that holds the
// page's "itemInfoSku" and, if a scraper is configured, its "purchase" block.
func (s *Site) Item(ctx context.Context, itemURL string) (trading.Item, error) {
	ref, err := ParseItemURL(itemURL)
	if err != nil {
		return trading.Item{}, err
	}
	l, err := s.loadItemOffer(ctx, ref)
	if err != nil {
		return trading.Item{}, err
	}
	item := l.item(ref)
	raw := map[string]json.RawMessage{"itemInfoSku": item.Raw}
	if s.scraper != nil {
		raw["purchase"], err = s.scraper.purchase(ctx, item.URL)
		if err != nil {
			return trading.Item{}, fmt.Errorf("the scraper's item_detail: %w", err)
		}
	}
	item.Raw, err = json.Marshal(raw)
	return item, err
}

func (s *Site) loadItemOffer(ctx context.Context, ref ItemRef) (itemOffer, error) {
	v, err := s.load(ctx, ref.URL(), "")
	if err != nil {
		return itemOffer{}, err
	}
	l, err := readItemOffer(v.source)
	if err != nil {
		return itemOffer{}, err
	}
	// The history names an order's item by its true URL. Bought under any other,
	// through a redirect or in another case, the order could not be found again.
	shown, err := ParseItemURL(v.source.URL)
	if err != nil {
		return itemOffer{}, notUnderstood("%s led to %q", ref.URL(), shorten(v.source.URL))
	}
	shown.Code = l.code
	if shown.URL() != ref.URL() {
		return itemOffer{}, invalid("item_url: %s shows the item %s; give that URL if it is the one", ref.URL(), shorten(shown.URL()))
	}
	return l, nil
}
