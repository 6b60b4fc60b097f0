package tradingtest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

var errPageClosed = errors.New("the checkout's page is closed")

// checkout is one open page. The shop's mutex guards it.
type checkout struct {
	shop   *Shop
	intent trading.Intent
	line   trading.Line
	page   evidence.Page

	// confirmed and totalYen are the order that the confirmation page offers.
	confirmed []trading.Line
	totalYen  int64

	// finish is what the page waits for a person to do.
	finish   func() (trading.Placement, error)
	finished chan struct{}
	outcome  trading.Placement
	failure  error
	left     chan struct{}
}

func (c *checkout) Line() trading.Line {
	line := c.line
	line.Options = maps.Clone(line.Options)
	return line
}

func (c *checkout) closed() bool { return !slices.Contains(c.shop.pages, c) }

func (c *checkout) admit(ctx context.Context) error {
	if c.closed() {
		return errPageClosed
	}
	return c.shop.admit(ctx)
}

func (c *checkout) Add(ctx context.Context) error {
	c.shop.mu.Lock()
	defer c.shop.mu.Unlock()
	if err := c.admit(ctx); err != nil {
		return err
	}
	c.shop.wrote(OpAdd, c.intent)
	if err := c.shop.product(c.line.ItemURL).offers(c.intent); err != nil {
		return err
	}
	c.shop.add(c.Line())
	c.page = c.shop.cartPage()
	return nil
}

func (c *checkout) Confirm(ctx context.Context) (int64, error) {
	c.shop.mu.Lock()
	defer c.shop.mu.Unlock()
	if err := c.admit(ctx); err != nil {
		return 0, err
	}
	if len(c.shop.cart) == 0 {
		return 0, fmt.Errorf("%w: the cart is empty, so there is no total", trading.ErrNotUnderstood)
	}
	c.confirmed, c.totalYen = cloneLines(c.shop.cart), c.shop.total(c.shop.cart)
	c.page = page(shopURL+"/confirm", "Total: "+strconv.FormatInt(c.totalYen, 10)+" yen")
	return c.totalYen, nil
}

// mayPress makes the checks that come before a press, the worker's leave last.
func (c *checkout) mayPress(ctx context.Context, press trading.Press) error {
	c.shop.mu.Lock()
	err := ctx.Err()
	switch total := c.shop.total(c.confirmed); {
	case c.closed():
		err = errPageClosed
	case c.confirmed == nil:
		err = errors.New("the confirmation page is not open")
	case total != press.TotalYen:
		err = fmt.Errorf("%w: the total is now %d yen", trading.ErrMismatch, total)
	}
	c.shop.mu.Unlock()
	if err == nil && press.Allowed != nil {
		err = press.Allowed() // the worker's code, so not under the shop's lock
	}
	if err != nil {
		return fmt.Errorf("%w: %w", trading.ErrNotPressed, err)
	}
	return nil
}

func (c *checkout) Submit(ctx context.Context, press trading.Press) (trading.Placement, error) {
	if err := c.mayPress(ctx, press); err != nil {
		return trading.Placement{}, err
	}
	c.shop.mu.Lock()
	defer c.shop.mu.Unlock()
	c.shop.wrote(OpSubmit, c.intent)
	// The press has left, whatever has become of the caller since.
	if err := c.shop.admit(context.WithoutCancel(ctx)); err != nil {
		return trading.Placement{}, err
	}
	if c.shop.product(c.line.ItemURL).Challenge {
		return trading.Placement{}, c.challenge(c.place)
	}
	return c.place()
}

func (c *checkout) place() (trading.Placement, error) {
	product := c.shop.product(c.line.ItemURL)
	if product.Refuse || product.SoldOut {
		c.page = page(shopURL+"/submit", "We cannot take this order")
		return trading.Placement{}, fmt.Errorf("%w: the shop cannot take this order", trading.ErrRefused)
	}
	sale := Sale{Lines: cloneLines(c.confirmed), TotalYen: c.totalYen, State: orderqueue.StatePaid, Intent: c.intent}
	if product.Payment != trading.PaymentAtSubmit {
		sale.State = orderqueue.StateAwaitingPayment
		if product.PayWithin > 0 {
			sale.PayDeadline = c.shop.cfg.Now().Add(product.PayWithin)
		}
	}
	sale = c.shop.sell(sale)
	c.shop.cart = slices.DeleteFunc(c.shop.cart, func(held trading.Line) bool {
		return slices.ContainsFunc(sale.Lines, func(sold trading.Line) bool { return sold.ID == held.ID })
	})
	placement := trading.Placement{OrderNumber: sale.Number, Payment: product.Payment, PayDeadline: sale.PayDeadline}
	if product.HideOrderNumber {
		placement.OrderNumber = ""
	}
	c.page = page(shopURL+"/submit", "Thank you for your order "+placement.OrderNumber)
	return placement, nil
}

