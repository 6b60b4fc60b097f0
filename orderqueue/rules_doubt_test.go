package orderqueue_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // see scenario_test.go
)

func suspecting(numbers ...string) Report {
	return Report{State: StateInCart, SuspectOrders: append([]string{}, numbers...)}
}
func wasAccepted() Report { return Report{State: StateInCart, Accepted: true} }
func mayHave() Report     { return Report{State: StateInCart, MayHaveSubmitted: true} }

func finally(outcome Status, r Report) Report {
	r.Outcome, r.NoOrder = outcome, outcome == StatusFailed
	return r
}

func eachDoubt(t *testing.T, test func(s *scene, doubt Report)) {
	for name, doubt := range map[string]Report{"suspects": suspecting("S-1"), "accepted": wasAccepted(), "flag": mayHave()} {
		t.Run(name, func(t *testing.T) { test(newScene(t, Config{}), doubt) })
	}
}

func (s *scene) suspects(id string, want ...string) {
	s.Helper()
	if got := s.get(id).SuspectOrders; !slices.Equal(got, want) {
		s.Fatalf("the suspects of %s are %v, want %v", id, got, want)
	}
}

func TestAReportReplacesTheSuspectsAndOneWithoutAListKeepsThem(t *testing.T) {
	s := newScene(t, Config{})
	c := s.pressed("a")
	first := suspecting("S-1", " S-2 ", "S-1", "")
	first.SuspectDetails = []Suspect{{Number: "S-2", Lines: []string{"2 x tea"}}, {Number: "not listed"}}
	s.report(c, first)
	s.report(c, at(StateInCart))
	s.suspects("a", "S-1", "S-2")
	equal(s, "the details", fmt.Sprint(s.get("a").SuspectDetails), fmt.Sprint(first.SuspectDetails[:1]))
	s.report(c, suspecting("S-2", "S-3"))
	equal(s, "the number of details", len(s.get("a").SuspectDetails), 0)
	s.report(c, order(StateOrdered, "S-3"))
	s.suspects("a", "S-2")
	s.report(c, suspecting())
	s.suspects("a")
}

func TestAnEarlierHolderCanAddASuspectAndCannotTakeOneAway(t *testing.T) {
	s := newScene(t, Config{})
	first := s.pressed("a")
	s.pass(leaseTTL)
	s.report(s.reclaim("w2", "a"), suspecting("S-1"))
	s.report(first, suspecting("S-2"))
	s.report(first, suspecting())
	s.suspects("a", "S-1", "S-2")
}

func TestAnOversizedListOfSuspectsIsCutAndNotRefused(t *testing.T) {
	s := newScene(t, Config{})
	r := suspecting()
	for i := range 500 {
		number := fmt.Sprint("S-", i)
		r.SuspectOrders = append(r.SuspectOrders, number)
		r.SuspectDetails = append(r.SuspectDetails, Suspect{
			Number: number, State: "odd", Total: Money{Minor: 1, Currency: "?"}, Lines: slices.Repeat([]string{strings.Repeat("茶\x00", 999)}, 99),
		})
	}
	s.report(s.pressed("a"), r)
	task := s.get("a")
	equal(s, "the number of suspects", len(task.SuspectOrders), 100)
	if size := len(fmt.Sprint(task.SuspectDetails)); size < 1<<10 || size > 32<<10 || !task.SuspectDetails[0].Total.IsZero() {
		t.Errorf("%d bytes of details were kept, with the total %v", size, task.SuspectDetails[0].Total)
	}
}

func TestDoubtFromTheHolderStopsItsPermitAndAnyCleanEnding(t *testing.T) {
	eachDoubt(t, func(s *scene, doubt Report) {
		s.submit("a")
		c := s.lease("w1", "a")
		s.report(c, doubt)
		s.refused(s.askPermit(c, "r1"), ErrPermitRefused)
		s.refused(s.cancel("a"), ErrNotAllowed)
		s.report(c, noOrder())
		s.is("a", StatusNeedsHuman)
		s.refused(s.decide("a", DecisionRetry, byForce), ErrNotAllowed)
		s.refused(s.decide("a", DecisionNotOrdered), ErrNotAllowed)
	})
}

func TestARefusalThatBringsDoubtDoesNotFailTheTask(t *testing.T) {
	eachDoubt(t, func(s *scene, doubt Report) {
		s.report(s.pressed("a"), finally(StatusFailed, doubt))
		s.is("a", StatusNeedsHuman)
	})
}

