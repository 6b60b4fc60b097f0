package accountquery_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/orderonce/orderonce/accountquery"
)

func waiting(account string) accountquery.LeaseRequest {
	return accountquery.LeaseRequest{WorkerID: "w1", Account: account, Wait: time.Hour}
}

// spyStore counts searches, and can make the next one fail.
type spyStore struct {
	accountquery.Store
	finds    atomic.Int32
	failNext atomic.Bool
}

func (s *spyStore) Find(ctx context.Context, search accountquery.Search) ([]accountquery.Query, error) {
	s.finds.Add(1)
	if s.failNext.Swap(false) {
		return nil, errors.New("disk gone")
	}
	return s.Store.Find(ctx, search)
}

func TestOneSubmitWakesOneOfAThousandPollsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &spyStore{Store: accountquery.NewMemoryStore()}
		r := rigOn(t, store, accountquery.Config{})
		other := r.poll(t.Context(), waiting("spare"))
		synctest.Wait()
		first := r.poll(t.Context(), waiting("main"))
		synctest.Wait()
		for range 998 {
			r.poll(t.Context(), waiting("main"))
		}
		synctest.Wait()
		store.finds.Store(0)
		time.Sleep(30 * time.Second)

		req, began := listRequest("aq-1"), time.Now()
		req.Account = "main"
		r.submit(req)
		got := <-first
		synctest.Wait()
		if got != "aq-1" || time.Since(began) != 0 || store.finds.Load() != 1 {
			t.Errorf("got %q after %s and %d searches", got, time.Since(began), store.finds.Load())
		}
		if got := <-other; got != "" || time.Since(began) != 30*time.Second {
			t.Errorf("an idle poll got %q after %s more, want nothing at MaxWait", got, time.Since(began))
		}
	})
}

func TestABurstOfSubmitsReachesAsManyPolls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, accountquery.Config{})
		var polls []<-chan string
		for range 50 {
			polls = append(polls, r.poll(t.Context(), waiting("")))
		}
		synctest.Wait()
		for range polls {
			go func() { _, _ = r.Submit(t.Context(), listRequest("")) }()
		}
		leased := map[string]bool{}
		for _, poll := range polls {
			leased[<-poll] = true
		}
		if len(leased) != len(polls) || leased[""] {
			t.Errorf("%d polls got %d queries", len(polls), len(leased))
		}
	})
}

func TestAPollThatFailsPassesItsQueryToTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &spyStore{Store: accountquery.NewMemoryStore()}
		r := rigOn(t, store, accountquery.Config{})
		first := r.poll(t.Context(), waiting(""))
		synctest.Wait()
		second := r.poll(t.Context(), waiting(""))
		synctest.Wait()
		store.failNext.Store(true)
		r.submit(listRequest("aq-1"))
		if first, second := <-first, <-second; first != "the store is unavailable (code 1006): disk gone" || second != "aq-1" {
			t.Errorf("the polls got %q and %q", first, second)
		}
	})
}

func TestAPollPastTheLimitIsBusyUnlessAQueryIsReady(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, accountquery.Config{MaxWaiting: 1})
		ctx, leave := context.WithCancel(t.Context())
		only := r.poll(ctx, waiting("spare"))
		synctest.Wait()
		_, err := r.Lease(t.Context(), waiting("main"))
		if busy, ok := errors.AsType[*accountquery.Error](err); !ok || !errors.Is(err, accountquery.ErrBusy) || busy.RetryAfter <= 0 {
			t.Errorf("Lease: %v, want ErrBusy with a wait", err)
		}
		req := listRequest("aq-1")
		req.Account = "main"
		r.submit(req)
		r.leaseAs(waiting("main"), "aq-1")

		leave()
		if got := <-only; got != context.Canceled.Error() {
			t.Errorf("the cancelled poll got %q", got)
		}
		r.leaseAs(waiting("main"), "")
	})
}

func TestAWaitingPollGetsAQueryWhoseLeaseRanOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, began := newRig(t, accountquery.Config{LeaseTTL: time.Second}).run(), time.Now()
		r.submit(listRequest("aq-1"))
		r.lease("gone", "aq-1")
		if lease := r.leaseAs(waiting(""), "aq-1"); lease.Attempt != 2 || time.Since(began) > 1250*time.Millisecond {
			t.Errorf("attempt %d after %s", lease.Attempt, time.Since(began))
		}
	})
}

func TestWaitReturnsAtTheAnswerOrTheExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, began := newRig(t, accountquery.Config{}), time.Now()
		r.submit(listRequest("answered"))
		r.submit(listRequest("ignored"))
		r.lease("w1", "answered")
		time.AfterFunc(time.Second, func() { _ = r.Answer(t.Context(), success("answered", "w1", `1`)) })
		for _, want := range []struct {
			id     string
			status accountquery.Status
			after  time.Duration
		}{{"answered", accountquery.StatusSucceeded, time.Second}, {"ignored", accountquery.StatusExpired, 15 * time.Minute}} {
			if q, err := r.Wait(t.Context(), want.id); err != nil || q.Status != want.status || time.Since(began) != want.after {
				t.Errorf("Wait(%q) = %s, %v after %s", want.id, q.Status, err, time.Since(began))
			}
		}
	})
}

func TestASweepWakesCallsForWhatAnotherGatewayDid(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, began := accountquery.NewMemoryStore(), time.Now()
		here, there := rigOn(t, store, accountquery.Config{}).run(), rigOn(t, store, accountquery.Config{})
		poll := here.poll(t.Context(), waiting(""))
		synctest.Wait()
		there.submit(listRequest("aq-1"))
		got := <-poll
		time.AfterFunc(time.Millisecond, func() { _ = there.Answer(t.Context(), success(got, "w1", `1`)) })
		if q, err := here.Wait(t.Context(), "aq-1"); err != nil || q.Status != accountquery.StatusSucceeded || time.Since(began) > 2*time.Second {
			t.Errorf("Wait = %s, %v after %s", q.Status, err, time.Since(began))
		}
	})
}
