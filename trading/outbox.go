package trading

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue"
)

// outbox sends the journal's messages to the gateway.
type outbox struct {
	journal  *journalCache
	gateway  Gateway
	workerID string
	log      *slog.Logger
	sending  wait.Lock

	mu sync.Mutex
	// tokenRefusal is set while the gateway refuses the worker's token.
	tokenRefusal error
}

// run empties the outbox whenever it grows, until ctx ends.
func (o *outbox) run(ctx context.Context) {
	backoff := wait.Backoff{First: time.Second, Max: longestRetry}
	for ctx.Err() == nil {
		if err := o.flush(ctx); err != nil {
			warn(ctx, o.log, "reports wait in the outbox", err)
			_ = backoff.Sleep(ctx, err) // the loop checks ctx
			continue
		}
		backoff.Reset()
		o.journal.posted.Wait(ctx)
	}
}

// flush sends what the outbox holds, in order for each task.
func (o *outbox) flush(ctx context.Context) error {
	if err := o.sending.Lock(ctx); err != nil {
		return err
	}
	defer o.sending.Unlock()

	var failure error
	held := map[string]bool{}
	for last := int64(0); ; {
		messages := o.journal.unsent(last)
		if len(messages) == 0 {
			return failure
		}
		// Journal first. If that fails the reports must still go out, and the order
		// loop sees the same failure and stops leasing.
		o.journal.trySave(ctx)
		for _, message := range messages {
			last = message.Seq
			if held[message.TaskID] {
				continue
			}
			if err := o.deliver(ctx, message); err != nil {
				held[message.TaskID], failure = true, cmp.Or(failure, err)
				if coded.Of(err) == 0 || tokenRefused(err) {
					o.journal.trySave(ctx)
					return failure // the rest would fail too
				}
			}
		}
		o.journal.trySave(ctx)
	}
}

// deliver returns an error if the message must be tried again.
func (o *outbox) deliver(ctx context.Context, message Message) (err error) {
	ctx, cancel := context.WithTimeout(ctx, gatewayTimeout)
	defer cancel()
	switch {
	case message.Report != nil:
		report := *message.Report
		report.WorkerID = cmp.Or(report.WorkerID, o.workerID)
		var ack orderqueue.Ack
		ack, err = o.gateway.Report(ctx, report)
		if err == nil && message.isNeedsHuman() && ack.Status.Waiting() {
			// The person decided without having seen it.
			if entry, ok := o.journal.recent(message.TaskID); ok {
				o.journal.update(entry, (*entryDraft).questionLost)
			}
		}
	case message.Notice != nil:
		_, err = o.gateway.Raise(ctx, *message.Notice)
	}
	o.noteToken(err)
	switch {
	case err == nil:
		o.journal.delivered(message.Seq)
	case refusedForGood(err):
		o.log.Error("the gateway refused a message for good, so it is parked", "task", message.TaskID, "error", err)
		o.journal.park(message, err)
	default:
		return fmt.Errorf("send to the gateway: %w", err)
	}
	return nil
}

func (o *outbox) noteToken(answer error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case tokenRefused(answer):
		o.tokenRefusal = fmt.Errorf("the gateway refuses the worker's token: %w", answer)
	case answer == nil || refusedForGood(answer):
		o.tokenRefusal = nil
	}
}

// obstacle returns why no report can be delivered, or nil.
func (o *outbox) obstacle() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.tokenRefusal
}

// isNeedsHuman reports whether the message is a needs_human report.
func (m Message) isNeedsHuman() bool {
	return m.Report != nil && m.Report.Outcome == orderqueue.StatusNeedsHuman
}

func tokenRefused(err error) bool {
	return errors.Is(err, orderqueue.ErrUnauthorized) || errors.Is(err, orderqueue.ErrForbidden)
}

// refusedForGood is false for a refused token and an unknown route, which say
// that the set-up is wrong and nothing about the message.
func refusedForGood(err error) bool {
	return !coded.Transient(err) && !tokenRefused(err) && !errors.Is(err, orderqueue.ErrNotFound)
}
