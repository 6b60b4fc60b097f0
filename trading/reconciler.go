package trading

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/orderonce/orderonce/internal/periodic"
	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue"
)

const (
	spotCheckAge  = 7 * 24 * time.Hour
	spotCheckSize = 20
	// deadlineWarning is how long before a payment deadline the first alert comes.
	deadlineWarning = 24 * time.Hour
)

// reconciler keeps the journal, the shop and the gateway in agreement, in the
// background: it searches for orders, follows them, learns of decisions and finds orphans.
type reconciler struct {
	shop     Shop
	journal  *journalCache
	gateway  *gatewayLink
	reader   *shopReader
	evidence *evidenceSaver
	finder   *orderFinder
	schedule schedule
	zone     *time.Location
	now      func() time.Time
	log      *slog.Logger
	// toSearch wakes the search of the history, and toLease the lease loop.
	toSearch, toLease wait.Signal

	// syncing guards syncedAt, which is when the whole list was last compared, and
	// bookmark, before which every change at the gateway has been taken in.
	syncing  wait.Lock
	syncedAt time.Time
	bookmark string
	// listHasNoState is true when the shop's history does not show an order's state.
	listHasNoState atomic.Bool
}

func (r *reconciler) newJobs(cfg Config) (*periodic.Runner, error) {
	jobs := slices.DeleteFunc([]periodic.Job{
		{Name: "sync", Every: cfg.SyncEvery, Run: r.sync},
		{Name: "monitor", Every: cfg.MonitorEvery, Run: r.monitor},
		{Name: "payment-deadline", Every: cfg.MonitorEvery, Run: r.checkDeadlines},
		{Name: "spot-check", Every: cfg.SpotCheckEvery, Run: r.spotCheck},
		{Name: "orphan-scan", Every: cfg.OrphanScanEvery, Run: r.scanForOrphans},
	}, func(job periodic.Job) bool { return job.Every == Off })
	if cfg.KeepJournal > 0 || cfg.KeepEvidence > 0 {
		jobs = append(jobs, newPruner(cfg, r.journal, r.gateway, r.now).job())
	}
	return periodic.New(periodic.Config{Load: r.loadJob, Save: r.saveJob, Now: r.now, Logger: r.log}, jobs...)
}

func (r *reconciler) loadJob(_ context.Context, name string) (Routine, error) {
	for _, job := range r.journal.header().Jobs {
		if job.Name == name {
			return job, nil
		}
	}
	return Routine{}, nil
}

func (r *reconciler) saveJob(ctx context.Context, status Routine) error {
	r.journal.updateHeader(func(h *Header) {
		h.Jobs = slices.Clone(h.Jobs)
		if i := slices.IndexFunc(h.Jobs, func(job Routine) bool { return job.Name == status.Name }); i >= 0 {
			h.Jobs[i] = status
		} else {
			h.Jobs = append(h.Jobs, status)
		}
	})
	return r.journal.save(ctx)
}

// checkDeadlines raises payment_due a day before an unpaid order's deadline, and
// again when it has passed. The gateway ends both when the order is paid.
func (r *reconciler) checkDeadlines(ctx context.Context) error {
	now := r.now()
	for _, entry := range r.journal.where(func(e *Entry) bool { return e.deadlineCause(now) != "" }) {
		r.journal.update(*entry, (*entryDraft).deadlineChecked)
	}
	return r.journal.save(ctx)
}

// deadlineCause names the alert that is due and not yet raised, if any.
func (e *Entry) deadlineCause(now time.Time) string {
	const near, past = "near", "past"
	switch {
	case !e.hasOrder() || e.Working || e.PayDeadline.IsZero() || e.State.After(orderqueue.StateAwaitingPayment) || e.DeadlineAlert == past:
		return ""
	case !now.Before(e.PayDeadline):
		return past
	case e.DeadlineAlert == "" && e.PayDeadline.Sub(now) <= deadlineWarning:
		return near
	}
	return ""
}

// spotCheck reads the own pages of some recent paid orders, which show more than
// the history does and go on changing after delivery.
func (r *reconciler) spotCheck(ctx context.Context) error {
	now := r.now()
	entries := r.journal.where(func(e *Entry) bool {
		return (isPaid(e.State) || e.OnDelivery && e.State.Placed()) && !e.Working && now.Sub(e.OrderedAt) < spotCheckAge
	})
	// Those never checked come first, and among them the oldest, which have had most time to change.
	slices.SortFunc(entries, func(a, b *Entry) int {
		return cmp.Or(a.CheckedAt.Compare(b.CheckedAt), a.OrderedAt.Compare(b.OrderedAt))
	})

	var errs []error
	for _, entry := range entries[:min(len(entries), spotCheckSize)] {
		detail, err := r.reader.order(ctx, forJob, entry.SiteOrderID)
		if err == nil && !detail.Found {
			err = r.lookInHistory(ctx, *entry)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("order %s: %w", entry.SiteOrderID, err))
		}
		if stopsAllReads(err) {
			break
		}
		if err == nil && detail.Found {
			r.observePage(*entry, detail)
		}
		r.journal.update(*entry, func(d *entryDraft) { d.spotChecked(now) })
	}
	return errors.Join(summarizeErrors(errs), r.journal.save(ctx))
}
