package orderhttp

import (
	"cmp"
	"context"
	"iter"

	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue"
)

// Events returns the events after a cursor, oldest first.
func (c *Client) Events(ctx context.Context, f orderqueue.EventFilter) (orderqueue.EventPage, error) {
	call := get(pathEvents, "", eventParams(f))
	call.Wait = f.Wait
	return do[orderqueue.EventPage](ctx, c, call)
}

// Follow yields the events after f.After, in order and each once, and then the
// new ones as they happen. Save an event's Seq after handling it, and pass it
// as After at the next start.
//
// It waits out a gateway that is busy or away. It ends only by yielding an
// error: ctx's, or one that another try would not mend, such as a wrong token.
// After [orderqueue.ErrEventsPruned], read the tasks again, and go on with SkipPruned.
func (c *Client) Follow(ctx context.Context, f orderqueue.EventFilter) iter.Seq2[orderqueue.Event, error] {
	return func(yield func(orderqueue.Event, error) bool) {
		for cursor := f; ; {
			events, err := c.poll(ctx, &cursor)
			if err != nil {
				yield(orderqueue.Event{}, err)
				return
			}
			for _, event := range events {
				if !yield(event, nil) {
					return
				}
			}
		}
	}
}

// Wait returns the task once it has ended or gone stale, as
// [orderqueue.Queue.Wait] does. After it has seen the task once,
// it waits out a gateway that is busy or away, until ctx ends.
func (c *Client) Wait(ctx context.Context, id string) (orderqueue.Task, error) {
	look, cursor := get(pathOrder, id, nil), orderqueue.EventFilter{TaskID: id, SkipPruned: true}
	for {
		task, err := onTask[orderqueue.Task](ctx, c, look)
		if err != nil || task.Status.Ended() || task.Status == orderqueue.StatusStale && !task.AwaitsWorker {
			return task, err
		}
		// The cursor starts at 0, so a change just after the look is not missed.
		if _, err := c.poll(ctx, &cursor); err != nil {
			return orderqueue.Task{}, err
		}
		look.Persist = true
	}
}

// poll makes one long poll, retries it through any outage, and moves the cursor on.
func (c *Client) poll(ctx context.Context, cursor *orderqueue.EventFilter) ([]orderqueue.Event, error) {
	params := eventParams(*cursor)
	params.Limit, params.Wait = cmp.Or(params.Limit, maxLimit), cmp.Or(params.Wait, defaultWait)
	params.MaxBytes = cmp.Or(params.MaxBytes, pageBytes)
	call := get(pathEvents, "", params)
	call.Wait, call.Persist = params.Wait, true
	page, err := do[orderqueue.EventPage](ctx, c, call)
	if err != nil {
		return nil, err
	}
	cursor.After = max(cursor.After, page.Next)
	if len(page.Items) == 0 {
		// A gateway that is shutting down answers at once, and must not be hammered.
		return nil, wait.Sleep(ctx, c.api.Backoff(1))
	}
	return page.Items, nil
}
