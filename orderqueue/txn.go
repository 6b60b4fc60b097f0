package orderqueue

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/storehint"
)

// txn joins the rules to a store for the length of one transaction.
type txn struct {
	Tx
	cfg *Config
	now time.Time

	events []Event
	// wakePolls is true when a waiting lease might now get a task.
	wakePolls bool
	// These are the queue's.
	searches *emptySearches
	alarm    *alarm
}

// update runs fn in a transaction. If a rule refuses, it still commits and then
// returns the refusal: an expiry, a heartbeat or a reported order must be kept even
// when the command is refused.
func (q *Queue) update(ctx context.Context, store Store, fn func(*txn) error) error {
	var (
		t       txn
		refusal error
	)
	run := func(tx Tx) error {
		t = txn{Tx: tx, cfg: &q.cfg, now: q.now(), alarm: &q.alarm, searches: &q.searches}
		refusal = fn(&t)
		if coded.Transient(refusal) {
			return refusal
		}
		if len(t.events) == 0 {
			return nil
		}
		return tx.AppendEvents(t.events)
	}
	err := store.Update(ctx, run)
	if errors.Is(err, storehint.ErrOutdated) {
		err = store.Update(hintLastTry(ctx), run)
	}
	if err != nil {
		return storeError(ctx, err)
	}
	if t.wakePolls {
		q.polls.noteChange()
	}
	q.readers.wake(t.events)
	for i := range t.events {
		q.log(ctx, &t.events[i])
	}
	return refusal
}

func (q *Queue) view(ctx context.Context, fn func(Reader) error) error {
	return storeError(ctx, q.store.View(ctx, fn))
}

func storeError(ctx context.Context, err error) error {
	if err == nil || coded.Of(err) != 0 || ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return err
	}
	return coded.Unavailable(err)
}

func (q *Queue) log(ctx context.Context, e *Event) {
	switch log := q.cfg.Logger; {
	case e.Type == EventAlertRaised:
		alert := e.Data.Alert
		log.WarnContext(ctx, "alert", "kind", alert.Kind, "subject", alert.Subject, "message", alert.Message)
	case !log.Enabled(ctx, slog.LevelInfo):
	case e.Data.Task != nil:
		log.InfoContext(ctx, string(e.Type), "task", e.TaskID, "status", e.Data.Task.Status, "worker", e.Data.Task.LeaseOwner)
	default:
		log.InfoContext(ctx, string(e.Type))
	}
}

// load returns a task or ErrTaskNotFound.
func load(r Reader, id string) (Record, error) {
	record, found, err := r.Task(id)
	if err == nil && !found {
		err = coded.New(coded.TaskNotFound, "task_id: there is no task %s", id)
	}
	return record, err
}

// apply runs a rule on the task with that id. The draft is nil if there is none.
func (t *txn) apply(id string, rule func(*draft) error) (*draft, error) {
	record, err := load(t, id)
	if err != nil {
		return nil, err
	}
	return t.applyTo(&record, rule)
}

// applyTo lets time pass for the task, runs the rule if there is one, and saves
// whatever changed.
func (t *txn) applyTo(record *Record, rule func(*draft) error) (*draft, error) {
	d := newDraft(*record, t.cfg, t.now)
	d.applyTime()
	var refusal error
	if rule != nil {
		refusal = rule(d)
	}
	if err := t.save(d, record); err != nil {
		return nil, err
	}
	return d, refusal
}

func (t *txn) save(d *draft, before *Record) (err error) {
	if d.changed {
		d.Seq, err = t.PutTask(d.finished(), before)
		if err != nil {
			return err
		}
		if at := d.startsAt(); at.After(t.now) {
			t.alarm.expect(at)
		}
		t.events = append(t.events, d.events...)
		t.wakePolls = t.wakePolls || before == nil || before.Status != d.Status && d.Status != StatusRunning
	}
	for _, notice := range d.notices {
		if _, err := t.notify(notice); err != nil {
			return err
		}
	}
	return nil
}

func (t *txn) emit(kind EventType, data EventData) {
	t.events = append(t.events, Event{Type: kind, At: t.now, Data: data})
}
