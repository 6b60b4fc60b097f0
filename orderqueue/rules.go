package orderqueue

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// draft is a task while the rules work on it. The rules, in the files named
// rules_*, are its methods: they read no clock and no store, and leave the new
// task, its events and its alerts in the draft. A rule that refuses has changed
// nothing, unless it says so.
type draft struct {
	Record
	cfg *Config
	now time.Time

	changed bool
	events  []Event
	notices []Notice
}

func newDraft(r Record, cfg *Config, now time.Time) *draft {
	return (&draft{Record: r.unpacked(), cfg: cfg, now: now}).copy()
}

// copy returns a draft of the same task, whose changes do not reach d. Any list
// that it does not clone is replaced by the rules, and never changed in place.
func (d *draft) copy() *draft {
	r := d.Record
	r.Custody.c.Holders = slices.Clone(r.Custody.c.Holders)
	r.Reports = slices.Clone(r.Reports)
	r.OtherOrderIDs = slices.Clone(r.OtherOrderIDs)
	return &draft{Record: r, cfg: d.cfg, now: d.now}
}

// emit logs an event with the task as it now stands.
func (d *draft) emit(kind EventType, data EventData) {
	d.changed = true
	d.Revision++
	d.Settlement = d.Settlement.priced(d.Payable)
	data.Task = d.summary()
	d.events = append(d.events, Event{Type: kind, TaskID: d.ID, At: d.now, Data: data})
}

func (d *draft) raise(kind AlertKind, cause, format string, args ...any) {
	message := fmt.Sprintf("Task %s ", d.ID) + fmt.Sprintf(format, args...)
	d.notices = append(d.notices, Notice{Kind: kind, Subject: d.ID, Cause: cause, Message: message})
}

func (d *draft) endAlert(kind AlertKind, subject string) {
	d.notices = append(d.notices, Notice{Kind: kind, Subject: subject, Ended: true})
}

// moveTo sets the status, and raises or ends the task_stale and needs_human alerts to match.
func (d *draft) moveTo(status Status) {
	if status == d.Status {
		return
	}
	switch d.Status {
	case StatusStale:
		d.endAlert(AlertTaskStale, d.ID)
	case StatusNeedsHuman:
		d.endAlert(AlertNeedsHuman, d.ID)
	}
	d.Custody.c.AlertAt, d.RecheckOrder = time.Time{}, false
	d.Status, d.changed = status, true
	if !status.Active() {
		d.lastHolder().Handover = false
	}
	if status != StatusStale {
		d.VerifyAt = time.Time{}
	}
	if !status.Active() && status != StatusStale {
		d.LeaseExpiresAt = time.Time{}
	}

	switch {
	case status == StatusStale:
		d.noteStale()
	case status == StatusNeedsHuman && d.mayClearByItself():
		d.Custody.c.AlertAt = d.now.Add(d.cfg.SettleTime)
	case status == StatusNeedsHuman:
		d.raiseNeedsHuman()
	}
}

// mayClearByItself reports whether the worker may clear up the task's doubt without a person,
// once the site lists the order.
func (d *draft) mayClearByItself() bool {
	return d.ErrorCode == ReasonOutcomeUnknown && !d.OrderKnown()
}

func (d *draft) raiseNeedsHuman() {
	d.Custody.c.AlertAt = time.Time{}
	why := "an order may exist"
	switch {
	case d.Detail != "":
		why = d.Detail
	case d.ErrorCode != 0:
		why = d.ErrorCode.String()
	case d.KnownState == StateAwaitingPayment:
		why = "its order awaits payment"
	case d.liveOrder():
		why = "it has an order"
	case d.likelyOrdered():
		why = d.describeDoubt()
	case !d.MayHaveSubmitted:
		why = "its worker gave no reason"
	}
	if slices.ContainsFunc(d.SuspectOrders, func(number string) bool { return !strings.Contains(why, number) }) {
		why += "; " + d.describeDoubt()
	}
	d.raise(AlertNeedsHuman, "", "needs a person: %s", why)
}

// statusEvent is the event for having arrived at the present status.
func (d *draft) statusEvent() EventType {
	switch {
	case d.Status == StatusQueued:
		return EventRequeued
	case d.Status == StatusSucceeded && d.Mode == ModeDryRun && !d.OrderKnown():
		return EventRehearsed
	}
	return EventType("task." + d.Status)
}

// finished returns the record with the fields that follow from the others.
func (d *draft) finished() *Record {
	d.UpdatedAt = d.now
	d.Lane, d.DueAt = "", d.Custody.c.AlertAt
	switch {
	case d.Status.Active():
		d.Lane = d.cfg.Scope.lane(d.Site, d.Account).String()
	case d.Status == StatusScheduled && (d.ExpiresAt.IsZero() || d.NotBefore.Before(d.ExpiresAt)):
		d.DueAt = d.NotBefore
	case d.Status.Waiting():
		d.DueAt = d.ExpiresAt
	case d.VerifyAt.After(d.now):
		d.DueAt = d.VerifyAt
	}
	onItsWay := d.KnownState.Placed() && d.KnownState != StateDelivered && d.Status == StatusSucceeded
	d.Open = !d.Status.Ended() || d.Status == StatusNeedsHuman || onItsWay
	d.pack()
	return &d.Record
}
