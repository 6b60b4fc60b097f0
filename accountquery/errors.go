package accountquery

import (
	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/orderqueue/protocol"
)

// Error is a refusal or a failure with a protocol code; see [protocol.Error]. Errors
// match under errors.Is by their code, also after a trip over HTTP.
type Error = protocol.Error

// The kinds of error, for errors.Is. The first three arise only over HTTP.
var (
	ErrUnauthorized error = coded.New(coded.Unauthorized, "no token, or a wrong one")
	ErrForbidden    error = coded.New(coded.Forbidden, "this token may not use this route")
	ErrInternal     error = coded.New(coded.Internal, "internal error")

	ErrInvalid   error = coded.New(coded.Invalid, "invalid request")
	ErrTooLarge  error = coded.New(coded.TooLarge, "too large")
	ErrBusy      error = coded.New(coded.Busy, "busy, or the store is unavailable")
	ErrNotFound  error = coded.New(coded.QueryNotFound, "no such query")
	ErrLeaseLost error = coded.New(coded.QueryLeaseLost, "the caller holds no live lease")
	ErrConflict  error = coded.New(coded.Conflict, "the id is in use with other content")
)

// Reason is a worker's code for why a query failed, such as 5001 for an account
// that is signed out. The numbers are those of orderqueue.Reason.
type Reason int

// ReasonTimedOut is also the channel's own reason, when no worker answered in time.
const ReasonTimedOut Reason = 5110
