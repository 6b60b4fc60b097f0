package demoshop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// purchase is a Site's attempt to buy a basket.
type purchase struct {
	session *session
	lines   []trading.Line
	// itemPages has each line's page, with the form that adds it.
	itemPages []page
	// shown is the page that the last step left.
	shown page
	// orderForm and payForm are each good for one use.
	orderForm, payForm *form
	total              orderqueue.Money
}

type form struct {
	action string
	fields url.Values
}

func (p *purchase) Lines() []trading.Line { return slices.Clone(p.lines) }

func (p *purchase) Add(ctx context.Context, index int) (err error) {
	line := p.lines[index]
	action, fields := p.itemPages[index].form("form#add")
	fields.Set("variant", line.VariantID)
	fields.Set("quantity", strconv.Itoa(line.Quantity))
	for name, value := range line.Options {
		fields.Set(optionField+name, value)
	}
	p.shown, err = p.session.post(ctx, action, fields)
	if err != nil {
		return err
	}
	return p.shown.expect("#cart")
}

func (p *purchase) Confirm(ctx context.Context) (shown trading.Confirmation, err error) {
	p.orderForm = nil
	p.shown, err = p.session.get(ctx, "/checkout")
	if err != nil {
		return shown, err
	}
	if next, offered := p.shown.Find("#skip-offer").Attr("href"); offered {
		p.shown, err = p.session.get(ctx, next)
		if err != nil {
			return shown, err
		}
	}
	page := p.shown
	if err := page.expect("#confirmation form#place"); err != nil {
		return shown, err
	}
	if address := page.Find("#address").Text(); address != Address {
		return shown, fmt.Errorf("%w: it would go to %q", trading.ErrMismatch, address)
	}
	if method := page.Find("#payment-method").Text(); method != PaymentMethod {
		return shown, fmt.Errorf("%w: it would be paid by %q", trading.ErrMismatch, method)
	}
	totalYen, err := page.amount(page.Selection, "#total")
	if err != nil {
		return shown, err
	}
	shown.Lines, err = page.lines(page.Find("#confirmation"))
	if err != nil {
		return shown, err
	}
	shown.Total = orderqueue.Yen(totalYen)
	action, fields := page.form("form#place")
	p.orderForm, p.total = &form{action, fields}, shown.Total
	return shown, nil
}

// Check makes no request, since a page without scripts stays as it was read.
func (p *purchase) Check(_ context.Context, confirmed trading.Confirmation) error {
	switch {
	case p.orderForm == nil:
		return errors.New("no confirmation page is open")
	case confirmed.Total != p.total:
		return fmt.Errorf("%w: the total is %s, not %s", trading.ErrMismatch, p.total, confirmed.Total)
	}
	return nil
}

func (p *purchase) Submit(ctx context.Context, press trading.Press) (placed trading.Placement, err error) {
	if err := cmp.Or(p.Check(ctx, trading.Confirmation{Total: press.Total}), ctx.Err()); err != nil {
		return placed, fmt.Errorf("%w: %w", trading.ErrNotPressed, err)
	}
	if err := press.Allowed(); err != nil {
		return placed, fmt.Errorf("%w: %w", trading.ErrNotPressed, err)
	}
	f := p.orderForm
	p.orderForm = nil
	p.shown, err = p.session.post(ctx, f.action, f.fields)
	if err != nil {
		return placed, err
	}
	return p.placement()
}

// placement reads the page that the press led to.
func (p *purchase) placement() (placed trading.Placement, err error) {
	page := p.shown
	switch {
	case page.has("#order-refused"):
		return placed, fmt.Errorf("%w: %s", trading.ErrRefused, page.Find("#order-refused p").Text())
	case page.has("#three-d-secure"):
		return placed, fmt.Errorf("%w: 3-D Secure at %s", trading.ErrChallenge, page.URL)
	case page.has("dialog[open]"):
		return placed, fmt.Errorf("%w: a dialog at %s", trading.ErrChallenge, page.URL)
	}
	if err := page.expect("#order-complete"); err != nil {
		return placed, err
	}
	placed.OrderNumber = page.Find("#order-number").Text()
	switch {
	case page.has("form#pay"):
		action, fields := page.form("form#pay")
		p.payForm, placed.Payment = &form{action, fields}, trading.PaymentByWorker
	case stateOf(page.Find(".state").Text()).After(orderqueue.StateAwaitingPayment):
		placed.Payment = trading.PaymentAtSubmit
	}
	placed.PayDeadline, err = page.timeAt(page.Selection, ".pay-deadline")
	return placed, err
}

func (p *purchase) Pay(ctx context.Context, orderNumber string) (err error) {
	f := p.payForm
	if f == nil {
		return fmt.Errorf("%w: no page is open that can pay for order %s", trading.ErrRefused, orderNumber)
	}
	p.payForm = nil
	p.shown, err = p.session.post(ctx, f.action, f.fields)
	if err != nil {
		return err
	}
	if p.shown.has("#payment-refused") {
		return fmt.Errorf("%w: %s", trading.ErrRefused, p.shown.Find("#payment-refused p").Text())
	}
	return p.shown.expect("#payment-complete")
}

func (p *purchase) Snapshot(context.Context) evidence.Page { return p.shown.Page }

func (p *purchase) Close(context.Context) error {
	p.orderForm, p.payForm = nil, nil
	return nil
}
