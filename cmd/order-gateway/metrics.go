package main

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordermetrics"
)

// metricsPart serves /metrics, and times every request.
func metricsPart() part {
	return part{attach: func(_ context.Context, g *gateway) error {
		routines := func() []orderqueue.Routine { return append(g.queue.Routines(), g.routines()...) }
		metrics, registry := ordermetrics.New(g.queue, ordermetrics.Config{Routines: routines}), prometheus.NewRegistry()
		registry.MustRegister(metrics, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		handler, err := httpapi.NewRouter(g.tokens, g.log, httpapi.Route{
			Method: http.MethodGet, Path: "/metrics", Admit: httpapi.Caller,
			Raw: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		})
		if err != nil {
			return err
		}
		g.mount("/metrics", handler)
		g.middleware = append(g.middleware, metrics.Measure)
		return nil
	}}
}
