package periodic_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/orderonce/orderonce/internal/periodic"
)

func runner(t *testing.T, cfg periodic.Config, jobs ...periodic.Job) *periodic.Runner {
	t.Helper()
	r, err := periodic.New(cfg, jobs...)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// start runs r until the returned function is called, which waits for it.
func start(t *testing.T, r *periodic.Runner) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- r.Run(ctx) }()
	return func() {
		cancel()
		if err := <-done; err != nil {
			t.Errorf("Run: %v", err)
		}
	}
}

func counting(name string, every, takes time.Duration, runs *atomic.Int32) periodic.Job {
	return periodic.Job{Name: name, Every: every, Run: func(context.Context) error {
		runs.Add(1)
		time.Sleep(takes)
		return nil
	}}
}

func wantRuns(t *testing.T, runs *atomic.Int32, want int32) {
	t.Helper()
	if got := runs.Load(); got != want {
		t.Errorf("%d runs, want %d", got, want)
	}
}

func TestEachJobRunsAtStartAndThenAtItsOwnInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var quick, slow atomic.Int32
		defer start(t, runner(t, periodic.Config{},
			counting("slow", time.Hour, 2*time.Hour, &slow), counting("quick", time.Minute, 0, &quick)))()
		time.Sleep(4*time.Hour + time.Second)
		wantRuns(t, &quick, 241)
		wantRuns(t, &slow, 2)
	})
}

func TestNudgesDuringARunLeadToOneMoreAndNeverOverlapIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs atomic.Int32
		r := runner(t, periodic.Config{}, counting("job", time.Hour, time.Minute, &runs))
		defer start(t, r)()
		synctest.Wait()
		r.Nudge("job")
		r.Nudge("job")
		r.Nudge("turned-off")
		go func() { _ = r.RunDue(t.Context()) }()
		time.Sleep(59 * time.Second)
		wantRuns(t, &runs, 1)
		time.Sleep(10 * time.Minute)
		wantRuns(t, &runs, 2)
	})
}

func TestAPanicIsTheLastErrorAndTheJobRunsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, runs := time.Now(), 0
		r := runner(t, periodic.Config{}, periodic.Job{Name: "job", Every: time.Minute, Run: func(context.Context) error {
			if runs++; runs == 1 {
				panic("boom")
			}
			return nil
		}})
		defer start(t, r)()
		time.Sleep(90 * time.Second)
		got := r.Status()[0]
		if got.LastError != "panic: boom" || !got.LastErrorAt.Equal(began) || !got.LastSuccessAt.Equal(began.Add(time.Minute)) {
			t.Errorf("status = %+v", got)
		}
	})
}

func TestShutdownWaitsForARunAndOneCutShortStaysDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ended, saved atomic.Bool
		cfg := periodic.Config{Save: func(context.Context, periodic.Status) error { saved.Store(true); return nil }}
		stop := start(t, runner(t, cfg, periodic.Job{Name: "job", Every: time.Hour, Run: func(ctx context.Context) error {
			<-ctx.Done()
			time.Sleep(time.Minute)
			ended.Store(true)
			return ctx.Err()
		}}))
		synctest.Wait()
		stop()
		if !ended.Load() || saved.Load() {
			t.Errorf("ended = %t, saved = %t; want true, false", ended.Load(), saved.Load())
		}
	})
}

func TestARestartKeepsTheScheduleUnlessTheClockWasSetBack(t *testing.T) {
	var saved periodic.Status
	var runs atomic.Int32
	now := time.Date(2026, 8, 1, 0, 0, 0, 0, time.UTC)
	cfg := periodic.Config{
		Now:  func() time.Time { return now },
		Load: func(context.Context, string) (periodic.Status, error) { return saved, nil },
		Save: func(_ context.Context, s periodic.Status) error { saved = s; return nil },
	}
	for _, step := range []struct {
		move time.Duration
		runs int32
	}{{0, 1}, {59 * time.Minute, 1}, {time.Minute, 2}, {-24 * time.Hour, 3}, {0, 3}} {
		now = now.Add(step.move)
		if err := runner(t, cfg, counting("job", time.Hour, 0, &runs)).RunDue(t.Context()); err != nil {
			t.Fatal(err)
		}
		wantRuns(t, &runs, step.runs)
	}
}

func TestRunDueNamesTheJobThatFailedAndRunsTheRest(t *testing.T) {
	var runs atomic.Int32
	broken := errors.New("disk full")
	cfg := periodic.Config{
		Load: func(context.Context, string) (periodic.Status, error) { return periodic.Status{}, broken },
		Save: func(context.Context, periodic.Status) error { return broken },
	}
	err := runner(t, cfg,
		periodic.Job{Name: "first", Every: time.Hour, Run: func(context.Context) error { return broken }},
		counting("second", time.Hour, 0, &runs)).RunDue(t.Context())
	if !errors.Is(err, broken) || err.Error() != "first: disk full" {
		t.Errorf("RunDue: %v", err)
	}
	wantRuns(t, &runs, 1)
}

func TestNewNamesWhatIsWrongWithAJob(t *testing.T) {
	good := counting("job", time.Hour, 0, new(atomic.Int32))
	for want, jobs := range map[string][]periodic.Job{
		"no Name":  {{Every: time.Hour, Run: good.Run}},
		"two jobs": {good, good},
		"Every":    {{Name: "job", Run: good.Run}},
		"no Run":   {{Name: "job", Every: time.Hour}},
	} {
		if _, err := periodic.New(periodic.Config{}, jobs...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("New: %v, want %q", err, want)
		}
	}
}
