package trading_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

type fault = tradingtest.Fault

const (
	leaseTTL = 5 * time.Minute
	settle   = 15 * time.Minute
	listLag  = 10 * time.Minute
)

var (
	tea    = tradingtest.ItemURL("tea")
	coffee = tradingtest.ItemURL("coffee")
)

// world is a real queue, a fake shop and the machines that work for its one
// account. Its time is synctest's, so nothing in it takes real time.
type world struct {
	*testing.T
	queue *orderqueue.Queue
	shop  *tradingtest.Shop
	// jumped is how far the wall clock has moved while no timer ran.
	jumped atomic.Int64
	*machine
}

// machine is one worker's disk, and its current process.
type machine struct {
	world    *world
	cfg      trading.Config
	evidence *tradingtest.Evidence
	process  *tradingtest.Process
	worker   *trading.Worker
	shutDown context.CancelFunc
}

func inWorld(t *testing.T, shop tradingtest.ShopConfig, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t}
		shop.Now = w.now
		w.shop = tradingtest.NewShop(shop)
		w.queue = w.newQueue()
		w.machine = w.newMachine("w1")
		test(w)
	})
}

// quick runs a test at a shop that lists its orders at once.
func quick(t *testing.T, test func(w *world)) {
	t.Helper()
	inWorld(t, tradingtest.ShopConfig{}, test)
}

// lagging runs a test at a shop that lists its orders after ten minutes.
func lagging(t *testing.T, test func(w *world)) {
	t.Helper()
	inWorld(t, tradingtest.ShopConfig{ListLag: listLag}, test)
}

func (w *world) now() time.Time { return time.Now().Add(time.Duration(w.jumped.Load())) }

// jump is a machine's sleep: the wall clock moves, and no timer fires.
func (w *world) jump(d time.Duration) { w.jumped.Add(int64(d)) }

// pass lets time go by, and whatever runs in the background come to rest.
func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (w *world) newQueue() *orderqueue.Queue {
	queue, err := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{LeaseTTL: leaseTTL, SettleTime: settle, Now: w.now})
	w.must(err)
	return queue
}

func (w *world) newMachine(id string) *machine {
	m := &machine{world: w, evidence: tradingtest.NewEvidence()}
	m.cfg = trading.Config{
		Site: w.shop, Journal: tradingtest.NewJournal(), Evidence: m.evidence, Gateway: w.queue,
		WorkerID: id, SiteName: "shop", Account: "main", Mode: orderqueue.ModeLive,
		MaxTotalYen: 30_000, ReadGap: trading.Off, Now: w.now, Logger: slog.New(slog.NewTextHandler(phaseWatcher{w.T}, &slog.HandlerOptions{Level: slog.LevelError})),
	}
	m.restart()
	return m
}

// phaseWatcher fails a test in which an entry makes a move that the table lacks.
type phaseWatcher struct{ t *testing.T }

func (p phaseWatcher) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("change of phase")) {
		p.t.Errorf("%s", line)
	}
	return len(line), nil
}

// restart kills the process, and starts another on the same disk.
func (m *machine) restart(changes ...func(*trading.Config)) {
	if m.process != nil {
		m.process.Crash()
	}
	for _, change := range changes {
		change(&m.cfg)
	}
	ctx, cancel := context.WithCancel(m.world.Context())
	m.process, m.shutDown = tradingtest.NewProcess(ctx), cancel
	worker, err := trading.New(m.process.Wrap(m.cfg))
	m.world.must(err)
	m.worker = worker
}

func (m *machine) inject(faults ...fault) { m.process.Inject(faults...) }

// once runs the worker once, and expects it to leave nothing undone.
func (m *machine) once() {
	m.world.Helper()
	m.world.must(m.try())
}

func (m *machine) try() error { return m.worker.RunOnce(m.process.Context()) }

// troubled runs the worker once under faults that may leave something undone.
func (m *machine) troubled() { _ = m.try() }

// crashAt runs the worker until the fault kills it, and starts another process.
func (m *machine) crashAt(f fault) {
	m.world.Helper()
	f.Crash = true
	m.inject(f)
	if m.troubled(); !m.process.Crashed() {
		m.world.Fatalf("the worker never reached %s", f.Op)
	}
	m.restart()
}

// serve runs the worker in the background until stop is called or the test ends.
func (m *machine) serve() (stop func()) {
	done, worker, ctx, shutDown := make(chan struct{}), m.worker, m.process.Context(), m.shutDown
	go func() {
		defer close(done)
		if err := worker.Run(ctx); err != nil {
			m.world.Error(err)
		}
	}()
	stop = func() { shutDown(); <-done }
	m.world.Cleanup(stop)
	synctest.Wait()
	return stop
}

func (m *machine) status() trading.Status {
	m.world.Helper()
	status, err := trading.ReadStatus(m.world.Context(), m.cfg.Journal)
	m.world.must(err)
	return status
}

// count returns the number of calls to any of ops, from now on.
func (m *machine) count(ops ...tradingtest.Op) *atomic.Int64 {
	var n atomic.Int64
	m.inject(fault{If: func(c tradingtest.Call) bool { return slices.Contains(ops, c.Op) }, Times: tradingtest.Always, Do: func() { n.Add(1) }})
	return &n
}

