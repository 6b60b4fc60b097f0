package main

import (
	"context"
	"fmt"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

type redactCommand struct {
	ID      string `arg:"" optional:"" help:"One task's id."`
	Account string `placeholder:"NAME" help:"Without an id: the tasks of this account."`
	Before  string `placeholder:"DATE" help:"Without an id: the tasks that last changed before this day, as in 2026-08-01."`
	Yes     bool   `help:"Confirm --account or --before. A redaction cannot be undone."`
	Actor   string `placeholder:"NAME" help:"Who asks. The default is your login name."`
}

func (c *redactCommand) Run(ctx context.Context, a *app) error {
	r, err := c.redaction(a.zone)
	if err != nil {
		return err
	}
	done, err := a.orders.Redact(ctx, r)
	if err != nil && done.Count > 0 {
		return fmt.Errorf("stopped after %d tasks; run it again: %w", done.Count, err)
	}
	if err != nil {
		return err
	}
	return a.show(done, func() {
		if c.ID != "" {
			a.printf("Task %s is redacted.", c.ID)
			return
		}
		a.printf("Redacted: %d. Open or in doubt, and left as they are: %d.", done.Count, done.Left)
		for _, task := range done.LeftTasks {
			a.printf("  %s", task.Message)
		}
	})
}

func (c *redactCommand) redaction(zone *time.Location) (r orderqueue.Redaction, err error) {
	r.TaskID, r.Account = c.ID, c.Account
	switch several := c.Account != "" || c.Before != ""; {
	case several == (c.ID != ""):
		return r, usagef("give an id, or else --account, --before or both")
	case several && !c.Yes:
		return r, usagef("this cannot be undone: add --yes to redact every closed task that matches")
	}
	if c.Before != "" {
		r.UpdatedBefore, err = time.ParseInLocation(time.DateOnly, c.Before, zone)
		if err != nil || r.UpdatedBefore.IsZero() {
			return r, usagef("--before: %q is not a date in the form YYYY-MM-DD", c.Before)
		}
	}
	r.Actor, err = nameOrLogin("--actor", c.Actor)
	return r, err
}
