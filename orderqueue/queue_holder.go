package orderqueue

import (
	"context"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/ids"
)

// Renew extends a live lease, or returns [ErrLeaseLost].
func (q *Queue) Renew(ctx context.Context, c Claim) (Renewal, error) {
	if err := c.check(); err != nil {
		return Renewal{}, err
	}
	d, err := q.asHolder(ctx, c, func(d *draft, _ Worker) error { return d.renew(c) })
	if err != nil {
		return Renewal{}, err
	}
	return Renewal{LeaseExpiresAt: d.LeaseExpiresAt, CancelRequested: d.CancelRequested}, nil
}

// Permit grants the task's one press, just before it is made. It returns
// [ErrLeaseLost] without a live lease, and otherwise refuses with [ErrPermitRefused].
func (q *Queue) Permit(ctx context.Context, req PermitRequest) (Grant, error) {
	if err := req.check(); err != nil {
		return Grant{}, err
	}
	if err := ids.Check("request_id", req.RequestID); err != nil {
		return Grant{}, err
	}
	d, err := q.asHolder(ctx, req.Claim, func(d *draft, _ Worker) error { return d.permit(req) })
	if err != nil {
		return Grant{}, err
	}
	return Grant{GrantedAt: d.PermitGrantedAt, LeaseExpiresAt: d.LeaseExpiresAt}, nil
}

// Report records what a worker did or saw. One that has a claim is kept even
// when its lease is over.
func (q *Queue) Report(ctx context.Context, r Report) (Ack, error) {
	digest, err := r.prepare()
	if err != nil {
		return Ack{}, err
	}
	var late bool
	d, err := q.asHolder(hintReport(ctx, &r), r.Claim, func(d *draft, w Worker) (err error) {
		late, err = d.report(r, digest, w)
		return err
	})
	if err != nil {
		return Ack{}, err
	}
	return Ack{Status: d.Status, Late: late}, nil
}

// asHolder runs a worker's command on a task, and counts it as a heartbeat.
func (q *Queue) asHolder(ctx context.Context, c Claim, rule func(*draft, Worker) error) (d *draft, err error) {
	err = q.update(hintHolder(ctx, c), q.store, func(t *txn) error {
		worker, known, err := findWorker(t, c.WorkerID)
		if err != nil {
			return err
		}
		var refusal error
		d, refusal = t.apply(c.TaskID, func(d *draft) error { return rule(d, worker) })
		if coded.Transient(refusal) || refusal != nil && !known {
			return refusal // a mistyped id must not become a worker that goes offline
		}
		if err := t.saveLastSeen(worker, false); err != nil {
			return err
		}
		return refusal
	})
	return d, err
}
