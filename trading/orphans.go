package trading

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// orphanOverlap is how far a scan goes back before the last one, for orders that
// were listed late.
const orphanOverlap = 24 * time.Hour

// scanForOrphans finds the account's orders that belong to no task. It cannot
// tell an order that has no date from one that is older than the journal.
func (r *reconciler) scanForOrphans(ctx context.Context) error {
	header := r.journal.header()
	since := header.ScannedAt.Add(-orphanOverlap)
	if since.Before(header.StartedAt) || header.ScannedAt.After(r.now()) {
		since = header.StartedAt
	}
	h := r.reader.historySince(ctx, forJob, since)

	strange := slices.DeleteFunc(slices.Clone(h.orders), func(order Order) bool {
		return order.PlacedAt.IsZero() || order.before(since) || r.journal.owner(order.Number) != "" || r.journal.isOrphan(order.Number)
	})
	if len(strange) > 0 {
		neighbours, err := r.finder.neighbours(ctx, since)
		if err != nil {
			return err
		}
		for _, order := range strange {
			maybe := neighbours.rivals(withItemLinks(r.shop, order), h)
			if !neighbours.hasOrder(order) && !r.mayYetBeAdopted(order, maybe, h) {
				r.log.Warn("an order belongs to no task", "order", order.Number)
				r.journal.addOrphan(Orphan{Order: order, SeenAt: h.readAt, MaybeTasks: maybe.taskIDs()})
			}
		}
	}

	if h.err == nil && !h.covers(since) && !h.undated() {
		h.err = fmt.Errorf("the history was cut off before %s, so older orphans may be unseen", formatTime(since))
	}
	if h.err == nil {
		r.journal.updateHeader(func(header *Header) { header.ScannedAt = h.readAt })
	}
	return errors.Join(h.err, r.journal.save(ctx))
}

// mayYetBeAdopted reports whether a task may yet take the order by itself, so that
// it is left for the next scan.
func (r *reconciler) mayYetBeAdopted(order Order, maybe neighbours, h history) bool {
	if slices.ContainsFunc(maybe, func(n neighbour) bool { return n.active }) {
		return true
	}
	if r.now().Sub(order.latest()) > r.schedule.settleTime+clockMargin {
		return false
	}
	return len(r.journal.where(func(e *Entry) bool {
		// A task that has its order takes no other after that time, though the order's date may span the day.
		done := e.hasOrder() && e.settled(r.now(), r.schedule.settleTime+clockMargin)
		return searching(e) && !done && len(inquiryOf(*e, e.Releases).pressesFor(order, h)) > 0
	})) > 0
}

// recordExtrasAsOrphans makes orphans of the orders that a task with an order may have placed
// too, but that are not surely its duplicates. The scan goes by dates, and would
// miss one that has an old date or none.
func (r *reconciler) recordExtrasAsOrphans(q inquiry, a orderFacts) {
	for _, order := range q.possibleExtraOrders(a, r.journal.header().StartedAt) {
		if r.journal.owner(order.Number) == "" && !r.journal.isOrphan(order.Number) {
			r.log.Warn("an order belongs to no task", "order", order.Number)
			r.journal.addOrphan(Orphan{Order: order, SeenAt: a.readAt, MaybeTasks: []string{q.TaskID}})
		}
	}
}
