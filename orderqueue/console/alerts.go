package console

import (
	"cmp"

	"github.com/orderonce/orderonce/orderqueue"
)

type alertsPage struct {
	listing[orderqueue.Alert]
	All bool
}

func (c *console) showAlerts(v *visit) (err error) {
	page := alertsPage{All: v.query("all") != ""}
	page.listing, err = paged(v, func(p orderqueue.Paging) (orderqueue.Page[orderqueue.Alert], error) {
		return c.queue.Alerts(v.r.Context(), orderqueue.AlertFilter{All: page.All, Paging: p})
	}, func(a orderqueue.Alert) int64 { return a.ID })
	if err != nil {
		return err
	}
	return c.render(v, "alerts", "Alerts", page)
}

func (c *console) acknowledge(v *visit) error {
	id, err := v.number("id")
	if err := cmp.Or(v.requireOperator(), err); err != nil {
		return err
	}
	if _, err := c.queue.Acknowledge(v.r.Context(), id); err != nil {
		return err
	}
	if v.field("from") == "home" {
		v.redirect(link("", nil))
	} else {
		v.redirect(v.here())
	}
	return nil
}
