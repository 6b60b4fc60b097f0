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
	"sync/atomic"
	"time"

	"github.com/orderonce/orderonce/internal/wait"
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
// at the first call that needs it, and again after a crash. [Site.Shop] gives it
// to a worker.
type Site struct {
	cfg     Config
	profile *Profile
	base    *url.URL
	hosts   hosts
	// elementWait is how long a page that has stopped loading gets to show something.
	elementWait time.Duration
	// emptyTime is how long a history must stay empty before it is believed.
	emptyTime time.Duration

	// inUse is held to start or stop the browser, and to use its reading window.
	inUse   wait.Lock
	process *process
	reader  *tab
	// reads counts the uses of the reading window.
	reads   atomic.Int64
	history historyReader
	// life ends with Close.
	life context.Context
	end  context.CancelFunc

	// rehearsal is nil except during one.
	rehearsal atomic.Pointer[rehearsalLog]
}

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
	cfg.DataDir, err = filepath.Abs(cfg.DataDir)
	if err != nil {
		return nil, fmt.Errorf("Config.DataDir: %w", err)
	}
	cfg.Timeout = cmp.Or(cfg.Timeout, 30*time.Second)
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	if cfg.Now == nil {
		cfg.Now = time.Now
	}

	s := &Site{cfg: cfg, profile: cfg.Profile, elementWait: cfg.Timeout / 6, emptyTime: 5 * time.Second, inUse: wait.NewLock()}
	if s.profile != nil {
		s.base, s.hosts = s.profile.base, slices.Clone(s.profile.hosts)
	}
	if cfg.BaseURL != "" {
		s.base, err = parseBaseURL(cfg.BaseURL)
		if err != nil {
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
	_ = s.inUse.Lock(context.Background()) // this context never ends
	defer s.inUse.Unlock()
	return s.stopBrowser()
}

// lockBrowser locks the browser for one caller. The returned context also ends when the Site closes.
func (s *Site) lockBrowser(ctx context.Context) (_ context.Context, unlock func(), _ error) {
	if err := s.inUse.Lock(ctx); err != nil {
		return nil, nil, err
	}
	if s.life.Err() != nil {
		s.inUse.Unlock()
		return nil, nil, errClosed
	}
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.life, cancel)
	return ctx, func() { stop(); cancel(); s.inUse.Unlock() }, nil
}

func (s *Site) stopBrowser() error {
	if s.process == nil {
		return nil
	}
	p := s.process
	s.process, s.reader = nil, nil
	return p.stop()
}

// running returns a browser that answers. The caller holds inUse.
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

// read calls use with the reading window, which no checkout uses.
func (s *Site) read(ctx context.Context, use func(context.Context, *tab) error) error {
	ctx, unlock, err := s.lockBrowser(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	p, err := s.running(ctx)
	if err != nil {
		return err
	}
	if s.reader != nil && !s.reader.usable() {
		s.reader.discard(ctx)
		s.reader = nil
	}
	if s.reader == nil {
		s.reader, err = p.openTab(ctx)
		if err != nil {
			return err
		}
	}
	s.reads.Add(1)
	err = use(ctx, s.reader)
	s.reader.recordProblems(ctx, err)
	return err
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

// Ready loads the profile's check_url.
func (s *Site) Ready(ctx context.Context) error {
	if err := s.CanBuy(); err != nil {
		return err
	}
	p := s.profile
	return s.read(ctx, func(ctx context.Context, t *tab) error {
		return t.reach(ctx, p.account, func(v view) error {
			if p.signedIn != nil && !v.shows(p.signedIn) {
				return notYet("the page at %s does not look as %s says", publicURL(v.url), p.signedIn[0].at)
			}
			return nil
		}, p.signedIn)
	})
}
