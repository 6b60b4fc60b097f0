package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/orderonce/orderonce/internal/cli"
	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/orderqueue"
)

type pauseCommand struct {
	Account string `help:"Only this account, in place of the whole gateway."`
}

func (c *pauseCommand) Run(ctx context.Context, a *app) error {
	if err := a.orders.Pause(ctx, c.Account); err != nil {
		return err
	}
	health, err := a.showPauses(ctx)
	serves := func(w orderqueue.Worker) bool { return w.Account == c.Account || w.Account == orderqueue.AnyAccount }
	if err == nil && c.Account != "" && !slices.ContainsFunc(health.Workers, serves) {
		a.notef("No worker has declared the account %s. Is it spelt right?", c.Account)
	}
	return err
}

type resumeCommand struct {
	Account string `help:"End this account's pause, in place of the whole gateway's."`
}

func (c *resumeCommand) Run(ctx context.Context, a *app) error {
	if err := a.orders.Resume(ctx, c.Account); err != nil {
		return err
	}
	_, err := a.showPauses(ctx)
	return err
}

// showPauses shows all that are in force, since ending one leaves the others.
func (a *app) showPauses(ctx context.Context) (orderqueue.Health, error) {
	health, err := a.orders.Health(ctx)
	if err != nil {
		return health, fmt.Errorf("that was done, but the pauses could not be read: %w", err)
	}
	return health, showPage(a.screen, pageOfAll(health.Pauses), "pause is in force", "PAUSED SINCE", func(p orderqueue.Pause) []string {
		return []string{pauseScope(p.Account), a.time(p.Since)}
	})
}

func pauseScope(account string) string {
	return cmp.Or(textIf(account != "", "account "+account), "the whole gateway")
}

func pageOfAll[T any](items []T) orderqueue.Page[T] {
	return orderqueue.Page[T]{Items: append([]T{}, items...), Total: len(items)}
}

type alertsCommand struct {
	List listAlertsCommand `cmd:"" default:"withargs" help:"List the open alerts. This is the default."`
	Ack  ackCommand        `cmd:"" help:"Close alerts that you have seen to. This decides no task."`
}

type listAlertsCommand struct {
	Kind    orderqueue.AlertKind `help:"Only this kind."`
	Subject string               `help:"Only those about this task, worker or order."`
	All     bool                 `help:"Also the closed ones."`
	limitFlag
}

func (c *listAlertsCommand) Run(ctx context.Context, a *app) error {
	page, err := collect(a.screen, c.Limit, func(alert orderqueue.Alert) int64 { return alert.ID },
		func(paging orderqueue.Paging) (orderqueue.Page[orderqueue.Alert], error) {
			return a.orders.Alerts(ctx, orderqueue.AlertFilter{Kind: c.Kind, Subject: c.Subject, All: c.All, Paging: paging})
		})
	if err != nil {
		return err
	}
	return showPage(a.screen, page, "alerts", alertHeader, a.alertRow)
}

const alertHeader = "ALERT KIND SUBJECT STATE RAISED MESSAGE"

func (s *screen) alertRow(alert orderqueue.Alert) []string {
	state := cmp.Or(textIf(alert.Open(), "open"), textIf(alert.EndedAt.IsZero(), "acknowledged"), "ended")
	return []string{strconv.FormatInt(alert.ID, 10), string(alert.Kind), alert.Subject, state, s.time(alert.RaisedAt), alert.Message}
}

type ackCommand struct {
	IDs []int64 `arg:"" name:"id" help:"The alerts' numbers."`
}

func (c *ackCommand) Run(ctx context.Context, a *app) error {
	var closed []orderqueue.Alert
	for _, id := range c.IDs {
		alert, err := a.orders.Acknowledge(ctx, id)
		if err != nil {
			return fmt.Errorf("alert %d: %w%s", id, err, textIf(len(closed) > 0, "; those before it are acknowledged"))
		}
		closed = append(closed, alert)
	}
	return showPage(a.screen, pageOfAll(closed), "alerts", alertHeader, a.alertRow)
}

type workersCommand struct{}

func (workersCommand) Run(ctx context.Context, a *app) error {
	workers, err := a.orders.Workers(ctx)
	if err != nil {
		return err
	}
	return showPage(a.screen, pageOfAll(workers), "workers", workerHeader, a.workerRow)
}

const workerHeader = "WORKER NAME SITES ACCOUNT MODE VERSION SEEN STATE"

func (s *screen) workerRow(w orderqueue.Worker) []string {
	state := cmp.Or(textIf(w.SignedOff, "signed off"), textIf(w.Offline, "offline"), textIf(w.NotReady != "", "not ready: "+w.NotReady), "ready")
	return []string{w.WorkerID, w.Name, strings.Join(w.Sites, ","), w.Account, string(w.Mode), w.Version, s.time(w.LastSeenAt), state}
}

type healthCommand struct{}

func (healthCommand) Run(ctx context.Context, a *app) error {
	h, err := a.orders.Status(ctx)
	if err != nil {
		return err
	}
	if h.Version == "" {
		// The route answers anyone, and without the detail it would seem that nothing runs.
		return coded.New(coded.Unauthorized, "the gateway is %s, but gives no detail for this token", h.Status)
	}
	err = a.show(h, func() {
		var tasks, active, pauses, jobs string
		for _, status := range orderqueue.Statuses() {
			tasks = join(", ", tasks, textIf(h.Tasks[status] > 0, fmt.Sprint(h.Tasks[status], " ", status)))
		}
		for _, t := range h.Active {
			active = join(", ", active, t.TaskID+" on "+t.WorkerID)
		}
		for _, p := range h.Pauses {
			pauses = join(", ", pauses, pauseScope(p.Account))
		}
		for _, job := range h.Routines {
			jobs = join("; ", jobs, textIf(job.LastErrorAt.After(job.LastSuccessAt), job.Name+": "+job.LastError))
			jobs = join("; ", jobs, textIf(!job.StuckSince.IsZero(), job.Name+": stuck since "+a.time(job.StuckSince)))
		}
		a.fields("Status", string(h.Status), "Version", h.Version, "Tasks", cmp.Or(tasks, "none"), "Oldest queued", a.time(h.OldestQueuedAt),
			"Active", active, "Paused", pauses, "Failing jobs", jobs, "Open alerts", strconv.Itoa(h.OpenAlerts))
		if len(h.Workers) > 0 {
			a.write("")
			a.table(workerHeader, rowsOf(h.Workers, a.workerRow))
		}
		if h.WorkersLeftOut > 0 {
			a.notef("%d more workers are offline; orderctl workers lists them all.", h.WorkersLeftOut)
		}
		if len(h.Alerts) > 0 {
			a.write("")
			a.table(alertHeader, rowsOf(h.Alerts, a.alertRow))
		}
	})
	if err == nil && h.Status != orderqueue.HealthOK {
		err = cli.Exit(exitNeedsPerson, fmt.Errorf("the gateway is %s", h.Status))
	}
	return err
}
