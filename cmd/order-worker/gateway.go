package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/orderonce/orderonce/internal/cli"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
)

// orders returns a client of the gateway's order queue.
func (a *app) orders() (*orderhttp.Client, error) {
	switch {
	case a.gateway.URL == "":
		return nil, cli.Usage(errors.New("RAKUTEN_ORDER_GATEWAY_URL is not set, so there is no gateway to work for; " +
			"login, rehearse, status and evidence work without one"))
	case a.gateway.Token == "":
		return nil, cli.Usage(errors.New("RAKUTEN_WORKER_TOKEN or RAKUTEN_API_TOKEN is required"))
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
