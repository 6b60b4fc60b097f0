package ordersql_test

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/orderonce/orderonce/internal/rig/pgtest"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
)

func TestASubmitInTheCallersTransactionSharesItsFate(t *testing.T) {
	bothDialects(t, func(t *testing.T, connect func() *ordersql.Store) {
		store := connect()
		q := newQueue(store)
		must(store.DB().Exec("CREATE TABLE invoices (id TEXT)"))
		for _, id := range []string{"rolled-back", "kept"} {
			tx := must(store.DB().BeginTx(t.Context(), nil))
			must(tx.Exec("INSERT INTO invoices VALUES (?)", id))
			must(q.SubmitIn(t.Context(), store.In(tx.Tx), request(id)))
			if must(q.SubmitIn(t.Context(), store.In(tx.Tx), request(id))).Created {
				t.Error("a repeat in the same transaction made a task")
			}
			other := request(id)
			other.Site = "bank"
			if _, err := q.SubmitIn(t.Context(), store.In(tx.Tx), other); !errors.Is(err, orderqueue.ErrConflict) {
				t.Errorf("other content: %v", err)
			}
			if _, err := q.Get(t.Context(), id); !errors.Is(err, orderqueue.ErrTaskNotFound) {
				t.Errorf("before the commit: %v", err)
			}
			if id == "kept" {
				check(t, tx.Commit())
			} else {
				check(t, tx.Rollback())
			}
		}
		events := must(q.Events(t.Context(), orderqueue.EventFilter{})).Items
		if len(events) != 1 || events[0].TaskID != "kept" || events[0].Seq != 1 || number(t, store.DB(), "SELECT count(*) FROM invoices") != 1 {
			t.Errorf("the log is %+v", events)
		}
		lease(t, q, "kept")
		checkCounts(t, store)
	})
}

func TestAWaitingLeaseGetsTheTaskOnceTheCallerCommits(t *testing.T) {
	bothDialects(t, func(t *testing.T, connect func() *ordersql.Store) {
		store := connect()
		q := newQueue(store) // nothing sweeps, so only the submit can wake the poll
		var poll errgroup.Group
		var got *orderqueue.Lease
		poll.Go(func() (err error) {
			got, err = q.Lease(t.Context(), orderqueue.LeaseRequest{WorkerID: "w1", Wait: 20 * time.Second})
			return err
		})
		for len(must(q.Workers(t.Context()))) == 0 {
			time.Sleep(time.Millisecond)
		}
		tx := must(store.DB().BeginTx(t.Context(), nil))
		must(q.SubmitIn(t.Context(), store.In(tx.Tx), request("t")))
		for range 50 { // work that gives the poll time to look too early
			number(t, tx, "SELECT count(*) FROM tasks")
		}
		check(t, tx.Commit())
		if err := poll.Wait(); err != nil || got == nil {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func TestAFailedUpdateLeavesTheCallersTransactionUsable(t *testing.T) {
	bothDialects(t, func(t *testing.T, connect func() *ordersql.Store) {
		store := connect()
		q := newQueue(store)
		tx := must(store.DB().BeginTx(t.Context(), nil))
		task := must(q.SubmitIn(t.Context(), store.In(tx.Tx), request("t"))).Task
		err := store.In(tx.Tx).Update(t.Context(), func(tx orderqueue.Tx) error {
			_, err := tx.PutTask(&orderqueue.Record{Task: task}, nil)
			return err
		})
		if err == nil {
			t.Error("the id was taken twice")
		}
		must(q.SubmitIn(t.Context(), store.In(tx.Tx), request("u")))
		check(t, tx.Commit())
		if total := must(q.List(t.Context(), orderqueue.Filter{})).Total; total != 2 {
			t.Errorf("%d tasks", total)
		}
	})
}

func TestAPostgreSQLTransactionWithAnOldSnapshotIsInvalidAndStaysUsable(t *testing.T) {
	store := must(ordersql.New(t.Context(), pgtest.Open(t)))
	for _, level := range []sql.IsolationLevel{sql.LevelRepeatableRead, sql.LevelSerializable} {
		tx := must(store.DB().BeginTx(t.Context(), &sql.TxOptions{Isolation: level}))
		_, err := newQueue(store).SubmitIn(t.Context(), store.In(tx.Tx), request("t"))
		if !errors.Is(err, orderqueue.ErrInvalid) || !strings.Contains(err.Error(), "read committed") {
			t.Errorf("%s: got %v", level, err)
		}
		check(t, tx.Commit())
	}
}

func TestASubmitInATransactionThatSQLiteHasRolledBackIsRefused(t *testing.T) {
	store := open(t, newPath(t))
	q := newQueue(store)
	must(store.DB().Exec("CREATE TABLE stats (n INTEGER)"))
	tx := must(store.DB().BeginTx(t.Context(), nil))
	short, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := tx.ExecContext(short, "INSERT INTO stats WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x+1 FROM c) SELECT max(x) FROM c"); err == nil {
		t.Fatal("the endless statement ended")
	}
	if _, err := q.SubmitIn(t.Context(), store.In(tx.Tx), request("t")); !errors.Is(err, orderqueue.ErrInvalid) {
		t.Errorf("the submit gave %v", err)
	}
	if tx.Commit() == nil {
		t.Error("the commit succeeded")
	}
	if _, err := q.Get(t.Context(), "t"); !errors.Is(err, orderqueue.ErrTaskNotFound) {
		t.Errorf("a read gave %v", err)
	}
}
