package journal_test

import (
	"context"
	"slices"
	"testing"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/journal"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// busyOrder runs a task while another connection takes the write lock just
// before the chosen commit. It then frees the lock, and runs the worker again.
func busyOrder(t *testing.T, chosen func(*trading.Change) bool) (*tradingtest.Shop, orderqueue.Task, []orderqueue.Event) {
	t.Helper()
	ctx, path := t.Context(), newPath(t)
	j := open(t, path)
	check(t, journal.NeverWait(ctx, j))
	other, err := shell(t, path).Conn(ctx)
	check(t, err)
	defer other.Close()
	exec := func(statement string) {
		_, err := other.ExecContext(context.Background(), statement)
		check(t, err)
	}

	shop := tradingtest.NewShop(tradingtest.ShopConfig{})
	queue, err := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{})
	check(t, err)
	_, err = queue.Submit(ctx, orderqueue.Request{ID: "t1", Site: "shop", Intent: []byte(`{"item_url":"` + tradingtest.ItemURL("tea") + `"}`)})
	check(t, err)
	run := func(faults ...tradingtest.Fault) error {
		process := tradingtest.NewProcess(ctx)
		process.Inject(faults...)
		worker, err := trading.New(process.Wrap(trading.Config{
			Site: shop, Gateway: queue, Journal: j, Evidence: tradingtest.NewEvidence(),
			WorkerID: "w1", SiteName: "shop", Mode: orderqueue.ModeLive, MaxTotalYen: 5000, ReadGap: trading.Off,
		}))
		check(t, err)
		return worker.RunOnce(ctx)
	}

	err = run(tradingtest.Fault{
		Op: tradingtest.OpCommit, If: func(c tradingtest.Call) bool { return chosen(c.Change) },
		Do: func() { exec("BEGIN IMMEDIATE") },
	})
	if err == nil {
		t.Error("RunOnce hid the journal's failure")
	}
	exec("ROLLBACK")
	check(t, run())

	task, err := queue.Get(ctx, "t1")
	check(t, err)
	events, err := queue.Events(ctx, orderqueue.EventFilter{TaskID: "t1"})
	check(t, err)
	return shop, task, events.Items
}

func TestADatabaseThatIsBusyAtTheMarkerMeansNoPress(t *testing.T) {
	shop, task, _ := busyOrder(t, func(change *trading.Change) bool {
		return slices.ContainsFunc(change.Entries, func(e trading.Entry) bool { return len(e.Markers) > 0 })
	})
	if shop.Presses() != 0 || task.MayHaveSubmitted || task.Status != orderqueue.StatusNeedsHuman {
		t.Errorf("%d presses, and the task is %s with may_have_submitted %v", shop.Presses(), task.Status, task.MayHaveSubmitted)
	}
}

func TestADatabaseThatIsBusyAtTheFinalReportMakesOneRowAndOneEvent(t *testing.T) {
	shop, task, events := busyOrder(t, func(change *trading.Change) bool {
		return slices.ContainsFunc(change.Messages, func(m trading.Message) bool { return m.Report != nil && m.Report.Outcome != "" })
	})
	rows := slices.DeleteFunc(task.Reports, func(row orderqueue.ReportRow) bool { return row.State != orderqueue.StatePaid })
	events = slices.DeleteFunc(events, func(e orderqueue.Event) bool { return e.Type != orderqueue.EventSucceeded })
	if shop.Presses() != 1 || task.Status != orderqueue.StatusSucceeded || len(rows) != 1 || len(events) != 1 {
		t.Errorf("%d presses, and the task is %s with %d paid rows and %d events of success", shop.Presses(), task.Status, len(rows), len(events))
	}
}
