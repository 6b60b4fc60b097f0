package orderqueue_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // see scenario_test.go
)

// offers checks the task's choices. A "!" marks one that needs force.
func (s *scene) offers(id, want string) {
	s.Helper()
	var got []string
	for _, c := range s.get(id).Choices {
		got = append(got, string(c.Decision)+map[bool]string{true: "!"}[c.NeedsForce])
	}
	equal(s, "the choices", fmt.Sprint(got), "["+want+"]")
}

func TestRetryRequeuesWithANewRoundLimitAccountAndExpiry(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a", onAccount("x"))
	s.report(s.leaseFor("x", "w1", "a"), stuck(ReasonOverLimit))
	s.offers("a", "retry not_ordered ordered abandon")
	s.ok(s.decide("a", DecisionRetry, func(r *Resolution) {
		r.ApprovedTotalYen, r.Account, r.ExpiresAt = new(int64(40000)), "y", s.now.Add(time.Hour)
	}))
	equal(s, "the old error", s.is("a", StatusQueued).ErrorCode, 0)
	s.alerted("a")
	s.leaseFor("x", "w1", "")
	s.ok(s.askPermit(s.leaseFor("y", "w2", "a"), "r1"))
	task := s.get("a")
	equal(s, "round and releases", [2]int{task.Round, task.Releases}, [2]int{1, 0})
	equal(s, "the approved total", *task.ApprovedTotalYen, 40000)
	equal(s, "the expiry", task.ExpiresAt, s.now.Add(time.Hour))
}

func TestARetriedTaskGivesBackAnAccountThatItTookUnlessItWasReleased(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a")
	s.report(s.leaseFor("x", "w1", "a"), stuck(ReasonDailyLimit))
	s.ok(s.decide("a", DecisionRetry))
	s.ok(s.askPermit(s.leaseFor("y", "w2", "a"), "r1"))
	s.pass(leaseTTL)
	s.ok(s.decide("a", DecisionNotOrdered, byForce))
	s.leaseFor("x", "w1", "")
	s.leaseFor("y", "w2", "a")
}

func TestRetryIsRefusedOnceAnythingMayHaveBeenBought(t *testing.T) {
	s := newScene(t, Config{})
	s.report(s.pressed("a"), noOrder())
	s.pass(settleTime)
	s.refused(s.decide("a", DecisionRetry, byForce), ErrNotAllowed)

	s.submit("b")
	s.report(s.lease("w1", "b"), Report{State: StateOrdered, Terminal: true})
	s.offers("b", "ordered abandon")
	s.refused(s.decide("b", DecisionRetry, byForce), ErrNotAllowed)
	s.refused(s.decide("b", DecisionNotOrdered, byForce), ErrNotAllowed)
}

func TestAnOrderThatWasCancelledIsStillKnown(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a")
	c := s.lease("w1", "a")
	s.report(c, at(StateOrdered))
	s.report(c, Report{State: StateCancelled, Terminal: true})
	s.is("a", StatusFailed)
	s.offers("a", "ordered abandon")
	s.refused(s.cancel("a"), ErrNotAllowed)
}

func TestRetryOfAnExpiredTaskNeedsANewExpiry(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a", s.expiringIn(-time.Second))
	s.refused(s.decide("a", DecisionRetry), ErrNotAllowed)
	s.ok(s.decide("a", DecisionRetry, func(r *Resolution) { r.ExpiresAt = s.now.Add(time.Hour) }))
	s.lease("w1", "a")
}

func TestAReleaseAllowsExactlyOneMorePermitAndIsRecorded(t *testing.T) {
	s := newScene(t, Config{})
	s.report(s.pressed("a"), stuck(ReasonOutcomeUnknown))
	s.pass(settleTime)
	s.ok(s.decide("a", DecisionNotOrdered))
	task := s.is("a", StatusQueued)
	equal(s, "round and releases", [2]int{task.Round, task.Releases}, [2]int{1, 1})
	c := s.lease("w1", "a")
	s.ok(s.askPermit(c, "r2"))
	s.refused(s.askPermit(c, "r1"), ErrPermitRefused)
	for _, e := range s.events("a") {
		if e.Type == EventResolved {
			equal(s, "who and why", e.Data.Resolution.Actor+" "+e.Data.Resolution.Note, "ops checked")
			return
		}
	}
	t.Fatal("no event records the decision")
}

