package wait_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/orderonce/orderonce/internal/wait"
)

func TestABackoffDoublesUpToItsLimit(t *testing.T) {
	b := wait.Backoff{First: time.Second, Max: 5 * time.Second}
	got := []time.Duration{b.Next(), b.Next(), b.Next(), b.Next()}
	b.Ease()
	got = append(got, b.Next())
	b.Reset()
	got = append(got, b.Next(), b.After(3), b.After(math.MaxInt))
	want := []time.Duration{1, 2, 4, 5, 5, 1, 4, 5}
	for i := range want {
		want[i] *= time.Second
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestASignalOrAContextEndsAWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, signal := time.Now(), wait.NewSignal()
		signal.Send()
		signal.Send()
		if err := errors.Join(signal.Sleep(t.Context(), time.Hour), signal.Sleep(t.Context(), time.Minute)); err != nil {
			t.Fatal(err)
		}
		if slept := time.Since(start); slept != time.Minute {
			t.Errorf("slept for %s, want only the second sleep", slept)
		}

		lock := wait.NewLock()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if !lock.TryLock() || lock.TryLock() || !errors.Is(lock.Lock(ctx), context.DeadlineExceeded) {
			t.Error("a lock was taken twice")
		}
		lock.Unlock()
		if lock.Lock(ctx) == nil || wait.Sleep(ctx, time.Hour) == nil {
			t.Error("a context that has ended took the lock, or slept")
		}
	})
}
