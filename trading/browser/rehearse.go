package browser

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/orderonce/orderonce/internal/yen"
	"github.com/orderonce/orderonce/trading"
)

// ErrNotRehearsed means that [Site.Rehearse] has not passed with the profile as it now stands.
var ErrNotRehearsed = errors.New("the site profile has not been rehearsed")

// Rehearsal is what a walk to the confirmation page saw, as far as it came.
type Rehearsal struct {
	Findings []Finding
	// Cart is the cart once the item was in it.
	Cart     []trading.Line
	TotalYen int64
	// Removed is true once the item is out of the cart again.
	Removed bool
	// Digest is that of the profile. It is set only if the rehearsal passed.
	Digest string
}

// Finding is what one key of the profile found.
type Finding struct {
	Key  string
	Line int
	Text string
}

// Rehearse walks to the confirmation page and presses nothing. It takes the item
// out of the cart again, and reads the history. If all that goes well it records
// the profile's digest, which lets the profile place orders.
//
// The site is s itself, or the Site that wraps it. The cart must be empty.
func (s *Site) Rehearse(ctx context.Context, site trading.Site, intent trading.Intent) (Rehearsal, error) {
	var r Rehearsal
	if err := s.CanBuy(); err != nil {
		return r, err
	}
	s.swapFindings([]Finding{})
	err := r.walk(ctx, site, intent, s.cfg.Timeout)
	if err == nil {
		err = readHistory(ctx, site)
	}
	if r.Findings = s.swapFindings(nil); err != nil {
		return r, err
	}
	if !slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Key == s.profile.submit.button.at.key }) {
		return r, errors.New("the rehearsed site does not buy through this browser")
	}
	if err := s.record(); err != nil {
		return r, fmt.Errorf("record the rehearsal: %w", err)
	}
	r.Digest = s.profile.digest
	return r, nil
}

func (r *Rehearsal) walk(ctx context.Context, site trading.Site, intent trading.Intent, timeout time.Duration) (err error) {
	intent.Quantity = max(intent.Quantity, 1)
	if intent, err = site.Normalize(intent); err != nil {
		return err
	}
	if err := site.Ready(ctx); err != nil {
		return err
	}
	checkout, err := site.Open(ctx, intent)
	if err != nil {
		return err
	}
	added := false
	defer func() {
		// An interrupted rehearsal tidies up too.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*timeout)
		defer cancel()
		if err = errors.Join(err, checkout.Close(ctx)); added {
			err = errors.Join(err, r.tidy(ctx, site, checkout.Line()))
		}
	}()

	cart, err := site.Cart(ctx)
	if err != nil {
		return err
	}
	if len(cart.Lines) > 0 {
		return fmt.Errorf("the cart holds %s already, such as %s: empty it by hand first", counted(len(cart.Lines), "line"), describeLine(cart.Lines[0]))
	}
	added = true
	if err := checkout.Add(ctx); err != nil {
		return err
	}
	if cart, err = site.Cart(ctx); err != nil {
		return err
	}
	want := checkout.Line()
	if r.Cart = cart.Lines; len(r.Cart) != 1 || !r.Cart[0].Same(want) {
		return fmt.Errorf("%w: the cart should hold just %s", trading.ErrMismatch, describeLine(want))
	}
	r.TotalYen, err = checkout.Confirm(ctx)
	return err
}

// tidy removes the item. The cart was empty before, so any line of it is the rehearsal's own.
func (r *Rehearsal) tidy(ctx context.Context, site trading.Site, own trading.Line) error {
	cart, err := site.Cart(ctx)
	for _, line := range cart.Lines {
		if err == nil && line.ItemURL == own.ItemURL {
			err = site.Remove(ctx, line)
			r.Removed = err == nil
		}
	}
	if err != nil {
		return fmt.Errorf("the item may still be in the cart: %w", err)
	}
	return nil
}

// readHistory tries the readers on which the worker relies after a press.
func readHistory(ctx context.Context, site trading.Site) error {
	page, err := site.Orders(ctx, 1)
	if err == nil && len(page.Orders) > 0 {
		_, err = site.Order(ctx, page.Orders[0].Number)
	}
	if err != nil {
		return fmt.Errorf("read the order history: %w", err)
	}
	return nil
}

func describeLine(line trading.Line) string {
	text := fmt.Sprintf("%d x %s", line.Quantity, line.ItemURL)
	if line.VariantID != "" {
		text += fmt.Sprintf(", variant %q", line.VariantID)
	}
	for _, name := range slices.Sorted(maps.Keys(line.Options)) {
		text += fmt.Sprintf(", %q: %q", name, line.Options[name])
	}
	return text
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
	if r.TotalYen > 0 || r.Digest != "" {
		fmt.Fprintf(&text, "Total: %s yen\n", yen.Format(r.TotalYen))
	}
	if r.Removed {
		fmt.Fprintln(&text, "The item is out of the cart again.")
	}
	if r.Digest != "" {
		fmt.Fprintf(&text, "Nothing was ordered. Recorded the profile's digest: %s\n", r.Digest)
	}
	return text.WriteTo(w)
}

func (s *Site) swapFindings(findings []Finding) []Finding {
	s.mu.Lock()
	defer s.mu.Unlock()
	findings, s.findings = s.findings, findings
	return findings
}

// found notes what a key found, during a rehearsal. A list shows its fullest
// reading, and a field that of the first row.
func (s *Site) found(at place, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.findings == nil {
		return
	}
	finding := Finding{at.key, at.line, clip(text)}
	switch i := slices.IndexFunc(s.findings, func(f Finding) bool { return f.Key == at.key }); {
	case i < 0:
		s.findings = append(s.findings, finding)
	case s.findings[i].Text == counted(0, "line"):
		s.findings = append(slices.Delete(s.findings, i, i+1), finding)
	}
}

// rehearsed is the record of the last rehearsal that passed.
type rehearsed struct {
	Digest  string    `json:"digest"`
	BaseURL string    `json:"base_url"`
	At      time.Time `json:"at"`
}

func (s *Site) recordPath() string { return filepath.Join(s.cfg.DataDir, "rehearsed.json") }

func (s *Site) record() error {
	data, err := json.Marshal(rehearsed{s.profile.digest, s.base.String(), s.cfg.Now().UTC()})
	if err != nil {
		return err
	}
	// A record that a crash cuts short reads as none.
	return os.WriteFile(s.recordPath(), data, 0o600)
}

// Rehearsed returns when the profile, as it now stands, passed a rehearsal in this
// data folder. Otherwise its error wraps [ErrNotRehearsed], and no checkout will
// press. Call it at the start, to refuse live mode early. With no profile there is
// nothing to rehearse, and it returns zero values.
func (s *Site) Rehearsed() (time.Time, error) {
	if s.profile == nil {
		return time.Time{}, nil
	}
	var last rehearsed
	data, err := os.ReadFile(s.recordPath())
	if err == nil {
		err = json.Unmarshal(data, &last)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return time.Time{}, ErrNotRehearsed
	case err != nil:
		return time.Time{}, fmt.Errorf("%w: %s cannot be read: %w", ErrNotRehearsed, s.recordPath(), err)
	case last.Digest != s.profile.digest:
		return time.Time{}, fmt.Errorf("%w since it was changed", ErrNotRehearsed)
	case last.BaseURL != s.base.String():
		return time.Time{}, fmt.Errorf("%w at %s, only at %s", ErrNotRehearsed, s.base, last.BaseURL)
	}
	return last.At, nil
}
