package jsontext

import (
	"encoding/json"
	"slices"
	"strings"
)

// distinctive is the length from which a name is unlikely to turn up by chance.
const distinctive = 8

// Mentions reports whether a JSON text has one of the names as a string. A name of
// 8 bytes or more also counts as a number, or as a part of a string.
func Mentions(text string, names []string) bool {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var all strings.Builder
	whole := map[string]bool{}
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		switch token := token.(type) {
		case string:
			whole[token] = true
			all.WriteString(token)
		case json.Number:
			all.WriteString(token.String())
		}
		all.WriteByte(0)
	}
	return slices.ContainsFunc(names, func(name string) bool {
		return name != "" && whole[name] || len(name) >= distinctive && strings.Contains(all.String(), name)
	})
}
