package orderqueue_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // see scenario_test.go
)

// recover makes a lease call with Recover, and checks which task it gets.
func (s *scene) recover(want string, edits ...func(*LeaseRequest)) Claim {
	s.Helper()
	req := LeaseRequest{WorkerID: "w1", ClaimID: s.newClaim(), Mode: ModeLive, Recover: true}
	for _, edit := range edits {
		edit(&req)
	}
	s.poll(req, want)
	return Claim{TaskID: want, WorkerID: req.WorkerID, ClaimID: req.ClaimID}
}

func skipInDoubt(r *LeaseRequest) { r.SkipInDoubt = true }

func TestAStaleTaskGoesFirstToAWorkerThatAsksForOneAndToNoOther(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a")
	first := s.lease("w1", "a")
	s.pass(leaseTTL)
	s.lease("w1", "")
	_, err := s.q.Lease(s.Context(), LeaseRequest{WorkerID: "w1", Recover: true})
	s.refused(err, ErrInvalid)

	s.submit("b")
	c := s.recover("a", skipInDoubt)
	equal(s, "the lease count", s.is("a", StatusLeased).LeaseCount, 2)
	s.alerted("a")
	s.refused(s.askPermit(first, "r1"), ErrLeaseLost)
	s.ok(s.askPermit(c, "r2"))
	s.logged("a", EventSubmitted, EventLeased, EventStale, EventReclaimed, EventPermitted)
}

func TestATaskThatMayHaveSubmittedIsRecoveredOnlyToBeVerified(t *testing.T) {
	s := newScene(t, Config{})
	s.pressed("a")
	s.pass(leaseTTL)
	s.recover("", skipInDoubt)
	s.recover("", func(r *LeaseRequest) { r.WorkerID, r.Account = "w2", "other" })
	s.refused(s.askPermit(s.recover("a"), "r1"), ErrPermitRefused)
}

func TestRecoveryHonoursPausesLanesAccountsAssignmentSitesAndModes(t *testing.T) {
	s := newScene(t, Config{Scope: ScopeAccount})
	onMain := func(r *LeaseRequest) { r.Account = "main" }
	s.submit("a", onAccount("main"), func(r *Request) { r.AssignedWorker = "w1" })
	s.leaseFor("main", "w1", "a")
	s.pass(leaseTTL)

	s.recover("")
	s.recover("", onMain, func(r *LeaseRequest) { r.WorkerID = "w2" })
	s.recover("", onMain, func(r *LeaseRequest) { r.Site = "bank" })
	s.recover("", onMain, func(r *LeaseRequest) { r.Mode = ModeDryRun })
	for _, account := range []string{"", "main"} {
		s.ok(s.q.Pause(s.Context(), account))
		s.recover("", onMain)
		s.ok(s.q.Resume(s.Context(), account))
	}
	s.submit("b", onAccount("main"))
	busy := s.leaseFor("main", "w2", "b")
	s.recover("", onMain)
	s.report(busy, noOrder())
	s.recover("a", onMain)
}

func TestATaskIsRecoveredFiveTimesAndThenCallsAPersonAtOnce(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a")
	for range 1 + 5 {
		s.alerted("a")
		s.recover("a")
		s.pass(leaseTTL)
	}
	s.alerted("a", AlertTaskStale)
	s.recover("")
	s.reclaim("w1", "a")
}

func TestAStaleTaskThatNobodyRecoversCallsAPersonAfterTheQueuedAlertTime(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a")
	s.recover("a")
	s.pass(leaseTTL + 10*time.Minute - time.Second)
	s.is("a", StatusStale)
	s.alerted("a")
	s.pass(time.Second)
	s.alerted("a", AlertTaskStale)
}

func TestAWaitingCallWithRecoverGetsATaskAsItGoesStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &scene{T: t}
		var err error
		s.q, err = New(NewMemoryStore(), Config{MaxWait: time.Hour})
		s.ok(err)
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		defer running.Wait()
		defer stop()
		running.Go(func() { _ = s.q.Run(ctx) })
		running.Go(func() { _, _ = s.q.Lease(ctx, LeaseRequest{WorkerID: "w2", Site: "bank", Wait: time.Hour}) })

		s.submit("a")
		s.lease("w1", "a")
		start := time.Now()
		s.recover("a", func(r *LeaseRequest) { r.Wait = time.Hour })
		if waited := time.Since(start); waited > leaseTTL+5*time.Second {
			t.Errorf("it waited %s", waited)
		}
	})
}
