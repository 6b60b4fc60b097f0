package tradingtest

import (
	"cmp"
	"context"
	"html"
	"net/http"
	"sync"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

const shopURL = "https://shop.example"

// ShopConfig sets up a [Shop]. The zero value is a shop in yen that lists orders at once.
type ShopConfig struct {
	// Now is the shop's own clock. The default is time.Now.
	Now func() time.Time
	// ListLag is how long a new order stays out of the history and has no page.
	ListLag time.Duration
	// PageSize is the number of orders on a page of the history. The default is 10.
	PageSize int
	// Attended makes each purchase a [trading.AttendedPurchase], and each checkout
	// a [trading.Attended].
	Attended bool
	// Terse leaves variants, options and quantities out of the history.
	Terse bool
	// OrderPrefix begins each order number, to tell two shops' apart. The default is "order".
	OrderPrefix string

	// Currency is an ISO 4217 code. The default is JPY, which a [trading.Site] needs.
	Currency string
	// Payment, if set, is how every order is paid, whatever its products say.
	Payment trading.Payment
	// Checkout maps the name of each checkout value that the shop takes to its allowed
	// values. An empty list allows any text. An unknown name is
	// [trading.ErrInvalidIntent]. A value that is not allowed is [trading.ErrMismatch] at
	// Confirm, like a rejected coupon.
	Checkout map[string][]string
	// Notes writes a basket's reference into its order's note.
	Notes bool
	// Tracking is [trading.Terms.Tracking]. An order's page has its shipments either way.
	Tracking bool
	// Payer makes the result of [Shop.AsShop] a [trading.Payer]. NoCatalog keeps
	// it from being a [trading.Catalog].
	Payer, NoCatalog bool
	// Quirks are off by default. [Shop.EditQuirks] changes them later.
	Quirks Quirks
}

// Shop is one account at a shop, in memory. [Shop.AsShop] gives it to a worker as a
// [trading.Shop], and it is itself a [trading.Site] and a [trading.Catalog]. Its other
// methods are for the test: they change the shop, or show what it really holds.
//
// Like a careless real shop, it takes a second press or a second payment if it
// is sent one. For failures, hangs and crashes, wrap it with a [Process].
type Shop struct {
	cfg ShopConfig

	// mu guards the fields below and every purchase. An unexported method of Shop
	// is called with mu held, unless it takes mu itself.
	mu        sync.Mutex
	quirks    Quirks
	products  map[string]Product
	cart      []trading.Line
	linesMade int
	// rows is the history, drafts too, by number. taken is the ledger.
	rows, taken    []*row
	draft          *row
	writes         []Write
	pages          []*purchase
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
	cfg.Currency = cmp.Or(cfg.Currency, "JPY")
	return &Shop{cfg: cfg, quirks: cfg.Quirks, products: map[string]Product{}}
}

// OpenPages counts the purchases and checkouts that are not closed.
func (s *Shop) OpenPages() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.pages)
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

// Ready fails while the shop is signed out or throttled.
func (s *Shop) Ready(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.checkAccess(ctx)
}

// checkAccess returns an error if the context has ended, or the shop is throttled or signed out.
func (s *Shop) checkAccess(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if wait := s.throttledUntil.Sub(s.cfg.Now()); wait > 0 {
		return &trading.ThrottledError{RetryAfter: wait}
	}
	if s.signedOut {
		return trading.ErrSignedOut
	}
	return nil
}

func (s *Shop) money(minor int64) orderqueue.Money {
	return orderqueue.Money{Minor: minor, Currency: s.cfg.Currency}
}

func page(address, text string) evidence.Page {
	return evidence.Page{URL: address, Method: http.MethodGet, Status: http.StatusOK, HTML: []byte("<p>" + html.EscapeString(text) + "</p>")}
}
