package browser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"

	"github.com/orderonce/orderonce/internal/chromium/chromiumtest"
	"github.com/orderonce/orderonce/internal/demoshop"
	"github.com/orderonce/orderonce/trading"
)

const demoProfilePath = "../../examples/profiles/demoshop.yaml"

// A browser is slow to start, so tests borrow one and give it back.
var (
	demoRigs  pool[*demoRig]
	stageRigs pool[*stageRig]
)

func TestMain(m *testing.M) {
	code := m.Run()
	for _, closeRig := range append(demoRigs.closers, stageRigs.closers...) {
		closeRig()
	}
	os.Exit(code)
}

type pool[R any] struct {
	mu      sync.Mutex
	idle    []R
	closers []func()
}

// borrow lends a rig for the test. One that saw a test fail is not lent again.
func (p *pool[R]) borrow(t *testing.T, build func(dataDir string, atExit func(func())) R) (rig R) {
	t.Helper()
	chromiumtest.Path(t)
	p.mu.Lock()
	last := len(p.idle) - 1
	if last >= 0 {
		rig, p.idle = p.idle[last], p.idle[:last]
	}
	p.mu.Unlock()
	if last < 0 {
		dataDir, err := os.MkdirTemp("", "orderonce-browser-")
		must(t, err)
		atExit := func(run func()) {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.closers = append([]func(){run}, p.closers...)
		}
		atExit(func() { os.RemoveAll(dataDir) })
		rig = build(dataDir, atExit)
	}
	t.Cleanup(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if !t.Failed() {
			p.idle = append(p.idle, rig)
		}
	})
	return rig
}

// newSite waits long for a page to load, as the machine may be busy, and briefly
// for an element, as many tests expect none.
func newSite(t *testing.T, profile *Profile, baseURL, dataDir string) *Site {
	t.Helper()
	site, err := New(Config{
		Profile: profile, BaseURL: baseURL, DataDir: dataDir,
		ExecPath: chromiumtest.Path(t), Headless: true, Timeout: time.Minute,
	})
	must(t, err)
	site.elementWait, site.emptyTime = 600*time.Millisecond, 0
	return site
}

// ownSite is a Site that no other test will use.
func ownSite(t *testing.T, profile *Profile, baseURL string) *Site {
	t.Helper()
	site := newSite(t, profile, baseURL, scratchDir(t))
	t.Cleanup(func() { must(t, site.Close()) })
	return site
}

// scratchDir is not t.TempDir, which fails the test if one of the browser's
// helper processes is still writing as the folder is removed.
func scratchDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "orderonce-browser-")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

// demoProfile returns the shipped profile, with pairs of old and new text replaced.
func demoProfile(t testing.TB, edits ...string) *Profile {
	t.Helper()
	profile, err := ParseProfile("demoshop.yaml", []byte(edited(t, demoProfileText(t), edits...)))
	must(t, err)
	return profile
}

