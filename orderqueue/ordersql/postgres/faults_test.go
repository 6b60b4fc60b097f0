package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/uptrace/bun"
	"golang.org/x/sync/errgroup"

	"github.com/orderonce/orderonce/internal/rig/pgtest"
	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
	"github.com/orderonce/orderonce/orderqueue/ordersql/postgres"
)

// eventually repeats fn until it succeeds.
func eventually(t *testing.T, fn func() error) {
	t.Helper()
	for start := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		err := fn()
		if err == nil {
			return
		}
		if time.Since(start) > time.Minute {
			t.Fatal(err)
		}
	}
}

func awaitHealth(t *testing.T, q *orderqueue.Queue, want int) {
	t.Helper()
	handler := must(orderhttp.NewHandler(q, orderhttp.Config{Tokens: orderhttp.Tokens{Unchecked: true}}))
	eventually(t, func() error {
		answer := httptest.NewRecorder()
		if handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/health", nil)); answer.Code != want {
			return fmt.Errorf("/health is %d, want %d: %s", answer.Code, want, answer.Body)
		}
		return nil
	})
}

func leased(t *testing.T, q *orderqueue.Queue) orderqueue.PermitRequest {
	must(q.Submit(t.Context(), request("t")))
	must(q.Lease(t.Context(), orderqueue.LeaseRequest{WorkerID: "w1", ClaimID: "c1"}))
	return orderqueue.PermitRequest{Claim: orderqueue.Claim{TaskID: "t", WorkerID: "w1", ClaimID: "c1"}, RequestID: "r1"}
}

// allFail makes the calls at once. Each must fail within one limit, not two.
func allFail(t *testing.T, calls ...func(context.Context) error) {
	t.Helper()
	var group errgroup.Group
	for i, call := range calls {
		group.Go(func() error {
			start := time.Now()
			if err := call(context.Background()); err == nil || time.Since(start) >= 2*sqldb.LockWait {
				return fmt.Errorf("call %d gave %v after %v", i, err, time.Since(start)) //nolint:errorlint // it may be nil
			}
			return nil
		})
	}
	check(t, group.Wait())
}

// busy returns nil, as for a call that did not fail, unless err is error 1006.
func busy[T any](_ T, err error) error {
	if errors.Is(err, orderqueue.ErrBusy) {
		return err
	}
	return nil
}

// The faults run side by side, as each takes the real limit.
func TestNoCallWaitsForGoodOnAServerThatDoesNotAnswer(t *testing.T) {
	t.Parallel()
	var faults sync.WaitGroup
	defer faults.Wait()
	for name, fault := range map[string]func(*testing.T){
		"silent at the commit": silentAtTheCommit, "frozen": frozen, "frozen under the sweeper": frozenUnderTheSweeper,
		"a synchronous standby is missing": standbyMissing,
	} {
		faults.Go(func() { t.Run(name, fault) })
	}
}

func silentAtTheCommit(t *testing.T) {
	relay, url := pgtest.StartRelay(t, pgtest.URL(t))
	q := newQueue(open(t, url))
	permit := leased(t, q)
	relay.SilenceAt("COMMIT\x00")
	allFail(t, func(ctx context.Context) error { return busy(q.Permit(ctx, permit)) })

	// The server still has the silent connection, and has ended its transaction.
	must(q.Permit(t.Context(), permit))
	awaitHealth(t, q, http.StatusOK)
}

func frozen(t *testing.T) {
	relay, url := pgtest.StartRelay(t, pgtest.URL(t))
	store, stopping := open(t, url), open(t, url)
	q := newQueue(store)
	permit := leased(t, q)
	nothing := func(context.Context, bun.Tx) error { return nil }
	calls := []func(context.Context) error{
		func(ctx context.Context) error { return busy(q.Permit(ctx, permit)) },
		func(ctx context.Context) error { return busy(q.Health(ctx)) },
		q.Sweep,
		func(ctx context.Context) error { return sqldb.Write(ctx, store.DB(), "part", nothing) },
		func(ctx context.Context) error { return sqldb.Read(ctx, store.DB(), nothing) },
		func(ctx context.Context) error {
			return sqldb.Bounded(store.DB()).NewRaw("SELECT 1").Scan(ctx, new(int))
		},
		func(ctx context.Context) error { _, err := postgres.Open(ctx, url); return err },
		func(ctx context.Context) error { // as at SIGTERM
			ctx, stop := context.WithTimeout(ctx, time.Second)
			defer stop()
			return errors.Join(newQueue(stopping).Run(ctx), stopping.Close(), ctx.Err())
		},
	}
	for range 20 { // more than there are connections
		calls = append(calls,
			func(ctx context.Context) error { return busy(q.Get(ctx, "t")) },
			func(ctx context.Context) error { return busy(q.Submit(ctx, request(""))) })
	}
	relay.Freeze(true)
	allFail(t, calls...)
	relay.Freeze(false)
	awaitHealth(t, q, http.StatusOK)
	must(q.Permit(t.Context(), permit))
}

// logLines passes on a log's lines, and drops those that nobody waits for.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	select {
	case l <- string(line):
	default:
	}
	return len(line), nil
}

