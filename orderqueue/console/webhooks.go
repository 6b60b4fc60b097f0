package console

import (
	"cmp"
	"net/url"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/webhook"
)

type webhooksPage struct {
	listing[webhook.Delivery]
	Status   webhook.Status
	Statuses []webhook.Status
}

func (c *console) showWebhooks(v *visit) (err error) {
	page := webhooksPage{Status: cmp.Or(webhook.Status(v.query("status")), webhook.StatusDead), Statuses: webhook.Statuses()}
	page.listing, err = paged(v, func(p orderqueue.Paging) (orderqueue.Page[webhook.Delivery], error) {
		return c.Webhooks.List(v.r.Context(), webhook.Filter{Status: page.Status, Paging: p})
	}, func(d webhook.Delivery) int64 { return d.ID })
	if err != nil {
		return err
	}
	return c.render(v, "webhooks", "Webhooks", page)
}

func (c *console) replay(v *visit) error {
	if err := v.requireOperator(); err != nil {
		return err
	}
	id, err := v.number("id")
	if v.field("id") == "all" {
		_, err = c.Webhooks.ReplayDead(v.r.Context(), "")
	} else if err == nil {
		_, err = c.Webhooks.Replay(v.r.Context(), id)
	}
	if err == nil {
		v.redirect(link("webhooks", url.Values{"status": {string(webhook.StatusDead)}}))
	}
	return err
}
