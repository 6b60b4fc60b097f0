package ordersql_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/uptrace/bun"
	"golang.org/x/sync/errgroup"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
)

func eventTypes(t *testing.T, q *orderqueue.Queue, id string) string {
	var types []string
	for _, e := range must(q.Events(t.Context(), orderqueue.EventFilter{TaskID: id})).Items {
		types = append(types, strings.TrimPrefix(string(e.Type), "task."))
	}
	return strings.Join(types, " ")
}

// checkCounts compares the counters with the rows.
func checkCounts(t *testing.T, store *ordersql.Store) {
	t.Helper()
	for status, counted := range must(newQueue(store).Health(t.Context())).Tasks {
		if rows := number(t, store.DB(), fmt.Sprintf("SELECT count(*) FROM tasks WHERE status = '%s'", status)); rows != counted {
			t.Errorf("%d tasks are %s, and the health says %d", rows, status, counted)
		}
	}
}

func TestOneBadRowIsNamedInAnAlertAndStopsNoOther(t *testing.T) {
	bothDialects(t, func(t *testing.T, connect func() *ordersql.Store) {
		store := connect()
		q := newQueue(store)
		changes := []string{
			"record_json = '{\"status\":\"queued\",\"custo'", "record_json = '[]'", "intent_json = '{oops'", "created_at = 'yesterday'",
			"status = 'qeued'", "status = 'cancelled'", "mode = 'maybe'",
		}
		if !sqldb.IsPostgres(store.DB()) {
			changes = append(changes, "lease_count = 'many'", "lease_owner = CAST(x'ff00' AS TEXT)", "intent_json = x'00ff'")
		}
		for i, change := range changes {
			bad, good := fmt.Sprint("bad-", i), fmt.Sprint("good-", i)
			submit(t, q, bad, good)
			must(store.DB().DB.Exec("UPDATE tasks SET " + change + " WHERE task_id = '" + bad + "'"))

			must(q.Report(t.Context(), paid(lease(t, q, good))))
			task := must(q.Get(t.Context(), bad))
			if task.Status != orderqueue.StatusNeedsHuman || !task.MayHaveSubmitted {
				t.Errorf("%s: the task is %s, may_have_submitted %t", change, task.Status, task.MayHaveSubmitted)
			}
			column, _, _ := strings.Cut(change, " ")
			alerts := must(q.Alerts(t.Context(), orderqueue.AlertFilter{Kind: orderqueue.AlertBadRecord, Subject: bad})).Items
			if len(alerts) != 1 || !strings.Contains(alerts[0].Message, column) {
				t.Errorf("%s: the alerts are %+v", change, alerts)
			}
		}
		if page := must(q.List(t.Context(), orderqueue.Filter{})); len(page.Items) != 2*len(changes) {
			t.Errorf("%d tasks are listed", len(page.Items))
		}
		checkCounts(t, store)
		if number(t, store.DB(), `SELECT count(*) FROM tasks WHERE task_id = 'bad-0' AND damaged_json LIKE '%"custo'`) != 1 {
			t.Error("the text that could not be decoded was not kept")
		}
	})
}

func TestADamagedActiveRowFreesItsLaneAndGetsNoPermit(t *testing.T) {
	bothDialects(t, func(t *testing.T, connect func() *ordersql.Store) {
		store := connect()
		submit(t, newQueue(store), "bad", "good")
		claim := lease(t, newQueue(store), "bad")
		must(store.DB().Exec("UPDATE tasks SET lease_expires_at = 'soon' WHERE task_id = 'bad'"))

		q := newQueue(connect())
		lease(t, q, "good")
		if _, err := q.Permit(t.Context(), orderqueue.PermitRequest{Claim: claim, RequestID: "r"}); !errors.Is(err, orderqueue.ErrLeaseLost) {
			t.Errorf("got %v", err)
		}
		checkCounts(t, store)
	})
}

func TestAQueuedRowDeletedByHandDoesNotBlockItsRoute(t *testing.T) {
	bothDialects(t, func(t *testing.T, connect func() *ordersql.Store) {
		store := connect()
		q := newQueue(store)
		submit(t, q, "gone", "next")
		must(store.DB().Exec("DELETE FROM tasks WHERE task_id = 'gone'"))
		if _, err := q.Lease(t.Context(), orderqueue.LeaseRequest{WorkerID: "w1"}); !errors.Is(err, orderqueue.ErrTaskNotFound) {
			t.Errorf("got %v", err)
		}
		lease(t, q, "next")
		checkCounts(t, store)
	})
}

