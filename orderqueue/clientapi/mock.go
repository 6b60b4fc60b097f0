package clientapi

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

// Mock is a gateway in memory, for the tests of a client. It refuses what a
// [Server] refuses. It has no tokens, no lanes, and no lease that runs out. The
// zero value has no tasks, and is ready for concurrent use.
type Mock struct {
	mu          sync.Mutex
	tasks       []*mockTask
	names       map[string]string
	claims      map[mockRequest]Task
	submissions []*submission
	faults      []Fault
}

type mockTask struct {
	Task
	assignedTo string
	status     orderqueue.Status
	hadBy      []string
}

type mockRequest struct{ clientID, requestID string }

// Fault is a way in which a call to a [Mock] goes wrong.
type Fault int

// The faults.
const (
	// FaultUnavailable answers 503, and the call has no effect.
	FaultUnavailable Fault = iota + 1
	// FaultTimeout loses the request: the call has no effect, and returns os.ErrDeadlineExceeded.
	FaultTimeout
	// FaultLostAnswer returns the same error after the call has had its effect.
	FaultLostAnswer
	// FaultInvalidResult answers 422 with [CodeInvalidResult], and the call has no effect.
	FaultInvalidResult
)

// Client returns the gateway as the client with that id sees it.
func (m *Mock) Client(clientID string) Gateway { return mockClient{m, clientID} }

// Add queues a task for the client assignedTo, or with "" for any. The task needs
// an ID, a Type and a [Task.Payload]. Its Mode is dry_run by default.
func (m *Mock) Add(task Task, assignedTo string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case task.ID == "" || m.find(task.ID) != nil:
		return fmt.Errorf("clientapi: the task's ID %q is empty or in use", task.ID)
	case !task.Type.known():
		return fmt.Errorf("clientapi: the task's Type %q is not collect or purchase", task.Type)
	case task.Type == TypePurchase:
		if err := checkPayload(task.Payload); err != nil {
			return fmt.Errorf("clientapi: the task's Payload: %w", err)
		}
	}
	task.Mode, task.Payload = cmp.Or(task.Mode, orderqueue.ModeDryRun), bytes.Clone(task.Payload)
	task.CreatedAt = cmp.Or(task.CreatedAt, time.Now().UTC())
	m.tasks = append(m.tasks, &mockTask{Task: task, assignedTo: assignedTo, status: orderqueue.StatusQueued})
	return nil
}

// Cancel withdraws a task. A client that has it is not told, and its result is still accepted.
func (m *Mock) Cancel(taskID string) error { return m.setStatus(taskID, orderqueue.StatusCancelled) }

// Release lets a task be claimed again, as a person can on a real gateway.
func (m *Mock) Release(taskID string) error { return m.setStatus(taskID, orderqueue.StatusQueued) }

func (m *Mock) setStatus(taskID string, status orderqueue.Status) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	task := m.find(taskID)
	if task == nil {
		return taskNotFound(taskID)
	}
	task.status = status
	return nil
}

// FailNext makes the next calls go wrong, one for each fault, whichever client makes them.
func (m *Mock) FailNext(faults ...Fault) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.faults = append(m.faults, faults...)
}

// ClientName returns a client's name, or "" if it has never registered or claimed.
func (m *Mock) ClientName(clientID string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.names[clientID]
}

// Submissions returns every result and failure that was accepted for a task, oldest first.
func (m *Mock) Submissions(taskID string) []Submission {
	m.mu.Lock()
	defer m.mu.Unlock()
	var all []Submission
	for _, sub := range m.submissions {
		if sub.TaskID == taskID {
			all = append(all, sub.exported())
		}
	}
	return all
}

func (m *Mock) find(taskID string) *mockTask {
	i := slices.IndexFunc(m.tasks, func(task *mockTask) bool { return task.ID == taskID })
	if i < 0 {
		return nil
	}
	return m.tasks[i]
}

// callMock runs one call under the lock, with the next fault.
func callMock[T any](ctx context.Context, c mockClient, call func() (T, error)) (answer T, err error) {
	if err := cmp.Or(ctx.Err(), checkClientID(c.id)); err != nil {
		return answer, err
	}
	m := c.mock
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.names == nil {
		m.names, m.claims = map[string]string{}, map[mockRequest]Task{}
	}
	if len(m.faults) == 0 {
		return call()
	}
	fault := m.faults[0]
	m.faults = m.faults[1:]
	switch fault {
	case FaultUnavailable:
		return answer, newError(http.StatusServiceUnavailable, CodeUnavailable, "the mock was told to fail")
	case FaultInvalidResult:
		return answer, invalidResult("the mock was told to refuse")
	case FaultLostAnswer:
		_, _ = call() // a refusal is lost like any other answer
	}
	return answer, fmt.Errorf("no answer from the mock: %w", os.ErrDeadlineExceeded)
}
