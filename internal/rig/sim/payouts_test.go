package sim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue"
)

// These storms run orderqueue.Work with each of its options, against a bank that
// pays as often as it is asked, and judge it by the bank's ledger.

const (
	payoutLease, payoutSettle = time.Minute, 5 * time.Minute
	// After the storm, the workers have a calm time in which to finish.
	payoutStorm, payoutCalm = 25 * time.Minute, time.Hour
)

func TestWorkPaysOnceWithEachOption(t *testing.T) {
	from, count := *firstSeed, *schedules/2
	if *oneSeed >= 0 {
		from, count = uint64(*oneSeed), 1
	}
	totals, failed := map[string]int{}, 0
	for seed := from; seed < from+count && failed < *maxFailed; seed++ {
		synctest.Test(t, func(*testing.T) {
			o := newPayoutOffice(seed, totals)
			o.run()
			if len(o.faults) > 0 {
				failed++
				t.Logf("seed %d: %s\nreplay: go test ./internal/rig/sim -run WorkPaysOnce -seed %d", seed, o.faults[0], seed)
			}
			if count == 1 {
				o.printLog()
			}
		})
	}
	if failed > 0 {
		t.Fatalf("%d seeds failed", failed)
	}
	for _, what := range slices.Sorted(maps.Keys(totals)) {
		t.Logf("%9d  %s", totals[what], what)
	}
	for _, what := range []string{
		"kill", "freeze", "signed off", "lost message", "found by Verify", "task.reclaimed", "task.approved", "task.due", "task.requeued",
		orderqueue.ActorHandler, orderqueue.ActorReleaseAbsent, "task.succeeded", "task.failed", "task.needs_human", "task.expired",
	} {
		if totals[what] == 0 && count >= 200 {
			t.Errorf("no schedule had %q", what)
		}
	}
}

// payoutOffice is one schedule: a queue, a bank, and two machines that run one process after another.
type payoutOffice struct {
	seed    uint64
	queue   *orderqueue.Queue
	scope   orderqueue.Scope
	options orderqueue.WorkConfig
	verify  bool
	calmAt  time.Time

	mu     sync.Mutex
	totals map[string]int
	books  map[string]*payoutBook
	faults []string
}

// payoutBook is the truth about one task.
type payoutBook struct {
	req      orderqueue.Request
	approved bool
	steps    int
	// listedAt has, for each payment, when the bank's statement shows it.
	listedAt []time.Time
	// frozen are the processes that paid this task after they froze within its step.
	frozen []*payoutProcess
}

func newPayoutOffice(seed uint64, totals map[string]int) *payoutOffice {
	d := newDice(seed, 0)
	o := &payoutOffice{
		seed: seed, totals: totals, books: map[string]*payoutBook{}, calmAt: time.Now().Add(payoutStorm), verify: d.chance(0.75),
		scope: pick(d, orderqueue.ScopeAccount, orderqueue.ScopeAccount, orderqueue.ScopeGlobal),
	}
	o.options = orderqueue.WorkConfig{
		Account: orderqueue.AnyAccount, Concurrency: 1 + d.IntN(3), Timeout: 2 * time.Minute, MaxAttempts: maybe(d, 0.3, 1, 2, 3),
		Drain: maybe(d, 0.6, time.Second, time.Minute), Recover: d.chance(0.75), ReleaseAbsent: o.verify && d.chance(0.6),
	}
	o.queue = sure(orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{Scope: o.scope, LeaseTTL: payoutLease, SettleTime: payoutSettle}))
	for i := range 4 + d.IntN(5) {
		req := orderqueue.Request{
			ID: fmt.Sprint("p", i), Site: "bank", Account: pick(d, "x", "y", "z"), Intent: []byte("{}"), Kind: maybe(d, 0.6, "payout", "refund"),
			NotBefore: maybe(d, 0.3, time.Now().Add(d.between(0, 10*time.Minute))), Hold: maybe(d, 0.2, &orderqueue.Hold{RequestedBy: "one"}),
			ExpiresAt: maybe(d, 0.15, time.Now().Add(d.between(11*time.Minute, payoutStorm))),
		}
		o.books[req.ID] = &payoutBook{req: req}
		sure(o.queue.Submit(context.Background(), req))
	}
	return o
}

