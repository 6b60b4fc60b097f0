package postgres_test

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/rig/pgtest"
	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
	"github.com/orderonce/orderonce/orderqueue/ordersql/postgres"
)

const (
	gatewayVariable = "ORDERONCE_TEST_GATEWAY_ON"
	token           = "a-token-for-this-test"
)

// TestMain lets the test binary serve as a gateway process.
func TestMain(m *testing.M) {
	if url := os.Getenv(gatewayVariable); url != "" {
		serveGateway(url)
		return
	}
	m.Run()
}

// serveGateway prints its address, and serves until its input is closed.
func serveGateway(url string) {
	ctx, stop := context.WithCancel(context.Background())
	queue := must(orderqueue.New(must(postgres.Open(ctx, url)), orderqueue.Config{Scope: orderqueue.ScopeAccount}))
	handler := must(orderhttp.NewHandler(queue, orderhttp.Config{Tokens: orderhttp.Tokens{API: token}}))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Println("http://" + listener.Addr().String())
	var group errgroup.Group
	group.Go(func() error { return queue.Run(ctx) })
	group.Go(func() error { return orderhttp.Serve(ctx, listener, handler, nil) })
	_, _ = io.Copy(io.Discard, os.Stdin)
	stop()
	must(0, group.Wait())
}

type gateway struct {
	*orderhttp.Client
	kill func()
}

