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

// orderRead gives the monitor an order that was read for another reason.
func (r *reconciler) orderRead(ctx context.Context, number string, detail OrderDetail) {
	if !detail.Found || number == "" {
		return
	}
	for _, entry := range r.journal.where(func(e *Entry) bool { return e.SiteOrderID == number }) {
		r.observePage(*entry, detail)
	}
	r.journal.trySave(ctx)
}

// monitor reads the open orders that are due, the longest overdue first, so that
// a short quota slows all of them and starves none.
func (r *reconciler) monitor(ctx context.Context) error {
	now := r.now()
	entries := r.journal.where(func(e *Entry) bool { return !e.Working && due(e.LookAt, now, r.schedule.longestLook()) })
	slices.SortFunc(entries, func(a, b *Entry) int { return a.LookAt.Compare(b.LookAt) })

	var errs []error
	if len(entries) > 1 && !r.listHasNoState.Load() {
		var err error
		entries, err = r.monitorByList(ctx, entries)
		errs = append(errs, err)
	}
	for _, entry := range entries {
		if len(errs) > 0 && stopsAllReads(errs[len(errs)-1]) {
			break
		}
		detail, err := r.reader.order(ctx, forJob, entry.SiteOrderID)
		switch {
		case err == nil && detail.Found:
			r.observePage(*entry, detail)
		case err == nil:
			err = r.lookInHistory(ctx, *entry)
			r.journal.update(*entry, (*entryDraft).planLook)
		case !stopsAllReads(err):
			r.journal.update(*entry, (*entryDraft).planLook)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("order %s: %w", entry.SiteOrderID, err))
		}
	}
	return errors.Join(summarizeErrors(errs), r.journal.save(ctx))
}

// monitorByList serves the entries from the history, and returns those that
// need their own page.
func (r *reconciler) monitorByList(ctx context.Context, entries []*Entry) (left []*Entry, err error) {
	missing, uselessPages := len(entries), 0
	unlisted := func(h history) int {
		n := 0
		for _, e := range entries {
			if !h.lists(e.SiteOrderID) && !h.covers(e.OrderedAt.Add(-clockMargin)) {
				n++
			}
		}
		return n
	}
	h := r.reader.history(ctx, forJob, func(h history) bool {
		stateless := !slices.ContainsFunc(h.orders, func(o Order) bool { return o.State != "" })
		r.listHasNoState.Store(stateless)
		before := missing
		missing = unlisted(h)
		if missing == before {
			uselessPages++
		}
		// Stop once the pages with none of these orders have cost as many reads as
		// the rest would one by one.
		return stateless || uselessPages >= missing
	})

	for _, entry := range entries {
		order, ok := h.row(entry.SiteOrderID), h.lists(entry.SiteOrderID)
		switch {
		case order.State != "" && entry.needsOwnPage(order, r.shop.Terms()):
			left = append(left, entry)
		case order.State != "":
			r.observe(*entry, order, h.pageOf[order.Number])
		case !ok && h.err == nil && h.readAt.Sub(entry.OrderedAt) < min(r.schedule.settleTime, 3*r.schedule.monitorEvery):
			r.journal.update(*entry, (*entryDraft).planLook) // too new to be shown
		default:
			left = append(left, entry)
		}
	}
	return left, h.err
}

// needsOwnPage reports whether the order's page may have news that its row lacks:
// the lines, which are compared once, or the tracking of a parcel that has just left.
func (e *Entry) needsOwnPage(row Order, terms Terms) bool {
	shipped := terms.Tracking && (row.State == orderqueue.StateShipped || row.State == orderqueue.StateDelivered)
	return len(row.Lines) == 0 && !e.LinesRead || shipped && row.State.After(e.State) && len(row.Shipments) == 0 && len(e.Shipments) == 0
}

// lookInHistory deals with an order whose own page is not there. Once the settle
// time has passed, one that the history lacks too raises order_drift.
func (r *reconciler) lookInHistory(ctx context.Context, entry Entry) error {
	if r.now().Sub(entry.OrderedAt) < r.schedule.settleTime || slices.Contains(entry.Drifts, driftMissing) {
		return nil
	}
	// A person may have named an order from before the task.
	since := entry.CreatedAt.Add(-24 * time.Hour)
	h := r.reader.history(ctx, forJob, func(h history) bool { return h.lists(entry.SiteOrderID) || h.covers(since) })
	switch {
	case h.lists(entry.SiteOrderID):
		r.observe(entry, h.row(entry.SiteOrderID), h.pageOf[entry.SiteOrderID])
	case h.err == nil:
		r.journal.updateIfUnchanged(entry, (*entryDraft).orderMissing)
	}
	return h.err
}

func (r *reconciler) observePage(entry Entry, detail OrderDetail) {
	r.observe(entry, detail.Order, detail.Page)
	r.journal.update(entry, (*entryDraft).linesRead)
}

// observe takes in what the site shows of a task's order, with evidence if it is news.
func (r *reconciler) observe(entry Entry, order Order, page evidence.Page) {
	order = withItemLinks(r.shop, order)
	step := savedStep{name: "order-status"}
	trial := entryDraft{Entry: entry.clone()}
	if trial.applyOrder(order) || entry.RecheckOrder {
		step = r.evidence.trySave(entry.TaskID, step.name, trial.State, "", page)
	}
	r.journal.update(entry, func(d *entryDraft) {
		if d.SiteOrderID == entry.SiteOrderID { // a person may have taken the number back
			d.observed(order, step)
		}
	})
	r.toLease.Send() // a kept page may no longer be needed
}

// summarizeErrors keeps a job's status short when many orders fail alike.
func summarizeErrors(errs []error) error {
	errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil })
	switch len(errs) {
	case 0:
		return nil
	case 1:
		return errs[0]
	}
	return fmt.Errorf("%w (and %d more)", errs[0], len(errs)-1)
}
