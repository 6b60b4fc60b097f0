package sim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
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
	SoundAdvice   Check = "sound advice"
	NothingHidden Check = "nothing hidden"
	WithinLimit   Check = "within the limit"
	EvidenceFirst Check = "evidence first"
	NeverStuck    Check = "never stuck"
	KnownPhases   Check = "known phases"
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
	// backedUp is true from a backup until the gateway goes back to it.
	backedUp bool
	tasks    []*record
	visits   []*visit
	orders   []*order
	// writing has each account's latest write, and checked the time at which each
	// machine's worker last had the chance to stop one.
	writing map[*account]write
	checked map[*machine]time.Time
	// writesSeen is how far each account's list of writes has been read.
	writesSeen map[*account]int
	// drafts has the date of each account's draft, while it has one.
	drafts map[*account]time.Time
	// named has each word that an alert or a task has shown, order numbers among them.
	named map[string]bool
	// onDisk has the evidence that a report has named truly.
	onDisk map[evidence.Record]bool
}

// record is the truth about one task.
type record struct {
	Task
	summary orderqueue.Summary
	// limit is the highest that the task has had.
	limit             int64
	permits, releases int
	// withdrawn is true when the gateway has accepted a cancel during a lease.
	withdrawn bool
	// given are the order numbers that a person has named for it.
	given []string
	// alerts are the kinds that were raised for it.
	alerts []orderqueue.AlertKind
	visits []*visit
}

// order is a line of the ledger.
type order struct {
	tradingtest.Sale
	account *account
	// visit placed it. It is nil for an order by hand.
	visit *visit
	// charged is its total when it was placed.
	charged int64
	// draftedAt is the date that it shows if it began as a draft, and otherwise zero.
	draftedAt time.Time
}

func (o *order) live() bool { return o.State != orderqueue.StateCancelled }

func newJudge(w *world) *judge {
	return &judge{
		w: w, writing: map[*account]write{}, checked: map[*machine]time.Time{}, writesSeen: map[*account]int{},
		drafts: map[*account]time.Time{}, named: map[string]bool{}, onDisk: map[evidence.Record]bool{},
	}
}

func find[T any](list []*T, is func(*T) bool) *T {
	if i := slices.IndexFunc(list, is); i >= 0 {
		return list[i]
	}
	return nil
}

func (j *judge) task(id string) *record {
	return find(j.tasks, func(r *record) bool { return r.ID == id })
}

func (j *judge) order(number string) *order {
	return find(j.orders, func(o *order) bool { return o.Number == number })
}

func (j *judge) expect(task Task) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.task(task.ID) == nil {
		j.tasks = append(j.tasks, &record{Task: task, limit: cmp.Or(task.Limit, workerLimit)})
	}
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
	case tradingtest.OpAdd, tradingtest.OpRemove, tradingtest.OpSubmit, tradingtest.OpPay:
		j.checked[m] = j.w.now()
	case tradingtest.OpReport:
		r := call.Report
		// A worker may repeat what the gateway has from another's report.
		named := evidence.Record{Ref: r.EvidenceRef, SHA256: r.EvidenceSHA256}
		j.onDisk[named] = j.onDisk[named] || m.evidence.Has(r.TaskID, named)
		if named.Ref != "" && !j.onDisk[named] {
			j.fail(EvidenceFirst, "%s reports %s, which is not on its disk", m.id, named.Ref)
		}
	}
	holds := func(r *record) bool { return r.summary.Status.Active() && r.summary.LeaseOwner == m.id }
	if j.w.Person == Absent && slices.ContainsFunc(j.tasks, holds) {
		j.w.mu.Lock()
		defer j.w.mu.Unlock()
		j.w.result.Moments = append(j.w.result.Moments, Moment{
			Machine: m.index, Op: call.Op, Began: j.w.elapsed(), At: j.w.elapsed() + there, Took: there + back,
		})
	}
}

// look catches up with the ledger and the log, and makes the checks that must
// hold at every instant. It follows everything that can change either.
func (j *judge) look() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.catchUp()
}

// lookAtLog is look after a call that cannot have changed the ledger.
func (j *judge) lookAtLog() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.readLog()
}

