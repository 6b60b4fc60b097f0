// Package httpapi holds the conventions that every JSON route of the gateway
// shares, on both sides of the wire: the envelope, tokens and roles, routing,
// decoding with its limits, long polls, and a client that knows what it may repeat.
//
// It has a codec of its own. encoding/json/v2 (go-json-experiment/json) cannot take
// its place, for three reasons:
//
//   - An answer has every field, with null for "none", but the public types are
//     tagged omitzero for storage. No option of v2 overrides that tag.
//   - One struct is filled from both the body and the query string, and a refusal
//     names the field in fixed words. With v2, the code for both would remain.
//   - Its API is not stable, and a program that imports this module may select a
//     later version of it.
package httpapi

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
)

// envelope is the shape of every JSON answer.
type envelope struct {
	Success bool       `json:"success"`
	Msg     string     `json:"msg"`
	Data    any        `json:"data"`
	Code    coded.Code `json:"code"`
}

// refusal returns what the caller may know of err.
func refusal(err error) *coded.Error {
	if e, ok := errors.AsType[*coded.Error](err); ok {
		return e
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return &coded.Error{Code: coded.Busy, Msg: "the request was interrupted", Cause: err}
	}
	return &coded.Error{Code: coded.Internal, Msg: "internal error; the gateway's log has the detail", Cause: err}
}

// Status returns the HTTP status that goes with an error.
func Status(e *coded.Error) int {
	switch e.Code {
	case coded.Unauthorized:
		return http.StatusUnauthorized
	case coded.Invalid:
		return http.StatusUnprocessableEntity
	case coded.Forbidden:
		return http.StatusForbidden
	case coded.NotFound, coded.TaskNotFound, coded.QueryNotFound:
		return http.StatusNotFound
	case coded.TooLarge:
		return http.StatusRequestEntityTooLarge
	case coded.EventsPruned:
		return http.StatusGone
	case coded.LeaseInvalid, coded.NotAllowed, coded.QueryLeaseLost, coded.Conflict, coded.PermitRefused:
		return http.StatusConflict
	case coded.Busy:
		// 429 promises that nothing was done. After a failure, nobody can.
		if e.Cause == nil {
			return http.StatusTooManyRequests
		}
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}

func (rt *Router) succeed(w http.ResponseWriter, r *http.Request, data any) {
	if list, ok := data.(Stream); ok {
		rt.stream(w, r, list)
		return
	}
	body, err := rt.codec.encode(envelope{Success: true, Msg: "ok", Data: data})
	if err != nil {
		rt.fail(w, r, err)
		return
	}
	send(w, http.StatusOK, body)
}

func (rt *Router) fail(w http.ResponseWriter, r *http.Request, err error) {
	e := refusal(err)
	rt.refuse(w, r, Status(e), e)
}

func (rt *Router) refuse(w http.ResponseWriter, r *http.Request, status int, e *coded.Error) {
	switch e.Code {
	case coded.Busy:
		seconds := max(1, (e.RetryAfter+time.Second-1)/time.Second)
		w.Header().Set("Retry-After", strconv.FormatInt(int64(seconds), 10))
	case coded.Unauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	// The route and not the URL: a caller may have put a token or a claim there.
	about := []any{"request_id", w.Header().Get(requestIDHeader), "route", r.Pattern, "status", status}
	if status >= http.StatusInternalServerError && r.Context().Err() == nil {
		rt.log.ErrorContext(r.Context(), "request failed", append(about, "error", e)...)
	} else {
		rt.log.DebugContext(r.Context(), "request refused", append(about, "code", e.Code)...)
	}
	if rt.Refuse != nil {
		rt.Refuse(w, r, status, e)
		return
	}
	body, _ := rt.codec.encode(envelope{Msg: e.Msg, Code: e.Code}) // plain fields always encode
	send(w, status, body)
}

func send(w http.ResponseWriter, status int, body []byte) {
	body = append(bytes.ToValidUTF8(body, []byte("\uFFFD")), '\n')
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // a caller that has gone cannot be told
}
