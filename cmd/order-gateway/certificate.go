package main

import (
	"context"
	"crypto/tls"
	"sync/atomic"
	"time"

	"github.com/orderonce/orderonce/internal/periodic"
)

// certificate follows its files, so that a renewal needs no restart.
type certificate struct {
	certFile, keyFile string
	current           atomic.Pointer[tls.Certificate]
}

// load keeps the last good pair if the files do not hold one.
func (c *certificate) load() error {
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err == nil {
		c.current.Store(&pair)
	}
	return err
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return c.current.Load(), nil
}

// certificatePart reads the files again each minute, if the gateway serves TLS.
func certificatePart() part {
	return part{attach: func(_ context.Context, g *gateway) error {
		c := g.address.certificate
		if c == nil {
			return nil
		}
		reloader, err := periodic.New(periodic.Config{Logger: g.log},
			periodic.Job{Name: "tls-reload", Every: time.Minute, Run: func(context.Context) error { return c.load() }})
		if err != nil {
			return err
		}
		g.run(reloader.Run)
		g.watch(reloader.Status)
		return nil
	}}
}
