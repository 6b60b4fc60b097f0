package orderqueue_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // see scenario_test.go
)

func retryIn(d time.Duration) Report {
	return Report{Outcome: StatusFailed, NoOrder: true, Retry: true, AfterSeconds: d.Seconds(), Facts: Facts{Detail: "busy"}}
}

func giveBack() Report { return Report{Outcome: StatusNeedsHuman, NoOrder: true, GiveBack: true} }

func looked(look Look) Report {
	return Report{Outcome: StatusNeedsHuman, Look: look, ReleaseAbsent: true}
}

// verifier has a worker that recovers and verifies take the task.
func (s *scene) verifier(want string) Claim {
	s.Helper()
	c := Claim{TaskID: want, WorkerID: "v", ClaimID: s.newClaim()}
	s.poll(LeaseRequest{WorkerID: c.WorkerID, ClaimID: c.ClaimID, Mode: ModeLive, Recover: true, DueLooks: true}, want)
	return c
}

// releasedBy checks the actors of a task's decisions.
func (s *scene) releasedBy(id string, want ...string) {
	s.Helper()
	var got []string
	for _, e := range s.events(id) {
		if r := e.Data.Resolution; r != nil {
			got = append(got, r.Actor)
		}
	}
	if !slices.Equal(got, want) {
		s.Fatalf("the decisions on %s are by %v, want %v", id, got, want)
	}
}

func TestARetryFreesTheLaneAndFailsOnlyWhenTheAttemptsAreSpent(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a")
	s.submit("b")
	first := s.lease("w1", "a")
	equal(s, "the answer", s.report(first, retryIn(time.Minute)).Status, StatusScheduled)
	s.report(first, retryIn(time.Hour)) // its lease is over
	s.report(first, order(StateInCart, ""))
	task := s.is("a", StatusScheduled)
	equal(s, "why it waits", task.Detail+" "+string(task.KnownState), "busy ")
	s.report(s.lease("w1", "b"), gaveUp())

	for range 9 {
		s.is("a", StatusScheduled)
		s.pass(time.Minute)
		s.report(s.lease("w1", "a"), giveBack())
		s.report(s.lease("w1", "a"), retryIn(time.Minute))
	}
	equal(s, "the detail", s.is("a", StatusFailed).Detail, "gave up after attempt 10: busy")
	s.alerted("a")
	s.ok(s.decide("a", DecisionRetry))
	equal(s, "the attempts after a person's retry", s.get("a").Attempts, 0)
}

func TestARetryFromThePermitsOwnClaimIsALoggedRelease(t *testing.T) {
	s := newScene(t, Config{})
	first := s.pressed("a")
	s.report(first, retryIn(0))
	equal(s, "the releases", s.is("a", StatusQueued).Releases, 1)
	s.releasedBy("a", ActorHandler)
	s.refused(s.askPermit(first, "r1"), ErrLeaseLost)

	s.report(first, Report{State: StateInCart, MayHaveSubmitted: true})
	s.is("a", StatusNeedsHuman)
}

func TestARetryClearsNoDoubtButItsOwnPermit(t *testing.T) {
	for name, doubt := range map[string]func(*scene) Claim{
		"an earlier lease had the permit": func(s *scene) Claim { s.pressed("a"); s.pass(leaseTTL); return s.reclaim("w1", "a") },
		"it raised the flag": func(s *scene) Claim {
			c := s.pressed("a")
			s.report(c, Report{State: StateInCart, MayHaveSubmitted: true})
			return c
		},
		"it has a suspect": func(s *scene) Claim {
			c := s.pressed("a")
			s.report(c, Report{State: StateInCart, SuspectOrders: []string{"S-1"}})
			return c
		},
		"it has an order":          func(s *scene) Claim { c := s.pressed("a"); s.report(c, order(StateOrdered, "N-1")); return c },
		"the gateway was restored": func(s *scene) Claim { c := s.pressed("a"); s.ok(s.q.MarkRestored(s.Context())); return c },
	} {
		for _, r := range []Report{retryIn(0), giveBack()} {
			t.Run(name, func(t *testing.T) {
				s := newScene(t, Config{})
				s.report(doubt(s), r)
				equal(s, "the flag", s.is("a", StatusNeedsHuman).MayHaveSubmitted, true)
			})
		}
	}
}

