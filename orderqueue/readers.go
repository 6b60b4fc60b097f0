package orderqueue

import (
	"sync"
)

// readers are the calls that wait for an event: of one task, or under "" of any.
type readers struct {
	mu     sync.Mutex
	byTask map[string]*eventSignal
}

type eventSignal struct {
	changed   chan struct{}
	listeners int
}

func newReaders() *readers { return &readers{byTask: make(map[string]*eventSignal)} }

// watch returns a channel that closes at the task's next event, and a function
// to call when done with it.
func (rs *readers) watch(taskID string) (<-chan struct{}, func()) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	b := rs.byTask[taskID]
	if b == nil {
		b = &eventSignal{changed: make(chan struct{})}
		rs.byTask[taskID] = b
	}
	b.listeners++
	return b.changed, func() {
		rs.mu.Lock()
		defer rs.mu.Unlock()
		b.listeners--
		if b.listeners == 0 && rs.byTask[taskID] == b {
			delete(rs.byTask, taskID)
		}
	}
}

func (rs *readers) wake(events []Event) {
	if len(events) == 0 {
		return
	}
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.signal("")
	for i := range events {
		rs.signal(events[i].TaskID)
	}
}

func (rs *readers) wakeAll() {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for taskID := range rs.byTask {
		rs.signal(taskID)
	}
}

func (rs *readers) signal(taskID string) {
	if b := rs.byTask[taskID]; b != nil {
		close(b.changed)
		delete(rs.byTask, taskID)
	}
}
