package trading

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/orderonce/orderonce/internal/periodic"
	"github.com/orderonce/orderonce/orderqueue"
)

const (
	spotCheckAge  = 7 * 24 * time.Hour
	spotCheckSize = 20
	// deadlineWarning is how long before a payment deadline the first alert comes.
	deadlineWarning = 24 * time.Hour
)

func (w *Worker) newJobs() (*periodic.Runner, error) {
	jobs := slices.DeleteFunc([]periodic.Job{
		{Name: "sync", Every: w.cfg.SyncEvery, Run: w.sync},
		{Name: "monitor", Every: w.cfg.MonitorEvery, Run: w.monitor},
		{Name: "payment-deadline", Every: w.cfg.MonitorEvery, Run: w.checkDeadlines},
		{Name: "spot-check", Every: w.cfg.SpotCheckEvery, Run: w.spotCheck},
		{Name: "orphan-scan", Every: w.cfg.OrphanScanEvery, Run: w.scanForOrphans},
	}, func(job periodic.Job) bool { return job.Every == Off })
	return periodic.New(periodic.Config{Load: w.loadJob, Save: w.saveJob, Now: w.now, Logger: w.log}, jobs...)
}

func (w *Worker) loadJob(_ context.Context, name string) (Routine, error) {
	for _, job := range w.book.head().Jobs {
		if job.Name == name {
			return job, nil
		}
	}
	return Routine{}, nil
}

func (w *Worker) saveJob(ctx context.Context, status Routine) error {
	w.book.editHead(func(h *Header) {
		h.Jobs = slices.Clone(h.Jobs)
		if i := slices.IndexFunc(h.Jobs, func(job Routine) bool { return job.Name == status.Name }); i >= 0 {
			h.Jobs[i] = status
		} else {
			h.Jobs = append(h.Jobs, status)
		}
	})
	return w.book.save(ctx)
}

// checkDeadlines raises payment_due a day before an unpaid order's deadline, and
// again when it has passed. The gateway ends both when the order is paid.
func (w *Worker) checkDeadlines(ctx context.Context) error {
	now := w.now()
	for _, entry := range w.book.where(func(e *Entry) bool { return e.deadlineCause(now) != "" }) {
		w.book.edit(*entry, func(d *draft) {
			if cause := d.deadlineCause(now); cause != "" {
				d.DeadlineAlert = cause
				d.alert(orderqueue.AlertPaymentDue, cause+" "+stamp(d.PayDeadline),
					fmt.Sprintf("Order %s of task %s is unpaid, and its deadline of %s is %s.", d.SiteOrderID, d.TaskID, stamp(d.PayDeadline), cause))
			}
		})
	}
	return w.book.save(ctx)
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
func (w *Worker) spotCheck(ctx context.Context) error {
	now := w.now()
	entries := w.book.where(func(e *Entry) bool { return paid(e.State) && !e.Working && now.Sub(e.OrderedAt) < spotCheckAge })
	// Those never checked come first, and among them the oldest, which have had most time to change.
	slices.SortFunc(entries, func(a, b *Entry) int {
		return cmp.Or(a.CheckedAt.Compare(b.CheckedAt), a.OrderedAt.Compare(b.OrderedAt))
	})

	var errs []error
	for _, entry := range entries[:min(len(entries), spotCheckSize)] {
		detail, err := w.readOrder(ctx, forJob, entry.SiteOrderID)
		if err != nil {
			errs = append(errs, fmt.Errorf("order %s: %w", entry.SiteOrderID, err))
		}
		if stopsAllReads(err) {
			break
		}
		if err == nil && detail.Found {
			w.observe(*entry, detail.Order, detail.Page)
		}
		w.book.edit(*entry, func(d *draft) { d.CheckedAt = now })
	}
	return errors.Join(firstOf(errs), w.book.save(ctx))
}
