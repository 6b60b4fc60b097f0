// Package queryhttp puts an [accountquery.Channel] behind HTTP.
//
// The handler serves five routes under /api/account/queries. The [Client] has
// the channel's methods and returns the same errors under errors.Is, so a
// worker or a caller can use either. No route holds a caller until its result is
// ready, since a checkout can keep the account busy for minutes: [Client.Wait] polls.
package queryhttp

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"time"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/orderqueue/access"
)

// Prefix is where the handler's routes are. Mount it at both Prefix and Prefix + "/".
const Prefix = "/api/account/queries"

const (
	leasePath  = Prefix + "/lease"
	queryPath  = Prefix + "/{id}"
	resultPath = Prefix + "/{id}/result"

	defaultWait = 30 * time.Second
)

// Tokens are the bearer tokens that a handler accepts; see [access.Tokens].
// Leases and results are worker routes.
type Tokens = access.Tokens

// Config configures a handler.
type Config struct {
	// Tokens is required.
	Tokens Tokens
	// Logger gets the failures whose detail callers do not see. The default discards.
	Logger *slog.Logger
}

// leaseParams and listParams are the query strings of their routes.
type leaseParams struct {
	WorkerID string              `json:"worker_id"`
	Site     string              `json:"site"`
	Account  string              `json:"account"`
	Kinds    []accountquery.Kind `json:"kind"`
	Wait     *time.Duration      `json:"wait"`
}

type listParams struct {
	Status  accountquery.Status `json:"status"`
	Kind    accountquery.Kind   `json:"kind"`
	Site    string              `json:"site"`
	Account string              `json:"account"`
	Limit   int                 `json:"limit"`
	Offset  int                 `json:"offset"`
}

type ack struct {
	QueryID string              `json:"query_id"`
	Status  accountquery.Status `json:"status"`
}

// NewHandler returns the routes of channel. To mount them under a further
// prefix, use [http.StripPrefix].
func NewHandler(channel *accountquery.Channel, cfg Config) (http.Handler, error) {
	if channel == nil {
		return nil, errors.New("queryhttp: the channel is nil")
	}
	h := handler{channel}
	resultBody := min(channel.MaxResultBytes(), math.MaxInt32/2) + httpapi.MaxBody
	router, err := httpapi.NewRouter(cfg.Tokens, cfg.Logger,
		httpapi.Route{Method: http.MethodPost, Path: Prefix, Admit: httpapi.Caller, Handle: h.submit},
		httpapi.Route{Method: http.MethodGet, Path: Prefix, Admit: httpapi.Caller, Handle: h.list},
		httpapi.Route{Method: http.MethodGet, Path: queryPath, Admit: httpapi.Caller, Handle: h.get},
		httpapi.Route{Method: http.MethodGet, Path: leasePath, Admit: httpapi.Worker, Handle: h.lease},
		httpapi.Route{Method: http.MethodPost, Path: resultPath, Admit: httpapi.Worker, Handle: h.answer, MaxBody: resultBody, Cut: "error_message"},
	)
	if err != nil {
		return nil, fmt.Errorf("queryhttp: Config.%w", err)
	}
	return router, nil
}

type handler struct{ channel *accountquery.Channel }

func (h handler) submit(r *httpapi.Request) (any, error) {
	var body struct {
		accountquery.Request
		ID *string `json:"query_id"`
	}
	err := r.Decode(&body, httpapi.Strict)
	if err == nil {
		body.Request.ID, err = r.SubmittedID("query_id", body.ID)
	}
	if err != nil {
		return nil, err
	}
	return h.channel.Submit(r.Context(), body.Request)
}

func (h handler) list(r *httpapi.Request) (any, error) {
	var params listParams
	if err := r.Decode(&params, httpapi.Lenient); err != nil {
		return nil, err
	}
	page, err := h.channel.List(r.Context(), accountquery.Filter(params))
	rest := struct {
		Total int `json:"total"`
	}{page.Total}
	return httpapi.Stream{Items: httpapi.ItemsOf(page.Items, nil), Rest: func() any { return rest }}, err
}

func (h handler) get(r *httpapi.Request) (any, error) { return h.channel.Get(r.Context(), r.ID) }

func (h handler) lease(r *httpapi.Request) (any, error) {
	p := leaseParams{Wait: new(defaultWait)}
	if err := r.Decode(&p, httpapi.Lenient); err != nil {
		return nil, err
	}
	return httpapi.Poll(r, func(ctx context.Context) (*accountquery.Lease, error) {
		return h.channel.Lease(ctx, accountquery.LeaseRequest{WorkerID: p.WorkerID, Site: p.Site, Account: p.Account, Kinds: p.Kinds, Wait: *p.Wait})
	})
}

func (h handler) answer(r *httpapi.Request) (any, error) {
	var body struct {
		accountquery.Answer
		// Success is a pointer, so that a result without it does not pass for a failure.
		Success *bool `json:"success" validate:"required"`
	}
	if err := r.Decode(&body, httpapi.Lenient); err != nil {
		return nil, err
	}
	body.QueryID, body.Answer.Success = r.ID, *body.Success
	done := ack{QueryID: r.ID, Status: accountquery.StatusFailed}
	if *body.Success {
		done.Status = accountquery.StatusSucceeded
	}
	return done, h.channel.Answer(r.Context(), body.Answer)
}
