package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/orderqueue"
)

// askAccount has a worker read the orders since a little before the task.
func (c *console) askAccount(v *visit, id string) error {
	if c.Queries == nil {
		return coded.New(coded.NotFound, "This gateway takes no queries.")
	}
	task, err := c.queue.Get(v.r.Context(), id)
	if err != nil {
		return err
	}
	receipt, err := c.Queries.Submit(v.r.Context(), accountquery.Request{
		Site: task.Site, Account: task.Account, Kind: accountquery.KindOrderList,
		Params: fmt.Appendf(nil, `{"since": %q}`, task.CreatedAt.Add(-time.Hour).Format(time.RFC3339)),
	})
	if err == nil {
		v.redirect(link("task", url.Values{"id": {id}, "query": {receipt.ID}}) + "#account")
	}
	return err
}

// accountAnswer is an order_list query, and as much of its result as a person needs.
type accountAnswer struct {
	Query   accountquery.Query `json:"-"`
	Covered bool               `json:"window_fully_covered"`
	Orders  []struct {
		Number   string           `json:"order_number"`
		PlacedAt time.Time        `json:"order_date"`
		TotalYen *int64           `json:"total_yen"`
		Total    orderqueue.Money `json:"total"`
		Items    []struct {
			Name     string `json:"item_name"`
			Quantity int    `json:"quantity"`
		} `json:"items"`
		// Owner is the task that has this order already.
		Owner string `json:"-"`
	} `json:"orders"`
}

func (c *console) accountAnswer(ctx context.Context, id string, task *orderqueue.Task) (*accountAnswer, error) {
	query, err := c.Queries.Get(ctx, id)
	if err != nil && !errors.Is(err, accountquery.ErrNotFound) {
		return nil, err
	}
	// A link must not pass another account's empty list off as this one's.
	if err != nil || query.Kind != accountquery.KindOrderList || query.Site != task.Site || query.Account != task.Account {
		return nil, nil
	}
	answer := &accountAnswer{Query: query}
	if query.Status == accountquery.StatusSucceeded {
		if err := json.Unmarshal(query.Result, answer); err != nil {
			query.Status, query.ErrorMessage = accountquery.StatusFailed, "its answer is not a list of orders"
			return &accountAnswer{Query: query}, nil
		}
	}
	for i := range answer.Orders {
		order := &answer.Orders[i]
		if order.TotalYen != nil {
			order.Total = orderqueue.Yen(*order.TotalYen)
		}
		if order.Number == "" {
			continue
		}
		owners, err := c.queue.List(ctx, orderqueue.Filter{Site: task.Site, SiteOrderID: order.Number})
		if err != nil {
			return nil, err
		}
		if len(owners.Items) > 0 {
			order.Owner = owners.Items[0].ID
		}
	}
	return answer, nil
}
