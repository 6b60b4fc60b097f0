package rakuten

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/browser"
)

// Site is one account at Rakuten Ichiba, signed in within a browser of its own.
// It reads with this package's readers, and buys through the owner's profile.
type Site struct {
	browser *browser.Site
	scraper *scraper
	standIn standIn
	now     func() time.Time

	mu sync.Mutex
	// soleVariants maps each opened item that has only one variant to that variant's id.
	soleVariants map[string]string
}

var (
	_ trading.Site    = (*Site)(nil)
	_ trading.Catalog = (*Site)(nil)
	_ trading.Prepaid = (*Site)(nil)
)

// New returns a Site. Its browser starts with the first call that needs it.
func New(cfg Config) (*Site, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, fmt.Errorf("rakuten: %w", err)
	}
	b, err := browser.New(cfg.Browser)
	if err != nil {
		return nil, err
	}
	s := &Site{browser: b, standIn: standIn(cfg.StandInURL), now: cfg.Now, soleVariants: map[string]string{}}
	if cfg.ScraperURL != "" {
		s.scraper = newScraper(cfg.ScraperURL, cfg.ScraperToken)
	}
	return s, nil
}

// Close ends the browser.
func (s *Site) Close() error { return s.browser.Close() }

// Login opens a window in which the owner signs in, and returns when it is
// closed. It starts at the order list, which leads to the sign-in form.
func (s *Site) Login(ctx context.Context) error {
	return s.browser.Login(ctx, s.standIn.local(orderListURL(1)))
}

// Rehearse walks to the confirmation page and back, as [browser.Site.RehearseShop] does.
func (s *Site) Rehearse(ctx context.Context, intent trading.Intent) (browser.Rehearsal, error) {
	return s.browser.RehearseShop(ctx, s.Shop(), intent)
}

// Rehearsed is [browser.Site.Rehearsed].
func (s *Site) Rehearsed() (time.Time, error) { return s.browser.Rehearsed() }

// PaysAtSubmit reports what the profile says.
func (s *Site) PaysAtSubmit() bool { return s.browser.PaysAtSubmit() }

// Normalize accepts what [ParseItemURL] accepts.
func (s *Site) Normalize(intent trading.Intent) (trading.Intent, error) {
	if err := checkOneItem(intent); err != nil {
		return trading.Intent{}, err
	}
	item, _, err := normalizeItem(intent.Basket().Items[0])
	if err != nil {
		return trading.Intent{}, err
	}
	intent.ItemURL, intent.VariantID = item.ItemURL, item.VariantID
	return intent, nil
}

// view is one load of a page, in the two forms that the readers need.
type view struct {
	// rendered is what the browser made of the page, and serves as evidence.
	rendered evidence.Page
	// source is the page as it was sent: an app may remove the data that it came with.
	source evidence.Page
}

// load fails for a sign-in form or a refusal, but still returns the page, for the evidence.
func (s *Site) load(ctx context.Context, address, waitFor string) (view, error) {
	visit := browser.Visit{URL: s.standIn.local(address), WaitFor: waitFor}
	if history := "https://" + historyHost + "/"; strings.HasPrefix(address, history) {
		// Only a page that stays on a sign-in host means signed out.
		visit.WaitForURL = s.standIn.local(history)
	}
	doc, err := s.browser.Load(ctx, visit)
	v := view{rendered: doc.Page}
	final := s.standIn.public(doc.URL)
	// The older sign-in host is not allowed, so being sent there comes as an error too.
	if out := checkSignedIn(final); errors.Is(out, trading.ErrSignedOut) {
		return v, out
	}
	if err != nil {
		return v, err
	}
	v.source = evidence.Page{URL: final, Status: doc.Status, HTML: doc.Body}
	return v, doc.Throttled(s.now())
}
