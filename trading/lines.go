package trading

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// This file compares lines. It has no clock and does no I/O.

// likeness says whether two lines are of one item.
type likeness int

const (
	otherItem likeness = iota
	// maybeItem is for two lines that have no name in common, or whose names conflict.
	maybeItem
	sameItem
)

// likenessOf goes by the URL and the SKU, and by the title only where they cannot tell.
func likenessOf(a, b Line) likeness {
	sameCode := a.ItemURL != "" && a.ItemURL == b.ItemURL || a.SKU != "" && a.SKU == b.SKU
	titleA, titleB := foldText(a.Title), foldText(b.Title)
	sameTitle := titleA != "" && titleA == titleB
	conflict := codesConflict(a, b)
	switch {
	case conflict && (sameCode || sameTitle):
		return maybeItem
	case conflict:
		return otherItem
	case sameCode || sameTitle:
		return sameItem
	case strings.Contains(titleA, strings.TrimRight(titleB, ".")) || strings.Contains(titleB, strings.TrimRight(titleA, ".")):
		return maybeItem // one has no title; or the shop adds the variant to it, or cuts it short
	}
	return otherItem
}

func codesConflict(a, b Line) bool { return differ(a.ItemURL, b.ItemURL) || differ(a.SKU, b.SKU) }

// foldText drops the differences of width, capitals and spacing.
func foldText(text string) string {
	return strings.Join(strings.Fields(strings.ToLower(norm.NFKC.String(text))), " ")
}

// sameInCart compares a cart's line exactly. A cart shows everything.
func sameInCart(a, b Line) bool {
	return likenessOf(a, b) == sameItem && a.VariantID == b.VariantID && a.Quantity == b.Quantity && maps.Equal(a.Options, b.Options)
}

// fits reports whether nothing in a line of an order speaks against the wanted one.
func fits(shown, wanted Line) bool {
	for name, value := range shown.Options {
		if chosen, ok := wanted.Options[name]; !ok || foldText(chosen) != foldText(value) {
			return false
		}
	}
	return likenessOf(shown, wanted) != otherItem && !codesConflict(shown, wanted) &&
		!differ(shown.VariantID, wanted.VariantID) && !differ(shown.Quantity, wanted.Quantity)
}

// fitsByName is fits for a line that also names the item.
func fitsByName(shown, wanted Line) bool {
	return likenessOf(shown, wanted) == sameItem && fits(shown, wanted)
}

// differ is false when either side is not known.
func differ[T comparable](a, b T) bool {
	var unknown T
	return a != b && a != unknown && b != unknown
}

// pairUp reports whether each shown line can be given a wanted line of its own
// that it matches, with none left over.
func pairUp(shown, wanted []Line, match func(shown, wanted Line) bool) bool {
	if len(shown) != len(wanted) {
		return false
	}
	// A line that shows little matches several, so it may have to give way to another.
	partner := slices.Repeat([]int{-1}, len(wanted))
	var place func(s int, tried []bool) bool
	place = func(s int, tried []bool) bool {
		for w := range wanted {
			if tried[w] || !match(shown[s], wanted[w]) {
				continue
			}
			tried[w] = true
			if partner[w] < 0 || place(partner[w], tried) {
				partner[w] = s
				return true
			}
		}
		return false
	}
	for s := range shown {
		if !place(s, make([]bool, len(wanted))) {
			return false
		}
	}
	return true
}

// mayHold reports whether an order with these lines has, or may have, one of the
// wanted items, in any variant and quantity.
func mayHold(shown, wanted []Line) bool {
	return len(shown) == 0 || slices.ContainsFunc(shown, func(s Line) bool {
		return slices.ContainsFunc(wanted, func(w Line) bool { return likenessOf(s, w) != otherItem })
	})
}

// namesUnknownItem reports whether some line names its item in a way that cannot be
// compared: by a title, say, when only the URLs of the wanted items are known.
func namesUnknownItem(shown, wanted []Line) bool {
	return slices.ContainsFunc(shown, func(s Line) bool {
		return s.ItemURL+s.SKU+s.Title != "" && !slices.ContainsFunc(wanted, func(w Line) bool {
			return s.ItemURL != "" && w.ItemURL != "" || s.SKU != "" && w.SKU != "" || s.Title != "" && w.Title != ""
		})
	})
}

func describe(lines ...Line) string {
	if len(lines) == 0 {
		return "nothing"
	}
	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i] = cmp.Or(line.ItemURL, line.Title, line.SKU, "an unnamed item")
		if line.Quantity != 0 {
			texts[i] = fmt.Sprintf("%d of %s", line.Quantity, texts[i])
		}
		if line.SKU != "" && texts[i] != line.SKU {
			texts[i] += " (" + line.SKU + ")"
		}
		if line.VariantID != "" {
			texts[i] += fmt.Sprintf(" in variant %q", line.VariantID)
		}
		for _, name := range slices.Sorted(maps.Keys(line.Options)) {
			texts[i] += fmt.Sprintf(" with %q: %q", name, line.Options[name])
		}
	}
	return strings.Join(texts, "; ")
}
