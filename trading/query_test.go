package trading_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

func TestASiteErrorReachesTheCallerOfAQueryWithItsCode(t *testing.T) {
	withQueries(t, accountquery.Config{}, func(r *queryRig) {
		r.shop.SignOut()
		r.start().wantFailure(r.submit(accountquery.KindOrderList, `{}`), 5001, "signed out")
		r.wantFailure(r.submit(accountquery.KindOrderDetail, `{"order_number":"a"}`), 5001, "signed out")
		r.shop.SignIn()
		r.process.Inject(tradingtest.Fault{Op: tradingtest.OpOrders, Err: trading.ErrNotUnderstood})
		r.wantFailure(r.submit(accountquery.KindOrderList, `{}`), 5108, "page not understood")
		r.shop.Throttle(time.Hour)
		r.wantFailure(r.submit(accountquery.KindOrderList, `{}`), 5107, "throttled")
	})
}

func TestAQueryThatTimesOutIsReportedAsFailedBeforeItsLeaseEnds(t *testing.T) {
	for leaseTTL, want := range map[time.Duration]time.Duration{3 * time.Minute: 2 * time.Minute, 10 * time.Second: 9 * time.Second} {
		withQueries(t, accountquery.Config{LeaseTTL: leaseTTL}, func(r *queryRig) {
			r.history(3)
			r.start().process.Inject(tradingtest.Fault{Op: tradingtest.OpOrders, Skip: 1, Hang: true})
			q := r.wantFailure(r.submit(accountquery.KindOrderList, `{}`), 5110, "no result within "+want.String())
			if took := q.UpdatedAt.Sub(q.CreatedAt); took != want {
				r.Errorf("it failed after %s, want %s", took, want)
			}
		})
	}
}

func TestAQueryWaitsForTheCheckoutAndItsTimeoutIncludesThatWait(t *testing.T) {
	withQueries(t, accountquery.Config{}, func(r *queryRig) {
		r.start().process.Inject(tradingtest.Fault{Op: tradingtest.OpConfirm, Delay: 3 * time.Minute})
		r.buy("po-1")
		time.Sleep(10 * time.Second)
		r.site.reads.Store(0)
		r.wantFailure(r.submit(accountquery.KindOrderList, `{}`), 5110, "the wait for the account")
		if reads := r.site.reads.Load(); reads != 0 {
			r.Errorf("%d reads during the checkout", reads)
		}
		if list := r.list(`{}`); len(list.Orders) != 1 || list.Orders[0].Number != r.bought("po-1").SiteOrderID {
			r.Errorf("the query that waited lists %+v", list.Orders)
		}
	})
}

func TestNoPanicEscapesTheQueryLoopAndEveryQueryGetsOneAnswer(t *testing.T) {
	withQueries(t, accountquery.Config{}, func(r *queryRig) {
		leases := 0
		r.gateway.onLease = func() error {
			switch leases++; leases {
			case 1:
				panic("in the client")
			case 2:
				return tradingtest.ErrDropped
			}
			return nil
		}
		r.start().process.Inject(tradingtest.Fault{Op: tradingtest.OpOrder, Do: func() { panic("in the site") }})
		r.wantFailure(r.submit(accountquery.KindOrderDetail, `{"order_number":"a"}`), 1500, "panicked: in the site")
		r.detail("a")
		r.buy("po-1") // the account was given back
		r.bought("po-1")
		if answers := r.gateway.answers.Load(); answers != 2 {
			r.Errorf("%d answers to 2 queries", answers)
		}
	})
}

func TestAnAnswerIsSentAgainWhileTheGatewayIsAwayAndDroppedAfterA6006(t *testing.T) {
	withQueries(t, accountquery.Config{}, func(r *queryRig) {
		failures := []error{tradingtest.ErrDropped, tradingtest.Busy(time.Second), nil, accountquery.ErrLeaseLost, nil}
		r.gateway.onAnswer = func(accountquery.Answer) error { return failures[r.gateway.answers.Load()-1] }
		r.start().list(`{}`)
		if reads := r.site.reads.Load(); reads != 1 {
			r.Errorf("%d reads for one query", reads)
		}
		if q := r.wait(r.submit(accountquery.KindOrderList, `{}`)); q.Status != accountquery.StatusSucceeded || q.Attempts != 2 {
			r.Errorf("the query is %s in attempt %d, want a success in the next attempt", q.Status, q.Attempts)
		}
	})
}

func TestAShutdownAnswersTheQueryThatItInterrupts(t *testing.T) {
	withQueries(t, accountquery.Config{}, func(r *queryRig) {
		r.start().process.Inject(tradingtest.Fault{Op: tradingtest.OpOrders, Hang: true})
		id := r.submit(accountquery.KindOrderList, `{}`)
		time.Sleep(time.Second)
		r.stop()
		r.wantFailure(id, 5110, "shut down")
	})
}

func TestRunOnceAnswersItsOwnQueriesAndLeavesTheRest(t *testing.T) {
	withQueries(t, accountquery.Config{Kinds: append(accountquery.DefaultKinds(), "points")}, func(r *queryRig) {
		for _, req := range []accountquery.Request{
			{Site: "shop", Kind: "points"}, {Site: "other", Kind: "order_list"}, {Site: "shop", Kind: "order_list", Account: "spare"},
			{Site: "shop", Kind: "order_list"}, {Site: "shop", Kind: "order_list", Account: "main"},
		} {
			_, err := r.channel.Submit(r.Context(), req)
			r.must(err)
		}
		r.cfg.ReadGap = trading.Off
		worker, err := trading.New(r.cfg)
		r.must(err)
		began := time.Now()
		r.must(worker.RunOnce(r.Context()))
		left, err := r.channel.List(r.Context(), accountquery.Filter{Status: accountquery.StatusQueued})
		if err != nil || left.Total != 3 || r.gateway.answers.Load() != 2 {
			r.Errorf("%d left after %d answers, %v", left.Total, r.gateway.answers.Load(), err)
		}

		r.gateway.onAnswer = func(accountquery.Answer) error { return tradingtest.ErrDropped }
		r.submit(accountquery.KindOrderList, `{}`)
		if err := worker.RunOnce(r.Context()); !errors.Is(err, tradingtest.ErrDropped) || time.Since(began) != 0 {
			r.Errorf("RunOnce = %v after %s", err, time.Since(began))
		}
	})
}

func TestABadQueryConfigNamesItsField(t *testing.T) {
	withQueries(t, accountquery.Config{}, func(r *queryRig) {
		for field, queries := range map[string]trading.QueryConfig{
			"Timeout": {Timeout: -1}, "DefaultMaxPages": {DefaultMaxPages: 21}, "MaxResultBytes": {MaxResultBytes: -1},
		} {
			r.cfg.Queries = queries
			if _, err := trading.New(r.cfg); err == nil || !strings.Contains(err.Error(), "Config.Queries."+field) {
				r.Errorf("New: %v, want %s", err, field)
			}
		}
	})
}
