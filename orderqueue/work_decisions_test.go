package orderqueue_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // see scenario_test.go
)

func TestAReopenDoesNotTakeBackWhatTheStepItselfReports(t *testing.T) {
	for name, c := range map[string]struct {
		before, after []Decision // the step's report
		want          Status
	}{
		"before the reopen": {nil, []Decision{DecisionReopen}, StatusNeedsHuman},
		"after the reopen":  {[]Decision{DecisionReopen}, nil, StatusSucceeded},
		"after a release":   {[]Decision{DecisionReopen, DecisionNotOrdered}, nil, StatusNeedsHuman},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
				var b bank
				paid := Money{Minor: 1250, Currency: "USD"}
				s.submit("a")
				stop := s.work(s.q, WorkConfig{}, func(ctx context.Context, j *Job) error {
					return j.Once(ctx, func(ctx context.Context) (Result, error) {
						result, err := b.pay(ctx)
						result.Amount = paid
						time.Sleep(time.Hour)
						return result, err
					})
				})
				time.Sleep(30 * time.Minute)
				s.ok(s.decide("a", DecisionOrdered, func(r *Resolution) { r.SiteOrderID, r.Payable = "P-1", Yen(5) }))
				for _, decision := range c.before {
					s.ok(s.decide("a", decision, byForce))
				}
				time.Sleep(time.Hour)
				s.ok(stop())
				for _, decision := range c.after {
					s.ok(s.decide("a", decision))
				}
				equal(s, "the number of payments", b.payments.Load(), 1)
				task := s.is("a", c.want)
				equal(s, "the reference", task.SiteOrderID, "P-1")
				equal(s, "the amount", task.Payable, paid)
			})
		})
	}
}

func TestVerifysLateFindingUndoesAnAbandonWhateverItsRef(t *testing.T) {
	for name, ref := range map[string]string{"without": "", "with": "P-1"} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
				s.submit("a")
				slow := func(context.Context, *Job) (Result, error) { time.Sleep(time.Hour); return Result{Ref: ref}, nil }
				stop := s.work(s.q, WorkConfig{Verify: slow}, stepGiving(Result{Ref: ref}, io.EOF))
				time.Sleep(30 * time.Minute)
				s.ok(s.decide("a", DecisionAbandon, byForce))
				time.Sleep(time.Hour)
				s.ok(stop())
				s.is("a", StatusNeedsHuman)
				s.alerted("a", AlertLateOrder, AlertNeedsHuman)
			})
		})
	}
}

func TestASecondLookKeepsTheSuspectOfTheFirst(t *testing.T) {
	inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
		var looks atomic.Int64
		s.submit("a")
		unsure := func(context.Context, *Job) (Result, error) {
			return Result{Ref: fmt.Sprint("P-", looks.Add(1))}, io.EOF
		}
		stop := s.work(s.q, WorkConfig{Verify: unsure}, stepGiving(Result{}, io.EOF))
		time.Sleep(time.Hour)
		s.ok(stop())
		equal(s, "the list of suspects", strings.Join(s.is("a", StatusNeedsHuman).SuspectOrders, " "), "P-1 P-2")
	})
}
