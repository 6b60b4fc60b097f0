package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/trading"
)

// purchase is one attempt to buy. Only Submit changes anything at the supplier.
type purchase struct {
	shop   *shop
	basket trading.Basket
	lines  []trading.Line
	page   evidence.Page
	// quote is what Submit may send. It is nil before Confirm, and after a press or Close.
	quote *quote
}

func (p *purchase) Lines() []trading.Line { return slices.Clone(p.lines) }

func (p *purchase) Add(ctx context.Context, index int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	p.shop.cart = append(p.shop.cart, p.lines[index])
	return nil
}

func (p *purchase) Confirm(ctx context.Context) (_ trading.Confirmation, err error) {
	request := quote{DeliverTo: p.basket.Checkout["deliver_to"], Reference: p.basket.Reference}
	for _, line := range p.shop.cart {
		request.Lines = append(request.Lines, orderLine{line.SKU, line.Quantity})
	}
	var answer quote
	p.page, err = p.shop.call(ctx, http.MethodPost, p.shop.url+"/quotes", &request, &answer)
	if err != nil {
		return trading.Confirmation{}, err
	}
	if answer.TotalCents <= 0 {
		return trading.Confirmation{}, fmt.Errorf("%w: the quote has no total", trading.ErrNotUnderstood)
	}
	p.quote = &answer
	return trading.Confirmation{Total: dollars(answer.TotalCents), Lines: p.shop.lines(answer)}, nil
}

// Check needs no request: the supplier itself refuses a quote that no longer holds.
func (p *purchase) Check(_ context.Context, confirmed trading.Confirmation) error {
	if p.quote == nil || dollars(p.quote.TotalCents) != confirmed.Total {
		return fmt.Errorf("%w: there is no quote for %s", trading.ErrMismatch, confirmed.Total)
	}
	return nil
}

func (p *purchase) Submit(ctx context.Context, press trading.Press) (placement trading.Placement, err error) {
	if p.quote == nil {
		return placement, fmt.Errorf("%w: the purchase is over", trading.ErrNotPressed)
	}
	if err := errors.Join(ctx.Err(), press.Allowed()); err != nil {
		return placement, fmt.Errorf("%w: %w", trading.ErrNotPressed, err)
	}

	// The point of no return.
	accepted := p.quote
	p.quote, p.shop.cart = nil, nil
	var placed order
	p.page, err = p.shop.call(ctx, http.MethodPost, p.shop.url+"/orders", accepted, &placed)
	if p.page.Status == http.StatusConflict {
		// Only this answer proves that there is no order. After any other error, the order may exist.
		return placement, fmt.Errorf("%w: %w", trading.ErrRefused, err)
	}
	if err != nil {
		return placement, err
	}
	return trading.Placement{OrderNumber: placed.Number, Payment: trading.PaymentOnDelivery}, nil
}

func (p *purchase) Pay(context.Context, string) error {
	return errors.New("the supplier sends an invoice")
}

func (p *purchase) Snapshot(context.Context) evidence.Page { return p.page }

func (p *purchase) Close(context.Context) error {
	p.quote = nil
	return nil
}
