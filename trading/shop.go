package trading

import (
	"context"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
)

// Shop is one signed-in account at one shop. It acts and reads; every decision
// is the worker's. Package tradingtest checks an implementation.
//
// The worker makes one call at a time, except that it may read the history or
// an item while a purchase waits in [AttendedPurchase.AwaitPerson]. Every method
// returns soon after its context ends, and starts no write from then on. A page
// that is not understood is [ErrNotUnderstood], never an empty answer.
//
// For a shop with an API, a page is an answer, and its body goes in the HTML of
// an [evidence.Page]. If the shop has no cart, keep one in the Shop's memory:
// Add fills it, and Remove or an order empties it. examples/site in the
// repository does both.
type Shop interface {
	// Terms says what holds for every order. It makes no request.
	Terms() Terms

	// Normalize returns the basket with each item URL in the form that a [Line]
	// has, and with a variant that the URL names moved to VariantID. It makes no
	// request. An item that is not this shop's, a checkout value that the shop
	// does not take, and items that cannot share an order are [ErrInvalidIntent].
	Normalize(basket Basket) (Basket, error)

	// Ready checks, without writing, that the account is signed in and not blocked.
	Ready(ctx context.Context) error

	// Open begins the purchase of a normalized basket. It checks the stock,
	// variant and options of every item, and writes nothing. An item that is sold
	// out is [ErrUnavailable]. The worker calls it before Cart and Remove in every
	// attempt, and closes each purchase before it opens the next.
	Open(ctx context.Context, basket Basket) (Purchase, error)

	// Cart reads the whole cart afresh, with or without an open purchase.
	Cart(ctx context.Context) (Cart, error)

	// Remove takes one line that Cart returned out of the cart.
	Remove(ctx context.Context, line Line) error

	// Orders reads a page of the order history. Pages count from 1, and run from
	// the newest order to the oldest, whichever way the shop lists them. Give every
	// row, drafts and cancelled orders too. A row whose number cannot be read makes
	// the page [ErrNotUnderstood]. Read a page only once it has stopped changing, and
	// believe an empty one only if it stays so for 5 seconds.
	//
	// The worker may read the history between Open and the first Add.
	Orders(ctx context.Context, page int) (OrderPage, error)

	// Order reads one order's own page. One that the shop does not show yet is
	// not an error: Found is false.
	Order(ctx context.Context, number string) (OrderDetail, error)
}

// Terms is what holds for every order at a [Shop].
type Terms struct {
	// Currency is the ISO 4217 code of the shop's totals. Required.
	Currency string
	// Payment is PaymentAtSubmit or PaymentOnDelivery if every order is paid that
	// way. It lets an order that is found after a crash end its task. Otherwise
	// each [Placement] says who pays.
	Payment Payment
	// Tracking is true if an order's own page can have [Order.Shipments]. The worker
	// then opens that page when the history shows the order as shipped.
	Tracking bool
}

// Basket is everything that one order is to hold.
type Basket struct {
	// Items has one item at least.
	Items []BasketItem
	// Checkout has this order's own values for the checkout, by name: an address,
	// a shipping method, a coupon. None may carry over to the next purchase.
	Checkout map[string]string
	// Reference is a short text that belongs to this task alone. A shop may write
	// it into the order's note, and give it back in [Order.Note].
	Reference string

	// intent is the whole intent, with its limit and its way to pay, which a [Site] is given too.
	intent *Intent
}

// BasketItem is one item to buy. Its fields mean the same as in an [Intent].
type BasketItem struct {
	ItemURL string `json:"item_url"`
	// Quantity is 1 by default. A [Shop] is never given less.
	Quantity      int               `json:"quantity,omitzero"`
	VariantID     string            `json:"variant_id,omitzero"`
	Options       map[string]string `json:"options,omitzero"`
	ExpectedTitle string            `json:"expected_title,omitzero"`
}

// Purchase is one attempt to buy a basket. The worker calls Add for each line,
// then Confirm, Check and Submit. No method repeats a write.
type Purchase interface {
	// Lines are the lines that the cart must hold, one for each item of the basket
	// and in its order. Each is as [Shop.Cart] will show it, with the item's title.
	Lines() []Line

	// Add puts the line with this index in the cart.
	Add(ctx context.Context, index int) error

	// Confirm gives the checkout its values, opens the confirmation page, and reads
	// it once it has stopped changing. A total that cannot be read is an error.
	Confirm(ctx context.Context) (Confirmation, error)

	// Check makes every slow check that must come before the press: that the page
	// still shows this confirmation, the right address and way to pay, and one
	// button that can be pressed. It presses nothing. The worker asks for the
	// permit only afterwards, so a crash during Check leaves no doubt.
	Check(ctx context.Context, confirmed Confirmation) error

	// Submit presses the order button, once, and as soon as it can. It returns nil
	// only if the shop showed that it took the order. Any error is taken for doubt,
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

// Confirmation is what the last page before the order shows.
type Confirmation struct {
	// Total is for the whole order, with shipping and fees.
	Total orderqueue.Money
	// Lines is nil if the page's lines are not read. Otherwise the worker presses
	// only if they are the basket's. A zero field is one that the page does not show.
	Lines []Line
}

// AttendedPurchase is a [Purchase] whose page a person can see and use.
type AttendedPurchase interface {
	Purchase

	// HandOver takes the place of Submit: it lets a person press the order button,
	// and returns at once. Its errors all wrap [ErrNotPressed].
	HandOver(ctx context.Context, press Press) error

	// AwaitPerson waits, after HandOver or an [ErrChallenge], until the page shows
	// an order. It presses nothing. It returns an error when ctx ends or the
	// person has closed the page.
	AwaitPerson(ctx context.Context) (Placement, error)
}

// Payer is a [Shop] that can pay for an order without the purchase that placed
// it. A worker that was restarted between the order and its payment then goes on
// by itself.
type Payer interface {
	// PayOrder pays once, as [Purchase.Pay] does, and returns the page as it was left.
	PayOrder(ctx context.Context, orderNumber string) (evidence.Page, error)
}

// Catalog is a [Shop] or a [Site] that can describe an item, for the item_detail query.
type Catalog interface {
	Item(ctx context.Context, itemURL string) (Item, error)
}

// Press is the worker's permission to submit.
type Press struct {
	// TotalYen is Total if that is in yen, and otherwise 0.
	TotalYen int64
	// Allowed returns an error once the permission has run out. Call it last of all
	// before the press, and on an error do not press: return it together with
	// [ErrNotPressed].
	Allowed func() error
	// Total is the total that passed the guards. A shop that can read the total
	// again does so, and presses only if it is still this.
	Total orderqueue.Money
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
	// PaymentByWorker means that [Purchase.Pay] can pay.
	PaymentByWorker
	// PaymentOnDelivery means that the order is complete and is paid later, on
	// delivery or by invoice. The task succeeds, and the order is not called paid.
	PaymentOnDelivery
)
