package trading

import (
	"cmp"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
)

// entryDraft is an entry while a rule changes it, with all that is saved together with
// it. The rules are its methods in the files rules*.go. They are pure, and they
// alone assign an entry's fields.
type entryDraft struct {
	Entry
	header      Header
	now         time.Time
	schedule    schedule
	terms       Terms
	transitions []Transition
	messages    []Message
}

func (d *entryDraft) apply(rule func(*entryDraft)) {
	rule(d)
	d.Open = d.phase() != phaseClosed
}

// savedStep is a step whose evidence is on disk, or could not be saved.
type savedStep struct {
	name, note string
	record     evidence.Record
}

// log adds a line to the task's history. The next report names its evidence.
func (d *entryDraft) log(step savedStep) {
	d.Steps++
	d.transitions = append(d.transitions, Transition{
		TaskID: d.TaskID, Seq: d.Steps, At: d.now, Step: step.name, State: d.State, Note: step.note, Evidence: step.record,
	})
	if step.record.Ref != "" {
		d.EvidenceRef, d.EvidenceSHA256 = step.record.Ref, step.record.SHA256
	}
}

// note is log for a step that showed no page.
func (d *entryDraft) note(step, note string) { d.log(savedStep{name: step, note: note}) }

// report posts the order's state, and ends nothing.
func (d *entryDraft) report(detail string) {
	facts := d.Facts
	facts.ErrorCode, facts.Detail = 0, detail
	d.send(orderqueue.Report{State: d.State, Facts: facts})
}

// conclude records how the lease ended, and posts the final report.
func (d *entryDraft) conclude(end ending) {
	d.Outcome, d.NoOrder, d.ErrorCode, d.Detail = end.outcome, end.noOrder, end.reason, end.detail
	d.note(string(end.outcome), end.detail)
	report := orderqueue.Report{State: d.State, Outcome: end.outcome, NoOrder: end.noOrder, Facts: d.Facts}
	if !d.hasOrder() && end.outcome != orderqueue.StatusSucceeded {
		report.State = orderqueue.State(end.outcome)
	}
	if !d.hasOrder() && !end.noOrder {
		m := d.marker()
		report.MayHaveSubmitted = end.reportPress || m != nil && m.state() == markerArmed && !m.Cleared
		report.Accepted = d.acceptedPress()
	}
	report.SuspectOrders, report.SuspectDetails = end.finding.suspects, end.finding.details
	if d.hasOrder() && len(d.SuspectOrders) > 0 {
		report.SuspectOrders = []string{}
	}
	if report.SuspectOrders != nil {
		d.SuspectOrders = append([]string(nil), report.SuspectOrders...)
	}
	d.send(report)
	if d.header.ClaimID == d.ClaimID {
		d.header.ClaimID = ""
	}
}

// send posts a report. The sender adds the worker's id.
func (d *entryDraft) send(report orderqueue.Report) {
	if report.SiteOrderID == d.SiteOrderID {
		report.Shipments = d.Shipments
	}
	report.TaskID, report.ClaimID = d.TaskID, cmp.Or(report.ClaimID, d.ClaimID)
	report.Account, report.Reopens = d.header.Account, d.Reopens
	if report.SuspectOrders != nil {
		d.lastSuspects = report.SuspectOrders
	}
	d.messages = append(d.messages, Message{TaskID: d.TaskID, Report: &report})
}

func (d *entryDraft) alert(kind orderqueue.AlertKind, cause, message string) {
	notice := &orderqueue.Notice{Kind: kind, Subject: d.TaskID, Cause: cause, Message: message}
	d.messages = append(d.messages, Message{TaskID: d.TaskID, Notice: notice})
}
