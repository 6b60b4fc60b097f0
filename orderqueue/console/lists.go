package console

import (
	"errors"
	"net/url"
	"slices"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/webhook"
)

func taskSeq(t orderqueue.Task) int64 { return t.Seq }

type homePage struct {
	Tasks  []orderqueue.Task
	Older  string
	Alerts []orderqueue.Alert
}

func (c *console) showHome(v *visit) error {
	tasks, err := c.queue.List(v.r.Context(), orderqueue.Filter{
		Statuses: []orderqueue.Status{orderqueue.StatusStale, orderqueue.StatusNeedsHuman}, Paging: v.paging(),
	})
	if err != nil {
		return err
	}
	page := homePage{Tasks: tasks.Items, Older: older(v, tasks, taskSeq)}
	// Kind by kind, so that a flood of one cannot push a duplicate order off the page.
	for _, kind := range orderqueue.AlertKinds() {
		if kind == orderqueue.AlertTaskStale || kind == orderqueue.AlertNeedsHuman {
			continue // their tasks are listed
		}
		alerts, err := c.queue.Alerts(v.r.Context(), orderqueue.AlertFilter{Kind: kind, Paging: orderqueue.Paging{Limit: 5}})
		if err != nil {
			return err
		}
		page.Alerts = append(page.Alerts, alerts.Items...)
	}
	return c.render(v, "home", "Needs a person", page)
}

type tasksPage struct {
	orderqueue.Page[orderqueue.Task]
	Older                 string
	Search, Site, Account string
	Status                orderqueue.Status
	Statuses              []orderqueue.Status
}

func (c *console) showTasks(v *visit) (err error) {
	page := tasksPage{
		Search: v.query("q"), Site: v.query("site"), Account: v.query("account"),
		Status: orderqueue.Status(v.query("status")), Statuses: orderqueue.Statuses(),
	}
	filter := orderqueue.Filter{Site: page.Site, Account: page.Account, Paging: v.paging()}
	if page.Status != "" {
		filter.Statuses = []orderqueue.Status{page.Status}
	}
	if page.Search != "" { // a search looks everywhere
		filter = orderqueue.Filter{SiteOrderID: page.Search}
	}
	if page.Page, err = c.queue.List(v.r.Context(), filter); err != nil {
		return err
	}
	if page.Search != "" {
		task, err := c.queue.Get(v.r.Context(), page.Search)
		switch {
		case errors.Is(err, orderqueue.ErrTaskNotFound), errors.Is(err, orderqueue.ErrInvalid):
		case err != nil:
			return err
		case !slices.ContainsFunc(page.Items, func(t orderqueue.Task) bool { return t.ID == task.ID }):
			page.Items, page.Total = slices.Insert(page.Items, 0, task), page.Total+1
		}
	}
	page.Older = older(v, page.Page, taskSeq)
	return c.render(v, "tasks", "Tasks", page)
}

func (c *console) showWorkers(v *visit) error {
	return c.render(v, "workers", "Workers", nil) // the frame's health has all of it
}

func (c *console) pauseOrResume(v *visit) error {
	if err := v.requireOperator(); err != nil {
		return err
	}
	change := c.queue.Pause
	if v.field("do") == "resume" {
		change = c.queue.Resume
	}
	if err := change(v.r.Context(), v.field("account")); err != nil {
		return err
	}
	v.redirect(v.here())
	return nil
}

type alertsPage struct {
	orderqueue.Page[orderqueue.Alert]
	Older string
	All   bool
}

func (c *console) showAlerts(v *visit) (err error) {
	page := alertsPage{All: v.query("all") != ""}
	if page.Page, err = c.queue.Alerts(v.r.Context(), orderqueue.AlertFilter{All: page.All, Paging: v.paging()}); err != nil {
		return err
	}
	page.Older = older(v, page.Page, func(a orderqueue.Alert) int64 { return a.ID })
	return c.render(v, "alerts", "Alerts", page)
}

func (c *console) acknowledge(v *visit) error {
	id, err := v.number("id")
	if err := errors.Join(v.requireOperator(), err); err != nil {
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

type webhooksPage struct {
	orderqueue.Page[webhook.Delivery]
	Older    string
	Status   webhook.Status
	Statuses []webhook.Status
}

func (c *console) showWebhooks(v *visit) (err error) {
	page := webhooksPage{Status: webhook.StatusDead, Statuses: webhook.Statuses()}
	if status := v.query("status"); status != "" {
		page.Status = webhook.Status(status)
	}
	if page.Page, err = c.Webhooks.List(v.r.Context(), webhook.Filter{Status: page.Status, Paging: v.paging()}); err != nil {
		return err
	}
	page.Older = older(v, page.Page, func(d webhook.Delivery) int64 { return d.ID })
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
