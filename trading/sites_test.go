package trading_test

import (
	"context"
	"slices"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// stalePages answers every submit with the page of an older order.
type stalePages struct {
	trading.Site
	number string
}

type staleCheckout struct {
	trading.Checkout
	number string
}

func (s stalePages) Open(ctx context.Context, intent trading.Intent) (trading.Checkout, error) {
	checkout, err := s.Site.Open(ctx, intent)
	return staleCheckout{checkout, s.number}, err
}

func (c staleCheckout) Submit(ctx context.Context, press trading.Press) (trading.Placement, error) {
	placement, err := c.Checkout.Submit(ctx, press)
	placement.OrderNumber = c.number
	return placement, err
}

// bareList has a history that shows neither states nor amounts.
type bareList struct{ trading.Site }

func (s bareList) Orders(ctx context.Context, number int) (trading.OrderPage, error) {
	page, err := s.Site.Orders(ctx, number)
	for i := range page.Orders {
		page.Orders[i].State, page.Orders[i].TotalYen = "", nil
	}
	return page, err
}

// reticent never says that an order is paid, and may know that a submit pays.
type reticent struct {
	bareList
	prepaid bool
}

func (s reticent) Order(ctx context.Context, number string) (trading.OrderDetail, error) {
	detail, err := s.Site.Order(ctx, number)
	if detail.Order.State == orderqueue.StatePaid {
		detail.Order.State = orderqueue.StateOrdered
	}
	return detail, err
}

func (s reticent) PaysAtSubmit() bool { return s.prepaid }

// undated has a history without dates.
type undated struct{ trading.Site }

func (s undated) Orders(ctx context.Context, number int) (trading.OrderPage, error) {
	page, err := s.Site.Orders(ctx, number)
	for i := range page.Orders {
		page.Orders[i].PlacedAt = time.Time{}
	}
	return page, err
}

// alteredCart shows each line of the cart changed.
type alteredCart struct {
	trading.Site
	alter func(*trading.Line)
}

func (s alteredCart) Cart(ctx context.Context) (trading.Cart, error) {
	cart, err := s.Site.Cart(ctx)
	for i := range cart.Lines {
		s.alter(&cart.Lines[i])
	}
	return cart, err
}

// wandering has a person end up on the page of an older order.
type wandering struct {
	trading.Site
	number string
}

type wanderingCheckout struct {
	trading.Attended
	number string
}

func (s wandering) Open(ctx context.Context, intent trading.Intent) (trading.Checkout, error) {
	checkout, err := s.Site.Open(ctx, intent)
	if err != nil {
		return nil, err
	}
	return wanderingCheckout{checkout.(trading.Attended), s.number}, nil
}

func (c wanderingCheckout) AwaitPerson(ctx context.Context) (trading.Placement, error) {
	placement, err := c.Attended.AwaitPerson(ctx)
	placement.OrderNumber = c.number
	return placement, err
}

// holdingBack leaves one order out of the history until a given time.
type holdingBack struct {
	trading.Site
	number string
	until  time.Time
}

func (s holdingBack) Orders(ctx context.Context, number int) (trading.OrderPage, error) {
	page, err := s.Site.Orders(ctx, number)
	page.Orders = slices.DeleteFunc(page.Orders, func(o trading.Order) bool { return o.Number == s.number && time.Now().Before(s.until) })
	return page, err
}
