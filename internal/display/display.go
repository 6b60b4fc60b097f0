// Package display makes text that other people wrote safe to print, and lines it up.
package display

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/orderonce/orderonce/internal/jsontext"
)

// Table returns the lines of a table, with the header above it unless that is empty.
// Each cell is made printable, and an empty one shows as a dash. text/tabwriter would
// not line up Japanese, as it takes every character to be one column wide.
func Table(header []string, rows [][]string) []string {
	if len(header) > 0 {
		rows = append([][]string{header}, rows...)
	}
	shown := func(cell string) string { return Printable(cmp.Or(cell, "-")) }
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], columns(shown(cell)))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			cell = shown(cell)
			line.WriteString(cell + strings.Repeat(" ", widths[i]-columns(cell)+2))
		}
		lines[n] = strings.TrimRight(line.String(), " ")
	}
	return lines
}

// NamedValues returns "a=1, b=2", by name.
func NamedValues(values map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, name+"="+values[name])
	}
	return strings.Join(pairs, ", ")
}

// FirstFaults joins errors, and keeps input that is wrong on every line from filling the screen.
func FirstFaults(faults []error) error {
	const most = 50
	if len(faults) > most {
		faults = append(faults[:most:most], fmt.Errorf("and %d more", len(faults)-most))
	}
	return errors.Join(faults...)
}

// JSON returns one line of JSON, with escapes for all that [Printable] spells out.
func JSON(value any) (string, error) {
	encoded, err := jsontext.Encode(value)
	// In compact JSON these can stand only inside a string, where the escape means the same.
	return escapeUnsafe(string(encoded), func(r rune) string { return fmt.Sprintf(`\u%04x`, r) }), err
}

// Printable spells out what a terminal would obey: control characters, and those
// that reorder or break a line.
func Printable(text string) string {
	return escapeUnsafe(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

func escapeUnsafe(text string, escape func(rune) string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			out.WriteString(escape(r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// columns is the width of text in a terminal.
func columns(text string) (n int) {
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		case kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}
