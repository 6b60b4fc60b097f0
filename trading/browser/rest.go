package browser

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/network"

	"github.com/orderonce/orderonce/trading"
)

// A page is read only when it is idle, which means that it has nothing left to draw. A
// request to the shop is waited for until the timeout, and then the step fails.
// Timers, polls and requests to other hosts get a shorter wait, because on many pages
// they never end.

// minIdleTime is how long a page must have no traffic before it is read.
const minIdleTime = 100 * time.Millisecond

// fetchingError lists the requests to the shop that a page is waiting for.
type fetchingError []string

func (e fetchingError) Error() string {
	return fmt.Sprintf("%v: the page is still fetching %s; if such a request never ends, name it under never_ending in the site profile",
		trading.ErrNotUnderstood, strings.Join(e[:min(len(e), 5)], ", "))
}

func (e fetchingError) Unwrap() []error { return []error{trading.ErrNotUnderstood, errInterrupted} }

func errFetching(addresses []string) error {
	if len(addresses) == 0 {
		return nil
	}
	return fetchingError(addresses)
}

// checkNotFetching returns an error while the page waits for data from the shop.
func (t *tab) checkNotFetching() error { return errFetching(t.openShopRequests()) }

// checkNotFetchingExceptPolls is fetching without the polls, one of which may begin at any instant.
func (t *tab) checkNotFetchingExceptPolls() error {
	return errFetching(t.inFlight(func(_ network.RequestID, r request) bool { return r.toShop && !r.poll }))
}

// trafficStopped reports whether the page's traffic has stopped since our last action,
// or has gone on for so long that it is not expected to.
func (t *tab) trafficStopped() bool {
	s, limit := t.state(), t.site.cfg.Timeout/6
	if t.writing() {
		limit = t.site.cfg.Timeout / 2
	}
	return s.failure != nil || s.gone || t.idleFor() >= minIdleTime || s.navigation == "" && time.Since(s.actedAt) > limit
}

// pendingWork is a document's unfinished work, as script/pending.js reports it.
type pendingWork struct {
	// Reading lists the answers whose bodies are still coming in.
	Reading []string
	// TimerAge is the age in milliseconds of the oldest timer that is set for the first time.
	TimerAge *float64
	// Repeating is true if a timer is set that has run before, or will run again.
	Repeating bool
	// JustWorked is true if a timer has just run, so that its result may not be drawn yet.
	JustWorked bool
}

// checkIdle returns nil if the page can be read, and otherwise "not yet".
func (t *tab) checkIdle(ctx context.Context) error { return t.checkPendingWork(ctx, false) }

// checkFullyIdle also waits for repeating timers, because one of them may add a fee later.
// That is slow, so only the confirmation page uses it.
func (t *tab) checkFullyIdle(ctx context.Context) error { return t.checkPendingWork(ctx, true) }

func (t *tab) checkPendingWork(ctx context.Context, full bool) error {
	if s := t.state(); s.failure != nil || s.gone {
		return nil // the next read of the page reports the cause
	}
	for _, document := range t.shopDocuments() {
		work, err := runIn[pendingWork](ctx, t, document.page, "() => window[Symbol.for('orderonce.pending')]?.()")
		if err != nil {
			return err
		}
		if err := t.checkNotReading(work.Reading); err != nil {
			return err
		}
		// Timers count only if they follow something new, so that the wait always ends.
		left := t.site.elementWait - time.Since(t.state().freshAt)
		timerIsDue := work.TimerAge != nil && left+time.Duration(*work.TimerAge*float64(time.Millisecond)) > 0
		if timerIsDue || left > 0 && (work.JustWorked || full && work.Repeating) {
			return errInterrupted
		}
	}
	// This comes last, as a timer may just have sent a request.
	if err := t.checkNotFetching(); err != nil {
		return err
	}
	if time.Since(t.state().freshAt) < minIdleTime {
		return errInterrupted
	}
	return nil
}

func (t *tab) checkNotReading(addresses []string) error {
	var open []string
	for _, address := range addresses {
		if t.site.hosts.allow(address) && !t.site.pageRules().neverEnds(address) {
			open = append(open, publicURL(address))
		}
	}
	return errFetching(slices.Compact(open))
}
