package orderqueue

import "slices"

// Status says who has a task and whether it is done. The gateway owns it.
type Status string

// The statuses. Failed, cancelled and expired all mean that the task has no
// live order. Doubt is stale or needs_human.
const (
	StatusQueued     Status = "queued"
	StatusLeased     Status = "leased"
	StatusRunning    Status = "running"
	StatusStale      Status = "stale"
	StatusNeedsHuman Status = "needs_human"
	StatusSucceeded  Status = "succeeded"
	StatusFailed     Status = "failed"
	StatusCancelled  Status = "cancelled"
	StatusExpired    Status = "expired"

	// StatusHeld waits for [Queue.Approve], and StatusScheduled for [Task.NotBefore].
	StatusHeld      Status = "held"
	StatusScheduled Status = "scheduled"
)

// Statuses lists every status, in the order of a task's life.
func Statuses() []Status {
	return []Status{
		StatusHeld, StatusScheduled, StatusQueued, StatusLeased, StatusRunning, StatusStale, StatusNeedsHuman,
		StatusSucceeded, StatusFailed, StatusCancelled, StatusExpired,
	}
}

// Waiting reports whether the task is held, scheduled or queued. Such a task has
// no order, and cannot have been submitted.
func (s Status) Waiting() bool { return s == StatusHeld || s == StatusScheduled || s == StatusQueued }

// Active reports whether a worker holds a live lease.
func (s Status) Active() bool { return s == StatusLeased || s == StatusRunning }

// Ended reports whether the task has an outcome, needs_human included. A stale
// task has none yet.
func (s Status) Ended() bool {
	return s == StatusSucceeded || s == StatusNeedsHuman || s.endedWithoutOrder()
}

// endedWithoutOrder reports whether the status tells the caller that nothing was bought.
func (s Status) endedWithoutOrder() bool {
	return s == StatusFailed || s == StatusCancelled || s == StatusExpired
}

// State says how far an order has come on the site. The worker owns it.
type State string

// The states of an order, in their order.
const (
	StateCreated         State = "created"
	StateInCart          State = "in_cart"
	StateOrdered         State = "ordered"
	StateAwaitingPayment State = "awaiting_payment"
	StatePaid            State = "paid"
	StateShipped         State = "shipped"
	StateDelivered       State = "delivered"
	StateCancelled       State = "cancelled"
)

// A report may also give one of these, which describe the attempt and not the order.
const (
	StateFailed     State = "failed"
	StateNeedsHuman State = "needs_human"
)

// After reports whether an order in state s has come further than one in
// other. Cancelled is after all the rest.
func (s State) After(other State) bool { return s.rank() > other.rank() }

// Placed reports whether the state proves a live order: ordered to delivered.
func (s State) Placed() bool { return s.After(StateInCart) && s != StateCancelled }

// rank is -1 for anything that is not an order's state.
func (s State) rank() int {
	return slices.Index([]State{
		StateCreated, StateInCart, StateOrdered, StateAwaitingPayment,
		StatePaid, StateShipped, StateDelivered, StateCancelled,
	}, s)
}

// Mode says whether a task, or a worker, does the irreversible step.
type Mode string

// The modes.
const (
	ModeLive   Mode = "live"
	ModeDryRun Mode = "dry_run"
)
