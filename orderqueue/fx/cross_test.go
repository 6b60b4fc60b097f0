package fx_test

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/fx"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
)

func TestALockedRateStartsFromTheOrdersCurrency(t *testing.T) {
	ok := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx := t.Context()
	store, err := ordersql.Open(ctx, filepath.Join(t.TempDir(), "gateway.db"))
	ok(nil, err)
	defer store.Close()

	for id, c := range map[string]struct{ payable, settle, markup, from, rate, amount string }{
		"yen":        {"3000 JPY", "USD", "0", "", "0.00666666666666", "20.00"},
		"to-yen":     {"10.00 USD", "JPY", "0", "USD", "150", "1500"},
		"exact":      {"16.00 USD", "EUR", "0", "USD", "0.9375", "15.00"},
		"repeating":  {"15.00 EUR", "USD", "0", "EUR", "1.066666666", "16.00"},
		"markup":     {"12.50 USD", "EUR", "0.02", "USD", "0.95625", "11.96"},
		"fils":       {"1.234 KWD", "USD", "0", "KWD", "3.2", "3.95"},
		"same":       {"12.50 USD", "USD", "0.02", "USD", "1.02", "12.75"},
		"not-quoted": {"12.50 GBP", "USD", "0", "GBP", "", ""},
	} {
		prices := fx.Fixed{"USD": decimal.NewFromInt(150), "EUR": decimal.NewFromInt(160), "KWD": decimal.NewFromInt(480)}
		book, err := fx.New(ctx, store.DB(), fx.Config{Source: prices, Markup: new(decimal.RequireFromString(c.markup))})
		ok(nil, err)
		q, err := orderqueue.New(store, orderqueue.Config{Quote: book.Quote, CrossRates: book.CrossRates})
		ok(nil, err)
		ok(nil, book.Refresh(ctx, q))
		ok(q.Submit(ctx, orderqueue.Request{ID: id, Site: "shop", Intent: json.RawMessage(`{}`), SettleCurrency: c.settle}))

		prices["USD"] = decimal.NewFromInt(140) // after the submit, so it must not count
		ok(nil, book.Refresh(ctx, q))
		payable, err := orderqueue.ParseMoney(c.payable)
		ok(nil, err)
		claim := orderqueue.Claim{TaskID: id, WorkerID: "w1", ClaimID: id}
		ok(q.Lease(ctx, orderqueue.LeaseRequest{WorkerID: "w1", ClaimID: id}))
		ok(q.Report(ctx, orderqueue.Report{Claim: claim, Outcome: orderqueue.StatusSucceeded, Facts: orderqueue.Facts{Payable: payable}}))

		task, err := q.Get(ctx, id)
		ok(nil, err)
		log, err := q.Events(ctx, orderqueue.EventFilter{TaskID: id})
		ok(nil, err)
		for _, s := range []*orderqueue.Settlement{task.Settlement, log.Items[len(log.Items)-1].Data.Task.Settlement} {
			if s.From != c.from || s.Rate != c.rate || s.Amount() != c.amount {
				t.Errorf("%s: got %q at %q from %q, want %+v", id, s.Amount(), s.Rate, s.From, c)
			}
		}
	}
}
