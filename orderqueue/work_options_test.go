package orderqueue_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // see scenario_test.go
	"github.com/orderonce/orderonce/orderqueue/worktest"
)

// logBook is a log that a test can search.
type logBook struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logBook) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBook) logger() *slog.Logger { return slog.New(slog.NewTextHandler(l, nil)) }

func (l *logBook) count(words string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Count(l.text.String(), words)
}

func (s *scene) says(text, words string) {
	s.Helper()
	if !strings.Contains(text, words) {
		s.Fatalf("%q lacks %q", text, words)
	}
}

func stepGiving(result Result, err error) func(context.Context, *Job) error {
	return func(ctx context.Context, j *Job) error {
		return j.Once(ctx, func(context.Context) (Result, error) { return result, err })
	}
}

func TestDrainFinishesTheJobsInHandTakesNoMoreAndSignsOff(t *testing.T) {
	inBubble(t, Config{Scope: ScopeAccount}, func(s *scene, _ *atomic.Int64) {
		var b bank
		s.submit("quick", onAccount("x"))
		s.submit("slow", onAccount("y"))
		s.submit("next", onAccount("x"))
		cfg := WorkConfig{Account: AnyAccount, Concurrency: 3, Drain: time.Minute, Recover: true}
		stop := s.work(s.q, cfg, func(ctx context.Context, j *Job) error {
			select {
			case <-time.After(map[string]time.Duration{"quick": 59 * time.Second, "slow": 61 * time.Second}[j.ID]):
				return b.handle(ctx, j)
			case <-ctx.Done():
				return nil
			}
		})
		s.ok(stop())
		s.is("quick", StatusSucceeded)
		s.logged("slow", EventSubmitted, EventLeased, EventRequeued)
		equal(s, "the attempts that the shutdown spent", s.get("slow").Attempts, 0)
		s.logged("next", EventSubmitted)
		time.Sleep(time.Hour)
		s.alerted("w1")
	})
}

// cutOff loses the answer of a lease call to the shutdown.
type cutOff struct{ Source }

func (c cutOff) Lease(ctx context.Context, req LeaseRequest) (*Lease, error) {
	lease, err := c.Source.Lease(ctx, req)
	if req.Wait > 0 {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return lease, err
}

func TestDrainDoesNotStrandALeaseWhoseAnswerWasOnItsWay(t *testing.T) {
	inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
		s.submit("a")
		s.ok(s.work(cutOff{s.q}, WorkConfig{Drain: time.Minute}, new(bank).handle)())
		s.is("a", StatusSucceeded)
	})
}

func TestWithRecoverAJobThatGotNoPermitForAPassingCauseGoesBack(t *testing.T) {
	inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
		var b bank
		s.submit("a")
		outage := time.Now().Add(30 * time.Second)
		stop := s.work(lossy{s.q, func(call string) error {
			if call == "permit" && time.Now().Before(outage) {
				return io.ErrUnexpectedEOF // granted, and the answer lost
			}
			return nil
		}}, WorkConfig{Recover: true}, b.handle)
		time.Sleep(time.Minute)
		s.ok(stop())
		equal(s, "the attempts spent", s.is("a", StatusSucceeded).Attempts, 1)
		equal(s, "the number of payments", b.payments.Load(), 1)
	})
}

func TestRetryRunsAStepAgainOnlyIfItSurelyHadNoEffect(t *testing.T) {
	again := func(err error) error { return Retry(err, time.Hour) }
	for name, c := range map[string]struct {
		handle func(context.Context, *Job) error
		want   Status
		runs   int
	}{
		"before Once":       {func(context.Context, *Job) error { return again(nil) }, StatusFailed, 3},
		"inside, no effect": {stepGiving(Result{Ref: "R-1"}, again(ErrNoEffect)), StatusFailed, 3},
		"inside, in doubt":  {stepGiving(Result{}, again(io.EOF)), StatusNeedsHuman, 1},
		"around no effect":  {func(ctx context.Context, j *Job) error { return again(stepGiving(Result{}, ErrNoEffect)(ctx, j)) }, StatusFailed, 3},
		"around a doubt": {func(ctx context.Context, j *Job) error {
			_ = stepGiving(Result{}, io.EOF)(ctx, j)
			return again(ErrNoEffect)
		}, StatusNeedsHuman, 1},
		"after a step worked": {func(ctx context.Context, j *Job) error {
			_ = stepGiving(Result{}, nil)(ctx, j)
			return again(ErrNoEffect)
		}, StatusSucceeded, 1},
	} {
		task := worktest.Run(t, worktest.Scenario{Worker: WorkConfig{MaxAttempts: 3}, Handle: c.handle})
		if task.Status != c.want || task.LeaseCount != c.runs {
			t.Errorf("%s: got %s after %d runs, want %s after %d", name, task.Status, task.LeaseCount, c.want, c.runs)
		}
	}
}

