package orderfile

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/orderonce/orderonce/internal/jsontext"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
	"github.com/orderonce/orderonce/trading"
)

// Order is a request that has passed the checks, and has an id.
type Order struct {
	orderqueue.Request
	// DerivedID is true if the id was made from the content.
	DerivedID bool
	// Receipt is the queue's answer, once the task is known to exist.
	Receipt *orderqueue.Receipt

	entry
	// content is a digest of all that a repeated submit must match.
	content [32]byte
}

// Line is the order's first line in JSON or row in CSV, or 0 if it is from no file.
func (o *Order) Line() int { return o.line }

// batch checks orders, each alone and against those before it.
type batch struct {
	Config
	orders []*Order
	byID   map[string]*Order
}

// add returns the earlier order if e only repeats it.
func (b *batch) add(e entry) (repeated *Order, err error) {
	o, err := b.check(e)
	if err != nil {
		return nil, err
	}
	switch first := b.byID[o.ID]; {
	case first == nil:
		if b.byID == nil {
			b.byID = map[string]*Order{}
		}
		b.byID[o.ID], b.orders = o, append(b.orders, o)
		return nil, nil
	case o.DerivedID:
		// One order pasted twice, or two orders? Either guess can be wrong.
		return nil, fmt.Errorf("is the same order as %s; to buy it twice give this one a task_id, or else remove it", first.place())
	case o.content != first.content || !reflect.DeepEqual(o.Hold, first.Hold) || !maps.Equal(o.Metadata, first.Metadata):
		return nil, fmt.Errorf("task_id: %s is also on %s, with other content", o.ID, first.place())
	default:
		return first, nil
	}
}

func (b *batch) check(e entry) (*Order, error) {
	req, err := orderhttp.ParseRequest(e.body)
	if err != nil {
		return nil, withoutCode(err)
	}
	req.Intent, err = jsontext.Encode(req.Intent) // without its spaces, as it is sent
	if err != nil {
		return nil, err
	}
	if err := b.checkIntent(e, req.Intent); err != nil {
		return nil, err
	}
	intent, err := jsontext.Digest(req.Intent)
	if err != nil {
		return nil, err
	}
	// Derived ids are stored: if this form changed, an old file would buy again.
	o := &Order{entry: e, Request: req, DerivedID: req.ID == ""}
	o.body = nil
	form := fmt.Appendf(nil, "%x %q %d %q %q %q %d %q",
		intent, req.Site, req.Priority, req.Mode, req.Account, req.AssignedWorker, req.ExpiresAt.UnixMicro(), req.SettleCurrency)
	if req.Kind != "" || !req.NotBefore.IsZero() {
		form = fmt.Appendf(form, " %q %d", req.Kind, req.NotBefore.UnixMicro())
	}
	// The hold is left out, so that the same file from a second requester is a conflict, and no new order.
	o.content = sha256.Sum256(form)
	if o.DerivedID {
		o.ID = o.contentID(b.Batch)
	}
	return o, nil
}

// contentID is the id that the order gets if it is given none.
func (o *Order) contentID(batch string) string { return fmt.Sprintf("%s-%x", batch, o.content[:10]) }

// checkIntent holds a shop order to the worker's rules. A list of items in JSON gets only
// a note, since a worker of the user's own may have taken such a list before ours did.
func (b *batch) checkIntent(e entry, intent json.RawMessage) error {
	type item struct {
		URL json.RawMessage `json:"item_url"`
	}
	var given struct {
		item
		Items []item
	}
	_ = json.Unmarshal(intent, &given) // A key of another type is skipped, and the rest is read.
	if b.AnyIntent || given.URL == nil && !slices.ContainsFunc(given.Items, func(i item) bool { return i.URL != nil }) {
		return nil
	}
	_, err := trading.ParseIntent(intent)
	switch {
	case err == nil:
		return nil
	case given.URL == nil && !e.isRow:
		b.notef("%v", e.at(fmt.Errorf("order-worker would fail this task: %w", err)))
		return nil
	}
	return fmt.Errorf("%w (for a worker of your own, %s skips this check)", err, b.option("AnyIntent"))
}

// withoutCode returns a refusal as a plain fault of the file, since no gateway has answered.
func withoutCode(err error) error {
	if refusal, ok := errors.AsType[*orderqueue.Error](err); ok {
		return errors.New(refusal.Msg)
	}
	return err
}

// EncodeIntent writes an intent in one form for one meaning, since an id may be
// made from it. A limit in yen goes under the key that every worker knows.
func EncodeIntent(intent trading.Intent) (json.RawMessage, error) {
	if yen := intent.Limit().Yen(); yen != nil {
		intent.MaxTotalYen, intent.MaxTotal = yen, orderqueue.Money{}
	}
	if len(intent.Items) == 1 {
		item := intent.Items[0]
		intent.ItemURL, intent.Quantity, intent.VariantID = item.ItemURL, item.Quantity, item.VariantID
		intent.Options, intent.ExpectedTitle, intent.Items = item.Options, item.ExpectedTitle, nil
	}
	return jsontext.Encode(struct {
		// This hides the Intent's own field, which is written even when it is empty.
		ItemURL string `json:"item_url,omitzero"`
		trading.Intent
	}{intent.ItemURL, intent})
}
