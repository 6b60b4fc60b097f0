package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/orderonce/orderonce/trading"
)

var (
	errPageChanged  = fmt.Errorf("%w: the confirmation page changed at the moment of the press", trading.ErrMismatch)
	errUnlockedOnce = errors.New("the submit button of this checkout has been unlocked once already")
)

func notPressed(cause error) error { return fmt.Errorf("%w: %w", trading.ErrNotPressed, cause) }

// Submit presses the button once. Every error before the mouse goes down is
// [trading.ErrNotPressed]. A later error is that only if the guard reports that it
// blocked the press.
func (c *checkout) Submit(ctx context.Context, press trading.Press) (trading.Placement, error) {
	if c.state().pressed {
		return trading.Placement{}, errUnlockedOnce
	}
	before, err := c.preparePress(ctx, press, func(button clickPoint) error { return c.unlockForUs(ctx, button, press) })
	if err != nil {
		return trading.Placement{}, notPressed(err)
	}

	c.change(func(s *tabState) { s.expectedBox = c.profile.submit.confirm })
	defer c.change(func(s *tabState) { s.expectedBox = nil })
	outcome, err := c.sendClick(ctx, before.button)
	switch {
	case err != nil:
		return trading.Placement{}, err
	case outcome == clickPageChanged:
		c.process.orderAllowed.Store(false)
		return trading.Placement{}, notPressed(errPageChanged)
	case outcome == clickMissed:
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
	before, err := c.preparePress(ctx, press, func(clickPoint) error { return cmp.Or(c.checkUnchanged(ctx), c.checkNotFetching()) })
	if err == nil {
		err = c.unlockForPerson(ctx, before.button.world, press)
	}
	if err != nil {
		return notPressed(err)
	}
	return nil
}

// unlockForUs unlocks the button for the worker's click. It calls Press.Allowed after
// all slow checks. After an error, also "not yet", the button is locked again.
func (c *checkout) unlockForUs(ctx context.Context, button clickPoint, press trading.Press) error {
	if err := c.pointAt(ctx, button); err != nil {
		return err
	}
	world := button.world
	_, err := runIn[struct{}](ctx, c.tab, world, "() => arm(false)")
	if err == nil {
		// The pointer alone can make a page change, or fetch.
		err = cmp.Or(c.checkUnchanged(ctx), c.checkNotFetching())
	}
	if err == nil {
		err = checkAllowed(ctx, press)
	}
	if err == nil {
		err = c.checkNotFetchingExceptPolls()
	}
	if err != nil {
		c.relock(ctx, world)
		return err
	}
	c.allowOrderRequest(world)
	return nil
}

// unlockForPerson unlocks the button as its last step, because a person may press at once.
func (c *checkout) unlockForPerson(ctx context.Context, world string, press trading.Press) error {
	if err := checkAllowed(ctx, press); err != nil {
		return err
	}
	c.beginAction()
	c.allowOrderRequest(world)
	_, err := runIn[struct{}](ctx, c.tab, world, "() => arm(true)")
	if err != nil {
		c.relock(ctx, world)
	}
	return err
}

func checkAllowed(ctx context.Context, press trading.Press) error {
	if press.Allowed == nil {
		return errors.New("Press.Allowed is required")
	}
	return errors.Join(press.Allowed(), ctx.Err())
}

func (c *checkout) allowOrderRequest(world string) {
	c.change(func(s *tabState) { s.pressed, s.buttonWorld = true, world })
	c.process.firstWriteDue.Store(true)
	c.process.orderAllowed.Store(true)
}

// relock locks the button again. If that fails, it closes the window.
func (c *checkout) relock(ctx context.Context, world string) {
	c.process.orderAllowed.Store(false)
	if _, err := runIn[string](context.WithoutCancel(ctx), c.tab, world, "() => endClick()"); err != nil {
		c.discard(ctx)
	}
}
