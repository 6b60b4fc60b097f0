package browser

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/orderonce/orderonce/internal/redact"
)

// unmatchedText is the error of a field whose element was found and gave no value. The
// text is for a rehearsal alone: it may be an address, and errors travel to the gateway.
type unmatchedText struct {
	error
	text string
}

func (e unmatchedText) Unwrap() error { return e.error }

// hints lists what the page has that is close to what the failed key looked for.
func (t *tab) hints(ctx context.Context, problem Problem) []string {
	var hints []string
	for _, near := range t.nearest(ctx, problem.Err) {
		hints = append(hints, near.String())
	}
	if unmatched, ok := errors.AsType[unmatchedText](problem.Err); ok {
		return append(hints, fmt.Sprintf("the text %q", shorten(redact.Links(unmatched.text))))
	}
	path := t.site.profile.wholePath(problem.Key)
	if path == nil {
		return hints
	}
	found, err := runIn[struct {
		Depth int
		Keys  []string
	}](ctx, t, t.state().pageWorld, "path => {\n"+stateScript+"return keysAlong(path);\n}", path)
	if err != nil || len(found.Keys) == 0 {
		return hints // a problem is worth reporting without one
	}
	return append(hints, fmt.Sprintf("%s has %s", strings.Join(append([]string{"window"}, path[:found.Depth]...), "."), strings.Join(found.Keys, ", ")))
}

// wholePath returns a key's path from the top of the page's state, or nil if it reads the markup.
func (p *Profile) wholePath(key string) []string {
	if p.paths[key] == nil {
		return nil
	}
	var path []string
	for end, letter := range key {
		if list := key[:end] + ".state"; letter == '.' && list != key {
			path = append(path, p.paths[list]...)
		}
	}
	return slices.Concat(path, p.paths[key])
}
