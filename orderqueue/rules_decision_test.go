package orderqueue_test

import (
	"testing"
	"time"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // see scenario_test.go
)

func atRevision(revision int64) func(*Resolution) {
	return func(r *Resolution) { r.Revision = revision }
}
func naming(number string) func(*Resolution) { return func(r *Resolution) { r.SiteOrderID = number } }

// doubted leaves task a waiting for a person, with its settle time over.
func (s *scene) doubted() Claim {
	s.Helper()
	c := s.pressed("a")
	s.report(c, stuck(ReasonOutcomeUnknown))
	s.pass(settleTime)
	return c
}

func TestADecisionOrACancelOnATaskThatHasMovedOnIsRefused(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a")
	c := s.lease("w1", "a")
	s.report(c, stuck(ReasonOverLimit))
	seen := s.get("a").Revision
	s.report(c, stuck(ReasonSignedOut))
	s.refused(s.decide("a", DecisionRetry, atRevision(seen), byForce), ErrNotAllowed)
	_, err := s.q.CancelWith(s.Context(), Cancellation{TaskID: "a", Revision: seen})
	s.refused(err, ErrNotAllowed)
	for range 2 { // the repeat is harmless
		_, err = s.q.CancelWith(s.Context(), Cancellation{TaskID: "a", Revision: seen + 1})
		s.ok(err)
	}
	s.is("a", StatusCancelled)
}

func TestARevisionFromBeforeARestoreCannotComeAgain(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a")
	s.ok(s.q.MarkRestored(s.Context()))
	for lost := range int64(100) {
		s.refused(s.decide("a", DecisionNotOrdered, byForce, atRevision(lost+1)), ErrNotAllowed)
	}
}

func TestAnOrderThatTurnedUpAfterADecisionIsAbandonedOnlyByWhoeverSawIt(t *testing.T) {
	for _, first := range []Decision{DecisionAbandon, DecisionNotOrdered} {
		for _, proof := range []func(*scene) func(*Resolution){
			func(*scene) func(*Resolution) { return naming("N-1") },
			func(*scene) func(*Resolution) { return byForce },
			func(s *scene) func(*Resolution) { return atRevision(s.get("a").Revision) },
		} {
			s := newScene(t, Config{})
			c := s.doubted()
			s.ok(s.decide("a", first))
			s.report(c, order(StatePaid, "N-1"))
			s.refused(s.decide("a", DecisionAbandon), ErrNotAllowed)
			s.refused(s.decide("a", DecisionAbandon, naming("N-2"), byForce), ErrNotAllowed)
			s.alerted("a", AlertLateOrder, AlertNeedsHuman)

			s.ok(s.decide("a", DecisionAbandon, proof(s)))
			s.report(c, bought("N-1"))
			s.is("a", StatusFailed)
		}
	}
}

func TestAnOrderThatWasAbandonedUnseenIsLateIfItStillStands(t *testing.T) {
	for state, want := range map[State]Status{StateAwaitingPayment: StatusNeedsHuman, StateCancelled: StatusFailed} {
		s := newScene(t, Config{})
		c := s.doubted()
		found := finally(StatusNeedsHuman, order(StateAwaitingPayment, "N-1"))
		s.report(c, found)
		s.ok(s.decide("a", DecisionAbandon))
		s.report(c, found) // a resend is no new look
		equal(s, "recheck_order", s.is("a", StatusFailed).RecheckOrder, true)

		s.report(c, order(state, "N-1"))
		equal(s, "recheck_order", s.is("a", want).RecheckOrder, false)
		if want == StatusNeedsHuman {
			s.alerted("a", AlertLateOrder, AlertNeedsHuman)
		}
	}
}

func TestReopenTakesBackTheNumberItsStatesAndItsAmount(t *testing.T) {
	s := newScene(t, Config{})
	c := s.doubted()
	s.refused(s.decide("a", DecisionReopen), ErrNotAllowed)
	s.ok(s.decide("a", DecisionOrdered, naming("N-1"), func(r *Resolution) { r.Payable = Money{Minor: 1250, Currency: "USD"} }))
	shipped := order(StateShipped, "N-1")
	shipped.Shipments = []Shipment{{TrackingNumber: "T-1"}}
	s.report(c, shipped)
	_, err := s.q.Raise(s.Context(), Notice{Kind: AlertOrderDrift, Subject: "a"})
	s.ok(err)

	s.ok(s.decide("a", DecisionReopen))
	s.report(c, shipped)
	s.report(c, bought("N-1"))
	task := s.is("a", StatusNeedsHuman)
	if task.OrderKnown() || !task.Payable.IsZero() || !task.OrderedAt.IsZero() || task.Shipments != nil || !task.MayHaveSubmitted || task.Reopens != 1 {
		t.Fatalf("the task is %+v", task)
	}
	s.alerted("a", AlertNeedsHuman)
	s.ok(s.decide("a", DecisionNotOrdered))
	s.report(c, shipped)
	s.ok(s.askPermit(s.lease("w1", "a"), "r2"))
}

