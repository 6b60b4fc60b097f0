package ordersql_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/sqlitedialect"

	"github.com/orderonce/orderonce/internal/rig/pgtest"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
)

var firstOrder = time.Date(2026, 8, 1, 0, 0, 0, 0, time.UTC)

// putOrders saves n succeeded tasks, each after edit has seen it.
func putOrders(t *testing.T, store orderqueue.Store, n int, edit func(i int, r *orderqueue.Record)) {
	check(t, store.Update(t.Context(), func(tx orderqueue.Tx) error {
		for i := range n {
			at := firstOrder.Add(time.Duration(i) * time.Second)
			r := orderqueue.Record{Task: orderqueue.Task{
				ID: fmt.Sprint("t", i), Site: "shop", Account: "main", Mode: orderqueue.ModeLive, Status: orderqueue.StatusSucceeded,
				Intent: json.RawMessage(`{}`), CreatedAt: at, UpdatedAt: at, Facts: orderqueue.Facts{OrderedAt: at},
			}}
			edit(i, &r)
			if _, _, err := tx.Task(r.ID); err != nil {
				return err
			}
			if _, err := tx.PutTask(&r, nil); err != nil {
				return err
			}
		}
		return nil
	}))
}

func TestAListIsReadByTheIndexThatHasTheFewestTasks(t *testing.T) {
	r := recorder{"file:" + filepath.ToSlash(newPath(t)) + "?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)", map[string]bool{}}
	db := bun.NewDB(sql.OpenDB(r), sqlitedialect.New())
	defer db.Close()
	store := must(ordersql.New(t.Context(), db))
	putOrders(t, store, 100, func(i int, r *orderqueue.Record) {
		switch i {
		case 0:
			r.Site = "rare"
		case 1:
			r.Account = "rare"
		case 2:
			r.Status = orderqueue.StatusFailed
		}
	})
	// plan returns the steps of the statements that read the table.
	plan := func(table string, read func(orderqueue.Reader) error) (steps string) {
		clear(r.statements)
		check(t, store.View(t.Context(), read))
		var statements []string
		for statement := range r.statements {
			if strings.Contains(statement, "FROM "+table+" ") {
				statements = append(statements, statement)
			}
		}
		for _, statement := range statements {
			rows := must(db.DB.Query("EXPLAIN QUERY PLAN "+statement, make([]any, strings.Count(statement, "?"))...))
			for rows.Next() {
				var id, parent, cost int
				var step string
				check(t, rows.Scan(&id, &parent, &cost, &step))
				steps += step + "\n"
			}
			check(t, rows.Err())
		}
		return steps
	}

	succeeded, failed := []orderqueue.Status{orderqueue.StatusSucceeded}, []orderqueue.Status{orderqueue.StatusFailed}
	for _, c := range []struct {
		filter orderqueue.Filter
		index  string
	}{
		{orderqueue.Filter{Site: "rare"}, "idx_tasks_site"},
		{orderqueue.Filter{Site: "rare", Statuses: succeeded, Account: "main"}, "idx_tasks_site"},
		{orderqueue.Filter{Site: "rare", OrderedSince: firstOrder, MaxBytes: 1 << 20}, "idx_tasks_site"},
		{orderqueue.Filter{Site: "shop", Statuses: succeeded, Account: "rare"}, "idx_tasks_account"},
		{orderqueue.Filter{Site: "shop", Statuses: failed, Account: "main", CreatedSince: firstOrder}, "idx_tasks_status"},
		{orderqueue.Filter{OrderedSince: firstOrder}, "idx_tasks_ordered"},
		// A later page does not read the whole range of dates again, unless it is the last.
		{orderqueue.Filter{OrderedSince: firstOrder, Paging: orderqueue.Paging{Before: 50, Limit: 10}}, ""},
		{orderqueue.Filter{CreatedSince: firstOrder, Paging: orderqueue.Paging{Before: 50, Limit: 10}}, ""},
		{orderqueue.Filter{OrderedSince: firstOrder, Paging: orderqueue.Paging{Before: 5, Limit: 10}}, "idx_tasks_ordered"},
	} {
		steps := plan("tasks", func(r orderqueue.Reader) error { _, err := r.Tasks(orderqueue.TaskQuery{Filter: c.filter}); return err })
		if strings.Contains(steps, "SCAN tasks") || !strings.Contains(steps, c.index) || c.index == "" && strings.Contains(steps, "idx_") {
			t.Errorf("%+v is not read by %q:\n%s", c.filter, c.index, steps)
		}
	}

	kind := orderqueue.AlertDuplicateOrder
	for query, index := range map[orderqueue.AlertQuery]string{
		{AlertFilter: orderqueue.AlertFilter{Kind: kind, All: true}}:                               "idx_queue_alerts_kind",
		{AlertFilter: orderqueue.AlertFilter{Kind: kind, All: true}, Lasting: true}:                "idx_queue_alerts_lasting",
		{AlertFilter: orderqueue.AlertFilter{Kind: kind, Subject: "t1", All: true}, Lasting: true}: "idx_queue_alerts_subject",
		{AlertFilter: orderqueue.AlertFilter{Kind: kind}}:                                          "idx_queue_alerts_lasting",
	} {
		if steps := plan("queue_alerts", func(r orderqueue.Reader) error { _, err := r.Alerts(query); return err }); !strings.Contains(steps, index) {
			t.Errorf("%+v is not read by %s:\n%s", query, index, steps)
		}
	}
}

