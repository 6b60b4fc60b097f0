package amount

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/orderonce/orderonce/internal/iso4217"
)

// Format is how one shop writes its amounts.
type Format struct {
	currency, example string
	decimals          int
	// signs has the most usual first, and the currency's code last.
	signs []string
	// figure finds a run of digits, with whatever could join them into one number.
	// number splits a well-written one into its whole part and its decimals.
	figure, number *regexp.Regexp
	// looseFigure also joins thousands that are grouped in a way that the shop was not expected to use.
	looseFigure           *regexp.Regexp
	signBefore, signAfter *regexp.Regexp
}

// Yen reads amounts as Japanese shops write them.
var Yen, _ = NewFormat("JPY", "")

// ErrCurrency means that a currency's code is not known.
var ErrCurrency = errors.New("not an ISO 4217 currency code such as USD")

// A style is a way to write numbers. Its parts other than the example are regular expressions.
type style struct{ example, separator, grouped, point string }

var styles = []style{
	{"1,234.56", `,`, `[1-9]\d{0,2}(?:,\d{3})+`, `\.`},
	{"1.234,56", `.`, `[1-9]\d{0,2}(?:\.\d{3})+`, `,`},
	{"1 234,56", ` `, `[1-9]\d{0,2}(?: \d{3})+`, `,`},
	{"1 234.56", ` `, `[1-9]\d{0,2}(?: \d{3})+`, `\.`},
	{"1'234.56", `'`, `[1-9]\d{0,2}(?:'\d{3})+`, `\.`},
	{"1,23,456.78", `,`, `[1-9]\d?(?:,\d\d)*,\d{3}`, `\.`},
}

// NewFormat returns the format for a currency whose numbers are written as the
// example is, by default "1,234.56". signs are the shop's own, beside the usual ones.
func NewFormat(currency, example string, signs ...string) (*Format, error) {
	decimals, known := iso4217.Decimals(currency)
	if !known {
		return nil, fmt.Errorf("%q is %w", currency, ErrCurrency)
	}
	if example == "" && decimals >= 3 {
		return nil, fmt.Errorf("must be given for %s, in which 1.234 could mean two amounts", currency)
	}
	example = cmp.Or(collapseSpaces(strings.Map(toHalfWidth, example)), styles[0].example)
	i := slices.IndexFunc(styles, func(s style) bool { return s.example == example })
	if i < 0 {
		var examples []string
		for _, s := range styles {
			examples = append(examples, s.example)
		}
		return nil, fmt.Errorf("write one of %q, not %q", examples, example)
	}

	f := &Format{currency: currency, example: example, decimals: decimals}
	var quoted []string
	for _, sign := range slices.Concat(signs, strings.Fields(usualSigns[currency]), []string{currency}) {
		sign = strings.Map(toHalfWidth, sign)
		f.signs = append(f.signs, sign)
		// "US$" is also written "US $".
		quoted = append(quoted, strings.TrimPrefix(strings.ReplaceAll(regexp.QuoteMeta(sign), `\$`, ` ?\$`), ` ?`))
	}
	slices.SortStableFunc(quoted, func(a, b string) int { return len(b) - len(a) })
	anySign := "(?:" + strings.Join(quoted, "|") + ")"
	f.signBefore = regexp.MustCompile(`(?i)(?:` + currency + ` ?)?` + anySign + ` ?$`)
	f.signAfter = regexp.MustCompile(`(?i)^ ?` + anySign + `(?: ?` + currency + `)?`)

	fraction := "()"
	if decimals > 0 {
		fraction = `(?:` + styles[i].point + `(\d+))?`
	}
	f.figure = regexp.MustCompile(`\d+(?:[,.\x{A0}` + styles[i].separator + `]\d+)*`)
	groupers := `[' ]`
	if styles[i].separator == "," {
		groupers = `'` // beside commas, a space parts two numbers: "数量 2 800円"
	}
	f.looseFigure = regexp.MustCompile(`(?:\d{1,3}(?:` + groupers + `\d{3,})+|\d+)(?:[,.\x{A0}]\d+)*`)
	f.number = regexp.MustCompile(`^(0|[1-9]\d*|[1-9]\d{0,2}(?:\x{A0}\d{3})+|` + styles[i].grouped + `)` + fraction + `$`)
	return f, nil
}

// Currency returns the ISO 4217 code.
func (f *Format) Currency() string { return f.currency }

// Signs names the currency's most usual signs, for a message: "円 or ¥".
func (f *Format) Signs() string { return strings.Join(f.signs[:min(2, len(f.signs))], " or ") }

// Cuts reports whether part, which was taken from between before and after, holds only a
// piece of a number, as "800" does of "12,800". Decimals that are zero may be left out.
func (f *Format) Cuts(before, part, after string) bool {
	clean := func(text string) string { return strings.Map(toHalfWidth, text) }
	before, part, after = clean(before), clean(part), zeroDecimals.ReplaceAllString(clean(after), " $1")
	return slices.ContainsFunc(f.looseFigure.FindAllStringIndex(before+part+after, -1), func(at []int) bool {
		spans := func(edge int) bool { return at[0] < edge && edge < at[1] }
		return spans(len(before)) || spans(len(before)+len(part))
	})
}

