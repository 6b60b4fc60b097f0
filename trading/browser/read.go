package browser

import (
	"context"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/width"

	"github.com/orderonce/orderonce/internal/yen"
	"github.com/orderonce/orderonce/trading"
)

// query asks the page for values in one go, so that they belong to one moment.
type query struct {
	Find      *locator `json:"find,omitzero"`
	Attribute string   `json:"attribute,omitzero"`
	Path      []string `json:"path,omitzero"`
	Beside    bool     `json:"beside,omitzero"`
	// Each is asked of everything that is found. Its keys are the profile's.
	Each map[string]query `json:"each,omitzero"`
}

// match is one thing that a query found.
type match struct {
	Text string
	// Beside is the text just before and just after it.
	Beside [2]string
	// Each has a nil list for a path that the state lacks.
	Each map[string][]match
}

// with adds fields to the query. It skips those that the profile leaves out.
func (q query) with(fields ...*field) query {
	if q.Each == nil {
		q.Each = map[string]query{}
	}
	for _, f := range fields {
		if f != nil {
			q.Each[f.at.key] = query{Find: f.locator, Attribute: f.attribute, Path: f.path}
		}
	}
	return q
}

func (l list) query(fields ...*field) query {
	return query{Find: l.rows, Path: l.state}.with(fields...)
}

func (l lineList) query() query {
	q := l.list.query(l.itemURL, l.itemID, l.title, l.variant, l.quantity, l.price)
	if o := l.options; o != nil {
		q.Each[o.at.key] = o.query(o.name, o.value)
	}
	return q
}

func (t *tab) query(ctx context.Context, q query) ([]match, error) {
	if q.Path != nil {
		return runIn[[]match](ctx, t, t.state().pageWorld, "query => {\n"+stateScript+"return readState(query);\n}", q)
	}
	return run[[]match](ctx, t, "query => read(query)", q)
}

// readPage reads fields of the whole page.
func (t *tab) readPage(ctx context.Context, fields ...*field) (*row, error) {
	found, err := t.query(ctx, query{}.with(fields...))
	if err != nil {
		return nil, err
	}
	return &row{site: t.site, match: found[0]}, nil
}

// row turns a match into values, and keeps the first error. A field that the
// profile leaves out gives a zero value.
type row struct {
	match
	site *Site
	err  error
}

func (r *row) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// maybe is text for a field that may find nothing.
func (r *row) maybe(f *field) string {
	if f == nil || len(r.Each[f.at.key]) == 0 {
		return ""
	}
	found := r.Each[f.at.key]
	if len(found) > 1 {
		r.fail(errCount(f.at, len(found)))
		return ""
	}
	text := strings.TrimSpace(found[0].Text)
	if f.pattern != nil {
		var values []string
		for _, groups := range f.pattern.FindAllStringSubmatch(text, -1) {
			values = append(values, groups[min(1, len(groups)-1)])
		}
		if values = slices.Compact(values); len(values) > 1 {
			r.fail(notYet("the pattern of %s matches %d values, and must match one", f.at, len(values)))
			return ""
		}
		text = strings.Join(values, "")
	}
	if text != "" {
		r.site.found(f.at, text)
	}
	return text
}

func (r *row) text(f *field) string {
	text := r.maybe(f)
	switch {
	case f == nil || text != "":
	case len(r.Each[f.at.key]) > 0:
		r.fail(notYet("%s finds no value", f.at))
	case f.path != nil:
		r.fail(notYet("%s is not in the page's state", f.at))
	default:
		r.fail(errCount(f.at, 0))
	}
	return text
}

func (r *row) amount(f *field) int64 {
	text := r.text(f)
	if text == "" {
		return 0
	}
	amount, err := yen.Parse(text)
	if err != nil {
		r.fail(notYet("%s is not an amount in yen: %v", f.at, err))
	}
	return amount
}

// oneNumber allows words around the number, as in "数量: 2" and "2個".
var oneNumber = regexp.MustCompile(`^[^\d-]*(\d{1,18})\D*$`)

func (r *row) count(f *field) int64 {
	text := r.text(f)
	if text == "" {
		return 0
	}
	digits := oneNumber.FindStringSubmatch(width.Fold.String(text))
	if digits == nil {
		r.fail(notYet("%s reads %q, which is not one whole number", f.at, clip(text)))
		return 0
	}
	n, _ := strconv.ParseInt(digits[1], 10, 64) // 18 digits fit
	if n == 0 {
		r.fail(notYet("%s reads as zero", f.at))
	}
	return n
}

func (r *row) time(f *field, text string, zone *time.Location) time.Time {
	if text == "" {
		return time.Time{}
	}
	at, ok := parseTime(text, zone)
	if !ok {
		r.fail(notYet("%s reads %q, which is not a date with a time of day", f.at, clip(text)))
	}
	return at
}

// writtenTime has the year first, so that no date can be read in two ways. What
// follows the time must not change it, as "PM" or an offset would.
var writtenTime = regexp.MustCompile(`^\D*(\d{4})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)日?(?: ?\([^\d()]+\))?[ T]*(\d\d?)[:時](\d\d)(?:[:分](\d\d)?秒?)?(?: ?まで)?$`)

func parseTime(text string, zone *time.Location) (time.Time, bool) {
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return at, true
	}
	p := writtenTime.FindStringSubmatch(squeeze(width.Fold.String(text)))
	if p == nil {
		return time.Time{}, false
	}
	if p[6] == "" {
		p[6] = "00"
	}
	at, err := time.ParseInLocation("2006 1 2 15 04 05", strings.Join(p[1:], " "), zone)
	return at, err == nil
}

// line reads a line of a cart or an order. It also returns the item's link as the page has it.
func (r *row) line(l lineList, pageURL string) (line trading.Line, link string) {
	line = trading.Line{
		ItemID: r.count(l.itemID), Title: r.text(l.title), VariantID: r.maybe(l.variant),
		Quantity: int(r.count(l.quantity)), PriceYen: r.amount(l.price),
	}
	base, err := url.Parse(pageURL)
	if err == nil {
		base, err = base.Parse(r.text(l.itemURL))
	}
	if err != nil {
		r.fail(notYet("%s is not a URL: %v", l.itemURL.at, err))
		return line, ""
	}
	address, variant := r.site.itemURL(base)
	if line.ItemURL = address.String(); line.VariantID == "" {
		line.VariantID = variant
	}
	if l.options != nil {
		line.Options = r.options(l.options)
	}
	return line, base.String()
}

func (r *row) options(l *optionList) map[string]string {
	var options map[string]string
	for _, found := range r.Each[l.at.key] {
		option := row{site: r.site, match: found}
		name, value := strings.TrimRight(option.text(l.name), ":： "), option.maybe(l.value)
		if r.fail(option.err); value == "" {
			continue
		}
		if _, repeated := options[name]; repeated {
			r.fail(notYet("%s shows the option %q twice", l.at, name))
		}
		if options == nil {
			options = map[string]string{}
		}
		options[name] = value
	}
	return options
}

// checkRows tells a list that is empty from a page that is not understood.
func checkRows(l list, rows []match, markedEmpty bool) error {
	switch {
	case len(rows) > 0, markedEmpty, l.state != nil && rows != nil:
		return nil
	case l.state != nil:
		return notYet("%s is not in the page's state", l.at)
	}
	return notYet("%s finds no visible element, and the page is not marked as empty", l.at)
}

func clip(text string) string {
	if runes := []rune(text); len(runes) > 80 {
		return string(runes[:80]) + "…"
	}
	return text
}