func startGateway(t *testing.T, url string) *gateway {
	cmd := exec.Command(must(os.Executable()))
	cmd.Env, cmd.Stderr = append(os.Environ(), gatewayVariable+"="+url), os.Stderr
	must(cmd.StdinPipe())
	out := bufio.NewReader(must(cmd.StdoutPipe()))
	check(t, cmd.Start())
	kill := sync.OnceFunc(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	t.Cleanup(kill)
	address, err := out.ReadString('\n')
	check(t, err)
	return &gateway{must(orderhttp.NewClient(orderhttp.ClientConfig{URL: strings.TrimSpace(address), Token: token, MaxAttempts: 1})), kill}
}

// fleet is what a load balancer would be.
type fleet struct {
	gateways        [2]atomic.Pointer[gateway]
	calls, failures atomic.Int64
}

// call repeats fn, on one gateway after the other, until one answers.
func call[A, R any](ctx context.Context, f *fleet, fn func(*orderhttp.Client, context.Context, A) (R, error), arg A) (R, error) {
	for {
		result, err := fn(f.gateways[f.calls.Add(1)%2].Load().Client, ctx, arg)
		if !coded.Transient(err) || ctx.Err() != nil {
			return result, err
		}
		f.failures.Add(1)
		time.Sleep(10 * time.Millisecond)
	}
}

// order does one task, if there is one. Two requests race for its permit, as
// from a worker and from its restarted self.
func (f *fleet) order(ctx context.Context, worker string, busy *[4]atomic.Int32) (done bool, err error) {
	claim := orderqueue.Claim{WorkerID: worker, ClaimID: rand.Text()}
	lease, err := call(ctx, f, (*orderhttp.Client).Lease, orderqueue.LeaseRequest{
		WorkerID: worker, ClaimID: claim.ClaimID, Account: orderqueue.AnyAccount, Wait: 5 * time.Second,
	})
	if lease == nil {
		return false, err
	}
	claim.TaskID = lease.ID
	lane := &busy[lease.Account[0]-'0']
	if lane.Add(1) != 1 {
		return false, fmt.Errorf("task %s was leased in a busy lane", lease.ID)
	}

	var grants atomic.Int32
	var race errgroup.Group
	for range 2 {
		race.Go(func() error {
			_, err := call(ctx, f, (*orderhttp.Client).Permit, orderqueue.PermitRequest{Claim: claim, RequestID: rand.Text()})
			if err == nil {
				grants.Add(1)
			} else if !errors.Is(err, orderqueue.ErrPermitRefused) {
				return err
			}
			return nil
		})
	}
	if err := race.Wait(); err != nil || grants.Load() != 1 {
		return false, errors.Join(err, fmt.Errorf("task %s got %d permits", lease.ID, grants.Load()))
	}
	lane.Add(-1)
	_, err = call(ctx, f, (*orderhttp.Client).Report, orderqueue.Report{Claim: claim, Outcome: orderqueue.StatusSucceeded})
	return err == nil, err
}

// follow reads the feed until every task has succeeded, and returns each one's events.
func (f *fleet) follow(ctx context.Context, tasks int) (map[string]string, error) {
	logs := map[string]string{}
	for cursor, ended := int64(0), 0; ended < tasks; time.Sleep(20 * time.Millisecond) {
		page, err := call(ctx, f, (*orderhttp.Client).Events, orderqueue.EventFilter{After: cursor, Limit: 500, Wait: 5 * time.Second})
		if err != nil {
			return nil, fmt.Errorf("after %d tasks had ended: %w", ended, err)
		}
		for _, e := range page.Items {
			if cursor++; e.Seq != cursor {
				return nil, fmt.Errorf("the feed goes from %d to %d", cursor-1, e.Seq)
			}
			if logs[e.TaskID] += string(e.Type) + " "; e.Type == orderqueue.EventSucceeded {
				ended++
			}
		}
	}
	return logs, nil
}

// submitIn submits in a caller's transaction, after one that it rolls back. It
// repeats whatever fails, as a commit's error does not say whether it happened.
func submitIn(ctx context.Context, store *postgres.Store, q *orderqueue.Queue, req orderqueue.Request) error {
	errUndo := errors.New("undo")
	for _, outcome := range []error{errUndo, nil} {
		for {
			err := store.DB().RunInTx(ctx, nil, func(ctx context.Context, tx bun.Tx) error {
				_, err := q.SubmitIn(ctx, store.In(tx.Tx), req)
				return cmp.Or(err, outcome)
			})
			if errors.Is(err, outcome) {
				break
			}
			if wait.Sleep(ctx, 20*time.Millisecond) != nil {
				return err
			}
		}
	}
	return nil
}

func TestAKilledGatewayACrashAndAFailOverLoseNoTaskGrantNoSecondPermitAndLeaveNoGap(t *testing.T) {
	t.Run("direct", func(t *testing.T) {
		t.Parallel()
		primary := pgtest.StartCluster(t)
		standby := primary.StartStandby()
		// The standby comes first, and must be passed over until it is promoted.
		url := strings.Replace(primary.URL, primary.Host(), standby.Host()+","+primary.Host(), 1)
		surviveFaults(t, url, primary, standby.Promote)
	})
	t.Run("pgbouncer", func(t *testing.T) {
		t.Parallel()
		primary := pgtest.StartCluster(t)
		standby, pooler := primary.StartStandby(), pgtest.StartPooler(t, primary.URL)
		surviveFaults(t, pooler.URL, primary, func() { standby.Promote(); pooler.PointAt(standby.URL) })
	})
}

func surviveFaults(t *testing.T, url string, primary *pgtest.Cluster, failOver func()) {
	const tasks, workers, callers = 500, 8, 4
	application := open(t, url)
	embedded := newQueue(application)
	hung := must(application.DB().BeginTx(t.Context(), nil))
	defer hung.Rollback() //nolint:errcheck // the crash has ended it
	must(embedded.SubmitIn(t.Context(), application.In(hung.Tx), request("never-committed")))
	f := &fleet{}
	for i := range f.gateways {
		f.gateways[i].Store(startGateway(t, url))
	}
	ctx, stop := context.WithTimeout(t.Context(), 150*time.Second)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)

	// The submits keep pace with the workers, so that each fault hits both.
	var finished atomic.Int32
	reach := func(n int) {
		for int(finished.Load()) < n && ctx.Err() == nil {
			time.Sleep(5 * time.Millisecond)
		}
	}
	for caller := range callers {
		group.Go(func() (err error) {
			for i := caller; i < tasks && err == nil; i += callers {
				reach(i - 50)
				req := request(fmt.Sprint("t", i))
				req.Account = fmt.Sprint(caller)
				if caller%2 == 0 {
					err = submitIn(ctx, application, embedded, req)
				} else {
					_, err = call(ctx, f, (*orderhttp.Client).Submit, req)
				}
			}
			return err
		})
	}
	var busy [4]atomic.Int32
	for worker := range workers {
		group.Go(func() error {
			for ctx.Err() == nil {
				if done, err := f.order(ctx, fmt.Sprint("w", worker), &busy); done {
					finished.Add(1)
				} else if err != nil && ctx.Err() == nil {
					return err
				}
			}
			return nil
		})
	}
	var logs map[string]string
	group.Go(func() (err error) {
		if logs, err = f.follow(ctx, tasks); err == nil {
			stop()
		}
		return err
	})

	faults := []func(){
		func() { f.gateways[0].Load().kill(); reach(tasks * 3 / 10); f.gateways[0].Store(startGateway(t, url)) },
		func() { primary.Crash(); primary.Start() },
		func() { primary.Crash(); failOver() },
	}
	for i, fault := range faults {
		reach(tasks * (i + 1) / 4)
		before := f.failures.Load()
		if fault(); f.failures.Load() == before && ctx.Err() == nil {
			t.Errorf("fault %d hit no call", i)
		}
	}
	check(t, group.Wait())

	if len(logs) != tasks {
		t.Errorf("%d tasks have events", len(logs))
	}
	for i := range tasks {
		if log := logs[fmt.Sprint("t", i)]; log != "task.submitted task.leased task.permitted task.succeeded " {
			t.Errorf("task t%d has the log %q", i, log)
		}
	}
	for i := range f.gateways {
		health, err := f.gateways[i].Load().Health(t.Context())
		if err != nil || health.Tasks[orderqueue.StatusSucceeded] != tasks {
			t.Errorf("gateway %d says %v, %v", i, health.Tasks, err)
		}
	}
}
