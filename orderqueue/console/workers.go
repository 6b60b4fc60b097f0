package console

import (
	"context"
	"fmt"
	"slices"

	"github.com/orderonce/orderonce/orderqueue"
)

// knownNames has the names to offer in a form, and those against which to check what was typed.
type knownNames struct{ Workers, Accounts []string }

func knownFrom(workers []orderqueue.Worker) (k knownNames) {
	for _, w := range workers {
		k.Workers = append(k.Workers, w.WorkerID)
		if w.Account != "" && w.Account != orderqueue.AnyAccount {
			k.Accounts = append(k.Accounts, w.Account)
		}
	}
	slices.Sort(k.Workers)
	slices.Sort(k.Accounts)
	k.Accounts = slices.Compact(k.Accounts)
	return k
}

func (c *console) knownNames(ctx context.Context) (knownNames, error) {
	workers, err := c.queue.Workers(ctx)
	return knownFrom(workers), err
}

// warnOfAccount warns of an account that neither a worker nor a task has.
func (c *console) warnOfAccount(ctx context.Context, account, outcome string) (warnings, error) {
	k, err := c.knownNames(ctx)
	if err != nil || account == "" || slices.Contains(k.Accounts, account) {
		return nil, err
	}
	tasks, err := c.queue.List(ctx, orderqueue.Filter{Account: account, Paging: orderqueue.Paging{Limit: 1}})
	if err != nil || tasks.Total > 0 {
		return nil, err
	}
	return warnings{fmt.Sprintf("No worker or task has the account %q. If it is mistyped, %s.", account, outcome)}, nil
}

type workersPage struct {
	Workers  []orderqueue.Worker
	Known    knownNames
	Typed    string
	Warnings warnings
}

func (c *console) showWorkers(v *visit) error {
	workers, err := c.queue.Workers(v.r.Context())
	if err != nil {
		return err
	}
	return c.render(v, "workers", "Workers", workersPage{workers, knownFrom(workers), v.field("account"), v.warnings})
}

func (c *console) pauseOrResume(v *visit) error {
	if err := v.requireOperator(); err != nil {
		return err
	}
	change, account := c.queue.Resume, v.field("account")
	if v.field("do") != "resume" {
		change = c.queue.Pause
		w, err := c.warnOfAccount(v.r.Context(), account, "the account that you mean is not paused")
		if err != nil {
			return err
		}
		if err := v.confirm(w); err != nil {
			return err
		}
	}
	if err := change(v.r.Context(), account); err != nil {
		return err
	}
	v.redirect(v.here())
	return nil
}
