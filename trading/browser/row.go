package browser

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/width"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// row turns a match into values. A field that the profile leaves out, or that
// cannot be read, gives a zero value.
type row struct {
	match
	site    *Site
	pageURL string
	// lenient means that a field which cannot be read is no error, but "not shown".
	lenient bool
	// err is the first field that could not be read.
	err error
}

// fail also tells a rehearsal, which reports every field and then goes on without it.
func (r *row) fail(at profileKey, err error) {
	reported := r.site.noteMiss(at, err, r.lenient)
	if r.err == nil && !r.lenient && !reported {
		r.err = err
	}
}

func (r *row) failf(at profileKey, format string, args ...any) {
	r.fail(at, notYet("%s %s", at, fmt.Sprintf(format, args...)))
}

// mismatch is for a field that was read, and is not what the order needs. Waiting
// cannot change that.
func (r *row) mismatch(at profileKey, cause string) {
	r.fail(at, fmt.Errorf("%w: %s %s", trading.ErrMismatch, at, cause))
}

// each calls use with every row of a list inside this row.
func (r *row) each(rows []match, use func(*row)) {
	inner := *r
	for _, inner.match = range rows {
		use(&inner)
	}
	r.err = inner.err
}

// find returns a field's text, which is empty if the page has none. It returns
// false, after a failure, if the page has several.
func (r *row) find(f *field) (string, bool) {
	if f == nil || len(r.Each[f.at.key]) == 0 {
		return "", true
	}
	found := r.Each[f.at.key]
	if len(found) > 1 {
		r.fail(f.at, errCount(f.at, len(found)))
		return "", false
	}
	text := strings.TrimSpace(found[0].Text)
	if f.pattern == nil {
		return text, true
	}
	var values []string
	for _, groups := range f.pattern.FindAllStringSubmatch(text, -1) {
		values = append(values, groups[min(1, len(groups)-1)])
	}
	values = slices.Compact(values)
	if len(values) > 1 {
		r.fail(f.at, notYet("the pattern of %s matches %d values, and must match one", f.at, len(values)))
		return "", false
	}
	return strings.TrimSpace(strings.Join(values, "")), true
}

// require is find for a field that must have a value.
func (r *row) require(f *field) string {
	text, single := r.find(f)
	switch {
	case f == nil || text != "" || !single:
	case len(r.Each[f.at.key]) > 0:
		r.fail(f.at, unmatchedText{notYet("%s finds no value", f.at), r.Each[f.at.key][0].Text})
	case f.path != nil:
		r.failf(f.at, "is not in the page's state")
	default:
		r.fail(f.at, errCount(f.at, 0))
	}
	return text
}

// around returns the text on each side of the value that a field's pattern takes.
func (r *row) around(f *field) (before, after string) {
	if f.pattern == nil {
		return "", ""
	}
	text := strings.TrimSpace(r.Each[f.at.key][0].Text)
	at := f.pattern.FindStringSubmatchIndex(text)
	group := 2 * min(1, f.pattern.NumSubexp())
	return text[:at[group]], text[at[group+1]:]
}

// checkWhole refuses a number of which the field's pattern takes only a piece. A
// rehearsal with a cheap item would not show that.
func (r *row) checkWhole(f *field, text string) error {
	before, after := r.around(f)
	if r.site.profile.amounts.Cuts(before, text, after) {
		return fmt.Errorf("has a pattern that takes %q out of a longer number, in %q", shorten(text), shorten(before+text+after))
	}
	return nil
}

// countryLetters are the "CA" of "CA$", which a pattern may leave out.
var countryLetters = regexp.MustCompile(`\b[A-Z]{1,3}$`)

func (r *row) parseAmountText(f *field, text string) (orderqueue.Money, error) {
	if err := r.checkWhole(f, text); err != nil {
		return orderqueue.Money{}, err
	}
	if before, _ := r.around(f); strings.IndexAny(text, "$¥") == 0 {
		text = countryLetters.FindString(before) + text
	}
	return r.site.profile.amounts.Parse(text)
}

