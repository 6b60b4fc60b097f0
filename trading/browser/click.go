package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/chromedp/cdproto/input"

	"github.com/orderonce/orderonce/trading"
)

// clickPoint is the point to click, or the problem that prevents the click.
type clickPoint struct {
	X, Y float64
	Text string
	// Done means that a choice was made without a click.
	Done    bool
	Problem string
	Count   int
	// Valid lists what could be chosen instead.
	Valid []string
	// world is that of the document which holds the element.
	world string
}

// The outcomes of a click, as script/guard.js reports them. Any other value means that
// the click reached its element.
const (
	clickMissed      = "missed"
	clickBlocked     = "guarded"
	clickPageChanged = "changed"
)

func errClickBlocked(at profileKey) error {
	return fmt.Errorf("%w: %s leads to the submit button, which only the submit step may press", trading.ErrNotUnderstood, at)
}

func (a clickPoint) err(at profileKey) error {
	switch a.Problem {
	case "":
		return nil
	case clickBlocked:
		return errClickBlocked(at)
	case "count":
		return errCount(at, a.Count)
	}
	return notYet("%s is %s", at, a.Problem)
}

// countError is a locator that finds no element, or several.
type countError struct {
	at    profileKey
	count int
}

func (e countError) Error() string {
	if e.count == 0 {
		return fmt.Sprintf("%s finds no visible element", e.at)
	}
	return fmt.Sprintf("%s finds %d visible elements, and must find one", e.at, e.count)
}

func errCount(at profileKey, count int) error {
	return notYetError{fmt.Errorf("%w: %w", trading.ErrNotUnderstood, countError{at, count})}
}

// findClickPoint runs a script function that finds the point to click, in the locator's frame.
func (t *tab) findClickPoint(ctx context.Context, l *locator, function string, args ...any) (clickPoint, error) {
	world, err := t.worldOf(ctx, l)
	if err != nil {
		return clickPoint{}, err
	}
	target, err := runIn[clickPoint](ctx, t, world, function, args...)
	target.world = world
	for frame := l.Frame; frame != nil && err == nil && target.Problem == "" && !target.Done; frame = frame.Frame {
		var outer clickPoint
		outer, err = runAt[clickPoint](ctx, t, frame, "(frame, x, y) => aimThrough(frame, {x, y})", frame, target.X, target.Y)
		target.X, target.Y, target.Problem, target.Count = outer.X, outer.Y, outer.Problem, outer.Count
	}
	return target, err
}

// click clicks what a locator finds. After "not yet", nothing was clicked.
func (t *tab) click(ctx context.Context, l *locator) error {
	target, err := t.findClickPoint(ctx, l, "locator => aimAtOne(find(locator))", l)
	if err != nil {
		return err
	}
	return t.clickAt(ctx, target, l.at)
}

func (t *tab) clickAt(ctx context.Context, target clickPoint, at profileKey) error {
	if err := target.err(at); err != nil {
		return err
	}
	page := t.state().ownWorld
	if err := t.pointAt(ctx, target); err != nil {
		return err
	}
	if t.state().ownWorld != page {
		return errInterrupted
	}
	outcome, err := t.sendClick(ctx, target)
	switch {
	case err != nil:
		return err
	case outcome == clickBlocked:
		return errClickBlocked(at)
	case outcome == clickMissed:
		return notYet("%s moves away from the pointer", at)
	}
	t.site.noteFinding(at, target.Text)
	return nil
}

func (t *tab) pointAt(ctx context.Context, target clickPoint) error {
	_, err := callPage(ctx, t, input.DispatchMouseEvent, input.DispatchMouseEventParams{Type: "mouseMoved", X: target.X, Y: target.Y})
	return err
}

// sendClick sends real mouse events, because some buttons ignore a scripted click. It
// never returns "not yet": an interruption may be the result of the click itself.
func (t *tab) sendClick(ctx context.Context, target clickPoint) (outcome string, err error) {
	page := t.state().ownWorld
	t.beginAction()
	mouse := input.DispatchMouseEventParams{Type: "mousePressed", X: target.X, Y: target.Y, Button: "left", Buttons: 1, ClickCount: 1}
	_, err = callPage(ctx, t, input.DispatchMouseEvent, mouse)
	if err == nil {
		mouse.Type, mouse.Buttons = "mouseReleased", 0
		_, err = callPage(ctx, t, input.DispatchMouseEvent, mouse)
	}
	if err == nil {
		outcome, err = runIn[string](ctx, t, cmp.Or(target.world, page), "() => endClick()")
	}
	t.markBusy()
	if errors.Is(err, errInterrupted) {
		return "", nil
	}
	return outcome, err
}
