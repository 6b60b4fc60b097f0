package browser

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
)

var errWindowClosed = errors.New("the browser's window has closed or crashed")

// tab is one window, and what its events have told of it.
type tab struct {
	site    *Site
	process *process
	id      target.ID
	target  *chromedp.Target
	detach  context.CancelFunc

	mu      sync.Mutex
	current tabState
	// frames are those inside the page that have a document.
	frames map[cdp.FrameID]worlds
	// requests are those in flight that may change the page.
	requests map[network.RequestID]request
	// requestCounts counts the document's requests by their address, to tell a poll.
	requestCounts map[string]int
	// callCtx is cancelled when a dialog or a navigation begins, because either one blocks
	// our calls to the page.
	callCtx   context.Context
	interrupt context.CancelFunc
}

type tabState struct {
	// shown is the document in the window, and coming the last that was asked for.
	shown, coming response
	// navigation is the request for coming, until it commits or fails.
	navigation network.RequestID
	// documents counts those that have committed.
	documents int
	// ownWorld and pageWorld name the document's two JavaScript contexts.
	ownWorld, pageWorld string
	// actedAt is our last action, and busyAt the later of that and the page's last traffic.
	actedAt, busyAt time.Time
	// freshAt is the last of our actions, the page's arrival, and the shop's answers other than to a poll.
	freshAt time.Time
	// sent counts the navigations and writes since our last action.
	sent int
	// writeFailed is true if one of those writes got no answer, or a server's error.
	writeFailed bool
	// unserved are the addresses whose last request since that action the shop did not serve.
	unserved []string
	// failure ends the present step.
	failure error
	gone    bool

	// watched are the worlds whose guards hold a reading of the confirmation page.
	watched []string
	// checked is the last check of that page, until a press uses it up.
	checked *checkedPage
	// buttonWorld is the world in which the submit button was unlocked.
	buttonWorld string
	// pressed is true once the submit button has been unlocked. From then on, a
	// dialog is a person's to answer.
	pressed bool
	// confirming answers yes to the page's confirm box.
	confirming bool
	// expectedBox matches the one confirm box that is part of the press.
	expectedBox *regexp.Regexp
	dialogOpen  bool
	// dialog is the message of the last dialog since our last action.
	dialog string
	// dismissals counts the clicks on this document's banners.
	dismissals int
	// html is the last that could be read.
	html []byte
}

type response struct {
	url, method string
	status      int
	header      http.Header
	body        []byte
}

func (p *process) openTab(ctx context.Context) (*tab, error) {
	// A window of its own, as a tab behind another is not drawn. It must not take
	// the keyboard from a person who is answering a challenge.
	window, err := callBrowser(ctx, p, target.CreateTarget, target.CreateTargetParams{URL: "about:blank", NewWindow: new(true), Background: new(true)})
	if err != nil {
		return nil, err
	}
	t := &tab{site: p.site, process: p, id: window.TargetID, detach: func() {}}
	t.frames, t.requests, t.requestCounts = map[cdp.FrameID]worlds{}, map[network.RequestID]request{}, map[string]int{}
	t.callCtx, t.interrupt = context.WithCancel(p.root)
	p.mu.Lock()
	p.tabs[t.id] = t
	p.mu.Unlock()
	if err := t.setUp(ctx); err != nil {
		t.discard(ctx)
		return nil, err
	}
	return t, nil
}

func (t *tab) setUp(ctx context.Context) error {
	attached, life, detach, err := t.process.attach(ctx, t.id, chromedp.WithListener(t.onEvent))
	if err != nil {
		return err
	}
	t.target, t.detach = attached, detach
	detached, err := chromedp.Detached(life)
	if err != nil {
		return err
	}
	t.process.spawn(func() {
		select {
		case <-detached:
		case <-life.Done():
		}
		t.change(func(s *tabState) { s.gone = true; t.interruptCalls() })
	})
	// A service worker would answer from its cache, and send requests that no window owns.
	if _, err := callPage(ctx, t, network.SetBypassServiceWorker, network.SetBypassServiceWorkerParams{Bypass: true}); err != nil {
		return err
	}
	if _, err := callPage(ctx, t, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: pendingScript}); err != nil {
		return err
	}
	_, err = callPage(ctx, t, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{
		Source: t.site.script(), WorldName: worldName,
	})
	return err
}

// close returns nil once nothing can be done in the window any more.
func (t *tab) close(ctx context.Context) error {
	p := t.process
	if err := p.closeWindow(ctx, t.id); err != nil && p.root.Err() == nil {
		if ctx.Err() != nil {
			return fmt.Errorf("close the browser's window: %w", err)
		}
		t.site.cfg.Logger.Warn("a window did not close, so the browser is stopped", "error", err)
		p.cancel()
	}
	t.change(func(s *tabState) { s.gone = true })
	t.detach()
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.tabs, t.id)
	return nil
}

// discard closes a window that nobody will hold, even if ctx has ended.
func (t *tab) discard(ctx context.Context) {
	_ = t.close(context.WithoutCancel(ctx)) // only the context's end makes it fail
}

func (t *tab) usable() bool {
	s := t.state()
	return !s.gone && s.navigation == "" && !s.dialogOpen
}

func (t *tab) state() tabState {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.current
}

func (t *tab) change(apply func(*tabState)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	apply(&t.current)
}

// beginAction clears the results of earlier actions.
func (t *tab) beginAction() {
	t.change(func(s *tabState) {
		s.actedAt, s.busyAt, s.freshAt = time.Now(), time.Now(), time.Now()
		s.sent, s.writeFailed, s.unserved, s.failure, s.dialog = 0, false, nil, nil, ""
	})
}

// markBusy restarts the idle time, so that the page can react to our last action.
func (t *tab) markBusy() {
	t.change(func(s *tabState) { s.busyAt = time.Now() })
}

// interruptCalls cancels the calls that are waiting for the page. The caller holds t.mu.
func (t *tab) interruptCalls() {
	t.interrupt()
	t.callCtx, t.interrupt = context.WithCancel(t.process.root)
}
