package main

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"time"

	"github.com/orderonce/orderonce/accountquery/queryhttp"
	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/internal/demoshop"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/journal"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// A real shop may take ten minutes to list an order. The demo uses much shorter times.
const (
	listLag    = 800 * time.Millisecond
	settleTime = 5 * time.Second
	lookEvery  = 10 * time.Second
)

// system is the three parts. They talk over HTTP, as they would on three machines.
type system struct {
	dir        string
	shop       *demoshop.Shop
	gatewayURL string
	token      string
	orders     *orderhttp.Client
	queries    *queryhttp.Client
	evidence   *evidence.Store
	worker     *worker

	// closers undo start, last first.
	closers []func() error
}

func start(ctx context.Context, dir string) (_ *system, err error) {
	sys := &system{dir: dir, token: rand.Text()}
	defer func() {
		if err != nil {
			err = errors.Join(err, sys.stop())
		}
	}()
	sys.shop, err = demoshop.Start("127.0.0.1:0", demoshop.Config{ListLag: listLag, StepDelay: 20 * time.Millisecond})
	if err != nil {
		return nil, err
	}
	sys.closers = append(sys.closers, sys.shop.Close)
	if err := sys.startGateway(ctx); err != nil {
		return nil, err
	}
	client := orderhttp.ClientConfig{URL: sys.gatewayURL, Token: sys.token}
	sys.orders, err = orderhttp.NewClient(client)
	if err != nil {
		return nil, err
	}
	sys.queries, err = queryhttp.NewClient(client)
	if err != nil {
		return nil, err
	}
	sys.evidence, err = evidence.Open(filepath.Join(dir, "evidence"))
	if err != nil {
		return nil, err
	}
	if err := sys.startWorker(ctx); err != nil {
		return nil, err
	}
	sys.closers = append(sys.closers, func() error { return sys.worker.stop() })
	return sys, nil
}

func (sys *system) stop() (err error) {
	for i := len(sys.closers) - 1; i >= 0; i-- {
		err = errors.Join(err, sys.closers[i]())
	}
	return err
}

// worker is one run of the worker. Only its journal and its evidence outlive it.
type worker struct {
	// process lets the story kill the worker at an exact moment, as your own tests can.
	process  *tradingtest.Process
	shutDown context.CancelFunc
	done     chan struct{}
	err      error
}

func (sys *system) startWorker(ctx context.Context) error {
	site, err := demoshop.NewSite(demoshop.SiteConfig{URL: sys.shop.URL()})
	if err != nil {
		return err
	}
	workerJournal, err := journal.Open(ctx, filepath.Join(sys.dir, "trading.db"))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	w := &worker{process: tradingtest.NewProcess(ctx), shutDown: cancel, done: make(chan struct{})}
	buyer, err := trading.New(w.process.Wrap(trading.Config{
		Shop: site.Shop(), Journal: workerJournal, Evidence: sys.evidence, Gateway: sys.orders,
		WorkerID: "worker-1", SiteName: demoshop.SiteName, Mode: orderqueue.ModeLive,
		SettleTime: settleTime, ReadGap: trading.Off, MonitorEvery: lookEvery, SyncEvery: lookEvery, OrphanScanEvery: lookEvery,
		Queries: trading.QueryConfig{Gateway: sys.queries},
	}))
	if err != nil {
		cancel()
		return errors.Join(err, workerJournal.Close())
	}
	go func() {
		defer close(w.done)
		if err := buyer.Run(w.process.Context()); !w.process.Crashed() {
			w.err = err
		}
		w.err = errors.Join(w.err, workerJournal.Close())
	}()
	sys.worker = w
	return nil
}

func (w *worker) stop() error {
	w.shutDown()
	<-w.done
	return w.err
}
