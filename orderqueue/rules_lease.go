package orderqueue

import (
	"slices"

	"github.com/orderonce/orderonce/internal/coded"
)

// lease gives a queued task to a worker. The caller has checked lanes and pauses.
func (d *draft) lease(req *LeaseRequest) {
	d.begin(holder{Worker: req.WorkerID, Claim: req.ClaimID, Recovers: req.Recover}, req.Account)
	d.emit(EventLeased, EventData{})
}

func (d *draft) begin(h holder, account string) {
	h.MayHaveSubmitted = h.Claim == "" // it takes no permit, so nothing says when it submits
	h.Account = account
	if !d.Custody.c.LookedAt.IsZero() {
		h.BeganAt = d.now
	}
	d.Custody.c.Holders = append(d.Custody.c.Holders, h)
	d.Custody.c.LastReport = ""
	d.MayHaveSubmitted = d.MayHaveSubmitted || h.MayHaveSubmitted
	d.LeaseOwner = h.Worker
	d.LeaseCount++
	d.takeAccount(account)
	d.moveTo(StatusLeased)
	d.extend()
}

func (d *draft) takeAccount(declared string) {
	if account := accountOf(d.Account, declared); account != d.Account {
		d.Account, d.Custody.c.AccountTaken = account, true
	}
}

func (d *draft) extend() {
	d.LeaseExpiresAt, d.changed = d.now.Add(d.cfg.LeaseTTL), true
}

func (d *draft) asLease() *Lease {
	return &Lease{Task: d.detached(), TTLSeconds: d.cfg.LeaseTTL.Seconds(), Scope: d.cfg.Scope}
}

// checkHolder refuses unless c names the task's live lease.
func (d *draft) checkHolder(c Claim) error {
	switch {
	case !d.Status.Active():
		return coded.New(coded.LeaseInvalid, "the lease is over: task %s is %s", d.ID, d.Status)
	case c.WorkerID != d.LeaseOwner:
		return coded.New(coded.LeaseInvalid, "worker_id: task %s is leased to %s", d.ID, d.LeaseOwner)
	case c.ClaimID != "" && c.ClaimID != d.lastHolder().Claim:
		return coded.New(coded.LeaseInvalid, "claim_id: task %s has a newer lease", d.ID)
	}
	return nil
}

func (d *draft) renew(c Claim) error {
	if err := d.checkHolder(c); err != nil {
		return err
	}
	d.noteUse()
	d.extend()
	return nil
}

// noteUse remembers that a worker has acted on a reclaim without taking it over.
func (d *draft) noteUse() {
	if h := d.lastHolder(); h.Handover {
		h.Used = true
	}
}

// reclaim gives a stale task to the worker that c names; w is what the gateway
// knows of that worker.
func (d *draft) reclaim(c Claim, w Worker, t laneState) error {
	account := accountOf(d.Account, w.Account)
	switch holding := t.holder(d.Site, account); {
	case d.Status != StatusStale:
		return d.refuse("is %s; only a stale task can be reclaimed", d.Status)
	case holding != "":
		return d.refuse("cannot be reclaimed while task %s holds its lane", holding)
	case otherAccount(d.Account, w.Account):
		return d.refuse("is on account %s, and worker %s would look for its order on %s", d.Account, c.WorkerID, w.Account)
	case d.Mode == ModeLive && w.Mode == ModeDryRun:
		return d.refuse("is live, and worker %s only does dry runs", c.WorkerID)
	case d.Mode == ModeDryRun && w.Mode == "" && c.ClaimID == "":
		return d.refuse("is a dry run, and worker %s has declared no mode", c.WorkerID)
	}
	d.begin(holder{Worker: c.WorkerID, Claim: c.ClaimID, Handover: c.ClaimID == ""}, w.Account)
	d.emit(EventReclaimed, EventData{})
	return nil
}

// handOver makes a reclaim the lease of the poll's claim, if the poll fits.
func (d *draft) handOver(req *LeaseRequest) bool {
	h := d.lastHolder()
	route := Route{Site: d.Site, Account: d.Account, Mode: d.Mode} // a reclaim overrides an assignment
	if !h.Handover || h.Worker != req.WorkerID || !req.fits(route) {
		return false
	}
	h.Claim, h.Handover, h.MayHaveSubmitted = req.ClaimID, false, h.Used
	h.Account, h.Recovers = req.Account, req.Recover
	d.MayHaveSubmitted = d.Custody.c.Unaccounted ||
		slices.ContainsFunc(d.Custody.c.Holders, func(h holder) bool { return h.MayHaveSubmitted })
	d.takeAccount(req.Account)
	d.extend()
	d.emit(EventLeased, EventData{})
	return true
}

func (d *draft) refuse(format string, args ...any) error {
	return coded.New(coded.NotAllowed, "task %s "+format, append([]any{d.ID}, args...)...)
}
