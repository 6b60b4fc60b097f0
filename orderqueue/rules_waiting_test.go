package orderqueue_test

import (
	"sync/atomic"
	"testing"
	"time"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // see scenario_test.go
)

func held(r *Request) { r.Hold = &Hold{RequestedBy: "Requester One", Reason: "large"} }

func ofKind(kind string) func(*Request) { return func(r *Request) { r.Kind = kind } }

func (s *scene) startingIn(d time.Duration) func(*Request) {
	return func(r *Request) { r.NotBefore = s.now.Add(d) }
}

func (s *scene) approve(id, actor string, revision int64) error {
	_, err := s.q.Approve(s.Context(), Approval{TaskID: id, Actor: actor, Revision: revision})
	return err
}

func TestAScheduledTaskHoldsUpNoOtherAndTakesItsPlaceWhenDue(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("later", s.startingIn(time.Second))
	s.submit("b")
	s.submit("c")
	s.is("later", StatusScheduled)
	s.report(s.lease("w1", "b"), gaveUp())
	s.pass(time.Second)
	s.lease("w1", "later")
	s.logged("later", EventSubmitted, EventScheduled, EventDue, EventLeased)
}

func TestAWaitingLeaseGetsAScheduledTaskOnTimeWithNoSweep(t *testing.T) {
	inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
		const after = 41*time.Second + 300*time.Millisecond
		start := time.Now()
		s.submit("a", func(r *Request) { r.NotBefore = start.Add(after) })
		s.poll(LeaseRequest{WorkerID: "w1", Wait: time.Minute}, "a")
		equal(s, "the wait", time.Since(start), after)
	})
}

func TestAHeldTaskRunsOnlyAfterASecondPersonApproves(t *testing.T) {
	s := newScene(t, Config{})
	revision := s.submit("a", held, s.startingIn(time.Hour)).Revision
	s.lease("w1", "")
	s.refused(s.approve("a", " requester  ONE", 0), ErrNotAllowed)
	s.refused(s.approve("a", " ", 0), ErrInvalid)
	s.refused(s.approve("a", "checker", revision+1), ErrNotAllowed)
	s.is("a", StatusHeld)

	s.ok(s.approve("a", "checker", revision))
	s.ok(s.approve("a", "checker", revision))
	s.refused(s.approve("a", "another", 0), ErrNotAllowed)
	equal(s, "the approver", s.is("a", StatusScheduled).ApprovedBy, "checker")
	s.pass(time.Hour)
	s.lease("w1", "a")
	s.logged("a", EventSubmitted, EventHeld, EventApproved, EventDue, EventLeased)
}

func TestHeldAndScheduledTasksAreListedCancelledExpiredAndPutInDoubt(t *testing.T) {
	for _, status := range []Status{StatusHeld, StatusScheduled} {
		s := newScene(t, Config{})
		waits := map[Status]func(*Request){StatusHeld: held, StatusScheduled: s.startingIn(time.Hour)}[status]
		s.submit("cancelled", waits)
		s.submit("expired", waits, s.expiringIn(2*time.Hour))
		s.submit("doubted", waits)
		page, err := s.q.List(s.Context(), Filter{Statuses: []Status{status}})
		s.ok(err)
		equal(s, "the number listed", page.Total, 3)

		s.ok(s.cancel("cancelled"))
		s.is("cancelled", StatusCancelled)
		s.report(Claim{TaskID: "doubted", WorkerID: "w1", ClaimID: "lost"}, Report{State: StateInCart, MayHaveSubmitted: true})
		s.is("doubted", StatusNeedsHuman)
		s.pass(2 * time.Hour)
		s.ok(s.q.Sweep(s.Context()))
		equal(s, "the last event", s.events("expired")[2].Type, EventExpired)
	}
}

func TestNoDecisionGetsATaskPastItsHoldOrItsTime(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("unapproved", held)
	s.submit("early", s.startingIn(time.Hour))
	s.submit("approved", held, onAccount("x"))
	s.submit("redirected", held, onAccount("x"))
	s.ok(s.approve("approved", "checker", 0))
	s.ok(s.approve("redirected", "checker", 0))
	s.ok(s.q.MarkRestored(s.Context()))
	for id, want := range map[string]Status{"unapproved": StatusHeld, "early": StatusScheduled, "approved": StatusQueued} {
		s.ok(s.decide(id, DecisionNotOrdered, byForce))
		s.is(id, want)
	}
	s.ok(s.decide("redirected", DecisionNotOrdered, byForce, func(r *Resolution) { r.Account = "y" }))
	s.is("redirected", StatusHeld)
}

func TestTheTimeTheHoldAndTheKindArePartOfASubmitsContent(t *testing.T) {
	s := newScene(t, Config{OrderTTL: time.Minute})
	s.submit("plain")
	for id, edit := range map[string]func(*Request){"time": s.startingIn(time.Hour), "hold": held, "kind": ofKind("payout")} {
		s.submit(id, edit)
		equal(s, "whether a repeat made a task", s.submit(id, edit).Created, false)
		req := request("plain")
		edit(&req)
		_, err := s.q.Submit(s.Context(), req)
		s.refused(err, ErrConflict)
	}
	equal(s, "the default expiry", s.get("time").ExpiresAt, s.now.Add(time.Hour+time.Minute))

	for _, edit := range []func(*Request){
		ofKind("two words"), func(r *Request) { r.Hold = &Hold{} }, func(r *Request) { r.NotBefore, r.ExpiresAt = s.now, s.now },
	} {
		req := request("bad")
		edit(&req)
		_, err := s.q.Submit(s.Context(), req)
		s.refused(err, ErrInvalid)
	}
}

func TestOnlyAWorkerThatNamesTheKindCanRunIt(t *testing.T) {
	s := newScene(t, Config{Scope: ScopeSite})
	s.submit("a", ofKind("payout"))
	s.submit("b", onSite("other"))
	s.leaseWithoutClaim("old", "b")
	c := s.lease("w1", "a")
	for kind, want := range map[string]error{"": ErrPermitRefused, "refund": ErrPermitRefused, "payout": nil} {
		_, err := s.q.Permit(s.Context(), PermitRequest{Claim: c, RequestID: "r1", Kind: kind})
		s.refused(err, want)
	}
}

func TestAWorkerThatSignsOffRaisesNoAlertUntilItIsBack(t *testing.T) {
	s := newScene(t, Config{})
	s.leaseFor("x", "w1", "")
	s.ok(s.q.SignOff(s.Context(), "w1"))
	s.ok(s.q.SignOff(s.Context(), "unknown"))
	s.pass(time.Hour)
	s.alerted("w1")
	workers, err := s.q.Workers(s.Context())
	s.ok(err)
	equal(s, "whether it is the one worker, signed off", len(workers) == 1 && workers[0].SignedOff && workers[0].NotReady == "", true)

	s.leaseFor("y", "w1", "")
	s.pass(time.Hour)
	s.alerted("w1", AlertWorkerOffline)
}

func TestATaskThatAWrongClockMadeDueWaitsAgainWhenTheClockIsPutRight(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a", s.startingIn(time.Hour))
	s.pass(2 * time.Hour)
	s.ok(s.q.Sweep(s.Context()))
	s.is("a", StatusQueued)
	s.pass(-2 * time.Hour)
	s.lease("w1", "")
	s.is("a", StatusScheduled)
	s.pass(time.Hour)
	s.lease("w1", "a")
}
