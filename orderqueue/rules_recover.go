package orderqueue

import "time"

// maxRecoveries ends a loop in which a task kills each worker that takes it.
const maxRecoveries = 5

// recoverableBy reports whether a lease call may be answered with this task,
// if its lane is free.
func (r *Record) recoverableBy(req *LeaseRequest, now time.Time) bool {
	inDoubt, look := r.inDoubt(), !r.VerifyAt.IsZero()
	switch {
	case r.Status != StatusStale:
		return false
	case look && (!req.DueLooks || now.Before(r.VerifyAt)):
		return false
	case !look && (!req.Recover || r.Custody.c.Recoveries >= maxRecoveries):
		return false
	case inDoubt && req.SkipInDoubt:
		return false
	case inDoubt && accountOf(r.Account, req.Account) != r.Account:
		return false // the worker would look for the order on another account
	}
	return req.fits(r.Head().Route)
}

// recover gives a stale task to a worker that asked for one. MayHaveSubmitted does not
// change, so a task that may have been submitted gets no permit.
func (d *draft) recover(req *LeaseRequest) {
	if d.VerifyAt.IsZero() {
		d.Custody.c.Recoveries++
	}
	d.begin(holder{Worker: req.WorkerID, Claim: req.ClaimID, Recovers: req.Recover}, req.Account)
	d.emit(EventReclaimed, EventData{})
}

// noteStale calls a person, unless a worker can be expected to recover the task.
func (d *draft) noteStale() {
	if !d.VerifyAt.IsZero() {
		d.Custody.c.AlertAt = d.VerifyAt.Add(d.cfg.UnclaimedAfter)
		return
	}
	due := d.LeaseExpiresAt.Add(d.cfg.UnclaimedAfter)
	if d.lastHolder().Recovers && d.Custody.c.Recoveries < maxRecoveries && !d.passed(due) {
		d.Custody.c.AlertAt = due
		return
	}
	d.alertStale()
}

func (r *Record) awaitsWorker() bool { return r.Status == StatusStale && !r.Custody.c.AlertAt.IsZero() }

func (d *draft) alertStale() {
	d.Custody.c.AlertAt = time.Time{}
	if !d.VerifyAt.IsZero() {
		d.raise(AlertTaskStale, "", "may have taken effect, and no worker has come to look again.")
		return
	}
	more := ""
	switch {
	case d.Custody.c.Recoveries >= maxRecoveries:
		more = " It has been recovered too often, and no worker will take it by itself."
	case d.lastHolder().Recovers:
		more = " No worker has recovered it."
	}
	d.raise(AlertTaskStale, "", "is stale: worker %s stopped renewing its lease.%s", d.LeaseOwner, more)
}
