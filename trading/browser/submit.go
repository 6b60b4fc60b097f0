package browser

import (
	"cmp"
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

var (
	errPageChanged  = fmt.Errorf("%w: the confirmation page changed at the moment of the press", trading.ErrMismatch)
	errUnlockedOnce = errors.New("the submit button of this checkout has been unlocked once already")
)

func notPressed(cause error) error { return fmt.Errorf("%w: %w", trading.ErrNotPressed, cause) }

// Submit presses once. Every error before the mouse goes down says "not pressed".
// After it, only the guard's own word that it stopped the press does.
func (c *checkout) Submit(ctx context.Context, press trading.Press) (trading.Placement, error) {
	if c.state().pressed {
		return trading.Placement{}, errUnlockedOnce
	}
	before, err := c.approach(ctx, press, func(button aim) error { return c.unlockForUs(ctx, button, press) })
	if err != nil {
		return trading.Placement{}, notPressed(err)
	}

	c.change(func(s *tabState) { s.expectedBox = c.profile.submit.confirm })
	defer c.change(func(s *tabState) { s.expectedBox = nil })
	outcome, err := c.strike(ctx, before.button)
	switch {
	case err != nil:
		return trading.Placement{}, err
	case outcome == changed:
		c.process.orderAllowed.Store(false)
		return trading.Placement{}, notPressed(errPageChanged)
	case outcome == missed:
		c.process.orderAllowed.Store(false)
		return trading.Placement{}, notPressed(fmt.Errorf("%w: the submit button moved away from the pointer", trading.ErrNotUnderstood))
	}
	return c.awaitAnswer(ctx, before)
}

// HandOver unlocks the button for one press by a person, on this page as it now reads.
func (c *checkout) HandOver(ctx context.Context, press trading.Press) error {
	if c.state().pressed {
		return notPressed(errUnlockedOnce)
	}
	before, err := c.approach(ctx, press, func(aim) error { return cmp.Or(c.stillAsChecked(ctx), c.fetching()) })
	if err == nil {
		err = c.unlockForPerson(ctx, before.button.world, press)
	}
	if err != nil {
		return notPressed(err)
	}
	return nil
}

// unlockForUs arms the guard, and checks the leave after all else that takes time.
// After "not yet" the button is locked again.
func (c *checkout) unlockForUs(ctx context.Context, button aim, press trading.Press) error {
	if err := c.pointAt(ctx, button); err != nil {
		return err
	}
	world := button.world
	_, err := runIn[struct{}](ctx, c.tab, world, "() => arm(false)")
	if err == nil {
		// The pointer alone can make a page change, or fetch.
		err = cmp.Or(c.stillAsChecked(ctx), c.fetching())
	}
	if err == nil {
		err = allowed(ctx, press)
	}
	if err == nil {
		err = c.fetchingAnew()
	}
	if err != nil {
		c.relock(ctx, world)
		return err
	}
	c.letOrderOut(world)
	return nil
}

// unlockForPerson arms the guard last, as a person may press at once.
func (c *checkout) unlockForPerson(ctx context.Context, world string, press trading.Press) error {
	if err := allowed(ctx, press); err != nil {
		return err
	}
	c.beginAction()
	c.letOrderOut(world)
	_, err := runIn[struct{}](ctx, c.tab, world, "() => arm(true)")
	if err != nil {
		c.relock(ctx, world)
	}
	return err
}

func allowed(ctx context.Context, press trading.Press) error {
	if press.Allowed == nil {
		return errors.New("Press.Allowed is required")
	}
	return errors.Join(press.Allowed(), ctx.Err())
}

func (c *checkout) letOrderOut(world string) {
	c.change(func(s *tabState) { s.pressed, s.buttonWorld = true, world })
	c.process.firstWriteDue.Store(true)
	c.process.orderAllowed.Store(true)
}

// relock takes back an arming, or failing that closes the window.
func (c *checkout) relock(ctx context.Context, world string) {
	c.process.orderAllowed.Store(false)
	if _, err := runIn[string](context.WithoutCancel(ctx), c.tab, world, "() => endClick()"); err != nil {
		c.discard(ctx)
	}
}

// awaitAnswer gives the page the whole timeout, as a payment can be slow and silent.
func (c *checkout) awaitAnswer(ctx context.Context, before pressable) (trading.Placement, error) {
	submit, start := c.profile.submit, time.Now()
	var dialogSince time.Time
	for ; time.Since(start) < c.site.cfg.Timeout; _ = wait.Sleep(ctx, pollEvery+time.Since(start)/20) {
		if err := ctx.Err(); err != nil {
			return trading.Placement{}, err
		}
		if s := c.state(); s.dialogOpen {
			return trading.Placement{}, fmt.Errorf("%w: the press opened the %s", trading.ErrChallenge, s.dialog)
		}
		placement, v, err := c.placed(ctx)
		idle, failed := c.idleFor(), c.state().writeFailed
		switch {
		case !isNotYet(err):
			return placement, err
		case errors.Is(err, errInterrupted):
			continue
		// After a request that failed, the page's own "no" may be a guess.
		case v.shows(submit.refused) && !failed && idle >= settleTime:
			return placement, fmt.Errorf("%w: at %s", trading.ErrRefused, publicURL(v.url))
		case !slices.ContainsFunc(v.dialogs, func(text string) bool { return !slices.Contains(before.dialogs, text) }):
			dialogSince = time.Time{}
		case dialogSince.IsZero() || c.writing():
			dialogSince = time.Now()
		case time.Since(dialogSince) > dialogTime && !failed:
			c.change(func(s *tabState) { s.watched = nil })
			// On a new document the lock stays: its page was never checked.
			_, _ = runIn[struct{}](ctx, c.tab, before.button.world, "() => armInDialog()")
			return placement, fmt.Errorf("%w: the press opened a dialog", trading.ErrChallenge)
		}
		if idle > c.site.patience && (failed || v.status >= http.StatusBadRequest) {
			return placement, errors.New("the shop answered the press with an error, or not at all")
		}
	}
	return trading.Placement{}, fmt.Errorf("%w: %s after the press, the page does not look as %s says",
		trading.ErrNotUnderstood, c.site.cfg.Timeout, submit.done[0].at)
}

// placed reads the order from the page, or says "not yet".
func (c *checkout) placed(ctx context.Context) (trading.Placement, view, error) {
	submit := c.profile.submit
	v, err := c.inspect(ctx, submit.done, submit.refused, submit.unpaid)
	switch ours := c.site.hosts.allow(v.url); {
	case !ours && c.state().failure == nil && submit.challengeHosts.allow(v.url):
		return trading.Placement{}, v, fmt.Errorf("%w: at %s", trading.ErrChallenge, publicURL(v.url))
	case err != nil:
		return trading.Placement{}, v, err
	case !v.shows(submit.done):
		return trading.Placement{}, v, notYet("the page shows no order")
	case !c.settled():
		return trading.Placement{}, v, errInterrupted
	}
	placement := trading.Placement{Payment: submit.payment}
	if v.shows(submit.unpaid) {
		placement.Payment = trading.PaymentByPerson
	}
	// The order stands whether or not these can be read: the history has them too.
	if page, err := c.readPage(ctx, submit.orderNumber, submit.payDeadline); err == nil {
		placement.OrderNumber = page.maybe(submit.orderNumber)
		placement.PayDeadline = page.maybeDate(submit.payDeadline).Time
	}
	return placement, v, nil
}

// AwaitPerson outwaits every page but the order's: a person may be working through them.
func (c *checkout) AwaitPerson(ctx context.Context) (trading.Placement, error) {
	c.shownToPerson.Do(func() {
		_, _ = call(ctx, c.process, target.ActivateTarget, target.ActivateTargetParams{TargetID: c.id}) // a courtesy
	})
	for {
		c.change(func(s *tabState) { s.failure = nil })
		placement, _, err := c.placed(ctx)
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
	if errors.Is(c.unchanged(ctx, others), errChangedSinceCheck) {
		_, _ = runIn[struct{}](ctx, c.tab, s.buttonWorld, "() => lockAsChanged()") // if the page is gone, so is the button
	}
	outcome, _ := runIn[string](ctx, c.tab, s.buttonWorld, "() => outcome")
	return outcome == changed
}
