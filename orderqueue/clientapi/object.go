package clientapi

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"time"
)

// object reads a JSON object field by field, so that one field of the wrong type
// does not cost the order number beside it. A nil object has no fields.
type object map[string]json.RawMessage

// objectOf returns nil if data is not a JSON object.
func objectOf(data []byte) object {
	var o object
	if json.Unmarshal(data, &o) != nil {
		return nil
	}
	return o
}

func (o object) has(name string) bool { return len(o[name]) > 0 && string(o[name]) != "null" }

func (o object) object(name string) object { return objectOf(o[name]) }

// list returns nothing for a field that is not a list.
func (o object) list(name string) []json.RawMessage {
	var items []json.RawMessage
	if json.Unmarshal(o[name], &items) != nil {
		return nil
	}
	return items
}

// text returns "" for a field that is not a string.
func (o object) text(name string) string {
	var text string
	if json.Unmarshal(o[name], &text) != nil {
		return ""
	}
	return text
}

// is reports whether the field is that JSON boolean.
func (o object) is(name string, want bool) bool { return string(o[name]) == strconv.FormatBool(want) }

// count returns a field that is a whole number and not negative.
func (o object) count(name string) (n int64, ok bool) {
	n, err := strconv.ParseInt(string(o[name]), 10, 64)
	return n, err == nil && n >= 0
}

// time returns a field that is an ISO 8601 time with a zone, or else the zero time.
func (o object) time(name string) time.Time {
	text := strings.Replace(o.text(name), " ", "T", 1)
	for _, clock := range []string{"T15:04:05", "T15:04"} {
		for _, zone := range []string{"Z07:00", "Z0700", "Z07"} {
			at, err := time.Parse(time.DateOnly+clock+zone, text)
			if year := at.UTC().Year(); err == nil && year >= 1 && year <= 9999 {
				return at.UTC()
			}
		}
	}
	return time.Time{}
}

// textOrJSON returns a string's text, nothing for null, and any other value as its JSON.
func textOrJSON(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return text
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, value) // it fails only for a field that is absent
	return compact.String()
}
