package trading

import (
	"context"
	"fmt"
	"slices"

	"github.com/orderonce/orderonce/orderqueue"
)

// The worker fills only a cart that holds nothing of anybody else's, and removes
// only lines that its journal says are its own.

// fillCart leaves the cart with the basket's lines and no other, or fails.
func (c *checkout) fillCart(ctx context.Context) error {
	wanted := c.page.Lines()
	cart, err := c.readCart(ctx)
	if err != nil {
		return c.record(ctx, "cart-check", &cart.Page, err)
	}
	if c.addedElsewhere && c.journal.header().CartLine == nil && !slices.ContainsFunc(cart.Lines, notAmong(wanted)) {
		c.setOwnLines(cart.Lines, false)
	}

	// This task's lines from before a crash stay. Those of another task go, even if
	// they are the same: the shop may have tied them to that task's order.
	header := c.journal.header()
	stale := ownLines(header, cart.Lines)
	if header.CartTask == c.owner {
		stale = slices.DeleteFunc(stale, among(wanted))
	}
	cart, err = c.remove(ctx, cart, stale)
	if err != nil {
		return c.record(ctx, "cart-remove", nil, fmt.Errorf("remove the line of an earlier task: %w", err))
	}
	own := ownLines(header, cart.Lines)
	c.setOwnLines(own, false)
	if len(own) < len(cart.Lines) {
		others := slices.DeleteFunc(slices.Clone(cart.Lines), among(own))
		err := fmt.Errorf("%w: the cart holds %s, which this worker did not add and leaves there", errWrongCart, describe(others...))
		return c.record(ctx, "cart-check", &cart.Page, err)
	}

	for i, line := range wanted {
		if slices.ContainsFunc(cart.Lines, notAmong(wanted)) {
			break // the guard says what is wrong
		}
		if !among(cart.Lines)(line) {
			cart, err = c.add(ctx, i, cart)
		}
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

// add adds a line, once, to a cart that holds only the worker's. It returns the
// cart as it is then.
func (c *checkout) add(ctx context.Context, index int, before Cart) (Cart, error) {
	wanted := c.page.Lines()[index]
	c.setOwnLines(append(slices.Clone(before.Lines), wanted), true)
	if err := c.journal.save(ctx); err != nil {
		return Cart{}, err
	}
	if err := c.mayWrite(); err != nil {
		return Cart{}, err
	}
	addErr := c.account.call(ctx, func(ctx context.Context) error { return c.page.Add(ctx, index) })
	if addErr == nil {
		c.state = orderqueue.StateInCart
	}
	// An add whose answer was lost may have worked, and the cart will tell.
	unclear := addErr != nil && !stopsAllReads(addErr) && ctx.Err() == nil
	if err := c.record(ctx, "cart-add", nil, addErr); err != nil && !unclear {
		return Cart{}, err
	}
	cart, err := c.readCart(ctx)
	added := slices.DeleteFunc(slices.Clone(cart.Lines), among(before.Lines))
	switch {
	case addErr != nil && len(added) == 0:
		return Cart{}, addErr
	case err != nil:
		return Cart{}, c.record(ctx, "cart-check", &cart.Page, err)
	case len(added) == 0:
		return cart, nil // the line stays the worker's, in case it shows later
	case len(added) > 1 || addErr != nil:
		added = slices.DeleteFunc(added, func(line Line) bool { return likenessOf(line, wanted) == otherItem })
	}
	// The shop may have changed the quantity or an option. The line is still the worker's to remove.
	c.setOwnLines(slices.Concat(before.Lines, added), false)
	return cart, nil
}

// removeOwnLines takes the worker's lines out of the cart.
func (c *checkout) removeOwnLines(ctx context.Context) error {
	header := c.journal.header()
	if header.CartLine == nil {
		return nil
	}
	cart, err := c.readCart(ctx)
	if err != nil {
		return err
	}
	own := ownLines(header, cart.Lines)
	if len(own) > 0 {
		// Only the lines that follow need a cart that is read afresh.
		cart, err = c.remove(ctx, cart, own[1:])
		if i := slices.IndexFunc(cart.Lines, among(own[:1])); err == nil && i >= 0 {
			err = c.removeLine(ctx, cart.Lines[i])
		}
	}
	if err == nil {
		c.setOwnLines(nil, false)
	}
	return err
}

// remove takes the lines out, and returns the cart as it is then. It reads the cart
// after each, since a removal can change the handles of the other lines.
func (c *checkout) remove(ctx context.Context, cart Cart, lines []Line) (_ Cart, err error) {
	for _, line := range lines {
		i := slices.IndexFunc(cart.Lines, among([]Line{line}))
		if i < 0 {
			continue
		}
		if err := c.removeLine(ctx, cart.Lines[i]); err != nil {
			return cart, err
		}
		cart, err = c.readCart(ctx)
		if err != nil {
			return cart, err
		}
	}
	return cart, nil
}

// removeLine needs no entry of its own in the journal: the line is there as the
// worker's until a read of the cart shows that it is gone.
func (c *checkout) removeLine(ctx context.Context, line Line) error {
	if err := c.mayWrite(); err != nil {
		return err
	}
	return c.account.call(ctx, func(ctx context.Context) error { return c.shop.Remove(ctx, line) })
}

func (c *checkout) readCart(ctx context.Context) (cart Cart, err error) {
	if err := ctx.Err(); err != nil {
		return Cart{}, err
	}
	err = c.account.call(ctx, func(ctx context.Context) (err error) {
		cart, err = c.shop.Cart(ctx)
		return err
	})
	if err != nil {
		return Cart{Page: cart.Page}, err
	}
	c.cart = cart.Lines
	return cart, nil
}

func (c *checkout) setOwnLines(lines []Line, unread bool) {
	c.journal.updateHeader(func(h *Header) { h.setCartLines(c.owner, lines, unread) })
}

func (h *Header) setCartLines(owner string, lines []Line, unread bool) {
	h.CartTask, h.CartLine, h.MoreCartLines, h.CartUnread = "", nil, nil, unread
	if len(lines) > 0 {
		h.CartTask, h.CartLine = owner, new(lines[0])
		h.MoreCartLines = append(h.MoreCartLines, lines[1:]...)
	}
}

func (h *Header) cartLines() []Line {
	if h.CartLine == nil {
		return nil
	}
	return append([]Line{*h.CartLine}, h.MoreCartLines...)
}

// ownLines returns those of the cart's lines that are the worker's. A line whose
// quantity somebody has changed is no longer the worker's.
func ownLines(h Header, cart []Line) (own []Line) {
	journalled := h.cartLines()
	for _, line := range cart {
		if i := slices.IndexFunc(journalled, among([]Line{line})); i >= 0 {
			own, journalled = append(own, line), slices.Delete(journalled, i, i+1)
		}
	}
	all := h.cartLines()
	if !h.CartUnread || len(all) == 0 || among(own)(all[len(all)-1]) {
		return own
	}
	last := all[len(all)-1]
	for _, line := range cart {
		if !among(own)(line) && line.Quantity == last.Quantity && likenessOf(line, last) != otherItem {
			return append(own, line)
		}
	}
	return own
}

// among returns a test of whether a line is one of these.
func among(lines []Line) func(Line) bool {
	return func(line Line) bool {
		return slices.ContainsFunc(lines, func(other Line) bool { return sameInCart(line, other) })
	}
}

func notAmong(lines []Line) func(Line) bool {
	return func(line Line) bool { return !among(lines)(line) }
}
