package orderqueue_test

import (
	"testing"
	"time"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // see scenario_test.go
)

func TestWhileATaskIsActiveEveryLeaseIsEmpty(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a")
	s.submit("b", onSite("other"), onAccount("y"))
	c := s.lease("w1", "a")
	s.leaseFor("y", "w2", "")
	s.lease("w1", "")
	s.report(c, at(StateInCart))
	s.is("a", StatusRunning)
	s.leaseFor("y", "w2", "")
	s.report(c, noOrder())
	s.leaseFor("y", "w2", "b")
}

func TestEachSiteIsALaneInTheSiteScope(t *testing.T) {
	s := newScene(t, Config{Scope: ScopeSite})
	s.submit("a", onAccount("x"))
	s.submit("b", onAccount("y"))
	s.submit("c", onSite("other"))
	s.leaseFor("*", "w1", "a")
	s.leaseFor("*", "w2", "c")
	s.leaseFor("*", "w3", "")
}

func TestEachAccountOfASiteIsALaneInTheAccountScope(t *testing.T) {
	s := newScene(t, Config{Scope: ScopeAccount})
	s.submit("a", onAccount("x"))
	s.submit("b", onAccount("x"))
	s.submit("c", onAccount("x"), onSite("other"))
	s.submit("d")
	s.leaseFor("x", "w1", "a")
	s.leaseFor("x", "w2", "c")
	s.leaseFor("x", "w3", "") // d would take the busy account
	s.leaseFor("y", "w4", "d")
	equal(s, "the account that d took", s.get("d").Account, "y")
}

func TestALaneHoldsWhenTheScopeChanges(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a", onAccount("x"))
	s.submit("b", onAccount("x"))
	s.leaseFor("x", "w1", "a")
	s.restart(Config{Scope: ScopeAccount})
	s.leaseFor("x", "w2", "")
}

func TestAssignedTasksGoFirstThenPriorityThenSubmissionOrder(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("low", func(r *Request) { r.Priority = -1 })
	s.submit("z-first")
	s.submit("a-second", onSite("other"))
	s.submit("urgent", func(r *Request) { r.Priority = 5 })
	s.submit("theirs", func(r *Request) { r.AssignedWorker, r.Priority = "w2", 9 })
	s.submit("mine", func(r *Request) { r.AssignedWorker = "w1" })
	for _, id := range []string{"mine", "urgent", "z-first", "a-second", "low"} {
		s.report(s.lease("w1", id), noOrder())
	}
	s.lease("w1", "")
	s.lease("w2", "theirs")
}

func TestATaskGoesOnlyToAWorkerThatFits(t *testing.T) {
	for name, c := range map[string]struct {
		task func(*Request)
		req  LeaseRequest
		want string
	}{
		"its account":               {onAccount("x"), LeaseRequest{Account: "x"}, "a"},
		"any account":               {onAccount("x"), LeaseRequest{Account: AnyAccount}, "a"},
		"another account":           {onAccount("x"), LeaseRequest{Account: "y"}, ""},
		"no account":                {onAccount("x"), LeaseRequest{}, ""},
		"its site":                  {onSite("s"), LeaseRequest{Site: "s"}, "a"},
		"another site":              {onSite("s"), LeaseRequest{Site: "t"}, ""},
		"a dry run, no mode":        {asDryRun, LeaseRequest{}, ""},
		"a dry run, a dry worker":   {asDryRun, LeaseRequest{Mode: ModeDryRun}, "a"},
		"a dry run, a live worker":  {asDryRun, LeaseRequest{Mode: ModeLive}, "a"},
		"a live task, a dry worker": {onSite("s"), LeaseRequest{Mode: ModeDryRun}, ""},
		"a live task, no mode":      {onSite("s"), LeaseRequest{}, "a"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, Config{})
			s.submit("a", c.task)
			c.req.WorkerID = "w1"
			s.poll(c.req, c.want)
		})
	}
}

