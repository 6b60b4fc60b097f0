package postgres_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/orderonce/orderonce/internal/rig/pgtest"
	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
	"github.com/orderonce/orderonce/orderqueue/ordersql/postgres"
	"github.com/orderonce/orderonce/orderqueue/ordertest"
)

var _ orderqueue.Shared = (*postgres.Store)(nil)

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

func open(t *testing.T, url string) *postgres.Store {
	t.Helper()
	store, err := postgres.Open(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { store.Close() })
	return store
}

func newQueue(store orderqueue.Store) *orderqueue.Queue {
	return must(orderqueue.New(store, orderqueue.Config{}))
}

func request(id string) orderqueue.Request {
	return orderqueue.Request{ID: id, Site: "shop", Intent: json.RawMessage(`{"z": 9007199254740993, "a": "注文"}`)}
}

func TestPostgreSQLConformsInAZoneAndIsolationThatAreNotOurs(t *testing.T) {
	t.Parallel()
	var last *postgres.Store
	check(t, ordertest.TestStore(t.Context(), func() (orderqueue.Store, error) {
		if last != nil {
			last.Close() // the server has only so many connections
		}
		last = open(t, pgtest.URL(t)+"&timezone=Asia/Tokyo&default_transaction_isolation=serializable")
		return last, nil
	}))
}

func TestPostgreSQLConformsThroughPgBouncer(t *testing.T) {
	t.Parallel()
	closeLast := func() {}
	check(t, ordertest.TestStore(t.Context(), func() (orderqueue.Store, error) {
		closeLast()
		pooler := pgtest.StartPooler(t, pgtest.URL(t))
		store := open(t, pooler.URL)
		closeLast = func() { store.Close(); pooler.Stop() }
		return store, nil
	}))
}

// directAndPooled runs test on a server, and through PgBouncer.
func directAndPooled(t *testing.T, test func(t *testing.T, url string)) {
	t.Run("direct", func(t *testing.T) { test(t, pgtest.URL(t)) })
	t.Run("pgbouncer", func(t *testing.T) { test(t, pgtest.StartPooler(t, pgtest.URL(t)).URL) })
}

func TestASubmitInAPgxTransactionSharesItsFate(t *testing.T) {
	directAndPooled(t, func(t *testing.T, url string) {
		ctx, store := t.Context(), open(t, url)
		q, conn := newQueue(store), must(pgx.Connect(ctx, url))
		defer conn.Close(ctx)
		for id, end := range map[string]func(pgx.Tx, context.Context) error{"kept": pgx.Tx.Commit, "undone": pgx.Tx.Rollback} {
			tx := must(conn.Begin(ctx))
			first, repeat := must(q.SubmitIn(ctx, store.InPgx(tx), request(id))), must(q.SubmitIn(ctx, store.InPgx(tx), request(id)))
			if !first.Created || repeat.Created {
				t.Errorf("the receipts are %+v and %+v", first, repeat)
			}
			check(t, end(tx, ctx))
			if _, err := q.SubmitIn(ctx, store.InPgx(tx), request("late")); !errors.Is(err, pgx.ErrTxClosed) {
				t.Errorf("after the end: %v", err)
			}
		}
		direct := must(q.Submit(ctx, request("direct"))).Task
		tasks := must(q.List(ctx, orderqueue.Filter{})).Items
		if len(tasks) != 2 || tasks[1].ID != "kept" || string(tasks[1].Intent) != string(direct.Intent) {
			t.Errorf("the tasks are %+v", tasks)
		}
	})
}

func TestGatewaysStartAndMigrateAtOnce(t *testing.T) {
	url := pgtest.URL(t)
	var group errgroup.Group
	for i := range 4 {
		group.Go(func() error {
			store, err := postgres.Open(t.Context(), url)
			if err != nil {
				return err
			}
			_, err = newQueue(store).Submit(t.Context(), request(fmt.Sprint("t", i)))
			return errors.Join(err, store.Close())
		})
	}
	check(t, group.Wait())
}

// unswept lets nothing but a notification wake its queue's polls.
type unswept struct {
	*postgres.Store
	listening func()
}

type sweeping struct{}

func (s unswept) View(ctx context.Context, fn func(orderqueue.Reader) error) error {
	if ctx.Value(sweeping{}) != nil {
		return errors.New("no sweep in this test")
	}
	return s.Store.View(ctx, fn)
}

func (s unswept) Watch(ctx context.Context, changed func()) {
	s.Store.Watch(ctx, func() { s.listening(); changed() })
}

