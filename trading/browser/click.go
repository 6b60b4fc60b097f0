package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/chromedp/cdproto/input"

	"github.com/orderonce/orderonce/trading"
)

// aim is where to click, or why not to.
type aim struct {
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

// What the guard saw of a click. With none of these, the click is taken to have landed.
const (
	missed  = "missed"
	guarded = "guarded"
	changed = "changed"
)

func errGuarded(at place) error {
	return fmt.Errorf("%w: %s leads to the submit button, which only the submit step may press", trading.ErrNotUnderstood, at)
}

func (a aim) err(at place) error {
	switch a.Problem {
	case "":
		return nil
	case guarded:
		return errGuarded(at)
	case "count":
		return errCount(at, a.Count)
	}
	return notYet("%s is %s", at, a.Problem)
}

// countError is a locator that finds no element, or several.
type countError struct {
	at    place
	count int
}

func (e countError) Error() string {
	if e.count == 0 {
		return fmt.Sprintf("%s finds no visible element", e.at)
	}
	return fmt.Sprintf("%s finds %d visible elements, and must find one", e.at, e.count)
}

func errCount(at place, count int) error {
	return pending{fmt.Errorf("%w: %w", trading.ErrNotUnderstood, countError{at, count})}
}

// aim calls a function that aims at an element, in the frame that a locator names.
func (t *tab) aim(ctx context.Context, l *locator, function string, args ...any) (aim, error) {
	world, err := t.enter(ctx, l)
	if err != nil {
		return aim{}, err
	}
	target, err := runIn[aim](ctx, t, world, function, args...)
	target.world = world
	for frame := l.Frame; frame != nil && err == nil && target.Problem == "" && !target.Done; frame = frame.Frame {
		var outer aim
		outer, err = runAt[aim](ctx, t, frame, "(frame, x, y) => aimThrough(frame, {x, y})", frame, target.X, target.Y)
		target.X, target.Y, target.Problem, target.Count = outer.X, outer.Y, outer.Problem, outer.Count
	}
	return target, err
}

// click clicks what a locator finds. After "not yet", nothing was clicked.
func (t *tab) click(ctx context.Context, l *locator) error {
	target, err := t.aim(ctx, l, "locator => aimAtOne(find(locator))", l)
	if err != nil {
		return err
	}
	return t.clickAt(ctx, target, l.at)
}

func (t *tab) clickAt(ctx context.Context, target aim, at place) error {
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
	outcome, err := t.strike(ctx, target)
	switch {
	case err != nil:
		return err
	case outcome == guarded:
		return errGuarded(at)
	case outcome == missed:
		return notYet("%s moves away from the pointer", at)
	}
	t.site.found(at, target.Text)
	return nil
}

func (t *tab) pointAt(ctx context.Context, target aim) error {
	_, err := ask(ctx, t, input.DispatchMouseEvent, input.DispatchMouseEventParams{Type: "mouseMoved", X: target.X, Y: target.Y})
	return err
}

// strike presses and releases the mouse, as some buttons ignore a scripted click.
// It never returns "not yet": whatever interrupts it may be the click's own effect.
func (t *tab) strike(ctx context.Context, target aim) (outcome string, err error) {
	page := t.state().ownWorld
	t.beginAction()
	mouse := input.DispatchMouseEventParams{Type: "mousePressed", X: target.X, Y: target.Y, Button: "left", Buttons: 1, ClickCount: 1}
	_, err = ask(ctx, t, input.DispatchMouseEvent, mouse)
	if err == nil {
		mouse.Type, mouse.Buttons = "mouseReleased", 0
		_, err = ask(ctx, t, input.DispatchMouseEvent, mouse)
	}
	if err == nil {
		outcome, err = runIn[string](ctx, t, cmp.Or(target.world, page), "() => endClick()")
	}
	t.touch()
	if errors.Is(err, errInterrupted) {
		return "", nil
	}
	return outcome, err
}