// commitOf selects the commit that holds a step.
func commitOf(step string) func(tradingtest.Call) bool {
	return func(c tradingtest.Call) bool {
		return c.Change != nil && slices.ContainsFunc(c.Change.Transitions, func(t trading.Transition) bool { return t.Step == step })
	}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// submit asks for an item. Each of more is a further member of the intent.
func (w *world) submit(id, item string, more ...string) {
	w.Helper()
	intent := "{" + strings.Join(append([]string{fmt.Sprintf(`"item_url":%q`, item)}, more...), ",") + "}"
	w.request(orderqueue.Request{ID: id, Intent: json.RawMessage(intent)})
}

func (w *world) request(request orderqueue.Request) {
	w.Helper()
	request.Site = "shop"
	_, err := w.queue.Submit(w.Context(), request)
	w.must(err)
}

func (w *world) task(id string) orderqueue.Task {
	w.Helper()
	w.must(w.queue.Sweep(w.Context()))
	task, err := w.queue.Get(w.Context(), id)
	w.must(err)
	return task
}

func (w *world) decide(id string, r orderqueue.Resolution) error {
	w.Helper()
	r.TaskID, r.LeaseCount, r.Actor, r.Note = id, w.task(id).LeaseCount, "operator", "checked the site"
	_, err := w.queue.Resolve(w.Context(), r)
	return err
}

func (w *world) resolve(id string, decision orderqueue.Decision) {
	w.Helper()
	w.must(w.decide(id, orderqueue.Resolution{Decision: decision}))
}

func (w *world) force(id string, decision orderqueue.Decision) {
	w.Helper()
	w.must(w.decide(id, orderqueue.Resolution{Decision: decision, Force: true}))
}

func (w *world) reclaim(id, workerID string) {
	w.Helper()
	_, err := w.queue.Reclaim(w.Context(), orderqueue.Claim{TaskID: id, WorkerID: workerID})
	w.must(err)
}

func (w *world) want(id string, status orderqueue.Status, reason orderqueue.Reason) orderqueue.Task {
	w.Helper()
	task := w.task(id)
	if task.Status != status || task.ErrorCode != reason {
		w.Fatalf("task %s is %s with code %d (%s), want %s with code %d", id, task.Status, task.ErrorCode, task.Detail, status, reason)
	}
	return task
}

// wantBought checks that the task succeeded with the shop's nth order, from 0.
func (w *world) wantBought(id string, n int) orderqueue.Task {
	w.Helper()
	task := w.want(id, orderqueue.StatusSucceeded, 0)
	if ledger := w.shop.Ledger(); n >= len(ledger) || task.SiteOrderID != ledger[n].Number {
		w.Fatalf("task %s has order %q, want number %d of the shop's %d", id, task.SiteOrderID, n, len(ledger))
	}
	return task
}

// wantDoubt checks that the task waits for a person and has no order number.
func (w *world) wantDoubt(id, detail string) {
	w.Helper()
	task := w.want(id, orderqueue.StatusNeedsHuman, orderqueue.ReasonOutcomeUnknown)
	if task.SiteOrderID != "" {
		w.Fatalf("task %s has taken order %s", id, task.SiteOrderID)
	}
	w.wantText(task.Detail, detail)
}

func (w *world) wantShop(presses, orders int) {
	w.Helper()
	if gotPresses, gotOrders := w.shop.Presses(), len(w.shop.Ledger()); gotPresses != presses || gotOrders != orders {
		w.Fatalf("the shop saw %d presses and has %d orders, want %d and %d", gotPresses, gotOrders, presses, orders)
	}
}

func (w *world) wantCart(items ...string) {
	w.Helper()
	var got []string
	for _, line := range w.shop.CartLines() {
		got = append(got, line.ItemURL)
	}
	if !slices.Equal(got, items) {
		w.Fatalf("the cart holds %v, want %v", got, items)
	}
}

// wantAlerts checks how many alerts of a kind were ever raised, and returns them.
func (w *world) wantAlerts(kind orderqueue.AlertKind, n int) []orderqueue.Alert {
	w.Helper()
	page, err := w.queue.Alerts(w.Context(), orderqueue.AlertFilter{Kind: kind, All: true})
	w.must(err)
	if len(page.Items) != n {
		w.Fatalf("got %d %s alerts, want %d: %+v", len(page.Items), kind, n, page.Items)
	}
	return page.Items
}

// wantNotReady checks the reason that the gateway has. An empty one means ready.
func (w *world) wantNotReady(reason string) {
	w.Helper()
	workers, err := w.queue.Workers(w.Context())
	w.must(err)
	if got := workers[0].NotReady; reason == "" && got != "" {
		w.Fatalf("the worker is not ready: %s", got)
	} else {
		w.wantText(got, reason)
	}
}

func (w *world) wantText(got, part string) {
	w.Helper()
	if !strings.Contains(got, part) {
		w.Fatalf("got %q, want it to contain %q", got, part)
	}
}

func (w *world) wantEqual(what string, got, want int) {
	w.Helper()
	if got != want {
		w.Fatalf("%s: got %d, want %d", what, got, want)
	}
}

// newDisk, given to restart, loses the journal.
func newDisk(c *trading.Config) { c.Journal = tradingtest.NewJournal() }
