package clientapi

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/internal/jsontext"
	"github.com/orderonce/orderonce/orderqueue/access"
)

// minSubmissionBytes is the least limit on a result or a failure. It is generous,
// since a client does not send again what was refused.
const minSubmissionBytes = 4 << 20

// HandlerConfig configures [NewHandler].
type HandlerConfig struct {
	// Tokens is required. Clients send the worker's.
	Tokens access.Tokens
	// Logger gets the errors whose detail a client is not told. The default discards.
	Logger *slog.Logger
}

type handler struct {
	server        *Server
	log           *slog.Logger
	maxSubmission int
}

// NewHandler returns the four routes. Mount it at [Prefix], with the prefix left on.
func NewHandler(s *Server, cfg HandlerConfig) (http.Handler, error) {
	if s == nil {
		return nil, errors.New("clientapi: the server is nil")
	}
	h := &handler{server: s, log: cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler)), maxSubmission: minSubmissionBytes}
	if s.cfg.Queries != nil {
		h.maxSubmission = max(h.maxSubmission, 2*s.cfg.Queries.MaxResultBytes())
	}
	router, err := httpapi.NewRouter(cfg.Tokens, cfg.Logger,
		h.route(http.MethodPut, registrationPath, CodeRegisterFailed, h.register),
		h.route(http.MethodPost, claimPath, CodeUnavailable, h.claim),
		h.route(http.MethodPost, resultPath, CodeUnavailable, h.submit(false)),
		h.route(http.MethodPost, failurePath, CodeUnavailable, h.submit(true)),
	)
	if err != nil {
		return nil, fmt.Errorf("clientapi: HandlerConfig.%w", err)
	}
	router.Refuse = refuseForRouter
	return router, nil
}

// serveFunc writes a success, or returns an error.
type serveFunc func(w http.ResponseWriter, r *http.Request, clientID string) error

// route serves a call. Any error but a refusal is a temporary failure, with the code failed.
func (h *handler) route(method, path string, failed Code, serve serveFunc) httpapi.Route {
	raw := func(w http.ResponseWriter, r *http.Request) {
		clientID := r.Header.Get(clientIDHeader)
		err := checkClientID(clientID)
		if err == nil {
			err = serve(w, r, clientID)
		}
		if err == nil {
			return
		}
		e, refused := errors.AsType[*Error](err)
		if !refused {
			e = newError(http.StatusServiceUnavailable, failed, "the gateway cannot do this now; send the same request again")
		}
		if r.Context().Err() == nil {
			h.log.WarnContext(r.Context(), "client request not served",
				"request_id", w.Header().Get(requestIDHeader), "route", r.Pattern, "status", e.Status, "error", err)
		}
		writeError(w, e)
	}
	return httpapi.Route{Method: method, Path: path, Admit: httpapi.Worker, Raw: http.HandlerFunc(raw)}
}

func (h *handler) register(w http.ResponseWriter, r *http.Request, clientID string) error {
	profile, err := readProfile(w, r)
	if err != nil {
		return err
	}
	registration, err := h.server.register(r.Context(), clientID, profile)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, registration)
}

func (h *handler) claim(w http.ResponseWriter, r *http.Request, clientID string) error {
	profile, err := readProfile(w, r)
	if err != nil {
		return err
	}
	task, err := h.server.claim(r.Context(), clientID, cmp.Or(r.Header.Get(requestIDHeader), rand.Text()), profile)
	if err != nil {
		return err
	}
	if task == nil {
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	return writeJSON(w, http.StatusOK, claimAnswer{task})
}

func (h *handler) submit(isFailure bool) serveFunc {
	return func(w http.ResponseWriter, r *http.Request, clientID string) error {
		key := r.Header.Get(keyHeader)
		if err := checkKey(key); err != nil {
			return err
		}
		body, err := readObject(w, r, h.maxSubmission)
		if err != nil {
			return err
		}
		receipt, err := h.server.submit(r.Context(), &submission{
			ClientID: clientID, IdempotencyKey: key, TaskID: storable(r.PathValue("id")), IsFailure: isFailure, Body: string(body),
		})
		if err != nil {
			return err
		}
		return writeJSON(w, http.StatusOK, receipt)
	}
}

// readObject returns the body, with invalid text replaced, if it is a JSON object.
func readObject(w http.ResponseWriter, r *http.Request, limit int) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, int64(limit)))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, newError(http.StatusRequestEntityTooLarge, CodeBodyTooLarge, "body: is larger than %d bytes", limit)
	}
	if err != nil {
		return nil, err
	}
	body = bytes.TrimSpace(jsontext.Scrub(jsontext.TrimBOM(body)))
	if err := json.Unmarshal(body, new(json.RawMessage)); err != nil {
		return nil, invalidBody("body: is not JSON in UTF-8: %v", err)
	}
	if body[0] != '{' {
		return nil, invalidBody("body: must be a JSON object")
	}
	return body, nil
}

func readProfile(w http.ResponseWriter, r *http.Request) (*Profile, error) {
	body, err := readObject(w, r, httpapi.MaxBody)
	if err != nil {
		return nil, err
	}
	var profile Profile
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(body, &profile)); ok {
		return nil, invalidBody("%s: cannot hold a JSON %.40s", wrong.Field, wrong.Value)
	}
	return &profile, profile.check()
}

// refuseForRouter gives the router's own refusals this contract's form. A token of
// another role gets 401, because 403 here means that the client never had the task.
func refuseForRouter(w http.ResponseWriter, _ *http.Request, status int, e *coded.Error) {
	code := CodeUnavailable
	switch e.Code {
	case coded.Unauthorized, coded.Forbidden:
		status, code = http.StatusUnauthorized, CodeUnauthorized
		w.Header().Set("WWW-Authenticate", "Bearer")
	case coded.NotFound:
		code = CodeNoSuchRoute
	}
	writeError(w, newError(status, code, "%s", e.Msg))
}

func writeError(w http.ResponseWriter, e *Error) {
	e.RequestID = w.Header().Get(requestIDHeader)
	if e.Retryable {
		w.Header().Set("Retry-After", "1")
	}
	_ = writeJSON(w, e.Status, errorAnswer{e}) // plain fields always encode
}

func writeJSON[T any](w http.ResponseWriter, status int, answer T) error {
	body, err := json.Marshal(answer)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // a client that has gone cannot be told
	return nil
}
