package browser

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/norm"
)

// need says whether a key must be there.
type need bool

const (
	required need = true
	optional need = false
)

// profileKey is a key in the profile, and its line.
type profileKey struct {
	key  string
	line int
}

func (p profileKey) String() string {
	if p.line == 0 {
		return p.key
	}
	return fmt.Sprintf("%s (profile line %d)", p.key, p.line)
}

// profileFile collects the mistakes in a file, so that a person sees them all at once.
type profileFile struct {
	name     string
	mistakes []mistake
	sections []*section
	// calendar is for every date in the file.
	calendar calendar
	// paths has each path into the page's state, by its key.
	paths map[string][]string
}

type mistake struct {
	profileKey
	cause string
}

func (f *profileFile) fail(at profileKey, format string, args ...any) {
	f.mistakes = append(f.mistakes, mistake{at, fmt.Sprintf(format, args...)})
}

func (f *profileFile) err() error {
	slices.SortStableFunc(f.mistakes, func(a, b mistake) int { return cmp.Compare(a.line, b.line) })
	var all []error
	for _, m := range f.mistakes {
		if m.key != "" {
			m.cause = m.key + ": " + m.cause
		}
		all = append(all, fmt.Errorf("%s:%d: %s", f.name, max(m.line, 1), m.cause))
	}
	return errors.Join(all...)
}

var (
	yamlError    = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	wideAfterKey = regexp.MustCompile(`^[ -]*[a-z_]+(?:：|:[\x{a0}\x{3000}])`)
	blankLine    = regexp.MustCompile(`(?m)^[ \t\r\x{a0}\x{3000}]+$`)
)

// parse returns the top of the file, which is empty after a mistake.
func (f *profileFile) parse(data []byte) *section {
	top := value{file: f, profileKey: profileKey{line: 1}}
	if !f.checkText(data) {
		return top.section()
	}
	if utf8.Valid(data) {
		// YAML refuses a tab even on a line that is otherwise blank.
		data = blankLine.ReplaceAll(data, nil)
	}
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	err := decoder.Decode(&document)
	if err == nil {
		err = decoder.Decode(&second)
		if errors.Is(err, io.EOF) {
			top.node = document.Content[0]
			return top.section()
		}
	}
	switch {
	case err == nil:
		f.fail(profileKey{line: second.Line}, "a second YAML document starts here; a file holds one profile")
	case errors.Is(err, io.EOF):
		top.fail("the file is empty")
	default:
		parts := yamlError.FindStringSubmatch(err.Error())
		line, _ := strconv.Atoi(parts[1])
		f.fail(profileKey{line: line}, "not valid YAML, here or just below: %s", parts[2])
	}
	return top.section()
}

// checkText reports damage that editors often do to a file, because YAML's own errors
// for it are unclear.
func (f *profileFile) checkText(data []byte) bool {
	if len(data) > maxProfileSize {
		f.fail(profileKey{}, "the file is larger than %d KiB", maxProfileSize>>10)
		return false
	}
	if bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")) {
		return true // UTF-16, which YAML reads.
	}
	for i, line := range strings.Split(string(data), "\n") {
		first, _ := utf8.DecodeRuneInString(strings.TrimLeft(line, " "))
		switch {
		case !utf8.ValidString(line) || strings.ContainsRune(line, 0):
			f.fail(profileKey{line: i + 1}, "this is not UTF-8; save the file as UTF-8")
			return false
		case strings.ContainsRune("\t\u3000\u00a0", first) && strings.TrimSpace(line) != "":
			f.fail(profileKey{line: i + 1}, "indent with plain spaces, not %+q", first)
			return false
		case wideAfterKey.MatchString(line):
			f.fail(profileKey{line: i + 1}, "write a plain colon and a plain space after the key")
			return false
		case strings.HasPrefix(line, "```"):
			f.fail(profileKey{line: i + 1}, "remove this Markdown fence")
			return false
		}
	}
	return true
}

// value is the content of a key. Its node is nil if the key is missing or unusable.
// Reading it then gives zero values and reports no further mistakes.
type value struct {
	profileKey
	file *profileFile
	node *yaml.Node
}

func (v value) fail(format string, args ...any) { v.file.fail(v.profileKey, format, args...) }

func (v value) isText() bool { return v.node != nil && v.node.Kind == yaml.ScalarNode }

func (v value) holding(node *yaml.Node) value {
	v.node = nil
	switch {
	case node.Kind == yaml.AliasNode:
		v.fail("aliases are not supported; write the value out")
	case node.Kind == yaml.ScalarNode && (node.Tag == "!!null" || strings.TrimSpace(node.Value) == ""):
		v.fail("has no value; fill it in, with quotes if it starts with #")
	default:
		v.node = node
	}
	return v
}

func (v value) text() string {
	switch {
	case v.node == nil:
		return ""
	case !v.isText():
		v.fail("must be text; put quotes around it if it starts with [ or {")
		return ""
	}
	return textOf(v.node)
}

