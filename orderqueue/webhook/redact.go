package webhook

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/orderqueue"
)

// redactingQueue is a [Queue] in this process, which says when it redacts.
type redactingQueue interface {
	OnRedact(remove func(context.Context, []orderqueue.Task) error)
	Get(ctx context.Context, id string) (orderqueue.Task, error)
}

// followRedactions is for a redaction by another gateway, and for bodies that were
// read from the log just before a redaction and written just after it.
func (d *Dispatcher) followRedactions(ctx context.Context, events []orderqueue.Event) (err error) {
	var tasks []orderqueue.Task
	for _, e := range events {
		if e.Type != orderqueue.EventRedacted {
			continue
		}
		task := orderqueue.Task{ID: e.TaskID}
		if queue, ok := d.queue.(redactingQueue); ok {
			task, err = queue.Get(ctx, e.TaskID)
			if err != nil {
				return err
			}
		}
		tasks = append(tasks, task)
	}
	if len(tasks) == 0 {
		return nil
	}
	return d.redact(ctx, tasks)
}

// redact gives the tasks' deliveries the bodies that their redacted events would
// have, and drops what their receivers answered. One that is pending is still sent.
func (d *Dispatcher) redact(ctx context.Context, tasks []orderqueue.Task) error {
	var taskIDs, orders []string
	for _, task := range tasks {
		taskIDs, orders = append(taskIDs, task.ID), append(orders, task.OrderNumbers()...)
	}
	// An alert about an orphan names no task, but describes the order that a task took later.
	var found []int64
	err := d.deliveries().Column("id").Where("task_id IN (?) OR task_id = '' AND body LIKE ?",
		bun.List(taskIDs), `%"`+orderqueue.AlertOrphanOrder+`"%`).Scan(ctx, &found)
	if err != nil {
		return err
	}
	const most = 16 // a body can have 512 KiB
	for ids := range slices.Chunk(found, most) {
		var rows []row
		if err := d.db.NewSelect().Model(&rows).Column("id", "task_id", "last_status", "last_error", "body").Where("id IN (?)", bun.List(ids)).Scan(ctx); err != nil {
			return err
		}
		if err := d.redactRows(ctx, rows, orders); err != nil {
			return err
		}
	}
	return nil
}

func (d *Dispatcher) redactRows(ctx context.Context, rows []row, orders []string) error {
	var changed []row
	for _, r := range rows {
		var payload Payload
		_ = json.Unmarshal([]byte(r.Body), &payload) // a damaged body keeps what can be read of it
		if alert := payload.Data.Alert; r.TaskID == "" && (alert == nil || !slices.Contains(orders, alert.Subject)) {
			continue
		}
		body, err := encode(payload.Event().Redacted())
		if err != nil {
			return err
		}
		if lastError := r.errorWithoutAnswer(); body != r.Body || lastError != r.LastError {
			changed = append(changed, row{ID: r.ID, LastStatus: r.LastStatus, LastError: lastError, Body: body})
		}
	}
	if len(changed) == 0 {
		return nil
	}
	return d.write(ctx, func(ctx context.Context, tx bun.Tx) (err error) {
		for i := 0; i < len(changed) && err == nil; i++ {
			r := changed[i] // an attempt may have ended since it was read
			_, err = exec(ctx, tx, `UPDATE webhook_deliveries
				SET body = ?, last_error = CASE WHEN last_status = ? THEN ? ELSE last_error END WHERE id = ?`, r.Body, r.LastStatus, r.LastError, r.ID)
		}
		return err
	})
}
