package console

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/orderonce/orderonce/orderqueue"
)

// HideKeys returns a function for [Config.ShowIntent] that hides the values of
// these keys, at any depth and in any letter case, from everyone.
func HideKeys(keys ...string) func(Person, orderqueue.Task) json.RawMessage {
	return func(_ Person, t orderqueue.Task) json.RawMessage { return hide(t.Intent, keys) }
}

// hide never decodes a number, so that every digit stays.
func hide(value json.RawMessage, keys []string) json.RawMessage {
	const hidden = `"(hidden)"`
	var (
		object map[string]json.RawMessage
		list   []json.RawMessage
		out    bytes.Buffer
		err    error
	)
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	switch {
	case json.Unmarshal(value, &object) == nil:
		for key, member := range object {
			object[key] = json.RawMessage(hidden)
			if !slices.ContainsFunc(keys, func(k string) bool { return strings.EqualFold(k, key) }) {
				object[key] = hide(member, keys)
			}
		}
		err = encoder.Encode(object)
	case json.Unmarshal(value, &list) == nil:
		for i := range list {
			list[i] = hide(list[i], keys)
		}
		err = encoder.Encode(list)
	default:
		err = encoder.Encode(value)
	}
	if err != nil {
		return json.RawMessage(hidden)
	}
	return out.Bytes()
}

// basket is what an order's intent asks for.
type basket struct {
	Items    []item
	Limit    orderqueue.Money
	Checkout map[string]string
}

type item struct {
	URL, Title, Quantity, Variant string
	Options                       map[string]string
}

// basketOf reads each key separately, so that a hidden or malformed one does not
// affect the others. The page shows the whole intent as well.
func basketOf(intent json.RawMessage) (b basket) {
	var keys map[string]json.RawMessage
	_ = json.Unmarshal(intent, &keys)
	var items []json.RawMessage
	if json.Unmarshal(keys["items"], &items) != nil || len(items) == 0 {
		items = []json.RawMessage{intent}
	}
	for _, raw := range items {
		if it := itemOf(raw); it.URL != "" {
			b.Items = append(b.Items, it)
		}
	}
	var yen *int64
	if json.Unmarshal(keys["max_total_yen"], &yen) == nil && yen != nil {
		b.Limit = orderqueue.Yen(*yen)
	}
	var limit orderqueue.Money
	if json.Unmarshal(keys["max_total"], &limit) == nil && !limit.IsZero() {
		b.Limit = limit
	}
	_ = json.Unmarshal(keys["checkout"], &b.Checkout)
	return b
}

func itemOf(raw json.RawMessage) (it item) {
	var keys map[string]json.RawMessage
	_ = json.Unmarshal(raw, &keys)
	_ = json.Unmarshal(keys["item_url"], &it.URL)
	_ = json.Unmarshal(keys["expected_title"], &it.Title)
	_ = json.Unmarshal(keys["variant_id"], &it.Variant)
	_ = json.Unmarshal(keys["options"], &it.Options)
	it.Quantity = "1"
	if given, ok := keys["quantity"]; ok && string(given) != "null" {
		it.Quantity = string(bytes.Trim(given, `"`))
	}
	return it
}
