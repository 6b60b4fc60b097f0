package main

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

type exportCommand struct {
	Period period `embed:"" group:"By the day of the order"`
	scope
	Output string `short:"o" placeholder:"FILE" help:"Write to this file. Some shells change the encoding of what is redirected."`
	Plain  bool   `help:"For a program, not a spreadsheet: no BOM, and no apostrophe before any cell."`
}

const exportHeader = "order_date,ordered_at,task_id,site,account,order_number,status,order_state,live,payable_yen," +
	"currency,amount,rate,mid_rate,markup,rate_source,rate_quoted_at,duplicate_orders,item_url,variant_id,options,quantity,expected_title,metadata," +
	"payable,payable_currency,carriers,tracking_numbers,items"

func (c *exportCommand) Run(ctx context.Context, a *app) error {
	if a.json && (c.Output != "" || c.Plain) {
		return usagef("--output and --plain are for CSV, so they do not go with --json")
	}
	since, until, err := c.Period.bounds(a.zone)
	if err != nil {
		return err
	}
	// Any bound on the order date leaves out the tasks that have no order.
	orders, err := a.tasks(ctx, orderqueue.Filter{
		Site: c.Site, Account: c.Account, OrderedSince: cmp.Or(since, time.Unix(0, 0).UTC()), OrderedUntil: until,
	}, 0)
	if err != nil {
		return err
	}
	slices.SortFunc(orders.Items, func(x, y orderqueue.Task) int {
		return cmp.Or(x.OrderedAt.Compare(y.OrderedAt), cmp.Compare(x.Seq, y.Seq))
	})
	if err := c.noteDoubts(ctx, a); err != nil {
		return err
	}
	noteCurrencies(a.screen, orders.Items)
	if a.json {
		return a.show(orders, nil)
	}

	csv := newSheet(exportHeader, c.Plain)
	for _, t := range orders.Items {
		addOrder(csv, t, a.zone)
	}
	if c.Output == "" {
		_, err = csv.WriteTo(a.out)
	} else if err = os.WriteFile(c.Output, csv.Bytes(), 0o600); err == nil {
		a.notef("Orders written to %s: %d.", c.Output, len(orders.Items))
	}
	return err
}

// noteDoubts names the spending that may be missing from the export.
func (c *exportCommand) noteDoubts(ctx context.Context, a *app) error {
	waiting, err := a.tasks(ctx, orderqueue.Filter{
		Site: c.Site, Account: c.Account, Statuses: []orderqueue.Status{orderqueue.StatusStale, orderqueue.StatusNeedsHuman},
	}, 0)
	for _, t := range waiting.Items {
		if mayHaveOrder(t) && !t.OrderKnown() {
			a.notef("Task %s is left out: it may have an order, which a person has yet to confirm.", t.ID)
		}
	}
	return err
}

// noteCurrencies warns against a sum that would mean nothing.
func noteCurrencies(s *screen, orders []orderqueue.Task) {
	var currencies []string
	for _, t := range orders {
		if currency := payable(t.Facts).Currency; currency != "" && !slices.Contains(currencies, currency) {
			currencies = append(currencies, currency)
		}
	}
	if len(currencies) > 1 {
		s.notef("The orders are in %s. Add up payable for one payable_currency at a time.", strings.Join(currencies, ", "))
	}
}

func addOrder(s *sheet, t orderqueue.Task, zone *time.Location) {
	live := t.KnownState != orderqueue.StateCancelled && t.Status != orderqueue.StatusFailed
	rate := cmp.Or(t.Settlement, &orderqueue.Settlement{})
	intent, _ := trading.ParseIntent(t.Intent) // another kind of job leaves the item's columns empty
	total, currency, _ := strings.Cut(payable(t.Facts).String(), " ")
	var only trading.BasketItem // the columns of one item are empty for an order of several
	items := basketOf(intent)
	if len(items) == 1 {
		only = items[0]
	}
	s.values(t.OrderedAt.In(zone).Format(time.DateOnly), t.OrderedAt.In(zone).Format(time.RFC3339))
	s.texts(t.ID, t.Site, t.Account, t.SiteOrderID, string(t.Status), string(t.KnownState), cmp.Or(when(live, "yes"), "no"))
	s.values(when(currency == "JPY", total))
	s.texts(rate.Currency)
	s.values(t.Settlement.Amount(), rate.Rate, rate.MidRate, rate.Markup)
	s.texts(rate.Source)
	s.values(when(!rate.QuotedAt.IsZero(), rate.QuotedAt.In(zone).Format(time.RFC3339)))
	s.texts(strings.Join(t.OtherOrderIDs, ", "), only.ItemURL, only.VariantID, namedValues(only.Options))
	s.values(when(only.Quantity > 0, strconv.Itoa(only.Quantity)))
	s.texts(only.ExpectedTitle, namedValues(t.Metadata))
	s.values(total)
	s.texts(currency,
		listOf(t.Shipments, func(parcel orderqueue.Shipment) string { return parcel.Carrier }),
		listOf(t.Shipments, func(parcel orderqueue.Shipment) string { return parcel.TrackingNumber }),
		listOf(items, func(item trading.BasketItem) string {
			return join(" ", strconv.Itoa(item.Quantity), "x", item.ItemURL, item.VariantID, namedValues(item.Options))
		}))
	s.endRow()
}

func basketOf(intent trading.Intent) []trading.BasketItem {
	if intent.ItemURL == "" && len(intent.Items) == 0 {
		return nil
	}
	return intent.Basket().Items
}

// listOf keeps an empty text's place, so that two lists of the same things line up.
func listOf[T any](items []T, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, "; ")
}
