package gateway

import (
	"cmp"
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/console"
	"github.com/orderonce/orderonce/orderqueue/fx"
	"github.com/orderonce/orderonce/orderqueue/notify"
	"github.com/orderonce/orderonce/orderqueue/ordermetrics"
	"github.com/orderonce/orderonce/orderqueue/webhook"
)

// addQueue adds the exchange rates too, since the queue and the rates each use the other.
func (g *Gateway) addQueue(ctx context.Context) (err error) {
	queue, rates := &g.cfg.Queue, g.cfg.Rates
	queue.Logger, rates.Logger = cmp.Or(queue.Logger, g.cfg.Logger), cmp.Or(rates.Logger, g.cfg.Logger)
	var book *fx.Book
	if rates.Source != nil {
		book, err = fx.New(ctx, g.store.DB(), rates)
		if err != nil {
			return err
		}
		queue.Quote, queue.CrossRates = book.Quote, book.CrossRates
	}
	g.Queue, err = orderqueue.New(g.store, *queue)
	if err != nil {
		return err
	}
	g.runners = append(g.runners, g.Queue.Run)
	if _, fixed := rates.Source.(fx.Fixed); fixed {
		_ = book.Refresh(ctx, g.Queue) // so that the first submit has them; Run logs any trouble
	}
	if book != nil {
		g.runWith(func(ctx context.Context) error { return book.Run(ctx, g.Queue) }, book.Routines)
	}
	return nil
}

func (g *Gateway) addWebhooks(ctx context.Context) (err error) {
	cfg := g.cfg.Webhooks
	cfg.Now, cfg.Logger = g.clock(cfg.Now), cmp.Or(cfg.Logger, g.cfg.Logger)
	g.Webhooks, err = webhook.New(ctx, g.Queue, g.store.DB(), cfg)
	if err != nil {
		return err
	}
	g.runWith(g.Webhooks.Run, g.Webhooks.Routines)
	handler, err := webhook.NewHandler(g.Webhooks, webhook.HandlerConfig{Tokens: g.cfg.Tokens, Logger: cfg.Logger})
	g.mount(webhook.Prefix, handler)
	return err
}

func (g *Gateway) addConsole(ctx context.Context) (err error) {
	cfg := g.cfg.Console
	cfg.Tokens, cfg.Queries, cfg.Webhooks, cfg.Logger = g.cfg.Tokens, g.Queries, g.Webhooks, cmp.Or(cfg.Logger, g.cfg.Logger)
	cfg.SignOuts, err = console.NewSignOuts(ctx, g.store.DB())
	if err != nil {
		return err
	}
	handler, err := console.NewHandler(g.Queue, cfg)
	g.mount("/console", http.StripPrefix("/console", handler))
	return err
}

func (g *Gateway) addNotifier(ctx context.Context) error {
	cfg := g.cfg.Notify
	if len(cfg.URLs) == 0 {
		return nil
	}
	cfg.Now, cfg.Logger = g.clock(cfg.Now), cmp.Or(cfg.Logger, g.cfg.Logger)
	notifier, err := notify.New(ctx, g.Queue, g.store.DB(), cfg)
	if err != nil {
		return err
	}
	g.runWith(notifier.Run, notifier.Routines)
	return nil
}

// addMetrics serves /metrics, and times every request.
func (g *Gateway) addMetrics(context.Context) error {
	routines := func() []orderqueue.Routine { return append(g.Queue.Routines(), g.routines()...) }
	metrics, registry := ordermetrics.New(g.Queue, ordermetrics.Config{Routines: routines}), prometheus.NewRegistry()
	registry.MustRegister(metrics, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	g.handler = metrics.Measure(http.HandlerFunc(g.route))
	handler, err := ordermetrics.NewHandler(registry, ordermetrics.HandlerConfig{Tokens: g.cfg.Tokens, Logger: g.cfg.Logger})
	g.mount("/metrics", handler)
	return err
}
