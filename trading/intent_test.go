package trading_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

func intentWith(members string) []byte { return []byte(`{"item_url":"u",` + members + `}`) }

var goodIntents = map[string]trading.Intent{
	`"quantity":2`:                     {Quantity: 2},
	`"quantity":"2"`:                   {Quantity: 2},
	`"quantity":" ２ "`:                 {Quantity: 2},
	`"quantity":2.0`:                   {Quantity: 2},
	`"quantity":"2.0"`:                 {Quantity: 2},
	`"quantity": 20e-1 `:               {Quantity: 2},
	`"quantity":null,"options":null`:   {Quantity: 1},
	`"max_total_yen":3e4`:              {Quantity: 1, MaxTotalYen: new(int64(30_000))},
	`"max_total_yen":9007199254740993`: {Quantity: 1, MaxTotalYen: new(int64(9007199254740993))},
	`"variant_id":9007199254740993`:    {Quantity: 1, VariantID: "9007199254740993"},
	`"options":{}`:                     {Quantity: 1},
	`"options":{"size":27.50,"x":null}`: {
		Quantity: 1, Options: map[string]string{"size": "27.50"},
	},
	`"pay":"False"`: {Quantity: 1, Pay: new(false)},

	`"max_total":null,"items":null,"checkout":{}`:        {Quantity: 1},
	`"max_total":"12.50 usd"`:                            {Quantity: 1, MaxTotal: orderqueue.Money{Minor: 1250, Currency: "USD"}},
	`"max_total":{"minor":980,"currency":"JPY"}`:         {Quantity: 1, MaxTotal: orderqueue.Yen(980), MaxTotalYen: new(int64(980))},
	`"max_total":"980 JPY","max_total_yen":980`:          {Quantity: 1, MaxTotal: orderqueue.Yen(980), MaxTotalYen: new(int64(980))},
	`"checkout":{"zip":"00501","floor":3,"coupon":null}`: {Quantity: 1, Checkout: map[string]string{"zip": "00501", "floor": "3"}},
}

var badIntents = map[string]string{
	`"quantity":0`:          "1 or more",
	`"quantity":-1`:         "1 or more",
	`"quantity":2.5`:        "whole number",
	`"quantity":"1.000"`:    "whole number",
	`"quantity":"2²"`:       "whole number",
	`"quantity":""`:         "whole number",
	`"quantity":true`:       "whole number",
	`"quantity":1e-9`:       "whole number",
	`"quantity":4294967297`: "too large",
	`"max_total_yen":1e30`:  "too large",
	`"max_total_yen":0`:     "max_total_yen",
	`"max_total_yen":"1,0"`: "max_total_yen",
	`"Quantity":2`:          "not a known key",
	`"max_price":null`:      "not a known key",
	`"item_url":"v"`:        "item_url",
	`"options":["red"]`:     "object",
	`"options":{"a":{}}`:    `"a"`,
	`"pay":0`:               "true or false",
	`"expected_title":1`:    "string",

	`"max_total":1250`:                                        "not an amount of money",
	`"max_total":"12,50 EUR"`:                                 "no comma",
	`"max_total":"0 USD"`:                                     "more than zero",
	`"max_total":{"minor":0}`:                                 "more than zero",
	`"max_total":{"minor":-1,"currency":"USD"}`:               "more than zero",
	`"max_total":"980 JPY","max_total_yen":981`:               "give one limit",
	`"max_total":"9.80 USD","max_total_yen":980`:              "give one limit",
	`"items":[{"item_url":"v"}]`:                              `"item_url" cannot stand beside "items"`,
	`"checkout":{"gift":true}`:                                `"gift", which must be a string`,
	`"checkout":{" ":"x"}`:                                    "a name must have",
	`"checkout":{"note":"` + strings.Repeat("あ", 1001) + `"}`: `"note", which is longer`,
	`"checkout":{` + numbered(51, `"n%d":"x"`) + `}`:          "50 values at most",
}

