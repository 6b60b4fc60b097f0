package browser

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/orderonce/orderonce/trading"
)

// Confirm takes the profile's steps to the page that shows the submit button.
func (c *checkout) Confirm(ctx context.Context) (int64, error) {
	if c.state().pressed {
		return 0, errors.New("this checkout has been submitted already")
	}
	c.confirmed = false
	if err := c.navigate(ctx, c.site.resolve(c.profile.checkout.url)); err != nil {
		return 0, err
	}
	for steps, arrived := c.profile.checkout.steps, false; !arrived; {
		sets := []marks{}
		for _, st := range steps {
			sets = append(sets, st.when)
		}
		err := c.await(ctx, func(v view) error {
			taken, err := c.takeStep(ctx, v, steps)
			steps, arrived = steps[taken:], err == nil && taken == 0
			return err
		}, sets...)
		if err != nil {
			return 0, err
		}
	}

	var total int64
	submit := c.profile.submit
	err := c.await(ctx, func(v view) (err error) {
		// Marks that hold already would pass for the shop's answer to the press.
		for _, m := range slices.Concat(submit.done, submit.refused) {
			if v.holding[m] {
				return fmt.Errorf("%w: %s holds before the press, so it proves nothing", trading.ErrNotUnderstood, m.at)
			}
		}
		total, err = c.readConfirmation(ctx)
		return err
	}, submit.done, submit.refused)
	if err != nil {
		return 0, err
	}
	c.confirmed = true
	// Opening this window takes time, which the press cannot spare.
	c.process.closeIdleSockets(ctx)
	return total, nil
}

// takeStep takes the first step that the page offers, and returns how many that
// leaves behind. With none and no error, this is the confirmation page.
func (c *checkout) takeStep(ctx context.Context, v view, steps []step) (int, error) {
	for i, st := range steps {
		count, err := run[int](ctx, c.tab, "locator => find(locator).length", st.target)
		switch due := st.when == nil || v.shows(st.when); {
		case err != nil:
			return 0, err
		case st.optional && (count == 0 || !due):
			continue
		case !due:
			return 0, notYet("the page does not look as %s says", st.when[0].at)
		case st.value != "":
			err = c.choose(ctx, st.target, stepChoice, Choice{Value: st.value})
		default:
			err = c.click(ctx, st.target)
		}
		if err != nil {
			return 0, err
		}
		return i + 1, nil
	}
	button := c.profile.submit.button
	found, err := c.query(ctx, query{Find: button})
	if err != nil {
		return 0, err
	}
	if len(found) != 1 {
		return 0, errCount(button.at, len(found))
	}
	c.site.found(button.at, found[0].Text)
	return 0, nil
}

// readConfirmation checks the address and the payment method, and returns the
// total. The guard remembers what was read, and stops a press after it changes.
func (c *checkout) readConfirmation(ctx context.Context) (int64, error) {
	page := c.profile.checkout
	q := query{}.with(page.total)
	amount := q.Each[page.total.at.key]
	amount.Beside = true
	q.Each[page.total.at.key] = amount
	for _, e := range page.expected {
		q = q.with(e.field)
	}
	found, err := run[[]match](ctx, c.tab, "query => watch(query)", q)
	if err != nil {
		return 0, err
	}
	r := row{site: c.site, match: found[0]}
	total := r.amount(page.total)
	if r.err == nil && !isInYen(r.Each[page.total.at.key][0]) {
		r.fail(notYet("%s reads as %d, with no 円 or ¥ beside it", page.total.at, total))
	}
	for _, e := range page.expected {
		// The value stays out of the error: an address belongs in the evidence, not at the gateway.
		if text := squeeze(r.text(e.field)); r.err == nil && !strings.Contains(text, e.contains) {
			return 0, fmt.Errorf("%w: %s is not the expected one", trading.ErrMismatch, e.field.at)
		}
	}
	return total, r.err
}

var yenSign = regexp.MustCompile(`(?i)[円¥￥]|yen|JPY`)

// isInYen keeps a bare number, such as a count of points, from passing for a total.
func isInYen(amount match) bool {
	before, after := amount.Beside[0], amount.Beside[1]
	return yenSign.MatchString(amount.Text) || strings.HasPrefix(after, "円") || strings.HasSuffix(before, "¥") || strings.HasSuffix(before, "￥")
}
