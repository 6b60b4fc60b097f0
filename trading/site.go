package trading

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
)

// Site is one signed-in account at one shop. It acts and reads; every decision
// is the worker's. Package tradingtest checks an implementation.
//
// The worker makes one call at a time, except that it may read the history or
// an item while a checkout waits in [Attended.AwaitPerson]. Every method returns
// soon after its context ends, and starts no write from then on. A page that is
// not understood is [ErrNotUnderstood], never an empty answer.
//
// For a shop with an API, a page is an answer, and its body goes in the HTML of
// an [evidence.Page]. If the shop has no cart, keep one in the Site's memory:
// Add fills it, and Remove or an order empties it. examples/site in the
// repository does both.
type Site interface {
	// Normalize returns the intent with its item URL in the form that a [Line]
	// has, and with a variant that the URL names moved to VariantID. It makes no
	// request. An item that is not this site's is [ErrInvalidIntent].
	// Quantity is at least 1, here and in Open.
	Normalize(intent Intent) (Intent, error)

	// Ready checks, without writing, that the account is signed in and not blocked.
	Ready(ctx context.Context) error

	// Open begins a checkout of a normalized intent. It checks stock, variant and
	// options, and writes nothing. An item that is sold out is [ErrUnavailable].
	// The worker calls it before Cart and Remove in every attempt, and closes
	// each checkout before it opens the next.
	Open(ctx context.Context, intent Intent) (Checkout, error)

	// Cart reads the whole cart afresh, with or without an open checkout.
	Cart(ctx context.Context) (Cart, error)

	// Remove takes one line that Cart returned out of the cart.
	Remove(ctx context.Context, line Line) error

	// Orders reads a page of the order history, newest first. Pages count from 1.
	// After a crash the worker knows its order by PlacedAt and by its lines, so
	// give their ItemURL in the form that Normalize gives.
	Orders(ctx context.Context, page int) (OrderPage, error)

	// Order reads one order. One that the site does not show yet is not an error:
	// Found is false.
	Order(ctx context.Context, number string) (OrderDetail, error)
}

// Checkout is one attempt to buy one item. None of its methods repeats a write.
type Checkout interface {
	// Line is the line that the cart must hold: the intent, as [Site.Cart] will
	// show it, with the item's title.
	Line() Line

	// Add puts the line in the cart.
	Add(ctx context.Context) error

	// Confirm opens the confirmation page and returns the total of the whole
	// order. A total that cannot be read is an error.
	Confirm(ctx context.Context) (totalYen int64, err error)

	// Submit presses the order button, once. Any error is taken for doubt,
	// unless it wraps [ErrNotPressed] or [ErrRefused].
	//
	// Nothing beneath it may send the request again. An http.Client does so when
	// it follows a 307 or a 308, and when a reused connection breaks under a GET
	// or a request with an Idempotency-Key header.
	Submit(ctx context.Context, press Press) (Placement, error)

	// Pay pays for the order, once. It is called only after PaymentByWorker.
	Pay(ctx context.Context, orderNumber string) error

	// Snapshot returns the page as the last step left it, also when that step
	// failed. It gives what it can and makes no request to the shop. After
	// Submit the page has at least its URL and HTML, as the order's evidence.
	Snapshot(ctx context.Context) evidence.Page

	// Close leaves the checkout's page, so that nothing can be submitted from it
	// any more. It leaves the cart as it is. An error means that the page may
	// still be open.
	Close(ctx context.Context) error
}

// Attended is a [Checkout] whose page a person can see and use.
type Attended interface {
	Checkout

	// HandOver makes the checks that Submit makes, then lets a person press the
	// order button, and returns at once. Its errors all wrap [ErrNotPressed].
	HandOver(ctx context.Context, press Press) error

	// AwaitPerson waits, after HandOver or an [ErrChallenge], until the page shows
	// an order. It presses nothing. It returns an error when ctx ends or the
	// person has closed the page.
	AwaitPerson(ctx context.Context) (Placement, error)
}

// Catalog is a [Site] that can describe an item, for the item_detail query.
type Catalog interface {
	Item(ctx context.Context, itemURL string) (Item, error)
}

// Prepaid is a [Site] that knows beforehand whether a submit also pays. It lets
// an order that is found after a crash count as paid when the history does not say.
type Prepaid interface {
	PaysAtSubmit() bool
}

// Press is the worker's leave to submit.
type Press struct {
	// TotalYen is the total that passed the guards. A site that can read the
	// total again does so, and presses only if it is still this.
	TotalYen int64
	// Allowed returns an error once the leave has run out. Call it last of all
	// before the press, and on an error do not press: return it together with
	// [ErrNotPressed].
	Allowed func() error
}

// Placement is the site's answer to a submit.
type Placement struct {
	// OrderNumber is empty if the page does not show it. The worker then
	// confirms the order from the history, and does not pay.
	OrderNumber string
	Payment     Payment
	PayDeadline time.Time
}

// Payment says who pays for an order that was just placed.
type Payment int

// The ways to pay.
const (
	// PaymentByPerson leaves the order unpaid.
	PaymentByPerson Payment = iota
	// PaymentAtSubmit means that nothing is left to pay.
	PaymentAtSubmit
	// PaymentByWorker means that [Checkout.Pay] can pay.
	PaymentByWorker
)

// Line is one item in a cart or an order. In an order, a zero field is one that
// the site does not show, and matches anything. In a cart it is compared as it is.
type Line struct {
	// ID is the site's own handle on a cart line, for [Site.Remove].
	ID        string            `json:"id,omitzero"`
	ItemURL   string            `json:"item_url"`
	ItemID    int64             `json:"item_id,omitzero"`
	Title     string            `json:"item_name"`
	VariantID string            `json:"variant_id,omitzero"`
	Options   map[string]string `json:"options,omitzero"`
	Quantity  int               `json:"quantity,omitzero"`
	// PriceYen is the price of one unit.
	PriceYen int64 `json:"price_yen,omitzero"`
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

// Order is an order as the site shows it. A zero field is one that it does not show.
type Order struct {
	Number string `json:"order_number"`
	// PlacedAt is required in an [OrderPage], to the minute or better. With a date
	// alone, the worker would look past its own order.
	PlacedAt    time.Time        `json:"order_date,omitzero"`
	ShopID      int64            `json:"shop_id,omitzero"`
	ShopName    string           `json:"shop_name,omitzero"`
	Lines       []Line           `json:"items"`
	State       orderqueue.State `json:"order_state,omitzero"`
	TotalYen    *int64           `json:"total_yen,omitzero"`
	PayDeadline time.Time        `json:"pay_deadline,omitzero"`
}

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
}

// Option is a choice that an item asks for beside its variant.
type Option struct {
	Name     string `json:"name"`
	Required bool   `json:"required"`
	// Values is empty for free text.
	Values []string `json:"values,omitzero"`
}
