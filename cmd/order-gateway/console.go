package main

import (
	"context"
	"net/http"

	"github.com/orderonce/orderonce/orderqueue/console"
)

// consolePart serves the operator's pages. It follows the queries and the webhooks.
func consolePart() part {
	return part{attach: func(ctx context.Context, g *gateway) error {
		signOuts, err := console.NewSignOuts(ctx, g.store.DB())
		if err != nil {
			return err
		}
		handler, err := console.NewHandler(g.queue, console.Config{
			Tokens: g.tokens, Queries: g.queries, Webhooks: g.webhooks, Location: g.config.zone, Logger: g.log, SignOuts: signOuts,
		})
		if err == nil {
			g.mount("/console", http.StripPrefix("/console", handler))
		}
		return err
	}}
}
