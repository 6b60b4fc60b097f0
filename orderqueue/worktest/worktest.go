// Package worktest runs one job through a handler of [orderqueue.Work], with the
// real queue in memory and a fake clock, and can crash its worker on the way.
//
// The clock is that of [testing/synctest]: it starts in the year 2000, and moves
// only while every goroutine waits. So give the handler fakes that live in memory,
// and no network connections.
package worktest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

// Crash is a point at which the worker dies.
type Crash string

// The points. The zero value is no crash.
const (
	// BeforeOnce is after the handler's checks, and before it has the permit.
	BeforeOnce Crash = "before Once"
	// InsideOnce is with the permit, and before the step has had its effect.
	InsideOnce Crash = "inside Once"
	// AfterOnce is after the step, and before the gateway hears of it. To everyone
	// else, a crash inside the step and after its effect looks the same.
	AfterOnce Crash = "after Once"
)

// Crashes lists the points, for a test to range over.
func Crashes() []Crash { return []Crash{BeforeOnce, InsideOnce, AfterOnce} }

// Scenario describes one test for [Run]. It needs only Handle, or Worker.Handlers and a
// Request of their kind.
type Scenario struct {
	// Request is the task to submit. By default its ID is "job", its Site is Worker.Site
	// or else "site", and its intent is {}. If it has a Hold, Run approves it.
	Request orderqueue.Request
	// Worker configures the worker. Run sets its WorkerID and Concurrency, and its Account
	// if that is empty.
	Worker orderqueue.WorkConfig
	// Handle is the handler under test.
	Handle func(ctx context.Context, job *orderqueue.Job) error
	// Queue is the queue's configuration.
	Queue orderqueue.Config
	// Crash kills the first worker that reaches this point. If none does, the test fails.
	Crash Crash
}

// Run submits the job, and starts one worker after another, each under a new id,
// until the task has ended or waits for a person. It returns the task. Leases,
// retries and the settle time pass at once.
//
// Run calls [synctest.Test], so it cannot be called from within that.
func Run(t *testing.T, scenario Scenario) (task orderqueue.Task) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		t.Helper()
		var err error
		task, err = scenario.run(t.Context())
		if err != nil {
			t.Fatal("worktest:", err)
		}
	})
	return task
}

func (s Scenario) run(ctx context.Context) (orderqueue.Task, error) {
	queue, err := orderqueue.New(orderqueue.NewMemoryStore(), s.Queue)
	if err != nil {
		return orderqueue.Task{}, err
	}
	task, err := s.submit(ctx, queue)
	s.Worker.Account, s.Worker.Concurrency = cmp.Or(s.Worker.Account, orderqueue.AnyAccount), 1
	for number := 1; err == nil; number++ {
		s.Worker.WorkerID = cmp.Or(task.AssignedWorker, fmt.Sprint("worker-", number))
		life, stop := context.WithCancel(ctx)
		w := &worker{Queue: queue, crash: s.Crash, stop: stop}
		err = orderqueue.Work(life, w, s.Worker, s.Handle)
		stop()
		if w.dead.Load() {
			s.Crash, err = "", nil
		}
		if err != nil {
			break
		}
		task, err = queue.Get(ctx, task.ID)
		next := nextLeaseAt(task)
		if next.IsZero() {
			break
		}
		time.Sleep(time.Until(next))
	}
	switch {
	case err == nil && task.Status == orderqueue.StatusQueued:
		err = errors.New("the task stays queued: its site, account or mode does not fit Scenario.Worker")
	case err == nil && s.Crash != "":
		err = fmt.Errorf("the job never came to the crash %s: it is %s: %s", s.Crash, task.Status, task.Detail)
	}
	return task, err
}

func (s Scenario) submit(ctx context.Context, queue *orderqueue.Queue) (orderqueue.Task, error) {
	req := s.Request
	req.ID, req.Site = cmp.Or(req.ID, "job"), cmp.Or(req.Site, s.Worker.Site, "site")
	if req.Intent == nil {
		req.Intent = []byte("{}")
	}
	receipt, err := queue.Submit(ctx, req)
	if err != nil || receipt.Status != orderqueue.StatusHeld {
		return receipt.Task, err
	}
	return queue.Approve(ctx, orderqueue.Approval{TaskID: req.ID, Actor: "worktest"})
}

// nextLeaseAt is when a new worker could get the task, or zero if none ever will.
func nextLeaseAt(task orderqueue.Task) time.Time {
	switch {
	case task.Status == orderqueue.StatusScheduled:
		return task.NotBefore
	case task.Status.Active():
		return task.LeaseExpiresAt
	case task.VerifyAt.After(time.Now()):
		return task.VerifyAt
	}
	return time.Time{}
}

// worker is one process's link to the queue. The process stops when it finds no
// task, and makes no call that has an effect once it is dead.
type worker struct {
	*orderqueue.Queue
	crash     Crash
	stop      func()
	permitted atomic.Bool
	dead      atomic.Bool
}

func (w *worker) Lease(ctx context.Context, req orderqueue.LeaseRequest) (*orderqueue.Lease, error) {
	req.Wait = 0
	lease, err := w.Queue.Lease(ctx, req)
	if lease == nil && err == nil {
		w.stop()
	}
	return lease, err
}

func (w *worker) Permit(ctx context.Context, req orderqueue.PermitRequest) (orderqueue.Grant, error) {
	w.crashAt(BeforeOnce)
	grant, err := w.Queue.Permit(ctx, req)
	if err == nil {
		w.crashAt(InsideOnce)
		w.permitted.Store(true)
	}
	return grant, err
}

func (w *worker) Report(ctx context.Context, r orderqueue.Report) (orderqueue.Ack, error) {
	if w.permitted.Load() || w.dead.Load() {
		w.crashAt(AfterOnce)
	}
	return w.Queue.Report(ctx, r)
}

// crashAt ends the calling goroutine if the process dies here, or has died.
func (w *worker) crashAt(point Crash) {
	if point == w.crash || w.dead.Load() {
		w.dead.Store(true)
		runtime.Goexit()
	}
}