// HasSign reports whether an amount has its currency's sign in its own text, or in the
// text just before or after it. A sign that belongs to another number does not count.
// It keeps a bare number, such as a count of points, from being mistaken for a total.
// Nor does a sign count beside another currency's code, as in "CAD $12.50".
func (f *Format) HasSign(before, text, after string) bool {
	clean := func(text string) string { return collapseSpaces(strings.Map(toHalfWidth, text)) }
	before, text, after = clean(before), clean(text), clean(after)
	label, rest := f.signBefore.ReplaceAllString(before, ""), f.signAfter.ReplaceAllString(after, "")
	codes := wordsLikeCodes.ReplaceAllString(codeAtEnd.FindString(label)+" "+codeAtStart.FindString(rest), "")
	if f.otherCurrency(codes) != "" || label != before && countryLabel.MatchString(label) {
		return false
	}
	if at := f.figure.FindStringIndex(text); at != nil && (f.signBefore.MatchString(text[:at[0]]) || f.signAfter.MatchString(text[at[1]:])) {
		return true
	}
	return label != before && !endsInWord.MatchString(label) || rest != after && !startsWithWord.MatchString(rest)
}

var (
	endsInWord     = regexp.MustCompile(`(?:\d ?|[A-Za-z])$`)
	startsWithWord = regexp.MustCompile(`^(?: ?\d|[A-Za-z])`)
	zeroDecimals   = regexp.MustCompile(`^[.,]00?(\D|$)`)
	threeCapitals  = regexp.MustCompile(`\b[A-Z]{3}\b`)
	currencyName   = regexp.MustCompile(`(?i)円|元|원|ドル|ユーロ|ウォン|ポンド|\b(?:yen|rmb|yuan|dollars?|euros?|won|pounds?)\b`)

	// A code that has a number of its own belongs to another amount.
	codeAtEnd   = regexp.MustCompile(`(?:^ ?|\pL:? )[A-Z]{3} ?$`)
	codeAtStart = regexp.MustCompile(`^ ?[A-Z]{3}(?: ?$| \pL)`)
	// The currencies with these codes share no sign with another.
	wordsLikeCodes = regexp.MustCompile(`\b(?:ALL|TRY)\b`)
)

// everydayNames are what shops write, in place of a code, to say whose $ or ¥ it is.
var everydayNames = []struct {
	currency string
	name     *regexp.Regexp
}{
	{"USD", regexp.MustCompile(`\(US\)|\bUS (?i:dollar)|美[元金]`)},
	{"CAD", regexp.MustCompile(`(?i)\b(?:cdn|can) ?\$|\bcanadian dollar`)},
	{"AUD", regexp.MustCompile(`(?i)\baus ?\$|\baustralian dollar`)},
	{"MXN", regexp.MustCompile(`(?i)\bmex ?\$`)},
	{"TWD", regexp.MustCompile(`\bNTD\b|[台臺][幣币]`)},
	{"HKD", regexp.MustCompile(`港[幣币元]`)},
	{"CNY", regexp.MustCompile(`人民[幣币]`)},
	{"JPY", regexp.MustCompile(`日[元圓幣币]`)},
}

// otherCurrency returns a symbol, code or name in the text that is not this currency's.
func (f *Format) otherCurrency(text string) string {
	for _, r := range text {
		if unicode.Is(unicode.Sc, r) && !strings.ContainsRune(strings.Join(f.signs, ""), r) {
			return string(r)
		}
	}
	for _, code := range threeCapitals.FindAllString(text, -1) {
		if _, known := iso4217.Decimals(code); known && code != f.currency {
			return code
		}
	}
	for _, name := range currencyName.FindAllString(text, -1) {
		if !slices.ContainsFunc(f.signs, func(sign string) bool { return strings.EqualFold(sign, name) }) {
			return name
		}
	}
	for _, other := range everydayNames {
		if name := other.name.FindString(text); name != "" && other.currency != f.currency {
			return name
		}
	}
	return ""
}

// usualSigns are those that shops write beside a currency's code. Several
// currencies share a sign: the profile's currency says which one "$" is.
var usualSigns = map[string]string{
	"JPY": "円 ¥ JP¥ yen", "USD": "$ US$ dollar dollars", "EUR": "€ euro euros", "GBP": "£ pound pounds",
	"CNY": "¥ 元 CN¥ RMB yuan", "KRW": "₩ 원 won", "TWD": "NT$ $ 元", "HKD": "HK$ $", "SGD": "S$ $ SG$",
	"CAD": "$ CA$ C$ CDN$", "AUD": "$ A$ AU$", "NZD": "$ NZ$", "MXN": "$ MX$", "BRL": "R$",
	"ARS": "$", "CLP": "$", "COP": "$", "PEN": "S/", "CHF": "Fr.", "SEK": "kr kr.", "NOK": "kr kr.",
	"DKK": "kr. kr", "ISK": "kr. kr", "PLN": "zł", "CZK": "Kč", "HUF": "Ft", "RON": "lei", "UAH": "₴ грн",
	"RUB": "₽ руб.", "TRY": "₺ TL", "ILS": "₪", "INR": "₹ Rs. Rs", "IDR": "Rp", "MYR": "RM",
	"PHP": "₱", "THB": "฿ บาท", "VND": "₫ đ", "ZAR": "R", "NGN": "₦",
}