func TestVerifyIsAskedAtOnceAndAfterTheSettleTime(t *testing.T) {
	type answer struct {
		ref string
		err error
	}
	found, absent, unsure := answer{"P-1", nil}, answer{"", ErrNoEffect}, answer{"", io.EOF}
	for name, c := range map[string]struct {
		stepRef string
		answers []answer
		want    Status
	}{
		"found at once":            {"", []answer{found}, StatusSucceeded},
		"found late":               {"", []answer{absent, found}, StatusSucceeded},
		"never sure":               {"", []answer{absent, unsure}, StatusNeedsHuman},
		"absent":                   {"", []answer{unsure, absent}, StatusFailed},
		"absent, but it had a Ref": {"P-1", []answer{absent, absent}, StatusNeedsHuman},
		"seen once, then absent":   {"", []answer{{"P-1", io.EOF}, absent}, StatusNeedsHuman},
	} {
		var asked []time.Duration
		task := worktest.Run(t, worktest.Scenario{Handle: stepGiving(Result{Ref: c.stepRef}, io.EOF), Worker: WorkConfig{
			ReleaseAbsent: true, MaxAttempts: 1,
			Verify: func(ctx context.Context, j *Job) (Result, error) {
				if j.Once(ctx, new(bank).pay) == nil {
					t.Errorf("%s: Verify could call Once", name)
				}
				a := c.answers[len(asked)]
				asked = append(asked, time.Since(j.CreatedAt))
				return Result{Ref: a.ref}, a.err
			},
		}})
		if want := []time.Duration{0, settleTime}[:len(c.answers)]; task.Status != c.want || fmt.Sprint(asked) != fmt.Sprint(want) {
			t.Errorf("%s: got %s after looks at %v, want %s after %v", name, task.Status, asked, c.want, want)
		}
	}
}

func TestWithoutReleaseAbsentTwoLooksThatFindNothingCallAPerson(t *testing.T) {
	absent := func(context.Context, *Job) (Result, error) { return Result{}, ErrNoEffect }
	task := worktest.Run(t, worktest.Scenario{Handle: stepGiving(Result{}, io.EOF), Worker: WorkConfig{Verify: absent}})
	if task.Status != StatusNeedsHuman || task.Releases != 0 || !strings.Contains(task.Detail, "EOF") {
		t.Errorf("got %s after %d releases: %s", task.Status, task.Releases, task.Detail)
	}
}

func TestWaitGoesOnUntilTheSecondLookAndAShutdownSpoilsNoLook(t *testing.T) {
	inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
		s.submit("a")
		looks := 0
		cfg := WorkConfig{Verify: func(ctx context.Context, _ *Job) (Result, error) {
			looks++
			if looks == 2 {
				<-ctx.Done()
			}
			return Result{}, map[int]error{1: ErrNoEffect, 2: ctx.Err()}[looks]
		}}
		stop := s.work(s.q, cfg, stepGiving(Result{}, io.EOF))
		time.Sleep(settleTime + time.Second)
		s.ok(stop())

		stop = s.work(s.q, cfg, stepGiving(Result{}, io.EOF))
		task, err := s.q.Wait(s.Context(), "a")
		s.ok(errors.Join(err, stop()))
		equal(s, "the status", task.Status, StatusSucceeded)
		equal(s, "the looks", looks, 3)
	})
}

type refund struct{ Cents int64 }

const refunds Kind[refund] = "refund"