func TestARetryYieldsToACancelAndToTheExpiry(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("cancelled")
	c := s.lease("w1", "cancelled")
	s.ok(s.cancel("cancelled"))
	equal(s, "the answer", s.report(c, retryIn(time.Minute)).Status, StatusCancelled)

	s.submit("expired", s.expiringIn(time.Minute))
	c = s.lease("w1", "expired")
	s.pass(time.Minute)
	equal(s, "the answer", s.report(c, retryIn(math.MaxInt64)).Status, StatusExpired)
}

func TestARetryOrALookThatMakesNoSenseIsRefused(t *testing.T) {
	s := newScene(t, Config{})
	c := s.pressed("a")
	for _, r := range []Report{
		{Outcome: StatusFailed, Retry: true}, {Outcome: StatusSucceeded, NoOrder: true, GiveBack: true}, retryIn(-time.Second),
		{Outcome: StatusFailed, Look: LookAbsent}, looked("maybe"),
	} {
		_, err := s.tryReport(c, r)
		s.refused(err, ErrInvalid)
	}
	c.ClaimID = ""
	for _, r := range []Report{retryIn(0), looked(LookAbsent)} {
		_, err := s.tryReport(c, r)
		s.refused(err, ErrInvalid)
	}
}

func TestTheSecondLookComesTheSettleTimeAfterTheLeaseAndOnlyThenAPerson(t *testing.T) {
	s := newScene(t, Config{})
	s.pressed("a")
	due := s.now.Add(leaseTTL + settleTime)
	s.pass(leaseTTL + time.Minute)
	first := s.verifier("a")
	s.report(first, looked(LookAbsent))
	task := s.is("a", StatusStale)
	equal(s, "the time of the second look", task.VerifyAt, due)
	equal(s, "whether it awaits a worker", task.AwaitsWorker, true)
	s.alerted("a")

	s.submit("b")
	s.report(s.verifier("b"), gaveUp())
	s.now = due.Add(-time.Microsecond)
	s.verifier("")
	s.now = due
	s.report(first, looked(LookUnsure)) // the same lease makes no second look
	s.is("a", StatusStale)
	s.poll(LeaseRequest{WorkerID: "w1", ClaimID: s.newClaim(), Recover: true}, "")
	second := s.verifier("a")
	s.refused(s.askPermit(second, "r2"), ErrPermitRefused)
	s.report(second, looked(LookUnsure))
	s.is("a", StatusNeedsHuman)
	s.alerted("a", AlertNeedsHuman)
}

func TestASecondLookIsNoRecovery(t *testing.T) {
	s := newScene(t, Config{})
	s.report(s.pressed("a"), looked(LookAbsent))
	s.pass(settleTime)
	for range 1 + 5 {
		s.verifier("a")
		s.pass(leaseTTL)
	}
	s.verifier("")
	s.alerted("a", AlertTaskStale)
}

func TestALookThatNobodyTakesCallsAPerson(t *testing.T) {
	s := newScene(t, Config{})
	s.report(s.pressed("a"), looked(LookAbsent))
	s.pass(settleTime + 10*time.Minute)
	s.alerted("a", AlertTaskStale)

	for range 6 {
		s.report(s.verifier("a"), looked(LookSkipped))
		s.pass(settleTime)
	}
	s.alerted("a", AlertNeedsHuman)
}

// lookTwice has a verifier take a stale task twice, and find nothing.
func (s *scene) lookTwice(id string, last Report) {
	s.Helper()
	s.report(s.verifier(id), looked(LookAbsent))
	s.is(id, StatusStale)
	s.pass(settleTime)
	s.report(s.verifier(id), last)
}

