package browser

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/orderonce/orderonce/trading"
)

// question is one input on an item's page, such as a size or a gift message, with its
// current answer.
type question struct {
	Name string
	// Names has every name that the question goes by.
	Names                          []string
	Required, Multiple, Unanswered bool
	// Choices is nil for a text box, which holds Text.
	Choices []offeredValue
	Text    string
	Valid   []string
}

type offeredValue struct {
	Value, Label string
	Chosen       bool
}

// labels returns the choices as a person sees them.
func (q question) labels() []string {
	var labels []string
	for _, o := range q.Choices {
		labels = append(labels, cmp.Or(o.Label, o.Value))
	}
	return labels
}

// chosenAnswer is a question's name, and the chosen labels as a cart shows them.
type chosenAnswer struct {
	name   string
	labels []string
}

func (t *tab) questions(ctx context.Context, area *locator) ([]question, error) {
	if area == nil {
		return nil, nil
	}
	return runAt[[]question](ctx, t, area, "area => questions(area)", area)
}

// cutLabel leaves out what only the item's page adds to a label, such as a surcharge.
func (p itemPage) cutLabel(label string) string {
	if p.optionLabel == nil {
		return label
	}
	groups := p.optionLabel.FindStringSubmatch(label)
	if groups == nil {
		return label
	}
	return strings.TrimSpace(groups[min(1, len(groups)-1)])
}

// lookUp returns the label by which to choose a task's value, and what a cart shows of it.
func (p itemPage) lookUp(q question, value string) (label, shown string, found bool) {
	var cut []string
	for _, o := range q.Choices {
		switch normalizeText(value) {
		case o.Label:
			return value, p.cutLabel(o.Label), true
		case o.Value:
			return value, value, true
		case p.cutLabel(o.Label):
			cut = append(cut, o.Label)
		}
	}
	if len(cut) != 1 {
		return value, value, false
	}
	return cut[0], normalizeText(value), true
}

// answer makes one of a task's choices on the item's page.
func (t *tab) answer(ctx context.Context, area *locator, kind choiceKind, choice Choice) (made chosenAnswer, err error) {
	if area == nil {
		return made, fmt.Errorf("%w: the site profile does not say where to choose the %s", trading.ErrInvalidIntent, kind)
	}
	page := t.site.profile.item
	var several *question
	err = t.onItem(ctx, func(view) error {
		questions, err := t.questions(ctx, area)
		if err != nil {
			return err
		}
		made = chosenAnswer{labels: []string{choice.Value}}
		toChoose := choice
		for _, q := range questions {
			named := slices.Contains(q.Names, normalizeText(choice.Name))
			label, shown, found := page.lookUp(q, choice.Value)
			if named && q.Multiple {
				several = &q
				return nil
			}
			if found && (named || kind == variantChoice && made.name == "") {
				made, toChoose.Value = chosenAnswer{q.Name, []string{shown}}, label
			}
		}
		return t.choose(ctx, area, kind, toChoose)
	})
	if err != nil || several == nil {
		return made, err
	}
	return t.tick(ctx, area, kind, *several, choice)
}

// tick leaves just those checkboxes ticked that a value such as "A, B" names.
func (t *tab) tick(ctx context.Context, area *locator, kind choiceKind, q question, choice Choice) (chosenAnswer, error) {
	page, made := t.site.profile.item, chosenAnswer{name: q.Name}
	parts := strings.Split(choice.Value, ",")
	_, _, isOne := page.lookUp(q, choice.Value)
	value := strings.ToLower(choice.Value)
	switch {
	case isOne:
		parts = []string{choice.Value}
	case value == "", value == "no" && len(q.Choices) == 1:
		parts = nil
	case value == "yes" && len(q.Choices) == 1:
		parts = []string{q.Choices[0].Label}
	}
	shownAs := map[string]string{}
	for _, part := range parts {
		label, shown, _ := page.lookUp(q, strings.TrimSpace(part))
		shownAs[normalizeText(label)] = shown
		if err := t.onItem(ctx, func(view) error { return t.choose(ctx, area, kind, Choice{choice.Name, label}) }); err != nil {
			return made, err
		}
	}
	for _, o := range q.Choices {
		shown, wanted := shownAs[o.Label]
		if !wanted {
			shown, wanted = shownAs[o.Value]
		}
		if wanted {
			made.labels = append(made.labels, shown)
		} else if o.Chosen {
			if err := t.onItem(ctx, func(view) error { return t.untick(ctx, area, kind, Choice{choice.Name, o.Label}) }); err != nil {
				return made, err
			}
		}
	}
	return made, nil
}

