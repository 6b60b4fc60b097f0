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

// checkout is one walk from an item to its confirmation page. A task and a
// rehearsal take the same one.
type checkout struct {
	site     Site
	visit    visit
	journal  *journalCache
	evidence *evidenceSaver
	log      *slog.Logger

	// owner names the cart line and the evidence folder.
	owner  string
	intent Intent
	// mayWrite is asked last of all before each write.
	mayWrite func() error
	// noted gets each step once its evidence is on disk.
	noted func(step savedStep, state orderqueue.State)
	// addedElsewhere is true when the gateway says that this task put its line in
	// the cart, which a journal that was lost no longer can.
	addedElsewhere bool

	page  Checkout
	state orderqueue.State
	cart  []Line
}

// open takes the account and checks the item. It writes nothing.
func (c *checkout) open(ctx context.Context) error {
	if err := c.visit.enter(ctx); err != nil {
		return err
	}
	c.state = orderqueue.StateCreated
	if hold := c.visit.reader.heldFor(); hold > 0 {
		return &ThrottledError{RetryAfter: hold}
	}
	err := c.visit.call(ctx, func(ctx context.Context) error {
		page, err := c.site.Open(ctx, c.intent)
		if err == nil {
			c.page = page
		}
		return err
	})
	if err == nil {
		err = guardTitle(c.intent.ExpectedTitle, c.page.Line().Title)
	}
	if err != nil {
		return c.record(ctx, "item", nil, err)
	}
	return nil
}

// fillCart leaves the cart with the intent's line and no other, or fails.
func (c *checkout) fillCart(ctx context.Context) error {
	wanted := c.page.Line()
	cart, err := c.readCart(ctx)
	if err != nil {
		return c.record(ctx, "cart-check", &cart.Page, err)
	}
	if own := c.journal.header().CartLine; own == nil && c.addedElsewhere && guardCart(cart.Lines, wanted) == nil {
		c.own(&wanted)
	}
	if i := c.ownLine(cart); i >= 0 && !cart.Lines[i].Same(wanted) {
		if err := c.remove(ctx, cart.Lines[i]); err != nil {
			return c.record(ctx, "cart-remove", nil, fmt.Errorf("remove the line of an earlier task: %w", err))
		}
		cart, err = c.readCart(ctx)
		if err != nil {
			return c.record(ctx, "cart-check", &cart.Page, err)
		}
	}

	switch {
	case c.ownLine(cart) >= 0: // added before a crash, or before the site throttled
		c.own(new(*c.journal.header().CartLine))
	case len(cart.Lines) > 0:
		c.own(nil)
		err := fmt.Errorf("%w: the cart holds %s, which this worker did not add and leaves there", errWrongCart, describe(cart.Lines...))
		return c.record(ctx, "cart-check", &cart.Page, err)
	default:
		cart, err = c.add(ctx, wanted)
		if err != nil {
			return err
		}
	}
	err = guardCart(cart.Lines, wanted)
	if err == nil {
		c.state = orderqueue.StateInCart
	}
	return c.record(ctx, "cart-check", &cart.Page, err)
}

// add adds the line to an empty cart, once, and returns the cart as it is then.
func (c *checkout) add(ctx context.Context, wanted Line) (Cart, error) {
	c.own(&wanted)
	if err := c.journal.save(ctx); err != nil {
		return Cart{}, err
	}
	if err := c.mayWrite(); err != nil {
		return Cart{}, err
	}
	addErr := c.visit.call(ctx, c.page.Add)
	if addErr == nil {
		c.state = orderqueue.StateInCart
	}
	// An add whose answer was lost may have worked, and the cart will tell.
	unclear := addErr != nil && !stopsAllReads(addErr) && ctx.Err() == nil
	if err := c.record(ctx, "cart-add", nil, addErr); err != nil && !unclear {
		return Cart{}, err
	}
	cart, err := c.readCart(ctx)
	switch {
	case addErr != nil && len(cart.Lines) == 0:
		return Cart{}, addErr
	case err != nil:
		return Cart{}, c.record(ctx, "cart-check", &cart.Page, err)
	case len(cart.Lines) == 1 && cart.Lines[0].ItemURL == wanted.ItemURL:
		// The shop may have changed the quantity. The line is still the worker's to remove.
		c.own(&cart.Lines[0])
	}
	return cart, nil
}

