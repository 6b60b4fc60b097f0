package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/orderonce/orderonce/trading"
)

// Config sets up a [Site]. A zero value is the default, unless the field is required.
type Config struct {
	// Profile says how to buy. Without one, [Site.Load] and [Site.Login] work, and
	// all else is [trading.ErrNotImplemented].
	Profile *Profile
	// BaseURL replaces the profile's base_url, to reach the same shop elsewhere.
	BaseURL string
	// Hosts are allowed beside the profile's, and are written as it writes them.
	// If every allowed host is loopback, the browser can reach no other machine.
	Hosts []string

	// DataDir is required. It holds the account's cookies, so keep it as private
	// as a password. One Site at a time can use it.
	DataDir string
	// ExecPath is the browser. By default it is found on the system.
	ExecPath string
	// Headless shows no window, so no person can press or answer a challenge.
	Headless bool
	// Timeout is the longest wait for one page. A page that has stopped loading
	// gets a sixth of it to show an element. The default is 30 seconds.
	Timeout time.Duration

	// Now is the wall clock. The default is time.Now.
	Now func() time.Time
	// Logger is silent by default.
	Logger *slog.Logger
}

// Site is one account at one shop, in a browser of its own. The browser starts
// at the first call that needs it, and again after a crash.
type Site struct {
	cfg     Config
	profile *Profile
	base    *url.URL
	hosts   hosts
	// patience is how long a page that has stopped loading gets to show something.
	patience time.Duration

	// turn is held to start or stop the browser, and to use its reading window.
	turn    chan struct{}
	process *process
	reader  *tab
	// life ends with Close.
	life context.Context
	end  context.CancelFunc

	mu sync.Mutex
	// findings is not nil during a rehearsal.
	findings []Finding
}

var (
	_ trading.Site    = (*Site)(nil)
	_ trading.Prepaid = (*Site)(nil)
)

var errClosed = errors.New("the browser has been closed")

// New checks the config. It starts no browser. Call [Site.Close] when done.
func New(cfg Config) (*Site, error) {
	if cfg.DataDir == "" {
		return nil, errors.New("Config.DataDir is required")
	}
	if cfg.Timeout < 0 {
		return nil, fmt.Errorf("Config.Timeout is %s: it must be positive", cfg.Timeout)
	}
	var err error
	if cfg.DataDir, err = filepath.Abs(cfg.DataDir); err != nil {
		return nil, fmt.Errorf("Config.DataDir: %w", err)
	}
	cfg.Timeout = cmp.Or(cfg.Timeout, 30*time.Second)
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	if cfg.Now == nil {
		cfg.Now = time.Now
	}

	s := &Site{cfg: cfg, profile: cfg.Profile, patience: cfg.Timeout / 6, turn: make(chan struct{}, 1)}
	if s.profile != nil {
		s.base, s.hosts = s.profile.base, slices.Clone(s.profile.hosts)
	}
	if cfg.BaseURL != "" {
		if s.base, err = parseBaseURL(cfg.BaseURL); err != nil {
			return nil, fmt.Errorf("Config.BaseURL: %w", err)
		}
	}
	if s.base != nil {
		s.hosts = append(s.hosts, hostOf(s.base))
	}
	for _, text := range cfg.Hosts {
		host, err := parseHost(text)
		if err != nil || host == anyHost {
			return nil, fmt.Errorf("Config.Hosts: %q is not a host such as shop.example.com", text)
		}
		s.hosts = append(s.hosts, host)
	}
	if len(s.hosts) == 0 {
		return nil, errors.New("Config.Profile, Config.BaseURL or Config.Hosts is required: no host is allowed")
	}
	slices.Sort(s.hosts)
	s.hosts = slices.Compact(s.hosts)
	s.life, s.end = context.WithCancel(context.Background())
	return s, nil
}

// Close stops the browser, with any checkout that is open, and saves the sign-in.
func (s *Site) Close() error {
	s.end()
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	return s.stopBrowser()
}

// take waits for the turn. Its context also ends with the Site.
func (s *Site) take(ctx context.Context) (_ context.Context, release func(), _ error) {
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	if s.life.Err() != nil {
		<-s.turn
		return nil, nil, errClosed
	}
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.life, cancel)
	return ctx, func() { stop(); cancel(); <-s.turn }, nil
}

func (s *Site) stopBrowser() error {
	if s.process == nil {
		return nil
	}
	p := s.process
	s.process, s.reader = nil, nil
	return p.stop()
}

