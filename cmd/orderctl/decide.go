package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/user"
	"slices"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/display"
	"github.com/orderonce/orderonce/orderqueue"
)

type cancelCommand struct {
	ID       string `arg:"" help:"The task's id."`
	Revision int64  `placeholder:"N" help:"The revision that get showed. It is refused if the task has moved on."`
	Actor    string `placeholder:"NAME" help:"Who cancels. The default is your login name."`
}

func (c *cancelCommand) Run(ctx context.Context, a *app) error {
	if me, err := user.Current(); err == nil && c.Actor == "" {
		c.Actor = me.Username
	}
	t, err := a.orders.CancelWith(ctx, orderqueue.Cancellation{TaskID: c.ID, Revision: c.Revision, Actor: c.Actor})
	if err != nil {
		return err
	}
	return a.show(t, func() {
		a.printf("Task %s is %s.%s", t.ID, t.Status, textIf(t.Status.Active(), " It will be refused its permit, and is cancelled when its lease ends."))
	})
}

type reclaimCommand struct {
	ID     string `arg:"" help:"The stale task's id."`
	Worker string `help:"The worker to take it. The default is its last holder, whose journal knows what happened."`
}

func (c *reclaimCommand) Run(ctx context.Context, a *app) error {
	t, err := a.orders.Get(ctx, c.ID)
	if err != nil {
		return err
	}
	workers, err := a.orders.Workers(ctx)
	if err != nil {
		return err
	}
	worker := cmp.Or(c.Worker, t.LeaseOwner)
	switch {
	case worker == "":
		return coded.New(coded.NotAllowed, "task %s is %s; only a stale task can be reclaimed", t.ID, t.Status)
	case !slices.ContainsFunc(workers, func(w orderqueue.Worker) bool { return w.WorkerID == worker }):
		// A lease that nobody takes up would hold the lane, and put the task in doubt.
		return coded.New(coded.NotFound, "--worker: the gateway has never seen %s", worker)
	}
	lease, err := a.orders.Reclaim(ctx, orderqueue.Claim{TaskID: c.ID, WorkerID: worker})
	if err != nil {
		return mayHaveTakenEffect(err, c.ID)
	}
	return a.show(lease, func() {
		a.printf("Task %s is leased to %s. Unless that worker polls within %s, it is stale again.", lease.ID, lease.LeaseOwner, lease.TTL())
	})
}

// mayHaveTakenEffect warns that a call without an answer may have had its effect.
func mayHaveTakenEffect(err error, id string) error {
	if coded.Transient(err) {
		return fmt.Errorf("%w\nIt may have taken effect: see orderctl get %s", err, id)
	}
	return err
}

type resolveCommand struct {
	Decision orderqueue.Decision `arg:"" enum:"retry,not_ordered,ordered,abandon,reopen" help:"retry, not_ordered, ordered, abandon or reopen; see docs/runbook.md."`
	ID       string              `arg:"" optional:"" help:"The task's id."`

	Note      string    `required:"" placeholder:"WHY" help:"What you checked, for the record."`
	Actor     string    `placeholder:"NAME" help:"Who decides. The default is your login name."`
	ToAccount string    `placeholder:"ACCOUNT" help:"With retry or not_ordered: run it on this account."`
	ExpiresAt time.Time `placeholder:"TIME" help:"With retry or not_ordered: a new expiry."`

	One  oneTask   `embed:"" group:"One task"`
	Many manyTasks `embed:"" group:"Many tasks, with retry only"`
}

type oneTask struct {
	LeaseCount  *int   `placeholder:"N" help:"The lease count that get showed. This or --revision is required for not_ordered, abandon, reopen and --force, so that a repeat cannot hit a later attempt."`
	Revision    int64  `placeholder:"N" help:"The revision that get showed. The decision is refused if the task has moved on."`
	Force       bool   `help:"Decide although an order may still appear."`
	OrderNumber string `placeholder:"NUMBER" help:"With ordered: the shop's number. With abandon: that of the order which you saw."`

	Payable    orderqueue.Money `placeholder:"AMOUNT" help:"With ordered: the total, as in '12.50 USD'."`
	PayableYen *int64           `type:"yen" placeholder:"YEN" help:"The same in yen."`
	Approve    orderqueue.Money `placeholder:"AMOUNT" help:"With retry or not_ordered: a total to allow in place of the limit."`
	ApproveYen *int64           `type:"yen" placeholder:"YEN" help:"The same in yen."`
}

type manyTasks struct {
	ErrorCode int  `placeholder:"CODE" help:"In place of an id: every task that waits for a person with this code, and cannot have bought."`
	Failed    bool `help:"Also those that failed or expired, whose callers may have ordered again since."`
	Check     bool `help:"Show which they are, and retry none."`
	scopeFlags
}

