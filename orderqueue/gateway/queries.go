package gateway

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/accountquery/queryhttp"
	"github.com/orderonce/orderonce/accountquery/querysql"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/clientapi"
)

// ClientAPIConfig configures the API of package clientapi, for clients that have no lease or permit.
type ClientAPIConfig struct {
	// Site is the site whose tasks and queries the clients get.
	Site string
	// LeaseTTL is how long a client has for one of them. The default is 30 minutes.
	LeaseTTL time.Duration
}

// addQueries adds the client API too, which has a kind of query of its own.
func (g *Gateway) addQueries(ctx context.Context) error {
	cfg := g.cfg.Queries
	cfg.MaxWait, cfg.MaxWaiting = cmp.Or(cfg.MaxWait, g.cfg.Queue.MaxWait), cmp.Or(cfg.MaxWaiting, g.cfg.Queue.MaxWaiting)
	cfg.Now, cfg.Logger = g.clock(cfg.Now), cmp.Or(cfg.Logger, g.cfg.Logger)
	if len(cfg.Kinds) == 0 {
		cfg.Kinds = accountquery.DefaultKinds()
	}
	if g.cfg.ClientAPI.Site != "" {
		cfg.Kinds = append(slices.Clip(cfg.Kinds), clientapi.KindCollect)
	}
	store, err := querysql.New(ctx, g.store.DB())
	if err != nil {
		return err
	}
	g.Queries, err = accountquery.New(store, cfg)
	if err != nil {
		return err
	}
	g.redactCopies(store)
	g.runWith(g.Queries.Run, g.Queries.Routines)
	handler, err := queryhttp.NewHandler(g.Queries, queryhttp.Config{Tokens: g.cfg.Tokens, Logger: cfg.Logger})
	g.mount(queryhttp.Prefix, handler)
	if err != nil || g.cfg.ClientAPI.Site == "" {
		return err
	}
	return g.addClientAPI(ctx, store, cfg)
}

// redactCopies has a redaction reach the queries, and the client API's tables even if
// that is no longer served.
func (g *Gateway) redactCopies(queries *querysql.Store) {
	clientapi.RedactWith(g.Queue, g.store.DB())
	g.Queue.OnRedact(func(ctx context.Context, tasks []orderqueue.Task) error {
		var orders []string
		for _, task := range tasks {
			orders = append(orders, task.OrderNumbers()...)
		}
		return queries.ForgetOrders(ctx, orders)
	})
}

// addClientAPI gives the clients a queue and a channel of their own on the same stores,
// so that only their leases are long. The gateway's own pair sweeps for both.
func (g *Gateway) addClientAPI(ctx context.Context, queryStore accountquery.Store, queryConfig accountquery.Config) error {
	queueConfig, leaseTTL := g.cfg.Queue, cmp.Or(g.cfg.ClientAPI.LeaseTTL, 30*time.Minute)
	queueConfig.LeaseTTL, queryConfig.LeaseTTL = leaseTTL, leaseTTL
	queue, err := orderqueue.New(g.store, queueConfig)
	if err != nil {
		return err
	}
	queries, err := accountquery.New(queryStore, queryConfig)
	if err != nil {
		return err
	}
	server, err := clientapi.New(ctx, g.store.DB(),
		clientapi.Config{Site: g.cfg.ClientAPI.Site, Queue: queue, Queries: queries, Now: queryConfig.Now, Logger: g.cfg.Logger})
	if err != nil {
		return err
	}
	g.runWith(server.Run, server.Routines)
	handler, err := clientapi.NewHandler(server, clientapi.HandlerConfig{Tokens: g.cfg.Tokens, Logger: g.cfg.Logger})
	g.mount(clientapi.Prefix, handler)
	return err
}
