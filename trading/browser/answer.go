package browser

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/chromedp/cdproto/target"

	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/trading"
)

// dialogTime is how long a dialog must stay before it is taken for a question,
// and not for a "please wait".
const dialogTime = time.Second

// awaitAnswer gives the page the whole timeout, as a payment can be slow and silent.
func (c *checkout) awaitAnswer(ctx context.Context, before pageBeforePress) (trading.Placement, error) {
	submit, start := c.profile.submit, time.Now()
	var dialogSince time.Time
	for ; time.Since(start) < c.site.cfg.Timeout; _ = wait.Sleep(ctx, pollEvery+time.Since(start)/20) {
		if err := ctx.Err(); err != nil {
			return trading.Placement{}, err
		}
		if s := c.state(); s.dialogOpen {
			return trading.Placement{}, fmt.Errorf("%w: the press opened the %s", trading.ErrChallenge, s.dialog)
		}
		placement, v, err := c.readPlacement(ctx)
		idle, writeFailed, refused := c.idleFor(), c.state().writeFailed, v.shows(submit.refused)
		// After a request that failed, the page's own "no" may be a guess, and its dialog may be no question.
		informed := !writeFailed && c.checkNoneFailed() == nil
		switch {
		case !isNotYet(err):
			return placement, err
		case errors.Is(err, errInterrupted):
			continue
		case refused && informed && idle >= minIdleTime:
			return placement, fmt.Errorf("%w: at %s", trading.ErrRefused, publicURL(v.url))
		case !slices.ContainsFunc(v.dialogs, func(text string) bool { return !slices.Contains(before.dialogs, text) }):
			dialogSince = time.Time{}
		case dialogSince.IsZero() || c.writing():
			dialogSince = time.Now()
		case time.Since(dialogSince) > dialogTime && informed && !refused:
			c.change(func(s *tabState) { s.watched = nil })
			// On a new document the lock stays: its page was never checked.
			_, _ = runIn[struct{}](ctx, c.tab, before.button.world, "() => armInDialog()")
			return placement, fmt.Errorf("%w: the press opened a dialog", trading.ErrChallenge)
		}
		showsError := v.status >= http.StatusBadRequest || refused || !informed && !dialogSince.IsZero()
		if idle > c.site.elementWait && (writeFailed || showsError) {
			return placement, errors.New("the shop answered the press with an error, or not at all")
		}
	}
	return trading.Placement{}, fmt.Errorf("%w: %s after the press, the page does not look as %s says",
		trading.ErrNotUnderstood, c.site.cfg.Timeout, submit.done[0].at)
}

// readPlacement reads the order from the page, or returns "not yet".
func (c *checkout) readPlacement(ctx context.Context) (trading.Placement, view, error) {
	submit := c.profile.submit
	v, err := c.readCheckedView(ctx, submit.done, submit.refused, submit.unpaid)
	switch ours := c.site.hosts.allow(v.url); {
	case !ours && c.state().failure == nil && submit.challengeHosts.allow(v.url):
		return trading.Placement{}, v, fmt.Errorf("%w: at %s", trading.ErrChallenge, publicURL(v.url))
	case err != nil:
		return trading.Placement{}, v, err
	case !v.shows(submit.done):
		return trading.Placement{}, v, notYet("the page shows no order")
	case !c.trafficStopped():
		return trading.Placement{}, v, errInterrupted
	}
	placement := trading.Placement{Payment: submit.payment}
	if v.shows(submit.unpaid) {
		placement.Payment = trading.PaymentByPerson
	}
	// The order stands whether or not these can be read: the history has them too.
	if page, err := c.readPage(ctx, submit.orderNumber, submit.payDeadline); err == nil {
		placement.OrderNumber = page.optionalText(submit.orderNumber)
		placement.PayDeadline = page.deadline(submit.payDeadline)
	}
	return placement, v, nil
}

// AwaitPerson waits for the page that shows the order. Other pages are no error,
// because a person may be working through them.
func (c *checkout) AwaitPerson(ctx context.Context) (trading.Placement, error) {
	c.shownToPerson.Do(func() {
		_, _ = callBrowser(ctx, c.process, target.ActivateTarget, target.ActivateTargetParams{TargetID: c.id}) // only brings the window to the front
	})
	for {
		c.change(func(s *tabState) { s.failure = nil })
		placement, _, err := c.readPlacement(ctx)
		if err == nil || errors.Is(err, errWindowClosed) {
			return placement, err
		}
		if c.stoppedAsChanged(ctx) {
			return placement, notPressed(errPageChanged)
		}
		if err := wait.Sleep(ctx, 8*pollEvery); err != nil {
			return placement, err
		}
	}
}

// stoppedAsChanged reports whether the guard has locked the button again, because
// the page changed before a person pressed. It cannot see other frames by itself.
func (c *checkout) stoppedAsChanged(ctx context.Context) bool {
	s := c.state()
	others := slices.DeleteFunc(slices.Clone(s.watched), func(world string) bool { return world == s.buttonWorld })
	if errors.Is(c.checkWorldsUnchanged(ctx, others), errChangedSinceCheck) {
		_, _ = runIn[struct{}](ctx, c.tab, s.buttonWorld, "() => lockAsChanged()") // if the page is gone, so is the button
	}
	outcome, _ := runIn[string](ctx, c.tab, s.buttonWorld, "() => outcome")
	return outcome == clickPageChanged
}
