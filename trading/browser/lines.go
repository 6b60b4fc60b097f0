package browser

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/trading"
)

// severalValues joins the values of an option that takes more than one.
const severalValues = ", "

// cartLine reads a line of the cart, and its item's link as the page has it. Any link
// is accepted, because the line is in the cart wherever its link leads.
func (r *row) cartLine(l *lineList) (trading.Line, string) {
	link := r.link(l.itemURL, func(*url.URL) error { return nil })
	if link == nil {
		return r.line(l, nil), ""
	}
	return r.line(l, link), link.String()
}

// lines reads the lines of an order or a confirmation page. A link that is not to one
// of the shop's item pages is left out.
func (r *row) lines(l *lineList) []trading.Line {
	rows := r.Each[l.at.key]
	if len(rows) == 0 {
		r.fail(l.at, l.errNoRows())
		return nil
	}
	r.site.noteFinding(l.at, counted(len(rows), "line"))
	var lines []trading.Line
	r.each(rows, func(inner *row) {
		links := *inner
		links.lenient = r.lenient || l.sku != nil || l.title != nil
		link := links.itemLink(l.itemURL)
		inner.err = links.err
		lines = append(lines, inner.line(l, link))
	})
	return lines
}

// itemLink reads a link to one of the shop's item pages.
func (r *row) itemLink(f *field) *url.URL {
	return r.link(f, func(address *url.URL) error {
		text, _ := r.find(f)
		if r.site.profile.item.path == nil && oneWord.MatchString(text) {
			return fmt.Errorf("%q is not a link", shorten(text))
		}
		return r.site.checkItemURL(address)
	})
}

func (l list) errNoRows() error {
	if l.state != nil {
		return notYet("%s is not in the page's state", l.at)
	}
	return errCount(l.at, 0)
}

func (r *row) line(l *lineList, link *url.URL) trading.Line {
	line := trading.Line{
		ItemID: r.count(l.itemID), SKU: r.text(l.sku), Title: r.text(l.title), VariantID: r.optionalText(l.variant),
		Quantity: int(r.count(l.quantity)), Price: r.amount(l.price),
	}
	line.PriceYen = amount.InYen(line.Price)
	r.checkTitle(l.title, line.Title)
	if link != nil {
		address, variant := r.site.itemURL(link)
		line.ItemURL = address.String()
		if line.VariantID == "" {
			line.VariantID = variant
		}
	}
	if l.options != nil {
		line.Options = r.options(l.options)
	}
	return line
}

func (r *row) options(l *optionList) map[string]string {
	rules, values := r.site.profile.cart.options, map[string][]string{}
	r.each(l.divide(r.Each[l.at.key]), func(option *row) {
		name := strings.TrimRight(option.text(l.name), ":： ")
		if value := option.optionalText(l.value); name != "" && value != "" {
			values[name] = append(values[name], value)
		}
	})
	return rules.asShown(values)
}

// divide makes a row of each option, where one text holds several.
func (l *optionList) divide(rows []match) []match {
	if l.split == "" {
		return rows
	}
	var divided []match
	for _, found := range rows {
		for _, whole := range found.Each[l.name.at.key] {
			for part := range strings.SplitSeq(whole.Text, l.split) {
				if text := []match{{Text: part}}; strings.TrimSpace(part) != "" {
					divided = append(divided, match{Each: map[string][]match{l.name.at.key: text, l.value.at.key: text}})
				}
			}
		}
	}
	return divided
}

// asShown converts options to one form, so that those of a task can be compared with
// those on a page. It returns nil if there are none.
func (rules optionRules) asShown(values map[string][]string) map[string]string {
	var options map[string]string
	for name, parts := range values {
		if len(parts) == 0 || slices.Contains(rules.ignore, normalizeText(name)) {
			continue
		}
		for i, part := range parts {
			parts[i] = plainTime(part)
			if runes := []rune(parts[i]); rules.cutAfter > 0 && len(runes) > rules.cutAfter {
				parts[i] = string(runes[:rules.cutAfter]) + rules.cutMark
			}
		}
		if options == nil {
			options = map[string]string{}
		}
		options[name] = strings.Join(parts, severalValues)
	}
	return options
}

var timeOfDay = regexp.MustCompile(`^(?:(\d{4}-\d\d-\d\d)[T ])?(\d\d:\d\d)(?::00)?$`)

// plainTime gives one form to a time that a control holds as "2026-03-01T18:30",
// and a cart shows as "2026-03-01 18:30:00". Other text stays as it is.
func plainTime(value string) string {
	parts := timeOfDay.FindStringSubmatch(value)
	if parts == nil {
		return value
	}
	return strings.TrimSpace(parts[1] + " " + parts[2])
}
