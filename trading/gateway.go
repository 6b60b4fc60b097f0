package trading

import (
	"context"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
)

// Gateway is the order queue as a worker uses it. *orderqueue.Queue and
// *orderhttp.Client are both one.
type Gateway interface {
	Register(ctx context.Context, registration orderqueue.Registration) (orderqueue.Worker, error)
	Lease(ctx context.Context, request orderqueue.LeaseRequest) (*orderqueue.Lease, error)
	Renew(ctx context.Context, claim orderqueue.Claim) (orderqueue.Renewal, error)
	Permit(ctx context.Context, request orderqueue.PermitRequest) (orderqueue.Grant, error)
	Report(ctx context.Context, report orderqueue.Report) (orderqueue.Ack, error)
	WorkerTasks(ctx context.Context, filter orderqueue.WorkerTaskFilter) (orderqueue.Page[orderqueue.Task], error)
	Raise(ctx context.Context, notice orderqueue.Notice) (orderqueue.Alert, error)
}

// Evidence keeps what the site showed at each step. *evidence.Store is one.
type Evidence interface {
	// Save returns only once the step is on disk.
	Save(taskID string, step evidence.Step) (evidence.Record, error)
}