func demoProfileText(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile(demoProfilePath)
	must(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func edited(t testing.TB, text string, edits ...string) string {
	t.Helper()
	for i := 0; i < len(edits); i += 2 {
		if !strings.Contains(text, edits[i]) {
			t.Fatalf("there is no %q to replace", edits[i])
		}
		text = strings.Replace(text, edits[i], edits[i+1], 1)
	}
	return text
}

// demoRig is the demo shop and a browser that is signed in to a new account there.
type demoRig struct {
	shop    *demoshop.Shop
	site    *Site
	account string
	// accounts counts the sign-ins, and earlierPresses those of earlier tests.
	accounts, earlierPresses int
}

func borrowDemo(t *testing.T) *demoRig {
	t.Helper()
	rig := demoRigs.borrow(t, func(dataDir string, atExit func(func())) *demoRig {
		shop, err := demoshop.Start("127.0.0.1:0", demoshop.Config{PageSize: 2})
		must(t, err)
		site := newSite(t, demoProfile(t), shop.URL(), dataDir)
		atExit(func() { site.Close(); shop.Close() })
		must(t, site.saveRehearsal())
		return &demoRig{shop: shop, site: site}
	})
	rig.shop.SetConditions(demoshop.Conditions{})
	rig.signIn(t)
	return rig
}

// ownDemo has a browser of its own, and a profile that is not rehearsed.
func ownDemo(t *testing.T, edits ...string) *demoRig {
	t.Helper()
	shop, err := demoshop.Start("127.0.0.1:0", demoshop.Config{})
	must(t, err)
	t.Cleanup(func() { shop.Close() })
	rig := &demoRig{shop: shop, site: ownSite(t, demoProfile(t, edits...), shop.URL())}
	rig.signIn(t)
	return rig
}

func (r *demoRig) signIn(t *testing.T) {
	t.Helper()
	r.accounts++
	r.account, r.earlierPresses = fmt.Sprintf("account-%d", r.accounts), r.shop.Presses()
	r.signInAgain(t)
}

func (r *demoRig) signInAgain(t *testing.T) {
	t.Helper()
	must(t, r.site.read(t.Context(), func(ctx context.Context, window *tab) error {
		if err := window.navigate(ctx, r.shop.URL()+"/login"); err != nil {
			return err
		}
		return window.retry(ctx, func() error {
			_, err := run[any](ctx, window, `async (account, password) => {
				const request = new XMLHttpRequest();
				request.open('POST', '/login', false);
				request.send(new URLSearchParams({account, password}));
			}`, r.account, demoshop.Password)
			return err
		})
	}))
}

func (r *demoRig) intent(code string) trading.Intent {
	return trading.Intent{ItemURL: r.shop.ItemURL(code), Quantity: 1}
}

func (r *demoRig) orders() (numbers []string) {
	for _, order := range r.shop.Orders() {
		if order.Account == r.account {
			numbers = append(numbers, order.Number)
		}
	}
	return numbers
}

// wantShopSaw checks the shop's own counts.
func (r *demoRig) wantShopSaw(t *testing.T, presses, orders int) {
	t.Helper()
	if got := r.shop.Presses() - r.earlierPresses; got != presses || len(r.orders()) != orders {
		t.Errorf("the shop saw %d presses and took the orders %q, want %d and %d", got, r.orders(), presses, orders)
	}
}

func open(t *testing.T, site *Site, intent trading.Intent) oneItem {
	t.Helper()
	opened, err := site.Open(t.Context(), intent)
	must(t, err)
	t.Cleanup(func() { must(t, opened.Close(context.Background())) })
	return opened.(oneItem)
}

// confirmed returns a checkout on the confirmation page, and leave to press there.
func confirmed(t *testing.T, site *Site, intent trading.Intent) (oneItem, trading.Press) {
	t.Helper()
	c := open(t, site, intent)
	must(t, c.Add(t.Context()))
	total, err := c.Confirm(t.Context())
	must(t, err)
	return c, leave(total)
}

func leave(totalYen int64) trading.Press {
	return trading.Press{TotalYen: totalYen, Allowed: func() error { return nil }}
}

// personClicks uses the mouse, and none of the checks that the Site makes.
func personClicks(t *testing.T, window *tab, css string) {
	t.Helper()
	ctx := t.Context()
	var at clickPoint
	must(t, window.retry(ctx, func() (err error) {
		at, err = run[clickPoint](ctx, window, `css => {
			const box = document.querySelector(css).getBoundingClientRect();
			return {x: box.left + box.width / 2, y: box.top + box.height / 2};
		}`, css)
		return err
	}))
	for _, kind := range []input.DispatchMouseEventType{"mousePressed", "mouseReleased"} {
		_, err := callPage(ctx, window, input.DispatchMouseEvent, input.DispatchMouseEventParams{Type: kind, X: at.X, Y: at.Y, Button: "left", ClickCount: 1})
		if !errors.Is(err, errInterrupted) {
			must(t, err)
		}
	}
	window.markBusy()
}

// inPage runs a function as the page's own script.
func inPage(t *testing.T, window *tab, function string) {
	t.Helper()
	if _, err := runIn[any](t.Context(), window, window.state().pageWorld, function); !errors.Is(err, errInterrupted) {
		must(t, err)
	}
	window.markBusy()
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, target error, parts ...string) {
	t.Helper()
	if err == nil || target != nil && !errors.Is(err, target) {
		t.Fatalf("got the error %v, want one that wraps %q", err, target)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error %q does not say %q", err, part)
		}
	}
}

// wantDoubt checks that an error after the press does not claim that there is no order.
func wantDoubt(t *testing.T, err error) {
	t.Helper()
	if err == nil || errors.Is(err, trading.ErrNotPressed) || errors.Is(err, trading.ErrRefused) {
		t.Fatalf("got the error %v, want doubt", err)
	}
}
