package trading

import (
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

// Entry is all that the worker knows about one task and its order.
type Entry struct {
	TaskID string `json:"task_id"`
	// Open is true while the worker has anything left to do for the task.
	Open      bool      `json:"open"`
	UpdatedAt time.Time `json:"updated_at"`
	// CreatedAt is when the task was submitted, by the gateway's clock.
	CreatedAt time.Time `json:"created_at,omitzero"`
	// Intent is normalized.
	Intent Intent `json:"intent,omitzero"`
	// ClaimID is that of the worker's latest lease of the task.
	ClaimID string `json:"claim_id,omitzero"`
	// State is the furthest state of the order.
	State orderqueue.State `json:"state,omitzero"`
	// Outcome is how the latest lease ended. It is empty until then.
	Outcome orderqueue.Status `json:"outcome,omitzero"`
	orderqueue.Facts
	// Markers has one for each time that the worker set out to press.
	Markers []Marker `json:"markers,omitzero"`
}

// Marker is written before the permit is asked for. Unless it is void, the
// button may have been pressed.
type Marker struct {
	At      time.Time `json:"at"`
	ClaimID string    `json:"claim_id,omitzero"`
	// Releases is the task's count at the time. The marker stands until a lease
	// has a higher one.
	Releases int   `json:"releases"`
	TotalYen int64 `json:"total_yen"`
	// Void is true when the process that wrote the marker knows that it placed
	// no order: it never pressed, or the site clearly refused.
	Void bool `json:"void,omitzero"`
}
