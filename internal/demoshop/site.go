package demoshop

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/trading"
)

// SiteName is the site that tasks name to buy at the demo shop.
const SiteName = "demo"

// SiteConfig says where a [Site] buys.
type SiteConfig struct {
	// URL is the shop's address, such as "http://127.0.0.1:31110". Required.
	URL string
	// Account is the one to sign in to. The default is [DefaultAccount].
	Account string
}

// Site is one account at a demo shop, over plain HTTP. It knows the shop only by
// its pages, as any other [trading.Shop] would, and it signs in by itself.
type Site struct{ *session }

// Shop returns the Site as a [trading.Shop], which takes any order.
func (s *Site) Shop() trading.Shop { return siteShop{s} }

// siteShop takes all but Terms, Normalize and Open from the Site as they are.
type siteShop struct{ *Site }

var (
	_ trading.Catalog = siteShop{}
	_ trading.Payer   = siteShop{}
)

// NewSite returns a Site. It makes no request.
func NewSite(cfg SiteConfig) (*Site, error) {
	u, err := url.Parse(cfg.URL)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" || strings.Trim(u.Path, "/") != "" {
		return nil, fmt.Errorf("URL %q is not a shop's address, such as http://127.0.0.1:31110", cfg.URL)
	}
	session, err := newSession(&url.URL{Scheme: u.Scheme, Host: u.Host}, cmp.Or(cfg.Account, DefaultAccount))
	if err != nil {
		return nil, err
	}
	return &Site{session}, nil
}

// Terms says that the shop sells in yen.
func (s siteShop) Terms() trading.Terms { return trading.Terms{Currency: "JPY"} }

// Normalize accepts this shop's /item/{code}/, and moves a ?variant= to VariantID.
// The shop takes no checkout values.
func (s siteShop) Normalize(basket trading.Basket) (_ trading.Basket, err error) {
	if len(basket.Checkout) > 0 {
		return basket, fmt.Errorf("%w: the demo shop takes no checkout values, and got %q", trading.ErrInvalidIntent, slices.Sorted(maps.Keys(basket.Checkout)))
	}
	basket.Items = slices.Clone(basket.Items)
	for i, wanted := range basket.Items {
		basket.Items[i], err = s.normalize(wanted)
		if err != nil {
			return basket, err
		}
	}
	return basket, nil
}

func (s *Site) normalize(wanted trading.BasketItem) (trading.BasketItem, error) {
	u, err := url.Parse(strings.TrimSpace(wanted.ItemURL))
	if err != nil || !s.owns(u) {
		return wanted, fmt.Errorf("%w: item_url %q is not at the demo shop, %s", trading.ErrInvalidIntent, wanted.ItemURL, s.origin)
	}
	segment, isItem := strings.CutPrefix(strings.TrimSuffix(u.EscapedPath(), "/"), "/item/")
	code, err := url.PathUnescape(segment)
	if !isItem || err != nil || strings.Trim(code, ".") == "" || strings.Contains(code, "/") {
		return wanted, fmt.Errorf("%w: item_url %q is not of the form %s/item/CODE/", trading.ErrInvalidIntent, wanted.ItemURL, s.origin)
	}
	if named := u.Query().Get("variant"); named != "" {
		if wanted.VariantID != "" && wanted.VariantID != named {
			return wanted, fmt.Errorf("%w: item_url names variant %q, but variant_id is %q", trading.ErrInvalidIntent, named, wanted.VariantID)
		}
		wanted.VariantID = named
	}
	wanted.ItemURL = s.origin.String() + itemPath(code)
	return wanted, nil
}

// Ready signs in if it must, and checks that the account's page opens.
func (s *Site) Ready(ctx context.Context) error {
	p, err := s.get(ctx, "/account")
	if err != nil {
		return err
	}
	return p.expect("#signed-in")
}

// Item reads an item's page.
func (s *Site) Item(ctx context.Context, itemURL string) (trading.Item, error) {
	wanted, err := s.normalize(trading.BasketItem{ItemURL: itemURL})
	if err != nil {
		return trading.Item{}, err
	}
	p, err := s.get(ctx, wanted.ItemURL)
	if err != nil {
		return trading.Item{}, err
	}
	return p.item()
}

