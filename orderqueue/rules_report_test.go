package orderqueue_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // see scenario_test.go
)

func TestARepeatedReportOfOneStateMakesNoSecondRow(t *testing.T) {
	s := newScene(t, Config{})
	c := s.pressed("a")
	s.report(c, Report{State: StateOrdered, Facts: Facts{SiteOrderID: "N-1", Detail: "first"}})
	s.report(c, Report{State: StateOrdered, Facts: Facts{PayableYen: new(int64(0)), Detail: "second"}})
	rows := s.get("a").Reports
	equal(s, "the number of rows", len(rows), 1)
	equal(s, "the omitted number", rows[0].SiteOrderID, "N-1")
	equal(s, "the detail", rows[0].Detail, "second")
	equal(s, "an amount of zero", *rows[0].PayableYen, 0)
}

func TestAResentFinalReportMakesOneEvent(t *testing.T) {
	s := newScene(t, Config{})
	c := s.pressed("a")
	equal(s, "the first answer", s.report(c, bought("N-1")), Ack{Status: StatusSucceeded})
	equal(s, "the second answer", s.report(c, bought("N-1")), Ack{Status: StatusSucceeded, Late: true})
	s.logged("a", EventSubmitted, EventLeased, EventPermitted, EventSucceeded)
}

func TestADelayedReportNeverMovesTheOrderBack(t *testing.T) {
	s := newScene(t, Config{})
	c := s.pressed("a")
	s.report(c, Report{State: StateShipped, Facts: Facts{PayableYen: new(int64(900))}})
	s.report(c, Report{State: StateOrdered, Facts: Facts{SiteOrderID: "N-1", PayableYen: new(int64(1000))}})
	task := s.get("a")
	equal(s, "the known state", task.KnownState, StateShipped)
	equal(s, "the amount", *task.PayableYen, 900)
	equal(s, "the number", task.SiteOrderID, "N-1")
	s.report(c, at(StateCancelled))
	s.report(c, at(StateDelivered))
	equal(s, "the known state", s.get("a").KnownState, StateCancelled)
}

func TestATerminalReportWithoutAnOutcomeEndsByItsState(t *testing.T) {
	for state, want := range map[State]Status{
		StatePaid: StatusSucceeded, StateShipped: StatusSucceeded, StateDelivered: StatusSucceeded,
		StateOrdered: StatusNeedsHuman, StateAwaitingPayment: StatusNeedsHuman, StateNeedsHuman: StatusNeedsHuman,
		StateCreated: StatusFailed, StateInCart: StatusFailed, StateCancelled: StatusFailed, StateFailed: StatusFailed,
	} {
		s := newScene(t, Config{})
		s.submit("a")
		ack := s.report(s.leaseWithoutClaim("w1", "a"), Report{State: state, Terminal: true})
		equal(s, "the status after "+string(state), ack.Status, want)
	}
}

func TestAnOutcomeBeatsTheState(t *testing.T) {
	s := newScene(t, Config{})
	s.report(s.pressed("a"), Report{State: StateAwaitingPayment, Outcome: StatusSucceeded, Result: json.RawMessage(`9007199254740993`)})
	equal(s, "the result", string(s.is("a", StatusSucceeded).Result), "9007199254740993")
}

func TestADryRunIsRehearsedAndNeverHidesAnOrder(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a", asDryRun)
	s.submit("b", asDryRun)
	s.report(s.lease("w1", "a"), Report{State: StateInCart, Outcome: StatusSucceeded})
	s.is("a", StatusSucceeded)
	s.logged("a", EventSubmitted, EventLeased, EventRehearsed)
	s.report(s.lease("w1", "b"), bought("N-1"))
	s.is("b", StatusNeedsHuman)
}

