package trading

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

// maxOrderPages bounds the order pages that one inquiry opens.
const maxOrderPages = 10

// orderFinder gathers what the accounting needs, from the shop and the gateway.
type orderFinder struct {
	shop       Shop
	journal    *journalCache
	gateway    *gatewayLink
	reader     *shopReader
	evidence   *evidenceSaver
	settleTime time.Duration
	log        *slog.Logger
}

// history reads as far back as the inquiries need.
func (f *orderFinder) history(ctx context.Context, p purpose, inquiries ...inquiry) history {
	return f.reader.history(ctx, p, func(h history) bool {
		return !slices.ContainsFunc(inquiries, func(q inquiry) bool { return !q.reachedBy(h) })
	})
}

// judge gives the verdict on a task that has no order number, by a history just read.
func (f *orderFinder) judge(ctx context.Context, q inquiry, h history) verdict {
	a, err := f.gatherFacts(ctx, forRecovery, q, h)
	if err != nil {
		numbers := strings.Join(orderNumbers(a.unowned), ", ")
		return verdict{doubt: fmt.Sprintf("the history has %s, but whose that is cannot be told yet: %v", numbers, err)}
	}
	return q.judge(a, f.settleTime)
}

// gatherFacts finds out whose the unexplained orders are, and what they hold. It asks
// the gateway only if the journal alone does not know.
func (f *orderFinder) gatherFacts(ctx context.Context, p purpose, q inquiry, h history) (orderFacts, error) {
	a := orderFacts{history: h}
	a.unowned = slices.DeleteFunc(q.unexplained(h), func(order Order) bool {
		return f.journal.owner(order.Number) != "" && !q.revived(order)
	})
	if len(a.unowned) == 0 && len(q.vanished(a)) == 0 {
		return a, nil
	}
	if err := f.addNeighbours(ctx, q, &a); err != nil {
		return a, err
	}

	opened := 0
	for i, row := range a.unowned {
		order, read := withItemLinks(f.shop, row), false
		if q.mayBeIn(order) && opened < maxOrderPages {
			opened++
			detail, err := f.reader.order(ctx, p, row.Number)
			read = err == nil || errors.Is(err, ErrNotImplemented)
			if err == nil && detail.Found {
				order = order.with(withItemLinks(f.shop, detail.Order))
			}
		}
		if !read && len(order.Lines) == 0 {
			a.unread = append(a.unread, row.Number)
		}
		a.unowned[i] = order
	}
	if opened == 0 {
		return a, nil
	}
	// An order's page may show the work of a press that came after the history was read.
	err := f.addNeighbours(ctx, q, &a)
	return a, err
}

// addNeighbours gives a the account's other tasks, and takes their orders out of it.
func (f *orderFinder) addNeighbours(ctx context.Context, q inquiry, a *orderFacts) error {
	all, err := f.neighbours(ctx, q.since())
	if err != nil {
		return err
	}
	a.neighbours = slices.DeleteFunc(all, func(n neighbour) bool { return n.TaskID == q.TaskID })
	a.unowned = slices.DeleteFunc(a.unowned, func(order Order) bool { return a.neighbours.hasOrder(order) && !q.revived(order) })
	return nil
}

// withItemLinks returns the order with each link in its normal form. A link that
// is not an item page of the shop says nothing about the item, and goes.
func withItemLinks(shop Shop, order Order) Order {
	order.Lines = slices.Clone(order.Lines)
	for i := range order.Lines {
		line := &order.Lines[i]
		if line.ItemURL == "" {
			continue
		}
		// The link's own variant may be only the page's default, so the line's is kept.
		normal, err := normalize(shop, Intent{ItemURL: line.ItemURL, VariantID: line.VariantID, Options: line.Options})
		if err != nil {
			normal.ItemURL, _ = normalItemURL(shop, line.ItemURL)
		}
		line.ItemURL = normal.ItemURL
	}
	return order
}

// with returns a row of the history, with all that the order's own page adds.
func (o Order) with(page Order) Order {
	if len(page.Lines) > 0 {
		o.Lines = page.Lines
	}
	if page.State != "" && (!page.StateUnsure || o.State == "") {
		o.State, o.StateUnsure = page.State, page.StateUnsure
	} else if o.State == "" {
		o.StateUnsure = o.StateUnsure || page.StateUnsure
	}
	if o.PlacedAt.IsZero() || o.DateOnly && !page.PlacedAt.IsZero() {
		o.PlacedAt, o.DateOnly = page.PlacedAt, page.DateOnly
	}
	o.Total, o.Note = cmp.Or(page.Total, o.Total), cmp.Or(page.Note, o.Note)
	o.TotalYen, o.PayDeadline = o.Total.Yen(), cmp.Or(page.PayDeadline, o.PayDeadline)
	if len(page.Shipments) > 0 {
		o.Shipments = page.Shipments
	}
	return o
}

// neighbours returns the account's tasks that may have an order placed since the
// given time. Call it after reading the site: a task that pressed before that
// read had its permit by then, and so is in the answer.
func (f *orderFinder) neighbours(ctx context.Context, since time.Time) (neighbours, error) {
	tasks, err := f.gateway.accountTasks(ctx, since.Add(-time.Hour))
	if err != nil {
		return nil, err
	}
	var all neighbours
	listed := map[string]bool{}
	for i := range tasks {
		task := &tasks[i]
		entry, _ := f.journal.recent(task.ID)
		n := neighbourOf(entry, task)
		if len(n.unaccounted()) > 0 && n.Intent.blank() {
			// An intent that cannot be read stays blank, and so rivals every order.
			n.Intent, _ = intentOf(f.shop, task)
		}
		all, listed[task.ID] = append(all, n), true
	}
	for _, entry := range f.journal.where(func(e *Entry) bool { return !listed[e.TaskID] && (e.hasOrder() || len(e.Markers) > 0) }) {
		all = append(all, neighbourOf(*entry, nil))
	}
	return all, nil
}

// adoption saves the page that listed the verdict's order, and returns the rule
// that makes the order the task's.
func (f *orderFinder) adoption(ctx context.Context, entry Entry, v verdict, h history) func(*entryDraft) {
	order, taskID := *v.adopt, entry.TaskID
	if !entry.PageOpen {
		f.disownOrderedLines(ctx, taskID)
	}
	note := "order " + order.Number + " was found in the history"
	f.log.Info("order found", "task", taskID, "order", order.Number)
	step := f.evidence.trySave(taskID, "verify", orderqueue.StateOrdered, note, h.pageOf[order.Number])
	return func(d *entryDraft) { d.adopted(order, step, orderNumbers(v.suspects)) }
}

// disownOrderedLines gives up the task's cart lines that its order has taken, so that
// the same line from a person is not removed later. If the cart cannot be read, they stay.
func (f *orderFinder) disownOrderedLines(ctx context.Context, taskID string) {
	if f.journal.header().CartTask != taskID {
		return
	}
	_ = f.reader.read(ctx, forRecovery, func(ctx context.Context) error {
		cart, err := f.shop.Cart(ctx)
		f.journal.updateHeader(func(h *Header) {
			if err == nil && h.CartTask == taskID {
				h.setCartLines(taskID, ownLines(*h, cart.Lines), false)
			}
		})
		return err
	})
}
