package trading

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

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

	// MaxTotal is MaxTotalYen for any currency. It must be in the shop's. If both
	// are set they must agree. [Intent.Limit] reads whichever is set.
	MaxTotal orderqueue.Money `json:"max_total,omitzero"`
	// Items are 1 to 50 items for one order, in place of ItemURL, Quantity,
	// VariantID, Options and ExpectedTitle. All of them are bought, or none.
	Items []BasketItem `json:"items,omitzero"`
	// Checkout has values for the shop's checkout, by the names that the shop
	// takes: an address, a shipping method, a coupon. There may be 50, each with a
	// name of up to 64 characters and a value of up to 1,000.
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

// Limit returns the most that the order may cost, from MaxTotal or MaxTotalYen.
// It is zero if the intent sets no limit.
func (i Intent) Limit() orderqueue.Money {
	if i.MaxTotal.IsZero() && i.MaxTotalYen != nil {
		return orderqueue.Yen(*i.MaxTotalYen)
	}
	return i.MaxTotal
}

func (i Intent) pays() bool { return i.Pay == nil || *i.Pay }

const (
	maxItems            = 50
	maxCheckoutValues   = 50
	maxCheckoutNameLen  = 64
	maxCheckoutValueLen = 1000

	itemKeys = "item_url, quantity, variant_id, options, expected_title"
)

var errUnknownKey = errors.New("is not a known key")

// ParseIntent reads a task's intent. It takes a value in any form that can mean
// only one thing, such as "2" or 2.0 for 2, and null as absent. It refuses an
// unknown key, since a misspelt limit that was ignored would buy wrongly. A
// max_total in yen also sets MaxTotalYen. Its errors wrap [ErrInvalidIntent] and
// name the key.
func ParseIntent(data []byte) (Intent, error) {
	intent, err := parseIntent(jsontext.TrimBOM(data))
	if err != nil {
		return Intent{}, fmt.Errorf("%w: %w", ErrInvalidIntent, err)
	}
	return intent, nil
}

func parseIntent(data []byte) (Intent, error) {
	if err := jsontext.Check(data); err != nil {
		return Intent{}, err
	}
	var (
		intent Intent
		item   BasketItem
	)
	err := eachKey(data, itemKeys+", items, max_total, max_total_yen, checkout, pay", func(key string, value json.RawMessage) error {
		if err := item.set(key, value); !errors.Is(err, errUnknownKey) {
			return err
		}
		return intent.set(key, value)
	})
	if err != nil {
		return Intent{}, err
	}
	if err := intent.setSingleItem(item); err != nil {
		return Intent{}, err
	}
	if intent.MaxTotalYen != nil && intent.Limit() != orderqueue.Yen(*intent.MaxTotalYen) {
		return Intent{}, fmt.Errorf(`"max_total" is %s and "max_total_yen" is %d: give one limit`, intent.MaxTotal, *intent.MaxTotalYen)
	}
	intent.MaxTotalYen = intent.Limit().Yen()
	return intent, nil
}

// eachKey gives set the members of an object, and puts the key before its error.
func eachKey(object []byte, known string, set func(key string, value json.RawMessage) error) error {
	var fields map[string]json.RawMessage
	if json.Unmarshal(object, &fields) != nil {
		return errors.New("it must be a JSON object")
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		err := set(key, fields[key])
		if errors.Is(err, errUnknownKey) {
			// Not wrapped, or the key that holds this object would count as unknown too.
			return fmt.Errorf("%.60q %s: use one of %s", key, errUnknownKey.Error(), known)
		}
		if err != nil {
			return fmt.Errorf("%.60q %w", key, err)
		}
	}
	return nil
}

func (i *Intent) set(key string, value json.RawMessage) (err error) {
	switch key {
	case "items":
		i.Items, err = jsonItems(value)
	case "checkout":
		i.Checkout, err = jsonCheckout(value)
	case "max_total":
		i.MaxTotal, err = jsonLimit(value)
	case "max_total_yen":
		i.MaxTotalYen, err = jsonCount(value, math.MaxInt64)
	case "pay":
		i.Pay, err = jsonFlag(value)
	default:
		err = errUnknownKey
	}
	return err
}