func TestEachKindGoesToItsHandlerAndAnUnknownOneIsGivenBack(t *testing.T) {
	inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
		_, err := refunds.Submit(s.Context(), s.q, request("typed"), refund{Cents: 1 << 60})
		s.ok(err)
		s.submit("garbled", ofKind("refund"), func(r *Request) { r.Intent = []byte(`{"Cents": "many"}`) })
		s.submit("unknown", ofKind("invoice"))
		s.submit("plain")
		handlers := []Handler{refunds.Handle(func(ctx context.Context, j *Job, r refund) error {
			return stepGiving(Result{Amount: Money{Minor: r.Cents, Currency: "EUR"}}, nil)(ctx, j)
		})}
		s.ok(s.work(s.q, WorkConfig{Handlers: handlers}, stepGiving(Result{}, WithErrorCode(ErrNoEffect, 42)))())
		equal(s, "the amount", s.is("typed", StatusSucceeded).Payable, Money{Minor: 1 << 60, Currency: "EUR"})
		equal(s, "the code", s.is("garbled", StatusFailed).ErrorCode, ReasonInvalidIntent)
		equal(s, "the handler's own code", s.is("plain", StatusFailed).ErrorCode, 42)
		s.says(s.is("unknown", StatusScheduled).Detail, `no handler for the kind "invoice"`)

		for _, bad := range []WorkConfig{{}, {Handlers: append(handlers, handlers...)}, {Handlers: []Handler{{}}}, {Handlers: handlers, ReleaseAbsent: true}} {
			bad.WorkerID = "w1"
			s.says(fmt.Sprint(Work(s.Context(), s.q, bad, nil)), "WorkConfig")
		}
	})
}

func TestAWorkerDoesNotVerifyAKindThatItDoesNotKnow(t *testing.T) {
	inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
		s.submit("a", ofKind("invoice"))
		_, err := s.q.Permit(s.Context(), PermitRequest{Claim: s.lease("w2", "a"), RequestID: "r1", Kind: "invoice"})
		s.ok(err)
		absent := func(context.Context, *Job) (Result, error) { return Result{}, ErrNoEffect }
		stop := s.work(s.q, WorkConfig{Recover: true, Verify: absent, ReleaseAbsent: true}, new(bank).handle)
		time.Sleep(leaseTTL + time.Minute)
		s.is("a", StatusStale)
		time.Sleep(time.Hour)
		s.ok(stop())
		equal(s, "the releases", s.is("a", StatusNeedsHuman).Releases, 0)
	})
}

func TestTraceSeesEachJobFromItsStartToTheGatewaysAnswer(t *testing.T) {
	type spanKey struct{}
	var ends []string
	cfg := WorkConfig{Trace: func(ctx context.Context, j *Job) (context.Context, func(Ending)) {
		return context.WithValue(ctx, spanKey{}, j.LeaseCount), func(e Ending) {
			ends = append(ends, fmt.Sprint(e.Status, " ", e.Err))
			panic("a bug in the hook")
		}
	}}
	worktest.Run(t, worktest.Scenario{Worker: cfg, Handle: func(ctx context.Context, j *Job) error {
		if ctx.Value(spanKey{}) == 1 {
			return Retry(io.EOF, time.Minute)
		}
		return new(bank).handle(ctx, j)
	}})
	if got, want := fmt.Sprint(ends), "[scheduled EOF succeeded <nil>]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheTwoSurprisingDefaultsSaySoWhenTheyBite(t *testing.T) {
	inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
		var log logBook
		s.submit("first")
		s.submit("second")
		s.submit("named", onAccount("payee"))
		stop := s.work(s.q, WorkConfig{Concurrency: 4, Logger: log.logger()}, func(context.Context, *Job) error {
			time.Sleep(time.Second)
			return nil
		})
		s.says(s.get("second").WaitingFor.Message, "scope is global")
		time.Sleep(time.Hour)
		synctest.Wait()
		s.says(s.get("named").WaitingFor.Message, "worker w1 declares none")
		s.says(s.alerts("queue")[0].Message, "worker w1 declares none")
		s.ok(stop())
		equal(s, "the warnings of the scope", log.count("Config.Scope"), 1)
		equal(s, "the warnings of the account", log.count("WorkConfig.Account"), 1)
	})
}
