package trading

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
)

const (
	siteErrorsInARow = 3
	longestProbeGap  = 5 * time.Minute
	// A shorter back-off holds up leasing, but is not worth an alert.
	quietBackOff = time.Minute
)

var (
	errEvidence  = errors.New("the evidence could not be saved")
	errNotProbed = errors.New("the site has not been checked yet")
)

// health is what has gone wrong lately, as far as it should stop leasing.
type health struct {
	mu sync.Mutex
	// site lasts until a probe succeeds.
	site       error
	probeAt    time.Time
	probeDelay time.Duration
	// The two counts are apart, as reads that work say nothing about checkouts.
	failedCheckouts, failedReads int
	token                        error
	unsavedSteps                 []unsavedStep
}

type unsavedStep struct {
	taskID string
	step   evidence.Step
}

// shutsOut reports whether only a person, or time, will let the worker back in.
func shutsOut(err error) bool {
	return errors.Is(err, ErrSignedOut) || errors.Is(err, ErrBlocked) || errors.Is(err, ErrChallenge)
}

func (h *health) siteAnswered(err error, now time.Time) {
	if shutsOut(err) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.trip(err, now)
	}
}

// count keeps a run of failures, and trips at the third.
func (h *health) count(run *int, err error, now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err == nil {
		if *run = 0; h.site == nil {
			h.probeDelay /= 2
		}
		return
	}
	if *run++; *run >= siteErrorsInARow && !shutsOut(err) {
		*run = 0
		h.trip(fmt.Errorf("%d site errors in a row, the last: %w", siteErrorsInARow, err), now)
	}
}

// trip needs h.mu.
func (h *health) trip(cause error, now time.Time) {
	if h.site == nil {
		h.probeLater(now)
	}
	h.site = cause
}

// probeLater needs h.mu.
func (h *health) probeLater(now time.Time) {
	h.probeDelay = doubled(h.probeDelay, longestProbeGap)
	h.probeAt = now.Add(h.probeDelay)
}

func (h *health) tokenAnswered(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err == nil || tokenRefused(err) || refusedForGood(err) {
		h.token = nil
	}
	if tokenRefused(err) {
		h.token = fmt.Errorf("the gateway refuses the worker's token: %w", err)
	}
}

// obstacle mends what it can, and returns why no task should be leased now, or nil.
func (w *Worker) obstacle(ctx context.Context) error {
	if err := w.saveEvidenceAgain(); err != nil {
		return err
	}
	if err := w.book.save(ctx); err != nil {
		return err
	}
	if err := w.tendPage(ctx); err != nil {
		return err
	}
	if hold := w.heldFor(); hold > quietBackOff {
		return fmt.Errorf("throttled by the site until %s", stamp(w.book.head().Reads.HeldUntil))
	}
	if _, err := w.book.head().Reads.spend(forRecovery, w.cfg.DailyReads, w.now()); err != nil {
		return fmt.Errorf("%w, so no order could be verified", err)
	}
	if err := w.probe(ctx); err != nil {
		return err
	}
	if err := w.dailyLimitReached(); err != nil {
		return err
	}
	w.health.mu.Lock()
	defer w.health.mu.Unlock()
	return w.health.token
}

// probe returns the site's trouble, after checking on it if that is due.
func (w *Worker) probe(ctx context.Context) error {
	h := &w.health
	h.mu.Lock()
	trouble, probeAt := h.site, h.probeAt
	h.mu.Unlock()
	if trouble == nil || !probeAt.IsZero() && !due(probeAt, w.now(), longestProbeGap) {
		return trouble
	}
	err := w.read(ctx, forRecovery, w.cfg.Site.Ready)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.site = err; err != nil {
		h.probeLater(w.now())
	}
	return err
}

// untilProbe returns the time to the next probe, if one is wanted.
func (w *Worker) untilProbe() (time.Duration, bool) {
	w.health.mu.Lock()
	defer w.health.mu.Unlock()
	return w.health.probeAt.Sub(w.now()), w.health.site != nil
}

// witness saves a step's evidence. A step that cannot be saved is kept, and
// stops leasing until it has been.
func (w *Worker) witness(taskID, name string, state orderqueue.State, note string, page evidence.Page) (evidence.Record, error) {
	step := evidence.Step{Name: name, At: w.now(), State: string(state), Note: note, Page: page}
	record, err := w.cfg.Evidence.Save(taskID, step)
	if err == nil {
		return record, nil
	}
	w.log.Error("cannot save evidence", "task", taskID, "step", name, "error", err)
	w.health.mu.Lock()
	defer w.health.mu.Unlock()
	const most = 50 // pages are large, and a disk may stay full for days
	if len(w.health.unsavedSteps) < most {
		w.health.unsavedSteps = append(w.health.unsavedSteps, unsavedStep{taskID, step})
	}
	return evidence.Record{}, fmt.Errorf("%w: %w", errEvidence, err)
}

func (w *Worker) saveEvidenceAgain() error {
	h := &w.health
	h.mu.Lock()
	steps := h.unsavedSteps
	h.mu.Unlock()
	for _, unsaved := range steps {
		record, err := w.cfg.Evidence.Save(unsaved.taskID, unsaved.step)
		if err != nil {
			return fmt.Errorf("%w: %w", errEvidence, err)
		}
		if entry, ok := w.book.recent(unsaved.taskID); ok {
			w.book.edit(entry, func(d *draft) { d.step(unsaved.step.Name, "saved late", record) })
		}
		h.mu.Lock()
		h.unsavedSteps = h.unsavedSteps[1:]
		h.mu.Unlock()
	}
	return nil
}

// announce tells the gateway whether the worker is ready. One that is not keeps
// saying so, as it makes no lease calls to show that it is alive.
func (w *Worker) announce(ctx context.Context, obstacle error) error {
	reason := ""
	if obstacle != nil {
		reason = obstacle.Error()
	}
	changed := reason != w.book.head().NotReady
	if changed {
		w.book.editHead(func(h *Header) { h.NotReady = reason })
		_ = w.book.save(ctx) // only the status reads it
		w.registered.Store(false)
		if obstacle != nil {
			w.log.Warn("not ready: taking no tasks", "reason", reason)
		} else {
			w.log.Info("ready again")
		}
	}
	if obstacle == nil && w.registered.Load() {
		return nil
	}
	return w.register(ctx)
}

func (w *Worker) register(ctx context.Context) error {
	if err := w.registering.take(ctx); err != nil {
		return err
	}
	defer w.registering.give()
	ctx, cancel := context.WithTimeout(ctx, gatewayTimeout)
	defer cancel()
	reason := w.book.head().NotReady
	_, err := w.cfg.Gateway.Register(ctx, orderqueue.Registration{
		WorkerID: w.cfg.WorkerID, Name: w.cfg.Name, Version: w.cfg.Version,
		Sites: []string{w.cfg.SiteName}, Account: w.cfg.Account, Mode: w.cfg.Mode, NotReady: reason,
	})
	w.registered.Store(err == nil && reason == w.book.head().NotReady)
	if err != nil {
		return fmt.Errorf("register with the gateway: %w", err)
	}
	return nil
}

// stamp formats a time for people.
func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
