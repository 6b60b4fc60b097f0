package orderhttp

import (
	"slices"

	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/internal/version"
	"github.com/orderonce/orderonce/orderqueue"
)

// Status is what /health tells a caller with a token: the queue's health, and
// that of the program around it.
type Status struct {
	orderqueue.Health
	// Version is the gateway's.
	Version string `json:"version"`
	// Routines are the periodic jobs, with the last success and error of each.
	Routines []orderqueue.Routine `json:"jobs,omitzero"`
}

// publicHealth is what anyone may see. It has its own fields, so that what is
// added to the queue's health is not made public by accident.
type publicHealth struct {
	Status     orderqueue.HealthStatus `json:"status"`
	Queued     int                     `json:"queued"`
	Alerts     []publicAlert           `json:"alerts"`
	OpenAlerts int                     `json:"open_alerts"`
}

// publicAlert lacks the subject and the message, which name tasks and orders.
type publicAlert struct {
	Kind orderqueue.AlertKind `json:"kind"`
}

func (h handler) health(r *httpapi.Request) (any, error) {
	health, err := h.queue.Health(r.Context())
	if err != nil {
		return nil, err
	}
	routines := h.queue.Routines()
	if h.routines != nil {
		routines = append(routines, h.routines()...)
	}
	if slices.ContainsFunc(routines, func(job orderqueue.Routine) bool { return !job.StuckSince.IsZero() }) {
		health.Status = orderqueue.HealthDegraded
	}
	if r.Roles == 0 {
		open := publicHealth{Status: health.Status, Queued: health.Queued, OpenAlerts: health.OpenAlerts}
		for _, alert := range health.Alerts {
			open.Alerts = append(open.Alerts, publicAlert{alert.Kind})
		}
		return open, nil
	}
	return Status{Health: health, Version: version.String(), Routines: routines}, nil
}