func TestTheStoreReadsNoMoreOfAPageThanItsBytesAllow(t *testing.T) {
	bothDialects(t, func(t *testing.T, connect func() *ordersql.Store) {
		store, text := connect(), strings.Repeat("x", 10_000)
		putOrders(t, store, 20, func(_ int, r *orderqueue.Record) { r.Intent = json.RawMessage(`{"a":"` + text + `"}`) })
		event := orderqueue.Event{Type: orderqueue.EventSubmitted, TaskID: "t1", Data: orderqueue.EventData{Task: &orderqueue.Summary{Detail: text}}}
		check(t, store.Update(t.Context(), func(tx orderqueue.Tx) error { return tx.AppendEvents(slices.Repeat([]orderqueue.Event{event}, 20)) }))

		check(t, store.View(t.Context(), func(r orderqueue.Reader) error {
			for maxBytes, want := range map[int]int{1: 1, 25_000: 3, 1 << 20: 8} {
				filter := orderqueue.Filter{OrderedSince: firstOrder, MaxBytes: maxBytes, Paging: orderqueue.Paging{Limit: 8, Before: 16}}
				tasks := must(r.Tasks(orderqueue.TaskQuery{Filter: filter}))
				if len(tasks) != want || tasks[0].Seq != 15 || tasks[want-1].Seq != int64(16-want) {
					t.Errorf("%d bytes gave %d tasks, want %d from the 15th down", maxBytes, len(tasks), want)
				}
				events := must(r.Events(orderqueue.EventFilter{TaskID: "t1", After: 4, Limit: 8, MaxBytes: maxBytes}))
				if len(events) != want || events[0].Seq != 5 || events[want-1].Seq != int64(4+want) {
					t.Errorf("%d bytes gave %d events, want %d from the 5th up", maxBytes, len(events), want)
				}
			}
			return nil
		}))
	})
}

// A restore asks this for each task, while it raises an alert for each.
func TestOneSubjectsAlertsAreFoundWithoutReadingTheOthersOfATransaction(t *testing.T) {
	t.Parallel()
	const alerts = 1000
	store := openPostgres(t, pgtest.URL(t))
	tx := must(store.DB().DB.BeginTx(t.Context(), nil))
	defer func() { _ = tx.Rollback() }()
	rowsRead := func() (n int) {
		check(t, tx.QueryRow(`SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
			WHERE relnamespace = current_schema()::regnamespace AND relname LIKE '%queue_alerts%'`).Scan(&n))
		return n
	}
	must(tx.Exec(`INSERT INTO queue_alerts (id, kind, subject, cause, message)
		SELECT n, 'needs_human', 't' || n, '', '' FROM generate_series(1, $1::int) AS n`, alerts))
	before := rowsRead()
	check(t, store.In(tx).View(t.Context(), func(r orderqueue.Reader) error {
		query := orderqueue.AlertQuery{AlertFilter: orderqueue.AlertFilter{Subject: "t7", All: true}, Lasting: true}
		page, err := r.Alerts(query)
		if len(page.Items) != 1 {
			t.Errorf("found %+v", page.Items)
		}
		return err
	}))
	if n := rowsRead() - before; n > 10 {
		t.Errorf("%d of %d alerts were read", n, alerts)
	}
}
