// Package ordermetrics reports a queue's state to Prometheus, on the caller's registry.
//
// The gauges are read from the queue at each scrape, so they are right after a
// restart, and the same on every gateway that shares a database: aggregate them
// with max, not sum. No label holds a task's id.
package ordermetrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/orderonce/orderonce/orderqueue"
)

// Queue is what a scrape reads. Both *orderqueue.Queue and *orderhttp.Client are one.
type Queue interface {
	Health(ctx context.Context) (orderqueue.Health, error)
	Alerts(ctx context.Context, f orderqueue.AlertFilter) (orderqueue.Page[orderqueue.Alert], error)
}

// Config configures a [Collector]. The zero value of each field is its default.
type Config struct {
	// Timeout bounds a scrape's reads. Default 5 seconds.
	Timeout time.Duration
	// Now is the clock. Default time.Now.
	Now func() time.Time
	// Routines, if set, returns the status of the program's periodic jobs, as
	// [orderqueue.Queue.Routines] does. Each job then gets the gauges periodic_job_stuck
	// and periodic_job_failing.
	Routines func() []orderqueue.Routine
}

// Collector is a prometheus.Collector. Register it, and wrap the gateway's
// handler with [Collector.Measure].
type Collector struct {
	queue   Queue
	cfg     Config
	latency *prometheus.HistogramVec

	up, tasks, oldest, lastSeen, ready, alerts, pauses *prometheus.Desc
	jobStuck, jobFailing                               *prometheus.Desc
}

// New returns a collector that is not registered anywhere.
func New(queue Queue, cfg Config) *Collector {
	if cfg.Timeout <= 0 {
		cfg.Timeout = 5 * time.Second
	}
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	if cfg.Routines == nil {
		cfg.Routines = func() []orderqueue.Routine { return nil }
	}
	desc := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc("orderonce_"+name, help, labels, nil)
	}
	return &Collector{
		queue: queue, cfg: cfg, latency: newLatency(),
		up:       desc("store_up", "1 if the store could be read and written. If not, the gauges that come from it are absent."),
		tasks:    desc("tasks", "Tasks by status. Those that are stale or needs_human wait for a person.", "status"),
		oldest:   desc("oldest_queued_age_seconds", "Age of the oldest queued task, or 0."),
		lastSeen: desc("worker_last_seen_seconds", "Time since the worker was last heard from.", "worker"),
		ready:    desc("worker_ready", "1 if the worker is online and takes tasks.", "worker"),
		alerts:   desc("open_alerts", "Open alerts by kind.", "kind"),
		pauses:   desc("pauses", "Pauses in force, of the gateway or of an account."),

		jobStuck:   desc("periodic_job_stuck", "1 if the job's present run has taken over a minute.", "name"),
		jobFailing: desc("periodic_job_failing", "1 if the job's last run failed.", "name"),
	}
}

// Describe implements prometheus.Collector.
func (c *Collector) Describe(descs chan<- *prometheus.Desc) {
	c.latency.Describe(descs)
	for _, d := range []*prometheus.Desc{c.up, c.tasks, c.oldest, c.lastSeen, c.ready, c.alerts, c.pauses, c.jobStuck, c.jobFailing} {
		descs <- d
	}
}

// Collect implements prometheus.Collector.
func (c *Collector) Collect(metrics chan<- prometheus.Metric) {
	c.latency.Collect(metrics)
	gauge := func(d *prometheus.Desc, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, labels...)
	}
	for _, job := range c.cfg.Routines() {
		gauge(c.jobStuck, oneIf(!job.StuckSince.IsZero()), job.Name)
		gauge(c.jobFailing, oneIf(job.LastErrorAt.After(job.LastSuccessAt)), job.Name)
	}
	health, alerts, err := c.read()
	gauge(c.up, oneIf(err == nil))
	if err != nil {
		return
	}

	for _, status := range orderqueue.Statuses() {
		gauge(c.tasks, float64(health.Tasks[status]), string(status))
	}
	for _, kind := range orderqueue.AlertKinds() {
		gauge(c.alerts, float64(alerts[kind]), string(kind))
	}
	for _, w := range health.Workers {
		gauge(c.lastSeen, w.LastSeenSeconds, w.WorkerID)
		gauge(c.ready, oneIf(!w.Offline && w.NotReady == ""), w.WorkerID)
	}
	var age time.Duration
	if !health.OldestQueuedAt.IsZero() {
		age = max(c.cfg.Now().Sub(health.OldestQueuedAt), 0)
	}
	gauge(c.oldest, age.Seconds())
	gauge(c.pauses, float64(len(health.Pauses)))
}

func (c *Collector) read() (orderqueue.Health, map[orderqueue.AlertKind]int, error) {
	ctx, cancel := context.WithTimeout(context.Background(), c.cfg.Timeout)
	defer cancel()
	health, err := c.queue.Health(ctx)
	alerts := make(map[orderqueue.AlertKind]int)
	for _, a := range health.Alerts {
		alerts[a.Kind]++
	}
	if err != nil || health.OpenAlerts == len(health.Alerts) {
		return health, alerts, err
	}
	for _, kind := range orderqueue.AlertKinds() { // Health lists only the newest
		page, err := c.queue.Alerts(ctx, orderqueue.AlertFilter{Kind: kind, Paging: orderqueue.Paging{Limit: 1}})
		if err != nil {
			return health, nil, err
		}
		alerts[kind] = page.Total
	}
	return health, alerts, nil
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