func TestAQueuedTaskSaysWhatItWaitsFor(t *testing.T) {
	s := newScene(t, Config{Scope: ScopeAccount})
	waitsFor := func(want ObstacleKind, holder string) {
		t.Helper()
		got := s.get("b").WaitingFor
		if got == nil && want != "" || got != nil && (got.Kind != want || got.TaskID != holder) {
			t.Fatalf("b waits for %+v, want %q %q", got, want, holder)
		}
	}
	s.submit("a")
	s.submit("b")
	waitsFor(ObstacleNoWorker, "")
	c := s.leaseFor("x", "w1", "a")
	waitsFor(ObstacleLaneBusy, "a")
	s.report(c, noOrder())
	waitsFor("", "")
	s.ok(s.q.Pause(t.Context(), "x"))
	waitsFor(ObstaclePaused, "")
	s.ok(s.q.Resume(t.Context(), "x"))
	_, err := s.q.Register(t.Context(), Registration{WorkerID: "w1", NotReady: "signed out"})
	s.ok(err)
	waitsFor(ObstacleNoWorker, "")
}

func TestARepeatedClaimGetsTheSameLeaseUntilItIsOver(t *testing.T) {
	s := newScene(t, Config{Scope: ScopeSite})
	s.submit("a")
	s.submit("b", onSite("other"))
	req := LeaseRequest{WorkerID: "w1", ClaimID: "c1"}
	s.poll(req, "a")
	s.ok(s.q.Pause(t.Context(), ""))
	again := s.poll(req, "a")
	equal(s, "the lease count", again.LeaseCount, 1)
	equal(s, "may have submitted", again.MayHaveSubmitted, false)
	s.logged("a", EventSubmitted, EventLeased)

	_, err := s.q.Lease(t.Context(), LeaseRequest{WorkerID: "w2", ClaimID: "c1"})
	s.refused(err, ErrLeaseLost)
	s.pass(leaseTTL)
	_, err = s.q.Lease(t.Context(), req)
	s.refused(err, ErrLeaseLost)
}

func TestALeaseWithoutAClaimMayHaveSubmitted(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a")
	c := s.leaseWithoutClaim("w1", "a")
	equal(s, "may have submitted", s.get("a").MayHaveSubmitted, true)
	s.ok(s.renew(c))
	s.refused(s.askPermit(c, "r1"), ErrPermitRefused)
}

func TestAnExpiredLeaseMakesTheTaskStaleAndNoLeaseGetsIt(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a")
	s.submit("b")
	c := s.lease("w1", "a")
	s.pass(leaseTTL)
	s.lease("w2", "b") // no sweep has run
	s.is("a", StatusStale)
	s.alerted("a", AlertTaskStale)
	s.refused(s.renew(c), ErrLeaseLost)
	s.refused(s.askPermit(c, "r1"), ErrLeaseLost)
	s.pass(24 * time.Hour)
	s.lease("w1", "")
	s.logged("a", EventSubmitted, EventLeased, EventStale)
}

func TestOnlyTheHolderRenews(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a")
	c := s.lease("w1", "a")
	s.refused(s.renew(Claim{TaskID: "a", WorkerID: "w2"}), ErrLeaseLost)
	s.refused(s.renew(Claim{TaskID: "a", WorkerID: "w1", ClaimID: "old"}), ErrLeaseLost)
	s.refused(s.renew(Claim{TaskID: "b", WorkerID: "w1"}), ErrTaskNotFound)
	for range 3 {
		s.pass(leaseTTL - time.Second)
		s.ok(s.renew(c))
	}
	s.is("a", StatusLeased)
}

func TestAQueuedTaskExpires(t *testing.T) {
	s := newScene(t, Config{OrderTTL: time.Hour})
	s.submit("soon", s.expiringIn(time.Minute))
	s.submit("later", s.expiringIn(2*time.Hour))
	s.submit("default")
	equal(s, "a task from the past", s.submit("past", s.expiringIn(-time.Second)).Status, StatusExpired)
	s.pass(time.Hour)
	s.lease("w1", "later")
	s.logged("soon", EventSubmitted, EventExpired)
	s.is("default", StatusExpired)
}

