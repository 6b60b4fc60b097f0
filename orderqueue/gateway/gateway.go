// Package gateway is what the command order-gateway serves, as one handler: the order
// queue, account queries, webhooks, the console, /metrics and /openapi.json, and if
// they are configured, exchange rates, notifications and the client API.
//
// It only connects public packages, and links all of them. A program that wants fewer
// parts, or others, can connect its own in the same way. The caller opens and closes
// the store, and listens.
package gateway

import (
	"context"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
	"github.com/orderonce/orderonce/orderqueue/webhook"
)

// Gateway is an http.Handler. Call [Gateway.Run] for as long as it serves.
type Gateway struct {
	// Queue, Queries and Webhooks are the parts behind the routes, for calls in process.
	Queue    *orderqueue.Queue
	Queries  *accountquery.Channel
	Webhooks *webhook.Dispatcher

	cfg            Config
	store          Store
	handler        http.Handler
	mounts         []mount
	runners        []func(context.Context) error
	routineSources []func() []orderqueue.Routine
}

type mount struct {
	prefix  string
	handler http.Handler
}

// New builds the parts on the store, and creates or upgrades their tables.
func New(ctx context.Context, store Store, cfg Config) (*Gateway, error) {
	g := &Gateway{cfg: cfg, store: store}
	if cfg.Routines != nil {
		g.routineSources = append(g.routineSources, cfg.Routines)
	}
	// Each step may use the parts before it.
	for _, add := range []func(context.Context) error{
		g.addQueue, g.addQueries, g.addWebhooks, g.addConsole, g.addNotifier, g.addMetrics, g.addOrderRoutes,
	} {
		if err := add(ctx); err != nil {
			return nil, err
		}
	}
	return g, nil
}

// Run does the work of all parts in the background, such as sweeping and delivering,
// until ctx ends or one of them fails. It returns once they have all stopped.
func (g *Gateway) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, run := range g.runners {
		group.Go(func() error { return run(ctx) })
	}
	return group.Wait()
}

// ServeHTTP serves every route. Mount it under a prefix with http.StripPrefix.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) { g.handler.ServeHTTP(w, r) }

// route does not use http.ServeMux, whose redirects and plain-text errors are not the
// protocol's. What no part takes goes to the last mount, and gets the order routes' 404.
func (g *Gateway) route(w http.ResponseWriter, r *http.Request) {
	for _, m := range g.mounts {
		if rest, ok := strings.CutPrefix(r.URL.EscapedPath(), m.prefix); m.prefix == "" || ok && (rest == "" || rest[0] == '/') {
			m.handler.ServeHTTP(w, r)
			return
		}
	}
}

func (g *Gateway) addOrderRoutes(context.Context) error {
	description, err := orderhttp.NewOpenAPIHandler()
	if err != nil {
		return err
	}
	g.mount("/openapi.json", description)
	orders, err := orderhttp.NewHandler(g.Queue, orderhttp.Config{Tokens: g.cfg.Tokens, Routines: g.routines, Logger: g.cfg.Logger})
	g.mount("", orders)
	return err
}

// mount gives handler the path prefix and all below it, with the prefix left on.
func (g *Gateway) mount(prefix string, handler http.Handler) {
	g.mounts = append(g.mounts, mount{prefix, handler})
}

// runWith adds a part's work to Run, and its periodic jobs to the health.
func (g *Gateway) runWith(work func(context.Context) error, routines func() []orderqueue.Routine) {
	g.runners, g.routineSources = append(g.runners, work), append(g.routineSources, routines)
}

// routines are the periodic jobs beside the queue's own.
func (g *Gateway) routines() (all []orderqueue.Routine) {
	for _, routines := range g.routineSources {
		all = append(all, routines()...)
	}
	return all
}

// clock is a part's own, or else the one of a store that several gateways share.
func (g *Gateway) clock(own func() time.Time) func() time.Time {
	if shared, ok := g.store.(orderqueue.Shared); ok && own == nil {
		return shared.Now
	}
	return own
}
