package trading_test

import (
	"context"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// listCounter counts the tasks that a worker fetches. As a gateway of the first
// release, it gives no revisions and knows no bookmarks.
type listCounter struct {
	trading.Gateway
	firstRelease bool
	fetched      int
}

func (g *listCounter) Lease(ctx context.Context, request orderqueue.LeaseRequest) (*orderqueue.Lease, error) {
	lease, err := g.Gateway.Lease(ctx, request)
	if lease != nil && g.firstRelease {
		lease.Revision = 0
	}
	return lease, err
}

func (g *listCounter) WorkerTasks(ctx context.Context, f orderqueue.WorkerTaskFilter) (orderqueue.Page[orderqueue.Task], error) {
	if g.firstRelease {
		f.ChangedAfter = ""
	}
	page, err := g.Gateway.WorkerTasks(ctx, f)
	g.fetched += len(page.Items)
	return page, err
}

func TestWithADailyLimitACheckoutFetchesOnlyTheTasksThatHaveChanged(t *testing.T) {
	const orders = 60
	quick(t, func(w *world) {
		gateway := &listCounter{Gateway: w.queue}
		w.restart(func(c *trading.Config) { c.Gateway, c.DailyMaxTotalYen = gateway, 1_000_000 })
		w.submitMany(orders)
		w.once()
		w.wantShop(orders, orders)
		if gateway.fetched > 5*orders {
			w.Errorf("%d checkouts fetched %d tasks", orders, gateway.fetched)
		}
	})
}

func TestTheDailyLimitCountsWhatAnotherMachineBoughtBetweenTwoCheckouts(t *testing.T) {
	for name, firstRelease := range map[string]bool{"this gateway": false, "the first release's": true} {
		t.Run(name, func(t *testing.T) {
			quick(t, func(w *world) {
				w.restart(func(c *trading.Config) {
					c.Gateway, c.DailyMaxTotalYen, c.SyncEvery = &listCounter{Gateway: w.queue, firstRelease: firstRelease}, 2500, 24*time.Hour
				})
				w.submit("t1", tea)
				w.once()
				w.submit("t2", coffee)
				w.newMachine("w2").once()
				w.submit("t3", tradingtest.ItemURL("cocoa"))
				w.once()
				w.wantShop(2, 2)
				w.want("t3", orderqueue.StatusNeedsHuman, orderqueue.ReasonDailyLimit)
			})
		})
	}
}

func TestTheDailyLimitDoesNotCountAReleasedTaskThatHasLeftTheAccount(t *testing.T) {
	quick(t, func(w *world) {
		w.restart(func(c *trading.Config) { c.DailyMaxTotalYen, c.SyncEvery = 2500, 24*time.Hour })
		w.submit("doubt", tea)
		w.crashAt(beforeThePress)
		w.once()
		w.submit("t1", coffee)
		w.once()
		w.pass(settle + time.Minute)
		w.must(w.decide("doubt", orderqueue.Resolution{Decision: orderqueue.DecisionNotOrdered, Account: "second", Force: true}))
		w.submit("t2", tradingtest.ItemURL("cocoa"))
		w.once()
		w.want("t2", orderqueue.StatusSucceeded, 0)
	})
}
