package orderqueue

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
)

const (
	// redactBatch is how many tasks share a transaction, and so how long a permit may wait.
	redactBatch  = 16
	maxLeftTasks = 100
)

// Redact permanently removes the intent, metadata, result, details, notes and
// shipments of tasks, also from their events and alerts. Ids, statuses, order numbers
// and amounts stay. A repeated submit still finds the task, a late order still calls a
// person, and the task never runs again.
//
// A task that is open, in doubt or has an open alert is left as it is. For one
// that is named by its id, that is [ErrNotAllowed]. Repeating the call is
// harmless, and finishes the work of one that failed.
func (q *Queue) Redact(ctx context.Context, r Redaction) (RedactionResult, error) {
	if err := r.prepare(); err != nil {
		return RedactionResult{}, err
	}
	if err := q.catchUp(ctx); err != nil {
		return RedactionResult{}, err
	}
	if r.TaskID != "" {
		count, left, err := q.redact(ctx, r, []string{r.TaskID})
		if err == nil && len(left) > 0 {
			err = left[0].why
		}
		return RedactionResult{Count: count}, err
	}

	var sum RedactionResult
	query := TaskQuery{Filter: Filter{Account: r.Account, Paging: Paging{Limit: cmp.Or(r.Limit, maxLimit), Before: r.Before}}}
	for {
		selected, next, err := q.withText(ctx, query, r.UpdatedBefore)
		if err != nil {
			return sum, err
		}
		count, left, err := q.redact(ctx, r, selected)
		page := RedactionResult{Count: count, Left: len(left), Next: next}
		for _, task := range left {
			page.LeftTasks = append(page.LeftTasks, LeftTask{task.id, task.why.Msg})
		}
		sum, query.Before = sum.add(page), next
		if next == 0 || r.Limit != 0 || err != nil {
			return sum, err
		}
	}
}

// withText returns those tasks of one page that are due for redaction.
// next is the Before of the next page, or 0.
func (q *Queue) withText(ctx context.Context, query TaskQuery, cutoff time.Time) (taskIDs []string, next int64, err error) {
	err = q.viewToErase(ctx, func(r EraserReader) error {
		records, err := r.Tasks(query)
		for _, record := range records {
			record = record.unpacked()
			if record.dueForRedaction(cutoff) {
				taskIDs = append(taskIDs, record.ID)
			}
		}
		if len(records) == query.Limit {
			next = records[len(records)-1].Seq
		}
		return err
	})
	return taskIDs, next, err
}

func (q *Queue) viewToErase(ctx context.Context, fn func(EraserReader) error) error {
	return q.view(ctx, func(r Reader) error {
		reader, ok := r.(EraserReader)
		if !ok {
			return errCannotErase
		}
		return fn(reader)
	})
}

// refusedRedaction is a task that was not redacted, with the error for a caller who named it.
type refusedRedaction struct {
	id  string
	why *Error
}

// candidate is a task that was closed when it was read.
type candidate struct {
	Task
	// orphanEvents describe its order, from before the order was known to be the task's.
	orphanEvents []Event
}

// redact removes the copies first. After a crash between the two steps the task is not
// yet redacted, so a repeat does both.
func (q *Queue) redact(ctx context.Context, req Redaction, taskIDs []string) (count int, left []refusedRedaction, err error) {
	var candidates []candidate
	for batch := range slices.Chunk(taskIDs, redactBatch) {
		err := q.viewToErase(ctx, func(r EraserReader) error {
			for _, id := range batch {
				c, err := q.candidate(r, id)
				if why := refusalIn(err); why != nil {
					left = append(left, refusedRedaction{id, why})
					continue
				}
				if err != nil {
					return err
				}
				if req.TaskID != "" || c.dueForRedaction(req.UpdatedBefore) {
					candidates = append(candidates, c)
				}
			}
			return nil
		})
		if err != nil {
			return 0, left, err
		}
	}
	if err := q.copies.remove(ctx, candidates); err != nil {
		return 0, left, storeError(ctx, err)
	}
	for batch := range slices.Chunk(candidates, redactBatch) {
		var refused []refusedRedaction
		err := q.update(ctx, q.store, func(t *txn) error {
			refused = nil // a store may have this run again
			eraser, err := t.eraser()
			for i := 0; i < len(batch) && err == nil; i++ {
				err = t.redact(eraser, &batch[i], req.Actor)
				if why := refusalIn(err); why != nil {
					refused, err = append(refused, refusedRedaction{batch[i].ID, why}), nil
				}
			}
			return err
		})
		if err != nil {
			return count, left, err
		}
		count, left = count+len(batch)-len(refused), append(left, refused...)
	}
	return count, left, nil
}