func frozenUnderTheSweeper(t *testing.T) {
	relay, url := pgtest.StartRelay(t, pgtest.URL(t))
	logged := make(logLines, 100)
	q := must(orderqueue.New(open(t, url), orderqueue.Config{LeaseTTL: 3 * time.Second, Logger: slog.New(slog.NewTextHandler(logged, nil))}))
	relay.Freeze(true)
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- q.Run(ctx) }()
	defer func() { stop(); check(t, <-stopped) }()

	eventually(t, func() error {
		for len(logged) > 0 {
			if line := <-logged; strings.Contains(line, "sweep") && strings.Contains(line, "unavailable") {
				return nil
			}
		}
		return errors.New("the failed sweep was not logged")
	})
	relay.Freeze(false)
	eventually(t, func() error {
		if sweep := q.Routines()[0]; sweep.LastErrorAt.IsZero() || !sweep.LastSuccessAt.After(sweep.LastErrorAt) {
			return fmt.Errorf("the sweep has not resumed: %+v", sweep)
		}
		return nil
	})
}

func standbyMissing(t *testing.T) {
	cluster := pgtest.StartCluster(t)
	q, other := newQueue(open(t, cluster.URL)), newQueue(open(t, cluster.URL))
	permit := leased(t, q)
	cluster.Set("synchronous_standby_names", "absent")
	allFail(t, func(ctx context.Context) error { return busy(q.Permit(ctx, permit)) })

	// The permit is committed on this server alone. Its repeat changes nothing, and must wait all the same.
	eventually(t, func() error {
		if !must(other.Get(t.Context(), "t")).MayHaveSubmitted {
			return errors.New("the server has not given up waiting")
		}
		return nil
	})
	repeat := make(chan error, 1)
	go func() { _, err := other.Permit(t.Context(), permit); repeat <- err }()
	admin := pgtest.Connect(t, cluster.URL)
	eventually(t, func() error {
		if len(repeat) > 0 {
			t.Fatalf("the repeat gave %v", <-repeat)
		}
		return admin.QueryRow("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'SyncRep'").Scan(new(int))
	})
	cluster.Set("synchronous_standby_names", "")
	check(t, <-repeat)
	awaitHealth(t, q, http.StatusOK)
}

func TestWhatAServerIsSetToCostsNoWriteInSilence(t *testing.T) {
	t.Parallel()
	cluster := pgtest.StartCluster(t)
	admin := pgtest.Connect(t, cluster.URL)
	store := open(t, cluster.URL)
	q := newQueue(store)

	t.Run("read-only", func(t *testing.T) {
		awaitHealth(t, q, http.StatusOK)
		cluster.Set("default_transaction_read_only", "on")
		awaitHealth(t, q, http.StatusServiceUnavailable)
		cluster.Set("default_transaction_read_only", "off")
		awaitHealth(t, q, http.StatusOK)
	})

	t.Run("synchronous_commit turned off", func(t *testing.T) {
		must(admin.DB.Exec(`CREATE TABLE seen (setting TEXT);
			CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO seen VALUES (current_setting('synchronous_commit')); RETURN NULL; END $$;
			CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON tasks INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note();
			CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON task_inbox INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note()`))
		cluster.Set("synchronous_commit", "off")
		defer cluster.Set("synchronous_commit", "on")
		must(q.Submit(t.Context(), request("")))
		check(t, store.DB().RunInTx(t.Context(), nil, func(ctx context.Context, tx bun.Tx) error {
			_, err := q.SubmitIn(ctx, store.In(tx.Tx), request(""))
			return err
		}))
		var seen string
		check(t, admin.QueryRow("SELECT string_agg(setting, ' ') FROM seen").Scan(&seen))
		if seen != "on on" {
			t.Errorf("the commits had synchronous_commit %s", seen)
		}
	})

	t.Run("encodings", func(t *testing.T) {
		for encoding, works := range map[string]bool{"EUC_JP": false, "SQL_ASCII": true, "LATIN1": true} {
			must(admin.Exec("CREATE DATABASE ? TEMPLATE template0 ENCODING ?", bun.Ident(encoding), encoding))
			store, err := postgres.Open(t.Context(), strings.Replace(cluster.URL, "/postgres?", "/"+encoding+"?", 1))
			if works != (err == nil) || err != nil && !strings.Contains(err.Error(), "encoding is "+encoding) {
				t.Fatalf("%s: got %v", encoding, err)
			}
			if works {
				must(newQueue(store).Submit(t.Context(), request("t")))
				if intent := must(newQueue(store).Get(t.Context(), "t")).Intent; !strings.Contains(string(intent), "注文") {
					t.Errorf("%s: the intent is %s", encoding, intent)
				}
				store.Close()
			}
		}
	})
}

func TestALimitInTheURLThatIsNoTimeIsNamed(t *testing.T) {
	for _, value := range []string{"soon", "-1", "5years", "99999d"} {
		_, err := postgres.Open(t.Context(), pgtest.URL(t)+"&lock_timeout="+value)
		if err == nil || !strings.Contains(err.Error(), "lock_timeout") {
			t.Errorf("%s: got %v", value, err)
		}
	}
}
