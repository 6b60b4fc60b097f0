package ordersql_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/sqlitedialect"
	"modernc.org/sqlite"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
)

// recorder is a SQLite driver that notes every statement. Its connections hide
// the driver's shortcuts, so that each statement is prepared.
type recorder struct {
	dsn        string
	statements map[string]bool
}

func (r recorder) Driver() driver.Driver { return &sqlite.Driver{} }

func (r recorder) Connect(context.Context) (driver.Conn, error) {
	conn, err := r.Driver().Open(r.dsn)
	if err != nil {
		return nil, err
	}
	return recordingConn{conn, conn.(driver.ConnBeginTx), r.statements}, nil
}

type recordingConn struct {
	driver.Conn
	driver.ConnBeginTx
	statements map[string]bool
}

func (c recordingConn) Prepare(query string) (driver.Stmt, error) {
	c.statements[query] = true
	return c.Conn.Prepare(query)
}

// The benchmark shows that times do not grow with the tables. This shows why, without a clock.
func TestEverydayCallsNeitherScanNorSortATableThatGrows(t *testing.T) {
	r := recorder{"file:" + filepath.ToSlash(newPath(t)) + "?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)", map[string]bool{}}
	db := bun.NewDB(sql.OpenDB(r), sqlitedialect.New())
	defer db.Close()
	q, ctx := newQueue(must(ordersql.New(t.Context(), db))), t.Context()
	clear(r.statements)

	submit(t, q, "a", "b")
	claim := lease(t, q, "a")
	lease(t, q, "a")
	must(q.Permit(ctx, orderqueue.PermitRequest{Claim: claim, RequestID: "r"}))
	must(q.Report(ctx, paid(claim)))
	must(q.Lease(ctx, orderqueue.LeaseRequest{WorkerID: "w2", Account: orderqueue.AnyAccount}))
	must(q.Get(ctx, "b"))
	must(q.Health(ctx))
	must(q.Events(ctx, orderqueue.EventFilter{TaskID: "a"}))
	must(q.Events(ctx, orderqueue.EventFilter{After: 1}))
	must(q.WorkerTasks(ctx, orderqueue.WorkerTaskFilter{WorkerID: "w1"}))
	for _, f := range []orderqueue.Filter{
		{Statuses: []orderqueue.Status{orderqueue.StatusSucceeded}}, {Account: "x"}, {SiteOrderID: "order-a"},
		{Statuses: []orderqueue.Status{orderqueue.StatusStale, orderqueue.StatusNeedsHuman}},
		{CreatedSince: time.Now()}, {OrderedSince: time.Now()},
	} {
		must(q.List(ctx, f))
	}

	scan := regexp.MustCompile(`SCAN (tasks|task_\w+|route_heads|queue_alerts$)`)
	var statements []string
	for statement := range r.statements {
		statements = append(statements, statement)
	}
	if len(statements) < 20 {
		t.Fatalf("only %d statements were seen", len(statements))
	}
	for _, statement := range statements {
		args := make([]any, strings.Count(statement, "?"))
		rows := must(db.DB.Query("EXPLAIN QUERY PLAN "+statement, args...))
		for rows.Next() {
			var id, parent, cost int
			var step string
			check(t, rows.Scan(&id, &parent, &cost, &step))
			leasing := strings.Contains(statement, "priority DESC") || strings.Contains(statement, "ORDER BY unassigned")
			if scan.MatchString(step) || leasing && strings.Contains(step, "TEMP B-TREE") {
				t.Errorf("%s\nin %s", step, statement)
			}
		}
		check(t, rows.Err())
	}
}
