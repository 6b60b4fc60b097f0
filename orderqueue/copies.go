package orderqueue

import (
	"context"
	"sync"
)

// OnRedact registers a function that deletes copies of tasks' text from other tables.
// The queue calls it just before it redacts those tasks, so they still have their
// text. An error stops the redaction, and remove must be safe to repeat. A task that
// changes at that moment is not redacted after all.
//
// It applies only to this Queue, so call it on every Queue that can redact on the
// store, in every process. Packages webhook and clientapi do so for their own tables.
func (q *Queue) OnRedact(remove func(ctx context.Context, tasks []Task) error) {
	q.copies.mu.Lock()
	defer q.copies.mu.Unlock()
	q.copies.removers = append(q.copies.removers, remove)
}

// copies are the places outside the store that hold tasks' text.
type copies struct {
	mu       sync.Mutex
	removers []func(context.Context, []Task) error
}

func (c *copies) remove(ctx context.Context, candidates []candidate) (err error) {
	c.mu.Lock()
	removers := c.removers
	c.mu.Unlock()
	var tasks []Task
	for _, candidate := range candidates {
		tasks = append(tasks, candidate.Task)
	}
	for i := 0; i < len(removers) && len(tasks) > 0 && err == nil; i++ {
		err = removers[i](ctx, tasks)
	}
	return err
}
