package orderqueue

import (
	"context"

	"github.com/orderonce/orderonce/internal/storehint"
)

// The frequent updates tell the store what they will read. On PostgreSQL that
// lets a whole batch of them share its round trips. Each is repeatable, so its
// function must not build on what an earlier run left in its variables.

func (q *Queue) hintSubmit(ctx context.Context, id string, generated bool) context.Context {
	return storehint.With(ctx, &storehint.Hint{Task: id, Submit: true, Generated: generated, Waiters: queueWaker{q}, Repeatable: true})
}

func hintLease(ctx context.Context, req *LeaseRequest) context.Context {
	return storehint.With(ctx, &storehint.Hint{Worker: req.WorkerID, Claim: req.ClaimID, Leases: 1, Accounts: accountsFor(req), Repeatable: true})
}

func hintMatch(ctx context.Context, waiting []*poll) context.Context {
	requests := make([]*LeaseRequest, len(waiting))
	for i, p := range waiting {
		requests[i] = p.req
	}
	return storehint.With(ctx, &storehint.Hint{Leases: 1, Accounts: accountsFor(requests...), Repeatable: true})
}

func hintHolder(ctx context.Context, c Claim) context.Context {
	return storehint.With(ctx, &storehint.Hint{Task: c.TaskID, Worker: c.WorkerID, Subjects: storehint.From(ctx).Subjects, Repeatable: true})
}

// hintReport comes before hintHolder.
func hintReport(ctx context.Context, r *Report) context.Context {
	return storehint.With(ctx, &storehint.Hint{Subjects: []string{r.TaskID, r.SiteOrderID}})
}

// hintLastTry asks the store to read afresh for the update that ctx describes.
func hintLastTry(ctx context.Context) context.Context {
	hint := storehint.From(ctx)
	hint.Repeatable = false
	return storehint.With(ctx, &hint)
}

// queueWaker are a queue's waiting calls.
type queueWaker struct{ q *Queue }

func (w queueWaker) Wake() { w.q.wakeAll() }

// resubmit answers a submit whose id has a task. A submit through an inbox cannot
// change that task. So any expiry is shown in the answer, and saved by a later call.
func (t *txn) resubmit(record *Record, content string) (*draft, error) {
	if _, inbox := t.Tx.(storehint.Inbox); inbox {
		d := newDraft(*record, t.cfg, t.now)
		d.applyTime()
		return d, d.resubmit(content)
	}
	return t.applyTo(record, func(d *draft) error { return d.resubmit(content) })
}
