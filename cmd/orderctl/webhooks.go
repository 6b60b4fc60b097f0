package main

import (
	"context"
	"strconv"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/webhook"
)

type webhooksCommand struct {
	List   listDeliveriesCommand `cmd:"" default:"withargs" help:"List deliveries. This is the default."`
	Replay replayCommand         `cmd:"" help:"Send one delivery again, or all dead ones."`
}

type listDeliveriesCommand struct {
	Status   webhook.Status `help:"Only pending, delivered or dead ones."`
	Endpoint string         `help:"Only this endpoint's."`
	limitFlag
}

func (c *listDeliveriesCommand) Run(ctx context.Context, a *app) error {
	client, err := webhook.NewClient(a.gateway)
	if err != nil {
		return err
	}
	page, err := collect(a.screen, c.Limit, func(d webhook.Delivery) int64 { return d.ID },
		func(paging orderqueue.Paging) (orderqueue.Page[webhook.Delivery], error) {
			return client.List(ctx, webhook.Filter{Status: c.Status, Endpoint: c.Endpoint, Paging: paging})
		})
	if err != nil {
		return err
	}
	return showPage(a.screen, page, "deliveries", "DELIVERY ENDPOINT EVENT TASK STATUS ATTEMPTS NEXT ERROR", func(d webhook.Delivery) []string {
		return []string{
			strconv.FormatInt(d.ID, 10), d.Endpoint, string(d.Type), d.TaskID, string(d.Status),
			strconv.Itoa(d.Attempts), a.time(d.NextAttemptAt), d.LastError,
		}
	})
}

type replayCommand struct {
	ID       *int64 `arg:"" optional:"" help:"The delivery's number."`
	Dead     bool   `help:"In place of a number: every dead delivery."`
	Endpoint string `help:"With --dead: only this endpoint's."`
}

func (c *replayCommand) Run(ctx context.Context, a *app) error {
	if c.Dead == (c.ID != nil) || c.Endpoint != "" && !c.Dead {
		return usagef("give a delivery's number, or else --dead and perhaps --endpoint")
	}
	client, err := webhook.NewClient(a.gateway)
	if err != nil {
		return err
	}
	if c.ID != nil {
		d, err := client.Replay(ctx, *c.ID)
		if err != nil {
			return err
		}
		return a.show(d, func() { a.printf("Delivery %d is %s.", d.ID, d.Status) })
	}
	n, err := client.ReplayDead(ctx, c.Endpoint)
	if err != nil {
		return err
	}
	return a.show(map[string]int{"replayed": n}, func() { a.printf("Dead deliveries that are pending again: %d.", n) })
}
