package trading

import (
	"cmp"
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
			b.journal.update(*entry, (*entryDraft).crashed)
		}
		var err error
		tasks, err = b.gateway.accountTasks(ctx, time.Time{})
		if err != nil {
			return err
		}
	}
	for _, entry := range crashed {
		var task *orderqueue.Task
		var intent Intent
		if i := slices.IndexFunc(tasks, func(t orderqueue.Task) bool { return t.ID == entry.TaskID }); i >= 0 {
			task = &tasks[i]
			intent, _ = intentOf(b.shop, task) // one that cannot be read is not the entry's
		}
		b.resume(ctx, b.journal.update(*entry, func(d *entryDraft) { d.restarted(task, intent) }), task)
	}
	if err := b.reconciler.sync(ctx); err != nil {
		return err
	}
	b.recovered = true
	return nil
}

// resume deals with a lease that a crash cut short, by the phase in which it did.
// task is the gateway's record, or nil. Any report is made under that lease's
// claim, whether it still lives or not.
func (b *buyer) resume(ctx context.Context, entry Entry, task *orderqueue.Task) {
	switch entry.phase() {
	case phasePreparing:
		// Nothing was risked: there was no marker, or the gateway says that it got no
		// permit, and the rule restarted has dropped it. If the lease lives, its claim
		// brings it back.
		b.journal.update(entry, func(d *entryDraft) { d.stopped("the worker stopped") })
		b.reconciler.toSearch.Send()
	case phaseMarked, phaseArmed:
		// A permit was granted, or may have been. An armed marker does not say whether the
		// press followed. An unarmed one says that it did not, but one record alone is never
		// trusted with that. So the worker accounts for the order, and without one only a
		// person's release allows another press.
		b.finish(ctx, entry, b.lookOnce(ctx, entry, inDoubt("the worker stopped after its marker, and may have pressed")))
	case phaseNotPressed:
		end := ending{outcome: orderqueue.StatusNeedsHuman, noOrder: true, detail: "the worker stopped; it had placed no order"}
		b.finish(ctx, entry, end)
	case phaseRefused:
		b.finish(ctx, entry, b.lookOnce(ctx, entry, refusal(ErrRefused)))
	default:
		b.resumeOrder(ctx, entry, task)
	}
}

// resumeOrder ends a lease whose order is known, and pays for it if that is still allowed.
func (b *buyer) resumeOrder(ctx context.Context, entry Entry, task *orderqueue.Task) {
	if b.mayResumePayment(entry, task) && b.journal.header().ClaimID == entry.ClaimID {
		lease, _ := b.gateway.lease(ctx, entry.ClaimID, 0) // without it, a person pays
		if lease != nil && lease.ID == entry.TaskID && b.work(ctx, lease, entry.ClaimID) == nil {
			return
		}
	}
	if m := entry.marker(); m != nil && m.Paid {
		entry = b.journal.update(entry, func(d *entryDraft) { d.advance(orderqueue.StatePaid) })
	} else if !isPaid(entry.State) {
		entry, _ = b.refresh(ctx, entry)
	}
	b.finish(ctx, entry, entry.currentEnding())
}

// refresh reads the order's own page. If that cannot be done at once, the order
// that it returns is zero, and the monitor will try again.
func (b *buyer) refresh(ctx context.Context, entry Entry) (Entry, Order) {
	detail, err := b.reader.order(ctx, forRecovery, entry.SiteOrderID)
	if err != nil || !detail.Found {
		return entry, Order{}
	}
	order := withItemLinks(b.shop, detail.Order)
	order.Number = entry.SiteOrderID
	step := b.evidence.trySave(entry.TaskID, "order-status", order.State, "", detail.Page)
	return b.journal.update(entry, func(d *entryDraft) { d.refreshed(order, step) }), order
}

// lookOnce searches the history once after a press with no clear order, before
// the lane is freed. A refusal stands only if the history can be read and has no
// suspect: the shop may have refused a copy of the press.
func (b *buyer) lookOnce(ctx context.Context, entry Entry, end ending) ending {
	q := inquiryOf(entry, entry.Releases)
	h := b.finder.history(ctx, forRecovery, q)
	v := b.finder.judge(ctx, q, h)
	if v.adopt != nil {
		entry = b.journal.update(entry, b.finder.adoption(ctx, entry, v, h))
		return entry.adoptedEnding(orderNumbers(v.suspects))
	}
	if end.noOrder && v.complete && len(v.suspects) == 0 {
		end.finding = q.finding(v)
		return end
	}
	if end.noOrder {
		b.journal.update(entry, (*entryDraft).refusalDoubted)
		end = inDoubt(end.detail)
	}
	end.detail += "; " + cmp.Or(v.doubt, "the history shows no order") + ". The worker keeps looking"
	end.finding = q.finding(v)
	return end
}

// verifyFirst runs before any write under a lease that is not the task's first.
// It says to go on only if the task surely has no order and may press.
func (a *attempt) verifyFirst(ctx context.Context) (end ending, goOn bool) {
	q := inquiryOf(a.entry, a.lease.Releases)
	var h history
	_ = a.retryWhileThrottled(ctx, func() error { // the verdict has the error
		h = a.finder.history(ctx, forRecovery, q)
		return h.err
	})
	v := a.finder.judge(ctx, q, h)
	if v.adopt != nil {
		a.update(a.finder.adoption(ctx, a.entry, v, h))
		return a.entry.adoptedEnding(orderNumbers(v.suspects)), false
	}
	if ctx.Err() != nil {
		return a.stoppedBy(ctx, ctx.Err()), false
	}

	barred := a.lease.MayHaveSubmitted || a.entry.pressBarred(a.lease.Releases)
	if v.none && barred {
		v.doubt = "the history shows no order, but the button may have been pressed: only a person's not_ordered allows another press"
	}
	if a.lease.Revision == 0 && !barred && len(q.presses) > 0 && len(v.suspects) > 0 {
		v.doubt += ". This gateway is too old to record that a person has seen them: upgrade it, or abandon the task and submit a new one"
	}
	var questioned []string
	if len(q.presses) == 0 {
		questioned = orderNumbers(v.suspects)
	} else if !barred && h.complete && len(v.suspects) == 0 {
		questioned = q.lostBaselines(h)
	}
	step := a.evidence.trySave(a.lease.ID, "verify", a.entry.State, v.doubt, h.firstPage)
	a.update(func(d *entryDraft) { d.verified(step, questioned) })
	end = ending{
		outcome: orderqueue.StatusNeedsHuman, reason: orderqueue.ReasonOutcomeUnknown, detail: v.doubt,
		finding: q.finding(v), reportPress: barred && !a.lease.MayHaveSubmitted,
	}
	if reason := reasonFor(h.err); h.err != nil && len(q.presses) == 0 && reason != orderqueue.ReasonChallenge {
		end.reason = reason // there is no press whose outcome the worker could find later
	}
	return end, v.none && !barred
}
