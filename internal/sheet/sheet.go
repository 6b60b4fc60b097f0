// Package sheet writes CSV that a spreadsheet opens as it was meant.
package sheet

import (
	"regexp"
	"strings"

	"golang.org/x/text/width"

	"github.com/orderonce/orderonce/internal/display"
)

// Row collects the cells of one row at a time.
type Row struct {
	// Plain leaves all text as it is, for a program to read.
	Plain bool
	cells []string
}

// Values adds numbers and dates, for the spreadsheet to compute with.
func (r *Row) Values(cells ...string) {
	for _, cell := range cells {
		if cell == "" || numberOrDate.MatchString(cell) {
			r.cells = append(r.cells, cell)
		} else {
			r.Texts(cell) // a rate is text from a source that the gateway's owner wrote
		}
	}
}

// Texts adds cells that must stay as they are. All are quoted, which encoding/csv
// cannot be told to do, because some programs also split at a semicolon or a tab.
func (r *Row) Texts(cells ...string) {
	for _, cell := range cells {
		if !r.Plain {
			cell = display.Printable(cell)
			if Reinterpreted(cell) {
				cell = "'" + cell
			}
		}
		if cell != "" {
			cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
		r.cells = append(r.cells, cell)
	}
}

// End returns the row with its line end, and starts the next.
func (r *Row) End() string {
	line := strings.Join(r.cells, ",") + "\r\n"
	r.cells = r.cells[:0]
	return line
}

var (
	numberOrDate = regexp.MustCompile(`^[0-9][0-9.:TZ+-]*$`)

	// The apostrophe is here so that taking one off always gives the text back.
	formula = regexp.MustCompile(`^[\pZ\p{Cf}]*[-=+@'#−]|^(true|false)$`)
	// Digits with nothing but what numbers, amounts, times and dates are written
	// with: 007, 1e5, 1-2, mar1, 10:30 pm, 8月1日, r8.8.1.
	figure = regexp.MustCompile(`^(?:[mtshr][0-9]+[-./年])?(?:[0-9][et][0-9+-]|[-0-9+.,:/%()\pZ\p{Sc}年月日時分秒円]|[ap]m?$|令和|平成|昭和|` +
		`(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6})+$`)
	// No date has three parts of which one is this long, so Rakuten's numbers need no mark.
	groupedNumber = regexp.MustCompile(`^[0-9]+-[0-9]{6,}(?:-[0-9]+)+$`)
)

// Reinterpreted reports whether a spreadsheet might run text as a formula, or
// turn it into a number or a date. Quotes prevent neither.
func Reinterpreted(text string) bool {
	text = strings.ToLower(strings.TrimSpace(width.Fold.String(text)))
	return formula.MatchString(text) ||
		strings.ContainsAny(text, "0123456789") && figure.MatchString(text) && !groupedNumber.MatchString(text)
}
