package main

import (
	"context"
	"math"
	"time"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/accountquery/queryhttp"
	"github.com/orderonce/orderonce/accountquery/querysql"
	"github.com/orderonce/orderonce/internal/settings"
	"github.com/orderonce/orderonce/orderqueue"
)

// queriesPart is the read-only channel to the workers' accounts.
func queriesPart(s *settings.Source) part {
	cfg := accountquery.Config{
		LeaseTTL:       s.Seconds("RAKUTEN_QUERY_LEASE_TTL_SECONDS", 3*time.Minute),
		TTL:            s.Seconds("RAKUTEN_QUERY_TTL_SECONDS", 15*time.Minute),
		MaxAttempts:    s.Int("RAKUTEN_QUERY_MAX_ATTEMPTS", 3, 1, math.MaxInt),
		Retention:      s.Seconds("RAKUTEN_QUERY_RETENTION_SECONDS", 7*24*time.Hour),
		MaxResultBytes: s.Int("RAKUTEN_QUERY_RESULT_MAX_BYTES", 1<<20, 1, 128<<20),
	}
	prepare := func(ctx context.Context, g *gateway) (err error) {
		cfg.MaxWait, cfg.MaxWaiting, cfg.Logger = g.config.queue.MaxWait, g.config.queue.MaxWaiting, g.log
		if shared, ok := g.store.(orderqueue.Shared); ok {
			cfg.Now = shared.Now
		}
		g.queryConfig = cfg
		g.queryStore, err = querysql.New(ctx, g.store.DB())
		return err
	}
	return part{prepare: prepare, attach: func(_ context.Context, g *gateway) (err error) {
		if g.queries, err = accountquery.New(g.queryStore, g.queryConfig); err != nil {
			return err
		}
		handler, err := queryhttp.NewHandler(g.queries, queryhttp.Config{Tokens: g.tokens, Logger: g.log})
		if err != nil {
			return err
		}
		g.mount(queryhttp.Prefix, handler)
		g.run(g.queries.Run)
		g.watch(g.queries.Routines)
		return nil
	}}
}
