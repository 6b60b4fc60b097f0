package orderqueue

import (
	"time"
)

// Health is the gateway's state at a glance.
type Health struct {
	// Status is HealthDegraded while any alert is open.
	Status HealthStatus `json:"status"`
	Queued int          `json:"queued"`
	// Alerts holds the newest 50 open alerts, and OpenAlerts counts them all.
	Alerts     []Alert `json:"alerts"`
	OpenAlerts int     `json:"open_alerts"`

	// The rest is detail that HTTP gives only for a token.
	Tasks          map[Status]int `json:"tasks,omitzero"`
	OldestQueuedAt time.Time      `json:"oldest_queued_at,omitzero"`
	Active         []ActiveTask   `json:"active,omitzero"`
	Workers        []Worker       `json:"workers,omitzero"`
	Pauses         []Pause        `json:"pauses,omitzero"`
	// WorkersLeftOut counts the offline workers that are not in Workers, which has
	// all that are online and the 50 others that were last heard from.
	WorkersLeftOut int `json:"workers_left_out,omitzero"`
}

// HealthStatus is ok or degraded.
type HealthStatus string

// The two healths.
const (
	HealthOK       HealthStatus = "ok"
	HealthDegraded HealthStatus = "degraded"
)

// ActiveTask is a leased or running task, in brief.
type ActiveTask struct {
	TaskID         string    `json:"task_id"`
	Site           string    `json:"site"`
	Account        string    `json:"account,omitzero"`
	WorkerID       string    `json:"worker_id"`
	LeaseExpiresAt time.Time `json:"lease_expires_at"`
	// Handover is true while a reclaim waits for its worker's next poll.
	Handover bool `json:"handover,omitzero"`
}
