package trading

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
)

// checkout takes a basket to its confirmation page. A task and a rehearsal
// go through the same steps.
type checkout struct {
	shop     Shop
	account  accountHold
	journal  *journalCache
	evidence *evidenceSaver
	log      *slog.Logger

	// owner names the cart line and the evidence folder.
	owner  string
	basket Basket
	// mayWrite is asked last of all before each write.
	mayWrite func() error
	// onStep gets each step once its evidence is on disk.
	onStep func(step savedStep, state orderqueue.State)
	// addedElsewhere is true when the gateway says that this task put its line in
	// the cart, and the journal that recorded it is lost.
	addedElsewhere bool
	// forPerson is true when a person is to press.
	forPerson bool

	page  Purchase
	state orderqueue.State
	cart  []Line
}

// goToConfirmation goes from the items to the confirmation page.
func (c *checkout) goToConfirmation(ctx context.Context) (Confirmation, error) {
	if err := c.open(ctx); err != nil {
		return Confirmation{}, err
	}
	if _, attended := c.page.(AttendedPurchase); c.forPerson && !attended {
		return Confirmation{}, fmt.Errorf("%w: a person is to press, but this site has no page that a person can use", ErrNotImplemented)
	}
	if err := c.fillCart(ctx); err != nil {
		return Confirmation{}, err
	}
	return c.confirm(ctx)
}

// open takes the account and checks the items. It writes nothing.
func (c *checkout) open(ctx context.Context) error {
	if err := c.account.lock(ctx); err != nil {
		return err
	}
	c.state = orderqueue.StateCreated
	if hold := c.account.reader.backoffLeft(); hold > 0 {
		return &ThrottledError{RetryAfter: hold}
	}
	err := c.account.call(ctx, func(ctx context.Context) error {
		page, err := c.shop.Open(ctx, c.basket)
		if err == nil {
			c.page = page
		}
		return err
	})
	if err == nil {
		err = guardItems(c.basket.Items, c.page.Lines())
	}
	if err != nil {
		return c.record(ctx, "item", nil, err)
	}
	return nil
}

// confirm opens the confirmation page, and checks that it is for the cart's lines.
func (c *checkout) confirm(ctx context.Context) (page Confirmation, err error) {
	if err := c.mayWrite(); err != nil {
		return page, err
	}
	err = c.account.call(ctx, func(ctx context.Context) (err error) {
		page, err = c.page.Confirm(ctx)
		return err
	})
	if err == nil {
		err = guardConfirmation(page, c.lines(), c.shop.Terms().Currency)
	}
	return page, c.record(ctx, "order-confirm", nil, err)
}

// check has the shop make its last checks.
func (c *checkout) check(ctx context.Context, page Confirmation) error {
	err := c.account.call(ctx, func(ctx context.Context) error { return c.page.Check(ctx, page) })
	if err != nil {
		return c.record(ctx, "order-check", nil, err)
	}
	return nil
}

// lines returns the purchase's lines, with any further name that the cart gave them.
func (c *checkout) lines() []Line {
	lines := slices.Clone(c.page.Lines())
	for i := range lines {
		line := &lines[i]
		if j := slices.IndexFunc(c.cart, func(other Line) bool { return sameInCart(other, *line) }); j >= 0 {
			line.SKU, line.Title = cmp.Or(line.SKU, c.cart[j].SKU), cmp.Or(line.Title, c.cart[j].Title)
		}
	}
	return lines
}

// leave closes the page, takes the worker's lines out of the cart if removeLines is set,
// and gives the account back. An error means that the page may still be open.
func (c *checkout) leave(ctx context.Context, removeLines bool) error {
	defer c.account.unlock()
	if c.page == nil {
		return nil
	}
	c.account.lockIgnoringCancel(ctx)
	if err := c.account.call(context.WithoutCancel(ctx), c.page.Close); err != nil {
		return err
	}
	c.page = nil
	if removeLines {
		if err := c.removeOwnLines(ctx); err != nil {
			warn(ctx, c.log, "the worker's line stays in the cart until the next checkout", err)
		}
	}
	return nil
}

// record saves the evidence of a step that ended with err, and returns err, or
// else the failure to save. A nil page stands for the checkout's own.
func (c *checkout) record(ctx context.Context, name string, page *evidence.Page, err error) error {
	step, saveErr := c.capture(ctx, name, page, err)
	c.onStep(step, c.state)
	return cmp.Or(err, saveErr)
}

func (c *checkout) capture(ctx context.Context, name string, page *evidence.Page, cause error) (step savedStep, err error) {
	step.name, step.note = name, errorText(cause)
	if page == nil {
		page = &evidence.Page{}
		if c.page != nil {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.account.reader.stepTimeout)
			defer cancel()
			*page = c.page.Snapshot(ctx)
		}
	}
	step.record, err = c.evidence.save(c.owner, name, c.state, step.note, *page)
	return step, err
}
