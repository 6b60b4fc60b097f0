package trading

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

var (
	errWrongCart  = errors.New("cart mismatch")
	errOverLimit  = errors.New("over the amount limit")
	errDailyLimit = errors.New("daily limit")
)

// guardTitle stops a URL that has come to show another item. Full-width forms,
// capitals and spacing make no difference.
func guardTitle(expected, title string) error {
	squeeze := func(text string) string {
		return strings.Join(strings.Fields(strings.ToLower(norm.NFKC.String(text))), " ")
	}
	if !strings.Contains(squeeze(title), squeeze(expected)) {
		return fmt.Errorf("%w: the item's title is %q, which does not contain %q", ErrMismatch, title, expected)
	}
	return nil
}

// guardCart passes a cart that holds the wanted line and nothing else.
func guardCart(cart []Line, wanted Line) error {
	if len(cart) == 1 && cart[0].Same(wanted) {
		return nil
	}
	return fmt.Errorf("%w: the cart should hold only %s, but holds %s", errWrongCart, describe(wanted), describe(cart...))
}

func describe(lines ...Line) string {
	if len(lines) == 0 {
		return "nothing"
	}
	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i] = fmt.Sprintf("%d of %s", line.Quantity, line.ItemURL)
		if line.VariantID != "" {
			texts[i] += fmt.Sprintf(" in variant %q", line.VariantID)
		}
		for _, name := range slices.Sorted(maps.Keys(line.Options)) {
			texts[i] += fmt.Sprintf(" with %q: %q", name, line.Options[name])
		}
	}
	return strings.Join(texts, "; ")
}
