package jsontext

import (
	"encoding/json"
	"slices"
	"strings"
)

// Strings returns the strings of a JSON text, unescaped and without the names of
// members. A number counts as the string of its digits. Text that is not JSON is
// one string.
func Strings(text string) []string {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	if !json.Valid([]byte(text)) || decoder.Decode(&value) != nil {
		return []string{text}
	}
	return appendStrings(nil, value)
}

func appendStrings(all []string, value any) []string {
	switch value := value.(type) {
	case string:
		return append(all, value)
	case json.Number:
		return append(all, value.String())
	case []any:
		for _, item := range value {
			all = appendStrings(all, item)
		}
	case map[string]any:
		for _, member := range value {
			all = appendStrings(all, member)
		}
	}
	return all
}

// Mentions reports whether one of the [Strings] of text contains one of parts.
func Mentions(text string, parts []string) bool {
	all := strings.Join(Strings(text), "\x00")
	return slices.ContainsFunc(parts, func(part string) bool { return part != "" && strings.Contains(all, part) })
}
