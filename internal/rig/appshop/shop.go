// Package appshop is a test shop whose pages are a JavaScript app, shaped like
// the public descriptions of Rakuten Ichiba. It listens on loopback only, and
// serves each of the site's hosts as the first part of the path:
// {URL}/item.rakuten.co.jp/{shop}/{code}/.
//
// It shows that our code copes with that shape. It proves nothing about the live site:
// whatever the descriptions leave open is invented here.
package appshop

import (
	_ "embed"
	"fmt"
	"net/http/httptest"
	"slices"
	"sync"
	"time"
)

// Profile is the site profile for this shop.
//
//go:embed profile.yaml
var Profile string

// Conditions are the ways in which the shop departs from a smooth checkout.
type Conditions struct {
	SignedOut bool
	// SignInHop sends the next request for the history through two sign-in hosts
	// and back, with nobody typing.
	SignInHop bool
	// Blocked answers everything with a reference number, as HTTP 200.
	Blocked bool
	// Busy answers everything with 503 and a Retry-After of 7 seconds.
	Busy bool
	// AddressStep puts a page between the cart and the confirmation.
	AddressStep bool
	// PasswordAgain sends a checkout to the sign-in host.
	PasswordAgain bool
	// DeliveryDialog makes the order button open a dialog in place of ordering.
	DeliveryDialog bool
	// LoseAnswer takes an order and then answers 502.
	LoseAnswer bool
	// ListLag keeps new orders out of the history until [Shop.Settle].
	ListLag bool
	// DetailChanged serves order pages in a layout that nobody knows.
	DetailChanged bool
}

// Stage is how far a parcel has come.
type Stage string

// The stages of a parcel.
const (
	Checking  Stage = "checking"
	Shipped   Stage = "shipped"
	Delivered Stage = "delivered"
)

// Line is an item in the cart or in an order.
type Line struct {
	Code      string            `json:"code"`
	VariantID string            `json:"variantId"`
	Options   map[string]string `json:"options"`
	Quantity  int               `json:"quantity"`
}

// Order is an order that the shop took.
type Order struct {
	Number   string
	PlacedAt time.Time
	Lines    []Line
	TotalYen int64
	Parcels  []Stage
	listed   bool
}

// Shop is one running shop with one account.
type Shop struct {
	server *httptest.Server

	mu         sync.Mutex
	conditions Conditions
	cart       []Line
	orders     []Order
	requests   []string
}

// Start serves a shop on a free loopback port. Its account is signed in and has no orders.
func Start() *Shop {
	s := &Shop{}
	s.server = httptest.NewServer(s.handler())
	return s
}

// Close stops the shop.
func (s *Shop) Close() {
	s.server.CloseClientConnections()
	s.server.Close()
}

// URL is the shop's address, without a last slash.
func (s *Shop) URL() string { return s.server.URL }

// Set replaces the shop's conditions.
func (s *Shop) Set(c Conditions) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conditions = c
}

// Reset empties the cart, the ledger and the list of requests, and ends all conditions.
func (s *Shop) Reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conditions, s.cart, s.orders, s.requests = Conditions{}, nil, nil, nil
}

// Ledger returns every order that the shop took, listed or not, oldest first.
func (s *Shop) Ledger() []Order {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.orders)
}

// Cart returns the lines in the cart.
func (s *Shop) Cart() []Line {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.cart)
}

// Requests returns the method and path of every request to a page or to the app's API.
func (s *Shop) Requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// AddByHand puts a line in the cart, as the account's owner might on another device.
func (s *Shop) AddByHand(line Line) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cart = append(s.cart, line)
}

// OrderByHand places an order that bypasses the cart, and returns its number.
func (s *Shop) OrderByHand(at time.Time, lines ...Line) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.place(at, lines)
}

// Settle lists every order in the history.
func (s *Shop) Settle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range s.orders {
		s.orders[i].listed = true
	}
}

// Ship sets the parcels of an order.
func (s *Shop) Ship(number string, parcels ...Stage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range s.orders {
		if s.orders[i].Number == number {
			s.orders[i].Parcels = parcels
		}
	}
}

func (s *Shop) place(at time.Time, lines []Line) string {
	number := fmt.Sprintf("%s-%s-%010d", shopID, inJapan(at).Format("20060102"), len(s.orders)+1)
	s.orders = append(s.orders, Order{
		Number: number, PlacedAt: at, Lines: lines, TotalYen: subtotal(lines) + ShippingYen,
		Parcels: []Stage{Checking}, listed: !s.conditions.ListLag,
	})
	return number
}

func inJapan(t time.Time) time.Time { return t.In(time.FixedZone("JST", 9*60*60)) }