func (c *resolveCommand) Run(ctx context.Context, a *app) error {
	actor, err := nameOrLogin("--actor", c.Actor)
	if err != nil {
		return err
	}
	decision := orderqueue.Resolution{Decision: c.Decision, Actor: actor, Note: c.Note, Account: c.ToAccount, ExpiresAt: c.ExpiresAt}
	switch {
	case c.ID != "" && c.Many != manyTasks{}:
		return usagef("--error-code, --failed, --check, --site and --account select many tasks, so they do not go with an id")
	case c.ID != "":
		return c.One.resolve(ctx, a, c.ID, decision)
	case c.Many.ErrorCode <= 0:
		return usagef("give a task's id, or --error-code")
	case c.Decision != orderqueue.DecisionRetry || c.One != oneTask{}:
		return usagef("--error-code goes only with a plain retry: a release, force, an order or an amount is decided for one task at a time")
	}
	return c.Many.retry(ctx, a, decision)
}

// nameOrLogin returns the name that the flag gave, or else the user's own.
func nameOrLogin(flag, given string) (string, error) {
	if given != "" {
		return given, nil
	}
	me, err := user.Current()
	if err != nil {
		return "", usagef("%s: is required, as your login name is unknown", flag)
	}
	return me.Username, nil
}

func (o oneTask) resolve(ctx context.Context, a *app, id string, r orderqueue.Resolution) error {
	if o.LeaseCount == nil {
		safeToRepeat := !o.Force && (r.Decision == orderqueue.DecisionRetry || r.Decision == orderqueue.DecisionOrdered)
		if !safeToRepeat && o.Revision == 0 {
			return usagef("--lease-count or --revision: is required here, so that a repeat cannot hit a later attempt; orderctl get %s shows both", id)
		}
		seen, err := a.orders.Get(ctx, id)
		if err != nil {
			return err
		}
		o.LeaseCount = &seen.LeaseCount
	}
	r.TaskID, r.LeaseCount, r.Revision, r.Force = id, *o.LeaseCount, o.Revision, o.Force
	r.Payable, r.ApprovedTotal = o.Payable, o.Approve
	r.SiteOrderID, r.PayableYen, r.ApprovedTotalYen = o.OrderNumber, o.PayableYen, o.ApproveYen
	t, err := a.orders.Resolve(ctx, r)
	if err != nil {
		return mayHaveTakenEffect(err, id)
	}
	return a.show(t, func() { a.printf("Task %s is %s.", t.ID, status(t)) })
}

// retried is what became of one task of many.
type retried struct {
	ID string `json:"task_id"`
	// Result is retried, skipped, refused, or with --check, retryable.
	Result string `json:"result"`
	Why    string `json:"why,omitzero"`
}

func (m manyTasks) retry(ctx context.Context, a *app, r orderqueue.Resolution) error {
	found, err := a.tasks(ctx, orderqueue.Filter{Site: m.Site, Account: m.Account, Statuses: []orderqueue.Status{
		orderqueue.StatusStale, orderqueue.StatusNeedsHuman, orderqueue.StatusFailed, orderqueue.StatusExpired,
	}}, 0)
	if err != nil {
		return err
	}
	tasks := slices.DeleteFunc(found.Items, func(t orderqueue.Task) bool { return t.ErrorCode != orderqueue.Reason(m.ErrorCode) })
	slices.Reverse(tasks) // oldest first, since a worker may take each at once

	page, progress := orderqueue.Page[retried]{Items: []retried{}}, a.progress("decided")
	var refusals []error
	for i, t := range tasks {
		row := retried{ID: t.ID, Result: "retried", Why: m.obstacle(t)}
		switch {
		case row.Why != "":
			row.Result = "skipped"
		case m.Check:
			row.Result = "retryable"
		default:
			r.TaskID, r.LeaseCount, r.Revision = t.ID, t.LeaseCount, t.Revision
			_, err = a.orders.Resolve(ctx, r)
		}
		if errors.Is(err, orderqueue.ErrNotAllowed) {
			row.Result, row.Why = "refused", err.Error()
			refusals, err = append(refusals, err), nil
		}
		if err != nil {
			err = mayHaveTakenEffect(err, t.ID)
			break
		}
		page.Items, page.Total = append(page.Items, row), page.Total+1
		progress.show(i+1, len(tasks))
	}
	progress.end()
	return errors.Join(err, display.FirstFaults(refusals), showPage(a.screen, page, "tasks", "TASK RESULT WHY", func(r retried) []string {
		return []string{r.ID, r.Result, r.Why}
	}))
}

// obstacle says why a task is left to be decided alone.
func (m manyTasks) obstacle(t orderqueue.Task) string {
	switch {
	case t.OrderKnown():
		return "it has an order"
	case t.MayHaveSubmitted:
		return "it may have been submitted"
	case len(t.SuspectOrders) > 0:
		return "it has suspect orders"
	case t.CancelRequested:
		return "its caller asked to cancel it"
	case !m.Failed && (t.Status == orderqueue.StatusFailed || t.Status == orderqueue.StatusExpired):
		return "its caller was told that it " + string(t.Status) + "; --failed includes it"
	}
	return ""
}