// confirm opens the confirmation page and returns its total.
func (c *checkout) confirm(ctx context.Context) (totalYen int64, err error) {
	if err := c.mayWrite(); err != nil {
		return 0, err
	}
	err = c.visit.call(ctx, func(ctx context.Context) (err error) {
		totalYen, err = c.page.Confirm(ctx)
		return err
	})
	if err == nil && totalYen <= 0 {
		// Every limit would pass it.
		err = fmt.Errorf("%w: the confirmation page's total reads as %d yen", ErrNotUnderstood, totalYen)
	}
	return totalYen, c.record(ctx, "order-confirm", nil, err)
}

// leave closes the page, takes the worker's line out of the cart if tidy is set,
// and gives the account back. An error means that the page may still be open.
func (c *checkout) leave(ctx context.Context, tidy bool) error {
	defer c.visit.leave()
	if c.page == nil {
		return nil
	}
	c.visit.enterAnyway(ctx)
	if err := c.visit.call(context.WithoutCancel(ctx), c.page.Close); err != nil {
		return err
	}
	c.page = nil
	if tidy {
		if err := c.tidy(ctx); err != nil {
			warn(ctx, c.log, "the worker's line stays in the cart until the next checkout", err)
		}
	}
	return nil
}

func (c *checkout) tidy(ctx context.Context) error {
	if c.journal.header().CartLine == nil {
		return nil
	}
	cart, err := c.readCart(ctx)
	if err != nil {
		return err
	}
	if i := c.ownLine(cart); i >= 0 {
		if err := c.remove(ctx, cart.Lines[i]); err != nil {
			return err
		}
	}
	c.own(nil)
	return nil
}

func (c *checkout) readCart(ctx context.Context) (cart Cart, err error) {
	if err := ctx.Err(); err != nil {
		return Cart{}, err
	}
	err = c.visit.call(ctx, func(ctx context.Context) (err error) {
		cart, err = c.site.Cart(ctx)
		return err
	})
	if err != nil {
		return Cart{Page: cart.Page}, err
	}
	c.cart = cart.Lines
	return cart, nil
}

// remove needs no entry of its own in the journal: the line is there as the
// worker's until a read of the cart shows that it is gone.
func (c *checkout) remove(ctx context.Context, line Line) error {
	if err := c.mayWrite(); err != nil {
		return err
	}
	return c.visit.call(ctx, func(ctx context.Context) error { return c.site.Remove(ctx, line) })
}

// ownLine returns the index of the worker's line, or -1. A line whose quantity
// somebody has changed is no longer the worker's.
func (c *checkout) ownLine(cart Cart) int {
	own := c.journal.header().CartLine
	return slices.IndexFunc(cart.Lines, func(line Line) bool { return own != nil && line.Same(*own) })
}

func (c *checkout) own(line *Line) {
	c.journal.updateHeader(func(h *Header) {
		h.CartLine, h.CartTask = line, c.owner
		if line == nil {
			h.CartTask = ""
		}
	})
}

// record saves the evidence of a step that ended with err, and returns err, or
// else the failure to save. A nil page stands for the checkout's own.
func (c *checkout) record(ctx context.Context, name string, page *evidence.Page, err error) error {
	step, saveErr := c.capture(ctx, name, page, err)
	c.noted(step, c.state)
	return cmp.Or(err, saveErr)
}

func (c *checkout) capture(ctx context.Context, name string, page *evidence.Page, cause error) (step savedStep, err error) {
	step.name = name
	if cause != nil {
		step.note = cause.Error()
	}
	if page == nil {
		page = &evidence.Page{}
		if c.page != nil {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.visit.reader.stepTimeout)
			defer cancel()
			*page = c.page.Snapshot(ctx)
		}
	}
	step.record, err = c.evidence.save(c.owner, name, c.state, step.note, *page)
	return step, err
}
