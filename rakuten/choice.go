package rakuten

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orderonce/orderonce/trading"
)

// choice is a variant and its options, named as on the item page.
type choice struct {
	sku     sku
	options map[string]string
}

// choose checks an item against the page before the cart is touched. The error for a
// wrong choice lists the valid ones, since the caller cannot see the page.
func (l itemOffer) choose(item trading.BasketItem, now time.Time) (choice, error) {
	s, err := l.chooseVariant(item.VariantID)
	if err != nil {
		return choice{}, err
	}
	options, err := l.chooseOptions(item.Options)
	if err != nil {
		return choice{}, err
	}
	if reason := l.whyNotOnSale(s, max(item.Quantity, 1), now); reason != "" {
		return choice{}, fmt.Errorf("%w: %s", trading.ErrUnavailable, reason)
	}
	return choice{sku: s, options: options}, nil
}

func (l itemOffer) chooseVariant(id string) (sku, error) {
	if id == "" && len(l.skus) == 1 {
		return l.skus[0], nil
	}
	if id == "" {
		return sku{}, invalid("variant_id is needed; the choices are %s", l.variants())
	}
	for _, s := range l.skus {
		if s.ID == id {
			return s, nil
		}
	}
	return sku{}, invalid("variant_id %q is not this item's; the choices are %s", shorten(id), l.variants())
}

func (l itemOffer) whyNotOnSale(s sku, quantity int, now time.Time) string {
	const layout = "2006-01-02 15:04 MST"
	name, others := "the item", ""
	if len(l.skus) > 1 {
		name, others = fmt.Sprintf("variant %q", s.ID), "; the choices are "+l.variants()
	}
	switch {
	case now.Before(l.opens):
		return "the sale opens at " + l.opens.In(japan()).Format(layout)
	case !l.closes.IsZero() && now.After(l.closes):
		return "the sale closed at " + l.closes.In(japan()).Format(layout)
	case s.hidden:
		return name + " is not on offer" + others
	case s.SoldOut:
		return name + " is sold out" + others
	case s.Stock != nil && 0 < *s.Stock && *s.Stock < quantity:
		return fmt.Sprintf("%s has %d in stock, and the quantity is %d", name, *s.Stock, quantity)
	}
	return ""
}

func (l itemOffer) variants() string {
	var names []string
	for _, s := range l.skus {
		if s.hidden {
			continue
		}
		name := strconv.Quote(s.ID)
		if s.Label != "" {
			name += " (" + s.Label + ")"
		}
		if s.SoldOut {
			name += " sold out"
		}
		names = append(names, name)
	}
	return joinNames(names)
}

func (l itemOffer) chooseOptions(wanted map[string]string) (map[string]string, error) {
	var labels []string
	for _, o := range l.options {
		labels = append(labels, o.label)
	}
	chosen := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		o, ok := pick(l.options, name, func(o option) (string, string) { return o.label, o.key })
		if !ok {
			return nil, invalid("options: %q does not name one option of this item; it has %s", shorten(name), quoted(labels))
		}
		if _, twice := chosen[o.label]; twice {
			return nil, invalid("options: %q is given twice", o.label)
		}
		value, err := o.choose(wanted[name])
		if err != nil {
			return nil, err
		}
		chosen[o.label] = value
	}
	maps.DeleteFunc(chosen, func(_, value string) bool { return value == "" })
	var missing []string
	for _, o := range l.options {
		if o.required && chosen[o.label] == "" {
			missing = append(missing, fmt.Sprintf("%q is required and takes %s", o.label, o.accepts()))
		}
	}
	if len(missing) > 0 {
		return nil, invalid("options: %s", strings.Join(missing, "; "))
	}
	if len(chosen) == 0 {
		return nil, nil
	}
	return chosen, nil
}

func (o option) choose(value string) (string, error) {
	value = strings.TrimSpace(value)
	if value == "" || len(o.selections) == 0 {
		return value, nil
	}
	s, ok := pick(o.selections, value, func(s selection) (string, string) { return s.label, s.value })
	if !ok {
		return "", invalid("options: %q cannot be %q; it takes %s", o.label, shorten(value), o.accepts())
	}
	return s.label, nil
}

func (o option) accepts() string {
	if len(o.selections) == 0 {
		return "any text"
	}
	return "one of " + quoted(o.values())
}

// pick finds the one entry that text names: by its label, else by its key, else
// by a label that differs only in spaces and character width.
func pick[T any](entries []T, text string, names func(T) (label, key string)) (T, bool) {
	var byLabel, byKey, byNormalizedLabel []T
	for _, entry := range entries {
		switch label, key := names(entry); {
		case text == label:
			byLabel = append(byLabel, entry)
		case text == key && key != "":
			byKey = append(byKey, entry)
		case normalizeText(text) == normalizeText(label):
			byNormalizedLabel = append(byNormalizedLabel, entry)
		}
	}
	for _, found := range [][]T{byLabel, byKey, byNormalizedLabel} {
		if len(found) > 0 {
			return found[0], len(found) == 1
		}
	}
	var none T
	return none, false
}

func quoted(names []string) string {
	var all []string
	for _, name := range names {
		all = append(all, strconv.Quote(name))
	}
	return joinNames(all)
}

func joinNames(names []string) string {
	const limit = 40
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > limit:
		return fmt.Sprintf("%s and %d more, which an item_detail query lists", strings.Join(names[:limit], ", "), len(names)-limit)
	}
	return strings.Join(names, ", ")
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", trading.ErrInvalidIntent, fmt.Sprintf(format, args...))
}