func TestDoubtFromAnEarlierHolderStopsEvenARepeatedPermitAndTheNextHoldersDenial(t *testing.T) {
	eachDoubt(t, func(s *scene, doubt Report) {
		s.submit("a")
		first := s.lease("w1", "a")
		s.pass(leaseTTL)
		second := s.reclaim("w2", "a")
		s.ok(s.askPermit(second, "r1")) // the answer is lost
		s.report(first, doubt)
		s.refused(s.askPermit(second, "r1"), ErrPermitRefused)
		s.report(second, noOrder())
		s.is("a", StatusNeedsHuman)
	})
}

func TestDoubtMakesAWaitingOrCleanlyEndedTaskNeedAPerson(t *testing.T) {
	for status, reach := range map[Status]func(*scene, Claim){
		StatusFailed:    func(s *scene, c Claim) { s.report(c, noOrder()) },
		StatusCancelled: func(s *scene, c Claim) { s.ok(s.cancel("a")); s.report(c, noOrder()) },
		StatusQueued:    func(s *scene, c Claim) { s.report(c, noOrder()); s.ok(s.decide("a", DecisionNotOrdered)) },
	} {
		eachDoubt(t, func(s *scene, doubt Report) {
			s.submit("a")
			c := s.lease("w1", "a")
			reach(s, c)
			s.is("a", status)
			s.report(c, doubt)
			s.is("a", StatusNeedsHuman)
			s.alerted("a", AlertNeedsHuman)
		})
	}
}

func TestDoubtFromALeaseThatTheGatewayHasLostIsNewsAndNeedsForce(t *testing.T) {
	eachDoubt(t, func(s *scene, doubt Report) {
		s.submit("a")
		s.report(Claim{TaskID: "a", WorkerID: "w1", ClaimID: "lost"}, doubt)
		s.pass(time.Hour)
		s.refused(s.decide("a", DecisionNotOrdered), ErrNotAllowed)
		s.ok(s.decide("a", DecisionNotOrdered, byForce))
	})
}

func TestADryRunWithDoubtIsNotCalledRehearsed(t *testing.T) {
	eachDoubt(t, func(s *scene, doubt Report) {
		s.submit("a", asDryRun)
		s.report(s.lease("w1", "a"), finally(StatusSucceeded, doubt))
		s.is("a", StatusNeedsHuman)
	})
}

func TestNoWaitLiftsTheNeedForForceWithSuspectsOrAnAcceptedPress(t *testing.T) {
	for _, doubt := range []Report{suspecting("S-1"), wasAccepted()} {
		s := newScene(t, Config{})
		s.report(s.pressed("a"), finally(StatusNeedsHuman, doubt))
		s.pass(24 * time.Hour)
		want := []Choice{{Decision: DecisionNotOrdered, NeedsForce: true}, {Decision: DecisionOrdered}, {Decision: DecisionAbandon, NeedsForce: true}}
		if got := s.get("a").Choices; !slices.Equal(got, want) {
			t.Errorf("the choices are %v", got)
		}
		s.refused(s.decide("a", DecisionNotOrdered), ErrNotAllowed)
		s.refused(s.decide("a", DecisionAbandon), ErrNotAllowed)
	}
}

func TestARaisedFlagTakesRetryOffOfferAndAReleaseWorksAfterTheSettleTime(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a")
	c := s.lease("w1", "a")
	s.report(c, stuck(ReasonTimedOut))
	s.pass(time.Hour)
	s.report(c, finally(StatusNeedsHuman, mayHave()))
	s.refused(s.decide("a", DecisionRetry), ErrNotAllowed)
	s.refused(s.decide("a", DecisionNotOrdered), ErrNotAllowed)
	s.pass(settleTime)
	s.ok(s.decide("a", DecisionNotOrdered))
	s.ok(s.askPermit(s.lease("w1", "a"), "r1"))
}

func TestDoubtThatADecisionCoveredIsNoNews(t *testing.T) {
	for decision, status := range map[Decision]Status{DecisionNotOrdered: StatusQueued, DecisionAbandon: StatusFailed} {
		eachDoubt(t, func(s *scene, doubt Report) {
			c := s.pressed("a")
			s.report(c, finally(StatusNeedsHuman, doubt))
			s.ok(s.decide("a", decision, byForce))
			doubt.MayHaveSubmitted = true // the permit said as much
			s.report(c, doubt)
			s.is("a", status)
		})
	}
}

