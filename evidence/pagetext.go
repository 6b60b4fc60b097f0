package evidence

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/japanese"
)

// decodePage returns a saved page as UTF-8.
func decodePage(page []byte) string {
	// A browser hands over UTF-8 even when the page declares something else.
	if utf8.Valid(page) {
		return string(page)
	}
	// The charset may have been named only in a header, which is not kept. EUC-JP goes
	// first because most of it is also valid Shift JIS.
	candidates := []encoding.Encoding{japanese.EUCJP, japanese.ShiftJIS, encoding.Nop}
	if declared, name, _ := charset.DetermineEncoding(page, ""); name != "windows-1252" {
		candidates = []encoding.Encoding{declared}
	}
	best, fewest := "", len(page)+1
	for _, candidate := range candidates {
		decoded, err := candidate.NewDecoder().Bytes(page)
		if err != nil {
			continue
		}
		decoded = bytes.ToValidUTF8(decoded, []byte("\uFFFD"))
		if flaws := bytes.Count(decoded, []byte("\uFFFD")); flaws < fewest {
			best, fewest = string(decoded), flaws
		}
	}
	return best
}

// visibleText returns the words of a page, with a line for each block.
func visibleText(source string) string {
	var lines []string
	var line strings.Builder
	endLine := func() {
		if words := strings.Fields(line.String()); len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
		line.Reset()
	}
	tokens := html.NewTokenizer(strings.NewReader(source))
	hidden := false
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if kind == html.TextToken {
			if !hidden {
				line.Write(tokens.Text())
			}
			continue
		}
		name, _ := tokens.TagName()
		switch atom.Lookup(name) {
		case atom.Script, atom.Style, atom.Noscript, atom.Iframe:
			hidden = kind != html.EndTagToken
		case atom.A, atom.B, atom.Em, atom.Font, atom.I, atom.Small, atom.Span, atom.Strong:
		case atom.Td, atom.Th, atom.Label:
			line.WriteByte(' ')
		default:
			endLine()
		}
	}
	endLine()
	return strings.Join(lines, "\n")
}
