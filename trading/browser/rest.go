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

// A page is at rest when it has nothing left to draw. Data that it is fetching from
// the shop is waited for up to the timeout, and then stops the step. Timers, polls
// and other hosts are waited for only a while, as on many pages they never end.

// settleTime is how long a page must have been idle before it is believed.
const settleTime = 100 * time.Millisecond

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

// fetching returns an error while the page waits for data from the shop.
func (t *tab) fetching() error { return errFetching(t.unfinished()) }

// fetchingAnew is fetching without the polls, one of which may begin at any instant.
func (t *tab) fetchingAnew() error {
	return errFetching(t.inFlight(func(_ network.RequestID, r request) bool { return r.toShop && !r.poll }))
}

// settled reports whether the page's traffic has stopped since our last action,
// or has gone on for so long that it is not expected to.
func (t *tab) settled() bool {
	s, limit := t.state(), t.site.cfg.Timeout/6
	if t.writing() {
		limit = t.site.cfg.Timeout / 2
	}
	return s.failure != nil || s.gone || t.idleFor() >= settleTime || s.navigation == "" && time.Since(s.actedAt) > limit
}

// putOff is the work that one document has put off, as script/pending.js tells it.
type putOff struct {
	// Reading lists the answers whose bodies are still coming in.
	Reading []string
	// TimerAge is the age in milliseconds of the oldest timer that is set for the first time.
	TimerAge *float64
	// Repeating is true if a timer is set that has run before, or will run again.
	Repeating bool
	// JustWorked is true while what a timer brought about may not be drawn yet.
	JustWorked bool
}

// atRest returns nil if the page can be read, and otherwise "not yet".
func (t *tab) atRest(ctx context.Context) error { return t.rest(ctx, false) }

// atFullRest also gives repeating timers their time, as a countdown to a fee looks
// like a clock. That is too slow for any page but the one that is confirmed.
func (t *tab) atFullRest(ctx context.Context) error { return t.rest(ctx, true) }

func (t *tab) rest(ctx context.Context, full bool) error {
	if s := t.state(); s.failure != nil || s.gone {
		return nil // the next look tells why
	}
	for _, document := range t.shopDocuments() {
		work, err := runIn[putOff](ctx, t, document.page, "() => window[Symbol.for('orderonce.pending')]?.()")
		if err != nil {
			return err
		}
		if err := t.readingFromShop(work.Reading); err != nil {
			return err
		}
		// Timers count only if they follow something new, so that a page cannot put off its rest for ever.
		left := t.site.patience - time.Since(t.state().freshAt)
		timerIsDue := work.TimerAge != nil && left+time.Duration(*work.TimerAge*float64(time.Millisecond)) > 0
		if timerIsDue || left > 0 && (work.JustWorked || full && work.Repeating) {
			return errInterrupted
		}
	}
	// This comes last, as a timer may just have sent a request.
	if err := t.fetching(); err != nil {
		return err
	}
	if time.Since(t.state().freshAt) < settleTime {
		return errInterrupted
	}
	return nil
}

func (t *tab) readingFromShop(addresses []string) error {
	var open []string
	for _, address := range addresses {
		if t.site.hosts.allow(address) && !t.site.habits().neverEnds(address) {
			open = append(open, publicURL(address))
		}
	}
	return errFetching(slices.Compact(open))
}
