package browser

import (
	"context"
	"fmt"

	"github.com/orderonce/orderonce/trading"
)

// choiceKind says how a choice's name is used. An option's name must be on the page. A
// variant's name is needed only when two axes have the same value.
type choiceKind string

const (
	variantChoice  choiceKind = "variant"
	optionChoice   choiceKind = "option"
	quantityChoice choiceKind = "quantity"
	stepChoice     choiceKind = "step"
)

// choose makes a choice in an area. After "not yet", nothing was chosen.
func (t *tab) choose(ctx context.Context, area *locator, kind choiceKind, choice Choice) error {
	return t.setChoice(ctx, area, kind, choice, false)
}

// untick clears a checkbox.
func (t *tab) untick(ctx context.Context, area *locator, kind choiceKind, choice Choice) error {
	return t.setChoice(ctx, area, kind, choice, true)
}

func (t *tab) setChoice(ctx context.Context, area *locator, kind choiceKind, choice Choice, off bool) error {
	t.beginAction()
	target, err := t.findClickPoint(ctx, area, "choice => choose(choice)", struct {
		Area  *locator   `json:"area"`
		Never *locator   `json:"never"`
		Kind  choiceKind `json:"kind"`
		Name  string     `json:"name"`
		Value string     `json:"value"`
		Off   bool       `json:"off"`
	}{area, t.site.profile.item.add, kind, choice.Name, choice.Value, off})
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
	t.markBusy()
	t.site.noteFinding(area.at, choice.Value)
	return nil
}

func choiceError(target clickPoint, kind choiceKind, choice Choice, at profileKey) error {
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
