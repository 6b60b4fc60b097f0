package trading

import (
	"context"

	"github.com/orderonce/orderonce/evidence"
)

// Site is the older form of [Shop], for one item to an order and for yen. Write
// new code against Shop. Package tradingtest checks an implementation.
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

// Prepaid is a [Site] that knows beforehand whether a submit also pays. It lets
// an order that is found after a crash count as paid when the history does not say.
type Prepaid interface {
	PaysAtSubmit() bool
}