func TestALeaseRefusedItsPermitForExpiryEndsAsExpired(t *testing.T) {
	for name, end := range map[string]func(*scene, Claim){
		"by a report": func(s *scene, c Claim) { s.report(c, Report{Outcome: StatusNeedsHuman, NoOrder: true}) },
		"by silence":  func(s *scene, _ Claim) { s.pass(leaseTTL) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, Config{})
			s.submit("a", s.expiringIn(time.Minute))
			c := s.lease("w1", "a")
			s.pass(time.Minute)
			s.is("a", StatusLeased)
			s.refused(s.askPermit(c, "r1"), ErrPermitRefused)
			end(s, c)
			s.is("a", StatusExpired)
		})
	}
}

func TestOneRequestIDGetsOneGrantAndNoOtherGetsAny(t *testing.T) {
	s := newScene(t, Config{})
	c := s.pressed("a")
	granted := s.now
	s.pass(leaseTTL - time.Second)
	grant, err := s.q.Permit(t.Context(), PermitRequest{Claim: c, RequestID: "r1"})
	s.ok(err)
	equal(s, "granted at", grant.GrantedAt, granted)
	equal(s, "the renewed lease", grant.LeaseExpiresAt, s.now.Add(leaseTTL))
	s.refused(s.askPermit(c, "r2"), ErrPermitRefused)
	s.refused(s.askPermit(c, ""), ErrInvalid)
	s.logged("a", EventSubmitted, EventLeased, EventPermitted)

	s.pass(leaseTTL)
	s.refused(s.askPermit(c, "r1"), ErrLeaseLost)
	s.refused(s.askPermit(s.reclaim("w1", "a"), "r1"), ErrPermitRefused)
}

func TestAGrantRenewsTheLeaseAndARepeatedLeaseCallDoesNot(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a")
	c, firstEnd := s.lease("w1", "a"), s.now.Add(leaseTTL)
	s.pass(time.Minute)
	equal(s, "the end after a repeat", s.poll(LeaseRequest{WorkerID: "w1", ClaimID: c.ClaimID}, "a").LeaseExpiresAt, firstEnd)
	s.ok(s.askPermit(c, "r1"))
	equal(s, "the end after the grant", s.get("a").LeaseExpiresAt, s.now.Add(leaseTTL))
}

func TestThePermitIsRefusedForADryRunACancelOrAKnownOrder(t *testing.T) {
	s := newScene(t, Config{Scope: ScopeSite})
	s.submit("dry", asDryRun)
	s.refused(s.askPermit(s.lease("w1", "dry"), "r1"), ErrPermitRefused)

	s.submit("cancelled", onSite("b"))
	c := s.lease("w2", "cancelled")
	s.ok(s.cancel("cancelled"))
	s.refused(s.askPermit(c, "r1"), ErrPermitRefused)

	s.submit("ordered", onSite("c"))
	c = s.lease("w3", "ordered")
	s.report(c, at(StateOrdered))
	s.refused(s.askPermit(c, "r1"), ErrPermitRefused)
	equal(s, "may have submitted", s.get("dry").MayHaveSubmitted || s.get("cancelled").MayHaveSubmitted, false)
}

func TestAGrantIsNotRepeatedOnceAnEarlierOrderTurnsUp(t *testing.T) {
	s := newScene(t, Config{})
	first := s.pressed("a")
	s.pass(leaseTTL)
	s.ok(s.decide("a", DecisionNotOrdered, byForce))
	second := s.lease("w2", "a")
	s.ok(s.askPermit(second, "r2")) // the answer is lost
	s.report(first, order(StateOrdered, "N-1"))
	s.refused(s.askPermit(second, "r2"), ErrPermitRefused)
}

func TestAReclaimedTaskHasAHigherLeaseCountAndItsKnownState(t *testing.T) {
	s := newScene(t, Config{})
	s.report(s.pressed("a"), at(StateOrdered))
	s.pass(leaseTTL)
	c := Claim{TaskID: "a", WorkerID: "w2", ClaimID: "again"}
	for range 2 { // the second is a repeat
		lease, err := s.q.Reclaim(t.Context(), c)
		s.ok(err)
		equal(s, "the lease count", lease.LeaseCount, 2)
		equal(s, "the known state", lease.KnownState, StateOrdered)
	}
	s.alerted("a")
}

