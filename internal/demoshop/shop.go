// Package demoshop is a small web shop that sells nothing, and a [Site] that
// buys there over plain HTTP.
//
// The shop behaves as real ones do where it matters to a buyer who must not buy twice:
// the cart outlives a session, the order history lags, and chosen items fail at the
// worst moment. Tests check their results against its [Shop.Ledger]. It keeps
// everything in memory, and its control routes need no sign-in, so it belongs on
// loopback.
package demoshop

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"time"
)

// The sign-in. Any account name works, and each has its own cart and history.
const (
	DefaultAccount = "demo"
	Password       = "demo"
)

// What the confirmation page shows, unless the item says otherwise.
const (
	Address       = "1-1 Example Street, Chiyoda, Tokyo"
	PaymentMethod = "Card ending 4242"
)

// Config sets the shop's pace. The zero value is a shop that answers at once.
type Config struct {
	// ListLag is how long a new order stays out of the history.
	ListLag time.Duration
	// StepDelay slows every page: half before its effect, half before its answer.
	StepDelay time.Duration
	// ShipAfter is the time from payment to shipping, and again from shipping to
	// delivery. The default is a minute.
	ShipAfter time.Duration
	// PageSize is the number of orders on a page of the history. The default is 10.
	PageSize int
	// Now is the shop's clock. The default is time.Now.
	Now func() time.Time
	// OnRequest, if set, sees each request for a page before it takes effect, and
	// may block to hold it there.
	OnRequest func(*http.Request)
	// OnAnswer is like OnRequest, but runs after the effect and before the answer.
	OnAnswer func(*http.Request)
}

func (c Config) validate() error {
	switch {
	case c.ListLag < 0:
		return errors.New("demoshop: ListLag is negative")
	case c.StepDelay < 0:
		return errors.New("demoshop: StepDelay is negative")
	case c.ShipAfter < 0:
		return errors.New("demoshop: ShipAfter is negative")
	case c.PageSize < 0:
		return errors.New("demoshop: PageSize is negative")
	}
	return nil
}

// Shop is a running demo shop. Its methods are safe for concurrent use.
type Shop struct {
	cfg    Config
	url    string
	server *http.Server
	served chan error
	// numberPrefix starts each order number, so that a restarted shop repeats none.
	numberPrefix string

	mu              sync.Mutex
	sessions        map[string]string // cookie to account
	carts           map[string][]Line // by account
	drafts          map[string]*draft // by the confirmation form's token
	orders          []*Order          // oldest first
	lineCount       int
	throttled       int
	presses         int
	throttledVisits int
	conditions      Conditions
	random          *rand.Rand
}

// Start serves a new shop on addr, such as "127.0.0.1:0", until [Shop.Close].
func Start(addr string, cfg Config) (*Shop, error) {
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	cfg.ShipAfter = cmp.Or(cfg.ShipAfter, time.Minute)
	cfg.PageSize = cmp.Or(cfg.PageSize, 10)
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("demoshop: %w", err)
	}
	s := &Shop{
		cfg:          cfg,
		url:          "http://" + listener.Addr().String(),
		served:       make(chan error, 1),
		numberPrefix: fmt.Sprintf("D%06d", rand.IntN(1_000_000)),
		sessions:     map[string]string{},
		carts:        map[string][]Line{},
		drafts:       map[string]*draft{},
		random:       rand.New(rand.NewPCG(1, 2)),
	}
	s.server = &http.Server{Handler: s.routes(), ReadHeaderTimeout: time.Minute}
	go func() {
		s.served <- s.server.Serve(listener)
		close(s.served)
	}()
	return s, nil
}

// URL is the shop's address, with no slash at the end.
func (s *Shop) URL() string { return s.url }

// ItemURL is the address of the item with that code.
func (s *Shop) ItemURL(code string) string { return s.url + itemPath(code) }

// Close drops every connection and stops the shop.
func (s *Shop) Close() error {
	err := s.server.Close()
	if served := <-s.served; !errors.Is(served, http.ErrServerClosed) {
		return errors.Join(err, served)
	}
	return err
}
