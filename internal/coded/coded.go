// Package coded makes and inspects the one error type that crosses the wire, and
// names its codes.
package coded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/orderonce/orderonce/orderqueue/protocol"
)

// Error is [protocol.Error].
type Error = protocol.Error

// Code is [protocol.Code].
type Code = protocol.Code

// The gateway's codes.
const (
	Unauthorized   Code = 1001
	Invalid        Code = 1002
	Forbidden      Code = 1003
	NotFound       Code = 1004
	TooLarge       Code = 1005
	Busy           Code = 1006
	Internal       Code = 1500
	TaskNotFound   Code = 6001
	LeaseInvalid   Code = 6002
	NotAllowed     Code = 6003
	QueryNotFound  Code = 6005
	QueryLeaseLost Code = 6006
	Conflict       Code = 6007
	PermitRefused  Code = 6008
	EventsPruned   Code = 6009
)

// New returns an error with the code and a formatted message.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Msg: fmt.Sprintf(format, args...)}
}

// Unavailable returns a Busy error for a store that failed with cause.
func Unavailable(cause error) *Error {
	return &Error{Code: Busy, Msg: "the store is unavailable", RetryAfter: time.Second, Cause: cause}
}

// FromStore returns nil for nil, the context's error if it has ended, and else
// a store's error as [Unavailable].
func FromStore(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	return cmp.Or(ctx.Err(), error(Unavailable(err)))
}

// Of returns the code in err's chain, or 0 if there is none.
func Of(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return 0
}

// Transient reports whether the call that returned err may succeed if it is
// repeated: the gateway was busy or failed, or no answer came at all.
func Transient(err error) bool {
	code := Of(err)
	return err != nil && (code == 0 || code == Busy || code == Internal)
}

// RetryAfter returns the wait that err asks for, or 0.
func RetryAfter(err error) time.Duration {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.RetryAfter
	}
	return 0
}
