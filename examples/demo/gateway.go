package main

import (
	"context"
	"errors"
	"net"
	"net/http"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/accountquery/queryhttp"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/console"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
)

// startGateway serves the order queue, on SQLite, beside account queries and the console.
func (sys *system) startGateway(ctx context.Context) error {
	store, err := ordersql.Open(ctx, filepath.Join(sys.dir, "gateway.db"))
	if err != nil {
		return err
	}
	sys.closers = append(sys.closers, store.Close)
	queue, err := orderqueue.New(store, orderqueue.Config{SettleTime: settleTime})
	if err != nil {
		return err
	}
	queries, err := accountquery.New(accountquery.NewMemoryStore(), accountquery.Config{})
	if err != nil {
		return err
	}
	handler, err := routes(queue, queries, orderhttp.Tokens{API: sys.token})
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	sys.gatewayURL = "http://" + listener.Addr().String()

	// The gateway outlives an interrupt, to take the worker's last reports.
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running errgroup.Group
	running.Go(func() error { return queue.Run(ctx) })
	running.Go(func() error { return queries.Run(ctx) })
	running.Go(func() error { return orderhttp.Serve(ctx, listener, handler, nil) })
	sys.closers = append(sys.closers, func() error {
		cancel()
		return running.Wait()
	})
	return nil
}

func routes(queue *orderqueue.Queue, queries *accountquery.Channel, tokens orderhttp.Tokens) (http.Handler, error) {
	orderAPI, orderErr := orderhttp.NewHandler(queue, orderhttp.Config{Tokens: tokens})
	queryAPI, queryErr := queryhttp.NewHandler(queries, queryhttp.Config{Tokens: tokens})
	pages, pagesErr := console.NewHandler(queue, console.Config{Tokens: tokens, Queries: queries})
	if err := errors.Join(orderErr, queryErr, pagesErr); err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("/", orderAPI)
	mux.Handle(queryhttp.Prefix, queryAPI)
	mux.Handle(queryhttp.Prefix+"/", queryAPI)
	mux.Handle("/console/", http.StripPrefix("/console", pages))
	return mux, nil
}
