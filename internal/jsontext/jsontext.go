// Package jsontext checks and compares JSON as text, so that no number passes
// through a float and no repeated key is dropped in silence. It uses only the
// standard library, because orderqueue links it.
package jsontext

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"
)

// MaxDepth is how deeply objects and arrays may nest.
const MaxDepth = 32

// Check returns an error, which names the place, unless data is one JSON value
// in valid UTF-8, with no NUL, no repeated key and no nesting beyond MaxDepth.
func Check(data []byte) error {
	_, err := canonical(data)
	return err
}

// CheckDepth is the least that JSON must pass to be passed on: it is well formed,
// and nests no deeper than MaxDepth.
func CheckDepth(data []byte) error {
	if err := checkSyntax(data); err != nil {
		return err
	}
	depth, quoted := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '}' || c == ']':
			depth--
		case c == '{' || c == '[':
			if depth++; depth > MaxDepth {
				return tooDeep()
			}
		}
	}
	return nil
}

// Digest checks data as Check does, and returns a digest of its meaning. Key
// order, spacing, escapes and the spelling of a number make no difference.
// Digests are stored, so the form that is hashed must never change.
func Digest(data []byte) ([32]byte, error) {
	form, err := canonical(data)
	return sha256.Sum256(form), err
}

// TrimBOM drops a leading UTF-8 byte order mark, and changes nothing else. The decoders
// of x/text would also replace invalid bytes or accept UTF-16, which callers refuse.
func TrimBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\uFEFF")) }

// Scrub replaces each NUL, raw or escaped, and each run of invalid UTF-8 with U+FFFD.
func Scrub(data []byte) []byte {
	out := bytes.ToValidUTF8(bytes.ReplaceAll(data, []byte{0}, []byte("\uFFFD")), []byte("\uFFFD"))
	for i := 0; i < len(out); i++ {
		if out[i] != '\\' {
			continue
		}
		i++ // whatever is escaped, a backslash too, starts no escape of its own
		if bytes.HasPrefix(out[i:], []byte("u0000")) {
			copy(out[i:], "ufffd")
		}
	}
	return out
}

func checkSyntax(data []byte) error {
	if json.Valid(data) {
		return nil
	}
	err := json.Unmarshal(data, new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("malformed JSON at byte %d: %w", syntax.Offset, err)
	}
	return fmt.Errorf("malformed JSON: %w", err)
}

func canonical(data []byte) ([]byte, error) {
	if err := checkSyntax(data); err != nil {
		return nil, err
	}
	w := walker{data: data}
	form, err := w.value(make([]byte, 0, len(data)+32), 0)
	if err != nil {
		return nil, err
	}
	return form, nil
}

// fault is an error at a place in the document.
type fault struct{ path, cause string }

func tooDeep() *fault {
	return &fault{cause: fmt.Sprintf("is nested too deep: the depth limit is %d", MaxDepth)}
}

func (f *fault) Error() string {
	if f.path == "" {
		return f.cause
	}
	return f.path + ": " + f.cause
}

// under puts the key or index of the enclosing value before the fault's path.
func (f *fault) under(step string) *fault {
	if len(step) > 64 {
		step = step[:64] + "…"
	}
	if !utf8.ValidString(step) {
		step = string(Scrub([]byte(step)))
	}
	if f.path != "" && f.path[0] != '[' {
		step += "."
	}
	f.path = step + f.path
	return f
}
