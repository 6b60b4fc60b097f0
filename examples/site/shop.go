package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// shop is a trading.Shop for one account at the supplier. The worker makes one
// call at a time, so it needs no lock.
type shop struct {
	url, key string
	client   *http.Client
	// cart is kept here, since the supplier has none.
	cart []trading.Line
}

func newShop(url, key string) *shop {
	// To follow a 307 would send the order again.
	noRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &shop{url: url, key: key, client: &http.Client{CheckRedirect: noRedirect}}
}

func (s *shop) itemURL(sku string) string { return s.url + "/items/" + sku }

func (s *shop) sku(itemURL string) string { return strings.TrimPrefix(itemURL, s.itemURL("")) }

func dollars(cents int64) orderqueue.Money { return orderqueue.Money{Minor: cents, Currency: "USD"} }

func (s *shop) Terms() trading.Terms {
	return trading.Terms{Currency: "USD", Payment: trading.PaymentOnDelivery}
}

func (s *shop) Normalize(basket trading.Basket) (trading.Basket, error) {
	for name := range basket.Checkout {
		if name != "deliver_to" {
			return basket, fmt.Errorf("%w: the supplier takes deliver_to, and not %q", trading.ErrInvalidIntent, name)
		}
	}
	for _, wanted := range basket.Items {
		if sku := s.sku(wanted.ItemURL); sku == "" || sku == wanted.ItemURL || sku != url.PathEscape(sku) {
			return basket, fmt.Errorf("%w: item_url must be %s", trading.ErrInvalidIntent, s.itemURL("SKU"))
		}
		if wanted.VariantID != "" || len(wanted.Options) > 0 {
			return basket, fmt.Errorf("%w: the supplier has no variants or options", trading.ErrInvalidIntent)
		}
	}
	return basket, nil
}

func (s *shop) Ready(ctx context.Context) error {
	_, err := s.Orders(ctx, 1)
	return err
}

func (s *shop) Open(ctx context.Context, basket trading.Basket) (trading.Purchase, error) {
	p := &purchase{shop: s, basket: basket}
	for _, wanted := range basket.Items {
		var it item
		sku := s.sku(wanted.ItemURL)
		page, err := s.call(ctx, http.MethodGet, wanted.ItemURL, nil, &it)
		if page.Status == http.StatusNotFound || err == nil && it.Stock < wanted.Quantity {
			return nil, fmt.Errorf("%w: %d of %s in stock", trading.ErrUnavailable, it.Stock, sku)
		}
		if err != nil {
			return nil, err
		}
		p.page = page
		p.lines = append(p.lines, trading.Line{
			ItemURL: wanted.ItemURL, SKU: sku, Title: it.Name, Quantity: wanted.Quantity, Price: dollars(it.PriceCents),
		})
	}
	return p, nil
}

func (s *shop) Cart(ctx context.Context) (trading.Cart, error) {
	return trading.Cart{Lines: slices.Clone(s.cart)}, ctx.Err()
}

func (s *shop) Remove(ctx context.Context, line trading.Line) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.cart = slices.DeleteFunc(s.cart, line.Same)
	return nil
}

func (s *shop) Orders(ctx context.Context, number int) (trading.OrderPage, error) {
	var list orderList
	offset := (number - 1) * pageSize
	page, err := s.call(ctx, http.MethodGet, fmt.Sprint(s.url, "/orders?offset=", offset), nil, &list)
	if err == nil && list.Total == nil {
		// Any JSON object decodes to an empty list, which would say that there is no order.
		err = fmt.Errorf("%w: the list of orders has no total", trading.ErrNotUnderstood)
	}
	if err != nil {
		return trading.OrderPage{Page: page}, err
	}
	result := trading.OrderPage{Last: offset+len(list.Orders) >= *list.Total, Page: page}
	for _, o := range list.Orders {
		result.Orders = append(result.Orders, s.convert(o))
	}
	return result, nil
}

func (s *shop) Order(ctx context.Context, number string) (trading.OrderDetail, error) {
	var o order
	page, err := s.call(ctx, http.MethodGet, s.url+"/orders/"+url.PathEscape(number), nil, &o)
	switch {
	case page.Status == http.StatusNotFound:
		return trading.OrderDetail{Page: page}, nil
	case err != nil:
		return trading.OrderDetail{Page: page}, err
	case o.Number != number:
		return trading.OrderDetail{Page: page}, fmt.Errorf("%w: the answer is not order %s", trading.ErrNotUnderstood, number)
	}
	return trading.OrderDetail{Found: true, Order: s.convert(o), Page: page}, nil
}

// convert fills in every field by which the worker can recognise its order after a
// crash. The reference in the note separates it from other orders of the same goods.
func (s *shop) convert(o order) trading.Order {
	return trading.Order{
		Number: o.Number, PlacedAt: o.PlacedAt, State: orderqueue.StateOrdered,
		Total: dollars(o.TotalCents), Lines: s.lines(o.quote), Note: o.Reference,
	}
}

func (s *shop) lines(q quote) (lines []trading.Line) {
	for _, line := range q.Lines {
		lines = append(lines, trading.Line{ItemURL: s.itemURL(line.SKU), SKU: line.SKU, Quantity: line.Quantity})
	}
	return lines
}

// call makes one request and decodes its answer. The page is the evidence, also beside an error.
func (s *shop) call(ctx context.Context, method, url string, q *quote, answer any) (page evidence.Page, err error) {
	page = evidence.Page{Method: method, URL: url}
	var body []byte
	if q != nil {
		body, err = json.Marshal(q)
		if err != nil {
			return page, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return page, err
	}
	request.Header.Set("Authorization", "Bearer "+s.key)
	response, err := s.client.Do(request)
	if err != nil {
		return page, err
	}
	defer response.Body.Close()
	page.Status = response.StatusCode
	page.HTML, err = io.ReadAll(io.LimitReader(response.Body, 1<<20))
	if err != nil {
		return page, err
	}

	switch page.Status {
	case http.StatusOK:
		if err := json.Unmarshal(page.HTML, answer); err != nil {
			return page, fmt.Errorf("%w: %w", trading.ErrNotUnderstood, err)
		}
		return page, nil
	case http.StatusUnauthorized:
		return page, trading.ErrSignedOut
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		return page, &trading.ThrottledError{RetryAfter: time.Duration(seconds) * time.Second}
	}
	return page, fmt.Errorf("the supplier answered %s: %.200s", response.Status, bytes.TrimSpace(page.HTML))
}