func TestACancelledStateFromARoundWithoutAnOrderDoesNotMaskTheNext(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a")
	s.report(s.lease("w1", "a"), Report{State: StateCancelled, Terminal: true})
	s.ok(s.decide("a", DecisionRetry))
	s.report(s.lease("w1", "a"), bought("N-1"))
	equal(s, "the known state", s.get("a").KnownState, StatePaid)
}

func TestOrderedMakesTheTaskSucceededWithItsOrder(t *testing.T) {
	s := newScene(t, Config{})
	withOrder := func(r *Resolution) { r.SiteOrderID, r.PayableYen = "N-1", new(int64(1200)) }
	s.report(s.pressed("a"), stuck(ReasonOutcomeUnknown))
	s.ok(s.decide("a", DecisionOrdered, withOrder))
	task := s.is("a", StatusSucceeded)
	equal(s, "the order", fmt.Sprint(task.SiteOrderID, " ", *task.PayableYen, " ", task.KnownState), "N-1 1200 ordered")
	s.logged("a", EventSubmitted, EventLeased, EventPermitted, EventNeedsHuman, EventResolved, EventSucceeded)

	s.report(s.pressed("b"), stuck(ReasonOutcomeUnknown))
	s.refused(s.decide("b", DecisionOrdered, withOrder), ErrNotAllowed)
	s.ok(s.decide("b", DecisionOrdered, withOrder, byForce))
}

func TestAReleaseOrAnAbandonNeedsForceUntilEveryHolderHasSettled(t *testing.T) {
	for _, decision := range []Decision{DecisionNotOrdered, DecisionAbandon} {
		s := newScene(t, Config{})
		first := s.pressed("a")
		s.pass(time.Hour)
		s.refused(s.decide("a", decision), ErrNotAllowed) // the holder is only silent

		s.report(s.reclaim("w2", "a"), stuck(ReasonOutcomeUnknown))
		s.pass(time.Hour)
		s.refused(s.decide("a", decision), ErrNotAllowed) // it was not w2 that pressed

		s.report(first, stuck(ReasonChallenge))
		s.pass(time.Hour)
		s.refused(s.decide("a", decision), ErrNotAllowed) // a person may yet finish the challenge

		s.report(first, stuck(ReasonOutcomeUnknown))
		equal(s, "the settle time's end", s.get("a").Choices[0].SettlesAt, s.now.Add(settleTime))
		s.pass(settleTime - time.Second)
		s.offers("a", "not_ordered! ordered abandon!")
		s.refused(s.decide("a", decision), ErrNotAllowed) // the site's list may lag

		s.pass(time.Second)
		s.offers("a", "not_ordered ordered abandon")
		s.ok(s.decide("a", decision))
		s.is("a", map[Decision]Status{DecisionNotOrdered: StatusQueued, DecisionAbandon: StatusFailed}[decision])
	}
}

func TestARepeatedClickCannotHitALaterAttempt(t *testing.T) {
	s := newScene(t, Config{})
	s.pressed("a")
	s.pass(leaseTTL)
	sawFirstLease := func(r *Resolution) { r.LeaseCount = 1 }
	s.ok(s.decide("a", DecisionNotOrdered, byForce, sawFirstLease))
	s.refused(s.decide("a", DecisionNotOrdered, byForce, sawFirstLease), ErrNotAllowed)
	s.ok(s.askPermit(s.lease("w1", "a"), "r2"))
	s.pass(leaseTTL)
	s.refused(s.decide("a", DecisionNotOrdered, byForce, sawFirstLease), ErrNotAllowed)
}

func TestOnlyATaskThatNobodyIsOnCanBeResolved(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a")
	s.refused(s.decide("a", DecisionAbandon, byForce), ErrNotAllowed)
	c := s.lease("w1", "a")
	s.refused(s.decide("a", DecisionAbandon, byForce), ErrNotAllowed)
	s.report(c, bought("N-1"))
	s.refused(s.decide("a", DecisionAbandon, byForce), ErrNotAllowed)
	s.offers("a", "")

	s.submit("b")
	s.ok(s.cancel("b"))
	s.refused(s.decide("b", DecisionRetry, byForce), ErrNotAllowed)
}

func TestADecisionNeedsItsAuthorItsReasonAndFieldsThatFit(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a")
	s.report(s.lease("w1", "a"), gaveUp())
	s.refused(s.decide("a", "redo"), ErrInvalid)
	s.refused(s.decide("a", DecisionRetry, func(r *Resolution) { r.Actor = " " }), ErrInvalid)
	s.refused(s.decide("a", DecisionRetry, func(r *Resolution) { r.Note = "" }), ErrInvalid)
	s.refused(s.decide("a", DecisionRetry, func(r *Resolution) { r.SiteOrderID = "N-1" }), ErrInvalid)
	s.refused(s.decide("a", DecisionAbandon, func(r *Resolution) { r.Account = "x" }), ErrInvalid)
}

