package orderqueue_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // see scenario_test.go
	"github.com/orderonce/orderonce/orderqueue/worktest"
)

func TestAHandlerThatGivesUpWithNilBeforeOnceHasNotSucceeded(t *testing.T) {
	for after, want := range map[time.Duration]Status{time.Second: StatusNeedsHuman, time.Hour: StatusFailed} {
		inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
			s.submit("a")
			stop := s.work(s.q, WorkConfig{}, func(ctx context.Context, _ *Job) error { <-ctx.Done(); return nil })
			time.Sleep(after)
			s.ok(stop())
			s.is("a", want)
		})
	}
}

func TestTheStepHasTheDeadlineThatOnceWasGivenAndNotThatOfTheShutdown(t *testing.T) {
	for given, want := range map[time.Duration]time.Duration{5 * time.Second: 5 * time.Second, time.Hour: 10 * time.Minute} {
		inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
			s.submit("a")
			start := time.Now()
			ctx, cancel := context.WithTimeout(s.Context(), time.Second)
			defer cancel()
			s.ok(Work(ctx, s.q, WorkConfig{WorkerID: "w1"}, func(ctx context.Context, j *Job) error {
				ctx, cancel := context.WithTimeout(ctx, given)
				defer cancel()
				return j.Once(ctx, func(ctx context.Context) (Result, error) { <-ctx.Done(); return Result{}, ctx.Err() })
			}))
			equal(s, "the step's time", time.Since(start), want)
		})
	}
}

func TestWhatGoesWrongAfterOnceIsLoggedAndKept(t *testing.T) {
	for words, after := range map[string]func(context.Context, *Job) error{
		"the receipt was not sent": func(context.Context, *Job) error { return errors.New("the receipt was not sent") },
		"panic: bug":               func(context.Context, *Job) error { panic("bug") },
		"Once was called again":    func(ctx context.Context, j *Job) error { _ = new(bank).handle(ctx, j); return nil },
	} {
		inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
			var log logBook
			s.submit("a")
			s.ok(s.work(s.q, WorkConfig{Logger: log.logger()}, func(ctx context.Context, j *Job) error {
				_ = new(bank).handle(ctx, j)
				return after(ctx, j)
			})())
			s.says(s.is("a", StatusSucceeded).Detail, words)
			equal(s, "the lines in the log", log.count(words), 1)
			s.alerted("a", map[string][]AlertKind{"Once was called again": {AlertStepSkipped}}[words]...)
		})
	}
}

func TestARefusalWithAReferenceFailsAndKeepsItInTheDetail(t *testing.T) {
	task := worktest.Run(t, worktest.Scenario{Handle: stepGiving(Result{Ref: "D-7", Amount: Yen(5)}, ErrNoEffect)})
	if task.Status != StatusFailed || task.OrderKnown() || !task.Payable.IsZero() || !strings.Contains(task.Detail, "D-7") {
		t.Errorf("got %s with %+v", task.Status, task.Facts)
	}
}

func TestNoValueOfAHandlersOrOfTheConfigurationUpsetsOtherJobs(t *testing.T) {
	var nilPointer *fs.PathError
	huge := strings.Repeat("\xff長\x00", 1<<20)
	failing := func(err error) func(context.Context, *Job) error {
		return func(context.Context, *Job) error { return err }
	}
	cases := map[string]struct {
		handle func(context.Context, *Job) error
		want   Status
	}{
		"nil-before":  {failing(nilPointer), StatusFailed},
		"nil-wrapped": {failing(fmt.Errorf("%w", nilPointer)), StatusFailed},
		"nil-inside":  {stepGiving(Result{}, nilPointer), StatusNeedsHuman},
		"nil-after":   {func(ctx context.Context, j *Job) error { _ = stepGiving(Result{}, io.EOF)(ctx, j); return nilPointer }, StatusNeedsHuman},
		"nil-step":    {func(ctx context.Context, j *Job) error { return j.Once(ctx, nil) }, StatusFailed},
		"nil-panic":   {func(context.Context, *Job) error { panic(nilPointer) }, StatusFailed},
		"text":        {failing(errors.New(huge)), StatusFailed},
		"code":        {failing(WithErrorCode(io.EOF, -1)), StatusFailed},
		"wait":        {failing(Retry(io.EOF, math.MaxInt64)), StatusScheduled},
		"result":      {stepGiving(Result{Ref: huge, Data: []byte(huge), Amount: Money{Minor: -1, Currency: huge}}, nil), StatusSucceeded},
		"meddling": {func(ctx context.Context, j *Job) error {
			j.Task = Task{Mode: ModeDryRun, Kind: "other", Attempts: math.MaxInt}
			return stepGiving(Result{}, io.EOF)(ctx, j)
		}, StatusNeedsHuman},
	}
	inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
		for id := range cases {
			s.submit(id)
		}
		cfg := WorkConfig{
			Concurrency: math.MaxInt, Timeout: math.MaxInt64, Drain: math.MaxInt64, MaxAttempts: math.MaxInt,
			Trace: func(context.Context, *Job) (context.Context, func(Ending)) { return nil, nil },
		}
		s.ok(s.work(s.q, cfg, func(ctx context.Context, j *Job) error { return cases[j.ID].handle(ctx, j) })())
		for id, c := range cases {
			s.is(id, c.want)
		}
	})
}