var badItems = map[string]string{
	`[]`: "1 to 50 items, not 0",
	`[` + numbered(51, `{"item_url":"u%d"}`) + `]`: "1 to 50 items, not 51",
	`{"item_url":"u"}`:        "must be an array",
	`["u"]`:                   "item 1: it must be a JSON object",
	`[{"item_url":"u"},null]`: `item 2: "item_url" is required`,
	`[{"item_url":"u"},{"item_url":"v","quantity":0}]`:                   `item 2: "quantity" must be`,
	`[{"item_url":"u","max_total":"1 USD"}]`:                             `item 1: "max_total" is not a known key`,
	`[{"item_url":"u"},{"item_url":"v"},{"item_url":" u","quantity":2}]`: "item 1 and item 3",
	`[{"item_url":"u"}],"quantity":1`:                                    `"quantity" cannot stand beside`,
	`[{"item_url":"u"}],"variant_id":"v"`:                                `"variant_id" cannot stand beside`,
	`[{"item_url":"u"}],"options":{"a":"b"}`:                             `"options" cannot stand beside`,
	`[{"item_url":"u"}],"expected_title":"t"`:                            `"expected_title" cannot stand beside`,
}

func numbered(count int, format string) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, ",")
}

func TestAnIntentWithSeveralItemsIsReadBackAsItWasWritten(t *testing.T) {
	want := trading.Intent{
		Items: []trading.BasketItem{
			{ItemURL: "u", Quantity: 2, ExpectedTitle: "Mug"},
			{ItemURL: "u", Quantity: 1, VariantID: "red"},
			{ItemURL: "u", Quantity: 1, Options: map[string]string{"wrap": "yes"}},
		},
		MaxTotal: orderqueue.Money{Minor: 9000, Currency: "EUR"},
		Checkout: map[string]string{"city": "Köln"},
	}
	written, err := json.Marshal(want)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := trading.ParseIntent(written); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, %v", written, got, err)
	}
}

func TestTheLimitIsTheSameUnderEitherKey(t *testing.T) {
	for members, want := range map[string]string{`"max_total_yen":980`: "980 JPY", `"max_total":"980 JPY"`: "980 JPY", `"pay":true`: ""} {
		if intent, err := trading.ParseIntent(intentWith(members)); err != nil || intent.Limit().String() != want {
			t.Errorf("%s: got %v, %v", members, intent.Limit(), err)
		}
	}
}

func TestAnIntentIsReadInAnyFormThatMeansOneThing(t *testing.T) {
	for members, want := range goodIntents {
		want.ItemURL = "u"
		if got, err := trading.ParseIntent(intentWith(members)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", members, got, err)
		}
	}
}

func TestABadIntentIsRefusedWithItsCause(t *testing.T) {
	cases := map[string]string{`{}`: "item_url", `{"item_url":" "}`: "item_url", `null`: "item_url", `[]`: "object", `{`: ""}
	for members, cause := range badIntents {
		cases[string(intentWith(members))] = cause
	}
	for items, cause := range badItems {
		cases[`{"items":`+items+`}`] = cause
	}
	for text, cause := range cases {
		if _, err := trading.ParseIntent([]byte(text)); !errors.Is(err, trading.ErrInvalidIntent) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want a word of %s", text, err, cause)
		}
	}
}

func FuzzParseIntent(f *testing.F) {
	for members := range goodIntents {
		f.Add(intentWith(members))
	}
	for members := range badIntents {
		f.Add(intentWith(members))
	}
	f.Add([]byte(`{"items":[{"item_url":"u"},{"item_url":"v","quantity":"2"}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		intent, err := trading.ParseIntent(data)
		if err != nil {
			if !errors.Is(err, trading.ErrInvalidIntent) {
				t.Fatal(err)
			}
			return
		}
		written, err := json.Marshal(intent)
		if err != nil {
			t.Fatal(err)
		}
		if again, err := trading.ParseIntent(written); err != nil || intent.Quantity < 1 && intent.Items == nil || !reflect.DeepEqual(again, intent) {
			t.Fatalf("%+v was read back as %+v, %v", intent, again, err)
		}
	})
}
