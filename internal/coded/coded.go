// Package coded holds the one error type that crosses the wire. Two errors
// match under errors.Is when their codes do, so a caller cannot tell a queue in
// its own process from one behind HTTP.
package coded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// Code is the number that names a kind of error in the protocol.
type Code int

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

// Error is a refusal or a failure with a protocol code.
type Error struct {
	Code Code
	// Msg names the field and the cause. It is safe to show to the caller.
	Msg string
	// RetryAfter is how long a busy gateway asks the caller to wait.
	RetryAfter time.Duration
	// Cause is the underlying error, if any. It stays in this process.
	Cause error
}

// New returns an error with the code and a formatted message.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Msg: fmt.Sprintf(format, args...)}
}

// Unavailable returns a Busy error for a store that failed with cause.
func Unavailable(cause error) *Error {
	return &Error{Code: Busy, Msg: "the store is unavailable", RetryAfter: time.Second, Cause: cause}
}

// Error returns the message, the code and the cause.
func (e *Error) Error() string {
	if e.Cause != nil {
		return fmt.Sprintf("%s (code %d): %v", e.Msg, e.Code, e.Cause)
	}
	return fmt.Sprintf("%s (code %d)", e.Msg, e.Code)
}

// Is reports whether target is an *Error with the same code.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && other.Code == e.Code
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Cause }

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
