package trading

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/internal/jsontext"
	"github.com/orderonce/orderonce/orderqueue"
)

// OrderListResult is the result of an order_list query.
type OrderListResult struct {
	Kind accountquery.Kind `json:"kind"`
	// Since and MaxPages are as the worker understood them.
	Since    *time.Time `json:"since"`
	MaxPages int        `json:"max_pages"`
	// WindowFullyCovered is true only if the pages reached an order older than
	// Since, or the end of the history. If it is false, an order that is missing
	// here may still be on the account, and StoppedBecause says why.
	WindowFullyCovered bool   `json:"window_fully_covered"`
	StoppedBecause     string `json:"stopped_because,omitzero"`
	// Orders are those from Since on, newest first.
	Orders []Order `json:"orders"`
	// RawPages is the site's own data for each page that has any, in order.
	RawPages []json.RawMessage `json:"raw_pages"`
	// RawOmitted is true when there was raw data, and it was left out.
	RawOmitted bool `json:"raw_omitted"`
}

// OrderDetailResult is the result of an order_detail query.
type OrderDetailResult struct {
	Kind        accountquery.Kind `json:"kind"`
	OrderNumber string            `json:"order_number"`
	// Found is false for an order that the site does not show, or not yet.
	Found bool `json:"found"`
	// StageLabel is the site's own word for the state. It and OrderState are nil
	// where the page gives none.
	StageLabel *string           `json:"stage_label"`
	OrderState *orderqueue.State `json:"order_state"`
	Order      *Order            `json:"order"`
	RawData
}

// ItemDetailResult is the result of an item_detail query.
type ItemDetailResult struct {
	Kind accountquery.Kind `json:"kind"`
	// ItemURL is in the site's normal form.
	ItemURL  string    `json:"item_url"`
	Title    string    `json:"title"`
	Variants []Variant `json:"variants"`
	Options  []Option  `json:"options"`
	RawData
}

// RawData is the site's own data for one page. Its form is the site's, and can change.
type RawData struct {
	Raw json.RawMessage `json:"raw"`
	// RawAvailable is true when Raw holds it.
	RawAvailable bool `json:"raw_available"`
	// RawOmitted is true when there was raw data, and it was left out.
	RawOmitted bool `json:"raw_omitted"`
}

func rawData(raw json.RawMessage) RawData {
	if len(raw) == 0 {
		return RawData{}
	}
	return RawData{Raw: raw, RawAvailable: true}
}

type queryResult interface {
	// dropRaw reports whether there was raw data to drop.
	dropRaw() bool
	// wire returns the value to encode.
	wire() any
}

func (r *RawData) dropRaw() bool {
	had := r.RawAvailable
	*r = RawData{RawOmitted: r.RawOmitted || had}
	return had
}

func (r *OrderListResult) dropRaw() bool {
	had := len(r.RawPages) > 0
	r.RawPages, r.RawOmitted = []json.RawMessage{}, r.RawOmitted || had
	return had
}

func (r *OrderListResult) wire() any {
	orders := make([]wireOrder, len(r.Orders))
	for i, order := range r.Orders {
		orders[i] = toWireOrder(order)
	}
	return struct {
		*OrderListResult
		Orders []wireOrder `json:"orders"`
	}{r, orders}
}

func (r *OrderDetailResult) wire() any {
	if r.Order == nil {
		return r
	}
	return struct {
		*OrderDetailResult
		Order wireOrder `json:"order"`
	}{r, toWireOrder(*r.Order)}
}

// wire gives price_yen as null for another currency, since 0 would read as free.
func (r *ItemDetailResult) wire() any {
	type wireVariant struct {
		Variant
		PriceYen *int64 `json:"price_yen"`
	}
	variants := make([]wireVariant, len(r.Variants))
	for i, v := range r.Variants {
		variants[i] = wireVariant{v, amount.Either(v.Price, &v.PriceYen).Yen()}
	}
	return struct {
		*ItemDetailResult
		Variants []wireVariant `json:"variants"`
	}{r, variants}
}

// wireOrder has the keys that callers rely on even where the site does not show
// them, as null, and its times in UTC.
type wireOrder struct {
	Order
	PlacedAt *time.Time        `json:"order_date"`
	ShopID   *int64            `json:"shop_id"`
	ShopName *string           `json:"shop_name"`
	State    *orderqueue.State `json:"order_state"`
	TotalYen *int64            `json:"total_yen"`
	Lines    []wireLine        `json:"items"`
}

type wireLine struct {
	Line
	ItemID *int64 `json:"item_id"`
}

func toWireOrder(order Order) wireOrder {
	order.PayDeadline = order.PayDeadline.UTC()
	lines := make([]wireLine, len(order.Lines))
	for i, line := range order.Lines {
		lines[i] = wireLine{Line: line, ItemID: nilIfZero(line.ItemID)}
	}
	return wireOrder{
		Order: order, PlacedAt: nilIfZero(order.PlacedAt.UTC()), ShopID: nilIfZero(order.ShopID),
		ShopName: nilIfZero(order.ShopName), State: nilIfZero(order.State), TotalYen: order.TotalYen, Lines: lines,
	}
}

func nilIfZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// encodeQueryResult keeps raw data as the site gave it, apart from its spacing.
func encodeQueryResult(result queryResult, limit int) (json.RawMessage, error) {
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(result.wire()); err != nil {
		return nil, failQuery(orderqueue.ReasonNotUnderstood, "the site's data cannot be written as JSON: %v", err)
	}
	encoded := jsontext.Scrub(bytes.TrimSpace(buf.Bytes()))
	if len(encoded) > limit {
		return nil, failQuery(orderqueue.ReasonTooLarge,
			"the result has %d bytes without raw data, and the limit is %d; ask for a later since or fewer pages", len(encoded), limit)
	}
	return encoded, nil
}
