package tradingtest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

const (
	shopURL    = "https://shop.example"
	itemPrefix = shopURL + "/item/"
)

// ItemURL returns the address of an item at a [Shop]. Every code is an item.
func ItemURL(code string) string { return itemPrefix + code + "/" }

// ShopConfig sets up a [Shop]. The zero value is a shop that lists orders at once.
type ShopConfig struct {
	// Now is the shop's own clock. The default is time.Now.
	Now func() time.Time
	// ListLag is how long a new order stays out of the history and has no page.
	ListLag time.Duration
	// PageSize is the number of orders on a page of the history. The default is 10.
	PageSize int
	// Attended makes each checkout a [trading.Attended].
	Attended bool
	// Terse leaves variants, options and quantities out of the history.
	Terse bool
	// OrderPrefix begins each order number, to tell two shops' apart. The default is "order".
	OrderPrefix string
}

// Product is how an item behaves. Unless [Shop.Edit] changes it, an item costs
// 1,000 yen with free shipping and is paid for at the submit.
type Product struct {
	Title    string
	PriceYen int64
	// ShippingYen first shows on the confirmation page.
	ShippingYen int64
	SoldOut     bool
	// Variants, if there are any, have their own prices, and one must be chosen.
	Variants []trading.Variant
	Options  []trading.Option

	Payment trading.Payment
	// PayWithin gives an unpaid order its deadline.
	PayWithin time.Duration
	// Refuse and RefusePayment make the shop clearly say no.
	Refuse, RefusePayment bool
	// Challenge and ChallengePayment hold the submit, or the payment, until
	// [Shop.PersonFinishes].
	Challenge, ChallengePayment bool
	// HideOrderNumber leaves the number out of the answer to a submit.
	HideOrderNumber bool
}

// Sale is an order that the shop took, whether or not it is listed yet.
type Sale struct {
	Number   string
	PlacedAt time.Time
	Lines    []trading.Line
	TotalYen int64
	State    orderqueue.State
	// PayDeadline is zero for an order that was paid at once.
	PayDeadline time.Time
	// Intent is what the checkout was opened for. It is zero for an order by hand.
	Intent trading.Intent
}

// Write is a request that reached the shop and could change something.
type Write struct {
	// Op is OpAdd, OpRemove, OpSubmit or OpPay.
	Op Op
	At time.Time
	// Intent is that of the checkout. It is zero for OpRemove.
	Intent trading.Intent
}

// Shop is one account at a shop, in memory. It is a [trading.Site] and a
// [trading.Catalog]. Its other methods are the world outside the worker: they
// change the shop, or tell its own truth.
//
// Like a careless real shop, it takes a second press or a second payment if it
// is sent one. For failures, hangs and crashes, wrap it with [Process.Site].
type Shop struct {
	cfg ShopConfig

	mu             sync.Mutex
	products       map[string]Product
	cart           []trading.Line
	linesMade      int
	sales          []Sale
	writes         []Write
	pages          []*checkout
	signedOut      bool
	throttledUntil time.Time
	historyPages   int
}

// NewShop returns a shop that is signed in, with an empty cart and no orders.
func NewShop(cfg ShopConfig) *Shop {
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	if cfg.PageSize <= 0 {
		cfg.PageSize = 10
	}
	cfg.OrderPrefix = cmp.Or(cfg.OrderPrefix, "order")
	return &Shop{cfg: cfg, products: map[string]Product{}}
}

// Ledger returns every order that the shop took, oldest first.
func (s *Shop) Ledger() []Sale {
	s.mu.Lock()
	defer s.mu.Unlock()
	sales := slices.Clone(s.sales)
	for i := range sales {
		sales[i].Lines = cloneLines(sales[i].Lines)
	}
	return sales
}

// Writes returns every write that reached the shop, refused ones too, oldest first.
func (s *Shop) Writes() []Write {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.writes)
}

// Presses counts the presses of the order button, by a worker or by a person
// to whom it was handed over.
func (s *Shop) Presses() int { return s.count(OpSubmit) }

// Payments counts the payments that a worker sent.
func (s *Shop) Payments() int { return s.count(OpPay) }

func (s *Shop) count(op Op) int {
	return len(slices.DeleteFunc(s.Writes(), func(w Write) bool { return w.Op != op }))
}

// CartLines returns what the cart holds.
func (s *Shop) CartLines() []trading.Line {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cloneLines(s.cart)
}

// OpenPages counts the checkouts that are not closed.
func (s *Shop) OpenPages() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.pages)
}

