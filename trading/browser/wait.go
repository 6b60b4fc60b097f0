package browser

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"

	"github.com/orderonce/orderonce/internal/retryafter"
	"github.com/orderonce/orderonce/trading"
)

const (
	pollEvery = 25 * time.Millisecond
	// settleTime is how long a page must have been idle before it is believed.
	settleTime = 100 * time.Millisecond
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

// idleFor is how long the page has had no traffic.
func (t *tab) idleFor() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.requests) > 0 || t.now.navigation != "" {
		return 0
	}
	return time.Since(t.now.busyAt)
}

// writing reports whether a write is in flight.
func (t *tab) writing() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Contains(slices.Collect(maps.Values(t.requests)), true)
}

// settled reports whether the page has drawn what our last action brought about.
// One that never falls silent, as with a long poll, is taken as it is after a while.
func (t *tab) settled() bool {
	s, limit := t.state(), t.site.cfg.Timeout/6
	if t.writing() {
		limit = t.site.cfg.Timeout / 2
	}
	return s.failure != nil || s.gone || t.idleFor() >= settleTime || s.navigation == "" && time.Since(s.actedAt) > limit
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
		if !interrupted || reason == nil || t.state().navigation != "" {
			reason = err
		}
		waited := time.Since(start)
		if waited > t.site.cfg.Timeout || !interrupted && looks >= leastLooks && min(waited, t.idleFor()) > t.site.patience {
			if dialog := t.state().dialog; dialog != "" {
				return fmt.Errorf("%w, after the page opened the %s", reason, dialog)
			}
			return reason
		}
		if err := pause(ctx, pollEvery+waited/20); err != nil {
			return err
		}
	}
}

// view is the page at one moment.
type view struct {
	url    string
	status int
	header http.Header
	// dialogs holds the text of each that is open in the page.
	dialogs []string
	holding map[*mark]bool
}

func (v view) shows(set marks) bool {
	return slices.ContainsFunc(set, func(m *mark) bool { return v.holding[m] })
}

// look tries the marks on the page.
func (t *tab) look(ctx context.Context, sets ...marks) (view, error) {
	before := t.state()
	if before.failure != nil {
		return view{}, before.failure
	}
	all := append(marks{}, slices.Concat(sets...)...)
	seen, err := run[*struct {
		URL      string
		HeldBack bool
		Dialogs  []string
		Holds    []bool
	}](ctx, t, "marks => look(marks)", all)
	after := t.state()
	switch {
	case err != nil:
		return view{}, err
	case seen == nil || after.documents != before.documents || after.failure != nil:
		return view{}, errInterrupted
	case seen.HeldBack && !after.pressed:
		return view{}, errOrderStopped
	case strings.HasPrefix(seen.URL, "chrome-error:"):
		seen.URL = after.shown.url
	}
	v := view{url: seen.URL, status: after.shown.status, header: after.shown.header, dialogs: seen.Dialogs, holding: map[*mark]bool{}}
	for i, m := range all {
		v.holding[m] = seen.Holds[i] && (m.url == nil || m.url.MatchString(v.url)) && (m.status == 0 || m.status == v.status)
	}
	return v, nil
}

// inspect is look, with the pages that stop any step turned into errors.
func (t *tab) inspect(ctx context.Context, sets ...marks) (view, error) {
	p := t.site.profile
	v, err := t.look(ctx, append(sets, p.signedOut, p.blocked, p.challenge)...)
	if refusal, ok := errors.AsType[*refusedNavigation](err); ok {
		v = view{url: refusal.url, holding: map[*mark]bool{}}
		for _, m := range slices.Concat(p.signedOut, p.blocked, p.challenge) {
			byURLAlone := m.url != nil && *m == mark{url: m.url, at: m.at}
			v.holding[m] = byURLAlone && m.url.MatchString(v.url)
		}
		err = fmt.Errorf("%w: %w", trading.ErrNotUnderstood, err)
	} else if errors.Is(err, errOrderStopped) {
		return v, fmt.Errorf("%w: %w", trading.ErrNotUnderstood, err)
	} else if err != nil {
		return v, err
	}
	where, busy := withoutQuery(v.url), throttled(v.status, v.header, t.site.cfg.Now())
	switch {
	case v.shows(p.challenge):
		return v, fmt.Errorf("%w: at %s", trading.ErrChallenge, where)
	case v.shows(p.signedOut), v.status == http.StatusUnauthorized:
		return v, fmt.Errorf("%w: at %s", trading.ErrSignedOut, where)
	case busy != nil:
		return v, busy
	case v.shows(p.blocked), v.status == http.StatusForbidden:
		return v, fmt.Errorf("%w: at %s", trading.ErrBlocked, where)
	case v.status >= http.StatusInternalServerError:
		return v, fmt.Errorf("%s answered HTTP %d", where, v.status)
	case err == nil && !t.site.hosts.allow(v.url):
		err = fmt.Errorf("%w: %w", trading.ErrNotUnderstood, t.site.hosts.checkText(v.url))
	}
	return v, err
}

// await calls use with the page each time that it has settled, until use has an answer.
func (t *tab) await(ctx context.Context, use func(view) error, sets ...marks) error {
	return t.until(ctx, func() error {
		if !t.settled() {
			return errInterrupted
		}
		v, err := t.inspect(ctx, sets...)
		if err != nil {
			return err
		}
		return use(v)
	})
}

// visit loads a page of the shop, and awaits it.
func (t *tab) visit(ctx context.Context, address string, use func(view) error, sets ...marks) error {
	if err := t.navigate(ctx, t.site.resolve(address)); err != nil {
		return err
	}
	return t.await(ctx, use, sets...)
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
	bounded, cancel := context.WithTimeout(ctx, t.site.cfg.Timeout)
	defer cancel()
	result, err := cdp.Call(bounded, t.target, page.Navigate, page.NavigateParams{URL: address})
	for err == nil && t.state().documents == before {
		switch s := t.state(); {
		case s.gone:
			err = errWindowClosed
		case result.ErrorText != "net::ERR_ABORTED":
			err = pause(bounded, pollEvery/5)
		case s.failure == nil:
			return fmt.Errorf("%w: %s is not a page", trading.ErrNotUnderstood, withoutQuery(address))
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
	return fmt.Errorf("%s did not load: %s", withoutQuery(address), err.Error())
}

// withoutQuery keeps tokens out of errors, which travel to the gateway.
func withoutQuery(address string) string {
	if end := strings.IndexAny(address, "?#"); end >= 0 {
		return address[:end]
	}
	return address
}

func throttled(status int, header http.Header, now time.Time) error {
	if status != http.StatusTooManyRequests && status != http.StatusServiceUnavailable {
		return nil
	}
	return &trading.ThrottledError{RetryAfter: retryafter.Of(header, now)}
}