func TestSlotsAreAddedUpToTheConcurrency(t *testing.T) {
	inBubble(t, Config{Scope: ScopeAccount}, func(s *scene, _ *atomic.Int64) {
		var running atomic.Int64
		for i := range 160 {
			s.submit(fmt.Sprint("t", i), onAccount(fmt.Sprint(i)))
		}
		stop := s.work(s.q, WorkConfig{Account: AnyAccount, Concurrency: 150}, func(ctx context.Context, _ *Job) error {
			running.Add(1)
			<-ctx.Done()
			return nil
		})
		equal(s, "the jobs at once", running.Load(), 150)
		s.ok(stop())
	})
}

func TestAStepThatIgnoresItsContextKeepsItsLaneAndNoOther(t *testing.T) {
	inBubble(t, Config{Scope: ScopeAccount}, func(s *scene, _ *atomic.Int64) {
		var b bank
		s.submit("deaf", onAccount("x"))
		s.submit("behind", onAccount("x"))
		stop := s.work(s.q, WorkConfig{Account: AnyAccount, Concurrency: 3}, func(ctx context.Context, j *Job) error {
			return j.Once(ctx, func(ctx context.Context) (Result, error) {
				if j.ID == "deaf" {
					time.Sleep(time.Hour)
				}
				return b.pay(ctx)
			})
		})
		time.Sleep(58 * time.Minute)
		s.submit("elsewhere", onAccount("y"))
		time.Sleep(time.Minute)
		s.alerted("deaf", AlertTaskStale)
		equal(s, "the number of payments", b.payments.Load(), 1)
		time.Sleep(2 * time.Minute)
		s.ok(stop())
		for id, ref := range map[string]string{"elsewhere": "P-1", "deaf": "P-2", "behind": "P-3"} {
			equal(s, "the payment of "+id, s.is(id, StatusSucceeded).SiteOrderID, ref)
		}
	})
}

func TestAHandlerThatHangsOutsideItsStepGivesUpItsLaneWithItsLease(t *testing.T) {
	for hangs, payments := range map[string]int64{"before": 1, "after": 2} {
		t.Run(hangs, func(t *testing.T) {
			inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
				var b bank
				s.submit(hangs)
				s.submit("behind")
				stop := s.work(s.q, WorkConfig{Concurrency: 2}, func(ctx context.Context, j *Job) error {
					if j.ID == "before" {
						time.Sleep(day)
					}
					err := j.Once(ctx, b.pay)
					if j.ID == "after" {
						time.Sleep(day)
					}
					return err
				})
				time.Sleep(time.Hour)
				behind := s.get("behind")
				s.ok(stop())
				equal(s, "the status of the task behind it", behind.Status, StatusSucceeded)
				equal(s, "the number of payments", b.payments.Load(), payments)
			})
		})
	}
}

func TestOnceOnAJobBuiltByHandPointsToTheTestKit(t *testing.T) {
	var b bank
	if err := b.handle(t.Context(), &Job{}); err == nil || !strings.Contains(err.Error(), "worktest") || b.payments.Load() != 0 {
		t.Errorf("got %v, and %d payments", err, b.payments.Load())
	}
}
