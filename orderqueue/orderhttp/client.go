package orderhttp

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/internal/ids"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/access"
)

// ClientConfig says where the gateway is; see [access.ClientConfig].
type ClientConfig = access.ClientConfig

// Client has the methods of [orderqueue.Queue], with the same errors under
// errors.Is, for a queue behind HTTP. It is safe for concurrent use.
type Client struct{ api *httpapi.Client }

// NewClient returns a client. It makes no connection yet.
func NewClient(cfg ClientConfig) (*Client, error) {
	api, err := httpapi.NewClient(cfg)
	if err != nil {
		return nil, fmt.Errorf("orderhttp: %w", err)
	}
	return &Client{api: api}, nil
}

// Close drops the client's idle connections.
func (c *Client) Close() { c.api.Close() }

func do[T any](ctx context.Context, c *Client, call httpapi.Call) (T, error) {
	var out, none T
	if err := c.api.Do(ctx, call, &out); err != nil {
		return none, err
	}
	return out, nil
}

// onTask makes a call whose path has a task's id. The id is checked here,
// since an empty one, or "lease", would reach another route.
func onTask[T any](ctx context.Context, c *Client, call httpapi.Call) (T, error) {
	if err := ids.Check("task_id", call.ID); err != nil {
		var none T
		return none, err
	}
	return do[T](ctx, c, call)
}

func get(path, id string, params any) httpapi.Call {
	return httpapi.Call{Method: http.MethodGet, Path: path, ID: id, In: params}
}

// postOnce is a call that is repeated only if it surely had no effect.
func postOnce(path, id string, body any) httpapi.Call {
	return httpapi.Call{Method: http.MethodPost, Path: path, ID: id, In: body}
}

// post is a call whose repeat changes nothing.
func post(path, id string, body any) httpapi.Call {
	call := postOnce(path, id, body)
	call.Repeatable = true
	return call
}

// Submit adds a task. If req has no id, one is made before the first try, so
// that a repeat cannot make a second task.
//
// The receipt has that id even beside an error. If no answer came, the task may
// exist: submit again with that id, and never with a new one. Created is also
// false when an earlier try of this call made a task under the caller's own id.
func (c *Client) Submit(ctx context.Context, req orderqueue.Request) (orderqueue.Receipt, error) {
	fresh := req.ID == ""
	if fresh {
		req.ID = ids.New("task")
	}
	receipt, err := do[orderqueue.Receipt](ctx, c, post(pathOrders, "", req))
	receipt.ID = req.ID
	receipt.Created = receipt.Created || fresh && err == nil
	return receipt, err
}

// Get returns one task with its history.
func (c *Client) Get(ctx context.Context, id string) (orderqueue.Task, error) {
	return onTask[orderqueue.Task](ctx, c, get(pathOrder, id, nil))
}

// List returns a page of tasks, newest first.
func (c *Client) List(ctx context.Context, f orderqueue.Filter) (orderqueue.Page[orderqueue.Task], error) {
	return do[orderqueue.Page[orderqueue.Task]](ctx, c, get(pathOrders, "", newListParams(f)))
}

// Cancel stops a task that cannot have bought anything.
func (c *Client) Cancel(ctx context.Context, id string) (orderqueue.Task, error) {
	return onTask[orderqueue.Task](ctx, c, post(pathCancel, id, nil))
}

// CancelWith is Cancel, unless the task has moved on from the revision that it names.
func (c *Client) CancelWith(ctx context.Context, cancellation orderqueue.Cancellation) (orderqueue.Task, error) {
	return onTask[orderqueue.Task](ctx, c, post(pathCancel, cancellation.TaskID, cancellation))
}

// Lease waits for a task, and returns nil if there is none. Only a call with a
// claim is repeated after a lost answer: one without could take a second task.
func (c *Client) Lease(ctx context.Context, req orderqueue.LeaseRequest) (*orderqueue.Lease, error) {
	call := postOnce(pathLease, "", leaseParams(req))
	call.Repeatable, call.Wait = req.ClaimID != "", req.Wait
	return do[*orderqueue.Lease](ctx, c, call)
}

// Renew keeps a lease alive.
func (c *Client) Renew(ctx context.Context, claim orderqueue.Claim) (orderqueue.Renewal, error) {
	return onTask[orderqueue.Renewal](ctx, c, post(pathRenew, claim.TaskID, claim))
}

// Permit asks for permission to do the irreversible step. A repeat carries the same
// request id and gets the same grant, so the caller must judge by its own clock
// whether a grant came too late to use.
func (c *Client) Permit(ctx context.Context, req orderqueue.PermitRequest) (orderqueue.Grant, error) {
	return onTask[orderqueue.Grant](ctx, c, post(pathPermit, req.TaskID, req))
}

// Report tells the gateway what happened.
func (c *Client) Report(ctx context.Context, report orderqueue.Report) (orderqueue.Ack, error) {
	// Far more than the gateway keeps, and far less than it refuses.
	const longestDetail = 64 << 10
	if len(report.Detail) > longestDetail {
		report.Detail = strings.ToValidUTF8(report.Detail[:longestDetail], "\uFFFD")
	}
	preferYenField(&report.Payable, &report.PayableYen)
	return onTask[orderqueue.Ack](ctx, c, post(pathReport, report.TaskID, report))
}

