package orderqueue

import (
	"encoding/json"
	"time"
)

// A redaction removes what a caller, a worker or a person wrote about a task. It keeps
// all that the rules need: ids, digests, order numbers, amounts, times, codes, and the
// names of accounts, workers and operators.

// redactedMessage is the message of a redacted task's alerts.
const redactedMessage = "The task is redacted, so the text of this alert is not kept."

func (t *Task) redacted() bool { return !t.RedactedAt.IsZero() }

// mayHoldText is true again after a change, since a decision has a note.
func (t *Task) mayHoldText() bool { return t.RedactedAt.Before(t.UpdatedAt) }

// dueForRedaction takes a zero cutoff for none.
func (t *Task) dueForRedaction(cutoff time.Time) bool {
	return t.mayHoldText() && within(t.UpdatedAt, time.Time{}, cutoff)
}

// checkClosed refuses a task that is open or in doubt. Nothing of such a task
// may be redacted or pruned. openAlerts are those about it.
func (d *draft) checkClosed(openAlerts []Alert) error {
	settles := d.UpdatedAt.Add(d.cfg.SettleTime)
	switch {
	case d.Damage != "":
		return d.refuse("has a row that cannot be decoded")
	case d.Status != StatusSucceeded && !d.Status.endedWithoutOrder():
		return d.refuse("is %s", d.Status)
	case d.Open && !d.assumedDelivered():
		return d.refuse("has an order that is %s, and is neither delivered nor assumed to be", d.KnownState)
	case d.RecheckOrder:
		return d.refuse("has an order that its worker is to read again; if none will, abandon it again with force")
	case d.Status.endedWithoutOrder() && d.MayHaveSubmitted && d.now.Before(settles):
		return d.refuse("may have been submitted, and an order could show until %s", settles.Format(time.RFC3339))
	case len(openAlerts) > 0:
		return d.refuse("has the open alert %d (%s)", openAlerts[0].ID, openAlerts[0].Kind)
	}
	return nil
}

func (d *draft) assumedDelivered() bool {
	wait := d.cfg.Retention.AssumeDelivered
	return wait > 0 && d.passed(d.UpdatedAt.Add(wait))
}

// redact removes the task's text. A repeat removes what people have noted since.
func (d *draft) redact(actor string) {
	d.Intent, d.Metadata, d.Result = json.RawMessage("{}"), nil, nil
	d.Facts, d.Hold = d.withoutText(), d.Hold.withoutText()
	d.Shipments, d.SuspectDetails = nil, nil
	for i := range d.Reports {
		d.Reports[i].Facts = d.Reports[i].withoutText()
	}
	if d.mayHoldText() {
		d.RedactedAt = latest(d.now, d.UpdatedAt)
		d.emit(EventRedacted, EventData{RedactedBy: actor})
	}
}

func (f Facts) withoutText() Facts {
	f.Detail, f.EvidenceRef, f.EvidenceSHA256 = "", "", ""
	return f
}

func (h *Hold) withoutText() *Hold {
	if h == nil {
		return nil
	}
	return &Hold{RequestedBy: h.RequestedBy}
}

// withoutText keeps every order number and every doubt.
func (r Report) withoutText() Report {
	r.Facts, r.Result, r.SuspectDetails, r.Shipments = r.Facts.withoutText(), nil, nil, nil
	return r
}

// Redacted returns the event as the log has it once its task is redacted. It is
// for a program that keeps copies of events; see [Queue.OnRedact].
func (e Event) Redacted() Event {
	d := &e.Data
	d.Task, d.Resolution, d.Approval, d.Alert = clone(d.Task), clone(d.Resolution), clone(d.Approval), clone(d.Alert)
	if s := d.Task; s != nil {
		s.Detail, s.Metadata, s.Result, s.Shipments, s.Hold = "", nil, nil, nil, s.Hold.withoutText()
	}
	if d.Report != nil {
		d.Report = new(d.Report.withoutText())
	}
	if d.Resolution != nil {
		d.Resolution.Note = ""
	}
	if d.Approval != nil {
		d.Approval.Note = ""
	}
	if d.Alert != nil {
		d.Alert.Message = redactedMessage
	}
	return e
}
