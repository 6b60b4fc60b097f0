package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/accountquery/queryhttp"
	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/internal/cli"
	"github.com/orderonce/orderonce/internal/jsontext"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

type queryCommand struct {
	Orders ordersQuery  `cmd:"" aliases:"order_list" help:"Read the account's order history."`
	Order  orderQuery   `cmd:"" aliases:"order_detail" help:"Read one order."`
	Item   itemQuery    `cmd:"" aliases:"item_detail" help:"Read an item's variants, prices and options."`
	Get    earlierQuery `cmd:"" help:"Show an earlier query's answer, once it has one."`
}

// queryFlags is what every new query takes.
type queryFlags struct {
	Site    string `help:"The shop. The default is RAKUTEN_SITE, or else rakuten."`
	Account string `help:"The account. Without it, any worker of the site may answer."`
	NoWait  bool   `help:"Print the query's id, and do not wait for the answer."`
	timeoutFlag
}

type queryParams struct {
	Since       string `json:"since,omitzero"`
	MaxPages    *int   `json:"max_pages,omitzero"`
	OrderNumber string `json:"order_number,omitzero"`
	ItemURL     string `json:"item_url,omitzero"`
}

type ordersQuery struct {
	Since    string `placeholder:"DATE" help:"A day in Japan, or a time with its offset."`
	MaxPages *int   `placeholder:"N" help:"Read at most this many pages."`
	queryFlags
}

func (c *ordersQuery) Run(ctx context.Context, a *app) error {
	return c.ask(ctx, a, accountquery.KindOrderList, queryParams{Since: c.Since, MaxPages: c.MaxPages})
}

type orderQuery struct {
	Number string `arg:"" help:"The shop's order number."`
	queryFlags
}

func (c *orderQuery) Run(ctx context.Context, a *app) error {
	return c.ask(ctx, a, accountquery.KindOrderDetail, queryParams{OrderNumber: c.Number})
}

type itemQuery struct {
	URL string `arg:"" help:"The item's address."`
	queryFlags
}

func (c *itemQuery) Run(ctx context.Context, a *app) error {
	return c.ask(ctx, a, accountquery.KindItemDetail, queryParams{ItemURL: c.URL})
}

func (c queryFlags) ask(ctx context.Context, a *app, kind accountquery.Kind, params queryParams) error {
	client, err := queryhttp.NewClient(a.gateway)
	if err != nil {
		return err
	}
	encoded, err := jsontext.Encode(params)
	if err != nil {
		return err
	}
	receipt, err := client.Submit(ctx, accountquery.Request{Site: cmp.Or(c.Site, a.site), Account: c.Account, Kind: kind, Params: encoded})
	if err != nil {
		return err
	}
	if c.NoWait {
		return a.show(receipt.Query, func() { a.printf("%s", receipt.ID) })
	}
	a.notef("Query %s waits for a worker of %s.", receipt.ID, receipt.Site)
	return (&earlierQuery{receipt.ID, c.timeoutFlag}).Run(ctx, a)
}

type earlierQuery struct {
	ID string `arg:"" help:"The query's id."`
	timeoutFlag
}

func (c *earlierQuery) Run(ctx context.Context, a *app) error {
	client, err := queryhttp.NewClient(a.gateway)
	if err != nil {
		return err
	}
	var q accountquery.Query
	if err := c.within(ctx, func(ctx context.Context) (err error) {
		q, err = client.Wait(ctx, c.ID)
		return err
	}); err != nil {
		return err
	}
	if q.Status == accountquery.StatusSucceeded {
		return a.show(q, func() { a.showAnswer(q) })
	}
	return cmp.Or(a.show(q, func() {}), cli.Exit(exitNoSuccess,
		fmt.Errorf("query %s %s: %s", q.ID, q.Status, cause(orderqueue.Reason(q.ErrorCode), q.ErrorMessage))))
}

// showAnswer prints a result in a form that it does not know as it came.
func (s *screen) showAnswer(q accountquery.Query) {
	s.notef("Answered by %s at %s.", q.LeaseOwner, s.time(q.UpdatedAt))
	var (
		list  trading.OrderListResult
		order trading.OrderDetailResult
		item  trading.ItemDetailResult
	)
	switch {
	case json.Unmarshal(q.Result, &list) == nil && list.Kind == accountquery.KindOrderList:
		s.showOrders(list.Orders)
		s.notef("A shop may list an order only some minutes after it takes it.")
		if !list.WindowFullyCovered {
			s.printf("This is not the whole period%s, so a missing order proves nothing.", textIf(list.StoppedBecause != "", " ("+list.StoppedBecause+")"))
		}
	case json.Unmarshal(q.Result, &order) == nil && order.Kind == accountquery.KindOrderDetail && !order.Found:
		s.printf("The shop does not show order %s, or not yet.", order.OrderNumber)
	case order.Kind == accountquery.KindOrderDetail && order.Order != nil:
		s.showOrders([]trading.Order{*order.Order})
	case json.Unmarshal(q.Result, &item) == nil && item.Kind == accountquery.KindItemDetail:
		s.showItem(item)
	default:
		s.printf("%s", compact(q.Result))
	}
}

func (s *screen) showOrders(orders []trading.Order) {
	total := func(o trading.Order) orderqueue.Money { return amount.Either(o.Total, o.TotalYen) }
	amounts := amountsOf(orders, total)
	s.table("ORDER PLACED STATE "+amounts.header()+" SHOP ITEMS", rowsOf(orders, func(o trading.Order) []string {
		var items string
		for _, line := range o.Lines {
			items = join("; ", items, join(" ", cmp.Or(line.Title, line.ItemURL), line.VariantID, textIf(line.Quantity > 0, fmt.Sprint("x", line.Quantity))))
		}
		placed := textIf(o.DateOnly, "the day from ") + s.time(o.PlacedAt)
		return []string{o.Number, placed, string(o.State), amounts.cell(total(o)), o.ShopName, items}
	}))
}

func (s *screen) showItem(item trading.ItemDetailResult) {
	s.fields("Title", item.Title, "URL", item.ItemURL)
	s.write("")
	price := func(v trading.Variant) orderqueue.Money { return amount.Either(v.Price, &v.PriceYen) }
	amounts := amountsOf(item.Variants, price)
	s.table("VARIANT LABEL "+amounts.header()+" STOCK", rowsOf(item.Variants, func(v trading.Variant) []string {
		stock := textIf(v.SoldOut, "sold out")
		if v.Stock != nil && !v.SoldOut {
			stock = strconv.Itoa(*v.Stock)
		}
		return []string{v.ID, v.Label, amounts.cell(price(v)), stock}
	}))
	if len(item.Options) > 0 {
		s.write("")
		s.table("OPTION REQUIRED VALUES", rowsOf(item.Options, func(o trading.Option) []string {
			return []string{o.Name, cmp.Or(textIf(o.Required, "yes"), "no"), cmp.Or(strings.Join(o.Values, " | "), "any text")}
		}))
	}
}
