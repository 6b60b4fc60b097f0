package orderqueue

import (
	"cmp"
	"context"
	"strings"

	"github.com/orderonce/orderonce/internal/ids"
)

// Hold asks for a second person's approval before a task may run.
type Hold struct {
	// RequestedBy names the one person who may not approve. Required.
	RequestedBy string `json:"requested_by"`
	// Reason tells the approver why the task is held.
	Reason string `json:"reason,omitzero"`
}

// Approval is a person's permission to run a task that has a [Hold].
type Approval struct {
	TaskID string `json:"task_id,omitzero"`
	// Actor is who approves. The queue does not verify the name. It compares it with the
	// requester's, ignoring case and spacing. Required.
	Actor string `json:"actor"`
	Note  string `json:"note,omitzero"`
	// Revision, unless it is 0, is the [Task.Revision] that the person saw.
	Revision int64 `json:"revision,omitzero" wire:"sparse"`
}

// Approve lets a held task run. It returns [ErrNotAllowed] for the requester, and
// for a task that is not held. The approver may repeat the call.
func (q *Queue) Approve(ctx context.Context, a Approval) (Task, error) {
	a.Actor, a.Note = cleanLabel(a.Actor), strings.TrimSpace(scrub(a.Note, maxDetail))
	if err := cmp.Or(ids.Check("task_id", a.TaskID), notNegative("revision", a.Revision)); err != nil {
		return Task{}, err
	}
	if a.Actor == "" {
		return Task{}, invalid("actor: is required")
	}
	return q.change(ctx, func(t *txn) (*draft, error) {
		return t.apply(a.TaskID, func(d *draft) error { return d.approve(a) })
	})
}

// prepareHold gives the request a checked copy of the caller's hold.
func (r *Request) prepareHold() error {
	if r.Hold == nil {
		return nil
	}
	r.Hold = &Hold{RequestedBy: cleanLabel(r.Hold.RequestedBy), Reason: strings.TrimSpace(scrub(r.Hold.Reason, maxDetail))}
	if r.Hold.RequestedBy == "" {
		return invalid("hold.requested_by: is required")
	}
	return nil
}
