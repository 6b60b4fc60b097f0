package orderqueue

import (
	"cmp"
	"context"
	"time"

	"github.com/orderonce/orderonce/internal/ids"
)

// Events returns the events after f.After, oldest first, and waits up to f.Wait
// for the first. A reader that passes Next back as After misses none, or else gets
// [ErrEventsPruned]. The events may share memory with the store, and must not be changed.
func (q *Queue) Events(ctx context.Context, f EventFilter) (EventPage, error) {
	if err := cmp.Or(
		notNegative("after", f.After), notNegative("wait", f.Wait), notNegative("max_bytes", f.MaxBytes),
		checkLimit(&f.Limit), optional(ids.Check, "task_id", f.TaskID),
	); err != nil {
		return EventPage{}, err
	}
	if err := q.catchUp(ctx); err != nil {
		return EventPage{}, err
	}
	timeout := time.NewTimer(min(f.Wait, q.cfg.MaxWait))
	defer timeout.Stop()
	for {
		page, again, err := q.eventsOrWait(ctx, f, timeout.C)
		if !again {
			return page, err
		}
	}
}

func (q *Queue) eventsOrWait(ctx context.Context, f EventFilter, timeout <-chan time.Time) (page EventPage, again bool, err error) {
	changed, done := q.readers.watch(f.TaskID)
	defer done()
	page.Next = f.After
	err = q.view(ctx, func(r Reader) error {
		events, err := r.Events(f)
		if err == nil {
			page.PrunedThrough, err = prunedAfter(r, f, events)
		}
		if err != nil {
			return err
		}
		page.Items = copyOf(withinBytes(events, f.MaxBytes, (*Event).size))
		return nil
	})
	for i, e := range page.Items {
		page.Items[i], page.Next = e.withBothForms(), e.Seq
	}
	if len(page.Items) == 0 {
		page.Next = max(page.Next, page.PrunedThrough)
	}
	if err != nil || page.Next > f.After || f.Wait == 0 {
		return page, false, err
	}

	if err := q.waiting.enter(); err != nil {
		return page, false, err
	}
	defer q.waiting.leave()
	select {
	case <-changed:
		return page, true, nil
	case <-timeout:
	case <-ctx.Done():
	}
	return page, false, ctx.Err()
}
