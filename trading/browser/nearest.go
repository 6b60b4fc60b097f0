package browser

import (
	"context"
	"errors"
	"fmt"

	"github.com/orderonce/orderonce/internal/redact"
)

// candidate is an element that a locator may have been meant to find.
type candidate struct {
	// Kind is its role, or else its tag.
	Kind  string
	Shows string
	// Locator finds just this element, and is written as in a profile.
	Locator string
}

func (c candidate) String() string {
	return fmt.Sprintf("%s %q: %s", c.Kind, shorten(redact.Links(c.Shows)), c.Locator)
}

// nearest returns candidates for the locator that an error says found no element,
// or several. The tab must still show the page. Any other error has none.
func (t *tab) nearest(ctx context.Context, err error) []candidate {
	failure, ok := errors.AsType[countError](err)
	if !ok {
		return nil
	}
	return t.nearestTo(ctx, failure.at)
}

// nearestTo is nearest for the locator at a place in the profile.
func (t *tab) nearestTo(ctx context.Context, at profileKey) []candidate {
	var all []candidate
	for _, document := range t.shopDocuments() {
		found, _ := runIn[[]candidate](ctx, t, document.own, "place => nearest(place)", at.String()) // hints are optional
		all = append(all, found...)
	}
	return all
}
