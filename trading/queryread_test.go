package trading_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

func queryNumbers(list trading.OrderListResult) (numbers []string) {
	for _, order := range list.Orders {
		numbers = append(numbers, order.Number)
	}
	return numbers
}

func TestTheSitesRawJSONIsWholeInAQueryResult(t *testing.T) {
	withQueries(t, accountquery.Config{}, func(r *queryRig) {
		const raw = `{"z":9007199254740993,"a":"<注文> & \u00e9","n":1.50}`
		r.site.raw = raw
		numbers := r.history(3)
		r.start().list(`{}`, `"raw_pages":[{"page":1,"data":`+raw+`},{"page":2,"data":`+raw+`}]`, `"raw_omitted":false`,
			`"kind":"order_list"`, `"since":null`, `"max_pages":3`, `"order_date":"2000-01-03T00:00:00Z"`,
			`"shop_id":null`, `"shop_name":"Example shop"`, `"item_id":`, `"item_name":`, `"item_url":`)

		r.shop.SetState(numbers[0], orderqueue.StateShipped)
		detail := r.detail(numbers[0], `"raw":`+raw, `"raw_available":true`, `"stage_label":"shipped"`, `"order_state":"shipped"`)
		if !detail.Found || *detail.Order.TotalYen != 1000 || len(detail.Order.Lines) != 1 {
			r.Errorf("detail = %+v", detail)
		}
		r.detail("not-listed-yet", `"found":false`, `"order_state":null`, `"stage_label":null`, `"order":null`)
	})
}

func TestThePageLimitHoldsAndWindowFullyCoveredIsHonest(t *testing.T) {
	withQueries(t, accountquery.Config{}, func(r *queryRig) {
		numbers := r.history(7)
		r.start()
		for _, c := range []struct {
			params        string
			orders, reads int
			covered       bool
		}{
			{`{}`, 6, 3, false},
			{`{"max_pages":1,"since":null}`, 2, 1, false},
			{`{"max_pages":4.0}`, 7, 4, true},
			{`{"max_pages":20}`, 7, 4, true},
			{`{"since":"2000-01-05T00:00:00Z"}`, 3, 2, true},
			{`{"since":"2000-01-05T09:00:00.5+09:00"}`, 2, 2, true},
			// The page ends with an order at the very start of the window; another may follow it.
			{`{"since":"2000-01-06T00:00:00Z","max_pages":1}`, 2, 1, false},
			{`{"since":"2030-01-01"}`, 0, 1, true},
		} {
			r.site.reads.Store(0)
			list := r.list(c.params, `"orders":[`)
			if !slices.Equal(queryNumbers(list), numbers[:c.orders]) || int(r.site.reads.Load()) != c.reads ||
				list.WindowFullyCovered != c.covered || (list.StoppedBecause == "") != c.covered {
				r.Errorf("%s: %d orders in %d reads, covered %t (%s)", c.params, len(list.Orders), r.site.reads.Load(), list.WindowFullyCovered, list.StoppedBecause)
			}
		}

		r.shop.CutHistory(1)
		if list := r.list(`{}`); list.WindowFullyCovered || len(list.Orders) != 2 || !strings.Contains(list.StoppedBecause, "page 2 could not be read (code 5108)") {
			r.Errorf("with a cut history: %+v", list)
		}
	})
}

func TestAnOrderThatMovesToTheNextPageIsListedOnce(t *testing.T) {
	withQueries(t, accountquery.Config{}, func(r *queryRig) {
		numbers := r.history(4)
		r.start().process.Inject(tradingtest.Fault{Op: tradingtest.OpOrders, After: true, Do: func() {
			r.shop.OrderByHand(trading.Line{ItemURL: tradingtest.ItemURL("new"), Quantity: 1})
		}})
		if list := r.list(`{}`); !slices.Equal(queryNumbers(list), numbers) || !list.WindowFullyCovered {
			r.Errorf("orders = %v, want %v", queryNumbers(list), numbers)
		}
	})
}

func TestASinceWithOnlyADateIsMidnightInJapan(t *testing.T) {
	withQueries(t, accountquery.Config{}, func(r *queryRig) {
		r.start()
		for _, since := range []string{
			"2026-08-01", " 2026/8/1 ", "2026-07-31t15:00:00z", "2026-08-01 00:00:00+09:00", "2026-07-31T08:00:00-0700", "2026-08-01T00:00+09:00",
		} {
			r.list(fmt.Sprintf(`{"since":%q}`, since), `"since":"2026-07-31T15:00:00Z"`)
		}
	})
}

