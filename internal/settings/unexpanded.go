package settings

import (
	"os"
	"regexp"
)

// forShell matches what a shell would have replaced: ${NAME}, $(command), a $NAME
// that is the whole value or a whole part of a path or URL, and ~/ or %NAME% in front.
var forShell = regexp.MustCompile(`\$\{.*\}|\$\(.*\)|(^|[/\\:=])\$[A-Za-z_]\w*($|[/\\:@])|^~([\w.-]*[/\\]|$)|^%[A-Za-z_]\w*%`)

const notExpanded = "has a variable or ~ in it, which is not expanded; write the value out in full"

// Unexpanded describes each setting that was read, and whose value seems to be
// meant for a shell. It is no mistake in itself, since a token may look so.
func (s *Source) Unexpanded() []string {
	var warnings []string
	for _, setting := range s.asked {
		if forShell.MatchString(s.values[setting.Name]) {
			warnings = append(warnings, setting.Name+" "+notExpanded+". Until then, that very text is its value")
		}
	}
	return warnings
}

// Path returns the place of data that the command creates if it is missing. A path
// that was meant for a shell is refused, since new, empty data would there pass for
// the real data. If something is at that very path already, it stays in use.
func (s *Source) Path(name, fallback string) string {
	path := s.String(name, fallback)
	if forShell.MatchString(path) {
		if _, err := os.Stat(path); err != nil {
			s.Failf(name, "%q %s", path, notExpanded)
		}
	}
	return path
}
