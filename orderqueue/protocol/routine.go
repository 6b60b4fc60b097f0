package protocol

import "time"

// Routine is a periodic job's schedule and how its last runs went. It survives encoding/json.
type Routine struct {
	Name string `json:"name"`
	// NextAt is zero for a job that has not run yet.
	NextAt        time.Time `json:"next_at,omitzero"`
	LastSuccessAt time.Time `json:"last_success_at,omitzero"`
	// LastError and LastErrorAt outlive a later success.
	LastError   string    `json:"last_error,omitzero"`
	LastErrorAt time.Time `json:"last_error_at,omitzero"`
	// StuckSince is the start of a run that has taken too long: for most jobs, a minute.
	StuckSince time.Time `json:"stuck_since,omitzero"`
}