func TestASubmitOnOneGatewayWakesAPollOnAnother(t *testing.T) { directAndPooled(t, wakesAPoll) }

func wakesAPoll(t *testing.T, url string) {
	listening := make(chan struct{})
	here, there := newQueue(open(t, url)), newQueue(unswept{open(t, url), sync.OnceFunc(func() { close(listening) })})
	ctx, stop := context.WithCancel(context.WithValue(t.Context(), sweeping{}, true))
	var running, poll errgroup.Group
	running.Go(func() error { return there.Run(ctx) })
	defer func() { stop(); check(t, running.Wait()) }()
	<-listening

	var lease *orderqueue.Lease
	poll.Go(func() (err error) {
		// Shorter than the slow polling, which would hide a lost notification.
		lease, err = there.Lease(t.Context(), orderqueue.LeaseRequest{WorkerID: "w1", Wait: 4500 * time.Millisecond})
		return err
	})
	for len(must(here.Workers(t.Context()))) == 0 {
		time.Sleep(time.Millisecond)
	}
	must(here.Submit(t.Context(), request("t")))
	if err := poll.Wait(); err != nil || lease == nil {
		t.Errorf("got %v, %v", lease, err)
	}
}

func TestLeasesAreJudgedByTheDatabasesClock(t *testing.T) {
	// A function earlier in the search path stands in for a server whose clock is a day ahead.
	url := regexp.MustCompile(`search_path=\w+`).ReplaceAllString(pgtest.URL(t), "$0,pg_catalog")
	must(pgtest.Connect(t, url).Exec("CREATE FUNCTION clock_timestamp() RETURNS timestamptz LANGUAGE sql AS $$ SELECT pg_catalog.clock_timestamp() + '24 hours' $$"))
	q := newQueue(open(t, url))
	must(q.Submit(t.Context(), request("t")))
	lease := must(q.Lease(t.Context(), orderqueue.LeaseRequest{WorkerID: "w1"}))
	if off := time.Until(lease.LeaseExpiresAt) - 24*time.Hour - lease.TTL(); off.Abs() > time.Hour {
		t.Errorf("the lease ends at %v", lease.LeaseExpiresAt)
	}
}

func TestTwoGatewaysSweepingAtOnceLogAnExpiryOnce(t *testing.T) {
	url := pgtest.URL(t)
	q := newQueue(open(t, url))
	must(q.Submit(t.Context(), request("t")))
	must(q.Lease(t.Context(), orderqueue.LeaseRequest{WorkerID: "w1", ClaimID: "c1"}))
	var sweeps errgroup.Group
	for range 2 {
		later := must(orderqueue.New(open(t, url), orderqueue.Config{Now: func() time.Time { return time.Now().Add(24 * time.Hour) }}))
		sweeps.Go(func() error { return later.Sweep(t.Context()) })
	}
	check(t, sweeps.Wait())
	var log []orderqueue.EventType
	for _, e := range must(q.Events(t.Context(), orderqueue.EventFilter{TaskID: "t"})).Items {
		log = append(log, e.Type)
	}
	if got := fmt.Sprint(log); got != "[task.submitted task.leased task.stale alert.raised]" {
		t.Errorf("the log is %s", got)
	}
}

func TestABadURLIsRefusedWithoutItsPassword(t *testing.T) {
	for _, url := range []string{"", "postgres://ops:s3cret@127.0.0.1:port/db", "postgres://ops:s3c/ret%@127.0.0.1/db"} {
		if _, err := postgres.Open(t.Context(), url); err == nil || !strings.Contains(err.Error(), "not valid") || strings.Contains(err.Error(), "s3c") {
			t.Errorf("%q: got %v", url, err)
		}
	}
}

const notes = `CREATE TABLE notes (id {{id}}, done BOOLEAN NOT NULL, body {{blob}}, at {{time}});
	CREATE TABLE note_tags (note_id BIGINT REFERENCES notes (id), "order" TEXT);
	INSERT INTO notes (done) VALUES (FALSE);`

