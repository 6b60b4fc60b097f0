package explain

import "github.com/orderonce/orderonce/orderqueue"

// OfStuckTask reports whether the alert says only that its task is stale or
// needs a person, so that the task's own standing says all of it.
func OfStuckTask(kind orderqueue.AlertKind) bool {
	return kind == orderqueue.AlertTaskStale || kind == orderqueue.AlertNeedsHuman
}

// Advice says what to do about an alert. It speaks of a shop only for the kinds
// that the shop worker alone raises.
func Advice(kind orderqueue.AlertKind) string {
	switch kind {
	case orderqueue.AlertWorkerOffline:
		return "Check the worker's machine and its link. If it was retired, acknowledge this."
	case orderqueue.AlertWorkerNotReady:
		return "Mend the cause on the worker's machine. It takes tasks again by itself."
	case orderqueue.AlertTaskUnclaimed:
		return "Open the oldest queued task: it says what it waits for."
	case orderqueue.AlertLateOrder:
		return "The caller was told that this did not happen, and it did. Make sure that they have not had it done again."
	case orderqueue.AlertDuplicateOrder:
		return "Both may stand. Have one of them undone at the site, then acknowledge this."
	case orderqueue.AlertPaymentDue:
		return "Pay at the shop, or the shop will cancel the order."
	case orderqueue.AlertOrderDrift:
		return "The order at the shop is not as it was recorded. Look at it there, tell the caller, then acknowledge this."
	case orderqueue.AlertOrphanOrder:
		return "If it belongs to a task in doubt, confirm it there. If it was placed by hand, acknowledge this."
	case orderqueue.AlertReportParked:
		return "The worker knows something that the gateway refused. Run order-worker status on its machine."
	case orderqueue.AlertBadRecord:
		return "Check the database's disk, and look at the site before you decide about the task."
	case orderqueue.AlertWebhookDead:
		return "Mend the receiver, then replay the delivery."
	case orderqueue.AlertEventsMissed:
		return "Have the receiver read its tasks again, then acknowledge this."
	case orderqueue.AlertFXStale:
		return "Check the rate source. Submits in another currency are refused once the rate is too old."
	case orderqueue.AlertStepSkipped:
		return "The handler's second step was not taken. Take it by hand or as a task of its own, then acknowledge this."
	}
	return "Open the task."
}
