package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/orderonce/orderonce/orderqueue"
)

// work pays the queue's payouts until ctx ends.
func work(ctx context.Context, source orderqueue.Source, b *bank) error {
	worker := orderqueue.WorkConfig{WorkerID: "payer-1", Site: "bank"}
	return orderqueue.Work(ctx, source, worker, func(ctx context.Context, job *orderqueue.Job) error {
		// Checks belong before Once, where an error fails the task and calls nobody.
		var payout struct{ Yen int64 }
		if err := json.Unmarshal(job.Intent, &payout); err != nil || payout.Yen <= 0 {
			return errors.New("yen: must be a whole number above 0")
		}
		return job.Once(ctx, func(ctx context.Context) (orderqueue.Result, error) {
			// With the task's id as its memo, a person can find the transfer afterwards.
			ref, err := b.pay(ctx, job.ID, payout.Yen)
			if errors.Is(err, errDeclined) {
				err = fmt.Errorf("%w: %w", orderqueue.ErrNoEffect, err)
			}
			return orderqueue.Result{Ref: ref}, err
		})
	})
}

// decide is what a person does about a task in doubt: read the statement, and
// record what it shows.
func decide(ctx context.Context, queue *orderqueue.Queue, b *bank, task orderqueue.Task) (orderqueue.Decision, error) {
	r := orderqueue.Resolution{TaskID: task.ID, LeaseCount: task.LeaseCount, Actor: "accounts desk"}
	if found := b.statement(task.ID); len(found) > 0 {
		r.Decision, r.SiteOrderID, r.Note = orderqueue.DecisionOrdered, found[0].Ref, "on the statement"
	} else {
		// A transfer may yet arrive, so the queue refuses this until SettleTime has passed.
		r.Decision, r.Note = orderqueue.DecisionNotOrdered, "not on the statement"
	}
	_, err := queue.Resolve(ctx, r)
	return r.Decision, err
}
