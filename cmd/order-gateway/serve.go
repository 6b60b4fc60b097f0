package main

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/orderonce/orderonce/internal/version"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
)

type serveCommand struct{}

func (serveCommand) Run(in *invocation) (err error) {
	g := newGateway(in.source, in.config)
	if err := in.checkSettings(); err != nil {
		return err
	}
	if g.store, err = g.config.database.open(in.ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, g.store.Close()) }()
	if err := g.assemble(in.ctx); err != nil {
		return err
	}
	return g.serve(in.ctx)
}

func (g *gateway) serve(ctx context.Context) error {
	listener, url, err := g.address.listen(g.log)
	if err != nil {
		return err
	}
	g.log.Info("listening", "url", url, "database", g.config.database.String(), "scope", g.config.queue.Scope, "version", version.String())

	group, ctx := errgroup.WithContext(ctx)
	for _, run := range g.runners {
		group.Go(func() error { return run(ctx) })
	}
	group.Go(func() error { return orderhttp.Serve(ctx, listener, g.handler(), g.log) })
	if err := group.Wait(); err != nil {
		return err
	}
	g.log.Info("stopped")
	return nil
}