func (j *judge) catchUp() {
	for _, a := range j.w.accounts {
		writes := a.shop.Writes()
		for _, w := range writes[j.writesSeen[a]:] {
			if w.Op == tradingtest.OpSubmit {
				j.checkPress(j.visitOf(w.Intent))
			}
		}
		j.writesSeen[a] = len(writes)
		for _, sale := range a.shop.Ledger() {
			j.enter(a, sale)
		}
	}
	j.readLog()
}

func (j *judge) readLog() {
	page := sure(j.w.gateway.queue().Events(context.Background(), orderqueue.EventFilter{After: j.cursor, Limit: 500}))
	j.cursor = page.Next
	for _, event := range page.Items {
		j.follow(event)
	}
	for _, r := range j.tasks {
		j.checkOrders(r)
	}
}

func (j *judge) enter(a *account, sale tradingtest.Sale) {
	if o := j.order(sale.Number); o != nil {
		o.Sale = sale
		return
	}
	o := &order{Sale: sale, account: a, visit: j.visitOf(sale.Intent), charged: sale.Total.Minor}
	j.orders = append(j.orders, o)
	if o.visit != nil {
		o.visit.orders, o.draftedAt = append(o.visit.orders, o), j.drafts[a]
		delete(j.drafts, a)
		j.w.count("order")
		j.w.tracef("SHOP takes order %s for %s, %s, %d lines, hidden=%v", sale.Number, o.visit.name, sale.Total, len(sale.Lines), sale.Hidden)
		j.checkNewOrder(o)
	}
}

func (j *judge) follow(event orderqueue.Event) {
	if event.Type == orderqueue.EventAlertRaised {
		j.alerted(event.Data.Alert)
	}
	s := event.Data.Task
	if s == nil {
		return
	}
	j.traceEvent(event)
	r := j.task(s.ID)
	before := r.summary
	r.summary = *s
	j.name(s.SiteOrderID)
	j.name(s.SuspectOrders...)
	switch event.Type {
	case orderqueue.EventPermitted:
		j.permitted(r)
	case orderqueue.EventCancelRequested, orderqueue.EventRequeued:
		r.withdrawn = event.Type == orderqueue.EventCancelRequested
	case orderqueue.EventResolved:
		j.decided(r, event.Data.Resolution)
	}
	if report := event.Data.Report; report != nil {
		j.reported(r, &before, report)
	}
}

func (j *judge) alerted(alert *orderqueue.Alert) {
	j.w.count("alert " + string(alert.Kind))
	j.w.tracef("gateway alert %s %s: %s", alert.Kind, alert.Subject, alert.Message)
	j.name(alert.Subject, alert.Cause)
	j.name(strings.FieldsFunc(alert.Message, func(r rune) bool { return strings.ContainsRune(" ,.;:()\"", r) })...)
	if r := j.task(alert.TaskID()); r != nil {
		r.alerts = append(r.alerts, alert.Kind)
	}
}

func (j *judge) name(words ...string) {
	for _, word := range words {
		j.named[word] = true
	}
}

func (j *judge) traceEvent(event orderqueue.Event) {
	if !j.w.tracing {
		return
	}
	s, said := event.Data.Task, ""
	if r := event.Data.Report; r != nil {
		said = fmt.Sprintf("from %s: state=%s outcome=%s no_order=%v flag=%v number=%s code=%d %s",
			r.WorkerID, r.State, r.Outcome, r.NoOrder, r.MayHaveSubmitted, r.SiteOrderID, r.ErrorCode, r.Detail)
	}
	j.w.tracef("gateway %s %s is %s, holder=%s may_have_submitted=%v accepted=%v suspects=%v order=%s %s",
		event.Type, s.ID, s.Status, s.LeaseOwner, s.MayHaveSubmitted, s.Accepted, s.SuspectOrders, s.SiteOrderID, said)
}

// open returns the tasks that have not come to an end that needs nobody.
func (j *judge) open() (ids []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.readLog()
	for _, r := range j.tasks {
		if status := r.summary.Status; !status.Ended() || status == orderqueue.StatusNeedsHuman {
			ids = append(ids, r.ID)
		}
	}
	return ids
}
