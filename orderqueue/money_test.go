package orderqueue_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/orderonce/orderonce/orderqueue"
)

func TestMoneyIsReadExactlyAndWrittenBack(t *testing.T) {
	for text, want := range map[string]string{
		"12.50 USD": "12.50 USD", "12.5usd": "12.50 USD", " USD 12 ": "12.00 USD", "0.05\u00a0EUR": "0.05 EUR",
		"1980 JPY": "1980 JPY", "1980.00 JPY": "1980 JPY", "1.234 KWD": "1.234 KWD", "0 USD": "0.00 USD",
	} {
		if got, err := orderqueue.ParseMoney(text); err != nil || got.String() != want {
			t.Errorf("%q is %v, %v; want %s", text, got, err, want)
		}
	}
}

func TestMoneyThatCouldMeanTwoAmountsIsRefused(t *testing.T) {
	for text, cause := range map[string]string{
		"12,50 EUR": "no comma", "1,250 USD": "no comma", "1.234 USD": "2 digits", "1.000 JPY": "0 digits",
		"12.50": "currency code", "$12.50": "currency code", "-1 USD": "write digits", "USD 1 EUR": "write digits",
		"12 ABC": "ISO 4217", "99999999999999999999 USD": "too large", "": "write digits",
	} {
		if got, err := orderqueue.ParseMoney(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q is %v, %v; want an error about %q", text, got, err, cause)
		}
	}
}

func TestMoneyInJSONHasTwoForms(t *testing.T) {
	want := orderqueue.Money{Minor: 1250, Currency: "USD"}
	for _, text := range []string{`"12.50 USD"`, `{"minor":1250,"currency":"usd"}`} {
		var got orderqueue.Money
		if err := json.Unmarshal([]byte(text), &got); err != nil || got != want {
			t.Errorf("%s is %v, %v", text, got, err)
		}
	}
	for _, text := range []string{
		`12.5`, `{"currency":"USD"}`, `{"minor":1250}`, `{"minor":12.5,"currency":"USD"}`, `{"minor":1,"currency":"USD","major":1}`,
	} {
		if err := json.Unmarshal([]byte(text), new(orderqueue.Money)); err == nil {
			t.Errorf("%s was taken", text)
		}
	}
	if want.Yen() != nil || *orderqueue.Yen(5).Yen() != 5 {
		t.Error("a field named for yen holds yen and nothing else")
	}
}
