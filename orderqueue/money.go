package orderqueue

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/orderonce/orderonce/internal/iso4217"
)

// Money is an exact amount in one currency. The zero value means "no amount",
// which is not the same as 0.00 USD.
//
// Its JSON is {"minor": 1250, "currency": "USD"}. It is also read from the text
// "12.50 USD".
type Money struct {
	// Minor counts the currency's smallest unit: cents for USD, yen for JPY.
	Minor int64 `json:"minor"`
	// Currency is an ISO 4217 code in upper case.
	Currency string `json:"currency"`
}

// Yen returns that many Japanese yen.
func Yen(amount int64) Money { return Money{Minor: amount, Currency: "JPY"} }

// IsZero reports whether m is "no amount".
func (m Money) IsZero() bool { return m == Money{} }

// Yen returns the amount for a field that is named for yen. It is nil for any
// other currency: nothing is converted.
func (m Money) Yen() *int64 {
	if m.Currency != "JPY" {
		return nil
	}
	return new(m.Minor)
}

// String gives the form that [ParseMoney] reads, such as "12.50 USD" or
// "1980 JPY". It is empty for the zero value.
func (m Money) String() string {
	if m.IsZero() {
		return ""
	}
	decimals, _ := iso4217.Decimals(m.Currency)
	digits, negative := strings.CutPrefix(strconv.FormatInt(m.Minor, 10), "-")
	if decimals > 0 {
		digits = strings.Repeat("0", max(0, decimals+1-len(digits))) + digits
		digits = digits[:len(digits)-decimals] + "." + digits[len(digits)-decimals:]
	}
	if negative {
		digits = "-" + digits
	}
	return digits + " " + m.Currency
}

var moneyText = regexp.MustCompile(`^(?:([A-Z]{3})[\s\p{Zs}]*)?([0-9]+)(?:\.([0-9]+))?(?:[\s\p{Zs}]*([A-Z]{3}))?$`)

// ParseMoney reads an amount with its currency's code, such as "12.50 USD",
// "12 usd" or "JPY 1980". It refuses a sign, a symbol such as $, a comma, and
// more decimals than the currency has: "12,50" and "1.000" mean different
// amounts in different countries.
func ParseMoney(text string) (Money, error) {
	m, err := parseMoney(strings.ToUpper(strings.TrimSpace(text)))
	if err != nil {
		return Money{}, fmt.Errorf("%.60q is not an amount of money: %w", text, err)
	}
	return m, nil
}

func parseMoney(text string) (Money, error) {
	parts := moneyText.FindStringSubmatch(text)
	if parts == nil || (parts[1] == "") == (parts[4] == "") {
		return Money{}, errors.New(`write digits and a currency code, with no comma, as in "1250.00 USD"`)
	}
	currency, whole, fraction := parts[1]+parts[4], parts[2], parts[3]
	decimals, known := iso4217.Decimals(currency)
	if !known {
		return Money{}, fmt.Errorf("%s is not an ISO 4217 currency code", currency)
	}
	if decimals == 0 && (fraction == "0" || fraction == "00") {
		fraction = ""
	}
	if len(fraction) > decimals {
		return Money{}, fmt.Errorf("%s has %d digits after the point", currency, decimals)
	}
	minor, err := strconv.ParseInt(whole+fraction+strings.Repeat("0", decimals-len(fraction)), 10, 64)
	if err != nil {
		return Money{}, errors.New("it is too large")
	}
	return Money{Minor: minor, Currency: currency}, nil
}

// UnmarshalJSON reads either form of an amount. An object needs both of its
// keys and no other, so that a misspelt one is not taken for 0.
func (m *Money) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	var text string
	if json.Unmarshal(data, &text) == nil {
		parsed, err := ParseMoney(text)
		*m = parsed
		return err
	}

	var object struct {
		Minor    *int64 `json:"minor"`
		Currency string `json:"currency"`
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&object) != nil || object.Minor == nil {
		return fmt.Errorf(`%.60s is not an amount of money: write "12.50 USD" or {"minor": 1250, "currency": "USD"}`, data)
	}
	parsed := Money{Minor: *object.Minor, Currency: strings.ToUpper(object.Currency)}
	if _, known := iso4217.Decimals(parsed.Currency); !known && !parsed.IsZero() {
		return fmt.Errorf("%.20q is not an ISO 4217 currency code", object.Currency)
	}
	*m = parsed
	return nil
}
