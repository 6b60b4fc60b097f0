package orderqueue_test

import (
	"context"
	"io"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // see scenario_test.go
)

// forgetful is a gateway whose database loses the record of the first permit.
type forgetful struct {
	Source
	permits *atomic.Int64
}

func (f forgetful) Permit(ctx context.Context, req PermitRequest) (Grant, error) {
	if f.permits.Add(1) == 1 {
		return Grant{}, nil
	}
	return f.Source.Permit(ctx, req)
}

func TestAStepInDoubtRaisesTheFlagAtAGatewayThatHasLostItsPermit(t *testing.T) {
	absent := func(context.Context, *Job) (Result, error) { return Result{}, ErrNoEffect }
	for name, cfg := range map[string]WorkConfig{"alone": {}, "with Verify": {Verify: absent}, "with ReleaseAbsent": {Verify: absent, ReleaseAbsent: true}} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
				var permits atomic.Int64
				s.submit("a")
				stop := s.work(forgetful{s.q, &permits}, cfg, stepGiving(Result{}, io.EOF))
				time.Sleep(time.Hour)
				s.ok(stop())
				equal(s, "the permits", permits.Load(), 1)
				equal(s, "the flag", s.is("a", StatusNeedsHuman).MayHaveSubmitted, true)
			})
		})
	}
}

// stepEnds returns the final report of a worker whose step ends in this way.
func stepEnds(t *testing.T, result Result, err error) (last Report) {
	inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
		s.submit("a")
		s.ok(s.work(s.q, WorkConfig{}, stepGiving(result, err))())
		for _, e := range s.events("a") {
			if e.Data.Report != nil {
				last = *e.Data.Report
			}
		}
	})
	return last
}

func TestAStepWhosePermitNoLongerCountsRaisesAnAlertBesideASecondPermit(t *testing.T) {
	firsts := map[string]func(*scene) Claim{
		"the lease was lost": func(s *scene) Claim {
			s.submit("a")
			return Claim{TaskID: "a", WorkerID: "w1", ClaimID: "lost"}
		},
		"the permit was lost": func(s *scene) Claim {
			s.submit("a")
			defer s.pass(leaseTTL)
			return s.lease("w1", "a")
		},
		"the policy released it": func(s *scene) Claim {
			c := s.pressed("a")
			s.pass(leaseTTL)
			s.lookTwice("a", looked(LookAbsent))
			return c
		},
	}
	// The second lease's Verify may find the first one's payment, so both can name the same.
	found := stepEnds(t, Result{Ref: "P-1"}, nil)
	for ending, says := range map[string]Report{
		"paid": found, "paid without a Ref": stepEnds(t, Result{}, nil), "in doubt": stepEnds(t, Result{}, io.EOF),
	} {
		for cause, first := range firsts {
			t.Run(ending+", and "+cause, func(t *testing.T) {
				for _, firstSpeaksFirst := range []bool{true, false} {
					s := newScene(t, Config{})
					old, next := first(s), s.verifier("a")
					s.ok(s.askPermit(next, "r2"))
					if firstSpeaksFirst {
						s.report(old, says)
					}
					s.report(next, found)
					s.report(old, says)
					s.is("a", StatusSucceeded)
					s.alerted("a", AlertDuplicateOrder)
				}
			})
		}
	}
}

func TestAPersonsReleaseCoversAStepInDoubtButNotOneThatWorked(t *testing.T) {
	for err, want := range map[error][]AlertKind{io.EOF: nil, nil: {AlertDuplicateOrder}} {
		s := newScene(t, Config{})
		old, next := s.released("a")
		s.ok(s.askPermit(next, "r2"))
		s.report(next, bought("P-1"))
		s.report(old, stepEnds(t, Result{Ref: map[error]string{nil: "P-1"}[err]}, err))
		s.alerted("a", want...)
	}
}

func TestAResentDoubtDoesNotUndoThePolicysRelease(t *testing.T) {
	s, doubt := newScene(t, Config{}), stepEnds(t, Result{}, io.EOF)
	doubt.Look = LookAbsent
	first := s.pressed("a")
	s.report(first, doubt)
	s.pass(settleTime)
	s.report(s.verifier("a"), looked(LookAbsent))
	s.report(first, doubt)
	s.is("a", StatusQueued)
}
