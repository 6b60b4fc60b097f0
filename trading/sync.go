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
	_, err := r.compare(ctx, "")
	return err
}

// syncChanges is sync for a checkout, which must not cost more with each order of
// the day. It asks only for what has changed since an earlier checkout's lease.
// So it misses that a task has left the account, which can only lower the day's sum.
func (r *reconciler) syncChanges(ctx context.Context, lease *orderqueue.Lease) error {
	if err := r.syncing.Lock(ctx); err != nil {
		return err
	}
	defer r.syncing.Unlock()
	tookAll, err := r.compare(ctx, r.bookmark)
	if tookAll && err == nil {
		r.bookmark = lease.Bookmark()
	}
	return err
}

// compare does the work of a sync, from the bookmark on if there is one. tookAll is
// false if it passed over a task that may never change again.
func (r *reconciler) compare(ctx context.Context, bookmark string) (tookAll bool, err error) {
	r.journal.forgetOld()

	var since time.Time // the gateway's default, for the first
	now := r.now()
	if !r.syncedAt.IsZero() && !r.syncedAt.After(now) {
		since = r.syncedAt.Add(-time.Hour)
	}
	// The answer holds for an entry only if all its reports had arrived, and it
	// has not moved since.
	before, sending := r.journal.entriesAndSending()
	tasks, err := r.gateway.changedTasks(ctx, since, bookmark)
	if err != nil {
		return false, err
	}
	tookAll = true
	listed := make(map[string]bool, len(tasks))
	for i := range tasks {
		task := &tasks[i]
		listed[task.ID] = true
		switch {
		case task.Status.Active(): // the end of its lease will be a change
		case sending[task.ID]:
			tookAll = false
		default:
			took, err := r.syncTask(ctx, task, before[task.ID])
			if err != nil {
				return false, err
			}
			tookAll = tookAll && took
		}
	}
	if bookmark == "" {
		for _, id := range slices.Sorted(maps.Keys(before)) {
			if entry := before[id]; entry.Open && !entry.Working && !listed[id] && !sending[id] {
				r.journal.updateIfUnchanged(*entry, (*entryDraft).unlisted)
			}
		}
		r.syncedAt = now
	}
	r.toSearch.Send()
	return tookAll, r.journal.save(ctx)
}

// syncTask takes in one task. before is its entry when the gateway was asked, or nil.
// took is false if the entry was in use, so that the task must be looked at again.
func (r *reconciler) syncTask(ctx context.Context, task *orderqueue.Task, before *Entry) (took bool, err error) {
	acceptsReports, known := r.gateway.acceptsReports(task), before != nil
	if !known {
		// A finished order still counts towards today's limit.
		toFollow := task.SiteOrderID != "" && (!isFinal(task.KnownState) || task.RecheckOrder || !task.OrderedAt.Before(dayStart(r.now().In(r.zone))))
		if !acceptsReports || !awaitsOrder(task) && !toFollow {
			return true, nil
		}
		stored, found, err := r.journal.fetch(ctx, task.ID)
		if err != nil || stored.revision != 0 { // a lease has brought it into memory meanwhile
			return false, err
		}
		before, known = &stored, found
	}
	if before.Working {
		return false, nil
	}
	intent := before.Intent
	if intent.blank() || before.isOfEarlierTask(task) {
		intent, _ = intentOf(r.shop, task) // one that cannot be read matches no order exactly
	}
	_, took = r.journal.updateIfUnchanged(*before, func(d *entryDraft) { d.synced(task, intent, known, acceptsReports) })
	return took, nil
}
