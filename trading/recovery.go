package trading

import (
	"context"
	"slices"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

// recoverOnce deals with what the last process left open, once, before any lease.
func (b *buyer) recoverOnce(ctx context.Context) error {
	if b.recovered {
		return nil
	}
	crashed := b.journal.where(func(e *Entry) bool { return e.Working || e.PageOpen })
	var tasks []orderqueue.Task
	if len(crashed) > 0 {
		// Its page died with it, however long the gateway now takes to answer.
		for _, entry := range crashed {
			b.journal.update(*entry, (*draft).crashed)
		}
		var err error
		tasks, err = b.gateway.accountTasks(ctx, time.Time{})
		if err != nil {
			return err
		}
	}
	for _, entry := range crashed {
		var task *orderqueue.Task
		if i := slices.IndexFunc(tasks, func(t orderqueue.Task) bool { return t.ID == entry.TaskID }); i >= 0 {
			task = &tasks[i]
		}
		b.resume(ctx, b.journal.update(*entry, func(d *draft) { d.restarted(task) }))
	}
	if err := b.reconciler.sync(ctx); err != nil {
		return err
	}
	b.recovered = true
	return nil
}

// resume ends a lease that a crash cut short, under that lease's claim, whether
// it still lives or not. It only reads the site.
func (b *buyer) resume(ctx context.Context, entry Entry) {
	switch entry.phase() {
	case phaseOrdered, phasePaying:
		if marker := entry.marker(); marker != nil && marker.Paid {
			entry = b.journal.update(entry, func(d *draft) { d.advance(orderqueue.StatePaid) })
		} else if !paid(entry.State) {
			entry = b.refresh(ctx, entry)
		}
		b.finish(ctx, entry, entry.asItStands())
	case phasePreparing:
		// Nothing was risked. If the lease lives, its claim brings it back.
		b.journal.update(entry, func(d *draft) { d.stopped("the worker stopped") })
		b.reconciler.toSearch.Send()
	case phaseNotPressed:
		end := ending{outcome: orderqueue.StatusNeedsHuman, noOrder: true, detail: "the worker stopped; it had placed no order"}
		b.finish(ctx, entry, end)
	case phaseRefused:
		b.finish(ctx, entry, b.lookOnce(ctx, entry, refusal(ErrRefused)))
	default:
		b.finish(ctx, entry, b.lookOnce(ctx, entry, inDoubt("the worker stopped after its marker, and may have pressed")))
	}
}

// refresh reads the order's own page, if that can be done at once.
func (b *buyer) refresh(ctx context.Context, entry Entry) Entry {
	detail, err := b.reader.order(ctx, forRecovery, entry.SiteOrderID)
	if err != nil || !detail.Found {
		return entry // the monitor will try again
	}
	step := b.evidence.trySave(entry.TaskID, "order-status", detail.Order.State, "", detail.Page)
	return b.journal.update(entry, func(d *draft) { d.refreshed(detail.Order, step) })
}

// lookOnce tries to settle doubt after a press, before the lane is freed. It puts
// a refusal in doubt if an order matches.
func (b *buyer) lookOnce(ctx context.Context, entry Entry, end ending) ending {
	q := inquiry{Entry: entry}
	h := b.reader.historySince(ctx, forRecovery, q.since())
	v := b.finder.investigate(ctx, q, h)
	if v.adopt != nil {
		entry = b.journal.update(entry, b.finder.adoption(ctx, entry.TaskID, *v.adopt, h))
		return entry.asAdopted()
	}
	if end.noOrder {
		if len(v.matches) == 0 {
			return end
		}
		b.journal.update(entry, (*draft).refusalDoubted)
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
	_ = a.patiently(ctx, func() error { h = a.reader.historySince(ctx, forRecovery, q.since()); return h.err })
	v := a.finder.investigate(ctx, q, h)
	if v.adopt != nil {
		a.update(a.finder.adoption(ctx, a.lease.ID, *v.adopt, h))
		return a.entry.asAdopted(), false
	}
	if ctx.Err() != nil {
		return a.stoppedBy(ctx, ctx.Err()), false
	}

	barred := a.lease.MayHaveSubmitted || a.entry.markerStands(a.lease.Releases)
	if v.none && barred {
		v.doubt = "the history shows no order, but the button may have been pressed: only a person's not_ordered allows another press"
	}
	step := a.evidence.trySave(a.lease.ID, "verify", a.entry.State, v.doubt, h.first)
	questioned := slices.DeleteFunc(v.matches, func(order Order) bool { return len(q.pressesFor(order)) > 0 })
	a.update(func(d *draft) { d.verified(step, orderNumbers(questioned)) })
	end = ending{outcome: orderqueue.StatusNeedsHuman, reason: orderqueue.ReasonOutcomeUnknown, detail: v.doubt}
	if reason := reasonFor(h.err); h.err != nil && len(a.entry.presses()) == 0 && reason != orderqueue.ReasonChallenge {
		end.reason = reason // there is no press whose outcome the worker could find later
	}
	return end, v.none && !barred
}