func TestAbsentAtTheSecondLookIsAReleaseOnlyIfAskedFor(t *testing.T) {
	unasked, last := looked(LookAbsent), looked(LookAbsent)
	unasked.ReleaseAbsent, last.MaxAttempts = false, 1
	for want, r := range map[Status]Report{StatusQueued: looked(LookAbsent), StatusNeedsHuman: unasked, StatusFailed: last} {
		s := newScene(t, Config{})
		s.pressed("a")
		s.pass(leaseTTL)
		s.lookTwice("a", r)
		if s.is("a", want); want != StatusNeedsHuman {
			s.releasedBy("a", ActorReleaseAbsent)
		}
	}
}

func TestThePolicyReleasesNoDoubtButAPermit(t *testing.T) {
	for name, r := range map[string]Report{
		"a raised flag": {MayHaveSubmitted: true}, "accepted": {Accepted: true},
		"a suspect": {SuspectOrders: []string{"S-1"}}, "a ref": {Facts: Facts{SiteOrderID: "N-1"}}, "no claim": {},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, Config{})
			r.State = StateInCart
			s.report(s.pressed("a"), r)
			s.pass(leaseTTL)
			if name == "no claim" {
				_, err := s.q.Reclaim(s.Context(), Claim{TaskID: "a", WorkerID: "old"})
				s.ok(err)
				s.pass(leaseTTL)
			}
			s.lookTwice("a", looked(LookAbsent))
			equal(s, "the releases", s.is("a", StatusNeedsHuman).Releases, 0)
		})
	}
}

func TestAHolderThatSpeaksLatePutsOffTheSecondLook(t *testing.T) {
	s := newScene(t, Config{})
	frozen := s.pressed("a")
	s.pass(leaseTTL)
	s.report(s.verifier("a"), looked(LookAbsent))
	s.pass(settleTime)
	second := s.verifier("a")
	s.report(frozen, stuck(0))
	s.report(second, looked(LookAbsent))
	equal(s, "the time of the next look", s.is("a", StatusStale).VerifyAt, s.now.Add(settleTime))
}

func TestAFrozenHolderThatWakesAfterThePolicysReleaseIsNotHidden(t *testing.T) {
	for name, c := range map[string]struct {
		paidAgain bool
		says      Report
		status    Status
		alerts    []AlertKind
	}{
		"it paid":              {false, bought("N-1"), StatusNeedsHuman, []AlertKind{AlertLateOrder, AlertNeedsHuman}},
		"it may have paid":     {false, stuck(0), StatusNeedsHuman, []AlertKind{AlertNeedsHuman}},
		"it did not pay":       {false, noOrder(), StatusQueued, nil},
		"it paid too":          {true, bought("N-1"), StatusSucceeded, []AlertKind{AlertDuplicateOrder}},
		"it may have paid too": {true, stuck(0), StatusSucceeded, []AlertKind{AlertDuplicateOrder}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, Config{})
			frozen := s.pressed("a")
			s.pass(leaseTTL)
			s.lookTwice("a", looked(LookAbsent))
			if c.paidAgain {
				next := s.verifier("a")
				s.ok(s.askPermit(next, "r2"))
				s.report(next, bought("N-2"))
			}
			s.report(frozen, c.says)
			s.is("a", c.status)
			s.alerted("a", c.alerts...)
		})
	}
}

// rowCounter counts the tasks that transactions read by a search.
type rowCounter struct {
	Store
	Tx
	rows *int
}

func (c rowCounter) Update(ctx context.Context, fn func(Tx) error) error {
	return c.Store.Update(ctx, func(tx Tx) error { return fn(rowCounter{Tx: tx, rows: c.rows}) })
}

func (c rowCounter) Tasks(q TaskQuery) ([]Record, error) {
	records, err := c.Tx.Tasks(q)
	*c.rows += len(records)
	return records, err
}

func TestManyTasksBetweenTheirLooksAreNotReadAtEveryLease(t *testing.T) {
	const waiting = 100
	s, rows := newScene(t, Config{}), 0
	for i := range waiting {
		s.report(s.pressed(fmt.Sprint("t", i)), looked(LookAbsent))
	}
	s.store = rowCounter{Store: s.store, rows: &rows}
	s.restart(Config{})
	for range 10 {
		s.verifier("")
	}
	equal(s, "the rows read", rows, waiting)
	s.pass(settleTime)
	s.verifier("t0")
}
