package settings

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	assignment = regexp.MustCompile(`^(?:export\s+)?([A-Za-z_][A-Za-z0-9_.-]*)\s*=(.*)$`)
	comment    = regexp.MustCompile(`[\s\p{Zs}]#.*`)
)

// parseFile reads lines of NAME=value.
//
// A value is taken as it stands. The usual libraries expand $NAME and
// backslashes, which silently changes a token or a Windows path, and quote the
// file in their errors, which puts tokens in a log. Errors here give the line only.
func parseFile(data []byte) (map[string]string, error) {
	// Windows PowerShell writes UTF-16 with a BOM.
	data, _, err := transform.Bytes(textunicode.BOMOverride(transform.Nop), data)
	if err != nil || strings.ContainsRune(string(data), 0) {
		return nil, errors.New("is not text; save it as UTF-8")
	}
	values := map[string]string{}
	lineOf := map[string]int{}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), "\n")
	for i := 0; i < len(lines); i++ {
		line := strings.TrimFunc(lines[i], blank)
		if line == "" || line[0] == '#' {
			continue
		}
		parts := assignment.FindStringSubmatch(line)
		if parts == nil {
			return nil, fmt.Errorf("line %d: must be NAME=value, or a comment that starts with #", i+1)
		}
		name := parts[1]
		if !strings.HasPrefix(strings.ToUpper(name), prefix) {
			// The file may be shared with other programs, whose values can span lines.
			i += continuation(parts[2], lines[i+1:])
			continue
		}
		value, err := parseValue(parts[2])
		if err != nil {
			return nil, fmt.Errorf("line %d: %s: %w", i+1, name, err)
		}
		// A limit or a mode that is set twice must not depend on which line wins.
		if earlier := values[name]; earlier != "" && earlier != value {
			return nil, fmt.Errorf("line %d: %s: has another value on line %d; keep one", i+1, name, lineOf[name])
		}
		values[name], lineOf[name] = value, i+1
	}
	return values, nil
}

// blank also takes the BOM that is left in the middle when two files are joined,
// and the end-of-file mark of DOS.
func blank(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' || r == '\x1a' }

// continuation counts the further lines of a quoted value.
func continuation(text string, rest []string) int {
	text = strings.TrimSpace(text)
	if text == "" || text[0] != '"' && text[0] != '\'' || strings.Contains(text[1:], text[:1]) {
		return 0
	}
	for i, line := range rest {
		if strings.HasPrefix(strings.TrimPrefix(strings.TrimSpace(line), "export "), prefix) {
			break // an unclosed quote must not swallow a setting
		}
		if strings.Contains(line, text[:1]) {
			return i + 1
		}
	}
	return 0
}

func parseValue(text string) (string, error) {
	value := strings.TrimSpace(text)
	switch first, _ := utf8.DecodeRuneInString(value); first {
	case '"', '\'':
		inner, rest, closed := strings.Cut(value[1:], value[:1])
		if !closed {
			return "", errors.New("the quote is not closed")
		}
		rest = strings.TrimSpace(rest)
		if rest != "" && rest[0] != '#' {
			return "", errors.New("there is more after the closing quote")
		}
		value = inner
	case '“', '”', '‘', '’':
		return "", errors.New(`has curly quotes; use straight ones (")`)
	default:
		value = strings.TrimSpace(comment.ReplaceAllString(text, ""))
	}
	if !utf8.ValidString(value) || strings.ContainsRune(value, utf8.RuneError) {
		return "", errors.New("is not UTF-8; save the file as UTF-8")
	}
	return value, nil
}
