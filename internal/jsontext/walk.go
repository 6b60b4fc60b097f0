package jsontext

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// walker turns JSON that is known to be well formed into a canonical form, in
// which every value starts with a tag and shows where it ends.
type walker struct {
	data []byte
	at   int
}

// peek skips spacing and separators, and returns the byte that follows them.
func (w *walker) peek() byte {
	for {
		switch c := w.data[w.at]; c {
		case ' ', '\t', '\r', '\n', ',', ':':
			w.at++
		default:
			return c
		}
	}
}

func (w *walker) value(out []byte, depth int) ([]byte, *fault) {
	c := w.peek()
	if (c == '{' || c == '[') && depth == MaxDepth {
		return nil, tooDeep()
	}
	switch c {
	case '{':
		return w.object(out, depth+1)
	case '[':
		return w.array(out, depth+1)
	case '"':
		text, err := w.text()
		return appendText(out, text), err
	}
	word := w.data[w.at:]
	if end := bytes.IndexAny(word, " \t\r\n,]}"); end >= 0 {
		word = word[:end]
	}
	w.at += len(word)
	if c == 't' || c == 'f' || c == 'n' {
		return append(out, c), nil
	}
	return appendNumber(out, word), nil
}

func (w *walker) array(out []byte, depth int) ([]byte, *fault) {
	out = append(out, '[')
	w.at++
	for i := 0; w.peek() != ']'; i++ {
		var err *fault
		if out, err = w.value(out, depth); err != nil {
			return nil, err.under(fmt.Sprintf("[%d]", i))
		}
	}
	w.at++
	return append(out, ']'), nil
}

func (w *walker) object(out []byte, depth int) ([]byte, *fault) {
	type member struct {
		key      []byte
		from, to int
	}
	members := make([]member, 0, 8)
	start := len(out)
	for w.at++; w.peek() != '}'; {
		key, err := w.text()
		if err != nil {
			return nil, &fault{cause: "a key " + err.cause}
		}
		from := len(out) - start
		if out, err = w.value(appendText(out, key), depth); err != nil {
			return nil, err.under(string(key))
		}
		members = append(members, member{key, from, len(out) - start})
	}
	w.at++

	slices.SortFunc(members, func(a, b member) int { return bytes.Compare(a.key, b.key) })
	unsorted := bytes.Clone(out[start:])
	out = append(out[:start], '{')
	for i, m := range members {
		if i > 0 && bytes.Equal(m.key, members[i-1].key) {
			return nil, (&fault{cause: "is repeated"}).under(string(m.key))
		}
		out = append(out, unsorted[m.from:m.to]...)
	}
	return append(out, '}'), nil
}

// text reads a string and returns it without its escapes.
func (w *walker) text() ([]byte, *fault) {
	start, escaped := w.at, false
	for w.at++; w.data[w.at] != '"'; w.at++ {
		if w.data[w.at] == '\\' {
			escaped = true
			if err := w.escape(); err != nil {
				return nil, err
			}
		}
	}
	w.at++
	quoted := w.data[start:w.at]
	if !utf8.Valid(quoted) {
		return nil, &fault{cause: "is not valid UTF-8"}
	}
	if !escaped {
		return quoted[1 : len(quoted)-1], nil
	}
	var text string
	if err := json.Unmarshal(quoted, &text); err != nil {
		return nil, &fault{cause: err.Error()}
	}
	return []byte(text), nil
}

// escape moves to the last byte of an escape. Half a surrogate pair is refused
// because decoders replace it, and two different texts would become one.
func (w *walker) escape() *fault {
	r, ok := w.unit(w.at)
	switch {
	case !ok:
		w.at++
	case r == 0:
		return &fault{cause: "holds a NUL"}
	case utf16.IsSurrogate(r):
		if low, _ := w.unit(w.at + 6); utf16.DecodeRune(r, low) == utf8.RuneError {
			return &fault{cause: "is not valid UTF-8: it holds half a surrogate pair"}
		}
		w.at += 11
	default:
		w.at += 5
	}
	return nil
}

// unit reads the \uXXXX at i, if there is one.
func (w *walker) unit(i int) (rune, bool) {
	if w.data[i] != '\\' || w.data[i+1] != 'u' {
		return 0, false
	}
	n, err := strconv.ParseUint(string(w.data[i+2:i+6]), 16, 16)
	return rune(n), err == nil
}

func appendText(out, text []byte) []byte {
	return append(binary.AppendUvarint(append(out, '"'), uint64(len(text))), text...)
}

// appendNumber writes the significant digits and the power of ten.
func appendNumber(out, word []byte) []byte {
	word, negative := bytes.CutPrefix(word, []byte("-"))
	var power big.Int
	if e := bytes.IndexAny(word, "eE"); e >= 0 {
		power.SetString(string(word[e+1:]), 10)
		word = word[:e]
	}
	whole, fraction, _ := bytes.Cut(word, []byte("."))
	padded := bytes.TrimLeft(slices.Concat(whole, fraction), "0")
	digits := bytes.TrimRight(padded, "0")
	out = append(out, '#')
	if len(digits) > 0 {
		if negative {
			out = append(out, '-')
		}
		power.Add(&power, big.NewInt(int64(len(padded)-len(digits)-len(fraction))))
		out = power.Append(append(append(out, digits...), 'e'), 10)
	}
	return append(out, ';')
}
