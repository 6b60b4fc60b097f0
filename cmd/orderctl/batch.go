package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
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
func (b *batch) add(ctx context.Context, e entry) (repeated *order, err error) {
	o, err := b.check(ctx, e)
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

func (b *batch) check(ctx context.Context, e entry) (*order, error) {
	req, err := rehearseSubmit(ctx, e.body)
	if err != nil {
		return nil, err
	}
	// The gateway's rules have passed, so the keys are known and spelt exactly.
	var given struct {
		ID *string `json:"task_id"`
	}
	if err := json.Unmarshal(e.body, &given); err != nil {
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
	o := &order{entry: e, Request: req, derived: given.ID == nil}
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

// rehearseSubmit gives body to the gateway's own handler, on an empty queue in
// memory, and returns the request as that understood it. So the rules here
// cannot drift from the gateway's.
func rehearseSubmit(ctx context.Context, body []byte) (req orderqueue.Request, err error) {
	queue, err := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{
		Quote: func(currency string) (orderqueue.Settlement, error) {
			req.SettleCurrency = currency
			return orderqueue.Settlement{}, nil
		},
	})
	if err != nil {
		return req, err
	}
	handler, err := orderhttp.NewHandler(queue, orderhttp.Config{Tokens: orderhttp.Tokens{Unchecked: true}})
	if err != nil {
		return req, err
	}
	recorded := httptest.NewRecorder()
	handler.ServeHTTP(recorded, httptest.NewRequestWithContext(ctx, http.MethodPost, "/api/orders", bytes.NewReader(body)))
	var answer struct {
		Success bool
		Msg     string
		Data    orderqueue.Task
	}
	if err := json.Unmarshal(recorded.Body.Bytes(), &answer); err != nil {
		return req, err
	}
	if !answer.Success {
		return req, errors.New(answer.Msg)
	}
	t := answer.Data
	req.ID, req.Site, req.Intent, req.Priority, req.Mode = t.ID, t.Site, t.Intent, t.Priority, t.Mode
	req.Account, req.AssignedWorker, req.ExpiresAt, req.Metadata = t.Account, t.AssignedWorker, t.ExpiresAt, t.Metadata
	req.Kind, req.NotBefore, req.Hold = t.Kind, t.NotBefore, t.Hold
	return req, nil
}
