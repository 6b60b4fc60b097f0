package orderexport

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/internal/display"
	"github.com/orderonce/orderonce/internal/sheet"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

const header = "order_date,ordered_at,task_id,site,account,order_number,status,order_state,live,payable_yen," +
	"currency,amount,rate,mid_rate,markup,rate_source,rate_quoted_at,duplicate_orders,item_url,variant_id,options,quantity,expected_title,metadata," +
	"payable,payable_currency,carriers,tracking_numbers,items"

func addOrder(s *sheet.Row, t *orderqueue.Task, zone *time.Location) {
	live := t.KnownState != orderqueue.StateCancelled && t.Status != orderqueue.StatusFailed
	rate := cmp.Or(t.Settlement, &orderqueue.Settlement{})
	intent, _ := trading.ParseIntent(t.Intent) // another kind of job leaves the item's columns empty
	total, currency, _ := strings.Cut(payable(t).String(), " ")
	var only trading.BasketItem // the columns of one item are empty for an order of several
	items := basketOf(intent)
	if len(items) == 1 {
		only = items[0]
	}
	s.Values(t.OrderedAt.In(zone).Format(time.DateOnly), t.OrderedAt.In(zone).Format(time.RFC3339))
	s.Texts(t.ID, t.Site, t.Account, t.SiteOrderID, string(t.Status), string(t.KnownState), cmp.Or(textIf(live, "yes"), "no"))
	s.Values(textIf(currency == "JPY", total))
	s.Texts(rate.Currency)
	s.Values(t.Settlement.Amount(), rate.Rate, rate.MidRate, rate.Markup)
	s.Texts(rate.Source)
	s.Values(textIf(!rate.QuotedAt.IsZero(), rate.QuotedAt.In(zone).Format(time.RFC3339)))
	s.Texts(strings.Join(t.OtherOrderIDs, ", "), only.ItemURL, only.VariantID, display.NamedValues(only.Options))
	s.Values(textIf(only.Quantity > 0, strconv.Itoa(only.Quantity)))
	s.Texts(only.ExpectedTitle, display.NamedValues(t.Metadata))
	s.Values(total)
	s.Texts(currency,
		listOf(t.Shipments, func(parcel orderqueue.Shipment) string { return parcel.Carrier }),
		listOf(t.Shipments, func(parcel orderqueue.Shipment) string { return parcel.TrackingNumber }),
		listOf(items, func(item trading.BasketItem) string {
			words := []string{strconv.Itoa(item.Quantity), "x", item.ItemURL, item.VariantID, display.NamedValues(item.Options)}
			return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
		}))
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

func payable(t *orderqueue.Task) orderqueue.Money { return amount.Either(t.Payable, t.PayableYen) }

func textIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
