package trading

import (
	"context"
	"slices"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
)

// takeUp deals with what the last process left open, once, before any lease.
func (w *Worker) takeUp(ctx context.Context) error {
	if w.takenUp {
		return nil
	}
	crashed := w.book.where(func(e *Entry) bool { return e.Working || e.PageOpen })
	var tasks []orderqueue.Task
	if len(crashed) > 0 {
		// Its page died with it, however long the gateway now takes to answer.
		for _, entry := range crashed {
			w.book.edit(*entry, func(d *draft) { d.Working = true; d.pageClosed() })
		}
		var err error
		if tasks, err = w.accountTasks(ctx, time.Time{}); err != nil {
			return err
		}
	}
	for _, entry := range crashed {
		i := slices.IndexFunc(tasks, func(t orderqueue.Task) bool { return t.ID == entry.TaskID })
		w.resume(ctx, w.book.edit(*entry, func(d *draft) {
			if i >= 0 && d.marker() != nil && !d.marker().Void {
				d.catchUp(&tasks[i], Intent{})
			}
			d.step("restarted", "", evidence.Record{})
		}))
	}
	if err := w.sync(ctx); err != nil {
		return err
	}
	w.takenUp = true
	return nil
}

// resume ends a lease that a crash cut short, under that lease's claim, whether
// it still lives or not. It only reads the site.
func (w *Worker) resume(ctx context.Context, entry Entry) {
	marker := entry.marker()
	switch {
	case entry.hasOrder():
		if marker != nil && marker.Paid {
			entry = w.book.edit(entry, func(d *draft) { d.advance(orderqueue.StatePaid) })
		} else if !paid(entry.State) {
			entry = w.refresh(ctx, entry)
		}
		w.finish(ctx, entry, entry.asItStands())
	case marker == nil:
		// Nothing was risked. If the lease lives, its claim brings it back.
		w.book.edit(entry, func(d *draft) { d.Working = false })
		signal(w.toSearch)
	case marker.Void:
		end := ending{outcome: orderqueue.StatusNeedsHuman, noOrder: true, detail: "the worker stopped; it had placed no order"}
		w.finish(ctx, entry, end)
	case marker.Refused:
		w.finish(ctx, entry, w.lookOnce(ctx, entry, refusal(ErrRefused)))
	default:
		w.finish(ctx, entry, w.lookOnce(ctx, entry, inDoubt("the worker stopped after its marker, and may have pressed")))
	}
}

// refresh reads the order's own page, if that can be done at once.
func (w *Worker) refresh(ctx context.Context, entry Entry) Entry {
	detail, err := w.readOrder(ctx, forRecovery, entry.SiteOrderID)
	if err != nil || !detail.Found {
		return entry // the monitor will try again
	}
	record, _ := w.witness(entry.TaskID, "order-status", detail.Order.State, "", detail.Page)
	return w.book.edit(entry, func(d *draft) {
		d.take(detail.Order)
		d.step("order-status", "", record)
	})
}

// investigate judges a task that has no order number, by a history just read.
func (w *Worker) investigate(ctx context.Context, q inquiry, h history) verdict {
	neighbours, err := w.neighboursFor(ctx, q, h)
	if err != nil {
		return verdict{doubt: "an order matches, but whose it is cannot be told yet: " + err.Error()}
	}
	return verify(q, h, neighbours, w.cfg.SettleTime)
}

// lookOnce tries to settle doubt after a press, before the lane is freed. It puts
// a refusal in doubt if an order matches.
func (w *Worker) lookOnce(ctx context.Context, entry Entry, end ending) ending {
	q := inquiry{Entry: entry}
	h := w.readHistorySince(ctx, forRecovery, q.since())
	v := w.investigate(ctx, q, h)
	if v.adopt != nil {
		entry = w.adopt(ctx, entry, *v.adopt, h, nil)
		return adopted(entry)
	}
	if end.noOrder {
		if len(v.matches) == 0 {
			return end
		}
		w.book.edit(entry, func(d *draft) { d.marker().Refused = false })
		end = inDoubt(end.detail)
	}
	if v.none {
		v.doubt = "the history shows no order"
	}
	end.detail += "; " + v.doubt + ". The worker keeps looking"
	return end
}

