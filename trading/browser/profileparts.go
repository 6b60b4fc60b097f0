package browser

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"
)

// field reads a value, from the markup or from the page's state.
type field struct {
	// locator is nil for the row itself.
	locator   *locator
	attribute string
	// without is a selector for parts whose text is left out.
	without string
	path    []string
	pattern *regexp.Regexp
	// dates is for a field that reads a date, and amountFormat for one that reads an amount.
	dates        dateReader
	amountFormat string
	at           profileKey
}

// mark recognises a kind of page. It matches if every part that is set matches.
type mark struct {
	Title   string   `json:"title,omitzero"`
	Text    string   `json:"text,omitzero"`
	Element *locator `json:"element,omitzero"`
	Absent  *locator `json:"absent,omitzero"`
	url     *regexp.Regexp
	status  int
	at      profileKey
}

// marks match if any one of them matches.
type marks []*mark

// list finds rows, in the markup or in the page's state.
type list struct {
	rows  *locator
	state []string
	at    profileKey
}

// lineList reads the lines of a cart or an order.
type lineList struct {
	list
	itemURL, itemID, sku, title, variant, quantity, price *field
	options                                               *optionList
}

type optionList struct {
	list
	name, value *field
	// split divides a row's text, if one row holds several options.
	split string
}

type source int

const (
	inMarkup source = iota
	inState
	// inEither is for a field of a whole page, which reads the state if it has a path.
	inEither
)

// How an amount is written, if not as the shop shows it to people.
const (
	asText   = "text"
	asNumber = "number"
	asMinor  = "minor"
)

// normalizeText normalises spaces and Unicode accents, as the page's script does.
func normalizeText(text string) string {
	return strings.Join(strings.Fields(norm.NFC.String(text)), " ")
}

func (s *section) field(key string, n need, from source) *field {
	f, _ := s.get(key, n).field(from)
	return f
}

// field also returns the field's keys, for a caller that takes more of them. The short form has none.
func (v value) field(from source) (*field, *section) {
	none := &section{value: value{file: v.file, profileKey: v.profileKey}}
	switch {
	case v.node == nil:
		return nil, none
	case !v.isText():
		keys := v.section()
		return keys.asField(from), keys
	case from == inState:
		return &field{path: v.path(), at: v.profileKey}, none
	}
	return &field{locator: v.cssLocator(), at: v.profileKey}, none
}

func (s *section) amountField(key string, n need, from source) *field {
	f, keys := s.get(key, n).field(from)
	if f != nil {
		f.amountFormat = keys.word("format", asText, asNumber, asMinor)
	}
	return f
}

func (s *section) dateField(key string, from source, zone *time.Location) *field {
	f, keys := s.get(key, optional).field(from)
	if f == nil {
		return nil
	}
	f.dates = dateReader{calendar: s.file.calendar}
	f.dates.zone = zone
	for _, entry := range keys.list("format", optional) {
		format, err := parseDateFormat(entry.text())
		if err != nil {
			entry.fail("%v", err)
		}
		f.dates.formats = append(f.dates.formats, format)
	}
	return f
}

// linkField reads a link's address, unless the profile names another attribute or a pattern.
func (s *section) linkField(key string, from source) *field {
	f := s.field(key, optional, from)
	if f != nil && f.path == nil && f.attribute == "" && f.pattern == nil {
		f.attribute = "href"
	}
	return f
}

func (s *section) asField(from source) *field {
	f := &field{pattern: s.pattern("pattern"), at: s.profileKey}
	if from == inState || from == inEither && s.has("path") {
		f.path = s.get("path", required).path()
		return f
	}
	f.locator, f.attribute = s.asLocator(), s.text("attribute", optional)
	f.without = s.get("without", optional).selector()
	if s.node != nil && f.locator == nil && (s.hasScope() || !slices.ContainsFunc([]string{"attribute", "pattern", "without"}, s.has)) {
		s.fail("%s, or just an attribute or a pattern", needsLocatorKey)
	}
	return f
}

func (v value) path() []string {
	text := v.text()
	path := strings.Split(strings.TrimPrefix(text, "window."), ".")
	if text != "" && (slices.Contains(path, "") || strings.ContainsAny(text, "[]")) {
		v.fail("write keys with one dot between them, and * for every member, as in items.*.price")
	}
	v.file.paths[strings.TrimSuffix(v.key, ".path")] = path
	return path
}

func (s *section) pattern(key string) *regexp.Regexp {
	text := s.text(key, optional)
	if text == "" {
		return nil
	}
	pattern, err := regexp.Compile(text)
	if err != nil {
		s.at(key).fail("%v", err)
	}
	return pattern
}

