package console

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/orderqueue"
)

// maxPages is as many pages of the history as a worker reads for one query.
const maxPages = 20

// askAccount has a worker read the orders since a little before the task.
func (c *console) askAccount(v *visit, task *orderqueue.Task) error {
	if c.Queries == nil {
		return coded.New(coded.NotFound, "This gateway takes no queries.")
	}
	params := fmt.Appendf(nil, `{"since": %q`, task.CreatedAt.Add(-time.Hour).Format(time.RFC3339))
	if pages, _ := strconv.Atoi(v.field("pages")); pages > 0 { // else the worker's default
		params = fmt.Appendf(params, `, "max_pages": %d`, min(pages, maxPages))
	}
	receipt, err := c.Queries.Submit(v.r.Context(), accountquery.Request{
		Site: task.Site, Account: task.Account, Kind: accountquery.KindOrderList, Params: append(params, '}'),
	})
	if err == nil {
		v.redirect(link("task", url.Values{"id": {task.ID}, "query": {receipt.ID}}) + "#account")
	}
	return err
}

// lastPress is when the task may last have been submitted. A lease counts too, as
// one without a claim asks for no permit.
func lastPress(events []orderqueue.Event) (at time.Time) {
	for _, e := range events {
		if e.Type == orderqueue.EventPermitted || e.Type == orderqueue.EventLeased {
			at = e.At
		}
	}
	return at
}

// accountAnswer is an order_list query, and as much of its result as a person needs.
type accountAnswer struct {
	Query accountquery.Query
	// Outdated is true for a list from before the latest press. It has no orders.
	Outdated bool
	// Early is true for one that was read before the shop must have listed that press.
	Early   bool
	Covered bool
	// MorePages is how many to read next, or 0 if no more can be read.
	MorePages int
	Orders    []listedOrder
}

type listedOrder struct {
	candidate
	// Label is the shop's word for a state that the worker does not know.
	Label    string
	DateOnly bool
	// Owner is the task that has this order already.
	Owner string
}

// orderList is the part of a worker's answer that is shown.
type orderList struct {
	Covered  bool `json:"window_fully_covered"`
	MaxPages int  `json:"max_pages"`
	Orders   []struct {
		Number      string           `json:"order_number"`
		PlacedAt    time.Time        `json:"order_date"`
		DateOnly    bool             `json:"date_only"`
		State       orderqueue.State `json:"order_state"`
		StateUnsure bool             `json:"state_unsure"`
		StateLabel  string           `json:"state_label"`
		TotalYen    *int64           `json:"total_yen"`
		Total       orderqueue.Money `json:"total"`
		Items       []struct {
			Name     string `json:"item_name"`
			URL      string `json:"item_url"`
			Quantity int    `json:"quantity"`
		} `json:"items"`
	} `json:"orders"`
}

func (c *console) accountAnswer(ctx context.Context, id string, page *taskPage, pressed time.Time) (*accountAnswer, error) {
	query, err := c.Queries.Get(ctx, id)
	if err != nil && !errors.Is(err, accountquery.ErrNotFound) {
		return nil, err
	}
	// A link must not make another account's empty list look like this account's.
	if err != nil || query.Kind != accountquery.KindOrderList || query.Site != page.Site || query.Account != page.Account {
		return nil, nil
	}
	answer := &accountAnswer{Query: query, Outdated: query.CreatedAt.Before(pressed)}
	if answer.Outdated || query.Status != accountquery.StatusSucceeded {
		return answer, nil
	}
	var list orderList
	if err := json.Unmarshal(query.Result, &list); err != nil {
		answer.Query.Status, answer.Query.ErrorMessage = accountquery.StatusFailed, "its answer is not a list of orders"
		return answer, nil
	}
	answer.Covered, answer.Orders = list.Covered, list.listed(page)
	answer.Early = !pressed.IsZero() && query.CreatedAt.Sub(pressed) < listingLag
	if !list.Covered && list.MaxPages < maxPages {
		answer.MorePages = min(3*max(list.MaxPages, 3), maxPages)
	}
	for i := range answer.Orders {
		answer.Orders[i].Owner, err = c.ownerOf(ctx, page.Site, answer.Orders[i].Number)
		if err != nil {
			return nil, err
		}
	}
	return answer, nil
}

// listingLag is the default settle time.
const listingLag = 15 * time.Minute

func (l orderList) listed(page *taskPage) (orders []listedOrder) {
	for _, o := range l.Orders {
		order := orderqueue.Suspect{Number: o.Number, PlacedAt: o.PlacedAt, Total: o.Total}
		if o.TotalYen != nil {
			order.Total = orderqueue.Yen(*o.TotalYen)
		}
		if !o.StateUnsure {
			order.State = o.State
		}
		for _, item := range o.Items {
			line := cmp.Or(item.Name, item.URL)
			if item.Quantity > 0 {
				line += " × " + strconv.Itoa(item.Quantity)
			}
			order.Lines = append(order.Lines, line)
		}
		orders = append(orders, listedOrder{candidate: candidate{order, page}, Label: o.StateLabel, DateOnly: o.DateOnly})
	}
	return orders
}

// ownerOf returns the id of the task that has the order, or "" if none has.
func (c *console) ownerOf(ctx context.Context, site, number string) (string, error) {
	if number == "" {
		return "", nil
	}
	owners, err := c.queue.List(ctx, orderqueue.Filter{Site: site, SiteOrderID: number, Paging: orderqueue.Paging{Limit: 1}})
	if len(owners.Items) == 0 {
		return "", err
	}
	return owners.Items[0].ID, err
}
