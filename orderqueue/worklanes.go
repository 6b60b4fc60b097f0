package orderqueue

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/orderonce/orderonce/internal/wait"
)

// lanesInUse are those in which a worker has a lease or a running step. The gateway frees a
// lane when its lease ends, but a step that ignores its context goes on.
type lanesInUse struct {
	mu   sync.Mutex
	jobs map[lane]laneUse
}

type laneUse struct {
	taskID string
	left   chan struct{}
	// waits counts, by task, the jobs that have waited for this one.
	waits map[string]int
}

// laneOf takes the narrowest scope for a gateway that does not name its own.
func laneOf(lease *Lease) lane {
	return cmp.Or(lease.Scope, ScopeAccount).lane(lease.Site, lease.Account)
}

// enter takes the lane, or else returns its present use.
func (l *lanesInUse) enter(at lane, taskID string) (use laneUse, entered bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if use, busy := l.jobs[at]; busy {
		return use, false
	}
	if l.jobs == nil {
		l.jobs = make(map[lane]laneUse)
	}
	l.jobs[at] = laneUse{taskID, make(chan struct{}), make(map[string]int)}
	return l.jobs[at], true
}

func (l *lanesInUse) leave(at lane) {
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.jobs[at].left)
	delete(l.jobs, at)
}

// countWait counts that the task waits for the lane's present use, and returns how often it has.
func (l *lanesInUse) countWait(use laneUse, taskID string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	use.waits[taskID]++
	return use.waits[taskID]
}

// enterLane waits until no earlier job runs in the lane. The wait keeps the task from other
// workers, so it is short at first. It grows, up to one timeout, each time that the task
// comes back because no other worker took it.
func (j *Job) enterLane(ctx context.Context) error {
	w := j.worker
	f, _ := j.callWithTimeout(ctx, func(ctx context.Context) error {
		for {
			use, entered := w.lanes.enter(j.lane, j.claim.TaskID)
			if entered {
				return nil
			}
			w.cfg.Logger.WarnContext(ctx, "waiting for a job that runs on after its lease", "task", j.claim.TaskID, "for", use.taskID)
			patience := wait.Backoff{First: time.Second, Max: w.cfg.Timeout}
			select {
			case <-use.left:
				continue
			case <-time.After(patience.After(w.lanes.countWait(use, j.claim.TaskID))):
			case <-ctx.Done():
			}
			w.leaseBreak.begin()
			return fmt.Errorf("task %s is still running in its lane", use.taskID)
		}
	})
	return f.err
}

// holdLane keeps the lane that the job has entered until release is called, or the lease is
// over and no step runs. Without its lease a handler can start no step, so one that hangs
// elsewhere must not stop the jobs behind it.
func (j *Job) holdLane() (release func()) {
	leave := sync.OnceFunc(func() { j.worker.lanes.leave(j.lane) })
	stop := context.AfterFunc(j.tenure.Context(), func() {
		if over := j.stepOver.Load(); over != nil {
			<-*over
		}
		leave()
	})
	return func() { stop(); leave() }
}
