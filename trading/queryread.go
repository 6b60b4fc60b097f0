package trading

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/orderqueue"
)

// readForQuery checks a query's params, and only then touches the site.
func (s *queryServer) readForQuery(ctx context.Context, q accountquery.Query) (queryResult, error) {
	switch q.Kind {
	case accountquery.KindOrderList:
		return s.queryOrderList(ctx, q.Params)
	case accountquery.KindOrderDetail:
		return s.queryOrderDetail(ctx, q.Params)
	case accountquery.KindItemDetail:
		return s.queryItemDetail(ctx, q.Params)
	}
	return nil, failQuery(orderqueue.ReasonNotImplemented, "this worker does not know the kind %q", q.Kind)
}

// queryOrderList gives up the account between pages, so an order can go first.
// The list then moves by one, which repeats an order and skips none.
func (s *queryServer) queryOrderList(ctx context.Context, params json.RawMessage) (queryResult, error) {
	since, maxPages, err := parseOrderListParams(params, s.cfg.DefaultMaxPages, s.zone)
	if err != nil {
		return nil, err
	}
	list := &OrderListResult{Kind: accountquery.KindOrderList, Since: since, MaxPages: maxPages, RawPages: []json.RawMessage{}}
	seen := map[string]bool{}
	for n := 1; n <= maxPages; n++ {
		page, err := s.reader.page(ctx, forQuery, n)
		if err != nil && (n == 1 || ctx.Err() != nil) {
			return nil, err
		}
		if err != nil {
			list.StoppedBecause = fmt.Sprintf("page %d could not be read (code %d): %v", n, queryReason(err), err)
			return list, nil
		}
		if len(page.Raw) > 0 {
			list.RawPages = append(list.RawPages, page.Raw)
		}
		pastWindow := false // judged by the page's oldest order
		for _, order := range page.Orders {
			pastWindow = since != nil && order.before(*since)
			if !pastWindow && !seen[order.Number] {
				seen[order.Number] = true
				list.Orders = append(list.Orders, order)
			}
		}
		list.WindowFullyCovered = page.Last || pastWindow
		if list.WindowFullyCovered {
			return list, nil
		}
		if len(page.Orders) == 0 {
			list.StoppedBecause = fmt.Sprintf("page %d is empty, and the site does not say that the history ends there", n)
			return list, nil
		}
	}
	list.StoppedBecause = fmt.Sprintf("max_pages is %d, and there may be older orders", maxPages)
	return list, nil
}

func (s *queryServer) queryOrderDetail(ctx context.Context, params json.RawMessage) (queryResult, error) {
	number, err := parseOneTextParam(params, "order_number")
	if err != nil {
		return nil, err
	}
	detail, err := s.reader.order(ctx, forQuery, number)
	if err != nil {
		return nil, err
	}
	s.onOrderRead(ctx, number, detail)
	result := &OrderDetailResult{
		Kind: accountquery.KindOrderDetail, OrderNumber: number, Found: detail.Found, RawData: rawData(detail.Raw),
	}
	if detail.Found {
		result.Order, result.StageLabel, result.OrderState = &detail.Order, nilIfZero(detail.StageLabel), nilIfZero(detail.Order.State)
	}
	return result, nil
}

func (s *queryServer) queryItemDetail(ctx context.Context, params json.RawMessage) (queryResult, error) {
	itemURL, err := parseOneTextParam(params, "item_url")
	if err != nil {
		return nil, err
	}
	catalog, ok := s.shop.(Catalog)
	if !ok {
		return nil, failQuery(orderqueue.ReasonNotImplemented, "the site %s does not offer item_detail", s.siteName)
	}
	// Normalize refuses an address that is not one of the site's items, so a
	// query cannot send the signed-in browser anywhere else.
	itemURL, err = normalItemURL(s.shop, itemURL)
	if errors.Is(err, ErrInvalidIntent) {
		return nil, badQueryParam("item_url", "%v", err)
	}
	if err != nil {
		return nil, err
	}
	var item Item
	err = s.reader.read(ctx, forQuery, func(ctx context.Context) (err error) {
		item, err = catalog.Item(ctx, itemURL)
		return err
	})
	if err != nil {
		return nil, err
	}
	variants := append([]Variant{}, item.Variants...)
	for i := range variants {
		v := &variants[i]
		v.Price, v.PriceYen = bothForms(v.Price, v.PriceYen)
	}
	return &ItemDetailResult{
		Kind: accountquery.KindItemDetail, ItemURL: itemURL, Title: item.Title,
		Variants: variants, Options: append([]Option{}, item.Options...), RawData: rawData(item.Raw),
	}, nil
}
