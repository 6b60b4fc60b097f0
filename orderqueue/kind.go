package orderqueue

import (
	"context"
	"encoding/json"
	"fmt"
)

// Kind ties a task's kind to the type of its payload, for both the caller and the
// worker. T must be a JSON object, such as a struct. Declare one for each kind:
//
//	const payouts orderqueue.Kind[Payout] = "payout"
type Kind[T any] string

// Submitter is what [Kind.Submit] needs of a gateway. Both *Queue and *orderhttp.Client are one.
type Submitter interface {
	Submit(ctx context.Context, req Request) (Receipt, error)
}

// Submit submits req with this kind, and with payload as its intent.
func (k Kind[T]) Submit(ctx context.Context, to Submitter, req Request, payload T) (Receipt, error) {
	req, err := k.Request(req, payload)
	if err != nil {
		return Receipt{}, err
	}
	return to.Submit(ctx, req)
}

// Request returns what Submit would send, for [Queue.SubmitIn].
func (k Kind[T]) Request(req Request, payload T) (Request, error) {
	intent, err := json.Marshal(payload)
	if err != nil {
		return Request{}, invalid("intent: %v", err)
	}
	req.Kind, req.Intent = string(k), intent
	return req, nil
}

// Payload decodes the intent of a task of this kind, as [WorkConfig.Verify] may need to.
func (k Kind[T]) Payload(task Task) (payload T, err error) {
	if task.Kind != string(k) {
		return payload, fmt.Errorf("task %s has the kind %q, not %q", task.ID, task.Kind, k)
	}
	if err := json.Unmarshal(task.Intent, &payload); err != nil {
		return payload, fmt.Errorf("the intent is no %s: %w", k, err)
	}
	return payload, nil
}

// Handle returns the handler of this kind, for [WorkConfig.Handlers]. A task
// whose intent does not decode fails, and handle is not called.
func (k Kind[T]) Handle(handle func(ctx context.Context, job *Job, payload T) error) Handler {
	return Handler{kind: string(k), handle: func(ctx context.Context, job *Job) error {
		payload, err := k.Payload(job.Task)
		if err != nil {
			return WithErrorCode(err, ReasonInvalidIntent)
		}
		return handle(ctx, job, payload)
	}}
}

// Handler handles the tasks of one kind. [Kind.Handle] makes one.
type Handler struct {
	kind   string
	handle handlerFunc
}

type handlerFunc = func(context.Context, *Job) error
