package clientapi_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/clientapi"
)

func (r *rig) query(id string) accountquery.Query { return must(r.queries.Get(r.t.Context(), id)) }

func TestACollectAnswersItsQueryAndNotAPurchaseWithTheSameID(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		must(r.queries.Submit(t.Context(), accountquery.Request{Site: site, Kind: accountquery.KindOrderList}))
		must(r.queries.Submit(t.Context(), accountquery.Request{Site: "other", Kind: clientapi.KindCollect}))
		a, id := r.client("a"), r.addCollect("same")
		r.handOut("same", live)
		claim(t, a, id)
		claim(t, a, "")
		must(a.SubmitResult(t.Context(), id, "k1", collected(`{"shop_name":"旗舰店"}`)))
		must(a.SubmitResult(t.Context(), id, "k2", collected(`{"shop_name":""}`)))
		equal(t, "the query", fmt.Sprint(r.query("same").Status, " ", string(r.query("same").Result)), `succeeded {"shop_name":"旗舰店"}`)
		equal(t, "the purchase", r.task("same").Status, orderqueue.StatusLeased)
	})
}

func TestACollectThatFailsOrIsTooLargeEndsItsQueryWithTheCause(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		a, failed, large := r.client("a"), r.addCollect("failed"), r.addCollect("large")
		claim(t, a, failed)
		claim(t, a, large)
		equal(t, "the status", must(a.SubmitFailure(t.Context(), failed, "k1", failure(1, clientapi.FailureRetryWait))).TaskStatus, "failed")
		mentions(t, r.query("failed").ErrorMessage, "retry_wait", "APP_FROZE")

		receipt := must(a.SubmitResult(t.Context(), large, "k2", collected(`{"title":"`+strings.Repeat("x", 5<<10)+`"}`)))
		equal(t, "the code", r.query("large").ErrorCode, 5111)
		mentions(t, r.query("large").ErrorMessage, receipt.ResultID)
		equal(t, "whether it is kept", len(r.submissions(large)[0].Body) > 5<<10, true)
	})
}

func TestALateCollectIsKeptAndAnswersNoOtherLeaseOrQuery(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		a, id := r.client("a"), r.addCollect("cj1")
		claim(t, a, id)
		r.skip(4 * time.Minute)
		equal(t, "the version", claim(t, r.client("b"), id).Version, 2)
		must(a.SubmitResult(t.Context(), id, "k1", collected(`{"title":"late"}`)))
		equal(t, "the query", r.query("cj1").Status, accountquery.StatusLeased)

		for range 2 { // it expires, and is then deleted
			r.skip(8 * 24 * time.Hour)
			must(0, r.queries.Sweep(t.Context()))
		}
		claim(t, a, r.addCollect("cj1"))
		must(a.SubmitResult(t.Context(), id, "k2", collected(`{"title":"later"}`)))
		equal(t, "the new query with that id", r.query("cj1").Status, accountquery.StatusLeased)
		equal(t, "the number of submissions", len(r.submissions(id)), 2)
	})
}
