package tradingtest

import (
	"context"
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/trading"
)

// Normalize accepts an [ItemURL], with or without its last slash, and with a
// variant as ?variant=.
func (s *Shop) Normalize(intent trading.Intent) (trading.Intent, error) {
	address, query, _ := strings.Cut(intent.ItemURL, "?")
	code := itemCode(address)
	values, err := url.ParseQuery(query)
	if err != nil || !strings.HasPrefix(address, itemPrefix) || code == "" || strings.Contains(code, "/") {
		return intent, fmt.Errorf("%w: item_url %q is not under %s", trading.ErrInvalidIntent, intent.ItemURL, itemPrefix)
	}
	if variant := values.Get("variant"); variant != "" {
		if intent.VariantID != "" && intent.VariantID != variant {
			return intent, fmt.Errorf("%w: item_url and variant_id name different variants", trading.ErrInvalidIntent)
		}
		intent.VariantID = variant
	}
	intent.ItemURL = ItemURL(code)
	return intent, nil
}

func itemCode(itemURL string) string {
	return strings.TrimSuffix(strings.TrimPrefix(itemURL, itemPrefix), "/")
}

// Ready fails while the shop is signed out or throttled.
func (s *Shop) Ready(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.admit(ctx)
}

// admit decides whether a request gets through. The caller holds s.mu.
func (s *Shop) admit(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if wait := s.throttledUntil.Sub(s.cfg.Now()); wait > 0 {
		return &trading.ThrottledError{RetryAfter: wait}
	}
	if s.signedOut {
		return trading.ErrSignedOut
	}
	return nil
}

// Open checks stock, variant and options.
func (s *Shop) Open(ctx context.Context, intent trading.Intent) (trading.Checkout, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.admit(ctx); err != nil {
		return nil, err
	}
	if err := s.product(intent.ItemURL).offers(intent); err != nil {
		return nil, err
	}
	line := s.complete(trading.Line{ItemURL: intent.ItemURL, VariantID: intent.VariantID, Options: intent.Options, Quantity: intent.Quantity})
	c := &checkout{shop: s, intent: intent, line: line, page: page(intent.ItemURL, line.Title), left: make(chan struct{})}
	s.pages = append(s.pages, c)
	if s.cfg.Attended {
		return attended{c}, nil
	}
	return c, nil
}

func (p Product) offers(intent trading.Intent) error {
	i := slices.IndexFunc(p.Variants, func(v trading.Variant) bool { return v.ID == intent.VariantID })
	if i < 0 && (intent.VariantID != "" || len(p.Variants) > 0) {
		return fmt.Errorf("%w: %s has no variant %q", trading.ErrInvalidIntent, p.Title, intent.VariantID)
	}
	if p.SoldOut || i >= 0 && p.Variants[i].SoldOut {
		return fmt.Errorf("%w: %s is sold out", trading.ErrUnavailable, p.Title)
	}
	unknown := maps.Clone(intent.Options)
	for _, option := range p.Options {
		value, given := intent.Options[option.Name]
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

// Cart reads the cart.
func (s *Shop) Cart(ctx context.Context) (trading.Cart, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.admit(ctx); err != nil {
		return trading.Cart{}, err
	}
	return trading.Cart{Lines: cloneLines(s.cart), Page: s.cartPage()}, nil
}

func (s *Shop) cartPage() evidence.Page {
	text := "Cart"
	for _, line := range s.cart {
		text += ", " + strconv.Itoa(line.Quantity) + " of " + line.Title
	}
	return page(shopURL+"/cart", text)
}

// Remove takes out the line with that ID.
func (s *Shop) Remove(ctx context.Context, line trading.Line) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.admit(ctx); err != nil {
		return err
	}
	s.wrote(OpRemove, trading.Intent{})
	s.cart = slices.DeleteFunc(s.cart, func(held trading.Line) bool { return held.ID == line.ID })
	return nil
}

// Orders lists the orders that are older than the list's lag.
func (s *Shop) Orders(ctx context.Context, number int) (trading.OrderPage, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.admit(ctx); err != nil {
		return trading.OrderPage{}, err
	}
	if number < 1 || s.historyPages > 0 && number > s.historyPages {
		return trading.OrderPage{}, fmt.Errorf("%w: the history has no page %d", trading.ErrNotUnderstood, number)
	}
	var listed []trading.Order
	for _, sale := range slices.Backward(s.sales) {
		if s.lists(sale) {
			listed = append(listed, s.show(sale))
		}
	}
	from := min(min(number-1, len(listed))*s.cfg.PageSize, len(listed))
	to := min(from+s.cfg.PageSize, len(listed))
	text := "Orders"
	for _, order := range listed[from:to] {
		text += ", " + order.Number
	}
	return trading.OrderPage{
		Orders: listed[from:to], Last: to == len(listed),
		Page: page(shopURL+"/orders?page="+strconv.Itoa(number), text),
	}, nil
}

// Order finds an order once the history lists it.
func (s *Shop) Order(ctx context.Context, number string) (trading.OrderDetail, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.admit(ctx); err != nil {
		return trading.OrderDetail{}, err
	}
	address := shopURL + "/orders/" + url.PathEscape(number)
	sale := s.sale(number)
	if sale == nil || !s.lists(*sale) {
		return trading.OrderDetail{Page: page(address, "No such order")}, nil
	}
	return trading.OrderDetail{
		Found: true, Order: s.show(*sale), StageLabel: string(sale.State),
		Page: page(address, number+" is "+string(sale.State)),
	}, nil
}

func (s *Shop) lists(sale Sale) bool { return !s.cfg.Now().Before(sale.PlacedAt.Add(s.cfg.ListLag)) }

func (s *Shop) show(sale Sale) trading.Order {
	lines := cloneLines(sale.Lines)
	for i := range lines {
		lines[i].ID = ""
		if s.cfg.Terse {
			lines[i] = trading.Line{ItemURL: lines[i].ItemURL, Title: lines[i].Title}
		}
	}
	return trading.Order{
		Number: sale.Number, PlacedAt: sale.PlacedAt, ShopName: "Example shop", Lines: lines,
		State: sale.State, TotalYen: &sale.TotalYen, PayDeadline: sale.PayDeadline,
	}
}

// Item describes an item.
func (s *Shop) Item(ctx context.Context, itemURL string) (trading.Item, error) {
	intent, err := s.Normalize(trading.Intent{ItemURL: itemURL})
	if err != nil {
		return trading.Item{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.admit(ctx); err != nil {
		return trading.Item{}, err
	}
	product := s.product(intent.ItemURL)
	item := trading.Item{URL: intent.ItemURL, Title: product.Title, Variants: slices.Clone(product.Variants), Options: slices.Clone(product.Options)}
	if len(item.Variants) == 0 {
		item.Variants = []trading.Variant{{PriceYen: product.PriceYen}}
	}
	for i := range item.Variants {
		item.Variants[i].SoldOut = item.Variants[i].SoldOut || product.SoldOut
	}
	item.Raw, err = json.Marshal(map[string]string{"code": itemCode(intent.ItemURL)})
	return item, err
}

func page(address, text string) evidence.Page {
	return evidence.Page{URL: address, Method: http.MethodGet, Status: http.StatusOK, HTML: []byte("<p>" + html.EscapeString(text) + "</p>")}
}
