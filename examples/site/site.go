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

// site is a trading.Site for one account at the supplier. The worker makes one
// call at a time, so it needs no lock.
type site struct {
	url, key string
	client   *http.Client
	// cart is kept here, since the supplier has none.
	cart []trading.Line
}

func newSite(url, key string) *site {
	// To follow a 307 would send the order again.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &site{url: url, key: key, client: &http.Client{CheckRedirect: stay}}
}

func (s *site) itemURL(sku string) string { return s.url + "/items/" + sku }

func (s *site) sku(itemURL string) string { return strings.TrimPrefix(itemURL, s.itemURL("")) }

// PaysAtSubmit makes the site a trading.Prepaid.
func (s *site) PaysAtSubmit() bool { return true }

func (s *site) Normalize(intent trading.Intent) (trading.Intent, error) {
	if sku := s.sku(intent.ItemURL); sku == "" || sku == intent.ItemURL || sku != url.PathEscape(sku) {
		return intent, fmt.Errorf("%w: item_url must be %s", trading.ErrInvalidIntent, s.itemURL("SKU"))
	}
	if intent.VariantID != "" || len(intent.Options) > 0 {
		return intent, fmt.Errorf("%w: the supplier has no variants or options", trading.ErrInvalidIntent)
	}
	return intent, nil
}

func (s *site) Ready(ctx context.Context) error {
	_, err := s.Orders(ctx, 1)
	return err
}

func (s *site) Open(ctx context.Context, intent trading.Intent) (trading.Checkout, error) {
	var it item
	page, err := s.call(ctx, http.MethodGet, intent.ItemURL, nil, &it)
	if page.Status == http.StatusNotFound || err == nil && it.Stock < intent.Quantity {
		return nil, fmt.Errorf("%w: %d in stock", trading.ErrUnavailable, it.Stock)
	}
	if err != nil {
		return nil, err
	}
	line := trading.Line{ID: s.sku(intent.ItemURL), ItemURL: intent.ItemURL, Title: it.Name, Quantity: intent.Quantity, PriceYen: it.PriceYen}
	return &checkout{site: s, line: line, page: page}, nil
}

func (s *site) Cart(ctx context.Context) (trading.Cart, error) {
	return trading.Cart{Lines: slices.Clone(s.cart)}, ctx.Err()
}

func (s *site) Remove(ctx context.Context, line trading.Line) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.cart = slices.DeleteFunc(s.cart, func(l trading.Line) bool { return l.ID == line.ID })
	return nil
}

func (s *site) Orders(ctx context.Context, number int) (trading.OrderPage, error) {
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

func (s *site) Order(ctx context.Context, number string) (trading.OrderDetail, error) {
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

// convert gives an order the item URL that Normalize gives its intent: after a
// crash the worker knows its order by that, the quantity and the time.
func (s *site) convert(o order) trading.Order {
	return trading.Order{
		Number: o.Number, PlacedAt: o.PlacedAt, State: orderqueue.StatePaid, TotalYen: &o.TotalYen,
		Lines: []trading.Line{{ItemURL: s.itemURL(o.SKU), Quantity: o.Quantity}},
	}
}

// call makes one request and decodes its answer. The page is the evidence, also beside an error.
func (s *site) call(ctx context.Context, method, url string, p *purchase, answer any) (page evidence.Page, err error) {
	page = evidence.Page{Method: method, URL: url}
	var body []byte
	if p != nil {
		if body, err = json.Marshal(p); err != nil {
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
	if page.HTML, err = io.ReadAll(io.LimitReader(response.Body, 1<<20)); err != nil {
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
