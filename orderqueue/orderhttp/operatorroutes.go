package orderhttp

import (
	"context"
	"strconv"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/orderqueue"
)

func (h handler) resolve(r *httpapi.Request) (any, error) {
	// Absent must not pass for 0: the count is the proof of what the person saw.
	var in struct {
		orderqueue.Resolution
		LeaseCount *int `json:"lease_count" validate:"required"`
	}
	if err := decodeWithID(r, &in, httpapi.Strict, "task_id", &in.TaskID); err != nil {
		return nil, err
	}
	actor, err := h.actor(r, in.Actor)
	if err != nil {
		return nil, err
	}
	in.Resolution.LeaseCount, in.Actor = *in.LeaseCount, actor
	return h.queue.Resolve(r.Context(), in.Resolution)
}

func (h handler) approve(r *httpapi.Request) (any, error) {
	var in orderqueue.Approval
	if err := decodeWithID(r, &in, httpapi.Strict, "task_id", &in.TaskID); err != nil {
		return nil, err
	}
	actor, err := h.actor(r, in.Actor)
	if err != nil {
		return nil, err
	}
	in.Actor = actor
	return h.queue.Approve(r.Context(), in)
}

func (h handler) pause(r *httpapi.Request) (any, error) { return setPaused(r, true, h.queue.Pause) }

func (h handler) resume(r *httpapi.Request) (any, error) { return setPaused(r, false, h.queue.Resume) }

func setPaused(r *httpapi.Request, paused bool, set func(context.Context, string) error) (any, error) {
	// Strict, since a misspelt account would act on the whole gateway.
	var in pauseParams
	if err := r.Decode(&in, httpapi.Strict); err != nil {
		return nil, err
	}
	out := struct {
		pauseParams
		Paused bool `json:"paused"`
	}{in, paused}
	return out, set(r.Context(), in.Account)
}

func (h handler) alerts(r *httpapi.Request) (any, error) {
	var in alertParams
	if err := r.Decode(&in, httpapi.Lenient); err != nil {
		return nil, err
	}
	return h.queue.Alerts(r.Context(), orderqueue.AlertFilter{
		Kind: in.Kind, Subject: in.Subject, All: in.All, Paging: orderqueue.Paging(in.pageParams),
	})
}

func (h handler) acknowledge(r *httpapi.Request) (any, error) {
	id, err := strconv.ParseInt(r.ID, 10, 64)
	if err != nil {
		return nil, coded.New(coded.NotFound, "id: no such alert; an alert's id is a number")
	}
	if err := r.CheckBody(); err != nil {
		return nil, err
	}
	return h.queue.Acknowledge(r.Context(), id)
}

func (h handler) workers(r *httpapi.Request) (any, error) {
	var in pageParams
	if err := r.Decode(&in, httpapi.Lenient); err != nil {
		return nil, err
	}
	all, err := h.queue.Workers(r.Context())
	items := all[min(in.Offset, len(all)):]
	items = items[:min(pageLimit(in.Limit), len(items))]
	return orderqueue.Page[orderqueue.Worker]{Items: items, Total: len(all)}, err
}
