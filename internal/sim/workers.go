package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// run is one life of the machine's worker.
func (m *machine) run(process *tradingtest.Process) error {
	ctx, gateway, shop := process.Context(), process.Gateway(watchedGateway{m.world}), process.Shop(m.watchShop(process))
	switch m.Workers {
	case Handler:
		return m.runHandler(ctx, gateway, shop)
	case Careless:
		return m.runCareless(ctx, gateway, shop)
	}
	return sure(trading.New(trading.Config{
		Shop: shop, Gateway: gateway, Journal: process.Journal(m.disk()), Evidence: process.Evidence(m.evidence),
		WorkerID: m.id, SiteName: siteName, Account: m.account.name, Mode: orderqueue.ModeLive, Recover: m.Recover,
		SubmitByPerson: m.SubmitByPerson, MaxTotal: m.money(workerLimit), DailyMaxTotal: m.money(m.DailyLimit),
		SettleTime: settleTime, LeaseWait: longPoll, Now: m.newClock(), Logger: slog.New(phaseWatch{m}),
		// No two are alike, so that their timers do not fire together.
		MonitorEvery: m.JobsEvery, SyncEvery: m.JobsEvery + 7*time.Second,
	})).Run(ctx)
}

// phaseWatch is a log that fails the schedule when the worker finds a move that
// its table of phases lacks.
type phaseWatch struct{ m *machine }

func (phaseWatch) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelError }
func (w phaseWatch) WithAttrs([]slog.Attr) slog.Handler             { return w }
func (w phaseWatch) WithGroup(string) slog.Handler                  { return w }

func (w phaseWatch) Handle(_ context.Context, record slog.Record) error {
	line := record.Message
	for attr := range record.Attrs {
		line += " " + attr.String()
	}
	if strings.Contains(line, "change of phase") {
		w.m.judge.fail(KnownPhases, "%s logs: %s", w.m.id, line)
	}
	return nil
}

func (m *machine) runHandler(ctx context.Context, gateway trading.Gateway, shop trading.Shop) error {
	cfg := orderqueue.WorkConfig{WorkerID: m.id, Site: siteName, Account: m.account.name, Now: m.newClock()}
	return orderqueue.Work(ctx, gateway, cfg, func(ctx context.Context, job *orderqueue.Job) error {
		purchase, err := openFor(ctx, shop, &job.Task)
		if err != nil {
			return err
		}
		defer leave(ctx, purchase)
		return job.Once(ctx, func(ctx context.Context) (orderqueue.Result, error) {
			placement, err := pressUnchecked(ctx, purchase)
			if errors.Is(err, trading.ErrRefused) {
				err = fmt.Errorf("%w: %w", orderqueue.ErrNoEffect, err)
			}
			return orderqueue.Result{Ref: placement.OrderNumber}, err
		})
	})
}

func (m *machine) runCareless(ctx context.Context, gateway trading.Gateway, shop trading.Shop) error {
	for wait.Sleep(ctx, m.dice(m.id, "rest").between(time.Second, 5*time.Second)) == nil {
		claim := orderqueue.Claim{WorkerID: m.id}
		m.set(func() {
			m.claim = cmp.Or(m.claim, m.freshID())
			claim.ClaimID = m.claim
		})
		lease, err := gateway.Lease(ctx, orderqueue.LeaseRequest{
			WorkerID: m.id, ClaimID: claim.ClaimID, Site: siteName, Account: m.account.name, Mode: orderqueue.ModeLive,
			Wait: longPoll, Recover: m.Recover,
		})
		switch {
		case errors.Is(err, orderqueue.ErrLeaseLost):
			m.set(func() { m.claim = "" })
		case lease != nil:
			// If the report is lost, the same claim gets the same task, and it begins again.
			claim.TaskID = lease.ID
			_, _ = gateway.Report(ctx, m.tryCarelessly(ctx, gateway, shop, &lease.Task, claim))
		}
	}
	return nil
}

// tryCarelessly takes every error for a failure, as the client of an ordinary queue would.
func (m *machine) tryCarelessly(ctx context.Context, gateway trading.Gateway, shop trading.Shop, task *orderqueue.Task, claim orderqueue.Claim) orderqueue.Report {
	report := orderqueue.Report{Claim: claim, Outcome: orderqueue.StatusFailed}
	for try := 0; try < 3 && report.Outcome == orderqueue.StatusFailed; try++ {
		purchase, err := openFor(ctx, shop, task)
		if err != nil {
			continue
		}
		if _, err := gateway.Permit(ctx, orderqueue.PermitRequest{Claim: claim, RequestID: m.freshID()}); err == nil {
			if placement, err := pressUnchecked(ctx, purchase); err == nil {
				report.Outcome, report.SiteOrderID = orderqueue.StatusSucceeded, placement.OrderNumber
			}
		}
		leave(ctx, purchase)
	}
	return report
}

func (m *machine) freshID() string { return fmt.Sprintf("%s-%020d", m.id, m.elapsed()) }

// stepTimeout ends a call that hangs, for the workers that have no limit of their own.
const stepTimeout = 90 * time.Second

func openFor(ctx context.Context, shop trading.Shop, task *orderqueue.Task) (trading.Purchase, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	basket := sure(trading.ParseIntent(task.Intent)).Basket()
	basket.Reference = task.ID
	return shop.Open(ctx, basket)
}

func pressUnchecked(ctx context.Context, purchase trading.Purchase) (trading.Placement, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return purchase.Submit(ctx, trading.Press{Allowed: func() error { return nil }})
}

func leave(ctx context.Context, purchase trading.Purchase) {
	for closed := false; !closed; {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stepTimeout)
		err := purchase.Close(ctx)
		cancel()
		closed = err == nil || errors.Is(err, tradingtest.ErrCrashed)
	}
}

// oneStep is a purchase whose Submit is the whole order, like a bank's transfer.
type oneStep struct {
	trading.Purchase
	shop *tradingtest.Shop
}

func (p oneStep) Submit(ctx context.Context, press trading.Press) (trading.Placement, error) {
	var err error
	for _, line := range p.shop.CartLines() {
		err = errors.Join(err, p.shop.Remove(ctx, line))
	}
	for i := range p.Lines() {
		err = errors.Join(err, p.Add(ctx, i))
	}
	confirmation, confirmErr := p.Confirm(ctx)
	if err := errors.Join(err, confirmErr); err != nil {
		return trading.Placement{}, err
	}
	press.Total = confirmation.Total
	return p.Purchase.Submit(ctx, press)
}
