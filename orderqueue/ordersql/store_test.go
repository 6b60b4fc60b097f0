package ordersql_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/sqlitedialect"

	"github.com/orderonce/orderonce/internal/rig/pgtest"
	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
	"github.com/orderonce/orderonce/orderqueue/ordersql/postgres"
	"github.com/orderonce/orderonce/orderqueue/ordertest"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must is for calls that only set a test up.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newPath(t testing.TB) string { return filepath.Join(t.TempDir(), "gateway.db") }

func open(t testing.TB, path string) *ordersql.Store {
	t.Helper()
	store, err := ordersql.Open(t.Context(), path)
	check(t, err)
	t.Cleanup(func() { store.Close() })
	return store
}

func openPostgres(t testing.TB, url string) *ordersql.Store {
	t.Helper()
	store, err := postgres.Open(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { store.Close() })
	return store.Store
}

// databaseTest gets a way to open, as often as it likes, one new database.
type databaseTest func(t *testing.T, connect func() *ordersql.Store)

func bothDialects(t *testing.T, test databaseTest) {
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		path := newPath(t)
		test(t, func() *ordersql.Store { return open(t, path) })
	})
	everyPostgres(t, test)
}

func everyPostgres(t *testing.T, test databaseTest) {
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		url := pgtest.URL(t)
		test(t, func() *ordersql.Store { return openPostgres(t, url) })
	})
	t.Run("pgbouncer", func(t *testing.T) {
		t.Parallel()
		url := pgtest.StartPooler(t, pgtest.URL(t)).URL
		test(t, func() *ordersql.Store { return openPostgres(t, url) })
	})
	t.Run("the caller's pool", func(t *testing.T) {
		t.Parallel()
		url := pgtest.URL(t)
		test(t, func() *ordersql.Store { return must(ordersql.New(t.Context(), pgtest.Connect(t, url))) })
	})
}

func newQueue(store orderqueue.Store) *orderqueue.Queue {
	return must(orderqueue.New(store, orderqueue.Config{Scope: orderqueue.ScopeAccount}))
}

func request(id string) orderqueue.Request {
	return orderqueue.Request{ID: id, Site: "shop", Intent: json.RawMessage(`{"item":"tea"}`)}
}

func submit(t testing.TB, q *orderqueue.Queue, ids ...string) {
	t.Helper()
	for _, id := range ids {
		_, err := q.Submit(t.Context(), request(id))
		check(t, err)
	}
}

// lease takes the next task, which must be id.
func lease(t testing.TB, q *orderqueue.Queue, id string) orderqueue.Claim {
	t.Helper()
	claim := orderqueue.Claim{TaskID: id, WorkerID: "w1", ClaimID: "claim-" + id}
	got, err := q.Lease(t.Context(), orderqueue.LeaseRequest{WorkerID: claim.WorkerID, ClaimID: claim.ClaimID})
	if err != nil || got == nil || got.ID != id {
		t.Fatalf("leased %+v, %v; want task %s", got, err, id)
	}
	return claim
}

func paid(claim orderqueue.Claim) orderqueue.Report {
	facts := orderqueue.Facts{SiteOrderID: "order-" + claim.TaskID, PayableYen: new(int64(1200))}
	return orderqueue.Report{Claim: claim, State: orderqueue.StatePaid, Terminal: true, Facts: facts}
}

func number(t testing.TB, db bun.IDB, query string) (n int) {
	t.Helper()
	check(t, db.QueryRowContext(t.Context(), query).Scan(&n))
	return n
}

func TestSQLiteConforms(t *testing.T) {
	t.Parallel()
	check(t, ordertest.TestStore(t.Context(), func() (orderqueue.Store, error) { return open(t, newPath(t)), nil }))
}

// alternating sends each call to the next of several stores on one database.
type alternating struct {
	stores []*ordersql.Store
	calls  atomic.Int64
}

func (a *alternating) next() *ordersql.Store {
	return a.stores[a.calls.Add(1)/3%int64(len(a.stores))]
}

func (a *alternating) View(ctx context.Context, fn func(orderqueue.Reader) error) error {
	return a.next().View(ctx, fn)
}

func (a *alternating) Update(ctx context.Context, fn func(orderqueue.Tx) error) error {
	return a.next().Update(ctx, fn)
}

func TestTwoStoresOnOneFileConformAsOne(t *testing.T) {
	t.Parallel()
	check(t, ordertest.TestStore(t.Context(), func() (orderqueue.Store, error) {
		path := newPath(t)
		return &alternating{stores: []*ordersql.Store{open(t, path), open(t, path)}}, nil
	}))
}