func TestReclaimNeedsAStaleTaskAFreeLaneAndANewClaim(t *testing.T) {
	s := newScene(t, Config{})
	reclaim := func(claim string) error {
		_, err := s.q.Reclaim(t.Context(), Claim{TaskID: "a", WorkerID: "w1", ClaimID: claim})
		return err
	}
	s.submit("a")
	s.refused(reclaim(""), ErrNotAllowed)
	old := s.lease("w1", "a")
	s.refused(reclaim(""), ErrNotAllowed)
	s.pass(leaseTTL)
	s.submit("b")
	other := s.lease("w1", "b")
	s.refused(reclaim(""), ErrNotAllowed)
	s.refused(reclaim(other.ClaimID), ErrLeaseLost)
	s.report(other, noOrder())
	s.refused(reclaim(old.ClaimID), ErrLeaseLost)
	s.ok(reclaim("new"))
}

func TestReclaimRefusesAWorkerThatWouldLookElsewhereOrBuyADryRun(t *testing.T) {
	s := newScene(t, Config{Scope: ScopeSite})
	s.submit("a")
	s.submit("dry", asDryRun, onSite("other"))
	s.leaseFor("x", "w1", "a")
	s.leaseFor("y", "w2", "dry")
	s.pass(leaseTTL)
	for _, c := range []Claim{{TaskID: "a", WorkerID: "w2"}, {TaskID: "dry", WorkerID: "knows-no-modes"}} {
		_, err := s.q.Reclaim(t.Context(), c)
		s.refused(err, ErrNotAllowed)
	}
}

func TestAReclaimWithoutAClaimIsHandedToTheWorkersNextPoll(t *testing.T) {
	for name, c := range map[string]struct{ permitted, used, want bool }{
		"nothing was submitted":      {},
		"the permit was taken":       {permitted: true, want: true},
		"the lease was used without": {used: true, want: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, Config{})
			s.submit("a")
			if first := s.lease("w1", "a"); c.permitted {
				s.ok(s.askPermit(first, "r1"))
			}
			s.pass(leaseTTL)
			byPerson := Claim{TaskID: "a", WorkerID: "w2"}
			lease, err := s.q.Reclaim(t.Context(), byPerson)
			s.ok(err)
			equal(s, "may have submitted, before the handover", lease.MayHaveSubmitted, true)
			if c.used {
				s.ok(s.renew(byPerson))
			}

			s.lease("w1", "")
			s.leaseWithoutClaim("w2", "")
			second := s.lease("w2", "a")
			s.lease("w2", "")
			equal(s, "the lease count", s.get("a").LeaseCount, 2)
			equal(s, "may have submitted", s.get("a").MayHaveSubmitted, c.want)
			equal(s, "the permit is refused", s.askPermit(second, "r2") != nil, c.want)
		})
	}
}

func TestAPauseDoesNotStopAReclaimOrItsHandover(t *testing.T) {
	s := newScene(t, Config{})
	s.pressed("a")
	s.pass(leaseTTL)
	s.ok(s.q.Pause(t.Context(), ""))
	_, err := s.q.Reclaim(t.Context(), Claim{TaskID: "a", WorkerID: "w1"})
	s.ok(err)
	s.lease("w1", "a")
}

func TestAPauseStopsNewLeasesAndSurvivesARestart(t *testing.T) {
	s := newScene(t, Config{Scope: ScopeAccount})
	s.submit("a", onAccount("x"))
	s.submit("b")
	s.ok(s.q.Pause(t.Context(), "x"))
	s.ok(s.q.Pause(t.Context(), ""))
	s.ok(s.q.Pause(t.Context(), ""))
	s.restart(Config{Scope: ScopeAccount})
	s.leaseFor("y", "w2", "")
	s.ok(s.q.Resume(t.Context(), ""))
	s.leaseFor("x", "w1", "")
	c := s.leaseFor("y", "w2", "b")
	s.ok(s.q.Pause(t.Context(), "y"))
	s.ok(s.askPermit(c, "r1"))
	s.ok(s.q.Resume(t.Context(), "x"))
	s.leaseFor("x", "w1", "a")
}