func TestBadQueryParamsFailWithTheCauseAndDoNotTouchTheSite(t *testing.T) {
	withQueries(t, accountquery.Config{}, func(r *queryRig) {
		r.start()
		for _, c := range []struct {
			kind          accountquery.Kind
			params, cause string
		}{
			{"order_detail", `{}`, "params.order_number: is required"},
			{"order_detail", `{"order_number":"　"}`, "params.order_number: is required"},
			{"order_detail", `{"order_number":12}`, "must be a string, not 12"},
			{"order_detail", `{"order_number":"a\nb"}`, "control character"},
			{"order_detail", `{"orderNumber":"a"}`, "params.orderNumber: unknown key; this kind takes order_number"},
			{"order_list", `{"max_pages":0}`, "params.max_pages: must be a whole number from 1 to 20, not 0"},
			{"order_list", `{"max_pages":21}`, "not 21"},
			{"order_list", `{"max_pages":1.5}`, "not 1.5"},
			{"order_list", `{"max_pages":"3"}`, `not "3"`},
			{"order_list", `{"since":"yesterday"}`, `params.since: must be a date`},
			{"order_list", `{"since":""}`, `params.since`},
			{"order_list", `{"since":1785542400}`, `params.since`},
			{"order_list", `{"since":"2026-02-30"}`, `params.since`},
			{"order_list", `{"since":"01/02/2026"}`, `params.since`},
			{"order_list", `{"since":"2026-08-01T00:00:00"}`, `with an offset`},
			{"item_detail", `{}`, "params.item_url: is required"},
			{"item_detail", `{"item_url":"not an item"}`, "params.item_url: invalid intent"},
		} {
			r.wantFailure(r.submit(c.kind, c.params), 5101, c.cause)
		}
		if reads := r.site.reads.Load(); reads != 0 {
			r.Errorf("the site was read %d times", reads)
		}
	})
}

func TestItemDetailGivesVariantsPricesAndStockWhereTheSiteOffersIt(t *testing.T) {
	params := fmt.Sprintf(`{"item_url":%q}`, strings.TrimSuffix(tradingtest.ItemURL("shirt"), "/"))
	withQueries(t, accountquery.Config{}, func(r *queryRig) {
		r.shop.Edit(tradingtest.ItemURL("shirt"), func(p *tradingtest.Product) {
			p.Title, p.Variants = "シャツ", []trading.Variant{{ID: "m", PriceYen: 2980, Stock: new(3)}, {ID: "l", PriceYen: 3280, SoldOut: true}}
		})
		var item trading.ItemDetailResult
		r.start().result(accountquery.KindItemDetail, params, &item, `"title":"シャツ"`, `"options":[]`, `"raw_available":true`,
			`{"variant_id":"m","sold_out":false,"stock":3,"price":{"minor":2980,"currency":"JPY"},"price_yen":2980},`+
				`{"variant_id":"l","sold_out":true,"price":{"minor":3280,"currency":"JPY"},"price_yen":3280}`)
		if item.ItemURL != tradingtest.ItemURL("shirt") {
			r.Errorf("item_url = %s", item.ItemURL)
		}
	})
	withQueries(t, accountquery.Config{}, func(r *queryRig) {
		r.cfg.Site = struct{ trading.Site }{r.shop}
		r.start().wantFailure(r.submit(accountquery.KindItemDetail, params), 5109, "does not offer item_detail")
	})
}

func TestAnOrderDetailQueryUpdatesTheMonitor(t *testing.T) {
	withQueries(t, accountquery.Config{}, func(r *queryRig) {
		r.cfg.MonitorEvery = 24 * time.Hour
		r.start().buy("po-1")
		number := r.bought("po-1").SiteOrderID
		time.Sleep(time.Minute)
		r.shop.SetState(number, orderqueue.StateShipped)
		r.detail(number)
		time.Sleep(time.Second)
		if state := r.bought("po-1").KnownState; state != orderqueue.StateShipped {
			r.Errorf("the gateway knows the order as %s", state)
		}
	})
}

func TestRawDataIsDroppedWhenItIsTooLargeBrokenOrUnwanted(t *testing.T) {
	large := `"` + strings.Repeat("x", 3000) + `"`
	for name, c := range map[string]struct {
		channel accountquery.Config
		change  func(*queryRig)
	}{
		"over the worker's limit":  {change: func(r *queryRig) { r.cfg.Queries.MaxResultBytes = 2000 }},
		"over the gateway's limit": {accountquery.Config{MaxResultBytes: 2000}, func(*queryRig) {}},
		"not JSON":                 {change: func(r *queryRig) { r.site.raw = `{"a":` }},
		"switched off":             {change: func(r *queryRig) { r.cfg.Queries.OmitRaw = true }},
		"refused on the way": {change: func(r *queryRig) {
			r.gateway.onAnswer = func(a accountquery.Answer) error {
				if len(a.Result) > 2000 {
					return accountquery.ErrTooLarge
				}
				return nil
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			withQueries(t, c.channel, func(r *queryRig) {
				r.site.raw = large
				c.change(r)
				number := r.history(1)[0]
				r.start().list(`{}`, `"raw_pages":[]`, `"raw_omitted":true`, number)
				r.detail(number, `"raw":null`, `"raw_available":false`, `"raw_omitted":true`, `"found":true`)
			})
		})
	}
}

func TestAResultThatIsTooLargeWithoutRawDataFailsTheQuery(t *testing.T) {
	withQueries(t, accountquery.Config{MaxResultBytes: 1000}, func(r *queryRig) {
		r.site.raw = `{}`
		r.history(6)
		r.start().wantFailure(r.submit(accountquery.KindOrderList, `{}`), 5111, "the limit is 1000")
		r.list(`{"since":"2000-01-06"}`, `"raw_omitted":false`)
	})
}
