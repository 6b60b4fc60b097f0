// Package orderhttp puts an [orderqueue.Queue] behind HTTP, and gives a [Client]
// with the Queue's methods and errors, so that a worker runs on either.
//
// The handler answers every request with one JSON envelope, and refuses bad
// input with the field and the cause. It does not limit a caller's rate, and
// speaks TLS only if the listener does.
//
// The client repeats a call only when doing it twice is the same as doing it
// once, or when the first try surely had no effect. An error that is not an
// [orderqueue.Error] means that no answer came: the call may have had its effect.
package orderhttp

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"

	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/access"
)

// Tokens are the bearer tokens that a handler accepts; see [access.Tokens].
type Tokens = access.Tokens

// Config configures a handler.
type Config struct {
	Tokens Tokens
	// Routines, if set, adds the program's other periodic jobs to the queue's
	// own in the health detail.
	Routines func() []orderqueue.Routine
	// Logger gets the detail of each internal error. The default discards.
	Logger *slog.Logger
	// Actor, if set, names the person whom the program's own authentication has
	// signed in. Unless it is empty, that name is recorded in place of the one in
	// the request.
	Actor func(*http.Request) string
}

// NewHandler returns the handler for /api/orders, /api/events, /api/workers,
// /api/alerts, /api/pause, /api/resume, /api/redact and /health. To mount it under
// a prefix, wrap it in [http.StripPrefix]. Like [http.ServeMux], it sets each request's
// Pattern to the route. The program still has to call [orderqueue.Queue.Run].
func NewHandler(queue *orderqueue.Queue, cfg Config) (http.Handler, error) {
	if queue == nil {
		return nil, errors.New("orderhttp: the queue is nil")
	}
	h := handler{queue: queue, routines: cfg.Routines, signedIn: cfg.Actor}
	router, err := httpapi.NewRouter(cfg.Tokens, cfg.Logger, h.routes()...)
	if err != nil {
		return nil, fmt.Errorf("orderhttp: Config.%w", err)
	}
	return router, nil
}

// Serve serves handler on listener, with timeouts that suit long polls, until
// ctx ends. It then ends the polls with an empty answer, gives other requests
// ten seconds to finish, and returns nil. For TLS, pass a listener from
// [crypto/tls.NewListener]. logger may be nil.
//
// A server of the program's own works too: a long poll lifts its write timeout.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, logger *slog.Logger) error {
	return httpapi.Serve(ctx, listener, handler, logger)
}

type handler struct {
	queue    *orderqueue.Queue
	routines func() []orderqueue.Routine
	signedIn func(*http.Request) string
}

// actor returns the name to record for a request that gave the name typed.
func (h handler) actor(r *httpapi.Request, typed string) (string, error) {
	if h.signedIn != nil {
		if name := h.signedIn(r.Request); name != "" {
			return name, nil
		}
	}
	return r.Actor(typed)
}

func (h handler) routes() []httpapi.Route {
	const (
		get, post, put           = http.MethodGet, http.MethodPost, http.MethodPut
		caller, worker, operator = httpapi.Caller, httpapi.Worker, httpapi.Operator
	)
	return []httpapi.Route{
		{Method: post, Path: pathOrders, Admit: caller, Handle: h.submit},
		{Method: get, Path: pathOrders, Admit: caller, Handle: h.list},
		{Method: get, Path: pathOrder, Admit: caller, Handle: h.get},
		{Method: post, Path: pathCancel, Admit: caller, Handle: h.cancel},
		{Method: get, Path: pathEvents, Admit: caller, Handle: h.events},

		{Method: get, Path: pathLease, Admit: worker, Handle: h.lease},
		{Method: post, Path: pathLease, Admit: worker, Handle: h.lease},
		{Method: post, Path: pathRenew, Admit: worker, Handle: h.renew},
		{Method: post, Path: pathPermit, Admit: worker, Handle: h.permit},
		{Method: post, Path: pathReport, Admit: worker, Handle: h.report, Cut: "detail"},
		{Method: post, Path: pathReclaim, Admit: worker | operator, Handle: h.reclaim},
		{Method: put, Path: pathWorker, Admit: worker, Handle: h.register},
		{Method: post, Path: pathSignOff, Admit: worker, Handle: h.signOff},
		{Method: get, Path: pathWorkerTasks, Admit: worker, Handle: h.workerTasks},
		{Method: post, Path: pathAlerts, Admit: worker, Handle: h.raise},

		{Method: post, Path: pathResolve, Admit: operator, Handle: h.resolve},
		{Method: post, Path: pathApprove, Admit: operator, Handle: h.approve},
		{Method: post, Path: pathPause, Admit: operator, Handle: h.pause},
		{Method: post, Path: pathResume, Admit: operator, Handle: h.resume},
		{Method: post, Path: pathRedact, Admit: operator, Handle: h.redact},
		{Method: post, Path: pathAck, Admit: operator, Handle: h.acknowledge},
		{Method: get, Path: pathAlerts, Admit: caller, Handle: h.alerts},
		{Method: get, Path: pathWorkers, Admit: caller, Handle: h.workers},

		{Method: get, Path: pathHealth, Admit: httpapi.Anyone, Handle: h.health},
		{Method: http.MethodHead, Path: pathHealth, Admit: httpapi.Anyone, Handle: h.health},
	}
}
