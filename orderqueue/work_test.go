package orderqueue_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // see scenario_test.go
)

// bank counts the payments that were really made.
type bank struct{ payments atomic.Int64 }

func (b *bank) pay(context.Context) (Result, error) {
	return Result{Ref: fmt.Sprint("P-", b.payments.Add(1)), Data: json.RawMessage(`{"fee":0}`)}, nil
}

func (b *bank) handle(ctx context.Context, job *Job) error { return job.Once(ctx, b.pay) }

// work starts a worker, and returns a function that shuts it down.
func (s *scene) work(source Source, cfg WorkConfig, handle func(context.Context, *Job) error) (stop func() error) {
	ctx, cancel := context.WithCancel(s.Context())
	done := make(chan error, 1)
	cfg.WorkerID = "w1"
	go func() { done <- Work(ctx, source, cfg, handle) }()
	synctest.Wait()
	return func() error { cancel(); return <-done }
}

func TestHowAJobEnds(t *testing.T) {
	failing := func(b *bank, err error) func(context.Context) (Result, error) {
		return func(context.Context) (Result, error) { b.payments.Add(1); return Result{}, err }
	}
	for name, c := range map[string]struct {
		handle   func(context.Context, *Job, *bank) error
		want     Status
		payments int64
	}{
		"paid":                 {func(ctx context.Context, j *Job, b *bank) error { return j.Once(ctx, b.pay) }, StatusSucceeded, 1},
		"nothing to do":        {func(context.Context, *Job, *bank) error { return nil }, StatusSucceeded, 0},
		"an error before Once": {func(context.Context, *Job, *bank) error { return io.EOF }, StatusFailed, 0},
		"a panic before Once":  {func(context.Context, *Job, *bank) error { panic("bug") }, StatusFailed, 0},
		"an error in Once": {func(ctx context.Context, j *Job, b *bank) error {
			return j.Once(ctx, failing(b, io.EOF))
		}, StatusNeedsHuman, 1},
		"an error in Once that is swallowed": {func(ctx context.Context, j *Job, b *bank) error {
			_ = j.Once(ctx, failing(b, io.EOF))
			return nil
		}, StatusNeedsHuman, 1},
		"a panic in Once": {func(ctx context.Context, j *Job, b *bank) error {
			return j.Once(ctx, func(context.Context) (Result, error) { b.payments.Add(1); panic("bug") })
		}, StatusNeedsHuman, 1},
		"a clear refusal in Once": {func(ctx context.Context, j *Job, b *bank) error {
			return j.Once(ctx, failing(b, fmt.Errorf("declined: %w", ErrNoEffect)))
		}, StatusFailed, 1},
		"Once called twice": {func(ctx context.Context, j *Job, b *bank) error {
			return errors.Join(j.Once(ctx, b.pay), j.Once(ctx, b.pay))
		}, StatusSucceeded, 1},
		"Once called within Once": {func(ctx context.Context, j *Job, b *bank) error {
			return j.Once(ctx, func(ctx context.Context) (Result, error) { return Result{}, j.Once(ctx, b.pay) })
		}, StatusNeedsHuman, 0},
		"a result that is not JSON": {func(ctx context.Context, j *Job, b *bank) error {
			return j.Once(ctx, func(context.Context) (Result, error) { b.payments.Add(1); return Result{Data: []byte("{")}, nil })
		}, StatusSucceeded, 1},
		"slower than a lease": {func(ctx context.Context, j *Job, b *bank) error {
			time.Sleep(9 * time.Minute)
			return j.Once(ctx, b.pay)
		}, StatusSucceeded, 1},
		"hung in Once": {func(ctx context.Context, j *Job, _ *bank) error {
			return j.Once(ctx, func(ctx context.Context) (Result, error) { <-ctx.Done(); return Result{}, ctx.Err() })
		}, StatusNeedsHuman, 0},
		"hung, and deaf to its context": {func(ctx context.Context, j *Job, b *bank) error {
			time.Sleep(30 * time.Minute)
			return j.Once(ctx, b.pay)
		}, StatusNeedsHuman, 0},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
				var b bank
				s.submit("a")
				stop := s.work(s.q, WorkConfig{}, func(ctx context.Context, j *Job) error { return c.handle(ctx, j, &b) })
				time.Sleep(time.Hour)
				s.ok(stop())
				s.is("a", c.want)
				equal(s, "the number of payments", b.payments.Load(), c.payments)
			})
		})
	}
}

func TestOnceDoesNothingForADryRunACancelledTaskOrOneThatMayHaveRun(t *testing.T) {
	inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
		s.pressed("reclaimed")
		time.Sleep(leaseTTL)
		_, err := s.q.Reclaim(s.Context(), Claim{TaskID: "reclaimed", WorkerID: "w1"})
		s.ok(err)
		s.submit("dry", asDryRun)
		s.submit("cancelled")
		var b bank
		s.ok(s.work(s.q, WorkConfig{}, func(ctx context.Context, j *Job) error {
			if j.ID == "cancelled" {
				_ = s.cancel(j.ID)
			}
			return b.handle(ctx, j)
		})())
		equal(s, "the number of payments", b.payments.Load(), 0)
		s.is("reclaimed", StatusNeedsHuman)
		s.is("cancelled", StatusCancelled)
		s.logged("dry", EventSubmitted, EventLeased, EventRehearsed)
	})
}

