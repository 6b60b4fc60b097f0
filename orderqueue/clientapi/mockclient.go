package clientapi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/orderonce/orderonce/internal/ids"
	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
)

// mockClient is the four calls on a Mock.
type mockClient struct {
	mock *Mock
	id   string
}

func (c mockClient) Register(ctx context.Context, profile Profile) (Registration, error) {
	return callMock(ctx, c, func() (Registration, error) {
		if err := profile.check(); err != nil {
			return Registration{}, err
		}
		c.mock.names[c.id] = cmp.Or(profile.name(), c.mock.names[c.id], c.id)
		return Registration{Registered: true, ClientID: c.id, RegisteredAt: time.Now().UTC()}, nil
	})
}

func (c mockClient) Claim(ctx context.Context, requestID string, profile Profile) (*Task, error) {
	return callMock(ctx, c, func() (*Task, error) {
		if err := profile.check(); err != nil {
			return nil, err
		}
		m, request := c.mock, mockRequest{c.id, cmp.Or(requestID, rand.Text())}
		m.names[c.id] = cmp.Or(m.names[c.id], profile.name(), c.id)

		if _, repeated := m.claims[request]; !repeated {
			next := c.nextTask(&profile)
			if next == nil {
				return nil, nil
			}
			next.status, next.hadBy, next.UpdatedAt = orderqueue.StatusLeased, append(next.hadBy, c.id), time.Now().UTC()
			next.Version++
			m.claims[request] = next.Task
		}
		task := m.claims[request]
		current := m.find(task.ID)
		if current.status != orderqueue.StatusLeased || current.Version != task.Version || !profile.mayTake(&task) {
			return nil, nil
		}
		task.Payload = bytes.Clone(task.Payload)
		return &task, nil
	})
}

// nextTask prefers an assigned task, then a purchase, then a higher priority, then the oldest.
func (c mockClient) nextTask(profile *Profile) *mockTask {
	open := slices.DeleteFunc(slices.Clone(c.mock.tasks), func(t *mockTask) bool {
		return t.status != orderqueue.StatusQueued || t.assignedTo != "" && t.assignedTo != c.id || !profile.mayTake(&t.Task)
	})
	if len(open) == 0 {
		return nil
	}
	rank := func(t *mockTask) int {
		return slices.Index([]bool{t.assignedTo != "", t.Type == TypePurchase, true}, true)
	}
	return slices.MinFunc(open, func(a, b *mockTask) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.Priority, a.Priority))
	})
}

func (c mockClient) SubmitResult(ctx context.Context, taskID, key string, result Result) (Receipt, error) {
	body, err := encode(result)
	if err != nil {
		return Receipt{}, err
	}
	sub := &submission{ClientID: c.id, TaskID: taskID, IdempotencyKey: key, TaskVersion: result.TaskVersion, Body: string(body)}
	return callMock(ctx, c, func() (Receipt, error) { return c.submit(sub) })
}

func (c mockClient) SubmitFailure(ctx context.Context, taskID, key string, failure Failure) (Receipt, error) {
	body, err := encode(failure)
	if err != nil {
		return Receipt{}, err
	}
	sub := &submission{ClientID: c.id, TaskID: taskID, IdempotencyKey: key, TaskVersion: failure.TaskVersion, Body: string(body), IsFailure: true}
	return callMock(ctx, c, func() (Receipt, error) { return c.submit(sub) })
}

func (c mockClient) submit(sub *submission) (Receipt, error) {
	if err := checkKey(sub.IdempotencyKey); err != nil {
		return Receipt{}, err
	}
	m := c.mock
	sub.Digest = sub.digest()
	i := slices.IndexFunc(m.submissions, func(old *submission) bool {
		return old.ClientID == c.id && old.IdempotencyKey == sub.IdempotencyKey
	})
	task := m.find(sub.TaskID)
	switch {
	case i >= 0 && m.submissions[i].Digest == sub.Digest:
		return m.submissions[i].receipt(), nil
	case i >= 0:
		return Receipt{}, keyConflict()
	case task == nil:
		return Receipt{}, taskNotFound(sub.TaskID)
	case !slices.Contains(task.hadBy, c.id):
		return Receipt{}, notAssigned(c.id, sub.TaskID)
	}
	if err := sub.check(task.Type); err != nil {
		return Receipt{}, err
	}
	if task.status == orderqueue.StatusLeased && task.hadBy[len(task.hadBy)-1] == c.id {
		task.status = task.outcome(sub)
	}
	sub.ResultID, sub.AcceptedAt, sub.TaskStatus = ids.New("result"), sqldb.At(time.Now().UTC()), string(task.status)
	m.submissions = append(m.submissions, sub)
	return sub.receipt(), nil
}

func (t *mockTask) outcome(sub *submission) orderqueue.Status {
	switch {
	case t.Type == TypePurchase:
		return reportOf(sub, &orderqueue.Task{ID: t.ID, Mode: t.Mode, Intent: t.Payload}).Outcome
	case sub.IsFailure:
		return orderqueue.StatusFailed
	}
	return orderqueue.StatusSucceeded
}
