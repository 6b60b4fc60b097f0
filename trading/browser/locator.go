package browser

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

const needsLocatorKey = "needs one of css, role, aria_label, class_prefix, text, contains and label"

// locator finds elements. The page's script takes it as JSON.
type locator struct {
	CSS         string   `json:"css,omitzero"`
	Role        string   `json:"role,omitzero"`
	Name        string   `json:"name,omitzero"`
	AriaLabel   string   `json:"ariaLabel,omitzero"`
	ClassPrefix string   `json:"classPrefix,omitzero"`
	Text        string   `json:"text,omitzero"`
	Contains    string   `json:"contains,omitzero"`
	Label       string   `json:"label,omitzero"`
	Within      *locator `json:"within,omitzero"`
	// Frame finds the frame whose document holds the element.
	Frame *locator `json:"frame,omitzero"`
	// Place names the locator in the script's errors.
	Place string `json:"place"`
	at    profileKey
}

func (s *section) locator(key string, n need) *locator { return s.get(key, n).locator() }

func (v value) locator() *locator {
	if v.node == nil {
		return nil
	}
	if v.isText() {
		return v.cssLocator()
	}
	keys := v.section()
	l := keys.asLocator()
	if l == nil && keys.node != nil {
		v.fail("%s", needsLocatorKey)
	}
	return l
}

// asLocator returns nil if the section has no key that finds an element.
func (s *section) asLocator() *locator {
	l := &locator{
		CSS:         s.get("css", optional).selector(),
		Role:        strings.ToLower(s.text("role", optional)),
		Name:        normalizeText(s.text("name", optional)),
		AriaLabel:   normalizeText(s.text("aria_label", optional)),
		ClassPrefix: strings.TrimSuffix(s.text("class_prefix", optional), "*"),
		Text:        normalizeText(s.text("text", optional)),
		Contains:    normalizeText(s.text("contains", optional)),
		Label:       normalizeText(s.text("label", optional)),
		Within:      s.locator("within", optional),
		Frame:       s.locator("frame", optional),
		Place:       s.String(),
		at:          s.profileKey,
	}
	if strings.ContainsAny(l.ClassPrefix, ". ") {
		s.at("class_prefix").fail("give the start of one class, with no dot")
	}
	if l.Name != "" && !s.has("role") {
		s.at("name").fail("needs a role beside it, such as button, link or textbox")
	}
	if strings.ContainsFunc(l.Role, func(r rune) bool { return r < 'a' || r > 'z' }) {
		s.at("role").fail("write one word, such as button, link or textbox")
	}
	// An element is in the same frame as the area around it.
	if l.Within != nil && l.Within.Frame != nil {
		if l.Frame != nil {
			s.at("frame").fail("is given in within too; give it once")
		}
		l.Frame, l.Within.Frame = l.Within.Frame, nil
	}
	if !slices.ContainsFunc([]string{"css", "role", "aria_label", "class_prefix", "text", "contains", "label"}, s.has) {
		return nil
	}
	return l
}

// hasScope reports whether the section says where to look for an element.
func (s *section) hasScope() bool { return s.has("within") || s.has("frame") }

// cssLocator reads the short form of a locator, which is a selector alone.
func (v value) cssLocator() *locator {
	return &locator{CSS: v.selector(), Place: v.String(), at: v.profileKey}
}

func (v value) selector() string {
	css := v.text()
	// A no-break space, which pasting brings along, would be taken for part of a name.
	if !strings.ContainsAny(css, `"'\`) {
		css = normalizeText(css)
	}
	if err := checkSelector(css); err != nil {
		v.fail("%v", err)
	}
	return css
}

var (
	quotedInSelector = regexp.MustCompile(`\\.|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`)
	foreignSelector  = regexp.MustCompile(`^\(?/|^(?:text|xpath|css)=|>>|:(?:contains|has-text|text|visible)\b`)
)

// checkSelector catches common mistakes. The browser finds the others, in a rehearsal.
func checkSelector(css string) error {
	bare := quotedInSelector.ReplaceAllString(css, "_")
	switch {
	case foreignSelector.MatchString(bare):
		return errors.New("this is not plain CSS; to find an element by its text, use the key text or contains")
	case strings.ContainsAny(bare, "“”‘’"):
		return errors.New("use straight quotes, not curly ones")
	case strings.ContainsAny(bare, `"'`), strings.Count(bare, "[") != strings.Count(bare, "]"), strings.Count(bare, "(") != strings.Count(bare, ")"):
		return errors.New("a quote or a bracket in the selector has no partner")
	}
	return nil
}
