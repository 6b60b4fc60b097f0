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
	// failure lasts until a probe succeeds.
	failure error
	// needsHistory is true when that probe must read the order history too.
	needsHistory bool
	probeAt      time.Time
	backoff      wait.Backoff
	// The two counts are apart, as reads that work say nothing about checkouts.
	failedCheckouts, failedReads int
}

func newShopHealth(now func() time.Time) *shopHealth {
	return &shopHealth{now: now, failure: errNotProbed, backoff: wait.Backoff{First: time.Second, Max: longestProbeGap}}
}

// noteAnswer stops leasing if the shop's answer blocks the account.
func (h *shopHealth) noteAnswer(err error) {
	if blocksAccount(err) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.stopLeasing(err)
	}
}

func (h *shopHealth) historyRead(err error) { h.count(&h.failedReads, err) }

// baselineFailed stops leasing at once: no task can be bought without a baseline.
func (h *shopHealth) baselineFailed(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.needsHistory = true
	h.stopLeasing(err)
}

func (h *shopHealth) checkoutWorked() { h.count(&h.failedCheckouts, nil) }

// checkoutStopped counts the error against the shop, if it is the shop's.
func (h *shopHealth) checkoutStopped(err error) {
	h.noteAnswer(err)
	switch reasonFor(err) {
	case orderqueue.ReasonRefused, orderqueue.ReasonNotUnderstood, orderqueue.ReasonTimedOut:
		if !errors.Is(err, tenure.ErrTooLate) {
			h.count(&h.failedCheckouts, err)
		}
	}
}

// count keeps a run of failures, and stops leasing at the third.
func (h *shopHealth) count(run *int, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err == nil {
		*run = 0
		if h.failure == nil {
			h.backoff.Ease()
		}
		return
	}
	*run++
	if *run >= siteErrorsInARow && !blocksAccount(err) {
		*run = 0
		h.needsHistory = h.needsHistory || run == &h.failedReads
		h.stopLeasing(fmt.Errorf("%d site errors in a row, the last: %w", siteErrorsInARow, err))
	}
}

// stopLeasing needs h.mu.
func (h *shopHealth) stopLeasing(cause error) {
	if h.failure == nil {
		h.probeAt = h.now().Add(h.backoff.Next())
	}
	h.failure = cause
}

// check returns the shop's failure, after a probe if one is due.
func (h *shopHealth) check(ctx context.Context, probe func(ctx context.Context, history bool) error) error {
	h.mu.Lock()
	failure, probeAt, needsHistory := h.failure, h.probeAt, h.needsHistory
	h.mu.Unlock()
	if failure == nil || !probeAt.IsZero() && !due(probeAt, h.now(), longestProbeGap) {
		return failure
	}
	err := probe(ctx, needsHistory)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.failure, h.needsHistory = err, needsHistory && err != nil
	if err != nil {
		h.probeAt = h.now().Add(h.backoff.Next())
	}
	return err
}

// untilProbe returns the time to the next probe, or 0 if none is wanted.
func (h *shopHealth) untilProbe() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.failure == nil {
		return 0
	}
	return h.probeAt.Sub(h.now())
}
