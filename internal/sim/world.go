// Package sim runs the real queue and real workers against a fake shop, through
// seeded storms of faults, and judges them by the shop's ledger.
//
// It must run under testing/synctest, where time moves only when every goroutine
// waits. Each call of a worker waits a seeded time that no other call shares, so
// goroutines take turns in an order that the seed decides.
package sim

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"strings"
	"sync"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// Result is how a schedule went.
type Result struct {
	// Violations are the checks that failed, in order.
	Violations []Violation
	// Trace has a line for everything that happened, if it was asked for.
	Trace []string
	// Counts says how often each notable thing happened.
	Counts map[string]int
	// Statuses has each task's status at the end.
	Statuses map[string]orderqueue.Status
	// Moments are the workers' calls while they held a task.
	Moments []Moment
}

// Moment is one call of a worker.
type Moment struct {
	Machine int
	Op      tradingtest.Op
	// It began, took effect At, and took so long in all.
	Began, At, Took time.Duration
}

// world is one schedule. Its mutex is never held while waiting.
type world struct {
	Plan
	ctx     context.Context
	start   time.Time
	running sync.WaitGroup
	tracing bool

	queue    *orderqueue.Queue
	accounts []*account
	machines []*machine
	judge    *judge

	mu     sync.Mutex
	result Result
	// slept is how far every wall clock is ahead of the timers.
	slept       time.Duration
	gatewaySkew time.Duration
	outageUntil time.Time
	slowOrders  []chan struct{}
}

// account is one account at the shop.
type account struct {
	name string
	shop *tradingtest.Shop
}

// Run plays a plan to its end. The caller must be in a synctest bubble.
func Run(plan Plan, trace bool) Result {
	ctx, stop := context.WithCancel(context.Background())
	w := &world{Plan: plan, ctx: ctx, start: time.Now(), tracing: trace}
	w.result = Result{Counts: map[string]int{}, Statuses: map[string]orderqueue.Status{}}
	w.build()

	for _, m := range w.machines {
		w.after(w.dice("boot", m.id).between(0, time.Second), m.boot)
	}
	for _, task := range w.Tasks {
		w.after(task.At, func() { w.submit(task) })
	}
	for _, incident := range w.Incidents {
		w.after(incident.At, func() { w.strike(incident.Mishap, w.machines[incident.Machine], w.dice("incident")) })
	}
	newPerson(w).watch()
	w.judge.atRest()

	stop()
	for _, m := range w.machines {
		m.kill()
	}
	w.running.Wait()
	return w.result
}

func (w *world) build() {
	var err error
	w.queue, err = orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{
		Scope: w.Scope, LeaseTTL: w.LeaseTTL, SettleTime: settleTime, MaxWait: longPoll, OfflineAfter: 2 * longPoll, Now: w.gatewayNow,
	})
	must(err)
	w.judge = newJudge(w)

	// An item's title holds every task's id, and a task expects its own id in the
	// title. That tells the ledger whose order is whose, and tells the worker nothing.
	ids := " probe-a probe-b"
	for _, task := range w.Tasks {
		ids += " " + task.ID
	}
	for _, name := range []string{"a", "b"} {
		a := &account{name, tradingtest.NewShop(tradingtest.ShopConfig{
			Now: w.now, ListLag: w.ListLag, PageSize: w.PageSize, Attended: w.Attended, Terse: w.Terse, OrderPrefix: name,
		})}
		for _, item := range append([]Item{{Code: "probe", PriceYen: 1, Payment: trading.PaymentAtSubmit}}, w.Items...) {
			a.shop.Edit(tradingtest.ItemURL(item.Code), func(p *tradingtest.Product) {
				*p = tradingtest.Product{
					Title: item.Code + ids, PriceYen: item.PriceYen, Payment: item.Payment, PayWithin: 72 * time.Hour,
					SoldOut: item.Quirk == SoldOut, Refuse: item.Quirk == Refuses, RefusePayment: item.Quirk == RefusesPayment,
					Challenge: item.Quirk == Challenges, ChallengePayment: item.Quirk == ChallengesPayment,
					HideOrderNumber: item.Quirk == HidesOrderNumber,
				}
			})
		}
		w.accounts = append(w.accounts, a)
		w.addMachine("w"+name, a)
	}
	if w.Standby {
		w.addMachine("standby", w.accounts[0])
	}
}

func (w *world) submit(task Task) {
	intent := trading.Intent{ItemURL: tradingtest.ItemURL(task.Item), Quantity: task.Quantity, ExpectedTitle: task.ID}
	request := orderqueue.Request{ID: task.ID, Site: siteName, Account: task.Account}
	if task.LimitYen > 0 {
		intent.MaxTotalYen = &task.LimitYen
	}
	if task.Unpaid {
		intent.Pay = new(false)
	}
	if task.DryRun {
		request.Mode = orderqueue.ModeDryRun
	}
	if task.ExpiresAfter > 0 {
		request.ExpiresAt = w.gatewayNow().Add(task.ExpiresAfter)
	}
	var err error
	request.Intent, err = json.Marshal(intent)
	must(err)
	w.judge.expect(task)
	_, err = w.queue.Submit(w.ctx, request)
	must(err)
	w.judge.look()
}

// now is the true time, which the shop and the person have.
func (w *world) now() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	return time.Now().Add(w.slept)
}

func (w *world) gatewayNow() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	return time.Now().Add(w.slept + w.gatewaySkew)
}

func (w *world) elapsed() time.Duration { return time.Since(w.start) }

func (w *world) stormy() bool { return w.elapsed() < w.Storm }

// dice depends on the seed, the millisecond and the names, and on no shared state,
// so it does not matter which of two goroutines draws first.
func (w *world) dice(names ...string) dice {
	hash := fnv.New64a()
	for _, name := range names {
		hash.Write([]byte(name))
	}
	return newDice(w.Seed, hash.Sum64()^uint64(w.elapsed()/time.Millisecond))
}

// after runs fn later, unless the schedule has ended by then.
func (w *world) after(d time.Duration, fn func()) {
	w.running.Go(func() {
		if w.sleep(d) {
			fn()
		}
	})
}

func (w *world) sleep(d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-w.ctx.Done():
	}
	return w.ctx.Err() == nil
}

func (w *world) tracef(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.tracing && w.ctx.Err() == nil {
		line := fmt.Sprintf("%-13s", w.elapsed().Truncate(time.Millisecond)) + fmt.Sprintf(format, args...)
		w.result.Trace = append(w.result.Trace, strings.TrimSpace(line))
	}
}

func (w *world) count(what string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.result.Counts[what]++
}

// must is for calls that can fail only through a mistake in the simulation.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
