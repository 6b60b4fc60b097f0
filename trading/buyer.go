package trading

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/orderonce/orderonce/internal/tenure"
	"github.com/orderonce/orderonce/orderqueue"
)

// buyer carries leases through, one at a time.
type buyer struct {
	shop       Shop
	journal    *journalCache
	gateway    *gatewayLink
	reader     *shopReader
	evidence   *evidenceSaver
	health     *shopHealth
	limits     *limits
	finder     *orderFinder
	reconciler *reconciler
	pages      *pageKeeper

	submitByPerson bool
	personWait     time.Duration
	// clock keeps its monotonic reading, as a lease is timed by both.
	clock func() time.Time
	log   *slog.Logger

	// recovered is true once all that the last process left open is dealt with.
	recovered bool
}

// work takes a lease to its final report. It returns an error if it left the
// task unfinished, with the claim kept so that the same lease can be taken up.
func (b *buyer) work(ctx context.Context, lease *orderqueue.Lease, claimID string) error {
	a := &attempt{buyer: b, lease: lease}
	a.claim = orderqueue.Claim{TaskID: lease.ID, WorkerID: b.gateway.worker.WorkerID, ClaimID: claimID}
	a.tenure = tenure.Keep(context.WithoutCancel(ctx), tenure.Config{
		TTL: lease.TTL(), Renew: a.renew, Now: b.clock, Logger: b.log.With("task", lease.ID),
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
		a.update(func(d *entryDraft) { d.stopped(end.unfinished.Error()) })
		b.journal.trySave(ctx)
		b.reconciler.toSearch.Send()
		return fmt.Errorf("task %s stopped before its marker: %w", lease.ID, end.unfinished)
	}
	if end.lookOnce {
		end = b.lookOnce(ctx, a.entry, end)
	}
	b.finish(ctx, a.entry, end)
	return nil
}

// finish makes the final report.
func (b *buyer) finish(ctx context.Context, entry Entry, end ending) {
	entry = b.journal.update(entry, func(d *entryDraft) { d.finished(end) })
	b.journal.trySave(ctx)
	b.reconciler.toSearch.Send()
	b.log.Info("task ended", "task", entry.TaskID, "outcome", end.outcome, "order", entry.SiteOrderID,
		"code", int(end.reason), "detail", end.detail)
}

// newCheckout returns a checkout that has not begun. owner names its cart lines and its evidence.
func (b *buyer) newCheckout(owner string, intent Intent) *checkout {
	return &checkout{
		shop: b.shop, account: accountHold{reader: b.reader}, journal: b.journal, evidence: b.evidence, log: b.log,
		owner: owner, basket: intent.basketWithIntent(referenceOf(owner)),
	}
}
