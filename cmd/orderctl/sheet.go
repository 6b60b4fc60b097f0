package main

import (
	"bytes"
	"regexp"
	"strings"

	"golang.org/x/text/width"
)

// sheet is CSV that a spreadsheet opens as it was meant.
type sheet struct {
	bytes.Buffer
	plain bool
	row   []string
}

func newSheet(header string, plain bool) *sheet {
	s := &sheet{plain: plain}
	// Without a BOM, Excel reads the file in the system's legacy encoding.
	s.WriteString(when(!plain, "\uFEFF") + header + "\r\n")
	return s
}

// values adds numbers and dates, for the spreadsheet to compute with.
func (s *sheet) values(cells ...string) {
	for _, cell := range cells {
		if cell == "" || numberOrDate.MatchString(cell) {
			s.row = append(s.row, cell)
		} else {
			s.texts(cell) // a rate is text from a source that the gateway's owner wrote
		}
	}
}

// texts adds cells that must stay as they are. All are quoted, because some
// programs also split at a semicolon or a tab.
func (s *sheet) texts(cells ...string) {
	for _, cell := range cells {
		if !s.plain {
			cell = printable(cell)
			cell = when(reinterpreted(cell), "'") + cell
		}
		s.row = append(s.row, when(cell != "", `"`+strings.ReplaceAll(cell, `"`, `""`)+`"`))
	}
}

func (s *sheet) endRow() {
	s.WriteString(strings.Join(s.row, ",") + "\r\n")
	s.row = s.row[:0]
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

// reinterpreted reports whether a spreadsheet might run text as a formula, or
// turn it into a number or a date. Quotes prevent neither.
func reinterpreted(text string) bool {
	text = strings.ToLower(strings.TrimSpace(width.Fold.String(text)))
	return formula.MatchString(text) ||
		strings.ContainsAny(text, "0123456789") && figure.MatchString(text) && !groupedNumber.MatchString(text)
}
