package orderqueue

import "time"

// AlertKind names what a person should look at.
type AlertKind string

// The kinds that the queue raises and ends by itself. The subject of the first
// two is a worker's id, of AlertTaskUnclaimed "queue", and of the rest a task's id.
const (
	AlertWorkerOffline  AlertKind = "worker_offline"
	AlertWorkerNotReady AlertKind = "worker_not_ready"
	AlertTaskUnclaimed  AlertKind = "task_unclaimed"
	AlertTaskStale      AlertKind = "task_stale"
	AlertNeedsHuman     AlertKind = "needs_human"
	AlertLateOrder      AlertKind = "late_order"
	AlertDuplicateOrder AlertKind = "duplicate_order"
	AlertBadRecord      AlertKind = "bad_record"
	// AlertStepSkipped says that a handler called [Job.Once] a second time, so a
	// step that it meant to take was not taken.
	AlertStepSkipped AlertKind = "step_skipped"
)

// The kinds that workers and optional parts raise. The queue ends
// AlertPaymentDue when its task's order is paid or cancelled, and
// AlertOrphanOrder, whose subject is an order number, when a task gets that number.
const (
	AlertPaymentDue   AlertKind = "payment_due"
	AlertOrderDrift   AlertKind = "order_drift"
	AlertOrphanOrder  AlertKind = "orphan_order"
	AlertReportParked AlertKind = "report_parked"
	AlertWebhookDead  AlertKind = "webhook_dead"
	AlertFXStale      AlertKind = "fx_stale"
	// AlertEventsMissed says that events were pruned before the webhook endpoint
	// that is its subject had got them.
	AlertEventsMissed AlertKind = "events_missed"
)

// AlertKinds lists every kind of alert.
func AlertKinds() []AlertKind {
	return []AlertKind{
		AlertWorkerOffline, AlertWorkerNotReady, AlertTaskUnclaimed, AlertTaskStale,
		AlertNeedsHuman, AlertLateOrder, AlertDuplicateOrder, AlertBadRecord, AlertPaymentDue,
		AlertOrderDrift, AlertOrphanOrder, AlertReportParked, AlertWebhookDead, AlertFXStale, AlertStepSkipped,
		AlertEventsMissed,
	}
}

// Notice raises an alert, or ends one. Notices with the same Kind, Subject and
// Cause are one alert, so a notice is safe to repeat.
type Notice struct {
	Kind AlertKind `json:"kind"`
	// Subject is what the alert is about: a task's id, a worker's, an order number.
	Subject string `json:"subject"`
	// Cause tells apart alerts of one kind on one subject, such as a deadline
	// that is near and one that has passed.
	Cause   string `json:"cause,omitzero"`
	Message string `json:"message"`
	// Ended says that the cause is over. Without a Cause, it ends all the
	// subject's alerts of that kind.
	Ended bool `json:"ended,omitzero"`
}

// Alert is something that a person should look at.
type Alert struct {
	ID       int64     `json:"id,omitzero"`
	Kind     AlertKind `json:"kind"`
	Subject  string    `json:"subject,omitzero"`
	Cause    string    `json:"cause,omitzero"`
	Message  string    `json:"message,omitzero"`
	RaisedAt time.Time `json:"raised_at,omitzero"`
	// AckedAt is when a person acknowledged the alert. It is not raised again
	// while its cause lasts.
	AckedAt time.Time `json:"acked_at,omitzero"`
	// EndedAt is when the cause ended.
	EndedAt time.Time `json:"ended_at,omitzero"`
}

// Open reports whether the alert has neither ended nor been acknowledged.
func (a Alert) Open() bool { return a.AckedAt.IsZero() && a.EndedAt.IsZero() }

// AlertFilter selects alerts. The zero value selects the open ones.
type AlertFilter struct {
	Kind    AlertKind
	Subject string
	// All also selects alerts that have ended or been acknowledged.
	All bool
	Paging
}

// TaskID returns the subject if the kind is one whose subject is a task, or else "".
func (a Alert) TaskID() string {
	switch a.Kind {
	case AlertTaskStale, AlertNeedsHuman, AlertLateOrder, AlertDuplicateOrder,
		AlertBadRecord, AlertPaymentDue, AlertOrderDrift, AlertReportParked, AlertStepSkipped:
		return a.Subject
	}
	return ""
}
