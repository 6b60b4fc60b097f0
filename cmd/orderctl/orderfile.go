package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// entry is the JSON of one order, not yet checked.
type entry struct {
	// line is where it starts in its file, or 0 if it came from flags. item
	// counts from 1 within an array, which may be all on one line.
	line, item int
	body       json.RawMessage
}

func (e entry) place() string {
	return join(", ", when(e.line > 0, fmt.Sprint("line ", e.line)), when(e.item > 0, fmt.Sprint("item ", e.item)))
}

// at puts the entry's place before err.
func (e entry) at(err error) error {
	if e.line == 0 {
		return err
	}
	return fmt.Errorf("%s: %w", e.place(), err)
}

// readEntries splits a file into orders. The file is a run of JSON objects, or
// of arrays of them, which covers JSON and JSON Lines whatever the file's name.
// Beside an error it returns the entries before it.
func readEntries(data []byte) ([]entry, error) {
	text, err := decodeText(data)
	if err != nil {
		return nil, err
	}
	var entries []entry
	for r := (&fileReader{rest: text, line: 1}); r.skipBlank(); {
		if !r.take("[") {
			e, err := r.entry(0)
			if err != nil {
				return entries, err
			}
			entries = append(entries, e)
			continue
		}
		for item := 1; !r.take("]"); item++ {
			if !r.skipBlank() {
				return entries, fmt.Errorf("line %d: the array has no closing ]; was the file cut short?", r.line)
			}
			if item > 1 && !r.take(",") {
				return entries, fmt.Errorf("line %d: malformed JSON: a comma or ] must follow item %d", r.line, item-1)
			}
			if r.take("]") {
				return entries, fmt.Errorf("line %d: malformed JSON: there is a comma before the closing ]", r.line)
			}
			e, err := r.entry(item)
			if err != nil {
				return entries, err
			}
			entries = append(entries, e)
		}
	}
	if len(entries) == 0 {
		return nil, errors.New("there is no order in it")
	}
	return entries, nil
}

type fileReader struct {
	rest string
	line int
}

func (r *fileReader) advance(n int) {
	r.line += strings.Count(r.rest[:n], "\n")
	r.rest = r.rest[n:]
}

// skipBlank reports whether anything is left. Files that were joined have a BOM
// in the middle, and Windows' copy ends them with Ctrl-Z.
func (r *fileReader) skipBlank() bool {
	rest := strings.TrimLeftFunc(r.rest, func(c rune) bool { return unicode.IsSpace(c) || c == '\uFEFF' || c == '\x1a' })
	r.advance(len(r.rest) - len(rest))
	return r.rest != ""
}

func (r *fileReader) take(mark string) bool {
	found := r.skipBlank() && strings.HasPrefix(r.rest, mark)
	if found {
		r.advance(len(mark))
	}
	return found
}

func (r *fileReader) entry(item int) (entry, error) {
	r.skipBlank()
	e := entry{line: r.line, item: item}
	if !strings.HasPrefix(r.rest, "{") {
		found, _, _ := strings.Cut(r.rest, "\n")
		return e, e.at(fmt.Errorf("an order must be a JSON object, not %.40q", found))
	}
	err := json.NewDecoder(strings.NewReader(r.rest)).Decode(&e.body)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		r.advance(min(max(int(syntax.Offset)-1, 0), len(r.rest)))
		return e, e.at(fmt.Errorf("malformed JSON%s: %w", when(r.line != e.line, fmt.Sprint(", seen on line ", r.line)), err))
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return e, e.at(errors.New("malformed JSON: the order has no end; was the file cut short?"))
	}
	r.advance(len(e.body))
	return e, err
}

var lineEnd = regexp.MustCompile(`\r+\n|\r`)

// decodeText returns the file as UTF-8 with LF. It guesses no legacy encoding
// and replaces no character, since a changed option would buy something else.
func decodeText(data []byte) (string, error) {
	starts := func(mark string) bool { return bytes.HasPrefix(data, []byte(mark)) }
	switch {
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00"):
		return "", errors.New("it is UTF-32 or not text; save it as UTF-8")
	case starts("PK\x03\x04"), starts("\x1f\x8b"):
		return "", errors.New("it is a workbook or an archive; give JSON or JSON Lines")
	case starts("\xfe\xff"), starts("\x00"):
		data = fromUTF16(data, binary.BigEndian)
	case starts("\xff\xfe"), len(data) > 1 && data[1] == 0:
		data = fromUTF16(data, binary.LittleEndian)
	}
	text := lineEnd.ReplaceAllString(string(data), "\n")
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) {
			return "", fmt.Errorf("line %d: is not UTF-8 or UTF-16; if the file is Shift_JIS or another legacy encoding, save it as UTF-8", i+1)
		}
		if strings.ContainsRune(line, utf8.RuneError) {
			return "", fmt.Errorf("line %d: has U+FFFD, the mark of a character that was lost in a change of encoding", i+1)
		}
	}
	return text, nil
}

// fromUTF16 leaves U+FFFD wherever the data is damaged.
func fromUTF16(data []byte, order binary.ByteOrder) []byte {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return []byte(string(utf16.Decode(units)) + when(len(data)%2 != 0, string(utf8.RuneError)))
}
