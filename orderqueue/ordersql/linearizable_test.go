package ordersql_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
)

// The model is written from the rules, and shares no code with the Queue. It
// has one lane, and leases that never run out.
const modelTasks = 12

type modelTask struct {
	status             orderqueue.Status
	order              int
	claim              string
	permitted, cancels bool
}

type modelState struct {
	tasks   [modelTasks]modelTask
	submits int
}

type call struct {
	verb  string
	task  int
	claim string
	// inTx is true for a submit in a transaction of the caller's.
	inTx bool
}

func (s modelState) step(c call) (modelState, string) {
	task := &s.tasks[c.task]
	switch {
	case c.verb == "lease":
		return s.lease(c.claim)
	case c.verb == "submit" && task.status == "":
		s.submits++
		*task = modelTask{status: orderqueue.StatusQueued, order: s.submits}
		return s, "true"
	case c.verb == "submit":
		return s, "false"
	case task.status == "":
		return s, "unknown"
	case c.verb == "permit" && (task.status != orderqueue.StatusLeased || task.claim != c.claim):
		return s, "lost"
	case c.verb == "permit" && (task.permitted || task.cancels), c.verb == "cancel" && (task.permitted || task.status == orderqueue.StatusSucceeded):
		return s, "refused"
	case c.verb == "permit":
		task.permitted = true
		return s, "granted"
	case c.verb == "cancel" && task.status == orderqueue.StatusLeased:
		task.cancels = true
	case c.verb == "cancel":
		task.status = orderqueue.StatusCancelled
	case c.verb == "report":
		task.status = orderqueue.StatusSucceeded
	}
	return s, string(task.status)
}

func (s modelState) lease(claim string) (modelState, string) {
	next := -1
	for i, task := range s.tasks {
		if task.status == orderqueue.StatusLeased {
			return s, "none"
		}
		if task.status == orderqueue.StatusQueued && (next < 0 || task.order < s.tasks[next].order) {
			next = i
		}
	}
	if next < 0 {
		return s, "none"
	}
	s.tasks[next].status, s.tasks[next].claim = orderqueue.StatusLeased, claim
	return s, fmt.Sprint(next)
}

type gateway struct {
	*orderqueue.Queue
	store *ordersql.Store
}

// submitIn first makes a submit that it rolls back, which must leave no trace.
func (g gateway) submitIn(ctx context.Context, id string) (receipt orderqueue.Receipt, err error) {
	for _, end := range []func(*sql.Tx) error{(*sql.Tx).Rollback, (*sql.Tx).Commit} {
		tx := must(g.store.DB().DB.BeginTx(ctx, nil))
		receipt, err = g.SubmitIn(ctx, g.store.In(tx), request(id))
		if err = errors.Join(err, end(tx)); err != nil {
			break
		}
	}
	return receipt, err
}

func perform(ctx context.Context, q gateway, c call) string {
	id := fmt.Sprint(c.task)
	claim := orderqueue.Claim{TaskID: id, WorkerID: "w1", ClaimID: c.claim}
	var answer any
	var err error
	switch c.verb {
	case "submit":
		var receipt orderqueue.Receipt
		if c.inTx {
			receipt, err = q.submitIn(ctx, id)
		} else {
			receipt, err = q.Submit(ctx, request(id))
		}
		answer = receipt.Created
	case "lease":
		var lease *orderqueue.Lease
		if lease, err = q.Lease(ctx, orderqueue.LeaseRequest{WorkerID: "w1", ClaimID: c.claim}); lease != nil {
			return lease.ID
		}
		answer = "none"
	case "permit":
		_, err = q.Permit(ctx, orderqueue.PermitRequest{Claim: claim, RequestID: fmt.Sprint(rand.Uint64())})
		answer = "granted"
	case "report":
		var ack orderqueue.Ack
		ack, err = q.Report(ctx, paid(claim))
		answer = ack.Status
	default:
		var task orderqueue.Task
		task, err = map[string]func(context.Context, string) (orderqueue.Task, error){"get": q.Get, "cancel": q.Cancel}[c.verb](ctx, id)
		answer = task.Status
	}
	switch {
	case errors.Is(err, orderqueue.ErrTaskNotFound):
		return "unknown"
	case errors.Is(err, orderqueue.ErrLeaseLost):
		return "lost"
	case errors.Is(err, orderqueue.ErrPermitRefused), errors.Is(err, orderqueue.ErrNotAllowed):
		return "refused"
	case err != nil:
		return err.Error()
	}
	return fmt.Sprint(answer)
}

// recordHistory has six clients call two gateways at random. They all know the
// latest claim, so that they race for its permit.
func recordHistory(ctx context.Context, queues [2]gateway) (history []porcupine.Operation) {
	var (
		clock   atomic.Int64
		latest  atomic.Pointer[call]
		mu      sync.Mutex
		clients sync.WaitGroup
	)
	latest.Store(&call{claim: "none"})
	for client := range 6 {
		clients.Go(func() {
			dice := rand.New(rand.NewPCG(uint64(client), 0))
			for n := range 80 {
				held := *latest.Load()
				c := []call{
					{verb: "submit", task: dice.IntN(1 + n*modelTasks/80), inTx: n%2 == 0},
					{verb: "get", task: held.task}, {verb: "get", task: dice.IntN(modelTasks)},
					{verb: "lease", claim: fmt.Sprint("c", client, "-", n)},
					{verb: "permit", task: held.task, claim: held.claim}, {verb: "permit", task: held.task, claim: held.claim},
					{verb: "report", task: held.task, claim: held.claim}, {verb: "cancel", task: dice.IntN(modelTasks)},
				}[dice.IntN(8)]
				if c.verb == "report" && held.claim == "none" || c.verb == "cancel" && dice.IntN(3) > 0 {
					continue
				}
				start := clock.Add(1)
				answer := perform(ctx, queues[client%2], c)
				end := clock.Add(1)
				if _, err := fmt.Sscan(answer, &held.task); c.verb == "lease" && err == nil {
					latest.Store(&call{task: held.task, claim: c.claim})
				}
				mu.Lock()
				history = append(history, porcupine.Operation{ClientId: client, Input: c, Call: start, Output: answer, Return: end})
				mu.Unlock()
			}
		})
	}
	clients.Wait()
	return history
}

func TestConcurrentCallsOnTwoGatewaysAreLinearizable(t *testing.T) {
	model := porcupine.Model{
		Init: func() any { return modelState{} },
		Step: func(state, input, output any) (bool, any) {
			next, answer := state.(modelState).step(input.(call))
			return answer == output, next
		},
	}
	bothDialects(t, func(t *testing.T, connect func() *ordersql.Store) {
		one, other := connect().GuessAlways(), connect()
		if sqldb.IsPostgres(one.DB()) {
			submitOpen(t, one, newQueue(one), "hangs")
		}
		history := recordHistory(t.Context(), [2]gateway{{newQueue(one), one}, {newQueue(other), other}})
		if verdict := porcupine.CheckOperationsTimeout(model, history, time.Minute); verdict != porcupine.Ok {
			t.Fatalf("%s: %+v", verdict, history)
		}

		// The check must be able to fail: a grant that is given twice has no order.
		i := slices.IndexFunc(history, func(op porcupine.Operation) bool { return op.Output == "granted" })
		if i < 0 {
			t.Fatal("no permit was granted")
		}
		if porcupine.CheckOperations(model, append(history, history[i])) {
			t.Error("a second permit passed")
		}
	})
}