// checkAnswered returns an error if the page requires a choice that the plan does not
// make. If the cart lists the page's default choices, it adds them to options.
func (t *tab) checkAnswered(ctx context.Context, plan Plan, options map[string][]string) error {
	page := t.site.profile.item
	axes, err := t.questions(ctx, page.variant)
	if err != nil {
		return err
	}
	asked, err := t.itemOptions(ctx)
	if err != nil {
		return err
	}
	for _, q := range axes {
		if len(plan.Variant) == 0 && len(q.Valid) > 0 && plan.Line.VariantID == "" && !page.variantPages {
			return fmt.Errorf("%w: the item needs a variant_id, one of %q", trading.ErrInvalidIntent, q.Valid)
		}
	}
	for _, q := range slices.Concat(axes, asked) {
		switch {
		case q.Unanswered && len(q.Valid) > 0:
			return fmt.Errorf("%w: the item needs the option %q, one of %q", trading.ErrInvalidIntent, q.Name, q.labels())
		case q.Unanswered:
			return fmt.Errorf("%w: the item needs the option %q", trading.ErrInvalidIntent, q.Name)
		}
	}
	if !t.site.profile.cart.options.defaults {
		return nil
	}
	if !page.variantPages {
		asked = withoutQuestions(asked, axes)
	}
	for _, q := range asked {
		given := slices.ContainsFunc(plan.Options, func(c Choice) bool { return slices.Contains(q.Names, normalizeText(c.Name)) })
		if labels := page.currentAnswer(q); !given && len(labels) > 0 {
			options[q.Name] = labels
		}
	}
	return nil
}

// currentAnswer returns a question's current answer, as a cart shows it.
func (p itemPage) currentAnswer(q question) []string {
	var labels []string
	if text := normalizeText(q.Text); text != "" {
		labels = append(labels, text)
	}
	for _, o := range q.Choices {
		if o.Chosen {
			labels = append(labels, p.cutLabel(o.Label))
		}
	}
	return labels
}

// withoutQuestions leaves out the questions of another area, which may lie inside this one.
func withoutQuestions(questions, others []question) []question {
	return slices.DeleteFunc(slices.Clone(questions), func(q question) bool {
		return slices.ContainsFunc(others, func(other question) bool {
			return len(q.Names) > 0 && len(other.Names) > 0 && q.Names[len(q.Names)-1] == other.Names[len(other.Names)-1] && slices.Equal(q.Valid, other.Valid)
		})
	})
}

// itemOptions returns what the item's page asks beside its variant and its quantity.
func (t *tab) itemOptions(ctx context.Context) ([]question, error) {
	page := t.site.profile.item
	asked, err := t.questions(ctx, page.options)
	if err != nil {
		return nil, err
	}
	quantity, err := t.questions(ctx, page.quantity)
	return withoutQuestions(asked, quantity), err
}

func describeOptions(options, axes []question, page itemPage) []trading.Option {
	var described []trading.Option
	for _, q := range withoutQuestions(options, axes) {
		option := trading.Option{Name: q.Name, Required: q.Required}
		for _, o := range q.Choices {
			option.Values = append(option.Values, page.cutLabel(o.Label))
		}
		described = append(described, option)
	}
	return described
}
