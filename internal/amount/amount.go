// Package amount reads an amount of money from the text of a page.
//
// A misread total defeats a spending limit, so [Format.Parse] refuses whatever
// could mean more than one amount. It never guesses, and never turns text that it
// cannot read into zero.
package amount

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/orderonce/orderonce/orderqueue"
)

// Max is the largest amount that is read, in minor units. Sums of such amounts do not overflow.
const Max = 999_999_999_999

var (
	// remark is the text that may follow an amount. Any other text could scale it or make
	// it a range: "k", "〜", "から".
	remark = regexp.MustCompile(`^ ?(?:\([^()]*\)|税込み?|(?i:(?:incl?\.?|including|inkl\.) (?:VAT|GST|tax|MwSt\.?)|TTC))?$`)
	// A sign or a point makes another number. Letters on a symbol make another currency: "CN¥".
	alteringLabel = regexp.MustCompile(`(?:[-+−‐‑‒–—▲△.,] ?|[A-Za-z])$`)
	// So does a country's code before a symbol: "CA $".
	countryLabel = regexp.MustCompile(`\b[A-Z]{1,2} $`)
	spaces       = regexp.MustCompile(`[ \x{A0}]+`)
	plainNumber  = regexp.MustCompile(`^(0|[1-9][0-9]*)(?:\.([0-9]+))?$`)
)

// Parse returns the one amount in text, such as "31,000円", "Total: $12.50",
// "1.234,50 €" or a bare "31000". Thousands may always be grouped by no-break
// spaces. With any words around it, the amount needs its currency's sign or code.
//
// It refuses empty text, two numbers, more decimals than the currency has, a plus
// or a minus, a range, wrong grouping, numerals such as 万, and any other currency.
func (f *Format) Parse(text string) (orderqueue.Money, error) {
	minor, err := f.parse(text)
	return f.result(text, minor, err)
}

// ParseNumber reads a number as programs write it, such as 12.5 in a page's data.
func (f *Format) ParseNumber(text string) (orderqueue.Money, error) {
	parts := plainNumber.FindStringSubmatch(text)
	if parts == nil {
		return f.result(text, 0, errors.New("it is not a plain number such as 1234.5"))
	}
	minor, err := f.minorUnits(parts[1], strings.TrimRight(parts[2], "0"))
	return f.result(text, minor, err)
}

// ParseMinor reads a count of the currency's smallest unit, such as 1250 for $12.50.
func (f *Format) ParseMinor(text string) (orderqueue.Money, error) {
	minor, err := strconv.ParseUint(text, 10, 63)
	if err != nil || minor > Max {
		return f.result(text, 0, errors.New("it is not a count of minor units"))
	}
	return f.result(text, int64(minor), nil)
}

func (f *Format) result(text string, minor int64, err error) (orderqueue.Money, error) {
	if err != nil {
		return orderqueue.Money{}, fmt.Errorf("%.80q is not an amount in %s: %w", text, f.currency, err)
	}
	return orderqueue.Money{Minor: minor, Currency: f.currency}, nil
}

func (f *Format) parse(text string) (int64, error) {
	if !utf8.ValidString(text) {
		return 0, errors.New("it is not UTF-8")
	}
	text = strings.Map(toHalfWidth, text)
	if err := f.checkScript(text); err != nil {
		return 0, err
	}
	found := f.figure.FindAllStringIndex(text, 2)
	switch len(found) {
	case 0:
		return 0, errors.New("it has no number")
	case 2:
		return 0, errors.New("it has more than one number")
	}
	start, end := found[0][0], found[0][1]
	parts := f.number.FindStringSubmatch(text[start:end])
	switch {
	case parts == nil && f.decimals == 0:
		return 0, fmt.Errorf("the number is not whole, or not grouped as in %s", f.example)
	case parts == nil:
		return 0, fmt.Errorf("the number is not written as %s is", f.example)
	}
	whole, fraction := onlyDigits(parts[1]), parts[2]
	if f.decimals >= 3 && fraction == "" && whole != parts[1] {
		return 0, errors.New("its last three digits could be decimals")
	}
	if err := f.checkSurroundings(collapseSpaces(text[:start]), collapseSpaces(text[end:])); err != nil {
		return 0, err
	}
	return f.minorUnits(whole, fraction)
}

func (f *Format) minorUnits(whole, fraction string) (int64, error) {
	if len(fraction) > f.decimals {
		return 0, fmt.Errorf("it has more than %d decimals", f.decimals)
	}
	minor, err := strconv.ParseInt(whole+fraction+strings.Repeat("0", f.decimals-len(fraction)), 10, 64)
	if err != nil || minor > Max {
		return 0, errors.New("it is too large")
	}
	return minor, nil
}

func onlyDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, text)
}

// toHalfWidth maps full-width forms to ASCII. NFKC would go too far: it reads "1²" as 12.
func toHalfWidth(r rune) rune {
	switch {
	case r >= '！' && r <= '～':
		return r - '！' + '!'
	case r == '￥':
		return '¥'
	case r == '￦':
		return '₩'
	case r == '’':
		return '\''
	case r == '\u00a0', r == '\u2009', r == '\u202f':
		return '\u00a0'
	case unicode.IsSpace(r):
		return ' '
	}
	return r
}

func collapseSpaces(text string) string { return spaces.ReplaceAllString(text, " ") }

// checkScript refuses other currencies, and numerals that the search for digits would miss.
func (f *Format) checkScript(text string) error {
	for _, r := range text {
		switch {
		case r > unicode.MaxASCII && unicode.IsNumber(r), strings.ContainsRune("一二三四五六七八九十百千万萬億兆壱弐参", r):
			return fmt.Errorf("it has the numeral %q", r)
		case unicode.In(r, unicode.Cc, unicode.Cf):
			return fmt.Errorf("it has the invisible character %U", r)
		}
	}
	if other := f.otherCurrency(text); other != "" {
		return fmt.Errorf("%s is another currency", other)
	}
	return nil
}

func (f *Format) checkSurroundings(before, after string) error {
	label := f.signBefore.ReplaceAllString(before, "")
	rest := strings.TrimRight(f.signAfter.ReplaceAllString(after, ""), " ")
	hasSign := f.signBefore.MatchString(before) || f.signAfter.MatchString(after)
	switch {
	case !hasSign && strings.TrimSpace(before+after) != "":
		return fmt.Errorf("the number has words around it, but no %s beside it", f.Signs())
	case alteringLabel.MatchString(label), label != before && countryLabel.MatchString(label):
		return fmt.Errorf("%q before the number may change its meaning", label)
	case !remark.MatchString(rest):
		return fmt.Errorf("%q after the number may change its meaning", rest)
	}
	return nil
}
