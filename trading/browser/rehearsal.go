package browser

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"

	"github.com/orderonce/orderonce/internal/yen"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// Rehearsal is what a walk to the confirmation page saw, as far as it came.
type Rehearsal struct {
	Findings []Finding
	// Cart is the cart once the items were in it.
	Cart []trading.Line
	// TotalYen is Total if that is in yen, and otherwise 0.
	TotalYen int64
	// Removed is true once the items are out of the cart again.
	Removed bool
	// Digest is that of the profile. It is set only if the rehearsal passed.
	Digest string

	// Total is the total on the confirmation page.
	Total orderqueue.Money
	// Problems are what the rehearsal found wrong. It passes only if there are none.
	Problems []Problem
	// Notes say what could not be tried, and what may need a look.
	Notes []string

	// openRequests are the URLs of requests that were still open when the rehearsal left
	// their page. One that never ends belongs under never_ending in the profile.
	openRequests []string
}

// Finding is what one key of the profile found.
type Finding struct {
	Key  string
	Line int
	Text string
}

// Problem is one thing that stops a profile from passing.
type Problem struct {
	// Key and Line are the place in the profile, if the problem has one.
	Key  string
	Line int
	Err  error
	// Nearest suggests elements, texts or keys on the page that the profile may have meant.
	Nearest []string
	// Screenshot is the path of a picture of the page, if one could be taken.
	Screenshot string
}

// WriteTo writes the rehearsal for a person to read.
func (r Rehearsal) WriteTo(w io.Writer) (int64, error) {
	var text bytes.Buffer
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	if len(r.Findings) > 0 {
		fmt.Fprintln(table, "LINE\tKEY\tFOUND")
	}
	for _, f := range r.Findings {
		fmt.Fprintf(table, "%d\t%s\t%q\n", f.Line, f.Key, f.Text)
	}
	table.Flush()
	for _, line := range r.Cart {
		fmt.Fprintf(&text, "Cart: %s\n", describeLine(line))
	}
	switch {
	case r.Total.Yen() != nil, r.TotalYen > 0:
		fmt.Fprintf(&text, "Total: %s yen\n", yen.Format(r.TotalYen))
	case !r.Total.IsZero():
		fmt.Fprintf(&text, "Total: %s\n", r.Total)
	}
	switch {
	case r.Removed && len(r.Cart) > 1:
		fmt.Fprintln(&text, "The items are out of the cart again.")
	case r.Removed:
		fmt.Fprintln(&text, "The item is out of the cart again.")
	}
	for _, note := range r.Notes {
		fmt.Fprintf(&text, "Note: %s\n", note)
	}
	for _, request := range r.openRequests {
		fmt.Fprintf(&text, "Request that did not end: %s\n", request)
	}
	if len(r.openRequests) > 0 {
		fmt.Fprintln(&text, "If such a request never ends and cannot change the order, name it in never_ending.")
	}
	for i, problem := range r.Problems {
		problem.write(&text, i+1)
	}
	if r.Digest != "" {
		fmt.Fprintf(&text, "Nothing was ordered. Recorded the profile's digest: %s\n", r.Digest)
	}
	return text.WriteTo(w)
}

func (p Problem) write(text *bytes.Buffer, number int) {
	fmt.Fprintf(text, "Problem %d: %v\n", number, p.Err)
	for _, candidate := range p.Nearest {
		fmt.Fprintf(text, "  nearest: %s\n", candidate)
	}
	if p.Screenshot != "" {
		fmt.Fprintf(text, "  screenshot: %s\n", p.Screenshot)
	}
}

func describeLine(line trading.Line) string {
	text := fmt.Sprintf("%d x %s", line.Quantity, cmp.Or(line.ItemURL, line.SKU, line.Title))
	if line.VariantID != "" {
		text += fmt.Sprintf(", variant %q", line.VariantID)
	}
	for _, name := range slices.Sorted(maps.Keys(line.Options)) {
		text += fmt.Sprintf(", %q: %q", name, line.Options[name])
	}
	return text
}
