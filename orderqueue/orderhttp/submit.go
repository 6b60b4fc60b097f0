package orderhttp

import (
	"cmp"

	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/orderqueue"
)

// submitParams tells an empty id or mode from an absent one. An empty one is most
// often a variable that was never set. Taken as absent, it would buy again at each
// resend, or buy in place of a rehearsal.
type submitParams struct {
	orderqueue.Request
	ID   *string          `json:"task_id"`
	Mode *orderqueue.Mode `json:"mode" validate:"omitnil,oneof=live dry_run"`
}

// request has the id that idOf makes of the body's.
func (p submitParams) request(idOf func(field string, inBody *string) (string, error)) (req orderqueue.Request, err error) {
	req = p.Request
	if p.Mode != nil {
		req.Mode = *p.Mode
	}
	req.ID, err = idOf("task_id", p.ID)
	return req, err
}

// ParseRequest reads the JSON body of a submit, and checks it as the handler and
// [orderqueue.Request.Check] do, with the same errors. It needs no gateway.
func ParseRequest(body []byte) (orderqueue.Request, error) {
	var in submitParams
	if err := httpapi.DecodeBody(body, &in); err != nil {
		return orderqueue.Request{}, err
	}
	req, err := in.request(httpapi.GivenID)
	if err != nil {
		return orderqueue.Request{}, err
	}
	return req.Check()
}

func (h handler) submit(r *httpapi.Request) (any, error) {
	var in submitParams
	if err := r.Decode(&in, httpapi.Strict); err != nil {
		return nil, err
	}
	req, err := in.request(r.SubmittedID)
	if err != nil {
		return nil, err
	}
	if req.Hold != nil {
		// A service may name an operator here without that operator's token: the name only takes a right away.
		known, _ := h.actor(r, "")
		req.Hold.RequestedBy = cmp.Or(known, req.Hold.RequestedBy)
	}
	return h.queue.Submit(r.Context(), req)
}
