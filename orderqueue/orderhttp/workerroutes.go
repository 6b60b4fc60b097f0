package orderhttp

import (
	"context"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/orderqueue"
)

// decodeWithID decodes a message about the path's id into in, whose field for
// that id is *id. The message may repeat the id, but not name another.
func decodeWithID(r *httpapi.Request, in any, strictness httpapi.Strictness, field string, id *string) error {
	if err := r.Decode(in, strictness); err != nil {
		return err
	}
	if *id != "" && *id != r.ID {
		return coded.New(coded.Invalid, "%s: differs from the id in the path", field)
	}
	*id = r.ID
	return nil
}

func (h handler) lease(r *httpapi.Request) (any, error) {
	in := leaseParams{Wait: defaultWait}
	if err := r.Decode(&in, httpapi.Lenient); err != nil {
		return nil, err
	}
	return httpapi.Poll(r, func(ctx context.Context) (*orderqueue.Lease, error) {
		return h.queue.Lease(ctx, orderqueue.LeaseRequest(in))
	})
}

func (h handler) renew(r *httpapi.Request) (any, error) {
	var in orderqueue.Claim
	if err := decodeWithID(r, &in, httpapi.Lenient, "task_id", &in.TaskID); err != nil {
		return nil, err
	}
	return h.queue.Renew(r.Context(), in)
}

func (h handler) permit(r *httpapi.Request) (any, error) {
	var in orderqueue.PermitRequest
	if err := decodeWithID(r, &in, httpapi.Lenient, "task_id", &in.TaskID); err != nil {
		return nil, err
	}
	return h.queue.Permit(r.Context(), in)
}

func (h handler) report(r *httpapi.Request) (any, error) {
	var in orderqueue.Report
	if err := decodeWithID(r, &in, httpapi.Lenient, "task_id", &in.TaskID); err != nil {
		return nil, err
	}
	return h.queue.Report(r.Context(), in)
}

func (h handler) reclaim(r *httpapi.Request) (any, error) {
	var in orderqueue.Claim
	if err := decodeWithID(r, &in, httpapi.Lenient, "task_id", &in.TaskID); err != nil {
		return nil, err
	}
	return h.queue.Reclaim(r.Context(), in)
}

func (h handler) register(r *httpapi.Request) (any, error) {
	var in orderqueue.Registration
	if err := decodeWithID(r, &in, httpapi.Lenient, "worker_id", &in.WorkerID); err != nil {
		return nil, err
	}
	return h.queue.Register(r.Context(), in)
}

func (h handler) signOff(r *httpapi.Request) (any, error) {
	if err := r.CheckBody(); err != nil {
		return nil, err
	}
	out := struct {
		WorkerID string `json:"worker_id"`
	}{r.ID}
	return out, h.queue.SignOff(r.Context(), r.ID)
}

func (h handler) raise(r *httpapi.Request) (any, error) {
	var in orderqueue.Notice
	if err := r.Decode(&in, httpapi.Lenient); err != nil {
		return nil, err
	}
	return h.queue.Raise(r.Context(), in)
}