func TestNoCleanEndingInDoubt(t *testing.T) {
	for name, c := range map[string]struct {
		play func(*scene)
		want Status
	}{
		"before the permit, failed is failed": {func(s *scene) {
			s.submit("a")
			s.report(s.lease("w1", "a"), gaveUp())
		}, StatusFailed},
		"after the permit it is doubt": {func(s *scene) {
			s.report(s.pressed("a"), gaveUp())
		}, StatusNeedsHuman},
		"unless the permit's claim says no order": {func(s *scene) {
			s.report(s.pressed("a"), noOrder())
			equal(s, "may have submitted", s.get("a").MayHaveSubmitted, true)
		}, StatusFailed},
		"which the worker's id alone cannot say": {func(s *scene) {
			s.pressed("a")
			s.report(Claim{TaskID: "a", WorkerID: "w1"}, noOrder())
		}, StatusNeedsHuman},
		"nor a later lease": {func(s *scene) {
			s.pressed("a")
			s.pass(leaseTTL)
			s.report(s.reclaim("w1", "a"), noOrder())
		}, StatusNeedsHuman},
		"nor anyone once an order is live": {func(s *scene) {
			c := s.pressed("a")
			s.report(c, at(StateOrdered))
			s.report(c, noOrder())
		}, StatusNeedsHuman},
		"a first lease without a claim is believed": {func(s *scene) {
			s.submit("a")
			s.report(s.leaseWithoutClaim("w1", "a"), gaveUp())
		}, StatusFailed},
		"also when its order was cancelled": {func(s *scene) {
			s.submit("a")
			c := s.leaseWithoutClaim("w1", "a")
			s.report(c, order(StateOrdered, "N-1"))
			s.report(c, Report{State: StateCancelled, Terminal: true})
		}, StatusFailed},
		"but not when the order came after the cancelling": {func(s *scene) {
			s.submit("a")
			c := s.leaseWithoutClaim("w1", "a")
			s.report(c, at(StateCancelled))
			s.report(c, order(StateOrdered, "N-1"))
			s.report(c, gaveUp())
		}, StatusNeedsHuman},
		"a second lease without a claim is not believed": {func(s *scene) {
			s.submit("a")
			c := s.leaseWithoutClaim("w1", "a")
			s.pass(leaseTTL)
			_, err := s.q.Reclaim(s.Context(), c)
			s.ok(err)
			s.report(c, gaveUp())
		}, StatusNeedsHuman},
		"a cancel does not hide an order": {func(s *scene) {
			s.submit("a")
			c := s.lease("w1", "a")
			s.ok(s.cancel("a"))
			s.report(c, at(StateOrdered))
			s.pass(leaseTTL)
		}, StatusNeedsHuman},
		"nor does an expiry": {func(s *scene) {
			s.submit("a", s.expiringIn(time.Minute))
			c := s.lease("w1", "a")
			s.pass(time.Minute)
			s.refused(s.askPermit(c, "r1"), ErrPermitRefused)
			s.report(c, at(StateOrdered))
			s.pass(leaseTTL)
		}, StatusNeedsHuman},
		"a delayed failed, replayed after another worker pressed": {func(s *scene) {
			s.submit("a")
			s.lease("w1", "a")
			s.pass(leaseTTL)
			s.ok(s.askPermit(s.reclaim("w2", "a"), "r1"))
			s.pass(leaseTTL)
			s.report(s.reclaim("w1", "a"), noOrder())
		}, StatusNeedsHuman},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, Config{})
			c.play(s)
			s.is("a", c.want)
		})
	}
}

func TestTheLastHolderOfAStaleTaskIsRecordedAndAFinalReportClosesIt(t *testing.T) {
	s := newScene(t, Config{})
	c := s.pressed("a")
	s.pass(leaseTTL)
	equal(s, "the answer", s.report(c, order(StateOrdered, "N-1")), Ack{Status: StatusStale, Late: true})
	equal(s, "the answer", s.report(c, bought("N-1")), Ack{Status: StatusSucceeded, Late: true})
	s.logged("a", EventSubmitted, EventLeased, EventPermitted, EventStale, EventReported, EventSucceeded)
	s.alerted("a")
}

