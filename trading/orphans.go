package trading

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

// orphanOverlap is how far a scan goes back before the last one, for orders that
// were listed late.
const orphanOverlap = 24 * time.Hour

// scanForOrphans finds the account's orders that belong to no task.
func (w *Worker) scanForOrphans(ctx context.Context) error {
	header := w.book.head()
	since := header.ScannedAt.Add(-orphanOverlap)
	if since.Before(header.StartedAt) || header.ScannedAt.After(w.now()) {
		since = header.StartedAt
	}
	h := w.readHistorySince(ctx, forJob, since)

	strange := slices.DeleteFunc(slices.Clone(h.orders), func(order Order) bool {
		return order.PlacedAt.Before(since) || w.book.owner(order.Number) != "" || w.book.isOrphan(order.Number)
	})
	if len(strange) > 0 {
		neighbours, err := w.neighbours(ctx, since)
		if err != nil {
			return err
		}
		for _, order := range strange {
			if maybe := rivals(order, neighbours); !owned(order, neighbours) && !w.mayBeClaimed(order, maybe) {
				w.log.Warn("an order belongs to no task", "order", order.Number)
				w.book.addOrphan(Orphan{Order: order, SeenAt: h.readAt, MaybeTasks: taskIDs(maybe)})
			}
		}
	}

	if h.err == nil && !h.covers(since) {
		h.err = fmt.Errorf("the history was cut off before %s, so older orphans may be unseen", stamp(since))
	}
	if h.err == nil {
		w.book.editHead(func(header *Header) { header.ScannedAt = h.readAt })
	}
	return errors.Join(h.err, w.book.save(ctx))
}

// mayBeClaimed reports whether a task may yet take the order by itself, so that
// it is left for the next scan.
func (w *Worker) mayBeClaimed(order Order, maybe []neighbour) bool {
	if slices.ContainsFunc(maybe, func(n neighbour) bool { return n.active }) {
		return true
	}
	if w.now().Sub(order.PlacedAt) > w.cfg.SettleTime+margin {
		return false
	}
	return len(w.book.where(func(e *Entry) bool {
		return searching(e) && len(inquiry{Entry: *e}.matches(history{orders: []Order{order}}, nil)) > 0
	})) > 0
}

func (b *book) isOrphan(number string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.orphans[number]
}

// addOrphan records the orphan together with its alert, so that each happens once.
func (b *book) addOrphan(orphan Orphan) {
	order := orphan.Order
	text := fmt.Sprintf("Order %s of %s belongs to no task.", order.Number, stamp(order.PlacedAt))
	if len(orphan.MaybeTasks) > 0 {
		text += " It may belong to task " + strings.Join(orphan.MaybeTasks, " or ") + "."
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.orphans[order.Number] = true
	b.unsaved.Orphans = append(b.unsaved.Orphans, orphan)
	b.post(Message{Notice: &orderqueue.Notice{Kind: orderqueue.AlertOrphanOrder, Subject: order.Number, Message: text}})
}
