package orderqueue_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // see scenario_test.go
)

// inBubble runs a scene on synctest's clock, which moves only when everything waits.
func inBubble(t *testing.T, cfg Config, play func(s *scene, updates *atomic.Int64)) {
	synctest.Test(t, func(t *testing.T) {
		var updates atomic.Int64
		s := &scene{T: t, store: &meddledStore{Store: NewMemoryStore(), beforeUpdate: func() error { updates.Add(1); return nil }}}
		q, err := New(s.store, cfg)
		s.ok(err)
		s.q = q
		play(s, &updates)
	})
}

// waitFor starts a long poll. The channel gives the id that it gets: "" for none.
func (s *scene) waitFor(ctx context.Context, req LeaseRequest) <-chan string {
	got := make(chan string, 1)
	req.Wait = time.Minute
	go func() {
		defer close(got)
		if lease, _ := s.q.Lease(ctx, req); lease != nil {
			got <- lease.ID
		}
	}()
	synctest.Wait()
	return got
}

// atOnce checks that the poll has its task although no time has passed.
func (s *scene) atOnce(poll <-chan string, want string) {
	s.Helper()
	synctest.Wait()
	select {
	case got := <-poll:
		equal(s, "the task", got, want)
	default:
		s.Fatalf("the poll still waits for %s", want)
	}
}

func TestOfTwoWorkersThatLeaseAtOnceOnlyOneGetsTheTask(t *testing.T) {
	s := newScene(t, Config{Scope: ScopeAccount})
	s.submit("a")
	var (
		leased  atomic.Int64
		workers sync.WaitGroup
	)
	for i := range 16 {
		workers.Go(func() {
			name := fmt.Sprint("w", i)
			if lease, _ := s.q.Lease(t.Context(), LeaseRequest{WorkerID: name, Account: name}); lease != nil {
				leased.Add(1)
			}
		})
	}
	workers.Wait()
	equal(s, "the number of leases", leased.Load(), 1)
}

func TestWithNoTaskALeaseWaitsItsTimeWithoutPollingAndReturnsNothing(t *testing.T) {
	inBubble(t, Config{}, func(s *scene, updates *atomic.Int64) {
		for wait, want := range map[time.Duration]time.Duration{30 * time.Second: 30 * time.Second, time.Hour: time.Minute} {
			start := time.Now()
			s.poll(LeaseRequest{WorkerID: "w1", Wait: wait}, "")
			equal(s, "the wait", time.Since(start), want)
		}
		equal(s, "the number of transactions", updates.Load(), 2)
	})
}

func TestAWaitingLeaseIsWokenByTheChangeThatFreesWork(t *testing.T) {
	for name, prepare := range map[string]func(*scene) (free func()){
		"a submit": func(s *scene) func() { return func() { s.submit("a") } },
		"a final report": func(s *scene) func() {
			c := s.pressed("before")
			s.submit("a")
			return func() { s.report(c, bought("N-1")) }
		},
		"a resume": func(s *scene) func() {
			s.ok(s.q.Pause(s.Context(), ""))
			s.submit("a")
			return func() { s.ok(s.q.Resume(s.Context(), "")) }
		},
		"a retry": func(s *scene) func() {
			s.submit("a")
			s.report(s.lease("w1", "a"), gaveUp())
			return func() { s.ok(s.decide("a", DecisionRetry)) }
		},
		"a reclaim": func(s *scene) func() {
			s.pressed("a")
			time.Sleep(leaseTTL)
			return func() { _, err := s.q.Reclaim(s.Context(), Claim{TaskID: "a", WorkerID: "w2"}); s.ok(err) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
				free := prepare(s)
				s.waitFor(s.Context(), LeaseRequest{WorkerID: "elsewhere", Site: "other"})
				poll := s.waitFor(s.Context(), LeaseRequest{WorkerID: "w2", ClaimID: "waiting"})
				free()
				s.atOnce(poll, "a")
			})
		})
	}
}

func TestOneSubmitDoesNotSendEveryWaitingLeaseToTheStore(t *testing.T) {
	inBubble(t, Config{Scope: ScopeAccount}, func(s *scene, updates *atomic.Int64) {
		var polls []<-chan string
		for i := range 200 {
			polls = append(polls, s.waitFor(s.Context(), LeaseRequest{WorkerID: fmt.Sprint("w", i), Account: fmt.Sprint(i)}))
		}
		updates.Store(0)
		s.submit("a", onAccount("150"))
		s.atOnce(polls[150], "a")
		s.submit("b")
		synctest.Wait()
		// Any of them may take b, and the rest go on waiting.
		answered := slices.DeleteFunc(polls, func(poll <-chan string) bool { return len(poll) == 0 })
		equal(s, "the number of polls that got a task", len(answered), 1)
		s.atOnce(answered[0], "b")
		if n := updates.Load(); n > 10 {
			t.Fatalf("two submits took %d transactions", n)
		}
	})
}