func TestAReleaseDoesNotCoverWhatThePersonWasNotShown(t *testing.T) {
	for _, doubt := range []Report{suspecting("S-1", "S-2"), wasAccepted()} {
		s := newScene(t, Config{})
		c := s.pressed("a")
		s.report(c, finally(StatusNeedsHuman, suspecting("S-1")))
		s.ok(s.decide("a", DecisionNotOrdered, byForce))
		s.report(c, doubt)
		s.is("a", StatusNeedsHuman)
	}
}

func TestAClearedOrderIsASuspectAgainOnlyAfterAFurtherPress(t *testing.T) {
	s := newScene(t, Config{})
	first := s.pressed("a")
	s.report(first, finally(StatusNeedsHuman, suspecting("S-1")))
	s.ok(s.decide("a", DecisionNotOrdered, byForce))
	second := s.lease("w1", "a")
	s.report(second, suspecting("S-1"))
	s.ok(s.askPermit(second, "r2"))
	s.report(first, suspecting("S-1"))
	s.suspects("a")

	s.report(second, finally(StatusNeedsHuman, suspecting("S-1", "S-2")))
	s.suspects("a", "S-1", "S-2")
	s.ok(s.decide("a", DecisionNotOrdered, byForce))
	equal(s, "the cleared orders", fmt.Sprint(s.get("a").ClearedOrders), "[S-1 S-2]")
}

func TestAnAcceptedPressFromBeforeAReleaseRaisesAnAlertOnATaskThatWasBoughtAgain(t *testing.T) {
	s := newScene(t, Config{})
	first := s.pressed("a")
	s.pass(leaseTTL)
	s.ok(s.decide("a", DecisionNotOrdered, byForce))
	s.report(s.lease("w2", "a"), bought("N-2"))
	s.report(first, wasAccepted())
	s.is("a", StatusSucceeded)
	s.alerted("a", AlertDuplicateOrder)
}

func TestTheOpenAlertFollowsTheVerdict(t *testing.T) {
	s := newScene(t, Config{})
	c := s.pressed("a")
	verdict := func(detail string, suspects ...string) {
		r := stuck(ReasonOutcomeUnknown)
		r.Detail, r.SuspectOrders = detail, suspects
		s.report(c, r)
	}
	verdict("still looking")
	verdict("looked again")
	s.alerted("a")
	s.pass(settleTime)
	s.alerted("a", AlertNeedsHuman)
	verdict("the history shows no order")
	equal(s, "the alert", s.alerts("a")[0].Message, "Task a needs a person: the history shows no order")

	_, err := s.q.Acknowledge(s.Context(), s.alerts("a")[0].ID)
	s.ok(err)
	verdict("an order has turned up", "S-1")
	s.alerted("a", AlertNeedsHuman)
	equal(s, "the alert", s.alerts("a")[0].Message, "Task a needs a person: an order has turned up; these orders may be its own: S-1")
}

func TestTwoMachinesThatNameDifferentSuspectsCannotUndoEveryAbandon(t *testing.T) {
	s := newScene(t, Config{})
	c := s.pressed("a")
	s.report(c, finally(StatusNeedsHuman, suspecting("S-1")))
	s.ok(s.decide("a", DecisionAbandon, byForce))
	s.report(c, suspecting("S-2"))
	s.is("a", StatusNeedsHuman)
	s.report(c, suspecting("S-1"))
	s.suspects("a", "S-1", "S-2")
	s.ok(s.decide("a", DecisionAbandon, byForce))
	s.report(c, suspecting("S-2"))
	s.is("a", StatusFailed)
}

func TestDoubtFromALeaseThatTheGatewayHasLostStopsTheTask(t *testing.T) {
	for noOrder, want := range map[bool]Status{false: StatusNeedsHuman, true: StatusQueued} {
		s := newScene(t, Config{})
		s.submit("a")
		s.report(Claim{TaskID: "a", WorkerID: "w1", ClaimID: "lost"}, Report{Outcome: StatusNeedsHuman, NoOrder: noOrder})
		equal(s, "may_have_submitted", s.is("a", want).MayHaveSubmitted, !noOrder)
	}
}