func (o *payoutOffice) run() {
	ctx, stop := context.WithCancel(context.Background())
	var all sync.WaitGroup
	for machine := range uint64(2) {
		all.Go(func() {
			d := newDice(o.seed, 1+machine)
			for life := uint64(0); ctx.Err() == nil; life++ {
				o.newProcess(machine, life).live(ctx, d)
				_ = wait.Sleep(ctx, d.between(0, 20*time.Second))
			}
		})
	}
	d := newDice(o.seed, 3)
	for _, id := range slices.Sorted(maps.Keys(o.books)) {
		time.Sleep(d.between(0, 2*time.Minute))
		actor := pick(d, "two", "two", "two", "One")
		o.locked(func() { o.books[id].approved = actor == "two" })
		_, _ = o.queue.Approve(ctx, orderqueue.Approval{TaskID: id, Actor: actor}) // most are not held
		if d.chance(0.05) {
			_, _ = o.queue.Cancel(ctx, id) // it may be too late
		}
	}
	time.Sleep(time.Until(o.calmAt) + payoutCalm)
	stop()
	all.Wait()
	time.Sleep(time.Hour) // for the alerts that wait
	o.judge()
}

func (o *payoutOffice) locked(fn func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	fn()
}

func (o *payoutOffice) count(what string) { o.locked(func() { o.totals[what]++ }) }

func (o *payoutOffice) require(holds bool, format string, args ...any) {
	if !holds {
		o.faults = append(o.faults, fmt.Sprintf(format, args...))
	}
}

func (o *payoutOffice) events(id string) []orderqueue.Event {
	return sure(o.queue.Events(context.Background(), orderqueue.EventFilter{TaskID: id, Limit: 500})).Items
}

func (o *payoutOffice) judge() {
	for _, id := range slices.Sorted(maps.Keys(o.books)) {
		book, task := o.books[id], sure(o.queue.Get(context.Background(), id))
		alerted := sure(o.queue.Alerts(context.Background(), orderqueue.AlertFilter{Subject: id})).Total > 0
		byPolicy := false
		for _, e := range o.events(id) {
			o.totals[string(e.Type)]++
			if r := e.Data.Resolution; r != nil {
				o.totals[r.Actor]++
				byPolicy = byPolicy || r.Actor == orderqueue.ActorReleaseAbsent
			}
		}
		inDoubt := task.Status == orderqueue.StatusStale || task.Status == orderqueue.StatusNeedsHuman
		paid, most := len(book.listedAt), 0
		if inDoubt || task.Status == orderqueue.StatusSucceeded {
			most = 1
		}
		if paid > most && byPolicy && len(book.frozen) > 0 {
			o.totals["limit: a frozen process paid after ReleaseAbsent"]++
			o.require(alerted || slices.ContainsFunc(book.frozen, (*payoutProcess).isDead), "%s was paid late, and nobody is told", id)
			most = paid
		}
		o.require(paid <= most, "%s is %s, and was paid %d times", id, task.Status, paid)
		o.require(paid > 0 || task.Status != orderqueue.StatusSucceeded, "%s succeeded, and was not paid", id)
		o.require(book.steps <= 1+task.Releases, "%s took %d steps with %d releases", id, book.steps, task.Releases)
		o.require(!byPolicy || o.options.ReleaseAbsent, "%s was released by a policy that is off", id)
		o.require(!inDoubt || alerted, "%s is %s, and no person is called", id, task.Status)
		o.require(inDoubt || task.Status.Ended() || task.Status == orderqueue.StatusHeld && !book.approved, "%s is stuck as %s", id, task.Status)
	}
}

func (o *payoutOffice) printLog() {
	fmt.Printf("%s, Verify %t, %+v\n", o.scope, o.verify, o.options)
	for _, id := range slices.Sorted(maps.Keys(o.books)) {
		for _, e := range o.events(id) {
			if task := e.Data.Task; task != nil {
				fmt.Println(e.At.Format(time.TimeOnly), id, e.Type, task.LeaseOwner, task.Detail)
			}
		}
	}
}

var errNoReply = errors.New("no reply")
