package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"

	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/internal/settings"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
)

func checkGatewayURL(gateway httpapi.ClientConfig) error {
	err := httpapi.CheckURL(gateway.URL, gateway.AllowPlainHTTP)
	if errors.Is(err, httpapi.ErrPlainHTTP) {
		return fmt.Errorf("%w; use https, or set RAKUTEN_ALLOW_PLAIN_HTTP=true on a private network", err)
	}
	return err
}

// trust returns a transport that trusts the certificates in the file that a
// setting names, or nil if it names none.
func trust(s *settings.Source, setting string) http.RoundTripper {
	path := s.String(setting, "")
	if path == "" {
		return nil
	}
	pem, err := os.ReadFile(path)
	s.Check(setting, err)
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		s.Failf(setting, "%s holds no PEM certificate", path)
	}
	return &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots}}
}

// orders returns a client of the gateway's order queue.
func (a *app) orders() (*orderhttp.Client, error) {
	switch {
	case a.gateway.URL == "":
		return nil, settingsError{errors.New("RAKUTEN_ORDER_GATEWAY_URL is not set, so there is no gateway to work for; " +
			"login, rehearse, status and evidence work without one")}
	case a.gateway.Token == "":
		return nil, settingsError{errors.New("RAKUTEN_WORKER_TOKEN or RAKUTEN_API_TOKEN is required")}
	}
	a.gateway.Logger = a.log
	return orderhttp.NewClient(a.gateway)
}

type reclaimCommand struct {
	ID string `arg:"" help:"The stale task's id."`
}

func (c *reclaimCommand) Run(ctx context.Context, a *app) error {
	orders, err := a.orders()
	if err != nil {
		return err
	}
	// Without a claim, the gateway hands the lease to the serving worker's next poll.
	lease, err := orders.Reclaim(ctx, orderqueue.Claim{TaskID: c.ID, WorkerID: a.worker.WorkerID})
	if err != nil {
		return fmt.Errorf("reclaim %s: %w", c.ID, err)
	}
	fmt.Fprintf(a.out, "Task %s is leased to %s, which takes it up at its next poll and checks the shop first.\n", lease.ID, lease.LeaseOwner)
	fmt.Fprintf(a.out, "If that worker is not serving, start it within %s, or the task is stale again.\n", lease.TTL())
	return nil
}