func TestANumberThatWasTakenBackCountsInAReportFromAfterTheReopen(t *testing.T) {
	s := newScene(t, Config{})
	c := s.doubted()
	s.ok(s.decide("a", DecisionOrdered, naming("N-1")))
	s.ok(s.decide("a", DecisionReopen))
	found := bought("N-1")
	found.Reopens = 1
	s.report(c, found)
	equal(s, "the order", s.is("a", StatusSucceeded).SiteOrderID, "N-1")
	s.refused(s.decide("a", DecisionReopen), ErrNotAllowed)
}

func TestReopenNeverTakesBackAnOrderThatAWorkerReported(t *testing.T) {
	for name, c := range map[string]struct {
		before, after Report
		given, kept   string
	}{
		"before, with the same number": {before: order(StateAwaitingPayment, "N-1"), given: "N-1", kept: "N-1"},
		"before, with another number":  {before: order(StateAwaitingPayment, "N-1"), given: "N-2", kept: "N-1"},
		"before, with no number":       {before: at(StateOrdered), given: "N-2"},
		"after, with another number":   {after: bought("N-1"), given: "N-2", kept: "N-1"},
		"after a word with no number":  {after: bought("N-1"), kept: "N-1"},
		"after, with no number":        {after: Report{State: StateInCart, Outcome: StatusSucceeded}, given: "N-2"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, Config{})
			claim := s.doubted()
			if c.before.State != "" {
				s.report(claim, c.before)
			}
			s.ok(s.decide("a", DecisionOrdered, naming(c.given)))
			if c.after.State != "" {
				s.report(claim, c.after)
			}
			s.ok(s.decide("a", DecisionReopen))
			equal(s, "the order", s.is("a", StatusNeedsHuman).SiteOrderID, c.kept)
			s.alerted("a", AlertNeedsHuman)
			s.refused(s.decide("a", DecisionNotOrdered, byForce), ErrNotAllowed)
		})
	}
}

func TestAReopenedTaskMayHaveSubmittedEvenIfItNeverHadAPermit(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a")
	s.report(s.lease("w1", "a"), stuck(ReasonOverLimit))
	s.ok(s.decide("a", DecisionOrdered))
	s.ok(s.decide("a", DecisionReopen))
	s.refused(s.decide("a", DecisionRetry), ErrNotAllowed)
	s.ok(s.decide("a", DecisionNotOrdered))
}

func TestAWorkerIDServesOneAccountAtATime(t *testing.T) {
	s := newScene(t, Config{})
	register := func(account string) error {
		_, err := s.q.Register(s.Context(), Registration{WorkerID: "w1", Account: account})
		return err
	}
	s.submit("a")
	s.ok(s.askPermit(s.leaseFor("main", "w1", "a"), "r1"))
	s.pass(5 * time.Minute)
	s.refused(register("other"), ErrConflict)
	_, err := s.q.Lease(s.Context(), LeaseRequest{WorkerID: "w1", Account: "other"})
	s.refused(err, ErrConflict)

	s.pass(time.Second) // a refused call was no heartbeat
	s.ok(register("other"))
	adopted := bought("N-1")
	adopted.Account = "other"
	_, err = s.tryReport(Claim{TaskID: "a", WorkerID: "w1"}, adopted)
	s.refused(err, ErrLeaseLost)
	equal(s, "the order", s.is("a", StatusStale).SiteOrderID, "")

	for _, account := range []string{AnyAccount, "main", "", "other"} {
		s.ok(register(account))
	}
}

func TestALapsedReclaimShowsNoPermitByWhichAnOrderCouldBeAdopted(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a")
	s.lease("w1", "a")
	s.pass(leaseTTL)
	_, err := s.q.Reclaim(s.Context(), Claim{TaskID: "a", WorkerID: "w1"})
	s.ok(err)
	s.pass(leaseTTL)
	// The flag stays, since a worker without claims acts on the reclaim's answer alone.
	task := s.is("a", StatusStale)
	equal(s, "in doubt with no permit", task.MayHaveSubmitted && task.PermitGrantedAt.IsZero(), true)
}
