package browser

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
	"github.com/gofrs/flock"

	"github.com/orderonce/orderonce/internal/chromium"
	"github.com/orderonce/orderonce/internal/redact"
)

// ErrInUse means that another Site, in this process or another, has the data folder.
var ErrInUse = errors.New("the browser's data folder is in use")

// startTimeout is generous, as a first start builds the data folder.
const startTimeout = time.Minute

// process is one run of the browser.
type process struct {
	site    *Site
	browser *chromedp.Browser
	// root is chromedp's context. It ends when the browser does.
	root   context.Context
	cancel context.CancelFunc
	lock   *flock.Flock
	// goroutines end with root.
	goroutines sync.WaitGroup

	// orderAllowed allows one request that places an order. That request clears it.
	orderAllowed atomic.Bool
	// firstWriteDue is true from a press until the first write that follows it.
	firstWriteDue atomic.Bool
	sockets       socketPage

	mu   sync.Mutex
	tabs map[target.ID]*tab
	// killed keeps new goroutines from starting.
	killed bool
}

func (s *Site) start(ctx context.Context, headless, loopbackOnly bool) (*process, error) {
	launch := chromium.Launch{Path: s.cfg.ExecPath, DataDir: s.cfg.DataDir, Headless: headless, LoopbackOnly: loopbackOnly}
	launch.JoinFrames = s.pageRules().entersFrames
	if launch.Path == "" {
		var err error
		launch.Path, err = chromium.Find()
		if err != nil {
			return nil, err
		}
	}
	if !headless && !chromium.HasDisplay() {
		return nil, errors.New("there is no display for the browser's window: run this on a desktop; all but the sign-in also works headless")
	}
	if err := os.MkdirAll(s.cfg.DataDir, 0o700); err != nil {
		return nil, fmt.Errorf("create the browser's data folder: %w", err)
	}
	p := &process{site: s, tabs: map[target.ID]*tab{}, lock: flock.New(filepath.Join(s.cfg.DataDir, "orderonce.lock"))}
	if locked, err := p.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the browser's data folder: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("%w: stop the worker or the sign-in window that has %s", ErrInUse, s.cfg.DataDir)
	}
	if err := forbidPreconnect(s.cfg.DataDir); err != nil {
		return nil, errors.Join(fmt.Errorf("set the browser's preferences: %w", err), p.lock.Unlock())
	}

	// With no window at the start, the browser restores no earlier page, and
	// outlives the windows that a person closes.
	options := append(launch.Options(), chromedp.Flag("no-startup-window", true), chromedp.Flag("allow-pre-commit-input", true))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	logf := func(format string, args ...any) {
		s.cfg.Logger.Debug("chromedp: " + redact.Links(fmt.Sprintf(format, args...)))
	}
	root, cancel := chromedp.NewContext(allocator, chromedp.WithLogf(logf), chromedp.WithErrorf(logf))
	p.root, p.cancel = root, sync.OnceFunc(func() { stop(); cancel() })

	ctx, done := context.WithTimeout(ctx, max(startTimeout, s.cfg.Timeout))
	defer done()
	// The first call binds the browser's life to its context, so it gets root.
	keep := context.AfterFunc(ctx, stop)
	_, err := chromedp.CallBrowser(root, cdpbrowser.GetVersion, cdp.Empty{})
	if !keep() {
		err = ctx.Err()
	}
	if err != nil {
		p.kill()
		return nil, fmt.Errorf("start the browser %s: %w", launch.Path, err)
	}
	p.browser = chromedp.FromContext(root).Browser
	s.cfg.Logger.Info("browser started", "path", launch.Path, "pid", p.browser.Process().Pid, "headless", headless)
	return p, nil
}

// callBrowser sends a command to the browser itself, which answers whatever its pages do.
func callBrowser[P, R any](ctx context.Context, p *process, command cdp.Command[P, R], params P) (R, error) {
	bounded, cancel := context.WithTimeout(ctx, p.site.cfg.Timeout)
	defer cancel()
	result, err := cdp.Call(bounded, p.browser, command, params)
	if err != nil && ctx.Err() == nil {
		// The cause is not wrapped: a lost browser must not look like the caller's own cancellation.
		err = fmt.Errorf("the browser failed at %s: %s", command.Method, err.Error())
	}
	return result, err
}

func (p *process) ping(ctx context.Context) error {
	_, err := callBrowser(ctx, p, cdpbrowser.GetVersion, cdp.Empty{})
	return err
}

func (p *process) spawn(run func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.killed {
		p.goroutines.Go(run)
	}
}

// stop closes the browser cleanly, so that it writes its cookies to disk.
func (p *process) stop() error {
	defer p.kill()
	if p.root.Err() != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(p.root, p.site.cfg.Timeout)
	defer cancel()
	err := p.keepSignIn(ctx)
	// The browser may exit before it answers.
	if chromedp.Cancel(ctx) != nil {
		p.awaitExit()
	}
	return err
}

func (p *process) awaitExit() {
	exited := make(chan struct{})
	p.spawn(func() {
		chromedp.FromContext(p.root).Allocator.Wait()
		close(exited)
	})
	select {
	case <-exited:
	case <-time.After(p.site.cfg.Timeout / 3):
	}
}

// kill returns once the browser and its goroutines are gone.
func (p *process) kill() {
	p.mu.Lock()
	p.killed = true
	p.mu.Unlock()
	p.cancel()
	p.goroutines.Wait()
	_ = p.lock.Unlock() // at worst the lock goes with this process
}

func (p *process) tabOf(id target.ID) *tab {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tabs[id]
}

// tabWithFrame returns the tab whose page holds a frame.
func (p *process) tabWithFrame(id cdp.FrameID) *tab {
	p.mu.Lock()
	tabs := slices.Collect(maps.Values(p.tabs))
	p.mu.Unlock()
	for _, t := range tabs {
		if t.frame(id).page != "" {
			return t
		}
	}
	return nil
}