func (c *checkout) Pay(ctx context.Context, number string) error {
	c.shop.mu.Lock()
	defer c.shop.mu.Unlock()
	if err := c.admit(ctx); err != nil {
		return err
	}
	c.shop.wrote(OpPay, c.intent)
	product := c.shop.product(c.line.ItemURL)
	if c.shop.sale(number) == nil || product.RefusePayment {
		return fmt.Errorf("%w: the payment for %q was declined", trading.ErrRefused, number)
	}
	pay := func() (trading.Placement, error) {
		if sale := c.shop.sale(number); orderqueue.StatePaid.After(sale.State) {
			sale.State = orderqueue.StatePaid
		}
		c.page = page(shopURL+"/pay", number+" is paid")
		return trading.Placement{OrderNumber: number, Payment: trading.PaymentAtSubmit}, nil
	}
	if product.ChallengePayment {
		return c.challenge(pay)
	}
	_, err := pay()
	return err
}

func (c *checkout) challenge(finish func() (trading.Placement, error)) error {
	c.finish, c.finished = finish, make(chan struct{})
	c.page = page(shopURL+"/3ds", "Enter the code that your bank sent")
	return fmt.Errorf("%w: 3-D Secure", trading.ErrChallenge)
}

func (c *checkout) Snapshot(context.Context) evidence.Page {
	c.shop.mu.Lock()
	defer c.shop.mu.Unlock()
	return c.page
}

func (c *checkout) Close(context.Context) error {
	c.shop.mu.Lock()
	defer c.shop.mu.Unlock()
	c.leave()
	return nil
}

func (c *checkout) leave() {
	if i := slices.Index(c.shop.pages, c); i >= 0 {
		c.shop.pages = slices.Delete(c.shop.pages, i, i+1)
		close(c.left)
	}
}

type attended struct{ *checkout }

func (c attended) HandOver(ctx context.Context, press trading.Press) error {
	if err := c.mayPress(ctx, press); err != nil {
		return err
	}
	c.shop.mu.Lock()
	defer c.shop.mu.Unlock()
	c.finished = make(chan struct{})
	c.finish = func() (trading.Placement, error) {
		c.shop.wrote(OpSubmit, c.intent)
		return c.place()
	}
	return nil
}

func (c attended) AwaitPerson(ctx context.Context) (trading.Placement, error) {
	c.shop.mu.Lock()
	finished := c.finished
	c.shop.mu.Unlock()
	if finished == nil {
		return trading.Placement{}, errors.New("the page waits for nobody")
	}
	select {
	case <-finished:
	case <-c.left:
	case <-ctx.Done():
	}
	c.shop.mu.Lock()
	defer c.shop.mu.Unlock()
	switch {
	case c.finish == nil:
		return c.outcome, c.failure
	case ctx.Err() != nil:
		return trading.Placement{}, ctx.Err()
	}
	return trading.Placement{}, errPageClosed
}

// PersonFinishes does what an open page waits for: it passes a challenge, or
// presses a button that was handed over. It reports whether any page was waiting.
func (s *Shop) PersonFinishes() bool {
	return s.attend(func(c *checkout) {
		c.outcome, c.failure = c.finish()
		c.finish = nil
		close(c.finished)
	})
}

// PersonLeaves closes a page that waits for a person, and reports whether there was one.
func (s *Shop) PersonLeaves() bool { return s.attend((*checkout).leave) }

func (s *Shop) attend(act func(*checkout)) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.pages, func(c *checkout) bool { return c.finish != nil })
	if i >= 0 {
		act(s.pages[i])
	}
	return i >= 0
}
