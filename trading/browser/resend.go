package browser

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/orderonce/orderonce/internal/wait"
)

// When a connection that was used before is reset, the browser sends its request
// again, even a POST, and one press can make three orders. On a new connection it
// reports the reset. So every write is given a new connection.
//
// Closing the idle ones is not enough for the order. HTTP/2 shares a connection
// that is busy with an image, and on HTTP/1.1 an image can free its connection
// while the new one is still being made. So before the order all are closed.

// socketPage is the browser's own page of network tools, in a minimised window.
type socketPage struct {
	mu     sync.Mutex
	target *chromedp.Target
	detach context.CancelFunc
}

// The lookup follows the command down the same channel, so its answer shows that
// the sockets are closed. The browser resolves "localhost" by itself.
const socketScript = `(async () => {
	const {sendWithPromise} = await import('chrome://resources/js/cr.js');
	chrome.send('%s');
	await sendWithPromise('resolveHost', 'localhost').catch(() => {});
})()`

func (p *process) closeIdleSockets(ctx context.Context) {
	p.renewSockets(ctx, func() bool { return false })
}

// renewSockets closes the idle connections, or all of them, which ends the requests
// in flight. It only warns if it fails: the worker still counts the orders.
func (p *process) renewSockets(ctx context.Context, all func() bool) {
	page := &p.sockets
	page.mu.Lock()
	defer page.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, p.site.cfg.Timeout/2)
	defer cancel()
	// This is decided under the lock, so that no write is sent between the decision and
	// the closing.
	command := "closeIdleSockets"
	if all() {
		command = "flushSocketPools"
	}
	var err error
	// Twice, as a person may have closed the window.
	for range 2 {
		if page.target == nil {
			err = p.openSocketPage(ctx)
			if err != nil {
				break
			}
		}
		_, err = page.evaluate(ctx, fmt.Sprintf(socketScript, command))
		if !errors.Is(err, chromedp.ErrTargetDetached) {
			break
		}
		page.detach()
		page.target = nil
	}
	if err != nil {
		p.site.cfg.Logger.Warn("idle connections could not be closed, so the browser may resend a request after a reset", "error", err)
	}
}

func (p *process) openSocketPage(ctx context.Context) error {
	page := &p.sockets
	window, err := p.openMinimised(ctx, "chrome://net-internals/#sockets")
	if err != nil {
		return err
	}
	page.target, _, page.detach, err = p.attach(ctx, window)
	if err != nil {
		return err
	}
	for {
		loaded, err := page.evaluate(ctx, "location.href !== 'about:blank' && document.readyState === 'complete'")
		if _, replaced := errors.AsType[*cdproto.Error](err); loaded || err != nil && !replaced {
			return err
		}
		if err := wait.Sleep(ctx, pollEvery); err != nil {
			return err
		}
	}
}

// evaluate reports whether the expression is true.
func (s *socketPage) evaluate(ctx context.Context, expression string) (bool, error) {
	result, err := cdp.Call(ctx, s.target, runtime.Evaluate, runtime.EvaluateParams{Expression: expression, AwaitPromise: new(true)})
	switch {
	case err != nil:
		return false, err
	case result.ExceptionDetails != nil:
		return false, fmt.Errorf("chrome://net-internals: %s", describe(result.ExceptionDetails))
	}
	return string(result.Result.Value) == "true", nil
}
