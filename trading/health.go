package trading

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/orderonce/orderonce/internal/tenure"
	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue"
)

const (
	siteErrorsInARow = 3
	longestProbeGap  = 5 * time.Minute
)

var errNotProbed = errors.New("the site has not been checked yet")

// shopHealth is what has gone wrong at the shop lately, as far as it should stop leasing.
type shopHealth struct {
	now func() time.Time

	mu sync.Mutex
	// trouble lasts until a probe succeeds.
	trouble error
	// needsHistory is true when that probe must read the order history too.
	needsHistory bool
	probeAt      time.Time
	backoff      wait.Backoff
	// The two counts are apart, as reads that work say nothing about checkouts.
	failedCheckouts, failedReads int
}

func newShopHealth(now func() time.Time) *shopHealth {
	return &shopHealth{now: now, trouble: errNotProbed, backoff: wait.Backoff{First: time.Second, Max: longestProbeGap}}
}

// answered takes note of any answer that shuts the worker out.
func (h *shopHealth) answered(err error) {
	if shutsOut(err) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.trip(err)
	}
}

func (h *shopHealth) historyRead(err error) { h.count(&h.failedReads, err) }

// baselineFailed stops leasing at once: no task can be bought without a baseline.
func (h *shopHealth) baselineFailed(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.needsHistory = true
	h.trip(err)
}

func (h *shopHealth) checkoutWorked() { h.count(&h.failedCheckouts, nil) }

// checkoutStopped counts the error against the shop, if it is the shop's.
func (h *shopHealth) checkoutStopped(err error) {
	h.answered(err)
	switch reasonFor(err) {
	case orderqueue.ReasonRefused, orderqueue.ReasonNotUnderstood, orderqueue.ReasonTimedOut:
		if !errors.Is(err, tenure.ErrTooLate) {
			h.count(&h.failedCheckouts, err)
		}
	}
}

// count keeps a run of failures, and trips at the third.
func (h *shopHealth) count(run *int, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err == nil {
		*run = 0
		if h.trouble == nil {
			h.backoff.Ease()
		}
		return
	}
	*run++
	if *run >= siteErrorsInARow && !shutsOut(err) {
		*run = 0
		h.needsHistory = h.needsHistory || run == &h.failedReads
		h.trip(fmt.Errorf("%d site errors in a row, the last: %w", siteErrorsInARow, err))
	}
}

// trip needs h.mu.
func (h *shopHealth) trip(cause error) {
	if h.trouble == nil {
		h.probeAt = h.now().Add(h.backoff.Next())
	}
	h.trouble = cause
}

// check returns the shop's trouble, after a probe if one is due.
func (h *shopHealth) check(ctx context.Context, probe func(ctx context.Context, history bool) error) error {
	h.mu.Lock()
	trouble, probeAt, needsHistory := h.trouble, h.probeAt, h.needsHistory
	h.mu.Unlock()
	if trouble == nil || !probeAt.IsZero() && !due(probeAt, h.now(), longestProbeGap) {
		return trouble
	}
	err := probe(ctx, needsHistory)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.trouble, h.needsHistory = err, needsHistory && err != nil
	if err != nil {
		h.probeAt = h.now().Add(h.backoff.Next())
	}
	return err
}

// untilProbe returns the time to the next probe, or 0 if none is wanted.
func (h *shopHealth) untilProbe() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.trouble == nil {
		return 0
	}
	return h.probeAt.Sub(h.now())
}
