package main

import (
	"context"

	"github.com/orderonce/orderonce/orderqueue"
)

type approveCommand struct {
	ID       string `arg:"" help:"The held task's id."`
	Actor    string `placeholder:"NAME" help:"Who approves. The default is your login name."`
	Note     string `placeholder:"WHY" help:"What you checked, for the record."`
	Revision int64  `placeholder:"N" help:"The revision that get showed. It is refused if the task has moved on."`
}

func (c *approveCommand) Run(ctx context.Context, a *app) error {
	actor, err := nameOrLogin("--actor", c.Actor)
	if err != nil {
		return err
	}
	t, err := a.orders.Approve(ctx, orderqueue.Approval{TaskID: c.ID, Actor: actor, Note: c.Note, Revision: c.Revision})
	if err != nil {
		return mayHaveTakenEffect(err, c.ID)
	}
	return a.show(t, func() { a.printf("Task %s is %s.", t.ID, status(t)) })
}