// running returns a browser that answers. The caller has the turn.
func (s *Site) running(ctx context.Context) (*process, error) {
	if s.process != nil {
		err := s.process.ping(ctx)
		if err == nil || ctx.Err() != nil {
			return s.process, ctx.Err()
		}
		s.cfg.Logger.Warn("the browser has stopped and is started again", "error", err)
		s.process.kill()
		s.process, s.reader = nil, nil
	}
	p, err := s.start(ctx, s.cfg.Headless, s.hosts.loopbackOnly())
	if err != nil {
		return nil, err
	}
	if err := p.watchTraffic(ctx); err != nil {
		p.kill()
		return nil, err
	}
	s.process = p
	return p, nil
}

// read lends out the reading window, which no checkout uses.
func (s *Site) read(ctx context.Context, use func(context.Context, *tab) error) error {
	ctx, release, err := s.take(ctx)
	if err != nil {
		return err
	}
	defer release()
	p, err := s.running(ctx)
	if err != nil {
		return err
	}
	if s.reader != nil && !s.reader.usable() {
		s.reader.discard(ctx)
		s.reader = nil
	}
	if s.reader == nil {
		if s.reader, err = p.openTab(ctx); err != nil {
			return err
		}
	}
	return use(ctx, s.reader)
}

func (s *Site) resolve(address string) string {
	if s.base != nil {
		if u, err := s.base.Parse(address); err == nil {
			return u.String()
		}
	}
	return address
}

// CanBuy returns [trading.ErrNotImplemented] if the Site has no profile.
func (s *Site) CanBuy() error {
	if s.profile == nil {
		return fmt.Errorf("%w: there is no site profile", trading.ErrNotImplemented)
	}
	return nil
}

// PaysAtSubmit reports whether the profile says that every order is paid as it is placed.
func (s *Site) PaysAtSubmit() bool {
	return s.profile != nil && s.profile.submit.payment == trading.PaymentAtSubmit && s.profile.submit.unpaid == nil
}

// Ready loads the profile's check_url.
func (s *Site) Ready(ctx context.Context) error {
	if err := s.CanBuy(); err != nil {
		return err
	}
	p := s.profile
	return s.read(ctx, func(ctx context.Context, t *tab) error {
		return t.visit(ctx, p.checkURL, func(v view) error {
			if p.signedIn != nil && !v.shows(p.signedIn) {
				return notYet("the page does not look as %s says", p.signedIn[0].at)
			}
			return nil
		}, p.signedIn)
	})
}

// Normalize refuses a URL outside the allowed hosts or the profile's item path,
// and drops its fragment and every parameter that does not identify the item.
func (s *Site) Normalize(intent trading.Intent) (trading.Intent, error) {
	if err := s.CanBuy(); err != nil {
		return intent, err
	}
	u, err := url.Parse(strings.TrimSpace(intent.ItemURL))
	if err == nil {
		err = s.hosts.check(u)
	}
	if err != nil {
		return intent, fmt.Errorf("%w: item_url: %w", trading.ErrInvalidIntent, err)
	}
	address, variant := s.itemURL(u)
	if path := s.profile.item.path; path != nil && !path.MatchString(address.Path) {
		return intent, fmt.Errorf("%w: item_url: %s is not the path of an item, which matches %s", trading.ErrInvalidIntent, address.Path, path)
	}
	if variant != "" && intent.VariantID != "" && variant != intent.VariantID {
		return intent, fmt.Errorf("%w: item_url names the variant %q, and variant_id is %q", trading.ErrInvalidIntent, variant, intent.VariantID)
	}
	intent.ItemURL, intent.VariantID = address.String(), cmp.Or(intent.VariantID, variant)
	return intent, nil
}

// itemURL gives one form to an item's URL, whether a task, the cart or the history wrote it.
func (s *Site) itemURL(u *url.URL) (_ *url.URL, variant string) {
	item, query := s.profile.item, u.Query()
	// Resolving removes dot segments, which the browser would follow even when they are escaped.
	clean := (&url.URL{Scheme: u.Scheme, Host: hostOf(u)}).ResolveReference(&url.URL{Path: cmp.Or(u.Path, "/")})
	if strings.Contains(strings.ToUpper(u.RawPath), "%2F") {
		clean.RawPath = u.RawPath
	}
	if item.path != nil && !item.path.MatchString(clean.Path) {
		for _, other := range []string{clean.Path + "/", strings.TrimSuffix(clean.Path, "/")} {
			if item.path.MatchString(other) {
				clean.Path = other
			}
		}
	}
	kept := url.Values{}
	for _, name := range item.keepParams {
		if query.Has(name) {
			kept[name] = query[name]
		}
	}
	clean.RawQuery = kept.Encode()
	if item.variantParam != "" {
		variant = query.Get(item.variantParam)
	}
	return clean, variant
}