func TestTheLastHolderOfAnEndedTaskIsRecordedAndOnlySuccessClosesDoubt(t *testing.T) {
	s := newScene(t, Config{})
	c := s.pressed("a")
	s.report(c, stuck(ReasonOutcomeUnknown))
	equal(s, "after no order", s.report(c, noOrder()).Status, StatusNeedsHuman)
	equal(s, "after paid", s.report(c, order(StatePaid, "N-1")).Status, StatusNeedsHuman)
	equal(s, "after success", s.report(c, bought("N-1")).Status, StatusSucceeded)
	s.report(c, at(StateShipped))
	s.report(c, stuck(ReasonOutcomeUnknown))
	task := s.is("a", StatusSucceeded)
	equal(s, "the known state", task.KnownState, StateShipped)
	equal(s, "the error code", task.ErrorCode, 0)
	s.alerted("a")
}

func TestTheFirstNewsOfAnOrderReopensATaskThatSaysItHasNone(t *testing.T) {
	for status, reach := range map[Status]func(*scene){
		StatusQueued:    func(s *scene) { s.ok(s.decide("a", DecisionRetry)) },
		StatusFailed:    func(s *scene) { s.ok(s.decide("a", DecisionAbandon)) },
		StatusCancelled: func(s *scene) { s.ok(s.cancel("a")) },
		StatusExpired:   func(s *scene) { s.ok(s.decide("a", DecisionRetry)); s.pass(time.Hour) },
	} {
		for name, news := range map[string]Report{
			"a number": order(StateInCart, "N-1"), "a state": at(StatePaid),
			"a success": bought("N-1"), "a bare success": {Outcome: StatusSucceeded},
		} {
			t.Run(string(status)+"/"+name, func(t *testing.T) {
				s := newScene(t, Config{})
				s.submit("a", s.expiringIn(time.Hour))
				c := s.lease("w1", "a")
				s.pass(leaseTTL)
				reach(s)
				equal(s, "after a report with no news", s.report(c, gaveUp()).Status, status)
				for range 2 {
					equal(s, "the answer", s.report(c, news), Ack{Status: StatusNeedsHuman, Late: true})
				}
				s.alerted("a", AlertLateOrder, AlertNeedsHuman)
				s.refused(s.decide("a", DecisionNotOrdered, byForce), ErrNotAllowed)
				s.ok(s.decide("a", DecisionOrdered))
				s.alerted("a")
			})
		}
	}
}

func TestAnAbandonedOrderThatShipsReopensItsTask(t *testing.T) {
	s := newScene(t, Config{})
	c := s.pressed("a")
	s.report(c, Report{State: StateAwaitingPayment, Terminal: true, Facts: Facts{SiteOrderID: "N-1"}})
	s.ok(s.decide("a", DecisionAbandon, byForce))
	equal(s, "after old news", s.report(c, order(StateOrdered, "N-1")).Status, StatusFailed)
	equal(s, "after shipping", s.report(c, order(StateShipped, "N-1")).Status, StatusNeedsHuman)
}

func TestASecondOrderNumberIsKeptBesideTheFirstAndCountsAsLive(t *testing.T) {
	s := newScene(t, Config{})
	c := s.pressed("a")
	s.report(c, order(StateOrdered, "N-1"))
	s.report(c, order(StateOrdered, "N-2"))
	s.report(c, order(StateShipped, "N-2"))
	s.report(c, order(StateCancelled, "N-1"))
	s.report(c, noOrder())
	task := s.is("a", StatusNeedsHuman)
	equal(s, "the numbers", task.SiteOrderID+" "+strings.Join(task.OtherOrderIDs, " "), "N-1 N-2")
	equal(s, "the first row's number", task.Reports[0].SiteOrderID, "N-1")
	s.alerted("a", AlertDuplicateOrder, AlertNeedsHuman)
}

