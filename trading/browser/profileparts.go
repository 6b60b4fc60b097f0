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
	path      []string
	pattern   *regexp.Regexp
	at        place
}

// mark recognises a page. Every part that is set must hold.
type mark struct {
	Title   string   `json:"title,omitzero"`
	Text    string   `json:"text,omitzero"`
	Element *locator `json:"element,omitzero"`
	Absent  *locator `json:"absent,omitzero"`
	url     *regexp.Regexp
	status  int
	at      place
}

// marks hold if any one of them does.
type marks []*mark

// list finds rows, in the markup or in the page's state.
type list struct {
	rows  *locator
	state []string
	at    place
}

// lineList reads the lines of a cart or an order.
type lineList struct {
	list
	itemURL, itemID, title, variant, quantity, price *field
	options                                          *optionList
}

type optionList struct {
	list
	name, value *field
}

type source int

const (
	inMarkup source = iota
	inState
)

func (l list) source() source {
	if l.state != nil {
		return inState
	}
	return inMarkup
}

// squeeze makes spacing and the way that accents are encoded irrelevant, as the page's script does.
func squeeze(text string) string { return strings.Join(strings.Fields(norm.NFC.String(text)), " ") }

func (s *section) field(key string, n need, from source) *field {
	v := s.get(key, n)
	switch {
	case v.node == nil:
		return nil
	case !v.isText():
		return v.section().asField(from)
	case from == inState:
		return &field{path: v.path(), at: v.place}
	}
	return &field{locator: v.cssLocator(), at: v.place}
}

func (s *section) asField(from source) *field {
	f := &field{pattern: s.pattern("pattern"), at: s.place}
	if from == inState {
		f.path = s.get("path", required).path()
		return f
	}
	f.locator, f.attribute = s.asLocator(), s.text("attribute", optional)
	if s.node != nil && f.locator == nil && (s.hasScope() || !s.has("attribute") && !s.has("pattern")) {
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
			Title:   squeeze(keys.text("title", optional)),
			Text:    squeeze(keys.text("text", optional)),
			Element: keys.locator("element", optional),
			Absent:  keys.locator("absent", optional),
			at:      entry.place,
		}
		if status := keys.text("status", optional); status != "" {
			if m.status, _ = strconv.Atoi(status); m.status < 200 || m.status > 599 {
				keys.at("status").fail("%q is not an HTTP status", status)
			}
		}
		// What a page lacks, every error page lacks too.
		if keys.node != nil && !slices.ContainsFunc([]string{"url", "status", "title", "text", "element"}, keys.has) {
			keys.fail("needs one of url, status, title, text and element")
		}
		all = append(all, m)
	}
	return all
}

func (s *section) rowList() list {
	if s.oneOf("rows", "state") == "state" {
		return list{state: s.get("state", required).path(), at: s.at("state").place}
	}
	return list{rows: s.locator("rows", optional), at: s.at("rows").place}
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

func (s *section) lineList(quantity need) lineList {
	l := lineList{list: s.rowList()}
	from := l.source()
	l.itemURL = s.field("item_url", required, from)
	l.itemID = s.field("item_id", optional, from)
	l.title = s.field("title", optional, from)
	l.variant = s.field("variant", optional, from)
	l.quantity = s.field("quantity", quantity, from)
	l.price = s.field("price", optional, from)
	if options := s.nested("options", optional, from); options.node != nil {
		l.options = &optionList{options.rowList(), options.field("name", required, from), options.field("value", required, from)}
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

func (s *section) zone(key string) *time.Location {
	text := s.text(key, optional)
	if text == "" {
		text = "+09:00"
	}
	parsed, err := time.Parse("Z07:00", text)
	if err != nil {
		s.at(key).fail("write an offset such as +09:00, not %q", text)
	}
	_, offset := parsed.Zone()
	return time.FixedZone(text, offset)
}
