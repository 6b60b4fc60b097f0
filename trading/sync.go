package trading

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
)

// sync compares the journal with the gateway's tasks for the account. The worker
// learns of decisions and of what another machine left open, and a gateway that
// was restored learns of the orders that it has forgotten.
func (w *Worker) sync(ctx context.Context) error {
	if err := w.syncing.take(ctx); err != nil {
		return err
	}
	defer w.syncing.give()
	w.book.forgetOld()

	var since time.Time // the gateway's default, for the first
	now := w.now()
	if !w.syncedAt.IsZero() && !w.syncedAt.After(now) {
		since = w.syncedAt.Add(-time.Hour)
	}
	// The answer holds for an entry only if all its reports had arrived, and it
	// has not moved since.
	steps := w.book.reportedSteps()
	tasks, err := w.accountTasks(ctx, since)
	if err != nil {
		return err
	}
	listed := make(map[string]bool, len(tasks))
	for i := range tasks {
		task := &tasks[i]
		if listed[task.ID] = true; !task.Status.Active() {
			if err := w.syncTask(ctx, task, steps); err != nil {
				return err
			}
		}
	}
	for _, entry := range w.book.where(func(e *Entry) bool { return e.Open && !listed[e.TaskID] }) {
		w.book.edit(*entry, func(d *draft) {
			if seen, ok := steps[d.TaskID]; ok && !d.Working && d.Steps == seen {
				d.unlisted(w.cfg.SettleTime)
			}
		})
	}
	w.syncedAt = now
	signal(w.toSearch)
	return w.book.save(ctx)
}

// reportedSteps returns each entry's count of steps, or -1 if it has messages on their way.
func (b *book) reportedSteps() map[string]int {
	b.mu.Lock()
	defer b.mu.Unlock()
	steps := make(map[string]int, len(b.entries))
	for id, entry := range b.entries {
		steps[id] = entry.Steps
	}
	for _, message := range b.outbox {
		if message.Parked == "" {
			steps[message.TaskID] = -1
		}
	}
	return steps
}

func (w *Worker) syncTask(ctx context.Context, task *orderqueue.Task, steps map[string]int) error {
	// Without a claim, the gateway takes reports only from these.
	heard := task.LeaseOwner == w.cfg.WorkerID || task.Account != "" && task.Account == w.cfg.Account
	inDoubt := unresolved(task) && task.SiteOrderID == "" && (task.MayHaveSubmitted || task.OrderKnown())
	// A finished order still counts towards today's limit.
	toFollow := task.SiteOrderID != "" && (!final(task.KnownState) || !task.OrderedAt.Before(dayStart(w.now())))

	entry, known := w.book.recent(task.ID)
	seen, wasKnown := steps[task.ID]
	if !known {
		if !heard || !inDoubt && !toFollow {
			return nil
		}
		var err error
		if entry, known, err = w.book.fetch(ctx, task.ID); err != nil {
			return err
		}
		if !wasKnown {
			seen = entry.Steps
		}
	}
	intent := entry.Intent
	if intent.ItemURL == "" {
		intent, _ = w.intentOf(task) // one that cannot be read matches no order exactly
	}

	w.book.edit(entry, func(d *draft) {
		if d.Working || d.Steps != seen {
			return
		}
		markers := len(d.Markers)
		if d.catchUp(task, intent); len(d.Markers) > markers {
			if inDoubt && heard {
				d.SearchSince, d.SearchAt = d.now, d.now
			} else {
				d.Markers = d.Markers[:markers] // another machine's press, and no longer in doubt
			}
		}
		if !known {
			d.Round = -1 // no round was finished here
			if d.step("picked-up", "from the gateway", evidence.Record{}); d.hasOrder() && task.Status.Ended() {
				d.Outcome = task.Status
			}
		}
		d.UnlistedAt = time.Time{}
		d.Decided = !unresolved(task) || d.ClaimID != "" && task.Round > d.Round
		if heard && task.LeaseCount != d.LeaseCount && (d.hasOrder() || inDoubt) && !d.PageOpen {
			d.ClaimID = "" // the gateway would take it for an earlier holder's, whose word closes nothing
		}
		d.remind(task)
	})
	return nil
}

// unlisted deals with an open entry that the gateway does not list for the
// account. It lists every task that is unresolved or has an order on its way, so
// this one was decided and sent back to the queue, or else forgotten in a restore.
func (d *draft) unlisted(settle time.Duration) {
	const missing = "not listed"
	d.Decided = true
	if d.settled(d.now, settle) { // nobody has decided a press that was only forgotten
		for i := range d.Markers {
			d.Markers[i].Cleared = true
		}
	}
	// If the task is queued again, a lease ends it better than late news does.
	d.UnlistedAt = cmp.Or(d.UnlistedAt, d.now)
	if d.hasOrder() && !final(d.State) && d.Resent != missing && d.now.Sub(d.UnlistedAt) >= margin {
		d.Resent = missing
		d.report("the gateway did not list this task, so its order is reported again")
	}
}

// remind reports the task's orders again to a gateway that lacks them, once for
// each state that the gateway is found in.
func (d *draft) remind(task *orderqueue.Task) {
	forgotten := slices.DeleteFunc(d.numbers(), func(number string) bool { return slices.Contains(taskOrders(task), number) })
	behind := d.hasOrder() && d.SiteOrderID == task.SiteOrderID && d.State.After(task.KnownState)
	if len(forgotten) == 0 && !behind {
		d.Resent = ""
		return
	}
	found := fmt.Sprintf("%s, round %d, lease %d, %q", task.Status, task.Round, task.LeaseCount, task.KnownState)
	if d.Resent == found {
		return
	}
	d.Resent = found
	if behind || forgotten[0] == d.SiteOrderID {
		d.conclude(d.asItStands())
	}
	for _, number := range forgotten {
		if number != d.SiteOrderID {
			d.send(orderqueue.Report{State: orderqueue.StateOrdered, Facts: orderqueue.Facts{SiteOrderID: number}})
		}
	}
}
