package tradingtest

import (
	"context"
	"errors"
	"fmt"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// Gateway wraps any gateway in the process's faults, as an unreliable network
// between the two would.
func (p *Process) Gateway(gateway trading.Gateway) trading.Gateway { return faultyGateway{gateway, p} }

type faultyGateway struct {
	gateway trading.Gateway
	p       *Process
}

func sendWithFaults[Request, Answer any](ctx context.Context, p *Process, call Call, method func(context.Context, Request) (Answer, error), request Request) (Answer, error) {
	return callWithFaults(ctx, p, call, func(ctx context.Context) (Answer, error) { return method(ctx, request) })
}

func (g faultyGateway) Register(ctx context.Context, registration orderqueue.Registration) (orderqueue.Worker, error) {
	return sendWithFaults(ctx, g.p, Call{Op: OpRegister}, g.gateway.Register, registration)
}

func (g faultyGateway) Lease(ctx context.Context, request orderqueue.LeaseRequest) (*orderqueue.Lease, error) {
	return sendWithFaults(ctx, g.p, Call{Op: OpLease}, g.gateway.Lease, request)
}

func (g faultyGateway) Renew(ctx context.Context, claim orderqueue.Claim) (orderqueue.Renewal, error) {
	return sendWithFaults(ctx, g.p, Call{Op: OpRenew, TaskID: claim.TaskID}, g.gateway.Renew, claim)
}

func (g faultyGateway) Permit(ctx context.Context, request orderqueue.PermitRequest) (orderqueue.Grant, error) {
	grant, err := sendWithFaults(ctx, g.p, Call{Op: OpPermit, TaskID: request.TaskID}, g.gateway.Permit, request)
	if errors.Is(err, ErrCrashed) {
		// A worker that has written its marker ignores the end of its context. Without a
		// refusal it would keep asking for 30 seconds of the test's time.
		err = fmt.Errorf("%w: %w", err, orderqueue.ErrLeaseLost)
	}
	return grant, err
}

func (g faultyGateway) Report(ctx context.Context, report orderqueue.Report) (orderqueue.Ack, error) {
	return sendWithFaults(ctx, g.p, Call{Op: OpReport, TaskID: report.TaskID, Report: &report}, g.gateway.Report, report)
}

func (g faultyGateway) WorkerTasks(ctx context.Context, filter orderqueue.WorkerTaskFilter) (orderqueue.Page[orderqueue.Task], error) {
	return sendWithFaults(ctx, g.p, Call{Op: OpWorkerTasks}, g.gateway.WorkerTasks, filter)
}

func (g faultyGateway) Raise(ctx context.Context, notice orderqueue.Notice) (orderqueue.Alert, error) {
	return sendWithFaults(ctx, g.p, Call{Op: OpRaise}, g.gateway.Raise, notice)
}
