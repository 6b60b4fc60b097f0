package clientapi_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/internal/rig/pgtest"
	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/clientapi"
	"github.com/orderonce/orderonce/orderqueue/ordersql/postgres"
)

// crashAt makes the gateway die at the nth point before or after a write to the
// queue. A panic skips all that would follow, as a kill does.
func (r *rig) crashAt(n int) {
	var points atomic.Int64
	hook := func() error {
		if points.Add(1) == int64(n) {
			panic("the gateway dies")
		}
		return nil
	}
	r.beforeUpdate.Store(&hook)
	r.afterUpdate.Store(&hook)
}

// atEachCrashPoint runs round with a later crash each time, until its call gets through.
func atEachCrashPoint(t *testing.T, least int, round func(n int) (crashed bool)) {
	n := 1
	for round(n) {
		n++
	}
	if n <= least {
		t.Errorf("there were only %d points to crash at", n-1)
	}
}

func (r *rig) permits(id string) (n int) {
	for _, e := range must(r.queue.Events(r.t.Context(), orderqueue.EventFilter{TaskID: id})).Items {
		if e.Type == orderqueue.EventPermitted {
			n++
		}
	}
	return n
}

func TestAClaimThatCrashesAnywhereIsRepeatedToTheSameOnePurchase(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, dying *rig) {
		r := dying.another()
		r.addPurchase("cg1", live, "")
		must(r.client("a").Register(t.Context(), profile(live)))
		atEachCrashPoint(t, 6, func(n int) bool {
			id, next := fmt.Sprint("cg", n), fmt.Sprint("cg", n+1)
			r.addPurchase(next, live, "")
			dying.crashAt(n)
			_, err := dying.client("a").Claim(t.Context(), id, profile(live))
			r.skip(10 * time.Second)

			claimAs(t, r.client("a"), id, profile(live), id)
			claim(t, r.client("b"), "")
			equal(t, "the leases and permits of "+id, fmt.Sprint(r.task(id).LeaseCount, r.permits(id), r.task(next).LeaseCount), "1 1 0")
			must(r.client("a").SubmitResult(t.Context(), id, id, bought(1, id)))
			return err != nil
		})
	})
}

func TestAClaimThatCrashesAnywhereIsRepeatedToTheSameOneCollect(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, dying *rig) {
		r := dying.another()
		next := r.addCollect("cj1")
		must(r.client("a").Register(t.Context(), profile(live)))
		atEachCrashPoint(t, 5, func(n int) bool {
			id := next
			next = r.addCollect(fmt.Sprint("cj", n+1))
			dying.crashAt(n)
			_, err := dying.client("a").Claim(t.Context(), id, profile(live))
			r.skip(10 * time.Second)
			equal(t, "the version", claimAs(t, r.client("a"), id, profile(live), id).Version, 1)
			return err != nil
		})
	})
}

func TestAResultThatCrashesAnywhereIsKeptOnceAndStopsTheNextPurchase(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, dying *rig) {
		r := dying.another()
		atEachCrashPoint(t, 4, func(n int) bool {
			id := fmt.Sprint("cg", n)
			r.handOut(id, live)
			r.release(id)
			dying.crashAt(n)
			_, err := dying.client("a").SubmitResult(t.Context(), id, id, bought(1, id))

			claim(t, r.client("b"), "") // before the client has sent its result again
			equal(t, "the order", r.task(id).SiteOrderID, id)
			receipt := must(r.client("a").SubmitResult(t.Context(), id, id, bought(1, id)))
			kept := r.submissions(id)
			equal(t, "whether it is kept once", len(kept) == 1 && kept[0].ResultID == receipt.ResultID, true)
			equal(t, "the alerts", fmt.Sprint(r.alerts(orderqueue.AlertLateOrder, id), r.alerts(orderqueue.AlertDuplicateOrder, id)), "1 0")
			return err != nil
		})
	})
}

func TestRunPassesOnAResultWhoseClientNeverCallsAgain(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.handOut("cg1", live)
		r.beforeUpdate.Store(new(func() error { return errors.New("the disk is full") }))
		a := r.client("a")
		refused(t, errOf(a.SubmitResult(t.Context(), "cg1", "k", bought(1, "o1"))), http.StatusServiceUnavailable, clientapi.CodeUnavailable)
		refused(t, errOf(a.Register(t.Context(), profile(live))), http.StatusServiceUnavailable, clientapi.CodeRegisterFailed)

		restarted := r.another()
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		var running sync.WaitGroup
		defer running.Wait()
		defer stop()
		running.Go(func() { _ = restarted.server.Run(ctx) })
		for r.task("cg1").SiteOrderID != "o1" {
			if wait.Sleep(ctx, 5*time.Millisecond) != nil {
				t.Fatal("the queue never heard of the order")
			}
		}
	})
}