// lossy runs a hook after each call has had its effect. An error replaces the answer.
type lossy struct {
	Source
	after func(call string) error
}

func (l lossy) Lease(ctx context.Context, req LeaseRequest) (*Lease, error) {
	lease, err := l.Source.Lease(ctx, req)
	if lease != nil {
		if err := l.after("lease"); err != nil {
			return nil, err
		}
	}
	return lease, err
}

func (l lossy) Permit(ctx context.Context, req PermitRequest) (Grant, error) {
	grant, err := l.Source.Permit(ctx, req)
	return grant, errors.Join(err, l.after("permit"))
}

func (l lossy) Report(ctx context.Context, r Report) (Ack, error) {
	ack, err := l.Source.Report(ctx, r)
	return ack, errors.Join(err, l.after("report"))
}

func TestLostAnswersAreAskedForAgainAndThePaymentIsMadeOnce(t *testing.T) {
	inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
		var b bank
		lost := make(map[string]int)
		s.submit("a")
		stop := s.work(lossy{s.q, func(call string) error {
			if lost[call]++; lost[call] <= 3 {
				return io.ErrUnexpectedEOF
			}
			return nil
		}}, WorkConfig{}, b.handle)
		time.Sleep(time.Minute)
		s.ok(stop())
		task := s.is("a", StatusSucceeded)
		equal(s, "the result", task.SiteOrderID+string(task.Result), `P-1{"fee":0}`)
		equal(s, "the number of payments", b.payments.Load(), 1)
		s.logged("a", EventSubmitted, EventLeased, EventPermitted, EventSucceeded)
	})
}

func TestAGrantThatHasGrownOldIsNotUsed(t *testing.T) {
	for name, c := range map[string]struct {
		ttl, delay, jump time.Duration
	}{
		"its answer took 15 minutes":           {ttl: time.Hour, delay: 15 * time.Minute},
		"the machine slept":                    {ttl: time.Hour, jump: 20 * time.Minute},
		"it was late, and the clock went back": {ttl: time.Hour, delay: time.Minute, jump: -time.Hour},
		"a short lease ended":                  {ttl: 10 * time.Second, jump: 11 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, Config{LeaseTTL: c.ttl}, func(s *scene, _ *atomic.Int64) {
				var (
					b    bank
					skew atomic.Int64
				)
				s.submit("a")
				stop := s.work(lossy{s.q, func(call string) error {
					if call == "permit" {
						time.Sleep(c.delay)
						skew.Store(int64(c.jump))
					}
					return nil
				}}, WorkConfig{Now: func() time.Time { return time.Now().Add(time.Duration(skew.Load())) }}, b.handle)
				time.Sleep(time.Hour)
				s.ok(stop())
				equal(s, "the number of payments", b.payments.Load(), 0)
				s.is("a", StatusNeedsHuman)
			})
		})
	}
}

func TestAShutdownStopsBeforeOnceAndFinishesWithinIt(t *testing.T) {
	inBubble(t, Config{Scope: ScopeAccount}, func(s *scene, _ *atomic.Int64) {
		var b bank
		s.submit("before", onAccount("x"))
		s.submit("within", onAccount("y"))
		stop := s.work(s.q, WorkConfig{Account: AnyAccount, Concurrency: 2}, func(ctx context.Context, j *Job) error {
			if j.ID == "before" {
				<-ctx.Done()
			}
			return j.Once(ctx, func(ctx context.Context) (Result, error) {
				time.Sleep(leaseTTL + time.Minute) // renewals go on while it drains
				if ctx.Err() != nil {
					return Result{}, ctx.Err()
				}
				return b.pay(ctx)
			})
		})
		s.ok(stop())
		equal(s, "the number of payments", b.payments.Load(), 1)
		s.logged("within", EventSubmitted, EventLeased, EventPermitted, EventSucceeded)
		s.ok(s.decide("before", DecisionRetry))
	})
}

func TestWorkReturnsWhatItCannotGetPast(t *testing.T) {
	inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
		var b bank
		s.refused(Work(s.Context(), s.q, WorkConfig{}, b.handle), ErrInvalid)

		s.submit("a")
		err := s.work(lossy{s.q, func(call string) error { return map[string]error{"report": io.EOF}[call] }}, WorkConfig{}, b.handle)()
		if err == nil || !strings.Contains(err.Error(), "task a ended as succeeded (P-1)") {
			t.Fatalf("got %v, want the outcome that was not delivered", err)
		}
	})
}

func TestAHandlerThatEndsItsGoroutineLetsGoOfItsLease(t *testing.T) {
	inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
		s.submit("a")
		stop := s.work(s.q, WorkConfig{}, func(context.Context, *Job) error { runtime.Goexit(); return nil })
		time.Sleep(time.Hour)
		s.ok(s.q.Sweep(s.Context()))
		s.is("a", StatusStale)
		if err := stop(); err == nil || !strings.Contains(err.Error(), "ended its goroutine") {
			t.Errorf("got %v, want the cause", err)
		}
	})
}
