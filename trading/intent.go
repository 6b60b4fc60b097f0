package trading

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/width"

	"github.com/orderonce/orderonce/internal/jsontext"
	"github.com/orderonce/orderonce/orderqueue"
)

// Intent is what a task asks the worker to buy. One task makes one order.
type Intent struct {
	ItemURL string `json:"item_url"`
	// Quantity is 1 by default.
	Quantity  int    `json:"quantity,omitzero"`
	VariantID string `json:"variant_id,omitzero"`
	// Options maps an option's name to the chosen value.
	Options map[string]string `json:"options,omitzero"`
	// MaxTotalYen limits the whole order, in place of the worker's own limit.
	MaxTotalYen *int64 `json:"max_total_yen,omitzero"`
	// ExpectedTitle stops the task unless the item's title contains it.
	ExpectedTitle string `json:"expected_title,omitzero"`
	// Pay is true by default. If false, an unpaid order is a success.
	Pay *bool `json:"pay,omitzero"`

	// MaxTotal is MaxTotalYen for any currency. It must be in the shop's.
	MaxTotal orderqueue.Money `json:"max_total,omitzero"`
	// Items are 1 to 50 items for one order, in place of ItemURL, Quantity,
	// VariantID, Options and ExpectedTitle. All of them are bought, or none.
	Items []BasketItem `json:"items,omitzero"`
	// Checkout has values for the shop's checkout, by the names that the shop
	// takes: an address, a shipping method, a coupon.
	Checkout map[string]string `json:"checkout,omitzero"`
}

// Basket returns what the intent asks for, whether it has one item or several.
func (i Intent) Basket() Basket {
	items := slices.Clone(i.Items)
	if len(items) == 0 {
		items = []BasketItem{{
			ItemURL: i.ItemURL, Quantity: i.Quantity, VariantID: i.VariantID, Options: i.Options, ExpectedTitle: i.ExpectedTitle,
		}}
	}
	for n := range items {
		items[n].Quantity = cmp.Or(items[n].Quantity, 1)
	}
	return Basket{Items: items, Checkout: i.Checkout}
}

func (i Intent) pays() bool { return i.Pay == nil || *i.Pay }

// ParseIntent reads a task's intent. It takes a value in any form that can mean
// only one thing, such as "2" or 2.0 for 2, and null as absent. It refuses an
// unknown key, since a misspelt limit that was ignored would buy wrongly. Its
// errors wrap [ErrInvalidIntent] and name the key.
func ParseIntent(data []byte) (Intent, error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if err := jsontext.Check(data); err != nil {
		return Intent{}, fmt.Errorf("%w: %w", ErrInvalidIntent, err)
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(data, &fields) != nil {
		return Intent{}, fmt.Errorf("%w: it must be a JSON object", ErrInvalidIntent)
	}
	intent := Intent{Quantity: 1}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if err := intent.set(key, fields[key]); err != nil {
			return Intent{}, fmt.Errorf("%w: %.60q %w", ErrInvalidIntent, key, err)
		}
	}
	if intent.ItemURL == "" {
		return Intent{}, fmt.Errorf(`%w: "item_url" is required`, ErrInvalidIntent)
	}
	return intent, nil
}

func (i *Intent) set(key string, value json.RawMessage) (err error) {
	switch key {
	case "item_url":
		i.ItemURL, err = jsonString(value)
		i.ItemURL = strings.TrimSpace(i.ItemURL)
	case "expected_title":
		i.ExpectedTitle, err = jsonString(value)
	case "variant_id":
		i.VariantID, err = jsonLabel(value)
	case "options":
		i.Options, err = jsonOptions(value)
	case "quantity":
		var n *int64
		if n, err = jsonCount(value, math.MaxInt32); n != nil {
			i.Quantity = int(*n)
		}
	case "max_total_yen":
		i.MaxTotalYen, err = jsonCount(value, math.MaxInt64)
	case "pay":
		i.Pay, err = jsonFlag(value)
	default:
		err = errors.New("is not a known key: use item_url, quantity, variant_id, options, max_total_yen, expected_title or pay")
	}
	return err
}

func jsonString(value json.RawMessage) (string, error) {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return "", fmt.Errorf("must be a string, not %.60s", value)
	}
	return text, nil
}

// jsonLabel also takes a number, with its digits as they were written.
func jsonLabel(value json.RawMessage) (string, error) {
	if value[0] == '-' || '0' <= value[0] && value[0] <= '9' {
		return string(value), nil
	}
	return jsonString(value)
}

func jsonOptions(value json.RawMessage) (map[string]string, error) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(value, &fields) != nil {
		return nil, fmt.Errorf("must be an object of names and values, not %.60s", value)
	}
	var options map[string]string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if string(fields[name]) == "null" {
			continue
		}
		chosen, err := jsonLabel(fields[name])
		if err != nil {
			return nil, fmt.Errorf("has %.60q, which %w", name, err)
		}
		if options == nil {
			options = map[string]string{}
		}
		options[name] = chosen
	}
	return options, nil
}

var (
	// A string may have two zeros after its point and no more: in much of the
	// world "1.000" is a thousand.
	wholeNumber = regexp.MustCompile(`^([0-9]+)(\.00?)?$`)
	jsonNumber  = regexp.MustCompile(`^([0-9]+)(?:\.([0-9]+))?(?:[eE]([+-]?[0-9]{1,2}))?$`)
)

// jsonCount reads a whole number from 1 to limit. It never passes through a float.
func jsonCount(value json.RawMessage, limit int64) (*int64, error) {
	if string(value) == "null" {
		return nil, nil
	}
	digits := numberDigits(string(value))
	if text, err := jsonString(value); err == nil {
		if parts := wholeNumber.FindStringSubmatch(strings.TrimSpace(width.Fold.String(text))); parts != nil {
			digits = parts[1]
		}
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	switch {
	case errors.Is(err, strconv.ErrRange) || n > limit:
		return nil, fmt.Errorf("is too large: %.60s", value)
	case err != nil || n < 1:
		return nil, fmt.Errorf("must be a whole number of 1 or more, not %.60s", value)
	}
	return &n, nil
}

// numberDigits returns the digits of a JSON number that is whole, or else "".
func numberDigits(number string) string {
	parts := jsonNumber.FindStringSubmatch(number)
	if parts == nil {
		return ""
	}
	exponent, _ := strconv.Atoi(parts[3]) // 0 when there is none
	digits, point := parts[1]+parts[2], len(parts[1])+exponent
	if point >= len(digits) {
		return digits + strings.Repeat("0", point-len(digits))
	}
	if point < 0 || strings.Trim(digits[point:], "0") != "" {
		return ""
	}
	return digits[:point]
}

func jsonFlag(value json.RawMessage) (*bool, error) {
	switch strings.ToLower(string(value)) {
	case "null":
		return nil, nil
	case "true", `"true"`:
		return new(true), nil
	case "false", `"false"`:
		return new(false), nil
	}
	return nil, fmt.Errorf("must be true or false, not %.60s", value)
}
