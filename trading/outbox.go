package trading

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/orderqueue"
)

const (
	// gatewayTimeout bounds one call, and is added to a long poll.
	gatewayTimeout = 15 * time.Second
	// longestRetry caps the back-off from a gateway that does not answer.
	longestRetry = 15 * time.Second
)

// sendReports empties the outbox whenever it grows, until ctx ends.
func (w *Worker) sendReports(ctx context.Context) {
	var delay time.Duration
	for ctx.Err() == nil {
		if err := w.flush(ctx); err != nil {
			delay = doubled(delay, longestRetry)
			w.warn(ctx, "reports wait in the outbox", err)
			_ = sleep(ctx, max(delay, coded.RetryAfter(err)), nil) // the loop checks ctx
			continue
		}
		delay = 0
		select {
		case <-w.book.posted:
		case <-ctx.Done():
		}
	}
}

// flush sends what the outbox holds, in order for each task.
func (w *Worker) flush(ctx context.Context) error {
	if err := w.sending.take(ctx); err != nil {
		return err
	}
	defer w.sending.give()

	var failure error
	held := map[string]bool{}
	for last := int64(0); ; {
		messages := w.book.unsent(last)
		if len(messages) == 0 {
			return failure
		}
		// Journal first. If that fails the news must still go out, and the order
		// loop sees the same failure and stops leasing.
		_ = w.book.save(ctx)
		for _, message := range messages {
			last = message.Seq
			if held[message.TaskID] {
				continue
			}
			if err := w.deliver(ctx, message); err != nil {
				held[message.TaskID], failure = true, cmp.Or(failure, err)
				if coded.Of(err) == 0 || tokenRefused(err) {
					_ = w.book.save(ctx)
					return failure // the rest would fare no better
				}
			}
		}
		_ = w.book.save(ctx) // at worst a message is sent again
	}
}

// deliver returns an error if the message must be tried again.
func (w *Worker) deliver(ctx context.Context, message Message) (err error) {
	ctx, cancel := context.WithTimeout(ctx, gatewayTimeout)
	defer cancel()
	switch {
	case message.Report != nil:
		report := *message.Report
		report.WorkerID = cmp.Or(report.WorkerID, w.cfg.WorkerID)
		var ack orderqueue.Ack
		ack, err = w.cfg.Gateway.Report(ctx, report)
		if err == nil && message.asks() && ack.Status == orderqueue.StatusQueued {
			// The person decided without having seen it.
			if entry, ok := w.book.recent(message.TaskID); ok {
				w.book.edit(entry, func(d *draft) { d.Questioned = nil })
			}
		}
	case message.Notice != nil:
		_, err = w.cfg.Gateway.Raise(ctx, *message.Notice)
	}
	w.health.tokenAnswered(err)
	switch {
	case err == nil:
		w.book.delivered(message.Seq)
	case refusedForGood(err):
		w.log.Error("the gateway refused a message for good, so it is parked", "task", message.TaskID, "error", err)
		w.book.park(message, err)
	default:
		return fmt.Errorf("send to the gateway: %w", err)
	}
	return nil
}

// asks reports whether the message puts a doubt to a person.
func (m Message) asks() bool {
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

// unsent returns the messages after the given one that are not parked.
func (b *book) unsent(after int64) []Message {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(b.outbox), func(m Message) bool { return m.Parked != "" || m.Seq <= after })
}

func (b *book) delivered(seq int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.outbox = slices.DeleteFunc(b.outbox, func(m Message) bool { return m.Seq == seq })
	b.unsaved.Delivered = append(b.unsaved.Delivered, seq)
}

// park keeps a message for a person. The alert carries the report's facts, as
// the gateway has them from nowhere else.
func (b *book) park(message Message, cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	message.Parked = cause.Error()
	b.outbox[slices.IndexFunc(b.outbox, func(m Message) bool { return m.Seq == message.Seq })] = message
	b.unsaved.Messages = append(slices.DeleteFunc(b.unsaved.Messages, func(m Message) bool { return m.Seq == message.Seq }), message)

	if report := message.Report; report != nil {
		text := fmt.Sprintf("the gateway refused a report of state %s", report.State)
		if report.SiteOrderID != "" {
			text += " for order " + report.SiteOrderID
		}
		b.post(Message{TaskID: message.TaskID, Notice: &orderqueue.Notice{
			Kind:    orderqueue.AlertReportParked,
			Subject: message.TaskID,
			Message: text + ": " + message.Parked,
		}})
	}
}
