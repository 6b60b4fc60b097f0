package sim

import (
	"errors"
	"strings"
	"time"

	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

const minSiteLatency, maxSiteLatency = 200 * time.Millisecond, time.Second

var errBadGateway = errors.New("the shop answered 502")

// gate decides what happens to one call of the worker: how long it takes on the
// way there and back, and what goes wrong.
func (m *machine) gate(call tradingtest.Call) []tradingtest.Fault {
	d := m.dice(m.id, string(call.Op), call.TaskID)
	part, _, _ := strings.Cut(string(call.Op), ".")
	there, back := latency(part, d), latency(part, d)
	var orderTime time.Duration
	switch click := d.between(m.Click.From, m.Click.To); {
	case call.Op == tradingtest.OpSubmit:
		there, orderTime = click, max(there-click, 0)
	case call.Op == tradingtest.OpPay:
		there, back = click, back+max(there-click, 0)
	case part == "journal" || part == "evidence":
		back = 0 // one timer is enough to order it, and the disk is most of all calls
	}
	m.judge.called(m, call, there, orderTime+back)

	m.mu.Lock()
	full := time.Now().Before(m.fullUntil)
	if call.Op == tradingtest.OpPermit && d.chance(m.Rates.Aimed) {
		m.fuse = 1 + d.IntN(14)
	}
	m.fuse--
	aimed := m.fuse == 0
	switch call.Op {
	case tradingtest.OpConfirm, tradingtest.OpPermit:
		m.nearPress = true
	case tradingtest.OpSubmit:
		m.orderTime = orderTime
	case tradingtest.OpClose:
		m.nearPress = false
	}
	boost := 1.0
	if m.nearPress {
		boost = m.Rates.NearPress
	}
	m.mu.Unlock()
	if !m.stormy() {
		boost = 0
	}

	faults := []tradingtest.Fault{
		{Delay: there, Do: m.halfway(call, d, boost, false)},
		{After: true, Delay: back, Do: m.halfway(call, d, boost, true)},
	}
	if aimed && m.stormy() {
		mishap := pick(d, Crash, pick(d, m.Rates.Mishaps...))
		faults[d.IntN(2)].Do = func() {
			m.strike(mishap, m, d)
			m.thaw(d)
		}
	}
	var fault tradingtest.Fault
	switch disk := call.Op == tradingtest.OpCommit || call.Op == tradingtest.OpSaveEvidence; {
	case part == "gateway" && m.unreachable():
		fault.Err = tradingtest.ErrDropped
	case part == "gateway" && d.chance(min(m.Rates.Network*boost, 0.6)):
		fault = networkFault(d)
	case part == "site" && d.chance(m.Rates.Site*boost):
		fault = siteFault(d)
	case disk && full:
		fault.Err = tradingtest.ErrDiskFull
	case disk && d.chance(m.Rates.Disk*boost):
		// A commit can fail in its sync, and be there all the same.
		fault = tradingtest.Fault{Err: tradingtest.ErrDiskFull, After: d.chance(0.3)}
	default:
		return faults
	}
	fault.Do = func() {
		m.count(part + " fault")
		if part != "gateway" {
			m.judge.disturbed(m)
		}
		m.tracef("%s %s: after=%v err=%v hang=%v repeat=%v delay=%s late=%s",
			m.id, call.Op, fault.After, fault.Err, fault.Hang, fault.Repeat, fault.Delay, fault.Late)
	}
	// Between the two, so that an answer is delayed or lost on its way back.
	return []tradingtest.Fault{faults[0], fault, faults[1]}
}

// halfway returns what happens just before a call takes effect, or just before
// its answer arrives.
func (m *machine) halfway(call tradingtest.Call, d dice, boost float64, answered bool) func() {
	return func() {
		m.maybeStrike(d, boost)
		m.thaw(d)
		if !answered && m.tracing {
			m.tracef("%s %s %s", m.id, call.Op, call.TaskID)
		}
	}
}

func (m *machine) maybeStrike(d dice, boost float64) {
	if d.chance(m.Rates.Mishap*boost/2) && m.stormy() {
		m.strike(pick(d, m.Rates.Mishaps...), m, d)
	}
}

func (w *world) unreachable() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return time.Now().Before(w.outageUntil)
}

// latency is one way of a call: a page takes a second or two, the gateway is
// across the internet, and the disk syncs.
func latency(part string, d dice) time.Duration {
	switch part {
	case "site":
		return d.between(minSiteLatency, maxSiteLatency)
	case "gateway":
		return d.between(10*time.Millisecond, 60*time.Millisecond)
	}
	return d.between(2*time.Millisecond, 10*time.Millisecond)
}

func networkFault(d dice) tradingtest.Fault {
	wait := d.between(time.Second, pick(d, 10*time.Second, time.Minute, 16*time.Minute))
	return pick(d,
		tradingtest.Fault{Err: tradingtest.ErrDropped},
		tradingtest.Fault{Err: tradingtest.ErrDropped, After: true},
		tradingtest.Fault{Err: tradingtest.Busy(d.between(0, 20*time.Second))},
		tradingtest.Fault{Delay: wait},
		tradingtest.Fault{Delay: wait, After: true},
		tradingtest.Fault{Repeat: true},
		tradingtest.Fault{Late: wait},
		tradingtest.Fault{Late: wait, Err: tradingtest.ErrDropped},
	)
}

func siteFault(d dice) tradingtest.Fault {
	fault := pick(d,
		tradingtest.Fault{Err: errBadGateway},
		tradingtest.Fault{Err: trading.ErrNotUnderstood},
		tradingtest.Fault{Err: &trading.ThrottledError{RetryAfter: d.between(0, 30*time.Second)}},
		tradingtest.Fault{Hang: true},
	)
	fault.After = d.chance(0.5)
	return fault
}