func TestADamagedEventOrWorkerStopsNoRead(t *testing.T) {
	store := open(t, newPath(t))
	q := newQueue(store)
	submit(t, q, "t")
	lease(t, q, "t")
	must(store.DB().Exec("UPDATE task_events SET data_json = '{', at = 7 WHERE seq = 1; UPDATE workers SET registration_json = ''"))
	if got := eventTypes(t, q, "t"); got != "submitted leased" {
		t.Errorf("the log is %q", got)
	}
	if workers := must(q.Workers(t.Context())); len(workers) != 1 || workers[0].WorkerID != "w1" {
		t.Errorf("the workers are %+v", workers)
	}
}

func TestAReportResentAfterABusyDatabaseMakesOneRowAndOneEvent(t *testing.T) {
	bothDialects(t, func(t *testing.T, connect func() *ordersql.Store) {
		store := connect()
		q := newQueue(store)
		submit(t, q, "t")
		report := paid(lease(t, q, "t"))

		check(t, sqldb.Write(t.Context(), connect().DB(), "orderqueue", func(context.Context, bun.Tx) error {
			ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
			defer cancel()
			if _, err := q.Report(ctx, report); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("while the lock was held: %v", err)
			}
			if task := must(q.Get(t.Context(), "t")); task.Status != orderqueue.StatusLeased {
				t.Errorf("a read while the lock was held finds the task %s", task.Status)
			}
			return nil
		}))
		must(q.Report(t.Context(), report))
		must(q.Report(t.Context(), report))
		if rows, log := number(t, store.DB(), "SELECT count(*) FROM task_reports"), eventTypes(t, q, "t"); rows != 1 || log != "submitted leased succeeded" {
			t.Errorf("%d rows, and the log is %q", rows, log)
		}
	})
}

// afterView runs a function once, between a read and whatever follows it.
type afterView struct {
	orderqueue.Store
	then func()
}

func (s *afterView) View(ctx context.Context, fn func(orderqueue.Reader) error) error {
	err := s.Store.View(ctx, fn)
	if then := s.then; then != nil {
		s.then = nil
		then()
	}
	return err
}

func TestAFinishBetweenTheSweepsReadAndItsWriteStands(t *testing.T) {
	bothDialects(t, func(t *testing.T, connect func() *ordersql.Store) {
		// The sweeper's clock says that the lease is over, and its cache has the task as leased.
		var ahead atomic.Int64
		store := &afterView{Store: connect()}
		sweeper := must(orderqueue.New(store, orderqueue.Config{
			Scope: orderqueue.ScopeAccount, Now: func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) },
		}))
		submit(t, sweeper, "t")
		report, other := paid(lease(t, sweeper, "t")), newQueue(connect())
		ahead.Store(int64(6 * time.Minute))
		store.then = func() { must(other.Report(t.Context(), report)) }

		check(t, sweeper.Sweep(t.Context()))
		if log := eventTypes(t, other, "t"); log != "submitted leased succeeded" {
			t.Errorf("the log is %q", log)
		}
	})
}

func TestOnAFullDiskExactlyTheAcknowledgedSubmitsAreKept(t *testing.T) {
	t.Parallel()
	store := open(t, newPath(t))
	q := newQueue(store)
	store.DB().SetMaxOpenConns(1) // the limit holds for one connection
	must(store.DB().Exec("PRAGMA max_page_count = ?", number(t, store.DB(), "PRAGMA page_count")+60))

	var acknowledged, refused atomic.Int32
	var group errgroup.Group
	for caller := range 8 {
		group.Go(func() error {
			for i := range 30 {
				req := request(fmt.Sprint("t", caller, "-", i))
				req.Intent = fmt.Appendf(nil, `{"text":%q}`, strings.Repeat("x", 2000))
				_, err := q.Submit(t.Context(), req)
				if _, missing := q.Get(t.Context(), req.ID); (err == nil) != (missing == nil) {
					return fmt.Errorf("the submit of %s gave %v, and a read %v", req.ID, err, missing) //nolint:errorlint // either may be nil
				}
				if errors.Is(err, orderqueue.ErrBusy) {
					refused.Add(1)
				} else if err == nil {
					acknowledged.Add(1)
				}
			}
			return nil
		})
	}
	check(t, group.Wait())
	if acknowledged.Load() == 0 || refused.Load() == 0 || acknowledged.Load()+refused.Load() != 240 {
		t.Errorf("%d submits were acknowledged and %d refused as busy", acknowledged.Load(), refused.Load())
	}

	if _, err := q.Health(t.Context()); !errors.Is(err, orderqueue.ErrBusy) {
		t.Errorf("the health gave %v", err)
	}

	must(store.DB().Exec("PRAGMA max_page_count = 1000000"))
	time.Sleep(time.Second) // for which the health keeps its verdict
	must(q.Health(t.Context()))
	submit(t, q, "after")
	checkCounts(t, store)
	if events := number(t, store.DB(), "SELECT max(seq) FROM task_events"); events != int(acknowledged.Load())+1 {
		t.Errorf("%d events for %d tasks", events, acknowledged.Load()+1)
	}
}