func TestAResumeWakesALeaseForEveryFreeLane(t *testing.T) {
	inBubble(t, Config{Scope: ScopeAccount}, func(s *scene, _ *atomic.Int64) {
		s.ok(s.q.Pause(s.Context(), ""))
		polls := make(map[string]<-chan string)
		for _, id := range []string{"a", "b", "c"} {
			s.submit(id)
			polls[id] = s.waitFor(s.Context(), LeaseRequest{WorkerID: id, Account: id})
		}
		s.ok(s.q.Resume(s.Context(), ""))
		synctest.Wait()
		equal(s, "the number of active tasks", len(s.health().Active), 3)
	})
}

func TestAPollThatWasGivenUpTakesNoTaskAndARepeatOfOneGetsTheSame(t *testing.T) {
	inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
		ctx, hangUp := context.WithCancel(s.Context())
		gone := s.waitFor(ctx, LeaseRequest{WorkerID: "gone"})
		req := LeaseRequest{WorkerID: "w1", ClaimID: "c1"}
		first, repeat := s.waitFor(s.Context(), req), s.waitFor(s.Context(), req)
		hangUp()
		s.submit("a")
		s.atOnce(gone, "")
		s.atOnce(first, "a")
		s.atOnce(repeat, "a")
	})
}

func TestRunEndsALeaseOnTimeAndAPollingWorkerIsNotOffline(t *testing.T) {
	inBubble(t, Config{LeaseTTL: 10 * time.Second, OfflineAfter: time.Second}, func(s *scene, _ *atomic.Int64) {
		go func() { _ = s.q.Run(s.Context()) }()
		s.pressed("a")
		s.submit("b")
		poll := s.waitFor(s.Context(), LeaseRequest{WorkerID: "w2"})
		time.Sleep(9 * time.Second)
		s.alerted("w1", AlertWorkerOffline)
		s.alerted("w2")
		time.Sleep(1250 * time.Millisecond)
		s.atOnce(poll, "b")
	})
}

func TestPastItsLimitsTheQueueIsBusyExceptForHolders(t *testing.T) {
	inBubble(t, Config{MaxWaiting: 1, MaxPending: 1}, func(s *scene, _ *atomic.Int64) {
		c := s.pressed("a")
		s.waitFor(s.Context(), LeaseRequest{WorkerID: "w2"})
		_, err := s.q.Lease(s.Context(), LeaseRequest{WorkerID: "w3", Wait: time.Second})
		s.refused(err, ErrBusy)

		slow := &meddledStore{Store: s.store, beforeUpdate: func() error { <-s.Context().Done(); return nil }}
		go func() { _, _ = s.q.SubmitIn(s.Context(), slow, request("slow")) }()
		synctest.Wait()
		_, err = s.q.Submit(s.Context(), request("b"))
		s.refused(err, ErrBusy)
		s.ok(s.renew(c))
		s.report(c, at(StateOrdered))
	})
}

func TestAReaderThatFollowsTheCursorIsWokenAndMissesNothing(t *testing.T) {
	inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
		var seen []int64
		go func() {
			for f := (EventFilter{Limit: 2, Wait: time.Minute}); s.Context().Err() == nil; {
				page, _ := s.q.Events(s.Context(), f)
				for _, e := range page.Items {
					seen = append(seen, e.Seq)
				}
				f.After = page.Next
			}
		}()
		synctest.Wait()
		s.report(s.pressed("a"), bought("N-1"))
		s.submit("b")
		synctest.Wait()
		equal(s, "the events", fmt.Sprint(seen), "[1 2 3 4 5]")
	})
}

func TestWaitReturnsWhenTheTaskEndsOrGoesStale(t *testing.T) {
	inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
		c, start := s.pressed("a"), time.Now()
		time.AfterFunc(3*time.Second, func() { _, _ = s.tryReport(c, bought("N-1")) })
		task, err := s.q.Wait(s.Context(), "a")
		s.ok(err)
		equal(s, "the end", fmt.Sprint(task.Status, " ", time.Since(start)), "succeeded 3s")

		s.pressed("b")
		task, err = s.q.Wait(s.Context(), "b")
		s.ok(err)
		equal(s, "the status", task.Status, StatusStale)
	})
}

// slowCommits answers each update only when a value is sent on commit.
type slowCommits struct {
	Store
	commit chan struct{}
}

func (s slowCommits) Update(ctx context.Context, fn func(Tx) error) error {
	defer func() { <-s.commit }()
	return s.Store.Update(ctx, fn)
}

func TestAWaitingLeaseJoinsTheSubmitsCommitAndIsNotAnsweredBeforeIt(t *testing.T) {
	inBubble(t, Config{}, func(s *scene, updates *atomic.Int64) {
		poll := s.waitFor(s.Context(), LeaseRequest{WorkerID: "w1"})
		store := s.store.(*meddledStore)
		slow := slowCommits{store.Store, make(chan struct{})}
		store.Store = slow
		before := updates.Load()
		go s.submit("a")
		synctest.Wait()
		equal(s, "the updates that wait for a commit", updates.Load()-before, 2)
		equal(s, "the answers to the poll", len(poll), 0)
		close(slow.commit)
		s.atOnce(poll, "a")
	})
}