// verifyFirst runs before any write under a lease that is not the task's first.
// It says to go on only if the task surely has no order and may press.
func (a *attempt) verifyFirst(ctx context.Context) (end ending, goOn bool) {
	ownPresses := !slices.ContainsFunc(a.entry.presses(), func(m Marker) bool { return !m.own() })
	windowsKnown := len(a.entry.presses()) > 0 && ownPresses && a.entry.sawEveryPress(a.lease.Releases)
	q := inquiry{Entry: a.entry, sinceCreation: !windowsKnown}

	var h history
	_ = a.patiently(ctx, func() error { h = a.readHistorySince(ctx, forRecovery, q.since()); return h.err })
	v := a.investigate(ctx, q, h)
	if v.adopt != nil {
		a.entry = a.adopt(ctx, a.entry, *v.adopt, h, nil)
		return adopted(a.entry), false
	}
	if ctx.Err() != nil {
		return a.stoppedBy(ctx, ctx.Err()), false
	}

	barred := a.lease.MayHaveSubmitted || a.entry.markerStands(a.lease.Releases)
	if v.none && barred {
		v.doubt = "the history shows no order, but the button may have been pressed: only a person's not_ordered allows another press"
	}
	record, _ := a.witness(a.lease.ID, "verify", a.entry.State, v.doubt, h.first)
	a.edit(func(d *draft) {
		d.step("verify", v.doubt, record)
		for _, order := range v.matches {
			if len(q.pressesFor(order)) == 0 {
				d.Questioned = append(d.Questioned, order.Number)
			}
		}
	})
	end = ending{outcome: orderqueue.StatusNeedsHuman, reason: orderqueue.ReasonOutcomeUnknown, detail: v.doubt}
	if reason := reasonFor(h.err); h.err != nil && len(a.entry.presses()) == 0 && reason != orderqueue.ReasonChallenge {
		end.reason = reason // there is no press whose outcome the worker could find later
	}
	return end, v.none && !barred
}

// adopt makes an order the task's, after saving the page that listed it. It
// never pays for it. If then is given, it goes with the same edit, and nothing
// is adopted for an entry that has moved on meanwhile.
func (w *Worker) adopt(ctx context.Context, entry Entry, order Order, h history, then func(*draft)) Entry {
	if order.State == "" {
		if detail, err := w.readOrder(ctx, forRecovery, order.Number); err == nil && detail.Found {
			order.State, order.TotalYen, order.PayDeadline = detail.Order.State, detail.Order.TotalYen, detail.Order.PayDeadline
		}
	}
	note := "order " + order.Number + " was found in the history"
	record, _ := w.witness(entry.TaskID, "verify", orderqueue.StateOrdered, note, h.pageOf[order.Number])
	site, ok := w.cfg.Site.(Prepaid)
	prepaid := ok && site.PaysAtSubmit()

	taken := false
	entry = w.book.edit(entry, func(d *draft) {
		if then != nil && (d.Working || d.hasOrder() || len(d.Markers) != len(entry.Markers)) {
			return
		}
		taken = true
		d.place(order.Number, order.PlacedAt)
		d.take(order)
		answeredPaid := slices.ContainsFunc(d.Markers, func(m Marker) bool { return m.Paid })
		unfinished := d.PageOpen || slices.ContainsFunc(inquiry{Entry: d.Entry}.pressesFor(order), func(m Marker) bool { return m.ForPerson })
		if d.State == orderqueue.StateOrdered && (answeredPaid || prepaid && !unfinished) {
			d.advance(orderqueue.StatePaid)
		}
		if d.step("verify", note, record); then != nil {
			then(d)
		}
	})
	if taken {
		w.log.Info("order found and adopted", "task", entry.TaskID, "order", order.Number)
	}
	return entry
}

func adopted(entry Entry) ending {
	end := entry.asItStands()
	end.detail = "found in the order history and adopted: " + end.detail
	return end
}
