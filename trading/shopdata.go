package trading

import (
	"encoding/json"
	"maps"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
)

// Line is one item in a cart or an order. The item is known by its ItemURL, or
// else its SKU, or else its Title. In an order, a zero field is one that the shop
// does not show. In a cart, the variant, options and quantity are compared as they are.
type Line struct {
	// ID is the site's own handle on a cart line, for [Shop.Remove].
	ID        string            `json:"id,omitzero"`
	ItemURL   string            `json:"item_url"`
	ItemID    int64             `json:"item_id,omitzero"`
	Title     string            `json:"item_name"`
	VariantID string            `json:"variant_id,omitzero"`
	Options   map[string]string `json:"options,omitzero"`
	Quantity  int               `json:"quantity,omitzero"`
	// PriceYen is Price if that is in yen, and otherwise 0.
	PriceYen int64 `json:"price_yen,omitzero"`
	// Price is the price of one unit.
	Price orderqueue.Money `json:"price,omitzero"`
	// SKU is the shop's own code for the item.
	SKU string `json:"sku,omitzero"`
}

// Same reports whether both lines have the same item, variant, options and
// quantity, which is what the worker asks of a cart.
func (l Line) Same(other Line) bool {
	return l.ItemURL == other.ItemURL && l.VariantID == other.VariantID && l.Quantity == other.Quantity &&
		maps.Equal(l.Options, other.Options)
}

// Cart is the whole cart, and the page that showed it.
type Cart struct {
	Lines []Line
	Page  evidence.Page
}

// Order is an order as the site shows it. Only Number is required: any other
// field is zero when the shop does not show it, or it cannot be read.
type Order struct {
	Number string `json:"order_number"`
	// PlacedAt is exact to the minute, unless DateOnly is set.
	PlacedAt    time.Time        `json:"order_date,omitzero"`
	ShopID      int64            `json:"shop_id,omitzero"`
	ShopName    string           `json:"shop_name,omitzero"`
	Lines       []Line           `json:"items"`
	State       orderqueue.State `json:"order_state,omitzero"`
	TotalYen    *int64           `json:"total_yen,omitzero"`
	PayDeadline time.Time        `json:"pay_deadline,omitzero"`

	// Total is the whole order's. For yen, the worker fills in TotalYen from it.
	Total orderqueue.Money `json:"total,omitzero"`
	// DateOnly says that the shop shows the day and no time. PlacedAt is then the
	// start of that day in the shop's time zone.
	DateOnly bool `json:"date_only,omitzero"`
	// StateUnsure says that the shop shows states, but that this order's could not
	// be read or is an unknown word. State is then a guess, or empty, and does not
	// prove that the order is live. An order with neither field is live.
	StateUnsure bool `json:"state_unsure,omitzero"`
	// StateLabel is the shop's own word for the state. Where that is unknown, a
	// change of word still shows that a draft may have become an order.
	StateLabel string `json:"state_label,omitzero"`
	// Note is the text that the buyer left with the order. The worker looks in it
	// for a [Basket.Reference].
	Note      string                `json:"note,omitzero"`
	Shipments []orderqueue.Shipment `json:"shipments,omitzero"`
}

// live reports whether the order surely stands.
func (o Order) live() bool { return !o.StateUnsure && (o.State == "" || o.State.Placed()) }

// latest returns the last moment at which the order can have been placed, or zero
// if it has no date.
func (o Order) latest() time.Time {
	if o.DateOnly && !o.PlacedAt.IsZero() {
		return o.PlacedAt.AddDate(0, 0, 1).Add(-time.Nanosecond)
	}
	return o.PlacedAt
}

// before reports whether the order is surely older than t.
func (o Order) before(t time.Time) bool { return !o.PlacedAt.IsZero() && o.latest().Before(t) }

// OrderPage is one page of the order history.
type OrderPage struct {
	Orders []Order
	// Last is true only when the site shows that no older order exists.
	Last bool
	// Raw is the site's own data for the page, if it has any.
	Raw  json.RawMessage
	Page evidence.Page
}

// OrderDetail is one order's own page.
type OrderDetail struct {
	Found bool
	Order Order
	// StageLabel is the site's own word for the order's state.
	StageLabel string
	// Raw is the site's own data for the page, if it has any.
	Raw  json.RawMessage
	Page evidence.Page
}

// Item is an item as its page describes it.
type Item struct {
	URL      string    `json:"item_url"`
	Title    string    `json:"title"`
	Variants []Variant `json:"variants"`
	Options  []Option  `json:"options,omitzero"`
	// Raw is the site's own data for the item, if it has any.
	Raw json.RawMessage `json:"raw,omitzero"`
}

// Variant is one purchasable form of an item.
type Variant struct {
	ID       string `json:"variant_id"`
	Label    string `json:"label,omitzero"`
	PriceYen int64  `json:"price_yen"`
	SoldOut  bool   `json:"sold_out"`
	// Stock is nil when the site does not show it.
	Stock *int `json:"stock,omitzero"`
	// Price is the price of one unit. For yen, the worker fills in PriceYen from it.
	Price orderqueue.Money `json:"price,omitzero"`
}

// Option is a choice that an item asks for beside its variant.
type Option struct {
	Name     string `json:"name"`
	Required bool   `json:"required"`
	// Values is empty for free text.
	Values []string `json:"values,omitzero"`
}
