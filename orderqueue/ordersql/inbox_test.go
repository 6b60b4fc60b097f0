package ordersql_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/orderonce/orderonce/internal/rig/pgtest"
	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
)

// submitOpen submits in a transaction that it leaves open.
func submitOpen(t *testing.T, store *ordersql.Store, q *orderqueue.Queue, ids ...string) *sql.Tx {
	t.Helper()
	tx := must(store.DB().DB.BeginTx(t.Context(), nil))
	t.Cleanup(func() { _ = tx.Rollback() })
	for _, id := range ids {
		_, err := q.SubmitIn(t.Context(), store.In(tx), request(id))
		check(t, err)
	}
	return tx
}

func TestAnOpenTransactionDelaysOnlyASubmitOfItsOwnID(t *testing.T) {
	everyPostgres(t, func(t *testing.T, connect func() *ordersql.Store) {
		store, ctx := connect(), t.Context()
		q := newQueue(store)
		submit(t, q, "old")
		tx := submitOpen(t, store, q, "held", "old")
		var same errgroup.Group
		var answered atomic.Bool
		same.Go(func() error {
			receipt, err := q.Submit(ctx, request("held"))
			if answered.Store(true); receipt.Created {
				return errors.New("the id made a second task")
			}
			return err
		})

		submit(t, q, "old", "other")
		claim := lease(t, q, "old")
		must(q.Renew(ctx, claim))
		must(q.Permit(ctx, orderqueue.PermitRequest{Claim: claim, RequestID: "r"}))
		must(q.Report(ctx, paid(claim)))
		check(t, submitOpen(t, store, q, "third").Commit())
		must(q.Health(ctx))
		if answered.Load() {
			t.Error("the submit of the same id did not wait")
		}
		check(t, errors.Join(tx.Commit(), same.Wait()))
		checkCounts(t, store)
	})
}

func TestASubmitInATransactionMakesOneRoundTripAndHasItsSeqAfterTheCommit(t *testing.T) {
	t.Parallel()
	store := openPostgres(t, pgtest.URL(t))
	q := newQueue(store)
	tx, trips := submitOpen(t, store, q), 0
	in := store.InFunc(func(ctx context.Context, query string, args []any, each func([]driver.Value)) error {
		trips++
		return sqldb.SQLQuery(tx)(ctx, query, args, each)
	})
	must(q.SubmitIn(t.Context(), in, request("named")))
	generated := must(q.SubmitIn(t.Context(), in, request("")))
	if trips != 2 {
		t.Errorf("two submits took %d round trips", trips)
	}
	submit(t, q, "passes")
	check(t, tx.Commit())
	for i, id := range []string{"passes", "named", generated.ID} {
		if got := must(q.Get(t.Context(), id)).Seq; got != int64(i+1) {
			t.Errorf("%s has the Seq %d, want %d", id, got, i+1)
		}
	}
}

func TestARepeatInATransactionIsAnsweredThoughANewTaskWouldBeRefused(t *testing.T) {
	t.Parallel()
	store, outage := openPostgres(t, pgtest.URL(t)), error(nil)
	q := must(orderqueue.New(store, orderqueue.Config{Quote: func(currency string) (orderqueue.Settlement, error) {
		return orderqueue.Settlement{Currency: currency}, outage
	}}))
	req, tx := request("t"), submitOpen(t, store, q)
	req.SettleCurrency = "USD"
	must(q.SubmitIn(t.Context(), store.In(tx), req))
	for _, outage = range []error{nil, errors.New("no such rate"), orderqueue.ErrBusy} {
		if receipt, err := q.SubmitIn(t.Context(), store.In(tx), req); err != nil || receipt.Created {
			t.Errorf("with the quote's error %v, the repeat got %+v, %v", outage, receipt, err)
		}
	}
	req.ID = "new"
	if _, err := q.SubmitIn(t.Context(), store.In(tx), req); !errors.Is(err, orderqueue.ErrBusy) {
		t.Errorf("the new task got %v", err)
	}
}

