package browser

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"

	"github.com/orderonce/orderonce/internal/redact"
	"github.com/orderonce/orderonce/internal/retryafter"
	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/trading"
)

// navigate starts to load a page again from the start. The next read of the page
// reports whether that failed.
func (t *tab) navigate(ctx context.Context, address string) error {
	if err := t.site.hosts.checkText(address); err != nil {
		return &refusedNavigation{address, err}
	}
	// Given a fragment, the browser might only scroll the page that it has.
	if strings.Contains(address, "#") {
		if err := t.load(ctx, "about:blank"); err != nil {
			return err
		}
	}
	return t.load(ctx, address)
}

func (t *tab) load(ctx context.Context, address string) error {
	before := t.state().documents
	t.beginAction()
	t.change(func(s *tabState) { s.checked = nil })
	bounded, cancel := context.WithTimeout(ctx, t.site.cfg.Timeout)
	defer cancel()
	result, err := cdp.Call(bounded, t.target, page.Navigate, page.NavigateParams{URL: address})
	for err == nil && t.state().documents == before {
		switch s := t.state(); {
		case s.gone:
			err = errWindowClosed
		case result.ErrorText != "net::ERR_ABORTED":
			err = wait.Sleep(bounded, pollEvery/5)
		case s.failure == nil:
			return fmt.Errorf("%w: %s is not a page", trading.ErrNotUnderstood, publicURL(address))
		default:
			return nil
		}
	}
	if err == nil {
		return nil
	}
	t.change(func(s *tabState) { s.gone = true })
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%s did not load: %s", publicURL(address), err.Error())
}

// publicURL is an address as it may leave this package. Errors travel to the
// gateway, and a shop's address can hold the token of its session.
func publicURL(address string) string { return redact.URL(address) }

func throttled(status int, header http.Header, now time.Time) error {
	if status != http.StatusTooManyRequests && status != http.StatusServiceUnavailable {
		return nil
	}
	return &trading.ThrottledError{RetryAfter: retryafter.Of(header, now)}
}
