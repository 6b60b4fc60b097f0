package orderfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
)

// entry is the JSON of one order, not yet checked.
type entry struct {
	// line is where it starts in its file, or 0 if it is from no file. item
	// counts from 1 within an array, which may be all on one line.
	line, item int
	// isRow says that line counts the rows of a CSV file.
	isRow bool
	body  json.RawMessage
}

func (e entry) place() string {
	switch {
	case e.isRow:
		return fmt.Sprint("row ", e.line)
	case e.item > 0:
		return fmt.Sprintf("line %d, item %d", e.line, e.item)
	}
	return fmt.Sprint("line ", e.line)
}

// at puts the entry's place before err.
func (e entry) at(err error) error {
	if e.line == 0 {
		return err
	}
	return fmt.Errorf("%s: %w", e.place(), err)
}

// maxOrders bounds a file's orders or rows, which are all held in memory until the last is checked.
const maxOrders = 100_000

var errTooManyOrders = fmt.Errorf("it has more than %d orders or rows; split it", maxOrders)

// jsonStart tells JSON from CSV, whatever the file's name. A title such as "[Draft]" does not match.
var jsonStart = regexp.MustCompile(`^[\s\p{Z}\x{FEFF}\x1a]*(?:$|\{|\[[\s\p{Z}]*(?:$|[\[\]{]))`)

// readJSON splits a file into orders. The file is a run of JSON objects, or of
// arrays of them, which covers JSON and JSON Lines. Beside an error it returns
// the entries before it.
func readJSON(text string) ([]entry, error) {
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
	// count is how many orders were read.
	count int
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
	r.count++
	if r.count > maxOrders {
		return e, errTooManyOrders
	}
	if !strings.HasPrefix(r.rest, "{") {
		found, _, _ := strings.Cut(r.rest, "\n")
		return e, e.at(fmt.Errorf("an order must be a JSON object, not %.40q", found))
	}
	err := json.NewDecoder(strings.NewReader(r.rest)).Decode(&e.body)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		r.advance(min(max(int(syntax.Offset)-1, 0), len(r.rest)))
		if r.line != e.line {
			return e, e.at(fmt.Errorf("malformed JSON, seen on line %d: %w", r.line, err))
		}
		return e, e.at(fmt.Errorf("malformed JSON: %w", err))
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return e, e.at(errors.New("malformed JSON: the order has no end; was the file cut short?"))
	}
	r.advance(len(e.body))
	return e, err
}