func TestAnEarlierHolderOverwritesNoRowAndEndsNoNewerLease(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a")
	old := s.lease("w1", "a")
	s.pass(leaseTTL)
	current := s.reclaim("w1", "a")
	s.report(current, Report{State: StateInCart, Facts: Facts{Detail: "new"}})
	for _, c := range []Claim{old, {TaskID: "a", WorkerID: "w9", ClaimID: "unknown"}} {
		ack := s.report(c, Report{State: StateInCart, Terminal: true, Facts: Facts{Detail: "old"}})
		equal(s, "the answer", ack, Ack{Status: StatusRunning, Late: true})
	}
	equal(s, "the row", s.get("a").Reports[0].Detail, "new")
	events := s.events("a")
	equal(s, "what the log keeps", events[len(events)-1].Data.Report.Detail, "old")

	s.report(old, bought("N-1"))
	equal(s, "the news", s.is("a", StatusRunning).SiteOrderID, "N-1")
	s.refused(s.askPermit(current, "r1"), ErrPermitRefused)
}

func TestWithoutAClaimOnlyTheOwnerOrItsReplacementReports(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a", onAccount("x"))
	s.leaseFor("x", "w1", "a")
	s.pass(leaseTTL)
	s.reclaim("w2", "a")
	from := func(worker, account string, r Report) error {
		r.Account = account
		_, err := s.tryReport(Claim{TaskID: "a", WorkerID: worker}, r)
		return err
	}
	s.refused(from("stranger", "", order(StateOrdered, "N-9")), ErrLeaseLost)
	s.refused(from("replacement", "x", at(StateOrdered)), ErrLeaseLost) // the task is active
	s.refused(from("w1", "", gaveUp()), ErrLeaseLost)
	equal(s, "the number of rows", len(s.get("a").Reports), 0)

	s.refused(from("w1", "", order(StateOrdered, "N-1")), ErrLeaseLost)
	equal(s, "a past holder's news", s.get("a").SiteOrderID, "N-1")

	s.pass(leaseTTL)
	s.ok(from("w2", "", at(StatePaid)))
	s.refused(from("replacement", "y", at(StateShipped)), ErrLeaseLost)
	s.refused(from("replacement", "*", at(StateShipped)), ErrLeaseLost)
	s.ok(from("replacement", "x", bought("N-1")))
	s.is("a", StatusSucceeded)
}

func TestAReportsTextIsMendedAndNeverRefused(t *testing.T) {
	s := newScene(t, Config{})
	s.report(s.pressed("a"), Report{
		State: StateOrdered, Result: json.RawMessage(`"a\u0000\\u0000"`),
		Facts: Facts{SiteOrderID: " N\x00\xff ", Detail: strings.Repeat("円", 5000)},
	})
	task := s.get("a")
	equal(s, "the number", task.SiteOrderID, "N\uFFFD\uFFFD")
	equal(s, "the detail", task.Detail, strings.Repeat("円", 1365))
	equal(s, "the result", string(task.Result), `"a\ufffd\\u0000"`)
}

func TestAReportThatCannotBeUnderstoodIsRefused(t *testing.T) {
	s := newScene(t, Config{})
	c := s.pressed("a")
	for _, r := range []Report{
		{}, {Terminal: true}, at("bought"), {Outcome: StatusCancelled},
		{State: StatePaid, Facts: Facts{PayableYen: new(int64(-1))}},
		{State: StatePaid, Result: json.RawMessage(`{`)},
		{State: StatePaid, Result: json.RawMessage(strings.Repeat(`["]",`, 33) + "0" + strings.Repeat("]", 33))},
	} {
		_, err := s.tryReport(c, r)
		s.refused(err, ErrInvalid)
	}
	s.is("a", StatusLeased)
}

func TestClaimsStayOutOfTasksAndEvents(t *testing.T) {
	s := newScene(t, Config{})
	c := s.pressed("a")
	s.report(c, bought("N-1"))
	task, err := json.Marshal(s.get("a"))
	s.ok(err)
	events, err := json.Marshal(s.events("a"))
	s.ok(err)
	equal(s, "the claim shows", strings.Contains(string(task)+string(events), c.ClaimID), false)
}