func TestSQLiteConformsOnAMachineInTokyoAndInLosAngeles(t *testing.T) {
	for _, zone := range []string{"Asia/Tokyo", "America/Los_Angeles"} {
		t.Run(zone, func(t *testing.T) {
			t.Parallel()
			cmd := exec.CommandContext(t.Context(), must(os.Executable()), "-test.run=^TestSQLiteConforms$", "-test.v")
			cmd.Env = append(os.Environ(), "TZ="+zone)
			if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS") {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}

func TestACallersOwnPoolOfOneConnectionWorks(t *testing.T) {
	dsn := "file:" + filepath.ToSlash(newPath(t)) + "?_txlock=immediate&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"
	db := bun.NewDB(must(sql.Open("sqlite", dsn)), sqlitedialect.New())
	defer db.Close()
	db.SetMaxOpenConns(1)
	store := must(ordersql.New(t.Context(), db))
	q := newQueue(store)
	submit(t, q, "t")
	must(q.Report(t.Context(), paid(lease(t, q, "t"))))
	check(t, store.Close())
	if n := number(t, db, "SELECT count(*) FROM tasks WHERE status = 'succeeded'"); n != 1 {
		t.Errorf("%d tasks succeeded", n)
	}
}

func TestSettingsThatCouldLoseACommitAreRefused(t *testing.T) {
	for pragmas, want := range map[string]string{
		"": "journal_mode", "?_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)": "synchronous",
	} {
		db := bun.NewDB(must(sql.Open("sqlite", "file:"+filepath.ToSlash(newPath(t))+pragmas)), sqlitedialect.New())
		if _, err := ordersql.New(t.Context(), db); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error about %s", pragmas, err, want)
		}
		db.Close()
	}
	db := pgtest.Connect(t, pgtest.URL(t)+"&synchronous_commit=off")
	if _, err := ordersql.New(t.Context(), db); err == nil || !strings.Contains(err.Error(), "synchronous_commit") {
		t.Errorf("got %v", err)
	}
}

func TestANewerSchemaIsRefused(t *testing.T) {
	path := newPath(t)
	must(open(t, path).DB().Exec("INSERT INTO " + sqldb.VersionTable + " VALUES ('orderqueue', 99, '', '')"))
	if _, err := ordersql.Open(t.Context(), path); !errors.Is(err, ordersql.ErrNewerSchema) {
		t.Errorf("got %v", err)
	}
}

func TestPlainSQLReadsTasksReportsAndWorkers(t *testing.T) {
	bothDialects(t, func(t *testing.T, connect func() *ordersql.Store) {
		store := connect()
		q := newQueue(store)
		submit(t, q, "t")
		claim := lease(t, q, "t")
		must(q.Report(t.Context(), orderqueue.Report{Claim: claim, State: orderqueue.StatePaid}))
		report := paid(claim)
		report.EvidenceRef, report.Detail, report.PayDeadline = "t/03", "it's paid?", time.Date(2030, 1, 2, 9, 0, 0, 0, time.FixedZone("", 9*3600))
		must(q.Report(t.Context(), report))

		var line string
		check(t, store.DB().QueryRow(`SELECT concat_ws(' ', site, intent_json, status, lease_owner, lease_expires_at, lease_count,
				state, payable_yen, pay_deadline, r.site_order_id, evidence_ref, detail)
			FROM tasks t JOIN task_reports r ON r.task_id = t.task_id JOIN workers ON worker_id = lease_owner
			WHERE created_at <= last_seen_at AND reported_at <= updated_at`).Scan(&line))
		if want := `shop {"item":"tea"} succeeded w1 1 paid 1200 2030-01-02T00:00:00.000000Z order-t t/03 it's paid?`; line != want {
			t.Errorf("got  %s\nwant %s", line, want)
		}
	})
}

func TestTheDatabaseItselfRefusesTwoActiveTasksInALane(t *testing.T) {
	bothDialects(t, func(t *testing.T, connect func() *ordersql.Store) {
		store := connect()
		q := newQueue(store)
		submit(t, q, "a", "b")
		lease(t, q, "a")
		_, err := store.DB().Exec("UPDATE tasks SET status = 'leased', lane = (SELECT lane FROM tasks WHERE task_id = 'a') WHERE task_id = 'b'")
		if err == nil || !strings.Contains(strings.ToLower(err.Error()), "unique") {
			t.Errorf("got %v", err)
		}
	})
}