func TestTwoGatewaysGiveOneRequestOneTaskAndOneKeyOneReceipt(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		other := r.another()
		tries := []clientapi.Gateway{r.client("a"), other.client("a"), r.client("a"), other.client("a"), r.client("a"), other.client("a")}
		r.addPurchase("cg1", live, "")
		collect := r.addCollect("cj1")
		r.addCollect("cj2")
		equal(t, "the first request's tasks", fmt.Sprint(claimAtOnce(t, "r1", tries)), "map[cg1:6]")
		equal(t, "the second request's tasks", fmt.Sprint(claimAtOnce(t, "r2", tries)), "map["+collect+":6]")
		equal(t, "the other query", r.query("cj2").Status, accountquery.StatusQueued)

		var wg sync.WaitGroup
		receipts := make([]clientapi.Receipt, len(tries))
		for i, c := range tries {
			wg.Go(func() {
				receipts[i], _ = c.SubmitFailure(t.Context(), "cg1", "k", failure(1, clientapi.FailureManualReview))
			})
		}
		wg.Wait()
		for _, receipt := range receipts {
			equal(t, "a receipt", receipt, receipts[0])
		}
		equal(t, "the status, submissions and permits", fmt.Sprint(receipts[0].TaskStatus, " ", len(r.submissions("cg1")), r.permits("cg1")), "needs_human 1 1")
	})
}

func TestAGatewayThatFreezesInAClaimHandsOutNothingThatIsDone(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, frozen *rig) {
		r := frozen.another()
		r.addPurchase("cg1", live, "")
		frozen.afterUpdate.Store(new(func() error {
			if r.task("cg1").Status == orderqueue.StatusLeased && r.task("cg1").MayHaveSubmitted {
				r.skip(10 * time.Second)
				must(r.client("a").Claim(t.Context(), "r1", profile(live)))
				must(r.client("a").SubmitResult(t.Context(), "cg1", "k", bought(1, "o1")))
			}
			return nil
		}))
		claimAs(t, frozen.client("a"), "r1", profile(live), "")
		equal(t, "the status", r.task("cg1").Status, orderqueue.StatusSucceeded)
	})
}

func TestAPurchaseThatIsCancelledJustAsItIsLeasedIsNotHandedOut(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.addPurchase("cg1", live, "")
		r.addPurchase("cg2", live, "")
		r.afterUpdate.Store(new(func() error {
			if r.task("cg1").Status == orderqueue.StatusLeased {
				must(r.queue.Cancel(t.Context(), "cg1"))
			}
			return nil
		}))
		claim(t, r.client("a"), "cg2")
		equal(t, "the status", r.task("cg1").Status, orderqueue.StatusCancelled)
	})
}

func TestAfterARestoreAResultIsAcceptedAlthoughTheBackupLacksItsClaim(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.addPurchase("cg1", live, "")
		must(0, r.store.MarkRestored(t.Context()))
		r.addPurchase("newer", live, "")
		must(r.client("a").SubmitResult(t.Context(), "cg1", "k1", bought(1, "o1")))
		equal(t, "the task", fmt.Sprint(r.task("cg1").Status, " ", r.task("cg1").SiteOrderID), "needs_human o1")
		refused(t, errOf(r.client("a").SubmitResult(t.Context(), "newer", "k2", bought(1, "o2"))), http.StatusForbidden, clientapi.CodeTaskNotAssigned)
	})
}

func TestClaimsAndKeysMoveWithACopyToPostgreSQL(t *testing.T) {
	url, from := pgtest.URL(t), onSQLite(t)
	from.handOut("cg1", live)
	receipt := must(from.client("a").SubmitFailure(t.Context(), "cg1", "k1", failure(1, clientapi.FailureManualReview)))
	must(sqldb.Copy(t.Context(), from.store.DB(), pgtest.Connect(t, url)))

	from.open = func() sqlStore { return must(postgres.Open(t.Context(), url)) }
	a := from.another().client("a")
	equal(t, "the receipt", must(a.SubmitFailure(t.Context(), "cg1", "k1", failure(1, clientapi.FailureManualReview))), receipt)
	equal(t, "a new result's error", errOf(a.SubmitResult(t.Context(), "cg1", "k2", bought(1, "o1"))), nil)
}
