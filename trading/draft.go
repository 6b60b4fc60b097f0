package trading

import (
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
)

// draft is an entry while it is edited, with all that is saved together with it.
type draft struct {
	Entry
	header      Header
	now         time.Time
	transitions []Transition
	messages    []Message
}

// step adds a line to the task's history. The next report names its evidence.
func (d *draft) step(name, note string, record evidence.Record) {
	d.Steps++
	d.transitions = append(d.transitions, Transition{
		TaskID: d.TaskID, Seq: d.Steps, At: d.now, Step: name, State: d.State, Note: note, Evidence: record,
	})
	if record.Ref != "" {
		d.EvidenceRef, d.EvidenceSHA256 = record.Ref, record.SHA256
	}
}

// place records the task's order, and hands it to the monitor and to the count
// of duplicates.
func (d *draft) place(number string, at time.Time) {
	d.SiteOrderID, d.OrderedAt, d.NoOrder = number, at, false
	d.advance(orderqueue.StateOrdered)
	d.LookAt = d.now
	if presses := d.presses(); len(presses) > 0 && presses[len(presses)-1].TotalYen > 0 {
		d.PayableYen = new(presses[len(presses)-1].TotalYen)
	}
	if d.header.CartTask == d.TaskID {
		d.header.CartLine, d.header.CartTask = nil, "" // the order took it
	}
}

// catchUp takes in the gateway's record of the task.
func (d *draft) catchUp(task *orderqueue.Task, intent Intent) {
	if d.Intent.ItemURL == "" {
		d.Intent = intent
	}
	hadOrder := d.hasOrder()
	if d.learn(task); d.hasOrder() && !hadOrder && !final(d.State) {
		d.LookAt = d.now
	}
	for i := range d.Markers {
		// With may_have_submitted, only a person can make a task failed.
		if m := &d.Markers[i]; task.Releases > m.Releases || task.Status == orderqueue.StatusFailed {
			m.Cleared = true
		}
	}
}

// pageClosed ends the time in which the latest lease can have placed an order.
func (d *draft) pageClosed() {
	d.PageOpen = false
	for i := range d.Markers {
		if m := &d.Markers[i]; m.own() && m.ClosedAt.IsZero() {
			m.ClosedAt = d.now
		}
	}
}

// report posts the order's state, and ends nothing.
func (d *draft) report(detail string) {
	facts := d.Facts
	facts.ErrorCode, facts.Detail = 0, detail
	d.send(orderqueue.Report{State: d.State, Facts: facts})
}

// conclude records how the lease ended, and posts the final report.
func (d *draft) conclude(end ending) {
	d.Outcome, d.NoOrder, d.ErrorCode, d.Detail = end.outcome, end.noOrder, end.reason, end.detail
	d.step(string(end.outcome), end.detail, evidence.Record{})
	report := orderqueue.Report{State: d.State, Outcome: end.outcome, NoOrder: end.noOrder, Facts: d.Facts}
	if !d.hasOrder() && end.outcome != orderqueue.StatusSucceeded {
		report.State = orderqueue.State(end.outcome)
	}
	d.send(report)
	if d.header.ClaimID == d.ClaimID {
		d.header.ClaimID = ""
	}
}

// send posts a report. The sender adds the worker's id.
func (d *draft) send(report orderqueue.Report) {
	report.TaskID, report.ClaimID, report.Account = d.TaskID, d.ClaimID, d.header.Account
	d.messages = append(d.messages, Message{TaskID: d.TaskID, Report: &report})
}

func (d *draft) alert(kind orderqueue.AlertKind, cause, message string) {
	notice := &orderqueue.Notice{Kind: kind, Subject: d.TaskID, Cause: cause, Message: message}
	d.messages = append(d.messages, Message{TaskID: d.TaskID, Notice: notice})
}
