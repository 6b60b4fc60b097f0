package tradingtest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

const itemPrefix = shopURL + "/item/"

// ItemURL returns the address of an item at a [Shop]. Every code is an item.
func ItemURL(code string) string { return itemPrefix + code + "/" }

func itemCode(itemURL string) string {
	return strings.TrimSuffix(strings.TrimPrefix(itemURL, itemPrefix), "/")
}

// Product is how an item behaves. Unless [Shop.Edit] changes it, an item costs
// 1,000 of the currency's smallest unit, ships free, and is paid for at the submit.
//
// An order of several items is paid as its first is. It is refused or challenged,
// or has its number hidden, if any of them says so.
type Product struct {
	Title    string
	PriceYen int64
	// ShippingYen first shows on the confirmation page. Each line pays its own.
	ShippingYen int64
	SoldOut     bool
	// Variants, if there are any, have their own prices, and one must be chosen.
	Variants []trading.Variant
	Options  []trading.Option

	Payment trading.Payment
	// PayWithin gives an unpaid order its deadline.
	PayWithin time.Duration
	// Refuse and RefusePayment make the shop clearly say no.
	Refuse, RefusePayment bool
	// Challenge and ChallengePayment hold the submit, or the payment, until
	// [Shop.PersonFinishes].
	Challenge, ChallengePayment bool
	// HideOrderNumber leaves the number out of the answer to a submit.
	HideOrderNumber bool

	// Price and Shipping are in the shop's currency. Where they are set, PriceYen
	// and ShippingYen are not read.
	Price, Shipping orderqueue.Money
	// Seller names who sells the item. Items of two sellers cannot share an order.
	Seller string
}

// Edit changes an item, also in the middle of a purchase.
func (s *Shop) Edit(itemURL string, change func(*Product)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	product := s.product(itemURL)
	change(&product)
	s.products[itemURL] = product
}

func (s *Shop) product(itemURL string) Product {
	if product, ok := s.products[itemURL]; ok {
		return product
	}
	product := Product{Title: "Item " + itemCode(itemURL), Payment: trading.PaymentAtSubmit}
	product.setPrice(s.money(1000))
	return product
}

// setPrice leaves Price unset for yen, so that a later change to PriceYen counts.
func (p *Product) setPrice(price orderqueue.Money) {
	p.Price, p.PriceYen = price, amount.InYen(price)
	if price.Yen() != nil {
		p.Price = orderqueue.Money{}
	}
}

// amount returns the amount if it is set, and otherwise the value of the older field for yen.
func (s *Shop) amount(amount orderqueue.Money, inYen int64) orderqueue.Money {
	return cmp.Or(amount, s.money(inYen))
}

func (s *Shop) price(line trading.Line) orderqueue.Money {
	product := s.product(line.ItemURL)
	for _, variant := range product.Variants {
		if variant.ID == line.VariantID {
			return s.amount(variant.Price, variant.PriceYen)
		}
	}
	return s.amount(product.Price, product.PriceYen)
}

// total is at today's prices, which may differ from those that the cart shows.
func (s *Shop) total(lines []trading.Line) orderqueue.Money {
	var minor int64
	for _, line := range lines {
		product := s.product(line.ItemURL)
		minor += s.price(line).Minor*int64(line.Quantity) + s.amount(product.Shipping, product.ShippingYen).Minor
	}
	return s.money(minor)
}

// complete fills in what a line leaves out. Its price, if it has one, becomes that
// of an item that was never edited.
func (s *Shop) complete(line trading.Line) trading.Line {
	product := s.product(line.ItemURL)
	line.Title = cmp.Or(line.Title, product.Title)
	line.Quantity = cmp.Or(line.Quantity, 1)
	line.Options = maps.Clone(line.Options)
	line.SKU = cmp.Or(line.SKU, strings.TrimSuffix("SKU-"+itemCode(line.ItemURL)+"-"+line.VariantID, "-"))
	_, edited := s.products[line.ItemURL]
	if given := s.amount(line.Price, line.PriceYen); !edited && given.Minor != 0 {
		product.setPrice(given)
		s.products[line.ItemURL] = product
	}
	line.Price = s.price(line)
	line.PriceYen = amount.InYen(line.Price)
	return line
}

// normalizeItem accepts an [ItemURL], with or without its last slash, and with a
// variant as ?variant=.
func normalizeItem(item trading.BasketItem) (trading.BasketItem, error) {
	address, query, _ := strings.Cut(item.ItemURL, "?")
	code := itemCode(address)
	values, err := url.ParseQuery(query)
	if err != nil || !strings.HasPrefix(address, itemPrefix) || code == "" || strings.Contains(code, "/") {
		return item, fmt.Errorf("%w: item_url %q is not under %s", trading.ErrInvalidIntent, item.ItemURL, itemPrefix)
	}
	if variant := values.Get("variant"); variant != "" {
		if item.VariantID != "" && item.VariantID != variant {
			return item, fmt.Errorf("%w: item_url and variant_id name different variants", trading.ErrInvalidIntent)
		}
		item.VariantID = variant
	}
	item.ItemURL = ItemURL(code)
	return item, nil
}

// checkLine checks a line's stock, variant and options.
func (p Product) checkLine(line trading.Line) error {
	i := slices.IndexFunc(p.Variants, func(v trading.Variant) bool { return v.ID == line.VariantID })
	if i < 0 && (line.VariantID != "" || len(p.Variants) > 0) {
		return fmt.Errorf("%w: %s has no variant %q", trading.ErrInvalidIntent, p.Title, line.VariantID)
	}
	if p.SoldOut || i >= 0 && p.Variants[i].SoldOut {
		return fmt.Errorf("%w: %s is sold out", trading.ErrUnavailable, p.Title)
	}
	unknown := maps.Clone(line.Options)
	for _, option := range p.Options {
		value, given := line.Options[option.Name]
		if !given && option.Required || given && len(option.Values) > 0 && !slices.Contains(option.Values, value) {
			return fmt.Errorf("%w: option %q cannot be %q", trading.ErrInvalidIntent, option.Name, value)
		}
		delete(unknown, option.Name)
	}
	if len(unknown) > 0 {
		return fmt.Errorf("%w: %s has no options %q", trading.ErrInvalidIntent, p.Title, slices.Sorted(maps.Keys(unknown)))
	}
	return nil
}

// Item describes an item.
func (s *Shop) Item(ctx context.Context, itemURL string) (trading.Item, error) {
	wanted, err := normalizeItem(trading.BasketItem{ItemURL: itemURL})
	if err != nil {
		return trading.Item{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.checkAccess(ctx); err != nil {
		return trading.Item{}, err
	}
	product := s.product(wanted.ItemURL)
	item := trading.Item{URL: wanted.ItemURL, Title: product.Title, Variants: slices.Clone(product.Variants), Options: slices.Clone(product.Options)}
	if len(item.Variants) == 0 {
		item.Variants = []trading.Variant{{PriceYen: product.PriceYen, Price: product.Price}}
	}
	for i := range item.Variants {
		item.Variants[i].SoldOut = item.Variants[i].SoldOut || product.SoldOut
	}
	item.Raw, err = json.Marshal(map[string]string{"code": itemCode(wanted.ItemURL)})
	return item, err
}
