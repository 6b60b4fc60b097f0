package orderqueue

import (
	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/orderqueue/protocol"
)

// Error is a refusal or a failure with a protocol code; see [protocol.Error]. Errors
// match under errors.Is by their code, also after a trip over HTTP.
type Error = protocol.Error

// Code is the number that names a kind of [Error].
type Code = protocol.Code

// The kinds of error, for errors.Is. The first three arise only over HTTP.
var (
	ErrUnauthorized error = coded.New(coded.Unauthorized, "no token, or a wrong one")
	ErrForbidden    error = coded.New(coded.Forbidden, "this token may not use this route")
	ErrInternal     error = coded.New(coded.Internal, "internal error")

	ErrInvalid       error = coded.New(coded.Invalid, "invalid request")
	ErrNotFound      error = coded.New(coded.NotFound, "no such resource")
	ErrTooLarge      error = coded.New(coded.TooLarge, "too large")
	ErrBusy          error = coded.New(coded.Busy, "busy, or the store is unavailable")
	ErrTaskNotFound  error = coded.New(coded.TaskNotFound, "no such task")
	ErrLeaseLost     error = coded.New(coded.LeaseInvalid, "the caller holds no live lease")
	ErrNotAllowed    error = coded.New(coded.NotAllowed, "the task's status does not allow this")
	ErrConflict      error = coded.New(coded.Conflict, "the id is in use with other content")
	ErrPermitRefused error = coded.New(coded.PermitRefused, "permit refused")
	ErrEventsPruned  error = coded.New(coded.EventsPruned, "events after the cursor have been pruned")
)

// Reason is a worker's code for why a task did not succeed.
type Reason int

// The reasons that a report can give.
const (
	ReasonSignedOut      Reason = 5001
	ReasonOverLimit      Reason = 5004
	ReasonInvalidIntent  Reason = 5101
	ReasonUnavailable    Reason = 5102
	ReasonCartMismatch   Reason = 5103
	ReasonChallenge      Reason = 5104 // still open: an order may yet follow
	ReasonOutcomeUnknown Reason = 5105 // may settle by itself, so its alert waits
	ReasonDailyLimit     Reason = 5106
	ReasonRefused        Reason = 5107
	ReasonNotUnderstood  Reason = 5108
	ReasonNotImplemented Reason = 5109
	ReasonTimedOut       Reason = 5110
	ReasonTooLarge       Reason = 5111
)

// String says the reason in a few words.
func (r Reason) String() string {
	switch r {
	case 0:
		return ""
	case ReasonSignedOut:
		return "signed out"
	case ReasonOverLimit:
		return "over the amount limit"
	case ReasonInvalidIntent:
		return "invalid intent"
	case ReasonUnavailable:
		return "item unavailable"
	case ReasonCartMismatch:
		return "cart mismatch"
	case ReasonChallenge:
		return "challenge for a person"
	case ReasonOutcomeUnknown:
		return "outcome unknown"
	case ReasonDailyLimit:
		return "daily limit"
	case ReasonRefused:
		return "site refused or throttled"
	case ReasonNotUnderstood:
		return "page not understood"
	case ReasonNotImplemented:
		return "checkout not implemented"
	case ReasonTimedOut:
		return "timed out"
	case ReasonTooLarge:
		return "result too large"
	}
	return "the worker's own reason"
}
