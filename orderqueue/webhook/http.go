package webhook

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/access"
)

// Prefix is where the handler's routes are. Mount it at both Prefix and Prefix + "/".
const Prefix = "/api/webhooks/deliveries"

const (
	replayPath     = Prefix + "/{id}/replay"
	replayDeadPath = Prefix + "/replay"
)

// Tokens are the bearer tokens that a handler accepts; see [access.Tokens].
// A replay is an operator route.
type Tokens = access.Tokens

// HandlerConfig configures a handler.
type HandlerConfig struct {
	// Tokens is required.
	Tokens Tokens
	// Logger gets the failures whose detail callers do not see. The default discards.
	Logger *slog.Logger
}

type listParams struct {
	Status   Status `json:"status"`
	Endpoint string `json:"endpoint"`
	Limit    int    `json:"limit"`
	Offset   int    `json:"offset"`
	Before   int64  `json:"before"`
}

type replayDeadParams struct {
	Endpoint string `json:"endpoint,omitzero"`
}

type replayCount struct {
	Replayed int `json:"replayed"`
}

// NewHandler returns the routes that list and replay d's deliveries.
func NewHandler(d *Dispatcher, cfg HandlerConfig) (http.Handler, error) {
	if d == nil {
		return nil, errors.New("webhook: the dispatcher is nil")
	}
	router, err := httpapi.NewRouter(cfg.Tokens, cfg.Logger,
		httpapi.Route{Method: http.MethodGet, Path: Prefix, Admit: httpapi.Caller, Handle: d.serveList},
		httpapi.Route{Method: http.MethodPost, Path: replayPath, Admit: httpapi.Operator, Handle: d.serveReplay},
		httpapi.Route{Method: http.MethodPost, Path: replayDeadPath, Admit: httpapi.Operator, Handle: d.serveReplayDead},
	)
	if err != nil {
		return nil, fmt.Errorf("webhook: HandlerConfig.%w", err)
	}
	return router, nil
}

func (d *Dispatcher) serveList(r *httpapi.Request) (any, error) {
	var p listParams
	if err := r.Decode(&p, httpapi.Lenient); err != nil {
		return nil, err
	}
	paging := orderqueue.Paging{Limit: p.Limit, Offset: p.Offset, Before: p.Before}
	return d.List(r.Context(), Filter{Status: p.Status, Endpoint: p.Endpoint, Paging: paging})
}

func (d *Dispatcher) serveReplay(r *httpapi.Request) (any, error) {
	id, err := strconv.ParseInt(r.ID, 10, 64)
	if err != nil {
		return nil, coded.New(coded.NotFound, "delivery %.128q does not exist: an id is a number", r.ID)
	}
	if err := r.CheckBody(); err != nil {
		return nil, err
	}
	return d.Replay(r.Context(), id)
}

func (d *Dispatcher) serveReplayDead(r *httpapi.Request) (any, error) {
	var p replayDeadParams
	if err := r.Decode(&p, httpapi.Strict); err != nil {
		return nil, err
	}
	replayed, err := d.ReplayDead(r.Context(), p.Endpoint)
	return replayCount{replayed}, err
}

// ClientConfig says where the gateway is; see [access.ClientConfig].
type ClientConfig = access.ClientConfig

// Client lists and replays a gateway's deliveries, with the methods and the
// errors of a [Dispatcher]. It is safe for concurrent use.
type Client struct{ api *httpapi.Client }

// NewClient returns a client. It makes no connection yet.
func NewClient(cfg ClientConfig) (*Client, error) {
	api, err := httpapi.NewClient(cfg)
	if err != nil {
		return nil, fmt.Errorf("webhook: %w", err)
	}
	return &Client{api}, nil
}

// Close drops the idle connections. The client stays usable.
func (c *Client) Close() { c.api.Close() }

// List is [Dispatcher.List].
func (c *Client) List(ctx context.Context, f Filter) (orderqueue.Page[Delivery], error) {
	params := listParams{Status: f.Status, Endpoint: f.Endpoint, Limit: f.Limit, Offset: f.Offset, Before: f.Before}
	var page orderqueue.Page[Delivery]
	err := c.api.Do(ctx, httpapi.Call{Method: http.MethodGet, Path: Prefix, In: params}, &page)
	return page, err
}

// Replay is [Dispatcher.Replay].
func (c *Client) Replay(ctx context.Context, id int64) (Delivery, error) {
	var delivery Delivery
	err := c.api.Do(ctx, httpapi.Call{Method: http.MethodPost, Path: replayPath, ID: strconv.FormatInt(id, 10)}, &delivery)
	return delivery, err
}

// ReplayDead is [Dispatcher.ReplayDead].
func (c *Client) ReplayDead(ctx context.Context, endpoint string) (int, error) {
	var count replayCount
	err := c.api.Do(ctx, httpapi.Call{Method: http.MethodPost, Path: replayDeadPath, In: replayDeadParams{endpoint}}, &count)
	return count.Replayed, err
}
