package browser

import (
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

func errCount(at place, count int) error {
	if count == 0 {
		return notYet("%s finds no visible element", at)
	}
	return notYet("%s finds %d visible elements, and must find one", at, count)
}

// click clicks what a locator finds. After "not yet", nothing was clicked.
func (t *tab) click(ctx context.Context, l *locator) error {
	target, err := run[aim](ctx, t, "locator => aimAtOne(find(locator))", l)
	if err != nil {
		return err
	}
	return t.clickAt(ctx, target, l.at)
}

func (t *tab) clickAt(ctx context.Context, target aim, at place) error {
	if err := target.err(at); err != nil {
		return err
	}
	world := t.state().ownWorld
	if err := t.pointAt(ctx, target); err != nil {
		return err
	}
	if t.state().ownWorld != world {
		return errInterrupted
	}
	outcome, err := t.strike(ctx, world, target)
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
func (t *tab) strike(ctx context.Context, world string, target aim) (outcome string, err error) {
	t.beginAction()
	mouse := input.DispatchMouseEventParams{Type: "mousePressed", X: target.X, Y: target.Y, Button: "left", Buttons: 1, ClickCount: 1}
	if _, err = ask(ctx, t, input.DispatchMouseEvent, mouse); err == nil {
		mouse.Type, mouse.Buttons = "mouseReleased", 0
		_, err = ask(ctx, t, input.DispatchMouseEvent, mouse)
	}
	if err == nil {
		outcome, err = runIn[string](ctx, t, world, "() => endClick()")
	}
	t.touch()
	if errors.Is(err, errInterrupted) {
		return "", nil
	}
	return outcome, err
}

// choiceKind says how a choice's name is taken: an option's must be on the page,
// while a variant's only tells two axes apart.
type choiceKind string

const (
	variantChoice  choiceKind = "variant"
	optionChoice   choiceKind = "option"
	quantityChoice choiceKind = "quantity"
	stepChoice     choiceKind = "step"
)

// choose makes a choice in an area. After "not yet", nothing was chosen.
func (t *tab) choose(ctx context.Context, area *locator, kind choiceKind, choice Choice) error {
	t.beginAction()
	target, err := run[aim](ctx, t, "choice => choose(choice)", struct {
		Area  *locator   `json:"area"`
		Never *locator   `json:"never"`
		Kind  choiceKind `json:"kind"`
		Name  string     `json:"name"`
		Value string     `json:"value"`
	}{area, t.site.profile.item.add, kind, choice.Name, choice.Value})
	if err != nil {
		return err
	}
	if err := choiceError(target, kind, choice, area.at); err != nil {
		return err
	}
	if !target.Done {
		if err := t.clickAt(ctx, target, area.at); err != nil {
			return err
		}
	}
	t.touch()
	t.site.found(area.at, choice.Value)
	return nil
}

func choiceError(target aim, kind choiceKind, choice Choice, at place) error {
	what := fmt.Sprintf("the %s %q", kind, choice.Value)
	if kind == optionChoice {
		what = fmt.Sprintf("%q for the option %q", choice.Value, choice.Name)
	}
	instead := ""
	if len(target.Valid) > 0 {
		instead = fmt.Sprintf("; it offers %q", target.Valid)
	}
	switch wrong := target.Problem == "value"; {
	case kind == stepChoice && wrong:
		return notYet("%s does not offer %q%s", at, choice.Value, instead)
	case kind == stepChoice:
		return target.err(at)
	case target.Problem == "name":
		return fmt.Errorf("%w: the item has no option %q%s", trading.ErrInvalidIntent, choice.Name, instead)
	case target.Problem == "disabled", wrong && kind == quantityChoice:
		return fmt.Errorf("%w: %s cannot be chosen%s", trading.ErrUnavailable, what, instead)
	case wrong:
		return fmt.Errorf("%w: the item does not take %s%s", trading.ErrInvalidIntent, what, instead)
	}
	return target.err(at)
}
