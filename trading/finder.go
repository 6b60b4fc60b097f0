package trading

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

// orderFinder gathers what the pure accounting needs, from the shop and the gateway.
type orderFinder struct {
	shop       Shop
	journal    *journalCache
	gateway    *gatewayLink
	reader     *shopReader
	evidence   *evidenceSaver
	settleTime time.Duration
	log        *slog.Logger
}

// investigate judges a task that has no order number, by a history just read.
func (f *orderFinder) investigate(ctx context.Context, q inquiry, h history) verdict {
	neighbours, err := f.neighboursFor(ctx, q, h)
	if err != nil {
		return verdict{doubt: "an order matches, but whose it is cannot be told yet: " + err.Error()}
	}
	return verify(q, h, neighbours, f.settleTime)
}

// neighbours returns the account's tasks that may have an order placed since the
// given time. Call it after reading the site: a task that pressed before that
// read had its permit by then, and so is in the answer.
func (f *orderFinder) neighbours(ctx context.Context, since time.Time) ([]neighbour, error) {
	tasks, err := f.gateway.accountTasks(ctx, since.Add(-time.Hour))
	if err != nil {
		return nil, err
	}
	var all []neighbour
	listed := map[string]bool{}
	for i := range tasks {
		task := &tasks[i]
		entry, _ := f.journal.recent(task.ID)
		n := neighbourOf(entry, task)
		if len(n.unaccounted) > 0 && n.intent.blank() {
			// An intent that cannot be read stays blank, and so rivals every order.
			n.intent, _ = intentOf(f.shop, task)
		}
		all, listed[task.ID] = append(all, n), true
	}
	for _, entry := range f.journal.where(func(e *Entry) bool { return !listed[e.TaskID] && (e.hasOrder() || len(e.Markers) > 0) }) {
		all = append(all, neighbourOf(*entry, nil))
	}
	return all, nil
}

// neighboursFor returns the tasks other than the inquiry's. It spares the call
// to the gateway when the journal alone knows whose every match is.
func (f *orderFinder) neighboursFor(ctx context.Context, q inquiry, h history) ([]neighbour, error) {
	matches := q.matches(h, nil)
	if !slices.ContainsFunc(matches, func(order Order) bool { return f.journal.owner(order.Number) == "" }) {
		return []neighbour{{numbers: orderNumbers(matches)}}, nil
	}
	all, err := f.neighbours(ctx, q.since())
	return slices.DeleteFunc(all, func(n neighbour) bool { return n.taskID == q.TaskID }), err
}

// adoption saves the page that listed the order, and returns the rule that makes
// the order the task's.
func (f *orderFinder) adoption(ctx context.Context, taskID string, order Order, h history) func(*draft) {
	if order.State == "" {
		if detail, err := f.reader.order(ctx, forRecovery, order.Number); err == nil && detail.Found {
			order.State, order.Total, order.PayDeadline = detail.Order.State, detail.Order.Total, detail.Order.PayDeadline
		}
	}
	note := "order " + order.Number + " was found in the history"
	f.log.Info("order found", "task", taskID, "order", order.Number)
	step := f.evidence.trySave(taskID, "verify", orderqueue.StateOrdered, note, h.pageOf[order.Number])
	return func(d *draft) { d.adopted(order, step) }
}
