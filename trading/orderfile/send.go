package orderfile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/display"
	"github.com/orderonce/orderonce/orderqueue"
)

// Queue is where orders go. *orderqueue.Queue and *orderhttp.Client implement it.
type Queue interface {
	Get(ctx context.Context, id string) (orderqueue.Task, error)
	Submit(ctx context.Context, req orderqueue.Request) (orderqueue.Receipt, error)
	Workers(ctx context.Context) ([]orderqueue.Worker, error)
}

// expiredError is a fault of the file, so its text has no code of the queue's.
type expiredError struct{ at time.Time }

func (e expiredError) Error() string {
	return "expires_at: " + e.at.Format("2006-01-02 15:04:05 MST") + " has passed"
}

func (expiredError) Is(target error) bool { return target == orderqueue.ErrInvalid }

// Compare checks the orders against the queue, and makes no task. It gives a Receipt to
// each order that exists, and returns what would stop [Importer.Submit] halfway:
// [orderqueue.ErrConflict] for each id that is in use with other content, and
// [orderqueue.ErrInvalid] for each new order that has expired. A row of CSV that was
// submitted before it had an id is a conflict too.
func (im *Importer) Compare(ctx context.Context, queue Queue, orders []*Order) error {
	var faults []error
	inFile := make(map[string]bool, len(orders))
	for _, o := range orders {
		inFile[o.ID] = true
	}
	for i, o := range orders {
		im.cfg.progress(i, len(orders))
		_, err := queue.Get(ctx, o.ID)
		if errors.Is(err, orderqueue.ErrTaskNotFound) {
			if !o.ExpiresAt.IsZero() && o.ExpiresAt.Before(im.cfg.Now()) {
				faults = append(faults, o.at(expiredError{o.ExpiresAt.In(im.cfg.Location)}))
			}
			earlier, err := im.submittedWithoutID(ctx, queue, o, inFile)
			if err != nil {
				return err
			}
			if earlier != "" {
				faults = append(faults, o.at(coded.New(coded.Conflict,
					"task %s is the same order, submitted without an id; write that as the row's task_id, or remove the row. "+
						"To buy it again, give a new %s", earlier, im.cfg.option("Batch"))))
			}
			continue
		}
		if err != nil {
			return err
		}
		// Only the queue knows the first submit's content. As ids are kept for
		// good, this repeat can do nothing but compare.
		receipt, err := queue.Submit(ctx, o.Request)
		switch {
		case errors.Is(err, orderqueue.ErrConflict):
			faults = append(faults, o.at(err))
		case err != nil:
			return err
		case o.DerivedID && receipt.RedactedAt.IsZero() && !maps.Equal(receipt.Metadata, o.Metadata):
			faults = append(faults, o.at(coded.New(coded.Conflict,
				"task %s is the same order with other metadata; if this is a further order, give it a task_id, or submit it alone with a new %s",
				o.ID, im.cfg.option("Batch"))))
		default:
			o.Receipt = &receipt
		}
	}
	if len(faults) > 0 {
		return display.FirstFaults(faults)
	}
	return im.noteUnserved(ctx, queue, orders)
}

// submittedWithoutID returns the task that a new row made while it had no id, or "".
// A sheet has ids on every row or on none, so one row that needs an id would
// otherwise make new orders of all the others.
func (im *Importer) submittedWithoutID(ctx context.Context, queue Queue, o *Order, inFile map[string]bool) (string, error) {
	id := o.contentID(im.cfg.Batch)
	if !o.isRow || inFile[id] {
		return "", nil
	}
	task, err := queue.Get(ctx, id)
	if errors.Is(err, orderqueue.ErrTaskNotFound) || err == nil && task.Status == orderqueue.StatusCancelled {
		return "", nil
	}
	return id, err
}

// noteUnserved warns of a site or an account that no known worker has. Names
// are matched exactly, so an order for "Rakuten" would wait for ever. It is no
// error, as the worker may be yet to start.
func (im *Importer) noteUnserved(ctx context.Context, queue Queue, orders []*Order) error {
	workers, err := queue.Workers(ctx)
	if len(workers) == 0 {
		return err
	}
	noted := map[[2]string]bool{}
	for _, o := range orders {
		serves := func(w orderqueue.Worker) bool {
			return (len(w.Sites) == 0 || slices.Contains(w.Sites, o.Site)) &&
				(o.Account == "" || w.Account == o.Account || w.Account == orderqueue.AnyAccount)
		}
		if where := [2]string{o.Site, o.Account}; o.Receipt == nil && !noted[where] && !slices.ContainsFunc(workers, serves) {
			noted[where] = true
			what := fmt.Sprintf("the site %q", o.Site)
			if o.Account != "" {
				what += fmt.Sprintf(" with the account %q", o.Account)
			}
			im.cfg.notef("%v", o.at(fmt.Errorf("no known worker serves %s, so this will wait for one", what)))
		}
	}
	return nil
}

// Submit sends the orders that have no Receipt, one by one, as that is their order in
// the queue. It stops at the first failure, after which it is safe to start over.
func (im *Importer) Submit(ctx context.Context, queue Queue, orders []*Order) error {
	for i, o := range orders {
		if o.Receipt != nil {
			continue
		}
		receipt, err := queue.Submit(ctx, o.Request)
		switch {
		case err == nil:
		case coded.Transient(err) || ctx.Err() != nil:
			return fmt.Errorf("%w\nStopped there; task %s may exist", o.at(err), o.ID)
		default:
			return fmt.Errorf("%w\nStopped there", o.at(err))
		}
		o.Receipt = &receipt
		im.cfg.progress(i+1, len(orders))
	}
	return nil
}
