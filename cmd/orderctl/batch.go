package main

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

// order is an entry that passed the checks.
type order struct {
	entry
	orderqueue.Request
	// content is a digest of all that a repeated submit must match.
	content [32]byte
	// derived is true if the id was made from the content.
	derived bool
	// receipt is the gateway's answer, once there is one.
	receipt *orderqueue.Receipt
}

// batch checks orders, each alone and against those before it.
type batch struct {
	// name goes into derived ids, so that the same things can be ordered again.
	name      string
	anyIntent bool
	orders    []*order
	byID      map[string]*order
}

// add returns the earlier order if e only repeats it.
func (b *batch) add(e entry) (repeated *order, err error) {
	o, err := b.check(e)
	if err != nil {
		return nil, err
	}
	switch first := b.byID[o.ID]; {
	case first == nil:
		if b.byID == nil {
			b.byID = map[string]*order{}
		}
		b.byID[o.ID], b.orders = o, append(b.orders, o)
		return nil, nil
	case o.derived:
		// One order pasted twice, or two orders? Either guess can be wrong.
		return nil, fmt.Errorf("is the same order as %s; to buy it twice give each its own task_id, or else remove one", first.place())
	case o.content != first.content || !reflect.DeepEqual(o.Hold, first.Hold) || !maps.Equal(o.Metadata, first.Metadata):
		return nil, fmt.Errorf("task_id: %s is also on %s, with other content", o.ID, first.place())
	default:
		return first, nil
	}
}

func (b *batch) check(e entry) (*order, error) {
	req, err := orderhttp.ParseRequest(e.body)
	if err != nil {
		return nil, withoutCode(err)
	}
	if req.Intent, err = encode(req.Intent); err != nil { // without its spaces, as it is sent
		return nil, err
	}
	if !b.anyIntent && namesAnItem(req.Intent) {
		if _, err := trading.ParseIntent(req.Intent); err != nil {
			return nil, fmt.Errorf("%w (for a worker of your own, --any-intent skips this check)", err)
		}
	}
	intent, err := jsontext.Digest(req.Intent)
	if err != nil {
		return nil, err
	}
	// Derived ids are stored: if this form changed, an old file would buy again.
	o := &order{entry: e, Request: req, derived: req.ID == ""}
	o.body = nil
	form := fmt.Appendf(nil, "%x %q %d %q %q %q %d %q",
		intent, req.Site, req.Priority, req.Mode, req.Account, req.AssignedWorker, req.ExpiresAt.UnixMicro(), req.SettleCurrency)
	if req.Kind != "" || !req.NotBefore.IsZero() {
		form = fmt.Appendf(form, " %q %d", req.Kind, req.NotBefore.UnixMicro())
	}
	// The hold is left out, so that the same file from a second requester is a conflict, and no new order.
	o.content = sha256.Sum256(form)
	if o.derived {
		o.ID = fmt.Sprintf("%s-%x", b.name, o.content[:10])
	}
	return o, nil
}

// namesAnItem tells a shop order from another kind of job, which may have items of its own.
func namesAnItem(intent json.RawMessage) bool {
	type item struct {
		URL json.RawMessage `json:"item_url"`
	}
	var given struct {
		item
		Items []item
	}
	_ = json.Unmarshal(intent, &given) // A key of another type is skipped, and the rest is read.
	return given.URL != nil || slices.ContainsFunc(given.Items, func(i item) bool { return i.URL != nil })
}

// withoutCode returns a refusal as a plain fault of the file, since no gateway has answered.
func withoutCode(err error) error {
	if refusal, ok := errors.AsType[*orderqueue.Error](err); ok {
		return errors.New(refusal.Msg)
	}
	return err
}
