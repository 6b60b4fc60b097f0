package trading

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// What a [Shop] or a [Site] can tell the worker. Wrap one with the cause, as in
// fmt.Errorf("%w: size L is sold out", trading.ErrUnavailable). Any other error
// counts as a failure of the site.
var (
	// ErrInvalidIntent means that the intent cannot be bought as it is written.
	ErrInvalidIntent = errors.New("invalid intent")
	// ErrUnavailable means that the item is sold out, withdrawn or not on sale.
	ErrUnavailable = errors.New("item unavailable")
	// ErrSignedOut means that the site asks the account's owner to sign in.
	ErrSignedOut = errors.New("signed out")
	// ErrBlocked means that the site refuses this client.
	ErrBlocked = errors.New("blocked by the site")
	// ErrChallenge means that the page waits for a person: 3-D Secure, a code, a
	// password, a CAPTCHA, or a dialog after the press.
	ErrChallenge = errors.New("challenge for a person")
	// ErrMismatch means that the confirmation page is not for the order that was
	// meant: another address, payment method or total.
	ErrMismatch = errors.New("the order is not the one intended")
	// ErrNotUnderstood means that a page is not what the adapter expects.
	ErrNotUnderstood = errors.New("page not understood")
	// ErrNotImplemented means that the adapter can read but cannot buy.
	ErrNotImplemented = errors.New("checkout not implemented")
	// ErrRefused means that the site clearly said no to a submit or a payment,
	// and that it had no effect.
	ErrRefused = errors.New("refused by the site")
	// ErrNotPressed means that Submit stopped before anything was sent. Wrap the
	// reason beside it.
	ErrNotPressed = errors.New("not pressed")
)

// ThrottledError means that the site answered 429 or 503.
type ThrottledError struct {
	// RetryAfter is the wait that the site asked for, or 0.
	RetryAfter time.Duration
}

// Error gives the wait, if there is one.
func (e *ThrottledError) Error() string {
	if e.RetryAfter > 0 {
		return fmt.Sprintf("throttled by the site for %s", e.RetryAfter)
	}
	return "throttled by the site"
}

func isThrottled(err error) bool {
	_, ok := errors.AsType[*ThrottledError](err)
	return ok
}

// blocksAccount reports whether only a person, or time, will let the worker back in.
func blocksAccount(err error) bool {
	return errors.Is(err, ErrSignedOut) || errors.Is(err, ErrBlocked) || errors.Is(err, ErrChallenge)
}

// stopsAllReads reports whether the next read would fail for the same reason.
func stopsAllReads(err error) bool {
	return isThrottled(err) || blocksAccount(err) || errors.Is(err, errQuota) || errors.Is(err, context.Canceled)
}
