package orderqueue

import (
	"context"
	"sync"
	"time"

	"github.com/orderonce/orderonce/internal/wait"
)

// leaseBreakTime is how long a worker leaves a task that it gave back to the other workers.
const leaseBreakTime = 2 * time.Second

// leaseBreak stops all of a worker's lease calls for a moment. A call cannot leave out a
// lane, so a task that one slot gives back would go straight to the next.
type leaseBreak struct {
	mu    sync.Mutex
	until time.Time
	calls map[*LeaseRequest]context.CancelFunc
}

// begin also cuts off the calls that are waiting.
func (b *leaseBreak) begin() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.until = time.Now().Add(leaseBreakTime)
	for _, cutOff := range b.calls {
		cutOff()
	}
}

// lease makes the call once the break is over. If it was cut off, its answer may be lost.
func (b *leaseBreak) lease(ctx context.Context, source Source, req LeaseRequest) (_ *Lease, cutOff bool, _ error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	b.mu.Lock()
	if b.calls == nil {
		b.calls = make(map[*LeaseRequest]context.CancelFunc)
	}
	b.calls[&req] = cancel
	left := time.Until(b.until)
	b.mu.Unlock()
	defer func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.calls, &req)
	}()

	if left > 0 && wait.Sleep(ctx, left) != nil {
		return nil, true, nil
	}
	lease, err := source.Lease(ctx, req)
	return lease, ctx.Err() != nil, err
}
