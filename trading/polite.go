package trading

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// purpose says how much of the day's quota a read may draw on.
type purpose int

const (
	// forRecovery is a read that a purchase depends on. It may use the whole quota.
	forRecovery purpose = iota
	// forQuery is a read that somebody asked for.
	forQuery
	// forJob is a read by a background job.
	forJob
)

const (
	queryShare = 90 // per cent of the quota, counting all reads
	jobShare   = 60 // per cent of the quota, counting the jobs' reads

	longestBackOff    = 10 * time.Minute
	longestRetryAfter = 24 * time.Hour
)

var errQuota = errors.New("the day's quota of site reads is used up")

// read makes one request to the site outside a checkout. It keeps to the quota,
// the gap and the back-off, and holds the account only for the request itself.
func (w *Worker) read(ctx context.Context, p purpose, request func(context.Context) error) error {
	if hold := w.heldFor(); p == forQuery && hold <= w.cfg.Patience && fits(ctx, hold) {
		if err := sleep(ctx, hold, nil); err != nil {
			return err
		}
	}
	if err := w.reading.take(ctx); err != nil {
		return err
	}
	defer w.reading.give()
	if err := sleep(ctx, w.cfg.ReadGap-time.Since(w.lastRead), nil); err != nil {
		return err
	}
	if err := w.account.take(ctx); err != nil {
		return err
	}
	defer w.account.give()
	if err := w.mayRead(ctx, p); err != nil {
		return err
	}

	err := w.timed(ctx, request)
	w.lastRead = time.Now()
	if ctx.Err() == nil {
		w.health.siteAnswered(err, w.now())
	}
	return err
}

func fits(ctx context.Context, wait time.Duration) bool {
	deadline, ok := ctx.Deadline()
	return !ok || wait < time.Until(deadline)
}

// mayRead spends one read of the quota.
func (w *Worker) mayRead(ctx context.Context, p purpose) (err error) {
	if hold := w.heldFor(); hold > 0 {
		return &ThrottledError{RetryAfter: hold}
	}
	now := w.now()
	w.book.editHead(func(h *Header) { h.Reads, err = h.Reads.spend(p, w.cfg.DailyReads, now) })
	_ = w.book.save(ctx) // a full disk must not stop the search for an order
	return err
}

// spend counts one read. Jobs get half of their share at midnight and the rest
// as the day goes on, so that a backlog cannot leave the evening without any.
func (r Reads) spend(p purpose, quota int, now time.Time) (Reads, error) {
	if today := now.In(japan()).Format(time.DateOnly); r.Day != today {
		r.Day, r.Total, r.Background = today, 0, 0
	}
	limit := quota
	if p != forRecovery {
		limit = quota * queryShare / 100
	}
	if r.Total >= limit {
		return r, errQuota
	}
	if p == forJob {
		elapsed := now.Sub(dayStart(now)).Hours() / 24
		if float64(r.Background) >= float64(quota*jobShare/100)*(1+elapsed)/2 {
			return r, fmt.Errorf("%w, as far as background jobs may use it", errQuota)
		}
		r.Background++
	}
	r.Total++
	return r, nil
}

// timed makes one call to the site under the step timeout, and backs off if the
// site asks for that. The caller holds the account.
func (w *Worker) timed(ctx context.Context, call func(context.Context) error) error {
	stepCtx, cancel := context.WithTimeout(ctx, w.cfg.StepTimeout)
	defer cancel()
	err := call(stepCtx)
	if throttled, ok := errors.AsType[*ThrottledError](err); ok {
		w.backOff = doubled(w.backOff, longestBackOff)
		until := w.now().Add(min(max(w.backOff, throttled.RetryAfter), longestRetryAfter))
		w.book.editHead(func(h *Header) { h.Reads.HeldUntil = until })
		w.log.Warn("the site is throttling, so reads are held", "until", until)
		return err
	}
	// Halved, not reset: a site that throttles only some requests is not yet well.
	w.backOff /= 2
	if err != nil && ctx.Err() == nil && stepCtx.Err() != nil {
		return fmt.Errorf("no answer in %s (%w): %w", w.cfg.StepTimeout, context.DeadlineExceeded, err)
	}
	return err
}

// heldFor returns what is left of the back-off.
func (w *Worker) heldFor() time.Duration {
	until, now := w.book.head().Reads.HeldUntil, w.now()
	if until.IsZero() || due(until, now, longestRetryAfter) {
		return 0
	}
	return until.Sub(now)
}

func isThrottled(err error) bool {
	_, ok := errors.AsType[*ThrottledError](err)
	return ok
}

// stopsAllReads reports whether the next read would fail for the same reason.
func stopsAllReads(err error) bool {
	return isThrottled(err) || shutsOut(err) || errors.Is(err, errQuota) || errors.Is(err, context.Canceled)
}

// readPage reads one page of the order history.
func (w *Worker) readPage(ctx context.Context, p purpose, number int) (page OrderPage, err error) {
	err = w.read(ctx, p, func(ctx context.Context) error {
		if page, err = w.cfg.Site.Orders(ctx, number); err == nil {
			err = checkPage(page)
		}
		if !errors.Is(ctx.Err(), context.Canceled) && p != forQuery {
			w.health.count(&w.health.failedReads, err, w.now())
		}
		return err
	})
	return page, err
}

// checkPage refuses orders that could be neither told apart nor placed in time.
func checkPage(page OrderPage) error {
	for _, order := range page.Orders {
		if order.Number == "" || order.PlacedAt.IsZero() {
			return fmt.Errorf("%w: the history lists an order without its number or its date", ErrNotUnderstood)
		}
	}
	return nil
}

// readOrder reads one order's own page.
func (w *Worker) readOrder(ctx context.Context, p purpose, number string) (detail OrderDetail, err error) {
	err = w.read(ctx, p, func(ctx context.Context) error {
		detail, err = w.cfg.Site.Order(ctx, number)
		if shown := detail.Order.Number; err == nil && shown != "" && shown != number {
			return fmt.Errorf("%w: the page of order %s shows order %s", ErrNotUnderstood, number, shown)
		}
		return err
	})
	return detail, err
}
