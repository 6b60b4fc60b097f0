package orderhttp

import (
	"context"
	"crypto/tls"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/orderonce/orderonce/internal/periodic"
	"github.com/orderonce/orderonce/orderqueue"
)

// Certificate is a server's TLS certificate that is reloaded from its files, so that a
// renewal needs no restart. Call [Certificate.Run] for as long as it serves.
type Certificate struct {
	current  atomic.Pointer[tls.Certificate]
	reloader *periodic.Runner
}

// LoadCertificate reads a pair of PEM files. log gets later failures to read them, and may be nil.
func LoadCertificate(certFile, keyFile string, log *slog.Logger) (*Certificate, error) {
	c := new(Certificate)
	load := func(context.Context) error {
		pair, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err == nil {
			c.current.Store(&pair)
		}
		return err
	}
	err := load(context.Background())
	if err == nil {
		c.reloader, err = periodic.New(periodic.Config{Logger: log}, periodic.Job{Name: "tls-reload", Every: time.Minute, Run: load})
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Get is for the field GetCertificate of a tls.Config.
func (c *Certificate) Get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return c.current.Load(), nil
}

// Run reads the files again each minute, until ctx ends. While they do not hold a
// pair, as halfway through a renewal, the last good one serves.
func (c *Certificate) Run(ctx context.Context) error { return c.reloader.Run(ctx) }

// Routines returns the state of the reload job, for Config.Routines.
func (c *Certificate) Routines() []orderqueue.Routine { return c.reloader.Status() }
