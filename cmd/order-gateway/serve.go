package main

import (
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/orderonce/orderonce/internal/version"
	"github.com/orderonce/orderonce/orderqueue/gateway"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
)

type serveCommand struct{}

func (serveCommand) Run(in *invocation) (err error) {
	cfg, address := readGateway(in.source, in.config)
	if err := in.checkSettings(); err != nil {
		return err
	}
	store, err := in.database.open(in.ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	g, err := gateway.New(in.ctx, store, cfg)
	if err != nil {
		return err
	}
	listener, url, err := address.listen(in.log)
	if err != nil {
		return err
	}
	in.log.Info("listening", "url", url, "database", in.database.String(), "scope", cfg.Queue.Scope, "version", version.String())

	group, ctx := errgroup.WithContext(in.ctx)
	group.Go(func() error { return g.Run(ctx) })
	group.Go(func() error { return orderhttp.Serve(ctx, listener, g, in.log) })
	if address.certificate != nil {
		group.Go(func() error { return address.certificate.Run(ctx) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	in.log.Info("stopped")
	return nil
}
