package demoshop

import (
	"context"
	"fmt"
	"net/url"
	"strconv"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// checkout is a Site's attempt to buy one item.
type checkout struct {
	session  *session
	line     trading.Line
	itemPage page
	// shown is the page that the last step left.
	shown page
	// orderForm and payForm are each good for one use.
	orderForm, payForm *form
	totalYen           int64
}

type form struct {
	action string
	fields url.Values
}

func (c *checkout) Line() trading.Line { return c.line }

func (c *checkout) Add(ctx context.Context) (err error) {
	action, fields := c.itemPage.form("form#add")
	fields.Set("variant", c.line.VariantID)
	fields.Set("quantity", strconv.Itoa(c.line.Quantity))
	for name, value := range c.line.Options {
		fields.Set(optionField+name, value)
	}
	if c.shown, err = c.session.post(ctx, action, fields); err != nil {
		return err
	}
	return c.shown.expect("#cart")
}

func (c *checkout) Confirm(ctx context.Context) (totalYen int64, err error) {
	c.orderForm = nil
	if c.shown, err = c.session.get(ctx, "/checkout"); err != nil {
		return 0, err
	}
	if next, offered := c.shown.Find("#skip-offer").Attr("href"); offered {
		if c.shown, err = c.session.get(ctx, next); err != nil {
			return 0, err
		}
	}
	p := c.shown
	if err := p.expect("#confirmation form#place"); err != nil {
		return 0, err
	}
	if address := p.Find("#address").Text(); address != Address {
		return 0, fmt.Errorf("%w: it would go to %q", trading.ErrMismatch, address)
	}
	if method := p.Find("#payment-method").Text(); method != PaymentMethod {
		return 0, fmt.Errorf("%w: it would be paid by %q", trading.ErrMismatch, method)
	}
	if c.totalYen, err = p.amount(p.Selection, "#total"); err != nil {
		return 0, err
	}
	action, fields := p.form("form#place")
	c.orderForm = &form{action, fields}
	return c.totalYen, nil
}

func (c *checkout) Submit(ctx context.Context, press trading.Press) (placed trading.Placement, err error) {
	f := c.orderForm
	switch {
	case f == nil:
		return placed, fmt.Errorf("%w: no confirmation page is open", trading.ErrNotPressed)
	case press.TotalYen != c.totalYen:
		return placed, fmt.Errorf("%w: %w: the total is %d yen, not %d", trading.ErrNotPressed, trading.ErrMismatch, c.totalYen, press.TotalYen)
	case ctx.Err() != nil:
		return placed, fmt.Errorf("%w: %w", trading.ErrNotPressed, ctx.Err())
	}
	if err := press.Allowed(); err != nil {
		return placed, fmt.Errorf("%w: %w", trading.ErrNotPressed, err)
	}
	c.orderForm = nil
	if c.shown, err = c.session.post(ctx, f.action, f.fields); err != nil {
		return placed, err
	}
	return c.placement()
}

// placement reads the page that the press led to.
func (c *checkout) placement() (placed trading.Placement, err error) {
	p := c.shown
	switch {
	case p.has("#order-refused"):
		return placed, fmt.Errorf("%w: %s", trading.ErrRefused, p.Find("#order-refused p").Text())
	case p.has("#three-d-secure"):
		return placed, fmt.Errorf("%w: 3-D Secure at %s", trading.ErrChallenge, p.URL)
	case p.has("dialog[open]"):
		return placed, fmt.Errorf("%w: a dialog at %s", trading.ErrChallenge, p.URL)
	}
	if err := p.expect("#order-complete"); err != nil {
		return placed, err
	}
	placed.OrderNumber = p.Find("#order-number").Text()
	switch {
	case p.has("form#pay"):
		action, fields := p.form("form#pay")
		c.payForm, placed.Payment = &form{action, fields}, trading.PaymentByWorker
	case stateOf(p.Find(".state").Text()).After(orderqueue.StateAwaitingPayment):
		placed.Payment = trading.PaymentAtSubmit
	}
	placed.PayDeadline, err = p.moment(p.Selection, ".pay-deadline")
	return placed, err
}

func (c *checkout) Pay(ctx context.Context, orderNumber string) (err error) {
	f := c.payForm
	if f == nil {
		return fmt.Errorf("%w: no page is open that can pay for order %s", trading.ErrRefused, orderNumber)
	}
	c.payForm = nil
	if c.shown, err = c.session.post(ctx, f.action, f.fields); err != nil {
		return err
	}
	if c.shown.has("#payment-refused") {
		return fmt.Errorf("%w: %s", trading.ErrRefused, c.shown.Find("#payment-refused p").Text())
	}
	return c.shown.expect("#payment-complete")
}

func (c *checkout) Snapshot(context.Context) evidence.Page { return c.shown.Page }

func (c *checkout) Close(context.Context) error {
	c.orderForm, c.payForm = nil, nil
	return nil
}
