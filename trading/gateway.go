package trading

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/orderonce/orderonce/internal/wait"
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

const (
	// gatewayTimeout bounds one call, and is added to a long poll.
	gatewayTimeout = 15 * time.Second
	// longestRetry caps the back-off from a gateway that does not answer.
	longestRetry = 15 * time.Second
)

// gatewayLink is the gateway, and what it has been told about this worker.
type gatewayLink struct {
	Gateway
	worker  orderqueue.Registration
	recover bool
	journal *journalCache

	registering wait.Lock
	registered  atomic.Bool
}

func newGatewayLink(cfg Config, journal *journalCache) *gatewayLink {
	return &gatewayLink{Gateway: cfg.Gateway, recover: cfg.Recover, journal: journal, registering: wait.NewLock(), worker: orderqueue.Registration{
		WorkerID: cfg.WorkerID, Name: cfg.Name, Version: cfg.Version,
		Sites: []string{cfg.SiteName}, Account: cfg.Account, Mode: cfg.Mode,
	}}
}

// announce tells the gateway whether the worker is ready, as the journal's header
// says. One that is not keeps saying so, as it makes no lease calls to show that
// it is alive.
func (g *gatewayLink) announce(ctx context.Context, changed bool) error {
	if changed {
		g.registered.Store(false)
	}
	if g.registered.Load() && g.journal.header().NotReady == "" {
		return nil
	}
	return g.register(ctx)
}

func (g *gatewayLink) register(ctx context.Context) error {
	if err := g.registering.Lock(ctx); err != nil {
		return err
	}
	defer g.registering.Unlock()
	ctx, cancel := context.WithTimeout(ctx, gatewayTimeout)
	defer cancel()
	registration := g.worker
	registration.NotReady = g.journal.header().NotReady
	_, err := g.Register(ctx, registration)
	g.registered.Store(err == nil && registration.NotReady == g.journal.header().NotReady)
	if err != nil {
		return fmt.Errorf("register with the gateway: %w", err)
	}
	return nil
}

// lease asks for a task, and waits for one for at most poll.
func (g *gatewayLink) lease(ctx context.Context, claimID string, poll time.Duration) (*orderqueue.Lease, error) {
	ctx, cancel := context.WithTimeout(ctx, poll+gatewayTimeout)
	defer cancel()
	return g.Lease(ctx, orderqueue.LeaseRequest{
		WorkerID: g.worker.WorkerID, ClaimID: claimID,
		Site: g.worker.Sites[0], Account: g.worker.Account, Mode: g.worker.Mode, Wait: poll, Recover: g.recover,
	})
}

// acceptsReports reports whether the gateway takes this worker's reports on the
// task when they carry no claim.
func (g *gatewayLink) acceptsReports(task *orderqueue.Task) bool {
	return task.LeaseOwner == g.worker.WorkerID || task.Account != "" && task.Account == g.worker.Account
}

// accountTasks returns the account's open tasks, and those that changed since
// the given time.
func (g *gatewayLink) accountTasks(ctx context.Context, since time.Time) ([]orderqueue.Task, error) {
	return g.changedTasks(ctx, since, "")
}

// changedTasks is accountTasks, but may leave out those that have not changed since the bookmark.
func (g *gatewayLink) changedTasks(ctx context.Context, since time.Time, bookmark string) ([]orderqueue.Task, error) {
	if !g.registered.Load() {
		if err := g.register(ctx); err != nil {
			return nil, err
		}
	}
	filter := orderqueue.WorkerTaskFilter{WorkerID: g.worker.WorkerID, Since: since, Leased: true, ChangedAfter: bookmark}
	filter.Limit = 500
	var tasks []orderqueue.Task
	for {
		callCtx, cancel := context.WithTimeout(ctx, gatewayTimeout)
		page, err := g.WorkerTasks(callCtx, filter)
		cancel()
		if err != nil {
			if errors.Is(err, orderqueue.ErrNotFound) {
				g.registered.Store(false) // the gateway was restored from before it met this worker
			}
			return nil, fmt.Errorf("ask the gateway for the account's tasks: %w", err)
		}
		tasks = append(tasks, page.Items...)
		if len(page.Items) < filter.Limit {
			return slices.DeleteFunc(tasks, g.isOtherAccounts), nil
		}
		filter.Before = tasks[len(tasks)-1].Seq
	}
}

// isOtherAccounts is true for a task that the gateway lists only because another
// worker has registered under this one's id.
func (g *gatewayLink) isOtherAccounts(task orderqueue.Task) bool {
	return task.Account != "" && task.Account != orderqueue.AnyAccount && g.worker.Account != "" && task.Account != g.worker.Account
}