// sqliteGateway returns an open store with tasks at each stage, and another component's tables.
func sqliteGateway(t *testing.T) (*ordersql.Store, string) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "gateway.db")
	store := must(ordersql.Open(ctx, path))
	t.Cleanup(func() { store.Close() })
	q := newQueue(store)
	var submits errgroup.Group
	for i := range 400 { // more than one INSERT holds
		submits.Go(func() error { _, err := q.Submit(ctx, request(fmt.Sprint("t", i))); return err })
	}
	check(t, submits.Wait())
	for _, claimID := range []string{"done", "pressed"} {
		lease := must(q.Lease(ctx, orderqueue.LeaseRequest{WorkerID: "w1", ClaimID: claimID}))
		claim := orderqueue.Claim{TaskID: lease.ID, WorkerID: "w1", ClaimID: claimID}
		must(q.Permit(ctx, orderqueue.PermitRequest{Claim: claim, RequestID: "r1"}))
		must(q.Report(ctx, orderqueue.Report{Claim: claim, State: orderqueue.StatePaid, Terminal: claimID == "done", Facts: orderqueue.Facts{SiteOrderID: claimID}}))
	}
	check(t, sqldb.Migrate(ctx, store.DB(), "notes", notes))
	must(store.DB().Exec(`INSERT INTO notes (done, body) VALUES (TRUE, x'00ff'), (TRUE, NULL);
		DELETE FROM notes WHERE id = 3; INSERT INTO note_tags VALUES (2, 'tag')`))
	return store, path
}

func TestACopyCarriesEveryComponentAndTheGatewayGoesOn(t *testing.T) {
	ctx, url := t.Context(), pgtest.URL(t)
	source, path := sqliteGateway(t)
	all := orderqueue.Filter{Paging: orderqueue.Paging{Limit: 500}}
	tasks, events := must(newQueue(source).List(ctx, all)), must(newQueue(source).Events(ctx, orderqueue.EventFilter{Limit: 500}))
	if _, err := postgres.Copy(ctx, path, url); !errors.Is(err, ordersql.ErrInUse) {
		t.Errorf("while the gateway runs: %v", err)
	}
	check(t, source.Close())
	rows, err := postgres.Copy(ctx, path, url)
	if err != nil || rows["tasks"] != 400 || rows["notes"] != 2 {
		t.Fatalf("got %v, %v", rows, err)
	}

	store := open(t, url)
	q := newQueue(store)
	if diff := cmp.Diff(tasks, must(q.List(ctx, all))) + cmp.Diff(events, must(q.Events(ctx, orderqueue.EventFilter{Limit: 500}))); diff != "" {
		t.Error(diff)
	}
	lease := must(q.Lease(ctx, orderqueue.LeaseRequest{WorkerID: "w1", ClaimID: "pressed"}))
	claim := orderqueue.Claim{TaskID: lease.ID, WorkerID: "w1", ClaimID: "pressed"}
	if _, err := q.Permit(ctx, orderqueue.PermitRequest{Claim: claim, RequestID: "r2"}); !errors.Is(err, orderqueue.ErrPermitRefused) {
		t.Errorf("a second permit: %v", err)
	}
	must(q.Report(ctx, orderqueue.Report{Claim: claim, Outcome: orderqueue.StatusSucceeded}))
	if next := must(q.Lease(ctx, orderqueue.LeaseRequest{WorkerID: "w1", ClaimID: "next"})); next == nil || next.Seq != 3 {
		t.Errorf("the next lease is %+v", next)
	}

	var note string
	check(t, sqldb.Migrate(ctx, store.DB(), "notes", notes))
	must(store.DB().Exec("INSERT INTO notes (done) VALUES (FALSE)"))
	check(t, store.DB().QueryRow("SELECT string_agg(concat_ws(':', id, done, body), ' ' ORDER BY id) FROM notes").Scan(&note))
	if note != `1:f 2:t:\x00ff 4:f` {
		t.Errorf("the notes are %s", note)
	}

	if _, err := postgres.Copy(ctx, path, url); err == nil || !strings.Contains(err.Error(), "not empty") {
		t.Errorf("a second copy: %v", err)
	}
	source = must(ordersql.Open(ctx, path))
	defer source.Close()
	if pauses := must(newQueue(source).Health(ctx)).Pauses; len(pauses) != 1 {
		t.Errorf("the old file's pauses are %v", pauses)
	}
}

func TestACopyThatFailsNamesTheTableAndLeavesNothing(t *testing.T) {
	url := pgtest.URL(t)
	source, path := sqliteGateway(t)
	must(source.DB().Exec(`UPDATE note_tags SET "order" = CAST(x'ff' AS TEXT)`))
	check(t, source.Close())
	if _, err := postgres.Copy(t.Context(), path, url); err == nil || !strings.Contains(err.Error(), "note_tags") {
		t.Errorf("got %v", err)
	}
	var tables int
	check(t, pgtest.Connect(t, url).QueryRow("SELECT count(*) FROM pg_tables WHERE schemaname = current_schema()").Scan(&tables))
	if tables != 0 {
		t.Errorf("%d tables are left", tables)
	}
}
