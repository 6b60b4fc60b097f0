package trading_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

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
	`"max_total":null`:      "not a known key",
	`"item_url":"v"`:        "item_url",
	`"options":["red"]`:     "object",
	`"options":{"a":{}}`:    `"a"`,
	`"pay":0`:               "true or false",
	`"expected_title":1`:    "string",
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
		if again, err := trading.ParseIntent(written); err != nil || intent.Quantity < 1 || !reflect.DeepEqual(again, intent) {
			t.Fatalf("%+v was read back as %+v, %v", intent, again, err)
		}
	})
}
