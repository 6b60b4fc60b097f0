// Package tenure is a worker's side of a lease: it renews it, knows how long it is
// sure to last, and obtains the permit. Every worker shares this code, so the rules
// about clocks are in one place.
package tenure

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/ids"
	"github.com/orderonce/orderonce/internal/wait"
)

// ErrLost means that the lease is over, or may be.
var ErrLost error = coded.New(coded.LeaseInvalid, "the lease is over")

// NewClaim returns a claim id for the next lease.
func NewClaim() string { return ids.New("claim") }

// Config describes one lease. Every field is required.
type Config struct {
	TTL time.Duration
	// Renew makes one renew call.
	Renew func(ctx context.Context) error
	// Now is the wall clock.
	Now    func() time.Time
	Logger *slog.Logger
}

// Tenure keeps one lease alive.
type Tenure struct {
	cfg  Config
	held context.Context
	end  context.CancelCauseFunc
	done chan struct{}

	mu sync.Mutex
	// renewedAt is when the last call that renewed the lease was sent. The gateway
	// counts from later than that, so the lease lasts at least TTL from here.
	renewedAt instant
}

// Keep renews a lease every fifth of its TTL, until Stop is called, the lease is
// lost or ctx ends. To go on renewing during a shutdown, pass a ctx that
// outlives it.
//
// A lease call that is repeated renews nothing, so until the first renewal or
// grant the lease may have less time left than Live assumes. Call Confirm
// before a write that no permit covers.
func Keep(ctx context.Context, cfg Config) *Tenure {
	t := &Tenure{cfg: cfg, done: make(chan struct{})}
	t.held, t.end = context.WithCancelCause(ctx)
	t.renewedAt = t.instant()
	go t.renewLoop()
	return t
}

// Context ends with the cause ErrLost when the lease is lost or Stop is called.
func (t *Tenure) Context() context.Context { return t.held }

// Stop ends the renewals and waits for the last one.
func (t *Tenure) Stop() {
	t.end(ErrLost)
	<-t.done
}

// Live returns an error that wraps ErrLost unless the lease is live by both clocks.
func (t *Tenure) Live() error {
	if t.held.Err() != nil {
		return ErrLost
	}
	if age := t.age(t.renewed()); age >= t.cfg.TTL {
		return fmt.Errorf("%w: it was last renewed %s ago", ErrLost, age.Round(time.Millisecond))
	}
	return nil
}

// Confirm renews the lease now, and tries until that works, the gateway refuses,
// or the lease or ctx ends.
func (t *Tenure) Confirm(ctx context.Context) error {
	return t.retry(ctx, t.cfg.Renew)
}

func (t *Tenure) renewLoop() {
	defer close(t.done)
	interval := t.cfg.TTL / 5
	timer := time.NewTimer(interval)
	defer timer.Stop()
	for {
		select {
		case <-t.held.Done():
			return
		case <-timer.C:
		}
		timer.Reset(interval)
		err := t.call(t.held, t.cfg.Renew)
		if err == nil || t.held.Err() != nil {
			continue
		}
		t.cfg.Logger.Warn("lease not renewed", "error", err)
		if left := t.cfg.TTL - t.age(t.renewed()); left <= 0 {
			t.end(ErrLost)
		} else if left < interval {
			timer.Reset(left)
		}
	}
}

// call makes one call that renews the lease if it succeeds.
func (t *Tenure) call(ctx context.Context, renew func(context.Context) error) error {
	sent := t.instant()
	left := t.cfg.TTL - time.Since(t.renewed().mono)
	if left <= 0 {
		t.end(ErrLost)
		return ErrLost
	}
	// A call that hangs must leave time for another.
	ctx, cancel := context.WithTimeout(ctx, min(t.cfg.TTL/2, left))
	defer cancel()
	defer context.AfterFunc(t.held, cancel)()

	err := renew(ctx)
	switch code := coded.Of(err); {
	case err == nil:
		t.mu.Lock()
		if !sent.mono.Before(t.renewedAt.mono) {
			t.renewedAt = sent
		}
		t.mu.Unlock()
	case code == coded.LeaseInvalid, code == coded.TaskNotFound:
		t.end(ErrLost)
	}
	return err
}

// retry repeats call while its error is temporary.
func (t *Tenure) retry(ctx context.Context, renew func(context.Context) error) error {
	for backoff := (wait.Backoff{First: 100 * time.Millisecond, Max: min(t.cfg.TTL/5, 2*time.Second)}); ; {
		if t.held.Err() != nil {
			return ErrLost
		}
		err := t.call(ctx, renew)
		if !coded.Transient(err) {
			return err
		}
		if stop := backoff.Sleep(ctx, err); stop != nil {
			return errors.Join(stop, err)
		}
	}
}

func (t *Tenure) renewed() instant {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.renewedAt
}

// instant is one moment on two clocks. The monotonic one stands still while a
// machine sleeps and the wall clock can be set back, so neither is enough alone.
type instant struct{ wall, mono time.Time }

func (t *Tenure) instant() instant { return instant{t.cfg.Now().Round(0), time.Now()} }

// age is the time since then, by the clock that has run further.
func (t *Tenure) age(then instant) time.Duration {
	now := t.instant()
	return max(now.wall.Sub(then.wall), now.mono.Sub(then.mono))
}
