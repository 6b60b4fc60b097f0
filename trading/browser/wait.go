package browser

import (
	"cmp"
	"context"
	"errors"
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

const (
	pollEvery = 25 * time.Millisecond
	// leastLooks keeps a slow machine from using up the patience in one look.
	leastLooks = 10
)

// errInterrupted means that the page cannot be asked at this moment.
var errInterrupted = errors.New("the page did not finish loading")

// pending is a step's failure that the page may yet mend.
type pending struct{ error }

func (p pending) Unwrap() error { return p.error }

func notYet(format string, args ...any) error {
	return pending{fmt.Errorf("%w: %s", trading.ErrNotUnderstood, fmt.Sprintf(format, args...))}
}

func isNotYet(err error) bool {
	_, ok := errors.AsType[pending](err)
	return ok || errors.Is(err, errInterrupted)
}

// until repeats try while it says "not yet", and the page may still change.
func (t *tab) until(ctx context.Context, try func() error) error {
	start := time.Now()
	var reason error
	for looks := 1; ; looks++ {
		err := try()
		if !isNotYet(err) {
			return err
		}
		interrupted := errors.Is(err, errInterrupted)
		// A bare interruption says less than an earlier reason.
		if !interrupted || errors.Is(err, trading.ErrNotUnderstood) || reason == nil || t.state().navigation != "" {
			reason = err
		}
		waited := time.Since(start)
		if waited > t.site.cfg.Timeout || !interrupted && looks >= leastLooks && min(waited, t.idleFor()) > t.site.patience {
			if dialog := t.state().dialog; dialog != "" {
				return fmt.Errorf("%w, after the page opened the %s", reason, dialog)
			}
			return reason
		}
		if err := wait.Sleep(ctx, pollEvery+waited/20); err != nil {
			return err
		}
	}
}

// await calls use with the page each time that it is at rest and free of banners, until use has an answer.
func (t *tab) await(ctx context.Context, use func(view) error, sets ...marks) error {
	return t.until(ctx, func() error { return t.useAtRest(ctx, use, sets) })
}

// useAtRest is one try of [tab.await].
func (t *tab) useAtRest(ctx context.Context, use func(view) error, sets []marks) error {
	loading := t.site.habits().loading
	if !t.settled() {
		return cmp.Or(t.fetching(), errInterrupted)
	}
	restless := t.atRest(ctx)
	if _, fetching := errors.AsType[fetchingError](restless); restless != nil && !fetching {
		return restless
	}
	// A request that never ends must not hide a sign-in form or a block.
	v, err := t.inspect(ctx, append(sets, loading)...)
	if err := cmp.Or(err, restless); err != nil {
		return err
	}
	if v.shows(loading) {
		return fmt.Errorf("%w: %w, as %s still holds", trading.ErrNotUnderstood, errInterrupted, loading[0].at)
	}
	if err := t.dismissBanners(ctx); err != nil {
		return err
	}
	return use(v)
}

// navigate starts to load a page afresh. How that went, the next look tells.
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
