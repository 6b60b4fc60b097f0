package main

import (
	"cmp"
	"context"
	"fmt"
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
	var rows spool
	defer rows.close()
	var currencies []string
	csv := &sheet{plain: c.Plain}
	// Any bound on the order date leaves out the tasks that have no order.
	filter := orderqueue.Filter{Site: c.Site, Account: c.Account, OrderedSince: cmp.Or(since, time.Unix(0, 0).UTC()), OrderedUntil: until}
	err = a.eachTask(ctx, filter, func(t *orderqueue.Task) error {
		if currency := payable(t.Facts).Currency; currency != "" && !slices.Contains(currencies, currency) {
			currencies = append(currencies, currency)
		}
		if a.json {
			text, err := printableJSON(t)
			return cmp.Or(err, rows.add(t, []byte(text)))
		}
		csv.Reset()
		addOrder(csv, *t, a.zone)
		return rows.add(t, csv.Bytes())
	})
	if err == nil {
		err = c.noteDoubts(ctx, a)
	}
	if err != nil {
		return err
	}
	if len(currencies) > 1 {
		slices.Sort(currencies)
		a.notef("The orders are in %s. Add up payable for one payable_currency at a time.", strings.Join(currencies, ", "))
	}
	return c.write(a, &rows)
}

// write begins only when every order has been read, so a failure leaves no part that passes for the whole.
func (c *exportCommand) write(a *app, rows *spool) error {
	if a.json {
		return rows.writeTo(a.out, `{"items":[`, ",", fmt.Sprintf(`],"total":%d}`+"\n", len(rows.rows)))
	}
	header := newSheet(exportHeader, c.Plain).String()
	if c.Output == "" {
		return rows.writeTo(a.out, header, "", "")
	}
	file, err := os.OpenFile(c.Output, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := cmp.Or(rows.writeTo(file, header, "", ""), file.Close()); err != nil {
		return err
	}
	a.notef("Orders written to %s: %d.", c.Output, len(rows.rows))
	return nil
}

// noteDoubts names the spending that may be missing from the export.
func (c *exportCommand) noteDoubts(ctx context.Context, a *app) error {
	filter := orderqueue.Filter{Site: c.Site, Account: c.Account, Statuses: []orderqueue.Status{orderqueue.StatusStale, orderqueue.StatusNeedsHuman}}
	return a.eachTask(ctx, filter, func(t *orderqueue.Task) error {
		if mayHaveOrder(*t) && !t.OrderKnown() {
			a.notef("Task %s is left out: it may have an order, which a person has yet to confirm.", t.ID)
		}
		return nil
	})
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