func TestCancelEndsATaskThatIsQueuedStaleOrInNeedOfAPerson(t *testing.T) {
	s := newScene(t, Config{})
	for _, id := range []string{"stale", "stuck", "queued"} {
		s.submit(id)
	}
	s.lease("w1", "stale")
	s.pass(leaseTTL)
	s.report(s.lease("w1", "stuck"), stuck(ReasonOverLimit))
	for _, id := range []string{"stale", "stuck", "queued"} {
		equal(s, id+" is cancellable", s.get(id).Cancellable, true)
		s.ok(s.cancel(id))
		s.ok(s.cancel(id))
		s.is(id, StatusCancelled)
		s.alerted(id)
	}
	s.logged("queued", EventSubmitted, EventCancelled)
}

func TestCancelLeavesAFailedOrExpiredTaskAsItIs(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("failed")
	s.report(s.lease("w1", "failed"), gaveUp())
	s.submit("expired", s.expiringIn(-time.Second))
	for _, status := range []Status{StatusFailed, StatusExpired} {
		s.ok(s.cancel(string(status)))
		s.is(string(status), status)
	}
}

func TestAnActiveTaskIsCancelledWhenItsLeaseEnds(t *testing.T) {
	for name, end := range map[string]func(*scene, Claim){
		"by a report":        func(s *scene, c Claim) { s.report(c, Report{Outcome: StatusNeedsHuman, NoOrder: true}) },
		"by an idle success": func(s *scene, c Claim) { s.report(c, Report{Outcome: StatusSucceeded, NoOrder: true}) },
		"by silence":         func(s *scene, _ Claim) { s.pass(leaseTTL) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, Config{})
			s.submit("a")
			c := s.lease("w1", "a")
			s.ok(s.cancel("a"))
			renewal, err := s.q.Renew(t.Context(), c)
			s.ok(err)
			equal(s, "the renewal tells of it", renewal.CancelRequested, true)
			end(s, c)
			s.logged("a", EventSubmitted, EventLeased, EventCancelRequested, EventCancelled)
		})
	}
}

func TestCancelIsRefusedWhenSomethingMayHaveBeenBought(t *testing.T) {
	s := newScene(t, Config{})
	c := s.pressed("a")
	s.refused(s.cancel("a"), ErrNotAllowed)
	s.report(c, stuck(ReasonOutcomeUnknown))
	s.refused(s.cancel("a"), ErrNotAllowed)
	s.submit("b")
	s.report(s.lease("w1", "b"), at(StateOrdered))
	s.refused(s.cancel("b"), ErrNotAllowed)
	s.refused(s.cancel("c"), ErrTaskNotFound)
}

func TestARestorePausesAndPutsEveryUnfinishedTaskInDoubt(t *testing.T) {
	s := newScene(t, Config{})
	s.report(s.pressed("succeeded"), bought("N-1"))
	s.report(s.pressed("settled"), noOrder())
	s.pass(settleTime)
	active := s.pressed("active")
	s.submit("queued")
	s.submit("expired", s.expiringIn(-time.Second))
	s.submit("cancelled")
	s.ok(s.cancel("cancelled"))

	s.ok(s.q.MarkRestored(t.Context()))

	s.is("succeeded", StatusSucceeded)
	s.is("cancelled", StatusCancelled)
	s.refused(s.askPermit(active, "r1"), ErrLeaseLost)
	s.report(active, noOrder())
	s.pass(settleTime)
	for _, id := range []string{"settled", "active", "queued", "expired"} {
		equal(s, id+" may have been submitted", s.is(id, StatusNeedsHuman).MayHaveSubmitted, true)
		s.offers(id, "not_ordered! ordered abandon!")
		s.alerted(id, AlertNeedsHuman)
	}
	s.report(Claim{TaskID: "settled", WorkerID: "w1", ClaimID: "after-the-backup"}, bought("N-2"))
	equal(s, "the order of an unknown claim", s.get("settled").SiteOrderID, "N-2")

	s.ok(s.decide("queued", DecisionNotOrdered, byForce))
	s.lease("w1", "")
	s.ok(s.q.Resume(t.Context(), ""))
	s.ok(s.askPermit(s.lease("w1", "queued"), "r2"))
}
