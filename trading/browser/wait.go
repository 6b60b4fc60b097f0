package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/trading"
)

const (
	pollEvery = 25 * time.Millisecond
	// minTries is the least number of tries, because on a slow machine one try can take
	// the whole wait.
	minTries = 10
)

// errInterrupted means that the page cannot be asked at this moment.
var errInterrupted = errors.New("the page did not finish loading")

// notYetError is a "not yet" error: the step failed, but may succeed when the page has changed.
type notYetError struct{ error }

func (p notYetError) Unwrap() error { return p.error }

func notYet(format string, args ...any) error {
	return notYetError{fmt.Errorf("%w: %s", trading.ErrNotUnderstood, fmt.Sprintf(format, args...))}
}

func isNotYet(err error) bool {
	_, ok := errors.AsType[notYetError](err)
	return ok || errors.Is(err, errInterrupted)
}

// retry repeats try while it returns "not yet" and the page may still change.
func (t *tab) retry(ctx context.Context, try func() error) error {
	start := time.Now()
	var reason error
	for tries := 1; ; tries++ {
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
		if waited > t.site.cfg.Timeout || !interrupted && tries >= minTries && min(waited, t.idleFor()) > t.site.elementWait {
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

// await waits until the page is idle and has no banner, and then calls use. It repeats
// that while use returns "not yet".
func (t *tab) await(ctx context.Context, use func(view) error, sets ...marks) error {
	return t.retry(ctx, func() error { return t.useWhenIdle(ctx, use, sets) })
}

// useWhenIdle is one try of [tab.await].
func (t *tab) useWhenIdle(ctx context.Context, use func(view) error, sets []marks) error {
	loading := t.site.pageRules().loading
	if !t.trafficStopped() {
		return cmp.Or(t.checkNotFetching(), errInterrupted)
	}
	notIdle := t.checkIdle(ctx)
	if _, fetching := errors.AsType[fetchingError](notIdle); notIdle != nil && !fetching {
		return notIdle
	}
	// A request that never ends must not hide a sign-in form or a block.
	v, err := t.readCheckedView(ctx, append(sets, loading)...)
	if err := cmp.Or(err, notIdle); err != nil {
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
