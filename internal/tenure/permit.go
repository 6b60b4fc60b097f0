package tenure

import (
	"context"
	"errors"
	"time"

	"github.com/orderonce/orderonce/internal/ids"
)

// Window is how long after first asking for the permit a worker may still press.
const Window = 30 * time.Second

// ErrTooLate means that the Window has passed.
var ErrTooLate = errors.New("more than 30 seconds have passed since the permit was asked for")

// Permit obtains the permit through ask, which it repeats with one request id
// while answers get lost. Any error means: do not press.
//
// The permit is good only while allowed returns nil. Call that last of all
// before the press.
func (t *Tenure) Permit(ctx context.Context, ask func(ctx context.Context, requestID string) error) (allowed func() error, err error) {
	asked, requestID := t.instant(), ids.New("request")
	allowed = func() error {
		if t.age(asked) >= Window {
			return ErrTooLate
		}
		return t.Live()
	}

	ctx, cancel := context.WithTimeoutCause(ctx, Window, ErrTooLate)
	defer cancel()
	err = t.retry(ctx, func(ctx context.Context) error {
		// A third of the window each, so that a lost answer can be asked for again.
		ctx, cancel := context.WithTimeout(ctx, Window/3)
		defer cancel()
		return ask(ctx, requestID)
	})
	if err == nil {
		err = allowed()
	}
	if err != nil {
		return nil, err
	}
	return allowed, nil
}
