package sim

import (
	"context"
	"sync"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// longPoll is longer than in production, because idle polls are most of a
// schedule's cost and change nothing.
const longPoll = 4 * time.Minute

// machine is a computer with a disk and a clock, on which a worker is kept running.
type machine struct {
	*world
	index    int
	id       string
	account  *account
	evidence *tradingtest.Evidence

	mu      sync.Mutex
	journal *disk
	// process is nil between a crash and the restart.
	process     *tradingtest.Process
	terminate   context.CancelFunc
	skew        time.Duration
	frozenUntil time.Time
	fullUntil   time.Time
	// nearPress is true from the confirmation page to the checkout's end.
	nearPress bool
}

func (w *world) addMachine(id string, a *account) {
	w.machines = append(w.machines, &machine{
		world: w, index: len(w.machines), id: id, account: a,
		journal: newDisk(), evidence: tradingtest.NewEvidence(),
	})
}

// newClock returns a process's wall clock. It gains a nanosecond at each reading,
// so two goroutines that wait for one time of day wake one after the other.
func (m *machine) newClock() func() time.Time {
	gained := m.dice(m.id, "clock").between(0, time.Second)
	return func() time.Time {
		now := m.now()
		m.mu.Lock()
		defer m.mu.Unlock()
		gained++
		return now.Add(m.skew + gained)
	}
}

// boot starts the worker, and runs it until it ends.
func (m *machine) boot() {
	ctx, terminate := context.WithCancel(m.ctx)
	defer terminate()
	process := tradingtest.NewProcess(ctx)
	defer process.Wait()
	process.Plan(m.gate)

	m.mu.Lock()
	m.process, m.terminate, m.frozenUntil, m.nearPress = process, terminate, time.Time{}, false
	journal := m.journal
	m.mu.Unlock()
	m.tracef("%s starts", m.id)

	worker, err := trading.New(process.Wrap(trading.Config{
		Site: &watchedSite{Shop: m.account.shop, m: m, process: process}, Gateway: watchedGateway{m.queue, m},
		Journal: journal, Evidence: m.evidence,
		WorkerID: m.id, SiteName: siteName, Account: m.account.name, Mode: orderqueue.ModeLive,
		SubmitByPerson: m.SubmitByPerson, MaxTotalYen: workerLimitYen, DailyMaxTotalYen: m.DailyLimitYen,
		SettleTime: settleTime, LeaseWait: longPoll, Now: m.newClock(),
		// No two are alike, so that their timers do not fire together.
		MonitorEvery: m.JobsEvery, SyncEvery: m.JobsEvery + 7*time.Second,
	}))
	must(err)
	err = worker.Run(process.Context())
	if !process.Crashed() {
		m.tracef("%s exits: %v", m.id, err)
		m.crash(m.dice(m.id, "exit").between(time.Second, time.Minute), false)
	}
}

// crash kills the worker, if it is running, and restarts it later.
func (m *machine) crash(downFor time.Duration, loseJournal bool) {
	if !m.kill() {
		return
	}
	if loseJournal {
		m.judge.journalLost(m.account)
		m.mu.Lock()
		m.journal = newDisk()
		m.mu.Unlock()
	}
	m.after(downFor, m.boot)
}

func (m *machine) kill() bool {
	m.mu.Lock()
	process := m.process
	m.process = nil
	m.mu.Unlock()
	if process != nil {
		process.Crash()
	}
	return process != nil
}

// thaw waits while the machine is frozen. Its timers still run meanwhile, but
// nothing that it does reaches the world, and nothing reaches it.
func (m *machine) thaw(d dice) {
	for {
		m.mu.Lock()
		wait := time.Until(m.frozenUntil)
		m.mu.Unlock()
		// The extra keeps the goroutines that wake together in a seeded order.
		if wait <= 0 || !m.sleep(wait+d.between(0, time.Millisecond)) {
			return
		}
	}
}

func (m *machine) set(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

func (m *machine) unsent() (messages []trading.Message) {
	m.mu.Lock()
	defer m.mu.Unlock()
	messages, err := m.journal.Outbox(context.Background())
	must(err)
	return messages
}