// convert gives a field's text its type. parse says what is wrong with a text, after the field's name.
func convert[T any](r *row, f *field, text string, parse func(string) (T, error)) (value T) {
	if text == "" {
		return value
	}
	parsed, err := parse(text)
	if err != nil {
		r.failf(f.at, "%v", err)
		return value
	}
	r.site.noteFinding(f.at, text)
	return parsed
}

func asIs(text string) (string, error) { return text, nil }

func (r *row) text(f *field) string { return convert(r, f, r.require(f), asIs) }

// optionalText is text for a field that may find nothing.
func (r *row) optionalText(f *field) string {
	text, _ := r.find(f)
	return convert(r, f, text, asIs)
}

func (r *row) amount(f *field) orderqueue.Money {
	return convert(r, f, r.require(f), func(text string) (orderqueue.Money, error) {
		parse := func(text string) (orderqueue.Money, error) { return r.parseAmountText(f, text) }
		switch f.amountFormat {
		case asNumber:
			parse = r.site.profile.amounts.ParseNumber
		case asMinor:
			parse = r.site.profile.amounts.ParseMinor
		}
		money, err := parse(text)
		if err != nil {
			return money, fmt.Errorf("cannot be read: %w", err)
		}
		r.checkAmount(f, text, money)
		return money, nil
	})
}

// oneNumber allows words around the number, as in "数量: 2", "2個" and "× 2". Some shops add ".00".
var oneNumber = regexp.MustCompile(`^(?:[^\d\-\p{Sc}]*(?:[^\d\-\p{Sc}.]|\pL\.))?(\d{1,18})(?:\.00?)?[^\pN\p{Sc}円万千]*$`)

func parseCount(text string) (int64, error) {
	digits := oneNumber.FindStringSubmatch(width.Fold.String(text))
	if digits == nil {
		return 0, fmt.Errorf("reads %q, which is not one whole number", shorten(text))
	}
	return strconv.ParseInt(digits[1], 10, 64)
}

// count reads a number above zero.
func (r *row) count(f *field) int64 {
	return convert(r, f, r.require(f), func(text string) (int64, error) {
		n, err := parseCount(text)
		if err == nil && n == 0 {
			return 0, fmt.Errorf("reads %q, which is zero", shorten(text))
		}
		return n, cmp.Or(err, r.checkWhole(f, text))
	})
}

func (r *row) date(f *field) date { return r.parseDate(f, r.require(f)) }

// deadline is date for a field that may find nothing. A day without a time lasts to its end.
func (r *row) deadline(f *field) time.Time {
	text, _ := r.find(f)
	at := r.parseDate(f, text)
	if at.dateOnly {
		return at.AddDate(0, 0, 1).Add(-time.Second)
	}
	return at.Time
}

func (r *row) parseDate(f *field, text string) date {
	return convert(r, f, text, func(text string) (date, error) {
		now := r.site.cfg.Now()
		at, ok := f.dates.read(text, now)
		switch {
		case ok:
			return at, nil
		case f.dates.isNearMidnight(now) && slices.ContainsFunc(f.dates.formats, func(format dateFormat) bool { return format.relative }):
			return at, fmt.Errorf("reads %q, and Today and Yesterday are not read within %.0f minutes of midnight", shorten(text), midnightMargin.Minutes())
		case f.dates.formats == nil:
			return at, fmt.Errorf("reads %q, which is not a date that can be read without a format, such as DD/MM/YYYY", shorten(text))
		}
		return at, fmt.Errorf("reads %q, which is not a date in its format", shorten(text))
	})
}

// link reads an address, and returns nil if check refuses it.
func (r *row) link(f *field, check func(*url.URL) error) *url.URL {
	text := r.require(f)
	if text == "" {
		return nil
	}
	address, err := parseLink(r.pageURL, text)
	if err == nil {
		err = check(address)
	}
	if err != nil {
		r.failf(f.at, "does not fit: %v", err)
		return nil
	}
	shown := publicURL(address.String())
	if r.site.profile.item.path != nil && r.site.checkItemURL(address) == nil {
		item, _ := r.site.itemURL(address)
		shown = item.String()
	}
	r.site.noteFinding(f.at, shown)
	return address
}