func TestASubmitThatWaitedForABatchFindsTheTaskWhichThatAdded(t *testing.T) {
	t.Parallel()
	store := openPostgres(t, pgtest.URL(t))
	q := newQueue(store)
	tx := submitOpen(t, store, q)
	var (
		caller  errgroup.Group
		receipt orderqueue.Receipt
		pid     int
	)
	check(t, tx.QueryRow("SELECT pg_backend_pid()").Scan(&pid))
	check(t, store.Update(t.Context(), func(batch orderqueue.Tx) error {
		if _, err := newQueue(within{store, batch}).Submit(t.Context(), request("t")); err != nil {
			return err
		}
		caller.Go(func() (err error) { receipt, err = q.SubmitIn(t.Context(), store.In(tx), request("t")); return err })
		for number(t, store.DB(), fmt.Sprintf("SELECT cardinality(pg_blocking_pids(%d))", pid)) == 0 {
			runtime.Gosched()
		}
		return nil
	}))
	check(t, errors.Join(caller.Wait(), tx.Commit()))
	if log := eventTypes(t, q, "t"); receipt.Created || log != "submitted" {
		t.Errorf("the receipt is %+v, and the log %q", receipt, log)
	}
}

// within runs each update in a transaction that is under way.
type within struct {
	orderqueue.Store
	tx orderqueue.Tx
}

func (w within) Update(_ context.Context, fn func(orderqueue.Tx) error) error { return fn(w.tx) }

func TestTransactionsThatHoldEveryConnectionOfThePoolDelayNoPermit(t *testing.T) {
	t.Parallel()
	store := openPostgres(t, pgtest.URL(t))
	q := newQueue(store)
	for i := range store.DB().Stats().MaxOpenConnections {
		submitOpen(t, store, q, fmt.Sprint("held-", i))
	}
	submit(t, q, "t")
	must(q.Permit(t.Context(), orderqueue.PermitRequest{Claim: lease(t, q, "t"), RequestID: "r"}))
	must(q.Health(t.Context()))
}

func TestOneIDInTwoTransactionsAndOverHTTPMakesOneTask(t *testing.T) {
	everyPostgres(t, func(t *testing.T, connect func() *ordersql.Store) {
		store, ctx := connect(), t.Context()
		q := newQueue(store)
		gateway := httptest.NewServer(must(orderhttp.NewHandler(newQueue(connect()), orderhttp.Config{Tokens: orderhttp.Tokens{Unchecked: true}})))
		defer gateway.Close()
		client := must(orderhttp.NewClient(orderhttp.ClientConfig{URL: gateway.URL, MaxAttempts: 1}))

		const ids = 20
		for i := range ids {
			req := request(fmt.Sprint("t", i))
			var created atomic.Int32
			count := func(receipt orderqueue.Receipt, err error) error {
				if receipt.Created {
					created.Add(1)
				}
				return err
			}
			var race errgroup.Group
			for caller := range 2 {
				race.Go(func() error {
					tx := must(store.DB().DB.BeginTx(ctx, nil))
					receipt, err := q.SubmitIn(ctx, store.In(tx), req)
					if caller == 0 && i%2 == 0 {
						return errors.Join(err, tx.Rollback())
					}
					return errors.Join(count(receipt, err), tx.Commit())
				})
			}
			race.Go(func() error {
				time.Sleep(time.Duration(i) * 100 * time.Microsecond) // so that each of the three sometimes wins
				return count(client.Submit(ctx, req))
			})
			check(t, race.Wait())
			if log := eventTypes(t, q, req.ID); created.Load() != 1 || log != "submitted" {
				t.Errorf("%s was created %d times, and has the log %q", req.ID, created.Load(), log)
			}
		}
		if n := number(t, store.DB(), "SELECT count(*) FROM tasks"); n != ids {
			t.Errorf("%d tasks", n)
		}
	})
}

