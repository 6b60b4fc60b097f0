package orderqueue

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync/atomic"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/ids"
	"github.com/orderonce/orderonce/internal/periodic"
	"github.com/orderonce/orderonce/internal/wait"
)

// Queue applies the rules to a [Store]. It is safe for concurrent use.
//
// Every call applies the expiries that are due. Run [Queue.Run] as well, so that
// events and alerts come on time when nobody calls.
type Queue struct {
	store Store
	cfg   Config

	polls          *polls
	readers        *readers
	waiting        limiter
	pending        limiter
	sweeper        *periodic.Runner
	alarm          alarm
	searches       emptySearches
	backlog        backlog
	sweptAt        atomic.Int64 // by cfg.Now, in microseconds
	copies         copies
	redactProgress redactProgress
}

// New returns a queue on store. It starts nothing and does not touch the store.
func New(store Store, cfg Config) (*Queue, error) {
	if store == nil {
		return nil, errors.New("orderqueue: the store is nil")
	}
	cfg, err := cfg.withDefaults(store)
	if err != nil {
		return nil, err
	}
	q := &Queue{store: store, cfg: cfg, polls: newPolls(), readers: newReaders()}
	q.waiting.limit, q.waiting.what = int64(cfg.MaxWaiting), "calls are waiting"
	q.pending.limit, q.pending.what = int64(cfg.MaxPending), "writes are pending"
	q.redactProgress.running = wait.NewLock()
	q.sweeper, err = periodic.New(periodic.Config{Logger: cfg.Logger}, q.jobs()...)
	return q, err
}

func (q *Queue) now() time.Time { return storable(q.cfg.Now()) }

// Submit adds a task. Repeating it with the same id and content returns the
// task with Created false; other content under that id is [ErrConflict].
func (q *Queue) Submit(ctx context.Context, req Request) (Receipt, error) {
	return q.SubmitIn(ctx, q.store, req)
}

// SubmitIn is Submit inside a transaction of the caller's: the task exists only
// if that commits. store is the queue's own store, bound to the transaction, as
// ordersql's Store.In returns it.
//
// The queue does not see the commit. On SQLite a reader of the events may hear of
// the task only at the next sweep, and on PostgreSQL the receipt has no Seq yet.
// [Config.Logger] logs even a submit that is rolled back.
func (q *Queue) SubmitIn(ctx context.Context, store Store, req Request) (Receipt, error) {
	generated := req.ID == ""
	content, err := req.prepare()
	if err != nil {
		return Receipt{}, err
	}
	if err := q.pending.enter(); err != nil {
		return Receipt{}, err
	}
	defer q.pending.leave()

	var (
		d       *draft
		created bool
	)
	err = q.update(q.hintSubmit(ctx, req.ID, generated), store, func(t *txn) error {
		record, found, err := t.Task(req.ID)
		if err != nil {
			return err
		}
		created = !found
		if found {
			d, err = t.resubmit(&record, content)
			return err
		}
		rate, err := q.quote(req.SettleCurrency)
		if err != nil {
			return err
		}
		d = submitted(req, content, rate, t.cfg, t.now)
		if rate != nil && q.cfg.CrossRates != nil {
			d.Custody.c.CrossRates = maps.Clone(q.cfg.CrossRates(rate.Currency))
		}
		if d.Status == StatusQueued {
			q.polls.wakeFirst(d.Head().Route)
		}
		return t.save(d, nil)
	})
	if err != nil {
		return Receipt{}, err
	}
	return Receipt{Task: d.detached(), Created: created}, nil
}

func (q *Queue) quote(currency string) (*Settlement, error) {
	switch {
	case currency == "":
		return nil, nil
	case q.cfg.Quote == nil:
		return nil, invalid("settle_currency: this gateway has no exchange rates")
	}
	rate, err := q.cfg.Quote(currency)
	if err != nil && coded.Of(err) == 0 {
		err = invalid("settle_currency: %v", err)
	}
	rate.QuotedAt = storable(rate.QuotedAt)
	return &rate, err
}

// Cancel withdraws a task, or returns [ErrNotAllowed] if anything may have been
// bought. An active task is refused its permit, and becomes cancelled when its
// lease ends. Repeating the call is harmless.
func (q *Queue) Cancel(ctx context.Context, id string) (Task, error) {
	return q.CancelWith(ctx, Cancellation{TaskID: id})
}

// CancelWith is [Queue.Cancel] for a person who has looked at the task. It
// returns [ErrNotAllowed] if the task has moved on from c.Revision.
func (q *Queue) CancelWith(ctx context.Context, c Cancellation) (Task, error) {
	if err := cmp.Or(ids.Check("task_id", c.TaskID), notNegative("revision", c.Revision)); err != nil {
		return Task{}, err
	}
	c.Actor = cleanLabel(c.Actor)
	return q.change(ctx, func(t *txn) (*draft, error) {
		return t.apply(c.TaskID, func(d *draft) error { return d.cancel(c) })
	})
}

// Resolve records a person's decision. [Task.Choices] lists those that the rules
// allow; any other is [ErrNotAllowed].
func (q *Queue) Resolve(ctx context.Context, r Resolution) (Task, error) {
	if err := r.prepare(); err != nil {
		return Task{}, err
	}
	return q.change(ctx, func(t *txn) (*draft, error) {
		return t.apply(r.TaskID, func(d *draft) error {
			if r.Decision == DecisionOrdered && r.SiteOrderID != "" && !r.Force {
				if err := checkUnowned(t, d, r.SiteOrderID); err != nil {
					return err
				}
			}
			return d.resolve(r)
		})
	})
}

// checkUnowned stops a person from settling one task with another's order,
// which is easily done when both are for the same item.
func checkUnowned(r Reader, d *draft, orderNumber string) error {
	owners, err := r.Tasks(TaskQuery{Filter: Filter{Site: d.Site, SiteOrderID: orderNumber}})
	for _, owner := range owners {
		if owner.ID != d.ID && owner.SiteOrderID == orderNumber {
			return d.refuse("cannot take order %s without force: it belongs to task %s", orderNumber, owner.ID)
		}
	}
	return err
}

// change runs a command that answers with the task.
func (q *Queue) change(ctx context.Context, fn func(*txn) (*draft, error)) (Task, error) {
	var d *draft
	if err := q.update(ctx, q.store, func(t *txn) (err error) { d, err = fn(t); return err }); err != nil {
		return Task{}, err
	}
	return d.detached(), nil
}

// limiter counts calls, and refuses those over a limit with ErrBusy.
type limiter struct {
	count atomic.Int64
	limit int64
	what  string
}

func (g *limiter) enter() error {
	if g.count.Add(1) <= g.limit {
		return nil
	}
	g.leave()
	busy := coded.New(coded.Busy, "the gateway is busy: %d %s", g.limit, g.what)
	busy.RetryAfter = time.Second
	return busy
}

func (g *limiter) leave() { g.count.Add(-1) }
