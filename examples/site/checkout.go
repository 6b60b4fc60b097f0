package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/trading"
)

// checkout is one attempt to buy. Only Submit changes anything at the supplier.
type checkout struct {
	site *site
	line trading.Line
	page evidence.Page
	// spent is true after a press or Close.
	spent bool
}

func (c *checkout) Line() trading.Line { return c.line }

func (c *checkout) Add(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c.site.cart = append(c.site.cart, c.line)
	return nil
}

func (c *checkout) Confirm(ctx context.Context) (totalYen int64, err error) {
	var quote purchase
	c.page, err = c.site.call(ctx, http.MethodPost, c.site.url+"/quotes", &purchase{SKU: c.line.ID, Quantity: c.line.Quantity}, &quote)
	if err == nil && quote.TotalYen <= 0 {
		err = fmt.Errorf("%w: the quote has no total", trading.ErrNotUnderstood)
	}
	return quote.TotalYen, err
}

func (c *checkout) Submit(ctx context.Context, press trading.Press) (placement trading.Placement, err error) {
	if c.spent {
		return placement, fmt.Errorf("%w: the checkout is over", trading.ErrNotPressed)
	}
	if err := errors.Join(ctx.Err(), press.Allowed()); err != nil {
		return placement, fmt.Errorf("%w: %w", trading.ErrNotPressed, err)
	}

	// The point of no return.
	c.spent, c.site.cart = true, nil
	var placed order
	c.page, err = c.site.call(ctx, http.MethodPost, c.site.url+"/orders", &purchase{c.line.ID, c.line.Quantity, press.TotalYen}, &placed)
	if c.page.Status == http.StatusConflict {
		// Only this answer proves that there is no order. Any other error is doubt.
		return placement, fmt.Errorf("%w: %w", trading.ErrRefused, err)
	}
	if err != nil {
		return placement, err
	}
	return trading.Placement{OrderNumber: placed.Number, Payment: trading.PaymentAtSubmit}, nil
}

func (c *checkout) Pay(context.Context, string) error {
	return errors.New("the supplier charges at the submit")
}

func (c *checkout) Snapshot(context.Context) evidence.Page { return c.page }

func (c *checkout) Close(context.Context) error {
	c.spent = true
	return nil
}