func TestASubmitOfAnIDThatAHungTransactionHoldsIsBusyAndSpoilsNothing(t *testing.T) {
	t.Parallel()
	store := openPostgres(t, pgtest.URL(t)+"&lock_timeout=200ms")
	q := newQueue(store)
	hung, tx := submitOpen(t, store, q, "t"), submitOpen(t, store, q)
	_, direct := q.Submit(t.Context(), request("t"))
	_, inside := q.SubmitIn(t.Context(), store.In(tx), request("t"))
	for _, err := range []error{direct, inside} {
		if !errors.Is(err, orderqueue.ErrBusy) || !strings.Contains(err.Error(), "same id") {
			t.Errorf("got %v", err)
		}
	}
	check(t, hung.Rollback())
	if !must(q.SubmitIn(t.Context(), store.In(tx), request("t"))).Created {
		t.Error("the id is still taken")
	}
	check(t, tx.Commit())
	lease(t, q, "t")
}

func TestTwoCallersWhoWriteOneRowBeforeAndAfterTheirSubmitsDoNotDeadlock(t *testing.T) {
	everyPostgres(t, func(t *testing.T, connect func() *ordersql.Store) {
		store := connect()
		q := newQueue(store)
		must(store.DB().Exec("CREATE TABLE wallet AS SELECT 0 AS spent"))
		first, second := submitOpen(t, store, q), submitOpen(t, store, q, "b")
		must(first.Exec("UPDATE wallet SET spent = spent + 1"))
		var waiting errgroup.Group
		waiting.Go(func() error {
			_, err := second.Exec("UPDATE wallet SET spent = spent + 1")
			return errors.Join(err, second.Commit())
		})
		must(q.SubmitIn(t.Context(), store.In(first), request("a")))
		check(t, errors.Join(first.Commit(), waiting.Wait()))
		if total := must(q.List(t.Context(), orderqueue.Filter{})).Total; total != 2 {
			t.Errorf("%d tasks", total)
		}
	})
}

func TestEveryCallFindsATaskAtOnceBehindALongInbox(t *testing.T) {
	t.Parallel()
	store, ctx := openPostgres(t, pgtest.URL(t)), t.Context()
	q := newQueue(store)
	ids := make([]string, 1100) // several batches take these in
	for i := range ids {
		ids[i] = fmt.Sprint("t", i)
	}
	check(t, submitOpen(t, store, q, ids...).Commit())
	if must(q.Submit(ctx, request("t1099"))).Created || must(q.Cancel(ctx, "t1098")).Status != orderqueue.StatusCancelled {
		t.Error("a task was missed")
	}
	if total := must(q.List(ctx, orderqueue.Filter{})).Total; total != len(ids) {
		t.Errorf("%d tasks are listed", total)
	}
	lease(t, q, "t0")
	checkCounts(t, store)
}

func TestACallThatBeginsAfterACommitSeesItThoughABatchIsUnderWay(t *testing.T) {
	everyPostgres(t, func(t *testing.T, connect func() *ordersql.Store) {
		store := connect()
		q := newQueue(store)
		tx := submitOpen(t, store, q, "t")
		var err error
		inOneBatch(t, store, func() {}, func() {
			if err = tx.Commit(); err == nil {
				_, err = q.Get(t.Context(), "t")
			}
		})
		check(t, err)
	})
}

func TestARestorePutsTheTasksOfTheInboxInDoubtToo(t *testing.T) {
	t.Parallel()
	store := openPostgres(t, pgtest.URL(t))
	q := newQueue(store)
	check(t, submitOpen(t, store, q, make([]string, 300)...).Commit())
	check(t, store.MarkRestored(t.Context()))
	if tasks := must(q.Health(t.Context())).Tasks; tasks[orderqueue.StatusNeedsHuman] != 300 {
		t.Errorf("the tasks are %v", tasks)
	}
}

func TestADamagedRowOfTheInboxGoesToAPersonAndStopsNoOther(t *testing.T) {
	t.Parallel()
	store := openPostgres(t, pgtest.URL(t))
	q := newQueue(store)
	tx := submitOpen(t, store, q, "bad", "good")
	must(tx.Exec("UPDATE task_inbox SET entry_json = '{' WHERE task_id = 'bad'"))
	check(t, tx.Commit())
	lease(t, q, "good")
	if task := must(q.Get(t.Context(), "bad")); task.Status != orderqueue.StatusNeedsHuman {
		t.Errorf("the task is %s", task.Status)
	}
}

