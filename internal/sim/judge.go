package sim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// Check is one of the promises that the simulation holds the product to.
type Check string

// The checks.
const (
	AtMostOnce    Check = "at most once"
	OneAtATime    Check = "one at a time"
	TrueEnding    Check = "true ending"
	WithinLimit   Check = "within the limit"
	EvidenceFirst Check = "evidence first"
	NeverStuck    Check = "never stuck"
)

// Violation is a check that failed.
type Violation struct {
	Check Check
	What  string
}

// judge follows the shop's ledger and the gateway's log. It believes nothing
// that a worker says.
type judge struct {
	w *world

	mu     sync.Mutex
	cursor int64
	tasks  map[string]*record
	ids    []string
	// writing has each account's latest write, and checked the time at which each
	// machine's worker last had the chance to stop one.
	writing map[*account]write
	checked map[*machine]time.Time
	// forgetful accounts have lost a journal.
	forgetful map[*account]bool
	// sold is what is known of each order number.
	sold map[string]*order
	// onDisk has the evidence that a report has named truly.
	onDisk map[evidence.Record]bool
}

// record is the truth about one task.
type record struct {
	Task
	created time.Time
	summary orderqueue.Summary
	// limitYen is the highest limit that the task has had.
	limitYen          int64
	permits, releases int
	// withdrawn is true when the gateway has accepted a cancel during a lease.
	withdrawn bool
	// doubtedAt is the earliest time at which a worker must assume that it was pressed.
	doubtedAt time.Time
	// underWay counts its open pages, and its presses that the shop is still working on.
	underWay int
	// misjudged counts the times that a person forced "there is no order" while
	// there was one, or one was under way.
	misjudged int
	orders    []*order
}

// order is a line of the ledger.
type order struct {
	tradingtest.Sale
	account *account
}

func (o *order) live() bool { return o.State != orderqueue.StateCancelled }

func newJudge(w *world) *judge {
	return &judge{
		w: w, tasks: map[string]*record{}, writing: map[*account]write{}, checked: map[*machine]time.Time{},
		forgetful: map[*account]bool{}, sold: map[string]*order{}, onDisk: map[evidence.Record]bool{},
	}
}

func (j *judge) expect(task Task) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.tasks[task.ID] = &record{Task: task, created: j.w.now(), limitYen: cmp.Or(task.LimitYen, workerLimitYen)}
	j.ids = append(j.ids, task.ID)
}

func (j *judge) fail(check Check, format string, args ...any) {
	v := Violation{check, fmt.Sprintf(format, args...)}
	j.w.mu.Lock()
	known := slices.Contains(j.w.result.Violations, v) || j.w.ctx.Err() != nil
	if !known {
		j.w.result.Violations = append(j.w.result.Violations, v)
	}
	j.w.mu.Unlock()
	if !known {
		j.w.tracef("VIOLATION of %s: %s", check, v.What)
	}
}

// called sees each call as the worker makes it, before any fault.
func (j *judge) called(m *machine, call tradingtest.Call, there, back time.Duration) {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch call.Op {
	case tradingtest.OpAdd, tradingtest.OpRemove, tradingtest.OpPay:
		j.checked[m] = j.w.now()
	case tradingtest.OpReport:
		r := call.Report
		// A worker may repeat what the gateway has from another's report.
		named := evidence.Record{Ref: r.EvidenceRef, SHA256: r.EvidenceSHA256}
		if j.onDisk[named] = j.onDisk[named] || m.evidence.Has(r.TaskID, named); named.Ref != "" && !j.onDisk[named] {
			j.fail(EvidenceFirst, "%s reports %s, which is not on its disk", m.id, named.Ref)
		}
	case tradingtest.OpCommit:
		for _, entry := range call.Change.Entries {
			if r := j.tasks[entry.TaskID]; len(entry.Markers) > 0 && r.doubtedAt.IsZero() {
				r.doubtedAt = j.w.now()
			}
		}
	}
	if j.w.Person == Absent && j.holds(m) {
		j.w.mu.Lock()
		defer j.w.mu.Unlock()
		j.w.result.Moments = append(j.w.result.Moments, Moment{
			Machine: m.index, Op: call.Op, Began: j.w.elapsed(), At: j.w.elapsed() + there, Took: there + back,
		})
	}
}

func (j *judge) holds(m *machine) bool {
	return slices.ContainsFunc(j.ids, func(id string) bool {
		s := &j.tasks[id].summary
		return s.Status.Active() && s.LeaseOwner == m.id
	})
}

func (j *judge) journalLost(a *account) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.forgetful[a] = true
}

// look catches up with the log and the ledger, and makes the checks that must
// hold at every instant. It follows everything that can change either.
func (j *judge) look() {
	j.mu.Lock()
	defer j.mu.Unlock()
	page, err := j.w.queue.Events(context.Background(), orderqueue.EventFilter{After: j.cursor, Limit: 500})
	must(err)
	j.cursor = page.Next
	for _, event := range page.Items {
		j.follow(event)
	}
	for _, a := range j.w.accounts {
		for _, sale := range a.shop.Ledger() {
			j.enter(a, sale)
		}
	}
	j.checkPresses()
	for _, id := range j.ids {
		j.checkOrders(j.tasks[id])
	}
}

func (j *judge) follow(event orderqueue.Event) {
	s := event.Data.Task
	if s == nil {
		if alert := event.Data.Alert; event.Type == orderqueue.EventAlertRaised {
			j.w.count("alert " + string(alert.Kind))
			j.w.tracef("gateway alert %s %s: %s", alert.Kind, alert.Subject, alert.Message)
		}
		return
	}
	r := j.tasks[s.ID]
	r.summary = *s
	switch event.Type {
	case orderqueue.EventPermitted:
		r.permits++
	case orderqueue.EventCancelRequested, orderqueue.EventRequeued:
		r.withdrawn = event.Type == orderqueue.EventCancelRequested
	}
	if s.MayHaveSubmitted && !s.Status.Active() && (r.permits <= r.releases || slices.Contains(j.w.Rates.Mishaps, Restore)) {
		r.doubtedAt = r.created // the gateway has no permit's time to give
	}
	if j.w.tracing {
		said := ""
		if report := event.Data.Report; report != nil {
			said = fmt.Sprintf("from %s: state=%s outcome=%s no_order=%v number=%s code=%d %s", report.WorkerID,
				report.State, report.Outcome, report.NoOrder, report.SiteOrderID, report.ErrorCode, report.Detail)
		}
		j.w.tracef("gateway %s %s is %s, holder=%s may_have_submitted=%v order=%s %s",
			event.Type, s.ID, s.Status, s.LeaseOwner, s.MayHaveSubmitted, s.SiteOrderID, said)
	}
}

func (j *judge) enter(a *account, sale tradingtest.Sale) {
	if o := j.sold[sale.Number]; o != nil {
		o.State = sale.State
		return
	}
	o := &order{Sale: sale, account: a}
	j.sold[sale.Number] = o
	r := j.tasks[sale.Intent.ExpectedTitle]
	if r == nil {
		return // by hand
	}
	r.orders = append(r.orders, o)
	j.w.count("order")
	j.w.tracef("SHOP takes order %s for %s, %d yen", sale.Number, r.ID, sale.TotalYen)
	if r.withdrawn && r.misjudged == 0 {
		j.fail(TrueEnding, "%s was ordered after its cancel was accepted", r.ID)
	}
	if sale.TotalYen > r.limitYen {
		j.fail(WithinLimit, "order %s of %s costs %d yen, and its limit is %d", sale.Number, r.ID, sale.TotalYen, r.limitYen)
	}
}
