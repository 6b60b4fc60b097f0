package trading

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/orderonce/orderonce/internal/wait"
)

const (
	longestBackOff    = 10 * time.Minute
	longestRetryAfter = 24 * time.Hour
)

// shopReader is the one way to the shop. It lets one caller at a time use the
// account, and keeps to the gap between reads, the quota and the back-off.
type shopReader struct {
	shop    Shop
	journal *journalCache
	health  *shopHealth
	now     func() time.Time
	log     *slog.Logger

	stepTimeout, gap, patience time.Duration
	zone                       *time.Location
	dailyReads                 int

	// account covers a whole checkout, and each read outside one. It guards backoff.
	account wait.Lock
	backoff wait.Backoff
	// queue lines readers up for the gap, without the account. It guards lastRead.
	queue    wait.Lock
	lastRead time.Time
}

func newShopReader(cfg Config, journal *journalCache, health *shopHealth, now func() time.Time) *shopReader {
	return &shopReader{
		shop: cfg.Shop, journal: journal, health: health, now: now, log: cfg.Logger,
		stepTimeout: cfg.StepTimeout, gap: cfg.ReadGap, patience: cfg.Patience, dailyReads: cfg.DailyReads, zone: cfg.Location,
		account: wait.NewLock(), backoff: wait.Backoff{First: time.Second, Max: longestBackOff}, queue: wait.NewLock(),
	}
}

// accountHold is a checkout's hold on the account's lock, over many calls.
type accountHold struct {
	reader *shopReader
	locked bool
}

// lock waits for the account's lock, unless it is held already.
func (h *accountHold) lock(ctx context.Context) error {
	if h.locked {
		return nil
	}
	err := h.reader.account.Lock(ctx)
	h.locked = err == nil
	return err
}

// lockIgnoringCancel is lock for a caller who cannot give up. The step timeout bounds
// each of the other callers.
func (h *accountHold) lockIgnoringCancel(ctx context.Context) {
	_ = h.lock(context.WithoutCancel(ctx)) // it fails only when its context ends
}

// unlock frees the account, if it is held.
func (h *accountHold) unlock() {
	if h.locked {
		h.locked = false
		h.reader.account.Unlock()
	}
}

// call makes one call to the shop, between lock and unlock.
func (h *accountHold) call(ctx context.Context, call func(context.Context) error) error {
	return h.reader.callWithTimeout(ctx, call)
}

// read makes one request to the site outside a checkout. It keeps to the quota,
// the gap and the back-off, and holds the account only for the request itself.
func (r *shopReader) read(ctx context.Context, p purpose, request func(context.Context) error) error {
	if hold := r.backoffLeft(); p == forQuery && hold <= r.patience && endsInTime(ctx, hold) {
		if err := wait.Sleep(ctx, hold); err != nil {
			return err
		}
	}
	if err := r.queue.Lock(ctx); err != nil {
		return err
	}
	defer r.queue.Unlock()
	if err := wait.Sleep(ctx, r.gap-time.Since(r.lastRead)); err != nil {
		return err
	}
	if err := r.account.Lock(ctx); err != nil {
		return err
	}
	defer r.account.Unlock()
	if err := r.mayRead(ctx, p); err != nil {
		return err
	}

	err := r.callWithTimeout(ctx, request)
	r.lastRead = time.Now()
	if ctx.Err() == nil {
		r.health.noteAnswer(err)
	}
	return err
}

func endsInTime(ctx context.Context, wait time.Duration) bool {
	deadline, ok := ctx.Deadline()
	return !ok || wait < time.Until(deadline)
}

// mayRead spends one read of the quota.
func (r *shopReader) mayRead(ctx context.Context, p purpose) (err error) {
	if hold := r.backoffLeft(); hold > 0 {
		return &ThrottledError{RetryAfter: hold}
	}
	now := r.now()
	r.journal.updateHeader(func(h *Header) { h.Reads, err = h.Reads.spend(p, r.dailyReads, now.In(r.zone)) })
	r.journal.trySave(ctx)
	return err
}

// callWithTimeout makes one call to the site under the step timeout, and backs off if the
// site asks for that. The caller holds the account.
func (r *shopReader) callWithTimeout(ctx context.Context, call func(context.Context) error) error {
	stepCtx, cancel := context.WithTimeout(ctx, r.stepTimeout)
	defer cancel()
	err := call(stepCtx)
	if throttled, ok := errors.AsType[*ThrottledError](err); ok {
		until := r.now().Add(min(max(r.backoff.Next(), throttled.RetryAfter), longestRetryAfter))
		r.journal.updateHeader(func(h *Header) { h.Reads.HeldUntil = until })
		r.log.Warn("the site is throttling, so reads are held", "until", until)
		return err
	}
	// Eased, not reset: a site may throttle only some of the requests.
	r.backoff.Ease()
	if err != nil && ctx.Err() == nil && stepCtx.Err() != nil {
		return fmt.Errorf("no answer in %s (%w): %w", r.stepTimeout, context.DeadlineExceeded, err)
	}
	return err
}

// backoffLeft returns what is left of the back-off.
func (r *shopReader) backoffLeft() time.Duration {
	until, now := r.journal.header().Reads.HeldUntil, r.now()
	if until.IsZero() || due(until, now, longestRetryAfter) {
		return 0
	}
	return until.Sub(now)
}

// page reads one page of the order history.
func (r *shopReader) page(ctx context.Context, p purpose, number int) (page OrderPage, err error) {
	err = r.read(ctx, p, func(ctx context.Context) error {
		page, err = r.shop.Orders(ctx, number)
		page.Orders = slices.Clone(page.Orders)
		for i, order := range page.Orders {
			page.Orders[i] = order.withBothForms()
		}
		if err == nil {
			err = checkPage(page)
		}
		if !errors.Is(ctx.Err(), context.Canceled) && p != forQuery && !errors.Is(err, ErrNotImplemented) {
			r.health.historyRead(err)
		}
		return err
	})
	return page, err
}

// checkPage refuses orders that could not be told apart.
func checkPage(page OrderPage) error {
	for _, order := range page.Orders {
		if order.Number == "" {
			return fmt.Errorf("%w: the history lists an order without its number", ErrNotUnderstood)
		}
	}
	return nil
}

// order reads one order's own page.
func (r *shopReader) order(ctx context.Context, p purpose, number string) (detail OrderDetail, err error) {
	err = r.read(ctx, p, func(ctx context.Context) error {
		detail, err = r.shop.Order(ctx, number)
		detail.Order = detail.Order.withBothForms()
		if shown := detail.Order.Number; err == nil && shown != "" && shown != number {
			return fmt.Errorf("%w: the page of order %s shows order %s", ErrNotUnderstood, number, shown)
		}
		return err
	})
	return detail, err
}

// probe checks that the account can be used, and with history that its orders can be read.
func (r *shopReader) probe(ctx context.Context, history bool) error {
	err := r.read(ctx, forRecovery, r.shop.Ready)
	if err == nil && history {
		_, err = r.page(ctx, forRecovery, 1)
	}
	return err
}

// obstacle returns why the shop cannot be read for now, or nil.
func (r *shopReader) obstacle() error {
	// A shorter back-off holds up leasing, but is not worth an alert.
	const quietBackOff = time.Minute
	reads := r.journal.header().Reads
	if r.backoffLeft() > quietBackOff {
		return fmt.Errorf("throttled by the site until %s", formatTime(reads.HeldUntil))
	}
	if _, err := reads.spend(forRecovery, r.dailyReads, r.now().In(r.zone)); err != nil {
		return fmt.Errorf("%w, so no order could be verified", err)
	}
	return nil
}
