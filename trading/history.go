package trading

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
)

// mostPages bounds one walk through the history.
const mostPages = 40

// history is the newest part of the account's order history.
type history struct {
	// readAt is when the reading began.
	readAt time.Time
	orders []Order
	// pageOf gives, by order number, the page that listed it.
	pageOf map[string]evidence.Page
	first  evidence.Page
	// whole is true when the site showed that no older order exists.
	whole bool
	// err is what stopped the reading early.
	err error
}

// covers reports whether every listed order since the given time was read.
func (h history) covers(since time.Time) bool {
	return h.whole || len(h.orders) > 0 && h.orders[len(h.orders)-1].PlacedAt.Before(since)
}

func (h history) lists(number string) bool {
	_, ok := h.pageOf[number]
	return ok
}

// readHistory reads pages until enough says so, or none is left.
func (w *Worker) readHistory(ctx context.Context, p purpose, enough func(history) bool) history {
	h := history{readAt: w.now(), pageOf: map[string]evidence.Page{}}
	for number := 1; number <= mostPages; number++ {
		page, err := w.readPage(ctx, p, number)
		if number == 1 {
			h.first = page.Page
		}
		if h.err = err; err != nil {
			break
		}
		before := len(h.orders)
		for _, order := range page.Orders {
			if !h.lists(order.Number) { // a new order pushes an old one onto the next page
				h.orders, h.pageOf[order.Number] = append(h.orders, order), page.Page
			}
		}
		if h.whole = page.Last; h.whole || len(h.orders) == before || enough(h) {
			break
		}
	}
	return h
}

func (w *Worker) readHistorySince(ctx context.Context, p purpose, since time.Time) history {
	return w.readHistory(ctx, p, func(h history) bool { return h.covers(since) })
}

// accountTasks returns the account's open tasks, and those that changed since
// the given time.
func (w *Worker) accountTasks(ctx context.Context, since time.Time) ([]orderqueue.Task, error) {
	if !w.registered.Load() {
		if err := w.register(ctx); err != nil {
			return nil, err
		}
	}
	filter := orderqueue.WorkerTaskFilter{WorkerID: w.cfg.WorkerID, Since: since, Leased: true}
	filter.Limit = 500
	var tasks []orderqueue.Task
	for {
		callCtx, cancel := context.WithTimeout(ctx, gatewayTimeout)
		page, err := w.cfg.Gateway.WorkerTasks(callCtx, filter)
		cancel()
		if err != nil {
			if errors.Is(err, orderqueue.ErrNotFound) {
				w.registered.Store(false) // the gateway was restored from before it met this worker
			}
			return nil, fmt.Errorf("ask the gateway for the account's tasks: %w", err)
		}
		tasks = append(tasks, page.Items...)
		if len(page.Items) < filter.Limit {
			return tasks, nil
		}
		filter.Before = tasks[len(tasks)-1].Seq
	}
}

// neighbours returns the account's tasks that may have an order placed since the
// given time. Call it after reading the site: a task that pressed before that
// read had its permit by then, and so is in the answer.
func (w *Worker) neighbours(ctx context.Context, since time.Time) ([]neighbour, error) {
	tasks, err := w.accountTasks(ctx, since.Add(-time.Hour))
	if err != nil {
		return nil, err
	}
	var all []neighbour
	listed := map[string]bool{}
	for i := range tasks {
		task := &tasks[i]
		entry, _ := w.book.recent(task.ID)
		n := neighbourOf(entry, task)
		if len(n.unaccounted) > 0 && n.intent.ItemURL == "" {
			// An intent that cannot be read stays blank, and so rivals every order.
			n.intent, _ = w.intentOf(task)
		}
		all, listed[task.ID] = append(all, n), true
	}
	for _, entry := range w.book.where(func(e *Entry) bool { return !listed[e.TaskID] && (e.hasOrder() || len(e.Markers) > 0) }) {
		all = append(all, neighbourOf(*entry, nil))
	}
	return all, nil
}

// neighboursFor returns the tasks other than the inquiry's. It spares the call
// to the gateway when the journal alone knows whose every match is.
func (w *Worker) neighboursFor(ctx context.Context, q inquiry, h history) ([]neighbour, error) {
	matches := q.matches(h, nil)
	if !slices.ContainsFunc(matches, func(order Order) bool { return w.book.owner(order.Number) == "" }) {
		return []neighbour{{numbers: orderNumbers(matches)}}, nil
	}
	all, err := w.neighbours(ctx, q.since())
	return slices.DeleteFunc(all, func(n neighbour) bool { return n.taskID == q.TaskID }), err
}

// intentOf returns the task's intent, normalized. It makes no request.
func (w *Worker) intentOf(task *orderqueue.Task) (Intent, error) {
	intent, err := ParseIntent(task.Intent)
	if err != nil {
		return Intent{}, err
	}
	if intent, err = w.cfg.Site.Normalize(intent); err != nil {
		return Intent{}, err
	}
	return intent, nil
}
