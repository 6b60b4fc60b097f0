// Package yen reads an amount in yen from the text of a page, and writes one.
//
// A misread total defeats a spending limit, so [Parse] refuses whatever could
// mean more than one amount. It never guesses, and never turns text that it
// cannot read into zero.
package yen

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/currency"
)

// Max is the largest amount that Parse returns. Sums of such amounts do not overflow.
const Max = 999_999_999_999

var (
	// A run of digits, with whatever could join them into one number.
	figure = regexp.MustCompile(`[0-9]+(?:[,.\x{A0}][0-9]+)*`)
	whole  = regexp.MustCompile(`^(?:0|[1-9][0-9]*|[1-9][0-9]{0,2}(?:(?:,[0-9]{3})+|(?:\x{A0}[0-9]{3})+))$`)

	signBefore = regexp.MustCompile(`(?i)(?:(?:\bJP|\bJPY ?)?¥|\bJPY) ?$`)
	signAfter  = regexp.MustCompile(`(?i)^ ?(?:円|yen\b|JPY\b)`)
	// Any other text after the amount could scale it or make it a range: "k", "〜", "から".
	remark = regexp.MustCompile(`^ ?(?:\([^()]*\)|税込み?)?$`)
	// A sign or a point makes another number. Letters on "¥" make another currency: "CN¥".
	alteringLabel = regexp.MustCompile(`(?:[-+−‐‑‒–—▲△.,] ?|[A-Za-z])$`)

	isoCode = regexp.MustCompile(`\b[A-Z]{3}\b`)
	foreign = regexp.MustCompile(`(?i)元|ドル|ユーロ|ウォン|ポンド|\b(?:rmb|yuan|dollars?|euros?|won|pounds?)\b`)
)

// Parse returns the one amount in text, such as "31,000円", "￥３１，０００",
// "合計 31,000円(税込)" or a bare "31000". Thousands may be grouped by commas or
// by no-break spaces. With any words around it, the amount needs its unit: 円,
// ¥, yen or JPY.
//
// It refuses empty text, two numbers, a fraction, a sign, a range, wrong
// grouping, numerals such as 万, and any other currency.
func Parse(text string) (int64, error) {
	amount, err := parse(text)
	if err != nil {
		return 0, fmt.Errorf("%.80q is not an amount in yen: %w", text, err)
	}
	return amount, nil
}

func parse(text string) (int64, error) {
	if !utf8.ValidString(text) {
		return 0, errors.New("it is not UTF-8")
	}
	text = strings.Map(fold, text)
	if err := checkScript(text); err != nil {
		return 0, err
	}
	found := figure.FindAllStringIndex(text, 2)
	switch len(found) {
	case 0:
		return 0, errors.New("it has no number")
	case 2:
		return 0, errors.New("it has more than one number")
	}
	start, end := found[0][0], found[0][1]
	if !whole.MatchString(text[start:end]) {
		return 0, errors.New("the number is not whole, or not grouped in threes")
	}
	if err := checkSurroundings(squeeze(text[:start]), squeeze(text[end:])); err != nil {
		return 0, err
	}
	digits := strings.NewReplacer(",", "", "\u00a0", "").Replace(text[start:end])
	amount, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || amount > Max {
		return 0, errors.New("it is too large")
	}
	return amount, nil
}

// fold maps full-width forms to ASCII. NFKC would go too far: it reads "1²" as 12.
func fold(r rune) rune {
	switch {
	case r >= '！' && r <= '～':
		return r - '！' + '!'
	case r == '￥':
		return '¥'
	case r == '\u00a0', r == '\u2009', r == '\u202f':
		return '\u00a0'
	case unicode.IsSpace(r):
		return ' '
	}
	return r
}

var spaces = regexp.MustCompile(`[ \x{A0}]+`)

func squeeze(text string) string { return spaces.ReplaceAllString(text, " ") }

// checkScript refuses other currencies, and numerals that the search for digits would miss.
func checkScript(text string) error {
	for _, r := range text {
		switch {
		case r > unicode.MaxASCII && unicode.IsNumber(r), strings.ContainsRune("一二三四五六七八九十百千万萬億兆壱弐参", r):
			return fmt.Errorf("it has the numeral %q", r)
		case r != '¥' && unicode.Is(unicode.Sc, r):
			return fmt.Errorf("%q is another currency", r)
		case unicode.In(r, unicode.Cc, unicode.Cf):
			return fmt.Errorf("it has the invisible character %U", r)
		}
	}
	for _, code := range isoCode.FindAllString(text, -1) {
		if unit, err := currency.ParseISO(code); err == nil && unit != currency.JPY {
			return fmt.Errorf("%s is another currency", code)
		}
	}
	if name := foreign.FindString(text); name != "" {
		return fmt.Errorf("%s is another currency", name)
	}
	return nil
}

func checkSurroundings(before, after string) error {
	label := signBefore.ReplaceAllString(before, "")
	rest := strings.TrimRight(signAfter.ReplaceAllString(after, ""), " ")
	hasUnit := signBefore.MatchString(before) || signAfter.MatchString(after)
	switch {
	case !hasUnit && strings.TrimSpace(before+after) != "":
		return errors.New("the number has words around it, but no 円 or ¥ beside it")
	case alteringLabel.MatchString(label):
		return fmt.Errorf("%q before the number may change its meaning", label)
	case !remark.MatchString(rest):
		return fmt.Errorf("%q after the number may change its meaning", rest)
	}
	return nil
}

// Format writes an amount with its thousands grouped, and no unit: "31,000".
func Format(amount int64) string {
	digits, negative := strings.CutPrefix(strconv.FormatInt(amount, 10), "-")
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	if negative {
		return "-" + digits
	}
	return digits
}