// textOf composes kana and accents, which text pasted on a Mac can have in parts.
func textOf(node *yaml.Node) string { return norm.NFC.String(strings.TrimSpace(node.Value)) }

// section is a mapping. It remembers which keys were asked for: any other is unknown.
type section struct {
	value
	asked []string
}

func (v value) section() *section {
	s := &section{value: v}
	if v.node != nil && v.node.Kind != yaml.MappingNode {
		v.fail("must be a set of keys, each written as \"key: value\"")
		s.node = nil
	}
	v.file.sections = append(v.file.sections, s)
	return s
}

func (s *section) keys() []string {
	var keys []string
	for i := 0; s.node != nil && i < len(s.node.Content); i += 2 {
		keys = append(keys, s.node.Content[i].Value)
	}
	return keys
}

func (s *section) has(key string) bool { return slices.Contains(s.keys(), key) }

// at returns the place of a key, or that of the section if the key is absent.
func (s *section) at(key string) value {
	v := value{file: s.file, profileKey: profileKey{strings.TrimPrefix(s.key+"."+key, "."), s.line}}
	if i := slices.Index(s.keys(), key); i >= 0 {
		v.line = s.node.Content[2*i].Line
	}
	return v
}

func (s *section) get(key string, n need) value {
	s.asked = append(s.asked, key)
	v := s.at(key)
	if i := slices.Index(s.keys(), key); i >= 0 {
		return v.holding(s.node.Content[2*i+1])
	}
	if n && s.node != nil {
		v.fail("is missing")
	}
	return v
}

func (s *section) text(key string, n need) string      { return s.get(key, n).text() }
func (s *section) section(key string, n need) *section { return s.get(key, n).section() }

// list reads a list. A single value counts as a list of one.
func (s *section) list(key string, n need) []value {
	v := s.get(key, n)
	if v.node == nil {
		return nil
	}
	if v.node.Kind != yaml.SequenceNode {
		return []value{v}
	}
	if n && len(v.node.Content) == 0 {
		v.fail("is empty")
	}
	var entries []value
	for i, node := range v.node.Content {
		entry := value{file: v.file, profileKey: profileKey{fmt.Sprintf("%s[%d]", v.key, i+1), node.Line}}
		entries = append(entries, entry.holding(node))
	}
	return entries
}

// texts reads an optional list of texts.
func (s *section) texts(key string) []string {
	var all []string
	for _, entry := range s.list(key, optional) {
		if text := entry.text(); text != "" {
			all = append(all, normalizeText(text))
		}
	}
	return all
}

// word reads an optional key that takes one of a few words. The first is the default.
func (s *section) word(key string, words ...string) string {
	text := s.text(key, optional)
	if text != "" && !slices.Contains(words, text) {
		s.at(key).fail("write %s, not %q", strings.Join(words, " or "), text)
	}
	return cmp.Or(text, words[0])
}

func (s *section) flag(key string) bool {
	text := s.text(key, optional)
	switch strings.ToLower(text) {
	case "true", "yes":
		return true
	case "false", "no", "":
	default:
		s.at(key).fail("write true or false, not %q", text)
	}
	return false
}

// oneOf returns whichever of the two keys is there.
func (s *section) oneOf(a, b string) string {
	s.asked = append(s.asked, a, b)
	if s.node != nil && s.has(a) == s.has(b) {
		s.fail("needs either %s or %s", a, b)
	}
	if s.has(b) && !s.has(a) {
		return b
	}
	return a
}

func (f *profileFile) refuseUnknownKeys() {
	for _, s := range f.sections {
		slices.Sort(s.asked)
		known := slices.Compact(s.asked)
		seen := map[string]bool{}
		for i, key := range s.keys() {
			at := profileKey{strings.TrimPrefix(s.key+"."+key, "."), s.node.Content[2*i].Line}
			if seen[key] {
				f.fail(at, "is given twice")
			} else if _, ok := slices.BinarySearch(known, key); !ok {
				f.fail(at, "is not a key here; the keys are %s", strings.Join(known, ", "))
			}
			seen[key] = true
		}
	}
}

func digestOf(top *yaml.Node) string {
	sum := sha256.Sum256([]byte(canonical(top)))
	return hex.EncodeToString(sum[:])
}

func canonical(node *yaml.Node) string {
	var parts []string
	switch node.Kind {
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			parts = append(parts, canonical(pair[0])+":"+canonical(pair[1]))
		}
		slices.Sort(parts)
		return "{" + strings.Join(parts, ",") + "}"
	case yaml.SequenceNode:
		for _, entry := range node.Content {
			parts = append(parts, canonical(entry))
		}
		return "[" + strings.Join(parts, ",") + "]"
	default:
		return strconv.QuoteToASCII(textOf(node))
	}
}
