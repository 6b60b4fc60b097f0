package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/orderonce/orderonce/trading"
)

// Confirm takes the profile's steps to the page that shows the submit button.
func (c *checkout) Confirm(ctx context.Context) (shown trading.Confirmation, err error) {
	defer func() { c.recordProblems(ctx, err) }()
	if c.state().pressed {
		return shown, errors.New("this checkout has been submitted already")
	}
	c.confirmed, c.prepared = false, nil
	pages, submit := c.profile.checkout, c.profile.submit
	var noButton error
	err = c.follow(ctx, route{pages.url, c.values.steps(pages.steps)}, routeChecks{
		stop: c.checkNotRejected, marks: c.rejectedMarks(),
		arrive: func() error {
			noButton = c.findButton(ctx)
			return noButton
		},
	})
	// Where only the button is not found, a rehearsal can still try the page's fields.
	if err != nil && (noButton == nil || c.skipInRehearsal(ctx, err) != nil) {
		return shown, err
	}
	err = c.await(ctx, func(v view) (err error) {
		if err := cmp.Or(c.checkNoAnswerYet(v), c.checkNotRejected(v)); err != nil {
			return err
		}
		c.confirmURL = v.url
		shown, err = c.readConfirmation(ctx)
		return err
	}, submit.done, submit.refused, c.rejectedMarks())
	if err != nil {
		return trading.Confirmation{}, err
	}
	if noButton != nil {
		return shown, noButton
	}
	c.confirmed = true
	// The first call opens a window, which is too slow to do during the press.
	c.process.closeIdleSockets(ctx)
	return shown, nil
}

// checkNoAnswerYet refuses a mark that holds before the press, as it would be mistaken
// for the shop's answer.
func (c *checkout) checkNoAnswerYet(v view) error {
	for _, m := range slices.Concat(c.profile.submit.done, c.profile.submit.refused) {
		if v.matched[m] {
			return fmt.Errorf("%w: %s holds before the press, so it proves nothing", trading.ErrNotUnderstood, m.at)
		}
	}
	return nil
}

func (c *checkout) findButton(ctx context.Context) error {
	button := c.profile.submit.button
	found, err := c.query(ctx, query{Find: button})
	if err != nil {
		return err
	}
	if len(found) != 1 {
		return errCount(button.at, len(found))
	}
	c.site.noteFinding(button.at, found[0].Text)
	return nil
}

// verify reads the confirmation page again, and checks that it still shows what was confirmed.
func (c *checkout) verify(ctx context.Context, want trading.Confirmation) error {
	now, err := c.readConfirmation(ctx)
	sameLine := func(a, b trading.Line) bool { return a.Same(b) && a.SKU == b.SKU && a.Title == b.Title }
	switch {
	case err != nil:
		return err
	case now.Total != want.Total:
		return fmt.Errorf("%w: the total is now %s, and %s passed the checks", trading.ErrMismatch, now.Total, want.Total)
	case want.Lines != nil && !slices.EqualFunc(now.Lines, want.Lines, sameLine):
		return fmt.Errorf("%w: the confirmation page now has other lines than those that passed the checks", trading.ErrMismatch)
	}
	return nil
}

func (p checkoutPages) query() query {
	q := query{}.with(p.total)
	total := q.Each[p.total.at.key]
	total.Beside = true
	q.Each[p.total.at.key] = total
	for _, e := range p.expected {
		q = q.with(e.field)
	}
	for _, v := range p.values {
		q = q.with(v.shown)
	}
	if p.lines != nil {
		q.Each[p.lines.at.key] = p.lines.query()
	}
	return q
}

// readConfirmation checks the address, the payment method and the task's values.
// The guard remembers what was read, and stops a press after it changes.
func (c *checkout) readConfirmation(ctx context.Context) (shown trading.Confirmation, err error) {
	pages := c.profile.checkout
	found, err := c.readAndWatch(ctx, pages.query())
	if err != nil {
		return shown, err
	}
	r := &row{site: c.site, match: found[0], pageURL: c.confirmURL}
	shown.Total = r.amount(pages.total)
	if r.err == nil && pages.total.amountFormat == asText {
		total, amounts := r.Each[pages.total.at.key][0], c.profile.amounts
		hasSign := func(text string) bool { return amounts.HasSign(total.Beside[0], text, total.Beside[1]) }
		if !hasSign(total.Text) && !hasSign(r.text(pages.total)) {
			r.failf(pages.total.at, "reads as %s, with no %s beside it, or with another currency's code", shown.Total, amounts.Signs())
		}
	}
	if pages.lines != nil {
		shown.Lines = r.lines(pages.lines)
	}
	for _, e := range pages.expected {
		// The value stays out of the error: an address belongs in the evidence, not at the gateway.
		if text := normalizeText(r.text(e.field)); text != "" && !c.values.expectedIn(text, e.contains) {
			r.mismatch(e.field.at, "is not the expected one")
		}
	}
	c.checkShown(r)
	return shown, r.err
}

// expectedIn compares whole words if a task's value is part of what is expected.
func (values taskValues) expectedIn(text, expect string) bool {
	if filled := normalizeText(values.fill(expect)); filled != expect {
		return filled != "" && containsWords(text, filled)
	}
	return strings.Contains(text, expect)
}
