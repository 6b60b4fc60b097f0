package trading

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

// sync compares the journal with the gateway's tasks for the account. The worker
// learns of decisions and of what another machine left open, and a gateway that
// was restored learns of the orders that it has forgotten.
func (r *reconciler) sync(ctx context.Context) error {
	if err := r.syncing.Lock(ctx); err != nil {
		return err
	}
	defer r.syncing.Unlock()
	r.journal.forgetOld()

	var since time.Time // the gateway's default, for the first
	now := r.now()
	if !r.syncedAt.IsZero() && !r.syncedAt.After(now) {
		since = r.syncedAt.Add(-time.Hour)
	}
	// The answer holds for an entry only if all its reports had arrived, and it
	// has not moved since.
	before, sending := r.journal.reported()
	tasks, err := r.gateway.accountTasks(ctx, since)
	if err != nil {
		return err
	}
	listed := make(map[string]bool, len(tasks))
	for i := range tasks {
		task := &tasks[i]
		listed[task.ID] = true
		if !task.Status.Active() && !sending[task.ID] {
			if err := r.syncTask(ctx, task, before[task.ID]); err != nil {
				return err
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(before)) {
		if entry := before[id]; entry.Open && !entry.Working && !listed[id] && !sending[id] {
			r.journal.updateIfUnchanged(*entry, (*draft).unlisted)
		}
	}
	r.syncedAt = now
	r.toSearch.Send()
	return r.journal.save(ctx)
}

// syncTask takes in one task. before is its entry when the gateway was asked, or nil.
func (r *reconciler) syncTask(ctx context.Context, task *orderqueue.Task, before *Entry) error {
	acceptsReports, known := r.gateway.acceptsReports(task), before != nil
	if !known {
		// A finished order still counts towards today's limit.
		toFollow := task.SiteOrderID != "" && (!final(task.KnownState) || task.RecheckOrder || !task.OrderedAt.Before(dayStart(r.now().In(r.zone))))
		if !acceptsReports || !awaitsOrder(task) && !toFollow {
			return nil
		}
		stored, found, err := r.journal.fetch(ctx, task.ID)
		if err != nil || stored.revision != 0 { // a lease has brought it into memory meanwhile
			return err
		}
		before, known = &stored, found
	}
	if before.Working {
		return nil
	}
	intent := before.Intent
	if intent.blank() {
		intent, _ = intentOf(r.shop, task) // one that cannot be read matches no order exactly
	}
	r.journal.updateIfUnchanged(*before, func(d *draft) { d.synced(task, intent, known, acceptsReports) })
	return nil
}
