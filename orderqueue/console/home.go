package console

import (
	"context"

	"github.com/orderonce/orderonce/internal/explain"
	"github.com/orderonce/orderonce/orderqueue"
)

// card is a task with its explanation.
type card struct {
	orderqueue.Task
	explain.Standing
	IsOrder bool
}

func (c *console) cardOf(task orderqueue.Task) card {
	return card{task, explain.Task(&task, c.Location), explain.IsOrder(&task)}
}

// Attempt counts from 1.
func (c card) Attempt() int { return c.Round + 1 }

type homePage struct {
	listing[orderqueue.Task]
	// Healing are the stale tasks that a worker is expected to recover.
	Stuck, Healing, Held []card
	Alerts               []orderqueue.Alert
}

// personStatuses are those of the tasks that the first page lists.
func personStatuses() []orderqueue.Status {
	return []orderqueue.Status{orderqueue.StatusStale, orderqueue.StatusNeedsHuman}
}

// countStuck counts the tasks that need a person now, without those that a worker is
// expected to recover.
func (c *console) countStuck(ctx context.Context, byStatus map[orderqueue.Status]int) (int, error) {
	count := byStatus[orderqueue.StatusHeld] + byStatus[orderqueue.StatusNeedsHuman] + byStatus[orderqueue.StatusStale]
	if byStatus[orderqueue.StatusStale] == 0 {
		return count, nil
	}
	stale, err := c.queue.List(ctx, orderqueue.Filter{Statuses: []orderqueue.Status{orderqueue.StatusStale}})
	for _, task := range stale.Items {
		if task.AwaitsWorker {
			count--
		}
	}
	return count, err
}

func (c *console) showHome(v *visit) (err error) {
	var page homePage
	ctx := v.r.Context()
	page.listing, err = paged(v, func(p orderqueue.Paging) (orderqueue.Page[orderqueue.Task], error) {
		return c.queue.List(ctx, orderqueue.Filter{Statuses: personStatuses(), Paging: p})
	}, taskSeq)
	if err != nil {
		return err
	}
	for _, listed := range page.Items {
		task, err := c.queue.Get(ctx, listed.ID) // only Get says which decisions are open
		if err != nil {
			return err
		}
		card := c.cardOf(task)
		switch {
		case task.AwaitsWorker:
			page.Healing = append(page.Healing, card)
		case card.Next != "":
			page.Stuck = append(page.Stuck, card)
		}
	}

	// List held tasks separately, so that many of them cannot push a task in doubt off the page.
	held, err := c.queue.List(ctx, orderqueue.Filter{Statuses: []orderqueue.Status{orderqueue.StatusHeld}, Paging: orderqueue.Paging{Limit: 10}})
	if err != nil {
		return err
	}
	for _, task := range held.Items {
		page.Held = append(page.Held, c.cardOf(task))
	}

	// Kind by kind, so that a flood of one cannot push a duplicate order off the page.
	for _, kind := range orderqueue.AlertKinds() {
		if explain.OfStuckTask(kind) {
			continue
		}
		alerts, err := c.queue.Alerts(ctx, orderqueue.AlertFilter{Kind: kind, Paging: orderqueue.Paging{Limit: 5}})
		if err != nil {
			return err
		}
		page.Alerts = append(page.Alerts, alerts.Items...)
	}
	return c.render(v, "home", "Needs a person", page)
}
