// Package protocol holds the types that orderqueue, accountquery and trading have in
// common. Their Error, Code and Routine are aliases of the types here. It links
// only the standard library.
package protocol

import (
	"fmt"
	"time"
)

// Code is the number that names a kind of error in the protocol. To test for a
// kind, use errors.Is with one of the Err variables of orderqueue or accountquery.
type Code int

// Error is a refusal or a failure with a protocol code. Two errors match under
// errors.Is when their codes do, also after a trip over HTTP.
type Error struct {
	Code Code
	// Msg names the field and the cause. It is safe to show to the caller.
	Msg string
	// RetryAfter is how long a busy gateway asks the caller to wait.
	RetryAfter time.Duration
	// Cause is the underlying error, if any. It stays in this process.
	Cause error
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
