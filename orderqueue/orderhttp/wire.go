package orderhttp

import (
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

// The paths, shared by the handler and the client.
const (
	pathOrders      = "/api/orders"
	pathLease       = "/api/orders/lease"
	pathOrder       = "/api/orders/{id}"
	pathRenew       = "/api/orders/{id}/renew"
	pathPermit      = "/api/orders/{id}/permit"
	pathReport      = "/api/orders/{id}/report"
	pathReclaim     = "/api/orders/{id}/reclaim"
	pathResolve     = "/api/orders/{id}/resolve"
	pathCancel      = "/api/orders/{id}/cancel"
	pathApprove     = "/api/orders/{id}/approve"
	pathEvents      = "/api/events"
	pathWorkers     = "/api/workers"
	pathWorker      = "/api/workers/{id}"
	pathWorkerTasks = "/api/workers/{id}/tasks"
	pathSignOff     = "/api/workers/{id}/sign-off"
	pathPause       = "/api/pause"
	pathRedact      = "/api/redact"
	pathResume      = "/api/resume"
	pathAlerts      = "/api/alerts"
	pathAck         = "/api/alerts/{id}/ack"
	pathHealth      = "/health"
)

const (
	// defaultWait is a lease call's wait when it names none.
	defaultWait = 30 * time.Second

	defaultLimit, maxLimit = 50, 500
)

// The params types give wire names to the queue's requests and filters. Where
// the fields are the same, one converts to the other, so the compiler notices
// a field that is added to only one.

type leaseParams struct {
	WorkerID    string          `json:"worker_id" validate:"required"`
	ClaimID     string          `json:"claim_id,omitzero"`
	Site        string          `json:"site,omitzero"`
	Account     string          `json:"account,omitzero"`
	Mode        orderqueue.Mode `json:"mode,omitzero"`
	Wait        time.Duration   `json:"wait"`
	Recover     bool            `json:"recover" wire:"sparse"`
	SkipInDoubt bool            `json:"skip_in_doubt" wire:"sparse"`
	DueLooks    bool            `json:"due_looks" wire:"sparse"`
}

type eventParams struct {
	After      int64         `json:"after" validate:"min=0"`
	Limit      int           `json:"limit" validate:"min=0"`
	TaskID     string        `json:"task_id"`
	Wait       time.Duration `json:"wait"`
	MaxBytes   int           `json:"max_bytes" validate:"min=0"`
	SkipPruned bool          `json:"skip_pruned" wire:"sparse"`
}

type pageParams struct {
	Limit  int   `json:"limit" validate:"min=0"`
	Offset int   `json:"offset" validate:"min=0"`
	Before int64 `json:"before" validate:"min=0"`
}

type listParams struct {
	Statuses     []orderqueue.Status `json:"status"`
	Site         string              `json:"site"`
	Account      string              `json:"account"`
	SiteOrderID  string              `json:"site_order_id"`
	CreatedSince time.Time           `json:"created_since"`
	CreatedUntil time.Time           `json:"created_until"`
	OrderedSince time.Time           `json:"ordered_since"`
	OrderedUntil time.Time           `json:"ordered_until"`
	MaxBytes     int                 `json:"max_bytes" validate:"min=0"`
	NoTotal      bool                `json:"no_total"`
	pageParams
}

func newListParams(f orderqueue.Filter) listParams {
	return listParams{
		f.Statuses, f.Site, f.Account, f.SiteOrderID,
		f.CreatedSince, f.CreatedUntil, f.OrderedSince, f.OrderedUntil, f.MaxBytes, f.NoTotal, pageParams(f.Paging),
	}
}

func (p listParams) filter() orderqueue.Filter {
	return orderqueue.Filter{
		Statuses: p.Statuses, Site: p.Site, Account: p.Account, SiteOrderID: p.SiteOrderID,
		CreatedSince: p.CreatedSince, CreatedUntil: p.CreatedUntil,
		OrderedSince: p.OrderedSince, OrderedUntil: p.OrderedUntil,
		MaxBytes: p.MaxBytes, NoTotal: p.NoTotal, Paging: orderqueue.Paging(p.pageParams),
	}
}

type workerTaskParams struct {
	Since        time.Time `json:"since"`
	Leased       bool      `json:"leased"`
	ChangedAfter string    `json:"changed_after"`
	MaxBytes     int       `json:"max_bytes" validate:"min=0"`
	pageParams
}

type alertParams struct {
	Kind    orderqueue.AlertKind `json:"kind"`
	Subject string               `json:"subject"`
	All     bool                 `json:"all"`
	pageParams
}

type pauseParams struct {
	Account string `json:"account,omitzero"`
}
