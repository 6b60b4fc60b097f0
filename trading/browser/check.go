package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

var errChangedSinceCheck = fmt.Errorf("%w: the confirmation page has changed since it was checked", trading.ErrMismatch)

// checkedPage is a confirmation page that has passed the slow checks.
type checkedPage struct {
	total orderqueue.Money
	// document is the tab's count of documents at that time.
	document int
}

// pageBeforePress is the confirmation page just before a press.
type pageBeforePress struct {
	view
	button clickPoint
}

// Check makes the slow checks, so that little is left to do between the permit and the press.
func (c *checkout) Check(ctx context.Context, confirmed trading.Confirmation) error {
	c.change(func(s *tabState) { s.checked = nil })
	if c.state().pressed {
		return errUnlockedOnce
	}
	if !c.confirmed {
		return errors.New("this checkout is not on the confirmation page")
	}
	if err := c.site.checkRehearsed(); err != nil && c.site.rehearsal.Load() == nil {
		return err
	}
	return c.await(ctx, func(view) error {
		document := c.state().documents
		if err := c.verify(ctx, confirmed); err != nil {
			return err
		}
		// Once pressed, the page may be unable to give its HTML.
		if _, err := c.readHTML(ctx); err != nil {
			return err
		}
		button, err := c.findSubmitPoint(ctx)
		if err != nil {
			return err
		}
		if _, err := runIn[string](ctx, c.tab, button.world, "() => endClick()"); err != nil {
			return err
		}
		c.change(func(s *tabState) { s.checked = &checkedPage{confirmed.Total, document} })
		return nil
	})
}

func (c *checkout) findSubmitPoint(ctx context.Context) (clickPoint, error) {
	button := c.profile.submit.button
	target, err := c.findClickPoint(ctx, button, "() => aimAtOne(find(submitButton), true)")
	return target, cmp.Or(err, target.err(button.at))
}

// preparePress finds the submit button on the page that was checked, and calls ready until
// it stops returning "not yet". It calls Check first if the caller has not.
func (c *checkout) preparePress(ctx context.Context, press trading.Press, ready func(button clickPoint) error) (before pageBeforePress, err error) {
	if err := c.site.checkRehearsed(); err != nil {
		return before, err
	}
	total := cmp.Or(press.Total, orderqueue.Yen(press.TotalYen))
	if c.state().checked == nil {
		if err := c.Check(ctx, trading.Confirmation{Total: total}); err != nil {
			return before, err
		}
	}
	checked := c.state().checked
	c.change(func(s *tabState) { s.checked = nil })
	if checked.total != total {
		return before, fmt.Errorf("%w: the total is %s, and %s passed the checks", trading.ErrMismatch, checked.total, total)
	}
	err = c.await(ctx, func(v view) (err error) {
		if c.state().documents != checked.document {
			return errChangedSinceCheck
		}
		if err := c.checkNoAnswerYet(v); err != nil {
			return err
		}
		before.view = v
		before.button, err = c.findSubmitPoint(ctx)
		if err != nil {
			return err
		}
		return ready(before.button)
	}, c.profile.submit.done, c.profile.submit.refused)
	return before, err
}

// checkUnchanged returns an error if any text that Check read has changed.
func (t *tab) checkUnchanged(ctx context.Context) error {
	return t.checkWorldsUnchanged(ctx, t.state().watched)
}

func (t *tab) checkWorldsUnchanged(ctx context.Context, watched []string) error {
	for _, world := range watched {
		if !slices.ContainsFunc(t.shopDocuments(), func(document worlds) bool { return document.own == world }) {
			return errChangedSinceCheck
		}
		hasChanged, err := runIn[bool](ctx, t, world, "() => hasChanged()")
		if err != nil {
			return err
		}
		if hasChanged {
			return errChangedSinceCheck
		}
	}
	return nil
}