// Open reads each item's page, and checks the basket against them.
func (s siteShop) Open(ctx context.Context, basket trading.Basket) (trading.Purchase, error) {
	p, err := s.open(ctx, basket)
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (s *Site) open(ctx context.Context, basket trading.Basket) (*purchase, error) {
	p := &purchase{session: s.session}
	for _, wanted := range basket.Items {
		itemPage, err := s.get(ctx, wanted.ItemURL)
		if err != nil {
			return nil, err
		}
		line, err := chooseLine(itemPage, wanted)
		if err != nil {
			return nil, err
		}
		p.lines, p.itemPages, p.shown = append(p.lines, line), append(p.itemPages, itemPage), itemPage
	}
	return p, nil
}

func chooseLine(p page, wanted trading.BasketItem) (trading.Line, error) {
	item, err := p.item()
	if err != nil {
		return trading.Line{}, err
	}
	variant, err := chooseVariant(item, wanted.VariantID)
	if err != nil {
		return trading.Line{}, err
	}
	options, err := chooseOptions(item, wanted.Options)
	if err != nil {
		return trading.Line{}, err
	}
	if wanted.Quantity > maxQuantity {
		return trading.Line{}, fmt.Errorf("%w: the shop sells at most %d at a time", trading.ErrUnavailable, maxQuantity)
	}
	return trading.Line{
		ItemURL: item.URL, Title: item.Title, VariantID: variant.ID, Options: options,
		Quantity: wanted.Quantity, PriceYen: variant.PriceYen, Price: variant.Price,
	}, nil
}

func chooseVariant(item trading.Item, id string) (trading.Variant, error) {
	var ids []string
	for _, v := range item.Variants {
		switch {
		case v.ID != id:
			ids = append(ids, v.ID)
		case v.SoldOut:
			return v, fmt.Errorf("%w: %s is sold out", trading.ErrUnavailable, strings.TrimSpace(item.Title+" "+v.Label))
		default:
			return v, nil
		}
	}
	if ids[0] == "" {
		return trading.Variant{}, fmt.Errorf("%w: variant_id is %q, but the item has no variants", trading.ErrInvalidIntent, id)
	}
	return trading.Variant{}, fmt.Errorf("%w: variant_id is %q; choose one of %q", trading.ErrInvalidIntent, id, ids)
}

// chooseOptions returns the options as the cart will show them: without empty ones.
func chooseOptions(item trading.Item, wanted map[string]string) (chosen map[string]string, err error) {
	var names []string
	for _, o := range item.Options {
		names = append(names, o.Name)
		value := wanted[o.Name]
		if value == "" && !o.Required {
			continue
		}
		if value == "" || (len(o.Values) > 0 && !slices.Contains(o.Values, value)) {
			return nil, fmt.Errorf("%w: option %q is %q; choose one of %q", trading.ErrInvalidIntent, o.Name, value, o.Values)
		}
		if chosen == nil {
			chosen = map[string]string{}
		}
		chosen[o.Name] = value
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("%w: the item has no option %q; it has %q", trading.ErrInvalidIntent, name, names)
		}
	}
	return chosen, nil
}

// Cart reads the cart's page.
func (s *Site) Cart(ctx context.Context) (trading.Cart, error) {
	p, err := s.get(ctx, "/cart")
	cart := trading.Cart{Page: p.Page}
	if err != nil {
		return cart, err
	}
	if err := p.expect("#cart .line, #cart-empty"); err != nil {
		return cart, err
	}
	cart.Lines, err = p.lines(p.Find("#cart"))
	return cart, err
}

// Remove presses a cart line's remove button.
func (s *Site) Remove(ctx context.Context, line trading.Line) error {
	p, err := s.post(ctx, "/cart/remove", url.Values{"line": {line.ID}})
	if err != nil {
		return err
	}
	return p.expect("#cart")
}

// Orders reads a page of the history.
func (s *Site) Orders(ctx context.Context, number int) (trading.OrderPage, error) {
	p, err := s.get(ctx, "/orders?page="+strconv.Itoa(number))
	history := trading.OrderPage{Page: p.Page}
	if err != nil {
		return history, err
	}
	if err := p.expect("#history .order, #no-orders"); err != nil {
		return history, err
	}
	history.Last = p.has("#history-end")
	history.Orders, err = p.orders()
	return history, err
}

// Order reads an order's own page.
func (s *Site) Order(ctx context.Context, number string) (trading.OrderDetail, error) {
	if strings.Trim(number, "./") == "" {
		return trading.OrderDetail{}, nil // as a path it would name another page
	}
	p, err := s.get(ctx, "/orders/"+url.PathEscape(number))
	detail := trading.OrderDetail{Page: p.Page}
	if err != nil || p.has("#order-not-found") {
		return detail, err
	}
	orders, err := p.orders()
	if err != nil {
		return detail, err
	}
	if len(orders) != 1 || orders[0].Number != number {
		return detail, p.notUnderstood("it does not show order %q alone", number)
	}
	detail.Found, detail.Order, detail.StageLabel = true, orders[0], p.Find(".state").Text()
	return detail, nil
}

// PayOrder pays for an order that the shop left unpaid.
func (s *Site) PayOrder(ctx context.Context, number string) (evidence.Page, error) {
	p := &purchase{session: s.session, payForm: &form{action: "/orders/" + url.PathEscape(number) + "/pay"}}
	err := p.Pay(ctx, number)
	return p.shown.Page, err
}