// Reclaim leases a stale task to a worker. Without a claim id it is not
// repeated after a lost answer; Get tells whether it took effect.
func (c *Client) Reclaim(ctx context.Context, claim orderqueue.Claim) (*orderqueue.Lease, error) {
	call := postOnce(pathReclaim, claim.TaskID, claim)
	call.Repeatable = claim.ClaimID != ""
	return onTask[*orderqueue.Lease](ctx, c, call)
}

// Resolve records a person's decision. It is not repeated after a lost answer;
// Get tells whether it took effect.
func (c *Client) Resolve(ctx context.Context, decision orderqueue.Resolution) (orderqueue.Task, error) {
	preferYenField(&decision.Payable, &decision.PayableYen)
	preferYenField(&decision.ApprovedTotal, &decision.ApprovedTotalYen)
	return onTask[orderqueue.Task](ctx, c, postOnce(pathResolve, decision.TaskID, decision))
}

// Approve lets a held task run.
func (c *Client) Approve(ctx context.Context, approval orderqueue.Approval) (orderqueue.Task, error) {
	return onTask[orderqueue.Task](ctx, c, post(pathApprove, approval.TaskID, approval))
}

// preferYenField moves an amount in yen to the field that every gateway knows.
// Two forms that disagree are left for the gateway to judge.
func preferYenField(amount *orderqueue.Money, yen **int64) {
	if amount.Yen() != nil && (*yen == nil || **yen == amount.Minor) {
		*amount, *yen = orderqueue.Money{}, amount.Yen()
	}
}

// Pause stops new leases for an account, or for all if account is empty.
func (c *Client) Pause(ctx context.Context, account string) error {
	return c.api.Do(ctx, post(pathPause, "", pauseParams{account}), nil)
}

// Resume ends a pause. It is not repeated after a lost answer, since it could
// then end a pause that someone made in between.
func (c *Client) Resume(ctx context.Context, account string) error {
	return c.api.Do(ctx, postOnce(pathResume, "", pauseParams{account}), nil)
}

// Register describes a worker to the gateway.
func (c *Client) Register(ctx context.Context, reg orderqueue.Registration) (orderqueue.Worker, error) {
	if err := ids.Check("worker_id", reg.WorkerID); err != nil {
		return orderqueue.Worker{}, err
	}
	return do[orderqueue.Worker](ctx, c, httpapi.Call{
		Method: http.MethodPut, Path: pathWorker, ID: reg.WorkerID, In: reg, Repeatable: true,
	})
}

// SignOff says that a worker has stopped on purpose.
func (c *Client) SignOff(ctx context.Context, workerID string) error {
	if err := ids.Check("worker_id", workerID); err != nil {
		return err
	}
	return c.api.Do(ctx, post(pathSignOff, workerID, nil), nil)
}

// Workers returns every worker that the gateway has seen, ordered by id.
func (c *Client) Workers(ctx context.Context) ([]orderqueue.Worker, error) {
	var workers []orderqueue.Worker
	for {
		page, err := do[orderqueue.Page[orderqueue.Worker]](ctx, c, get(pathWorkers, "", pageParams{Limit: maxLimit, Offset: len(workers)}))
		if err != nil {
			return nil, err
		}
		workers = append(workers, page.Items...)
		if len(page.Items) < maxLimit {
			return workers, nil
		}
	}
}

// WorkerTasks returns the open and recent tasks of a worker's account.
func (c *Client) WorkerTasks(ctx context.Context, f orderqueue.WorkerTaskFilter) (orderqueue.Page[orderqueue.Task], error) {
	if err := ids.Check("worker_id", f.WorkerID); err != nil {
		return orderqueue.Page[orderqueue.Task]{}, err
	}
	params := workerTaskParams{f.Since, f.Leased, f.ChangedAfter, f.MaxBytes, pageParams(f.Paging)}
	return do[orderqueue.Page[orderqueue.Task]](ctx, c, get(pathWorkerTasks, f.WorkerID, params))
}

// Alerts returns a page of alerts, newest first.
func (c *Client) Alerts(ctx context.Context, f orderqueue.AlertFilter) (orderqueue.Page[orderqueue.Alert], error) {
	params := alertParams{f.Kind, f.Subject, f.All, pageParams(f.Paging)}
	return do[orderqueue.Page[orderqueue.Alert]](ctx, c, get(pathAlerts, "", params))
}

// Raise raises an alert, or ends one.
func (c *Client) Raise(ctx context.Context, notice orderqueue.Notice) (orderqueue.Alert, error) {
	return do[orderqueue.Alert](ctx, c, post(pathAlerts, "", notice))
}

// Acknowledge closes an alert that a person has seen.
func (c *Client) Acknowledge(ctx context.Context, id int64) (orderqueue.Alert, error) {
	return do[orderqueue.Alert](ctx, c, post(pathAck, strconv.FormatInt(id, 10), nil))
}

// Health returns the queue's state at a glance. Without a valid token it lacks
// the detail, and its alerts have only their kinds.
func (c *Client) Health(ctx context.Context) (orderqueue.Health, error) {
	status, err := c.Status(ctx)
	return status.Health, err
}

// Status is Health, with the gateway's version and its periodic jobs.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return do[Status](ctx, c, get(pathHealth, "", nil))
}
