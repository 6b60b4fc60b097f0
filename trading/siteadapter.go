package trading

import (
	"context"
	"fmt"

	"github.com/orderonce/orderonce/orderqueue"
)

// ShopOf returns a [Site] as a [Shop], which takes one item to an order, in yen,
// and no checkout values. It is a [Catalog] if the site is one.
func ShopOf(site Site) Shop {
	if catalog, ok := site.(Catalog); ok {
		return struct {
			siteShop
			Catalog
		}{siteShop{site}, catalog}
	}
	return siteShop{site}
}

type siteShop struct{ Site }

func (s siteShop) Terms() Terms {
	terms := Terms{Currency: "JPY"}
	if site, ok := s.Site.(Prepaid); ok && site.PaysAtSubmit() {
		terms.Payment = PaymentAtSubmit
	}
	return terms
}

func (s siteShop) Normalize(basket Basket) (Basket, error) {
	intent, err := singleIntent(basket)
	if err != nil {
		return Basket{}, err
	}
	intent, err = s.Site.Normalize(intent)
	if err != nil {
		return Basket{}, err
	}
	normal := intent.Basket()
	normal.Reference = basket.Reference
	if basket.intent != nil {
		normal.intent = &intent
	}
	return normal, nil
}

// singleIntent returns the basket in the form that a Site takes.
func singleIntent(basket Basket) (Intent, error) {
	switch {
	case len(basket.Items) != 1:
		return Intent{}, fmt.Errorf("%w: this site takes one item to an order, not %d", ErrInvalidIntent, len(basket.Items))
	case len(basket.Checkout) > 0:
		return Intent{}, fmt.Errorf("%w: this site takes no checkout values", ErrInvalidIntent)
	}
	var intent Intent
	if basket.intent != nil {
		intent = *basket.intent
	}
	intent.Items = nil
	return intent.withItem(basket.Items[0]), nil
}

func (s siteShop) Open(ctx context.Context, basket Basket) (Purchase, error) {
	intent, err := singleIntent(basket)
	if err != nil {
		return nil, err
	}
	checkout, err := s.Site.Open(ctx, intent)
	if err != nil {
		return nil, err
	}
	if attended, ok := checkout.(Attended); ok {
		return attendedSitePurchase{sitePurchase{checkout}, attended}, nil
	}
	return sitePurchase{checkout}, nil
}

type sitePurchase struct{ Checkout }

func (p sitePurchase) Lines() []Line { return []Line{p.Line()} }

func (p sitePurchase) Add(ctx context.Context, _ int) error { return p.Checkout.Add(ctx) }

func (p sitePurchase) Confirm(ctx context.Context) (Confirmation, error) {
	totalYen, err := p.Checkout.Confirm(ctx)
	return Confirmation{Total: orderqueue.Yen(totalYen)}, err
}

// Check has nothing to do: a Site makes its last checks inside Submit.
func (sitePurchase) Check(context.Context, Confirmation) error { return nil }

type attendedSitePurchase struct {
	sitePurchase
	attended Attended
}

func (p attendedSitePurchase) HandOver(ctx context.Context, press Press) error {
	return p.attended.HandOver(ctx, press)
}

func (p attendedSitePurchase) AwaitPerson(ctx context.Context) (Placement, error) {
	return p.attended.AwaitPerson(ctx)
}
