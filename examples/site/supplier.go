package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"
)

// The supplier's JSON. It sells on account, has no cart, and takes no idempotency key.
type (
	item struct {
		Name     string `json:"name"`
		PriceYen int64  `json:"price_yen"`
		Stock    int    `json:"stock"`
	}
	// purchase asks for a quote or an order. An order is refused unless its total is the quote's.
	purchase struct {
		SKU      string `json:"sku"`
		Quantity int    `json:"quantity"`
		TotalYen int64  `json:"total_yen"`
	}
	order struct {
		purchase
		Number   string    `json:"number"`
		PlacedAt time.Time `json:"placed_at"`
	}
	orderList struct {
		Orders []order `json:"orders"`
		Total  *int    `json:"total"`
	}
)

const (
	shippingYen = 500
	pageSize    = 2
)

// supplier stands in for an invented supplier's server.
type supplier struct {
	mu         sync.Mutex
	key        string
	items      map[string]item
	orders     []order // newest first
	loseAnswer bool
}

func newSupplier(key string) *supplier {
	return &supplier{key: key, items: map[string]item{
		"paper": {Name: "Copy paper, A4", PriceYen: 600, Stock: 100},
		"toner": {Name: "Toner, black", PriceYen: 9000},
	}}
}

func (s *supplier) handler() http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, serve func(*http.Request) (status int, body any)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			s.mu.Lock()
			defer s.mu.Unlock()
			if r.Header.Get("Authorization") != "Bearer "+s.key {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			status, body := serve(r)
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(body)
		})
	}
	route("GET /items/{sku}", s.getItem)
	route("POST /quotes", s.postQuote)
	route("POST /orders", s.postOrder)
	route("GET /orders", s.getOrders)
	route("GET /orders/{number}", s.getOrder)
	return mux
}

func (s *supplier) getItem(r *http.Request) (int, any) {
	if it, found := s.items[r.PathValue("sku")]; found {
		return http.StatusOK, it
	}
	return http.StatusNotFound, "no such item"
}

// price reads a purchase, and returns its total if it can be filled.
func (s *supplier) price(r *http.Request) (p purchase, totalYen int64, ok bool) {
	err := json.NewDecoder(r.Body).Decode(&p)
	it := s.items[p.SKU]
	return p, it.PriceYen*int64(p.Quantity) + shippingYen, err == nil && p.Quantity > 0 && p.Quantity <= it.Stock
}

func (s *supplier) postQuote(r *http.Request) (int, any) {
	p, totalYen, ok := s.price(r)
	if !ok {
		return http.StatusConflict, "not in stock"
	}
	p.TotalYen = totalYen
	return http.StatusOK, p
}

func (s *supplier) postOrder(r *http.Request) (int, any) {
	p, totalYen, ok := s.price(r)
	if !ok || p.TotalYen != totalYen {
		return http.StatusConflict, "the quote no longer holds"
	}
	o := order{p, fmt.Sprint("S-", len(s.orders)+1), time.Now()}
	s.orders = slices.Insert(s.orders, 0, o)
	if s.loseAnswer {
		s.loseAnswer = false
		panic(http.ErrAbortHandler)
	}
	return http.StatusOK, o
}

func (s *supplier) getOrders(r *http.Request) (int, any) {
	offset, err := strconv.Atoi(r.FormValue("offset"))
	if err != nil || offset < 0 {
		return http.StatusBadRequest, "offset: must be 0 or more"
	}
	total := len(s.orders)
	return http.StatusOK, orderList{s.orders[min(offset, total):min(offset+pageSize, total)], &total}
}

func (s *supplier) getOrder(r *http.Request) (int, any) {
	for _, o := range s.orders {
		if o.Number == r.PathValue("number") {
			return http.StatusOK, o
		}
	}
	return http.StatusNotFound, "no such order"
}

// ledger returns the number of every order that the supplier took, oldest first.
func (s *supplier) ledger() (numbers []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range slices.Backward(s.orders) {
		numbers = append(numbers, o.Number)
	}
	return numbers
}

// change alters the supplier between two requests.
func (s *supplier) change(fn func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fn()
}
