// Package wait has the ways to wait that a context can end: a sleep, a signal, a
// lock and a back-off.
package wait

import (
	"context"
	"time"
)

// Sleep waits for d. It returns ctx's error if ctx has ended by then.
func Sleep(ctx context.Context, d time.Duration) error { return Signal(nil).Sleep(ctx, d) }

// Signal wakes the one goroutine that waits on it, now or when it next waits.
type Signal chan struct{}

// NewSignal returns a signal that has not been sent.
func NewSignal() Signal { return make(Signal, 1) }

// Send never blocks. Several sends before a wait count as one.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait returns when the signal is sent or ctx ends.
func (s Signal) Wait(ctx context.Context) {
	select {
	case <-s:
	case <-ctx.Done():
	}
}

// Sleep is like the function [Sleep], but the signal ends it early.
func (s Signal) Sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-s:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Lock is a mutex that serves its waiters in order.
type Lock chan struct{}

// NewLock returns an unlocked lock.
func NewLock() Lock { return make(Lock, 1) }

// Lock takes the lock, or returns ctx's error.
func (l Lock) Lock(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// TryLock takes the lock if it is free.
func (l Lock) TryLock() bool {
	select {
	case l <- struct{}{}:
		return true
	default:
		return false
	}
}

// Unlock frees the lock. Any goroutine may call it.
func (l Lock) Unlock() { <-l }
