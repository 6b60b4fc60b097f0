package webhook

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue"
)

const (
	feedWait = 30 * time.Second
	// writePause is the pause between two writes, so that each write covers more work. SQLite
	// has one write lock, and orders should not have to wait for many small writes.
	writePause = 50 * time.Millisecond
	// batchBytes bounds the bodies of one write.
	batchBytes = 2 << 20
)

// follow turns the log into an endpoint's deliveries until ctx ends.
func (d *Dispatcher) follow(ctx context.Context, t *target) {
	for poll := feedWait; ctx.Err() == nil; {
		err := d.enqueueNext(ctx, t, poll)
		pause := writePause
		poll = feedWait
		if err != nil && ctx.Err() == nil {
			d.cfg.Logger.Warn("cannot turn events into webhooks; trying again", "endpoint", t.name, "error", err)
			poll, pause = 0, failurePause // a queue that is full of waiting calls still serves one that does not wait
		}
		_ = wait.Sleep(ctx, pause) // the loop's condition sees the end of ctx
	}
}

// enqueueNext moves the cursor and adds the deliveries in one transaction, so
// neither a crash nor a second gateway can skip an event or double it.
func (d *Dispatcher) enqueueNext(ctx context.Context, t *target, wait time.Duration) error {
	cursor, err := d.cursor(ctx, t)
	if err != nil {
		return err
	}
	page, err := d.queue.Events(ctx, orderqueue.EventFilter{After: cursor, Limit: batch, MaxBytes: batchBytes, Wait: wait, SkipPruned: true})
	if err != nil || len(page.Items) == 0 && page.PrunedThrough == 0 {
		return err
	}
	if err := cmp.Or(d.tellOfMissed(ctx, t, page), d.followRedactions(ctx, page.Items)); err != nil {
		return err
	}
	rows, err := d.rowsFor(t, page.Items)
	if err != nil {
		return err
	}
	defer t.wake.Send()
	return d.write(ctx, func(ctx context.Context, tx bun.Tx) error {
		moved, err := exec(ctx, tx, "UPDATE webhook_cursors SET seq = ? WHERE endpoint = ? AND seq = ?", page.Next, t.name, cursor)
		if err != nil || moved == 0 || len(rows) == 0 {
			return err
		}
		_, err = tx.NewInsert().Model(&rows).ExcludeColumn("id").Returning("NULL").Exec(ctx)
		return err
	})
}

// tellOfMissed raises an alert if events were pruned before the endpoint had them.
// The alert is an event too, so the endpoint hears of it.
func (d *Dispatcher) tellOfMissed(ctx context.Context, t *target, page orderqueue.EventPage) error {
	if page.PrunedThrough == 0 {
		return nil
	}
	_, err := d.queue.Raise(ctx, orderqueue.Notice{
		Kind: orderqueue.AlertEventsMissed, Subject: t.name, Cause: strconv.FormatInt(page.PrunedThrough, 10),
		Message: fmt.Sprintf("Endpoint %s has missed events up to %d, which were pruned before they were sent. It gets those that are left.",
			t.name, page.PrunedThrough),
	})
	return err
}

func (d *Dispatcher) rowsFor(t *target, events []orderqueue.Event) ([]row, error) {
	now := sqldb.At(d.now())
	var rows []row
	for _, e := range events {
		if !t.wants(e.Type) {
			continue
		}
		body, err := encode(e)
		if err != nil {
			return nil, err
		}
		rows = append(rows, row{
			Endpoint: t.name, MessageID: MessageID(e), EventSeq: e.Seq, EventType: e.Type, TaskID: e.TaskID,
			CreatedAt: now, Status: StatusPending, NextAttemptAt: now, Body: body,
			Silent: e.Data.Alert != nil && e.Data.Alert.Kind == orderqueue.AlertWebhookDead,
		})
	}
	return rows, nil
}

// cursor returns the Seq of the last event that was looked at for the endpoint.
func (d *Dispatcher) cursor(ctx context.Context, t *target) (seq int64, err error) {
	err = d.db.QueryRowContext(ctx, "SELECT seq FROM webhook_cursors WHERE endpoint = ?", t.name).Scan(&seq)
	return seq, err
}

// placeCursor gives a new endpoint its cursor. A cursor past the end of the log
// belongs to another log, or to one that was restored apart from these tables. It
// would skip events, so it starts again: a repeat does less harm.
func (d *Dispatcher) placeCursor(ctx context.Context, t *target) error {
	cursor, err := d.cursor(ctx, t)
	known := err == nil
	if !known && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	end, err := d.lastSeq(ctx)
	switch {
	case err != nil:
	case !known:
		if !t.fromStart {
			cursor = end
		}
		_, err = d.exec(ctx, "INSERT INTO webhook_cursors (endpoint, seq) VALUES (?, ?) ON CONFLICT DO NOTHING", t.name, cursor)
	case cursor > end:
		d.cfg.Logger.Warn("the event log is shorter than it was; sending it from its start", "endpoint", t.name, "had", cursor, "has", end)
		_, err = d.exec(ctx, "UPDATE webhook_cursors SET seq = 0 WHERE endpoint = ? AND seq = ?", t.name, cursor)
	}
	return err
}

// lastSeq finds the end of the log one bit at a time, as the feed only reads forwards.
func (d *Dispatcher) lastSeq(ctx context.Context) (int64, error) {
	var last int64
	for bit := int64(1) << 62; bit > 0; bit >>= 1 {
		page, err := d.queue.Events(ctx, orderqueue.EventFilter{After: last + bit - 1, Limit: 1, SkipPruned: true})
		if err != nil {
			return 0, err
		}
		if len(page.Items) > 0 || page.PrunedThrough > 0 {
			last += bit
		}
	}
	return last, nil
}