func (s *section) marks(key string, n need) marks {
	var all marks
	for _, entry := range s.list(key, n) {
		keys := entry.section()
		m := &mark{
			url:     keys.pattern("url"),
			Title:   normalizeText(keys.text("title", optional)),
			Text:    normalizeText(keys.text("text", optional)),
			Element: keys.locator("element", optional),
			Absent:  keys.locator("absent", optional),
			at:      entry.profileKey,
		}
		if status := keys.text("status", optional); status != "" {
			m.status, _ = strconv.Atoi(status)
			if m.status < 200 || m.status > 599 {
				keys.at("status").fail("%q is not an HTTP status", status)
			}
		}
		// "absent" alone is not enough, because it would also match every error page.
		if keys.node != nil && !slices.ContainsFunc([]string{"url", "status", "title", "text", "element"}, keys.has) {
			keys.fail("needs one of url, status, title, text and element")
		}
		all = append(all, m)
	}
	return all
}

func (s *section) rowList() list {
	if s.oneOf("rows", "state") == "state" {
		return list{state: s.get("state", required).path(), at: s.at("state").profileKey}
	}
	return list{rows: s.locator("rows", optional), at: s.at("rows").profileKey}
}

// source says where the section's rows are.
func (s *section) source() source {
	if s.has("state") && !s.has("rows") {
		return inState
	}
	return inMarkup
}

// nested returns the section of a list inside a row, which must share the row's source.
func (s *section) nested(key string, n need, from source) *section {
	inner := s.section(key, n)
	if from == inState && inner.has("rows") {
		inner.at("rows").fail("a list inside a state list needs state, not rows")
	} else if from == inMarkup && inner.has("state") {
		inner.at("state").fail("a list inside rows needs rows, not state")
	}
	return inner
}

// lineList returns nil if the profile leaves the section out.
func (s *section) lineList() *lineList {
	if s.node == nil {
		return nil
	}
	return new(s.lineListWith(s.nested("options", optional, s.source()), optional))
}

func (s *section) lineListWith(options *section, quantity need) lineList {
	from := s.source()
	l := lineList{
		list:     s.rowList(),
		itemURL:  s.field("item_url", optional, from),
		itemID:   s.field("item_id", optional, from),
		sku:      s.field("sku", optional, from),
		title:    s.field("title", optional, from),
		variant:  s.field("variant", optional, from),
		quantity: s.field("quantity", quantity, from),
		price:    s.amountField("price", optional, from),
	}
	if s.node != nil && !slices.ContainsFunc([]string{"item_url", "sku", "title"}, s.has) {
		s.at("item_url").fail("is missing; a line needs one of item_url, sku and title")
	}
	if options.node != nil {
		l.options = options.optionList(from)
	}
	return l
}

func (s *section) optionList(from source) *optionList {
	l := &optionList{s.rowList(), s.field("name", required, from), s.field("value", required, from), s.text("split", optional)}
	for _, f := range []*field{l.name, l.value} {
		if l.split != "" && f != nil && (f.locator != nil || f.pattern == nil) {
			s.file.fail(f.at, "with split, give a pattern and no locator")
		}
	}
	return l
}

func (s *section) hosts(key string) hosts {
	var all hosts
	for _, entry := range s.list(key, optional) {
		if text := entry.text(); text != "" {
			host, err := parseHost(text)
			if err != nil {
				entry.fail("%v", err)
			}
			all = append(all, host)
		}
	}
	return all
}

func readCalendar(top *section) calendar {
	c := calendar{zone: time.FixedZone("+09:00", 9*60*60), months: top.texts("months"), days: top.texts("days")}
	if top.has("months") && len(c.months) != 12 {
		top.at("months").fail("give the names of all 12 months, not %d", len(c.months))
		c.months = nil
	}
	if top.has("days") && len(c.days) != len(dayWords) {
		top.at("days").fail("give the shop's two words for today and yesterday, not %d", len(c.days))
		c.days = nil
	}
	text := top.text("time_zone", optional)
	if text == "" {
		return c
	}
	zone, err := parseOffset(text)
	if err != nil {
		zone, err = time.LoadLocation(text)
	}
	if err != nil || text == "Local" {
		top.at("time_zone").fail("write a zone such as America/New_York, or an offset such as +09:00, not %q", text)
		return c
	}
	c.zone = zone
	return c
}

// zone reads a section's own offset, which takes the place of the profile's time_zone.
func (s *section) zone(key string) *time.Location {
	text := s.text(key, optional)
	if text == "" {
		return s.file.calendar.zone
	}
	zone, err := parseOffset(text)
	if err != nil {
		s.at(key).fail("write an offset such as +09:00, not %q", text)
	}
	return zone
}

func parseOffset(text string) (*time.Location, error) {
	parsed, err := time.Parse("Z07:00", text)
	_, offset := parsed.Zone()
	return time.FixedZone(text, offset), err
}
