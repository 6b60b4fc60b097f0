package main

import (
	"context"
	"log/slog"
	"net/http"
	"strings"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/internal/settings"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
	"github.com/orderonce/orderonce/orderqueue/webhook"
)

// part is one piece of the gateway around the queue. Either step may be nil.
type part struct {
	// prepare runs once the store is open, and may change g.config.queue.
	prepare func(ctx context.Context, g *gateway) error
	// attach runs once the queue exists. It may use the parts listed before it.
	attach func(ctx context.Context, g *gateway) error
}

// readParts lets each part read its settings. Each has its own file.
func readParts(s *settings.Source) []part {
	return []part{
		certificatePart(),
		queriesPart(s),
		clientAPIPart(s),
		webhooksPart(s),
		ratesPart(s),
		consolePart(),
		notifyPart(s),
		metricsPart(),
		openAPIPart(),
	}
}

// gateway is the parts, and what they have added.
type gateway struct {
	config  config
	log     *slog.Logger
	tokens  orderhttp.Tokens
	address address
	parts   []part

	store    store
	queue    *orderqueue.Queue
	queries  *accountquery.Channel
	webhooks *webhook.Dispatcher

	// What the channel is built from. A part's prepare may change the config.
	queryStore  accountquery.Store
	queryConfig accountquery.Config

	orders     http.Handler
	mounts     []mount
	middleware []func(http.Handler) http.Handler
	runners    []func(context.Context) error
	watched    []func() []orderqueue.Routine
}

type mount struct {
	prefix  string
	handler http.Handler
}

// newGateway reads the settings for serving, and opens nothing.
func newGateway(s *settings.Source, cfg config) *gateway {
	return &gateway{config: cfg, log: cfg.log, tokens: readTokens(s), address: readAddress(s), parts: readParts(s)}
}

// assemble builds the queue and the parts on the open store.
func (g *gateway) assemble(ctx context.Context) (err error) {
	for _, p := range g.parts {
		if p.prepare != nil {
			if err := p.prepare(ctx, g); err != nil {
				return err
			}
		}
	}
	if g.queue, err = orderqueue.New(g.store, g.config.queue); err != nil {
		return err
	}
	g.run(g.queue.Run)
	for _, p := range g.parts {
		if p.attach != nil {
			if err := p.attach(ctx, g); err != nil {
				return err
			}
		}
	}
	g.orders, err = orderhttp.NewHandler(g.queue, orderhttp.Config{Tokens: g.tokens, Routines: g.routines, Logger: g.log})
	return err
}

// mount gives handler the path prefix and all below it, with the prefix left on.
func (g *gateway) mount(prefix string, handler http.Handler) {
	g.mounts = append(g.mounts, mount{prefix, handler})
}

// run adds work that lasts as long as the gateway serves. An error stops the gateway.
func (g *gateway) run(work func(context.Context) error) { g.runners = append(g.runners, work) }

// watch adds periodic jobs to the health detail.
func (g *gateway) watch(routines func() []orderqueue.Routine) {
	g.watched = append(g.watched, routines)
}

func (g *gateway) routines() (all []orderqueue.Routine) {
	for _, routines := range g.watched {
		all = append(all, routines()...)
	}
	return all
}

// handler does not use http.ServeMux, whose redirects and plain-text errors
// are not the protocol's. What no part takes goes to the order routes, and
// gets their 404. Middleware finds the route in the request's Pattern afterwards.
func (g *gateway) handler() http.Handler {
	var handler http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, m := range g.mounts {
			if rest, ok := strings.CutPrefix(r.URL.EscapedPath(), m.prefix); ok && (rest == "" || rest[0] == '/') {
				m.handler.ServeHTTP(w, r)
				return
			}
		}
		g.orders.ServeHTTP(w, r)
	})
	for _, wrap := range g.middleware {
		handler = wrap(handler)
	}
	return handler
}
