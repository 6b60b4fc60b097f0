package tradingtest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

var errPageClosed = errors.New("the checkout's page is closed")

// purchase is one open page. The shop's mutex guards it.
type purchase struct {
	shop      *Shop
	intent    trading.Intent
	reference string
	lines     []trading.Line
	page      evidence.Page

	// confirmed and total are the order that the confirmation page offers.
	confirmed []trading.Line
	total     orderqueue.Money
	// sold are the lines that the "done" page will take out of the cart.
	sold []trading.Line

	// finish is what the page waits for a person to do.
	finish     func() (trading.Placement, error)
	finished   chan struct{}
	outcome    trading.Placement
	failure    error
	pageClosed chan struct{}
}

func (s *Shop) open(ctx context.Context, basket trading.Basket, intent trading.Intent) (*purchase, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.checkAccess(ctx); err != nil {
		return nil, err
	}
	if len(basket.Items) == 0 {
		return nil, fmt.Errorf("%w: the basket is empty", trading.ErrInvalidIntent)
	}
	p := &purchase{shop: s, intent: intent, reference: basket.Reference, pageClosed: make(chan struct{})}
	for _, item := range basket.Items {
		line := s.complete(trading.Line{ItemURL: item.ItemURL, VariantID: item.VariantID, Options: item.Options, Quantity: item.Quantity})
		if err := s.product(line.ItemURL).checkLine(line); err != nil {
			return nil, err
		}
		p.lines, p.page = append(p.lines, line), page(line.ItemURL, line.Title)
	}
	s.pages = append(s.pages, p)
	return p, nil
}

func (p *purchase) Lines() []trading.Line { return cloneLines(p.lines) }

func (p *purchase) closed() bool { return !slices.Contains(p.shop.pages, p) }

func (p *purchase) checkAccess(ctx context.Context) error {
	if p.closed() {
		return errPageClosed
	}
	return p.shop.checkAccess(ctx)
}

func (p *purchase) Add(ctx context.Context, index int) error {
	p.shop.mu.Lock()
	defer p.shop.mu.Unlock()
	if err := p.checkAccess(ctx); err != nil {
		return err
	}
	p.shop.recordWrite(OpAdd, p.intent)
	line := p.Lines()[index]
	if err := p.shop.product(line.ItemURL).checkLine(line); err != nil {
		return err
	}
	p.shop.add(line)
	p.page = p.shop.cartPage()
	return nil
}

func (p *purchase) Confirm(ctx context.Context) (trading.Confirmation, error) {
	s := p.shop
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := p.checkAccess(ctx); err != nil {
		return trading.Confirmation{}, err
	}
	if len(s.cart) == 0 {
		return trading.Confirmation{}, fmt.Errorf("%w: the cart is empty, so there is no total", trading.ErrNotUnderstood)
	}
	for _, name := range slices.Sorted(maps.Keys(p.intent.Checkout)) {
		value, allowed := p.intent.Checkout[name], s.cfg.Checkout[name]
		if len(allowed) > 0 && !slices.Contains(allowed, value) {
			return trading.Confirmation{}, fmt.Errorf("%w: the shop rejects %q as the %s", trading.ErrMismatch, value, name)
		}
	}
	p.confirmed = cloneLines(s.cart)
	if s.quirks.ExtraItem != "" {
		p.confirmed = append(p.confirmed, s.complete(trading.Line{ItemURL: s.quirks.ExtraItem}))
	}
	p.total = s.total(p.confirmed)
	switch {
	case s.draft == nil && s.quirks.Drafts:
		s.makeDraft(p.confirmed)
	case s.draft != nil && !s.quirks.StaleDrafts:
		s.draft.setLines(p.confirmed, p.total)
	}
	p.page = page(shopURL+"/confirm", "Total: "+formatAmount(p.total))
	if s.quirks.NoConfirmationLines {
		return trading.Confirmation{Total: p.total}, nil
	}
	return trading.Confirmation{Total: p.total, Lines: cloneLines(p.confirmed)}, nil
}

func formatAmount(amount orderqueue.Money) string {
	if amount.Yen() != nil {
		return fmt.Sprint(amount.Minor, " yen")
	}
	return amount.String()
}

func (p *purchase) Check(ctx context.Context, confirmed trading.Confirmation) error {
	p.shop.mu.Lock()
	defer p.shop.mu.Unlock()
	if err := p.checkAccess(ctx); err != nil {
		return err
	}
	return p.checkTotal(confirmed.Total)
}

func (p *purchase) checkTotal(guarded orderqueue.Money) error {
	total := p.shop.total(p.confirmed)
	switch {
	case p.closed():
		return errPageClosed
	case p.confirmed == nil:
		return errors.New("the confirmation page is not open")
	case total != guarded:
		return fmt.Errorf("%w: the total is now %s", trading.ErrMismatch, formatAmount(total))
	}
	return nil
}

// checkBeforePress makes the checks that come before a press. It calls Press.Allowed last.
func (p *purchase) checkBeforePress(ctx context.Context, press trading.Press) error {
	p.shop.mu.Lock()
	err := p.checkTotal(press.Total)
	p.shop.mu.Unlock()
	if err == nil {
		err = ctx.Err()
	}
	if err == nil && press.Allowed != nil {
		err = press.Allowed() // the worker's code, so not under the shop's lock
	}
	if err != nil {
		return fmt.Errorf("%w: %w", trading.ErrNotPressed, err)
	}
	return nil
}

func (p *purchase) Submit(ctx context.Context, press trading.Press) (trading.Placement, error) {
	if err := p.checkBeforePress(ctx, press); err != nil {
		return trading.Placement{}, err
	}
	p.shop.mu.Lock()
	defer p.shop.mu.Unlock()
	p.shop.recordWrite(OpSubmit, p.intent)
	// The request has been sent, so the caller's context no longer matters.
	if err := p.shop.checkAccess(context.WithoutCancel(ctx)); err != nil {
		return trading.Placement{}, err
	}
	if p.product().Challenge {
		return trading.Placement{}, p.challenge(p.place)
	}
	return p.place()
}

func (p *purchase) Pay(ctx context.Context, number string) error {
	p.shop.mu.Lock()
	defer p.shop.mu.Unlock()
	if err := p.checkAccess(ctx); err != nil {
		return err
	}
	return p.pay(number)
}

func (p *purchase) Snapshot(context.Context) evidence.Page {
	p.shop.mu.Lock()
	defer p.shop.mu.Unlock()
	if !p.closed() {
		p.shop.removeLines(p.sold)
	}
	return p.page
}

func (p *purchase) Close(context.Context) error {
	p.shop.mu.Lock()
	defer p.shop.mu.Unlock()
	p.closePage()
	return nil
}

func (p *purchase) closePage() {
	if i := slices.Index(p.shop.pages, p); i >= 0 {
		p.shop.pages = slices.Delete(p.shop.pages, i, i+1)
		close(p.pageClosed)
	}
}
