package clientapi

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// Code names a kind of [Error].
type Code string

// The codes, with the HTTP status of each.
const (
	CodeMissingClientID      Code = "MISSING_CLIENT_ID"       // 400
	CodeInvalidClientID      Code = "INVALID_CLIENT_ID"       // 400
	CodeInvalidKey           Code = "INVALID_IDEMPOTENCY_KEY" // 400, also when there is none
	CodeInvalidBody          Code = "INVALID_BODY"            // 400
	CodeUnauthorized         Code = "UNAUTHORIZED"            // 401
	CodeTaskNotAssigned      Code = "TASK_NOT_ASSIGNED"       // 403: this client never had the task
	CodeTaskNotFound         Code = "TASK_NOT_FOUND"          // 404
	CodeNoSuchRoute          Code = "NO_SUCH_ROUTE"           // 404 or 405
	CodeIdempotencyConflict  Code = "IDEMPOTENCY_CONFLICT"    // 409
	CodeBodyTooLarge         Code = "BODY_TOO_LARGE"          // 413
	CodeInvalidClientProfile Code = "INVALID_CLIENT_PROFILE"  // 422
	CodeInvalidResult        Code = "INVALID_RESULT"          // 422
	CodeRegisterFailed       Code = "CLIENT_REGISTER_FAILED"  // 503
	CodeUnavailable          Code = "UNAVAILABLE"             // 500 or 503
)

// Error is the gateway's refusal or failure.
type Error struct {
	// Status is the HTTP status.
	Status int  `json:"-"`
	Code   Code `json:"code"`
	// Message names the field and the cause, for people.
	Message string `json:"message"`
	// Retryable is true if the same call may succeed later.
	Retryable bool   `json:"retryable"`
	RequestID string `json:"request_id"`
	// Details is a JSON object. This server leaves it empty.
	Details json.RawMessage `json:"details"`
}

// Error returns the message and the code.
func (e *Error) Error() string { return fmt.Sprintf("%s (%s)", e.Message, e.Code) }

type errorAnswer struct {
	Error *Error `json:"error"`
}

func newError(status int, code Code, format string, args ...any) *Error {
	return &Error{
		Status: status, Code: code, Message: fmt.Sprintf(format, args...), Details: json.RawMessage("{}"),
		Retryable: status >= http.StatusInternalServerError,
	}
}

func invalidBody(format string, args ...any) *Error {
	return newError(http.StatusBadRequest, CodeInvalidBody, format, args...)
}

func invalidProfile(format string, args ...any) *Error {
	return newError(http.StatusUnprocessableEntity, CodeInvalidClientProfile, format, args...)
}

func invalidResult(format string, args ...any) *Error {
	return newError(http.StatusUnprocessableEntity, CodeInvalidResult, format, args...)
}

func taskNotFound(taskID string) *Error {
	return newError(http.StatusNotFound, CodeTaskNotFound, "there is no task %.160q", taskID)
}

func notAssigned(clientID, taskID string) *Error {
	return newError(http.StatusForbidden, CodeTaskNotAssigned, "task %s was never handed to client %s", taskID, clientID)
}

func keyConflict() *Error {
	return newError(http.StatusConflict, CodeIdempotencyConflict, "%s: was used for other content", keyHeader)
}