// setSingleItem takes the item whose keys stood at the top of the intent.
func (i *Intent) setSingleItem(item BasketItem) error {
	switch key := item.firstKey(); {
	case i.Items != nil && key != "":
		return fmt.Errorf(`%q cannot stand beside "items": put it in the item that it is for`, key)
	case i.Items != nil:
		return nil
	case item.ItemURL == "":
		return errors.New(`"item_url" is required, or else "items"`)
	}
	i.ItemURL, i.Quantity, i.VariantID = item.ItemURL, cmp.Or(item.Quantity, 1), item.VariantID
	i.Options, i.ExpectedTitle = item.Options, item.ExpectedTitle
	return nil
}

func (b *BasketItem) set(key string, value json.RawMessage) (err error) {
	switch key {
	case "item_url":
		b.ItemURL, err = jsonString(value)
		b.ItemURL = strings.TrimSpace(b.ItemURL)
	case "expected_title":
		b.ExpectedTitle, err = jsonString(value)
	case "variant_id":
		b.VariantID, err = jsonLabel(value)
	case "options":
		b.Options, err = jsonOptions(value)
	case "quantity":
		var n *int64
		n, err = jsonCount(value, math.MaxInt32)
		if n != nil {
			b.Quantity = int(*n)
		}
	default:
		err = errUnknownKey
	}
	return err
}

// firstKey names a field that is set, or is "" if none is.
func (b BasketItem) firstKey() string {
	switch {
	case b.ItemURL != "":
		return "item_url"
	case b.Quantity != 0:
		return "quantity"
	case b.VariantID != "":
		return "variant_id"
	case b.Options != nil:
		return "options"
	case b.ExpectedTitle != "":
		return "expected_title"
	}
	return ""
}

func jsonItems(value json.RawMessage) ([]BasketItem, error) {
	var objects []json.RawMessage
	switch {
	case json.Unmarshal(value, &objects) != nil:
		return nil, fmt.Errorf("must be an array of items, not %.60s", value)
	case objects == nil:
		return nil, nil
	case len(objects) < 1 || len(objects) > maxItems:
		return nil, fmt.Errorf("must have 1 to %d items, not %d", maxItems, len(objects))
	}
	items := make([]BasketItem, len(objects))
	for n, object := range objects {
		item := &items[n]
		item.Quantity = 1
		if err := eachKey(object, itemKeys, item.set); err != nil {
			return nil, fmt.Errorf("has a fault in item %d: %w", n+1, err)
		}
		if item.ItemURL == "" {
			return nil, fmt.Errorf(`has a fault in item %d: "item_url" is required`, n+1)
		}
		// Pasted twice, or wanted twice? Either guess can be wrong.
		twin := slices.IndexFunc(items[:n], item.sameProduct)
		if twin >= 0 {
			return nil, fmt.Errorf(`has the same thing as item %d and item %d: give it once, with the whole "quantity"`, twin+1, n+1)
		}
	}
	return items, nil
}

func jsonCheckout(value json.RawMessage) (map[string]string, error) {
	values, err := jsonOptions(value)
	if err != nil {
		return nil, err
	}
	if len(values) > maxCheckoutValues {
		return nil, fmt.Errorf("may have %d values at most, not %d", maxCheckoutValues, len(values))
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if strings.TrimSpace(name) == "" || utf8.RuneCountInString(name) > maxCheckoutNameLen {
			return nil, fmt.Errorf("has %.60q, but a name must have 1 to %d characters", name, maxCheckoutNameLen)
		}
		if utf8.RuneCountInString(values[name]) > maxCheckoutValueLen {
			return nil, fmt.Errorf("has %.60q, which is longer than %d characters", name, maxCheckoutValueLen)
		}
	}
	return values, nil
}

func jsonLimit(value json.RawMessage) (orderqueue.Money, error) {
	var limit orderqueue.Money
	if err := json.Unmarshal(value, &limit); err != nil {
		return limit, fmt.Errorf("cannot be read: %w", err)
	}
	if limit.Minor < 1 && string(value) != "null" {
		return limit, fmt.Errorf("must be more than zero, not %.60s", value)
	}
	return limit, nil
}
