package main

import (
	"context"
	"time"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/internal/ids"
	"github.com/orderonce/orderonce/internal/settings"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/clientapi"
)

// clientAPIPart serves clients that have no lease or permit, if their site is
// set. It follows the queries.
func clientAPIPart(s *settings.Source) part {
	const siteName = "RAKUTEN_CLIENT_API_SITE"
	site, leaseTTL := s.String(siteName, ""), s.Seconds("RAKUTEN_CLIENT_API_LEASE_SECONDS", 30*time.Minute)
	if site == "" {
		return part{}
	}
	if ids.CheckName("site", site) != nil {
		s.Failf(siteName, "must be a site's name: at most 128 bytes, with no control character, and no space at either end")
	}
	return part{
		prepare: func(_ context.Context, g *gateway) error {
			g.queryConfig.Kinds = append(accountquery.DefaultKinds(), clientapi.KindCollect)
			return nil
		},
		attach: func(ctx context.Context, g *gateway) error {
			server, err := newClientServer(ctx, g, site, leaseTTL)
			if err != nil {
				return err
			}
			handler, err := clientapi.NewHandler(server, clientapi.HandlerConfig{Tokens: g.tokens, Logger: g.log})
			if err != nil {
				return err
			}
			g.mount(clientapi.Prefix, handler)
			g.run(server.Run)
			g.watch(server.Routines)
			return nil
		},
	}
}

// newClientServer gives the clients a queue and a channel of their own on the same
// stores, so that only their leases are long. The gateway's own pair sweeps for both.
func newClientServer(ctx context.Context, g *gateway, site string, leaseTTL time.Duration) (*clientapi.Server, error) {
	queueConfig, queryConfig := g.config.queue, g.queryConfig
	queueConfig.LeaseTTL, queryConfig.LeaseTTL = leaseTTL, leaseTTL
	queue, err := orderqueue.New(g.store, queueConfig)
	if err != nil {
		return nil, err
	}
	queries, err := accountquery.New(g.queryStore, queryConfig)
	if err != nil {
		return nil, err
	}
	return clientapi.New(ctx, g.store.DB(), clientapi.Config{Site: site, Queue: queue, Queries: queries, Now: queryConfig.Now, Logger: g.log})
}
