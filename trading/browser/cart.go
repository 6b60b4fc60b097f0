package browser

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/orderonce/orderonce/trading"
)

// cartLine is a line, and its item's link as the page has it.
type cartLine struct {
	trading.Line
	link string
}

// Cart loads the cart page. A line's ID is a hash of its contents, so a line that
// changes gets a new ID.
func (s *Site) Cart(ctx context.Context) (trading.Cart, error) {
	var cart trading.Cart
	if err := s.CanBuy(); err != nil {
		return cart, err
	}
	err := s.read(ctx, func(ctx context.Context, t *tab) error {
		lines, err := t.loadCart(ctx)
		for _, line := range lines {
			cart.Lines = append(cart.Lines, line.Line)
		}
		cart.Page = t.snapshot(ctx)
		return err
	})
	return cart, err
}

func (t *tab) loadCart(ctx context.Context) ([]cartLine, error) {
	page := t.site.profile.cart
	var lines []cartLine
	if err := t.follow(ctx, page.route, routeChecks{}); err != nil {
		return nil, err
	}
	readLines := func(v view) error {
		rows, err := t.query(ctx, page.lines.query())
		if err != nil {
			return err
		}
		if err := checkRows(page.lines.list, rows, v.shows(page.empty)); err != nil {
			return err
		}
		t.site.noteFinding(page.lines.at, counted(len(rows), "line"))
		read := make([]cartLine, len(rows))
		for i, found := range rows {
			r := row{site: t.site, match: found, pageURL: v.url}
			line, link := r.cartLine(&page.lines)
			if r.err != nil {
				return r.err
			}
			sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d", cmp.Or(line.ItemURL, line.SKU, line.Title), line.VariantID, line.Options, line.Quantity))
			line.ID = hex.EncodeToString(sum[:8])
			read[i] = cartLine{line, link}
		}
		lines = read
		return nil
	}
	err := t.readSkippingProblems(ctx, func() error { return t.await(ctx, readLines, page.empty) })
	return lines, err
}

// Remove clicks the line's remove button, and checks that the line is gone. It finds
// the line by its ID only. If the line is already gone, it returns nil.
func (s *Site) Remove(ctx context.Context, line trading.Line) error {
	if err := s.CanBuy(); err != nil {
		return err
	}
	isLine := func(l cartLine) bool { return l.ID == line.ID }
	return s.read(ctx, func(ctx context.Context, t *tab) error {
		before, err := t.loadCart(ctx)
		index := slices.IndexFunc(before, isLine)
		if err != nil || index < 0 {
			return err
		}
		if slices.ContainsFunc(before[index+1:], isLine) {
			return fmt.Errorf("%w: the profile cannot tell two lines of the cart apart", trading.ErrNotUnderstood)
		}
		if err := t.remove(ctx, before, index); err != nil {
			return err
		}
		after, err := t.loadCart(ctx)
		if err == nil && slices.ContainsFunc(after, isLine) {
			return fmt.Errorf("%w: the line is still in the cart after a click on %s", trading.ErrNotUnderstood, s.profile.cart.remove.at)
		}
		return err
	})
}

func (t *tab) remove(ctx context.Context, lines []cartLine, index int) error {
	page := t.site.profile.cart
	// A confirm box after this click can only ask whether to remove the line.
	t.change(func(s *tabState) { s.confirming = true })
	defer t.change(func(s *tabState) { s.confirming = false })

	err := t.await(ctx, func(view) error {
		target, err := t.findClickPoint(ctx, cmp.Or(page.lines.rows, page.remove), "line => aimAtRemove(line)", struct {
			Rows   *locator `json:"rows"`
			Remove *locator `json:"remove"`
			Index  int      `json:"index"`
			Count  int      `json:"count"`
			URL    string   `json:"url"`
			Title  string   `json:"title"`
		}{page.lines.rows, page.remove, index, len(lines), lines[index].link, normalizeText(lines[index].Title)})
		if err != nil {
			return err
		}
		return t.clickAt(ctx, target, page.remove.at)
	})
	if err == nil && page.confirmRemove != nil {
		err = t.await(ctx, func(view) error { return t.click(ctx, page.confirmRemove) })
	}
	if err != nil {
		return err
	}
	// Some carts are stored in the browser and send no request. The caller reads the cart
	// again to check.
	if err := t.await(ctx, func(view) error { return t.checkRequestSent(page.remove) }); !isNotYet(err) {
		return err
	}
	return nil
}

// checkRequestSent returns "not yet" until the page has sent a request since the click.
// It is used when the profile has no mark for the click's result.
func (t *tab) checkRequestSent(button *locator) error {
	if t.state().sent == 0 {
		return notYet("the page sent nothing after a click on %s", button.at)
	}
	return nil
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
