package browser

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/orderonce/orderonce/trading"
)

// taskValues has a text for each checkout value that the profile declares, and for
// the reference. It is empty for a value that has no default and was not given.
type taskValues map[string]string

// CheckValues returns [trading.ErrInvalidIntent] if the profile does not take one
// of a basket's checkout values, or requires one that is not given.
func (s *Site) CheckValues(checkout map[string]string) error {
	var declared []checkoutValue
	if s.profile != nil {
		declared = s.profile.checkout.values
	}
	var names []string
	for _, v := range declared {
		names = append(names, v.name)
	}
	for _, name := range slices.Sorted(maps.Keys(checkout)) {
		switch {
		case names == nil:
			return fmt.Errorf("%w: checkout: the site profile takes no values, so it cannot use %q", trading.ErrInvalidIntent, name)
		case !slices.Contains(names, name):
			return fmt.Errorf("%w: checkout: the site profile does not take %q, only %q", trading.ErrInvalidIntent, name, names)
		}
	}
	for _, v := range declared {
		if v.required && strings.TrimSpace(checkout[v.name]) == "" {
			return fmt.Errorf("%w: checkout: the site profile needs a value for %q", trading.ErrInvalidIntent, v.name)
		}
	}
	return nil
}

func (c checkoutPages) valuesFor(basket trading.Basket) taskValues {
	values := taskValues{referenceName: basket.Reference}
	for _, v := range c.values {
		values[v.name] = cmp.Or(strings.TrimSpace(basket.Checkout[v.name]), v.byDefault)
	}
	return values
}

// fill replaces placeholders in one pass, so that braces in a value stay text.
func (values taskValues) fill(text string) string {
	return strings.TrimSpace(placeholder.ReplaceAllStringFunc(text, func(found string) string {
		if value, declared := values[found[1:len(found)-1]]; declared {
			return value
		}
		return found
	}))
}

// steps returns the checkout's steps for this task. A step that types an empty
// value stays: it clears what the shop remembers of an earlier task.
func (values taskValues) steps(all []step) []step {
	var steps []step
	for _, st := range all {
		if st.ifGiven != "" && values[st.ifGiven] == "" || st.unlessGiven != "" && values[st.unlessGiven] != "" {
			continue
		}
		target, complete := values.locator(st.target)
		if complete {
			st.target, st.value = target, values.fill(st.value)
			steps = append(steps, st)
		}
	}
	return steps
}

// locator returns false if one of its texts is left empty, as it would then find anything.
func (values taskValues) locator(l *locator) (*locator, bool) {
	if l == nil {
		return nil, true
	}
	filled := *l
	within, complete := values.locator(l.Within)
	filled.Within = within
	for _, text := range filled.texts() {
		if *text != "" {
			*text = normalizeText(values.fill(*text))
			complete = complete && *text != ""
		}
	}
	return &filled, complete
}

// rejectedMarks are the marks of each of the task's values that the shop may reject.
func (c *checkout) rejectedMarks() marks {
	var all marks
	for _, v := range c.profile.checkout.values {
		if c.values[v.name] != "" {
			all = append(all, v.rejected...)
		}
	}
	return all
}

func (c *checkout) checkNotRejected(page view) error {
	for _, v := range c.profile.checkout.values {
		if c.values[v.name] != "" && page.shows(v.rejected) {
			return fmt.Errorf("%w: checkout: the shop rejects the value for %q, as %s says", trading.ErrInvalidIntent, v.name, v.rejected[0].at)
		}
	}
	return nil
}

// checkShown compares the confirmation page with the task's own values. The texts
// stay out of the error: an address belongs in the evidence, not at the gateway.
func (c *checkout) checkShown(page *row) {
	for _, v := range c.profile.checkout.values {
		if v.shown == nil {
			continue
		}
		want, shown := normalizeText(c.values[v.name]), page.optionalText(v.shown)
		if reference := c.values[referenceName]; reference != "" {
			shown = strings.ReplaceAll(shown, reference, "")
		}
		shown = normalizeText(shown)
		// The box that took the value holds nothing else: "West Virginia" is not "Virginia".
		exact := v.exact || v.standsAlone && slices.ContainsFunc(page.Each[v.shown.at.key], func(m match) bool { return m.Control })
		switch {
		case strings.EqualFold(shown, want):
		case want == "":
			page.mismatch(v.shown.at, fmt.Sprintf("shows a %q, and the task gives none", v.name))
		case shown == "":
			page.fail(v.shown.at, notYetError{fmt.Errorf("%w: %s does not show the task's %q", trading.ErrMismatch, v.shown.at, v.name)})
		case exact || !containsWords(shown, want):
			page.mismatch(v.shown.at, fmt.Sprintf("shows another %q than the task's", v.name))
		}
	}
}

// containsWords reports whether text contains part, and not as a piece of a longer
// word or number: "11 Main St" does not hold "1 Main St", nor "1-2-3" "1-2".
func containsWords(text, part string) bool {
	text, part = strings.ToLower(text), strings.ToLower(part)
	first, _ := utf8.DecodeRuneInString(part)
	last, _ := utf8.DecodeLastRuneInString(part)
	for from := 0; from < len(text); from++ {
		found := strings.Index(text[from:], part)
		if found < 0 {
			break
		}
		from += found
		before, _ := utf8.DecodeLastRuneInString(strings.TrimSuffix(text[:from], "-"))
		after, _ := utf8.DecodeRuneInString(strings.TrimPrefix(text[from+len(part):], "-"))
		isPiece := isWordPart(before) && isWordPart(first) || isWordPart(last) && isWordPart(after)
		if !isPiece {
			return true
		}
	}
	return false
}

// isWordPart reports whether r can be part of a longer word or number. It is false for the
// letters of scripts that are written without spaces.
func isWordPart(r rune) bool {
	return unicode.IsDigit(r) || unicode.In(r, unicode.Latin, unicode.Cyrillic, unicode.Greek)
}
