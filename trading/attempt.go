package trading

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/internal/tenure"
	"github.com/orderonce/orderonce/orderqueue"
)

// attempt is the work under one lease.
type attempt struct {
	*Worker
	lease  *orderqueue.Lease
	claim  orderqueue.Claim
	tenure *tenure.Tenure
	// cancelled is set when a renewal says that the caller wants the task cancelled.
	cancelled atomic.Bool
	// entry is as of the last edit. known is true if it is older than the lease.
	entry Entry
	known bool
	// checkout is nil until the site is visited.
	checkout *checkout
}

// run is the path from a lease to its end. ctx ends at a shutdown, and when the
// lease is lost.
func (a *attempt) run(ctx context.Context) ending {
	if a.entry.hasOrder() || a.entry.Outcome != "" {
		return a.entry.asItStands()
	}
	intent, err := a.intentOf(&a.lease.Task)
	if err != nil {
		return a.stoppedBy(ctx, err)
	}
	if a.known || a.lease.LeaseCount > 1 || a.lease.MayHaveSubmitted {
		if end, goOn := a.verifyFirst(ctx); !goOn {
			return end
		}
	}

	offer, err := a.prepare(ctx, intent) // cart, confirmation page, guards
	if err != nil {
		return a.stoppedBy(ctx, err)
	}
	if a.lease.Mode == orderqueue.ModeDryRun {
		return rehearsed(offer.totalYen)
	}
	if err := a.writeMarker(ctx, offer); err != nil {
		return a.stoppedBy(ctx, err)
	}
	shutdown, ctx := ctx, context.WithoutCancel(ctx) // from the marker on, the work is finished
	allowed, err := a.permit(ctx)
	if err != nil {
		return a.notPressed(ctx, "no permit", err)
	}

	// ======================== The point of no return. ========================
	placement, err := a.press(ctx, shutdown, Press{TotalYen: offer.totalYen, Allowed: allowed})

	switch {
	case placement.OrderNumber != "":
		return a.pay(ctx, placement, err)
	case errors.Is(err, ErrNotPressed):
		return a.notPressed(ctx, "stopped before the press", err)
	case errors.Is(err, ErrRefused):
		return a.refused(ctx, err)
	case errors.Is(err, ErrChallenge):
		return challenged(err)
	}
	return inDoubt(whyInDoubt(err))
}

// work takes a lease to its final report. It returns an error if it left the
// task unfinished, with the claim kept so that the same lease can be taken up.
func (w *Worker) work(ctx context.Context, lease *orderqueue.Lease, claimID string) error {
	a := &attempt{Worker: w, lease: lease}
	a.claim = orderqueue.Claim{TaskID: lease.ID, WorkerID: w.cfg.WorkerID, ClaimID: claimID}
	a.tenure = tenure.Keep(context.WithoutCancel(ctx), tenure.Config{
		TTL: lease.TTL(), Renew: a.renew, Now: w.cfg.Now, Logger: w.log.With("task", lease.ID),
	})
	defer a.tenure.Stop()
	if err := a.begin(ctx); err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(a.tenure.Context(), cancel)()
	end := a.leaveSite(ctx, a.run(ctx))
	if end.unfinished != nil {
		a.edit(func(d *draft) { d.Working = false; d.step("stopped", end.unfinished.Error(), evidence.Record{}) })
		_ = w.book.save(ctx) // the next obstacle check has it
		signal(w.toSearch)
		return fmt.Errorf("task %s stopped before its marker: %w", lease.ID, end.unfinished)
	}
	if end.lookOnce {
		end = w.lookOnce(ctx, a.entry, end)
	}
	w.finish(ctx, a.entry, end)
	return nil
}

// begin enters the lease in the journal.
func (a *attempt) begin(ctx context.Context) (err error) {
	if a.entry, a.known, err = a.book.fetch(ctx, a.lease.ID); err != nil {
		return err
	}
	a.log.Info("task leased", "task", a.lease.ID, "lease_count", a.lease.LeaseCount, "mode", a.lease.Mode)
	intent, _ := a.intentOf(&a.lease.Task) // run reports a bad one
	unasked := slices.ContainsFunc(a.book.unsent(0), func(m Message) bool { return m.TaskID == a.lease.ID && m.asks() })
	a.edit(func(d *draft) {
		if unasked {
			d.Questioned = nil
		}
		if !d.hasOrder() && d.Round != a.lease.Round {
			d.Outcome, d.NoOrder, d.State = "", false, ""
			d.Facts = orderqueue.Facts{}
		}
		d.ClaimID, d.LeaseCount, d.Round, d.Releases = a.claim.ClaimID, a.lease.LeaseCount, a.lease.Round, a.lease.Releases
		d.Working, d.Decided = true, false
		d.advance(orderqueue.StateCreated)
		d.catchUp(&a.lease.Task, intent)
		d.step("leased", fmt.Sprintf("lease %d, round %d", d.LeaseCount, d.Round), evidence.Record{})
	})
	a.cancelled.Store(a.lease.CancelRequested)
	_ = a.book.save(ctx) // nothing is written to the site until a save has worked
	return nil
}

func (a *attempt) edit(edit func(*draft)) { a.entry = a.book.edit(a.entry, edit) }

// commit edits the entry, and returns nil only if that is on disk.
func (a *attempt) commit(ctx context.Context, edit func(*draft)) error {
	a.edit(edit)
	return a.book.save(ctx)
}

func (a *attempt) renew(ctx context.Context) error {
	renewal, err := a.cfg.Gateway.Renew(ctx, a.claim)
	if renewal.CancelRequested {
		a.cancelled.Store(true)
	}
	return err
}

// leaveSite closes the checkout and gives the account back, before the final
// report frees the lane. A page that waits for a person, or that will not close,
// is kept instead.
func (a *attempt) leaveSite(ctx context.Context, end ending) ending {
	c := a.checkout
	if c == nil || c.page == nil {
		c.release()
		return end
	}
	_, attended := c.page.(Attended)
	m := a.entry.marker()
	pressed := m != nil && !m.Void && !m.Refused
	// Without a page that a person can use, a challenge before the press only shuts the worker out.
	forPerson := end.reason == orderqueue.ReasonChallenge && (attended || pressed)

	if forPerson {
		c.release()
	} else {
		err := c.leave(ctx, !pressed && !end.leaveCart)
		if err == nil {
			a.edit((*draft).pageClosed)
			return end
		}
		a.log.Error("the checkout's page would not close", "task", a.lease.ID, "error", err)
		if pressed && !a.entry.hasOrder() {
			end = challenged(fmt.Errorf("%s; the page would not close, so an order may still follow: %w", end.detail, err))
		}
	}
	a.edit(func(d *draft) { d.PageOpen = true })
	a.kept = &keptPage{page: c.page, taskID: a.lease.ID, since: a.now(), askAt: a.now().Add(firstSearch), done: !forPerson}
	return end
}