// refusalIn returns err if it is a rule's refusal, and otherwise nil.
func refusalIn(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok && e.Code == coded.NotAllowed {
		return e
	}
	return nil
}

// closedTask returns the task, with a refusal if it is open or in doubt.
func closedTask(r Reader, record Record, cfg *Config, now time.Time) (*draft, error) {
	d := newDraft(record, cfg, now)
	if err := d.checkClosed(nil); err != nil {
		return d, err
	}
	open, err := r.Alerts(AlertQuery{AlertFilter: AlertFilter{Subject: d.ID}})
	if err != nil {
		return d, err
	}
	return d, d.checkClosed(slices.DeleteFunc(copyOf(open.Items), func(a Alert) bool { return a.TaskID() == "" }))
}

func (q *Queue) candidate(r EraserReader, id string) (c candidate, err error) {
	record, err := load(r, id)
	if err != nil {
		return c, err
	}
	d, err := closedTask(r, record, &q.cfg, q.now())
	if err != nil {
		return c, err
	}
	c.Task = d.detached()
	orphans, err := orphanAlerts(r, &c.Task)
	for i := 0; i < len(orphans) && err == nil; i++ {
		var events []Event
		events, err = r.AlertEvents(orphans[i])
		c.orphanEvents = append(c.orphanEvents, events...)
	}
	return c, err
}

// orphanAlerts returns the closed alerts that describe one of the task's orders.
func orphanAlerts(r Reader, t *Task) (alerts []Alert, err error) {
	for _, number := range t.OrderNumbers() {
		page, err := r.Alerts(AlertQuery{AlertFilter: AlertFilter{Kind: AlertOrphanOrder, Subject: number, All: true}})
		if err != nil {
			return nil, err
		}
		alerts = append(alerts, page.Items...)
	}
	return slices.DeleteFunc(alerts, Alert.Open), nil
}

func (t *txn) redact(eraser EraserTx, c *candidate, actor string) error {
	record, err := load(t, c.ID)
	if err != nil {
		return err
	}
	d, err := closedTask(t, record, t.cfg, t.now)
	if err != nil {
		return err
	}
	if d.Revision != c.Revision && d.mayHoldText() {
		return d.refuse("changed while it was being redacted: try again") // there may be new copies
	}
	events, err := t.Events(EventFilter{TaskID: d.ID})
	if err != nil {
		return err
	}
	events = slices.Concat(events, c.orphanEvents)
	for i, e := range events {
		events[i] = e.Redacted()
	}
	if err := t.redactAlerts(&d.Task); err != nil {
		return err
	}

	d.redact(actor)
	// UpdatedAt stays: a worker reads from it when the task's last page was closed.
	d.pack()
	if _, err := t.PutTask(&d.Record, &record); err != nil {
		return err
	}
	t.events = append(t.events, d.events...)
	return cmp.Or(eraser.ReplaceEvents(events), eraser.DropCopies(d.ID))
}

func (t *txn) redactAlerts(task *Task) error {
	alerts, err := orphanAlerts(t, task)
	if err != nil {
		return err
	}
	page, err := t.Alerts(AlertQuery{AlertFilter: AlertFilter{Subject: task.ID, All: true}})
	alerts = append(alerts, slices.DeleteFunc(copyOf(page.Items), func(a Alert) bool { return a.TaskID() == "" })...)
	for i := 0; i < len(alerts) && err == nil; i++ {
		alerts[i].Message = redactedMessage
		_, err = t.PutAlert(alerts[i])
	}
	return err
}

// withoutRedactedText keeps a worker's alert from bringing back a redacted task's text.
func (t *txn) withoutRedactedText(n Notice) (Notice, error) {
	id := Alert{Kind: n.Kind, Subject: n.Subject}.TaskID()
	if id == "" {
		return n, nil
	}
	record, _, err := t.Task(id)
	if !record.unpacked().RedactedAt.IsZero() {
		n.Message = redactedMessage
	}
	return n, err
}
