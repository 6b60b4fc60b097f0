package orderqueue

import (
	"context"
	"slices"
)

// Pause stops new leases for an account, or for "" on the whole gateway. Leases
// that are live go on, and so do reclaims.
func (q *Queue) Pause(ctx context.Context, account string) error {
	return q.setPause(ctx, account, true)
}

// Resume ends the pause that Pause began with the same argument, and no other.
func (q *Queue) Resume(ctx context.Context, account string) error {
	return q.setPause(ctx, account, false)
}

func (q *Queue) setPause(ctx context.Context, account string, paused bool) error {
	if err := checkOneAccount(account); err != nil {
		return err
	}
	return q.update(ctx, q.store, func(t *txn) error { return t.setPause(account, paused) })
}

func (t *txn) setPause(account string, paused bool) error {
	pauses, err := t.Pauses()
	i := slices.IndexFunc(pauses, func(p Pause) bool { return p.Account == account })
	if err != nil || paused == (i >= 0) {
		return err
	}
	t.wakePolls = true
	if paused {
		pause := Pause{Account: account, Since: t.now}
		t.emit(EventPaused, EventData{Pause: &pause})
		return t.PutPauses(append(copyOf(pauses), pause))
	}
	t.emit(EventResumed, EventData{Pause: new(pauses[i])})
	return t.PutPauses(slices.Delete(copyOf(pauses), i, i+1))
}

// MarkRestored makes a store that came from a backup safe to serve. Call it
// before any worker can connect. It pauses the gateway, and makes every task
// that has not succeeded or been cancelled needs_human, because it may have run
// after the backup was taken. Releasing one of them needs force.
func (q *Queue) MarkRestored(ctx context.Context) error {
	return q.update(ctx, q.store, func(t *txn) error {
		t.emit(EventRestored, EventData{})
		if err := t.setPause("", true); err != nil {
			return err
		}
		query := withStatus(slices.DeleteFunc(Statuses(), func(s Status) bool {
			return s == StatusSucceeded || s == StatusCancelled
		})...)
		for query.Limit = maxLimit; ; {
			records, err := t.Tasks(query)
			if len(records) == 0 || err != nil {
				return err
			}
			for i := range records {
				// Do not apply expiry first: a lease that had run out in the backup may have ended in
				// another way.
				d := newDraft(records[i], t.cfg, t.now)
				d.restore()
				if err := t.save(d, &records[i]); err != nil {
					return err
				}
			}
			query.Before = records[len(records)-1].Seq
		}
	})
}
