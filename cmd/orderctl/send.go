package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/orderqueue"
)

// compareWithGateway finds the orders that exist, and the conflicts, and makes no task.
func compareWithGateway(ctx context.Context, a *app, orders []*order) error {
	var faults []error
	progress := a.progress("looked up")
	defer progress.end()
	for i, o := range orders {
		progress.show(i, len(orders))
		_, err := a.orders.Get(ctx, o.ID)
		if errors.Is(err, orderqueue.ErrTaskNotFound) {
			if !o.ExpiresAt.IsZero() && o.ExpiresAt.Before(a.now()) {
				faults = append(faults, o.at(usagef("expires_at: %s has passed", a.time(o.ExpiresAt))))
			}
			continue
		}
		if err != nil {
			return err
		}
		// Only the gateway knows the first submit's content. As ids are kept for
		// good, this repeat can do nothing but compare.
		switch receipt, err := a.orders.Submit(ctx, o.Request); {
		case errors.Is(err, orderqueue.ErrConflict):
			faults = append(faults, o.at(err))
		case err != nil:
			return err
		case o.derived && !maps.Equal(receipt.Metadata, o.Metadata):
			faults = append(faults, o.at(coded.New(coded.Conflict,
				"task %s is the same order with other metadata; if this is a further order, give it a task_id or a new --batch", o.ID)))
		default:
			o.receipt = &receipt
		}
	}
	return firstOf(faults)
}

// noteUnserved warns of a site or an account that no known worker has. Names
// are matched exactly, so an order for "Rakuten" would wait for ever. It is no
// error, as the worker may be yet to start.
func noteUnserved(ctx context.Context, a *app, orders []*order) error {
	workers, err := a.orders.Workers(ctx)
	if len(workers) == 0 {
		return err
	}
	noted := map[scope]bool{}
	for _, o := range orders {
		serves := func(w orderqueue.Worker) bool {
			return (len(w.Sites) == 0 || slices.Contains(w.Sites, o.Site)) && (o.Account == "" || declares(w, o.Account))
		}
		if where := (scope{o.Site, o.Account}); o.receipt == nil && !noted[where] && !slices.ContainsFunc(workers, serves) {
			noted[where] = true
			a.notef("%v", o.at(fmt.Errorf("no known worker serves the site %q%s, so this will wait for one",
				o.Site, when(o.Account != "", fmt.Sprintf(" with the account %q", o.Account)))))
		}
	}
	return nil
}

func declares(w orderqueue.Worker, account string) bool {
	return w.Account == account || w.Account == orderqueue.AnyAccount
}

// send submits the new orders one by one, as that is their order in the queue.
func send(ctx context.Context, a *app, orders []*order) error {
	progress := a.progress("submitted")
	defer progress.end()
	for i, o := range orders {
		if o.receipt != nil {
			continue
		}
		receipt, err := a.orders.Submit(ctx, o.Request)
		if err != nil {
			return fmt.Errorf("%w\nStopped there%s. Running the same command again is safe, and submits only what is missing",
				o.at(err), when(coded.Transient(err) || ctx.Err() != nil, "; task "+o.ID+" may exist"))
		}
		o.receipt = &receipt
		progress.show(i+1, len(orders))
	}
	return nil
}
