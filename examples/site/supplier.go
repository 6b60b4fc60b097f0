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

// The supplier's JSON. It sends invoices, has no cart, and takes no idempotency key.
type (
	item struct {
		Name       string `json:"name"`
		PriceCents int64  `json:"price_cents"`
		Stock      int    `json:"stock"`
	}
	// quote is sent without a total to ask for one, and with it to order.
	quote struct {
		Lines      []orderLine `json:"lines"`
		DeliverTo  string      `json:"deliver_to"`
		Reference  string      `json:"reference"`
		TotalCents int64       `json:"total_cents"`
	}
	orderLine struct {
		SKU      string `json:"sku"`
		Quantity int    `json:"quantity"`
	}
	order struct {
		quote
		Number   string    `json:"number"`
		PlacedAt time.Time `json:"placed_at"`
	}
	orderList struct {
		Orders []order `json:"orders"`
		Total  *int    `json:"total"`
	}
)

const (
	shippingCents = 500
	pageSize      = 2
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
		"paper": {Name: "Copy paper, A4", PriceCents: 600, Stock: 100},
		"pens":  {Name: "Pens, box of 12", PriceCents: 450, Stock: 100},
		"toner": {Name: "Toner, black", PriceCents: 9000},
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

// price reads a quote, and returns today's total if it can be filled.
func (s *supplier) price(r *http.Request) (q quote, totalCents int64, ok bool) {
	ok = json.NewDecoder(r.Body).Decode(&q) == nil && len(q.Lines) > 0
	for _, line := range q.Lines {
		it := s.items[line.SKU]
		totalCents += it.PriceCents * int64(line.Quantity)
		ok = ok && line.Quantity > 0 && line.Quantity <= it.Stock
	}
	return q, totalCents + shippingCents, ok
}

func (s *supplier) postQuote(r *http.Request) (int, any) {
	q, totalCents, ok := s.price(r)
	if !ok {
		return http.StatusConflict, "not in stock"
	}
	q.TotalCents = totalCents
	return http.StatusOK, q
}

func (s *supplier) postOrder(r *http.Request) (int, any) {
	q, totalCents, ok := s.price(r)
	if !ok || q.TotalCents != totalCents {
		return http.StatusConflict, "the quote no longer holds"
	}
	o := order{q, fmt.Sprint("S-", len(s.orders)+1), time.Now()}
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
