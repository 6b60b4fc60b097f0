package sim

import (
	"context"
	"log/slog"
	"strings"
	"time"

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