// Edit changes an item, also in the middle of a checkout.
func (s *Shop) Edit(itemURL string, change func(*Product)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	product := s.product(itemURL)
	change(&product)
	s.products[itemURL] = product
}

// PutInCart adds a line as the account's owner would. Only ItemURL is required.
func (s *Shop) PutInCart(line trading.Line) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.add(s.complete(line))
}

// OrderByHand places an order as the account's owner would, and returns its
// number. Only ItemURL is required.
func (s *Shop) OrderByHand(line trading.Line) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	lines := []trading.Line{s.complete(line)}
	return s.sell(Sale{Lines: lines, TotalYen: s.total(lines), State: orderqueue.StatePaid}).Number
}

// SetState pays for, ships, delivers or cancels an order. It panics if the shop
// has no such order.
func (s *Shop) SetState(number string, state orderqueue.State) {
	s.change(number, func(sale *Sale) { sale.State = state })
}

// SetTotal changes an order's amount. It panics if the shop has no such order.
func (s *Shop) SetTotal(number string, yen int64) {
	s.change(number, func(sale *Sale) { sale.TotalYen = yen })
}

func (s *Shop) change(number string, change func(*Sale)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sale := s.sale(number)
	if sale == nil {
		panic(fmt.Sprintf("tradingtest: the shop has no order %q", number))
	}
	change(sale)
}

// SignOut makes every request fail with [trading.ErrSignedOut], until SignIn.
func (s *Shop) SignOut() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.signedOut = true
}

// SignIn undoes SignOut.
func (s *Shop) SignIn() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.signedOut = false
}

// Throttle makes every request fail with a [trading.ThrottledError] for d.
func (s *Shop) Throttle(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.throttledUntil = s.cfg.Now().Add(d)
}

// CutHistory makes the history unreadable after so many pages. Zero mends it.
func (s *Shop) CutHistory(pages int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.historyPages = pages
}

// The rest of this file is called with s.mu held.

func (s *Shop) product(itemURL string) Product {
	if product, ok := s.products[itemURL]; ok {
		return product
	}
	return Product{Title: "Item " + itemCode(itemURL), PriceYen: 1000, Payment: trading.PaymentAtSubmit}
}

func (s *Shop) price(line trading.Line) int64 {
	product := s.product(line.ItemURL)
	for _, variant := range product.Variants {
		if variant.ID == line.VariantID {
			return variant.PriceYen
		}
	}
	return product.PriceYen
}

func (s *Shop) complete(line trading.Line) trading.Line {
	line.Title = cmp.Or(line.Title, s.product(line.ItemURL).Title)
	line.Quantity = cmp.Or(line.Quantity, 1)
	line.Options = maps.Clone(line.Options)
	if _, edited := s.products[line.ItemURL]; !edited && line.PriceYen != 0 {
		product := s.product(line.ItemURL)
		product.PriceYen = line.PriceYen
		s.products[line.ItemURL] = product
	}
	line.PriceYen = s.price(line)
	return line
}

// total is at today's prices, which may differ from those that the cart shows.
func (s *Shop) total(lines []trading.Line) (yen int64) {
	for _, line := range lines {
		yen += s.price(line)*int64(line.Quantity) + s.product(line.ItemURL).ShippingYen
	}
	return yen
}

// add merges equal lines, as real carts do, so a repeated add shows only in the quantity.
func (s *Shop) add(line trading.Line) {
	for i, held := range s.cart {
		if held.ItemURL == line.ItemURL && held.VariantID == line.VariantID && maps.Equal(held.Options, line.Options) {
			s.cart[i].Quantity += line.Quantity
			return
		}
	}
	s.linesMade++
	line.ID = "line-" + strconv.Itoa(s.linesMade)
	s.cart = append(s.cart, line)
}

func (s *Shop) sell(sale Sale) Sale {
	sale.Number = s.cfg.OrderPrefix + "-" + strconv.Itoa(len(s.sales)+1)
	sale.PlacedAt = s.cfg.Now()
	s.sales = append(s.sales, sale)
	return sale
}

func (s *Shop) sale(number string) *Sale {
	if i := slices.IndexFunc(s.sales, func(sale Sale) bool { return sale.Number == number }); i >= 0 {
		return &s.sales[i]
	}
	return nil
}

func (s *Shop) wrote(op Op, intent trading.Intent) {
	s.writes = append(s.writes, Write{Op: op, At: s.cfg.Now(), Intent: intent})
}

func cloneLines(lines []trading.Line) []trading.Line {
	lines = slices.Clone(lines)
	for i := range lines {
		lines[i].Options = maps.Clone(lines[i].Options)
	}
	return lines
}