func TestADamagedRowOfTheInboxIsNotLeasedByTheBatchThatTakesItIn(t *testing.T) {
	t.Parallel()
	for _, change := range []string{"entry_json = '{'", "intent_json = '{oops'", "entry_json = replace(entry_json, 'live', 'maybe')"} {
		store := openPostgres(t, pgtest.URL(t))
		q := newQueue(store)
		check(t, q.Sweep(t.Context())) // or the lease would read first
		tx := submitOpen(t, store, q, "bad", "good")
		must(tx.Exec("UPDATE task_inbox SET " + change + " WHERE task_id = 'bad'"))
		check(t, tx.Commit())
		lease(t, q, "good")
		if task := must(q.Get(t.Context(), "bad")); task.Status != orderqueue.StatusNeedsHuman {
			t.Errorf("with %s, the task is %s", change, task.Status)
		}
		checkCounts(t, store)
	}
}

func TestARepeatInATransactionShowsAnExpiryAndWritesNothing(t *testing.T) {
	t.Parallel()
	store := openPostgres(t, pgtest.URL(t))
	submit(t, newQueue(store), "t")
	lease(t, newQueue(store), "t")
	later := must(orderqueue.New(store, orderqueue.Config{Now: func() time.Time { return time.Now().Add(time.Hour) }}))
	tx := submitOpen(t, store, later)
	if receipt := must(later.SubmitIn(t.Context(), store.In(tx), request("t"))); receipt.Created || receipt.Status != orderqueue.StatusStale {
		t.Errorf("the receipt is %+v", receipt)
	}
	check(t, tx.Commit())
}

func TestAnyOtherUpdateInTheCallersTransactionSharesItsFateToo(t *testing.T) {
	bothDialects(t, func(t *testing.T, connect func() *ordersql.Store) {
		store := connect()
		q := newQueue(store)
		submit(t, q, "t")
		for _, want := range []orderqueue.Status{orderqueue.StatusQueued, orderqueue.StatusCancelled} {
			tx := submitOpen(t, store, q)
			must(newQueue(store.In(tx)).Cancel(context.Background(), "t"))
			if want == orderqueue.StatusCancelled {
				check(t, tx.Commit())
			} else {
				check(t, tx.Rollback())
			}
			if got := must(q.Get(t.Context(), "t")).Status; got != want {
				t.Errorf("the task is %s, want %s", got, want)
			}
		}
		checkCounts(t, store)
	})
}

// ANALYZE keeps the old statistics of a table that is empty, as the inbox mostly is.
func TestTheInboxLeavesNoRedactedTextInTheServersStatistics(t *testing.T) {
	t.Parallel()
	store, ctx := openPostgres(t, pgtest.URL(t)), t.Context()
	q := newQueue(store)
	tx, ids := submitOpen(t, store, q), []string{"a", "b"}
	for _, id := range ids {
		req := request(id)
		req.Intent, req.Metadata = []byte(`{"item":"private"}`), map[string]string{"name": "private"}
		must(q.SubmitIn(ctx, store.In(tx), req))
	}
	check(t, tx.Commit())
	must(store.DB().Exec("ANALYZE task_inbox")) // as autovacuum may
	for _, id := range ids {
		must(q.Cancel(ctx, id))
		must(q.Redact(ctx, orderqueue.Redaction{TaskID: id}))
	}
	must(store.DB().Exec("VACUUM (FULL, ANALYZE) task_inbox, tasks"))
	const leaks = "SELECT count(*) FROM pg_stats WHERE schemaname = current_schema() AND concat(most_common_vals, histogram_bounds) LIKE '%private%'"
	if n := number(t, store.DB(), leaks); n != 0 {
		t.Errorf("the statistics of %d columns hold the text", n)
	}
}
