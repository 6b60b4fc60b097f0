package orderhttp

import (
	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/orderqueue"
)

func (h handler) get(r *httpapi.Request) (any, error) { return h.queue.Get(r.Context(), r.ID) }

func (h handler) cancel(r *httpapi.Request) (any, error) {
	var in orderqueue.Cancellation
	if err := decodeWithID(r, &in, httpapi.Lenient, "task_id", &in.TaskID); err != nil {
		return nil, err
	}
	actor, err := h.actor(r, in.Actor)
	if err != nil {
		return nil, err
	}
	in.Actor = actor
	return h.queue.CancelWith(r.Context(), in)
}
