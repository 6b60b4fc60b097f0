package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/orderonce/orderonce/accountquery/queryhttp"
	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/internal/cli"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/journal"
)

type serveCommand struct{}

func (*serveCommand) Run(ctx context.Context, a *app) (err error) {
	// Checked only here, so that status and evidence work from a terminal without a display.
	if a.worker.SubmitByPerson && (!a.usesBrowser() || a.browser.Headless) {
		return cli.Usage(errors.New("RAKUTEN_SUBMIT_BY is person, which needs a browser window: " +
			"a site profile, a display, and RAKUTEN_BROWSER_HEADLESS not true"))
	}
	a.worker.Gateway, err = a.orders()
	if err != nil {
		return err
	}
	a.worker.Queries.Gateway, err = queryhttp.NewClient(a.gateway)
	if err != nil {
		return err
	}
	return a.withShop(func(s shop) error {
		if s.browser != nil && a.worker.Mode == orderqueue.ModeLive {
			if _, err := s.browser.Rehearsed(); err != nil {
				return cli.Usage(fmt.Errorf("RAKUTEN_PURCHASE_MODE is live, but %w; run %s rehearse ITEM_URL", err, name))
			}
		}
		return a.withWorker(ctx, s, func(w *trading.Worker) error { return a.serve(ctx, w) })
	})
}

func (a *app) serve(ctx context.Context, w *trading.Worker) error {
	a.log.Info("serving", "worker", a.worker.WorkerID, "site", a.worker.SiteName, "account", a.worker.Account,
		"mode", a.worker.Mode, "version", a.worker.Version)
	if a.worker.Mode == orderqueue.ModeDryRun {
		a.log.Warn("this worker buys nothing and takes only tasks with mode dry_run; set RAKUTEN_PURCHASE_MODE=live to buy")
	}
	defer context.AfterFunc(ctx, func() {
		a.log.Info("stopping; an order being placed is finished first, unless a second signal comes")
	})()
	if err := w.Run(ctx); err != nil {
		return err
	}
	a.log.Info("stopped")
	return nil
}

// withWorker holds the journal, and so its lock, for as long as use runs.
func (a *app) withWorker(ctx context.Context, s shop, use func(*trading.Worker) error) (err error) {
	// A signal during start-up is a shutdown like any other, not a failure to open.
	store, err := journal.Open(context.WithoutCancel(ctx), a.journalPath)
	if err != nil {
		return fmt.Errorf("RAKUTEN_TRADING_DB_PATH: %w", err)
	}
	defer func() { err = errors.Join(err, store.Close()) }()

	cfg := a.worker
	cfg.Shop, cfg.Journal, cfg.Logger = s.Shop, store, a.log
	cfg.Evidence, err = evidence.Open(a.evidenceDir)
	if err != nil {
		return fmt.Errorf("RAKUTEN_EVIDENCE_DIR: %w", err)
	}
	w, err := trading.New(cfg)
	if err != nil {
		return err
	}
	err = use(w)
	if errors.Is(err, trading.ErrOtherAccount) {
		return cli.Usage(fmt.Errorf("%w; give each site and account its own RAKUTEN_TRADING_DB_PATH", err))
	}
	return err
}
