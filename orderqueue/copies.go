package orderqueue

import (
	"context"
	"sync"
)

// OnRedact has remove called with the tasks that this queue is about to redact,
// so that copies of their text in other tables go too. The tasks still have their
// text. An error stops the redaction, and remove must be safe to repeat. If a task
// changes just then, it is not redacted after all.
//
// Packages webhook and clientapi call it for their own tables.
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
