package orderqueue_test

import (
	"testing"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // see scenario_test.go
)

// released has a person release a task whose silent holder got the permit, and
// returns that holder's claim and the next one's.
func (s *scene) released(id string) (old, next Claim) {
	s.Helper()
	old = s.pressed(id)
	s.pass(leaseTTL)
	s.ok(s.decide(id, DecisionNotOrdered, byForce))
	return old, s.lease("w2", id)
}

func TestAnEarlierHoldersOrderReopensATaskThatALaterOneFailed(t *testing.T) {
	s := newScene(t, Config{})
	old, next := s.released("a")
	equal(s, "the status", s.report(next, noOrder()).Status, StatusFailed)
	equal(s, "the answer", s.report(old, bought("N-1")), Ack{Status: StatusNeedsHuman, Late: true})
	s.alerted("a", AlertLateOrder, AlertNeedsHuman)
}

func TestAHolderCancelsAnotherHoldersOrderOnlyByItsNumber(t *testing.T) {
	for number, want := range map[string]Status{"": StatusNeedsHuman, "N-1": StatusFailed} {
		s := newScene(t, Config{})
		old, next := s.released("a")
		s.report(old, order(StateOrdered, "N-1"))
		s.report(next, Report{State: StateCancelled, Terminal: true, Facts: Facts{SiteOrderID: number}})
		s.is("a", want)
	}
}

func TestTwoHoldersThatEachHadTheirEffectRaiseAnAlertEvenWithoutNumbers(t *testing.T) {
	done := func(number string) Report { return Report{Outcome: StatusSucceeded, Facts: Facts{SiteOrderID: number}} }
	for _, numbers := range [][2]string{{"", ""}, {"P-1", ""}, {"", "P-2"}, {"P-1", "P-2"}, {"P-1", "P-1"}} {
		for _, oldFirst := range []bool{true, false} {
			s := newScene(t, Config{})
			first, second := s.released("a")
			s.ok(s.askPermit(second, "r2"))
			if !oldFirst {
				first, second = second, first
			}
			s.report(first, done(numbers[0]))
			s.alerted("a")
			s.report(second, done(numbers[1]))
			s.is("a", StatusSucceeded)
			if numbers == [2]string{"P-1", "P-1"} {
				s.alerted("a")
			} else {
				s.alerted("a", AlertDuplicateOrder)
			}
		}
	}
}

func TestAnOrderThatTurnsUpAfterARehearsalCallsAPerson(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a", asDryRun)
	c := s.lease("w1", "a")
	s.report(c, Report{Outcome: StatusSucceeded})
	s.report(c, at(StateOrdered))
	s.is("a", StatusNeedsHuman)
	s.alerted("a", AlertLateOrder, AlertNeedsHuman)

	s.ok(s.decide("a", DecisionOrdered))
	s.report(c, order(StateShipped, "N-1"))
	s.is("a", StatusSucceeded)
}

func TestARefusedReportWithoutNewsChangesNothing(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a")
	past := s.leaseWithoutClaim("w1", "a")
	s.pass(leaseTTL)
	s.report(s.reclaim("w2", "a"), order(StateAwaitingPayment, "N-1"))
	_, err := s.q.Raise(t.Context(), Notice{Kind: AlertPaymentDue, Subject: "a"})
	s.ok(err)
	s.pass(leaseTTL) // so that the same call saves the task, to make it stale

	_, err = s.tryReport(past, order(StateCancelled, "N-1"))
	s.refused(err, ErrLeaseLost)
	equal(s, "the known state", s.get("a").KnownState, StateAwaitingPayment)
	s.alerted("a", AlertPaymentDue, AlertTaskStale)
}

func TestARefusedReportIsNotTakenForAResendOnceItsSenderMayReport(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a", onAccount("x"))
	s.leaseFor("x", "w1", "a")
	s.pass(leaseTTL)
	s.reclaim("w2", "a")
	past := Claim{TaskID: "a", WorkerID: "w1"}
	_, err := s.tryReport(past, bought("N-1"))
	s.refused(err, ErrLeaseLost)

	s.pass(leaseTTL)
	equal(s, "the answer", s.report(past, bought("N-1")), Ack{Status: StatusSucceeded, Late: true})
}

func TestAThirdEffectWithoutANumberCallsAPersonWhoHasAcknowledgedTheSecond(t *testing.T) {
	done := Report{Outcome: StatusSucceeded, StepTaken: true}
	s := newScene(t, Config{})
	first, second := s.released("a")
	s.ok(s.askPermit(second, "r2"))
	s.pass(leaseTTL)
	s.ok(s.decide("a", DecisionNotOrdered, byForce))
	third := s.lease("w3", "a")
	s.ok(s.askPermit(third, "r3"))
	s.report(third, done)

	for _, late := range []Claim{first, second} {
		s.report(late, done)
		s.alerted("a", AlertDuplicateOrder)
		open, err := s.q.Alerts(t.Context(), AlertFilter{Kind: AlertDuplicateOrder})
		s.ok(err)
		_, err = s.q.Acknowledge(t.Context(), open.Items[0].ID)
		s.ok(err)
		s.report(late, done)
		s.alerted("a")
	}
}

func TestThePaymentOfAFurtherOrderIsNoSuccessWhileTheTasksOwnIsUnpaid(t *testing.T) {
	for _, outcome := range []Status{"", StatusNeedsHuman} {
		s := newScene(t, Config{})
		claim := s.pressed("a")
		s.report(claim, Report{State: StateAwaitingPayment, Outcome: outcome, Facts: Facts{SiteOrderID: "N-1"}})
		s.report(claim, bought("N-2"))
		equal(s, "the task's order", s.is("a", StatusNeedsHuman).SiteOrderID, "N-1")

		s.report(claim, bought("N-1"))
		s.is("a", StatusSucceeded)
		s.alerted("a", AlertDuplicateOrder)
	}
}
