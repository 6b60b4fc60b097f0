package tradingtest

import (
	"context"
	"slices"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/trading"
)

// Site wraps any site in the process's faults. The result is a
// [trading.Catalog], and its checkouts are [trading.Attended], if the site's are.
func (p *Process) Site(site trading.Site) trading.Site {
	if catalog, ok := site.(trading.Catalog); ok {
		return faultyCatalog{faultySite{site, p}, catalog}
	}
	return faultySite{site, p}
}

type faultySite struct {
	trading.Site
	p *Process
}

func (s faultySite) PaysAtSubmit() bool {
	prepaid, ok := s.Site.(trading.Prepaid)
	return ok && prepaid.PaysAtSubmit()
}

func (s faultySite) Ready(ctx context.Context) error {
	return passErr(ctx, s.p, Call{Op: OpReady}, s.Site.Ready)
}

func (s faultySite) Open(ctx context.Context, intent trading.Intent) (trading.Checkout, error) {
	// Open writes nothing, so all its faults can strike first. That way no page
	// is left open whose answer the caller never got.
	err := passErr(ctx, s.p, Call{Op: OpOpen}, context.Context.Err)
	if err != nil {
		return nil, err
	}
	inner, err := s.Site.Open(ctx, intent)
	if err != nil {
		return nil, err
	}
	c := &faultyCheckout{inner, s.p}
	s.p.mu.Lock()
	s.p.checkouts = append(s.p.checkouts, c)
	s.p.mu.Unlock()
	if s.p.Crashed() {
		s.p.Crash() // it crashed while the page opened
		return nil, ErrCrashed
	}
	if attended, ok := inner.(trading.Attended); ok {
		return faultyAttended{c, attended}, nil
	}
	return c, nil
}

func (s faultySite) Cart(ctx context.Context) (trading.Cart, error) {
	return pass(ctx, s.p, Call{Op: OpCart}, s.Site.Cart)
}

func (s faultySite) Remove(ctx context.Context, line trading.Line) error {
	return passErr(ctx, s.p, Call{Op: OpRemove}, func(ctx context.Context) error { return s.Site.Remove(ctx, line) })
}

func (s faultySite) Orders(ctx context.Context, page int) (trading.OrderPage, error) {
	return pass(ctx, s.p, Call{Op: OpOrders}, func(ctx context.Context) (trading.OrderPage, error) { return s.Site.Orders(ctx, page) })
}

func (s faultySite) Order(ctx context.Context, number string) (trading.OrderDetail, error) {
	return pass(ctx, s.p, Call{Op: OpOrder}, func(ctx context.Context) (trading.OrderDetail, error) { return s.Site.Order(ctx, number) })
}

type faultyCatalog struct {
	faultySite
	catalog trading.Catalog
}

func (s faultyCatalog) Item(ctx context.Context, itemURL string) (trading.Item, error) {
	return pass(ctx, s.p, Call{Op: OpItem}, func(ctx context.Context) (trading.Item, error) { return s.catalog.Item(ctx, itemURL) })
}

type faultyCheckout struct {
	trading.Checkout
	p *Process
}

func (c *faultyCheckout) Add(ctx context.Context) error {
	return passErr(ctx, c.p, Call{Op: OpAdd}, c.Checkout.Add)
}

func (c *faultyCheckout) Confirm(ctx context.Context) (int64, error) {
	return pass(ctx, c.p, Call{Op: OpConfirm}, c.Checkout.Confirm)
}

func (c *faultyCheckout) Submit(ctx context.Context, press trading.Press) (trading.Placement, error) {
	return pass(ctx, c.p, Call{Op: OpSubmit}, func(ctx context.Context) (trading.Placement, error) { return c.Checkout.Submit(ctx, press) })
}

func (c *faultyCheckout) Pay(ctx context.Context, number string) error {
	return passErr(ctx, c.p, Call{Op: OpPay}, func(ctx context.Context) error { return c.Checkout.Pay(ctx, number) })
}

func (c *faultyCheckout) Snapshot(ctx context.Context) evidence.Page {
	if c.p.Crashed() {
		return evidence.Page{}
	}
	return c.Checkout.Snapshot(ctx)
}

func (c *faultyCheckout) Close(ctx context.Context) error {
	return passErr(ctx, c.p, Call{Op: OpClose}, func(ctx context.Context) error {
		if err := c.Checkout.Close(ctx); err != nil {
			return err
		}
		c.p.mu.Lock()
		defer c.p.mu.Unlock()
		c.p.checkouts = slices.DeleteFunc(c.p.checkouts, func(open *faultyCheckout) bool { return open == c })
		return nil
	})
}

type faultyAttended struct {
	*faultyCheckout
	attended trading.Attended
}

func (c faultyAttended) HandOver(ctx context.Context, press trading.Press) error {
	return passErr(ctx, c.p, Call{Op: OpHandOver}, func(ctx context.Context) error { return c.attended.HandOver(ctx, press) })
}

func (c faultyAttended) AwaitPerson(ctx context.Context) (trading.Placement, error) {
	return pass(ctx, c.p, Call{Op: OpAwaitPerson}, c.attended.AwaitPerson)
}
