package trading

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/internal/yen"
	"github.com/orderonce/orderonce/orderqueue"
)

// followFor ends the following of an order that the site never shows as
// delivered, as happens to a parcel without tracking.
const followFor = 90 * 24 * time.Hour

// Look reads one of the worker's orders now, and reports any change. Call it when
// the site pushes news. An order that belongs to no task is read and ignored.
func (w *Worker) Look(ctx context.Context, orderNumber string) error {
	if err := w.load(ctx); err != nil {
		return err
	}
	detail, err := w.readOrder(ctx, forQuery, orderNumber)
	if err != nil {
		return fmt.Errorf("trading: read order %s: %w", orderNumber, err)
	}
	w.orderRead(ctx, orderNumber, detail)
	return nil
}

// orderRead gives the monitor an order that was read for another reason.
func (w *Worker) orderRead(ctx context.Context, number string, detail OrderDetail) {
	if !detail.Found || number == "" {
		return
	}
	for _, entry := range w.book.where(func(e *Entry) bool { return e.SiteOrderID == number }) {
		w.observe(*entry, detail.Order, detail.Page)
	}
	_ = w.book.save(ctx) // the next obstacle check has it
}

// nextLook returns when an order of this age is next read.
func (w *Worker) nextLook(now time.Time, age time.Duration) time.Time {
	switch every := w.cfg.MonitorEvery; {
	case age < 6*every:
		return nextMultiple(now, every)
	case age < 288*every:
		return nextMultiple(now, 6*every)
	}
	return nextMultiple(now, w.longestLook())
}

func (w *Worker) longestLook() time.Duration { return 24 * w.cfg.MonitorEvery }

// monitor reads the open orders that are due, the longest overdue first, so that
// a short quota slows all of them and starves none.
func (w *Worker) monitor(ctx context.Context) error {
	now := w.now()
	entries := w.book.where(func(e *Entry) bool { return !e.Working && due(e.LookAt, now, w.longestLook()) })
	slices.SortFunc(entries, func(a, b *Entry) int { return a.LookAt.Compare(b.LookAt) })

	var errs []error
	if len(entries) > 1 && !w.listHasNoState.Load() {
		var err error
		entries, err = w.monitorByList(ctx, entries)
		errs = append(errs, err)
	}
	for _, entry := range entries {
		if len(errs) > 0 && stopsAllReads(errs[len(errs)-1]) {
			break
		}
		detail, err := w.readOrder(ctx, forJob, entry.SiteOrderID)
		switch {
		case err == nil && detail.Found:
			w.observe(*entry, detail.Order, detail.Page)
		case !stopsAllReads(err):
			w.book.edit(*entry, w.planLook)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("order %s: %w", entry.SiteOrderID, err))
		}
	}
	return errors.Join(firstOf(errs), w.book.save(ctx))
}

// monitorByList serves the entries from the history, and returns those that
// need their own page.
func (w *Worker) monitorByList(ctx context.Context, entries []*Entry) (left []*Entry, err error) {
	missing, barren := len(entries), 0
	unlisted := func(h history) int {
		n := 0
		for _, e := range entries {
			if !h.lists(e.SiteOrderID) && !h.covers(e.OrderedAt.Add(-margin)) {
				n++
			}
		}
		return n
	}
	h := w.readHistory(ctx, forJob, func(h history) bool {
		stateless := !slices.ContainsFunc(h.orders, func(o Order) bool { return o.State != "" })
		w.listHasNoState.Store(stateless)
		before := missing
		if missing = unlisted(h); missing == before {
			barren++
		}
		// Stop once the pages that served nobody have cost as much as the rest would one by one.
		return stateless || barren >= missing
	})

	listed := map[string]Order{}
	for _, order := range h.orders {
		listed[order.Number] = order
	}
	for _, entry := range entries {
		order, ok := listed[entry.SiteOrderID]
		switch {
		case order.State != "":
			w.observe(*entry, order, h.pageOf[order.Number])
		case !ok && h.err == nil && h.readAt.Sub(entry.OrderedAt) < min(w.cfg.SettleTime, 3*w.cfg.MonitorEvery):
			w.book.edit(*entry, w.planLook) // too new to be shown
		default:
			left = append(left, entry)
		}
	}
	return left, h.err
}

func (w *Worker) planLook(d *draft) {
	age := d.now.Sub(d.OrderedAt)
	if d.LookAt = w.nextLook(d.now, age); final(d.State) || age > followFor {
		d.LookAt = time.Time{}
	}
}

// observe takes in what the site shows of a task's order, and reports any change
// with its evidence.
func (w *Worker) observe(entry Entry, order Order, page evidence.Page) {
	var record evidence.Record
	if trial := (draft{Entry: entry.clone()}); trial.take(order) {
		record, _ = w.witness(entry.TaskID, "order-status", trial.State, "", page) // the news goes out without it
	}
	w.book.edit(entry, func(d *draft) {
		if d.Working {
			return
		}
		changed := d.take(order)
		if w.planLook(d); changed {
			d.step("order-status", "", record)
		}
		switch end := d.asItStands(); {
		case d.Outcome == "" || changed && end.outcome == orderqueue.StatusSucceeded && d.Outcome != end.outcome:
			d.conclude(end)
		case changed:
			d.report("the site shows the order as " + string(d.State))
		}
	})
	signal(w.toLease) // a kept page may have served
}

// take brings the entry up to what the site shows, raises order_drift where that
// is due, and reports whether anything changed. What the site does not show
// changes nothing.
func (d *draft) take(order Order) (changed bool) {
	if state := order.State; state.After(d.State) {
		d.State, changed = state, true
		if state == orderqueue.StateCancelled {
			d.alert(orderqueue.AlertOrderDrift, "cancelled", fmt.Sprintf("Order %s of task %s has been cancelled at the site.", d.SiteOrderID, d.TaskID))
		}
	}
	// A cancelled order may show what is left to pay, which is no second drift.
	if total := order.TotalYen; total != nil && d.State != orderqueue.StateCancelled && (d.PayableYen == nil || *d.PayableYen != *total) {
		if d.PayableYen != nil {
			d.alert(orderqueue.AlertOrderDrift, fmt.Sprintf("total %d", *total), fmt.Sprintf(
				"Order %s of task %s was %s yen, and the site now shows %s.", d.SiteOrderID, d.TaskID, yen.Format(*d.PayableYen), yen.Format(*total)))
		}
		d.PayableYen, changed = new(*total), true
	}
	if deadline := order.PayDeadline; !deadline.IsZero() && !deadline.Equal(d.PayDeadline) {
		d.PayDeadline, d.DeadlineAlert, changed = deadline, "", true
	}
	return changed
}

// firstOf keeps a job's status short when many orders fail alike.
func firstOf(errs []error) error {
	errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil })
	switch len(errs) {
	case 0:
		return nil
	case 1:
		return errs[0]
	}
	return fmt.Errorf("%w (and %d more)", errs[0], len(errs)-1)
}
