package orderhttp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"

	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/orderqueue"
)

func (h handler) submit(r *httpapi.Request) (any, error) {
	// An empty id or mode is most often a variable that was never set. Taken as
	// absent, it would buy again at each resend, or buy in place of a rehearsal.
	var in struct {
		orderqueue.Request
		ID   *string          `json:"task_id"`
		Mode *orderqueue.Mode `json:"mode" validate:"omitnil,oneof=live dry_run"`
	}
	if err := r.Decode(&in, httpapi.Strict); err != nil {
		return nil, err
	}
	id, err := r.SubmittedID("task_id", in.ID)
	if err != nil {
		return nil, err
	}
	in.Request.ID = id
	if in.Mode != nil {
		in.Request.Mode = *in.Mode
	}
	if in.Hold != nil {
		// A service may name an operator here without that operator's token: the name only takes a right away.
		known, _ := h.actor(r, "")
		in.Hold.RequestedBy = cmp.Or(known, in.Hold.RequestedBy)
	}
	return h.queue.Submit(r.Context(), in.Request)
}

func (h handler) get(r *httpapi.Request) (any, error) { return h.queue.Get(r.Context(), r.ID) }

func (h handler) cancel(r *httpapi.Request) (any, error) {
	var in orderqueue.Cancellation
	if err := decodeAbout(r, &in, httpapi.Lenient, "task_id", &in.TaskID); err != nil {
		return nil, err
	}
	actor, err := h.actor(r, in.Actor)
	if err != nil {
		return nil, err
	}
	in.Actor = actor
	return h.queue.CancelWith(r.Context(), in)
}

func (h handler) list(r *httpapi.Request) (any, error) {
	var in listParams
	if err := r.Decode(&in, httpapi.Lenient); err != nil {
		return nil, err
	}
	return h.queue.List(r.Context(), in.filter())
}

// wireEvent keeps an event's data in the form that a webhook has too, with
// only the parts that apply to its type.
type wireEvent struct {
	orderqueue.Event
	Data json.RawMessage `json:"data"`
}

type wireEventPage struct {
	Items []wireEvent `json:"items"`
	Next  int64       `json:"next"`
}

func (h handler) events(r *httpapi.Request) (any, error) {
	var in eventParams
	if err := r.Decode(&in, httpapi.Lenient); err != nil {
		return nil, err
	}
	page, err := httpapi.Poll(r, func(ctx context.Context) (orderqueue.EventPage, error) {
		return h.queue.Events(ctx, orderqueue.EventFilter(in))
	})
	if err != nil {
		return nil, err
	}
	out := wireEventPage{Next: max(page.Next, in.After)}
	for _, event := range page.Items {
		var data bytes.Buffer
		enc := json.NewEncoder(&data)
		enc.SetEscapeHTML(false)
		if err := enc.Encode(event.Data); err != nil {
			return nil, err
		}
		out.Items = append(out.Items, wireEvent{Event: event, Data: data.Bytes()})
	}
	return out, nil
}
