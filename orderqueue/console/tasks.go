package console

import (
	"cmp"
	"context"
	"slices"

	"github.com/orderonce/orderonce/orderqueue"
)

type tasksPage struct {
	listing[orderqueue.Task]
	Search, Site, Account string
	Status                orderqueue.Status
	Statuses              []orderqueue.Status
}

func (c *console) showTasks(v *visit) (err error) {
	page := tasksPage{
		Search: v.query("q"), Site: v.query("site"), Account: v.query("account"),
		Status: orderqueue.Status(v.query("status")), Statuses: orderqueue.Statuses(),
	}
	filter := orderqueue.Filter{Site: page.Site, Account: page.Account}
	if page.Status != "" {
		filter.Statuses = []orderqueue.Status{page.Status}
	}
	page.listing, err = paged(v, func(p orderqueue.Paging) (orderqueue.Page[orderqueue.Task], error) {
		filter.Paging = p
		if page.Search == "" {
			return c.queue.List(v.r.Context(), filter)
		}
		found, err := c.search(v.r.Context(), page.Search, filter)
		return orderqueue.Page[orderqueue.Task]{Items: found}, err
	}, taskSeq)
	if err != nil {
		return err
	}
	return c.render(v, "tasks", "Tasks", page)
}

// search finds text as part of an id, or as a whole order number.
func (c *console) search(ctx context.Context, text string, filter orderqueue.Filter) ([]orderqueue.Task, error) {
	found, err := c.queue.SearchByID(ctx, text, filter)
	if err != nil {
		return nil, err
	}
	filter.SiteOrderID = text
	byNumber, err := c.queue.List(ctx, filter)
	found = append(found, byNumber.Items...)
	slices.SortFunc(found, func(a, b orderqueue.Task) int { return cmp.Compare(b.Seq, a.Seq) })
	found = slices.CompactFunc(found, func(a, b orderqueue.Task) bool { return a.Seq == b.Seq })
	return found[:min(len(found), filter.Limit)], err
}
