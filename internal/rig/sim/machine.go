package sim

import (
	"context"
	"slices"
	"sync"
	"time"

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
	journal trading.Journal
	// claim is all that a careless worker keeps on its disk.
	claim string
	// process is nil between a crash and the restart.
	process     *tradingtest.Process
	terminate   context.CancelFunc
	skew        time.Duration
	frozenUntil time.Time
	fullUntil   time.Time
	// jumps are the true times at which its clock jumped forward.
	jumps []time.Time
	// nearPress is true from the confirmation page to the purchase's end.
	nearPress bool
	// fuse counts the calls until an aimed mishap.
	fuse int
	// orderTime is how long the shop will take over the press that is being made.
	orderTime time.Duration
}

func (w *world) addMachine(id string, a *account) {
	w.machines = append(w.machines, &machine{
		world: w, index: len(w.machines), id: id, account: a,
		journal: w.newJournal(), evidence: tradingtest.NewEvidence(),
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

func (m *machine) setClock(skew time.Duration) {
	now := m.now()
	m.mu.Lock()
	defer m.mu.Unlock()
	if skew > m.skew {
		m.jumps = append(m.jumps, now)
	}
	m.skew = skew
}

func (m *machine) jumpedForward(from, to time.Time) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(m.jumps, func(at time.Time) bool { return at.After(from) && at.Before(to) })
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
	m.mu.Unlock()
	m.tracef("%s starts", m.id)

	err := m.run(process)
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
		blank := m.newJournal()
		m.set(func() { m.journal = blank })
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

func (m *machine) disk() trading.Journal {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.journal
}
